"""Small functions, written in one line."""

from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import ExecutionMode, ExecutionModel


def function_of(flow):
    return module_of(flow).functions[0]


def module_of(flow):
    """Blocks part at `|`. Each is `name: [select MERGE; | loop MERGE CONTINUE;] END`.

    END is a block's name, `if THEN ELSE`, `switch DEFAULT CASE...`, `return` or `unreachable`.
    """
    module = Module()
    function = module.add_function("main")
    module.add_entry_point(ExecutionModel.GLCompute, function, "main")
    function.add_mode(ExecutionMode.LocalSize, 1, 1, 1)
    rows = [row.strip().split(": ") for row in flow.split("|")]
    blocks = {name: function.add_block(name) for name, _ in rows}
    for name, steps in rows:
        block = blocks[name]
        for verb, *names in map(str.split, steps.split(";")):
            targets = [blocks[name] for name in names]
            if verb in ("select", "loop"):
                block.merge = Inst(Op.LoopMerge if verb == "loop" else Op.SelectionMerge, None, [*targets, 0])
            elif verb == "if":
                block.branch_if(module.undef(module.bool_type()), *targets)
            elif verb == "switch":
                block.switch(module.undef(module.int_type()), targets[0], list(enumerate(targets[1:])))
            elif verb == "return":
                block.terminator = Inst(Op.Return, None, [])
            elif verb != "unreachable":
                block.branch(blocks[verb])
    return module
