"""Random numbers. Each round draws from other ranges, so that between them branches are reached and loops end."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np

from shaderpipe.device import texel_size
from shaderpipe_validate import contents

# A longer buffer repeats.
_FRESH_WORDS = 1 << 18
_EXTREME_INTEGERS = (0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x8000, 0xFFFF, 0x10000, 31, 32, 33, 0x80, 0xFF)
_EXTREME_FLOATS = (0.0, 1.0, -1.0, 1e-6, -1e-6, 300.0, -300.0, 7e4, -7e4, 2.0**24)


class Ranges(NamedTuple):
    # Of integers in constant buffers, which often bound a loop; of other integers; of floats.
    constants: tuple[int, int]
    integers: tuple[int, int]
    floats: tuple[float, float]
    # Floats are multiples of this, so that they tie with each other and in rounding.
    step: float = 0.0


_SMALL = Ranges((1, 17), (0, 64), (0.05, 1.0))
_WHOLE = Ranges((0, 65), (0, 1 << 32), (-2.0, 2.0))
_TINY = Ranges((0, 3), (0, 4), (0.0, 0.1))
_LARGE = Ranges((16, 33), (0, 1 << 12), (0.5, 24.0))
_NEGATIVE = Ranges((-64, 0), (-64, 64), (-4.0, 1.0))
_TIES = Ranges((0, 5), (-3, 4), (-2.75, 2.75), 0.5)
# What the code compares with, the ends of each type, and every order of magnitude.
_COMPARED, _EXTREME, _SPREAD = "compared", "extreme", "spread"
# Each number of a round comes from one of these. Small numbers all take the same few paths through a test of bits.
_MIXED = (_SMALL, _WHOLE, _WHOLE, _WHOLE, _COMPARED, _TINY, _LARGE)
_WILD = (_SMALL, _SMALL, _WHOLE, _COMPARED, _NEGATIVE, _EXTREME)
Style = tuple[Any, ...]
STYLES: tuple[Style, ...] = (
    (_SMALL,),
    (_WHOLE,),
    (_COMPARED,),
    (_NEGATIVE,),
    (_TIES,),
    _WILD,
    (_TINY,),
    (_LARGE,),
    _MIXED,
    (_SPREAD,),
    _WILD,
    _MIXED,
)
# Counts that let every thread past a test of bounds, and floats so alike that filtering them leaves little in doubt.
_HUNDREDS = Ranges((64, 1 << 10), (0, 1 << 9), (8.0, 80.0))
_FLAT = Ranges((1, 4), (0, 2), (0.5, 0.502))
_DIGITS = Ranges((0, 9), (0, 9), (0.0, 8.0), 0.25)
# Several small fields in one integer; a few bits, as in a mask; and sums, whose neighbours bound a short range.
_PACKED, _BITS, _RISING = "packed", "bits", "rising"
_SOURCES = (
    *(_SMALL, _WHOLE, _TINY, _LARGE, _NEGATIVE, _TIES, _COMPARED, _COMPARED, _SPREAD),
    *(_HUNDREDS, _FLAT, _DIGITS, _PACKED, _BITS, _RISING),
)


def any_style(random: Any, is_thrifty: bool) -> Style:
    """A thrifty one has only integers that keep a loop short."""
    if not is_thrifty and random.random() < 0.2:
        return STYLES[random.integers(len(STYLES))]
    sources = (_TINY, _FLAT, _DIGITS, _DIGITS) if is_thrifty else _SOURCES
    return tuple(sources[at] for at in random.integers(len(sources), size=random.choice([1, 1, 2, 4])))


def is_wild(round: int) -> bool:
    return not {_NEGATIVE, _SPREAD}.isdisjoint(STYLES[round % len(STYLES)])


class Hints(NamedTuple):
    """What a shader's numbers have in common."""

    seed: int
    integers: list[int]
    floats: list[float]
    # Any integer may end up as an index into an array of descriptors, where nothing guards the bounds.
    integer_limit: int
    # Whether infinities and NaNs must give Direct3D's results.
    specials: bool


