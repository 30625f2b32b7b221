"""Hull and domain shaders.

A hull shader is two functions, and Vulkan has one, which runs for each output control point:

    control_point();  barrier();  if (InvocationId == 0) patch_constants();
"""

from __future__ import annotations

import struct
from typing import Final

from shaderpipe.interface import model as interface
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import finish
from shaderpipe.ir.spv import BuiltIn, Decoration, ExecutionMode, Op, Scope, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.stages.base import Stage, declared
from shaderpipe_dxil.lower.stages.geometry import invocation, rows_used
from shaderpipe_dxil.program.metadata import Element
from shaderpipe_dxil.program.refusals import malformed

_DOMAIN_TAG: Final = 2
_HULL_TAG: Final = 3
_MAX_POINTS: Final = 32
_INFINITY: Final = 0x7F80_0000
_MAX_FACTOR: Final = 64.0
# What Vulkan's least maxTessellationControlPerPatchOutputComponents, 120, allows.
_PATCH_LOCATIONS: Final = 30
_DOMAINS: Final[dict[int, list[int]]] = {
    1: [ExecutionMode.Isolines],
    2: [ExecutionMode.Triangles],
    3: [ExecutionMode.Quads],
}
# The tessellator treats pow2 (2) as integer (1): any rounding to a power of two is the shader's own.
_SPACINGS: Final[dict[int, list[int]]] = {
    1: [ExecutionMode.SpacingEqual],
    2: [ExecutionMode.SpacingEqual],
    3: [ExecutionMode.SpacingFractionalOdd],
    4: [ExecutionMode.SpacingFractionalEven],
}
# Points and lines have no winding, but Vulkan wants one stated.
_PRIMITIVES: Final[dict[int, list[int]]] = {
    1: [ExecutionMode.PointMode, ExecutionMode.VertexOrderCw],
    2: [ExecutionMode.VertexOrderCw],
    3: [ExecutionMode.VertexOrderCw],
    4: [ExecutionMode.VertexOrderCcw],
}
_FACTORS: Final = ("TessFactor", "InsideTessFactor")


class _Tessellation(Stage):
    def __init__(self, context: Context, model: int, tag: int) -> None:
        super().__init__(context, model)
        self.state = context.shader.properties.node(tag)
        self.patch: Signature | None = None

    def set_modes(self, choices: dict[int, list[int]], index: int, what: str) -> None:
        number = self.state.integer(index)
        if number not in choices:
            raise malformed(f"the tessellator's {what} is {number}")
        for mode in choices[number]:
            self.context.modes[mode] = []

    def points(self, index: int) -> int:
        """SPIR-V has no empty arrays or patches."""
        count = self.state.integer(index)
        if count > _MAX_POINTS:
            raise malformed(f"a patch of {count} control points")
        return max(1, count)

    def declare_patch(self, storage: int, control_points: list[Element]) -> None:
        """Patch constants share the control points' locations, and so count down from the last.

        That way they do not move when a domain shader declares fewer control-point inputs than the hull shader.
        """
        elements = self.context.shader.elements(2)
        located = [element for element in elements if element.system_value not in _FACTORS]
        first = rows_used(control_points)
        if first + rows_used(located) <= _PATCH_LOCATIONS and all([element.start_row >= 0 for element in located]):
            first = 0
            for element in located:
                element.start_row = _PATCH_LOCATIONS - element.start_row - element.rows
        self.patch = Signature(self.context, elements, storage, 0, [Decoration.Patch], first)


