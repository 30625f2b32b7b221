"""Recognises one component of a matrix product in a chain of multiply-adds."""

from __future__ import annotations

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import GLSL, Op
from shaderpipe.ir.types import part_type
from shaderpipe_opt.scope import is_fixed_load


class Entry:
    """One number of a matrix in constant memory, which `path` leads to."""

    def __init__(self, path: list[Operand], matrix: Inst, column: int, row: int) -> None:
        self.path = path
        self.matrix = matrix
        self.column = column
        self.row = row


def _entry(value: Inst) -> Entry | None:
    if value.op != Op.CompositeExtract or value.ref(0).op != Op.Load:
        return None
    pointer = value.ref(0).ref(0)
    if pointer.op != Op.AccessChain or pointer.annotations is not None or len(pointer.operands) < 2:
        return None
    type, last = pointer.ref(0).result_type.ref(1), len(pointer.operands) - 1
    for at in range(1, last):
        type = part_type(type, constant_bits(pointer.ref(at)) or 0)
    column = constant_bits(pointer.ref(last))
    if type.op != Op.TypeMatrix or column is None or not is_fixed_load(value.ref(0)):
        return None
    return Entry(pointer.operands[:last], type, column, value.literal(1))


class Sum:
    """The first entries of a column or of a row, each times its weight."""

    def __init__(self, first: Entry, down_column: bool, weights: list[Inst]) -> None:
        self.first = first
        self.down_column = down_column
        self.weights = weights
        self.lane = first.column if down_column else first.row
        # DXC folds the product with a position's last component, 1, into an addition.
        self.ends_in_one = False
        self.is_invariant = False
        # The lanes that the sums with this matrix and these weights give.
        self.lanes: list[int] = []


def _is_plain(inst: Inst, op: int) -> bool:
    return inst.op == op and inst.annotations is None and (op != Op.ExtInst or inst.literal(1) == GLSL.Fma)


def _terms(inst: Inst) -> list[tuple[Inst, Inst]]:
    """The factors of each product of a chain of multiply-adds, from the first."""
    terms: list[tuple[Inst, Inst]] = []
    while len(terms) < 3 and _is_plain(inst, Op.ExtInst):
        terms.append((inst.ref(2), inst.ref(3)))
        inst = inst.ref(4)
    return [(inst.ref(0), inst.ref(1)), *terms[::-1]] if terms and _is_plain(inst, Op.FMul) else []


def _sum_of(terms: list[tuple[Inst, Inst]]) -> Sum | None:
    for factor in (terms[0][0], terms[0][1]):
        first = _entry(factor)
        for down_column in (True, False):
            if first is not None and (first.row if down_column else first.column) == 0:
                weights = _weights(terms, first, down_column)
                if len(weights) == len(terms):
                    return Sum(first, down_column, weights)
    return None


def _weights(terms: list[tuple[Inst, Inst]], first: Entry, down_column: bool) -> list[Inst]:
    found: list[Inst] = []
    for step, (left, right) in enumerate(terms):
        column, row = (first.column, step) if down_column else (step, first.row)
        for factor, weight in ((left, right), (right, left)):
            entry = _entry(factor)
            if entry is not None and entry.column == column and entry.row == row and entry.path == first.path:
                found.append(weight)
                break
    return found


def sum_at(module: Module, inst: Inst) -> Sum | None:
    """The sum that a multiply-add or an addition ends."""
    ends_in_one = _is_plain(inst, Op.FAdd)
    at = 0 if not ends_in_one or inst.ref(0).op == Op.ExtInst else 1
    terms = _terms(inst.ref(at) if ends_in_one else inst)
    if not terms or inst.type is not module.float_type():
        return None
    if ends_in_one:
        terms.append((inst.ref(1 - at), module.float_constant(inst.result_type, 1.0)))
    found = _sum_of(terms)
    if found is not None:
        found.ends_in_one = ends_in_one
    return found
