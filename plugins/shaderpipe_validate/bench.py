"""What a route needs to know of the source: which input goes with a reflected resource, and where results lie."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from shaderpipe import reflection
from shaderpipe.config import Config
from shaderpipe.device import Adapter, Attribute, Draw, Image, Outcome, Resource, Slot, texel_size
from shaderpipe.device.worker import shared_worker
from shaderpipe.interface.model import descriptor_kind
from shaderpipe.ir.spv import Decoration
from shaderpipe.job import Source
from shaderpipe_validate import contents
from shaderpipe_validate.case import VERTICES, Case, Results, data_of, key_of
from shaderpipe_validate.comparison import Place, words_of
from shaderpipe_validate.needs import Needs, format_of
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.shape import Shape

SIDE = 16


class Bench:
    def __init__(self, source: Needs, config: Config, input: Source | None = None) -> None:
        # What was translated, for a route that must translate it again.
        self.input = input
        self.source, self.config, self.stage = source, config, source.stage
        self.options: ValidateOptions = config.options("validate")
        self.shape = Shape(source)
        self.inputs, self.outputs = source.reflection.inputs, source.reflection.outputs
        # Those of each render target that the shader declares. The others are undefined.
        self._channels: dict[int, set[int]] = {}
        # Of a vertex or a pixel shader, but for its attributes and bases: see `draw_of`.
        self.draw = self._pixel_draw() if self.stage == "pixel" else Draw(VERTICES, size=(SIDE, SIDE))

    def adapter(self, executor: str) -> Adapter:
        return shared_worker(self.config.plugins).adapter(executor)

    def submit(self, work: Any, executor: str) -> Outcome:
        """`work` is whatever the executor's `run` takes."""
        return shared_worker(self.config.plugins).run(work, executor, self.options.time_limit)

    def slot_of(self, resource: reflection.Resource) -> Slot | None:
        """Where the source has a resource of any reflection of the shader; None for one that was added since."""
        alike = [
            need
            for need in self.source.slots.values()
            if any(_identity(view.reflected) == _identity(resource) for view in need.views)
        ]
        if len(alike) > 1:
            alike = [need for need in alike if need.slot == (resource.set, resource.binding)]
        return alike[0].slot if alike else None

    def bound(self, case: Case, resource: reflection.Resource) -> list[Resource] | None:
        """What a reflected resource starts as: one item, or one for each element of an array."""
        slot = self.slot_of(resource)
        return None if slot is None else case.resources[slot]

    def key(self, resource: reflection.Resource, element: int = 0) -> Hashable:
        """Under which a writable resource's bytes go in `Results`."""
        return (*(self.slot_of(resource) or ()), element)

    def draw_of(self, case: Case, inputs: Iterable[reflection.Varying] = ()) -> Draw:
        """With an attribute at each location of a vertex shader's `inputs`."""
        rows: dict[int, tuple[str, int, Any]] = {}
        for each in inputs:
            if each.location is not None:
                data = case.inputs[key_of(each)][:, :, : each.components]
                for row in range(data.shape[1]):
                    blank = each.scalar, 0, np.zeros((case.first_vertex + VERTICES, 4), "<u4")
                    _, width, words = rows.get(each.location + row, blank)
                    words[case.first_vertex :, each.component : each.component + data.shape[2]] = data[:, row]
                    rows[each.location + row] = each.scalar, max(width, each.component + each.components), words
        attributes = tuple(
            Attribute(location, format_of(scalar, width), words[:, :width].tobytes())
            for location, (scalar, width, words) in sorted(rows.items())
        )
        return self.draw._replace(
            attributes=attributes, first_vertex=case.first_vertex, first_instance=case.first_instance
        )

    def drawn(self, targets: Sequence[bytes | None], depth: bytes | None, stencil: bytes | None = None) -> Results:
        """A pixel shader's results, from the attachments that `draw` describes."""
        found: Results = {name: data for name, data in (("depth", depth), ("stencil", stencil)) if data}
        for at, data in enumerate(targets):
            if data and at in self._channels:
                texels = words_of(data).reshape(SIDE * SIDE, -1)
                declared = [channel in self._channels[at] for channel in range(texels.shape[1])]
                found[f"target {at}"] = (texels * declared).astype("<u4").tobytes()
        return found

    def _pixel_draw(self) -> Draw:
        formats = {}
        for each in self.outputs:
            for location in range(each.location, each.location + each.rows) if each.location is not None else ():
                channels = self._channels.setdefault(location, set())
                channels.update(range(each.component, each.component + each.components))
                formats[location] = format_of(each.scalar, (1, 2, 4, 4)[max(channels)])
        built_ins = [each.builtin for each in self.outputs]
        ports = self.source.interface.outputs
        return Draw(
            targets=tuple(map(formats.get, range(max(formats, default=-1) + 1))),
            size=(SIDE, SIDE),
            depth="always" if "FragDepth" in built_ins or not formats else None,
            stencil="FragStencilRefEXT" in built_ins,
            dual_source=any(port.variable and port.variable.decoration(Decoration.Index) for port in ports),
        )

    def places(self, case: Case, kinds: dict[Slot, str]) -> dict[Hashable, Place]:
        """Wherever the shader can leave results. `kinds` has those of each buffer's words."""
        places: dict[Hashable, Place] = {}
        for slot, need in self.source.slots.items():
            for at, resource in enumerate(case.resources[slot] if need.writable else ()):
                data, label = data_of(resource), need.label + (f"[{at}]" if need.count else "")
                letters = kinds.get(slot) or contents.of_format(getattr(resource, "format", ""))
                place = Place(label, data, contents.repeated(letters, -(-len(data) // 4)))
                if isinstance(resource, Image):
                    place = place._replace(describe=functools.partial(_texel, resource))
                places[*slot, at] = place
        for name, words in self.shape.facts(case.groups).items():
            places[name] = Place(
                f"the {name} of what was emitted", bytes(4 * words), contents.repeated(contents.INTEGER, words)
            )
        if self.stage not in ("compute", "pixel"):
            for each in self.outputs:
                words = self.shape.outputs(each, case.groups) * each.rows * each.components
                letters = contents.repeated(contents.FLOAT if each.scalar[:1] == "f" else contents.INTEGER, words)
                where = functools.partial(_vertex, each)
                places[key_of(each)] = Place(f"the output {key_of(each)}", bytes(4 * words), letters, where)
        elif self.stage == "pixel":
            formats = {f"target {at}": format for at, format in enumerate(self.draw.targets) if format}
            formats |= {"depth": "d32_sfloat"} if self.draw.depth else {}
            formats |= {"stencil": "s8_uint"} if self.draw.stencil else {}
            for name, format in formats.items():
                initial = (b"\0\0\x80\x3f" if name == "depth" else bytes(texel_size(format))) * SIDE * SIDE
                letters = contents.repeated(contents.of_format(format), len(initial) // 4)
                places[name] = Place(name, initial, letters, functools.partial(_pixel, texel_size(format)))
        return places


def _identity(resource: reflection.Resource) -> Hashable:
    if resource.register:
        return resource.register, resource.space, resource.kind == "counter"
    return resource.name, descriptor_kind(resource)


def _texel(image: Image, offset: int) -> tuple[str, None]:
    texel, within = divmod(offset, texel_size(image.format))
    width, height, _ = image.size
    return f"texel {texel % width, texel // width % height, texel // (width * height)}, byte {within}", None


def _vertex(output: reflection.Varying, offset: int) -> tuple[str, tuple[int, ...]]:
    vertex, at = divmod(offset // 4, output.rows * output.components)
    return f"scalar {at}", (vertex,)


def _pixel(size: int, offset: int) -> tuple[str, tuple[int, ...]]:
    pixel, within = divmod(offset, size)
    return f"channel {within // 4}", (pixel % SIDE, pixel // SIDE)
