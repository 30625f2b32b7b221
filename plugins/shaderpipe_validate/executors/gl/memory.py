"""Buffers, textures and samplers, made for one run. All that is used here is in both OpenGL 4.5 and ES 3.2."""

from __future__ import annotations

import ctypes
import re
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from shaderpipe.device import Buffer, Image, RefusedError, Sampler, texel_size
from shaderpipe_validate.executors.gl.context import GL

_TARGETS = {
    "1d": GL.GL_TEXTURE_1D,
    "2d": GL.GL_TEXTURE_2D,
    "3d": GL.GL_TEXTURE_3D,
    "cube": GL.GL_TEXTURE_CUBE_MAP,
    "1d_array": GL.GL_TEXTURE_1D_ARRAY,
    "2d_array": GL.GL_TEXTURE_2D_ARRAY,
    "cube_array": GL.GL_TEXTURE_CUBE_MAP_ARRAY,
}
_SUFFIXES = {"sfloat": "F", "uint": "UI", "sint": "I", "unorm": "", "snorm": "_SNORM"}
_WRAPS = {"repeat": GL.GL_REPEAT, "mirrored_repeat": GL.GL_MIRRORED_REPEAT, "clamp_to_edge": GL.GL_CLAMP_TO_EDGE}
_COMPARISONS = {"less_or_equal": "LEQUAL", "greater_or_equal": "GEQUAL", "not_equal": "NOTEQUAL"}
# By the bytes of a texel: a format that any of that size can be copied to, and that every context can read.
_RAW = {1: "r8_uint", 2: "r16_uint", 4: "r32_uint", 8: "r32g32_uint", 16: "r32g32b32a32_uint"}


class Format(NamedTuple):
    internal: int
    channels: int
    layout: int
    type: int
    # "f", "i" or "ui", as in the names of OpenGL's functions.
    letter: str


