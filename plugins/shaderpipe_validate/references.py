"""What the input means: by the CPU engine where it can serve, else by another route to SPIR-V on the same device."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe import engine
from shaderpipe.config import Config
from shaderpipe.device import Buffer, Image, Resource, texel_size
from shaderpipe.errors import InputError, NotCheckedError
from shaderpipe.ir import Module
from shaderpipe.job import Job, Source
from shaderpipe.pipeline import BIND, Pipeline
from shaderpipe_validate import contents
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, data_of
from shaderpipe_validate.comparison import Flags, Place, add_flags, compare, words_of
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.routes.fuel import mark_blocks
from shaderpipe_validate.routes.harness import Harness, written

# Instructions in one round, after which the device is the quicker reference.
_PATIENCE = 4_000_000
# As a float it is 0.75, and as an integer it is large.
_GARBAGE = 0x3F
ORDER = "the order in which invocations run"
ROUTE = ("phi-to-variable", "lower-switch", "structurize", "emit")


class Meaning(NamedTuple):
    """One round's results by a reference."""

    results: Results
    places: dict[Hashable, Place]
    # A flag for each block of the input as read.
    covered: Any
    trace: engine.Trace | None = None


class OnCpu:
    """A module on the CPU engine. Raises `UnsupportedError`."""

    def __init__(self, module: Module, entry_name: str, options: ValidateOptions, **mode: Any) -> None:
        self.module, self.entry_name, self.options = module, entry_name, options
        entry = next((each for each in module.entry_points if each.name == entry_name), module.entry_points[0])
        self.program = engine.Program(module, entry.function, checks=True, **mode)
        self._meanings: dict[int, Meaning] = {}

    def remembered(self, case: Case, places: dict[Hashable, Place]) -> Meaning:
        if case.round not in self._meanings:
            self._meanings[case.round] = self.run(case, places)
        return self._meanings[case.round]

    def run(self, case: Case, places: dict[Hashable, Place], schedule: int = 0, fuel: int = 0) -> Meaning:
        bound = {
            slot: [_for_engine(each, (*slot, 0) in places) for each in resources]
            for slot, resources in case.resources.items()
        }
        trace = self.program.dispatch(
            bound,
            case.groups,
            fuel=fuel or self.options.fuel,
            patience=_PATIENCE * (8 if fuel else 1),
            schedule=schedule,
        )
        results, seen = {}, {}
        for key, place in places.items():
            memory = trace.memories.get(key)
            results[key] = bytes(memory.bytes) if memory else place.initial
            kinds = place.kinds.copy()
            kinds[kinds == contents.EITHER] = contents.INTEGER
            for offset, size in memory.floats.items() if memory else ():
                kinds[offset // 4] = {2: contents.HALVES, 4: contents.FLOAT, 8: contents.DOUBLE}[size]
            seen[key] = place._replace(kinds=kinds)
        return Meaning(results, seen, np.frombuffer(trace.covered, bool), trace)

    def contested(self, case: Case, places: dict[Hashable, Place]) -> tuple[Meaning, Flags]:
        """A run, and the words that several invocations write or that change with their order."""
        meaning = self.run(case, places)
        trace, flags = meaning.trace, Flags()
        assert trace is not None
        for key in trace.memories.keys() & places.keys():
            flags[key] = _flags_at(trace.memories[key].contended | trace.memories[key].racy, places[key])
        for schedule in (1, 2) if trace.races else ():
            add_flags(
                flags, compare(places, meaning.results, self.run(case, places, schedule).results, self.options, {})
            )
        return meaning, flags

    @functools.cached_property
    def _variants(self) -> list[tuple[str, OnCpu, int]]:
        garbage = OnCpu(self.module, self.entry_name, self.options, undefined=_GARBAGE)
        precise = OnCpu(self.module, self.entry_name, self.options, round_floats=False)
        return [(ORDER, self, 1), (ORDER, self, 2), ("undefined values", garbage, 0), ("rounding", precise, 0)]

    def unsettled(self, case: Case, meaning: Meaning) -> dict[str, Flags]:
        """The words that the input itself leaves open, by cause: they change with what a device is free to choose."""
        causes: dict[str, Flags] = {}
        trace = meaning.trace
        assert trace is not None
        for key in trace.races.keys() & meaning.places.keys():
            causes.setdefault(ORDER, {})[key] = _flags_at(trace.memories[key].racy, meaning.places[key])
        for cause, variant, schedule in self._variants:
            if not schedule or trace.races or trace.ordered:
                other = variant.run(case, meaning.places, schedule).results
                add_flags(
                    causes.setdefault(cause, {}), compare(meaning.places, meaning.results, other, self.options, {})
                )
        return causes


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


class OnDevice:
    """The input through the plainest passes, with a structurizer that the translation did not use."""

    def __init__(self, source: Source, config: Config, bench: Bench) -> None:
        self.bench, self.slot = bench, next(bench.source.free_slots())
        self.blocks = 0
        used = config.options("structurize").algorithm
        reasons = []
        for algorithm in (name for name in ("dispatch", "intervals", "ladder") if name != used):
            self.algorithm = algorithm
            self.config = config.with_settings({"pipeline.passes": ROUTE, "structurize.algorithm": algorithm})
            try:
                spirv = Pipeline(self.config).run(source, self._mark).spirv
            except InputError as error:
                reasons.append(error.message)
            else:
                self.harness = Harness(spirv, bench.source.reflection, bench)
                return
        raise NotCheckedError(f"no independent route takes the shader: {reasons[-1]}")

    def _mark(self, step: str, job: Job) -> None:
        if step == BIND:
            self.blocks = mark_blocks(job.module, self.slot)

    def run(self, case: Case, places: dict[Hashable, Place], executor: str) -> Meaning:
        marks = {self.slot: Buffer(bytes(4 * self.blocks))}
        executor = executor if executor == "wgpu" else "vulkan"
        self.harness.guard(case, executor, marks)
        outcome = self.bench.submit(self.harness.work(case, executor, marks), executor)
        covered = words_of(written(outcome, self.slot)[0]) != 0
        return Meaning(self.harness._results(outcome, case, executor), places, covered)
