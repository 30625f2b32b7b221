"""Samples, gathers, loads and stores of texels, queries, and interpolation on request."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import tokens
from shaderpipe_dxil.dxbc.graph import FLOAT_ONE, ONES, Builder, Node
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.registers import Handle, Registers
from shaderpipe_dxil.dxbc.tokens import Operand, Statement
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program import resources as kinds

# By shape: the axes, and the coordinates with the layer.
_AXES: Final = {
    kinds.TEXTURE_1D: (1, 1),
    kinds.TEXTURE_2D: (2, 2),
    kinds.TEXTURE_2D_MS: (2, 2),
    kinds.TEXTURE_3D: (3, 3),
    kinds.TEXTURE_CUBE: (3, 3),
    kinds.TEXTURE_1D_ARRAY: (1, 2),
    kinds.TEXTURE_2D_ARRAY: (2, 3),
    kinds.TEXTURE_2D_MS_ARRAY: (2, 3),
    kinds.TEXTURE_CUBE_ARRAY: (3, 4),
    kinds.TYPED_BUFFER: (1, 1),
    kinds.TEXTURE_BUFFER: (1, 1),
}
# DXIL's operation, and whether it ends in a clamp.
SAMPLES: Final = {
    "sample": ("Sample", True),
    "sample_b": ("SampleBias", True),
    "sample_l": ("SampleLevel", False),
    "sample_d": ("SampleGrad", True),
    "sample_c": ("SampleCmp", True),
    "sample_c_lz": ("SampleCmpLevelZero", False),
}
EVALUATIONS: Final = {
    "eval_centroid": ("EvalCentroid", 0),
    "eval_sample_index": ("EvalSampleIndex", 1),
    "eval_snapped": ("EvalSnapped", 2),
}
_RECIPROCALS: Final = 1
_INTEGERS: Final = 2


class Texture:
    def __init__(self, handle: Handle) -> None:
        resource, shape = handle.resource, handle.resource.shape
        if shape not in _AXES:
            raise malformed(f"{resource.label} is used as a texture, but is none")
        self.node = handle.node
        self.letter = resource.letter
        self.axes, self.coordinates = _AXES[shape]
        self.is_buffer = shape >= kinds.TYPED_BUFFER
        self.is_cube = shape in (kinds.TEXTURE_CUBE, kinds.TEXTURE_CUBE_ARRAY)
        self.multisampled = shape in (kinds.TEXTURE_2D_MS, kinds.TEXTURE_2D_MS_ARRAY)
        self.has_levels = resource.register_class == kinds.SRV and not self.multisampled and not self.is_buffer
        self.result = self.letter * 4 + "i"


def padded(builder: Builder, values: list[Node], length: int) -> list[Node]:
    return values + [builder.undefined] * (length - len(values))


def _offsets(builder: Builder, statement: Statement, texture: Texture, length: int) -> list[Node]:
    nibbles = [statement.offsets >> 4 * axis & 15 for axis in range(0 if texture.is_cube else texture.axes)]
    return padded(builder, [builder.constant((nibble ^ 8) - 8 & ONES) for nibble in nibbles], length)[:length]


def _deliver(registers: Registers, statement: Statement, swizzled: Operand, values: list[Node]) -> None:
    lanes = statement.destinations[0].lanes()
    registers.write_result(statement, [values[swizzled.component(lane)] for lane in lanes])


def deliver_status(registers: Registers, statement: Statement, result: Node) -> None:
    if len(statement.destinations) > 1:
        registers.write(statement, [registers.builder.part(result, 4)] * 4, 1)


def _deliver_texel(registers: Registers, statement: Statement, swizzled: Operand, result: Node, count: int = 4) -> None:
    _deliver(registers, statement, swizzled, [registers.builder.part(result, index % count) for index in range(4)])
    deliver_status(registers, statement, result)


def _sampled(registers: Registers, texture: Texture, address: Operand, sampler: Operand) -> list[Node]:
    """The operands that every sample and gather starts with."""
    place = padded(registers.builder, registers.several(address, texture.coordinates, "f"), 4)
    return [texture.node, registers.handle(sampler, tokens.SAMPLER).node, *place]


def sample(registers: Registers, statement: Statement) -> None:
    builder, sources = registers.builder, statement.sources
    texture, (name, clamps) = Texture(registers.handle(sources[1], tokens.RESOURCE)), SAMPLES[statement.name]
    operands = _sampled(registers, texture, sources[0], sources[2]) + _offsets(builder, statement, texture, 3)
    for position in range(3, len(sources)):
        if name == "SampleGrad" and position < 5:
            operands += padded(builder, registers.several(sources[position], texture.axes, "f"), 3)
        else:
            operands.append(registers.read(sources[position], 0, "f"))
    if clamps and len(statement.destinations) == 1:
        operands.append(builder.undefined)
    result = builder.add(llvm.CALL, f"{texture.result}:HHffffiii{'f' * (len(operands) - 9)}", operands, name)
    _deliver_texel(registers, statement, sources[1], result, 1 if "Cmp" in name else 4)


def gather(registers: Registers, statement: Statement) -> None:
    builder, sources = registers.builder, statement.sources
    at = 2 if "_po" in statement.name else 1
    texture, sampler = Texture(registers.handle(sources[at], tokens.RESOURCE)), sources[at + 1]
    operands = _sampled(registers, texture, sources[0], sampler)
    operands += registers.several(sources[1], 2, "i") if at == 2 else _offsets(builder, statement, texture, 2)
    operands.append(builder.constant(sampler.component(0)))
    name, signature = "TextureGather", f"{texture.result}:HHffffiii"
    if statement.name.endswith("_c"):
        name, signature = "TextureGatherCmp", signature + "f"
        operands.append(registers.read(sources[at + 2], 0, "f"))
    _deliver_texel(registers, statement, sources[at], builder.add(llvm.CALL, signature, operands, name))


def level_of_detail(registers: Registers, statement: Statement) -> None:
    builder, sources = registers.builder, statement.sources
    texture = Texture(registers.handle(sources[1], tokens.RESOURCE))
    operands = [texture.node, registers.handle(sources[2], tokens.SAMPLER).node]
    operands += padded(builder, registers.several(sources[0], texture.axes, "f"), 3)
    levels = [
        builder.add(llvm.CALL, "f:HHfffb", [*operands, builder.constant(clamped)], "CalculateLOD") for clamped in (1, 0)
    ]
    _deliver(registers, statement, sources[1], [*levels, builder.zero, builder.zero])


def load(registers: Registers, statement: Statement) -> None:
    builder, sources = registers.builder, statement.sources
    texture = Texture(registers.view(sources[1]))
    place = padded(builder, registers.several(sources[0], min(texture.coordinates, 3), "i"), 3)
    if texture.is_buffer:
        result = builder.add(llvm.CALL, f"{texture.result}:Hii", [texture.node, *place[:2]], "BufferLoad")
    else:
        level = registers.read(sources[0], 3, "i") if texture.has_levels else builder.undefined
        if statement.name == "ld_ms":
            level = registers.read(sources[2], 0, "i")
        offsets = _offsets(builder, statement, texture, 3) if statement.offsets else [builder.undefined] * 3
        operands = [texture.node, level, *place, *offsets]
        result = builder.add(llvm.CALL, f"{texture.result}:Hiiiiiii", operands, "TextureLoad")
    _deliver_texel(registers, statement, sources[1], result)


def store(registers: Registers, statement: Statement) -> None:
    builder, texture = registers.builder, Texture(registers.handle(statement.destinations[0], tokens.UAV))
    name, length = ("BufferStore", 2) if texture.is_buffer else ("TextureStore", 3)
    place = padded(builder, registers.several(statement.sources[0], min(texture.coordinates, 3), "i"), length)
    operands = [texture.node, *place, *registers.several(statement.sources[1], 4, "f"), builder.constant(15)]
    builder.effect(llvm.CALL, f"v:H{'i' * length}{texture.letter * 4}c", operands, name)


def _to_float(builder: Builder, value: Node) -> Node:
    return value if value is builder.zero else builder.pure(llvm.UITOFP, "f:i", [value])


def dimensions(registers: Registers, statement: Statement) -> None:
    builder, texture = registers.builder, Texture(registers.view(statement.sources[1]))
    level, form = registers.read(statement.sources[0], 0, "i"), statement.field(11, 2)
    result = builder.call(
        "GetDimensions", "iiii:Hi", [texture.node, level if texture.has_levels else builder.undefined]
    )
    values = [builder.zero] * 3 + [builder.part(result, 3) if texture.has_levels else builder.constant(1)]
    for axis in range(texture.coordinates - int(texture.is_cube)):
        size = builder.part(result, axis)
        values[axis] = size if texture.has_levels else builder.select(level, builder.zero, size)
    if form != _INTEGERS:
        values = [_to_float(builder, value) for value in values]
    if form == _RECIPROCALS:
        for axis in range(texture.axes - int(texture.is_cube)):
            values[axis] = builder.real(llvm.FDIV, "f", builder.constant(FLOAT_ONE), values[axis])
    _deliver(registers, statement, statement.sources[1], values)


def _multisampled(registers: Registers, operand: Operand) -> Node:
    handle = registers.handle(operand, tokens.RESOURCE)
    if not Texture(handle).multisampled:
        raise malformed(f"{handle.resource.label} has no samples")
    return handle.node


def sample_count(registers: Registers, statement: Statement) -> None:
    builder, source = registers.builder, statement.sources[0]
    if source.kind == tokens.RASTERIZER:
        count = builder.call("RenderTargetGetSampleCount", "i:", [])
    else:
        sizes = builder.call("GetDimensions", "iiii:Hi", [_multisampled(registers, source), builder.undefined])
        count = builder.part(sizes, 3)
    count = count if statement.field(11, 1) else _to_float(builder, count)
    _deliver(registers, statement, source, [count, builder.zero, builder.zero, builder.zero])


def sample_position(registers: Registers, statement: Statement) -> None:
    builder, source, index = registers.builder, statement.sources[0], registers.read(statement.sources[1], 0, "i")
    if source.kind == tokens.RASTERIZER:
        result = builder.call("RenderTargetGetSamplePosition", "ff:i", [index])
    else:
        result = builder.call("Texture2DMSGetSamplePosition", "ff:Hi", [_multisampled(registers, source), index])
    _deliver(registers, statement, source, [builder.part(result, 0), builder.part(result, 1), *[builder.zero] * 2])


def evaluate(registers: Registers, statement: Statement) -> None:
    source, (name, count) = statement.sources[0], EVALUATIONS[statement.name]
    if source.kind != tokens.INPUT or registers.shader.stage != tokens.PIXEL:
        raise malformed(f"{statement.name} of what is no pixel shader's input")
    extras = registers.several(statement.sources[-1], count, "i")
    lanes = statement.destinations[0].lanes()
    values = [registers.input(source, source.component(lane), name, extras) for lane in lanes]
    registers.write_result(statement, [registers.modified(source, value, "f") for value in values])
