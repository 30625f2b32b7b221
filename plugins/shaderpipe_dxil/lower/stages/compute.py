"""Compute shaders, and what mesh and amplification shaders share with them."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import BuiltIn, ExecutionMode
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import GROUP_STAGES, Operation, number_of
from shaderpipe_dxil.lower.operations.sampling import DERIVATIVE_USERS
from shaderpipe_dxil.lower.operations.waves import QUAD_USERS
from shaderpipe_dxil.lower.stages.base import Stage
from shaderpipe_dxil.program.metadata import GROUP_SIZE_TAG
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed, unsupported

_IDS: Final[dict[str, int]] = {
    "ThreadId": BuiltIn.GlobalInvocationId,
    "GroupId": BuiltIn.WorkgroupId,
    "ThreadIdInGroup": BuiltIn.LocalInvocationId,
}
_MAX_THREADS: Final = 1 << 16


class Compute(Stage):
    def declare(self) -> None:
        declare_group(self.context, self.context.shader.properties.node(GROUP_SIZE_TAG))


def declare_group(context: Context, size: llvm.Node) -> None:
    """Set the size of the thread group, and how its threads form quads."""
    x, y, z = size.integer(0), size.integer(1), size.integer(2)
    if not 0 < x * y * z <= _MAX_THREADS:
        raise malformed(f"a thread group of {x} x {y} x {z}")
    context.group_size = context.modes[ExecutionMode.LocalSize] = [x, y, z]
    derivatives = any([context.survey.uses(name) for name in DERIVATIVE_USERS])
    # From shader model 6.6, a quad in a group of even width and height is a square of threads.
    quads = context.shader.minor_version >= 6 and any([context.survey.uses(name) for name in QUAD_USERS])
    if (derivatives or quads) and x % 2 == 0 and y % 2 == 0:
        context.modes[ExecutionMode.DerivativeGroupQuadsKHR] = []
    elif derivatives:
        if x * y * z % 4:
            what = f"a derivative in a thread group of {x} x {y} x {z}, which has no whole quads,"
            raise unsupported(what, "Give the group a multiple of 4 threads, or use SampleLevel.")
        context.modes[ExecutionMode.DerivativeGroupLinearKHR] = []


def _thread_id(context: Context, call: llvm.Instruction) -> Inst:
    ids = context.read_builtin(_IDS[NAMES[number_of(call)]], context.vector(context.uint, 3))
    return context.component(ids, context.immediate(call, 1, 3))


def _thread_index(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.LocalInvocationIndex, context.uint)


OPERATIONS: Final[list[Operation]] = [
    *[Operation(name, "i:i", _thread_id, "", GROUP_STAGES) for name in _IDS],
    Operation("FlattenedThreadIdInGroup", "i:", _thread_index, "", GROUP_STAGES),
]
