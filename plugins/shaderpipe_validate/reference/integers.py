"""Integer arithmetic on numbers with unknown bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_validate.reference.values import (
    SIGNED,
    UNSIGNED,
    Value,
    between,
    doubted,
    forget,
    greatest,
    least,
    smear,
    unknown_bits,
    with_doubt,
)


def signed(data: Any) -> Any:
    return data.view(SIGNED[data.itemsize])


def blind(data: Any, *operands: Value) -> Value:
    """A result of which nothing is known where an operand is in doubt."""
    result = Value(data)
    for each in operands:
        if each.doubt is not None:
            result = forget(doubted(each), result)
    return result


def _ticketed(result: Value, a: Value, b: Value) -> Value:
    """A slot stays one when it is moved or scaled by a certain amount."""
    if (a.ticket is None) != (b.ticket is None):
        slot, amount = (a, b) if b.ticket is None else (b, a)
        result.ticket = np.where(doubted(amount), -1, slot.ticket)
    return result


def add(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data + b.data)
    carries = least(a) + least(b) ^ greatest(a) + greatest(b)
    return _ticketed(with_doubt(a.data + b.data, carries | unknown_bits(a) | unknown_bits(b)), a, b)


def subtract(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data - b.data)
    borrows = least(a) - greatest(b) ^ greatest(a) - least(b)
    return _ticketed(with_doubt(a.data - b.data, borrows | unknown_bits(a) | unknown_bits(b)), a, b)


def multiply(a: Value, b: Value) -> Value:
    data = a.data * b.data
    if a.doubt is None and b.doubt is None:
        return Value(data)
    wraps = greatest(a).astype(float) * greatest(b) >= 2.0 ** (8 * data.itemsize)
    unknown = np.where(wraps, ~np.zeros(1, data.dtype), smear(least(a) * least(b) ^ greatest(a) * greatest(b)))
    lowest = _lowest(unknown_bits(a)) * _lowest(greatest(b)) | _lowest(unknown_bits(b)) * _lowest(greatest(a))
    return _ticketed(with_doubt(data, unknown & -_lowest(lowest)), a, b)


def _lowest(bits: Any) -> Any:
    return bits & -bits


def divide(a: Value, b: Value) -> Value:
    def quotient(x: Any, y: Any) -> Any:
        return np.where(y == 0, ~np.zeros(1, x.dtype), x // y)

    if a.doubt is None and b.doubt is None:
        return Value(quotient(a.data, b.data))
    return between(quotient(a.data, b.data), quotient(least(a), greatest(b)), quotient(greatest(a), least(b)))


def remainder(a: Value, b: Value) -> Value:
    data = np.where(b.data == 0, ~np.zeros(1, a.data.dtype), a.data % b.data)
    if a.doubt is None and b.doubt is None:
        return Value(data)
    within = least(a) // b.data == greatest(a) // b.data
    low, high = np.where(within, least(a) % b.data, 0), np.where(within, greatest(a) % b.data, b.data - 1)
    return forget(doubted(b) | (b.data == 0), between(data, low, high))


def divide_signed(a: Value, b: Value, exact: bool, rest: bool) -> Value:
    """Direct3D divides the magnitudes."""
    x, y = signed(a.data), signed(b.data)
    magnitudes = Value(abs(x).view(a.data.dtype)), Value(abs(y).view(a.data.dtype))
    data = (remainder if rest else divide)(*magnitudes).data
    result = blind(np.where(x < 0 if rest else (x < 0) != (y < 0), -data, data), a, b)
    return result if exact else forget((y == 0) | ((y == -1) & (x == np.iinfo(x.dtype).min)), result)


def _shift(shift: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    def run(a: Value, b: Value) -> Value:
        last = 8 * a.data.itemsize - 1
        count = b.data & last
        data = shift(a.data, count)
        result = Value(data) if a.doubt is None else with_doubt(data, shift(a.doubt, count))
        if b.doubt is not None:
            return forget(b.doubt & last != 0, result)
        if shift is np.left_shift:
            result.ticket = a.ticket
        return result

    return run


shift_left = _shift(np.left_shift)
shift_right = _shift(np.right_shift)
shift_right_signed = _shift(lambda bits, count: (signed(bits) >> signed(count)).view(bits.dtype))


def bit_and(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data & b.data)
    return with_doubt(a.data & b.data, greatest(a) & greatest(b) ^ least(a) & least(b))


def bit_or(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data | b.data)
    result = with_doubt(a.data | b.data, (greatest(a) | greatest(b)) ^ (least(a) | least(b)))
    # LLVM writes a sum with no carries this way.
    return result if (greatest(a) & greatest(b)).any() else _ticketed(result, a, b)


def bit_xor(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data ^ b.data)
    return with_doubt(a.data ^ b.data, unknown_bits(a) | unknown_bits(b))


def invert(a: Value) -> Value:
    return Value(~a.data, a.doubt)


def biased(a: Value) -> Value:
    """With the sign bit flipped, signed numbers are in the order of unsigned ones."""
    return Value(a.data ^ 1 << 8 * a.data.itemsize - 1, a.doubt)


def equal(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data == b.data)
    unknown = unknown_bits(a) | unknown_bits(b)
    return with_doubt(a.data == b.data, (unknown != 0) & ((a.data ^ b.data) & ~unknown == 0))


def less(a: Value, b: Value) -> Value:
    if a.doubt is None and b.doubt is None:
        return Value(a.data < b.data)
    return with_doubt(a.data < b.data, (least(a) < greatest(b)) != (greatest(a) < least(b)))


def comparison(predicate: str) -> Callable[[Value, Value], Value]:
    """By LLVM's name for it."""
    if predicate in ("eq", "ne"):
        return equal if predicate == "eq" else lambda a, b: invert(equal(a, b))
    is_signed, swapped, negated = predicate[0] == "s", predicate[1:] in ("gt", "le"), predicate[2] == "e"

    def run(a: Value, b: Value) -> Value:
        if is_signed:
            a, b = biased(a), biased(b)
        result = less(b, a) if swapped else less(a, b)
        return invert(result) if negated else result

    return run


def extreme(choose: Any, is_signed: bool, a: Value, b: Value) -> Value:
    """`choose` is numpy's minimum or maximum."""
    if is_signed:
        return biased(extreme(choose, False, biased(a), biased(b)))
    data = choose(a.data, b.data)
    if a.doubt is None and b.doubt is None:
        return Value(data)
    result = between(data, choose(least(a), least(b)), choose(greatest(a), greatest(b)))
    return with_doubt(result.data, unknown_bits(result) & (a.data ^ b.data | unknown_bits(a) | unknown_bits(b)))


def resize(a: Value, dtype: Any, width: int = 0, is_signed: bool = False) -> Value:
    """Truncates or extends a number of `width` bits, by default all that it has."""

    def convert(bits: Any) -> Any:
        if dtype is np.bool_:
            return bits & 1 != 0
        if not is_signed:
            return bits.astype(dtype)
        if bits.dtype == np.bool_:
            return -bits.astype(dtype)
        spare = 8 * bits.itemsize - width if width else 0
        return (signed(bits << spare) >> spare).astype(UNSIGNED[np.dtype(dtype).itemsize])

    if a.doubt is None:
        return Value(convert(a.data))
    result = with_doubt(convert(a.data), convert(a.doubt))
    result.ticket = a.ticket
    return result
