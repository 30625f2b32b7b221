"""Where the checker stands: the names in sight, and the constructs around it."""

from __future__ import annotations

import difflib
from collections import ChainMap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from shaderpipe.errors import InputError
from shaderpipe_kernels.language.syntax import Syntax
from shaderpipe_kernels.language.tree import Expr, Function, Inline, Loop, Position, Switch, Variable
from shaderpipe_kernels.language.types import Type

_FUNCTIONS = ("arrow_function", "function_expression")


class Closure(NamedTuple):
    """An arrow function or a method, which is checked anew wherever it is called."""

    syntax: Syntax
    scope: Scope


# An `Expr` is what `this` stands for.
Meaning = Variable | Function | Closure | Expr


class File(Protocol):
    """What code asks of the top level, whose declarations are checked when they are first needed."""

    type_names: dict[str, Syntax]
    value_names: dict[str, tuple[Syntax, Syntax]]

    def value(self, name: Syntax) -> Meaning | None: ...
    def type(self, node: Syntax) -> Type: ...
    def value_type(self, node: Syntax) -> Type: ...
    def named_type(self, node: Syntax, given: Syntax | None) -> Type: ...
    def count(self, node: Syntax) -> int: ...
    def structs(self) -> list[Type]: ...
    def field_defaults(self, struct: Type) -> tuple[Expr, ...]: ...
    def method(self, type: Type, name: str) -> Syntax | None: ...
    def spend(self, node: Syntax) -> None: ...
    def entering(self, declaration: Syntax, at: Position) -> AbstractContextManager[None]: ...

    def call(self, scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
        """A call may copy in a closure's statements: the one way from an expression back up to them."""


@dataclass
class Result:
    """What the `return` statements of a function or a closure give."""

    # None until the first `return` of a closure decides it.
    type: Type | None
    # The closure's copy, which `return` leaves; None in a function.
    inline: Inline | None = None
    wanted: Type | None = None


@dataclass(frozen=True)
class Scope:
    file: File
    result: Result = field(default_factory=lambda: Result(None))
    # None for a name that its block declares further down.
    names: ChainMap[str, Meaning | None] = field(default_factory=ChainMap)
    breaks: Loop | Switch | None = None
    continues: Loop | None = None

    def inner(self, ahead: Iterable[str] = ()) -> Scope:
        """`ahead` are the names that it will declare. As in JavaScript, they hide outer ones from its start."""
        return replace(self, names=self.names.new_child(dict.fromkeys(ahead)))

    def declare(self, name: Syntax, meaning: Meaning) -> None:
        if self.names.maps[0].get(name.name()) is not None:
            raise name.error(f"`{name.text}` is declared twice", "Give one of them another name.")
        self.names[name.text] = meaning

    def find(self, name: Syntax) -> Meaning | None:
        if name.text not in self.names:
            return self.file.value(name)
        if self.names[name.text] is None:
            raise name.error(f"`{name.text}` is used before its declaration", "Declare it first, or rename it.")
        return self.names[name.text]

    def unknown(self, name: Syntax, others: Iterable[str] = ()) -> InputError:
        return not_found(name, f"`{name.text}` is not declared", [*self.names, *self.file.value_names, *others])


def as_closure(scope: Scope, node: Syntax) -> Closure | None:
    node = node.bare()
    if node.kind not in _FUNCTIONS:
        return None
    node.refuse_children("async", "type_parameters")
    return Closure(node, scope)


def not_found(name: Syntax, message: str, known: Iterable[str]) -> InputError:
    nearest = difflib.get_close_matches(name.text, list(known), n=1)
    return name.error(message, f"Did you mean `{nearest[0]}`?" if nearest else "")
