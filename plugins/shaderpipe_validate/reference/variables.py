"""Pointers, and the local, static and groupshared variables that they lead to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.descriptors import Handle, View
from shaderpipe_validate.reference.lanes import Lanes
from shaderpipe_validate.reference.memory import Address, Memory, locate
from shaderpipe_validate.reference.model import UnsupportedError
from shaderpipe_validate.reference.values import (
    Value,
    constant,
    doubted,
    dtype_of,
    merge,
    undefined,
)

GROUPSHARED = 3


class Pointer:
    def __init__(self, variable: Any, offset: Value | None = None) -> None:
        # The global or the alloca, and a signed 64-bit count of bytes.
        self.variable, self.offset = variable, offset or constant(0, np.uint64)

    def merge(self, where: Any, other: Pointer, either: Any) -> Pointer:
        if other.variable is not self.variable:
            raise UnsupportedError("the reference has no pointers that lead to different variables")
        return Pointer(self.variable, merge(where, self.offset, other.offset, either))

    def plus(self, offset: int) -> Pointer:
        return Pointer(self.variable, integers.add(self.offset, constant(offset, np.uint64))) if offset else self


def is_whole(type: llvm.Type) -> bool:
    """Whether it is held in one piece: a scalar, a pointer, a handle, or in a library a resource."""
    if type.kind == llvm.STRUCT:
        return type.name == "dx.types.Handle" or not type.members
    return type.kind not in (llvm.ARRAY, llvm.VECTOR)


def parts_of(type: llvm.Type) -> Iterator[tuple[int, llvm.Type]]:
    """With their offsets, each aligned to the size of its widest scalar."""
    if type.kind != llvm.STRUCT:
        stride = size_of(type.element)
        yield from ((at * stride, type.element) for at in range(type.count))
        return
    offset = 0
    for member in type.members:
        offset += -offset % max(scalar_sizes(member))
        yield offset, member
        offset += size_of(member)


def scalar_sizes(type: llvm.Type) -> set[int]:
    if is_whole(type):
        return {size_of(type)}
    return set().union(*map(scalar_sizes, type.members or [type.element]))


def size_of(type: llvm.Type) -> int:
    if is_whole(type):
        return np.dtype(dtype_of(type)).itemsize if type.width > 1 else 4
    if type.kind != llvm.STRUCT:
        return type.count * size_of(type.element)
    *_, (offset, last) = parts_of(type)
    return -(-(offset + size_of(last)) // max(scalar_sizes(type))) * max(scalar_sizes(type))


def holds_numbers(type: llvm.Type) -> bool:
    return type.width > 0 if is_whole(type) else all(map(holds_numbers, type.members or [type.element]))


def nothing(type: llvm.Type) -> Any:
    """An undef."""
    if is_whole(type):
        return undefined(dtype_of(type)) if type.width else None
    return tuple(nothing(part) for _, part in parts_of(type))


def leaves(type: llvm.Type, value: Any, offset: int = 0) -> list[tuple[int, Any]]:
    """The scalars of a value, with their offsets."""
    if is_whole(type):
        return [(offset, value)]
    parts = zip(parts_of(type), value, strict=True)
    return [leaf for (at, part), each in parts for leaf in leaves(part, each, offset + at)]


def as_words(type: llvm.Type, value: Any) -> list[Value]:
    """As it lies in memory. Padding is undefined."""
    halves = [undefined(np.uint16)] * (-(-size_of(type) // 4) * 2)
    for at, scalar in leaves(type, value):
        parts = conversions.split(scalar if scalar.data.itemsize > 1 else integers.resize(scalar, np.uint32), np.uint16)
        halves[at // 2 : at // 2 + len(parts)] = parts
    return [conversions.join(halves[at : at + 2]) for at in range(0, len(halves), 2)]


class Slots:
    """A lone scalar, or something that holds handles. Each offset has an object of its own."""

    def __init__(self) -> None:
        self.held: dict[int, Any] = {}

    def _offsets(self, lanes: Lanes, offset: Value) -> Iterator[tuple[int, Any]]:
        if offset.doubt is None and len(offset.data) == 1:
            yield int(offset.data[0]), lanes.mask
            return
        if (doubted(offset) & lanes.mask).any():
            raise UnsupportedError("the reference cannot tell which of an array of handles is meant")
        for at in np.unique(np.broadcast_to(offset.data, lanes.count)[lanes.mask]).tolist():
            yield at, lanes.mask & (offset.data == at)

    def load(self, lanes: Lanes, offset: Value, type: llvm.Type) -> Any:
        found: Any = None
        for at, where in self._offsets(lanes, offset):
            found = merge(where, self.held[at] if at in self.held else nothing(type), found)
        return conversions.reinterpret(found, dtype_of(type)) if type.width > 1 else found

    def store(self, lanes: Lanes, offset: Value, type: llvm.Type, value: Any) -> None:
        for at, where in self._offsets(lanes, offset):
            if lanes.ways is None and where.all():
                self.held[at] = value
            else:
                old = self.held[at] if at in self.held else nothing(type)
                old = conversions.reinterpret(old, dtype_of(type)) if type.width > 1 else old
                self.held[at] = merge(where, value, old, None if lanes.ways is None else where & lanes.unsure)


class Cells:
    """An array or a struct of numbers, with a copy for each lane, for each group, or for all."""

    def __init__(self, memory: Memory, size: int, copy: Any, kind: str) -> None:
        self.memory, self.size, self.start, self.kind = memory, size, copy * size, kind

    def address(self, lanes: Lanes, offset: Value, size: int, stores: bool) -> Address:
        address = locate((offset, 1, max(self.size - size + 1, 0))).plus(self.start)
        strays = lanes.mask & ~address.inside
        if strays.any() and not lanes.run.freedom.exact:
            lanes.run.warn(f"an index outside a {self.kind} array")
            address.loose = strays
            if stores:
                # It may have gone anywhere.
                starts = np.broadcast_to(self.start, lanes.count)[strays] // self.memory.unit
                self.memory.blur(self.memory.cells_between(starts, starts + self.size // self.memory.unit - 1))
        return address

    def load(self, lanes: Lanes, offset: Value, type: llvm.Type) -> Value:
        address = self.address(lanes, offset, size_of(type), stores=False)
        if type is llvm.I1:
            return integers.resize(self.memory.load(lanes, address, np.uint32), np.bool_)
        return self.memory.load(lanes, address, dtype_of(type))

    def store(self, lanes: Lanes, offset: Value, type: llvm.Type, value: Value) -> None:
        value = integers.resize(value, np.uint32) if type is llvm.I1 else value
        self.memory.store(lanes, self.address(lanes, offset, size_of(type), stores=True), value)


class ResourceRange:
    """In a library, the global that stands for a resource or an array of them."""

    def __init__(self, view: View, type: llvm.Type) -> None:
        while type.kind == llvm.ARRAY:
            type = type.element
        self.view, self.stride = view, constant(size_of(type), np.uint64)

    def handle(self, offset: Value) -> Handle:
        element = integers.resize(integers.divide(offset, self.stride), np.uint32)
        return Handle(self.view, integers.add(element, constant(self.view.first)))


def load(lanes: Lanes, variable: Any, pointer: Pointer, type: llvm.Type) -> Any:
    if isinstance(variable, ResourceRange):
        return variable.handle(pointer.offset)
    if is_whole(type):
        return variable.load(lanes, pointer.offset, type)
    return tuple(load(lanes, variable, pointer.plus(at), part) for at, part in parts_of(type))


def store(lanes: Lanes, variable: Any, pointer: Pointer, type: llvm.Type, value: Any) -> None:
    if is_whole(type):
        variable.store(lanes, pointer.offset, type, value)
    else:
        for (at, part), each in zip(parts_of(type), value, strict=True):
            store(lanes, variable, pointer.plus(at), part, each)
