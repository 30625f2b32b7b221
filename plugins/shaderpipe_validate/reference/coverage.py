"""The ways that lanes went, and which of them a wrong translation could not have taken unseen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference.expected import ALL_BITS
from shaderpipe_validate.reference.model import Result, Way


class Swap(NamedTuple):
    # 32-bit numpy scalars of one type: a number that was compared, and another to put in its place.
    old: Any
    new: Any
    # Whether it is the same for all lanes, as a constant buffer's is.
    is_uniform: bool


def is_comparison(inst: llvm.Instruction) -> bool:
    return inst.opcode in (llvm.ICMP, llvm.FCMP) and inst.type is llvm.I1


def count_ways(instructions: Iterable[llvm.Instruction]) -> int:
    """The targets of every branch that has a choice, and both answers of every comparison."""
    total = 0
    for inst in instructions:
        if is_comparison(inst):
            total += 2
        elif inst.opcode != llvm.PHI and len(inst.targets) > 1:
            total += len(inst.targets)
    return total


def taken_ways(batches: Iterable[tuple[Any, dict[Way, Any]]]) -> list[Way]:
    """In the order in which they were first taken, so that a search that follows them can be repeated."""
    return list({way: None for _, taken in batches for way in taken})


def leads(result: Result) -> dict[Way, list[Swap]]:
    """For each way that was passed by: what was compared, each time with a number that may take the way instead."""
    found: dict[Way, list[Swap]] = {}
    taken = set(taken_ways(result.ways))
    for inst, operands in result.operands.items():
        numbers = [number for number, _ in operands]
        if not numbers or numbers[0].itemsize != 4 or not all(map(_is_ordinary, numbers)):
            continue
        if is_comparison(inst):
            found[inst, 0] = found[inst, 1] = [
                Swap(number, _beside(numbers[1 - side], step), is_uniform)
                for side, (number, is_uniform) in enumerate(operands)
                if not isinstance(inst.operands[side], llvm.Constant)
                for step in _steps(llvm.PREDICATES[inst.predicate], number, numbers[1 - side])
            ]
        else:
            for at, case in enumerate(inst.indices, 1):
                found[inst, at] = [Swap(numbers[0], np.uint32(case & ALL_BITS), operands[0][1])]
    return {way: swaps for way, swaps in found.items() if way not in taken}


def _steps(predicate: str, number: Any, other: Any) -> tuple[int, ...]:
    """Where `number` must lie for the answer to change: below `other`, at it, or above it."""
    is_equality = predicate.endswith(("eq", "ne"))
    if number == other:
        return (1,) if is_equality else (1, -1)
    if predicate.startswith("s"):
        number, other = number.view(np.int32), other.view(np.int32)
    return (0 if is_equality else 1 if number < other else -1,)


def _is_ordinary(number: Any) -> bool:
    return bool(number.dtype.kind != "f" or number == 0 or 1e-30 < abs(number) < 1e30)


def _beside(number: Any, step: int) -> Any:
    if number.dtype.kind == "f":
        return np.float32(number + step * (abs(number) + 1) / 16)
    return np.uint32(int(number) + step & ALL_BITS)


def shown_ways(result: Result) -> set[Way]:
    """Those of an invocation that left results, most of which are known closely."""
    places = [*result.resources.values(), *result.outputs.values(), *result.constants.values()]
    if not places or not result.ways:
        return set()
    writers = np.concatenate([each.invocations[each.written] for each in places])
    close = np.concatenate([each.is_close(each.written) for each in places])
    size = 1 + max(int(writers.max(initial=0)), *(int(invocations.max()) for invocations, _ in result.ways))
    signed = writers >= 0
    is_clear = np.bincount(writers[signed], np.where(close[signed], 1, -2), size) > 0
    return {
        way
        for invocations, taken in result.ways
        for clear in [is_clear[invocations]]
        for way, lanes in taken.items()
        if (lanes & clear).any()
    }
