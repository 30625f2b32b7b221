"""Running a translation on a device: a compute shader is dispatched, and the others are drawn with a partner."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable
from typing import Any

from shaderpipe.device import Buffer, Draw, Image, Outcome, Resource, Slot, Stage, Work, texel_size
from shaderpipe.engine import PUSH_CONSTANTS, OutOfFuelError, count_of
from shaderpipe.ir import Op
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import BuiltIn, Decoration
from shaderpipe_validate import contents, partners
from shaderpipe_validate.comparison import Place, Results, words_of
from shaderpipe_validate.executors.worker import Worker
from shaderpipe_validate.fuel import EMPTY_WORD, FUEL_BYTES, STRAY_WORD, StrayIndexError
from shaderpipe_validate.inputs import VERTICES, Case, Draws, Inputs, format_words, repeated
from shaderpipe_validate.interface import Binding, Varying, format_of, rows_of
from shaderpipe_validate.translation import Translation

_SIDE = 16
_COLOUR = "r32g32b32a32_sfloat"
_SEEN_OUTPUTS = (None, BuiltIn.FragDepth, BuiltIn.FragStencilRefEXT, BuiltIn.SampleMask, BuiltIn.PointSize)


def data_of(resource: Resource) -> bytes:
    return resource.data if isinstance(resource, Buffer) else resource.levels[0] if isinstance(resource, Image) else b""


class Harness:
    """One shader's inputs on one executor."""

    def __init__(self, inputs: Inputs, worker: Worker, executor: str) -> None:
        self.inputs, self.interface, self.options = inputs, inputs.interface, inputs.options
        self.worker, self.executor = worker, executor
        self.adapter = worker.adapter(executor)
        self.fuel_slot, self.marks_slot, self._record_slot = itertools.islice(self.interface.free_slots(), 3)
        # Whether a vertex shader's outputs are recorded by a geometry shader, which WebGPU does not have.
        self.records = self.interface.stage == "vertex" and executor != "wgpu"
        self._recorded = partners.recorded(self.interface.outputs)
        # Those of each render target that the shader declares. The others are undefined.
        self._channels: dict[int, set[int]] = {}
        self._draw = self._plan_draw()

    def limits(self) -> list[str]:
        """What this way of running the shader cannot show."""
        if self.interface.stage == "vertex" and not self.records:
            return ["the outputs of vertices that are clipped or hidden"]
        hidden = (each for each in self.interface.outputs if each.builtin not in _SEEN_OUTPUTS)
        return [f"the output {_varying_name(each)}" for each in hidden if each not in self._recorded]

    def _plan_draw(self) -> Draw | None:
        if self.interface.stage == "compute":
            return None
        if self.interface.stage == "vertex":
            targets = (_COLOUR,) * (1 if self.records else partners.SHOWN_TARGETS)
            return Draw(VERTICES, targets=targets, size=(2 * _SIDE, 2 * _SIDE))
        formats, outputs = {}, self.interface.outputs
        for varying in outputs:
            if varying.location is not None:
                for location, row in enumerate(rows_of(varying.type), varying.location):
                    first = varying.variable.decoration(Decoration.Component) or 0
                    channels = self._channels.setdefault(location, set())
                    channels.update(range(first, first + count_of(row)))
                    formats[location] = format_of(row, (1, 2, 4, 4)[max(channels)])
        built_ins = [varying.builtin for varying in outputs]
        return Draw(
            targets=tuple(map(formats.get, range(max(formats, default=-1) + 1))),
            size=(_SIDE, _SIDE),
            depth="always" if BuiltIn.FragDepth in built_ins or not formats else None,
            stencil=BuiltIn.FragStencilRefEXT in built_ins,
            dual_source=any(varying.variable.decoration(Decoration.Index) for varying in outputs),
        )

    def places(self, case: Case) -> dict[Hashable, Place]:
        places: dict[Hashable, Place] = {}
        for slot, binding in self.interface.bindings.items():
            for at, resource in enumerate(case.resources[slot] if binding.writable else ()):
                data, label = data_of(resource), binding.label + (f"[{at}]" if binding.count else "")
                place = Place(label, data, repeated(self.inputs.kinds[slot], -(-len(data) // 4)))
                if isinstance(resource, Image):
                    place = place._replace(describe=functools.partial(_texel, resource))
                places[*slot, at] = place
        draw = self._draw
        if self.records:
            scalars = [(each, *pair) for each in self._recorded for pair in enumerate(partners.scalar_types(each))]
            kinds = "".join(contents.FLOAT if type.op == Op.TypeFloat else contents.INTEGER for *_, type in scalars)

            def describe(offset: int) -> tuple[str, tuple[int, ...]]:
                vertex, at = divmod(offset // 4, len(scalars))
                return f"{_varying_name(scalars[at][0])}, scalar {scalars[at][1]}", (vertex,)

            if words := VERTICES * len(kinds):
                places["vertices"] = Place("the vertices", bytes(4 * words), repeated(kinds, words), describe)
        elif draw:
            pixels = draw.size[0] * draw.size[1]
            formats = {f"target {at}": format for at, format in enumerate(draw.targets) if format}
            formats |= {"depth": "d32_sfloat"} if draw.depth else {}
            formats |= {"stencil": "s8_uint"} if draw.stencil else {}
            for name, format in formats.items():
                initial = b"\0\0\x80\x3f" * pixels if name == "depth" else bytes(pixels * texel_size(format))
                where = functools.partial(_pixel, draw.size[0], texel_size(format))
                places[name] = Place(name, initial, repeated(format_words(format), len(initial) // 4), where)
        return places

    def work(self, translation: Translation, case: Case, stage: Stage, extra: dict[Slot, int]) -> Work:
        """`extra` gives the sizes of further buffers, which start as zeros."""
        resources: dict[Slot, Any] = {slot: Buffer(bytes(size)) for slot, size in extra.items()}
        for slot, binding in translation.interface.bindings.items():
            if slot in case.resources and slot != PUSH_CONSTANTS:
                bound = [_as_seen_by(binding, each) for each in case.resources[slot]]
                resources[slot] = bound if binding.count else bound[0]
        draw = self._draw
        if draw and self.interface.stage == "pixel":
            draws = Draws(self.inputs, case.round, "varyings")
            feeder = partners.feeding_vertex_shader(self.interface.inputs, draws, case.round % 2 == 0)
            return Work((Stage(feeder), stage), resources, draw=draw, push_constants=_push_constants(case))
        if draw:
            draw = draw._replace(attributes=case.attributes)
            if self.records:
                words = sum(len(partners.scalar_types(each)) for each in self._recorded)
                resources[self._record_slot] = Buffer(bytes(4 * VERTICES * max(words, 1)))
            return Work((stage, self._partner), resources, draw=draw, push_constants=_push_constants(case))
        return Work((stage,), resources, case.groups, push_constants=_push_constants(case))

    @functools.cached_property
    def _partner(self) -> Stage:
        if self.records:
            return Stage(partners.recording_geometry_shader(self._recorded, self._record_slot))
        return Stage(partners.showing_pixel_shader(self.interface.outputs))

    def submit(self, work: Work) -> Outcome:
        return self.worker.run(work, self.executor, self.options.time_limit)

    def run_fuelled(
        self, translation: Translation, case: Case, fuel: int = 0, extra: dict[Slot, int] | None = None
    ) -> Outcome | None:
        """Run the copy that cannot hang; None if none is needed. Raises `OutOfFuelError` or `StrayIndexError`."""
        stage = translation.fuelled(self.fuel_slot, fuel or self.options.fuel)
        if stage is None:
            return None
        outcome = self.submit(self.work(translation, case, stage, {self.fuel_slot: FUEL_BYTES} | (extra or {})))
        flags = words_of(written(outcome, self.fuel_slot)[0])
        if flags[STRAY_WORD]:
            message = "the inputs lead past the end of an array of descriptors"
            raise StrayIndexError(message, hint="Give the shader its indices with --buffer.")
        if flags[EMPTY_WORD]:
            raise OutOfFuelError("a loop did not end")
        return outcome

    def run(self, translation: Translation, case: Case) -> Results:
        """Run the real bytes, if the copy that cannot hang comes to an end."""
        self.run_fuelled(translation, case)
        return self.results(self.submit(self.work(translation, case, translation.stage, {})), case)

    def results(self, outcome: Outcome, case: Case) -> Results:
        found: dict[Hashable, bytes | None] = {"depth": outcome.depth, "stencil": outcome.stencil}
        for at, data in enumerate(outcome.targets):
            if data and at in self._channels:
                texels = words_of(data).reshape(_SIDE * _SIDE, -1)
                data = (
                    (texels * [each in self._channels[at] for each in range(texels.shape[1])]).astype("<u4").tobytes()
                )
            found[f"target {at}"] = data
        for slot in outcome.resources:
            for at, data in enumerate(written(outcome, slot)):
                found["vertices" if slot == self._record_slot else (*slot, at)] = data
        return {key: found.get(key) or place.initial for key, place in self.places(case).items()}


def written(outcome: Outcome, slot: Slot) -> list[bytes]:
    resource = outcome.resources[slot]
    return [data_of(each) for each in (resource if isinstance(resource, list) else [resource])]


def _push_constants(case: Case) -> bytes:
    return data_of(case.resources[PUSH_CONSTANTS][0]) if PUSH_CONSTANTS in case.resources else b""


def _as_seen_by(binding: Binding, resource: Resource) -> Resource:
    """Another translator may make a texel buffer of a raw one."""
    kind: Any = binding.kind
    return resource._replace(kind=kind) if isinstance(resource, Buffer) else resource


def _varying_name(varying: Varying) -> str:
    if varying.builtin is not None:
        return ENUMERANTS["BuiltIn"][varying.builtin][0]
    return varying.variable.name or f"location {varying.location}"


def _texel(image: Image, offset: int) -> tuple[str, None]:
    texel, within = divmod(offset, texel_size(image.format))
    width, height, _ = image.size
    return f"texel {texel % width, texel // width % height, texel // (width * height)}, byte {within}", None


def _pixel(width: int, size: int, offset: int) -> tuple[str, tuple[int, ...]]:
    pixel, within = divmod(offset, size)
    return f"channel {within // 4}", (pixel % width, pixel // width)
