"""What the words of a buffer hold: from reflection where it says, else from how the code uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from shaderpipe.engine import Layout, comes_from_float, count_of, to_float
from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.grammar import op_class
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe.reflection import Member
from shaderpipe_validate.needs import CHAINS, Need, instructions, root_of

# A letter for each 32-bit word. A double is a DOUBLE and then a DOUBLE_HIGH, and a 64-bit integer ends in a LONG_HIGH.
INTEGER, FLOAT, HALVES, DOUBLE, DOUBLE_HIGH, LONG_HIGH = "ifhdDL"
# A word of a buffer that holds some floats, in places that are not known.
EITHER = "e"
_WORDS = {"f16": HALVES, "f32": FLOAT, "f64": DOUBLE + DOUBLE_HIGH, "i64": INTEGER + LONG_HIGH, "u64": "iL"}


def repeated(kinds: str, count: int) -> Any:
    return np.tile(np.array(list(kinds)), -(-count // len(kinds)))[:count]


def of_format(format: str) -> str:
    if not format.endswith("sfloat"):
        return INTEGER
    return HALVES if "16" in format else DOUBLE + DOUBLE_HIGH if "64" in format else FLOAT


class Contents:
    def __init__(self, module: Module) -> None:
        self._users: dict[Inst, list[Inst]] = defaultdict(list)
        self._accesses: dict[Inst, list[Inst]] = defaultdict(list)
        integers, floats = {0, 1}, {0.0, 1.0}
        for inst in instructions(module):
            operands = [operand for operand in inst.operands if isinstance(operand, Inst)]
            for operand in operands:
                self._users[operand].append(inst)
            if inst.op in (Op.Load, Op.Store):
                self._accesses[root_of(inst.ref(0))].append(inst)
            elif inst.op == Op.Switch:
                integers.update(operand for operand in inst.operands if isinstance(operand, int))
            elif op_class(inst.op) == "Relational_and_Logical" and inst.op != Op.Select:
                for constant in (operand for operand in operands if operand.op == Op.Constant):
                    bits = constant_bits(constant) or 0
                    if constant.result_type.op == Op.TypeFloat:
                        floats.add(to_float(bits, width_of(constant.result_type)))
                    else:
                        integers.add(bits)
        # What the code compares with, and so what decides its branches.
        self.integers = sorted({value + step & 0xFFFFFFFF for value in integers for step in (0, 1)})
        self.integers += [value - 1 for value in self.integers if 0 < value < 1 << 32]
        self.floats = sorted(value for value in floats if abs(value) < 1e30)

    def words(self, need: Need) -> str:
        """The kinds of a buffer's words. They repeat if the buffer is longer."""
        found = need.reflected
        if found.members and found.size and all(view.reflected == found for view in need.views):
            kinds = [INTEGER] * (found.size // 2 if found.size % 4 else found.size // 4)
            for offset, scalar in _scalars(found.members, 0):
                for at, kind in enumerate(_WORDS.get(scalar, INTEGER), offset // 4):
                    kinds[at % len(kinds)] = kind
            return "".join(kinds)
        uses = [use for view in need.views for use in self._uses(view.variable)]
        share = sum(is_float for _, is_float in uses) / max(len(uses), 1)
        if need.kind == "storage":
            return INTEGER if share == 0 else FLOAT if share == 1 else EITHER
        kinds = [FLOAT if share > 0 else INTEGER] * max(1, Layout(need.views[0].type).size() // 4)
        for place, is_float in uses:
            if place is not None:
                kinds[place // 4 % len(kinds)] = FLOAT if is_float else INTEGER
        return "".join(kinds)

    def _uses(self, variable: Inst) -> Iterator[tuple[int | None, bool]]:
        """The offset of each scalar that is read or written, if it is constant, and whether it is a float."""
        for access in self._accesses[variable]:
            base = _offset(access.ref(0))
            if access.op == Op.Store:
                yield base, comes_from_float(access.ref(1))
                continue
            pending = [(access, base)]
            while pending:
                value, offset = pending.pop()
                for user in self._users[value]:
                    if user.op == Op.CompositeExtract and offset is not None:
                        pending.append((user, offset + Layout(value.result_type).part(user.literal(1))[0]))
                    elif user.op in (Op.Bitcast, Op.CompositeExtract, Op.CompositeConstruct):
                        pending.append((user, offset))
                    else:
                        yield offset, scalar_of(value.result_type).op == Op.TypeFloat


def _offset(pointer: Inst) -> int | None:
    indices: list[Inst] = []
    while pointer.op in CHAINS:
        indices[:0] = map(pointer.ref, range(1, len(pointer.operands)))
        pointer = pointer.ref(0)
    layout, offset = Layout(pointer.result_type.ref(1)), 0
    for index in map(constant_bits, indices):
        if index is None or (layout.type.op == Op.TypeStruct and index >= count_of(layout.type)):
            return None
        step, layout = layout.part(index)
        offset += step
    return offset


def _scalars(members: tuple[Member, ...], base: int) -> Iterator[tuple[int, str]]:
    for member in members:
        elements = 1
        for extent in member.array:
            elements *= extent
        for start in (base + member.offset + at * member.array_stride for at in range(elements)):
            if member.members:
                yield from _scalars(member.members, start)
                continue
            size = int(member.scalar[1:]) // 8 if member.scalar[1:].isdigit() else 4
            vectors, length = member.rows, member.columns
            if member.matrix_stride and not member.row_major:
                vectors, length = length, vectors
            for vector in range(vectors):
                yield from ((start + vector * member.matrix_stride + at * size, member.scalar) for at in range(length))
