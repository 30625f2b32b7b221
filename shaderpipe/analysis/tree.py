"""A structured function as nested statements, for a printer of a language with no goto.

    %head: OpLoopMerge %done %next              Loop(body=[Code(%head), If(%c, [], [Break]), Code(%work)],
           OpBranchConditional %c %work %done        continuing=[Code(%next)]),
    %work: OpBranch %next                       Code(%done), Exit(OpReturn)
    %next: OpBranch %head
    %done: OpReturn

A list of statements runs in order, and control that runs off its end goes where it would in C, except that a case
ends its switch unless it `falls_through`. Two things that SPIR-V allows are left to the printer: a value may be
used after the statement that holds its definition, and a `Break` may leave a loop from inside a switch. The latter
comes only from SPIR-V input that was structured already.
"""

from __future__ import annotations

from shaderpipe.analysis.constructs import Constructs
from shaderpipe.errors import InternalError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.spv import Op

__all__ = ["Break", "Case", "Code", "Continue", "Exit", "If", "Loop", "SetPhis", "Statement", "Switch", "Tree"]


class Statement:
    """One of the classes below."""


class Code(Statement):
    """Give each of the block's PHIs the value last set for it, then run its body. A block appears at most once."""

    def __init__(self, block: Block) -> None:
        self.block = block


class SetPhis(Statement):
    """Each PHI, and the value that it takes when its block next runs. Until then the PHI keeps its old value."""

    def __init__(self, values: list[tuple[Inst, Inst]]) -> None:
        self.values = values


class If(Statement):
    """`header` is the block that ends in the branch. Its `merge`, if it has one, holds the hints."""

    def __init__(self, header: Block) -> None:
        self.header = header
        self.condition = header.terminator.ref(0)
        self.then: list[Statement] = []
        self.otherwise: list[Statement] = []


class Case:
    """`values` are the selector's bits, unsigned. The default may have values too."""

    def __init__(self, values: list[int], is_default: bool, falls_through: bool) -> None:
        self.values = values
        self.is_default = is_default
        self.falls_through = falls_through
        self.body: list[Statement] = []


class Switch(Statement):
    """Exactly one of `cases` is the default. With no other, it is a region that runs once and can be left early."""

    def __init__(self, header: Block) -> None:
        self.header = header
        self.selector = header.terminator.ref(0)
        self.cases: list[Case] = []


class Loop(Statement):
    """Run `body`, then `continuing`, which holds no jump out of itself. Stop if `break_if` equals `break_when`."""

    def __init__(self, header: Block) -> None:
        self.header = header
        self.body: list[Statement] = []
        self.continuing: list[Statement] = []
        self.break_if: Inst | None = None
        self.break_when = True


class Break(Statement):
    """Leave `target`: the innermost loop, or the innermost switch inside that."""

    def __init__(self, target: Loop | Switch) -> None:
        self.target = target


class Continue(Statement):
    """Go to the `continuing` of `target`, the innermost loop."""

    def __init__(self, target: Loop) -> None:
        self.target = target


class Exit(Statement):
    """A terminator that leads to no block, such as OpReturn, OpKill or OpUnreachable."""

    def __init__(self, terminator: Inst) -> None:
        self.terminator = terminator


class _Place:
    """A list that is being filled. Running off its end leads to `end`."""

    def __init__(self, statements: list[Statement], end: Block | None, depth: int) -> None:
        self.statements = statements
        self.end = end
        self.depth = depth

    def inner(self, statements: list[Statement], end: Block | None) -> _Place:
        return _Place(statements, end, self.depth + 1)


