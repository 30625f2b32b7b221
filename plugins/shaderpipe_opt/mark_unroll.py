"""The `mark-unroll` pass: a short counted loop through a local or groupshared array gets the hint `Unroll`.

    for (i = 0; i != 16; i++) f(a[i])    ->    [unroll] for (i = 0; i != 16; i++) f(a[i])

Unrolled, each place in the array is known. DXC has by now copied elements into PHIs and spelled out vectors, and a
driver that would unroll the source's loop takes this one for too large.

The hint must be one that can be obeyed, since in HLSL it is an order. So the count is the loop's only way out.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Inst, new_mark
from shaderpipe.ir.emitter import ALL_ONES
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import LoopControl, Op, StorageClass
from shaderpipe.job import Job
from shaderpipe_opt.scope import functions_of

_MAX_TURNS: Final = 16
_MAX_INSTRUCTIONS: Final = 256
_SIGN: Final = 1 << 31
_ADDRESSING: Final = OpSet(
    [Op.IAdd, Op.ISub, Op.IMul, Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.BitwiseAnd, Op.BitwiseOr]
)


def run(job: Job, options: None) -> None:
    for function in functions_of(job.module):
        for header in function.blocks:
            merge = header.merge
            if merge is not None and merge.op == Op.LoopMerge and not merge.literal(2):
                counter = _counter(header, merge.label(1), merge.label(0))
                if counter is not None and _indexes_array(counter, _body(header, merge.label(1), merge.label(0))):
                    merge.operands[2] = LoopControl.Unroll


def _counter(header: Block, latch: Block, after: Block) -> Inst | None:
    """The PHI by which `latch` leaves the loop within a few turns."""
    branch = latch.terminator
    if branch.op != Op.BranchConditional:
        return None
    test = branch.ref(0)
    if test.op != Op.IEqual and test.op != Op.INotEqual and test.op != Op.ULessThan and test.op != Op.SLessThan:
        return None
    following, bound = test.ref(0), constant_bits(test.ref(1))
    if bound is None or following.op != Op.IAdd or following.result_type.literal(0) != 32:
        return None
    phi, step = following.ref(0), constant_bits(following.ref(1))
    if step is None or phi not in header.phis or len(phi.operands) != 4:
        return None
    back = 0 if phi.ref(1) is latch else 2
    value = constant_bits(phi.ref(2 - back))
    if value is None or phi.ref(back) is not following:
        return None
    for _ in range(_MAX_TURNS):
        value = (value + step) & ALL_ONES
        if branch.ref(1 if _holds(test.op, value, bound) else 2) is after:
            return phi
    return None


def _holds(op: int, left: int, right: int) -> bool:
    if op == Op.ULessThan:
        return left < right
    if op == Op.SLessThan:
        return left ^ _SIGN < right ^ _SIGN
    return (left == right) == (op == Op.IEqual)


def _body(header: Block, latch: Block, after: Block) -> list[Inst]:
    """Definitions come before their uses. It is empty if the loop is large, holds another, or has a second way out."""
    blocks, seen = [header], new_mark()
    header.mark = seen
    code: list[Inst] = []
    for block in blocks:
        code += block.body
        targets = block.successors()
        is_inner = block is not header and block.merge is not None and block.merge.op == Op.LoopMerge
        if is_inner or len(code) > _MAX_INSTRUCTIONS or not targets or (block is not latch and after in targets):
            return []
        for target in targets:
            if target.mark != seen and target is not after:
                target.mark = seen
                blocks.append(target)
    return code


def _indexes_array(counter: Inst, code: list[Inst]) -> bool:
    counted = counter.mark = new_mark()
    for inst in code:
        if _ADDRESSING.has(inst.op):
            if inst.ref(0).mark == counted or inst.ref(1).mark == counted:
                inst.mark = counted
        elif inst.op == Op.AccessChain and len(inst.operands) > 1 and inst.ref(1).mark == counted:
            storage = inst.result_type.literal(0)
            if storage == StorageClass.Function or storage == StorageClass.Workgroup:
                return True
    return False
