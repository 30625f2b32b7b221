"""The stages that a vertex or a pixel shader needs beside it in order to be drawn."""

from __future__ import annotations

from collections.abc import Iterator

from shaderpipe.device import Slot
from shaderpipe.engine import SCALARS, Layout, count_of
from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.fuel import WordBuffer
from shaderpipe_validate.inputs import Draws
from shaderpipe_validate.interface import Varying, rows_of

# Every device has this many render targets.
SHOWN_TARGETS = 4
_DISTANCES = {BuiltIn.ClipDistance: Capability.ClipDistance, BuiltIn.CullDistance: Capability.CullDistance}
_PLACING = (Decoration.Location, Decoration.Component)
_INTERPOLATION = (Decoration.Flat, Decoration.NoPerspective, Decoration.Centroid, Decoration.Sample)
# One triangle covers the target, so no quad has a helper lane, whose loops fuel could not watch.
_CORNERS = ((-1.0, -1.0), (3.25, -1.0), (-1.0, 3.25))


class _Partner:
    def __init__(self, model: int) -> None:
        self.module = module = Module()
        module.version = 0x10300
        self.function = module.add_function("main")
        self.entry = module.add_entry_point(model, self.function, "main")
        self.builder = Builder(module, self.function, self.function.add_block())

    def copy_type(self, type: Inst) -> Inst:
        if type.op in SCALARS:
            return self.module.intern(type.op, None, list(type.operands))
        element = self.copy_type(type.ref(0))
        if type.op == Op.TypeArray:
            return self.module.array_type(element, count_of(type))
        return self.module.intern(type.op, None, [element, count_of(type)])

    def variable(self, storage: int, type: Inst, decoration: int, value: int) -> Inst:
        variable = self.module.add_variable(storage, type)
        variable.decorate(decoration, value)
        return variable

    def facing(self, varying: Varying, storage: int, type: Inst, copied: tuple[int, ...]) -> Inst:
        """The variable at the other end of `varying`."""
        if varying.builtin is not None:
            if varying.builtin in _DISTANCES:
                self.module.require(_DISTANCES[varying.builtin])
            return self.variable(storage, type, Decoration.BuiltIn, varying.builtin)
        variable = self.module.add_variable(storage, type)
        for decoration in copied:
            value = varying.variable.decoration(decoration)
            if value is not None:
                variable.decorate(decoration, *[value] * (decoration in _PLACING))
        if scalar_of(type).op == Op.TypeInt and Decoration.Flat in copied and not _is_flat(variable):
            variable.decorate(Decoration.Flat)
        if width_of(rows_of(type)[0]) == 16:
            self.module.require(Capability.StorageInputOutput16)
        return variable

    def scalars(self, value: Inst) -> Iterator[Inst]:
        """Each scalar of a value, as 32 bits."""
        type = value.result_type
        if type.op not in SCALARS:
            for at in range(count_of(type)):
                yield from self.scalars(self.builder.extract(type.ref(0), value, at))
        elif type.op == Op.TypeBool or width_of(type) == 32:
            yield value
        elif type.op == Op.TypeFloat:
            yield self.builder.emit(Op.FConvert, self.module.float_type(), [value])
        else:
            yield self.builder.emit(Op.UConvert, self.module.int_type(), [value])

    def finish(self) -> bytes:
        self.builder.block.terminator = Inst(Op.Return, None, [])
        return write_spirv(self.module)


def _is_flat(variable: Inst) -> bool:
    return variable.decoration(Decoration.Flat) is not None


def feeding_vertex_shader(inputs: list[Varying], draws: Draws, clockwise: bool) -> bytes:
    """Covers the target, and gives each of a pixel shader's inputs other values at each corner."""
    partner = _Partner(ExecutionModel.Vertex)
    module, builder = partner.module, partner.builder
    index = builder.load(
        partner.variable(StorageClass.Input, module.int_type(), Decoration.BuiltIn, BuiltIn.VertexIndex)
    )
    later = [builder.emit(Op.IEqual, module.bool_type(), [index, module.u32(corner)]) for corner in (1, 2)]

    def by_corner(type: Inst, values: list[float]) -> Inst:
        make = module.float_constant if type.op == Op.TypeFloat else lambda type, v: module.constant(type, int(v))
        first, second, third = (make(type, value) for value in values)
        return builder.select(later[1], third, builder.select(later[0], second, first))

    def varied(type: Inst, positive: bool) -> Inst:
        if type.op not in SCALARS:
            return builder.construct(type, [varied(type.ref(0), positive) for _ in range(count_of(type))])
        values = draws.floats(3).clip(-6e4, 6e4) if type.op == Op.TypeFloat else draws.integers(3, constant=True)
        return by_corner(type, (abs(values) + 1 if positive else values).tolist())

    real, corners = module.float_type(), _CORNERS if clockwise else _CORNERS[::-1]
    axes = ([x for x, _ in corners], [y for _, y in corners], draws.random.uniform(0.1, 0.9, 3).tolist(), [1.0] * 3)
    position = builder.construct(module.vector_type(real, 4), [by_corner(real, axis) for axis in axes])
    builder.store(
        partner.variable(StorageClass.Output, position.result_type, Decoration.BuiltIn, BuiltIn.Position), position
    )
    for varying in inputs:
        if varying.builtin is None or varying.builtin in _DISTANCES:
            type = partner.copy_type(varying.type)
            variable = partner.facing(varying, StorageClass.Output, type, _PLACING + _INTERPOLATION)
            builder.store(variable, varied(type, varying.builtin is not None))
    return partner.finish()