class Hull(_Tessellation):
    def __init__(self, context: Context, model: int) -> None:
        super().__init__(context, model, _HULL_TAG)

    def roots(self) -> list[llvm.Function]:
        constants = self.state.at(0)
        if (
            not isinstance(constants, llvm.Function)
            or not constants.blocks
            or constants is self.context.shader.function
        ):
            raise malformed("a hull shader has no patch-constant function")
        return [self.context.shader.function, constants]

    def declare(self) -> None:
        context, shader = self.context, self.context.shader
        self.set_modes(_DOMAINS, 3, "domain")
        self.set_modes(_SPACINGS, 4, "partitioning")
        self.set_modes(_PRIMITIVES, 5, "output primitive")
        context.modes[ExecutionMode.OutputVertices] = [self.points(2)]
        context.inputs = Signature(context, shader.elements(0), StorageClass.Input, self.points(1))
        context.outputs = Signature(context, shader.elements(1), StorageClass.Output, self.points(2))
        self.declare_patch(StorageClass.Output, shader.elements(1))

    def output_vertex(self) -> Inst | None:
        return self.context.read_builtin(BuiltIn.InvocationId, self.context.uint)

    def build(self) -> Function:
        context, roots = self.context, self.roots()
        control_point = self.lower(roots[0])
        self._renew_statics()
        constants = self.lower(roots[1])
        control_point.name += "_control_point"
        wrapper = self.start_wrapper()
        context.call(control_point, [])
        if context.survey.uses("LoadOutputControlPoint"):
            scopes = [context.u32(Scope.Workgroup), context.u32(Scope.Invocation)]
            context.emit(Op.ControlBarrier, None, [*scopes, context.u32(0)])
        first, done = wrapper.add_block(), wrapper.add_block()
        is_first = context.test(Op.IEqual, context.read_builtin(BuiltIn.InvocationId, context.uint), context.u32(0))
        context.block.branch_if(is_first, first, done)
        context.enter(first)
        context.call(constants, [])
        self._limit_factors()
        first.branch(done)
        finish(done)
        return wrapper

    def _renew_statics(self) -> None:
        """In Direct3D the patch-constant function is a thread of its own, whose statics start afresh."""
        pointers = self.context.pointers
        for source in list(pointers):
            if isinstance(source, llvm.Global) and not source.is_constant:
                del pointers[source]

    def _limit_factors(self) -> None:
        """Apply [maxtessfactor], which Vulkan lacks. A NaN must stay, since it culls the patch."""
        context, patch, most = self.context, declared(self.patch), self.state.at(6)
        if not isinstance(most, llvm.Float) or most.type is not llvm.FLOAT:
            raise malformed("a hull shader has no greatest tessellation factor")
        if not struct.unpack("<f", struct.pack("<I", most.bits))[0] < _MAX_FACTOR:
            return
        limit = context.value(most)
        for port in patch.ports.values():
            if port.element.system_value in _FACTORS:
                for row in range(port.element.rows):
                    pointer = patch.pointer(port, None, context.u32(row))
                    factor = context.load(pointer)
                    # On the bits: NVIDIA's driver turns a choice between floats into a minimum, which drops the NaN.
                    bits = context.bitcast(context.uint, factor)
                    above = context.test(Op.UGreaterThan, bits, context.u32(most.bits))
                    is_number = context.test(Op.ULessThanEqual, bits, context.u32(_INFINITY))
                    too_large = context.binary(Op.LogicalAnd, above, is_number)
                    context.store(pointer, context.select(too_large, limit, factor))

    def reflect_outputs(self) -> list[interface.Port]:
        return super().reflect_outputs() + declared(self.patch).reflect()


class Domain(_Tessellation):
    def __init__(self, context: Context, model: int) -> None:
        super().__init__(context, model, _DOMAIN_TAG)

    def declare(self) -> None:
        context, shader = self.context, self.context.shader
        self.set_modes(_DOMAINS, 0, "domain")
        context.inputs = Signature(context, shader.elements(0), StorageClass.Input, self.points(1))
        context.outputs = Signature(context, shader.elements(1), StorageClass.Output)
        self.declare_patch(StorageClass.Input, shader.elements(0))

    def reflect_inputs(self) -> list[interface.Port]:
        return super().reflect_inputs() + declared(self.patch).reflect()


def _patch(context: Context) -> Signature:
    stage = context.stage
    return declared(stage.patch if isinstance(stage, _Tessellation) else None)


def _load_control_point(context: Context, call: llvm.Instruction) -> Inst:
    return declared(context.outputs).load(call, context.argument(call, 4))


def _load_constant(context: Context, call: llvm.Instruction) -> Inst:
    return _patch(context).load(call)


def _store_constant(context: Context, call: llvm.Instruction) -> None:
    _patch(context).store(call)


def _domain_location(context: Context, call: llvm.Instruction) -> Inst:
    location = context.read_builtin(BuiltIn.TessCoord, context.vector(context.float, 3))
    return context.component(location, context.immediate(call, 1, 3))


OPERATIONS: Final[list[Operation]] = [
    Operation("OutputControlPointID", "i:", invocation, "", "hull"),
    Operation("LoadOutputControlPoint", "o:iici", _load_control_point, "hfwi", "hull"),
    Operation("StorePatchConstant", "v:iico", _store_constant, "hfwi", "hull"),
    Operation("LoadPatchConstant", "o:iic", _load_constant, "hfwi", "hull domain"),
    Operation("DomainLocation", "f:c", _domain_location, "", "domain"),
]
