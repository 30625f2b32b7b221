"""The formats of storage images and texel buffers, by WebGPU's names."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.spv import ImageFormat

__all__ = ["BY_NUMBER", "FORMATS", "Format"]


class Format:
    def __init__(self, channels: str, bits: int, encoding: str, spirv: str) -> None:
        self.name = f"{channels}{bits or ''}{encoding}"
        # In SPIR-V's ImageFormat.
        self.number: int = getattr(ImageFormat, spirv)
        self.channels = len([letter for letter in channels if letter in "rgba"])
        # Of each channel; 0 where they differ.
        self.bits = bits
        # "float", "ufloat", "unorm", "snorm", "uint" or "sint".
        self.encoding = encoding
        # What a shader reads and writes.
        self.scalar = "u32" if encoding == "uint" else "i32" if encoding == "sint" else "f32"
        # As `shaderpipe.device` names it, if its channels have one width.
        self.vulkan = "".join([f"{letter}{bits}" for letter in channels]) + (
            "_sfloat" if encoding == "float" else f"_{encoding}"
        )
        self.size = self.channels * bits // 8 or 4


def _all() -> list[Format]:
    found = [
        Format("rgb10a2", 0, "unorm", "Rgb10A2"),
        Format("rgb10a2", 0, "uint", "Rgb10a2ui"),
        Format("rg11b10", 0, "ufloat", "R11fG11fB10f"),
    ]
    for channels in ("r", "rg", "rgba"):
        for encoding, suffix in {"float": "f", "uint": "ui", "sint": "i", "unorm": "", "snorm": "Snorm"}.items():
            for bits in (8, 16, 32):
                spirv = f"{channels.capitalize()}{bits}{suffix}"
                if hasattr(ImageFormat, spirv):
                    found.append(Format(channels, bits, encoding, spirv))
    return found


FORMATS: Final = {each.name: each for each in _all()}
BY_NUMBER: Final = {each.number: each for each in FORMATS.values()}
