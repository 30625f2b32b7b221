"""Making a shader copy its outputs to a buffer, where no later stage could see them all.

    out[vertex].x = value     ->    out[vertex].x = value; buffer[start + unit * size + vertex * 4] = value

A unit is what writes one set of output variables: a vertex, a patch or a group.
"""

from __future__ import annotations

from shaderpipe.device import Slot
from shaderpipe.engine import Layout
from shaderpipe.errors import NotCheckedError
from shaderpipe.ir import Builder, Inst, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration, StorageClass
from shaderpipe.ir.types import width_of
from shaderpipe_validate.needs import CHAINS, Needs, root_of
from shaderpipe_validate.routes.fuel import WordBuffer, add_variable
from shaderpipe_validate.routes.partners import words_in
from shaderpipe_validate.shape import GRID, Shape

_EMITS = (Op.EmitVertex, Op.EmitStreamVertex)
_CUTS = (Op.EndPrimitive, Op.EndStreamPrimitive)
_STREAMS = 4
# What each unit has before its variables. A geometry shader's count is in the first vertex of each invocation.
STREAM_WORD, START_WORD, COUNT_WORD, PRIMITIVES_WORD = range(4)


def layout(own: Needs) -> tuple[dict[int, int], int]:
    """The first word of each output variable, by its id, and the words in a unit."""
    starts, size = {}, PRIMITIVES_WORD + 1
    for variable in dict.fromkeys(own.entry.interface):
        if variable.op == Op.Variable and variable.literal(0) == StorageClass.Output:
            whole = Layout(variable.result_type.ref(1))
            if any(width_of(type) not in (0, 1, 32) for _, type in whole.scalars()):
                raise NotCheckedError(f"the output {variable.name!r} cannot be recorded, since it is not 32 bits wide")
            starts[variable.id] = size
            size += whole.size() // 4
    return starts, size


