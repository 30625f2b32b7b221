"""Removing what a pass has left unused, since it may name a variable that is gone."""

from shaderpipe.analysis.effects import is_removable
from shaderpipe.ir import Inst, Module


def drop_unused(module: Module) -> None:
    for function in module.functions:
        pending = [inst for block in function.blocks for inst in block.instructions() if not is_removable(inst)]
        live = set(pending)
        while pending:
            found = [each for each in pending.pop().operands if isinstance(each, Inst) and each not in live]
            live.update(found)
            pending += found
        for block in function.blocks:
            block.phis = [inst for inst in block.phis if inst in live]
            block.body = [inst for inst in block.body if inst in live]
