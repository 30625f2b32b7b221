"""Vertex shaders."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.spv import BuiltIn, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.stages.base import Stage


class Vertex(Stage):
    def build(self) -> Function:
        context, function = self.context, super().build()
        if context.exact_numerics:
            # Direct3D's points are one pixel wide. Vulkan's are undefined unless this is written.
            size = context.builtin(BuiltIn.PointSize, context.float, StorageClass.Output)
            one = context.module.float_constant(context.float, 1.0)
            function.blocks[0].body.insert(0, Inst(Op.Store, None, [size, one]))
        return function


def _start_vertex(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.BaseVertex, context.uint)


def _start_instance(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.BaseInstance, context.uint)


OPERATIONS: Final[list[Operation]] = [
    Operation("StartVertexLocation", "i:", _start_vertex, "", "vertex"),
    Operation("StartInstanceLocation", "i:", _start_instance, "", "vertex"),
]
