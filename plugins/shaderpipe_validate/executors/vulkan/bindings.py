"""Descriptor sets and push constants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from shaderpipe.device import Buffer, Image, RefusedError, Resource, Sampler, Slot, Work, is_writable, texel_size
from shaderpipe_validate.executors.interface import elements
from shaderpipe_validate.executors.vulkan.api import NULL, constant, ffi, vk
from shaderpipe_validate.executors.vulkan.context import Run
from shaderpipe_validate.executors.vulkan.memory import LAYOUT, Memory
from shaderpipe_validate.executors.vulkan.rays import build_scene

_LIMITS = {
    "maxPerStageDescriptorStorageBuffers": ("storage_buffer",),
    "maxPerStageDescriptorUniformBuffers": ("uniform_buffer",),
    "maxPerStageDescriptorSampledImages": ("sampled_image", "combined_image_sampler", "uniform_texel_buffer"),
    "maxPerStageDescriptorStorageImages": ("storage_image", "storage_texel_buffer"),
    "maxPerStageDescriptorSamplers": ("sampler", "combined_image_sampler"),
}


class _Bound(NamedTuple):
    # The member of VkWriteDescriptorSet that takes `value`.
    field: str
    value: Any
    read: Callable[[], Resource] | None = None


def _descriptor_type(resource: Resource) -> str:
    if isinstance(resource, Buffer):
        return resource.kind + "_buffer"
    if isinstance(resource, Image) and resource.sampler:
        return "combined_image_sampler"
    if isinstance(resource, Image):
        return "storage_image" if resource.storage else "sampled_image"
    return "sampler" if isinstance(resource, Sampler) else "acceleration_structure_khr"


class Bindings:
    def __init__(self, memory: Memory, work: Work, stages: int) -> None:
        self.memory, self.run, self.work, self.stages = memory, memory.run, work, stages
        self._types = {slot: _descriptor_type(elements(bound)[0]) for slot, bound in work.resources.items()}
        self._counts: Counter[str] = Counter()
        for slot, bound in work.resources.items():
            self._counts[self._types[slot]] += len(elements(bound))
        self._set_count = max((slot[0] + 1 for slot in work.resources), default=0)
        self._check_limits()
        # An array is often one read-only resource many times over.
        self._shared: dict[int, _Bound] = {}
        self._bound = {slot: list(map(self._make, elements(bound))) for slot, bound in work.resources.items()}
        self.layout, layouts = self.layouts_in(self.run)
        if layouts:
            self._allocate_sets(layouts)

    def layouts_in(self, run: Run) -> tuple[Any, list[Any]]:
        """A pipeline's layout and those of its sets, which last as long as `run`."""
        layouts = [self._set_layout(run, index) for index in range(self._set_count)]
        push = run.new("PushConstantRange", stageFlags=self.stages, size=len(self.work.push_constants))
        layout = run.create(
            "PipelineLayout",
            setLayoutCount=len(layouts),
            pSetLayouts=layouts,
            pushConstantRangeCount=bool(self.work.push_constants),
            pPushConstantRanges=push,
        )
        return layout, layouts

    def signature(self) -> Hashable:
        """All that the layouts depend on."""
        shapes = tuple((slot, self._types[slot], len(bound)) for slot, bound in self._bound.items())
        return shapes, self.stages, len(self.work.push_constants)

    def _check_limits(self) -> None:
        context = self.run.context
        context.within("maxBoundDescriptorSets", self._set_count)
        context.within("maxPushConstantsSize", len(self.work.push_constants))
        if len(self.work.push_constants) % 4:
            raise RefusedError("push constants must be a whole number of 32-bit words")
        for limit, types in _LIMITS.items():
            context.within(limit, sum(self._counts[name] for name in types))

    def _make(self, resource: Resource) -> _Bound:
        if id(resource) in self._shared:
            return self._shared[id(resource)]
        if isinstance(resource, Buffer):
            bound = self._buffer(resource)
        elif isinstance(resource, Image):
            bound = self._image(resource)
        elif isinstance(resource, Sampler):
            bound = self._sampler(resource)
        else:
            bound = _Bound("pNext", build_scene(self.memory, resource))
        if not is_writable(resource):
            self._shared[id(resource)] = bound
        return bound

    def _buffer(self, source: Buffer) -> _Bound:
        run, size = self.run, len(source.data)
        buffer = self.memory.buffer(source.data, constant("BUFFER_USAGE", source.kind + "_buffer_bit"))
        if source.kind.endswith("texel"):
            format, able = constant("FORMAT", source.format), run.new("FormatProperties")
            run.call.GetPhysicalDeviceFormatProperties(run.context.physical, format, able)
            if not able.bufferFeatures & constant("FORMAT_FEATURE", source.kind + "_buffer_bit"):
                raise RefusedError(f"{run.context.adapter.name} has no {source.kind} buffer of {source.format}")
            run.context.within("maxTexelBufferElements", size // texel_size(source.format))
            view = run.create("BufferView", buffer=buffer, format=format, range=size - size % texel_size(source.format))
            bound = _Bound("pTexelBufferView", view)
        else:
            run.context.within(f"max{source.kind.title()}BufferRange", size)
            bound = _Bound("pBufferInfo", run.new("DescriptorBufferInfo", buffer=buffer, range=size))
        if not is_writable(source):
            return bound
        download = self.memory.read_buffer(buffer, size)
        return bound._replace(read=lambda: source._replace(data=download()))

    def _image(self, source: Image) -> _Bound:
        usage = vk.VK_IMAGE_USAGE_STORAGE_BIT if source.storage else vk.VK_IMAGE_USAGE_SAMPLED_BIT
        image = self.memory.image(source, usage)
        bound = _Bound("pImageInfo", self.run.new("DescriptorImageInfo", imageView=image.view, imageLayout=LAYOUT))
        if source.sampler:
            bound.value.sampler = self._sampler(source.sampler).value.sampler
        if not source.storage:
            return bound
        download = self.memory.read_image(image)
        return bound._replace(read=lambda: source._replace(levels=(download(), *source.levels[1:])))

    def _sampler(self, source: Sampler) -> _Bound:
        sampler = self.run.create(
            "Sampler",
            **dict.fromkeys(["magFilter", "minFilter"], constant("FILTER", source.filter)),
            **{f"addressMode{axis}": constant("SAMPLER_ADDRESS_MODE", source.address) for axis in "UVW"},
            mipmapMode=constant("SAMPLER_MIPMAP_MODE", source.filter),
            compareEnable=source.compare is not None,
            compareOp=constant("COMPARE_OP", source.compare or "never"),
            maxLod=1000.0,
        )
        return _Bound("pImageInfo", self.run.new("DescriptorImageInfo", sampler=sampler))

    def _shape(self, slot: Slot) -> dict[str, int]:
        kind = constant("DESCRIPTOR_TYPE", self._types[slot])
        return {"descriptorType": kind, "descriptorCount": len(self._bound[slot])}

    def _set_layout(self, run: Run, index: int) -> Any:
        bindings = [
            run.new("DescriptorSetLayoutBinding", binding=slot[1], stageFlags=self.stages, **self._shape(slot))
            for slot in self._bound
            if slot[0] == index
        ]
        return run.create("DescriptorSetLayout", bindingCount=len(bindings), pBindings=bindings)

    def _allocate_sets(self, layouts: list[Any]) -> None:
        run = self.run
        sizes = [
            run.new("DescriptorPoolSize", type=constant("DESCRIPTOR_TYPE", name), descriptorCount=count)
            for name, count in self._counts.items()
        ]
        pool = run.create("DescriptorPool", maxSets=len(layouts), poolSizeCount=len(sizes), pPoolSizes=sizes)
        info = run.new(
            "DescriptorSetAllocateInfo", descriptorPool=pool, descriptorSetCount=len(layouts), pSetLayouts=layouts
        )
        self._sets = ffi.new("VkDescriptorSet[]", len(layouts))
        run.call.AllocateDescriptorSets(run.device, info, self._sets)
        for slot, bound in self._bound.items():
            values: Any = [one.value for one in bound]
            if bound[0].field == "pNext":
                values = run.new(
                    "WriteDescriptorSetAccelerationStructureKHR",
                    accelerationStructureCount=len(values),
                    pAccelerationStructures=values,
                )
            fields = self._shape(slot) | {bound[0].field: values}
            write = run.new("WriteDescriptorSet", dstSet=self._sets[slot[0]], dstBinding=slot[1], **fields)
            run.call.UpdateDescriptorSets(run.device, 1, write, 0, NULL)

    def bind(self, commands: Any, point: int) -> None:
        call, push = self.run.call, self.work.push_constants
        if self._set_count:
            call.CmdBindDescriptorSets(commands, point, self.layout, 0, self._set_count, self._sets, 0, NULL)
        if push:
            call.CmdPushConstants(commands, self.layout, self.stages, 0, len(push), push)

    def written(self) -> dict[Slot, Resource | list[Resource]]:
        found = {slot: [one.read() for one in bound if one.read] for slot, bound in self._bound.items()}
        given = self.work.resources
        return {slot: read if isinstance(given[slot], list) else read[0] for slot, read in found.items() if read}
