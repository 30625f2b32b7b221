"""Handles that the code keeps in variables, or chooses by a PHI or a select, become indices.

    %h = createHandleFromHeap(%i)          store %i, %slot
    store %h, %slot                  ->    %j = load %slot
    %g = load %slot                        %g = createHandleFromHeap(%j, non-uniform)

Vulkan cannot store a descriptor, so every handle that may meet in one place must come from one array or one heap.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.locations import located
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.lower.resources import (
    ANNOTATE,
    CREATE,
    CREATE_FOR_LIBRARY,
    CREATE_FROM_HEAP,
    creation,
    register_operand,
    root_of,
)
from shaderpipe_dxil.lower.survey import HANDLE, Survey
from shaderpipe_dxil.program.refusals import unsupported

_MERGES: Final = (llvm.PHI, llvm.SELECT)


def keep_indices(survey: Survey) -> None:
    """Rewrite the functions of a survey that has found such handles."""
    blocks = [block for order in survey.orders.values() for block in order]
    # What may flow into each variable, PHI and select, as the instructions and the places of those operands.
    inflows: dict[llvm.Value, list[tuple[llvm.Instruction, int]]] = {}
    for block in blocks:
        for instruction in block.instructions:
            if instruction.opcode == llvm.STORE or instruction.opcode in _MERGES:
                holder = root_of(instruction.operands[0]) if instruction.opcode == llvm.STORE else instruction
                for place, operand in enumerate(instruction.operands):
                    if operand.type.name == HANDLE:
                        inflows.setdefault(holder, []).append((instruction, place))
    origins: dict[llvm.Value, llvm.Instruction] = {}
    for holder in inflows:
        if holder not in origins:
            _find_origin(holder, inflows, origins)
    kept = {
        instruction: origins[holder]
        for block in blocks
        for instruction in block.instructions
        if instruction.type.name == HANDLE and (holder := _holder(instruction)) in origins
    }
    sources = [(user, place, _plain(user.operands[place])) for uses in inflows.values() for user, place in uses]
    indices: dict[llvm.Value, llvm.Instruction] = {}
    for block in blocks:
        phis: list[llvm.Instruction] = []
        body: list[llvm.Instruction] = []
        for instruction in block.instructions:
            part = phis if instruction.opcode == llvm.PHI else body
            if instruction in kept:
                indices[instruction] = _split(instruction, kept[instruction], survey)
                part.append(indices[instruction])
                part = body
            part.append(instruction)
        block.instructions = phis + body
    for user, place, handle in sources:
        made = isinstance(handle, llvm.Instruction) and handle.opcode == llvm.CALL
        index = register_operand(creation(handle)) if made else llvm.Integer(llvm.I32, 0)
        indices.get(user, user).operands[place] = index


def _plain(handle: llvm.Value) -> llvm.Value:
    while isinstance(handle, llvm.Instruction) and number_of(handle) in (ANNOTATE, CREATE_FOR_LIBRARY):
        handle = handle.operands[1]
    return handle


def _holder(handle: llvm.Value) -> llvm.Value:
    """The variable that a handle is loaded from; else the handle."""
    loaded = isinstance(handle, llvm.Instruction) and handle.opcode == llvm.LOAD
    return root_of(handle.operands[0]) if loaded and isinstance(handle, llvm.Instruction) else handle


def _find_origin(
    holder: llvm.Value,
    inflows: dict[llvm.Value, list[tuple[llvm.Instruction, int]]],
    origins: dict[llvm.Value, llvm.Instruction],
) -> None:
    """Note a call that makes handles like all those that can reach `holder`, if any can."""
    pending, seen = [holder], {holder}
    while pending:
        value = pending.pop()
        if isinstance(value, (llvm.Undef, llvm.Zero)):
            continue
        if value in inflows and (value is holder or value not in origins):
            for user, place in inflows[value]:
                source = _holder(_plain(user.operands[place]))
                if source not in seen:
                    seen.add(source)
                    pending.append(source)
            continue
        call = origins.get(value) or creation(value)
        if _range(origins.setdefault(holder, call)) != _range(call):
            what = "a variable that holds resources from different arrays, or from an array and a heap,"
            raise located(call.location, unsupported(what, "Declare them as one array, and keep the index."))


def _range(call: llvm.Instruction) -> list[int]:
    """Equal for calls that index one range of descriptors."""
    number = number_of(call)
    named = call.operands[2:3] if number == CREATE_FROM_HEAP else call.operands[1 : 3 if number == CREATE else 2]
    fields = named[0].elements if isinstance(named[0], llvm.Aggregate) else named
    return [number, *[field.value if isinstance(field, llvm.Integer) else 0 for field in fields]]


def _split(handle: llvm.Instruction, origin: llvm.Instruction, survey: Survey) -> llvm.Instruction:
    """Give an instruction for the index, and turn `handle` into a call, so that its users need no change."""
    index = llvm.Instruction(llvm.I32, handle.opcode, handle.operands)
    index.targets, index.block = handle.targets, handle.block
    handle.opcode, handle.callee, handle.targets = llvm.CALL, origin.callee, llvm.NO_TARGETS
    handle.operands = list(origin.operands)
    handle.operands[-3 if number_of(origin) == CREATE_FROM_HEAP else -2] = index
    # HLSL has no way to say that the choice among a variable's handles is uniform.
    handle.operands[-1] = llvm.Integer(llvm.I1, 1)
    survey.operation_of[handle] = survey.operation_of[origin]
    return index
