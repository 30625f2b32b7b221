"""Textures and typed buffers without a sampler: loads, stores, sizes and residency."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Dim, ImageFormat, ImageOperands, Op, StorageClass
from shaderpipe.ir.types import is_signed, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.declarations import IMAGE_SHAPES
from shaderpipe_dxil.lower.descriptors import Handle
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.resources import UAV
from shaderpipe_dxil.lower.survey import STATUS
from shaderpipe_dxil.program.refusals import malformed, unsupported

_SPARSE: Final[dict[int, int]] = {
    Op.ImageFetch: Op.ImageSparseFetch,
    Op.ImageRead: Op.ImageSparseRead,
    Op.ImageSampleImplicitLod: Op.ImageSparseSampleImplicitLod,
    Op.ImageSampleExplicitLod: Op.ImageSparseSampleExplicitLod,
    Op.ImageSampleDrefImplicitLod: Op.ImageSparseSampleDrefImplicitLod,
    Op.ImageSampleDrefExplicitLod: Op.ImageSparseSampleDrefExplicitLod,
    Op.ImageGather: Op.ImageSparseGather,
    Op.ImageDrefGather: Op.ImageSparseDrefGather,
}
# The standard patterns for 1, 2, 4, 8 and 16 samples, as x and y in sixteenths of a pixel from its centre.
# That for n samples starts at entry n; entry 0 is for a sample that does not exist.
_SAMPLE_POSITIONS: Final = (
    "0 0  0 0  4 4 -4 -4  -2 -6 6 -2 -6 2 2 6  1 -3 -1 3 5 1 -3 -5 -5 5 -7 -1 3 7 7 -7 "
    "1 1 -1 -3 -3 2 4 -1 -5 -2 2 5 5 3 3 -5 -2 6 0 -7 -4 -6 -6 4 -8 0 7 -4 6 7 -7 -8"
)


class Shape:
    def __init__(self, handle: Handle) -> None:
        if not handle.resource.is_image:
            raise malformed(f"{handle.resource.label} is used as a texture, but is none")
        self.dimension, self.axes, layered, sampled = IMAGE_SHAPES[handle.resource.shape]
        self.coordinates = self.axes + layered
        self.layered = bool(layered)
        self.multisampled = bool(sampled)
        self.storage = handle.resource.register_class == UAV
        self.has_levels = not (self.storage or self.multisampled or self.dimension == Dim.Buffer)


def fetch(context: Context, call: llvm.Instruction, op: int, type: Inst, operands: list[Operand]) -> list[Inst]:
    """Emit a read of an image. Gives the texel, then the residency code if the call's users want that."""
    if not context.wanted(call) & STATUS:
        return [context.emit(op, type, operands)]
    pair = context.emit(_SPARSE[op], context.module.intern(Op.TypeStruct, None, [context.uint, type]), operands)
    return [context.extract(type, pair, 1), context.extract(context.uint, pair, 0)]


def deliver(context: Context, call: llvm.Instruction, fetched: list[Inst]) -> None:
    """Make what `fetch` gave the call's result. A scalar goes to all four components."""
    texel, wanted = fetched[0], context.wanted(call) & 15
    scalar = context.type(call.type.members[0])
    if width_of(texel.result_type) == 64:
        texel = context.gather([*context.halves(context.component(texel, 0)), context.u32(0), context.u32(0)])
    if texel.result_type.op == Op.TypeVector and wanted & (wanted - 1):
        texel = context.convert(context.vector(scalar, 4), texel)
    parts: list[Inst | None] = []
    for part in context.spread(call, texel, 4):
        parts.append(None if part is None else context.convert(scalar, part))
    context.set_parts(call, [*parts, *fetched[1:]])


def _needs_format(context: Context, image: Inst, capability: int) -> None:
    if image.result_type.literal(6) == ImageFormat.Unknown:
        context.module.require(capability)


def load_texel(context: Context, call: llvm.Instruction, handle: Handle, place: list[Inst], level: Inst | None) -> None:
    """`level` is a mip level or a sample."""
    shape, image = Shape(handle), context.descriptors.load(handle)
    operands: list[Operand] = [image, context.gather(place)]
    if level is not None and (shape.has_levels or shape.multisampled):
        operands += [ImageOperands.Sample if shape.multisampled else ImageOperands.Lod, level]
    if shape.storage:
        _needs_format(context, image, Capability.StorageImageReadWithoutFormat)
    type = context.vector(image.result_type.ref(0), 4)
    deliver(context, call, fetch(context, call, Op.ImageRead if shape.storage else Op.ImageFetch, type, operands))


def store_texel(
    context: Context, handle: Handle, place: list[Inst], values: list[llvm.Value], sample: Inst | None
) -> None:
    image = context.descriptors.load(handle)
    scalar = image.result_type.ref(0)
    parts = [context.extended(value, is_signed(scalar)) for value in values]
    if width_of(scalar) == 64:
        texel = context.gather([context.bitcast(scalar, context.gather_as(context.uint, parts[:2]))] * 4)
    else:
        texel = context.gather_as(scalar, parts, is_signed(scalar))
    operands: list[Operand] = [image, context.gather(place), texel]
    if Shape(handle).multisampled:
        operands += [ImageOperands.Sample, sample or context.u32(0)]
    _needs_format(context, image, Capability.StorageImageWriteWithoutFormat)
    context.emit(Op.ImageWrite, None, operands)


