"""Instructions, blocks and functions.

The IR is SSA in basic blocks, and its operations are SPIR-V's. The rules:

- An instruction is its own result. Types, constants, variables, blocks and functions are all `Inst`s.
- `operands` are SPIR-V's, in its order, less the result type and the result id: an `Inst` for an id,
  an `int` for one literal word, a `str` for a literal string.
- A definition dominates its uses. A PHI's operands alternate value and predecessor, one pair for each
  distinct predecessor.
- A function's first block is its entry, and no branch leads to it. The other blocks may be in any order
  until the function is structured; from then on they are in an order that SPIR-V accepts.
- Control flow is arbitrary, and `Block.merge` means nothing, until the fact `structured` holds.
"""

from __future__ import annotations

import itertools
from typing import Final

from shaderpipe.errors import InternalError
from shaderpipe.ir.locations import Location
from shaderpipe.ir.spv import Op

__all__ = ["key_of", "new_mark", "resolve"]

_marks: Final = itertools.count(1)


def new_mark() -> int:
    return next(_marks)


def key_of(op: int, type: Inst | None, operands: list[Operand]) -> tuple[object, ...]:
    """Equal for like instructions. The usual lengths are spelled out, since unpacking builds a list first."""
    count = len(operands)
    if count == 2:
        return (op, type, operands[0], operands[1])
    if count == 1:
        return (op, type, operands[0])
    if count == 3:
        return (op, type, operands[0], operands[1], operands[2])
    if count == 4:
        return (op, type, operands[0], operands[1], operands[2], operands[3])
    return (op, type, *operands) if count else (op, type)


class Inst:
    def __init__(self, op: int, type: Inst | None, operands: list[Operand], name: str = "") -> None:
        self.op = op
        self.type = type
        self.operands = operands
        self.name = name
        # OpDecorate, OpMemberDecorate, OpMemberName and OpExecutionMode, each less its target operand.
        self.annotations: list[Inst] | None = None
        # The SPIR-V id that it was read or last written with, else 0.
        self.id = 0
        # Made by a pass, not found in the source.
        self.added = False
        # A walk may set this to a `new_mark()`, which is much cheaper than keeping a set.
        self.mark = 0
        self.location: Location | None = None

    @property
    def result_type(self) -> Inst:
        if self.type is None:
            raise InternalError(f"opcode {self.op} has no type")
        return self.type

    def ref(self, index: int) -> Inst:
        operand = self.operands[index]
        if isinstance(operand, Inst):
            return operand
        raise InternalError(f"operand {index} of opcode {self.op} is not an id")

    def literal(self, index: int) -> int:
        operand = self.operands[index]
        if isinstance(operand, int):
            return operand
        raise InternalError(f"operand {index} of opcode {self.op} is not a number")

    def label(self, index: int) -> Block:
        operand = self.operands[index]
        if isinstance(operand, Block):
            return operand
        raise InternalError(f"operand {index} of opcode {self.op} is not a block")

    def annotate(self, op: int, operands: list[Operand]) -> None:
        if self.annotations is None:
            self.annotations = []
        self.annotations.append(Inst(op, None, operands))

    def decorate(self, decoration: int, *values: int) -> None:
        self.annotate(Op.Decorate, [decoration, *values])

    def undecorate(self, decoration: int) -> None:
        notes = self.annotations or []
        self.annotations = [note for note in notes if note.op != Op.Decorate or note.literal(0) != decoration] or None

    def redecorate(self, decoration: int, *values: int) -> None:
        """Change a decoration's values where it stands, or add it."""
        for note in self.annotations or ():
            if note.op == Op.Decorate and note.literal(0) == decoration:
                note.operands = [decoration, *values]
                return
        self.decorate(decoration, *values)

    def decorate_member(self, member: int, decoration: int, *values: int) -> None:
        self.annotate(Op.MemberDecorate, [member, decoration, *values])

    def name_member(self, member: int, name: str) -> None:
        self.annotate(Op.MemberName, [member, name])

    def member_name(self, member: int) -> str:
        for note in self.annotations or ():
            if note.op == Op.MemberName and note.literal(0) == member:
                return str(note.operands[1])
        return ""

    def decoration(self, decoration: int, member: int = -1) -> int | None:
        """The decoration's first value (0 if it has none), or None if it is absent."""
        if self.annotations is None:
            return None
        op, at = (Op.Decorate, 0) if member < 0 else (Op.MemberDecorate, 1)
        for note in self.annotations:
            if note.op == op and note.literal(at) == decoration and (member < 0 or note.literal(0) == member):
                return note.literal(at + 1) if len(note.operands) > at + 1 else 0
        return None

    def __repr__(self) -> str:
        return f"<opcode {self.op} {self.name!r}>"


