"""A scalar across lanes, with all that a device may hold in its place."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm

UNSIGNED: dict[int, Any] = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
SIGNED: dict[int, Any] = {1: np.int8, 2: np.int16, 4: np.int32, 8: np.int64}
REAL: dict[int, Any] = {2: np.float16, 4: np.float32, 8: np.float64}
ANYTHING = np.array([[-np.inf], [np.inf]])


class Value:
    """`data` has an entry for each lane, or one for all. Integers are unsigned.

    `doubt` is None where every bit is certain. Else an integer's marks its unknown bits, and a float's is a span: two
    rows of doubles, the least and the greatest. A span of NaNs is a NaN. A zero in a span has either sign.
    """

    __slots__ = ("cancelled", "data", "doubt", "operand", "origin", "ticket")

    def __init__(self, data: Any, doubt: Any = None) -> None:
        self.data, self.doubt = data, doubt
        # A float's span as arithmetic sees it, once `floats.operand` has worked it out.
        self.operand: Any = None
        # Of a sum: how much of its terms cancelled.
        self.cancelled: Any = None
        # What it was bit-cast from, which may be known more closely.
        self.origin: Value | None = None
        # Where an integer follows from a slot that an atomic handed out: the number of that ticket, else -1.
        self.ticket: Any = None

    @property
    def is_float(self) -> bool:
        return bool(self.data.dtype.kind == "f")

    def at(self, lanes: Any) -> Value:
        """Each lane's value is that of the lane that `lanes` names."""
        doubt = self.doubt
        if doubt is not None and doubt.shape[-1] > 1:
            doubt = doubt[..., lanes]
        taken = Value(pick(self.data, lanes), doubt)
        if self.ticket is not None:
            taken.ticket = pick(self.ticket, lanes)
        return taken


def pick(array: Any, lanes: Any) -> Any:
    return array[lanes] if len(array) > 1 else array.repeat(len(lanes))


def _spread(array: Any, count: int) -> Any:
    return array.repeat(count) if len(array) < count else array


def dtype_of(type: llvm.Type) -> Any:
    if type.kind == llvm.VECTOR:
        type = type.element
    if type.kind == llvm.FLOATING:
        return REAL[type.width // 8]
    return np.bool_ if type.width == 1 else UNSIGNED[next(size for size in UNSIGNED if 8 * size >= type.width)]


def constant(number: Any, dtype: Any = np.uint32) -> Value:
    return Value(np.array([number], dtype))


def undefined(dtype: Any) -> Value:
    zero = np.zeros(1, dtype)
    return Value(zero, ANYTHING if zero.dtype.kind == "f" else ~zero)


def bounds(value: Value) -> Any:
    """The span of a float."""
    if value.doubt is not None:
        return value.doubt
    span = np.empty((2, len(value.data)))
    span[:] = value.data
    return span


def spanning(span: Any, dtype: Any) -> Value:
    return Value(span[0].astype(dtype), span)


def pair(low: Any, high: Any) -> Any:
    span = np.empty((2, max(len(low), len(high))))
    span[0], span[1] = low, high
    return span


def least(value: Value) -> Any:
    return value.data if value.doubt is None else value.data & ~value.doubt


def greatest(value: Value) -> Any:
    return value.data if value.doubt is None else value.data | value.doubt


def unknown_bits(value: Value) -> Any:
    return np.zeros(1, value.data.dtype) if value.doubt is None else value.doubt


def smear(bits: Any) -> Any:
    """Sets every bit below the highest that is set."""
    for step in range((8 * bits.itemsize).bit_length() - 1):
        bits = bits | bits >> (1 << step)
    return bits


def with_doubt(data: Any, unknown: Any) -> Value:
    """An integer."""
    if not np.count_nonzero(unknown):
        return Value(data)
    return Value(_spread(data, len(unknown)), _spread(unknown, len(data)))


def between(data: Any, low: Any, high: Any) -> Value:
    """An integer from `low` to `high`. They may be signed."""
    low, high = low.view(data.dtype), high.view(data.dtype)
    unknown = smear(low ^ high)
    return with_doubt(data & unknown | low & ~unknown, unknown)


def doubted(value: Value) -> Any:
    """Whether each lane has more than one number."""
    if value.doubt is None:
        return np.zeros(1, bool)
    return value.doubt[0] < value.doubt[1] if value.is_float else value.doubt != 0


def forget(where: Any, value: Value) -> Value:
    """Undefined in some lanes."""
    if not np.count_nonzero(where):
        return value
    if value.is_float:
        span = np.where(where, ANYTHING, bounds(value))
        return Value(_spread(value.data, span.shape[1]), span)
    return with_doubt(value.data, np.where(where, ~np.zeros(1, value.data.dtype), unknown_bits(value)))


def hull(a: Value, b: Value) -> Value:
    """Either."""
    if not a.is_float:
        return with_doubt(a.data, a.data ^ b.data | unknown_bits(a) | unknown_bits(b))
    x, y = bounds(a), bounds(b)
    span = pair(np.minimum(x[0], y[0]), np.maximum(x[1], y[1]))
    same = (a.data.view(UNSIGNED[a.data.itemsize]) == b.data.view(UNSIGNED[a.data.itemsize])) & np.isnan(x[0])
    span = np.where(np.isnan(span[0]) & ~same, ANYTHING, span)
    return Value(_spread(a.data, span.shape[1]), span)


def merge(where: Any, a: Any, b: Any, either: Any = None) -> Any:
    """`a` in some lanes and `b` in the rest, but either one in the lanes of `either`.

    They may also be tuples, or pointers or handles, which have a `merge` of their own.
    """
    if a is b or b is None:
        return a
    if type(a) is tuple:
        return tuple(merge(where, x, y, either) for x, y in zip(a, b, strict=True))
    if type(a) is not Value:
        return b if a is None else a.merge(where, b, either)
    merged = Value(np.where(where, a.data, b.data))
    if a.doubt is not None or b.doubt is not None:
        if a.is_float:
            merged.doubt = np.where(where, bounds(a), bounds(b))
        else:
            merged = with_doubt(merged.data, np.where(where, unknown_bits(a), unknown_bits(b)))
    if a.ticket is not None or b.ticket is not None:
        merged.ticket = np.where(where, -1 if a.ticket is None else a.ticket, -1 if b.ticket is None else b.ticket)
    if either is not None and np.count_nonzero(either):
        return merge(either, hull(a, b), merged)
    return merged


def select(condition: Value, a: Any, b: Any) -> Any:
    return merge(condition.data, a, b, condition.doubt)
