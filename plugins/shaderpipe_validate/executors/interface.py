"""What a SPIR-V module asks of a device, and whether a piece of work supplies it.

A driver that meets a missing or mistyped descriptor crashes or computes nonsense, so executors check first.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from shaderpipe.analysis.uses import reached_from
from shaderpipe.device import Buffer, DeviceError, Image, Resource, Sampler, Slot, Stage, Work, texel_size
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import descriptor_type, group_size, peel_arrays, resource_variables
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import Decoration
from shaderpipe.spirv.reader import read_spirv

_MAGIC = b"\x03\x02\x23\x07"
_DIMENSIONS = {0: "1d", 1: "2d", 2: "3d", 3: "cube"}
_STAGES = {
    0: "vertex",
    1: "tessellation_control",
    2: "tessellation_evaluation",
    3: "geometry",
    4: "fragment",
    5: "compute",
    5313: "raygen",
    5314: "intersection",
    5315: "any_hit",
    5316: "closest_hit",
    5317: "miss",
    5318: "callable",
    5364: "task",
    5365: "mesh",
}
RAY_STAGES = frozenset(["raygen", "intersection", "any_hit", "closest_hit", "miss", "callable"])
# Work comes in rounds of the same few shaders.
_REMEMBERED_SHADERS = 16
_WITH_SAMPLER = " with its sampler"


class Descriptor(NamedTuple):
    slot: Slot
    # As `describe` words it.
    kind: str
    # 0 for an array with no stated length.
    length: int


class Shader(NamedTuple):
    spirv: bytes
    entry: str
    stage: str
    version: tuple[int, int]
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    # Only those that the code uses.
    descriptors: tuple[Descriptor, ...]
    uses_push_constants: bool
    group_size: tuple[int, ...]


def describe(resource: Resource) -> str:
    if isinstance(resource, Buffer):
        return resource.kind.replace("_", " ") + " buffer"
    if isinstance(resource, Image):
        return _image_kind(resource.dimension, resource.samples > 1, resource.storage)
    return "sampler" if isinstance(resource, Sampler) else "acceleration structure"


def elements(bound: Resource | list[Resource]) -> list[Resource]:
    return bound if isinstance(bound, list) else [bound]


def level_size(image: Image, level: int) -> tuple[int, int, int]:
    width, height, depth = (max(1, extent >> level) for extent in image.size)
    return width, height, depth


def checked_shaders(work: Work) -> list[Shader]:
    """The stages of `work`, once it is known to be complete and consistent."""
    shaders = list(map(_shader, work.stages))
    stages = [shader.stage for shader in shaders]
    if work.draw is None:
        whole = stages == ["compute"] or (stages.count("raygen") == 1 and RAY_STAGES.issuperset(stages))
    else:
        distinct = set(stages) - RAY_STAGES - {"compute"}
        whole = ("vertex" in stages) != ("mesh" in stages) and len(distinct) == len(stages)
    if not whole:
        raise DeviceError(f"the stages [{', '.join(stages)}] do not make a {'draw' if work.draw else 'dispatch'}")
    for slot, bound in work.resources.items():
        if len({_family(describe(resource)) for resource in elements(bound)}) != 1:
            raise DeviceError(f"{_place(slot)} needs one or more resources, all of one kind")
        for resource in elements(bound):
            _check_size(slot, resource)
    for shader in shaders:
        _check_supplied(shader, work)
    return shaders


def _serves_as(resource: Resource) -> list[str]:
    kind = describe(resource)
    return [kind, "sampler", kind + _WITH_SAMPLER] if isinstance(resource, Image) and resource.sampler else [kind]


def _family(kind: str) -> str:
    return " ".join(kind.split()[-2:]) if kind.endswith("image") else kind


def _place(slot: Slot) -> str:
    return f"set {slot[0]}, binding {slot[1]}"


def _check_size(slot: Slot, resource: Resource) -> None:
    if isinstance(resource, Buffer) and not resource.data:
        raise DeviceError(f"the buffer at {_place(slot)} is empty")
    if isinstance(resource, Image):
        if not 1 <= len(resource.levels) <= max(resource.size).bit_length():
            raise DeviceError(f"the image at {_place(slot)} cannot have {len(resource.levels)} levels")
        for level, data in enumerate(resource.levels):
            width, height, depth = level_size(resource, level)
            needed = width * height * depth * resource.layers * texel_size(resource.format)
            if len(data) != needed:
                raise DeviceError(f"level {level} of the image at {_place(slot)} has {len(data)} bytes, not {needed}")


def _check_supplied(shader: Shader, work: Work) -> None:
    if shader.uses_push_constants and not work.push_constants:
        raise DeviceError(f"the {shader.stage} shader reads push constants, and none were given")
    for descriptor in shader.descriptors:
        wanted = f"the {shader.stage} shader uses a {descriptor.kind} at {_place(descriptor.slot)}"
        if descriptor.slot not in work.resources:
            raise DeviceError(f"{wanted}, and nothing is bound there")
        given = elements(work.resources[descriptor.slot])
        # The images in an array may differ in shape, and a variable need only suit those that it is indexed at.
        if not any(descriptor.kind in _serves_as(each) for each in given):
            raise DeviceError(f"{wanted}, and a {describe(given[0])} is bound there")
        if len(given) < descriptor.length:
            raise DeviceError(f"{wanted}, in an array of {descriptor.length}, and only {len(given)} are bound")


def _image_kind(dimension: str, multisampled: bool, storage: bool) -> str:
    return f"{'multisampled ' * multisampled}{dimension} {'storage' if storage else 'sampled'} image"


@functools.lru_cache(_REMEMBERED_SHADERS)
def _shader(stage: Stage) -> Shader:
    if stage.spirv[:4] != _MAGIC or len(stage.spirv) % 4 or len(stage.spirv) < 20:
        raise DeviceError("the shader is not little-endian SPIR-V")
    try:
        module = read_spirv(stage.spirv)
    except InputError as error:
        raise DeviceError(f"the SPIR-V is damaged: {error.message}", hint="Run spirv-val on it.") from error
    entries = [entry for entry in module.entry_points if stage.entry in (None, entry.name)]
    if len(entries) != 1:
        named = "" if stage.entry is None else f" named {stage.entry!r}"
        raise DeviceError(f"the SPIR-V has {len(entries)} entry points{named}, and one is needed")
    if entries[0].model not in _STAGES:
        raise DeviceError(f"execution model {entries[0].model} cannot be run")
    reached, names = reached_from(entries[0].function), ENUMERANTS["Capability"]
    used = [variable for variable in resource_variables(module) if variable in reached]
    return Shader(
        stage.spirv,
        entries[0].name,
        _STAGES[entries[0].model],
        (stage.spirv[6], stage.spirv[5]),
        tuple(names[number][0] if number in names else str(number) for number in module.capabilities),
        tuple(module.extensions),
        tuple(_descriptor(variable) for variable in used if variable.decoration(Decoration.Binding) is not None),
        "push" in map(descriptor_type, used),
        group_size(module, entries[0].function),
    )


def _descriptor(variable: Inst) -> Descriptor:
    kind, (type, dimensions, _) = descriptor_type(variable), peel_arrays(variable.result_type.ref(1))
    if kind in ("image", "storage_image", "combined"):
        image = type.ref(0) if type.op == Op.TypeSampledImage else type
        shape = _DIMENSIONS.get(image.literal(1), "subpass") + "_array" * image.literal(3)
        kind = _image_kind(shape, bool(image.literal(4)), kind == "storage_image") + _WITH_SAMPLER * (image is not type)
    elif kind != "sampler":
        kind = "acceleration structure" if kind == "scene" else kind.replace("_", " ") + " buffer"
    slot = variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0
    return Descriptor(slot, kind, dimensions[0] if dimensions else 1)
