"""Off-screen draws."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from shaderpipe.device import Draw, Image, RefusedError, texel_size
from shaderpipe_validate.executors.vulkan.api import constant, vk
from shaderpipe_validate.executors.vulkan.context import Run
from shaderpipe_validate.executors.vulkan.memory import DEPTH, LAYOUT, STENCIL, DeviceImage, Memory


class Drawing:
    """The attachments, the vertex data and the fixed-function state of one draw."""

    def __init__(self, memory: Memory, draw: Draw) -> None:
        self.memory, self.run, self.draw = memory, memory.run, draw
        context = self.run.context
        if not context.can_draw:
            raise RefusedError(f"{context.adapter.name} cannot draw")
        context.within("maxColorAttachments", len(draw.targets))
        context.within("maxVertexInputAttributes", max((item.location + 1 for item in draw.attributes), default=0))
        if draw.dual_source:
            context.require("dualSrcBlend", "dual-source blending")
        if draw.view_mask:
            context.require("multiview", "a view mask")
        self._images: list[DeviceImage] = []
        self._clears: list[Any] = []
        usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
        self.targets = [name and memory.read_image(self._attach(name, usage)) for name in draw.targets]
        self.depth = self.stencil = None
        if draw.depth or draw.stencil:
            format = "d32_sfloat_s8_uint" if draw.stencil else "d32_sfloat"
            image = self._attach(format, vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)
            self._clears[-1].depthStencil.depth = draw.clear_depth
            self.depth = memory.read_image(image, DEPTH) if draw.depth else None
            self.stencil = memory.read_image(image, STENCIL) if draw.stencil else None
        self._pass = self._render_pass()
        self._framebuffer = self.run.create(
            "Framebuffer",
            renderPass=self._pass,
            attachmentCount=len(self._images),
            pAttachments=[image.view for image in self._images],
            width=draw.size[0],
            height=draw.size[1],
            layers=1 if draw.view_mask else draw.layers,
        )
        self._area = self.run.new("Rect2D", extent=draw.size)
        self._vertices = [memory.buffer(item.data, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT) for item in draw.attributes]

    def _attach(self, format: str, usage: int) -> DeviceImage:
        shape = Image((), (*self.draw.size, 1), format, "2d_array", self.draw.layers)
        self._images.append(self.memory.image(shape, usage))
        self._clears.append(self.run.new("ClearValue"))
        return self._images[-1]

    def _render_pass(self) -> Any:
        run, draw = self.run, self.draw
        attachments = [
            run.new(
                "AttachmentDescription",
                format=constant("FORMAT", image.source.format),
                samples=1,
                **dict.fromkeys(["loadOp", "stencilLoadOp"], vk.VK_ATTACHMENT_LOAD_OP_CLEAR),
                **dict.fromkeys(["initialLayout", "finalLayout"], LAYOUT),
            )
            for image in self._images
        ]
        numbers, unused = iter(range(len(attachments))), 0xFFFFFFFF
        subpass = run.new(
            "SubpassDescription",
            colorAttachmentCount=len(draw.targets),
            pColorAttachments=[(next(numbers) if name else unused, LAYOUT) for name in draw.targets],
            pDepthStencilAttachment=[(next(numbers, unused), LAYOUT)],
        )
        return run.create(
            "RenderPass",
            pNext=run.new(
                "RenderPassMultiviewCreateInfo", subpassCount=bool(draw.view_mask), pViewMasks=[draw.view_mask]
            ),
            attachmentCount=len(attachments),
            pAttachments=attachments,
            subpassCount=1,
            pSubpasses=subpass,
        )

    def _state(self, name: str, **fields: Any) -> Any:
        return self.run.new(f"Pipeline{name}StateCreateInfo", **fields)

    def _vertex_input(self) -> Any:
        run, attributes = self.run, self.draw.attributes
        for item in attributes:
            able = run.new("FormatProperties")
            run.call.GetPhysicalDeviceFormatProperties(run.context.physical, constant("FORMAT", item.format), able)
            if not able.bufferFeatures & vk.VK_FORMAT_FEATURE_VERTEX_BUFFER_BIT:
                raise RefusedError(f"{run.context.adapter.name} has no vertex input of {item.format}")
        return self._state(
            "VertexInput",
            vertexBindingDescriptionCount=len(attributes),
            pVertexBindingDescriptions=[(n, texel_size(item.format)) for n, item in enumerate(attributes)],
            vertexAttributeDescriptionCount=len(attributes),
            pVertexAttributeDescriptions=[
                (item.location, n, constant("FORMAT", item.format)) for n, item in enumerate(attributes)
            ],
        )

    def signature(self) -> Hashable:
        """All that the pipeline depends on."""
        attributes: Any = tuple((each.location, each.format) for each in self.draw.attributes)
        return self.draw._replace(attributes=attributes, first_vertex=0, first_instance=0)

    def pipeline(self, run: Run, stages: list[Any], layout: Any) -> Any:
        """It lasts as long as `run`."""
        draw = self.draw
        blend = run.new(
            "PipelineColorBlendAttachmentState",
            blendEnable=draw.dual_source,
            srcColorBlendFactor=vk.VK_BLEND_FACTOR_SRC1_COLOR * draw.dual_source,
            srcAlphaBlendFactor=vk.VK_BLEND_FACTOR_SRC1_ALPHA * draw.dual_source,
            # With no fragment shader, what would be written is undefined.
            colorWriteMask=0xF * any(stage.stage == vk.VK_SHADER_STAGE_FRAGMENT_BIT for stage in stages),
        )
        stencil = run.new(
            "StencilOpState",
            passOp=vk.VK_STENCIL_OP_REPLACE,
            compareOp=vk.VK_COMPARE_OP_ALWAYS,
            writeMask=0xFF,
            reference=1,
        )
        info = run.new(
            "GraphicsPipelineCreateInfo",
            stageCount=len(stages),
            pStages=stages,
            pVertexInputState=self._vertex_input(),
            pInputAssemblyState=self._state("InputAssembly", topology=constant("PRIMITIVE_TOPOLOGY", draw.topology)),
            pTessellationState=self._state("Tessellation", patchControlPoints=draw.patch_points),
            pViewportState=self._state(
                "Viewport", viewportCount=1, pViewports=[(0, 0, *draw.size, 0, 1)], scissorCount=1, pScissors=self._area
            ),
            pRasterizationState=self._state("Rasterization", lineWidth=1),
            pMultisampleState=self._state("Multisample", rasterizationSamples=1),
            pDepthStencilState=self._state(
                "DepthStencil",
                **dict.fromkeys(["depthTestEnable", "depthWriteEnable"], draw.depth is not None),
                depthCompareOp=constant("COMPARE_OP", draw.depth or "always"),
                stencilTestEnable=draw.stencil,
                front=stencil,
                back=stencil,
            ),
            pColorBlendState=self._state(
                "ColorBlend", attachmentCount=len(draw.targets), pAttachments=[blend] * len(draw.targets)
            ),
            layout=layout,
            renderPass=self._pass,
        )
        return run.pipeline(run.call.CreateGraphicsPipelines, info)

    def begin(self, commands: Any) -> None:
        run = self.run
        begin = run.new(
            "RenderPassBeginInfo",
            renderPass=self._pass,
            framebuffer=self._framebuffer,
            renderArea=self._area,
            clearValueCount=len(self._clears),
            pClearValues=self._clears,
        )
        run.call.CmdBeginRenderPass(commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)

    def finish(self, commands: Any, mesh_groups: tuple[int, int, int] | None) -> None:
        run, draw = self.run, self.draw
        for binding, buffer in enumerate(self._vertices):
            run.call.CmdBindVertexBuffers(commands, binding, 1, [buffer], [0])
        if mesh_groups is None:
            run.call.CmdDraw(commands, draw.vertices, draw.instances, draw.first_vertex, draw.first_instance)
        else:
            run.call.CmdDrawMeshTasksEXT(commands, *mesh_groups)
        run.call.CmdEndRenderPass(commands)
