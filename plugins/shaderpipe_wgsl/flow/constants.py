"""Constants that are derived from specialization constants.

    %n = OpSpecConstantOp %uint IMul %size %two    ->    %n = OpIMul %uint %size %two, in each function that uses it

An override is a scalar, and an error in an expression of overrides would fail the pipeline.
"""

from __future__ import annotations

from shaderpipe.ir import Function, Inst, Module, Op


def compute_derived_constants(module: Module, functions: list[Function]) -> None:
    derived = [inst for inst in module.globals if inst.op == Op.SpecConstantOp or inst.op == Op.SpecConstantComposite]
    for function in functions if derived else []:
        copies: dict[Inst, Inst] = {}
        for inst in derived:
            is_composite = inst.op == Op.SpecConstantComposite
            op, operands = (
                (Op.CompositeConstruct, inst.operands) if is_composite else (inst.literal(0), inst.operands[1:])
            )
            copies[inst] = Inst(op, inst.type, operands.copy(), inst.name)
        # The first values of variables may be among them.
        owners = function.variables + (module.globals if function is functions[-1] else [])
        stores: list[Inst] = []
        for variable in owners:
            if variable.op == Op.Variable and len(variable.operands) > 1 and variable.ref(1) in copies:
                stores.append(Inst(Op.Store, None, [variable, variable.operands.pop()]))
        # Those that it does not use are pruned.
        function.blocks[0].body[:0] = [*copies.values(), *stores]
        function.replace_uses(copies)
