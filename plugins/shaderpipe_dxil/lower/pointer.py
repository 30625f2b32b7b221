"""An address in a variable, before it becomes an access chain."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst

_NO_INDICES: Final[list[Inst]] = []


class Pointer:
    """A stage gives an alloca, a parameter or a global a variable of its own through `context.pointers`."""

    def __init__(self, variable: Inst) -> None:
        self.variable = variable
        self.indices = _NO_INDICES
        # What the variable holds there, which after a cast is not what LLVM's type says.
        self.type = variable.result_type.ref(1)
        # Whether the last index is into an array, and so may be added to.
        self.in_array = False

    def step(self, index: Inst, type: Inst, in_array: bool) -> Pointer:
        inner = Pointer(self.variable)
        inner.indices = [*self.indices, index] if self.indices else [index]
        inner.type, inner.in_array = type, in_array
        return inner

    def with_last(self, index: Inst) -> Pointer:
        moved = Pointer(self.variable)
        moved.indices, moved.type, moved.in_array = [*self.indices[:-1], index], self.type, True
        return moved
