"""Where the parts of a type lie in memory: by its decorations, or packed if it has none."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shaderpipe.engine.runtime import UnsupportedError
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import width_of

SCALARS = (Op.TypeBool, Op.TypeInt, Op.TypeFloat)
ARRAYS = (Op.TypeArray, Op.TypeRuntimeArray)


def scalar_size(type: Inst) -> int:
    """The bytes that each component takes in memory, where a bool is a word."""
    return width_of(type) // 8 or 4


def count_of(type: Inst) -> int:
    """The parts of a composite; 1 for a scalar, and 0 for a runtime array."""
    if type.op in (Op.TypeVector, Op.TypeMatrix):
        return type.literal(1)
    if type.op == Op.TypeArray:
        length = type.ref(1)
        count = length.literal(0) if length.op == Op.SpecConstant else constant_bits(length)
        if count is None:
            raise UnsupportedError("the length of an array is not a plain constant")
        return count
    return len(type.operands) if type.op == Op.TypeStruct else int(type.op != Op.TypeRuntimeArray)


class Layout(NamedTuple):
    """A type, with what an enclosing struct's member says of the matrices in it."""

    type: Inst
    matrix_stride: int = 0
    row_major: bool = False

    def stride(self) -> int:
        """The distance between the parts of anything but a struct."""
        type, scalar = self.type, scalar_size(self.type)
        if type.op == Op.TypeVector:
            return self.matrix_stride if self.row_major else scalar
        if type.op == Op.TypeMatrix:
            return scalar if self.row_major else self.matrix_stride or scalar * count_of(type.ref(0))
        return type.decoration(Decoration.ArrayStride) or _aligned(self.element().size(), _alignment(type))

    def element(self) -> Layout:
        return self._replace(type=self.type.ref(0))

    def part(self, index: int) -> tuple[int, Layout]:
        type = self.type
        if type.op != Op.TypeStruct:
            return index * self.stride(), self.element()
        offset = type.decoration(Decoration.Offset, index)
        if offset is None:
            offset = 0
            for before in range(index):
                offset = _aligned(offset + Layout(type.ref(before)).size(), _alignment(type.ref(before + 1)))
        stride = type.decoration(Decoration.MatrixStride, index) or 0
        return offset, Layout(type.ref(index), stride, bool(stride) and _is_row_major(type, index))

    def size(self) -> int:
        if self.type.op in SCALARS:
            return scalar_size(self.type)
        if self.type.op not in (*ARRAYS, Op.TypeStruct, Op.TypeVector, Op.TypeMatrix):
            raise UnsupportedError("a pointer or a handle is kept in memory")
        count = count_of(self.type)
        parts = range(count) if self.type.op == Op.TypeStruct else range(count)[-1:]
        return max((offset + part.size() for offset, part in map(self.part, parts)), default=0)

    def scalars(self, base: int = 0) -> Iterator[tuple[int, Inst]]:
        """The offset and type of each scalar, in the order of the value's parts."""
        if self.type.op in SCALARS:
            yield base, self.type
        else:
            for offset, part in map(self.part, range(count_of(self.type))):
                yield from part.scalars(base + offset)


def _is_row_major(struct: Inst, member: int) -> bool:
    return struct.decoration(Decoration.RowMajor, member) is not None


def _alignment(type: Inst) -> int:
    if type.op == Op.TypeStruct:
        return max((_alignment(type.ref(at)) for at in range(len(type.operands))), default=1)
    return _alignment(type.ref(0)) if type.op in ARRAYS else scalar_size(type)


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
