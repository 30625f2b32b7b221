"""Samples, gathers, comparisons and levels of detail."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_dxil.program import resources
from shaderpipe_validate.reference import conversions, floats, integers
from shaderpipe_validate.reference.descriptors import Descriptor, Handle
from shaderpipe_validate.reference.filtering import FACES, FARTHEST, STEP, Texture
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.model import UnboundError
from shaderpipe_validate.reference.operations.quads import derivative
from shaderpipe_validate.reference.operations.table import Site, number, operation
from shaderpipe_validate.reference.operations.texels import AXES, MAPPED, offset_of
from shaderpipe_validate.reference.values import (
    ANYTHING,
    Value,
    constant,
    doubted,
    forget,
    hull,
    merge,
    pair,
    spanning,
    undefined,
)

_CUBES = (resources.TEXTURE_CUBE, resources.TEXTURE_CUBE_ARRAY)
# What follows the offsets in each kind of sample.
_OPERANDS = {
    "Sample": "clamp",
    "SampleBias": "bias clamp",
    "SampleLevel": "level",
    "SampleGrad": "x0 x1 x2 y0 y1 y2 clamp",
    "SampleCmp": "reference clamp",
    "SampleCmpLevelZero": "reference",
    "SampleCmpLevel": "reference level",
    "SampleCmpGrad": "reference x0 x1 x2 y0 y1 y2 clamp",
    "SampleCmpBias": "reference bias clamp",
}
# A device may take a logarithm as linear between powers of two.
_LOGARITHM_ERROR = 0.1
_LARGEST_BIAS = 15
_HALF = constant(0.5, np.float32)


class Place:
    """Where in a texture each lane samples."""

    def __init__(self, machine: Machine, texture: Handle | None, coordinates: tuple[Value, ...]) -> None:
        if texture is None:
            raise UnboundError("a texture is sampled through a handle that is undefined")
        self.machine, self.is_cube = machine, texture.view.shape in _CUBES
        self.axes, has_layers = AXES[texture.view.shape]
        self.given = list(coordinates[: self.axes + self.is_cube])
        self.layer = coordinates[len(self.given)] if has_layers and len(self.given) < len(coordinates) else None
        self.coordinates, self.face, self.is_open = self.given, np.zeros(1, int), np.zeros(1, bool)
        if self.is_cube:
            self._project()

    def _project(self) -> None:
        spans = np.stack([self._full(floats.operand(floats.absolute(each))) for each in self.given])
        major = 2 - spans[::-1, 0].argmax(0)
        others = np.where(np.arange(3)[:, None] == major, -1, spans[:, 1]).max(0)
        self.is_open = ~(spans[major, 0, self.machine.index] > others * (1 + 2.0**-16))
        self.face = 2 * major + np.choose(major, [floats.operand(each)[0] < 0 for each in self.given])
        self.major, *minor = self._on_face(self.given)
        self.ratios = [floats.divide(each, self.major) for each in minor]
        self.coordinates = [floats.multiply_add(each, _HALF, _HALF) for each in self.ratios]

    def _on_face(self, vector: list[Value]) -> list[Value]:
        found = []
        for axis, sign in FACES[self.face].transpose(1, 2, 0):
            value = merge(axis == 0, vector[0], merge(axis == 1, vector[1], vector[2]))
            found.append(merge(sign < 0, floats.negate(value), value))
        return found

    def _full(self, span: Any) -> Any:
        return np.broadcast_to(span, (2, self.machine.count))

    def spans(self) -> list[Any]:
        return [self._full(floats.operand(each)) for each in self.coordinates]

    def layers(self, texture: Texture) -> tuple[Any, Any]:
        """Each lane's layer, and whether its place is in doubt."""
        if self.layer is None:
            return self.face, self.is_open
        per_layer = 6 if self.is_cube else 1
        span = floats.operand(self.layer)
        # Half way rounds to even in Direct3D, and may round up in Vulkan.
        ends = pair(np.rint(span[0]), np.floor(span[1] + 0.5)).clip(0, texture.image.layers // per_layer - 1)
        is_open = self.is_open | (ends[0] != ends[1]) | (abs(span) > FARTHEST).any(0)
        return np.nan_to_num(ends[0]).astype(int) * per_layer + self.face, is_open

    def gradients(self, given: dict[str, Value]) -> list[list[Any]]:
        """[direction][axis]: spans, on the face if it is a cube."""
        found = []
        for direction, letter in enumerate("xy"):
            if "x0" in given:
                vector = [given[f"{letter}{axis}"] for axis in range(len(self.given))]
            else:
                vector = [derivative(self.machine, each, direction, fine=False) for each in self.given]
            if self.is_cube:
                major, *minor = self._on_face(vector)
                parts = (floats.subtract(d, floats.multiply(r, major)) for d, r in zip(minor, self.ratios, strict=True))
                vector = [floats.multiply(floats.divide(part, self.major), _HALF) for part in parts]
                if "x0" not in given:
                    # A device may project each pixel first, which differs most where a quad lies on two faces.
                    after = [derivative(self.machine, each, direction, fine=False) for each in self.coordinates]
                    vector = [hull(a, b) for a, b in zip(vector, after, strict=True)]
            found.append([self._full(floats.operand(floats.absolute(each))) for each in vector])
        return found


def _level_of_detail(gradients: list[list[Any]], texture: Texture) -> Any:
    """From the longest component of either gradient to the sum of one's, which takes in Direct3D's ellipse."""
    lengths = np.array(gradients) * np.array(texture.image.size)[: len(gradients[0]), None, None]
    most = np.maximum(lengths[:, :, 1].sum(1).max(0), np.sqrt((lengths[:, :, 1] ** 2).sum((0, 1))))
    return np.log2(pair(lengths[:, :, 0].max((0, 1)), most)) + floats.OUTWARD * _LOGARITHM_ERROR


def _in_levels(value: Value) -> Any:
    span = floats.operand(value)
    return span + floats.OUTWARD * STEP * (span % 1 != 0)


def _with_texture(
    machine: Machine, image: Handle, sampler: Handle, reference: Value | None, use: Callable[[Texture], Any]
) -> Any:
    span = None if reference is None else floats.operand(reference)

    def pair_up(texture: Descriptor, state: Descriptor) -> Any:
        if (state.resource.compare is None) != (span is None):
            raise UnboundError("the inputs lead to a sampler of the wrong kind")
        return use(Texture(texture, state.resource, span))

    return machine.through(image, lambda texture: machine.through(sampler, functools.partial(pair_up, texture)))


def _as_result(site: Site, texture: Texture, span: Any) -> Value:
    span = np.where(np.isnan(span).any(0), ANYTHING, span)
    if texture.format.is_integer:
        whole = conversions.to_integer(spanning(span, np.float64), np.uint64, is_signed=True, exact=False)
        return integers.resize(whole, site.dtype)
    # A denormal texel may be flushed.
    return site.narrowed(floats.settle(span, 0.0, _HALF))


def _channel(site: Site, texture: Texture, spans: Any, channel: int) -> Value:
    if texture.cannot_filter:
        return undefined(site.dtype)
    at = texture.format.channels.find("rgba"[channel])
    return constant(channel == 3, site.dtype) if at < 0 else _as_result(site, texture, spans[..., at])


@operation(*_OPERANDS)
def _sample(site: Site, machine: Machine, image: Handle, sampler: Handle, *operands: Value) -> Any:
    place, given = (
        Place(machine, image, operands[:4]),
        dict(zip(_OPERANDS[site.name].split(), operands[7:], strict=True)),
    )
    offsets = [offset_of(each) for each in operands[4:7]]
    # Only the low four bits of an offset count.
    moves = [integers.signed(each.data << 28) >> 28 for each in offsets]
    gradients = place.gradients(given) if "clamp" in given else None

    def sample(texture: Texture) -> tuple[Any, ...]:
        detail = np.zeros((2, 1)) if gradients is None else _level_of_detail(gradients, texture)
        if "level" in given:
            detail = _in_levels(given["level"])
        if "bias" in given:
            # A device clamps it to a limit of its own.
            bias = _in_levels(given["bias"])
            detail = detail + pair(bias[0].clip(max=_LARGEST_BIAS), bias[1].clip(min=-_LARGEST_BIAS))
        if "clamp" in given and given["clamp"].doubt is not ANYTHING:
            detail = np.maximum(detail, _in_levels(given["clamp"]))
        layer, is_open = place.layers(texture)
        for offset in offsets:
            is_open = is_open | doubted(offset)
        spans = texture.sample(layer, place.spans(), moves, detail, machine.mask)
        spans = texture.or_anywhere(np.where(is_open[:, None], np.nan, spans))
        # Every channel of a comparison has its result.
        channels = [0] * 4 if "reference" in given else range(4)
        values = [_channel(site, texture, spans, c) if at in site.members else None for at, c in enumerate(channels)]
        return *values, MAPPED

    return _with_texture(machine, image, sampler, given.get("reference"), sample)


@operation("TextureGather", "TextureGatherCmp", "TextureGatherRaw")
def _gather(site: Site, machine: Machine, image: Handle, sampler: Handle, *operands: Value) -> Any:
    place, offsets = Place(machine, image, operands[:4]), [offset_of(each) for each in operands[4:6]]
    # Only the low six bits of an offset count.
    moves = [integers.signed(each.data << 26) >> 26 for each in offsets]

    def gather(texture: Texture) -> tuple[Value, ...]:
        if site.name == "TextureGatherRaw" and texture.format.size != np.dtype(site.dtype).itemsize:
            machine.run.explain("a raw gather from texels of another size")
            return *[undefined(site.dtype)] * 4, MAPPED
        layer, is_open = place.layers(texture)
        firsts = []
        for box, offset, move in zip(texture.in_texels(0, place.spans(), moves, True), offsets, moves, strict=True):
            is_open = is_open | ~(box[1] - box[0] < 1) | (abs(box[0]) > FARTHEST) | doubted(offset)
            # Vulkan does not wrap it.
            is_open = is_open | (move != integers.signed(offset.data))
            firsts.append(np.floor(np.nan_to_num(box).clip(-(2**16), 2**16)).astype(int).T)
        values = []
        for right, down in ((0, 1), (1, 1), (1, 0), (0, 0)):
            places = [firsts[0][:, :, None] + right, firsts[1][:, None, :] + down]
            indices = texture.indices(0, layer[:, None, None], places).reshape(-1, 4)
            if site.name == "TextureGatherRaw":
                texels = np.ascontiguousarray(texture.texels[indices[:, 0]]).view(f"<u{texture.format.size}")[:, 0]
                raw = Value(texels.astype(site.dtype))
                values.append(forget(is_open | texture.cannot_filter | (indices != indices[:, :1]).any(1), raw))
                continue
            texels = texture.values(indices)
            spans = np.where(is_open[:, None], np.nan, np.stack([texels[0].min(1), texels[-1].max(1)]))
            values.append(_channel(site, texture, texture.or_anywhere(spans), number(operands[6])))
        return *values, MAPPED

    return _with_texture(machine, image, sampler, operands[7] if site.name == "TextureGatherCmp" else None, gather)


@operation("CalculateLOD")
def _calculate(_: Site, machine: Machine, image: Handle, sampler: Handle, *operands: Value) -> Any:
    place = Place(machine, image, operands[:3])
    gradients = place.gradients({})

    def calculate(descriptor: Descriptor, state: Descriptor) -> Value:
        texture = Texture(descriptor, state.resource)
        span = np.where(place.is_open, ANYTHING, _level_of_detail(gradients, texture))
        if not number(operands[3]):
            return forget(~(span[0] > -16), spanning(span, np.float32))
        span = span.clip(0, len(texture.image.levels) - 1)
        if state.resource.filter == "nearest":
            # Vulkan gives the level that it would take.
            span = pair(np.minimum(span[0], np.ceil(span[0] - 0.5)), np.maximum(span[1], np.floor(span[1] + 0.5)))
        return spanning(span, np.float32)

    return machine.through(image, lambda texture: machine.through(sampler, functools.partial(calculate, texture)))
