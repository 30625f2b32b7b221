"""Whether two accesses can meet in different iterations.

This decides what is accepted. What it takes on trust, such as that a stride is large, the host checks at each call
with the actual numbers.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import NamedTuple

from shaderpipe_kernels.proof.polynomials import ONE, ZERO, Polynomial, number, upper_bound
from shaderpipe_kernels.proof.terms import Term
from shaderpipe_kernels.proof.tracing import Access, Counter, Trace

# Both ends belong to it, and may be infinite.
_Interval = tuple[float, float]


class Linear(NamedTuple):
    """`stride * i + offset`, plus a multiple of each nested counter. All of these are fixed for the loop."""

    stride: Polynomial
    offset: Polynomial
    nested: tuple[tuple[Counter, Polynomial], ...]


def linear(trace: Trace, access: Access) -> Linear | None:
    if access.index is None or access.variable.type.kind != "array":
        return None
    stride, offset = access.index.polynomial.split(trace.counter.symbol.serial)
    nested = []
    for counter in access.counters:
        factor, offset = offset.split(counter.symbol.serial)
        if factor != ZERO:
            nested.append((counter, factor))
    parts = [stride, offset, *(factor for _, factor in nested)]
    fixed = all(trace.terms.by_serial[symbol].fixed for part in parts for symbol in part.symbols)
    return Linear(stride, offset, tuple(nested)) if fixed else None


class _Span(NamedTuple):
    """The least and the greatest that an index is in iteration 0."""

    low: Polynomial
    high: Polynomial


class Writes:
    """The writes to one array, arranged so that an access is tested against all of them at once.

    Unrolled code has many indices that differ by a whole number, their *shift*. Each rule holds for an interval of
    shifts, so those are kept in order and searched.
    """

    def __init__(self, counter: Counter, forms: list[Linear | None]) -> None:
        self.counter = counter
        self.stride = forms[0].stride if forms[0] else ZERO
        self.pace = self.stride * number(counter.step)
        spans = [span for span in map(self._span, forms) if span]
        self.hull: _Span | None = None
        self.shifts: dict[_Span, list[int]] = {}
        self._congruent: dict[tuple[_Span, int], list[int]] = {}
        if self.stride == ZERO or len(spans) < len(forms):
            return
        self.hull = _Span(-upper_bound([-span.low for span in spans]), upper_bound([span.high for span in spans]))
        for span in sorted(spans, key=lambda span: span.low.constant):
            shift = span.low.constant
            base = _Span(span.low - number(shift), span.high - number(shift))
            self.shifts.setdefault(base, []).append(shift)
            if self.pace.literal:
                self._congruent.setdefault((base, shift % self.pace.literal), []).append(shift)

    def apart_from(self, other: Linear | None) -> bool:
        """Whether no write meets `other` in another iteration."""
        span = self._span(other)
        if span is None or self.hull is None:
            return False
        if _covered([0], self._within_stride(self.hull.low - span.high, self.hull.high - span.low)):
            return True
        return all(self._apart(base, span) for base in self.shifts)

    def _span(self, form: Linear | None) -> _Span | None:
        return _extent(form) if form and form.stride == self.stride else None

    def _apart(self, base: _Span, other: _Span) -> bool:
        shifts, low, high = self.shifts[base], base.low - other.high, base.high - other.low
        safe = self._within_stride(low, high) + self._out_of_reach(low, high)
        if low == high and low.literal is not None:
            safe.append((-low.literal, -low.literal))
            if self.pace.literal:
                shifts = self._congruent.get((base, -low.literal % self.pace.literal), [])
        return _covered(shifts, safe)

    def _within_stride(self, low: Polynomial, high: Polynomial) -> list[_Interval]:
        """The shifts at which a write, from `low` to `high` past the other access, is less than an iteration away."""
        gaps = {self.pace, -self.pace, self.stride, -self.stride}
        return [(-_slack(gap + low), _slack(gap - high)) for gap in gaps]

    def _out_of_reach(self, low: Polynomial, high: Polynomial) -> list[_Interval]:
        """Those at which it is further away than the loop goes."""
        if self.stride.literal is None or not (self.counter.start.fixed and self.counter.bound.fixed):
            return []
        first, last = _ends(self.counter)
        reach = (last - first) * number(abs(self.stride.literal))
        above, below = (low - reach).literal, (-high - reach).literal
        return [
            *([] if above is None else [(1 - above, math.inf)]),
            *([] if below is None else [(-math.inf, below - 1)]),
        ]


def _slack(value: Polynomial) -> float:
    """The most that can be taken from it and leave it positive, once every symbol is large."""
    if value.literal is not None:
        return value.literal - 1
    return math.inf if value.sign > 0 else -math.inf


def _covered(ordered: list[int], intervals: list[_Interval]) -> bool:
    at = 0
    for least, most in sorted(intervals):
        if at < len(ordered) and ordered[at] >= least:
            at = bisect_right(ordered, most, at)
    return at == len(ordered)


def _ends(counter: Counter) -> tuple[Polynomial, Polynomial]:
    """Bounds on the counter's least and greatest values."""
    start, last = counter.start.polynomial, counter.bound.polynomial
    if counter.compare in ("<", ">", "!="):
        last += -ONE if counter.step > 0 else ONE
    return (start, last) if counter.step > 0 else (last, start)


def _extent(index: Linear) -> _Span | None:
    low = high = index.offset
    for counter, factor in index.nested:
        if not factor.sign:
            return None
        least, greatest = _ends(counter)[:: factor.sign]
        low, high = low + factor * least, high + factor * greatest
    return _Span(low, high)


def texel_width(trace: Trace, access: Access) -> tuple[object, ...] | None:
    """What identifies `W`, if the texel is `vec2(i % W, i / W)`."""
    texel = _unconverted(access.index) if access.index else None
    if texel is None or texel.op != "construct" or len(texel.args) != 2:
        return None
    x, y = map(_unconverted, texel.operands)
    if (x.op, y.op) != ("%", "/") or x.type != y.type or x.type.kind == "f32":
        return None
    own, width = trace.counter.symbol.polynomial, x.operands[1]
    shapes = [(each.operands[0].polynomial, each.operands[1].polynomial) for each in (x, y)]
    return (x.type, width.polynomial) if width.fixed and shapes == [(own, width.polynomial)] * 2 else None


def _unconverted(term: Term) -> Term:
    while term.op == "convert" and {term.type.scalar.kind, term.args[0].type.scalar.kind} == {"i32", "u32"}:
        term = term.operands[0]
    return term
