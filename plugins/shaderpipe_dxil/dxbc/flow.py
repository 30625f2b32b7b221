"""Structured flow control to blocks. Subroutines and methods share their caller's registers, so they are inlined."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.dxbc import limits, tokens
from shaderpipe_dxil.dxbc.graph import CONSTANT, Block, Node
from shaderpipe_dxil.dxbc.instructions import HANDLERS
from shaderpipe_dxil.dxbc.labels import Label, Paths
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.registers import Registers
from shaderpipe_dxil.dxbc.tokens import Statement
from shaderpipe_dxil.llvm import model as llvm

_CLOSERS: Final = {"endif": "if", "endloop": "loop", "endswitch": "switch"}


class _Construct:
    def __init__(self, name: str) -> None:
        self.name = name
        self.exit = Label()
        # A loop's header, or the block that ends in a switch. None if the construct cannot be reached.
        self.block: Block | None = None
        # Where `continue` goes.
        self.latch = Label()
        # A loop's PHIs, or the registers at a switch.
        self.values: dict[int, Node] = {}
        self.has_else = False
        self.cases: set[int] = set()


class Routine:
    """One run through a phase or a subroutine. With `returns`, its `ret` leaves the function."""

    def __init__(self, paths: Paths, returns: bool, depth: int = 0) -> None:
        self.paths = paths
        self.registers: Registers = paths.registers
        self.statements = paths.registers.phase.statements
        self.returns = returns
        self.depth = depth
        self.exit = Label()
        self.open: list[_Construct] = []
        self.at = 0

    def translate(self, start: int = 0) -> None:
        paths, statements = self.paths, self.statements
        self.at = start
        while self.at < len(statements) and statements[self.at].name != "label":
            statement = statements[self.at]
            self.at += 1
            paths.builder.budget.spend(1)
            handler = HANDLERS.get(statement.name)
            if handler is not None:
                if paths.reachable:
                    handler(self.registers, statement)
            elif statement.name == "ret" and not self.open:
                break
            else:
                self._control(statement)
        if self.open:
            raise malformed(f"{self.open[-1].name} is never ended")
        paths.enter(self.exit)
        if self.returns:
            self._return()

    def _control(self, statement: Statement) -> None:
        name = statement.name
        if name in ("if", "loop", "switch"):
            self._open(statement)
        elif name in _CLOSERS:
            self._close(self._innermost(statement, _CLOSERS[name]))
        elif name == "else":
            self._otherwise(self._innermost(statement, "if"))
        elif name == "case" or name == "default":
            self._cases(self._innermost(statement, "switch"))
        elif not self.paths.reachable:
            return
        elif name.startswith(("break", "continue")):
            self._leave(statement, self._target(name))
        elif name.startswith("ret") and not self.returns:
            self._leave(statement, self.exit)
        elif name == "fcall":
            self._call_method(statement)
        else:
            after = Label()
            if name.endswith("c"):
                self._skip(statement, after)
            if name.startswith("ret"):
                self._return()
            else:
                self._call(statement.sources[-1].kind, statement.sources[-1].number())
            self.paths.enter(after)

    def _innermost(self, statement: Statement, name: str) -> _Construct:
        if not self.open or self.open[-1].name != name:
            raise malformed(f"{statement.name} belongs to no {name}")
        return self.open[-1]

    def _target(self, name: str) -> Label:
        breaks = name.startswith("break")
        for construct in self.open[::-1]:
            if construct.name == "loop" or (construct.name == "switch" and breaks):
                return construct.exit if breaks else construct.latch
        raise malformed(f"{name} belongs to no loop")

    def _skip(self, statement: Statement, label: Label) -> None:
        """Go to the label unless the statement's test holds."""
        self.paths.jump_if(self.registers.read(statement.sources[0], 0, "i"), not statement.tests_nonzero, label)

    def _leave(self, statement: Statement, label: Label) -> None:
        if statement.sources:
            self.paths.jump_if(self.registers.read(statement.sources[0], 0, "i"), statement.tests_nonzero, label)
        else:
            self.paths.jump(label)

    def _return(self) -> None:
        if self.paths.reachable:
            if self.registers.shader.stage != tokens.GEOMETRY:
                self.registers.store_outputs()
            self.paths.end(llvm.RET, "", [])

    def _open(self, statement: Statement) -> None:
        paths, construct = self.paths, _Construct(statement.name)
        if len(self.open) == limits.NESTING:
            raise past_limit("the nesting of flow control", limits.NESTING)
        self.open.append(construct)
        if not paths.reachable:
            return
        if statement.name == "if":
            self._skip(statement, construct.exit)
        elif statement.name == "loop":
            construct.values = paths.start_loop(self._written_in_loop())
        else:
            paths.end(llvm.SWITCH, "i", [self.registers.read(statement.sources[0], 0, "i")])
            construct.values = self.registers.values
        construct.block = paths.builder.block

    def _written_in_loop(self) -> set[int]:
        keys: set[int] = set()
        depth, at = 1, self.at
        while depth and at < len(self.statements):
            statement = self.statements[at]
            depth += int(statement.name == "loop") - int(statement.name == "endloop")
            self.registers.written_by(statement, keys)
            at += 1
        self.paths.builder.budget.spend((at - self.at) // 8)
        return keys

    def _otherwise(self, construct: _Construct) -> None:
        if construct.has_else:
            raise malformed("an if has a second else")
        otherwise = construct.exit
        construct.has_else, construct.exit = True, Label()
        self.paths.jump(construct.exit)
        self.paths.enter(otherwise)

    def _cases(self, construct: _Construct) -> None:
        """All the labels that follow one another."""
        label, block = Label(), construct.block
        self.paths.jump(label)
        self.at -= 1
        while self.at < len(self.statements) and self.statements[self.at].name in ("case", "default"):
            sources = self.statements[self.at].sources
            self.at += 1
            if sources and sources[0].kind != tokens.IMMEDIATE:
                raise malformed("a case is not a constant")
            value = sources[0].constants[0] if sources else -1
            if value in construct.cases:
                raise malformed("a switch has the same case twice")
            construct.cases.add(value)
            if block is not None:
                block.cases.append(value)
                self.paths.link(block, label, construct.values)
        self.paths.enter(label)

    def _close(self, construct: _Construct) -> None:
        paths, block = self.paths, construct.block
        self.open.pop()
        if block is not None and construct.name == "loop":
            paths.enter(construct.latch)
            paths.repeat(block, construct.values)
        elif block is not None and construct.name == "switch" and -1 not in construct.cases:
            paths.jump(construct.exit)
            block.cases.append(-1)
            paths.link(block, construct.exit, construct.values)
        paths.enter(construct.exit)

    def _call(self, kind: int, number: int) -> None:
        start = self.registers.phase.labels.get((kind, number))
        if start is None:
            raise malformed(f"the subroutine {number} is not defined")
        if self.depth == limits.CALL_DEPTH:
            raise past_limit("the nesting of calls", limits.CALL_DEPTH)
        Routine(self.paths, False, self.depth + 1).translate(start)

    def _call_method(self, statement: Statement) -> None:
        """With a computed index, a switch has a case for each instance, in which the index is a constant."""
        paths, registers, operand = self.paths, self.registers, statement.sources[0]
        first, offset = operand.number(), operand.number(1)
        length, relative = registers.shader.declared.interfaces.get(first, 0), operand.relatives[1]
        index = registers.builder.zero if relative is None else registers.read(relative, 0, "i")
        if index.opcode == CONSTANT or length <= offset:
            self._call_slot(first + offset + (index.number if index.opcode == CONSTANT else 0), statement.word(0))
            return
        paths.end(llvm.SWITCH, "i", [index])
        block, values, after = paths.builder.block, registers.values, Label()
        for element in range(length):
            case, known = Label(), registers.builder.constant(element - offset & 0xFFFF_FFFF)
            block.cases.append(known.number if element else -1)
            paths.link(block, case, {key: known if value is index else value for key, value in values.items()})
            paths.enter(case)
            self._call_slot(first + element, statement.word(0))
            paths.jump(after)
        paths.enter(after)

    def _call_slot(self, slot: int, method: int) -> None:
        shader = self.registers.shader
        bodies = shader.declared.tables.get(shader.slots[slot].table) if slot < len(shader.slots) else None
        if bodies is None or method >= len(bodies):
            raise malformed(f"interface slot {slot} has no method {method}")
        self._call(tokens.FUNCTION_BODY, bodies[method])