def recorded(outputs: list[Varying]) -> list[Varying]:
    """The outputs of a vertex shader that a geometry shader can read."""
    return [each for each in outputs if each.builtin in (None, BuiltIn.Position, *_DISTANCES)]


def scalar_types(varying: Varying) -> list[Inst]:
    return [type for _, type in Layout(varying.type).scalars()]


def recording_geometry_shader(outputs: list[Varying], slot: Slot) -> bytes:
    """Copies each vertex's outputs to a buffer, a word to a scalar, before clipping can hide them."""
    partner = _Partner(ExecutionModel.Geometry)
    module, builder, word = partner.module, partner.builder, partner.module.int_type()
    partner.function.add_mode(ExecutionMode.Triangles)
    partner.function.add_mode(ExecutionMode.OutputTriangleStrip)
    partner.function.add_mode(ExecutionMode.Invocations, 1)
    partner.function.add_mode(ExecutionMode.OutputVertices, 3)
    buffer = WordBuffer(module, slot)
    values = []
    for varying in outputs:
        type = module.array_type(partner.copy_type(varying.type), 3)
        values.append(partner.facing(varying, StorageClass.Input, type, _PLACING))
    scalars = [
        scalar
        for corner in range(3)
        for variable in values
        for scalar in partner.scalars(
            builder.load(builder.access(variable.result_type.ref(1).ref(0), variable, [module.u32(corner)]))
        )
    ]
    primitive = builder.load(partner.variable(StorageClass.Input, word, Decoration.BuiltIn, BuiltIn.PrimitiveId))
    base = builder.emit(Op.IMul, word, [primitive, module.u32(len(scalars))])
    for at, scalar in enumerate(scalars):
        bits = scalar if scalar.type is word else builder.emit(Op.Bitcast, word, [scalar])
        buffer.store(builder, builder.emit(Op.IAdd, word, [base, module.u32(at)]), bits)
    return partner.finish()


def showing_pixel_shader(outputs: list[Varying]) -> bytes:
    """Spreads a vertex shader's interpolated outputs over the render targets, adding them where they must share."""
    partner = _Partner(ExecutionModel.Fragment)
    module, builder, real = partner.module, partner.builder, partner.module.float_type()
    partner.function.add_mode(ExecutionMode.OriginUpperLeft)
    colour = module.vector_type(real, 4)
    variables = [partner.variable(StorageClass.Input, colour, Decoration.BuiltIn, BuiltIn.FragCoord)]
    for varying in (each for each in outputs if each.builtin is None):
        type = partner.copy_type(varying.type)
        variables.append(partner.facing(varying, StorageClass.Input, type, _PLACING + _INTERPOLATION))
    channels = [module.float_constant(real, 0.0)] * (4 * SHOWN_TARGETS)
    for at, scalar in enumerate(each for variable in variables for each in partner.scalars(builder.load(variable))):
        if scalar.type is not real:
            # A prime small enough that a change to any bit moves the float by more than the tolerance.
            bits = builder.emit(Op.Bitcast, module.int_type(), [scalar])
            scalar = builder.emit(Op.ConvertUToF, real, [builder.emit(Op.UMod, bits.type, [bits, module.u32(251)])])
        channels[at % len(channels)] = builder.emit(Op.FAdd, real, [channels[at % len(channels)], scalar])
    for target in range(SHOWN_TARGETS):
        variable = partner.variable(StorageClass.Output, colour, Decoration.Location, target)
        builder.store(variable, builder.construct(colour, channels[4 * target : 4 * target + 4]))
    return partner.finish()
