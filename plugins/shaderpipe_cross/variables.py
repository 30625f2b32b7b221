"""Adding, replacing and finding global variables, also in a module that was read from SPIR-V and lists them itself."""

from collections.abc import Callable
from typing import Final

from shaderpipe.ir import Block, Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import insert_before
from shaderpipe.ir.spv import Decoration, StorageClass

CHAINS: Final = (Op.AccessChain, Op.InBoundsAccessChain)
_SPIRV_1_4: Final = 0x10400


def instructions(module: Module) -> list[Inst]:
    """Those in the bodies of blocks."""
    return [inst for function in module.functions for block in function.blocks for inst in block.body]


def instructions_of(module: Module, *ops: int) -> list[Inst]:
    """Those of `instructions` that have one of these opcodes."""
    wanted = OpSet(ops)
    blocks = [block for function in module.functions for block in function.blocks]
    return [inst for block in blocks for inst in block.body if wanted.has(inst.op)]


def add_variable(module: Module, storage: int, type: Inst, name: str, initial: Inst | None = None) -> Inst:
    variable = module.add_variable(storage, type, name, initial)
    if storage in (StorageClass.Input, StorageClass.Output) or module.version >= _SPIRV_1_4:
        for entry in module.entry_points:
            entry.interface.append(variable)
    return variable


def built_in(module: Module, number: int, type: Inst) -> Inst:
    """The input that the module has for it, or a new one."""
    for variable in module.globals:
        if variable.op == Op.Variable and variable.decoration(Decoration.BuiltIn) == number:
            return variable
    variable = add_variable(module, StorageClass.Input, type, "")
    variable.decorate(Decoration.BuiltIn, number)
    return variable


def remove_variables(module: Module, variables: set[Inst]) -> None:
    """No code uses them any more. Debug information that names them goes too."""
    if not variables:
        return
    dropped = set(variables)
    for inst in module.globals:
        if inst.op == Op.ExtInst and not dropped.isdisjoint(inst.operands):
            dropped.add(inst)
    module.globals = [inst for inst in module.globals if inst not in dropped]
    for entry in module.entry_points:
        entry.interface = [variable for variable in entry.interface if variable not in dropped]


def path_of(pointer: Inst) -> tuple[Inst, list[Inst]]:
    """The variable or parameter that a pointer starts from, and the indices from there."""
    indices: list[Inst] = []
    while pointer.op in CHAINS or pointer.op == Op.CopyObject:
        indices[:0] = [pointer.ref(at) for at in range(1, len(pointer.operands))]
        pointer = pointer.ref(0)
    return pointer, indices


def with_element(module: Module, type: Inst, element: Inst) -> Inst:
    """Arrays of the same lengths as `type`, of `element`."""
    if type.op not in (Op.TypeArray, Op.TypeRuntimeArray):
        return element
    return module.intern(type.op, None, [with_element(module, type.ref(0), element), *type.operands[1:]])


def at_start(module: Module, make: Callable[[Emitter], object]) -> None:
    """Put what `make(emitter)` makes before all else in the entry point."""
    function = module.entry_points[0].function
    aside = Block()
    make(Emitter(module, function, aside))
    function.blocks[0].body[:0] = aside.body


def at_end(module: Module, make: Callable[[Emitter], Inst]) -> None:
    """Put it before each return of the entry point."""
    function = module.entry_points[0].function
    for block in function.blocks:
        if block.terminator.op == Op.Return:
            insert_before(module, function, block, block.terminator, make)
