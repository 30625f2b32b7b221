"""Barriers in control flow that cannot be shown to be uniform.

    if c { return; }  A;  barrier;  B    ->    if c { waiting = RETURN; }
                                               if waiting == 0u { A }  barrier;  if waiting == 0u { B }

Every invocation goes through every statement that holds a barrier, and through a loop for as long as any needs it.
One that would have gone elsewhere keeps in `waiting` where it is to go on, and does nothing until then. So the result
is the source's, whether or not the barriers were uniform in fact.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import Scope, StorageClass
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.flow.statements import (
    Arm,
    Assign,
    Branch,
    Choice,
    Jump,
    Leave,
    Repeat,
    Routine,
    Run,
    Statement,
    all_lists,
)
from shaderpipe_wgsl.survey import is_barrier

_MAX_DEPTH: Final = 40


def march_in_step(module: Module, routines: list[Routine]) -> Inst:
    """`routines` has each callee before its callers, and ends with the entry point. Gives the variable `waiting`."""
    marcher = _Marcher(module, routines[-1])
    for routine in routines:
        marcher.convert(routine, routine is routines[-1])
    return marcher.waiting


class _Marcher:
    def __init__(self, module: Module, routine: Routine) -> None:
        self.module = module
        self.routine = routine
        self.waiting = module.add_variable(StorageClass.Private, module.int_type(), "waiting")
        # The functions and statements that hold a barrier.
        self.functions: set[Inst] = set()
        self.holders: set[Statement] = set()
        self.codes: dict[tuple[object, int], int] = {}
        self.result: Inst | None = None
        self.may_wait = False

    def convert(self, routine: Routine, is_entry: bool) -> None:
        for statements in reversed(all_lists(routine.body)):
            for statement in statements:
                if isinstance(statement, Run):
                    holds = any([self._synchronizes(inst) for inst in statement.insts])
                else:
                    holds = any([each in self.holders for inner in statement.lists() for each in inner])
                if holds:
                    self.holders.add(statement)
        if not any([statement in self.holders for statement in routine.body]):
            return
        self.functions.add(routine.function)
        returns = routine.function.result_type
        self.result = None if returns.op == Op.TypeVoid else Inst(Op.Phi, returns, [], "result")
        self.routine, self.may_wait, routine.is_ssa = routine, not is_entry, False
        body: list[Statement] = []
        last = routine.body[-1]
        self._list(routine.body[:-1] if isinstance(last, Leave) and last.value is None else routine.body, body, 0)
        if not is_entry:
            self._resume(body, self._code(routine, 0))
        routine.body = [*body, Leave(self.result)]

    def _synchronizes(self, inst: Inst) -> bool:
        return is_barrier(inst) or (inst.op == Op.FunctionCall and inst.ref(0) in self.functions)

    def _code(self, place: object, which: int) -> int:
        """Of a statement, 0 is its end, and the rest are its `continuing` or its arms."""
        return self.codes.setdefault((place, which), len(self.codes) + 1)

    def _wait(self, code: int) -> Statement:
        self.may_wait = True
        return Run([Inst(Op.Store, None, [self.waiting, self.module.u32(code)])])

    def _is_at(self, into: list[Statement], code: int) -> Inst:
        return self.routine.equals(into, self.routine.make(into, Op.Load, self.module.int_type(), [self.waiting]), code)

    def _resume(self, into: list[Statement], code: int) -> None:
        test = self._is_at(into, code)
        into.append(Branch(test, [self._wait(0)], []))

    def _guard(self, statements: list[Statement], into: list[Statement]) -> None:
        """Add statements that hold no barrier, for the invocations that are not waiting."""
        if not statements:
            return
        guarded, region = self.may_wait, Choice(self.module.u32(0), [Arm([], True, statements)])
        lists = all_lists(statements)
        inside = {statement for each in lists for statement in each}
        needs_region = False
        for each in lists:
            last = each[-1] if each else None
            if isinstance(last, Jump) and last.target not in inside:
                each[-1] = self._wait(self._code(last.target, int(last.continues)))
            elif isinstance(last, Leave):
                each[-1] = self._wait(self._code(self.routine, 0))
                if self.result is not None and last.value is not None:
                    each.insert(-1, Assign([(self.result, last.value)]))
            else:
                continue
            final = statements[-1]
            if each is not statements and not (
                isinstance(final, Branch) and (each is final.then or each is final.otherwise)
            ):
                each.append(Jump(region))
                needs_region = True
        held: list[Statement] = [region] if needs_region else statements
        if guarded:
            test = self._is_at(into, 0)
            held = [Branch(test, held, [])]
        into += held

    def _list(self, statements: list[Statement], into: list[Statement], depth: int) -> None:
        if depth > _MAX_DEPTH:
            what = f"way to make a barrier uniform that is nested over {_MAX_DEPTH} deep"
            raise lacks(what, "Move the barrier out of the branches and loops that differ between threads.")
        plain: list[Statement] = []
        for statement in statements:
            if statement not in self.holders:
                plain.append(statement)
            elif isinstance(statement, Run):
                plain = self._run(statement, plain, into)
            elif isinstance(statement, Repeat):
                self._guard(plain, into)
                plain = []
                self._loop(statement, into, depth + 1)
            else:
                self._arms(statement, plain, into, depth + 1)
                plain = []
        self._guard(plain, into)

    def _run(self, run: Run, plain: list[Statement], into: list[Statement]) -> list[Statement]:
        insts: list[Inst] = []
        for inst in run.insts:
            if not self._synchronizes(inst):
                insts.append(inst)
                continue
            self._guard([*plain, Run(insts)] if insts else plain, into)
            plain, insts = [], []
            made = self.routine.make(into, inst.op, inst.type, inst.operands)
            made.location = inst.location
            if inst.type is not None and inst.type.op != Op.TypeVoid:
                # An invocation that is waiting keeps its old result.
                inst.op, inst.operands = Op.Phi, []
                plain.append(Assign([(inst, made)]))
        return [*plain, Run(insts)] if insts else plain

    def _arms(self, statement: Statement, plain: list[Statement], into: list[Statement], depth: int) -> None:
        """Choose an arm to wait for, and then go through all of them."""
        arms = [inner.copy() for inner in statement.lists()]
        was_waiting, end = self.may_wait, self._code(statement, 0)
        for at, inner in enumerate(statement.lists()):
            inner[:] = [self._wait(self._code(statement, at + 1) if arms[at] else end)] if at else []
        self.may_wait = was_waiting
        self._guard([*plain, statement], into)
        self.may_wait = True
        for at, arm in enumerate(arms):
            if at and arm:
                self._guard([self._wait(end)], into)
                self._resume(into, self._code(statement, at + 1))
            self._list(arm, into, depth)
        self._resume(into, end)

    def _loop(self, loop: Repeat, into: list[Statement], depth: int) -> None:
        module, routine, made = self.module, self.routine, Repeat([])
        self.may_wait = True
        running = self._is_at(made.body, 0)
        needed = routine.make(made.body, Op.GroupAny, module.bool_type(), [module.u32(Scope.Workgroup), running])
        made.body.append(Branch(needed, [], [Jump(made)]))
        self._list(loop.body, made.body, depth)
        if (loop, 1) in self.codes:
            self._resume(made.body, self._code(loop, 1))
        ending: list[Statement] = (
            [] if loop.until is None else [Branch(loop.until, [loop.done, Jump(loop)], [loop.again])]
        )
        self._list(loop.continuing + ending, made.body, depth)
        into.append(made)
        self._resume(into, self._code(loop, 0))
