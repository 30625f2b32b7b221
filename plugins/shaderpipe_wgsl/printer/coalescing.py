"""Giving a PHI and the values that flow into it one variable, where no two of them are live at once.

    let next = i + 1u; if next == 8u { break; } i = next;    ->    i += 1u; if i == 8u { break; }

Sets of values are integers, with a bit for each.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe_wgsl.flow.statements import Assign, Branch, Choice, Jump, Leave, Repeat, Routine, Run, Statement
from shaderpipe_wgsl.printer.plan import Plan

# The work grows with the square of this.
_MAX_VALUES: Final = 8192


def coalesce(routine: Routine, plan: Plan) -> dict[Inst, Inst]:
    """For each value that shares a variable, the PHI that stands for it."""
    pairs = [pair for assign in plan.assigns for pair in assign.pairs]
    if not pairs or not routine.is_ssa or len(pairs) > _MAX_VALUES:
        return {}
    own = {inst for block in routine.function.blocks for inst in block.phis + block.body}
    pairs = [
        (phi, value) for phi, value in pairs if value in own and value not in plan.free and value not in plan.inlined
    ]
    bits: dict[Inst, int] = {}
    for phi, value in pairs:
        bits.setdefault(phi, 1 << len(bits))
        bits.setdefault(value, 1 << len(bits))
    clashes = _Liveness(routine, plan, bits).clashes
    groups = {value: [value] for value in bits}
    leaders = {value: value for value in bits}
    members = dict(bits)
    # The innermost first, as those copies would run most often.
    for phi, value in reversed(pairs):
        first, second = leaders[phi], leaders[value]
        if first is second or clashes[first] & members[second] or clashes[second] & members[first]:
            continue
        if second.op == Op.Phi and len(groups[second]) > len(groups[first]):
            first, second = second, first
        members[first] |= members[second]
        clashes[first] |= clashes[second]
        groups[first] += groups[second]
        for each in groups[second]:
            leaders[each] = first
            if each in plan.signed:
                plan.signed.add(first)
            if each in plan.counters:
                plan.counters.add(first)
    return {value: leader for value, leader in leaders.items() if len(groups[leader]) > 1}


class _Liveness:
    def __init__(self, routine: Routine, plan: Plan, bits: dict[Inst, int]) -> None:
        self.plan = plan
        self.bits = bits
        self.clashes = dict.fromkeys(bits, 0)
        # What is live after each loop and switch, at each loop's `continuing`, and at its start.
        self.after: dict[Statement, int] = {}
        self.continuing: dict[Statement, int] = {}
        self.starts: dict[Statement, int] = {}
        # What is read where each value without a name is written out.
        self.reads: dict[Inst, int] = {}
        self.changed = bool(bits)
        while self.changed:
            self.changed = False
            self._list(routine.body, 0)

    def _operands(self, inst: Inst) -> int:
        found = self.reads.get(inst)
        if found is None:
            found = 0
            for operand in inst.operands:
                if isinstance(operand, Inst):
                    found |= self._value(operand)
            self.reads[inst] = found
        return found

    def _value(self, value: Inst) -> int:
        if value in self.plan.inlined or value in self.plan.free:
            return self._operands(value)
        return self.bits.get(value, 0)

    def _list(self, statements: list[Statement], live: int) -> int:
        """From what is live after them to what is live before."""
        # Earlier instructions first, so that a long chain is not followed by recursion.
        for statement in statements:
            if isinstance(statement, Run) and statement.insts and statement.insts[-1] not in self.reads:
                for inst in statement.insts:
                    self._operands(inst)
        for statement in reversed(statements):
            if isinstance(statement, Run):
                live = self._run(statement, live)
            elif isinstance(statement, Assign):
                live = self._assign(statement, live)
            elif isinstance(statement, Branch):
                live = self._list(statement.then, live) | self._list(statement.otherwise, live)
                live |= self._value(statement.condition)
            elif isinstance(statement, Choice):
                self.after[statement], before = live, self._value(statement.selector)
                for arm in statement.arms:
                    before |= self._list(arm.body, live)
                live = before
            elif isinstance(statement, Repeat):
                live = self._repeat(statement, live)
            elif isinstance(statement, Jump):
                live = (self.continuing if statement.continues else self.after)[statement.target]
            elif isinstance(statement, Leave):
                live = 0 if statement.value is None else self._value(statement.value)
        return live

    def _run(self, run: Run, live: int) -> int:
        for inst in reversed(run.insts):
            if inst not in self.plan.inlined and inst not in self.plan.free:
                bit = self.bits.get(inst, 0)
                if bit:
                    live &= ~bit
                    self.clashes[inst] |= live
                live |= self._operands(inst)
        return live

    def _assign(self, assign: Assign, live: int) -> int:
        targets = reads = 0
        for target, value in assign.pairs:
            targets |= self.bits.get(target, 0)
            reads |= self._value(value)
        for target, value in assign.pairs:
            if target in self.bits:
                same = self.bits.get(value, 0) & ~targets
                self.clashes[target] |= (live | targets) & ~self.bits[target] & ~same
        return live & ~targets | reads

    def _repeat(self, loop: Repeat, live: int) -> int:
        self.after[loop] = live
        start = end = self.starts.get(loop, 0)
        if loop.until is not None:
            end = self._assign(loop.again, start) | self._assign(loop.done, live) | self._value(loop.until)
        self.continuing[loop] = self._list(loop.continuing, end)
        self.starts[loop] = start | self._list(loop.body, self.continuing[loop])
        self.changed = self.changed or self.starts[loop] != start
        return self.starts[loop]
