"""From a memory that a shader has finished with to the words that are expected in it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from shaderpipe_validate.reference.expected import Expected
from shaderpipe_validate.reference.lanes import Run
from shaderpipe_validate.reference.memory import Memory
from shaderpipe_validate.reference.values import Value


def expected_in(memory: Memory, run: Run) -> Expected:
    pools = _pools(memory, run)
    if memory.spoilt:
        memory.blur(np.arange(len(memory.cells)))
    if memory.unit != 4 and memory.ranged is not None:
        cells = np.flatnonzero(memory.ranged)
        memory.blur(cells, np.zeros(1, memory.cells.dtype))
        memory.ranged = None

    def as_words(cells: Any) -> Any:
        return np.pad(cells, (0, -len(cells) % max(1, 4 // memory.unit))).view("<u4") if memory.unit != 4 else cells

    def per_word(marks: Any) -> Any:
        if memory.unit >= 4:
            return marks.repeat(memory.unit // 4)
        return np.pad(marks, (0, -len(marks) % (4 // memory.unit))).reshape(-1, 4 // memory.unit).max(1)

    words, invocations = as_words(memory.cells), per_word(memory.invocations)
    unknown = np.zeros_like(words) if memory.unknown is None else as_words(memory.unknown)
    ranged, span = np.zeros(len(words), bool), np.zeros((2, len(words)))
    if memory.ranged is not None:
        ranged, at = memory.ranged, np.flatnonzero(memory.ranged)
        low, high = memory.span[:, at]
        # Each end is rounded to a float as the device would round it.
        span[:, at] = np.array([low, high], np.float32)
        words[at] = (
            np.where(np.isfinite(high - low), low / 2 + high / 2, words[at].view("<f4")).astype("<f4").view("<u4")
        )
    sites = per_word(memory.sites) - 1
    return Expected(words, unknown, ranged, span[0], span[1], invocations > 0, invocations - 1, sites, pools)


def expected_of(value: Value, run: Run, written: Any = True) -> Expected:
    """Of a 32-bit value that lies in no memory."""
    memory = Memory("", np.zeros(len(value.data), np.uint32)).watch()
    memory.put(np.arange(len(value.data)), value)
    memory.invocations[:] = (np.arange(len(value.data)) + 1) * written
    return expected_in(memory, run)


def part_of(expected: Expected, where: Any) -> Expected:
    """The words at an array of indices, in its shape."""
    return Expected(*(array[where] for array in vars(expected).values() if not isinstance(array, list)))


def _pools(memory: Memory, run: Run) -> list[Any]:
    """The records that lie in slots from one counter, where every order of the slots fills the same cells."""
    if memory.tickets is None:
        return []
    issued, stored = defaultdict(list), defaultdict(list)
    for ticket, (counter, _) in enumerate(run.tickets):
        issued[counter].append(ticket)
    for cell in np.flatnonzero(memory.tickets).tolist():
        stored[int(memory.tickets[cell]) - 1].append(cell)
    pools, given_up = [], []
    for counter in {run.tickets[ticket][0] for tickets, _, _ in memory.ticketed for ticket in tickets.tolist()}:
        tickets = [ticket for ticket in issued[counter] if run.tickets[ticket][1]]
        records = _records(memory, [stored[ticket] for ticket in tickets], [run.tickets[each][1] for each in tickets])
        if records is None:
            given_up += issued[counter]
        else:
            pools += records
    memory.tickets = None
    if given_up:
        run.explain(f"the order of the slots in {memory.name}")
        numbers, low, high = (np.concatenate(each) for each in zip(*memory.ticketed, strict=True))
        lost = np.isin(numbers, given_up)
        cells = memory.cells_between(low[lost], high[lost])
        memory.blur(cells)
        memory.invocations[cells] = np.maximum(memory.invocations[cells], 1)
    return pools


def _records(memory: Memory, slots: list[list[int]], amounts: list[int]) -> list[Any] | None:
    if not slots or not all(slots):
        return None
    cells = sorted(cell for slot in slots for cell in slot)
    starts = np.sort([slot[0] for slot in slots])
    alike = (
        len({(amount, *(cell - slot[0] for cell in slot)) for slot, amount in zip(slots, amounts, strict=True)}) == 1
    )
    if not (alike and len(set(np.diff(starts))) <= 1) and cells[-1] - cells[0] + 1 != len(cells):
        return None
    records = defaultdict(list)
    for cell in cells:
        records[int(memory.tickets[cell]) if alike else int(memory.records[cell])].append(cell)
    by_shape = defaultdict(list)
    for record in records.values():
        by_shape[tuple(cell - record[0] for cell in record)].append(record)
    pools = [np.array(each) * memory.unit for each in by_shape.values()]
    if memory.unit == 8:
        return [np.concatenate([pool // 4, pool // 4 + 1], 1) for pool in pools]
    # Records that share a word cannot be moved as words.
    if any((pool[:, 0] % 4 != pool[0, 0] % 4).any() for pool in pools):
        return None
    return [pool // 4 for pool in pools]
