"""Replacing instructions, and inserting others before them."""

from __future__ import annotations

from collections.abc import Callable

from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.module import Module

__all__ = ["Rule", "insert_before", "rewrite"]

Rule = Callable[[Emitter, Inst], Inst | None]


def rewrite(module: Module, rule: Rule, only: OpSet | None = None) -> None:
    """Call `rule(emitter, inst)` on each instruction of each block's body, in the order of the blocks.

    What the emitter makes goes before `inst`, and takes its location. The rule returns None to keep `inst`, which it
    may have changed, or the value that takes its place; to drop an instruction with no result, any other will do.
    Functions that the rule adds are not visited. With `only`, the rule sees only those opcodes, which is far faster.
    """
    for function in module.functions.copy():
        if not function.blocks:
            continue
        replaced: dict[Inst, Inst] = {}
        emitter = Emitter(module, function, function.blocks[0])
        for block in function.blocks:
            if only is not None and not replaced and not _has_any(block, only):
                continue
            emitter.enter(block)
            body, block.body = block.body, []
            for inst in body:
                if replaced:
                    _follow(inst, replaced)
                if only is not None and not only.has(inst.op):
                    block.body.append(inst)
                    continue
                start = len(block.body)
                result = rule(emitter, inst)
                for index in range(start, len(block.body)):
                    block.body[index].location = inst.location
                if result is None or result is inst:
                    block.body.append(inst)
                else:
                    replaced[inst] = result
        function.replace_uses(replaced)


def _has_any(block: Block, ops: OpSet) -> bool:
    for inst in block.body:  # noqa: SIM110 (no generator, for speed)
        if ops.has(inst.op):
            return True
    return False


def _follow(inst: Inst, replaced: dict[Inst, Inst]) -> None:
    for index, operand in enumerate(inst.operands):
        if isinstance(operand, Inst) and operand in replaced:
            inst.operands[index] = replaced[operand]


def insert_before(
    module: Module, function: Function, block: Block, inst: Inst, make: Callable[[Emitter], Inst]
) -> Inst:
    """Put what `make(emitter)` makes before `inst`, which is in `block`'s body or ends it, and give its result.

    It takes time in proportion to the block, so use `rewrite` for many.
    """
    aside = Block()
    result = make(Emitter(module, function, aside))
    for made in aside.body:
        made.location = inst.location
    at = len(block.body) if inst is block.terminator else block.body.index(inst)
    block.body[at:at] = aside.body
    return result
