"""Sampling, gathering, loading, storing and measuring textures."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op, constant_bits, op_name
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.grammar_tables import INSTRUCTIONS
from shaderpipe.ir.spv import Dim, ImageOperands
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer.arithmetic import components
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import Expr, binary, call, converted, integer, like, splat, swizzle, vector
from shaderpipe_wgsl.printer.functions import needs_quads
from shaderpipe_wgsl.printer.memory import share
from shaderpipe_wgsl.survey import COMPARISONS, SAMPLES, resource_in, sampler_in

IMAGES: Final = OpSet([op for op, row in INSTRUCTIONS.items() if row[1] == "Image"])
# The image operands that have values, in their order. Grad has two.
_VALUED: Final = (
    *(ImageOperands.Bias, ImageOperands.Lod, ImageOperands.Grad, ImageOperands.ConstOffset, ImageOperands.Offset),
    *(ImageOperands.ConstOffsets, ImageOperands.Sample, ImageOperands.MinLod),
)
_GRAD_Y: Final = -1


class _Access:
    """One instruction's texture and image operands."""

    def __init__(self, code: Code, inst: Inst) -> None:
        self.code = code
        self.inst = inst
        variable = resource_in(inst.ref(0))
        self.texture = code.shader.globals[variable]
        self.is_depth = variable in code.shader.survey.compared
        image = variable.result_type.ref(1)
        self.kind = code.types.kind(image.ref(0))
        self.axes = 2 if image.literal(1) == Dim.Dim2D else 3
        self.is_cube = image.literal(1) == Dim.Cube
        self.is_layered, self.is_multisampled = image.literal(3) == 1, image.literal(4) == 1
        self.is_storage = image.literal(5) == 2
        self.extras: dict[int, Inst] = {}

    def read_extras(self, at: int) -> None:
        inst = self.inst
        mask = inst.literal(at) if at < len(inst.operands) else 0
        for bit in _VALUED:
            for key in ([bit, _GRAD_Y] if bit == ImageOperands.Grad else [bit]) if mask & bit else []:
                at += 1
                self.extras[key] = inst.ref(at)
        if mask & ImageOperands.MinLod:
            raise lacks("clamp on the level of a sample", "Set lodMinClamp in the sampler, or use SampleLevel.")

    def offset(self) -> Inst | None:
        return self.extras.get(ImageOperands.ConstOffset) or self.extras.get(ImageOperands.Offset)

    def coordinates(self, is_repeated: bool) -> list[Expr]:
        """The position, and then any layer."""
        code, given = self.code, self.inst.ref(1)
        if length_of(given.result_type) == self.axes:
            return [code.named(given) if is_repeated else code.get(given)]
        if given in code.waiting and given.op == Op.CompositeConstruct and not is_repeated and self.is_layered:
            whole = code.get(given)
            if whole.parts and whole.parts[-1].count == 1 and whole.count == self.axes + 1:
                return [vector(whole.parts[:-1]), whole.parts[-1]]
            whole = code.temporary(whole)
        else:
            whole = code.named(given)
        position = swizzle(whole, "xyzw"[: self.axes])
        return [position, swizzle(whole, "xyzw"[self.axes])] if self.is_layered else [position]

    def as_texel(self, value: Expr) -> Expr:
        """A depth texture gives one float."""
        if self.is_depth:
            value = vector([Expr(value.text, "f"), Expr("0.0", "f"), Expr("0.0", "f"), Expr("1.0", "f")])
        return swizzle(value, "xyzw"[: length_of(self.inst.result_type)])


