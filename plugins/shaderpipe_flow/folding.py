"""Folds interposer blocks into their neighbours, as far as SPIR-V's rules for constructs allow.

- An empty arm that only breaks, continues or ends its selection becomes an edge.
- `if (c) break;` then needs no selection, and its merge block is an ordinary one.
- A run-once wrapper with one break, at its top level, becomes an if/else.
- An if with two empty arms becomes selects.
- A block with one way in joins the block before it. That gives a loop header its code, and can leave one block.

A selection that carries a hint stays one.
"""

from __future__ import annotations

from shaderpipe.ir.core import Block, Function, Inst, resolve
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe_flow.temporaries import is_described


def fold_blocks(function: Function) -> None:
    _Folding(function).run()


def _hint(header: Block) -> int:
    return 0 if header.merge is None else header.merge.literal(1)


class _Folding:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.ways_in = [0] * len(function.blocks)
        for targets in function.successor_lists():
            for target in targets:
                self.ways_in[target] += 1
        # Merge blocks and continue targets.
        self.declared = [False] * len(function.blocks)
        for block in function.blocks:
            if block.merge is not None:
                for operand in block.merge.operands:
                    if isinstance(operand, Block):
                        self.declared[operand.index] = True
        # A removed block maps to the one that took over its edges, which is what PHIs must name instead.
        self.replaced: dict[Inst, Inst] = {}

    def run(self) -> None:
        blocks = self.function.blocks
        for block in blocks:
            self._join_successors(block)
        for block in reversed(blocks):
            if block not in self.replaced and block.merge is not None and block.merge.op == Op.SelectionMerge:
                self._simplify_selection(block, block.merge.label(0))
        for block in blocks:
            self._join_successors(block)
        self.function.blocks = [block for block in blocks if block not in self.replaced]
        self.function.replace_uses(self.replaced)

    def _join_successors(self, block: Block) -> None:
        while block not in self.replaced and block.terminator.op == Op.Branch:
            target = block.terminator.label(0)
            if self.ways_in[target.index] != 1 or target.phis or target is block:
                return
            loop = block.merge
            if loop is None:
                if self.declared[target.index]:
                    return
                block.merge = target.merge
            else:
                op = target.terminator.op
                if target.merge is not None or target is loop.label(0) or op not in (Op.Branch, Op.BranchConditional):
                    return
                # A continue target joins only a header that has no other way on.
                if self.declared[target.index] and target is not loop.label(1):
                    return
            if block.added and not target.added:
                block.added, block.name = False, target.name
            block.body += target.body
            block.terminator = target.terminator
            self.replaced[target] = block

    def _forwards_to(self, arm: Block) -> Block | None:
        """Where an arm leads, if it does nothing else and only its header leads to it."""
        plain = not self.declared[arm.index] and self.ways_in[arm.index] == 1 and arm.merge is None
        if plain and not arm.phis and not arm.body and arm.terminator.op == Op.Branch:
            return arm.terminator.label(0)
        return None

    def _simplify_selection(self, header: Block, merge: Block) -> None:
        if header.terminator.op == Op.Switch:
            if len(header.terminator.operands) > 2:
                self._bypass_cases(header, merge)
            else:
                self._unwrap(header, merge)
            return
        self._bypass_arms(header)
        then, otherwise = header.terminator.label(1), header.terminator.label(2)
        if (then is not merge and otherwise is not merge) or _hint(header):
            return
        other = otherwise if then is merge else then
        if self.declared[other.index] and self.ways_in[merge.index] == 1:
            header.merge = None
            self.declared[merge.index] = False
            self._bypass_arms(header)
        elif self._forwards_to(other) is merge and self.ways_in[merge.index] == 2:
            self._make_selects(header, merge, other)

    def _level(self, block: Block) -> list[Block]:
        """The blocks from `block` on that are in no construct below its own."""
        level = [block]
        while True:
            if block.merge is not None:
                block = block.merge.label(0)
            else:
                onward = [target for target in block.successors() if not self.declared[target.index]]
                if not onward:
                    return level
                block = onward[0]
            level.append(block)

    def _breaks(self, block: Block, merge: Block) -> bool:
        """Whether `block` leads to `merge` at once, or is an if whose one arm ends there."""
        if block.merge is None:
            return merge in block.successors()
        after = block.merge.label(0)
        if block.merge.op != Op.SelectionMerge or block.terminator.op == Op.Switch or self.ways_in[after.index] != 1:
            return False
        arms = [arm for arm in block.successors() if arm is not after]
        return len(arms) == 1 and not self.declared[arms[0].index] and merge in self._level(arms[0])[-1].successors()

    def _unwrap(self, header: Block, merge: Block) -> None:
        body = header.terminator.label(1)
        if body is merge:
            return
        level = self._level(body)
        leaving = [block for block in level if self._breaks(block, merge)]
        early = [block for block in leaving if block is not level[-1]]
        if len(leaving) != self.ways_in[merge.index] or len(early) != 1:
            return
        header.merge = None
        header.branch(body)
        choice = early[0]
        if choice.merge is not None:
            self.declared[choice.merge.label(0).index] = False
        choice.merge = Inst(Op.SelectionMerge, None, [merge, _hint(choice)])
        for arm in choice.successors():
            if arm is not merge:
                self._join_successors(arm)
        self._simplify_selection(choice, merge)

    def _bypass_arms(self, header: Block) -> None:
        branch = header.terminator
        for side in (1, 2):
            arm = branch.label(side)
            target = self._forwards_to(arm)
            if target is None or target is branch.label(3 - side):
                continue
            if self.declared[target.index] or (target.merge is not None and target.merge.op == Op.LoopMerge):
                branch.operands[side] = target
                self.replaced[arm] = header

    def _bypass_cases(self, header: Block, merge: Block) -> None:
        """Only one case can go: a PHI has one value for all the edges from a block."""
        cases = header.successors()
        if merge not in cases and len(cases) > 1:
            for case in cases:
                if self._forwards_to(case) is merge:
                    header.retarget(case, merge)
                    self.replaced[case] = header
                    return

    def _make_selects(self, header: Block, merge: Block, arm: Block) -> None:
        if any(phi.result_type.op not in (Op.TypeBool, Op.TypeInt, Op.TypeFloat) for phi in merge.phis):
            return
        condition = header.terminator.ref(0)
        taken = arm if header.terminator.label(1) is arm else header
        for phi in merge.phis:
            then, otherwise = phi.ref(0), phi.ref(2)
            if resolve(phi.ref(1), self.replaced) is not taken:
                then, otherwise = otherwise, then
            if then.op == Op.ConstantTrue and constant_bits(otherwise) == 0 and not is_described(phi):
                self.replaced[phi] = condition
                continue
            if then.op == Op.ConstantFalse and constant_bits(otherwise) == 1:
                phi.op, phi.operands = Op.LogicalNot, [condition]
            else:
                phi.op, phi.operands = Op.Select, [condition, then, otherwise]
            header.body.append(phi)
        merge.phis = []
        header.merge = None
        header.branch(merge)
        self.replaced[arm] = header
        self.declared[merge.index] = False
        self.ways_in[merge.index] = 1
        self._join_successors(header)
