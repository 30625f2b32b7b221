"""WGSL's alignments and sizes. Offsets and strides are the decorations', where there are any."""

from __future__ import annotations

from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.spv import Decoration


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def count_of(type: Inst) -> int:
    """The parts of a composite; 0 for a run-time array."""
    if type.op == Op.TypeStruct:
        return len(type.operands)
    return type.literal(1) if type.op == Op.TypeVector or type.op == Op.TypeMatrix else peel_arrays(type)[1][0]


class Sizes:
    def __init__(self) -> None:
        self._known: dict[Inst, tuple[int, int]] = {}

    def alignment(self, type: Inst) -> int:
        return self._measure(type)[0]

    def size(self, type: Inst) -> int:
        """A run-time array counts with one element."""
        return self._measure(type)[1]

    def natural_stride(self, element: Inst) -> int:
        return round_up(self.size(element), self.alignment(element))

    def stride(self, array: Inst) -> int:
        return array.decoration(Decoration.ArrayStride) or self.natural_stride(array.ref(0))

    def offsets(self, struct: Inst) -> list[int]:
        """Of each member, and then of the end of the last."""
        stated = {
            note.literal(0): note.literal(2)
            for note in struct.annotations or []
            if note.op == Op.MemberDecorate and note.literal(1) == Decoration.Offset
        }
        found: list[int] = []
        end = 0
        for index in range(len(struct.operands)):
            member = struct.ref(index)
            found.append(stated.get(index, round_up(end, self.alignment(member))))
            end = found[-1] + self.size(member)
        return [*found, end]

    def _measure(self, type: Inst) -> tuple[int, int]:
        known = self._known.get(type)
        if known is not None:
            return known
        op = type.op
        if op == Op.TypeStruct:
            alignment = max([self.alignment(type.ref(at)) for at in range(len(type.operands))], default=4)
            size = round_up(self.offsets(type)[-1], alignment)
        elif op == Op.TypeVector:
            scalar, count = self.size(type.ref(0)), type.literal(1)
            alignment, size = scalar * (4 if count == 3 else count), scalar * count
        elif op == Op.TypeArray or op == Op.TypeRuntimeArray or op == Op.TypeMatrix:
            alignment, size = self.alignment(type.ref(0)), self.stride(type) * max(count_of(type), 1)
        else:
            alignment = size = type.literal(0) // 8 if op == Op.TypeInt or op == Op.TypeFloat else 4
        self._known[type] = alignment, size
        return alignment, size
