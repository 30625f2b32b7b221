"""The ways that lanes went, and which of them a wrong translation could not have taken unseen."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference.model import Result, Way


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


def taken_ways(result: Result) -> list[Way]:
    """In the order in which they were first taken, so that a search that follows them can be repeated."""
    return list({way: None for _, taken in result.ways for way in taken})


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
