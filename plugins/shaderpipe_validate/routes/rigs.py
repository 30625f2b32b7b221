"""What each stage is run with: its partners, its draw and their buffers, and how its results are read."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from shaderpipe.device import Buffer, Draw, Outcome, Slot, Stage, Work
from shaderpipe.engine import Layout
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe.reflection import Reflection
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import PAYLOAD, VERTICES, Case, Results, key_of
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.routes import mirror, partners
from shaderpipe_validate.routes.wires import Wire, wires
from shaderpipe_validate.shape import PRIMITIVES, Shape, domain_of, is_arrayed

_INDICES = (BuiltIn.PrimitiveLineIndicesEXT, BuiltIn.PrimitiveTriangleIndicesEXT)


class Slots(NamedTuple):
    fed: Slot
    constants: Slot
    recorded: Slot


class Rig:
    """A compute shader needs nothing."""

    # Whether the shader runs as a copy that `mirror.Mirror` has changed.
    mirrors = False

    def __init__(self, own: Needs, placed: Reflection, bench: Bench, slots: Slots) -> None:
        self.own, self.placed, self.bench, self.slots = own, placed, bench, slots
        self.inputs = wires(own, StorageClass.Input, placed.inputs) if own.stage != "vertex" else []
        self.outputs = wires(own, StorageClass.Output, placed.outputs) if own.stage != "pixel" else []

    def around(self, work: Work, case: Case) -> Work:
        """`work` has the shader and its resources."""
        return work

    def results(self, outcome: Outcome, case: Case) -> Results:
        return {}

    def _by_output(self, tables: list[Any]) -> Results:
        """From [vertex, scalar] for each of the outputs."""
        sizes = {key_of(each): (each.rows, each.components) for each in self.bench.outputs}
        found: dict[str, Any] = {}
        for wire, table in zip(self.outputs, tables, strict=True):
            for column, word in enumerate(wire.words):
                if word and word[0] in sizes and word[1] < sizes[word[0]][0] and word[2] < sizes[word[0]][1]:
                    blank = np.zeros((len(table), *sizes[word[0]]), "<u4")
                    found.setdefault(word[0], blank)[:, word[1], word[2]] = table[:, column]
        return {key: words.tobytes() for key, words in found.items()}

    def _recorded(self, outcome: Outcome, width: int) -> Any:
        buffer = outcome.resources[self.slots.recorded]
        assert isinstance(buffer, Buffer)
        return words_of(buffer.data).reshape(-1, width)


def _feed(case: Case, fed: list[Wire], count: int, first: Any = ()) -> Buffer:
    columns = list(first)
    for word in (word for wire in fed for word in wire.words):
        given = word and word[0] in case.inputs and word[2] < case.inputs[word[0]].shape[2]
        columns.append(case.inputs[word[0]][:, word[1], word[2]] if word and given else np.zeros(count, "<u4"))
    return Buffer(np.stack(columns, 1).tobytes() if columns else bytes(4))


def _with(work: Work, stages: tuple[Stage, ...], draw: Draw, buffers: dict[Slot, Buffer]) -> Work:
    return work._replace(stages=work.stages + stages, resources={**work.resources, **buffers}, draw=draw)


class PixelRig(Rig):
    @functools.cached_property
    def _feeder(self) -> Stage:
        return partners.feeding_vertex_shader(self.inputs, self.slots.fed, True)

    def around(self, work: Work, case: Case) -> Work:
        fed = _feed(case, self.inputs, 3, case.corners.view("<u4").T)
        return _with(work, (self._feeder,), self.bench.draw, {self.slots.fed: fed})

    def results(self, outcome: Outcome, case: Case) -> Results:
        return self.bench.drawn(outcome.targets, outcome.depth, outcome.stencil)


class VertexRig(Rig):
    """A geometry shader records the vertices."""

    def __init__(self, own: Needs, placed: Reflection, bench: Bench, slots: Slots) -> None:
        super().__init__(own, placed, bench, slots)
        self.outputs = [wire for wire in self.outputs if wire.builtin in (None, BuiltIn.Position, *partners.DISTANCES)]
        self._ends = np.cumsum([0, *(len(wire.words) for wire in self.outputs)])
        self._recorder = partners.recording_geometry_shader(self.outputs, slots.recorded)

    def around(self, work: Work, case: Case) -> Work:
        buffers = {self.slots.recorded: Buffer(bytes(4 * VERTICES * max(1, int(self._ends[-1]))))}
        return _with(work, (self._recorder,), self.bench.draw_of(case, self.placed.inputs), buffers)

    def results(self, outcome: Outcome, case: Case) -> Results:
        return self._by_output(np.split(self._recorded(outcome, max(1, self._ends[-1])), self._ends[1:], axis=1)[:-1])


class MirrorRig(Rig):
    """The shader records its own outputs."""

    mirrors = True

    def __init__(self, own: Needs, placed: Reflection, bench: Bench, slots: Slots) -> None:
        super().__init__(own, placed, bench, slots)
        self._starts, self._size = mirror.layout(own)
        self._constants = [wire for wire in self.inputs if wire.variable.decoration(Decoration.Patch) is not None]
        self._points = [wire for wire in self.inputs if wire not in self._constants]

    @functools.cached_property
    def _partners(self) -> tuple[Stage, ...]:
        stage, shape, slots = self.own.stage, self.bench.shape, self.slots
        if stage == "vertex":
            return (partners.blank_pixel_shader(),)
        if stage == "mesh":
            payload = Shape(self.own).payload
            return () if payload is None else (partners.feeding_task_shader(payload.result_type.ref(1), slots.fed),)
        if stage == "domain":
            hull = partners.feeding_hull_shader(self._points, slots.fed, self._constants, slots.constants, shape.points)
            return partners.feeding_vertex_shader([], slots.fed, False), hull
        feeder = partners.feeding_vertex_shader(self._points, slots.fed, False)
        return (
            (feeder, partners.blank_domain_shader(domain_of(self.own.entry.function))) if stage == "hull" else (feeder,)
        )

    def around(self, work: Work, case: Case) -> Work:
        shape, draw = self.bench.shape, self.bench.draw_of(case, self.placed.inputs * (self.own.stage == "vertex"))
        units = 1 + case.first_vertex + shape.units(case.groups)
        buffers = {self.slots.recorded: Buffer(bytes(4 * units * self._size))}
        if self.own.stage == "mesh" and self._partners:
            words = np.concatenate([case.groups, case.inputs.get(PAYLOAD, ())]).astype("<u4")
            buffers[self.slots.fed], work = Buffer(words.tobytes()), work._replace(groups=(1, 1, 1))
        elif self.own.stage not in ("vertex", "mesh"):
            buffers[self.slots.fed] = _feed(case, self._points, PRIMITIVES * shape.points)
            buffers[self.slots.constants] = _feed(case, self._constants, PRIMITIVES)
            draw = draw._replace(vertices=PRIMITIVES * shape.points, topology=shape.topology, patch_points=shape.points)
        return _with(work, self._partners, draw, buffers)

    def results(self, outcome: Outcome, case: Case) -> Results:
        shape, units = self.bench.shape, self._recorded(outcome, self._size)[1 + case.first_vertex :]
        results = self._by_output([self._table(units, wire.variable, wire.member) for wire in self.outputs])
        facts = {}
        if self.own.stage == "geometry":
            facts["counts"] = units[:: shape.most_vertices, mirror.COUNT_WORD]
            facts |= {"streams": units[:, mirror.STREAM_WORD], "starts": units[:, mirror.START_WORD]}
        elif self.own.stage == "mesh":
            facts["counts"] = units[:, [mirror.COUNT_WORD, mirror.PRIMITIVES_WORD]]
            for variable in self.own.entry.interface:
                if variable.decoration(Decoration.BuiltIn) in _INDICES:
                    facts["indices"] = self._table(units, variable, None)
        return results | {name: words.tobytes() for name, words in facts.items()}

    def _table(self, units: Any, variable: Any, member: int | None) -> Any:
        whole, start = Layout(variable.result_type.ref(1)), self._starts[variable.id]
        one = whole.element() if is_arrayed(self.own.stage, variable) else whole
        table = units[:, start : start + whole.size() // 4].reshape(-1, one.size() // 4)
        return table if member is None else table[:, one.part(member)[0] // 4 :]


def rig_type(stage: str, executor: str) -> type[Rig]:
    # WebGPU has no geometry shaders.
    vertex = MirrorRig if executor == "wgpu" else VertexRig
    return {"compute": Rig, "pixel": PixelRig, "vertex": vertex}.get(stage, MirrorRig)
