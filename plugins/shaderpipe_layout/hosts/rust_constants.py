"""Rust's constant integers. Each has a type, which decides what a shift or a cast drops and what overflows."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from shaderpipe.errors import InputError
from shaderpipe_layout.hosts.rust_modules import NAMES, Crate, Item, Module, child, parts, path_of, require_parsed, text
from shaderpipe_layout.hosts.rust_types import Sized
from shaderpipe_layout.model import MAX_DEPTH, too_deep

_TYPE = r"[iu](?:8|16|32|64|128|size)"
_INTEGER = re.compile(rf"(0x[0-9a-fA-F]{{1,32}}|0o[0-7]{{1,43}}|0b[01]{{1,128}}|[0-9]{{1,39}})({_TYPE})?")
_SIZE_OF = re.compile(r"((core|std)::)?(mem::)?size_of")
_NARROW_TARGET = re.compile(r"i[3-6]86|arm(?!64)|thumb|[a-z]+32|mips(el)?-|powerpc-")
_SHIFTS = ("<<", ">>")
_HINT = "A length may use integers, this crate's constants, arithmetic and size_of."


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class Integer(NamedTuple):
    value: int
    # Such as "u8".
    type: str


# An error stands for a type whose layout is unknown.
Argument = Sized | Integer | InputError


class Site(NamedTuple):
    """Where a type or an expression is written."""

    module: Module
    # What the generic parameters in sight stand for.
    arguments: dict[str, Argument]


def integer(literal: str) -> int | None:
    match = _INTEGER.fullmatch(literal.replace("_", ""))
    return None if match is None else int(match[1], 10 if match[1].isdigit() else 0)


def _bare(node: Node) -> Node:
    while node.type in ("parenthesized_expression", "block") and len(parts(node)) == 1:
        node = parts(node)[0]
    return node


def _symbol(node: Node) -> str:
    return text(node.children[0] if node.type == "unary_expression" else node.child_by_field_name("operator"))


class Constants:
    def __init__(self, crate: Crate, target: str | None, size_of: Callable[[Node, Site, int], int]) -> None:
        self.crate, self.size_of = crate, size_of
        self._pointer_bits = 32 if _NARROW_TARGET.match(target or "") else 64
        self._values: dict[int, int] = {}

    def evaluate(self, node: Node, site: Site, wanted: str, depth: int) -> int:
        """`wanted` is the type that literals take if nothing in the expression has one."""
        if depth > 2 * MAX_DEPTH:
            raise too_deep(site.module.place(node))
        type = self._own_type(node, site, depth) or wanted
        value = self._value(_bare(node), site, type, depth + 1)
        if value is None or value != self._wrapped(value, type):
            hint = _HINT if value is None else f"{value} is outside the range of {type}."
            raise site.module.place(node).error(f"cannot evaluate `{text(node)[:80]}`", hint)
        return value

    def integer_type(self, node: Node, module: Module) -> str:
        """The primitive that a type's name stands for, through any aliases."""
        written, place = text(node), module.place(node)
        for _ in range(MAX_DEPTH):
            found = self.crate.resolve(module, path_of(node)) if node.type in NAMES else None
            if isinstance(found, Item) and found.node.type == "type_item":
                node, module = parts(found.node)[-1], found.module
            elif found == (text(node),) and re.fullmatch(_TYPE, text(node)):
                return text(node)
        raise place.error(f"cannot evaluate a constant of the type `{written[:80]}`", _HINT)

    def _bits(self, type: str) -> int:
        return self._pointer_bits if type.endswith("size") else int(type[1:])

    def _wrapped(self, value: int, type: str) -> int:
        half = (1 << self._bits(type) - 1) * (type[0] == "i")
        return (value + half) % (1 << self._bits(type)) - half

    def _named(self, node: Node, site: Site) -> Item | Integer | None:
        if node.type not in NAMES:
            return None
        found = site.arguments.get(text(node)) or self.crate.resolve(site.module, path_of(node))
        return (
            found
            if isinstance(found, Integer) or (isinstance(found, Item) and found.node.type == "const_item")
            else None
        )

    def _own_type(self, node: Node, site: Site, depth: int) -> str:
        """Empty if only literals without a suffix decide it."""
        if depth > 2 * MAX_DEPTH:
            raise too_deep(site.module.place(node))
        node = _bare(node)
        inner = parts(node)
        if node.type == "integer_literal":
            match = _INTEGER.fullmatch(text(node).replace("_", ""))
            return (match[2] or "") if match else ""
        if node.type == "type_cast_expression":
            return self.integer_type(inner[-1], site.module)
        if node.type in ("unary_expression", "binary_expression"):
            operands = inner[:1] if _symbol(node) in _SHIFTS else inner
            return next(filter(None, (self._own_type(each, site, depth + 1) for each in operands)), "")
        named = self._named(node, site)
        if isinstance(named, Item):
            require_parsed(named.module, named.node)
            return self.integer_type(child(named.node, "type"), named.module)
        return named.type if named else "usize" * (node.type == "call_expression")

    def _value(self, node: Node, site: Site, type: str, depth: int) -> int | None:
        inner = parts(node)
        if node.type == "integer_literal":
            return integer(text(node))
        if node.type == "type_cast_expression":
            # A cast gives its type to a lone literal. In anything longer, literals are i32.
            operand = _bare(inner[0])
            while operand.type == "unary_expression":
                operand = _bare(parts(operand)[0])
            wanted = type if operand.type == "integer_literal" else "i32"
            return self._wrapped(self.evaluate(inner[0], site, wanted, depth), type)
        if node.type == "unary_expression" and _symbol(node) in "-!":
            literal = integer(text(_bare(inner[0])))  # -128 is an i8, though 128 is not
            value = self.evaluate(inner[0], site, type, depth) if literal is None else literal
            return -value if _symbol(node) == "-" else self._wrapped(~value, type)
        if node.type == "binary_expression":
            return self._binary(_symbol(node), inner[0], inner[-1], site, type, depth)
        if node.type == "call_expression" and inner[0].type == "generic_function":
            name, arguments = parts(inner[0])[0], parts(parts(inner[0])[-1])
            is_size_of = _SIZE_OF.fullmatch("::".join(path_of(name))) and len(arguments) == 1
            return self.size_of(arguments[0], site, depth) if is_size_of else None
        named = self._named(node, site)
        if not isinstance(named, Item):
            return named.value if named else None
        if named.node.id not in self._values:
            self._values[named.node.id] = self.evaluate(parts(named.node)[-1], Site(named.module, {}), type, depth)
        return self._values[named.node.id]

    def _binary(self, symbol: str, left: Node, right: Node, site: Site, type: str, depth: int) -> int | None:
        if symbol not in _OPERATORS and symbol not in _SHIFTS:
            return None
        a = self.evaluate(left, site, type, depth)
        b = self.evaluate(right, site, "i32" if symbol in _SHIFTS else type, depth)
        if symbol not in _SHIFTS:
            return None if symbol in "/%" and b == 0 else _OPERATORS[symbol](a, b)
        if not 0 <= b < self._bits(type):
            return None
        return self._wrapped(a << b, type) if symbol == "<<" else a >> b
