"""Running SPIR-V with its resources, inputs and outputs where a reflection says that they are."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from shaderpipe.device import Buffer, Outcome, Resource, Slot, Stage, Work
from shaderpipe.engine import Layout, OutOfFuelError
from shaderpipe.errors import NotCheckedError
from shaderpipe.ir.spv import StorageClass
from shaderpipe.reflection import Reflection
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import VERTICES, Case, Results, data_of, key_of
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.needs import Need, Needs
from shaderpipe_validate.routes import partners
from shaderpipe_validate.routes.fuel import EMPTY_WORD, FUEL_BYTES, STRAY_WORD, StrayIndexError, make_safe
from shaderpipe_validate.routes.matching import records_at
from shaderpipe_validate.routes.wires import wires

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
        self._fuel_slot, self._partner_slot = itertools.islice(own.free_slots(), 2)
        self._inputs = wires(own, StorageClass.Input, placed.inputs) if own.stage == "pixel" else []
        self._outputs = wires(own, StorageClass.Output, placed.outputs) if own.stage == "vertex" else []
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
        return self._results(self.bench.submit(self.work(case, executor, added), executor), case, executor)

    def guard(self, case: Case, executor: str, added: Added | None = None) -> None:
        """Raises `OutOfFuelError` or `StrayIndexError` where the real bytes could take a driver down."""
        if self._stage(self._records_itself(executor), True) is None:
            return
        outcome = self.bench.submit(self.work(case, executor, added, fuelled=True), executor)
        flags = words_of(written(outcome, self._fuel_slot)[0])
        if flags[STRAY_WORD]:
            raise StrayIndexError()
        if flags[EMPTY_WORD]:
            raise OutOfFuelError("a loop did not end")

    def _records_itself(self, executor: str) -> bool:
        """WebGPU has no geometry shaders."""
        return self.own.stage == "vertex" and executor == "wgpu"

    def _make_stage(self, records: bool, fuelled: bool) -> Stage | None:
        """None if it is to be `fuelled`, and the real bytes can neither hang nor stray."""
        if not records and not fuelled:
            return Stage(self.spirv, self.own.entry.name)
        copy = Needs(read_spirv(self.spirv), self.own.entry.name)
        if records:
            partners.recording_itself(copy, wires(copy, StorageClass.Output, self.placed.outputs), self._partner_slot)
        lengths = {slot: self.bench.source.slots[source].count for slot, source in self._sources.items() if source}
        if fuelled and not make_safe(copy.module, self._fuel_slot, self.bench.options.fuel, lengths):
            return None
        return Stage(write_spirv(copy.module), copy.entry.name)

    def work(self, case: Case, executor: str, added: Added | None = None, fuelled: bool = False) -> Work:
        stage = self._stage(self._records_itself(executor), fuelled)
        assert stage is not None
        resources: dict[Slot, Any] = {self._fuel_slot: Buffer(bytes(FUEL_BYTES))} if fuelled else {}
        pushed = b""
        for slot, need in self.own.slots.items():
            source = self._sources[slot]
            bound = [_as_seen_by(need, each) for each in case.resources[source]] if source else _spare(need, added)
            if need.kind == "push":
                pushed = data_of(bound[0])[: -(-Layout(need.views[0].type).size() // 4) * 4]
            else:
                resources[slot] = bound if need.count else bound[0]
        work = Work((stage,), resources, case.groups, push_constants=pushed)
        if self.own.stage == "pixel":
            columns = [case.corners.view("<u4")[:, at] for at in range(4)]
            columns += [_column(case, word) for wire in self._inputs for word in wire.words]
            resources[self._partner_slot] = Buffer(np.stack(columns, 1).tobytes())
            return work._replace(stages=(self._feeder, stage), draw=self.bench.draw)
        if self.own.stage == "vertex":
            size = 4 * (case.first_vertex + VERTICES) * max(1, partners.width(self._outputs))
            resources[self._partner_slot] = Buffer(bytes(size))
            partner = Stage(partners.blank_pixel_shader()) if self._records_itself(executor) else self._recorder
            return work._replace(stages=(stage, partner), draw=self.bench.draw_of(case, self.placed.inputs))
        return work

    @functools.cached_property
    def _feeder(self) -> Stage:
        return Stage(partners.feeding_vertex_shader(self._inputs, self._partner_slot, True))

    @functools.cached_property
    def _recorder(self) -> Stage:
        return Stage(partners.recording_geometry_shader(self._outputs, self._partner_slot))

    def _results(self, outcome: Outcome, case: Case, executor: str) -> Results:
        # A resource that the module lacks is left as it was.
        results: Results = {
            (*slot, at): data_of(each)
            for slot, need in self.bench.source.slots.items()
            for at, each in enumerate(case.resources[slot] if need.writable else ())
        }
        for slot, source in self._sources.items():
            if source and slot in outcome.resources and (*source, 0) in results:
                results |= {(*source, at): data for at, data in enumerate(written(outcome, slot))}
        if self.own.stage == "pixel":
            results |= self.bench.drawn(outcome.targets, outcome.depth, outcome.stencil)
        elif self._outputs:
            first = case.first_vertex * self._records_itself(executor)
            table = words_of(written(outcome, self._partner_slot)[0]).reshape(-1, partners.width(self._outputs))
            results |= self._by_output(table[first : first + VERTICES])
        return results

    def _by_output(self, table: Any) -> Results:
        shapes = {key_of(each): (len(table), each.rows, each.components) for each in self.bench.outputs}
        found: dict[str, Any] = {}
        for column, word in enumerate(word for wire in self._outputs for word in wire.words):
            if word and word[0] in shapes and word[1] < shapes[word[0]][1] and word[2] < shapes[word[0]][2]:
                found.setdefault(word[0], np.zeros(shapes[word[0]], "<u4"))[:, word[1], word[2]] = table[:, column]
        return {key: words.tobytes() for key, words in found.items()}


def written(outcome: Outcome, slot: Slot) -> list[bytes]:
    resource = outcome.resources[slot]
    return [data_of(each) for each in (resource if isinstance(resource, list) else [resource])]


def _column(case: Case, word: tuple[str, int, int] | None) -> Any:
    if word and word[0] in case.inputs and word[2] < case.inputs[word[0]].shape[2]:
        return case.inputs[word[0]][:, word[1], word[2]]
    return np.zeros(3, "<u4")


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
