"""What the host needs to make a WebGPU pipeline. Layout entries, attributes and limits are in WebGPU's own terms."""

from __future__ import annotations

from typing import Any, Final

from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst
from shaderpipe.ir.spv import BuiltIn, Decoration
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.printer.entry import Entry
from shaderpipe_wgsl.printer.resources import Declared
from shaderpipe_wgsl.printer.shader import Shader
from shaderpipe_wgsl.sizes import count_of

_DEFAULT_LIMITS: Final = {
    "maxBindGroups": 4,
    "maxBindingsPerBindGroup": 1000,
    "maxSampledTexturesPerShaderStage": 16,
    "maxSamplersPerShaderStage": 16,
    "maxStorageBuffersPerShaderStage": 8,
    "maxStorageTexturesPerShaderStage": 4,
    "maxUniformBuffersPerShaderStage": 12,
    "maxUniformBufferBindingSize": 65536,
    "maxVertexAttributes": 16,
    "maxInterStageShaderVariables": 16,
    "maxColorAttachments": 8,
    "maxComputeWorkgroupStorageSize": 16384,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupSizeX": 256,
    "maxComputeWorkgroupSizeY": 256,
    "maxComputeWorkgroupSizeZ": 64,
}
_COUNTED: Final = {"texture": "SampledTextures", "sampler": "Samplers", "storageTexture": "StorageTextures"}
_INTER_STAGE: Final = (
    "front_facing",
    "sample_index",
    "sample_mask",
    "primitive_index",
    "subgroup_invocation_id",
    "subgroup_size",
)
_NUMBERS: Final = {"f": "float", "h": "float", "u": "uint", "i": "sint"}


def set_slots(resources: list[Declared]) -> None:
    """An array's slot is its first element's, and lists the bindings of those that are used."""
    arrays: dict[Binding, list[Declared]] = {}
    for each in resources:
        slot: dict[str, Any] = {"group": each.group, "binding": each.number, "name": each.name}
        if "storageTexture" in each.layout or each.binding.resource.kind == "typed-buffer":
            slot["format"] = each.layout.get("storageTexture", {}).get("format", each.binding.format)
        for binding in [each.binding, *each.sharers]:
            binding.slots["wgsl"] = slot
        if each.binding.element is not None:
            arrays.setdefault(each.binding.origin or each.binding, []).append(each)
    for elements in arrays.values():
        listed = [{"index": each.binding.element, "binding": each.number, "name": each.name} for each in elements]
        slot = {**elements[0].binding.slots["wgsl"], "elements": listed}
        for each in elements:
            each.binding.slots["wgsl"] = slot


def describe(
    shader: Shader, entry: Entry, name: str, resources: list[Declared], group_size: list[int], shared_bytes: int
) -> dict[str, Any]:
    groups = sorted({each.group for each in resources})
    attributes: list[dict[str, Any]] = []
    stride = 0
    for variable in _located(entry.inputs) if shader.stage == "vertex" else []:
        type = variable.result_type.ref(1)
        # A format of 32 bits feeds any width.
        format = f"{_NUMBERS[shader.types.kind(type)]}32x{length_of(type)}".removesuffix("x1")
        attributes.append(
            {"shaderLocation": variable.decoration(Decoration.Location), "format": format, "offset": stride}
        )
        stride += 4 * length_of(type)
    needs = _resource_limits(resources) | _stage_limits(shader, entry, group_size, shared_bytes)
    return {
        "entry_point": name,
        "bind_groups": [
            {"group": group, "entries": [each.layout for each in resources if each.group == group]} for group in groups
        ],
        "vertex_buffer": {"arrayStride": stride, "attributes": attributes} if attributes else None,
        "bounds": shader.bounds,
        "features": sorted(shader.features.used),
        "language_features": sorted(shader.features.language),
        "limits": {limit: needs[limit] for limit, default in _DEFAULT_LIMITS.items() if needs.get(limit, 0) > default},
    }


def _located(variables: list[Inst]) -> list[Inst]:
    return [each for each in variables if each.decoration(Decoration.BuiltIn) is None]


def _locations(variables: list[Inst]) -> int:
    return max([(each.decoration(Decoration.Location) or 0) + 1 for each in _located(variables)], default=0)


def _resource_limits(resources: list[Declared]) -> dict[str, int]:
    needs = {
        "maxBindGroups": max([each.group + 1 for each in resources], default=0),
        "maxBindingsPerBindGroup": max([each.number + 1 for each in resources], default=0),
    }
    for each in resources:
        buffer = each.layout.get("buffer")
        if buffer is None:
            counted = next(iter([_COUNTED[key] for key in each.layout if key in _COUNTED]))
        elif buffer["type"] == "uniform":
            counted = "UniformBuffers"
            needs["maxUniformBufferBindingSize"] = max(
                needs.get("maxUniformBufferBindingSize", 0), buffer["minBindingSize"]
            )
        else:
            counted = "StorageBuffers"
        needs[f"max{counted}PerShaderStage"] = needs.get(f"max{counted}PerShaderStage", 0) + 1
    return needs


def _stage_limits(shader: Shader, entry: Entry, size: list[int], shared_bytes: int) -> dict[str, int]:
    if shader.stage == "compute":
        needs = {f"maxComputeWorkgroupSize{'XYZ'[axis]}": size[axis] for axis in range(3)}
        needs["maxComputeInvocationsPerWorkgroup"] = size[0] * size[1] * size[2]
        return needs | {"maxComputeWorkgroupStorageSize": shared_bytes}
    if shader.stage == "pixel":
        count = len(_located(entry.inputs)) + len([name for name in entry.builtins if name in _INTER_STAGE])
        between = max(count, _locations(entry.inputs))
        return {"maxInterStageShaderVariables": between, "maxColorAttachments": _locations(entry.outputs)}
    clipped = [each for each in entry.outputs if each.decoration(Decoration.BuiltIn) == BuiltIn.ClipDistance]
    between = _locations(entry.outputs) + sum([(count_of(each.result_type.ref(1)) + 3) // 4 for each in clipped])
    return {"maxInterStageShaderVariables": between, "maxVertexAttributes": _locations(entry.inputs)}
