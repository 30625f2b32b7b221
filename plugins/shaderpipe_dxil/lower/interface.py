"""The interface of a shader that has been lowered, in Direct3D's terms."""

from __future__ import annotations

from typing import Final

from shaderpipe import reflection
from shaderpipe.interface.model import Binding, Interface
from shaderpipe_dxil.lower import resources as kinds
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.declarations import descriptor_kind
from shaderpipe_dxil.lower.resources import UAV, Resource
from shaderpipe_dxil.lower.stages.base import Stage
from shaderpipe_dxil.program.metadata import WAVE_RANGE_TAG, WAVE_SIZE_TAG, Shader

# By shape.
_DIMENSIONS: Final = [
    "", "1d", "2d", "2d-ms", "3d", "cube", "1d-array", "2d-array", "2d-ms-array", "cube-array",
]  # fmt: skip


def describe(context: Context, stage: Stage) -> Interface:
    interface = Interface(context.shader.stage, context.entry)
    interface.stated = interface.stated._replace(
        group_size=tuple(context.group_size),
        features=tuple(sorted(dict.fromkeys(context.features))),
        wave_sizes=_wave_sizes(context.shader),
    )
    interface.inputs, interface.outputs = stage.reflect_inputs(), stage.reflect_outputs()
    declarations = context.descriptors.declarations
    for resource in declarations.used:
        interface.bindings.append(Binding(record_of(resource), declarations.variables[resource]))
        if resource.counted:
            counter = declarations.views[resource, 0].variable
            record = reflection.Resource(
                counter.name, "counter", 0, 0, resource.register, resource.space, resource.count, True, 4
            )
            interface.bindings.append(Binding(record, [counter]))
    return interface


def record_of(resource: Resource) -> reflection.Resource:
    kind = _kind(resource)
    return reflection.Resource(
        resource.name,
        kind,
        0,
        0,
        resource.register,
        resource.space,
        resource.count,
        resource.register_class == UAV,
        0 if resource.is_image else resource.size,
        resource.members,
        _DIMENSIONS[resource.shape] if kind == "texture" else "",
        resource.scalar,
        resource.components,
        resource.comparison,
        normalized=resource.normalized,
    )


def _kind(resource: Resource) -> str:
    if resource.is_storage_buffer:
        return "raw-buffer" if resource.shape == kinds.RAW_BUFFER else "structured-buffer"
    return descriptor_kind(resource).removeprefix("storage-")


def _wave_sizes(shader: Shader) -> tuple[int, ...]:
    if shader.properties.has(WAVE_RANGE_TAG):
        node = shader.properties.node(WAVE_RANGE_TAG)
        least, most, preferred = node.integer(0), max(node.integer(0), node.integer(1)), node.integer(2)
        sizes = [1 << power for power in range(2, 8) if least <= 1 << power <= most]
        return tuple([size for size in sizes if size == preferred] + [size for size in sizes if size != preferred])
    return (shader.properties.node(WAVE_SIZE_TAG).integer(0),) if shader.properties.has(WAVE_SIZE_TAG) else ()
