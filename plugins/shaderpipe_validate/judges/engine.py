"""The CPU engine as the reference, for compute shaders that come as SPIR-V, IR or kernels."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from shaderpipe import engine
from shaderpipe.device import Buffer, Image, Resource, texel_size
from shaderpipe.ir import Module
from shaderpipe_validate import contents
from shaderpipe_validate.case import Case, Results, data_of
from shaderpipe_validate.comparison import Flags, Place, add_flags, compare, tally
from shaderpipe_validate.judges.judge import ORDER, Finding, Judge, Meaning, Places
from shaderpipe_validate.options import ValidateOptions

# A translation may go round more often than its source: this many times more is taken for never ending.
FUEL_MARGIN = 20
# Instructions in one round.
_PATIENCE = 4_000_000
# As a float it is 0.75, and as an integer it is large.
_GARBAGE = 0x3F


class Engine(Judge):
    """Raises `UnsupportedError`."""

    name = "cpu"

    def __init__(self, module: Module, entry_name: str, options: ValidateOptions, **mode: Any) -> None:
        self.module, self.entry_name, self.options = module, entry_name, options
        entry = next((each for each in module.entry_points if each.name == entry_name), module.entry_points[0])
        self.program = engine.Program(module, entry.function, checks=True, **mode)
        self.blocks = len(self.program.blocks)

    def meaning(self, case: Case, places: Places, executor: str = "", schedule: int = 0, fuel: int = 0) -> Traced:
        bound = {
            slot: [_for_engine(each, (*slot, 0) in places) for each in resources]
            for slot, resources in case.resources.items()
        }
        fuel = fuel or self.options.fuel
        patience = _PATIENCE * (8 if fuel > self.options.fuel else 1)
        trace = self.program.dispatch(bound, case.groups, fuel=fuel, patience=patience, schedule=schedule)
        return Traced(self, case, places, trace)

    @functools.cached_property
    def variants(self) -> list[tuple[str, Engine, int]]:
        garbage = Engine(self.module, self.entry_name, self.options, undefined=_GARBAGE)
        precise = Engine(self.module, self.entry_name, self.options, round_floats=False)
        return [(ORDER, self, 1), (ORDER, self, 2), ("undefined values", garbage, 0), ("rounding", precise, 0)]


class Traced(Meaning):
    def __init__(self, owner: Engine, case: Case, places: Places, trace: engine.Trace) -> None:
        super().__init__({}, {})
        self.owner, self.case, self.trace = owner, case, trace
        for key, place in places.items():
            memory = trace.memories.get(key)
            self.results[key] = bytes(memory.bytes) if memory else place.initial
            kinds = place.kinds.copy()
            kinds[kinds == contents.EITHER] = contents.INTEGER
            for offset, size in memory.floats.items() if memory else ():
                kinds[offset // 4] = {2: contents.HALVES, 4: contents.FLOAT, 8: contents.DOUBLE}[size]
            self.places[key] = place._replace(kinds=kinds)
        self.reached = {at for at, ran in enumerate(trace.covered) if ran}
        for race in trace.races.values():
            label = places[race.place].label if race.place in places else f"groupshared {race.place}"
            other = trace.locate(race.first) if race.first >= 0 else None
            self.name_race(label, race.offset, trace.locate(race.second), other)

    def judge(self, actual: Results) -> Finding:
        options, trace, masked, causes = self.owner.options, self.trace, Flags(), []
        if trace.races or trace.ordered or compare(self.places, self.results, actual, options, {}):
            for cause, flags in self.unsettled.items():
                add_flags(masked, flags)
                causes += [cause] * bool(flags)
        differing = compare(self.places, self.results, actual, options, masked)
        if differing and trace.undefined:
            # The engine does not follow an undefined value, so nothing in this round can be relied on.
            masked, differing = {key: np.True_ for key in self.places}, {}
            causes += sorted(trace.undefined)
        compared = {key: data for key, data in self.results.items() if key in actual}
        return Finding(differing, *tally(self.places, compared, masked), causes)

    @functools.cached_property
    def unsettled(self) -> dict[str, Flags]:
        """The words that the input itself leaves open, by cause: they change with what a device is free to choose."""
        causes: dict[str, Flags] = {}
        trace, places = self.trace, self.places
        for key in trace.memories.keys() & places.keys():
            if trace.memories[key].racy:
                causes.setdefault(ORDER, {})[key] = _flags_at(trace.memories[key].racy, places[key])
        for cause, variant, schedule in self.owner.variants:
            if not schedule or trace.races or trace.ordered:
                other = variant.meaning(self.case, places, "", schedule).results
                add_flags(causes.setdefault(cause, {}), compare(places, self.results, other, self.owner.options, {}))
        return causes

    def is_brief(self) -> bool:
        try:
            self.owner.meaning(self.case, self.places, fuel=max(1, self.owner.options.fuel // FUEL_MARGIN))
        except engine.OutOfFuelError:
            return False
        return True

    def writer(self, key: Hashable, word: int) -> tuple[int, ...] | None:
        memory = self.trace.memories.get(key)
        return self.trace.locate(memory.writes[4 * word][0]) if memory and 4 * word in memory.writes else None


def _flags_at(offsets: set[int], place: Place) -> Any:
    flags = np.zeros(len(place.kinds), bool)
    flags[[offset // 4 for offset in offsets]] = True
    return flags


def _for_engine(resource: Resource, writable: bool) -> Any:
    def engine_image(data: Any, size: tuple[int, ...], format: str) -> engine.Image:
        if not format.startswith(("r32", "d32")):
            raise engine.UnsupportedError(f"the CPU engine has no images of the format {format}")
        return engine.Image(data, size, texel_size(format) // 4)

    data = bytearray(data_of(resource)) if writable else data_of(resource)
    if isinstance(resource, Buffer) and resource.kind.endswith("texel"):
        return engine_image(data, (len(data) // texel_size(resource.format),), resource.format)
    if not isinstance(resource, Image):
        return data
    axes = int(resource.dimension[0]) if resource.dimension[0].isdigit() else 2
    layers = (resource.layers,) * resource.dimension.endswith("_array")
    first, *smaller = (
        engine_image(each, (*(max(1, side >> level) for side in resource.size[:axes]), *layers), resource.format)
        for level, each in enumerate((data, *resource.levels[1:]))
    )
    return first._replace(smaller=tuple(smaller))
