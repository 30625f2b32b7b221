"""The route of GLSL. Vulkan's goes back to SPIR-V through glslang; OpenGL's and ES's run on a context of that kind."""

from __future__ import annotations

from typing import Any

from shaderpipe.device import Image, Slot
from shaderpipe.errors import CheckFailedError, NotCheckedError
from shaderpipe.interface.formats import FORMATS
from shaderpipe.reflection import Reflection, Resource, Varying
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.routes.gl_harness import GlHarness
from shaderpipe_validate.routes.gl_partners import paired
from shaderpipe_validate.routes.glslang import compiled
from shaderpipe_validate.routes.harness import Harness
from shaderpipe_validate.routes.matching import matched
from shaderpipe_validate.routes.route import IllegalError, Route, Written


class GlslRoute(Route):
    def __init__(self, written: Written, bench: Bench) -> None:
        super().__init__(written, bench)
        reflection = written.reflection
        assert reflection is not None
        self.dialect = reflection.targets["glsl"]
        self.harness: Harness | GlHarness
        try:
            self._judge(reflection)
        except CheckFailedError as error:
            raise IllegalError(error.message) from error

    def _judge(self, reflection: Reflection) -> None:
        written, bench = self.written, self.bench
        if self.dialect["vulkan"]:
            spirv = compiled(written.data, reflection.stage, bench.config)
            self.harness = Harness(*matched(spirv, _as_written(reflection), _slot, located=True), bench)
            self.formats = self.harness.formats()
            self.notes.append("glslang compiled the text")
        else:
            self.executors = ("gl",)
            self.harness = GlHarness(written.data.decode(), reflection, bench)
            self.formats = _formats(reflection, bench)

    def run(self, case: Case, executor: str) -> Results:
        if self.dialect["es"]:
            case = case._replace(resources={slot: list(map(_as_2d, each)) for slot, each in case.resources.items()})
        return self.harness.run(case, executor)


def _slot(resource: Resource) -> Slot:
    place = resource.slots.get("glsl", {})
    return place.get("set", 0), place.get("binding", 0)


def _as_written(reflection: Reflection) -> Reflection:
    def moved(varyings: tuple[Varying, ...], side: str) -> tuple[Varying, ...]:
        places = {each: entry for each, entry in paired(varyings, reflection.targets["glsl"][side]) if not each.builtin}
        return tuple(
            each._replace(location=places[each]["location"], component=places[each]["component"])
            if each in places
            else each
            for each in varyings
        )

    return reflection._replace(
        entry="main", inputs=moved(reflection.inputs, "inputs"), outputs=moved(reflection.outputs, "outputs")
    )


def _formats(reflection: Reflection, bench: Bench) -> dict[Slot, str]:
    found = {}
    for resource in reflection.resources:
        name, slot = resource.slots.get("glsl", {}).get("format"), bench.slot_of(resource)
        if name and slot:
            format = FORMATS[name]
            if not format.bits:
                raise NotCheckedError(f"no inputs can be made for {resource.name!r}, whose format is {name}")
            found[slot] = format.vulkan
    return found


def _as_2d(resource: Any) -> Any:
    dimension: Any = resource.dimension.replace("1d", "2d") if isinstance(resource, Image) else None
    return resource._replace(dimension=dimension) if dimension else resource
