"""The channels of a texel, to and from the types that a shader has them in."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_validate.reference import conversions, floats, integers
from shaderpipe_validate.reference.model import UnsupportedError
from shaderpipe_validate.reference.values import REAL, SIGNED, UNSIGNED, Value, constant, forget, spanning, undefined


class TexelFormat(NamedTuple):
    # The letters of the channels, in the order of their addresses.
    channels: str
    # The bytes of one.
    unit: int
    numeric: str

    @property
    def size(self) -> int:
        return self.unit * len(self.channels)

    @property
    def stored(self) -> Any:
        return (REAL if self.numeric == "sfloat" else UNSIGNED)[self.unit]

    @property
    def is_integer(self) -> bool:
        return self.numeric.endswith("int")

    @property
    def is_signed(self) -> bool:
        return self.numeric[0] == "s"

    @property
    def scale(self) -> int:
        """What a normalized channel holds for 1."""
        return (1 << 8 * self.unit - self.is_signed) - 1

    def numbers(self, cells: Any) -> Any:
        """As doubles."""
        if self.numeric == "sfloat":
            return cells.view(REAL[self.unit]).astype(float)
        numbers = (cells.view(SIGNED[self.unit]) if self.is_signed else cells).astype(float)
        return numbers if self.is_integer else np.maximum(numbers / self.scale, -1)

    def decode(self, value: Value, dtype: Any, native: bool) -> Value:
        if (np.dtype(dtype).kind == "u") != self.is_integer:
            return undefined(dtype)
        if self.is_integer:
            return integers.resize(value, dtype, is_signed=self.is_signed)
        if self.numeric != "sfloat":
            value = floats.divide(conversions.to_float(value, np.float32, self.is_signed), constant(self.scale, "f4"))
            value = floats.extreme(np.fmax, value, constant(-1, "f4"))
        return conversions.resize_float(value, dtype, may_stay=not native)

    def encode(self, value: Value) -> Value:
        if value.is_float == self.is_integer:
            return undefined(self.stored)
        if self.is_integer:
            stored = integers.resize(value, self.stored, is_signed=self.is_signed)
            # Direct3D clamps what does not fit, and Vulkan does not say.
            back = integers.resize(stored, value.data.dtype.type, is_signed=self.is_signed)
            return forget(back.data != value.data, stored)
        if self.numeric == "sfloat":
            return conversions.resize_float(value, self.stored)
        span = np.nan_to_num(floats.operand(value)).clip(-self.is_signed, 1) * self.scale
        # Either neighbour will do.
        ends = np.stack([np.floor(span[0]), np.ceil(span[1])])
        return conversions.to_integer(spanning(ends, np.float32), self.stored, self.is_signed, exact=True)


@functools.cache
def texel_format(name: str) -> TexelFormat:
    # DXIL loads and stores a 64-bit texel as two words.
    layout, _, numeric = re.sub(r"^r64_.int", "r32g32_uint", name).partition("_")
    channels = re.findall(r"([rgbad])(\d+)", layout)
    widths = {int(bits) for _, bits in channels}
    if len(widths) != 1 or min(widths) % 8 or numeric not in ("sfloat", "uint", "sint", "unorm", "snorm"):
        raise UnsupportedError(f"the reference has no texels of the format {name}")
    return TexelFormat("".join(letter for letter, _ in channels).replace("d", "r"), min(widths) // 8, numeric)
