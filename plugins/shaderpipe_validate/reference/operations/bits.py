"""Bit scans, bit fields and packed bytes."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.integers import bit_and, bit_or, blind, invert, resize, shift_left
from shaderpipe_validate.reference.operations.table import Site, number, operation
from shaderpipe_validate.reference.values import Value, between, constant, forget, greatest, least, smear

_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def _count(bits: Any) -> Any:
    return np.bitwise_count(bits).astype(np.uint32)


@operation("Bfrev", elementwise=True)
def _reverse(_: Site, __: Any, a: Value) -> Value:
    def reverse(bits: Any) -> Any:
        return _REVERSED_BYTES[bits.byteswap().view(np.uint8)].view(bits.dtype)

    return Value(reverse(a.data), None if a.doubt is None else reverse(a.doubt))


@operation("Countbits", elementwise=True)
def _count_bits(_: Site, __: Any, a: Value) -> Value:
    return between(_count(a.data), _count(least(a)), _count(greatest(a)))


@operation("FirstbitLo", "FirstbitHi", "FirstbitSHi", elementwise=True)
def _first_bit(site: Site, _: Any, a: Value) -> Value:
    """A high bit is counted from the top."""
    width = 8 * a.data.itemsize
    if site.name == "FirstbitSHi":
        a = integers.bit_xor(a, integers.shift_right_signed(a, constant(width - 1, a.data.dtype)))

    def place(bits: Any) -> Any:
        found = _count((bits & -bits) - 1) if site.name == "FirstbitLo" else width - _count(smear(bits))
        return np.where(bits == 0, np.uint32(0xFFFFFFFF), found)

    return between(place(a.data), place(greatest(a)), place(least(a)))


@operation("Ibfe", "Ubfe")
def _extract(site: Site, _: Any, width: Value, offset: Value, a: Value) -> Value:
    shift = integers.shift_right_signed if site.name == "Ibfe" else integers.shift_right
    spare = integers.subtract(constant(0), width)
    field = shift(shift_left(shift(a, offset), spare), spare)
    return bit_and(field, blind(np.where(width.data & 31 == 0, np.uint32(0), np.uint32(0xFFFFFFFF)), width))


@operation("Bfi")
def _insert(_: Site, __: Any, width: Value, offset: Value, a: Value, into: Value) -> Value:
    mask = shift_left(integers.subtract(shift_left(constant(1), width), constant(1)), offset)
    return bit_or(bit_and(shift_left(a, offset), mask), bit_and(into, invert(mask)))


def _bytes(a: Value, dtype: Any, is_signed: bool) -> list[Value]:
    return [resize(byte, dtype, is_signed=is_signed) for byte in conversions.split(a, np.uint8)]


@operation("Msad")
def _masked_differences(_: Site, __: Any, reference: Value, source: Value, sum: Value) -> Value:
    total = sum.data.astype(np.int64)
    for x, y in zip(_bytes(reference, np.uint32, False), _bytes(source, np.uint32, False), strict=True):
        total = total + abs(x.data.astype(np.int64) - y.data) * (x.data != 0)
    # It may wrap or saturate.
    return forget(total >> 32 != 0, blind(total.astype(np.uint32), reference, source, sum))


@operation("Dot4AddI8Packed", "Dot4AddU8Packed")
def _dot_of_bytes(site: Site, _: Any, sum: Value, a: Value, b: Value) -> Value:
    x, y = (_bytes(each, np.uint32, site.name == "Dot4AddI8Packed") for each in (a, b))
    return functools.reduce(integers.add, map(integers.multiply, x, y), sum)


@operation("Unpack4x8")
def _unpack(site: Site, _: Any, is_signed: Value, a: Value) -> tuple[Value, ...]:
    return tuple(_bytes(a, site.dtype, number(is_signed) == 1))


@operation("Pack4x8")
def _pack(_: Site, __: Any, mode: Value, *parts: Value) -> Value:
    """Both ways of clamping take signed numbers."""
    wide = [resize(part, np.uint32, is_signed=True) for part in parts]
    if number(mode):
        low, high = (constant(end & 0xFFFFFFFF) for end in ((0, 255) if number(mode) == 1 else (-128, 127)))
        wide = [integers.extreme(np.minimum, True, integers.extreme(np.maximum, True, x, low), high) for x in wide]
    return conversions.join([resize(part, np.uint8) for part in wide])
