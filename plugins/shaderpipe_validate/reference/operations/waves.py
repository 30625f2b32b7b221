"""Wave operations. Only in a thread group is it known which lanes share a wave."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_validate.reference import conversions, floats, integers
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.operations.table import Operation, Site, number, operation
from shaderpipe_validate.reference.values import (
    Value,
    bounds,
    constant,
    doubted,
    forget,
    greatest,
    least,
    pair,
    pick,
    spanning,
    undefined,
    with_doubt,
)

_ARITHMETIC = (np.add, np.multiply, np.minimum, np.maximum)
_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_MULTI_PREFIX = (np.add, *_BITWISE, np.multiply)


class Peers:
    """For each lane, those of its wave: [lane, peer]."""

    def __init__(self, machine: Machine) -> None:
        self.machine, waves = machine, machine.waves
        wave, place = np.nonzero(waves >= 0)
        order = np.argsort(waves[wave, place])
        self.lanes, self.own = waves[wave[order]], place[order]
        self.places = np.arange(waves.shape[1])
        self.active = (self.lanes >= 0) & machine.mask[self.lanes]
        # Whether it is in doubt which lanes take part.
        self.unsure = ((machine.unsure | machine.scattered)[self.lanes] & self.active).any(1)
        if machine.aside:
            machine.run.explain("a wave operation on the way out of a loop, where lanes may or may not have met")
            self.unsure |= self.active.sum(1) > 1
        machine.explain(
            machine.scattered, "a wave operation after a waterfall loop that lifetime markers may have changed"
        )

    def of(self, array: Any) -> Any:
        return np.broadcast_to(array, self.machine.count)[self.lanes]

    def before(self) -> Any:
        return self.active & (self.places < self.own[:, None])

    def named_by(self, words: tuple[Value, ...]) -> Any:
        """The peers in a mask of four words."""
        for word in words:
            self.unsure = self.unsure | doubted(word)
        table = np.stack([np.broadcast_to(word.data, self.machine.count) for word in words], 1)
        named = self.active & (table[:, self.places // 32] >> (self.places % 32).astype(np.uint32) & 1 != 0)
        # The masks must part the wave: each lane names itself, and only lanes that name the same.
        disagrees = ~named[self.machine.index, self.own] | (named & (named[self.lanes] != named[:, None]).any(2)).any(1)
        self.machine.explain(disagrees, "the masks of a wave operation do not part the wave")
        self.unsure = self.unsure | (self.of(disagrees) & self.active).any(1)
        return named

    def ballot(self, votes: Any, is_open: Any) -> tuple[Value, ...]:
        words = np.packbits(np.pad(votes, ((0, 0), (0, 128 - votes.shape[1]))), 1, bitorder="little").view("<u4")
        return tuple(forget(is_open & (32 * at < votes.shape[1]), Value(words[:, at].copy())) for at in range(4))

    def in_doubt(self, value: Value, among: Any) -> Any:
        return self.unsure | (self.of(doubted(value)) & among).any(1)

    def combine(self, combine: Any, value: Value, among: Any, is_signed: bool = False) -> Value:
        if value.is_float:
            return forget(self.unsure, self._combine_floats(combine, value, among))
        if is_signed and combine in (np.minimum, np.maximum):
            return integers.biased(self.combine(combine, integers.biased(value), among))
        zero = np.zeros(1, value.data.dtype)
        start = ~zero if combine in (np.minimum, np.bitwise_and) else zero + (combine is np.multiply)
        data = combine.reduce(np.where(among, self.of(value.data), start), 1, dtype=value.data.dtype)
        return forget(self.in_doubt(value, among), Value(data))

    def _combine_floats(self, combine: Any, value: Value, among: Any) -> Value:
        start = {np.add: 0, np.multiply: 1, np.minimum: np.inf, np.maximum: -np.inf}[combine]
        terms = np.stack([np.where(among, self.of(end), start) for end in floats.operand(value)])
        ulp, count = floats.format_of(value).ulp, np.maximum(among.sum(1) - 1, 0)
        if combine is np.multiply:
            middle, radius = terms.mean(0), (terms[1] - terms[0]) / 2
            most = (abs(middle) + radius).prod(1)
            # In some order, a part of the product may leave the range of the type.
            format = floats.format_of(value)
            leaves = np.maximum(abs(middle), 1).prod(1) > format.largest
            leaves |= np.where(middle == 0, 1, np.minimum(abs(middle), 1)).prod(1) < format.smallest_normal
            span = pair(middle.prod(1), middle.prod(1))
            return forget(leaves, floats.settle(span, most - abs(middle).prod(1) + most * ulp * count, value))
        slack = abs(terms).sum(2) * ulp * count if combine is np.add else 0.0
        return floats.settle(combine.reduce(terms, 2), slack, value)


def _of_any_lane(machine: Machine, value: Value) -> Value:
    """What some running lane has."""
    lanes = np.flatnonzero(machine.mask)
    if value.is_float and value.doubt is not None:
        span = bounds(value.at(lanes))
        return spanning(pair(span[0].min(keepdims=True), span[1].max(keepdims=True)), value.data.dtype)
    bits = conversions.as_bits(value)
    low, high = np.bitwise_and.reduce(pick(least(bits), lanes)), np.bitwise_or.reduce(pick(greatest(bits), lanes))
    return conversions.reinterpret(with_doubt(np.array([low]), np.array([low ^ high])), value.data.dtype)


def _without_waves(site: Site, machine: Machine, operands: tuple[Value, ...]) -> Any:
    """What is the same however the lanes are grouped."""
    name = site.name
    idempotent = {"WaveActiveOp": (2, 3), "WaveActiveBit": (0, 1)}
    if (name in idempotent and number(operands[1]) in idempotent[name]) or name in (
        "WaveAnyTrue",
        "WaveAllTrue",
        "WaveReadLaneFirst",
    ):
        result = _of_any_lane(machine, operands[0])
    elif name == "WaveActiveAllEqual":
        result = forget(doubted(_of_any_lane(machine, operands[0])), constant(True, bool))
    else:
        result = undefined(site.dtype)
    machine.explain(doubted(result), "it is not known which lanes share a wave")
    if machine.helper is not None:
        result = forget(machine.helper | machine.maybe_helper | machine.may_help, result)
    return (result,) * 4 if site.instruction.type.members else result


def _wave_operation(*names: str, elementwise: bool = False) -> Callable[[Operation], Operation]:
    def register(function: Operation) -> Operation:
        def run(site: Site, machine: Machine, *operands: Value) -> Any:
            if machine.waves is None:
                return _without_waves(site, machine, operands)
            return function(site, Peers(machine), *operands)

        return operation(*names, elementwise=elementwise)(run)

    return register


@operation("WaveGetLaneCount")
def _lane_count(_: Site, machine: Machine) -> Value:
    return constant(machine.wave_size) if machine.waves is not None else undefined(np.uint32)


@_wave_operation("WaveGetLaneIndex")
def _lane_index(_: Site, peers: Peers) -> Value:
    return Value(peers.own.astype(np.uint32))


@_wave_operation("WaveIsFirstLane")
def _is_first(_: Site, peers: Peers) -> Value:
    return forget(peers.unsure, Value(~peers.before().any(1)))


@_wave_operation("WaveAnyTrue", "WaveAllTrue")
def _vote(site: Site, peers: Peers, value: Value) -> Value:
    return peers.combine(np.bitwise_or if site.name == "WaveAnyTrue" else np.bitwise_and, value, peers.active)


@_wave_operation("WaveActiveAllEqual", elementwise=True)
def _all_equal(_: Site, peers: Peers, value: Value) -> Value:
    data = np.broadcast_to(value.data, len(peers.own))
    same = ((peers.of(data) == data[:, None]) | ~peers.active).all(1)
    return forget(peers.in_doubt(value, peers.active) | ((peers.of(data != data)) & peers.active).any(1), Value(same))


@_wave_operation("WaveActiveBallot")
def _ballot(_: Site, peers: Peers, value: Value) -> Any:
    return peers.ballot(peers.of(value.data) & peers.active, peers.in_doubt(value, peers.active))


@_wave_operation("WaveMatch")
def _match(_: Site, peers: Peers, value: Any) -> Any:
    same, is_open = peers.active, peers.unsure
    for bits in map(conversions.as_bits, value if type(value) is tuple else [value]):
        same = same & (peers.of(bits.data) == np.broadcast_to(bits.data, len(peers.own))[:, None])
        is_open = is_open | peers.in_doubt(bits, peers.active)
    return peers.ballot(same, is_open)


@_wave_operation("WaveReadLaneAt", "WaveReadLaneFirst", elementwise=True)
def _read(_: Site, peers: Peers, value: Value, lane: Value | None = None) -> Value:
    lane = lane or Value(peers.active.argmax(1).astype(np.uint32))
    at = peers.machine.index, lane.data % len(peers.places)
    is_open = peers.unsure | doubted(lane) | (lane.data >= len(peers.places)) | ~peers.active[at]
    peers.machine.explain(is_open, "a read from a lane that may not be running")
    return forget(is_open & peers.machine.mask, value.at(peers.lanes[at]))


@_wave_operation("WaveActiveOp", "WavePrefixOp", elementwise=True)
def _arithmetic(site: Site, peers: Peers, value: Value, kind: Value, is_unsigned: Value) -> Value:
    among = peers.active if site.name == "WaveActiveOp" else peers.before()
    return peers.combine(_ARITHMETIC[number(kind)], value, among, not number(is_unsigned))


@_wave_operation("WaveActiveBit", elementwise=True)
def _bitwise(_: Site, peers: Peers, value: Value, kind: Value) -> Value:
    return peers.combine(_BITWISE[number(kind)], value, peers.active)


@_wave_operation("WaveAllBitCount", "WavePrefixBitCount", "WaveMultiPrefixBitCount")
def _count(site: Site, peers: Peers, value: Value, *mask: Value) -> Value:
    among = peers.active if site.name == "WaveAllBitCount" else peers.before()
    return peers.combine(np.add, integers.resize(value, np.uint32), among & peers.named_by(mask) if mask else among)


@_wave_operation("WaveMultiPrefixOp", elementwise=True)
def _multi_prefix(_: Site, peers: Peers, value: Value, *operands: Value) -> Value:
    return peers.combine(_MULTI_PREFIX[number(operands[4])], value, peers.before() & peers.named_by(operands[:4]))
