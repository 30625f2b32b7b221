"""Connects a function's blocks as a plan says, adding merge instructions and the blocks that they need."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import LoopControl, Op
from shaderpipe_flow.temporaries import add_temporary, load, store
from structurizer.tree import (
    ARM,
    CLOSE,
    CONTINUING,
    END_ARM,
    OPEN,
    Branch,
    Break,
    Choice,
    Code,
    Continue,
    Loop,
    Set,
    Statement,
    Test,
    flatten,
)

# From "Universal Limits" in the SPIR-V specification.
MAX_NESTING: Final = 1023
# The name that selectors get in the output, so that tools and people can tell them.
FLAG_NAME: Final = "ladder.flag"


def too_deep() -> InputError:
    message = f"the control flow is nested more than {MAX_NESTING:,} deep, which SPIR-V does not allow"
    return InputError(message, hint="Split the shader, or nest fewer loops.")


def wire(module: Module, function: Function, plan: list[Statement]) -> set[Inst]:
    """Returns the variables that it made for selectors."""
    wiring = _Wiring(module, function, plan)
    wiring.run()
    return set(wiring.selectors.values())


class _Construct:
    def __init__(self, header: Block, merge: Block) -> None:
        self.header = header
        self.merge = merge
        # The first block of each arm; for a loop, its continue target.
        self.entries: list[Block] = []
        # For a loop: whether any of the source's code is in it yet, and whether a selector chooses where it starts.
        self.has_code = False
        self.is_shared = False


class _Wiring:
    def __init__(self, module: Module, function: Function, plan: list[Statement]) -> None:
        self.module = module
        self.function = function
        self.steps = flatten(plan)
        self.source = function.blocks
        self.blocks: list[Block] = []
        # The block being filled; None once control has jumped away.
        self.current: Block | None = None
        self.open: dict[int, _Construct] = {}
        self.loops: list[_Construct] = []
        self.selectors: dict[int, Inst] = {}
        self.wide: set[int] = set()
        for step in self.steps:
            statement = step.statement
            if isinstance(statement, (Set, Test)) and not _fits_a_flag(statement):
                self.wide.add(statement.selector)

    def run(self) -> None:
        self._enter(self._block_at(0))
        for step in self.steps:
            statement = step.statement
            if isinstance(statement, Code):
                self._code(self.source[statement.node])
            elif isinstance(statement, Set):
                variable = self._selector(statement.selector)
                value = self.module.constant(variable.result_type.ref(1), statement.value)
                self._here().body.append(store(variable, value))
            elif isinstance(statement, Break):
                self._go(self.open[statement.target.first].merge)
            elif isinstance(statement, Continue):
                self._go(self.open[statement.target.first].entries[0])
            elif step.kind == OPEN:
                self._open(statement)
            elif statement.first in self.open:
                self._inside(step.kind, step.arm, statement)
        self.function.blocks = self.blocks
        for block in self.source:
            block.branch_hint, block.loop_hint = 0, None

    def _inside(self, kind: int, arm: int, statement: Statement) -> None:
        construct = self.open[statement.first]
        if kind == ARM:
            if construct.entries[arm] is not construct.merge:
                self._enter(construct.entries[arm])
        elif kind == END_ARM and isinstance(statement, Choice):
            self._go(construct.entries[arm + 1] if statement.arms[arm].falls_through else construct.merge)
        elif kind == CONTINUING:
            self._go(construct.entries[0])
            self._enter(construct.entries[0])
        elif kind == CLOSE:
            self._go(construct.header if isinstance(statement, Loop) else construct.merge)
            self._enter(construct.merge)
            del self.open[statement.first]
            if isinstance(statement, Loop):
                self.loops.pop()

    def _block_at(self, index: int) -> Block:
        """A block for control that arrives at a step: the source's own if one starts there."""
        statement = self.steps[index].statement if index < len(self.steps) else None
        if isinstance(statement, Code):
            return self.source[statement.node]
        return _new_block()

    def _enter(self, block: Block) -> None:
        self.blocks.append(block)
        self.current = block

    def _here(self) -> Block:
        assert self.current is not None
        return self.current

    def _go(self, target: Block) -> None:
        if self.current is not None:
            self.current.branch(target)
            self.current = None

    def _code(self, block: Block) -> None:
        if self.current is not block:
            self._go(block)
            self._enter(block)
        op = block.terminator.op
        if op != Op.Branch and op != Op.BranchConditional and op != Op.Switch:
            self.current = None
        if self.loops:
            _hint_loop(self.loops[-1], block.loop_hint)

    def _selector(self, number: int) -> Inst:
        if number not in self.selectors:
            type = self.module.int_type() if number in self.wide else self.module.bool_type()
            self.selectors[number] = add_temporary(self.module, self.function, type)
            self.selectors[number].name = FLAG_NAME
        return self.selectors[number]

    def _open(self, statement: Statement) -> None:
        if len(self.open) >= MAX_NESTING:
            raise too_deep()
        after = self.steps[statement.last + 1] if statement.last + 1 < len(self.steps) else None
        if isinstance(statement, Branch) and after is not None and after.kind == CLOSE:
            loop = after.statement
            if isinstance(loop, Loop):
                self._back_edge(statement, self.open[loop.first])
                return
        construct = self.open[statement.first] = _Construct(self._here(), self._block_at(statement.last + 1))
        if isinstance(statement, Loop):
            self.loops.append(construct)
            construct.header = _new_block()
            first = statement.continuing[0] if statement.continuing else None
            construct.entries.append(self.source[first.node] if isinstance(first, Code) else _new_block())
            construct.header.merge = Inst(Op.LoopMerge, None, [construct.merge, construct.entries[0], 0])
            self._go(construct.header)
            self._enter(construct.header)
            if statement.body:
                body = self._block_at(statement.first + 1)
                self._go(body)
                self._enter(body)
            return
        hint = self.source[statement.node].branch_hint if isinstance(statement, Branch) else 0
        construct.header.merge = Inst(Op.SelectionMerge, None, [construct.merge, hint])
        if isinstance(statement, Test) and self.loops and not self.loops[-1].has_code:
            self.loops[-1].is_shared = True
        self.current = None
        if isinstance(statement, Choice):
            self._choose(statement, construct)
        else:
            # A switch with only a default runs once, and unlike a loop lets `continue` through.
            body = self._block_at(statement.first + 1)
            construct.header.switch(self.module.u32(0), body, [])
            self._enter(body)

    def _back_edge(self, branch: Branch, loop: _Construct) -> None:
        ways = {arm.key: loop.merge if arm.body else loop.header for arm in branch.arms}
        _redirect(self._here(), ways)
        self.current = None

    def _choose(self, choice: Choice, construct: _Construct) -> None:
        header, entries = construct.header, construct.entries
        fallen_into = False
        for arm in choice.arms:
            if arm.body:
                entries.append(self._block_at(arm.body[0].first))
            elif arm.falls_through or fallen_into or (not choice.multiway and construct.merge in entries):
                entries.append(_new_block())
            else:
                entries.append(construct.merge)
            fallen_into = arm.falls_through
        if isinstance(choice, Test):
            self._test(choice, header, entries)
            return
        ways = {arm.key: entries[index] for index, arm in enumerate(choice.arms)}
        if not choice.multiway:
            _redirect(header, ways)
            return
        # A case must be listed just before the one that it falls into.
        order = {key: index for index, key in enumerate(ways)}
        cases = sorted([(order[target.index], value, target.index) for value, target in header.cases()])
        default = ways[header.terminator.label(1).index]
        header.switch(header.terminator.ref(0), default, [(value, ways[key]) for _, value, key in cases])

    def _test(self, test: Test, header: Block, entries: list[Block]) -> None:
        value = load(self._selector(test.selector))
        header.body.append(value)
        key = test.arms[0].key
        if test.multiway:
            header.switch(value, entries[-1], [(arm.key, entries[index]) for index, arm in enumerate(test.arms[:-1])])
        elif test.selector in self.wide:
            header.body.append(Inst(Op.IEqual, self.module.bool_type(), [value, self.module.u32(key)]))
            header.branch_if(header.body[-1], entries[0], entries[1])
        else:
            header.branch_if(value, entries[1 - key], entries[key])


def _hint_loop(loop: _Construct, hint: list[int] | None) -> None:
    """A loop takes the hint of the block that it starts with. If several share it, only DontUnroll stays true."""
    merge = loop.header.merge
    if hint is not None and merge is not None:
        if loop.is_shared:
            merge.operands[2] = merge.literal(2) | hint[0] & LoopControl.DontUnroll
        elif not loop.has_code:
            merge.operands = [merge.operands[0], merge.operands[1], *hint]
    loop.has_code = True


def _fits_a_flag(statement: Set | Test) -> bool:
    if isinstance(statement, Set):
        return 0 <= statement.value <= 1
    return not statement.multiway and 0 <= statement.arms[0].key <= 1


def _new_block() -> Block:
    block = Block()
    block.added = True
    return block


def _redirect(block: Block, ways: dict[int, Block]) -> None:
    branch = block.terminator
    branch.operands[1], branch.operands[2] = ways[branch.label(1).index], ways[branch.label(2).index]
