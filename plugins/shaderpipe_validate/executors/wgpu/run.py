"""One piece of work on a wgpu device: its resources, its pipeline and its results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shaderpipe.device import (
    Adapter,
    Buffer,
    Draw,
    Image,
    Outcome,
    RefusedError,
    Resource,
    Sampler,
    Slot,
    UnavailableError,
    Work,
    is_writable,
    texel_size,
)
from shaderpipe.extras import install_hint
from shaderpipe_validate.executors.interface import elements, level_size
from shaderpipe_validate.executors.wgpu.convert import (
    in_python,
    texture_format,
    vertex_format,
    word,
)
from shaderpipe_validate.executors.wgpu.painting import is_painted, paint
from shaderpipe_validate.executors.wgpu.work import Program

try:
    import wgpu
    from wgpu.backends.wgpu_native import _ffi as native
except ImportError as error:
    raise UnavailableError("the wgpu package is not installed", hint=install_hint("validate")) from error


class Run:
    """`stages` has each stage's module and entry point. Without a `program`, the layout comes from them."""

    def __init__(
        self, device: Any, work: Work, stages: dict[str, Any], slots: list[Slot], program: Program | None
    ) -> None:
        self.device, self.queue, self.work, self.program = device, device.queue, work, program
        self._uploads: list[Callable[[], None]] = []
        self._reads: dict[Slot, Callable[[], Resource]] = {}
        count = max([group + 1 for group, _ in slots], default=0)
        self._layout: Any = "auto"
        if program is not None and not program.infers_layout:
            layouts = [
                device.create_bind_group_layout(entries=in_python(program.layouts.get(at, []))) for at in range(count)
            ]
            self._layout = device.create_pipeline_layout(bind_group_layouts=layouts)
        if work.draw is None:
            self._pipeline = device.create_compute_pipeline(layout=self._layout, compute=stages["compute"])
        else:
            self._prepare_draw(work.draw, stages)
        self._groups = [
            device.create_bind_group(
                layout=self._pipeline.get_bind_group_layout(index),
                entries=[{"binding": slot[1], "resource": self._bind(slot)} for slot in slots if slot[0] == index],
            )
            for index in range(count)
        ]

    def _buffer(self, data: bytes, usage: str) -> Any:
        padded = data + bytes(-len(data) % 4)
        buffer = self.device.create_buffer(size=len(padded), usage=f"{usage}|COPY_SRC|COPY_DST")
        self._uploads.append(lambda: self.queue.write_buffer(buffer, 0, padded))
        return buffer

    def _texture(self, image: Image, usage: str) -> Any:
        if texture_format(image.format) not in wgpu.TextureFormat:
            raise RefusedError(f"wgpu has no format {image.format}")
        texture = self.device.create_texture(
            size=_extent(image, 0),
            mip_level_count=max(1, len(image.levels)),
            dimension="2d" if image.dimension.startswith("cube") else image.dimension[:2],
            format=texture_format(image.format),
            sample_count=image.samples,
            usage=f"{usage}|{'RENDER_ATTACHMENT' if is_painted(image) else 'COPY_SRC|COPY_DST'}",
        )

        def upload() -> None:
            if is_painted(image):
                paint(self.device, texture, image)
                return
            for level, data in enumerate(image.levels):
                self.queue.write_texture({"texture": texture, "mip_level": level}, data, *_layout(image, level))

        self._uploads.append(upload)
        return texture

    def _read(self, texture: Any, image: Image) -> bytes:
        return bytes(self.queue.read_texture({"texture": texture}, *_layout(image, 0)))

    def _bind(self, slot: Slot) -> Any:
        source = elements(self.work.resources[slot])[0]
        if isinstance(source, Buffer):
            buffer, size = self._buffer(source.data, source.kind.upper()), len(source.data)
            self._reads[slot] = lambda: source._replace(data=bytes(self.queue.read_buffer(buffer))[:size])
            return {"buffer": buffer, "offset": 0, "size": buffer.size}
        if isinstance(source, Image):
            if source.dimension == "1d_array":
                raise RefusedError("wgpu has no arrays of 1d images")
            texture = self._texture(source, "STORAGE_BINDING" if source.storage else "TEXTURE_BINDING")
            self._reads[slot] = lambda: source._replace(levels=(self._read(texture, source), *source.levels[1:]))
            return texture.create_view(dimension=word(source.dimension))
        assert isinstance(source, Sampler)
        return self.device.create_sampler(
            **{f"address_mode_{axis}": word(source.address) for axis in "uvw"},
            **dict.fromkeys(["mag_filter", "min_filter", "mipmap_filter"], source.filter),
            compare=source.compare and word(source.compare),
        )

    def _prepare_draw(self, draw: Draw, stages: dict[str, dict[str, Any]]) -> None:
        if "fragment" not in stages:
            raise RefusedError("the wgpu executor needs a fragment shader")
        # A gap gets a target that nothing writes.
        formats = [name or "r8_unorm" for name in draw.targets]
        targets: list[dict[str, Any]] = [
            {"format": texture_format(format), "write_mask": 15 if name else 0}
            for format, name in zip(formats, draw.targets, strict=True)
        ]
        if draw.dual_source:
            product = {"src_factor": "src1", "dst_factor": "zero", "operation": "add"}
            targets[0]["blend"] = {"color": product, "alpha": product}
        images = [Image((), (*draw.size, 1), name) for name in [*formats, *["d32_sfloat"] * bool(draw.depth)]]
        self._attachments = [(self._texture(image, "RENDER_ATTACHMENT"), image) for image in images]
        self._vertices = [self._buffer(item.data, "VERTEX") for item in draw.attributes]
        inputs = []
        for item in draw.attributes:
            if vertex_format(item.format) not in wgpu.VertexFormat:
                raise RefusedError(f"wgpu has no vertex input of {item.format}")
            attribute = {"format": vertex_format(item.format), "offset": 0, "shader_location": item.location}
            inputs.append({"array_stride": texel_size(item.format), "attributes": [attribute]})
        if self.program is not None and self.program.vertex_buffer is not None:
            self._vertices, inputs = (
                [self._buffer(self.program.vertices, "VERTEX")],
                [in_python(self.program.vertex_buffer)],
            )
        depth = {"format": "depth32float", "depth_write_enabled": True, "depth_compare": word(draw.depth or "always")}
        self._pipeline = self.device.create_render_pipeline(
            layout=self._layout,
            vertex=stages["vertex"] | {"buffers": inputs},
            primitive={"topology": word(draw.topology)},
            depth_stencil=depth if draw.depth else None,
            fragment=stages["fragment"] | {"targets": targets},
        )

    def _begin_draw(self, encoder: Any, draw: Draw, timestamps: Any) -> Any:
        views = [texture.create_view() for texture, _ in self._attachments]
        color = {"load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 0)}
        depth = {"depth_load_op": "clear", "depth_store_op": "store", "depth_clear_value": draw.clear_depth}
        return encoder.begin_render_pass(
            color_attachments=[color | {"view": view} for view in views[: len(draw.targets)]],
            depth_stencil_attachment=depth | {"view": views[-1]} if draw.depth else None,
            timestamp_writes=timestamps,
        )

    def _launch(self, timestamps: Any = None) -> Any:
        for upload in self._uploads:
            upload()
        encoder, draw = self.device.create_command_encoder(), self.work.draw
        if draw is None:
            current = encoder.begin_compute_pass(timestamp_writes=timestamps)
        else:
            current = self._begin_draw(encoder, draw, timestamps)
        current.set_pipeline(self._pipeline)
        for index, group in enumerate(self._groups):
            current.set_bind_group(index, group)
        if draw is None:
            current.dispatch_workgroups(*self.work.groups)
        else:
            for index, buffer in enumerate(self._vertices):
                current.set_vertex_buffer(index, buffer)
            current.draw(draw.vertices, draw.instances, draw.first_vertex, draw.first_instance)
        current.end()
        return encoder

    def _time(self) -> float:
        queries = self.device.create_query_set(type="timestamp", count=2)
        ticks = self.device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
        encoder = self._launch({"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1})
        encoder.resolve_query_set(queries, 0, 2, ticks, 0)
        self.queue.submit([encoder.finish()])
        start, end = self.queue.read_buffer(ticks).cast("Q")
        # The Python package does not wrap the length of a tick.
        return float((end - start) * native.lib.wgpuQueueGetTimestampPeriod(self.queue._internal) * 1e-9)

    def outcome(self, adapter: Adapter) -> Outcome:
        self.queue.submit([self._launch().finish()])
        written: dict[Slot, Resource | list[Resource]] = {}
        for slot, bound in self.work.resources.items():
            first, *rest = elements(bound)
            if is_writable(first):
                first = self._reads[slot]() if slot in self._reads else first
                written[slot] = [first, *rest] if isinstance(bound, list) else first
        outcome = Outcome(written, adapter)
        if draw := self.work.draw:
            drawn = tuple(self._read(*attachment) for attachment in self._attachments)
            targets = tuple(drawn[at] if name else None for at, name in enumerate(draw.targets))
            outcome = outcome._replace(targets=targets, depth=drawn[-1] if draw.depth else None)
        repeats = self.work.repeats * ("timestamp-query" in self.device.features)
        return outcome._replace(seconds=tuple(self._time() for _ in range(repeats)))


def _extent(image: Image, level: int) -> tuple[int, int, int]:
    width, height, depth = level_size(image, level)
    return width, height, depth * image.layers


def _layout(image: Image, level: int) -> tuple[dict[str, int], tuple[int, int, int]]:
    extent = _extent(image, level)
    return {"offset": 0, "bytes_per_row": extent[0] * texel_size(image.format), "rows_per_image": extent[1]}, extent
