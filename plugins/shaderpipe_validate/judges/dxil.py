"""The interpreter of DXIL as the reference: a case in its terms, and its results laid over the places."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from shaderpipe import reflection
from shaderpipe.device import Buffer, Resource
from shaderpipe.engine import PUSH_CONSTANTS
from shaderpipe.errors import InputError
from shaderpipe.hooks import Job, Source
from shaderpipe_dxil.program import compile_hlsl, load_program
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, UnfitInputsError, data_of
from shaderpipe_validate.comparison import differing, words_of
from shaderpipe_validate.judges.judge import CutShortError, Finding, Judge, Meaning, Places
from shaderpipe_validate.judges.launches import Part, launch_of, parts_of
from shaderpipe_validate.needs import Need
from shaderpipe_validate.reference import model
from shaderpipe_validate.reference.coverage import Swap, leads, shown_ways, taken_ways
from shaderpipe_validate.reference.expected import ALL_BITS, Expected
from shaderpipe_validate.reference.interpreter import Reference
from shaderpipe_validate.routes.route import Route

# The interpreter counts instructions, and `fuel` counts iterations.
_STEPS_IN_ITERATION = 20
# One jump of the source may take several in a translation, which has no gotos.
_ITERATIONS_IN_JUMP = 4


class Interpreter(Judge):
    name = "dxil"

    def __init__(self, dxil: Source, hlsl: Source | None, bench: Bench, route: Route) -> None:
        self.bench, self._route, self._hlsl = bench, route, hlsl
        self._program = load_program(dxil, True, bench.config.built_in_options("dxil").interfaces)
        self._reference = Reference(self._program, dxil.entry)
        self.blocks, self.ways = len(self._reference.blocks), self._reference.ways

    def meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        slots = self.bench.source.slots
        keys = {
            _register(need.reflected, need.kind, at): (*slot, at)
            for slot, need in slots.items()
            for at in range(len(case.resources[slot]))
        }
        resources: dict[model.Register, Resource] = {
            name: case.resources[key[:2]][key[2]] for name, key in keys.items()
        }
        for view in slots[PUSH_CONSTANTS].views if PUSH_CONSTANTS in slots else ():
            # Root constants lie one after another in the block.
            data = data_of(case.resources[PUSH_CONSTANTS][0])[view.reflected.offset :]
            resources[_register(view.reflected, "uniform", 0)] = Buffer(data, "uniform")
        budget = self.bench.options.fuel * _STEPS_IN_ITERATION
        steps = int(budget * case.allowance)
        exact = self.bench.config.built_in_options("dxil").numerics == "exact"
        wave_size, robust = self._route.wave_size(executor), self._route.is_robust(executor)
        # HLSL is compiled without lifetime markers.
        freedom = model.Freedom(wave_size, exact, robust, lifetime_markers=self._hlsl is None, steps=steps)
        if self.bench.stage == "pixel":
            freedom = freedom._replace(drops_helpers="llvmpipe" in self._route.adapter_name(executor))
        try:
            result = self._reference.run(launch_of(case, self.bench), resources, freedom)
        except model.StepLimitError as error:
            self.spent += min(error.result.steps, steps) / budget
            raise CutShortError(error.message, taken_ways(error.result.earlier_ways + error.result.ways)) from error
        except model.UnusableInputsError as error:
            raise UnfitInputsError(error.message, hint=error.hint) from error
        self.spent += result.steps / budget
        parts = parts_of(result, case, self.bench)
        for register, expected in result.resources.items():
            slot = keys[register][:2]
            if self._route.written.reflection is None and _has_spare_channel(slots[slot], resources[register]):
                expected = _but_every_fourth(expected)
            parts[keys[register]] = [Part(expected, np.arange(expected.words.size))]
        meaning = Interpreted(self, case, places, result, parts)
        for memory, (offset, one, other) in result.races.items():
            label = memory if isinstance(memory, str) else places[keys[memory]].label
            meaning.name_race(label, offset, meaning.locate(one), meaning.locate(other) if other >= 0 else None)
        return meaning

    def is_brief(self, result: model.Result) -> bool:
        """A translation loops only where its source jumps, or to do a wave operation lane by lane."""
        fuel = self.bench.options.fuel
        return result.steps < fuel or (result.jumps * _ITERATIONS_IN_JUMP < fuel and not self._reference.uses_waves)

    @functools.cached_property
    def has_lines(self) -> bool:
        """Asking gives the instructions their locations. HLSL is compiled again for it, with -Zi."""
        if self._hlsl is None:
            return bool(self._program.locate())
        try:
            twin = compile_hlsl(Job(self._hlsl, self.bench.config), "-Zi", "-Qembed_debug")
            return bool(self._program.locate(load_program(Source(twin)), self._hlsl.name))
        except InputError:
            return False


def _has_spare_channel(need: Need, resource: Resource) -> bool:
    """Three components need a format of four, and compilers put what they like in the last."""
    return need.reflected.components == 3 and getattr(resource, "format", "").startswith("r32g32b32a32")


def _but_every_fourth(expected: Expected) -> Expected:
    spare = (np.arange(expected.words.size) % 4 == 3).reshape(expected.words.shape)
    unknown = np.where(spare, np.uint32(ALL_BITS), expected.unknown)
    return dataclasses.replace(
        expected, unknown=unknown, ranged=expected.ranged & ~spare, written=expected.written & ~spare
    )


def _register(found: reflection.Resource, view: str, element: int) -> model.Register:
    if found.register:
        letter: Any = "counter" if found.kind == "counter" else found.register[0]
        return model.Register(letter, int(found.register[1:]) + element, found.space)
    if found.kind in ("sampler", "counter"):
        return model.Register("sampler_heap" if found.kind == "sampler" else "heap_counter", element)
    return model.Register("heap", element, 0, view)


class Interpreted(Meaning):
    def __init__(
        self, owner: Interpreter, case: Case, places: Places, result: model.Result, parts: dict[Hashable, list[Part]]
    ) -> None:
        super().__init__(places, {key: place.initial for key, place in places.items()})
        self._owner, self._case, self._result = owner, case, result
        # A resource with none must stay as it was. Any other place with none is not judged.
        self._parts = parts
        self.reached, self.hazards = set(result.reached), result.hazards
        self.ways, self.shown = taken_ways(result.ways), shown_ways(result)
        for key in parts.keys() & places.keys():
            words = words_of(places[key].initial).copy()
            for part in parts[key]:
                if part.read is None:
                    words[part.at] = part.expected.words.reshape(-1)
            self.results[key] = words.tobytes()[: len(places[key].initial)]

    def leads(self) -> Mapping[Any, Sequence[Swap]]:
        return leads(self._result)

    def judge(self, actual: Results) -> Finding:
        found = Finding({}, {}, {}, self._result.reasons)
        for key in (key for key in self.places if key in actual):
            words = words_of(actual[key])
            flags = np.zeros(len(words), bool)
            if key not in self._parts and isinstance(key, tuple):
                flags = words != words_of(self.places[key].initial)
            for part in self._parts.get(key, ()):
                wrong = part.expected.disagrees(words[part.at] if part.read is None else part.read(actual[key]))
                flags[part.at[wrong.reshape(-1)]] = True
                told = int(part.expected.telling.sum())
                found.told[key] = found.told.get(key, 0) + told
                found.open[key] = found.open.get(key, 0) + int(part.expected.written.sum()) - told
            if flags.any() and (flags := self._beyond_tolerance(key, actual[key], flags)).any():
                found.differing[key] = flags
        return found

    def _beyond_tolerance(self, key: Hashable, actual: bytes, flags: Any) -> Any:
        """A tolerance counts only if the user set one."""
        bench = self._owner.bench
        if {"relative_tolerance", "absolute_tolerance"}.isdisjoint(bench.config.values.get("validate", {})):
            return flags
        return flags & differing(self.results[key], actual, self.places[key].kinds, bench.options)

    def is_brief(self) -> bool:
        return self._owner.is_brief(self._result)

    def _find(self, key: Hashable, word: int) -> tuple[Any, int]:
        for part in self._parts.get(key, ()):
            if (found := np.flatnonzero(part.at == word)).size:
                return part.expected, int(found[0])
        return None, 0

    def allowed(self, key: Hashable, word: int) -> str:
        expected, at = self._find(key, word)
        return str(expected.describe(at)) if expected else super().allowed(key, word)

    def writer(self, key: Hashable, word: int) -> tuple[int, ...] | None:
        expected, at = self._find(key, word)
        if self._owner.bench.stage != "compute" or not expected or not expected.written.flat[at]:
            return None
        return self.locate(int(expected.invocations.flat[at]))

    def locate(self, invocation: int) -> tuple[int, ...]:
        needs = self._owner.bench.source
        if needs.stage != "compute":
            return (invocation,)
        group, local = divmod(invocation, math.prod(needs.group_size))
        groups = np.unravel_index(group, self._case.groups, order="F")
        threads = np.unravel_index(local, needs.group_size, order="F")
        return tuple(int(g * n + t) for g, n, t in zip(groups, needs.group_size, threads, strict=True))

    def line(self, key: Hashable, word: int) -> str:
        expected, at = self._find(key, word)
        if not expected or not expected.written.flat[at] or not self._owner.has_lines:
            return ""
        site = int(expected.sites.flat[at])
        return str(self._result.sites[site].location or "") if 0 <= site < len(self._result.sites) else ""
