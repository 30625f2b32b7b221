"""Running GLSL for OpenGL or ES, with everything where `slots.glsl` and `targets.glsl` of its reflection say."""

from __future__ import annotations

import functools
import re
from typing import Any

import numpy as np

from shaderpipe.device import Outcome, Resource, Sampler, Slot
from shaderpipe.errors import CheckFailedError, NotCheckedError
from shaderpipe.extensions import Target
from shaderpipe.pipeline import Pipeline
from shaderpipe.reflection import Reflection, Varying
from shaderpipe_validate.bench import SIDE, Bench
from shaderpipe_validate.case import VERTICES, Case, Results, data_of, key_of
from shaderpipe_validate.executors.gl.work import Bind, Program
from shaderpipe_validate.routes.gl_partners import blank_pixel_shader, distances, feeding_vertex_shader, paired

# Keeps the triangle inside the viewport: clipping makes new vertices, whose values are rounded coarsely.
_ZOOM = 4


class GlHarness:
    """Making one has the context compile the text, and raises `CheckFailedError` if it does not."""

    def __init__(self, text: str, reflection: Reflection, bench: Bench) -> None:
        self.reflection, self.bench, self.dialect = reflection, bench, reflection.targets["glsl"]
        self.options = bench.config.options("glsl")
        self.alone = Program(self.dialect["es"], {reflection.stage: text}, tuple(self.dialect["extensions"]))
        bench.submit(self.alone, "gl")

    def run(self, case: Case, executor: str) -> Results:
        work, keys = self._bound(case)
        stage = self.reflection.stage
        if stage == "compute":
            outcome, results = self._submit(work._replace(groups=case.groups), executor), Results()
        else:
            outcome, results = (self._run_vertex if stage == "vertex" else self._run_pixel)(work, case, executor)
        # A resource that the text lacks is left as it was.
        for slot, need in self.bench.source.slots.items():
            results |= {(*slot, at): data_of(each) for at, each in enumerate(case.resources[slot]) if need.writable}
        for slot, resource in outcome.resources.items():
            if keys[slot] in results and not isinstance(resource, list):
                results[keys[slot]] = data_of(resource)
        return results

    def _submit(self, work: Program, executor: str) -> Outcome:
        try:
            return self.bench.submit(work, executor)
        except CheckFailedError as error:
            raise NotCheckedError(
                f"the text compiles, but not with the stage that was made for it: {error.message}"
            ) from error

    def _bound(self, case: Case) -> tuple[Program, dict[Slot, Any]]:
        """The program with its resources, and the key in the results of each."""
        known = {"first_vertex": case.first_vertex, "first_instance": case.first_instance, "target_height": SIDE}
        samplers = self._samplers(case)
        resources: dict[Slot, Resource] = {}
        keys, binds, uniforms = {}, [], {}
        for index, resource in enumerate(self.reflection.resources):
            place, bound = resource.slots.get("glsl"), self.bench.bound(case, resource)
            if not place or place["kind"] == "sampler":
                continue
            if bound is None and resource.name in known:
                uniforms[place["name"]] = np.array([[known[resource.name]]], f"<{resource.scalar[0]}4")
                continue
            if bound is None or place["kind"] == "uniform":
                raise NotCheckedError(f"no inputs can be made for {resource.name!r}, which is a plain uniform")
            for at, element in enumerate(bound):
                resources[index, at], keys[index, at] = element, self.bench.key(resource, at)
                for unit in place.get("units", [place]):
                    first = unit["unit" if "units" in place else "binding"]
                    name = (unit["name"] + f"[{at}]" * (resource.count > 1)) * self.dialect["by_name"]
                    binds.append(Bind(place["kind"], first + at, (index, at), samplers.get(first), name))
        return self.alone._replace(resources=resources, binds=tuple(binds), uniforms=uniforms), keys

    def _samplers(self, case: Case) -> dict[int, Sampler]:
        """By texture unit."""
        found = {}
        for resource in self.reflection.resources:
            for unit in resource.slots.get("glsl", {}).get("units", ()) if resource.kind == "sampler" else ():
                sampler = (self.bench.bound(case, resource) or [])[unit["sampler_element"]]
                assert isinstance(sampler, Sampler)
                found[unit["unit"]] = sampler if unit["compares"] else sampler._replace(compare=None)
        return found

    def _by_name(self, side: str) -> dict[str, int]:
        return {entry["name"]: entry["location"] for entry in self.dialect[side] if entry["by_name"]}

    def _run_pixel(self, work: Program, case: Case, executor: str) -> tuple[Outcome, Results]:
        inputs, is_window = self.reflection.inputs, self.options.y_direction == "window"
        feeder, fed = feeding_vertex_shader(self.dialect, inputs)
        corners = case.corners * np.array([1 / _ZOOM, (-1 if is_window else 1) / _ZOOM, 2, 1], "<f4")
        corners[:, 2] -= corners[:, 3]
        uniforms = {**work.uniforms, "corners": corners}
        for name, (key, dtype) in fed.items():
            words = np.ascontiguousarray(case.inputs[key])
            uniforms[name] = words.reshape(-1, words.shape[2]).view(dtype)
        work = work._replace(
            stages={"vertex": feeder, **work.stages},
            uniforms=uniforms,
            draw=self.bench.draw,
            zoom=_ZOOM,
            # The same corners turn the other way than on Vulkan, unless y is flipped.
            clockwise_front=not is_window,
            clip_distances=sum(each.rows * each.components for each in distances(inputs, "ClipDistance")),
            outputs=self._by_name("outputs"),
        )
        outcome = self._submit(work, executor)
        images = [*outcome.targets, outcome.depth]
        if is_window:
            images = [each and np.frombuffer(each, "u1").reshape(SIDE, -1)[::-1].tobytes() for each in images]
        return outcome, self.bench.drawn(images[:-1], images[-1])

    def _run_vertex(self, work: Program, case: Case, executor: str) -> tuple[Outcome, Results]:
        outputs = self.reflection.outputs
        # What is recorded under each name, in order.
        parts: dict[str, list[Varying]] = {
            entry["name"]: [each] for each, entry in paired(outputs, self.dialect["outputs"])
        }
        # Mesa cannot record an output that is declared and never written, nor cull distances.
        text = work.stages["vertex"]
        parts = {name: part for name, part in parts.items() if len(re.findall(rf"\b{name}\b", text)) > 1}
        parts |= {f"gl_{name}": found for name in ("Position", "ClipDistance") if (found := distances(outputs, name))}
        work = work._replace(
            stages={**work.stages, "pixel": blank_pixel_shader(self.dialect)},
            draw=self.bench.draw_of(case, self.reflection.inputs),
            attributes=self._by_name("inputs"),
            recorded={name: sum(4 * each.rows * each.components for each in part) for name, part in parts.items()},
        )
        outcome, results, at = self._submit(work, executor), Results(), 0
        table = np.frombuffer(outcome.targets[0] or b"", "<f4").reshape(VERTICES, -1).copy()
        for each in (each for part in parts.values() for each in part):
            columns = table[:, at : (at := at + each.rows * each.components)]
            if each.builtin == "Position" and self.options.depth_range == "minus-one-to-one":
                columns[:, 2] = self._source_depth(work, executor, columns, at - 2)
            if each.builtin == "Position" and self.options.y_direction == "texture":
                columns[:, 1] *= -1
            results[key_of(each)] = columns.tobytes()
        return outcome, results

    def _source_depth(self, work: Program, executor: str, position: Any, column: int) -> Any:
        """2 z - w rounds, and cannot be undone. So take z from a text that leaves it alone, where the two agree."""
        record = self._submit(work._replace(stages={**work.stages, "vertex": self._unconverted}), executor).targets[0]
        z = np.frombuffer(record or b"", "<f4").reshape(VERTICES, -1)[:, column]
        converted, w = position[:, 2], position[:, 3]
        with np.errstate(all="ignore"):
            is_wrong = abs(converted - (2 * z - w)) > 2.0**-20 * (abs(z) + abs(w))
            is_wrong |= np.isfinite(2 * z - w) & ~np.isfinite(converted)
            return np.where(is_wrong, (converted + w) / 2, z)

    @functools.cached_property
    def _unconverted(self) -> str:
        config = self.bench.config.with_settings({"glsl.depth-range": "zero-to-one"})
        assert self.bench.input is not None
        pipeline = Pipeline(config, self.bench.input)
        return pipeline.write(pipeline.run(self.bench.input), config.registry.get(Target, "glsl")).decode()