def texture(code: Code, inst: Inst) -> Expr | None:
    """None for a store."""
    op = inst.op
    if "Sparse" in op_name(op):
        raise lacks("residency status", "Leave out the status argument and CheckAccessFullyMapped.")
    if op == Op.ImageQueryLod:
        raise lacks("CalculateLevelOfDetail", "Work the level out from ddx and ddy of the coordinates.")
    access = _Access(code, inst)
    if SAMPLES.has(op):
        code.hints[inst] = "texels" if "Gather" in op_name(op) else "texel"
        return _sample(access)
    if op == Op.ImageFetch or op == Op.ImageRead:
        code.hints[inst] = "texel"
        return _load(access)
    if op == Op.ImageWrite:
        place, texel = access.coordinates(False), code.get(inst.ref(2), access.kind)
        if texel.count < 4:
            texel = vector([texel, splat(Expr("0.0" if texel.kind == "f" else "0", texel.kind), 4 - texel.count)])
        code.before_write()
        code.line(f"{call('textureStore', [access.texture, *place, texel]).text};")
        return None
    if op == Op.ImageQueryLevels or op == Op.ImageQuerySamples:
        return call("textureNumLevels" if op == Op.ImageQueryLevels else "textureNumSamples", [access.texture], "u")
    if op != Op.ImageQuerySize and op != Op.ImageQuerySizeLod:
        raise lacks(op_name(op)[2:], "Use only what core GLSL or HLSL has.")
    code.hints[inst] = "size"
    level = [code.get(inst.ref(1))] if op == Op.ImageQuerySizeLod else []
    size = call("textureDimensions", [access.texture, *level], "u", 2 if access.is_cube else access.axes)
    return vector([size, call("textureNumLayers", [access.texture], "u")]) if access.is_layered else size


def _load(access: _Access) -> Expr:
    code, texture = access.code, access.texture
    access.read_extras(2)
    is_guarded = code.shader.bounds == "all"
    place, offset = access.coordinates(is_guarded), access.offset()
    if offset is not None:
        place[0] = binary("+", converted(place[0], "i"), code.named(offset, "i"))
    last = access.extras.get(ImageOperands.Sample if access.is_multisampled else ImageOperands.Lod)
    level = (
        [] if access.is_storage else [Expr("0", "i") if last is None or constant_bits(last) == 0 else code.named(last)]
    )
    value = call("textureLoad", [texture, *place, *level], access.kind, 1 if access.is_depth else 4)
    if is_guarded:
        size = call("textureDimensions", [texture] if access.is_multisampled else [texture, *level], "u", access.axes)
        inside = call("all", [binary("<", converted(place[0], "u"), size)], "b")
        ends = [("textureNumLayers", layer) for layer in place[1:]]
        ends += [("textureNumSamples" if access.is_multisampled else "textureNumLevels", each) for each in level]
        for function, index in ends:
            if index.text != "0":
                inside = binary("&&", inside, binary("<", converted(index, "u"), call(function, [texture], "u")))
        zero = splat(Expr("0.0", "f") if access.kind == "f" else integer(0, access.kind), value.count)
        value = like("select", [zero, value, inside])
    code.reads = code.reads or access.is_storage
    value = access.as_texel(value)
    return share(code, access.inst, value) if access.inst in code.shader.shared_loads else value


def _sample(access: _Access) -> Expr:
    code, inst, name = access.code, access.inst, op_name(access.inst.op)
    compares, gathers = COMPARISONS.has(inst.op), "Gather" in name
    access.read_extras(3 if compares or gathers else 2)
    if "Proj" in name:
        code.settle(inst.ref(1))
    if ImageOperands.ConstOffsets in access.extras:
        code.settle(inst.ref(1))
        code.settle(inst.ref(2))
    place = access.coordinates(False)
    reference = [code.get(inst.ref(2))] if compares else []
    if "Proj" in name:
        divisor = swizzle(code.get(inst.ref(1)), "xyzw"[access.axes])
        place, reference = [binary("/", place[0], divisor)], [binary("/", each, divisor) for each in reference]
    if access.is_layered:
        place[1] = _layer(code, place[1])
    if gathers:
        offsets = access.extras.get(ImageOperands.ConstOffsets)
        if offsets is None:
            return _gather(access, place, reference, access.offset())
        # Each is the corner of its square that is nearest to the origin.
        return vector([swizzle(_gather(access, place, reference, offsets.ref(at)), "w") for at in range(4)])
    if access.kind != "f":
        raise lacks("sampling of integer textures", "Use Load or Gather.")
    function, parameters = _level(access, compares)
    offset = access.offset()
    if offset is not None and not _is_immediate(offset):
        raise lacks("offsets for a sample other than constants from -8 to 7", "Add the offset to the coordinates.")
    arguments = [access.texture, code.shader.globals[sampler_in(inst.ref(0))], *place, *reference, *parameters]
    value = call(
        function, arguments if offset is None else [*arguments, code.get(offset, "i")], "f", 1 if compares else 4
    )
    return value if compares else access.as_texel(value)


