"""Cells of one size, each with its doubt: a buffer, a texture, an array or a stage's outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.lanes import Lanes
from shaderpipe_validate.reference.model import Register
from shaderpipe_validate.reference.races import Access, Order
from shaderpipe_validate.reference.values import (
    REAL,
    Value,
    constant,
    doubted,
    forget,
    greatest,
    least,
    merge,
    pick,
    unknown_bits,
    with_doubt,
)

# Giving up this many cells takes as long as an instruction.
_CELLS_IN_STEP = 256


@dataclass
class Address:
    """In bytes, for each lane."""

    at: Any
    # Outside, a store does nothing and a load gives 0.
    inside: Any
    # Where the device is free to make the access or not.
    loose: Any = None
    # The least and the greatest that it may be, which are out of order in a lane where it is certain; and the ticket
    # that alone puts it in doubt.
    low: Any = None
    high: Any = None
    ticket: Any = None
    # The start of the record that it lies in.
    record: Any = None

    def plus(self, offset: Any) -> Address:
        if self.low is None:
            return Address(self.at + offset, self.inside, self.loose)
        return replace(self, at=self.at + offset, low=self.low + offset, high=self.high + offset)


def locate(*terms: tuple[Value, int, int]) -> Address:
    """The sum of indices, each with its stride and its bound."""
    address = Address(np.zeros(1, np.int64), np.ones(1, bool))
    for index, stride, bound in terms:
        address.at = address.at + index.data.astype(np.int64) * stride
        address.inside = address.inside & (index.data < bound)
    open_terms = [index for index, _, _ in terms if index.doubt is not None]
    if open_terms:
        low = high = address.at * 0
        in_doubt, reaches = np.zeros(1, bool), np.ones(1, bool)
        for index, stride, bound in terms:
            low = low + np.minimum(least(index).astype(np.uint64), bound).astype(np.int64) * stride
            high = high + np.minimum(greatest(index).astype(np.uint64), max(bound - 1, 0)).astype(np.int64) * stride
            in_doubt, reaches = in_doubt | doubted(index), reaches & (least(index) < bound)
        in_doubt = in_doubt & reaches
        address.low, address.high = np.where(in_doubt, low, 0), np.where(in_doubt, high, -1)
        address.ticket = open_terms[0].ticket if len(open_terms) == 1 else None
        address.record = address.at
    return address


class Memory:
    def __init__(self, name: str, cells: Any, order: Order | None = None, known: bool = True) -> None:
        self.name, self.cells, self.order, self.unit = name, cells, order, cells.itemsize
        self.register: Register | None = None
        # Whether a store may have landed anywhere, at any time.
        self.spoilt = False
        self.unknown: Any = None if known else ~np.zeros_like(cells)
        # Whether a cell has a span in place of unknown bits, and the span.
        self.ranged: Any = None
        self.span: Any = None
        # For each cell that was written, the last invocation and instruction, each plus 1. Kept by `watch`.
        self.invocations: Any = None
        self.sites: Any = None
        # For each cell that was stored by a ticket, that ticket plus 1 and the first cell of the record.
        self.tickets: Any = None
        self.records: Any = None
        # The tickets of each such store, and the first and last cells that they might have led to.
        self.ticketed: list[tuple[Any, Any, Any]] = []
        # Whether each counter that has handed out tickets counts up.
        self.rises: dict[int, bool] = {}

    def watch(self) -> Memory:
        self.invocations, self.sites = np.zeros(len(self.cells), np.int32), np.zeros(len(self.cells), np.int32)
        return self

    def get(self, cells: Any, dtype: Any) -> Value:
        value = Value(self.cells[cells]) if self.unknown is None else with_doubt(self.cells[cells], self.unknown[cells])
        if self.tickets is not None:
            value = forget(self.tickets[cells] > 0, value)
        if self.ranged is not None and (ranged := self.ranged[cells]).any():
            real = Value(value.data.view(REAL[self.unit]), self.span[:, cells])
            if self.tickets is not None:
                ranged = ranged & (self.tickets[cells] == 0)
            if not ranged.all():
                real = merge(ranged, real, conversions.as_float(value, REAL[self.unit]))
            if np.dtype(dtype).kind == "f":
                return real
            value = merge(ranged, conversions.as_bits(real), value)
            value.origin = real
        return conversions.reinterpret(value, dtype)

    def put(self, cells: Any, value: Value) -> None:
        if value.origin is not None:
            value = value.origin
        self.cells[cells] = value.data.view(self.cells.dtype)
        has_span = value.is_float and value.doubt is not None
        if has_span and self.ranged is None:
            self.ranged, self.span = np.zeros(len(self.cells), bool), np.empty((2, len(self.cells)))
        if has_span:
            self.span[:, cells] = value.doubt
        if self.ranged is not None:
            self.ranged[cells] = conversions.is_loose(value) if has_span else False
        if value.doubt is not None and not has_span:
            self._doubts()[cells] = value.doubt
        elif self.unknown is not None:
            self.unknown[cells] = 0
        if self.tickets is not None:
            self.tickets[cells] = 0

    def _doubts(self) -> Any:
        if self.unknown is None:
            self.unknown = np.zeros_like(self.cells)
        return self.unknown

    def blur(self, cells: Any, bits: Any = None) -> None:
        """Make bits unknown, by default all. A cell may be named twice."""
        if self.ranged is not None and self.ranged[cells].any():
            self._doubts()[cells] = unknown_bits(self.get(cells, self.cells.dtype))
            self.ranged[cells] = False
        np.bitwise_or.at(self._doubts(), cells, ~np.zeros(1, self.cells.dtype) if bits is None else bits)

    def access(self, lanes: Lanes, which: Any, cells: Any) -> Access:
        assert self.order is not None
        return Access(cells, lanes.invocation[which], lanes.epochs[self.order.barrier][which], lanes.group_size)

    def report_race(self, lanes: Lanes, access: Access) -> None:
        assert self.order is not None
        cell, own = int(access.cells[0]), int(access.invocations[0])
        lanes.run.explain(f"a race on {self.name}")
        lanes.run.result.races.setdefault(
            self.register or self.name, (cell * self.unit, own, self.order.rival(cell, own))
        )

    def sign(self, lanes: Lanes, which: Any, cells: Any) -> None:
        if self.sites is not None:
            self.invocations[cells], self.sites[cells] = lanes.invocation[which] + 1, lanes.site_number() + 1

    def load(self, lanes: Lanes, address: Address, dtype: Any) -> Value:
        size = np.dtype(dtype).itemsize
        if size > self.unit:
            parts = [self.load(lanes, address.plus(at), self.cells.dtype) for at in range(0, size, self.unit)]
            return conversions.reinterpret(conversions.join(parts), dtype)
        everywhere = address.inside.all()
        cells = (address.at if everywhere else address.at * address.inside) // self.unit
        value = self.get(cells, dtype) if len(self.cells) else constant(0, dtype)
        if not everywhere:
            value = merge(address.inside, value, constant(0, dtype))
        if self.order is not None:
            which = np.flatnonzero(lanes.mask & address.inside)
            races = np.zeros(lanes.count, bool)
            races[which] = self.order.read(self.access(lanes, which, pick(cells, which)))
            if races.any():
                self.report_race(lanes, self.access(lanes, np.flatnonzero(races), pick(cells, np.flatnonzero(races))))
            value = forget(races, value)
        if address.low is not None:
            lanes.explain(address.low <= address.high, f"an address in {self.name} is in doubt")
            value = forget(address.low <= address.high, value)
        return value if address.loose is None else forget(address.loose, value)

    def store(self, lanes: Lanes, address: Address, value: Value) -> None:
        if value.data.itemsize > self.unit:
            for at, part in enumerate(conversions.split(value, self.cells.dtype)):
                self.store(lanes, address.plus(at * self.unit), part)
            return
        mask, weak = lanes.writers(self.register is not None)
        if address.loose is not None:
            weak = weak | address.loose
            self.stray(lanes, mask & address.loose)
        by_ticket = None
        if address.low is not None:
            if address.ticket is not None:
                by_ticket = mask & ~weak & address.inside & (address.ticket >= 0) & (address.low <= address.high)
            mask = self.scatter(lanes, address, mask, by_ticket)
        which = np.flatnonzero(mask & address.inside)
        if not len(which):
            return
        cells, value = pick(address.at, which) // self.unit, (value.origin or value).at(which)
        if weak.any():
            value = merge(np.ones(1, bool), value, self.get(cells, value.data.dtype), weak[which])
        if self.order is None:
            self.put(cells, value)
        else:
            self._put_racing(lanes, self.order, self.access(lanes, which, cells), value)
        self.sign(lanes, which, cells)
        if by_ticket is not None and by_ticket.any():
            self._keep_tickets(address, np.flatnonzero(by_ticket))

    def _put_racing(self, lanes: Lanes, order: Order, access: Access, value: Value) -> None:
        """Each bit ends as one of the racing stores left it."""
        cells, follows, spoils = access.cells, order.writes.conflicts(access), order.atomics.conflicts(access)
        order.overtake(access)
        order.writes.note(access)
        racing = np.flatnonzero(order.writes.shared(cells) | spoils)
        if not len(racing):
            self.put(cells, value)
            return
        before, own = self.get(cells[racing], self.cells.dtype), conversions.as_bits(value.at(racing))
        self.put(cells, value)
        last = Value(self.cells[cells[racing]])
        own, before = integers.bit_xor(own, last), integers.bit_xor(before, last)
        differing = np.where(
            spoils[racing], ~last.data.dtype.type(0), greatest(own) | greatest(before) * follows[racing]
        )
        clashes = (least(own) != 0) | (least(before) != 0) & follows[racing] | spoils[racing]
        if clashes.any():
            self.report_race(lanes, access.only(racing[clashes]))
        self.blur(cells[racing], differing)

    def stray(self, lanes: Lanes, outside: Any) -> None:
        """Without robust access, a store outside a resource may land anywhere in it."""
        if self.register is not None and not lanes.run.freedom.robust and outside.any():
            lanes.run.explain(f"a store outside {self.name}")
            everywhere = np.array([0]), np.array([len(self.cells) * self.unit - 1])
            self.scatter(lanes, Address(everywhere[0], outside, None, *everywhere), outside)
            self.spoilt = True

    def scatter(self, lanes: Lanes, address: Address, mask: Any, spared: Any = None) -> Any:
        """Give up the cells that stores to addresses in doubt may reach. Returns the lanes that are left."""
        lost = mask & (address.low <= address.high)
        if spared is not None:
            lost &= ~spared
        which = np.flatnonzero(lost)
        if len(which):
            lanes.run.explain(f"an address in {self.name} is in doubt")
            cells = self.cells_between(pick(address.low, which) // self.unit, pick(address.high, which) // self.unit)
            lanes.run.result.steps += len(cells) // _CELLS_IN_STEP
            self.blur(cells)
            self.sign(lanes, which[:1], cells)
            if self.order is not None:
                for lane in {which[0], which[-1]}:
                    # As an atomic, it spoils whatever else is stored there with no order.
                    access = self.access(lanes, np.full(len(cells), lane), cells)
                    self.order.overtake(access)
                    self.order.atomics.note(access)
                self.order.operations[cells] = -1
        return mask & ~lost

    def cells_between(self, low: Any, high: Any) -> Any:
        size = len(self.cells)
        edges = np.bincount(low.clip(0, size), minlength=size + 1)
        return np.flatnonzero(np.cumsum(edges - np.bincount((high + 1).clip(0, size), minlength=size + 1))[:-1] > 0)

    def _keep_tickets(self, address: Address, which: Any) -> None:
        if self.tickets is None:
            self.tickets, self.records = np.zeros(len(self.cells), np.int64), np.zeros(len(self.cells), np.int64)
        cells, low, high, record = (
            pick(each, which) // self.unit for each in (address.at, address.low, address.high, address.record)
        )
        self.tickets[cells], self.records[cells] = pick(address.ticket, which) + 1, record
        self.ticketed.append((pick(address.ticket, which), low, high))
