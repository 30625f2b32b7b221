"""Choosing an adapter, and opening it with every feature that a shader could need."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Literal

from shaderpipe.device import Adapter, RefusedError, UnavailableError
from shaderpipe_validate.executors.vulkan.api import INSTALL_DRIVER, NULL, Commands, Scope, ffi, text, vk

_VULKAN_1_2, _VULKAN_1_3 = (1 << 22 | minor << 12 for minor in (2, 3))
_KINDS: dict[int, Literal["discrete", "integrated", "virtual", "cpu", "other"]] = {
    2: "discrete",
    1: "integrated",
    3: "virtual",
    0: "other",
    4: "cpu",
}
# Each extension that is enabled where present, with its structure of features.
EXTENSIONS = {
    "VK_EXT_robustness2": "Robustness2FeaturesEXT",
    "VK_EXT_fragment_shader_interlock": "FragmentShaderInterlockFeaturesEXT",
    "VK_EXT_mesh_shader": "MeshShaderFeaturesEXT",
    "VK_EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT",
    "VK_EXT_shader_image_atomic_int64": "ShaderImageAtomicInt64FeaturesEXT",
    "VK_EXT_transform_feedback": "TransformFeedbackFeaturesEXT",
    "VK_KHR_acceleration_structure": "AccelerationStructureFeaturesKHR",
    "VK_KHR_fragment_shader_barycentric": "FragmentShaderBarycentricFeaturesKHR",
    "VK_KHR_fragment_shading_rate": "FragmentShadingRateFeaturesKHR",
    "VK_KHR_ray_query": "RayQueryFeaturesKHR",
    "VK_KHR_ray_tracing_pipeline": "RayTracingPipelineFeaturesKHR",
    "VK_KHR_shader_clock": "ShaderClockFeaturesKHR",
    "VK_KHR_shader_subgroup_uniform_control_flow": "ShaderSubgroupUniformControlFlowFeaturesKHR",
    "VK_KHR_workgroup_memory_explicit_layout": "WorkgroupMemoryExplicitLayoutFeaturesKHR",
    "VK_KHR_compute_shader_derivatives": "ComputeShaderDerivativesFeaturesNV",
    "VK_NV_compute_shader_derivatives": "ComputeShaderDerivativesFeaturesNV",
    "VK_EXT_conservative_rasterization": "",
    "VK_EXT_post_depth_coverage": "",
    "VK_EXT_shader_stencil_export": "",
    "VK_EXT_shader_viewport_index_layer": "",
    "VK_KHR_deferred_host_operations": "",
    "VK_KHR_portability_subset": "",
    "VK_NV_shader_subgroup_partitioned": "",
}
_BEFORE_1_3 = {
    "VK_EXT_shader_demote_to_helper_invocation": "ShaderDemoteToHelperInvocationFeatures",
    "VK_KHR_shader_integer_dot_product": "ShaderIntegerDotProductFeatures",
    "VK_KHR_shader_terminate_invocation": "ShaderTerminateInvocationFeatures",
    "VK_KHR_shader_non_semantic_info": "",
}
# Newer than the package's declarations. Each has one feature, and so needs only its structure's number.
_UNDECLARED = {
    "VK_KHR_maintenance8": (1000574000, "maintenance8"),
    "VK_KHR_shader_maximal_reconvergence": (1000434000, "shaderMaximalReconvergence"),
    "VK_KHR_shader_quad_control": (1000235000, "shaderQuadControl"),
    "VK_KHR_shader_float_controls2": (1000528000, "shaderFloatControls2"),
}
# VkPhysicalDeviceComputeShaderDerivativesPropertiesKHR, likewise.
_DERIVATIVE_PROPERTIES = 1000511000
# These cost time or privileges, and no shader needs them.
_UNWANTED = ("CaptureReplay", "MultiDevice", "protectedMemory")
_WAVE_OPERATIONS = ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad")


def listed(command: Callable[..., Any], element: str, *arguments: Any) -> Any:
    """The array that a Vulkan command enumerates."""
    count = ffi.new("uint32_t*")
    command(*arguments, count, NULL)
    items = ffi.new(f"{element}[]", count[0])
    command(*arguments, count, items)
    return items


class Context:
    """An open device. `features` names its features, its extensions and its wave operations."""

    def __init__(self) -> None:
        self.scope = Scope()
        try:
            self._open_instance()
            self._choose_adapter()
            self._open_device()
        except RefusedError as error:
            self.scope.close()
            raise UnavailableError(f"Vulkan cannot start: {error.message}", hint=INSTALL_DRIVER) from error

    def wants(self, name: str) -> bool:
        """Whether to enable a feature or an extension that the adapter has."""
        return not any(part in name for part in _UNWANTED)

    def _open_instance(self) -> None:
        find = vk.vkGetInstanceProcAddr
        loader = Commands(lambda name: find(NULL, name))
        offered = listed(loader.EnumerateInstanceExtensionProperties, "VkExtensionProperties", NULL)
        # Without this the loader hides MoltenVK.
        wanted = [b"VK_KHR_portability_enumeration"]
        names = [name for name in wanted if any(ffi.string(item.extensionName) == name for item in offered)]
        info = self.scope.new(
            "InstanceCreateInfo",
            flags=len(names),
            pApplicationInfo=self.scope.new("ApplicationInfo", pApplicationName=b"shaderpipe", apiVersion=_VULKAN_1_3),
            enabledExtensionCount=len(names),
            ppEnabledExtensionNames=names,
        )
        handle = ffi.new("VkInstance*")
        loader.CreateInstance(info, NULL, handle)
        self.instance = handle[0]
        self.call = Commands(lambda name: find(self.instance, name))
        self.scope.defer(self.call.DestroyInstance, self.instance, NULL)

    def properties(self, name: str, physical: Any = None) -> Any:
        """The structure VkPhysicalDevice`name`, filled in."""
        inner = self.scope.new("PhysicalDevice" + name) if name else NULL
        outer = self.scope.new("PhysicalDeviceProperties2", pNext=inner)
        self.call.GetPhysicalDeviceProperties2(physical or self.physical, outer)
        return inner if name else outer.properties

    def _describe(self, physical: Any) -> Adapter:
        basic, driver = self.properties("", physical), self.properties("DriverProperties", physical)
        wave_size = self.properties("SubgroupProperties", physical).subgroupSize
        version = f"{text(driver.driverName)} {text(driver.driverInfo)}"
        return Adapter("vulkan", text(basic.deviceName), _KINDS.get(basic.deviceType, "other"), version, wave_size)

    def _choose_adapter(self) -> None:
        found = listed(self.call.EnumeratePhysicalDevices, "VkPhysicalDevice", self.instance)
        usable = [(self._describe(one), one) for one in found if self.properties("", one).apiVersion >= _VULKAN_1_2]
        usable.sort(key=lambda pair: list(_KINDS.values()).index(pair[0].kind))
        self.adapters = [adapter for adapter, _ in usable]
        wanted = os.environ.get("SHADERPIPE_ADAPTER", "")
        matching = [pair for pair in usable if wanted.lower() in pair[0].name.lower()]
        if not matching:
            raise RefusedError("no adapter has Vulkan 1.2" + (f" and {wanted!r} in its name" if wanted else ""))
        self.adapter, self.physical = matching[0]
        basic = self.properties("")
        self.limits = basic.limits
        self.has_1_3 = bool(basic.apiVersion >= _VULKAN_1_3)
        self.memory = ffi.new("VkPhysicalDeviceMemoryProperties*")
        self.call.GetPhysicalDeviceMemoryProperties(self.physical, self.memory)

    def _open_device(self) -> None:
        families = listed(self.call.GetPhysicalDeviceQueueFamilyProperties, "VkQueueFamilyProperties", self.physical)
        computing = [n for n, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]
        self.family = max(computing, key=lambda n: families[n].queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
        self.can_draw = bool(families[self.family].queueFlags & vk.VK_QUEUE_GRAPHICS_BIT)
        self.timestamp_bits = int(families[self.family].timestampValidBits)
        offered = listed(self.call.EnumerateDeviceExtensionProperties, "VkExtensionProperties", self.physical, NULL)
        known = EXTENSIONS | ({} if self.has_1_3 else _BEFORE_1_3) | dict.fromkeys(_UNDECLARED, "")
        extensions = sorted(filter(self.wants, {text(item.extensionName) for item in offered} & known.keys()))
        self.features = set(extensions) | self._shader_properties()
        if "VK_KHR_compute_shader_derivatives" in extensions and self._has_mesh_derivatives():
            self.features.add("meshAndTaskShaderDerivatives")
        if self.has_1_3:
            self.features.add("VK_KHR_shader_non_semantic_info")
        queue = self.scope.new(
            "DeviceQueueCreateInfo", queueFamilyIndex=self.family, queueCount=1, pQueuePriorities=[1]
        )
        info = self.scope.new(
            "DeviceCreateInfo",
            pNext=self._feature_chain({known[name] for name in extensions} - {""}, extensions),
            queueCreateInfoCount=1,
            pQueueCreateInfos=queue,
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=[name.encode() for name in extensions],
        )
        device, handle = ffi.new("VkDevice*"), ffi.new("VkQueue*")
        self.call.CreateDevice(self.physical, info, NULL, device)
        self.device = device[0]
        self.scope.defer(self.call.DestroyDevice, self.device, NULL)
        self.call.GetDeviceQueue(self.device, self.family, 0, handle)
        self.queue = handle[0]

    def _shader_properties(self) -> set[str]:
        waves, floats = self.properties("SubgroupProperties"), self.properties("FloatControlsProperties")
        self.wave_stages = int(waves.supportedStages)
        found = {f"subgroup{name}" for bit, name in enumerate(_WAVE_OPERATIONS) if waves.supportedOperations >> bit & 1}
        return found | {name for name in dir(floats) if name.startswith("shader") and getattr(floats, name)}

    def _has_mesh_derivatives(self) -> bool:
        inner = self.scope.new("PhysicalDeviceShaderDrawParametersFeatures", sType=_DERIVATIVE_PROPERTIES)
        self.call.GetPhysicalDeviceProperties2(self.physical, self.scope.new("PhysicalDeviceProperties2", pNext=inner))
        return bool(inner.shaderDrawParameters)

    def _feature_chain(self, names: set[str], extensions: list[str]) -> Any:
        core = ["Vulkan11Features", "Vulkan12Features", "Vulkan13Features"][: 2 + self.has_1_3]
        declared = [self.scope.new("PhysicalDevice" + name) for name in [*core, *sorted(names)]]
        undeclared = {
            feature: self.scope.new("PhysicalDeviceShaderDrawParametersFeatures", sType=number)
            for extension, (number, feature) in _UNDECLARED.items()
            if extension in extensions
        }
        head = self.scope.new("PhysicalDeviceFeatures2")
        for structure in [*declared, *undeclared.values()]:
            structure.pNext, head.pNext = head.pNext, structure
        self.call.GetPhysicalDeviceFeatures2(self.physical, head)
        for structure in [head.features, *declared]:
            for name in set(dir(structure)) - {"sType", "pNext"}:
                if not self.wants(name):
                    setattr(structure, name, 0)
                elif getattr(structure, name):
                    self.features.add(name)
        self.features.update(name for name, structure in undeclared.items() if structure.shaderDrawParameters)
        return head

    def require(self, feature: str, purpose: str) -> None:
        if feature not in self.features:
            raise RefusedError(f"{self.adapter.name} lacks {feature}, which {purpose} needs")

    def within(self, limit: str, needed: int, allowed: int | None = None) -> None:
        allowed = getattr(self.limits, limit) if allowed is None else allowed
        if needed > allowed:
            raise RefusedError(f"{self.adapter.name} has a {limit} of {allowed}, and {needed} is needed")


class Run(Scope):
    """The Vulkan objects of one piece of work."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.call = context.call
        self.device = context.device

    def create(self, kind: str, suffix: str = "", /, **fields: Any) -> Any:
        """vkCreate`kind`, to be destroyed with this scope."""
        handle = ffi.new(f"Vk{kind}{suffix}*")
        info = self.new(f"{kind}CreateInfo{suffix}", **fields)
        getattr(self.call, f"Create{kind}{suffix}")(self.device, info, NULL, handle)
        self.defer(getattr(self.call, f"Destroy{kind}{suffix}"), self.device, handle[0], NULL)
        return handle[0]

    def pipeline(self, command: Callable[..., Any], info: Any, *before: Any) -> Any:
        handle = ffi.new("VkPipeline*")
        command(self.device, *before, NULL, 1, info, NULL, handle)
        self.defer(self.call.DestroyPipeline, self.device, handle[0], NULL)
        return handle[0]

    def barrier(self, commands: Any, images: list[Any] | None = None) -> None:
        """Order everything before against everything after."""
        everything, access = (
            vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
        )
        memory = self.new("MemoryBarrier", srcAccessMask=access, dstAccessMask=access)
        layouts = self.array("VkImageMemoryBarrier", images or [])
        after = everything | vk.VK_PIPELINE_STAGE_HOST_BIT
        self.call.CmdPipelineBarrier(commands, everything, after, 0, 1, memory, 0, NULL, len(images or []), layouts)

    def record(self, *steps: Callable[[Any], Any]) -> Any:
        """A command buffer of `steps`, each of which waits for the one before."""
        pool = self.create("CommandPool", queueFamilyIndex=self.context.family)
        handle = ffi.new("VkCommandBuffer*")
        info = self.new("CommandBufferAllocateInfo", commandPool=pool, commandBufferCount=1)
        self.call.AllocateCommandBuffers(self.device, info, handle)
        self.call.BeginCommandBuffer(handle[0], self.new("CommandBufferBeginInfo"))
        for step in steps:
            step(handle[0])
            self.barrier(handle[0])
        self.call.EndCommandBuffer(handle[0])
        return handle[0]

    def submit(self, commands: Any) -> None:
        info = self.new("SubmitInfo", commandBufferCount=1, pCommandBuffers=[commands])
        self.call.QueueSubmit(self.context.queue, 1, info, NULL)
        self.call.QueueWaitIdle(self.context.queue)