def format_of(name: str) -> Format:
    if name == "d32_sfloat":
        return Format(GL.GL_DEPTH_COMPONENT32F, 1, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, "f")
    parts = re.fullmatch(r"r(8|16|32)(?:g\1(?:b\1(?:a\1)?)?)?_(sfloat|[us]int|[us]norm)", name)
    if parts is None:
        raise RefusedError(f"the gl executor has no format {name}")
    bits, numeric = int(parts[1]), parts[2]
    letters = "RGBA"[: texel_size(name) * 8 // bits]
    layout = ("RED" if letters == "R" else letters) + "_INTEGER" * numeric.endswith("int")
    type = "UNSIGNED_" * (numeric[0] == "u") + {8: "BYTE", 16: "SHORT", 32: "INT"}[bits]
    if numeric == "sfloat":
        type = "HALF_FLOAT" if bits == 16 else "FLOAT"
    internal, layout, type = (
        getattr(GL, f"GL_{each}") for each in (f"{letters}{bits}{_SUFFIXES[numeric]}", layout, type)
    )
    return Format(internal, len(letters), int(layout), int(type), {"uint": "ui", "sint": "i"}.get(numeric, "f"))


def comparison_of(name: str) -> int:
    return int(getattr(GL, f"GL_{_COMPARISONS.get(name, name.upper())}"))


class Texture(NamedTuple):
    name: int
    target: int
    format: Format


class Memory(ExitStack):
    """Deletes what it made when it closes."""

    def make(self, kind: str) -> int:
        name = int(getattr(GL, f"glGen{kind}")(1))
        self.callback(getattr(GL, f"glDelete{kind}"), 1, [name])
        return name

    def buffer(self, data: bytes) -> int:
        name = self.make("Buffers")
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, len(data), data, GL.GL_DYNAMIC_COPY)
        return name

    def read_buffer(self, name: int, size: int) -> bytes:
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
        data = ctypes.string_at(GL.glMapBufferRange(GL.GL_ARRAY_BUFFER, 0, size, GL.GL_MAP_READ_BIT) or 0, size)
        GL.glUnmapBuffer(GL.GL_ARRAY_BUFFER)
        return data

    def _texture(self, target: int, format: str) -> Texture:
        texture = Texture(self.make("Textures"), target, format_of(format))
        GL.glBindTexture(target, texture.name)
        return texture

    def texel_buffer(self, buffer: Buffer, name: int) -> Texture:
        texture = self._texture(GL.GL_TEXTURE_BUFFER, buffer.format)
        GL.glTexBuffer(texture.target, texture.format.internal, name)
        return texture

    def image(self, image: Image) -> Texture:
        if image.samples > 1:
            return self._multisampled(image)
        texture = self._texture(_TARGETS[image.dimension], image.format)
        target, format, whole = texture.target, texture.format, _extent(image, 0)
        getattr(GL, f"glTexStorage{len(whole)}D")(target, len(image.levels), format.internal, *whole)
        # An integer texture is incomplete under the default filters, even as an image.
        GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST_MIPMAP_NEAREST)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MAG_FILTER, GL.GL_NEAREST)
        upload = getattr(GL, f"glTexSubImage{len(whole)}D")
        faces = [GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X + at for at in range(6)] if image.dimension == "cube" else [target]
        for level, data in enumerate(image.levels):
            for face, part in zip(faces, np.frombuffer(data, "u1").reshape(len(faces), -1), strict=True):
                where = (*[0] * len(whole), *_extent(image, level))
                upload(face, level, *where, format.layout, format.type, part.ctypes.data_as(ctypes.c_void_p))
        return texture

    def _multisampled(self, image: Image) -> Texture:
        layered = image.dimension == "2d_array"
        target = GL.GL_TEXTURE_2D_MULTISAMPLE_ARRAY if layered else GL.GL_TEXTURE_2D_MULTISAMPLE
        texture, extent = self._texture(target, image.format), _extent(image, 0)
        getattr(GL, f"glTexStorage{len(extent)}DMultisample")(
            target, image.samples, texture.format.internal, *extent, 1
        )
        self.framebuffer()
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture.name, 0)
        first = image.levels[0][: texel_size(image.format)].ljust(16, b"\0")
        letter = texture.format.letter
        getattr(GL, f"glClearBuffer{letter}v")(GL.GL_COLOR, 0, np.frombuffer(first, f"<{letter[0]}4"))
        return texture

    def framebuffer(self) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.make("Framebuffers"))

    def read_image(self, texture: Texture, image: Image) -> bytes:
        """Level 0. ES reads only through a framebuffer, and only some formats."""
        if image.samples > 1:
            raise RefusedError("the gl executor cannot read back a multisampled image")
        size, (width, height, depth) = texel_size(image.format), image.size
        raw = self._texture(GL.GL_TEXTURE_2D, _RAW[size])
        GL.glTexStorage2D(raw.target, 1, raw.format.internal, width, height)
        GL.glTexParameteri(raw.target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        GL.glTexParameteri(raw.target, GL.GL_TEXTURE_MAG_FILTER, GL.GL_NEAREST)
        self.framebuffer()
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, raw.name, 0)
        layers = []
        for layer in range(depth * image.layers):
            GL.glCopyImageSubData(*texture[:2], 0, 0, 0, layer, *raw[:2], 0, 0, 0, 0, width, height, 1)
            words = read_pixels(width, height, 4, "<u4", GL.GL_RGBA_INTEGER, GL.GL_UNSIGNED_INT)
            layers.append(words[..., : raw.format.channels].astype(f"<u{min(size, 4)}").tobytes())
        return b"".join(layers)

    def sampler(self, sampler: Sampler) -> int:
        name, linear = self.make("Samplers"), sampler.filter == "linear"
        parameters = {
            GL.GL_TEXTURE_MIN_FILTER: GL.GL_LINEAR_MIPMAP_LINEAR if linear else GL.GL_NEAREST_MIPMAP_NEAREST,
            GL.GL_TEXTURE_MAG_FILTER: GL.GL_LINEAR if linear else GL.GL_NEAREST,
            **dict.fromkeys(
                (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R), _WRAPS[sampler.address]
            ),
        }
        if sampler.compare:
            parameters[GL.GL_TEXTURE_COMPARE_MODE] = GL.GL_COMPARE_REF_TO_TEXTURE
            parameters[GL.GL_TEXTURE_COMPARE_FUNC] = comparison_of(sampler.compare)
        for parameter, value in parameters.items():
            GL.glSamplerParameteri(name, parameter, value)
        return name


def read_pixels(width: int, height: int, channels: int, dtype: str, layout: int, type: int) -> Any:
    pixels = np.zeros((height, width, channels), dtype)
    GL.glReadPixels(0, 0, width, height, layout, type, pixels.ctypes.data_as(ctypes.c_void_p))
    return pixels


def _extent(image: Image, level: int) -> tuple[int, ...]:
    sides = [max(1, side >> level) for side in image.size][: {"1": 1, "3": 3}.get(image.dimension[0], 2)]
    return (*sides, image.layers) if image.dimension.endswith("_array") else tuple(sides)
