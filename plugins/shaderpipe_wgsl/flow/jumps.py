"""Breaks that leave more than the innermost loop or switch.

loop { switch x { case 0: BREAK LOOP } }    ->    leaving = false;
                                                  loop { switch x { case 0: leaving = true; break; }
                                                         if leaving { break; } }
"""

from __future__ import annotations

from shaderpipe.ir import Inst, Op
from shaderpipe_wgsl.flow.statements import Branch, Choice, Jump, Repeat, Routine, Run, Statement


class _Construct:
    def __init__(self, statement: Statement, holder: list[Statement], outer: _Construct | None) -> None:
        self.statement = statement
        self.holder = holder
        self.outer = outer
        # The flags that have a test after it.
        self.tested: set[Inst] = set()


def shorten_breaks(routine: Routine) -> None:
    far: list[tuple[list[Statement], Jump, _Construct]] = []
    pending: list[tuple[list[Statement], _Construct | None]] = [(routine.body, None)]
    while pending:
        statements, construct = pending.pop()
        for statement in statements:
            if isinstance(statement, Branch):
                pending += [(statement.then, construct), (statement.otherwise, construct)]
            elif isinstance(statement, (Choice, Repeat)):
                inner = _Construct(statement, statements, construct)
                pending += [(held, inner) for held in statement.lists()]
            elif isinstance(statement, Jump) and construct is not None:
                is_far = not statement.continues and statement.target is not construct.statement
                far += [(statements, statement, construct)] if is_far else []
    flags: dict[Statement, Inst] = {}
    for statements, jump, construct in far:
        _shorten(routine, statements, jump, construct, flags)


def _shorten(
    routine: Routine, statements: list[Statement], jump: Jump, construct: _Construct, flags: dict[Statement, Inst]
) -> None:
    module, target = routine.module, jump.target
    is_first = target not in flags
    if is_first:
        flags[target] = module.add_local(routine.function, module.bool_type(), "leaving")
    flag = flags[target]
    statements.insert(statements.index(jump), Run([Inst(Op.Store, None, [flag, module.boolean(True)])]))
    jump.target = construct.statement
    while construct.statement is not target and construct.outer is not None and flag not in construct.tested:
        construct.tested.add(flag)
        at, value = construct.holder.index(construct.statement) + 1, Inst(Op.Load, module.bool_type(), [flag])
        construct.holder[at:at] = [Run([value]), Branch(value, [Jump(construct.outer.statement)], [])]
        construct = construct.outer
    if is_first:
        reset = Run([Inst(Op.Store, None, [flag, module.boolean(False)])])
        construct.holder.insert(construct.holder.index(target), reset)
