"""`[loop]`, `[unroll]`, `[branch]` and `[flatten]`, which DXC attaches to a branch."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block
from shaderpipe.ir.spv import LoopControl, SelectionControl
from shaderpipe_dxil.llvm import model as llvm
from structurizer.graph import Dominators

# By DXIL's ControlFlowHint. The others, such as `[fastopt]`, mean nothing to SPIR-V.
_SELECTIONS: Final[dict[int, int]] = {1: SelectionControl.DontFlatten, 2: SelectionControl.Flatten}


def branch_hint(branch: llvm.Instruction) -> int:
    hints = branch.attachment("dx.controlflow.hints")
    if hints is not None:
        for operand in hints.operands:
            if isinstance(operand, llvm.Integer) and operand.value in _SELECTIONS:
                return _SELECTIONS[operand.value]
    return 0


def mark_loops(source: llvm.Function, blocks: dict[llvm.Block, Block]) -> None:
    """A loop's hint is on the branch back to its header."""
    ends = [block.instructions[-1] for block in source.blocks]
    latches = [end for end in ends if end.attachment("llvm.loop") is not None]
    if not latches:
        return
    dominators = Dominators([[target.index for target in end.targets] for end in ends], 0)
    for latch in latches:
        control = _loop_control(latch.attachment("llvm.loop") or llvm.Node())
        headers = [target.index for target in latch.targets if dominators.dominates(target.index, latch.block)]
        if control and headers:
            # The latch of an inner loop may leave it straight for the outer one's header.
            header = blocks.get(source.blocks[max([(dominators.rank[index], index) for index in headers])[1]])
            if header is not None:
                header.loop_hint = [control]


def _loop_control(loop: llvm.Node) -> int:
    for row in loop.operands:
        name = row.at(0) if isinstance(row, llvm.Node) else None
        if isinstance(row, llvm.Node) and isinstance(name, str):
            count = row.at(1)
            if name == "llvm.loop.unroll.disable" or (
                name == "llvm.loop.unroll.count" and isinstance(count, llvm.Integer) and count.value == 1
            ):
                return LoopControl.DontUnroll
            if name == "llvm.loop.unroll.full" or name == "llvm.loop.unroll.count":
                return LoopControl.Unroll
    return 0
