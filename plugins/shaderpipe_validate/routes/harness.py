"""Running SPIR-V with its resources, inputs and outputs where a reflection says that they are."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

from shaderpipe.device import Buffer, Outcome, Resource, Slot, Stage, Work
from shaderpipe.engine import Layout, OutOfFuelError
from shaderpipe.errors import NotCheckedError
from shaderpipe.reflection import Reflection
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, data_of
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.needs import Need, Needs, beside
from shaderpipe_validate.routes.fuel import EMPTY_WORD, FUEL_BYTES, STRAY_WORD, StrayIndexError, make_safe
from shaderpipe_validate.routes.matching import records_at
from shaderpipe_validate.routes.mirror import Mirror
from shaderpipe_validate.routes.rigs import Slots, rig_type

Added = Mapping[Slot, Resource]
_SPARE_BYTES = 1 << 16


class Harness:
    def __init__(self, spirv: bytes, placed: Reflection, bench: Bench, own: Needs | None = None) -> None:
        self.spirv, self.placed, self.bench = spirv, placed, bench
        self.own = own = own or Needs(read_spirv(spirv), placed.entry)
        # Each slot's counterpart in the source; None if it was added since.
        self._sources = {
            slot: next(filter(None, map(bench.slot_of, records_at(need, placed))), None)
            for slot, need in own.slots.items()
        }
        for slot, source in self._sources.items():
            image = self._sources.get(beside(slot))
            if source is None and slot[1] < 0 and image and beside(image) in bench.source.slots:
                self._sources[slot] = beside(image)
        self._fuel_slot, *slots = itertools.islice(own.free_slots(), 4)
        self._rig = functools.cache(lambda executor: rig_type(own.stage, executor)(own, placed, bench, Slots(*slots)))
        self._stage = functools.cache(self._make_stage)

    def formats(self) -> dict[Slot, str]:
        """For `Route.formats`: those that the module declares."""
        declared = {self._sources[slot]: need.views[0].declared_format() for slot, need in self.own.slots.items()}
        return {
            slot: format
            for slot, format in declared.items()
            if slot
            and format
            and self.bench.source.slots[slot].kind != "storage"
            and not self.bench.source.slots[slot].count
        }

    def run(self, case: Case, executor: str, added: Added | None = None) -> Results:
        """Run the real bytes, if a copy that cannot hang comes to an end.

        `added` has what the source does not, by its slot in the module. Any other such buffer starts as zeros.
        """
        self.guard(case, executor, added)
        return self.results(self.bench.submit(self.work(case, executor, added), executor), case, executor)

    def guard(self, case: Case, executor: str, added: Added | None = None) -> None:
        """Raises `OutOfFuelError` or `StrayIndexError` where the real bytes could take a driver down."""
        if self._stage(executor, True) is None:
            return
        outcome = self.bench.submit(self.work(case, executor, added, fuelled=True), executor)
        flags = words_of(written(outcome, self._fuel_slot)[0])
        if flags[STRAY_WORD]:
            raise StrayIndexError()
        if flags[EMPTY_WORD]:
            raise OutOfFuelError("a loop did not end")

    def _make_stage(self, executor: str, fuelled: bool) -> Stage | None:
        """None if it is to be `fuelled`, and the real bytes can neither hang nor stray."""
        rig = self._rig(executor)
        if not rig.mirrors and not fuelled:
            return Stage(self.spirv, self.own.entry.name)
        copy = Needs(read_spirv(self.spirv), self.own.entry.name)
        if rig.mirrors:
            Mirror(copy, self.bench.shape, rig.slots.recorded)
        lengths = {slot: self.bench.source.slots[source].count for slot, source in self._sources.items() if source}
        if fuelled and not make_safe(copy.module, self._fuel_slot, self.bench.options.fuel, lengths):
            return None
        return Stage(write_spirv(copy.module), copy.entry.name)

    def work(self, case: Case, executor: str, added: Added | None = None, fuelled: bool = False) -> Work:
        stage = self._stage(executor, fuelled)
        assert stage is not None
        resources: dict[Slot, Any] = {self._fuel_slot: Buffer(bytes(FUEL_BYTES))} if fuelled else {}
        pushed = b""
        for slot, need in self.own.slots.items():
            source = self._sources[slot]
            bound = [_as_seen_by(need, each) for each in case.resources[source]] if source else _spare(need, added)
            if need.kind == "push":
                pushed = data_of(bound[0])[: -(-Layout(need.views[0].type).size() // 4) * 4]
            else:
                resources[slot] = bound
        for slot in [slot for slot in resources if slot[1] < 0]:
            pairs = zip(resources[beside(slot)], itertools.cycle(resources.pop(slot)))
            resources[beside(slot)] = [image._replace(sampler=sampler) for image, sampler in pairs]
        resources |= {
            slot: resources[slot][0] for slot, need in self.own.slots.items() if slot in resources and not need.count
        }
        return self._rig(executor).around(Work((stage,), resources, case.groups, push_constants=pushed), case)

    def results(self, outcome: Outcome, case: Case, executor: str) -> Results:
        # A resource that the module lacks is left as it was.
        results: Results = {
            (*slot, at): data_of(each)
            for slot, need in self.bench.source.slots.items()
            for at, each in enumerate(case.resources[slot] if need.writable else ())
        }
        for slot, source in self._sources.items():
            if source and slot in outcome.resources and (*source, 0) in results:
                results |= {(*source, at): data for at, data in enumerate(written(outcome, slot))}
        return results | self._rig(executor).results(outcome, case)


def written(outcome: Outcome, slot: Slot) -> list[bytes]:
    resource = outcome.resources[slot]
    return [data_of(each) for each in (resource if isinstance(resource, list) else [resource])]


def _as_seen_by(need: Need, resource: Resource) -> Resource:
    """Another translator may make a texel buffer of a raw one."""
    kind: Any = need.kind
    return resource._replace(kind=kind) if isinstance(resource, Buffer) and kind != "push" else resource


def _spare(need: Need, added: Added | None) -> list[Resource]:
    if added and need.slot in added:
        return [added[need.slot]]
    if need.kind not in ("storage", "uniform", "push") or need.count:
        raise NotCheckedError(f"no inputs can be made for {need.label}, which the input does not have")
    size = max(16, Layout(need.views[0].type).size())
    return [Buffer(bytes(size + _SPARE_BYTES)) if need.kind == "storage" else Buffer(bytes(size), "uniform")]
