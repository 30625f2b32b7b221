"""A module's input and output variables, each with the words of a case or of the results that it carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from shaderpipe.engine import Layout
from shaderpipe.errors import NotCheckedError
from shaderpipe.interface.decoding import varying_of
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.spv import Decoration
from shaderpipe.reflection import Varying
from shaderpipe_validate.case import DISTANCES, key_of
from shaderpipe_validate.needs import Needs


class Wire(NamedTuple):
    variable: Inst
    # Of a block of built-ins; otherwise None.
    member: int | None
    type: Inst
    builtin: int | None
    # For each scalar of the type, its key, row and component; None if the source does not have it.
    words: list[tuple[str, int, int] | None]


def wires(own: Needs, storage: int, stated: Sequence[Varying]) -> list[Wire]:
    """Those that pass between stages: located values, the position, and clip and cull distances."""
    found = []
    for variable in dict.fromkeys(own.entry.interface):
        if variable.op != Op.Variable or variable.literal(0) != storage:
            continue
        type = variable.result_type.ref(1)
        if type.op != Op.TypeStruct:
            parts: list[tuple[int | None, Inst, int | None]] = [(None, type, variable.decoration(Decoration.BuiltIn))]
        elif type.decoration(Decoration.BuiltIn, 0) is None:
            raise NotCheckedError(f"no partner stage can be made for {variable.name!r}, which is a struct")
        else:
            parts = [(at, type.ref(at), type.decoration(Decoration.BuiltIn, at)) for at in range(len(type.operands))]
        for member, part, builtin in parts:
            name = "" if builtin is None else ENUMERANTS["BuiltIn"].get(builtin, ("?",))[0]
            if name in ("", "Position", *DISTANCES):
                words = _words(varying_of(variable), name, stated)
                count = len(list(Layout(part).scalars()))
                if member is None or words:
                    found.append(Wire(variable, member, part, builtin, (words + [None] * count)[:count]))
    return found


def _words(own: Varying, builtin: str, stated: Sequence[Varying]) -> list[tuple[str, int, int] | None]:
    if builtin:
        sharing = sorted((each for each in stated if each.builtin == builtin), key=lambda each: each.semantic_index)
        return [
            (key_of(each), row, at) for each in sharing for row in range(each.rows) for at in range(each.components)
        ]
    assert own.location is not None
    cells = {
        (each.location + row, each.component + at): (key_of(each), row, at)
        for each in stated
        if each.location is not None
        for row in range(each.rows)
        for at in range(each.components)
    }
    for each in stated:
        if each.builtin and each.semantic and own.name.startswith(f"out_{each.semantic}"):
            return [(key_of(each), 0, 0)]
    return [
        cells.get((own.location + row, own.component + at)) for row in range(own.rows) for at in range(own.components)
    ]
