"""A draw into fresh attachments, or into a record of the vertices."""

from __future__ import annotations

import ctypes

from shaderpipe.device import Adapter, Draw, Image, Outcome, RefusedError, texel_size
from shaderpipe_validate.executors.gl.context import GL
from shaderpipe_validate.executors.gl.memory import Memory, comparison_of, format_of, read_pixels
from shaderpipe_validate.executors.gl.work import Program

_TOPOLOGIES = {
    "point_list": GL.GL_POINTS,
    "line_list": GL.GL_LINES,
    "line_strip": GL.GL_LINE_STRIP,
    "triangle_list": GL.GL_TRIANGLES,
    "triangle_strip": GL.GL_TRIANGLE_STRIP,
    "line_list_with_adjacency": GL.GL_LINES_ADJACENCY,
    "triangle_list_with_adjacency": GL.GL_TRIANGLES_ADJACENCY,
    "patch_list": GL.GL_PATCHES,
}


def run_draw(memory: Memory, work: Program, draw: Draw, adapter: Adapter) -> Outcome:
    if draw.layers > 1 or draw.view_mask or draw.dual_source or draw.stencil:
        raise RefusedError("the gl executor has no layers, views, stencil or dual-source blending")
    images = [_blank(draw, format) for format in draw.targets]
    textures = [None if image is None else memory.image(image) for image in images]
    depth = memory.image(Image((bytes(4 * draw.size[0] * draw.size[1]),), (*draw.size, 1), "d32_sfloat"))
    memory.framebuffer()
    slots = [GL.GL_NONE if each is None else GL.GL_COLOR_ATTACHMENT0 + at for at, each in enumerate(textures)]
    for slot, texture in zip(slots, textures, strict=True):
        if texture is not None:
            GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, slot, texture.name, 0)
    GL.glDrawBuffers(slots or [GL.GL_NONE])
    GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, depth.name, 0)
    GL.glClearBufferfv(GL.GL_DEPTH, 0, [draw.clear_depth])
    GL.glViewport(*(side * (1 - work.zoom) // 2 for side in draw.size), *(side * work.zoom for side in draw.size))
    GL.glFrontFace(GL.GL_CW if work.clockwise_front else GL.GL_CCW)
    GL.glDepthFunc(comparison_of(draw.depth or "always"))
    switches = [GL.GL_DEPTH_TEST, *(GL.GL_CLIP_DISTANCE0 + at for at in range(work.clip_distances))]
    for switch in switches + [GL.GL_RASTERIZER_DISCARD] * bool(work.recorded):
        GL.glEnable(switch)
        memory.callback(GL.glDisable, switch)
    _set_vertices(memory, draw)
    if work.recorded:
        return Outcome({}, adapter, (_record(memory, work, draw),))
    _submit(work, draw, _TOPOLOGIES[draw.topology])
    depths = read_pixels(*draw.size, 1, "<f4", GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT).tobytes() if draw.depth else None
    pairs = zip(textures, images, strict=True)
    targets = tuple(memory.read_image(texture, image) if texture and image else None for texture, image in pairs)
    return Outcome({}, adapter, targets, depths)


def _blank(draw: Draw, format: str | None) -> Image | None:
    return (
        None
        if format is None
        else Image((bytes(texel_size(format) * draw.size[0] * draw.size[1]),), (*draw.size, 1), format)
    )


def _set_vertices(memory: Memory, draw: Draw) -> None:
    GL.glBindVertexArray(memory.make("VertexArrays"))
    for attribute in draw.attributes:
        format = format_of(attribute.format)
        memory.buffer(attribute.data)
        GL.glEnableVertexAttribArray(attribute.location)
        if format.letter == "f":
            GL.glVertexAttribPointer(attribute.location, format.channels, format.type, True, 0, ctypes.c_void_p(0))
        else:
            GL.glVertexAttribIPointer(attribute.location, format.channels, format.type, 0, ctypes.c_void_p(0))
    GL.glPatchParameteri(GL.GL_PATCH_VERTICES, draw.patch_points)


def _submit(work: Program, draw: Draw, topology: int) -> None:
    """ES has no first instance."""
    if work.es:
        GL.glDrawArraysInstanced(topology, draw.first_vertex, draw.vertices, draw.instances)
    else:
        counts = (draw.first_vertex, draw.vertices, draw.instances, draw.first_instance)
        GL.glDrawArraysInstancedBaseInstance(topology, *counts)


def _record(memory: Memory, work: Program, draw: Draw) -> bytes:
    size = sum(work.recorded.values()) * draw.vertices * draw.instances
    record = memory.buffer(bytes(size))
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, record)
    GL.glBeginTransformFeedback(GL.GL_POINTS)
    try:
        _submit(work, draw, GL.GL_POINTS)
    finally:
        GL.glEndTransformFeedback()
    return memory.read_buffer(record, size)