class Tree:
    """`body` is the statements of a structured function, and `depth` how deeply they nest.

    That can pass 1,000, so a printer that recurses must check it first.
    """

    def __init__(self, function: Function) -> None:
        constructs = Constructs(function)
        if constructs.problem:
            raise InternalError(f"{function.name or 'a function'} is not structured: {constructs.problem}")
        self.body: list[Statement] = []
        self.depth = 0
        self._falls = constructs.falls
        # What a branch to a merge block leaves, and the loop of each continue target.
        self._breaks: dict[Block, Loop | Switch] = {}
        self._continues: dict[Block, Loop] = {}
        self._loops: dict[Block, Loop] = {}
        self._pending = [(function.blocks[0], _Place(self.body, None, 0))]
        while self._pending:
            block, place = self._pending.pop()
            self._add_block(block, place)

    def _add_block(self, block: Block, place: _Place) -> None:
        merge, terminator = block.merge, block.terminator
        if merge is not None:
            self._pending.append((merge.label(0), place))
            if merge.op == Op.LoopMerge:
                place = self._open_loop(block, merge, place)
        self.depth = max(self.depth, place.depth)
        place.statements.append(Code(block))
        targets = block.successors()
        if not targets:
            place.statements.append(Exit(terminator))
        elif merge is not None and merge.op == Op.SelectionMerge:
            self._select(block, merge.label(0), place)
        elif len(targets) == 1:
            self._follow(block, targets[0], place)
        else:
            self._choose_without_merge(block, place)

    def _open_loop(self, header: Block, merge: Inst, place: _Place) -> _Place:
        loop = self._loops[header] = self._breaks[merge.label(0)] = Loop(header)
        place.statements.append(loop)
        continuing = merge.label(1)
        if continuing is not header:
            self._continues[continuing] = loop
            self._pending.append((continuing, place.inner(loop.continuing, header)))
        return place.inner(loop.body, continuing)

    def _follow(self, source: Block, target: Block, place: _Place) -> None:
        _set_phis(source, target, place)
        self.depth = max(self.depth, place.depth)
        if target is place.end:
            return
        jump = self._jump(target)
        if jump is None:
            self._pending.append((target, place))
        else:
            place.statements.append(jump)

    def _jump(self, target: Block) -> Statement | None:
        if target in self._breaks:
            return Break(self._breaks[target])
        return Continue(self._continues[target]) if target in self._continues else None

    def _select(self, header: Block, merge: Block, place: _Place) -> None:
        terminator = header.terminator
        if terminator.op == Op.Switch:
            self._switch(header, merge, place)
        elif terminator.label(1) is terminator.label(2):
            self._follow(header, terminator.label(1), _Place(place.statements, merge, place.depth))
        else:
            self._add_if(header, merge, place)

    def _add_if(self, header: Block, end: Block | None, place: _Place) -> None:
        choice = If(header)
        place.statements.append(choice)
        self._follow(header, header.terminator.label(1), place.inner(choice.then, end))
        self._follow(header, header.terminator.label(2), place.inner(choice.otherwise, end))

    def _choose_without_merge(self, block: Block, place: _Place) -> None:
        """At least one way leaves the construct."""
        then, otherwise = block.terminator.label(1), block.terminator.label(2)
        loop = None if place.end is None else self._loops.get(place.end)
        if loop is not None and place.statements is loop.continuing:
            _set_phis(block, then, place)
            _set_phis(block, otherwise, place)
            loop.break_if, loop.break_when = block.terminator.ref(0), otherwise is loop.header
            return
        leaves = then if then is not place.end and self._jump(then) is not None else otherwise
        if self._jump(leaves) is None:
            leaves = then
        if self._jump(leaves) is None:
            # No statement leaves an if or falls into a case early, so all that remains goes in the other arm.
            self._add_if(block, place.end, place)
            return
        choice = If(block)
        place.statements.append(choice)
        self._follow(block, leaves, place.inner(choice.then if leaves is then else choice.otherwise, None))
        self._follow(block, otherwise if leaves is then else then, place)

    def _switch(self, header: Block, merge: Block, place: _Place) -> None:
        switch = self._breaks[merge] = Switch(header)
        default = header.terminator.label(1)
        values: dict[Block, list[int]] = {}
        for value, target in header.cases():
            values.setdefault(target, []).append(value)
        values.setdefault(default, [])
        for target in values:
            _set_phis(header, target, place)
        place.statements.append(switch)
        self.depth = max(self.depth, place.depth + 1)
        fallen_into = {self._falls[target] for target in values if target in self._falls}
        for first in [target for target in values if target not in fallen_into]:
            start: Block | None = first
            while start is not None:
                following = self._falls.get(start)
                case = Case(values[start], start is default, following is not None)
                switch.cases.append(case)
                if start is not merge:
                    self._pending.append((start, place.inner(case.body, following or merge)))
                start = following


def _set_phis(source: Block, target: Block, place: _Place) -> None:
    values = [(phi, phi.ref(phi.operands.index(source) - 1)) for phi in target.phis if source in phi.operands]
    if values:
        place.statements.append(SetPhis(values))
