"""Seeded inputs. Each round draws from other ranges, so that between them branches are reached and loops end."""

from __future__ import annotations

import math
import zlib
from typing import Any

import numpy as np

from shaderpipe.device import Buffer, Image, Instance, Resource, Sampler, Scene, Slot, texel_size
from shaderpipe.engine import Layout, count_of
from shaderpipe.errors import NotCheckedError, UsageError, unknown_name
from shaderpipe.files import read_bytes
from shaderpipe.ir import Op
from shaderpipe.ir.spv import Dim
from shaderpipe_validate import contents
from shaderpipe_validate.case import DISTANCES, VERTICES, Case, is_fed, key_of
from shaderpipe_validate.contents import repeated
from shaderpipe_validate.needs import Need, Needs
from shaderpipe_validate.options import ValidateOptions

# One triangle covers the target, so no quad has a helper lane, whose loops fuel could not watch.
_CORNERS = ((-1.0, -1.0), (3.25, -1.0), (-1.0, 3.25))
_EXTENT, _DEPTH, _LEVELS = 32, 4, 3
_MAX_BYTES = 64 << 20
# A longer buffer repeats.
_FRESH_WORDS = 1 << 18
_MAX_DESCRIPTORS = 1024
_DIMENSIONS = {Dim.Dim1D: "1d", Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}
_COMPARED = "compared"
_MIXED = "mixed"
# The ranges of integers in constants, of integers in data, and of floats.
_STYLES: tuple[Any, ...] = (
    ((1, 17), (0, 64), (0.05, 1.0)),
    ((0, 65), (0, 1 << 32), (-2.0, 2.0)),
    _COMPARED,
    ((0, 3), (0, 4), (0.0, 0.1)),
    _MIXED,
    ((16, 33), (0, 1 << 12), (0.5, 24.0)),
    _MIXED,
    _MIXED,
)


