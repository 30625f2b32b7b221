"""Lanes with what they can reach: descriptors, variables and their stage."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import variables
from shaderpipe_validate.reference.descriptors import Descriptor, Descriptors, Handle, View
from shaderpipe_validate.reference.lanes import Lanes, Run
from shaderpipe_validate.reference.members import Members
from shaderpipe_validate.reference.memory import Memory
from shaderpipe_validate.reference.model import UnboundError
from shaderpipe_validate.reference.races import Hindsight, Order
from shaderpipe_validate.reference.values import UNSIGNED, doubted, merge


@dataclass
class Declarations:
    """What is known of a module before it runs."""

    views: dict[tuple[int, int], View]
    symbols: dict[Any, View]
    # Whether 16-bit types are 16 bits wide, and not min-precision.
    native: bool
    # The narrowest scalar that a pointer is cast to.
    narrowest_cast: int
    members: Members
    # The value of a constant.
    evaluate: Callable[[llvm.Value], Any]


class Machine(Lanes):
    def __init__(
        self, run: Run, declared: Declarations, descriptors: Descriptors, count: int, group_size: int, first: int
    ) -> None:
        super().__init__(run, count, group_size, first)
        self.declared, self.descriptors = declared, descriptors
        self.variables: dict[Any, Any] = {}
        # The state of each ray query, by the site that allocates it.
        self.queries: dict[int, dict[str, Any]] = {}
        # It has a method for each operation of its own.
        self.stage: Any = None
        # [wave, lane] and [lane, corner]: an index of a lane, or -1. None where the device is free to choose them.
        self.waves: Any = None
        self.quads: Any = None
        # What a value of the running function is, or None.
        self.value_of: Callable[[llvm.Value], Any] = lambda _: None
        self.may_scatter = False
        # Whether the running block is one of `side_blocks`.
        self.aside = False
        self.wave_size = run.freedom.wave_size

    def variable(self, key: Any) -> Any:
        """Of a global or an alloca."""
        if key not in self.variables:
            self.variables[key] = self._create(key)
        return self.variables[key]

    def _create(self, key: Any) -> Any:
        type, is_global = key.type.element, isinstance(key, llvm.Global)
        if key in self.declared.symbols:
            return variables.ResourceRange(self.declared.symbols[key], type)
        initial = key.initializer if is_global and not isinstance(key.initializer, llvm.Undef) else None
        is_shared = key.type.address_space == variables.GROUPSHARED
        if not is_shared and (variables.is_whole(type) or not variables.holds_numbers(type)):
            slots = variables.Slots()
            slots.held = dict(variables.leaves(type, self.declared.evaluate(initial))) if initial else {}
            return slots
        if is_shared:
            kind, copy = "groupshared", self.group
        else:
            kind, copy = ("constant", np.zeros(1, int)) if is_global and key.is_constant else ("local", self.index)
        # Arrays of bytes are only ever reached through casts.
        unit = min([each for each in variables.scalar_sizes(type) if each > 1] + [self.declared.narrowest_cast])
        size = -(-variables.size_of(type) // unit) * unit
        cells = np.zeros(size // unit, UNSIGNED[unit])
        if initial is not None and not is_shared and not isinstance(initial, llvm.Zero):
            for at, value in variables.leaves(type, self.declared.evaluate(initial)):
                cells.view(np.uint8)[at : at + value.data.itemsize] = value.data.view(np.uint8)
        cells, order = np.tile(cells, copy[-1] + 1), None
        if is_shared:
            hindsight = self.descriptors.hindsights.setdefault((key, self.invocation[0]), Hindsight(len(cells)))
            order = Order("shared", hindsight)
        memory = Memory(f"a {kind} variable", cells, order, known=initial is not None and not is_shared)
        return variables.Cells(memory, size, copy, kind)

    def through(self, handle: Handle | None, use: Callable[[Descriptor], Any], counter: bool = False) -> Any:
        """Use each descriptor that a handle leads to, with the lanes that it is theirs."""
        if handle is None or (handle.number.doubt is not None and (doubted(handle.number) & self.mask).any()):
            raise UnboundError("with these inputs, it is in doubt which descriptor the shader uses")
        numbers: Any = handle.number.data
        if len(numbers) == 1:
            return use(self.descriptors.find(handle.view, int(numbers[0]), counter))
        mask, result = self.mask, None
        for number in np.unique(numbers[mask]).tolist():
            self.mask = mask & (numbers == number)
            result = merge(self.mask, use(self.descriptors.find(handle.view, number, counter)), result)
        self.mask = mask
        return result