def texel_pointer(context: Context, handle: Handle, place: list[Inst], width: int) -> Inst:
    descriptors, shape = context.descriptors, Shape(handle)
    view = descriptors.view(handle.resource, handle.form)
    if width_of(view.unit) != width or shape.multisampled:
        what = f"a {width}-bit atomic on {handle.resource.label}, given its other uses or its samples,"
        raise unsupported(what, "Use atomics of one width, on a texture with one sample.")
    image = descriptors.pointer(handle, view, view.type, [])
    type = context.module.pointer_type(StorageClass.Image, view.unit)
    coordinates = context.gather(place[: shape.coordinates])
    return handle.mark(context.emit(Op.ImageTexelPointer, type, [image, coordinates, context.u32(0)]))


def _texture(context: Context, call: llvm.Instruction) -> Handle:
    handle = context.descriptors.handle(call.operands[1])
    if Shape(handle).dimension in (Dim.Cube, Dim.Buffer):
        raise malformed(f"{handle.resource.label} is addressed as a texture with texel coordinates")
    return handle


def _load(context: Context, call: llvm.Instruction) -> None:
    handle = _texture(context, call)
    shape = Shape(handle)
    place = context.arguments(call, 3, shape.coordinates)
    for axis in range(shape.axes):
        place[axis] = context.sum(place[axis], context.argument(call, 6 + axis))
    load_texel(context, call, handle, place, context.argument(call, 2))


def _store(context: Context, call: llvm.Instruction) -> None:
    handle = _texture(context, call)
    sample = context.argument(call, 10) if len(call.operands) > 10 else None
    store_texel(context, handle, context.arguments(call, 2, Shape(handle).coordinates), call.operands[5:9], sample)


def measure(context: Context, call: llvm.Instruction, handle: Handle) -> None:
    shape, image, wanted = Shape(handle), context.descriptors.load(handle), context.wanted(call)
    count = shape.coordinates - int(shape.dimension == Dim.Cube)
    parts: list[Inst | None] = [None] * 4
    levels: Inst | None = None
    if shape.multisampled and wanted & 8:
        parts[3] = context.once(Op.ImageQuerySamples, context.uint, [image])
    level = context.argument(call, 2)
    may_be_absent = shape.has_levels and constant_bits(level) != 0
    if may_be_absent or (shape.has_levels and wanted & 8):
        parts[3] = levels = context.once(Op.ImageQueryLevels, context.uint, [image])
    if wanted & 7:
        type = context.vector(context.uint, count)
        if may_be_absent and levels is not None:
            # Direct3D gives zeros for a level that does not exist, where Vulkan gives anything.
            exists = context.test(Op.ULessThan, level, levels)
            size = context.emit(Op.ImageQuerySizeLod, type, [image, context.select(exists, level, context.u32(0))])
            size = context.select(context.gather([exists] * count), size, context.splat(type, 0))
        elif shape.has_levels:
            size = context.once(Op.ImageQuerySizeLod, type, [image, level])
        else:
            size = context.once(Op.ImageQuerySize, type, [image])
        parts[:count] = context.spread(call, size, count)
    context.set_parts(call, parts)


def _is_mapped(context: Context, call: llvm.Instruction) -> Inst:
    return context.emit(Op.ImageSparseTexelsResident, context.bool, [context.argument(call, 1)])


def sample_position(context: Context, call: llvm.Instruction, count: Inst, index: Inst) -> None:
    """Vulkan cannot ask where a sample is, so this assumes the standard pattern."""
    module, point = context.module, context.vector(context.float, 2)
    table = context.tables.get("sample_positions")
    if table is None:
        numbers = [module.float_constant(context.float, int(text) / 16) for text in _SAMPLE_POSITIONS.split()]
        points = [module.composite(point, numbers[at : at + 2]) for at in range(0, len(numbers), 2)]
        type = module.array_type(point, len(points))
        table = module.add_variable(StorageClass.Private, type, "sample_positions", module.composite(type, points))
        context.tables["sample_positions"] = table
    known = context.test(Op.ULessThanEqual, count, context.u32(16))
    exists = context.binary(Op.LogicalAnd, known, context.test(Op.ULessThan, index, count))
    entry = context.select(exists, context.sum(count, index), context.u32(0))
    context.set_parts(call, context.spread(call, context.load(context.chain(point, table, [entry])), 2))


def _texture_sample_position(context: Context, call: llvm.Instruction) -> None:
    handle = context.descriptors.handle(call.operands[1])
    if not Shape(handle).multisampled:
        raise malformed(f"{handle.resource.label} has no samples")
    count = context.once(Op.ImageQuerySamples, context.uint, [context.descriptors.load(handle)])
    sample_position(context, call, count, context.argument(call, 2))


OPERATIONS: Final[list[Operation]] = [
    Operation("TextureLoad", "ooooi:Hiiiiiii", _load, "hfwi"),
    Operation("TextureStore", "v:Hiiiooooc", _store, "hfwi"),
    Operation("TextureStoreSample", "v:Hiiiooooci", _store, "hfwi"),
    Operation("CheckAccessFullyMapped", "b:i", _is_mapped),
    Operation("Texture2DMSGetSamplePosition", "ff:Hi", _texture_sample_position),
]
