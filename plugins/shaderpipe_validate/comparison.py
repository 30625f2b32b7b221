"""Comparing results word by word: integers exactly, floats within a tolerance."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_validate import contents
from shaderpipe_validate.case import Results
from shaderpipe_validate.options import ValidateOptions

# One flag for each word of each place.
Flags = dict[Hashable, Any]
Counts = dict[Hashable, int]
# Two steps of a 16-bit float.
_HALF_TOLERANCE = 2.0**-9


class Place(NamedTuple):
    """Somewhere that a shader leaves results."""

    label: str
    initial: bytes
    # A letter of `contents` for each word.
    kinds: Any
    # From a byte's offset: what lies there, and the invocation that it belongs to if the place decides that.
    describe: Callable[[int], tuple[str, tuple[int, ...] | None]] = lambda _: ("", None)


def words_of(data: bytes) -> Any:
    return np.frombuffer(data + bytes(-len(data) % 4), "<u4")


def differing(expected: bytes, actual: bytes, kinds: Any, options: ValidateOptions) -> Any:
    """A flag for each word of `expected`."""
    a = words_of(expected)
    b, kinds = words_of(actual)[: len(a)], kinds[: len(a)]
    flags = a != b
    if not flags.any():
        return flags

    def close(x: Any, y: Any, relative: float = 0.0) -> Any:
        with np.errstate(all="ignore"):
            x, y = x.astype(float), y.astype(float)
            relative = max(relative, options.relative_tolerance)
            return np.isclose(y, x, relative, options.absolute_tolerance, equal_nan=True)

    # Small integers look like denormal floats, and small negative ones like NaNs. Neither may pass as close.
    ordinary = ((a >> 23) + 1 & 0xFE != 0) & ((b >> 23) + 1 & 0xFE != 0)
    denormal = ((a << 1 != 0) & (a >> 23 & 0xFF == 0)) | ((b << 1 != 0) & (b >> 23 & 0xFF == 0))
    is_float = ((kinds == contents.FLOAT) & ~denormal) | ((kinds == contents.EITHER) & ordinary)
    flags &= ~(is_float & close(a.view("<f4"), b.view("<f4")))
    if (kinds == contents.HALVES).any():
        flags &= ~(
            (kinds == contents.HALVES) & close(a.view("<f2"), b.view("<f2"), _HALF_TOLERANCE).reshape(-1, 2).all(1)
        )
    low = np.flatnonzero(kinds[:-1] == contents.DOUBLE)
    x, y = (np.stack([words[low], words[low + 1]], 1).view("<f8").ravel() for words in (a, b))
    near = low[close(x, y)]
    flags[near] = flags[near + 1] = False
    return flags


def compare(
    places: dict[Hashable, Place], expected: Results, actual: Results, options: ValidateOptions, masked: Flags
) -> Flags:
    """The words that differ and are not masked. It is empty if there are none."""
    found = {}
    for key, data in expected.items():
        flags = differing(data, actual.get(key, data), places[key].kinds, options)
        if key in masked:
            flags &= ~masked[key][: len(flags)]
        if flags.any():
            found[key] = flags
    return found


def add_flags(flags: Flags, more: Flags) -> None:
    for key, added in more.items():
        flags[key] = flags.get(key, False) | added


def count(flags: Flags) -> int:
    return sum(int(each.sum()) for each in flags.values())


def tally(places: dict[Hashable, Place], results: Results, masked: Flags) -> tuple[Counts, Counts]:
    """Of the words that no longer hold what they started with: those that are not masked, and those that are."""
    told, left = {}, {}
    for key, data in results.items():
        changed = words_of(data) != words_of(places[key].initial)
        left[key] = int((changed & masked.get(key, False)).sum())
        told[key] = int(changed.sum()) - left[key]
    return told, left


def shown(data: bytes, offset: int, kind: str) -> str:
    word = words_of(data[offset : offset + 4])
    text = f"0x{int(word[0]):08x}"
    if kind in (contents.FLOAT, contents.EITHER):
        return f"{text} ({word.view('<f4')[0]})"
    return f"{text} ({', '.join(map(str, word.view('<f2')))})" if kind == contents.HALVES else text
