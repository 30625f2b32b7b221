"""Which accesses to a cell have no order between them. Only a barrier gives one, and only within a group.

A read may turn out to race with a write that the interpreter runs later. That is noted in a `Hindsight`, and the
shader is run again with it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Access(NamedTuple):
    """Arrays of one length."""

    cells: Any
    invocations: Any
    epochs: Any
    group_size: int

    def only(self, where: Any) -> Access:
        return Access(self.cells[where], self.invocations[where], self.epochs[where], self.group_size)


class Accesses:
    """For each cell, the first and last invocation among those that no barrier has left behind."""

    def __init__(self, size: int) -> None:
        self.size = size
        # An invocation counts from 1, so that untouched pages of zeros cost nothing.
        self.first: Any = None
        self.last: Any = None
        self.epoch: Any = None

    def _compare(self, access: Access) -> tuple[Any, Any]:
        """Whether another invocation has touched each cell, and whether all that did are of this one's group."""
        first, last, own = self.first[access.cells] - 1, self.last[access.cells] - 1, access.invocations
        group = own // access.group_size
        in_group = (first // access.group_size == group) & (last // access.group_size == group)
        return (first >= 0) & ((first != own) | (last != own)), in_group

    def conflicts(self, access: Access) -> Any:
        if self.first is None:
            return np.zeros(len(access.cells), bool)
        others, in_group = self._compare(access)
        return others & ~(in_group & (self.epoch[access.cells] < access.epochs))

    def note(self, access: Access, forgets: bool = True) -> None:
        if self.first is None:
            self.first, self.last, self.epoch = (np.zeros(self.size, np.int32) for _ in range(3))
        cells, own = access.cells, (access.invocations + 1).astype(np.int32)
        fresh = self.first[cells] == 0
        if forgets and access.epochs.any():
            fresh |= self._compare(access)[1] & (self.epoch[cells] < access.epochs)
        self.first[cells[fresh]] = self.last[cells[fresh]] = own[fresh]
        np.minimum.at(self.first, cells, own)
        np.maximum.at(self.last, cells, own)
        self.epoch[cells] = access.epochs

    def shared(self, cells: Any) -> Any:
        return self.first[cells] != self.last[cells]


class Hindsight:
    """The writes that earlier runs found to come too late for a read that they race with."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.by_epoch: dict[int, Accesses] = {}
        # The least and greatest that each contested counter held.
        self.counts: dict[int, tuple[int, int]] = {}
        self.grew = False

    def conflicts(self, access: Access) -> Any:
        found = np.zeros(len(access.cells), bool)
        for epoch, writes in self.by_epoch.items():
            others, in_group = writes._compare(access)
            found |= others & (~in_group | (access.epochs == epoch))
        return found

    def note(self, access: Access) -> None:
        for epoch in np.unique(access.epochs).tolist():
            part, writes = access.only(access.epochs == epoch), self.by_epoch.setdefault(epoch, Accesses(self.size))
            own = part.invocations + 1
            if writes.first is None or ((writes.first[part.cells] > own) | (writes.last[part.cells] < own)).any():
                writes.note(part, forgets=False)
                self.grew = True

    def widen(self, cell: int, low: int, high: int) -> tuple[int, int]:
        known = self.counts.get(cell)
        wider = (low, high) if known is None else (min(low, known[0]), max(high, known[1]))
        self.grew |= known is not None and wider != known
        self.counts[cell] = wider
        return wider


class Order:
    """The accesses to one memory."""

    def __init__(self, barrier: str, hindsight: Hindsight) -> None:
        # The key of `Lanes.epochs`.
        self.barrier, self.hindsight = barrier, hindsight
        self.reads, self.writes, self.atomics = (Accesses(hindsight.size) for _ in range(3))
        # The last atomic operation on each cell.
        self.operations = np.zeros(hindsight.size, np.int8)

    def read(self, access: Access) -> Any:
        """Whether each read races."""
        self.reads.note(access)
        return self.writes.conflicts(access) | self.atomics.conflicts(access) | self.hindsight.conflicts(access)

    def rival(self, cell: int, own: int) -> int:
        """Another invocation that wrote to the cell, or -1."""
        records = [
            each for each in (self.writes, self.atomics, *self.hindsight.by_epoch.values()) if each.first is not None
        ]
        found = (int(end[cell]) - 1 for each in records for end in (each.first, each.last))
        return next((each for each in found if each not in (own, -1)), -1)

    def overtake(self, access: Access) -> None:
        """For every write, atomic or not."""
        late = self.reads.conflicts(access)
        if late.any():
            self.hindsight.note(access.only(late))
