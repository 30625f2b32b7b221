"""Derivatives, and reads within a quad."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shaderpipe_validate.reference import floats, integers
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.operations.table import Site, number, operation
from shaderpipe_validate.reference.values import Value, doubted, forget, hull, undefined


def _own_corner(machine: Machine) -> Any:
    return (machine.quads == machine.index[:, None]).argmax(1)


def _is_absent(machine: Machine, corner: Any) -> Any:
    lanes = machine.quads[machine.index, corner]
    is_absent = (lanes < 0) | ~(machine.mask & ~machine.unsure)[lanes]
    machine.explain(is_absent, "a derivative or a quad operation where not all of the quad is running")
    if machine.dropped is not None:
        machine.explain(machine.dropped[lanes], "a derivative or a quad operation after a loop that drops helpers")
        is_absent |= machine.dropped[lanes]
    return is_absent & machine.mask


def _read(machine: Machine, value: Value, corner: Any) -> Value:
    return forget(_is_absent(machine, corner), value.at(machine.quads[machine.index, corner]))


def derivative(machine: Machine, value: Value, axis: int, fine: bool) -> Value:
    """A coarse one may be that of either row of the quad, or either column."""
    if machine.quads is None:
        return undefined(value.data.dtype)
    step, own = 1 << axis, _own_corner(machine)
    result = floats.subtract(_read(machine, value, own | step), _read(machine, value, own & ~step))
    return result if fine else hull(result, _read(machine, result, own ^ 3))


@operation("DerivCoarseX", "DerivCoarseY", "DerivFineX", "DerivFineY", elementwise=True)
def _derivative(site: Site, machine: Machine, value: Value) -> Value:
    return derivative(machine, value, "XY".index(site.name[-1]), "Fine" in site.name)


@operation("QuadOp", "QuadReadLaneAt", elementwise=True)
def _quad_read(site: Site, machine: Machine, value: Value, which: Value) -> Value:
    if machine.quads is None:
        return undefined(site.dtype)
    if site.name == "QuadOp":
        return _read(machine, value, _own_corner(machine) ^ number(which) + 1)
    return forget(doubted(which) | (which.data > 3), _read(machine, value, which.data & 3))


@operation("QuadVote")
def _vote(_: Site, machine: Machine, value: Value, wants_all: Value) -> Value:
    if machine.quads is None:
        return undefined(np.bool_)
    votes = (_read(machine, value, corner) for corner in range(4))
    result = functools.reduce(integers.bit_and if number(wants_all) else integers.bit_or, votes)
    # Even where the lanes that run would settle it.
    return forget(functools.reduce(np.logical_or, (_is_absent(machine, corner) for corner in range(4))), result)