Operand = Inst | int | str


class Block(Inst):
    def __init__(self, name: str = "") -> None:
        super().__init__(Op.Label, None, [], name)
        self.phis: list[Inst] = []
        self.body: list[Inst] = []
        self.merge: Inst | None = None
        self.terminator = Inst(Op.Unreachable, None, [])
        # Its position in the function, as of the last `Function.number_blocks`.
        self.index = -1
        # Hints wait here until the function is structured, and are then operands of `merge`: the SelectionControl
        # of its branch, and the LoopControl, with its parameters, of the loop that it heads.
        self.branch_hint = 0
        self.loop_hint: list[int] | None = None

    def successors(self) -> list[Block]:
        """The distinct targets of the terminator, in operand order."""
        targets = [operand for operand in self.terminator.operands if isinstance(operand, Block)]
        if len(targets) > 2:
            return list(dict.fromkeys(targets))
        if len(targets) == 2 and targets[0] is targets[1]:
            targets.pop()
        return targets

    def instructions(self) -> list[Inst]:
        found = self.phis + self.body
        if self.merge is not None:
            found.append(self.merge)
        found.append(self.terminator)
        return found

    def _end_with(self, terminator: Inst) -> None:
        terminator.location = self.terminator.location
        self.terminator = terminator

    def branch(self, target: Block) -> None:
        self._end_with(Inst(Op.Branch, None, [target]))

    def branch_if(self, condition: Inst, then: Block, otherwise: Block) -> None:
        self._end_with(Inst(Op.BranchConditional, None, [condition, then, otherwise]))

    def switch(self, selector: Inst, default: Block, cases: list[tuple[int, Block]]) -> None:
        width = selector.result_type.literal(0)
        operands: list[Operand] = [selector, default]
        for value, target in cases:
            operands.append(value & 0xFFFFFFFF)
            if width == 64:
                operands.append(value >> 32 & 0xFFFFFFFF)
            operands.append(target)
        self._end_with(Inst(Op.Switch, None, operands))

    def cases(self) -> list[tuple[int, Block]]:
        """The value and target of each case of the OpSwitch that ends this block."""
        found: list[tuple[int, Block]] = []
        value = shift = 0
        for operand in self.terminator.operands[2:]:
            if isinstance(operand, Block):
                found.append((value, operand))
                value = shift = 0
            elif isinstance(operand, int):
                value |= operand << shift
                shift += 32
        return found

    def retarget(self, old: Block, new: Block) -> None:
        """Send the edges that lead to `old` to `new`. PHIs are the caller's to update."""
        operands = self.terminator.operands
        for index in range(len(operands)):
            if operands[index] is old:
                operands[index] = new


class Function(Inst):
    """Its `type` is the return type, and its operands are the function control and the OpTypeFunction."""

    def __init__(self, type: Inst | None, operands: list[Operand], name: str = "") -> None:
        super().__init__(Op.Function, type, operands, name)
        self.parameters: list[Inst] = []
        self.variables: list[Inst] = []
        self.blocks: list[Block] = []

    def add_block(self, name: str = "") -> Block:
        block = Block(name)
        self.blocks.append(block)
        return block

    def add_mode(self, mode: int, *values: int) -> None:
        self.annotate(Op.ExecutionMode, [mode, *values])

    def mode(self, mode: int) -> list[Operand] | None:
        """The operands of an execution mode, or None if it is absent."""
        for note in self.annotations or ():
            if (note.op == Op.ExecutionMode or note.op == Op.ExecutionModeId) and note.literal(0) == mode:
                return note.operands[1:]
        return None

    def number_blocks(self) -> None:
        for index, block in enumerate(self.blocks):
            block.index = index

    def successor_lists(self) -> list[list[int]]:
        """Number the blocks, and give the control-flow graph in those numbers."""
        self.number_blocks()
        return [[target.index for target in block.successors()] for block in self.blocks]

    def replace_uses(self, replacements: dict[Inst, Inst]) -> None:
        """Rewrite every operand by `replacements`, following chains of them."""
        if not replacements:
            return
        replaced = new_mark()
        for value in replacements:
            value.mark = replaced
        for block in self.blocks:
            for inst in block.instructions():
                for index, operand in enumerate(inst.operands):
                    if isinstance(operand, Inst) and operand.mark == replaced:
                        inst.operands[index] = resolve(operand, replacements)


def resolve(value: Inst, replacements: dict[Inst, Inst]) -> Inst:
    """The end of `value`'s chain of replacements. The chain is shortened on the way."""
    end = value
    while (following := replacements.get(end)) is not None:
        end = following
    while value is not end:
        replacements[value], value = end, replacements[value]
    return end
