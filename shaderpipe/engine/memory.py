"""Buffers and images as the engine sees them, and the record of what a checked run did to them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from shaderpipe.engine.runtime import fmax, fmin, signed, to_bits, to_float

_SIZES = {"B": 1, "H": 2, "I": 4, "Q": 8, "f": 4, "d": 8}
# An access is (invocation, group, barriers passed, atomic). In the place of either of the first two:
_SEVERAL = -1
Access = tuple[int, int, int, bool]


class Image(NamedTuple):
    """An image or a texel buffer, packed, with 32 bits to a component."""

    data: Any
    # Width, then height, then depth or layers, as far as it has them.
    size: tuple[int, ...]
    components: int = 4
    # The mip levels after this one.
    smaller: tuple[Image, ...] = ()


class Race(NamedTuple):
    """Two invocations touched a word with no barrier between them, and at least one changed it."""

    # A resource's set, binding and array element, or the name of a groupshared variable.
    place: Hashable
    offset: int
    first: int
    second: int


class Trace:
    """What a dispatch did. Invocations are numbered group by group; `locate` gives their ids."""

    def __init__(self, groups: tuple[int, ...] = (1, 1, 1), size: tuple[int, ...] = (1, 1, 1)) -> None:
        self.groups, self.size = groups, size
        self.invocation = self.group = self.epoch = 0
        # A byte for each of `Program.blocks`: whether it ran.
        self.covered = bytearray()
        # The first race in each place.
        self.races: dict[Hashable, Race] = {}
        # Operations met whose result SPIR-V leaves open.
        self.undefined: set[str] = set()
        # Whether an invocation used what an atomic operation returned, which depends on their order.
        self.ordered = False
        self.memories: dict[Hashable, Memory] = {}

    def locate(self, invocation: int) -> tuple[int, ...]:
        """The dispatch thread id of an invocation."""
        group, local = divmod(invocation, self.size[0] * self.size[1] * self.size[2])
        parts = zip(unflatten(group, self.groups), self.size, unflatten(local, self.size), strict=True)
        return tuple(g * n + t for g, n, t in parts)


def unflatten(index: int, size: tuple[int, ...]) -> tuple[int, int, int]:
    return index % size[0], index // size[0] % size[1], index // (size[0] * size[1])


class Memory:
    """Bytes. Unchecked code indexes their typed views; checked code calls the methods."""

    def __init__(self, data: Any, trace: Trace, place: Hashable = None) -> None:
        """Accesses are recorded if it has a `place`."""
        self.bytes = memoryview(data).cast("B")
        self.trace, self.place = trace, place
        # By the offset of each word.
        self.writes: dict[int, Access] = {}
        self.reads: dict[int, Access] = {}
        self.racy: set[int] = set()
        # Written by several invocations in no order, even if with the same value.
        self.contended: set[int] = set()
        self.floats: dict[int, int] = {}

    def view(self, code: str) -> Any:
        whole: Any = self.bytes[: len(self.bytes) - len(self.bytes) % _SIZES[code]]
        return whole.cast(code)

    def load(self, offset: int, size: int, atomic: bool = False) -> int:
        if offset + size > len(self.bytes):
            self.trace.undefined.add("an access out of bounds")
            return 0
        if self.place is not None:
            trace = self.trace
            self._check(self.writes, offset, atomic)
            invocation, group, before = trace.invocation, trace.group, self.reads.get(offset)
            if before is not None and self._unordered(before):
                atomic = atomic and before[3]
                self.reads[offset] = _SEVERAL, group if before[1] == group else _SEVERAL, trace.epoch, atomic
            else:
                self.reads[offset] = invocation, group, trace.epoch, atomic
        return int.from_bytes(self.bytes[offset : offset + size], "little")

    def store(self, offset: int, size: int, bits: int, is_float: bool = False, atomic: bool = False) -> None:
        if offset + size > len(self.bytes):
            self.trace.undefined.add("an access out of bounds")
            return
        data = bits.to_bytes(size, "little")
        if self.place is not None:
            if self.bytes[offset : offset + size] != data:
                self._check(self.writes, offset, atomic)
                self._check(self.reads, offset, atomic)
            if not atomic and offset in self.writes and self._unordered(self.writes[offset]):
                self.contended.add(offset)
            self.writes[offset] = self.trace.invocation, self.trace.group, self.trace.epoch, atomic
            if is_float:
                self.floats[offset] = size
            elif self.floats:
                self.floats.pop(offset, None)
        self.bytes[offset : offset + size] = data

    def update(self, offset: int, size: int, change: Callable[[int], int]) -> int:
        old = self.load(offset, size, True)
        self.store(offset, size, change(old) & (1 << 8 * size) - 1, atomic=True)
        return old

    def _unordered(self, access: Access) -> bool:
        trace = self.trace
        return access[0] != trace.invocation and (access[1] != trace.group or access[2] == trace.epoch)

    def _check(self, accesses: dict[int, Access], offset: int, atomic: bool) -> None:
        before = accesses.get(offset)
        if before is not None and not (atomic and before[3]) and self._unordered(before):
            self.racy.add(offset)
            self.trace.races.setdefault(self.place, Race(self.place, offset, before[0], self.trace.invocation))


class Texels:
    def __init__(self, image: Image, memory: Memory) -> None:
        self.size, self.components, self.memory = image.size, image.components, memory
        self.levels = [self, *(Texels(level, Memory(level.data, memory.trace)) for level in image.smaller)]

    def level(self, index: int) -> Texels:
        if index < len(self.levels):
            return self.levels[index]
        self.memory.trace.undefined.add("an access out of bounds")
        return Texels(Image(b"", (0,) * len(self.size), self.components), self.memory)

    def offset(self, coordinate: tuple[int, ...]) -> int:
        """Of a texel; past the end if there is none."""
        index = 0
        for at, extent in reversed(list(zip(coordinate, self.size, strict=False))):
            if not 0 <= signed(at, 32) < extent:
                return len(self.memory.bytes)
            index = index * extent + at
        return index * self.components * 4

    def read(self, coordinate: tuple[int, ...], is_float: bool) -> tuple[Any, ...]:
        offset = self.offset(coordinate)
        words = [self.memory.load(offset + 4 * at, 4) for at in range(self.components)]
        values = map(functools.partial(to_float, width=32), words) if is_float else words
        return (*values, *((0.0, 0.0, 0.0, 1.0) if is_float else (0, 0, 0, 1))[self.components :])

    def nearest(self, place: tuple[float, ...], is_float: bool) -> tuple[Any, ...]:
        inside = (fmin(fmax(at * extent, 0.0), extent - 1.0) for at, extent in zip(place, self.size, strict=False))
        return self.read(tuple(map(int, inside)), is_float)

    def write(self, coordinate: tuple[int, ...], texel: tuple[Any, ...], is_float: bool) -> None:
        offset = self.offset(coordinate)
        for at, value in enumerate(texel[: self.components]):
            self.memory.store(offset + 4 * at, 4, to_bits(value, 32) if is_float else value, is_float)
