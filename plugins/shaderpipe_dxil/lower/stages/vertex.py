"""Vertex shaders. Their signatures need nothing beyond `Stage`."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import BuiltIn
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation


def _start_vertex(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.BaseVertex, context.uint)


def _start_instance(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.BaseInstance, context.uint)


OPERATIONS: Final[list[Operation]] = [
    Operation("StartVertexLocation", "i:", _start_vertex, "", "vertex"),
    Operation("StartInstanceLocation", "i:", _start_instance, "", "vertex"),
]
