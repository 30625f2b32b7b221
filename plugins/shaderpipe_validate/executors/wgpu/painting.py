"""Filling the textures that WebGPU cannot copy to, by drawing: those of 32-bit depth, and multisampled ones."""

from __future__ import annotations

import struct
from typing import Any

from shaderpipe.device import Image, RefusedError, texel_size
from shaderpipe_validate.executors.interface import level_size

_DEPTH = """
@group(0) @binding(0) var<storage> depths: array<f32>;
@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn paint(@builtin(position) place: vec4f) -> @builtin(frag_depth) f32 {
    return depths[1u + u32(place.y) * u32(depths[0]) + u32(place.x)];
}
"""


def is_painted(image: Image) -> bool:
    return bool(image.levels) and (image.samples > 1 or image.format.startswith("d32"))


def paint(device: Any, texture: Any, image: Image) -> None:
    encoder = device.create_command_encoder()
    if image.format.startswith("d32"):
        _paint_depth(device, encoder, texture, image)
    elif "32" in image.format:
        letter, count = (
            {"sfloat": "f", "uint": "I", "sint": "i"}[image.format.partition("_")[2]],
            texel_size(image.format) // 4,
        )
        color = (*struct.unpack_from(f"<{count}{letter}", image.levels[0]), 0, 0, 0)[:4]
        attachment = {"view": texture.create_view(), "load_op": "clear", "store_op": "store", "clear_value": color}
        encoder.begin_render_pass(color_attachments=[attachment]).end()
    else:
        raise RefusedError(f"the wgpu executor has no multisampled images of {image.format}")
    device.queue.submit([encoder.finish()])


def _paint_depth(device: Any, encoder: Any, texture: Any, image: Image) -> None:
    module = device.create_shader_module(code=_DEPTH)
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "entry_point": "cover"},
        fragment={"module": module, "entry_point": "paint", "targets": []},
        depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "always"},
    )
    for level, data in enumerate(image.levels):
        size = len(data) // image.layers
        for layer in range(image.layers):
            texels = struct.pack("<f", level_size(image, level)[0]) + data[layer * size : (layer + 1) * size]
            entry = {"binding": 0, "resource": {"buffer": device.create_buffer_with_data(data=texels, usage="STORAGE")}}
            view = texture.create_view(
                dimension="2d", base_mip_level=level, mip_level_count=1, base_array_layer=layer, array_layer_count=1
            )
            depth = {"view": view, "depth_load_op": "clear", "depth_store_op": "store", "depth_clear_value": 0.0}
            current = encoder.begin_render_pass(color_attachments=[], depth_stencil_attachment=depth)
            current.set_pipeline(pipeline)
            current.set_bind_group(
                0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[entry])
            )
            current.draw(3)
            current.end()
