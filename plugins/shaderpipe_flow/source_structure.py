"""What becomes of the merge instructions that a function came with."""

from __future__ import annotations

from shaderpipe.analysis.constructs import LOOP, Constructs, is_structured
from shaderpipe.analysis.effects import Convergence
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from structurizer.graph import reverse_postorder


def keep_structure(module: Module, function: Function) -> bool:
    """Whether the function is well structured. SPIR-V's rules pass over dead code, so that goes if it is in the way.

    PHIs may still name the blocks that went.
    """
    return is_structured(function) or (_drop_dead_code(module, function) and is_structured(function))


def _drop_dead_code(module: Module, function: Function) -> bool:
    """Remove the blocks that neither a branch nor a merge instruction leads to. Returns whether there were any."""
    if all(block.merge is None for block in function.blocks):
        return False
    edges = function.successor_lists()
    for block in function.blocks:
        if block.merge is not None:
            edges[block.index] += [target.index for target in block.merge.operands if isinstance(target, Block)]
    live = set(reverse_postorder(edges, 0))
    if len(live) == len(edges):
        return False
    # An unreachable merge block or continue target stays, and may use a value from dead code.
    lost = {inst for block in function.blocks if block.index not in live for inst in block.phis + block.body}
    function.blocks = [block for block in function.blocks if block.index in live]
    for block in function.blocks:
        for inst in block.instructions():
            for at, operand in enumerate(inst.operands):
                if isinstance(operand, Inst) and operand in lost:
                    inst.operands[at] = module.undef(operand.result_type)
    return True


def forget_structure(function: Function) -> None:
    """Drop the unreachable blocks and the merges, but not their hints, and put the rest in reverse postorder."""
    function.blocks = [function.blocks[index] for index in reverse_postorder(function.successor_lists(), 0)]
    function.number_blocks()
    for block in function.blocks:
        drop_merge(block)


def drop_merge(block: Block) -> None:
    merge = block.merge
    if merge is None:
        return
    if merge.op == Op.SelectionMerge:
        block.branch_hint = merge.literal(1)
    elif merge.literal(2):
        block.loop_hint = [merge.literal(at) for at in range(2, len(merge.operands))]
    block.merge = None


def mark_loop_exits(module: Module, function: Function, convergence: Convergence) -> None:
    """Before a well-structured function is structured afresh, note where its loops end. It must have no PHIs.

    The graph alone does not say that `wave(); break;` is inside its loop. So every way out gets the mark that DXC
    gives a break: an edge back to the header that is never taken.
    """
    constructs = Constructs(function)
    if constructs.problem or not convergence.blocks_of(function):
        return
    for block, around in constructs.around.items():
        opened = constructs.opened.get(block)
        loop = opened if opened is not None and opened.kind == LOOP else None if around is None else around.loop
        if loop is None or loop.header.merge is None or block.terminator.op == Op.Unreachable:
            continue
        end, targets = loop.header.merge.label(0), block.successors()
        if not targets:
            end = _add_block(function)
            end.terminator = block.terminator
            block.branch_if(module.boolean(True), end, loop.header)
        elif end in targets:
            mark = _add_block(function)
            mark.branch_if(module.boolean(True), end, loop.header)
            block.retarget(end, mark)


def _add_block(function: Function) -> Block:
    block = function.add_block()
    block.added = True
    return block
