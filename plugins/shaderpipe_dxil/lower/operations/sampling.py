"""Sampling, gathering, levels of detail and derivatives."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Dim, ImageOperands, Op
from shaderpipe.ir.types import width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import QUAD_STAGES, Operation, number_of
from shaderpipe_dxil.lower.operations.texels import Shape, deliver, fetch
from shaderpipe_dxil.lower.resources import SAMPLER
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed, unsupported

# What follows the offsets: r a reference to compare with, b a bias, l a level, g one of six gradients,
# c a clamp. z is level zero, and takes no argument.
_SAMPLES: Final = {
    "Sample": "c",
    "SampleBias": "bc",
    "SampleLevel": "l",
    "SampleGrad": "ggggggc",
    "SampleCmp": "rc",
    "SampleCmpLevelZero": "rz",
    "SampleCmpLevel": "rl",
    "SampleCmpGrad": "rggggggc",
    "SampleCmpBias": "rbc",
}
_DERIVATIVES: Final[dict[str, int]] = {
    "DerivCoarseX": Op.DPdxCoarse,
    "DerivCoarseY": Op.DPdyCoarse,
    "DerivFineX": Op.DPdxFine,
    "DerivFineY": Op.DPdyFine,
}
_FIRST_OFFSET: Final = 7
_AFTER_OFFSETS: Final = 10


def _is_implicit(extras: str) -> bool:
    return "l" not in extras and "g" not in extras and "z" not in extras


# The operations that look at the other lanes of a quad.
DERIVATIVE_USERS: Final = [*_DERIVATIVES, "CalculateLOD", *[name for name in _SAMPLES if _is_implicit(_SAMPLES[name])]]


class _Sampled:
    """A call's texture, combined with its sampler."""

    def __init__(self, context: Context, call: llvm.Instruction) -> None:
        descriptors = context.descriptors
        texture, sampler = descriptors.handle(call.operands[1]), descriptors.handle(call.operands[2])
        self.label = texture.resource.label
        self.shape = Shape(texture)
        if not self.shape.has_levels or sampler.resource.shape != SAMPLER:
            raise malformed(f"{self.label} cannot be sampled with {sampler.resource.label}")
        image = descriptors.load(texture)
        self.scalar = image.result_type.ref(0)
        type = context.module.intern(Op.TypeSampledImage, None, [image.result_type])
        self.image = sampler.mark(texture.mark(context.once(Op.SampledImage, type, [image, descriptors.load(sampler)])))


def _offsets(context: Context, call: llvm.Instruction, shape: Shape, bits: int) -> Inst | None:
    """None if they are zero. Direct3D takes the low `bits` of each, as a signed number."""
    if shape.dimension == Dim.Cube:
        return None
    given = context.arguments(call, _FIRST_OFFSET, shape.axes)
    known = [constant_bits(offset) for offset in given]
    if all([offset == 0 for offset in known]):
        return None
    signed = context.module.int_type(32, True)
    if None in known:
        vector = context.gather_as(signed, given)
        return context.emit(Op.BitFieldSExtract, vector.type, [vector, context.u32(0), context.u32(bits)])
    half = 1 << (bits - 1)
    return context.gather(
        [context.module.constant(signed, ((offset or 0) + half) % (2 * half) - half) for offset in known]
    )


def _is_constant(value: Inst) -> bool:
    return value.op == Op.Constant or value.op == Op.ConstantComposite


def _sample(context: Context, call: llvm.Instruction) -> None:
    name = NAMES[number_of(call)]
    extras, sampled = _SAMPLES[name], _Sampled(context, call)
    shape = sampled.shape
    operands: list[Operand] = [sampled.image, context.gather(context.arguments(call, 3, shape.coordinates))]
    at = _AFTER_OFFSETS
    if "r" in extras:
        if sampled.scalar is not context.float or shape.dimension == Dim.Dim3D:
            raise malformed(f"{sampled.label} cannot be compared")
        operands.append(context.argument(call, at))
        at += 1
    mask = 0
    parameters: list[Operand] = []
    if "b" in extras:
        mask, parameters = ImageOperands.Bias, [context.argument(call, at)]
    elif "l" in extras:
        mask, parameters = ImageOperands.Lod, [context.argument(call, at)]
    elif "z" in extras:
        mask, parameters = ImageOperands.Lod, [context.splat(context.float, 0)]
    elif "g" in extras:
        mask = ImageOperands.Grad
        parameters = [context.gather(context.arguments(call, first, shape.axes)) for first in (at, at + 3)]
    offsets = _offsets(context, call, shape, 4)
    if offsets is not None:
        if _is_constant(offsets):
            mask |= ImageOperands.ConstOffset
        elif context.variable_offsets:
            mask |= ImageOperands.Offset
            context.module.require(Capability.ImageGatherExtended)
            context.features.append("maintenance8")
        else:
            hint = "Set dxil.variable-offsets = true if the device has maintenance8, or add it to the coordinates."
            raise unsupported(f"{name} with an offset that is not constant", hint)
        parameters.append(offsets)
    if "c" in extras and constant_bits(context.value(call.operands[-1])) != 0:
        mask |= ImageOperands.MinLod
        parameters.append(context.value(call.operands[-1]))
    if mask:
        operands += [mask, *parameters]
    if "r" in extras:
        op: int = Op.ImageSampleDrefImplicitLod if _is_implicit(extras) else Op.ImageSampleDrefExplicitLod
    else:
        op = Op.ImageSampleImplicitLod if _is_implicit(extras) else Op.ImageSampleExplicitLod
    type = context.float if "r" in extras else context.vector(sampled.scalar, 4)
    deliver(context, call, fetch(context, call, op, type, operands))


