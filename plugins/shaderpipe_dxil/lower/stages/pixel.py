"""Pixel shaders: discard, interpolation on request, coverage, depth and rasterizer-ordered views."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import finish, start_function
from shaderpipe.ir.spv import GLSL, BuiltIn, ExecutionMode, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation, number_of
from shaderpipe_dxil.lower.operations import waves
from shaderpipe_dxil.lower.operations.sampling import DERIVATIVE_USERS
from shaderpipe_dxil.lower.operations.texels import sample_position
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.stages.base import Stage, declared
from shaderpipe_dxil.program.metadata import EARLY_DEPTH_STENCIL
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import unsupported

_OUTPUT_MODES: Final[dict[str, list[int]]] = {
    "Depth": [ExecutionMode.DepthReplacing],
    "DepthLessEqual": [ExecutionMode.DepthReplacing, ExecutionMode.DepthLess],
    "DepthGreaterEqual": [ExecutionMode.DepthReplacing, ExecutionMode.DepthGreater],
    "StencilRef": [ExecutionMode.StencilRefReplacingEXT],
}
# The operations that can tell a helper lane from one that has ended.
_SEE_HELPERS: Final = [*DERIVATIVE_USERS, *[operation.name for operation in waves.OPERATIONS]]


class Pixel(Stage):
    def declare(self) -> None:
        context, shader = self.context, self.context.shader
        by_vertex = [context.immediate(call, 1, 1 << 32) for call in context.survey.calls_of("AttributeAtVertex")]
        context.inputs = Signature(context, shader.elements(0), StorageClass.Input, by_vertex=by_vertex)
        outputs = context.outputs = Signature(context, shader.elements(1), StorageClass.Output)
        context.modes[ExecutionMode.OriginUpperLeft] = []
        if shader.flags & EARLY_DEPTH_STENCIL:
            context.modes[ExecutionMode.EarlyFragmentTests] = []
        for element in outputs.elements:
            for mode in _OUTPUT_MODES.get(element.system_value, []):
                context.modes[mode] = []

    def build(self) -> Function:
        context = self.context
        body = self.lower(context.shader.function)
        if not _is_ordered(context):
            return body
        # The critical section must be entered and left exactly once, so it spans the whole shader.
        ordered = (
            ExecutionMode.SampleInterlockOrderedEXT
            if declared(context.inputs).runs_by_sample()
            else ExecutionMode.PixelInterlockOrderedEXT
        )
        context.modes[ordered] = []
        wrapper = self.start_wrapper()
        body.name += "_body"
        context.emit(Op.BeginInvocationInterlockEXT, None, [])
        context.call(body, [])
        context.emit(Op.EndInvocationInterlockEXT, None, [])
        return wrapper


def _is_ordered(context: Context) -> bool:
    return any([resource.ordered for resource in context.descriptors.declarations.used])


def _discard(context: Context, call: llvm.Instruction) -> None:
    """A discarded pixel goes on as a helper. Where nothing could tell, it just ends, which needs no extension."""
    function = context.helpers.get("discard_if")
    condition = context.argument(call, 1)
    demotes = _is_ordered(context) or any([context.survey.uses(name) for name in _SEE_HELPERS])
    if demotes and condition.op == Op.ConstantTrue:
        context.emit(Op.DemoteToHelperInvocation, None, [])
        return
    if function is None:
        emitter = start_function(context.module, "discard_if", None, [context.bool])
        function = context.helpers["discard_if"] = emitter.function
        discarded, done = function.add_block(), function.add_block()
        emitter.block.branch_if(function.parameters[0], discarded, done)
        if demotes:
            discarded.body.append(Inst(Op.DemoteToHelperInvocation, None, []))
            discarded.branch(done)
        else:
            discarded.terminator = Inst(Op.Kill, None, [])
        finish(done)
    context.call(function, [condition])


def _evaluate(context: Context, call: llvm.Instruction) -> Inst:
    inputs, name = declared(context.inputs), NAMES[number_of(call)]
    port = inputs.port(call)
    if port.element.interpolation == "flat":
        return inputs.load(call)
    if port.builtin == "FragCoord" or port.scalar is not context.float or port.per_vertex:
        raise unsupported(f"{name} of {port.element.name}", "Pass the value in a float input of its own.")
    row, column = context.argument(call, 2), context.immediate(call, 3, 4)
    arguments = [inputs.pointer(port, None, row, column if port.offset >= 0 else -1)]
    op: int = GLSL.InterpolateAtCentroid
    if name == "EvalSampleIndex":
        op = GLSL.InterpolateAtSample
        arguments.append(context.argument(call, 4))
    elif name == "EvalSnapped":
        # Each offset is four signed bits, in sixteenths of a pixel.
        op, point = GLSL.InterpolateAtOffset, context.vector(context.float, 2)
        given = context.gather(context.arguments(call, 4, 2))
        steps = context.emit(Op.BitFieldSExtract, given.type, [given, context.u32(0), context.u32(4)])
        sixteenth = context.gather([context.module.float_constant(context.float, 1 / 16)] * 2)
        arguments.append(context.binary(Op.FMul, context.emit(Op.ConvertSToF, point, [steps]), sixteenth))
    value = context.glsl(op, port.row_type, arguments)
    return context.convert(context.type(call.type), context.component(value, column))


def _at_vertex(context: Context, call: llvm.Instruction) -> Inst:
    inputs = declared(context.inputs)
    if not inputs.port(call).per_vertex:
        raise unsupported(
            f"GetAttributeAtVertex of {inputs.port(call).element.name}", "Pass it in a nointerpolation input."
        )
    return inputs.load(call, context.unsigned(call.operands[4]))


def _sample_index(context: Context, call: llvm.Instruction) -> Inst:
    return context.read_builtin(BuiltIn.SampleId, context.uint)


def _coverage(context: Context, call: llvm.Instruction) -> Inst:
    if declared(context.inputs).runs_by_sample():
        # No Vulkan built-in has the other samples' bits then.
        hint = "Read SV_Coverage in a shader with no SV_SampleIndex and no `sample` input."
        if context.exact_numerics:
            raise unsupported("SV_Coverage in a shader that runs for each sample, with exact numerics,", hint)
        context.warnings["SV_Coverage will have only the running sample's bit, and not the whole pixel's"] = hint
    masks = context.builtin(BuiltIn.SampleMask, context.module.array_type(context.uint, 1))
    return context.load_fixed(context.chain(context.uint, masks, [context.u32(0)]))


def _inner_coverage(context: Context, call: llvm.Instruction) -> Inst:
    return context.select(context.read_builtin(BuiltIn.FullyCoveredEXT, context.bool), context.u32(1), context.u32(0))


def _sample_count(context: Context, call: llvm.Instruction) -> Inst:
    count = context.sample_count
    if not count:
        what = f"{NAMES[number_of(call)]} without bindings.sample-count"
        raise unsupported(what, "A Vulkan shader cannot ask for it: set the key to the pipeline's sample count.")
    return context.u32(count)


def _sample_position(context: Context, call: llvm.Instruction) -> None:
    sample_position(context, call, _sample_count(context, call), context.argument(call, 1))


OPERATIONS: Final[list[Operation]] = [
    Operation("Discard", "v:b", _discard, "", "pixel"),
    Operation("EvalSnapped", "o:iicii", _evaluate, "hf", "pixel"),
    Operation("EvalSampleIndex", "o:iici", _evaluate, "hf", "pixel"),
    Operation("EvalCentroid", "o:iic", _evaluate, "hf", "pixel"),
    Operation("AttributeAtVertex", "o:iicc", _at_vertex, "hfwi", "pixel"),
    Operation("SampleIndex", "i:", _sample_index, "", "pixel"),
    Operation("Coverage", "i:", _coverage, "", "pixel"),
    Operation("InnerCoverage", "i:", _inner_coverage, "", "pixel"),
    Operation("RenderTargetGetSampleCount", "i:", _sample_count, "", "pixel"),
    Operation("RenderTargetGetSamplePosition", "ff:i", _sample_position, "", "pixel"),
]
