"""Barriers."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.spv import MemorySemantics, Op, Scope
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import GROUP_STAGES, Operation, number_of
from shaderpipe_dxil.program.opcodes import NAMES

# DXIL's BarrierMode.
_SYNC: Final = 1
_UAV_FOR_DEVICE: Final = 2
_UAV_FOR_GROUP: Final = 4
_GROUPSHARED: Final = 8


def _mode(context: Context, call: llvm.Instruction) -> int:
    """Shader model 6.8 gives the kinds of memory and the scope apart; this puts them as earlier models do."""
    name = NAMES[number_of(call)]
    if name == "Barrier":
        return context.immediate(call, 1, 16)
    memory = context.immediate(call, 1, 16) if name == "BarrierByMemoryType" else 1
    semantics = context.immediate(call, 2, 16)
    mode = semantics & _SYNC
    # The scopes are 2 the group, 4 the device, and 8 a thread that is reordered, which may move across the device.
    if memory & 1 and semantics & 14:
        mode |= _UAV_FOR_DEVICE if semantics & 12 else _UAV_FOR_GROUP
    return mode | _GROUPSHARED if memory & 2 else mode


def fences_uavs(context: Context) -> bool:
    calls = [call for operation in OPERATIONS for call in context.survey.calls_of(operation.name)]
    return any([_mode(context, call) & (_UAV_FOR_DEVICE | _UAV_FOR_GROUP) for call in calls])


def _barrier(context: Context, call: llvm.Instruction) -> None:
    mode = _mode(context, call)
    has_group = context.shader.stage in GROUP_STAGES.split()
    semantics = 0
    if mode & (_UAV_FOR_DEVICE | _UAV_FOR_GROUP):
        semantics |= MemorySemantics.UniformMemory | MemorySemantics.ImageMemory
    if mode & _GROUPSHARED and has_group:
        semantics |= MemorySemantics.WorkgroupMemory
    if semantics:
        semantics |= MemorySemantics.AcquireRelease
    scope = context.u32(Scope.Workgroup if has_group and not mode & _UAV_FOR_DEVICE else Scope.Device)
    if mode & _SYNC and has_group:
        context.emit(Op.ControlBarrier, None, [context.u32(Scope.Workgroup), scope, context.u32(semantics)])
    elif semantics:
        context.emit(Op.MemoryBarrier, None, [scope, context.u32(semantics)])


OPERATIONS: Final[list[Operation]] = [
    Operation("Barrier", "v:i", _barrier),
    Operation("BarrierByMemoryType", "v:ii", _barrier),
    Operation("BarrierByMemoryHandle", "v:Hi", _barrier),
]
