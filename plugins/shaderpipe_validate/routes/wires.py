"""A module's input and output variables, each with the words of a case or of the results that it carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shaderpipe.engine import Layout, count_of
from shaderpipe.errors import NotCheckedError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.reflection import Varying
from shaderpipe_validate.case import FED_BUILT_INS, key_of
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.shape import is_arrayed

# A key, a row and a component.
Word = tuple[str, int, int]


class Wire(NamedTuple):
    variable: Inst
    # Of a block of built-ins; otherwise None.
    member: int | None
    # For one vertex, if the variable is an array of them.
    type: Inst
    builtin: int | None
    # For each scalar of the type; None if the source does not have it.
    words: list[Word | None]


def wires(own: Needs, storage: int, stated: Sequence[Varying]) -> list[Wire]:
    """Those that pass between stages."""
    found = []
    for variable in dict.fromkeys(own.entry.interface):
        if variable.op != Op.Variable or variable.literal(0) != storage:
            continue
        type = variable.result_type.ref(1)
        type = type.ref(0) if is_arrayed(own.stage, variable) else type
        parts: list[tuple[int | None, Inst, int | None]] = [(None, type, variable.decoration(Decoration.BuiltIn))]
        if type.op == Op.TypeStruct:
            if type.decoration(Decoration.BuiltIn, 0) is None:
                raise NotCheckedError(f"no partner stage can be made for {variable.name!r}, which is a struct")
            parts = [(at, type.ref(at), type.decoration(Decoration.BuiltIn, at)) for at in range(count_of(type))]
        for member, part, builtin in parts:
            count = len(list(Layout(part).scalars()))
            if builtin is None:
                found.append(Wire(variable, member, part, None, _located(variable, part, count, stated)))
                continue
            name = ENUMERANTS["BuiltIn"].get(builtin, ("?",))[0]
            words = _built_in(name, stated)
            if words if storage == StorageClass.Output or member is not None else name in FED_BUILT_INS:
                found.append(Wire(variable, member, part, builtin, (words + [None] * count)[:count]))
    return found


def _words(varying: Varying) -> list[Word]:
    return [(key_of(varying), row, at) for row in range(varying.rows) for at in range(varying.components)]


def _built_in(name: str, stated: Sequence[Varying]) -> list[Word | None]:
    """Clip distances share one array."""
    sharing = sorted((each for each in stated if each.builtin == name), key=lambda each: each.semantic_index)
    return [word for each in sharing for word in _words(each)]


def _located(variable: Inst, type: Inst, count: int, stated: Sequence[Varying]) -> list[Word | None]:
    for each in stated:
        # A built-in that later stages cannot read is written to a location too.
        if each.builtin and each.semantic and variable.name == f"out_{each.semantic}{each.semantic_index or ''}":
            return [*_words(each)]
    cells = {
        (each.location + word[1], each.component + word[2]): word
        for each in stated
        if each.location is not None
        for word in _words(each)
    }
    row = peel_arrays(type)[0]
    components = count_of(row.ref(0) if row.op == Op.TypeMatrix else row)
    location, first = variable.decoration(Decoration.Location) or 0, variable.decoration(Decoration.Component) or 0
    return [cells.get((location + at // components, first + at % components)) for at in range(count)]
