"""Which members of a buffer each access can reach.

DXIL has only addresses. A constant one names a member. A computed one may fit several, since DXC folds `b[i - 4]` into
the same row as `a[i]`: every member that its range and its step allow is kept, and the shader chooses among them.
"""

from __future__ import annotations

from bisect import bisect_right
from math import gcd
from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.packing import (
    ARRAY,
    HALVES,
    ROW,
    SCALAR,
    STRUCT,
    THIN,
    VECTOR,
    Packer,
    Shape,
    UnsayableError,
    number_bit,
)
from shaderpipe_dxil.lower.ranges import Range, Ranges
from shaderpipe_dxil.program.annotations import StructLayout
from shaderpipe_dxil.program.metadata import UNTYPED

# How an address is used.
LOAD: Final = 0
STORE: Final = 1
ATOMIC: Final = 2
COMPUTED: Final = -1

_MAX_CHOICES: Final = 64
_MAX_SEARCH: Final = 1 << 14


class Reference:
    """One operation on a buffer. Its `address` counts in `unit` bytes, and its components have `width` bytes."""

    def __init__(
        self, call: llvm.Instruction, use: int, address: llvm.Value, unit: int, type: llvm.Type, width: int, mask: int
    ) -> None:
        self.call = call
        self.use = use
        self.address = address
        self.unit = unit
        self.is_float = type.kind == llvm.FLOATING
        self.width = width
        self.mask = mask


