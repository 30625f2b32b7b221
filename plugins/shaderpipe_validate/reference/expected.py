"""Words that a shader left, each with the values that a device may leave in its place."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

ALL_BITS = 0xFFFFFFFF


@dataclass
class Expected:
    """All the arrays have one shape. A word is a float from `low` to `high` where `ranged`, and else a row of bits."""

    # One result that is allowed.
    words: Any
    # The bits that may differ.
    unknown: Any
    ranged: Any
    # Both are NaN where any NaN will do. A range that reaches an infinity allows a NaN too.
    low: Any
    high: Any
    # Whether the shader may have stored to the word.
    written: Any
    # Of a word that was written: the last invocation to do so (group by group, x fastest), and its instruction.
    invocations: Any
    sites: Any
    # Each is [record, word], of flat indices. Its records may come in any order.
    pools: list[Any] = field(default_factory=list)

    @property
    def undefined(self) -> Any:
        """Whether the word may hold anything."""
        return np.where(self.ranged, (self.low == -np.inf) & (self.high == np.inf), self.unknown == ALL_BITS)

    @property
    def telling(self) -> Any:
        """Whether the word was written, and is known closely enough that a wrong one would show."""
        with np.errstate(invalid="ignore"):
            wide = self.high - self.low > np.maximum(np.minimum(abs(self.low), abs(self.high)) / 4, 2.0**-6)
        unknown_bits = np.unpackbits(np.ascontiguousarray(self.unknown)[..., None].view(np.uint8), axis=-1).sum(-1)
        return self.written & np.where(self.ranged, ~wide, unknown_bits <= 24)

    def is_close(self, where: Any) -> Any:
        """Whether even a slightly wrong word would show."""
        low, high = self.low[where], self.high[where]
        with np.errstate(invalid="ignore"):
            narrow = high - low <= np.maximum(abs(low), 2.0**-6) * 2.0**-8
        return np.where(self.ranged[where], narrow & np.isfinite(low), self.unknown[where] == 0)

    def disagrees(self, actual: Any) -> Any:
        """A flag for each word. `actual` is bytes, or an array of words of the same size."""
        if isinstance(actual, bytes):
            actual = np.frombuffer(actual + bytes(-len(actual) % 4), "<u4")
        actual = np.ascontiguousarray(actual, "<u4").reshape(-1)
        flags = actual != self.words.reshape(-1)
        differing = np.flatnonzero(flags)
        flags[differing] = ~self._allows(differing, actual[differing])
        for pool in self.pools:
            if flags[pool].any():
                fits = np.array([self._allows(record[None], actual[pool]).all(1) for record in pool])
                # A record that is there twice may be right where it lies.
                flags[pool] = _unmatched(fits)[:, None] & (flags[pool] | ~flags[pool].any(1, keepdims=True))
        return flags.reshape(self.words.shape)

    def describe(self, at: int) -> str:
        """What is allowed at a flat index."""
        word, unknown = int(self.words.flat[at]), int(self.unknown.flat[at])
        if self.ranged.flat[at]:
            low, high = self.low.flat[at], self.high.flat[at]
            return f"{low:.9g}" if low == high or np.isnan(low) else f"{low:.9g} to {high:.9g}"
        return f"0x{word:08x}" + (f" but for the bits 0x{unknown:08x}" if unknown else "")

    def _allows(self, at: Any, actual: Any) -> Any:
        low, high, real = self.low.reshape(-1)[at], self.high.reshape(-1)[at], actual.view("<f4")
        with np.errstate(invalid="ignore"):
            takes_nan = np.isnan(low) | (np.isinf(high - low) & (low != high))
            within = np.where(np.isnan(real), takes_nan, (low <= real) & (real <= high))
        same_bits = (actual ^ self.words.reshape(-1)[at]) & ~self.unknown.reshape(-1)[at] == 0
        return np.where(self.ranged.reshape(-1)[at], within, same_bits)


def _unmatched(fits: Any) -> Any:
    """The columns that a largest matching of rows to columns leaves over."""
    owner, taken = np.full(len(fits), -1), np.full(len(fits), -1)
    for start in range(len(fits)):
        came_from, rows, end = np.full(len(fits), -1), [start], -1
        for row in rows:
            columns = np.flatnonzero(fits[row] & (came_from < 0))
            came_from[columns] = row
            if (free := columns[owner[columns] < 0]).size:
                end = free[0]
                break
            rows.extend(owner[columns])
        while end >= 0:
            row = came_from[end]
            owner[end], taken[row], end = row, end, taken[row]
    return owner < 0
