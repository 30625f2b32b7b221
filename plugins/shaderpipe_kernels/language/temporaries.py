"""Values that are evaluated once, at a set point, and used later."""

from __future__ import annotations

from dataclasses import replace

from shaderpipe_kernels.language.effects import is_pure
from shaderpipe_kernels.language.tree import (
    ACCESSORS,
    Declare,
    Evaluate,
    Expr,
    Inline,
    Position,
    Statement,
    Variable,
    use,
)
from shaderpipe_kernels.language.types import VOID, Type


def temporary(value: Expr, before: list[Statement], name: str = "value", writable: bool = False) -> Expr:
    variable = Variable(name, value.type, value.at, writable=writable, initial=value)
    before.append(Declare(value.at, variable, value))
    return use(variable, value.at)


def hold(value: Expr, before: list[Statement]) -> Expr:
    """`value` as it is now, in a form that may be used later and many times."""
    settled = value.op == "constant" or (value.op == "variable" and not value.value.writable)
    return value if settled else temporary(value, before)


def pin(place: Expr, before: list[Statement]) -> Expr:
    """`place` with its indices evaluated now."""
    if place.op == "variable":
        return place
    if place.op not in ACCESSORS:
        return hold(place, before)
    return replace(place, args=(pin(place.args[0], before), *(hold(each, before) for each in place.args[1:])))


def after(before: list[Statement], value: Expr) -> Expr:
    if not before:
        return value
    if value.type == VOID:
        return Expr("inline", VOID, value.at, value=Inline([*before, Evaluate(value.at, value)]))
    return Expr("inline", value.type, value.at, value=Inline(before, temporary(value, before).value))


def in_source_order(values: dict[str, Expr], struct: Type, at: Position) -> Expr:
    """A struct whose fields are evaluated in the order that they were written in."""
    before: list[Statement] = []
    if not all(map(is_pure, values.values())):
        values = {name: hold(value, before) for name, value in values.items()}
    made = Expr("construct", struct, at, tuple(values[member.name] for member in struct.fields))
    return after(before, made)
