"""Geometry shaders, with their streams."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.stages.base import Stage
from shaderpipe_dxil.program.metadata import Element
from shaderpipe_dxil.program.refusals import malformed, unsupported

_STATE_TAG: Final = 1
_STREAMS: Final = 4
# By DXIL's input primitive: the mode, and the vertices.
_INPUTS: Final[dict[int, tuple[int, int]]] = {
    1: (ExecutionMode.InputPoints, 1),
    2: (ExecutionMode.InputLines, 2),
    3: (ExecutionMode.Triangles, 3),
    6: (ExecutionMode.InputLinesAdjacency, 4),
    7: (ExecutionMode.InputTrianglesAdjacency, 6),
}
_FIRST_PATCH: Final = 8
# By DXIL's topology. A shader with no stream has none.
_OUTPUTS: Final[dict[int, int]] = {
    0: ExecutionMode.OutputPoints,
    1: ExecutionMode.OutputPoints,
    3: ExecutionMode.OutputLineStrip,
    5: ExecutionMode.OutputTriangleStrip,
}


def rows_used(elements: list[Element]) -> int:
    """How many locations a signature takes. A library's elements have no registers, and follow one another."""
    rows = 0
    for element in elements:
        rows = max(rows, (element.start_row if element.start_row >= 0 else rows) + element.rows)
    return rows


class Geometry(Stage):
    def declare(self) -> None:
        context, shader = self.context, self.context.shader
        state = shader.properties.node(_STATE_TAG)
        primitive, topology = state.integer(0), state.integer(3)
        if primitive >= _FIRST_PATCH:
            raise unsupported(
                "a geometry shader that takes patches", "Vulkan has none: take points, lines or triangles."
            )
        if not primitive:
            raise unsupported("a geometry shader that takes no primitive", "Give it a point, line or triangle input.")
        if primitive not in _INPUTS or topology not in _OUTPUTS:
            raise malformed(f"a geometry shader from primitive {primitive} to topology {topology}")
        mode, vertices = _INPUTS[primitive]
        context.modes[mode] = []
        context.modes[_OUTPUTS[topology]] = []
        context.modes[ExecutionMode.OutputVertices] = [max(1, state.integer(1))]
        context.modes[ExecutionMode.Invocations] = [max(1, state.integer(4))]
        # The primitive's ID is listed, but belongs to no vertex and is read by an operation of its own.
        inputs = [element for element in shader.elements(0) if element.system_value != "PrimitiveID"]
        context.inputs = Signature(context, inputs, StorageClass.Input, vertices)
        outputs = context.outputs = Signature(context, _apart(shader.elements(1)), StorageClass.Output)
        for port in outputs.ports.values():
            if port.element.stream and port.variable.decoration(Decoration.Stream) is None:
                port.variable.decorate(Decoration.Stream, port.element.stream)


def _apart(elements: list[Element]) -> list[Element]:
    """Each stream has its own registers and system values, but in Vulkan they share locations and built-ins."""
    first_row = 0
    for stream in range(_STREAMS):
        own = [element for element in elements if element.stream == stream]
        rows = rows_used(own)
        if first_row:
            for element in own:
                element.system_value = ""
                if element.start_row >= 0:
                    element.start_row += first_row
        first_row += rows
    return sorted(elements, key=_stream_of)


def _stream_of(element: Element) -> int:
    return element.stream


def _signal(context: Context, call: llvm.Instruction, plain: int, with_stream: int) -> None:
    stream = context.immediate(call, 1, _STREAMS)
    if stream or context.shader.properties.node(_STATE_TAG).integer(2) > 1:
        context.emit(with_stream, None, [context.u32(stream)])
    else:
        context.emit(plain, None, [])


def _emit(context: Context, call: llvm.Instruction) -> None:
    if ExecutionMode.OutputPoints in context.modes:
        # Direct3D's points are one pixel wide. Vulkan's are undefined unless this is written.
        context.module.require(Capability.GeometryPointSize)
        size = context.builtin(BuiltIn.PointSize, context.float, StorageClass.Output)
        context.store(size, context.module.float_constant(context.float, 1.0))
    _signal(context, call, Op.EmitVertex, Op.EmitStreamVertex)


def _cut(context: Context, call: llvm.Instruction) -> None:
    _signal(context, call, Op.EndPrimitive, Op.EndStreamPrimitive)


def _emit_then_cut(context: Context, call: llvm.Instruction) -> None:
    _emit(context, call)
    _cut(context, call)


def invocation(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.InvocationId, context.uint)


OPERATIONS: Final[list[Operation]] = [
    Operation("EmitStream", "v:c", _emit, "", "geometry"),
    Operation("CutStream", "v:c", _cut, "", "geometry"),
    Operation("EmitThenCutStream", "v:c", _emit_then_cut, "", "geometry"),
    Operation("GSInstanceID", "i:", invocation, "", "geometry"),
]
