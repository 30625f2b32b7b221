"""Whether a computed address has left the member that the source indexed. `fast` numerics leave that to the device."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from shaderpipe_dxil.program import Annotations, Program, StructLayout, llvm, resources
from shaderpipe_validate.reference.descriptors import View

_LARGEST = 1 << 20


def linear_form(address: llvm.Value, unit: int) -> tuple[int, list[tuple[llvm.Value, int]]]:
    """In bytes: what an address is when every index in it is 0, and those indices with their strides."""
    total, indices, terms = 0, [], [(address, unit)]
    for value, scale in itertools.islice(terms, 64):
        if isinstance(value, llvm.Integer):
            total += scale * value.signed
        elif isinstance(value, llvm.Instruction) and value.opcode in (llvm.ADD, llvm.OR):
            terms += [(each, scale) for each in value.operands]
        elif (
            isinstance(value, llvm.Instruction)
            and value.opcode in (llvm.MUL, llvm.SHL)
            and isinstance(factor := value.operands[1], llvm.Integer)
        ):
            times = factor.signed if value.opcode == llvm.MUL else 1 << factor.value % 32
            terms.append((value.operands[0], scale * times))
        else:
            indices.append((value, abs(scale)))
    return total, indices


class Members:
    def __init__(self, program: Program, views: dict[tuple[int, int], View], native: bool) -> None:
        self._program, self._native = program, native
        self._ranges = {(view.kind, view.space, view.first): key for key, view in views.items()}
        self._maps: dict[tuple[int, int], Any] = {}

    def strays(self, view: View, start: int, indices: list[tuple[Any, int]], at: Any, dtype: Any) -> Any:
        """Whether each byte offset of `at` lies in another member than `start` does.

        An index is None if not known, and `dtype` is None if the access need not have its member's type.
        """
        key = self._ranges.get((view.kind, view.space, view.first))
        if key is not None and key not in self._maps:
            layout, _ = Annotations(self._program.reflection(), self._native).resource_layout(*key)
            self._maps[key] = _map(layout) if layout and 0 < layout.size <= _LARGEST else None
        if key is None or self._maps[key] is None:
            return np.zeros(1, bool)
        owners, steps, types = self._maps[key]
        found, home = owners[np.minimum(at, len(owners) - 1)], owners[start if 0 <= start < len(owners) else -1]
        strides = {stride for _, stride in indices}
        fits = np.array([_fits(each, dtype, view.shape == resources.STRUCTURED_BUFFER) for each in types])
        strays = ~fits[found] & fits.any()
        # `a[i - 5]` may start in an earlier member, which is not the one indexed if it has another type.
        if fits.any() and not fits[home]:
            home = 0
        # An index that is out of range may still reach the same member, in another element of an outer array.
        for index, stride in indices if home > 0 or len(strides) > 1 else ():
            if index is not None:
                strays = strays | (index.data >= np.array([each.get(stride, 1 << 16) for each in steps])[found])
        if home > 0:
            return strays | (found != home)
        # `a[i - 1]` starts before its array, which is then any with the right strides.
        return strays | ~np.array([strides <= each.keys() for each in steps])[found] | (found == 0)


def _fits(member: tuple[bool, int], dtype: Any, is_structured: bool) -> bool:
    """DXC may move a structured buffer's 64-bit number as two words."""
    if dtype is None:
        return False
    access = np.dtype(dtype).kind == "f", np.dtype(dtype).itemsize
    return member == access or (is_structured and member[1] == 8 and access == (False, 4))


def _map(layout: StructLayout) -> tuple[Any, list[dict[int, int]], list[tuple[bool, int]]]:
    """For each byte and one more, its member's number, or 0 if no index reaches it.

    Then for each number: the bounds by stride, and whether the scalars are floats, with their size.
    """
    owners, steps, types = np.zeros(layout.size + 1, int), [dict[int, int]()], [(False, 0)]
    work = [(layout, np.zeros(1, int), dict[int, int]())]
    for struct, starts, outer in work:
        for field in struct.fields:
            places = (starts[:, None] + field.offset + field.array_stride * np.arange(math.prod(field.array))).ravel()
            strides = outer | {
                field.array_stride * math.prod(field.array[at + 1 :]): n for at, n in enumerate(field.array)
            }
            if field.struct is not None:
                work.append((field.struct, places, strides))
            elif strides or field.rows * field.columns > 1:
                vectors, length = (field.rows, field.columns) if field.row_major else (field.columns, field.rows)
                vectors, length = (vectors, length) if field.is_matrix else (1, field.columns)
                within = field.matrix_stride * np.arange(vectors)[:, None] + np.arange(length * field.alignment)
                owners[np.minimum(places[:, None] + within.ravel(), layout.size)] = len(steps)
                steps.append({field.matrix_stride: vectors, field.alignment * (length > 1): length} | strides)
                types.append((field.scalar[:1] == "f", field.alignment))
    owners[-1] = 0
    return owners, steps, types
