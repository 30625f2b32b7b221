"""Each round's inputs: what the user supplied, and made-up resources and vertices for the rest."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe.config import Config
from shaderpipe.device import Buffer, Image, Instance, Resource, Sampler, Scene, Slot, texel_size
from shaderpipe.engine import Layout, count_of
from shaderpipe.errors import NotCheckedError, UsageError, unknown_name
from shaderpipe.files import read_bytes
from shaderpipe.interface.decoding import scalar_name
from shaderpipe.ir import Op
from shaderpipe.ir.spv import Decoration, Dim
from shaderpipe_validate import contents
from shaderpipe_validate.case import DISTANCES, PAYLOAD, Case, is_fed, key_of
from shaderpipe_validate.draws import Draws, Hints, Style
from shaderpipe_validate.needs import Need, Needs
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.shape import FACTORS, Shape

# One covers the target. The other has helper lanes along its edges, which pass through no pixel's centre.
_COVERING = ((-1.0, -1.0), (3.25, -1.0), (-1.0, 3.25))
_INSIDE = ((-1.0, -1.0), (1.0, -0.9375), (-0.9375, 1.0))
_EXTENT, _DEPTH, _LEVELS = 32, 4, 3
# A late round, for a shader that has so far written outside its images.
_LARGE_ROUND, _LARGE_EXTENT = 12, 256
_MAX_BYTES = 64 << 20
_MAX_DESCRIPTORS = 1024
_DIMENSIONS = {Dim.Dim1D: "1d", Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}
_ADDRESSES = ("clamp_to_edge", "repeat", "mirrored_repeat")
_COMPARISONS = ("less", "greater_or_equal", "less_or_equal", "greater")
_BASES = (6, 5)


class Inputs:
    def __init__(self, interface: Needs, config: Config, formats: dict[Slot, str], foreign: bool = False) -> None:
        options: ValidateOptions = config.options("validate")
        self.interface, self.options, self.formats = interface, options, formats
        self.contents = found = contents.Contents(interface.module)
        needs = interface.slots.values()
        limit = min((need.count for need in needs if need.count > 1), default=1 << 32)
        self._hints = Hints(
            options.seed, found.integers, found.floats, limit, config.built_in_options("dxil").numerics == "exact"
        )
        self._shape = Shape(interface)
        # Other translators differ on whether the ids of vertices and instances include the bases.
        self._has_bases = interface.stage == "vertex" and not foreign and config.options("bindings").subtract_base
        self.kinds = {each.slot: self.contents.words(each) for each in needs if each.views[0].type.op == Op.TypeStruct}
        self.expected = self._files(options.expect)
        self.supplied = {slot: bytes(len(data)) for slot, data in self.expected.items()} | self._files(options.buffers)
        for slot, data in self.expected.items():
            label = interface.slots[slot].label
            if not interface.slots[slot].writable:
                raise UsageError(f"a result is expected in {label}, which the shader cannot write")
            if len(data) > len(self.supplied[slot]):
                raise UsageError(f"{len(data)} bytes are expected in {label}, which holds {len(self.supplied[slot])}")
        self.may_choose_groups = interface.stage in ("compute", "mesh") and not (self.supplied or options.groups)
        # Whether another round would bring anything new.
        self.varies = interface.stage != "compute" or any(slot not in self.supplied for slot in interface.slots)

    def _files(self, paths: dict[str, Any]) -> dict[Slot, bytes]:
        named: dict[str, Slot] = {}
        for need in self.interface.slots.values():
            if need.kind not in ("sampler", "scene"):
                keys = (need.name, "{}:{}".format(*need.slot), need.key)
                named |= {key: need.slot for key in keys if key}
        found = {}
        for key, path in paths.items():
            if key not in named:
                raise unknown_name("resource", key, named)
            data = found[named[key]] = read_bytes(path, UsageError)
            if not data or len(data) % 4:
                raise UsageError(f"the file has {len(data)} bytes", file=path, hint="Give one or more 32-bit words.")
        return found

    def case(self, round: int, groups: tuple[int, ...] = ()) -> Case:
        size = self.interface.group_size
        groups = self.options.groups or groups
        if not groups and round % 2 and self.may_choose_groups and math.prod(size) <= 256:
            groups = (2, 2 if size[1] > 1 else 1) if round % 4 == 1 else (1, 3, 2) if math.prod(size) <= 64 else (1, 2)
        x, y, z = (*groups, 1, 1, 1)[:3]
        threads = x * y * z * math.prod(size)
        resources = {slot: self.resources(need, round, threads) for slot, need in self.interface.slots.items()}
        corners = self._corners(round) if self.interface.stage == "pixel" else None
        bases = _BASES if self._has_bases and round % 2 else (0, 0)
        return Case(round, resources, (x, y, z), self.varyings(round), corners, *bases)

    def resources(self, need: Need, round: int, threads: int, style: Style = ()) -> list[Resource]:
        if need.count > _MAX_DESCRIPTORS:
            raise NotCheckedError(f"{need.label} has more than {_MAX_DESCRIPTORS} descriptors")
        draws = Draws(self._hints, round, need.key, style)
        return [self._resource(need, draws, threads, round, at) for at in range(need.count or 1)]

    def _resource(self, need: Need, draws: Draws, threads: int, round: int, element: int) -> Resource:
        kind: Any = need.kind
        supplied = self.supplied.get(need.slot)
        if kind == "sampler":
            # Neighbours differ, so that using the wrong one shows.
            turn = (
                round
                + element
                + sum(each.kind == "sampler" and each.slot < need.slot for each in self.interface.slots.values())
            )
            compared = any(view.compared for view in need.views_of(element))
            fields: Any = "nearest" if turn % 2 else "linear", _ADDRESSES[turn % 3], _COMPARISONS[turn % 4]
            return Sampler(*fields[: 2 + compared])
        if kind == "scene":
            return Scene((Instance(draws.random.uniform(-4, 4, 9 * 16).astype("<f4").tobytes()),))
        if kind.endswith("image"):
            return self._image(need, draws, supplied, element, round)
        elements = max(4096, 4 * threads) if need.count <= 16 else 256
        if kind.endswith("texel"):
            texels = min(elements, _MAX_BYTES // 16)
            format = self.formats.get(need.slot) or need.format(element)
            return Buffer(supplied or draws.texels(format, texels), kind, format)
        type = need.views[0].type
        size, kinds = Layout(type).size(), self.kinds[need.slot]
        if supplied:
            data = supplied.ljust(size, b"\0")
        elif need.reflected.kind == "counter":
            data = (_EXTENT * (round % 2) * 32).to_bytes(4, "little").ljust(size, b"\0")
        else:
            last = type.ref(count_of(type) - 1)
            if last.op == Op.TypeRuntimeArray:
                stride = max(Layout(last).stride(), need.reflected.size, 16)
                size += stride * max(1, min(elements, max(threads, (1 << 18) // stride), _MAX_BYTES // stride))
            data = draws.words(kinds, -(-size // 16) * 4, constant=kind != "storage")
        return Buffer(data, "storage" if kind == "storage" else "uniform")

    def _image(self, need: Need, draws: Draws, supplied: bytes | None, element: int, round: int) -> Image:
        type, format = need.views_of(element)[0].type, self.formats.get(need.slot) or need.format(element)
        if type.literal(1) not in _DIMENSIONS:
            raise NotCheckedError(f"no inputs can be made for the kind of image that {need.label} is")
        shape, storage, samples = _DIMENSIONS[type.literal(1)], need.kind == "storage_image", 4 ** type.literal(4)
        extent = _EXTENT // 4 if need.count > 16 else _EXTENT
        if storage and shape == "2d" and round == _LARGE_ROUND and not (supplied or need.count or type.literal(3)):
            extent = _LARGE_EXTENT
        # A square would hide a swap of x and y.
        height = 1 if shape == "1d" else extent // 2 if round % 3 == 1 and shape != "cube" and not supplied else extent
        size = extent, height, _DEPTH if shape == "3d" else 1
        layers = (6 if shape == "cube" else 1) * ((2 if shape == "cube" else 16) if type.literal(3) else 1)
        count = 1 if storage or supplied or samples > 1 or shape == "1d" else _LEVELS
        texels = [layers * math.prod(max(1, side >> level) for side in size) for level in range(count)]
        if supplied and len(supplied) != texels[0] * texel_size(format):
            wanted = f"{' x '.join(map(str, (*size, layers)))} texels of {format}"
            raise UsageError(f"{need.label} takes {texels[0] * texel_size(format)} bytes: {wanted}")
        levels = [supplied or draws.texels(format, each) for each in texels]
        if format == "d32_sfloat":
            levels = [np.nan_to_num(np.frombuffer(level, "<f4")).clip(0, 1).tobytes() for level in levels]
        dimension: Any = shape + "_array" * type.literal(3)
        return Image(tuple(levels), size, format, dimension, layers, storage, samples)

    def varyings(self, round: int, style: Style = ()) -> dict[str, Any]:
        found, shape = {}, self._shape
        if shape.payload is not None:
            draws, scalars = (
                Draws(self._hints, round, PAYLOAD, style),
                Layout(shape.payload.result_type.ref(1)).scalars(),
            )
            found[PAYLOAD] = np.concatenate([draws.varying(scalar_name(type)[0], 1, True) for _, type in scalars])
        for each in filter(is_fed, self.interface.reflection.inputs):
            draws, count = Draws(self._hints, round, key_of(each), style), shape.inputs(each)
            words = draws.varying(each.scalar, count * each.rows * each.components, self.interface.stage == "pixel")
            if each.builtin in DISTANCES:
                words = (np.nan_to_num(abs(words.view("<f4"))) + 1).view("<u4")
            elif each.builtin in FACTORS:
                words = np.tile(np.array(FACTORS[each.builtin][: len(words) // count], "<f4"), count).view("<u4")
            found[key_of(each)] = words.reshape(count, each.rows, each.components)
        return found

    def _corners(self, round: int) -> Any:
        random = Draws(self._hints, round, "corners").random
        # lavapipe garbles a noperspective value in a triangle that it clips.
        inputs = self.interface.interface.inputs
        is_linear = any(
            each.variable and each.variable.decoration(Decoration.NoPerspective) is not None for each in inputs
        )
        # Clipping also makes helpers of covered pixels, where a wave operation has no result.
        corners = _INSIDE if is_linear or self.interface.uses_waves or round % 5 == 4 else _COVERING
        flat = np.column_stack([corners[:: -1 if round % 2 else 1], random.uniform(0.1, 0.9, 3), np.ones(3)])
        return (flat * random.permutation([0.5, 1.0, 2.0])[:, None]).astype("<f4")
