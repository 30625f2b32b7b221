"""What invariant outputs, and the branches that may lead to a barrier, are computed from."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Decoration, ExecutionModel, Op, StorageClass

_IN_GROUPS: Final = (ExecutionModel.GLCompute, ExecutionModel.MeshEXT, ExecutionModel.TaskEXT)
_OWN: Final = (StorageClass.Function, StorageClass.Private)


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
    outputs = [each for each in module.globals if _is_output(each) and _is_invariant(each)]
    return _sources(functions, outputs, True) if outputs else set()


def steering_values(module: Module, functions: list[Function]) -> set[Inst]:
    """What may decide whether a thread reaches a barrier. A load of what threads share starts afresh."""
    if not any([entry.model in _IN_GROUPS for entry in module.entry_points]):
        return set()
    for function in functions:
        for block in function.blocks:
            for inst in block.body:
                if inst.op == Op.ControlBarrier or inst.op == Op.MemoryBarrier:
                    return _sources(functions, [], False)
    return set()


def _sources(functions: list[Function], pending: list[Inst], through_all_memory: bool) -> set[Inst]:
    """Of `pending`, and of every branch, call and returned value. A thread's own variables are always followed."""
    stores: dict[Inst, list[Inst]] = {}
    for function in functions:
        for block in function.blocks:
            pending.append(block.terminator)
            for inst in block.body:
                if inst.op == Op.Store:
                    variable = _root(inst.ref(0))
                    if variable.op != Op.Variable:
                        pending.append(inst)
                    elif through_all_memory or variable.literal(0) in _OWN:
                        stores.setdefault(variable, []).append(inst)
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
