"""Waterfall loops whose work DXC has moved out of them.

    do { lead = WaveReadLaneFirst(v); if (lead == v) { work(lead); break; } } while (true);

With lifetime markers, the default from shader model 6.6, DXC makes of this a loop that does nothing, and then `work`,
which all lanes would run together. The work goes back into the loop by the mark that DXC otherwise leaves on a
`break`: a branch on `true` whose other arm repeats the loop.

    loop: br lead == v, work, loop         loop: br lead == v, work, loop
    work: ...; rest                  ->    work: ...; br true, rest, loop

Nothing says where the work ended. It is taken to cover each access that `lead` addresses; or, with none, the first
block with a wave operation. Other wave operations nearby could have been on either side, and draw a warning.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.dominators import DominatorTree
from shaderpipe.analysis.effects import Convergence, is_convergent, is_movable, is_removable, writes_memory
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.spv import Op
from shaderpipe_dxil.lower.context import Context

# The operations that can single out the lanes of one iteration.
ELECTIONS: Final = ["WaveReadLaneFirst", "WaveIsFirstLane", "WaveReadLaneAt", "WaveActiveOp"]
_LEADERS: Final[list[int]] = [
    Op.GroupNonUniformBroadcastFirst,
    Op.GroupNonUniformShuffle,
    Op.GroupNonUniformUMin,
    Op.GroupNonUniformUMax,
    Op.GroupNonUniformSMin,
    Op.GroupNonUniformSMax,
]
_EQUALITIES: Final[list[int]] = [Op.IEqual, Op.INotEqual, Op.FOrdEqual, Op.FUnordNotEqual]
_LOGIC: Final[list[int]] = [Op.LogicalAnd, Op.LogicalOr, Op.LogicalNot]
_DESCRIPTORS: Final[list[int]] = [
    Op.TypePointer,
    Op.TypeImage,
    Op.TypeSampler,
    Op.TypeSampledImage,
    Op.TypeAccelerationStructureKHR,
]
_DOUBT: Final = "the DXIL does not show whether a wave operation was inside the waterfall loop before it, or after"
_REMEDY: Final = "Compile with -disable-lifetime-markers, or give shaderpipe the HLSL."


def restore(context: Context, function: Function) -> None:
    tests = [block for block in function.blocks if _leaders(block)]
    tree = DominatorTree(function) if tests else None
    for test in tests:
        if tree is not None and tree.is_reachable(test) and _restore_at(context, function, tree, test):
            tree = DominatorTree(function)


def _leaders(block: Block) -> list[Inst]:
    """The wave operations by which the block's branch singles out some lanes."""
    found: list[Inst] = []
    pending = [block.terminator.ref(0)] if block.terminator.op == Op.BranchConditional else []
    seen = set(pending)
    while pending:
        value = pending.pop()
        if value.op == Op.GroupNonUniformElect:
            found.append(value)
        elif value.op in _LOGIC:
            pending += [operand for operand in _inputs(value) if operand not in seen]
            seen.update(pending)
        elif value.op in _EQUALITIES:
            for side in range(2):
                leader, own = value.ref(side), value.ref(1 - side)
                if leader.op == Op.GroupNonUniformBallotFindLSB or (leader.op in _LEADERS and own in _inputs(leader)):
                    found.append(leader)
    return found


def _inputs(inst: Inst) -> list[Inst]:
    return [operand for operand in inst.operands if isinstance(operand, Inst)]


def _reaching(tree: DominatorTree, top: Block, ends: list[Block]) -> set[Block]:
    """The blocks on the ways from `top`, which dominates them, to `ends`."""
    found, pending = {top}, list(ends)
    while pending:
        block = pending.pop()
        if block not in found:
            found.add(block)
            pending += tree.predecessors(block)
    return found


def _loop_around(tree: DominatorTree, block: Block) -> tuple[Block, set[Block]]:
    """The header and the blocks of the innermost loop; no blocks if there is none."""
    header: Block | None = block
    while header is not None:
        latches = [each for each in tree.predecessors(header) if tree.dominates(header, each)]
        if latches and block in (body := _reaching(tree, header, latches)):
            return header, body
        header = tree.parent(header)
    return block, set()


