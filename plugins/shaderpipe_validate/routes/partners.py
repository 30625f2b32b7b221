"""The stages that a shader needs beside it in order to be drawn."""

from __future__ import annotations

from collections.abc import Iterator

from shaderpipe.device import Slot
from shaderpipe.engine import SCALARS, count_of
from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.routes.fuel import WordBuffer
from shaderpipe_validate.routes.wires import Wire

_DISTANCES = {BuiltIn.ClipDistance: Capability.ClipDistance, BuiltIn.CullDistance: Capability.CullDistance}
_PLACING = (Decoration.Location, Decoration.Component)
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
        element = self.copy_type(type.ref(0))
        if type.op == Op.TypeArray:
            return self.module.array_type(element, count_of(type))
        return self.module.intern(type.op, None, [element, count_of(type)])

    def built_in(self, storage: int, type: Inst, which: int) -> Inst:
        variable = self.module.add_variable(storage, type)
        variable.decorate(Decoration.BuiltIn, which)
        if which in _DISTANCES:
            self.module.require(_DISTANCES[which])
        return variable

    def facing(self, wire: Wire, storage: int, type: Inst, copied: tuple[int, ...] = _PLACING) -> Inst:
        """The variable at the other end of `wire`."""
        if wire.builtin is not None:
            return self.built_in(storage, type, wire.builtin)
        variable = self.module.add_variable(storage, type)
        for decoration in copied:
            value = wire.variable.decoration(decoration)
            if value is not None:
                variable.decorate(decoration, *[value] * (decoration in _PLACING))
        return variable

    def finish(self) -> bytes:
        self.builder.block.terminator = Inst(Op.Return, None, [])
        return write_spirv(self.module)


def _words(builder: Builder, value: Inst) -> Iterator[Inst]:
    """Each scalar of a value, as a 32-bit word."""
    type, module = value.result_type, builder.module
    if type.op not in SCALARS:
        for at in range(count_of(type)):
            yield from _words(builder, builder.extract(type.ref(0), value, at))
        return
    if width_of(type) != 32:
        wide = module.float_type() if type.op == Op.TypeFloat else module.int_type(32, bool(type.literal(1)))
        op = Op.FConvert if type.op == Op.TypeFloat else Op.SConvert if type.literal(1) else Op.UConvert
        value = builder.emit(op, wide, [value])
    yield value if value.type is module.int_type() else builder.emit(Op.Bitcast, module.int_type(), [value])


def _from_words(builder: Builder, type: Inst, words: Iterator[Inst]) -> Inst:
    if type.op not in SCALARS:
        return builder.construct(type, [_from_words(builder, type.ref(0), words) for _ in range(count_of(type))])
    module, value = builder.module, next(words)
    wide = module.float_type() if type.op == Op.TypeFloat else module.int_type(32, bool(type.literal(1)))
    value = value if value.type is wide else builder.emit(Op.Bitcast, wide, [value])
    op = Op.FConvert if type.op == Op.TypeFloat else Op.SConvert if type.literal(1) else Op.UConvert
    return value if type is wide else builder.emit(op, type, [value])


def width(wires: list[Wire]) -> int:
    """The words that one vertex takes."""
    return sum(len(wire.words) for wire in wires)


def feeding_vertex_shader(wires: list[Wire], slot: Slot, position: bool) -> bytes:
    """Gives the next stage the words of a buffer: for each vertex, any `position` and then those of the `wires`."""
    partner = _Partner(ExecutionModel.Vertex)
    module, builder, word = partner.module, partner.builder, partner.module.int_type()
    buffer, stride = WordBuffer(module, slot), width(wires) + 4 * position
    buffer.variable.decorate(Decoration.NonWritable)
    index = builder.load(partner.built_in(StorageClass.Input, word, BuiltIn.VertexIndex))
    base = builder.emit(Op.IMul, word, [index, module.u32(stride)])
    words = (buffer.load(builder, builder.emit(Op.IAdd, word, [base, module.u32(at)])) for at in range(stride))
    if position:
        type = module.vector_type(module.float_type(), 4)
        builder.store(partner.built_in(StorageClass.Output, type, BuiltIn.Position), _from_words(builder, type, words))
    for wire in wires:
        type = partner.copy_type(wire.type)
        variable = partner.facing(wire, StorageClass.Output, type, _PLACING + _INTERPOLATION)
        if scalar_of(type).op == Op.TypeInt and variable.decoration(Decoration.Flat) is None:
            variable.decorate(Decoration.Flat)
        builder.store(variable, _from_words(builder, type, words))
    return partner.finish()


def recording_geometry_shader(wires: list[Wire], slot: Slot) -> bytes:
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
    values = [
        builder.load(builder.access(type, variable, [module.u32(corner)]))
        for corner in range(3)
        for type, variable in zip(types, variables, strict=True)
    ]
    primitive = builder.load(partner.built_in(StorageClass.Input, word, BuiltIn.PrimitiveId))
    _record(builder, WordBuffer(module, slot), primitive, values)
    return partner.finish()


def recording_itself(own: Needs, wires: list[Wire], slot: Slot) -> None:
    """Make a vertex shader copy its outputs to a buffer as it returns, where there are no geometry shaders."""
    module, function, word = own.module, own.entry.function, own.module.int_type()
    index = next(
        (each for each in own.entry.interface if each.decoration(Decoration.BuiltIn) == BuiltIn.VertexIndex), None
    )
    if index is None:
        index = module.add_variable(StorageClass.Input, word)
        index.decorate(Decoration.BuiltIn, BuiltIn.VertexIndex)
        own.entry.interface.append(index)
    buffer = WordBuffer(module, slot)
    for block in function.blocks:
        if block.terminator.op == Op.Return:
            builder = Builder(module, function, block)
            pointers = [
                wire.variable
                if wire.member is None
                else builder.access(wire.type, wire.variable, [module.u32(wire.member)])
                for wire in wires
            ]
            _record(builder, buffer, next(_words(builder, builder.load(index))), list(map(builder.load, pointers)))


def _record(builder: Builder, buffer: WordBuffer, index: Inst, values: list[Inst]) -> None:
    module, words = builder.module, [each for value in values for each in _words(builder, value)]
    base = builder.emit(Op.IMul, module.int_type(), [index, module.u32(len(words))])
    for at, each in enumerate(words):
        buffer.store(builder, builder.emit(Op.IAdd, module.int_type(), [base, module.u32(at)]), each)


def blank_pixel_shader() -> bytes:
    partner = _Partner(ExecutionModel.Fragment)
    partner.function.add_mode(ExecutionMode.OriginUpperLeft)
    colour = partner.module.vector_type(partner.module.float_type(), 4)
    variable = partner.module.add_variable(StorageClass.Output, colour)
    variable.decorate(Decoration.Location, 0)
    partner.builder.store(variable, partner.module.null(colour))
    return partner.finish()
