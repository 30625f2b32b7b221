"""Loads and stores of single texels, in typed buffers and textures, and the sizes of resources."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe.device import Image
from shaderpipe_dxil.program import resources
from shaderpipe_validate.reference import integers
from shaderpipe_validate.reference.descriptors import Descriptor, Handle, View
from shaderpipe_validate.reference.formats import texel_format
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.memory import Address, locate
from shaderpipe_validate.reference.model import UnsupportedError
from shaderpipe_validate.reference.operations.table import Site, number, operation
from shaderpipe_validate.reference.values import Value, constant, doubted, forget, merge, undefined

# The status of an access. Every resource here is resident.
MAPPED = constant(1)
# For each shape of texture: its axes, and whether it has layers.
AXES = {
    resources.TEXTURE_1D: (1, False),
    resources.TEXTURE_1D_ARRAY: (1, True),
    resources.TEXTURE_2D: (2, False),
    resources.TEXTURE_2D_ARRAY: (2, True),
    resources.TEXTURE_2D_MS: (2, False),
    resources.TEXTURE_2D_MS_ARRAY: (2, True),
    resources.TEXTURE_3D: (3, False),
    resources.TEXTURE_CUBE: (2, False),
    resources.TEXTURE_CUBE_ARRAY: (2, True),
}
_MULTISAMPLED = (resources.TEXTURE_2D_MS, resources.TEXTURE_2D_MS_ARRAY)
# Direct3D's standard patterns, in sixteenths of a pixel from its centre.
_SAMPLE_POSITIONS = {
    1: [(0, 0)],
    2: [(4, 4), (-4, -4)],
    4: [(-2, -6), (6, -2), (-6, 2), (2, 6)],
    8: [(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)],
}


def extent_of(image: Image, level: int) -> list[int]:
    return [max(1, side >> level) for side in image.size]


def address_of(machine: Machine, descriptor: Descriptor, view: View, place: list[Value], level: int) -> Address:
    resource = descriptor.resource
    size = texel_format(resource.format).size
    if isinstance(resource, Image):
        (axes, has_layers), extent = AXES[view.shape], extent_of(resource, level)
        terms = [(place[axis], size * math.prod(extent[:axis]), extent[axis]) for axis in range(axes)]
        terms += [(place[axes], size * math.prod(extent), resource.layers)] if has_layers else []
        address = locate(*terms).plus(sum(map(len, resource.levels[:level])))
    else:
        address = locate((place[0], size, len(resource.data) // size))
    if not machine.run.freedom.robust:
        machine.explain(~address.inside, f"an access outside {descriptor.memory.name}")
        address.loose = ~address.inside
    return address


def load(site: Site, machine: Machine, handle: Handle, place: list[Value], level: Value) -> Any:
    def from_level(descriptor: Descriptor, at: int) -> tuple[Value, ...]:
        format = texel_format(descriptor.resource.format)
        address = address_of(machine, descriptor, handle.view, place, at)
        values = [constant(channel == 3, site.dtype) for channel in range(4)]
        for offset, letter in enumerate(format.channels):
            if (channel := "rgba".index(letter)) in site.members:
                stored = descriptor.memory.load(machine, address.plus(offset * format.unit), format.stored)
                values[channel] = format.decode(stored, site.dtype, site.native)
        return tuple(values)

    def from_any_level(descriptor: Descriptor) -> Any:
        image = descriptor.resource
        if not isinstance(image, Image) or handle.view.writable:
            return (*from_level(descriptor, 0), MAPPED)
        if handle.view.shape in _MULTISAMPLED:
            # Every sample of the image holds its first texel.
            inside = address_of(machine, descriptor, handle.view, place, 0)
            is_open = ~inside.inside | (level.data >= image.samples) | doubted(level)
            is_open = is_open | (False if inside.low is None else inside.low <= inside.high)
            return (*(forget(is_open, each) for each in first_texel(site, machine, descriptor)), MAPPED)
        # Outside the levels, the alpha of a format that has none is 0 in Direct3D and 1 in Vulkan.
        has_alpha = "a" in texel_format(image.format).channels
        values = (*[constant(0, site.dtype)] * 3, constant(0, site.dtype) if has_alpha else undefined(site.dtype))
        for at in range(len(image.levels)):
            if (here := level.data == at).any():
                values = from_level(descriptor, at) if here.all() else merge(here, from_level(descriptor, at), values)
        is_open = doubted(level) | (level.data >= len(image.levels)) & (not machine.run.freedom.robust)
        return (*(forget(is_open, each) for each in values), MAPPED)

    return machine.through(handle, from_any_level)


def first_texel(site: Site, machine: Machine, descriptor: Descriptor) -> list[Value]:
    format = texel_format(descriptor.resource.format)
    values = [constant(channel == 3, site.dtype) for channel in range(4)]
    for offset, letter in enumerate(format.channels):
        stored = descriptor.memory.get(np.array([offset]), format.stored)
        values["rgba".index(letter)] = format.decode(stored, site.dtype, site.native)
    return values


def store(machine: Machine, handle: Handle, place: list[Value], values: dict[int, Value]) -> None:
    def into(descriptor: Descriptor) -> None:
        format = texel_format(descriptor.resource.format)
        address = address_of(machine, descriptor, handle.view, place, 0)
        for offset, letter in enumerate(format.channels):
            value = values.get("rgba".index(letter))
            stored = undefined(format.stored) if value is None else format.encode(value)
            descriptor.memory.store(machine, address.plus(offset * format.unit), stored)

    machine.through(handle, into)


def offset_of(offset: Value) -> Value:
    """One that is left out is an undef."""
    return constant(0) if offset.doubt is not None and len(offset.data) == 1 else offset


@operation("TextureLoad")
def _load(site: Site, machine: Machine, handle: Handle, level: Value, *operands: Value) -> Any:
    place = list(operands[:3])
    for axis in range(AXES[handle.view.shape][0] if handle else 0):
        place[axis] = integers.add(place[axis], offset_of(operands[3 + axis]))
    if handle and handle.view.writable and handle.view.shape in _MULTISAMPLED:
        raise UnsupportedError("the reference has no writable multisampled textures")
    return load(site, machine, handle, place, level)


@operation("TextureStore")
def _store(_: Site, machine: Machine, handle: Handle, *operands: Value) -> None:
    values = {at: operands[3 + at] for at in range(4) if number(operands[7]) >> at & 1}
    store(machine, handle, list(operands[:3]), values)


@operation("CheckAccessFullyMapped")
def _is_mapped(_: Site, __: Machine, status: Value) -> Value:
    return integers.equal(status, MAPPED)


@operation("GetDimensions")
def _dimensions(_: Site, machine: Machine, handle: Handle, level: Value) -> Any:
    def measure(descriptor: Descriptor) -> tuple[Value, ...]:
        resource, view, unused = descriptor.resource, handle.view, undefined(np.uint32)
        if not isinstance(resource, Image):
            size = view.size if view.shape == resources.STRUCTURED_BUFFER else 1
            size = texel_format(resource.format).size if view.descriptor_kind.endswith("texel") else size
            return constant(len(resource.data) // size), unused, unused, unused
        (axes, has_layers), has_levels = AXES[view.shape], not view.writable and view.shape not in _MULTISAMPLED
        at = offset_of(level) if has_levels else constant(0)
        sides = [np.maximum(np.uint32(side) >> at.data.clip(0, 31), 1) for side in resource.size[:axes]]
        sides += [np.array([resource.layers // (6 if "cube" in resource.dimension else 1)], np.uint32)] * has_layers
        values = [integers.blind(side * (at.data < len(resource.levels)), at) for side in sides]
        last = resource.samples if view.shape in _MULTISAMPLED else len(resource.levels)
        return *values, *[unused] * (3 - len(values)), constant(last)

    return machine.through(handle, measure)


def sample_position(samples: int, index: Value) -> tuple[Value, ...]:
    """Zeros for a sample that there is not."""
    positions = np.array([*_SAMPLE_POSITIONS[samples], (0, 0)], np.float32) / 16
    return tuple(integers.blind(axis[np.minimum(index.data, samples)], index) for axis in positions.T)


@operation("Texture2DMSGetSamplePosition")
def _sample_position(_: Site, machine: Machine, handle: Handle, index: Value) -> Any:
    return machine.through(handle, lambda descriptor: sample_position(descriptor.resource.samples, index))