class Path:
    """The way from a block, or from an element of a structured buffer, to a scalar."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        # What `shape` is a part of.
        self.parent = shape
        self.indices: tuple[int, ...] = ()
        # The array, matrix or vector that each COMPUTED index goes into.
        self.levels: tuple[Shape, ...] = ()
        # Of the bytes that are wanted, with every computed index 0.
        self.offset = 0
        # The bytes of the scalar that come before them.
        self.skipped = 0
        # The greatest step that an index which DXC computed along the way can give an address; 0 if there is none.
        self.step = 0
        # Whether the address's constant part lies in an array along the way.
        self.is_natural = False

    def into(self, index: int, offset: int) -> Path:
        shape = self.shape
        path = Path(shape.parts[index if shape.kind == STRUCT else 0])
        path.parent, path.indices, path.offset = shape, (*self.indices, index), self.offset + offset
        path.levels = (*self.levels, shape) if index == COMPUTED else self.levels
        path.step = gcd(self.step, shape.stride) if shape.indexed else self.step
        path.is_natural = self.is_natural
        return path


class Piece:
    """A component of an access, or half of a 64-bit one, `offset` bytes from its address."""

    def __init__(self, component: int, offset: int, width: int, paths: list[Path]) -> None:
        self.component = component
        self.offset = offset
        self.width = width
        self.paths = paths


class Members:
    """A buffer that is declared as a struct, and the pieces of each operation on it."""

    def __init__(self, shape: Shape, ranges: Ranges) -> None:
        self.shape = shape
        self.ranges = ranges
        self.pieces: dict[llvm.Instruction, list[Piece]] = {}
        self._fixed: dict[int, list[Path]] = {}

    def resolve(self, reference: Reference) -> None:
        pieces: list[Piece] = []
        address, width = self.ranges.of(reference.address), reference.width
        for component in range(reference.mask.bit_length()):
            if not reference.mask >> component & 1:
                continue
            offset = component * width
            paths = self._paths(reference, address, offset)
            if width == 8 and reference.use != ATOMIC and any([path.shape.size != 8 for path in paths]):
                pieces.append(Piece(component, offset, 4, paths))
                pieces.append(Piece(component, offset + 4, 4, self._paths(reference, address, offset + 4)))
            else:
                pieces.append(Piece(component, offset, width, paths))
        for piece in pieces:
            _check(piece, reference.use)
        self.pieces[reference.call] = pieces

    def _paths(self, reference: Reference, address: Range, offset: int) -> list[Path]:
        unit = reference.unit
        origin, step = address.origin * unit + offset, address.step * unit
        if not step:
            paths = self._fixed.get(origin)
            if paths is None:
                paths = self._fixed[origin] = _search(self.shape, origin, origin, 1, origin)
            return paths
        least = address.least * unit + offset
        first, last = least + (origin - least) % step, address.most * unit + offset
        found = _search(self.shape, first, last, step, origin)
        untyped = reference.call.attachment(UNTYPED)
        if untyped is not None and untyped.operands:
            at_base = _search(self.shape, first, last, step, untyped.integer(0) * unit + offset)
            return [
                path
                for at, path in enumerate(found)
                if path.shape.holds and (path.is_natural or at_base[at].is_natural)
            ]
        holds = number_bit(reference.is_float, reference.width) if untyped is None else -1
        return [path for path in found if path.shape.holds & holds and _is_indexed(path, step, address.is_rough)]


def _is_indexed(path: Path, step: int, is_rough: bool) -> bool:
    """Whether indices along the path can explain an address with this step."""
    if path.is_natural or path.shape.holds & THIN:
        return True
    return path.step > 0 and (is_rough or step % path.step == 0)


def _check(piece: Piece, use: int) -> None:
    if not 0 < len(piece.paths) <= _MAX_CHOICES:
        raise UnsayableError
    for path in piece.paths:
        in_word = use == LOAD and piece.width == 2 and path.shape.size == 4 and path.skipped % 2 == 0
        if not in_word and (path.shape.size != piece.width or path.skipped):
            raise UnsayableError
        if use == ATOMIC and (path.shape.name[0] == "f" or path.parent.kind == VECTOR):
            raise UnsayableError


def _search(root: Shape, first: int, last: int, step: int, origin: int) -> list[Path]:
    """The scalars at the offsets from `first` to `last`, in steps, in the order of their offsets."""
    found: list[Path] = []
    pending = [(Path(root), first, last, step)]
    for _ in range(_MAX_SEARCH):
        if not pending:
            return found[::-1]
        path, first, last, step = pending.pop()
        shape = path.shape
        first, last = first if first >= 0 else first % step, min(last, shape.size - 1)
        if first > last:
            continue
        last -= (last - first) % step
        if shape.kind == SCALAR:
            if first == last or first == 0:
                path.skipped = first
                path.offset += first
                found.append(path)
            if first == 0 and step == 2 and shape.size == 4 and shape.holds & HALVES:
                raise UnsayableError  # either half of a word
        elif shape.kind == STRUCT:
            start = bisect_right(shape.offsets, first)
            for index in range(max(start - 1, 0), start if first == last else bisect_right(shape.offsets, last)):
                offset = shape.offsets[index]
                pending.append((path.into(index, offset), first - offset, last - offset, step))
        else:
            stride = shape.stride
            if (shape.indexed or shape.kind != VECTOR) and 0 <= origin - path.offset < shape.size:
                path.is_natural = True
            if first // stride == last // stride:
                offset = first // stride * stride
                pending.append((path.into(first // stride, offset), first - offset, last - offset, step))
            else:
                step = gcd(step, stride)
                pending.append((path.into(COMPUTED, 0), first % step, stride - 1, step))
    raise UnsayableError


def find_members(
    layout: StructLayout, size: int, in_rows: bool, types: set[str], references: list[Reference], ranges: Ranges
) -> Members | None:
    """None if the buffer cannot be declared as a struct. `size` is a constant buffer's, or a stride."""
    atomics = any([reference.use == ATOMIC for reference in references])
    for for_atomics in (False, True) if atomics else (False,):
        packer = Packer(in_rows, types, for_atomics)
        try:
            if in_rows:
                shape = packer.constants(layout)
            elif layout.fields and layout.fields[0].size == size:
                shape = packer.element(layout.fields[0])
            else:
                return None
            if shape.size > size + (-size % ROW if in_rows else 0):
                return None
            members = Members(shape, ranges)
            for reference in references:
                members.resolve(reference)
        except UnsayableError:
            continue
        return members
    return None


def has_arrays(shape: Shape) -> bool:
    pending, seen = [shape], {shape}
    while pending:
        shape = pending.pop()
        if shape.kind == ARRAY and shape.indexed:
            return True
        pending += [part for part in shape.parts if part not in seen]
        seen.update(shape.parts)
    return False
