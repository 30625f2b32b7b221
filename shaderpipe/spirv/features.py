"""The Vulkan device features that a module needs, after the specification's "SPIR-V Environment" appendix."""

from __future__ import annotations

from typing import Final

from shaderpipe.reflection import Reflection

__all__ = ["FEATURES", "SHADER_PREFIXED", "vulkan_features"]

# Their feature is "shader" and their own name.
SHADER_PREFIXED: Final = frozenset(
    """Float64 Float16 Int64 Int16 Int8 ClipDistance CullDistance ImageGatherExtended StorageImageMultisample
    StorageImageExtendedFormats StorageImageReadWithoutFormat StorageImageWriteWithoutFormat DrawParameters
    DemoteToHelperInvocation UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing
    StorageBufferArrayDynamicIndexing StorageImageArrayDynamicIndexing UniformTexelBufferArrayDynamicIndexing
    StorageTexelBufferArrayDynamicIndexing UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing
    StorageBufferArrayNonUniformIndexing StorageImageArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayNonUniformIndexing""".split()  # noqa: SIM905
)
FEATURES: Final = {
    "Geometry": "geometryShader",
    "Tessellation": "tessellationShader",
    "GeometryPointSize": "shaderTessellationAndGeometryPointSize",
    "TessellationPointSize": "shaderTessellationAndGeometryPointSize",
    "GeometryStreams": "geometryStreams",
    "TransformFeedback": "transformFeedback",
    "Int64Atomics": "shaderBufferInt64Atomics",
    "Int64ImageEXT": "shaderImageInt64Atomics",
    "ImageCubeArray": "imageCubeArray",
    "SampledCubeArray": "imageCubeArray",
    "ImageMSArray": "shaderStorageImageMultisample",
    "SampleRateShading": "sampleRateShading",
    "InterpolationFunction": "sampleRateShading",
    "SparseResidency": "shaderResourceResidency",
    "MinLod": "shaderResourceMinLod",
    "MultiViewport": "multiViewport",
    "MultiView": "multiview",
    "ShaderLayer": "shaderOutputLayer",
    "ShaderViewportIndex": "shaderOutputViewportIndex",
    "ShaderViewportIndexLayerEXT": "VK_EXT_shader_viewport_index_layer",
    "StencilExportEXT": "VK_EXT_shader_stencil_export",
    "FragmentFullyCoveredEXT": "VK_EXT_conservative_rasterization",
    "GroupNonUniformPartitionedEXT": "shaderSubgroupPartitioned",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "UniformAndStorageBuffer16BitAccess": "uniformAndStorageBuffer16BitAccess",
    "StoragePushConstant16": "storagePushConstant16",
    "StorageInputOutput16": "storageInputOutput16",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "RuntimeDescriptorArray": "runtimeDescriptorArray",
    "VariablePointers": "variablePointers",
    "VariablePointersStorageBuffer": "variablePointersStorageBuffer",
    "PhysicalStorageBufferAddresses": "bufferDeviceAddress",
    "VulkanMemoryModel": "vulkanMemoryModel",
    "DotProduct": "shaderIntegerDotProduct",
    "FragmentBarycentricKHR": "fragmentShaderBarycentric",
    "FragmentShadingRateKHR": "VK_KHR_fragment_shading_rate",
    "FragmentShaderPixelInterlockEXT": "fragmentShaderPixelInterlock",
    "FragmentShaderSampleInterlockEXT": "fragmentShaderSampleInterlock",
    "ComputeDerivativeGroupQuadsKHR": "computeDerivativeGroupQuads",
    "ComputeDerivativeGroupLinearKHR": "computeDerivativeGroupLinear",
    "QuadControlKHR": "shaderQuadControl",
    "MeshShadingEXT": "meshShader",
    "RayTracingKHR": "rayTracingPipeline",
    "RayQueryKHR": "rayQuery",
    "RayTraversalPrimitiveCullingKHR": "rayTraversalPrimitiveCulling",
    "RayTracingOpacityMicromapEXT": "VK_EXT_opacity_micromap",
    "ShaderInvocationReorderEXT": "rayTracingInvocationReorder",
    "SPV_KHR_non_semantic_info": "VK_KHR_shader_non_semantic_info",
    "SPV_KHR_maximal_reconvergence": "shaderMaximalReconvergence",
    "SPV_NV_compute_shader_derivatives": "VK_NV_compute_shader_derivatives",
}
# What a feature cannot be enabled or used without.
_IMPLIED: Final[dict[str, tuple[str, ...]]] = {
    "rayQuery": ("accelerationStructure", "bufferDeviceAddress"),
    "rayTracingPipeline": ("accelerationStructure", "bufferDeviceAddress"),
    "geometryStreams": ("transformFeedback",),
    "VK_EXT_shader_viewport_index_layer": ("shaderOutputLayer", "shaderOutputViewportIndex"),
    "variablePointers": ("variablePointersStorageBuffer",),
    "robustBufferAccess2": ("robustBufferAccess",),
}
# What a capability needs besides, by stage.
_IN_STAGE: Final[dict[tuple[str, str], tuple[str, ...]]] = {
    # A stage's own capability is not declared where another implies it.
    ("Shader", "geometry"): ("geometryShader",),
    ("Shader", "hull"): ("tessellationShader",),
    ("Shader", "domain"): ("tessellationShader",),
    ("Shader", "amplification"): ("taskShader",),
    ("MultiView", "geometry"): ("multiviewGeometryShader",),
    ("MultiView", "hull"): ("multiviewTessellationShader",),
    ("MultiView", "domain"): ("multiviewTessellationShader",),
    ("MultiView", "mesh"): ("multiviewMeshShader",),
    ("FragmentShadingRateKHR", "pixel"): ("pipelineFragmentShadingRate",),
    ("FragmentShadingRateKHR", "vertex"): ("primitiveFragmentShadingRate",),
    ("FragmentShadingRateKHR", "geometry"): ("primitiveFragmentShadingRate",),
    ("FragmentShadingRateKHR", "mesh"): ("primitiveFragmentShadingRate", "primitiveFragmentShadingRateMeshShader"),
}
_STORES: Final = {
    "pixel": "fragmentStoresAndAtomics",
    "vertex": "vertexPipelineStoresAndAtomics",
    "geometry": "vertexPipelineStoresAndAtomics",
    "hull": "vertexPipelineStoresAndAtomics",
    "domain": "vertexPipelineStoresAndAtomics",
}


def vulkan_features(reflection: Reflection, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Feature names, or an extension's where it has no feature, for these capabilities and SPIR-V extensions."""
    features = {f"shader{name}" for name in declared if name in SHADER_PREFIXED}
    features.update([FEATURES[name] for name in declared if name in FEATURES])
    features.update(reflection.features)
    if reflection.stage in _STORES and any(resource.writable for resource in reflection.resources):
        features.add(_STORES[reflection.stage])
    if reflection.wave_sizes:
        features.add("subgroupSizeControl")
    for name in declared:
        features.update(_IN_STAGE.get((name, reflection.stage), ()))
    for name in list(features):
        features.update(_IMPLIED.get(name, ()))
    return tuple(sorted(features))
