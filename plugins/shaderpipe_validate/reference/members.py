"""Whether a computed address has left the member that the source indexed. `fast` numerics leave that to the device."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from shaderpipe_dxil.program import Annotations, Program, StructLayout, llvm
from shaderpipe_validate.reference.descriptors import View

_LARGEST = 1 << 20


def constant_part(address: llvm.Value) -> int:
    """What an address is when every index in it is 0."""
    total, terms = 0, [(address, 1)]
    for value, scale in itertools.islice(terms, 64):
        if isinstance(value, llvm.Integer):
            total += scale * value.signed
        elif isinstance(value, llvm.Instruction) and value.opcode in (llvm.ADD, llvm.OR):
            terms += [(each, scale) for each in value.operands]
        elif isinstance(value, llvm.Instruction) and value.opcode in (llvm.MUL, llvm.SHL):
            term, factor = value.operands
            if isinstance(factor, llvm.Integer):
                terms.append((term, scale * (factor.signed if value.opcode == llvm.MUL else 1 << factor.value % 32)))
    return total


class Members:
    def __init__(self, program: Program, views: dict[tuple[int, int], View], native: bool) -> None:
        self._program, self._native = program, native
        self._ranges = {(view.kind, view.space, view.first): key for key, view in views.items()}
        self._maps: dict[tuple[int, int], Any] = {}

    def strays(self, view: View, start: int, at: Any) -> Any:
        """Whether each byte offset of `at` lies in another member than `start` does."""
        key = self._ranges.get((view.kind, view.space, view.first))
        if key is not None and key not in self._maps:
            layout, _ = Annotations(self._program.reflection(), self._native).resource_layout(*key)
            self._maps[key] = _map(layout) if layout and 0 < layout.size <= _LARGEST else None
        owners = None if key is None else self._maps[key]
        if owners is None:
            return np.zeros(1, bool)
        found, home = owners[np.minimum(at, len(owners) - 1)], owners[start if 0 <= start < len(owners) else -1]
        # `a[i - 1]` starts before its array.
        return found != home if home > 0 else found <= 0


def _map(layout: StructLayout) -> Any:
    """For each byte, and one past the end: a number for its member if an index can reach that, else 0."""
    owners, numbers = np.zeros(layout.size + 1, int), itertools.count(1)
    work = [(layout, np.zeros(1, int), False)]
    for struct, starts, is_indexed in work:
        for field in struct.fields:
            places = (starts[:, None] + field.offset + field.array_stride * np.arange(math.prod(field.array))).ravel()
            if field.struct is not None:
                work.append((field.struct, places, is_indexed or bool(field.array)))
            elif is_indexed or field.array or field.rows * field.columns > 1:
                vectors, length = (field.rows, field.columns) if field.row_major else (field.columns, field.rows)
                vectors, length = (vectors, length) if field.is_matrix else (1, field.columns)
                within = field.matrix_stride * np.arange(vectors)[:, None] + np.arange(length * field.alignment)
                owners[np.minimum(places[:, None] + within.ravel(), layout.size)] = next(numbers)
    owners[-1] = 0
    return owners
