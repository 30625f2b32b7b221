"""Removes the instructions and local variables that nothing uses."""

from __future__ import annotations

from shaderpipe.analysis.effects import is_removable
from shaderpipe.ir.core import Function, Inst, new_mark

__all__ = ["remove_dead"]


def remove_dead(function: Function, keep_source: bool = False) -> None:
    """With `keep_source`, only those that passes made go."""
    pending: list[Inst] = []
    for block in function.blocks:
        pending.append(block.terminator)
        for inst in block.phis + block.body:
            if not is_removable(inst) or (keep_source and inst.id > 0):
                pending.append(inst)
    live = new_mark()
    for inst in pending:
        inst.mark = live
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Inst) and operand.mark != live:
                operand.mark = live
                pending.append(operand)
    for block in function.blocks:
        if block.phis:
            block.phis = [phi for phi in block.phis if phi.mark == live]
        block.body = [inst for inst in block.body if inst.mark == live]
    function.variables = [inst for inst in function.variables if inst.mark == live or (keep_source and inst.id > 0)]