def _gather_from(context: Context, call: llvm.Instruction, op: int, choice: Inst) -> list[Inst]:
    """`choice` is the channel, or the reference to compare with."""
    sampled = _Sampled(context, call)
    shape = sampled.shape
    if op == Op.ImageDrefGather and sampled.scalar is not context.float:
        raise unsupported(
            f"GatherCmp of the integers in {sampled.label}", "Gather them, and compare them in the shader."
        )
    if shape.dimension not in (Dim.Dim2D, Dim.Cube):
        raise malformed(f"{sampled.label} cannot be gathered from")
    operands: list[Operand] = [sampled.image, context.gather(context.arguments(call, 3, shape.coordinates)), choice]
    offsets = _offsets(context, call, shape, 6)
    if offsets is not None:
        context.module.require(Capability.ImageGatherExtended)
        operands += [ImageOperands.ConstOffset if _is_constant(offsets) else ImageOperands.Offset, offsets]
    return fetch(context, call, op, context.vector(sampled.scalar, 4), operands)


def _gather(context: Context, call: llvm.Instruction) -> None:
    deliver(context, call, _gather_from(context, call, Op.ImageGather, context.u32(context.immediate(call, 9, 4))))


def _gather_compared(context: Context, call: llvm.Instruction) -> None:
    if context.immediate(call, 9, 4):
        raise unsupported("GatherCmp of a channel other than red", "Gather that channel, and compare it in the shader.")
    deliver(context, call, _gather_from(context, call, Op.ImageDrefGather, context.argument(call, 10)))


def _gather_raw(context: Context, call: llvm.Instruction) -> None:
    """The texture is bound as R16_UINT, R32_UINT or R32G32_UINT."""
    low = _gather_from(context, call, Op.ImageGather, context.u32(0))
    type = context.type(call.type.members[0])
    if width_of(type) < 64:
        deliver(context, call, low)
        return
    high = _gather_from(context, call, Op.ImageGather, context.u32(1))
    parts: list[Inst | None] = []
    for index in range(4):
        words = [context.component(low[0], index), context.component(high[0], index)]
        parts.append(context.bitcast(type, context.gather(words)))
    context.set_parts(call, [*parts, *low[1:]])


def _level_of_detail(context: Context, call: llvm.Instruction) -> Inst:
    sampled = _Sampled(context, call)
    place = context.gather(context.arguments(call, 3, sampled.shape.axes))
    levels = context.emit(Op.ImageQueryLod, context.vector(context.float, 2), [sampled.image, place])
    return context.component(levels, 1 - context.immediate(call, 6, 2))


def _derivative(context: Context, call: llvm.Instruction) -> Inst:
    value = context.convert(context.float, context.argument(call, 1))
    result = context.emit(_DERIVATIVES[NAMES[number_of(call)]], context.float, [value])
    return context.convert(context.type(call.type), result)


def _sample_operation(name: str, extras: str) -> Operation:
    signature = "ooooi:HHffffiii" + "f" * len(extras.replace("z", ""))
    return Operation(name, signature, _sample, "hf" if "r" in extras else "hfwi", QUAD_STAGES * _is_implicit(extras))


OPERATIONS: Final[list[Operation]] = [
    *[_sample_operation(name, extras) for name, extras in _SAMPLES.items()],
    Operation("TextureGather", "ooooi:HHffffiii", _gather, "hfwi"),
    Operation("TextureGatherCmp", "ooooi:HHffffiiif", _gather_compared, "hfwi"),
    Operation("TextureGatherRaw", "ooooi:HHffffii", _gather_raw, "wil"),
    Operation("CalculateLOD", "f:HHfffb", _level_of_detail, "", QUAD_STAGES),
    *[Operation(name, "o:o", _derivative, "hf", QUAD_STAGES) for name in _DERIVATIVES],
]
