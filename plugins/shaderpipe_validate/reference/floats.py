"""Float arithmetic on spans. Unless it is precise, a driver may fuse it, reorder it, and assume that it has no NaN."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_validate.reference.values import (
    ANYTHING,
    UNSIGNED,
    Value,
    bounds,
    constant,
    pair,
    spanning,
    with_doubt,
)

OUTWARD = np.array([[-1.0], [1.0]])


class Format(NamedTuple):
    # The largest unit in the last place, relative to the number.
    ulp: float
    smallest_normal: float
    smallest: float
    largest: float
    # The bits of a double that are clear in a product that needs no rounding, and in the terms of such a sum. Terms
    # must be shorter than that, or the sum might be exact only in the order that it is written in.
    product_tail: int
    term_tail: int


FORMATS = {
    2: Format(2.0**-10, 2.0**-14, 2.0**-24, 65504.0, (1 << 42) - 1, (1 << 42) - 1),
    4: Format(2.0**-23, 2.0**-126, 2.0**-149, float(np.finfo("f4").max), (1 << 29) - 1, (1 << 35) - 1),
    8: Format(2.0**-51, 2.0**-1022, 2.0**-1074, float(np.finfo("f8").max), (1 << 27) - 1, (1 << 27) - 1),
}


def format_of(value: Value) -> Format:
    return FORMATS[value.data.itemsize]


def _flushable(span: Any, size: Any, format: Format) -> Any:
    """A denormal may count as zero."""
    small = size < format.smallest_normal
    count = np.count_nonzero(small)
    if not count or count == size.size - np.count_nonzero(size):
        return span
    small &= size > 0
    return np.where(small, np.where(span * OUTWARD < 0, 0.0, span + OUTWARD * format.smallest), span)


def operand(value: Value) -> Any:
    if value.operand is None:
        span = bounds(value)
        if np.count_nonzero(is_nan := np.isnan(span)):
            # Arithmetic need not keep a NaN's payload.
            span = np.where(is_nan, np.nan, span)
        value.operand = _flushable(span, abs(span), format_of(value))
    return value.operand


def is_unbounded(span: Any) -> Any:
    """Such a span may also be a NaN."""
    return span[1] - span[0] == np.inf


def settle(span: Any, slack: Any, like: Value, keeps_nan: bool = False) -> Value:
    """The result of an operation whose true value lies in `span`, and which may be off by `slack`."""
    format, size = format_of(like), abs(span)
    if np.count_nonzero(size <= format.largest) == size.size:
        span = span + OUTWARD * slack
    else:
        span = span + OUTWARD * np.where(size < np.inf, np.fmin(slack, format.largest), 0)
        overflowed = np.where(span * OUTWARD > 0, span * np.inf, np.copysign(format.largest, span))
        span = np.where((size > format.largest) & (size < np.inf), overflowed, span)
        if not keeps_nan:
            # An infinity is then no surer than an overflow.
            span = np.where(span * OUTWARD == -np.inf, np.copysign(format.largest, span), span)
        is_nan = np.isnan(span)
        span = np.where(is_nan.any(0) & ~(is_nan.all(0) & keeps_nan), ANYTHING, span)
    result = spanning(_flushable(span, size, format), like.data.dtype)
    result.operand = result.doubt
    return result


def _precisely(data: Any, span: Any, *operands: Value) -> Value:
    """Rounding to nearest keeps numbers in order, so it takes the ends of a span to the ends of the result."""
    result = settle(span.astype(data.dtype).astype(float), 0.0, Value(data), keeps_nan=True)
    certain = result.doubt[0] == result.doubt[1]
    if certain.all() and all(each.doubt is None for each in operands):
        return Value(data)
    in_doubt: Any = False
    for each in operands:
        in_doubt = in_doubt | (operand(each)[0] < operand(each)[1])
    return spanning(np.where(np.isnan(result.doubt[0]) & in_doubt, ANYTHING, result.doubt), data.dtype)


def _ends(candidates: Any) -> Any:
    candidates = candidates.reshape(4, -1)
    span = np.empty((2, candidates.shape[1]))
    np.minimum.reduce(candidates, out=span[0])
    np.maximum.reduce(candidates, out=span[1])
    return span


def negate(a: Value) -> Value:
    result = Value(-a.data, None if a.doubt is None else -a.doubt[::-1])
    result.operand = None if a.operand is None else -a.operand[::-1]
    return result


def add(a: Value, b: Value, precise: bool = False) -> Value:
    x, y, format = operand(a), operand(b), format_of(a)
    span = x + y
    if precise:
        return _precisely(a.data + b.data, span, a, b)
    rounds = (x.view(np.uint64) | y.view(np.uint64) | span.view(np.uint64)) & format.term_tail != 0
    x, y = abs(x), abs(y)
    size = x + y
    # In another order the terms are rounded before they cancel, so the error follows their size and not the sum's.
    result = settle(span, size * format.ulp * (rounds & (np.minimum(x, y) != 0)), a)
    result.cancelled = (size[0] - abs(span[0])) * ~rounds[0]
    return result


def subtract(a: Value, b: Value, precise: bool = False) -> Value:
    return add(a, negate(b), precise)


def multiply(a: Value, b: Value, precise: bool = False) -> Value:
    x, y, format = operand(a), operand(b), format_of(a)
    span = _ends(x[:, None] * y)
    if a is b:
        span[0] = np.maximum(span[0], 0)
    if precise:
        return _precisely(a.data * b.data, span, a, b)
    size = abs(span) * (span.view(np.uint64) & format.product_tail != 0)
    for difference, factor in ((a, y), (b, x)):
        if difference.cancelled is not None and np.count_nonzero(difference.cancelled):
            # A driver may multiply the terms before it subtracts them, as in a + t(b - a) = a(1 - t) + bt.
            rounds = (factor.view(np.uint64) & format.term_tail != 0) | (abs(factor) > format.ulp**-0.5)
            size = size + np.fmax(difference.cancelled * np.maximum(abs(factor), 1) * rounds, 0)
    return settle(span, size * format.ulp, a)


def multiply_add(a: Value, b: Value, c: Value, precise: bool = False) -> Value:
    return add(multiply(a, b, precise), c, precise)


def divide(a: Value, b: Value, precise: bool = False) -> Value:
    """Even a precise one may multiply by an approximate reciprocal."""
    x, y, format = operand(a), operand(b), format_of(a)
    span = _ends(x[:, None] / y)
    # The sign of a zero that was computed is not known, and a reciprocal that is denormal may be flushed.
    is_open = (y[0] <= 0) & (y[1] >= 0) & ((y[0] < y[1]) | (b.doubt is not None))
    is_open = is_open | ((abs(y) > 1 / format.smallest_normal) & np.isfinite(y)).any(0)
    if is_open.any():
        span = np.where(is_open, ANYTHING, span)
    by_power_of_two = (y[0] == y[1]) & (y[0].view(np.uint64) << 12 == 0)
    certain = precise and a.doubt is None and b.doubt is None
    return settle(span, abs(span) * (3 * format.ulp) * ~by_power_of_two, a, keeps_nan=certain)


def remainder(a: Value, b: Value, precise: bool = False) -> Value:
    return subtract(a, multiply(rounded(np.trunc, divide(a, b)), b))


def rounded(direction: Any, a: Value, precise: bool = False) -> Value:
    span = direction(operand(a))
    if precise and a.doubt is None and (span[0] == span[1]).all():
        return Value(direction(a.data))
    return settle(span, 0.0, a, precise)


def fraction(a: Value, precise: bool = False) -> Value:
    x, format = operand(a), format_of(a)
    whole = np.floor(x)
    span = np.where(whole[0] == whole[1], x - whole, np.array([[0.0], [1.0]]))
    span = np.clip(span + OUTWARD * format.ulp * ((x < 0) & (span > 0)), 0, 1)
    return settle(np.where(is_unbounded(x), ANYTHING, span), 0.0, a, precise)


def absolute(a: Value) -> Value:
    if a.doubt is None and (operand(a)[0] == operand(a)[1]).all():
        return Value(abs(a.data))
    x = operand(a)
    span = pair(np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1]))
    return spanning(span, a.data.dtype)


def extreme(choose: Any, a: Value, b: Value) -> Value:
    """`choose` is numpy's fmin or fmax, which pass over a NaN as Direct3D does."""
    x, y = operand(a), operand(b)
    span = choose(x, y)
    if a.doubt is None and b.doubt is None and (span[0] == span[1]).all():
        bits = UNSIGNED[a.data.itemsize]
        if not ((a.data == b.data) & (a.data.view(bits) != b.data.view(bits))).any():
            return Value(choose(a.data, b.data))
    return spanning(span, a.data.dtype)


