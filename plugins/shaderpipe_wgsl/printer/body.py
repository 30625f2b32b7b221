"""The statements of a routine, as scopes of lines."""

from __future__ import annotations

import re
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir import Inst, Location, Op, located
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.flow.statements import Assign, Branch, Choice, Jump, Leave, Repeat, Routine, Run, Statement
from shaderpipe_wgsl.printer.coalescing import coalesce
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import Expr, integer
from shaderpipe_wgsl.printer.instructions import write
from shaderpipe_wgsl.printer.plan import Plan
from shaderpipe_wgsl.printer.scopes import If, Line, Local, Nest, Scope, Switch
from shaderpipe_wgsl.printer.shader import Shader

_WORD: Final = re.compile(r"\w+")


class Body:
    """`returned` is what a plain `return` gives."""

    def __init__(self, shader: Shader, routine: Routine, returned: str = "") -> None:
        self.shader = shader
        self.routine = routine
        self.returned = returned
        plan = Plan(routine, shader.shared_loads)
        self.code = code = Code(shader, plan, coalesce(routine, plan))
        code.fixes_kinds = bool(routine.parts)
        self.root = code.scope
        self.parts: dict[Inst, Scope] = {}
        self.parameters: list[str] = []
        # By the last OpLine of SPIR-V input.
        self._line: Location | None = None
        for part in routine.parts:
            shader.globals[part] = Expr(shader.names.at_module(part.name, "part"))
        self._declare()
        self._list(routine.body)
        self._end(self.root, routine.function.result_type)
        for part, statements in routine.parts.items():
            code.scope = self.parts[part] = Scope(None)
            self._list(statements)
            self._end(code.scope, part.result_type)
        for local in code.locals.values():
            if local.type:
                local.declare(shader.privates)
        shader.names.end_function()

    def text(self, heading: str, prologue: list[str]) -> list[str]:
        """The function, after those that were cut out of it."""
        found = [
            _function(f"fn {self.shader.globals[part].text}() -> u32", [], self.parts[part]) for part in self.parts
        ]
        return [*found, _function(heading, prologue, self.root)]

    def _declare(self) -> None:
        code, function = self.code, self.routine.function
        for parameter in function.parameters:
            type = parameter.result_type
            name = Expr(self.shader.names.in_function(parameter.name or "p"), code.types.kind(type), length_of(type))
            self.parameters.append(f"{name.text}: {code.types.text(type)}")
            if not self.routine.parts or type.op == Op.TypePointer:
                code.locals[parameter] = Local(name, "", code.scope)
            else:
                code.set(parameter, name)
        for variable in function.variables:
            # A part may run in a loop, so what it keeps must be private.
            if self.routine.parts:
                code.local(variable)
            if len(variable.operands) > 1:
                code.set(variable, code.declared(variable.ref(1)))

    def _end(self, scope: Scope, returns: Inst) -> None:
        last = scope.items[-1] if scope.items else None
        if isinstance(last, Line) and last.text == "return;":
            scope.items.pop()
        elif not (isinstance(last, Line) and last.text.startswith("return")):
            if returns.op != Op.TypeVoid:
                scope.items.append(Line(f"return {self.code.types.text(returns)}();"))
            elif self.returned:
                scope.items.append(Line(f"return {self.returned};"))

    def _list(self, statements: list[Statement]) -> None:
        code = self.code
        for statement in statements:
            if isinstance(statement, Run):
                for inst in statement.insts:
                    if inst.op == Op.Line:
                        self._line = Location(str(inst.ref(0).operands[0]), inst.literal(1))
                    elif inst not in code.plan.free:
                        try:
                            write(code, inst)
                        except InputError as error:
                            raise located(inst.location or self._line, error) from None
            elif isinstance(statement, Assign):
                self._assign(statement)
            elif isinstance(statement, Branch):
                self._branch(code.get(statement.condition), statement.then, statement.otherwise)
            elif isinstance(statement, Choice):
                self._choice(statement)
            elif isinstance(statement, Repeat):
                self._repeat(statement)
            elif isinstance(statement, Jump):
                code.line("continue;" if statement.continues else "break;")
            elif isinstance(statement, Leave):
                value = self.returned if statement.value is None else code.declared(statement.value).text
                code.line(f"return {value};" if value else "return;")

    def _scope(self, statements: list[Statement]) -> Scope:
        scope = self.code.open()
        self._list(statements)
        self.code.close()
        return scope

    def _moves(self, assign: Assign) -> list[tuple[Inst, Inst]]:
        leaders = self.code.leaders
        return [(phi, value) for phi, value in assign.pairs if leaders.get(phi, phi) is not leaders.get(value, value)]

    def _assign(self, assign: Assign) -> None:
        """One at a time, each after those that read its old value."""
        code = self.code
        moves: list[tuple[Inst, Expr]] = []
        for phi, value in self._moves(assign):
            if value.op == Op.Undef:
                code.local(phi).is_mutable = True
            else:
                moves.append((phi, code.get(value, code.kind_for(phi))))
        if len(moves) < 2:
            for phi, text in moves:
                code.set(phi, text)
            return
        names = {phi: code.name_if_any(phi) for phi, _ in moves}
        reads = {phi: set(_WORD.findall(text.text)) - {names[phi]} for phi, text in moves}
        readers = dict.fromkeys(names.values(), 0)
        for words in reads.values():
            for word in words & readers.keys():
                readers[word] += 1
        delayed: list[tuple[Inst, Expr]] = []
        while moves:
            ready = [move for move in moves if not readers[names[move[0]]]]
            if ready:
                moves = [move for move in moves if readers[names[move[0]]]]
                for phi, text in ready:
                    code.set(phi, text)
            else:
                ready = [moves.pop(0)]
                delayed.append((ready[0][0], code.temporary(ready[0][1])))
            for phi, _ in ready:
                for word in reads[phi] & readers.keys():
                    readers[word] -= 1
        for phi, text in delayed:
            code.set(phi, text)

    def _branch(self, condition: Expr, then: list[Statement], otherwise: list[Statement]) -> None:
        first, second = self._scope(then), self._scope(otherwise)
        if not first.is_empty() or not second.is_empty():
            self.code.add(If(condition, first, second))

    def _choice(self, choice: Choice) -> None:
        selector = self.code.get(choice.selector)
        cases: list[Nest] = []
        for arm in choice.arms:
            last = arm.body[-1] if arm.body else None
            is_break = isinstance(last, Jump) and last.target is choice
            labels = [integer(value, selector.kind).text for value in arm.values] + ["default"] * arm.is_default
            heading = "default:" if labels == ["default"] else f"case {', '.join(labels)}:"
            cases.append(Nest(heading, self._scope(arm.body[:-1] if is_break else arm.body)))
        self.code.add(Switch(selector, cases))

    def _repeat(self, loop: Repeat) -> None:
        code = self.code
        body = code.open()
        body.is_loop = True
        self._list(loop.body)
        continuing = code.open()
        self._list(loop.continuing)
        if loop.until is not None:
            until = code.get(loop.until)
            if self._moves(loop.done) or self._moves(loop.again):
                until = code.temporary(until)
                self._branch(until, [loop.done], [loop.again])
            code.line(f"break if {until.text};")
        code.close()
        if not continuing.is_empty():
            code.add(Nest("continuing", continuing))
        code.close()
        code.add(Nest("loop", body))


def _function(heading: str, prologue: list[str], scope: Scope) -> str:
    lines = [f"{heading} {{", *[f"    {line}" for line in prologue]]
    scope.write(lines, "    ")
    return "\n".join([*lines, "}"])