class Draws:
    """Random numbers in one round's style."""

    def __init__(self, inputs: Inputs, round: int, subject: str) -> None:
        self.random: Any = np.random.default_rng([inputs.options.seed, round, zlib.crc32(subject.encode())])
        self.inputs, self.style = inputs, _STYLES[round % len(_STYLES)]

    def integers(self, count: int, constant: bool = False, style: Any = None) -> Any:
        style = style or self.style
        if style == _MIXED:
            # Small numbers all take the same few paths through a test of bits, so data leans to the whole range.
            styles = [each for each in _STYLES if each != _MIXED] + [_STYLES[1]] * (0 if constant else 7)
            return self._mix([self.integers(count, constant, each) for each in styles])
        if style == _COMPARED:
            values = self.random.choice(self.inputs.contents.integers, count)
        else:
            values = self.random.integers(*style[0 if constant else 1], count)
        return (values % self.inputs.integer_limit).astype("<u4")

    def floats(self, count: int, style: Any = None) -> Any:
        style = style or self.style
        if style == _MIXED:
            return self._mix([self.floats(count, each) for each in _STYLES if each != _MIXED])
        if style == _COMPARED:
            nudges = self.random.choice([0.0, 0.0, 0.25, -0.25], count) * self.random.random(count)
            return self.random.choice(self.inputs.contents.floats, count) + nudges
        return self.random.uniform(*style[2], count)

    def _mix(self, choices: list[Any]) -> Any:
        return np.choose(self.random.integers(0, len(choices), len(choices[0])), choices)

    def words(self, kinds: str, count: int, constant: bool = False) -> bytes:
        period = len(kinds) * -(-_FRESH_WORDS // len(kinds))
        if count > period:
            return (self.words(kinds, period, constant) * -(-count // period))[: 4 * count]
        kind = repeated(kinds, count)
        words, floats = self.integers(count, constant), self.floats(count)
        is_float = (kind == contents.FLOAT) | ((kind == contents.EITHER) & (self.random.random() < 0.5))
        words[is_float] = floats.astype("<f4").view("<u4")[is_float]
        if contents.HALVES in kinds:
            halves = self.floats(2 * count).clip(-6e4, 6e4).astype("<f2").view("<u4")
            words[kind == contents.HALVES] = halves[kind == contents.HALVES]
        high = kind == contents.DOUBLE_HIGH
        words[high] = floats.astype("<f8").view("<u4")[1::2][high]
        words[kind == contents.LONG_HIGH] *= self.random.random() < 0.5
        return bytes(words.tobytes())

    def texels(self, format: str, count: int) -> bytes:
        return self.words(contents.of_format(format), -(-count * texel_size(format) // 4))[: count * texel_size(format)]


class Inputs:
    def __init__(self, interface: Needs, options: ValidateOptions, formats: dict[Slot, str]) -> None:
        self.interface, self.options, self.formats = interface, options, formats
        self.contents = contents.Contents(interface.module)
        needs = interface.slots.values()
        # Any integer may end up as an index into an array of descriptors, where nothing guards the bounds.
        self.integer_limit = min((need.count for need in needs if need.count > 1), default=1 << 32)
        self.kinds = {each.slot: self.contents.words(each) for each in needs if each.views[0].type.op == Op.TypeStruct}
        self.expected = self._files(options.expect)
        self.supplied = {slot: bytes(len(data)) for slot, data in self.expected.items()} | self._files(options.buffers)
        for slot, data in self.expected.items():
            label = interface.slots[slot].label
            if not interface.slots[slot].writable:
                raise UsageError(f"a result is expected in {label}, which the shader cannot write")
            if len(data) > len(self.supplied[slot]):
                raise UsageError(f"{len(data)} bytes are expected in {label}, which holds {len(self.supplied[slot])}")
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
        if not groups and round % 2 and not self.supplied and math.prod(size) <= 256:
            groups = (2, 2 if size[1] > 1 else 1)
        x, y, z = (*groups, 1, 1, 1)[:3]
        threads = x * y * z * math.prod(size)
        resources = {}
        for slot, need in self.interface.slots.items():
            if need.count > _MAX_DESCRIPTORS:
                raise NotCheckedError(f"{need.label} has more than {_MAX_DESCRIPTORS} descriptors")
            draws = Draws(self, round, need.key)
            resources[slot] = [self._resource(need, draws, threads, round, at) for at in range(need.count or 1)]
        corners = self._corners(round) if self.interface.stage == "pixel" else None
        return Case(round, resources, (x, y, z), self._varyings(round), corners)

    def _resource(self, need: Need, draws: Draws, threads: int, round: int, element: int) -> Resource:
        kind: Any = need.kind
        supplied = self.supplied.get(need.slot)
        if kind == "sampler":
            address: Any = ("clamp_to_edge", "repeat", "mirrored_repeat")[round % 3]
            compared = any(view.compared for view in need.views_of(element))
            return Sampler("nearest" if round % 2 else "linear", address, "less" if compared else None)
        if kind == "scene":
            return Scene((Instance(draws.random.uniform(-4, 4, 9 * 16).astype("<f4").tobytes()),))
        if kind.endswith("image"):
            return self._image(need, draws, supplied, element)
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

    def _image(self, need: Need, draws: Draws, supplied: bytes | None, element: int) -> Image:
        type, format = need.views_of(element)[0].type, self.formats.get(need.slot) or need.format(element)
        if type.literal(1) not in _DIMENSIONS:
            raise NotCheckedError(f"no inputs can be made for the kind of image that {need.label} is")
        shape, storage, samples = _DIMENSIONS[type.literal(1)], need.kind == "storage_image", 4 ** type.literal(4)
        extent = _EXTENT // 4 if need.count > 16 else _EXTENT
        size = extent, 1 if shape == "1d" else extent, _DEPTH if shape == "3d" else 1
        layers = (6 if shape == "cube" else 1) * ((2 if shape == "cube" else 16) if type.literal(3) else 1)
        count = 1 if storage or supplied or samples > 1 or shape == "1d" else _LEVELS
        texels = [layers * math.prod(max(1, side >> level) for side in size) for level in range(count)]
        if supplied and len(supplied) != texels[0] * texel_size(format):
            wanted = f"{' x '.join(map(str, (*size, layers)))} texels of {format}"
            raise UsageError(f"{need.label} takes {texels[0] * texel_size(format)} bytes: {wanted}")
        levels = [supplied or draws.texels(format, each) for each in texels]
        if format == "d32_sfloat":
            levels = [np.frombuffer(level, "<f4").clip(0, 1).tobytes() for level in levels]
        dimension: Any = shape + "_array" * type.literal(3)
        return Image(tuple(levels), size, format, dimension, layers, storage, samples)

    def _varyings(self, round: int) -> dict[str, Any]:
        found, count = {}, VERTICES if self.interface.stage == "vertex" else 3
        for each in filter(is_fed, self.interface.reflection.inputs):
            draws, size = Draws(self, round, key_of(each)), count * each.rows * each.components
            if each.scalar[:1] == "f":
                values = draws.floats(size).clip(-6e4, 6e4)
                words = (abs(values) + 1 if each.builtin in DISTANCES else values).astype("<f4").view("<u4")
            else:
                words = draws.integers(size, constant=count == 3)
            found[key_of(each)] = words.reshape(count, each.rows, each.components)
        return found

    def _corners(self, round: int) -> Any:
        random = Draws(self, round, "corners").random
        flat = np.column_stack([_CORNERS[:: -1 if round % 2 else 1], random.uniform(0.1, 0.9, 3), np.ones(3)])
        return (flat * random.permutation([0.5, 1.0, 2.0])[:, None]).astype("<f4")
