"""What the host checks before a loop runs, in unbounded integers, so that 32-bit wrap cannot hide a collision."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_kernels.host.errors import ArgumentError
from shaderpipe_kernels.language.counting import iterations
from shaderpipe_kernels.language.folding import COMPARISONS, INTEGER_OPERATIONS
from shaderpipe_kernels.language.tree import Variable
from shaderpipe_kernels.language.types import BOOL, INTEGERS, wrap
from shaderpipe_kernels.plan import LoopStep
from shaderpipe_kernels.proof.indices import Linear
from shaderpipe_kernels.proof.terms import MAX_SIZE, Term
from shaderpipe_kernels.proof.tracing import Access, Counter

# Iterations whose condition is evaluated at once.
_CHUNK = 1 << 18


class _Reach(NamedTuple):
    """The indices that an access goes to, whatever its condition."""

    access: Access
    # The index in iteration 0 is from `low` to `high`, and each iteration adds `pace`.
    low: int
    high: int
    pace: int

    def overall(self, count: int) -> tuple[int, int]:
        travel = self.pace * (count - 1)
        return self.low + min(travel, 0), self.high + max(travel, 0)


class Checker:
    def __init__(self, step: LoopStep, number: Callable[[Variable], int], lengths: Mapping[Variable, int]) -> None:
        self.step, self.lengths, self.name = step, lengths, step.verdict.function
        self.known: dict[Term, Any] = {term: number(variable) for term, variable in step.probes.items()}
        self.values = self._range(step.trace.counter, number(step.start), number(step.bound), step.verdict.line)

    def check(self) -> range:
        """Give the counter's values, or raise `ArgumentError`."""
        found = (self._reach(access, form) for access, form in self.step.checked.items()) if self.values else ()
        reaches = [reach for reach in found if reach is not None]
        verdict = self.step.verdict
        partitioned = verdict.partitioned if verdict.accepted else []
        for reach in () if self.step.is_data_bound else reaches:
            self._check_range(reach, reach.access.is_write and reach.access.variable in partitioned)
        for variable in partitioned:
            self._check_apart([reach for reach in reaches if reach.access.variable is variable])
        return self.values

    def _error(self, line: int, message: str, hint: str) -> ArgumentError:
        return ArgumentError(f"{self.name}(): {message}", line=line, hint=hint)

    def _range(self, counter: Counter, start: int, bound: int, line: int) -> range:
        values = iterations(counter.symbol.type, start, counter.compare, bound, counter.step)
        if values is None:
            message = f"a counter that goes from {start} by {counter.step} would wrap around before it passes {bound}"
            raise self._error(line, message, "Pass a bound that it can get to.")
        return values

    def _nested(self, access: Access) -> dict[Term, range] | None:
        """The values of the counters around it; None if one has none."""
        found = {}
        for counter in access.counters:
            start, bound = self._evaluate(counter.start, {}), self._evaluate(counter.bound, {})
            found[counter.symbol] = self._range(counter, start, bound, access.line)
            if not found[counter.symbol]:
                return None
        return found

    def _symbol(self, serial: int) -> int:
        return int(self.known[self.step.trace.terms.by_serial[serial]])

    def _reach(self, access: Access, form: Linear) -> _Reach | None:
        if not self._condition(access.path, {})[0] or (nested := self._nested(access)) is None:
            return None
        stride = form.stride.at(self._symbol)
        low = high = form.offset.at(self._symbol) + stride * self.values[0]
        for counter, factor in form.nested:
            ends = sorted(factor.at(self._symbol) * nested[counter.symbol][end] for end in (0, -1))
            low, high = low + ends[0], high + ends[1]
        return _Reach(access, low, high, stride * self.values.step)

    def _check_apart(self, reaches: list[_Reach]) -> None:
        """The proof has given all the accesses to one array the same pace."""
        count = len(self.values)
        writes = [reach for reach in reaches if reach.access.is_write]
        if not writes:
            return
        name, pace = writes[0].access.variable.name, abs(writes[0].pace)
        if met := _first_meeting(writes, reaches, pace, count):
            message = f"with a stride of {pace}, two iterations would share an element of `{name}`"
            raise self._error(met.access.line, message, "Pass a stride that is larger than the offsets beside it.")
        ends = [end for reach in reaches for end in reach.overall(count)]
        first, last = min(ends), max(ends)
        for write in writes:
            low, high = write.overall(count)
            if max(high - first, last - low) >= 2**32:
                message = f"the indices of `{name}` go from {first} to {last}, which wraps around in 32 bits"
                raise self._error(write.access.line, message, "Pass a smaller count or stride.")

    def _check_range(self, reach: _Reach, if_possible: bool) -> None:
        """`if_possible` counts an iteration whose condition the host cannot evaluate."""
        access, count = reach.access, len(self.values)
        length, (low, high) = self.lengths[access.variable], reach.overall(count)
        if (low < 0 or high >= length) and self._leaves(reach, length, if_possible):
            verb = "writes" if access.is_write else "reads"
            message = f"`{access.variable.name}` has the length {length}, but line {access.line} {verb} it"
            span = f"at index {low}" if low == high else f"at indices {low} to {high}"
            raise self._error(access.line, f"{message} {span}", "Pass a longer array, or a smaller count.")

    def _leaves(self, reach: _Reach, length: int, if_possible: bool) -> bool:
        """Whether an iteration that passes the access's condition goes outside the array."""
        access, form = reach.access, self.step.checked[reach.access]
        nested = self._nested(access) or {}
        if self._condition(access.path, {})[1]:
            return True
        if not if_possible and not self._is_decidable(access.path, nested):
            return False
        own = self.step.trace.counter.symbol
        factors = {own: form.stride, **{counter.symbol: factor for counter, factor in form.nested}}
        weights = {symbol: factor.at(self._symbol) for symbol, factor in factors.items()}
        offset = form.offset.at(self._symbol)
        exact = np.int64 if max(map(abs, (offset, *weights.values()))) < 2**28 else object
        for suspects in self._suspects(reach, length):
            axes = {own: suspects, **nested}
            total = math.prod(map(len, axes.values()))
            for first in range(0, total, _CHUNK):
                flat = np.arange(first, min(first + _CHUNK, total))
                counters = {}
                for symbol, values in reversed(axes.items()):
                    flat, position = np.divmod(flat, len(values))
                    counters[symbol] = values.start + position * values.step
                index = offset + sum(weight * counters[symbol].astype(exact) for symbol, weight in weights.items())
                if np.any(((index < 0) | (index >= length)) & self._condition(access.path, counters)[not if_possible]):
                    return True
        return False

    def _suspects(self, reach: _Reach, length: int) -> list[range]:
        """The iterations at either end in which the access can be outside the array."""
        if not reach.pace:
            return [self.values]
        below, above = -reach.low, length - 1 - reach.high
        lower, upper = (below, above) if reach.pace > 0 else (above, below)
        first = max(-(-lower // reach.pace), 0)
        return [self.values[:first], self.values[max(upper // reach.pace + 1, first) :]]

    def _is_decidable(self, path: Term, nested: dict[Term, range]) -> bool:
        """Whether the condition can ever be known to hold."""
        if path.op == "&&" and path not in self.known and path.size < MAX_SIZE:
            return all(self._is_decidable(each, nested) for each in path.operands)
        counters = dict.fromkeys([self.step.trace.counter.symbol, *nested], 0)
        return path.op in ("||", "!") or self._evaluate(path, counters) is not None

    def _condition(self, term: Term, counters: Mapping[Term, Any]) -> tuple[Any, Any]:
        """Whether it may hold, and whether it is sure to."""
        if term.op in ("&&", "||", "!") and term not in self.known and term.size < MAX_SIZE:
            (may, sure), *others = (self._condition(each, counters) for each in term.operands)
            if term.op == "!":
                return np.logical_not(sure), np.logical_not(may)
            join = np.logical_and if term.op == "&&" else np.logical_or
            return join(may, others[0][0]), join(sure, others[0][1])
        value = self._evaluate(term, counters)
        return (True, False) if value is None else (value, value)

    def _evaluate(self, term: Term, counters: Mapping[Term, Any]) -> Any:
        """An integer or a bool, or an array of them; None if it depends on data."""
        if term.size >= MAX_SIZE or term.type not in (BOOL, *INTEGERS):
            return None
        if term.op == "constant":
            return term.value
        if term in self.known or term in counters:
            return self.known.get(term, counters.get(term))
        operands = [self._evaluate(each, counters) for each in term.operands]
        if not operands or any(each is None for each in operands):
            return None
        if term.op in COMPARISONS:
            return COMPARISONS[term.op](*operands)
        if term.op == "?:":
            return np.where(*operands)
        if term.op == "builtin" and term.value in ("min", "max"):
            return (np.minimum if term.value == "min" else np.maximum)(*operands)
        if term.type == BOOL or term.args[0].type == BOOL:
            return None
        if term.op in ("convert", "neg"):
            return wrap(operands[0] if term.op == "convert" else -operands[0], term.type)
        return wrap(INTEGER_OPERATIONS[term.op](*operands), term.type) if term.op in INTEGER_OPERATIONS else None


def _first_meeting(writes: list[_Reach], others: list[_Reach], pace: int, count: int) -> _Reach | None:
    """The first of `writes` with an element that one of `others` has in another iteration."""
    lows, highs = [reach.low for reach in others], [reach.high for reach in others]
    if not pace:  # each write meets itself
        return writes[0]
    if max(highs) - min(lows) < pace:
        return None
    exact = np.int64 if max(pace, max(highs), -min(lows)) < 2**61 else object
    starts, ends = np.array(lows, exact), np.array(highs, exact)
    for write in writes:
        # The numbers of iterations by which two accesses to one element can be apart.
        least = np.maximum(-((ends - write.low) // pace), 1 - count)
        most = np.minimum((write.high - starts) // pace, count - 1)
        if np.any((least <= most) & ((least != 0) | (most != 0))):
            return write
    return None
