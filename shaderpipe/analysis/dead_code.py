"""Removes the instructions and local variables that nothing uses."""

from __future__ import annotations

from shaderpipe.analysis.effects import is_removable
from shaderpipe.ir.core import Function, Inst, new_mark

__all__ = ["remove_dead"]


def remove_dead(function: Function, keep_source: bool = False) -> None:
    """With `keep_source`, only those that passes made go."""
    live, passed = new_mark(), new_mark()
    # Backwards, most uses come before their definitions. These were passed over before a use was found.
    revived: list[Inst] = []
    dead = 0
    for block in reversed(function.blocks):
        block.terminator.mark = live
        _mark_operands(block.terminator, live, passed, revived)
        for inst in reversed(block.phis + block.body if block.phis else block.body):
            if inst.mark == live or not is_removable(inst) or (keep_source and inst.id > 0):
                inst.mark = live
                _mark_operands(inst, live, passed, revived)
            else:
                inst.mark = passed
                dead += 1
    while revived:
        _mark_operands(revived.pop(), live, passed, revived)
        dead -= 1
    if dead:
        for block in function.blocks:
            block.phis, block.body = _marked(block.phis, live), _marked(block.body, live)
    function.variables = [inst for inst in function.variables if inst.mark == live or (keep_source and inst.id > 0)]


def _mark_operands(inst: Inst, live: int, passed: int, revived: list[Inst]) -> None:
    for operand in inst.operands:
        if isinstance(operand, Inst):
            if operand.mark == passed:
                revived.append(operand)
            operand.mark = live


def _marked(code: list[Inst], mark: int) -> list[Inst]:
    return code if all(inst.mark == mark for inst in code) else [inst for inst in code if inst.mark == mark]
