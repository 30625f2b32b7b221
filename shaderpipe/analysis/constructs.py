"""Reads a function's constructs from its merge instructions, and checks SPIR-V's rules for them."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Function
from shaderpipe.ir.spv import Op
from structurizer.graph import Dominators

__all__ = ["CASE", "CONTINUE", "LOOP", "SELECTION", "SWITCH", "Construct", "Constructs", "is_structured"]

SELECTION: Final = "if"
SWITCH: Final = "switch"
CASE: Final = "case"
LOOP: Final = "loop"
CONTINUE: Final = "continue"


class Construct:
    """An if, switch, case, loop or continue construct (`kind`), which starts at `header` and lies in `parent`."""

    def __init__(self, kind: str, header: Block, parent: Construct | None) -> None:
        self.kind = kind
        self.header = header
        self.parent = parent
        self.depth: int = (0 if parent is None else parent.depth) + int(kind != CASE and kind != CONTINUE)
        # The innermost loop, and the innermost switch inside that.
        self.loop: Construct | None = self if kind == LOOP else None if parent is None else parent.loop
        self.switch: Construct | None = self if kind == SWITCH else None
        if parent is not None and kind != SWITCH and kind != LOOP:
            self.switch = parent.switch
        self.continuing: bool = kind == CONTINUE or (parent is not None and kind != LOOP and parent.continuing)


class _BrokenError(Exception):
    pass


class Constructs:
    """`problem` is "" if the function is well structured, and only then is the rest complete."""

    def __init__(self, function: Function) -> None:
        # The innermost construct around each block. A header is not counted as in its own, which is in `opened`.
        self.around: dict[Block, Construct | None] = {}
        self.opened: dict[Block, Construct] = {}
        # Whether it has a join that SPV_KHR_maximal_reconvergence forbids.
        self.has_loose_join = False
        # The case that each case falls into, by their first blocks.
        self.falls: dict[Block, Block] = {}
        self.problem = ""
        self._declared: set[Block] = set()
        self._out_of_order = False
        function.number_blocks()
        block = function.blocks[0]
        self.around[block] = None
        try:
            for block in function.blocks:
                self._visit(block)
            for block, construct in self.opened.items():
                if construct.kind == SWITCH:
                    self._check_cases(block)
            if self._out_of_order:
                dominators = Dominators(function.successor_lists(), 0)
                for block in function.blocks:
                    _require(dominators.idom[block.index] <= block.index, "comes before its dominator")
        except _BrokenError as error:
            self.problem = f"block {block.name or block.index} {error}"

    def depth(self) -> int:
        return max([construct.depth for construct in self.opened.values()], default=0)

    def _visit(self, block: Block) -> None:
        targets = block.successors()
        if block not in self.around:
            _require(not targets and block.merge is None, "is out of order, or is unreachable and leads on")
            return
        op = block.terminator.op
        if op == Op.BranchConditional and len(targets) == 1:
            self.has_loose_join = True
        inside = self.around[block] if block.merge is None else self._open(block)
        if inside is not None and inside.kind == SWITCH and inside.header is block:
            for target in targets:
                if target is not _merge_of(inside):
                    self._declare(target, Construct(CASE, target, inside), block)
            return
        _require(op != Op.Switch, "ends in a switch with no selection merge")
        _require(len(targets) > 0 or inside is None or not inside.continuing, "ends in a continue construct")
        onward = [target for target in targets if not self._leaves(block, target, inside)]
        selects = block.merge is not None and block.merge.op == Op.SelectionMerge
        _require(len(onward) < 2 or selects, "chooses between two ways with no selection merge")
        for target in onward:
            _require(target not in self._declared, "branches to a merge, continue target or case that is not its own")
            _require(target.index > block.index, "branches backwards, but not to its loop's header")
            self.has_loose_join = self.has_loose_join or target in self.around
            _require(self.around.setdefault(target, inside) is inside, "branches across the edge of a construct")

    def _open(self, block: Block) -> Construct:
        merge, op = block.merge, block.terminator.op
        assert merge is not None
        outside = self.around[block]
        self._declare(merge.label(0), outside, block)
        if merge.op == Op.SelectionMerge:
            _require(op == Op.Switch or op == Op.BranchConditional, "has a selection merge but makes no choice")
            self.opened[block] = Construct(SWITCH if op == Op.Switch else SELECTION, block, outside)
            return self.opened[block]
        _require(op == Op.Branch or op == Op.BranchConditional, "has a loop merge but ends in no branch")
        loop = self.opened[block] = Construct(LOOP, block, outside)
        if merge.label(1) is block:
            return Construct(CONTINUE, block, loop)
        self._declare(merge.label(1), Construct(CONTINUE, merge.label(1), loop), block)
        return loop

    def _declare(self, target: Block, inside: Construct | None, header: Block) -> None:
        _require(target not in self.around and target.index > header.index, "claims a block that is not its own")
        self.around[target] = inside
        self._declared.add(target)

    def _leaves(self, block: Block, target: Block, inside: Construct | None) -> bool:
        """Whether the edge is one of those that may leave the construct."""
        if inside is None:
            return False
        loop, switch = inside.loop, inside.switch
        if loop is not None and inside.continuing and (target is loop.header or target is _merge_of(loop)):
            _require(inside.kind == CONTINUE, "leaves a continue construct from inside a selection")
            # A continue construct cannot end any other way, so these give each loop exactly one back edge.
            _require(loop.header in block.successors(), "leaves a continue construct without a back edge")
            _require(all(other is loop.header or other is _merge_of(loop) for other in block.successors()), "goes on")
            return True
        leaves = inside.kind == SELECTION and target is _merge_of(inside)
        leaves = leaves or (switch is not None and target is _merge_of(switch))
        if loop is not None and not inside.continuing and loop.header.merge is not None:
            leaves = leaves or target is _merge_of(loop) or target is loop.header.merge.label(1)
        other = self.around.get(target)
        if inside.kind == CASE and other is not None and other.header is target and other.parent is inside.parent:
            _require(self.falls.setdefault(inside.header, target) is target, "falls into a second case")
            leaves = other is not inside
        self._out_of_order = self._out_of_order or (leaves and target.index <= block.index)
        return leaves

    def _check_cases(self, header: Block) -> None:
        falls = [self.falls[case] for case in header.successors() if case in self.falls]
        _require(len(set(falls)) == len(falls), "has a case that two others fall into")
        listed = [target for _, target in header.cases()]
        default = header.terminator.label(1)
        for index, case in enumerate(listed):
            following = listed[index + 1] if index + 1 < len(listed) else None
            fallen = self.falls.get(case)
            if fallen is default and default not in listed:
                fallen = self.falls.get(default)
            _require(fallen is None or following is case or following is fallen, "lists its cases out of order")


def _merge_of(construct: Construct) -> Block | None:
    merge = construct.header.merge
    return None if merge is None else merge.label(0)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise _BrokenError(otherwise)


def is_structured(function: Function) -> bool:
    """A function that is only declared has nothing to structure."""
    return not function.blocks or not Constructs(function).problem