def _layer(code: Code, layer: Expr) -> Expr:
    """Direct3D rounds it to the nearest, and WebGPU clamps it."""
    if layer.text.endswith(".0") and layer.text[:-2].isdigit() and len(layer.text) < 8:
        return Expr(layer.text[:-2], "i")
    if layer.text.lstrip("-")[0].isdigit() or layer.text.startswith("vec"):
        layer = code.temporary(layer)
    return converted(like("round", [layer]), "i")


def _level(access: _Access, compares: bool) -> tuple[str, list[Expr]]:
    """The function, and what it takes to choose a level."""
    code, extras = access.code, access.extras
    level = extras.get(ImageOperands.Lod)
    is_zero = level is not None and (constant_bits(level) == 0 or level.op == Op.ConstantNull)
    if access.is_depth and (ImageOperands.Bias in extras or ImageOperands.Grad in extras):
        raise lacks("bias or gradients for a depth texture", "Use Sample, SampleCmp or SampleCmpLevelZero.")
    if compares and level is not None and not is_zero:
        raise lacks(
            "comparison at a level other than 0", "Use SampleCmpLevelZero, with a view that starts at the level."
        )
    if level is not None:
        if compares:
            return "textureSampleCompareLevel", []
        return "textureSampleLevel", [_layer(code, code.get(level)) if access.is_depth else code.get(level)]
    if ImageOperands.Grad in extras:
        return "textureSampleGrad", [code.get(extras[ImageOperands.Grad]), code.get(extras[_GRAD_Y])]
    needs_quads(code)
    if ImageOperands.Bias in extras:
        bias = extras[ImageOperands.Bias]
        is_small = (constant_bits(bias) or 0) & 0x7FFFFFFF <= 0x41700000
        return "textureSampleBias", [code.get(bias) if is_small else code.at_run_time(bias)]
    return "textureSampleCompare" if compares else "textureSample", []


def _is_immediate(offset: Inst) -> bool:
    known = [0] if offset.op == Op.ConstantNull else components(offset)
    return all([bits is not None and (bits < 8 or bits >= 0xFFFFFFF8) for bits in known])


def _gather(access: _Access, place: list[Expr], reference: list[Expr], offset: Inst | None) -> Expr:
    code, inst = access.code, access.inst
    arguments = [access.texture, code.shader.globals[sampler_in(inst.ref(0))], *place, *reference]
    if offset is not None and _is_immediate(offset):
        arguments.append(code.get(offset, "i"))
    elif offset is not None:
        # A gather reads level 0, so its texels' size is known.
        size = converted(call("textureDimensions", [access.texture], "u", 2), "f")
        arguments[2] = binary("+", place[0], binary("/", converted(code.get(offset, "i"), "f"), size))
    if reference:
        return call("textureGatherCompare", arguments, "f", 4)
    channel = constant_bits(inst.ref(2)) or 0
    if access.is_depth and channel:
        return splat(Expr("1.0" if channel == 3 else "0.0", "f"), 4)
    return call("textureGather", arguments if access.is_depth else [Expr(str(channel)), *arguments], access.kind, 4)
