"""The route of WGSL: Tint judges it where it is installed, and wgpu runs it with the reflection's layout."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from shaderpipe import reflection
from shaderpipe.device import Buffer, Image, Outcome, RefusedError, Resource, Slot, Work
from shaderpipe.errors import CheckFailedError, NotCheckedError
from shaderpipe.interface.formats import FORMATS
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import VERTICES, Case, Results, UnfitInputsError, data_of, key_of
from shaderpipe_validate.comparison import words_of
from shaderpipe_validate.executors.wgpu.work import Program
from shaderpipe_validate.needs import beside
from shaderpipe_validate.routes.route import IllegalError, Route, Written
from shaderpipe_validate.webgpu import tint
from shaderpipe_validate.webgpu.signature import Signature

_BLANK = "@fragment fn blank() -> @location(0) vec4f { return vec4f(); }"
_VERTEX = 1


class WgslRoute(Route):
    def __init__(self, written: Written, bench: Bench) -> None:
        super().__init__(written, bench)
        assert written.reflection is not None
        self.executors = ("wgpu",)
        self.reflection, self.own = written.reflection, written.reflection.targets["wgsl"]
        try:
            self.signature = Signature(written.data.decode())
        except ValueError as error:
            raise IllegalError(f"the WGSL cannot be read: {error}") from error
        self.layouts: dict[int, list[dict[str, Any]]] = {
            each["group"]: each["entries"] for each in self.own["bind_groups"]
        }
        taken = {entry["binding"] for entry in self.layouts.get(0, [])}
        self.spare: Slot = 0, next(number for number in itertools.count() if number not in taken)
        self.tint_took_it = self._ask_tint()
        for resource in self.reflection.resources:
            name, slot = resource.slots.get("wgsl", {}).get("format"), bench.slot_of(resource)
            if name and slot:
                if not FORMATS[name].bits:
                    raise NotCheckedError(f"no inputs can be made for {resource.name!r}, whose format is {name}")
                self.formats[slot] = FORMATS[name].vulkan

    def _ask_tint(self) -> bool:
        refusal = tint.refusals([(self.signature.text, self.own)])[0] if tint.locate() else None
        if refusal:
            raise IllegalError(f"Tint refuses the WGSL, or its reflection: {' '.join(refusal.split())[:400]}")
        if refusal is None:
            why = "lacks a feature or a limit that it needs" if tint.locate() else "is not installed"
            self.unchecked.append(f"whether browsers take the WGSL: Tint {why}, and naga allows more")
        else:
            self.notes.append("Tint compiled the text, and Dawn made its pipeline")
        return refusal is not None

    def is_robust(self, executor: str) -> bool:
        """Reads that the text does not guard are left to the device, and on Vulkan wgpu asks for robust ones."""
        bounds: str = self.own["bounds"]
        return bounds == "all" or (bounds == "writes" and self.bench.adapter(executor).driver.endswith("Vulkan"))

    def _places(self) -> Iterator[tuple[reflection.Resource, int, Slot]]:
        """Each resource that the text declares, with its element."""
        for resource in self.reflection.resources:
            slot = resource.slots.get("wgsl", {})
            for element in slot.get("elements", [{"index": 0, **slot}]) if slot else ():
                yield resource, element["index"], (slot["group"], element["binding"])

    def _bound(self, case: Case, resource: reflection.Resource, element: int, slot: Slot) -> Resource:
        layout = next((each for each in self.layouts.get(slot[0], []) if each["binding"] == slot[1]), None)
        if layout is None:
            raise IllegalError(f"the reflection has no layout entry for {resource.name!r}")
        if resource.name == "draw_bases" and not resource.register:
            return Buffer(struct.pack("<II", case.first_vertex, case.first_instance), "uniform")
        given = self.bench.bound(case, resource) or self._sampler_beside(case, resource)
        found = given[min(element, len(given) - 1)]
        if isinstance(found, Buffer):
            data = found.data.ljust(layout["buffer"]["minBindingSize"], b"\0")
            return Buffer(data, "uniform" if layout["buffer"]["type"] == "uniform" else "storage")
        if isinstance(found, Image):
            dimension: Any = found.dimension.replace("1d", "2d")
            return found._replace(dimension=dimension)
        if layout["sampler"]["type"] == "non-filtering" and getattr(found, "filter", "") != "nearest":
            raise UnfitInputsError(f"{resource.name} filters, which WebGPU forbids with depth and integer textures")
        return found

    def _sampler_beside(self, case: Case, resource: reflection.Resource) -> list[Resource]:
        """Of a sampler that was split from its texture."""
        for other in self.reflection.resources:
            slot = self.bench.slot_of(other)
            if slot and f"{other.name}_sampler" == resource.name and beside(slot) in case.resources:
                return case.resources[beside(slot)]
        raise NotCheckedError(f"no inputs can be made for {resource.name!r}, which the input does not have")

    def program(self, case: Case) -> Program:
        resources: dict[Slot, Any] = {slot: self._bound(case, each, at, slot) for each, at, slot in self._places()}
        signature, work = self.signature, Work((), resources, case.groups)
        own = signature.text, self.own["entry_point"]
        if signature.stage == "compute":
            return Program({"compute": own}, self.layouts, work)
        records = signature.stage == "vertex"
        entry = {
            "binding": self.spare[1],
            "visibility": _VERTEX,
            "buffer": {"type": "storage" if records else "read-only-storage"},
        }
        layouts = {**self.layouts, 0: [*self.layouts.get(0, []), entry]}
        place = f"@group(0) @binding({self.spare[1]})"
        if not records:
            resources[self.spare] = Buffer(self._corners(case))
            feeder = signature.feeder(f"{place} var<storage> words: array<vec4u>;")
            return Program({"vertex": (feeder, "feed"), "fragment": own}, layouts, work._replace(draw=self.bench.draw))
        width = sum(each.count for each in signature.outputs)
        resources[self.spare] = Buffer(bytes(4 * width * (case.first_vertex + VERTICES)))
        recorder = signature.recorder(f"{place} var<storage, read_write> recorded_words: array<u32>;")
        stages: dict[str, tuple[str | bytes, str]] = {"vertex": (recorder, "record"), "fragment": (_BLANK, "blank")}
        work = work._replace(draw=self.bench.draw_of(case)._replace(topology="point_list"))
        return Program(stages, layouts, work, self.own["vertex_buffer"], self._vertices(case))

    def _registers(self, case: Case, count: int) -> dict[int, Any]:
        """The four words of each location, for each vertex."""
        found: dict[int, Any] = {}
        for each in self.reflection.inputs:
            data = case.inputs.get(key_of(each))
            if each.location is None or data is None:
                continue
            for row in range(data.shape[1]):
                words = found.setdefault(each.location + row, np.zeros((count, 4), "<u4"))
                words[:, each.component : each.component + each.components] = data[:, row, : each.components]
        return found

    def _corners(self, case: Case) -> bytes:
        registers, blank = self._registers(case, 3), np.zeros((3, 4), "<u4")
        upright = (case.corners * np.array([1, -1, 1, 1], "<f4")).view("<u4")
        return np.hstack(
            [upright, *[registers.get(each.location or 0, blank) for each in self.signature.inputs]]
        ).tobytes()

    def _vertices(self, case: Case) -> bytes:
        layout, registers = self.own["vertex_buffer"], self._registers(case, VERTICES)
        if layout is None:
            return b""
        table = np.zeros((case.first_vertex + VERTICES, layout["arrayStride"] // 4), "<u4")
        for attribute in layout["attributes"]:
            first, count = attribute["offset"] // 4, int(attribute["format"].partition("x")[2] or 1)
            if attribute["shaderLocation"] in registers:
                table[case.first_vertex :, first : first + count] = registers[attribute["shaderLocation"]][:, :count]
        return table.tobytes()

    def run(self, case: Case, executor: str) -> Results:
        if executor != "wgpu":
            raise RefusedError(f"the executor {executor} does not run WGSL", hint="Choose wgpu.")
        try:
            outcome = self.bench.submit(self.program(case), executor)
        except CheckFailedError as error:
            raise (RefusedError if self.tint_took_it else IllegalError)(error.message) from error
        # A resource that the text lacks is left as it was.
        results: Results = {
            (*slot, at): data_of(each)
            for slot, need in self.bench.source.slots.items()
            for at, each in enumerate(case.resources[slot] if need.writable else ())
        }
        for resource, element, slot in self._places():
            key, written = self.bench.key(resource, element), outcome.resources.get(slot)
            if key in results and isinstance(written, Buffer | Image):
                results[key] = data_of(written)[: len(results[key])]
        if self.signature.stage == "fragment":
            results |= self.bench.drawn(outcome.targets, outcome.depth)
        elif self.signature.stage == "vertex":
            results |= self._outputs(outcome, case)
        return results

    def _outputs(self, outcome: Outcome, case: Case) -> Results:
        recorded = outcome.resources[self.spare]
        assert isinstance(recorded, Buffer)
        table = words_of(recorded.data).reshape(case.first_vertex + VERTICES, -1)[case.first_vertex :]
        starts = itertools.accumulate([each.count for each in self.signature.outputs], initial=0)
        columns = {
            each.builtin or each.location: start for each, start in zip(self.signature.outputs, starts, strict=False)
        }
        found: Results = {}
        clipped = columns.get("clip_distances", 0)
        for each in sorted(self.reflection.outputs, key=lambda output: output.semantic_index):
            firsts: list[int] = []
            if each.builtin == "Position":
                firsts = [columns["position"]]
            elif each.builtin == "ClipDistance" and "clip_distances" in columns:
                firsts = [clipped + row * each.components for row in range(each.rows)]
                clipped += each.rows * each.components
            elif each.location is not None and each.components and each.scalar:
                firsts = [columns[each.location + row] + each.component for row in range(each.rows)]
            if firsts:
                found[key_of(each)] = np.hstack(
                    [table[:, first : first + each.components] for first in firsts]
                ).tobytes()
        return found
