"""What invariant outputs are computed from."""

from __future__ import annotations

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Decoration, Op, StorageClass


def _root(pointer: Inst) -> Inst:
    while pointer.op == Op.AccessChain:
        pointer = pointer.ref(0)
    return pointer


def _is_output(inst: Inst) -> bool:
    return inst.op == Op.Variable and inst.literal(0) == StorageClass.Output


def _is_invariant(variable: Inst) -> bool:
    """Itself, or in any member of its block."""
    type = variable.result_type.ref(1)
    while type.op == Op.TypeArray:
        type = type.ref(0)
    members = range(len(type.operands)) if type.op == Op.TypeStruct else range(0)
    marks = [variable.decoration(Decoration.Invariant), *[type.decoration(Decoration.Invariant, at) for at in members]]
    return marks.count(None) < len(marks)


def invariant_values(module: Module, functions: list[Function]) -> set[Inst]:
    """Through memory too. Every branch, call and returned value is taken to matter."""
    pending = [each for each in module.globals if _is_output(each) and _is_invariant(each)]
    if not pending:
        return set()
    stores: dict[Inst, list[Inst]] = {}
    for function in functions:
        for block in function.blocks:
            pending.append(block.terminator)
            for inst in block.body:
                if inst.op == Op.Store:
                    variable = _root(inst.ref(0))
                    (stores.setdefault(variable, []) if variable.op == Op.Variable else pending).append(inst)
                elif inst.op == Op.FunctionCall:
                    pending.append(inst)
    found = set(pending)
    while pending:
        value = pending.pop()
        for source in [*value.operands, *stores.get(value, [])]:
            if isinstance(source, Inst) and source not in found:
                found.add(source)
                pending.append(source)
    return found