class Mirror:
    """Changes the module. Unit 0 takes what belongs to none, so the shader's own start at 1."""

    def __init__(self, own: Needs, shape: Shape, slot: Slot) -> None:
        self._own, self._shape, self._module = own, shape, own.module
        self._starts, self._size = layout(own)
        self._outputs = [each for each in dict.fromkeys(own.entry.interface) if each.id in self._starts]
        self._word = own.module.int_type()
        self._buffer = WordBuffer(own.module, slot)
        if own.stage == "geometry":
            self._count, *self._continues = (
                add_variable(own.module, StorageClass.Private, self._word, own.module.u32(0))
                for _ in range(1 + _STREAMS)
            )
        rewrite(own.module, self._visit)

    def _visit(self, emitter: Emitter, inst: Inst) -> None:
        u32 = self._module.u32
        if inst.op == Op.Store and root_of(inst.ref(0)) in self._outputs and self._own.stage != "geometry":
            start = emitter.add(_offset(emitter, inst.ref(0)), self._starts[root_of(inst.ref(0)).id])
            self._copy(emitter, self._unit(emitter), start, inst.ref(1))
        elif inst.op == Op.SetMeshOutputsEXT:
            for word, count in zip((COUNT_WORD, PRIMITIVES_WORD), (inst.ref(0), inst.ref(1)), strict=True):
                self._copy(emitter, self._unit(emitter), u32(word), count)
        elif inst.op in _EMITS + _CUTS:
            stream = (constant_bits(inst.ref(0)) or 0) % _STREAMS if inst.operands else 0
            if inst.op in _EMITS:
                self._emit(emitter, stream)
            emitter.store(self._continues[stream], u32(inst.op in _EMITS))

    def _emit(self, emitter: Emitter, stream: int) -> None:
        u32, shape, count = self._module.u32, self._shape, emitter.load(self._count)
        primitive, instance = self._input(emitter, BuiltIn.PrimitiveId), self._input(emitter, BuiltIn.InvocationId)
        invocation = emitter.sum(emitter.times(primitive, shape.instances), instance)
        first = emitter.add(emitter.times(invocation, shape.most_vertices), 1)
        has_room = emitter.test(Op.ULessThan, count, u32(shape.most_vertices))
        unit = emitter.select(has_room, emitter.sum(first, count), u32(0))
        for variable in self._outputs:
            self._copy(emitter, unit, u32(self._starts[variable.id]), emitter.load(variable))
        self._copy(emitter, unit, u32(STREAM_WORD), u32(stream))
        self._copy(
            emitter, unit, u32(START_WORD), emitter.binary(Op.ISub, u32(1), emitter.load(self._continues[stream]))
        )
        count = emitter.select(has_room, emitter.add(count, 1), count)
        emitter.store(self._count, count)
        self._copy(emitter, first, u32(COUNT_WORD), count)

    def _copy(self, emitter: Emitter, unit: Inst, start: Inst, value: Inst) -> None:
        base = emitter.sum(emitter.times(unit, self._size), start)
        for at, word in enumerate(words_in(emitter, value)):
            self._buffer.store(emitter, emitter.add(base, at), word)

    def _unit(self, emitter: Emitter) -> Inst:
        stage, module = self._own.stage, self._module
        if stage == "mesh":
            group, groups = (
                self._vector(emitter, each, self._word) for each in (BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups)
            )
            row = emitter.sum(emitter.binary(Op.IMul, group[2], groups[1]), group[1])
            return emitter.add(emitter.sum(emitter.binary(Op.IMul, row, groups[0]), group[0]), 1)
        unit = self._input(emitter, BuiltIn.VertexIndex if stage == "vertex" else BuiltIn.PrimitiveId)
        if stage != "domain":
            return emitter.add(unit, 1)
        real, on_grid = module.float_type(), module.boolean(True)
        for coordinate in self._vector(emitter, BuiltIn.TessCoord, real)[1::-1]:
            scaled = emitter.binary(Op.FMul, coordinate, module.float_constant(real, GRID))
            is_whole = emitter.test(Op.FOrdEqual, scaled, emitter.glsl(GLSL.Floor, real, [scaled]))
            on_grid = emitter.binary(Op.LogicalAnd, on_grid, is_whole)
            unit = emitter.sum(emitter.times(unit, GRID + 1), emitter.emit(Op.ConvertFToU, self._word, [scaled]))
        return emitter.select(on_grid, emitter.add(unit, 1), module.u32(0))

    def _input(self, builder: Builder, which: int) -> Inst:
        return next(words_in(builder, builder.load(self._built_in(which, self._word))))

    def _vector(self, builder: Builder, which: int, scalar: Inst) -> list[Inst]:
        value = builder.load(self._built_in(which, self._module.vector_type(scalar, 3)))
        return [builder.extract(value.result_type.ref(0), value, at) for at in range(3)]

    def _built_in(self, which: int, type: Inst) -> Inst:
        listed = self._own.entry.interface
        for variable in listed:
            if variable.decoration(Decoration.BuiltIn) == which and variable.literal(0) == StorageClass.Input:
                return variable
        variable = self._module.add_variable(StorageClass.Input, type)
        variable.decorate(Decoration.BuiltIn, which)
        listed.append(variable)
        return variable


def _offset(emitter: Emitter, pointer: Inst) -> Inst:
    """In words, from the start of its variable."""
    if pointer.op not in CHAINS:
        return emitter.u32(0)
    offset, whole = _offset(emitter, pointer.ref(0)), Layout(pointer.ref(0).result_type.ref(1))
    for index in map(pointer.ref, range(1, len(pointer.operands))):
        if (constant := constant_bits(index)) is not None:
            step, whole = whole.part(constant)
            offset = emitter.add(offset, step // 4)
        else:
            offset = emitter.sum(offset, emitter.times(next(words_in(emitter, index)), whole.stride() // 4))
            whole = whole.element()
    return offset