class Draws:
    """For one resource or input in one round."""

    def __init__(self, hints: Hints, round: int, subject: str, style: Style = ()) -> None:
        self.random: Any = np.random.default_rng([hints.seed, round, zlib.crc32(subject.encode())])
        self._hints, self._style = hints, style or STYLES[round % len(STYLES)]
        self._limit = 1 << 32 if is_wild(round) and not style else hints.integer_limit
        # How many numbers in a row have one source. Some ways need all of a record's members to be alike.
        self._run = self.random.choice([1, 4, 16]) if style else 1

    def integers(self, count: int, constant: bool = False) -> Any:
        def draw(source: Any, count: int) -> Any:
            if isinstance(source, Ranges):
                return self.random.integers(*(source.constants if constant else source.integers), count)
            if source == _PACKED:
                fields = self.random.integers(0, self.random.choice([2, 4, 16]), (count, 4))
                return fields * (self.random.random(4) < 0.7) @ (1 << np.arange(0, 32, 8))
            if source == _BITS:
                return np.bitwise_or.reduce(1 << self.random.integers(0, 32, (self.random.integers(1, 4), count)))
            if source == _RISING:
                return self.random.integers(0, self.random.choice([2, 4, 10]), count).cumsum()
            if source == _SPREAD:
                return (2 ** self.random.uniform(0, 20 if constant else 32, count)).astype(np.int64)
            return self.random.choice(self._hints.integers if source == _COMPARED else _EXTREME_INTEGERS, count)

        return (self._mixed(draw, count, np.int64) % self._limit).astype("<u4")

    def floats(self, count: int) -> Any:
        def draw(source: Any, count: int) -> Any:
            if source == _EXTREME:
                return self.random.choice(_EXTREME_FLOATS + (np.inf, -np.inf, np.nan) * self._hints.specials, count)
            if source == _RISING:
                return self.random.uniform(0, 1 / 16, count).cumsum()
            if source in (_SPREAD, _PACKED, _BITS):
                return 2 ** self.random.uniform(-12, 10, count) * self.random.choice([1, 1, 1, -1], count)
            if source == _COMPARED:
                nudges = self.random.choice([0.0, 0.0, 0.25, -0.25], count) * self.random.random(count)
                return self.random.choice(self._hints.floats, count) + nudges
            values = self.random.uniform(*source.floats, count)
            return np.round(values / source.step) * source.step + 0.0 if source.step else values

        return self._mixed(draw, count, float)

    def _mixed(self, draw: Any, count: int, type: Any) -> Any:
        if len(self._style) == 1:
            return draw(self._style[0], count)
        values = np.empty(count, type)
        chosen = self.random.integers(0, len(self._style), -(-count // self._run)).repeat(self._run)[:count]
        for at, source in enumerate(self._style):
            values[chosen == at] = draw(source, int((chosen == at).sum()))
        return values

    def words(self, kinds: str, count: int, constant: bool = False) -> bytes:
        period = len(kinds) * -(-_FRESH_WORDS // len(kinds))
        if count > period:
            return (self.words(kinds, period, constant) * -(-count // period))[: 4 * count]
        if kinds == contents.EITHER:
            kinds = self.random.choice([contents.FLOAT, contents.INTEGER])
        if set(kinds) == {contents.FLOAT}:
            return bytes(self.floats(count).astype("<f4").tobytes())
        words = self.integers(count, constant)
        if set(kinds) != {contents.INTEGER}:
            kind, floats = contents.repeated(kinds, count), self.floats(count)
            words = np.where(kind == contents.FLOAT, floats.astype("<f4").view("<u4"), words)
            words = np.where(kind == contents.DOUBLE_HIGH, floats.astype("<f8").view("<u4")[1::2], words)
            words[kind == contents.LONG_HIGH] *= self.random.random() < 0.5
            if contents.HALVES in kinds:
                halves = self.floats(2 * count).clip(-6e4, 6e4).astype("<f2").view("<u4")
                words = np.where(kind == contents.HALVES, halves, words)
        return bytes(words.tobytes())

    def texels(self, format: str, count: int) -> bytes:
        size = count * texel_size(format)
        if format.endswith("norm"):
            return bytes(self.random.bytes(size))
        return self.words(contents.of_format(format), -(-size // 4))[:size]

    def varying(self, scalar: str, count: int, constant: bool) -> Any:
        """32-bit words, each of which a `scalar` can hold."""
        if scalar[:1] == "f":
            narrow = self.floats(count).clip(-6e4, 6e4).astype("<f2" if scalar == "f16" else "<f4")
            return narrow.astype("<f4").view("<u4")
        words = self.integers(count, constant)
        return words.astype({"i16": "<i2", "u16": "<u2", "bool": bool}.get(scalar, "<u4")).astype("<u4")
