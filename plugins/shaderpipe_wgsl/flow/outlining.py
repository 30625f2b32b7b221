"""Cutting out, as functions, the statements that nest more deeply than Tint takes.

    if a { ... if z { BODY; break; } }    ->    if a { ... if z { let exit = part(); if exit == 1u { break; } } }

The values that cross a cut become private variables, which the printer sees to.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Function, Inst, Op
from shaderpipe_wgsl.flow.statements import Assign, Branch, Choice, Jump, Leave, Routine, Run, Statement, all_lists

# Tint stops at 127, and counts both a statement and its block. The rest is for what the printer adds.
_MAX_DEPTH: Final = 100
_BREAK: Final = 1
_CONTINUE: Final = 2
_RETURN: Final = 3


def too_deep(routine: Routine) -> list[list[Statement]]:
    """The lists to cut out, each before those inside it."""
    found: list[list[Statement]] = []
    pending = [(routine.body, 0)]
    while pending:
        statements, depth = pending.pop()
        held = [(inner, 3 if isinstance(each, Choice) else 2) for each in statements for inner in each.lists()]
        if depth >= _MAX_DEPTH and held:
            found.append(statements)
            depth = 0
        for inner, cost in held:
            pending.append((inner, depth + cost))
    return found


def outline(routine: Routine) -> None:
    returns = routine.function.result_type
    result = None if returns.op == Op.TypeVoid else Inst(Op.Phi, returns, [], "result")
    for statements in reversed(too_deep(routine)):
        _cut(routine, statements, result)
    for parameter in routine.function.parameters if routine.parts else []:
        if parameter.result_type.op == Op.TypePointer:
            _copy_in_and_out(routine, parameter)


def _copy_in_and_out(routine: Routine, parameter: Inst) -> None:
    """No private variable can hold a pointer. WGSL forbids aliases, so a copy means the same."""
    copy = routine.module.add_local(routine.function, parameter.result_type.ref(1), parameter.name)
    for root in [routine.body, *routine.parts.values()]:
        for run in [each for statements in all_lists(root) for each in statements if isinstance(each, Run)]:
            for inst in run.insts:
                inst.operands = [copy if operand is parameter else operand for operand in inst.operands]
    for statements in all_lists(routine.body):
        leaves = len(statements) > 0 and isinstance(statements[-1], Leave)
        if leaves or statements is routine.body:
            statements.insert(len(statements) - leaves, Run([Inst(Op.CopyMemory, None, [parameter, copy])]))
    routine.body.insert(0, Run([Inst(Op.CopyMemory, None, [copy, parameter])]))


def _cut(routine: Routine, statements: list[Statement], result: Inst | None) -> None:
    module, body = routine.module, statements.copy()
    lists = all_lists(body)
    inside = {statement for each in lists for statement in each}
    exits: dict[int, Statement] = {}
    for each in lists:
        last = each[-1] if each else None
        if isinstance(last, Jump) and last.target not in inside:
            code = _CONTINUE if last.continues else _BREAK
            exits[code] = last
            each[-1] = Leave(module.u32(code), True)
        elif isinstance(last, Leave):
            exits[_RETURN] = Leave(result)
            each[-1] = Leave(module.u32(_RETURN), True)
            if result is not None and last.value is not None:
                each.insert(-1, Assign([(result, last.value)]))
    part = Function(module.int_type(), [], f"{routine.function.name.partition('(')[0]}_part")
    routine.parts[part], routine.is_ssa = body, False
    statements.clear()
    code_taken = routine.make(statements, Op.FunctionCall, part.type, [part])
    code_taken.name = "exit"
    for code, statement in exits.items():
        test = routine.equals(statements, code_taken, code)
        statements.append(Branch(test, [statement], []))