def _restore_at(context: Context, function: Function, tree: DominatorTree, test: Block) -> bool:
    header, loop = _loop_around(tree, test)
    exits = [target for target in test.successors() if target not in loop]
    inside = {inst for block in loop for inst in block.body}
    leaders = {leader for leader in _leaders(test) if leader in inside}
    if not leaders or len(exits) != 1:
        return False
    first, convergence = exits[0], Convergence(context.module)
    region = _up_to_barrier(tree, first)
    waves = [pair for pair in region if _is_wave(convergence, pair[0], pair[1])]
    needed = _addressed_by(leaders, region)
    guessed = False
    if header.phis or any([writes_memory(inst) for inst in inside]):
        # A loop with work of its own may be complete, so no wave operation moves into it.
        needed = _addressed_by(leaders, region[: region.index(waves[0])]) if waves else needed
    elif not needed:
        needed, guessed = [pair for pair in waves if pair[0] is waves[0][0]], len(waves) > 1
    if any([block is not test and not tree.dominates(first, block) for block in tree.predecessors(first)]):
        needed = []
    work = _reaching(tree, first, [block for block, _ in needed]) if needed else set()
    ends = _ends(work, needed)
    moved = {inst for block in work for inst in block.body[: ends.get(block, len(block.body))]}
    if any([inst.op == Op.ControlBarrier for inst in moved]):
        moved = set()
    if guessed or any([inst not in moved for _, inst in waves]):
        context.warnings[_DOUBT] = _REMEDY
    if moved:
        _mark(context, function, header, work, ends)
    return len(moved) > 0


def _is_wave(convergence: Convergence, block: Block, inst: Inst) -> bool:
    """Derivatives are left aside: in a waterfall loop they would have no meaning."""
    if inst.op == Op.FunctionCall:
        return convergence.first_in(block) is inst
    return is_convergent(inst) and not is_removable(inst)


def _up_to_barrier(tree: DominatorTree, first: Block) -> list[tuple[Block, Inst]]:
    """The code that `first` dominates. What follows a barrier was after the loop."""
    found: list[tuple[Block, Inst]] = []
    passed: set[Block | None] = {tree.parent(first)}
    for block in tree.order:
        if tree.dominates(first, block) and tree.parent(block) in passed:
            for inst in block.body:
                if inst.op == Op.ControlBarrier:
                    break
                found.append((block, inst))
            else:
                passed.add(block)
    return found


def _addressed_by(leaders: set[Inst], region: list[tuple[Block, Inst]]) -> list[tuple[Block, Inst]]:
    derived = set(leaders)
    found: list[tuple[Block, Inst]] = []
    for block, inst in region:
        used = [operand for operand in _inputs(inst) if operand in derived]
        if used and (is_movable(inst) or _is_descriptor(inst)):
            derived.add(inst)
        if any([_is_descriptor(operand) for operand in used]):
            found.append((block, inst))
            if not _is_descriptor(inst):
                derived.discard(inst)
    return found


def _is_descriptor(value: Inst) -> bool:
    return value.type is not None and value.type.op in _DESCRIPTORS


def _ends(work: set[Block], needed: list[tuple[Block, Inst]]) -> dict[Block, int]:
    """For each block in which the work ends, how many instructions belong to it."""
    last = {block: inst for block, inst in needed if work.isdisjoint(block.successors())}
    return {block: block.body.index(inst) + 1 for block, inst in last.items()}


def _mark(context: Context, function: Function, header: Block, work: set[Block], ends: dict[Block, int]) -> None:
    for block, count in ends.items():
        rest = function.add_block()
        rest.body, rest.terminator, rest.branch_hint = block.body[count:], block.terminator, block.branch_hint
        _combine_again(block.body[:count], rest)
        for target in rest.successors():
            _rename(target, block, rest)
        block.body, block.branch_hint = block.body[:count], 0
        block.branch(rest)
    for block in [block for block in function.blocks if block in work]:
        for target in block.successors():
            if target not in work:
                mark = function.add_block()
                block.retarget(target, mark)
                _rename(target, block, mark)
                mark.branch_if(context.module.boolean(True), target, header)
                for phi in header.phis:
                    phi.operands += [phi, mark]


def _combine_again(before: list[Inst], rest: Block) -> None:
    """An OpSampledImage must be in the block of its user."""
    for inst in before:
        if inst.op == Op.SampledImage and (users := [user for user in rest.body if inst in user.operands]):
            copy = Inst(inst.op, inst.type, list(inst.operands))
            copy.annotations = inst.annotations
            rest.body.insert(0, copy)
            for user in users:
                user.operands[user.operands.index(inst)] = copy


def _rename(block: Block, old: Block, new: Block) -> None:
    for phi in block.phis:
        phi.operands = [new if operand is old else operand for operand in phi.operands]
