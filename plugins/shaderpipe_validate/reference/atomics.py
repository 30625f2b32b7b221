"""Atomic operations, in any order that a device may take them in."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.lanes import Lanes
from shaderpipe_validate.reference.memory import Address, Memory
from shaderpipe_validate.reference.values import (
    Value,
    between,
    doubted,
    forget,
    greatest,
    hull,
    least,
    merge,
    pick,
    select,
    undefined,
    unknown_bits,
    with_doubt,
)

# Those whose final result does not depend on their order. The rest are "xchg" and "cmpxchg".
_COMMUTING: dict[str, Any] = {
    "add": np.add,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "umin": np.minimum,
    "umax": np.maximum,
    "min": np.minimum,
    "max": np.maximum,
}
_NUMBERS = {name: number for number, name in enumerate([*_COMMUTING, "xchg", "cmpxchg"], 1)}


def atomic(
    lanes: Lanes, memory: Memory, address: Address, name: str, value: Value, used: bool, expected: Value | None = None
) -> Value:
    """Returns what was there before, if that is `used`."""
    dtype, size = value.data.dtype, value.data.itemsize
    mask, weak = lanes.writers(memory.register is not None)
    if address.loose is not None:
        weak = weak | address.loose
        memory.stray(lanes, mask & address.loose)
    if address.low is not None:
        for at in range(0, size, memory.unit):
            left = memory.scatter(lanes, address.plus(at), mask)
        mask = left
    which = np.flatnonzero(mask & address.inside)
    if not len(which):
        return undefined(dtype)
    cells, owners = np.unique(pick(address.at, which) // memory.unit, return_inverse=True)
    parts = range(size // memory.unit)
    pieces = [memory.get(cells + at, memory.cells.dtype) for at in parts]
    before, value, weak = conversions.join(pieces) if len(pieces) > 1 else pieces[0], value.at(which), weak[which]
    contested, spoilt = _contest(lanes, memory, which, cells[owners], name, used, parts)
    if name in _COMMUTING:
        after = _combine(name, before, owners, value, weak)
    else:
        old = before.at(owners)
        new = value if expected is None else select(integers.equal(old, expected.at(which)), value, old)
        new = merge(np.ones(1, bool), new, old, weak)
        # Racing exchanges agree only if each would leave the same.
        after = new.at(_last_of(owners))
        differs = greatest(integers.bit_xor(new, after.at(owners))) != 0
        spoilt = spoilt | contested & (differs | (name == "cmpxchg") & doubted(old))
    after = forget(np.bincount(owners, spoilt) > 0, after)
    if spoilt.any():
        memory.report_race(lanes, memory.access(lanes, which, cells[owners]).only(spoilt))
    for at, part in zip(
        parts, conversions.split(after, memory.cells.dtype) if len(parts) > 1 else [after], strict=True
    ):
        memory.put(cells + at, part)
        memory.sign(lanes, which, cells[owners] + at)
    if not used:
        return undefined(dtype)
    found = forget(spoilt, before.at(owners))
    if contested.any():
        lanes.run.explain(f"the order of atomics on {memory.name}")
        slots = name == "add" and memory.order is not None and not (doubted(value) | doubted(after)).any()
        taken = _slots(lanes, memory, cells[owners], found, value) if slots else undefined(dtype)
        found = merge(contested, taken, found)
    place = np.zeros(lanes.count, int)
    place[which] = np.arange(len(which))
    return forget(lanes.mask & ~(mask & address.inside), found.at(place))


def _last_of(owners: Any) -> Any:
    last = np.zeros(owners.max() + 1, int)
    last[owners] = np.arange(len(owners))
    return last


def _contest(
    lanes: Lanes, memory: Memory, which: Any, cells: Any, name: str, used: bool, parts: range
) -> tuple[Any, Any]:
    """Whether each lane's cell has other atomics in no order with it, and whether what it ends as depends on that."""
    order = memory.order
    contested = spoilt = np.zeros(len(cells), bool)
    if order is None:
        return contested, spoilt
    for at in parts:
        access = memory.access(lanes, which, cells + at)
        clashes = (order.operations[access.cells] != _NUMBERS[name]) | (name not in _COMMUTING)
        spoilt = spoilt | order.writes.conflicts(access) | order.atomics.conflicts(access) & clashes
        order.atomics.note(access)
        order.operations[access.cells] = np.where(spoilt, -1, _NUMBERS[name])
        contested = contested | order.atomics.shared(access.cells)
        order.overtake(access)
        if used:
            contested = contested | order.read(access)
    return contested, spoilt


def _combine(name: str, before: Value, owners: Any, value: Value, weak: Any) -> Value:
    if name in ("min", "max"):
        return integers.biased(_combine("u" + name, integers.biased(before), owners, integers.biased(value), weak))
    combine, zero = _COMMUTING[name], np.zeros(1, value.data.dtype)
    if weak.any():
        value = merge(weak, hull(value, Value(~zero if name in ("and", "umin") else zero)), value)

    def apply(function: Any, start: Any, amounts: Any) -> Any:
        result = np.broadcast_to(start, before.data.shape).copy()
        function.at(result, owners, amounts)
        return result

    data = apply(combine, before.data, value.data)
    if before.doubt is None and value.doubt is None:
        return Value(data)
    if name == "xor":
        return with_doubt(data, apply(np.bitwise_or, unknown_bits(before), unknown_bits(value)))
    low, high = (apply(combine, end(before), end(value)) for end in (least, greatest))
    if name in ("and", "or"):
        return with_doubt(data, low ^ high)
    if name != "add":
        return between(data, low, high)
    spread = apply(np.add, unknown_bits(before).astype(float), unknown_bits(value).astype(float))
    return forget((high < low) | (spread >= 2.0 ** (8 * data.itemsize)), between(data, low, high))


def _slots(lanes: Lanes, memory: Memory, cells: Any, before: Value, amounts: Value) -> Value:
    """Each lane takes a slot in turn. It is known to lie between the least and the greatest that the counter holds."""
    assert memory.order is not None
    hindsight = memory.order.hindsight
    dtype, limit = before.data.dtype, (1 << 8 * before.data.itemsize) - 1
    counts: dict[int, list[int]] = {}
    taken, first = [], len(lanes.run.tickets)
    steps = integers.signed(amounts.data).tolist()
    for cell, start, step in zip(cells.tolist(), before.data.tolist(), steps, strict=True):
        held = counts.setdefault(cell, [start])
        taken.append(held[-1] & limit)
        held.append(held[-1] + step)
        lanes.run.tickets.append((hash((memory.name, cell)), step))
    ranges = {}
    for cell, held in counts.items():
        rises = memory.rises.setdefault(cell, held[-1] > held[0])
        steady = held == sorted(held, reverse=not rises) and min(held) >= 0 and max(held) <= limit
        ranges[cell] = hindsight.widen(cell, *((min(held), max(held)) if steady else (0, limit)))
    low, high = np.array([ranges[cell] for cell in cells.tolist()], dtype).T.copy()
    result = between(np.array(taken, dtype), low, high)
    result.ticket = np.arange(first, first + len(cells))
    return result
