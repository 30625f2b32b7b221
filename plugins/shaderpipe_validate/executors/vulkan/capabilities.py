"""Refusing, by name, a shader that needs what the adapter lacks. Drivers do not check."""

import math

from shaderpipe.device import RefusedError
from shaderpipe.spirv.features import FEATURES, SHADER_PREFIXED
from shaderpipe_validate.executors.interface import Shader
from shaderpipe_validate.executors.vulkan.api import constant
from shaderpipe_validate.executors.vulkan.context import Context

_ALWAYS = frozenset(
    [
        *["Matrix", "Shader", "InputAttachment", "Sampled1D", "Image1D", "SampledBuffer", "ImageBuffer"],
        *["ImageQuery", "DerivativeControl", "StorageImageExtendedFormats", "DeviceGroup", "ShaderNonUniform"],
    ]
)
_FLOAT_CONTROLS = (
    "DenormPreserve",
    "DenormFlushToZero",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
# A capability or a SPIR-V extension, and the features of which any one allows it. Reflection names just one, and
# leaves out those that only somebody else's translation would use.
_FEATURES = FEATURES | {
    "Int64Atomics": "shaderBufferInt64Atomics shaderSharedInt64Atomics shaderImageInt64Atomics",
    "AtomicFloat32AddEXT": "shaderBufferFloat32AtomicAdd shaderSharedFloat32AtomicAdd",
    "SampleMaskPostDepthCoverage": "VK_EXT_post_depth_coverage",
    "FragmentShadingRateKHR": "pipelineFragmentShadingRate primitiveFragmentShadingRate",
    "UniformAndStorageBuffer8BitAccess": "uniformAndStorageBuffer8BitAccess",
    "StoragePushConstant8": "storagePushConstant8",
    "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
    "GroupNonUniformPartitionedNV": "VK_NV_shader_subgroup_partitioned",
    "GroupNonUniformPartitionedEXT": "VK_NV_shader_subgroup_partitioned",
    "FloatControls2": "shaderFloatControls2",
    "ShaderClockKHR": "VK_KHR_shader_clock",
    "WorkgroupMemoryExplicitLayoutKHR": "workgroupMemoryExplicitLayout",
    "WorkgroupMemoryExplicitLayout16BitAccessKHR": "workgroupMemoryExplicitLayout16BitAccess",
    "RayTraversalPrimitiveCullingKHR": "rayTraversalPrimitiveCulling rayQuery",
    "SPV_KHR_subgroup_uniform_control_flow": "shaderSubgroupUniformControlFlow",
    "SPV_KHR_terminate_invocation": "shaderTerminateInvocation",
}


def _features_for(capability: str) -> list[str]:
    if capability in _FEATURES:
        return _FEATURES[capability].split()
    if capability in SHADER_PREFIXED or capability.endswith(("ArrayDynamicIndexing", "ArrayNonUniformIndexing")):
        return ["shader" + capability]
    if capability in _FLOAT_CONTROLS:
        return [f"shader{capability}Float{bits}" for bits in (32, 16, 64)]
    if capability.startswith("GroupNonUniform"):
        return ["subgroup" + capability.removeprefix("GroupNonUniform")]
    if capability in ("DotProductInputAll", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked"):
        return ["shaderIntegerDotProduct"]
    raise RefusedError(f"the vulkan executor does not enable the capability {capability}")


def stage_bit(stage: str) -> int:
    return constant("SHADER_STAGE", stage, ("_BIT", "_BIT_KHR", "_BIT_EXT"))


def check_shader(context: Context, shader: Shader) -> None:
    if shader.version > (1, 5 + context.has_1_3):
        raise RefusedError(f"{context.adapter.name} does not take SPIR-V {shader.version[0]}.{shader.version[1]}")
    needs = [name for name in shader.capabilities if name not in _ALWAYS]
    for name in needs + [name for name in shader.extensions if name in _FEATURES]:
        features = _features_for(name)
        if context.features.isdisjoint(features):
            context.require(features[0], f"the shader's {name}")
        if name.startswith("GroupNonUniform") and not context.wave_stages & stage_bit(shader.stage):
            raise RefusedError(f"{context.adapter.name} has no wave operations in the {shader.stage} stage")
        if name.startswith("ComputeDerivativeGroup") and shader.stage != "compute":
            context.require("meshAndTaskShaderDerivatives", f"a derivative in the {shader.stage} stage")
    if shader.stage == "compute":
        context.within("maxComputeWorkGroupInvocations", math.prod(shader.group_size))
        for needed, allowed in zip(shader.group_size, context.limits.maxComputeWorkGroupSize, strict=False):
            context.within("maxComputeWorkGroupSize", needed, allowed)
