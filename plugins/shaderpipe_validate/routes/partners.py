"""The stages that a shader needs beside it in order to be drawn."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from shaderpipe.device import Slot, Stage
from shaderpipe.engine import SCALARS, count_of
from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from shaderpipe.ir.types import part_type, scalar_of, width_of
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.routes.fuel import WordBuffer
from shaderpipe_validate.routes.wires import Wire
from shaderpipe_validate.shape import FACTORS

DISTANCES = {BuiltIn.ClipDistance: Capability.ClipDistance, BuiltIn.CullDistance: Capability.CullDistance}
_PLACING = (Decoration.Location, Decoration.Component)
_PATCH = (*_PLACING, Decoration.Patch)
_INTERPOLATION = (Decoration.Flat, Decoration.NoPerspective, Decoration.Centroid, Decoration.Sample)


class _Partner:
    def __init__(self, model: int) -> None:
        self.module = module = Module()
        module.version = 0x10300
        self.function = module.add_function("main")
        self.entry = module.add_entry_point(model, self.function, "main")
        self.builder = Builder(module, self.function, self.function.add_block())

    def copy_type(self, type: Inst) -> Inst:
        if type.op in SCALARS:
            if width_of(type) == 16:
                self.module.require(Capability.StorageInputOutput16)
            return self.module.intern(type.op, None, list(type.operands))
        if type.op == Op.TypeStruct:
            return self.module.add_global(type.op, None, [self.copy_type(type.ref(at)) for at in range(count_of(type))])
        element = self.copy_type(type.ref(0))
        if type.op == Op.TypeArray:
            return self.module.array_type(element, count_of(type))
        return self.module.intern(type.op, None, [element, count_of(type)])

    def built_in(self, storage: int, type: Inst, which: int) -> Inst:
        variable = self.module.add_variable(storage, type)
        variable.decorate(Decoration.BuiltIn, which)
        if which in DISTANCES:
            self.module.require(DISTANCES[which])
        return variable

    def facing(self, wire: Wire, storage: int, type: Inst, copied: tuple[int, ...] = _PLACING) -> Inst:
        """The variable at the other end of `wire`."""
        if wire.builtin is not None:
            variable, copied = self.built_in(storage, type, wire.builtin), (Decoration.Patch,)
        else:
            variable = self.module.add_variable(storage, type)
        for decoration in copied:
            value = wire.variable.decoration(decoration)
            if value is not None:
                variable.decorate(decoration, *[value] * (decoration in _PLACING))
        return variable

    def number(self, which: int) -> Inst:
        return self.builder.load(self.built_in(StorageClass.Input, self.module.int_type(), which))

    def row(self, slot: Slot, index: Inst, width: int) -> Iterator[Inst]:
        """The words of one row of a buffer."""
        module, builder, word = self.module, self.builder, self.module.int_type()
        buffer, base = WordBuffer(module, slot), builder.emit(Op.IMul, word, [index, module.u32(width)])
        buffer.variable.decorate(Decoration.NonWritable)
        return (buffer.load(builder, builder.emit(Op.IAdd, word, [base, module.u32(at)])) for at in itertools.count())

    def finish(self, terminator: Inst | None = None) -> Stage:
        self.builder.block.terminator = terminator or Inst(Op.Return, None, [])
        return Stage(write_spirv(self.module))


def _widening(module: Module, type: Inst) -> tuple[int, Inst]:
    """How a scalar changes its width, and its type of 32 bits."""
    if type.op == Op.TypeFloat:
        return Op.FConvert, module.float_type()
    return Op.SConvert if type.literal(1) else Op.UConvert, module.int_type(32, bool(type.literal(1)))


def words_in(builder: Builder, value: Inst) -> Iterator[Inst]:
    """Each scalar of a value, as a 32-bit word."""
    type, module = value.result_type, builder.module
    if type.op not in SCALARS:
        for at in range(count_of(type)):
            yield from words_in(builder, builder.extract(part_type(type, at), value, at))
    elif type.op == Op.TypeBool:
        yield builder.select(value, module.u32(1), module.u32(0))
    else:
        value = value if width_of(type) == 32 else builder.emit(*_widening(module, type), [value])
        yield value if value.type is module.int_type() else builder.emit(Op.Bitcast, module.int_type(), [value])


def from_words(builder: Builder, type: Inst, words: Iterator[Inst]) -> Inst:
    if type.op not in SCALARS:
        return builder.construct(
            type, [from_words(builder, part_type(type, at), words) for at in range(count_of(type))]
        )
    value = next(words)
    if type.op == Op.TypeBool:
        return builder.emit(Op.INotEqual, type, [value, builder.module.u32(0)])
    op, wide = _widening(builder.module, type)
    value = value if value.type is wide else builder.emit(Op.Bitcast, wide, [value])
    return value if type is wide else builder.emit(op, type, [value])


def _width(wires: list[Wire]) -> int:
    return sum(len(wire.words) for wire in wires)


def feeding_vertex_shader(wires: list[Wire], slot: Slot, position: bool) -> Stage:
    """Gives the next stage the words of a buffer: for each vertex, any `position` and then those of the `wires`."""
    partner = _Partner(ExecutionModel.Vertex)
    module, builder = partner.module, partner.builder
    words = partner.row(slot, partner.number(BuiltIn.VertexIndex), _width(wires) + 4 * position)
    if position:
        type = module.vector_type(module.float_type(), 4)
        builder.store(partner.built_in(StorageClass.Output, type, BuiltIn.Position), from_words(builder, type, words))
    for wire in wires:
        type = partner.copy_type(wire.type)
        variable = partner.facing(wire, StorageClass.Output, type, _PLACING + _INTERPOLATION)
        if scalar_of(type).op == Op.TypeInt and variable.decoration(Decoration.Flat) is None:
            variable.decorate(Decoration.Flat)
        builder.store(variable, from_words(builder, type, words))
    return partner.finish()


def feeding_hull_shader(
    points: list[Wire], slot: Slot, constants: list[Wire], constants_slot: Slot, count: int
) -> Stage:
    """Gives a domain shader its control points from one buffer, and its patch constants from another."""
    partner = _Partner(ExecutionModel.TessellationControl)
    module, builder, word = partner.module, partner.builder, partner.module.int_type()
    partner.function.add_mode(ExecutionMode.OutputVertices, count)
    partner.function.add_mode(ExecutionMode.SpacingEqual)
    partner.function.add_mode(ExecutionMode.VertexOrderCw)
    patch, point = partner.number(BuiltIn.PrimitiveId), partner.number(BuiltIn.InvocationId)
    index = builder.emit(Op.IAdd, word, [builder.emit(Op.IMul, word, [patch, module.u32(count)]), point])
    words = partner.row(slot, index, _width(points))
    for wire in points:
        type = partner.copy_type(wire.type)
        variable = partner.facing(wire, StorageClass.Output, module.array_type(type, count))
        builder.store(builder.access(type, variable, [point]), from_words(builder, type, words))
    words = partner.row(constants_slot, patch, _width(constants))
    for wire in constants:
        type = partner.copy_type(wire.type)
        value = from_words(builder, type, words)
        if wire.builtin is None:
            builder.store(partner.facing(wire, StorageClass.Output, type, _PATCH), value)
    for name, factors in FACTORS.items():
        real = module.float_type()
        type = module.array_type(real, len(factors))
        variable = partner.built_in(StorageClass.Output, type, getattr(BuiltIn, name))
        variable.decorate(Decoration.Patch)
        builder.store(variable, module.composite(type, [module.float_constant(real, each) for each in factors]))
    return partner.finish()


def feeding_task_shader(payload: Inst, slot: Slot) -> Stage:
    """A buffer has the three counts of groups, and then the words of the payload."""
    partner = _Partner(ExecutionModel.TaskEXT)
    module, builder, type = partner.module, partner.builder, partner.copy_type(payload)
    module.version = 0x10400
    module.require_extension("SPV_EXT_mesh_shader")
    partner.function.add_mode(ExecutionMode.LocalSize, 1, 1, 1)
    words = partner.row(slot, module.u32(0), 0)
    groups, variable = list(itertools.islice(words, 3)), module.add_variable(StorageClass.TaskPayloadWorkgroupEXT, type)
    builder.store(variable, from_words(builder, type, words))
    return partner.finish(Inst(Op.EmitMeshTasksEXT, None, [*groups, variable]))


def recording_geometry_shader(wires: list[Wire], slot: Slot) -> Stage:
    """Copies each vertex's outputs to a buffer, a word to a scalar, before clipping can hide them."""
    partner = _Partner(ExecutionModel.Geometry)
    module, builder, word = partner.module, partner.builder, partner.module.int_type()
    partner.function.add_mode(ExecutionMode.Triangles)
    partner.function.add_mode(ExecutionMode.OutputTriangleStrip)
    partner.function.add_mode(ExecutionMode.Invocations, 1)
    partner.function.add_mode(ExecutionMode.OutputVertices, 3)
    types = [partner.copy_type(wire.type) for wire in wires]
    variables = [
        partner.facing(wire, StorageClass.Input, module.array_type(type, 3))
        for wire, type in zip(wires, types, strict=True)
    ]
    words = [
        each
        for corner in range(3)
        for type, variable in zip(types, variables, strict=True)
        for each in words_in(builder, builder.load(builder.access(type, variable, [module.u32(corner)])))
    ]
    buffer = WordBuffer(module, slot)
    base = builder.emit(Op.IMul, word, [partner.number(BuiltIn.PrimitiveId), module.u32(len(words))])
    for at, each in enumerate(words):
        buffer.store(builder, builder.emit(Op.IAdd, word, [base, module.u32(at)]), each)
    return partner.finish()


def blank_domain_shader(domain: int | None) -> Stage:
    partner = _Partner(ExecutionModel.TessellationEvaluation)
    partner.function.add_mode(domain or ExecutionMode.Triangles)
    return partner.finish()


def blank_pixel_shader() -> Stage:
    partner = _Partner(ExecutionModel.Fragment)
    partner.function.add_mode(ExecutionMode.OriginUpperLeft)
    colour = partner.module.vector_type(partner.module.float_type(), 4)
    variable = partner.module.add_variable(StorageClass.Output, colour)
    variable.decorate(Decoration.Location, 0)
    partner.builder.store(variable, partner.module.null(colour))
    return partner.finish()