def saturate(a: Value) -> Value:
    return extreme(np.fmin, extreme(np.fmax, a, constant(0, a.data.dtype)), constant(1, a.data.dtype))


def comparison(predicate: str, precise: bool) -> Callable[[Value, Value], Value]:
    """By LLVM's name for it."""
    relation = {"ord": "any", "true": "any", "uno": "", "false": ""}.get(predicate, predicate[1:])
    if_less, if_greater = relation in ("lt", "le", "ne", "any"), relation in ("gt", "ge", "ne", "any")
    if_equal, if_nan = relation in ("eq", "le", "ge", "any"), predicate[0] in "ut"

    def run(a: Value, b: Value) -> Value:
        x, y = operand(a), operand(b)
        is_nan = np.isnan(x[0]) | np.isnan(y[0])
        outcomes = [(if_equal, (x[0] <= y[1]) & (y[0] <= x[1])), (if_nan, is_nan | is_unbounded(x) | is_unbounded(y))]
        if a is not b:
            outcomes += [(if_less, x[0] < y[1]), (if_greater, x[1] > y[0])]
        may = dict.fromkeys((False, True), is_nan & (not precise))
        for answer, possible in outcomes:
            may[answer] = may[answer] | possible
        return with_doubt(may[True], may[True] & may[False])

    return run


def classify(kind: str, a: Value, precise: bool) -> Value:
    """Whether it is a "NaN", "Inf", "Finite" or "Normal". A test of what was only loaded must see what is there."""
    span, format = bounds(a), format_of(a)
    size = abs(span)
    normal = (size >= format.smallest_normal) & (size < np.inf)
    found = {"NaN": np.isnan(span), "Inf": np.isinf(span), "Finite": np.isfinite(span), "Normal": normal}[kind]
    is_open = is_unbounded(span) | (found[0] != found[1])
    if kind == "Normal":
        is_open |= (span[0] < 0) & (span[1] > 0)
    if a.doubt is not None and not precise:
        is_open |= np.isinf(span[0])
    return with_doubt(found[0], is_open)
