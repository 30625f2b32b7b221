"""The lines of a function, in nested scopes. A name is declared in the innermost scope that holds all its mentions."""

from __future__ import annotations

from typing import Final

from shaderpipe_wgsl.printer.expressions import Expr, negation

_INDENT: Final = "    "
_COMPOUND: Final = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")


class Item:
    def write(self, lines: list[str], indent: str) -> None:
        raise NotImplementedError


class Scope:
    def __init__(self, parent: Scope | None) -> None:
        self.parent = parent
        # The position in its parent of the item that holds it.
        self.position = 0 if parent is None else len(parent.items)
        self.root: Scope = self if parent is None else parent.root
        self.is_open = True
        self.is_loop = False
        self.items: list[Item] = []
        # What is declared before the item at each position.
        self.declarations: dict[int, list[str]] = {}

    def is_empty(self) -> bool:
        return not self.items and not self.declarations

    def write(self, lines: list[str], indent: str, start: int = 0) -> None:
        for position in range(start, len(self.items) + 1):
            if position in self.declarations:
                lines += [indent + text for text in self.declarations[position]]
            if position < len(self.items):
                self.items[position].write(lines, indent)


class Local:
    """A `let` if one statement sets it and can declare it; else a `var`; private if several functions have it."""

    def __init__(self, value: Expr, type: str, scope: Scope) -> None:
        self.value = value
        self.type = type
        self.scope = scope
        self.position = len(scope.items)
        self.is_private = False
        self.is_mutable = False
        # The statement that made it, which may declare it.
        self.first: Set | None = None

    def mention(self, current: Scope) -> None:
        if current.root is not self.scope.root:
            self.is_private = True
            return
        while not self.scope.is_open and self.scope.parent is not None:
            self.position, self.scope = self.scope.position, self.scope.parent

    def leave_loops(self) -> None:
        """For a variable that may keep its value from one trip to the next."""
        scope = self.scope
        while scope.parent is not None:
            if scope.is_loop:
                self.position, self.scope = scope.position, scope.parent
            scope = scope.parent

    def declare(self, privates: list[str]) -> None:
        items, name = self.scope.items, self.value.text
        first = self.first
        if self.is_private:
            privates.append(f"var<private> {name}: {self.type};")
        elif first is not None and self.position < len(items) and items[self.position] is first:
            first.keyword = "var " if self.is_mutable else "let "
        else:
            self.scope.declarations.setdefault(self.position, []).append(f"var {name}: {self.type};")


class Line(Item):
    def __init__(self, text: str) -> None:
        self.text = text

    def write(self, lines: list[str], indent: str) -> None:
        lines.append(indent + self.text)


class Set(Item):
    def __init__(self, target: str, value: Expr) -> None:
        self.target = target
        self.value = value
        self.keyword = ""

    def write(self, lines: list[str], indent: str) -> None:
        value = self.value
        left, right = value.left, value.right
        if value.operator in _COMPOUND and left is not None and right is not None and not self.keyword:
            if left.text != self.target and value.operator in "+*&|^" and value.kind:
                left, right = right, left
            if left.text == self.target:
                lines.append(f"{indent}{self.target} {value.operator}= {right.text};")
                return
        lines.append(f"{indent}{self.keyword}{self.target} = {value.text};")


class If(Item):
    def __init__(self, condition: Expr, then: Scope, otherwise: Scope) -> None:
        if then.is_empty() or (condition.operator == "!" and not otherwise.is_empty()):
            condition, then, otherwise = negation(condition), otherwise, then
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        # Whether it only keeps stores inside a buffer, so that the next such store may join it.
        self.is_guard = False

    def only_line(self) -> str:
        only = self.then.items[0] if len(self.then.items) == 1 else None
        return only.text if isinstance(only, Line) and self.otherwise.is_empty() and not self.then.declarations else ""

    def write(self, lines: list[str], indent: str) -> None:
        if self.only_line() in ("break;", "continue;", "return;", "discard;"):
            lines.append(f"{indent}if {self.condition.text} {{ {self.only_line()} }}")
            return
        branch, opening = self, "if"
        while True:
            lines.append(f"{indent}{opening} {branch.condition.text} {{")
            branch.then.write(lines, indent + _INDENT)
            rest = branch.otherwise
            only = rest.items[0] if len(rest.items) == 1 and not rest.declarations else None
            if not isinstance(only, If):
                break
            branch, opening = only, "} else if"
        if not rest.is_empty():
            lines.append(f"{indent}}} else {{")
            rest.write(lines, indent + _INDENT)
        lines.append(f"{indent}}}")


class Nest(Item):
    """A heading, and a scope in braces."""

    def __init__(self, heading: str, body: Scope) -> None:
        self.heading = heading
        self.body = body

    def write(self, lines: list[str], indent: str) -> None:
        heading, start, items = self.heading, 0, self.body.items
        first, last = (items[0], items[-1]) if items else (None, None)
        is_plain = 0 not in self.body.declarations and not (isinstance(last, Nest) and last.heading == "continuing")
        if heading == "loop" and is_plain and isinstance(first, If) and first.only_line() == "break;":
            heading, start = f"while {negation(first.condition).text}", 1
        if self.body.is_empty():
            lines.append(f"{indent}{heading} {{}}")
            return
        lines.append(f"{indent}{heading} {{")
        self.body.write(lines, indent + _INDENT, start)
        lines.append(f"{indent}}}")


class Switch(Item):
    def __init__(self, selector: Expr, cases: list[Nest]) -> None:
        self.selector = selector
        self.cases = cases

    def write(self, lines: list[str], indent: str) -> None:
        lines.append(f"{indent}switch {self.selector.text} {{")
        for case in self.cases:
            case.write(lines, indent + _INDENT)
        lines.append(f"{indent}}}")
