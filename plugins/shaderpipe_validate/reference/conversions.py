"""Between floats of each width, integers, and bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_validate.reference import floats, integers
from shaderpipe_validate.reference.values import (
    ANYTHING,
    SIGNED,
    UNSIGNED,
    Value,
    between,
    bounds,
    constant,
    forget,
    greatest,
    least,
    pair,
    smear,
    spanning,
    with_doubt,
)


def is_loose(value: Value) -> Any:
    """Whether a float with a span has more than one pattern of bits. A NaN with a payload was only moved."""
    low, high = value.doubt
    made_nan = np.isnan(low) & (abs(value.data).view(UNSIGNED[value.data.itemsize]) == _quiet_nan(value.data.dtype))
    return (low < high) | (low == 0) | made_nan


def _quiet_nan(dtype: Any) -> Any:
    return np.array([np.nan], dtype).view(UNSIGNED[dtype.itemsize])


def as_bits(value: Value) -> Value:
    if not value.is_float:
        return value
    if value.origin is not None:
        return value.origin
    bits = UNSIGNED[value.data.itemsize]
    result = Value(value.data.view(bits))
    if value.doubt is not None:
        span, sign = value.doubt, bits(1 << 8 * value.data.itemsize - 1)
        low, high = abs(span).astype(value.data.dtype).view(bits)
        unknown = np.where((span[0] <= 0) & (span[1] >= 0), smear(low | high) | sign, smear(low ^ high))
        unknown = np.where(floats.is_unbounded(span) | np.isnan(span[0]), ~bits(0), unknown)
        result = with_doubt(result.data, unknown * is_loose(value))
        result.origin = value
    return result


def as_float(value: Value, dtype: Any) -> Value:
    if value.is_float:
        return value
    if value.origin is not None:
        return value.origin
    result = Value(value.data.view(dtype))
    if value.doubt is not None:
        small, large = (abs(each.view(dtype)).astype(float) for each in (least(value), greatest(value)))
        may_be_negative, is_negative = integers.signed(greatest(value)) < 0, integers.signed(least(value)) < 0
        span = pair(np.where(may_be_negative, -large, small), np.where(is_negative, -small, large))
        result.doubt = np.where(np.isnan(large) & (value.doubt != 0), ANYTHING, span)
        result.origin = value
    return result


def reinterpret(value: Value, dtype: Any) -> Value:
    return as_float(value, dtype) if np.dtype(dtype).kind == "f" else as_bits(value)


def split(value: Value, dtype: Any) -> list[Value]:
    """Into narrower integers, the lowest first."""
    bits, size = as_bits(value), np.dtype(dtype).itemsize
    shifts = (constant(8 * at, bits.data.dtype) for at in range(0, bits.data.itemsize, size))
    return [integers.resize(integers.shift_right(bits, shift), dtype) for shift in shifts]


def join(parts: list[Value]) -> Value:
    size = parts[0].data.itemsize
    dtype = UNSIGNED[size * len(parts)]
    whole = constant(0, dtype)
    for at, part in enumerate(parts):
        moved = integers.shift_left(integers.resize(as_bits(part), dtype), constant(8 * size * at, dtype))
        whole = integers.bit_or(whole, moved)
    return whole


def _toward_zero(span: Any, dtype: Any) -> Any:
    nearest = span.astype(dtype)
    return np.where(abs(nearest) > abs(span), np.nextafter(nearest, dtype(0)), nearest).astype(float)


def resize_float(value: Value, dtype: Any, exact: bool = False, may_stay: bool = False) -> Value:
    """Narrowing rounds to nearest or toward zero. `may_stay`: a min-precision type may be as wide as the float."""
    size = np.dtype(dtype).itemsize
    if size == value.data.itemsize:
        return value
    is_exact_half = exact and not may_stay and 2 in (size, value.data.itemsize)
    span = bounds(value) if is_exact_half else floats.operand(value)
    if size < value.data.itemsize:
        choices = [_toward_zero(span, dtype)]
        if not is_exact_half:
            choices += [span.astype(dtype).astype(float)] + [span] * may_stay
        span = pair(np.min(choices, 0)[0], np.max(choices, 0)[1])
        if not is_exact_half:
            span = floats.operand(spanning(span, dtype))
    result = spanning(span, dtype)
    if value.doubt is None and (span[0] == span[1]).all():
        return Value(np.copysign(result.data, value.data).astype(dtype))
    result.data = np.where(np.isnan(span[0]), dtype(np.nan), result.data)
    return result


def to_float(value: Value, dtype: Any, is_signed: bool, signed_zero: bool = False) -> Value:
    if is_signed:
        ends = [integers.biased(Value(end(integers.biased(value)))).data for end in (least, greatest)]
        ends = [integers.signed(end) for end in ends]
    else:
        ends = [least(value), greatest(value)]
    span = pair(*ends)
    data = span[0].astype(dtype)
    rounds = (span.astype(dtype) != span) | (abs(span) > 2.0**53)
    if value.doubt is None and not signed_zero and not rounds.any():
        return Value(data)
    return floats.settle(span, abs(span) * floats.FORMATS[data.itemsize].ulp * rounds, Value(data))


def to_integer(value: Value, dtype: Any, is_signed: bool, exact: bool) -> Value:
    target = SIGNED[np.dtype(dtype).itemsize] if is_signed else dtype
    span, limits = np.trunc(bounds(value)), np.iinfo(target)
    over = span >= float(limits.max + 1)
    ends = np.where(over, target(limits.max), np.maximum(np.nan_to_num(span), limits.min).astype(target))
    result = between(ends[0].view(dtype), ends[0], ends[1])
    is_open = floats.is_unbounded(span) if exact else (over | ~(span >= limits.min)).any(0)
    return forget(is_open, result)
