"""Running a function, gotos and all. A lane whose branch is in doubt goes both ways, until they meet."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import integers
from shaderpipe_validate.reference.code import Code, Edge, Routine
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.model import StepLimitError
from shaderpipe_validate.reference.schedule import Loop
from shaderpipe_validate.reference.values import Value, constant, greatest, least, merge

# How often a lane may go round a loop that it may have left.
_ROUNDS_IN_DOUBT = 100


class Activation:
    def __init__(self, machine: Machine, routines: Callable[[llvm.Function], Routine], function: llvm.Function) -> None:
        self.machine, self.routines, self.routine = machine, routines, routines(function)
        self.registers: list[Any] = []
        # By place: the lanes that wait there, and the values of its PHIs.
        self.waiting: dict[int, tuple[Any, list[Any]]] = {}
        # The lanes that have left each running loop while in doubt, and the rounds that it has made since.
        self.left: dict[Loop, Any] = {}
        self.rounds: dict[Loop, int] = {}

    def run(self, *arguments: Any) -> Any:
        machine, routine, waiting = self.machine, self.routine, self.waiting
        self.registers = list(routine.registers)
        for register, argument in zip(routine.arguments, arguments, strict=True):
            self.registers[register] = argument
        callers = machine.mask
        waiting[0] = callers, []
        while waiting and (at := min(waiting)) != routine.exit:
            place = routine.schedule.places[at]
            machine.mask, phis = waiting.pop(at)
            if isinstance(place, Loop):
                self._go_round(place)
                place = place.header
            elif self.left and (loops := routine.schedule.loops[place]) and loops[-1].header is place:
                self.left.pop(loops[-1], None)
                self.rounds.pop(loops[-1], None)
            self._run_block(place, phis)
        machine.mask = callers
        results = waiting[routine.exit][1] if waiting else []
        return results[0] if results else None

    def _go_round(self, loop: Loop) -> None:
        machine = self.machine
        if machine.run.freedom.drops_helpers and machine.helper is not None:
            is_parted = ~(machine.mask & ~machine.unsure)[machine.quads].all(1)
            dropped = machine.mask & is_parted & (machine.helper | machine.maybe_helper | machine.may_help)
            machine.dropped = dropped if machine.dropped is None else dropped | machine.dropped
        if loop in self.left and (self.left[loop] & self.machine.mask).any():
            self.rounds[loop] = self.rounds.get(loop, 0) + 1
            if self.rounds[loop] > _ROUNDS_IN_DOUBT:
                raise StepLimitError("with these inputs, it is in doubt whether a loop ends", self.machine.run.result)

    def _run_block(self, block: llvm.Block, phis: list[Any]) -> None:
        machine, registers, code = self.machine, self.registers, self.routine.code(block)
        registers += self.routine.registers[len(registers) :]
        result = machine.run.result
        result.steps += len(block.instructions)
        result.jumps += 1
        if result.steps > machine.run.freedom.steps:
            raise StepLimitError("a loop did not end", result)
        if machine.ways is None or (machine.mask & ~machine.unsure).any():
            result.reached.add((self.routine.function.name, block.index))
        machine.value_of = value_of = functools.partial(self._value_of, block)
        machine.aside = machine.waves is not None and block in self.routine.side_blocks
        for register, value in zip(code.phis, phis, strict=True):
            registers[register] = value
        for step, register, operands, machine.site in code.steps:
            if type(step) is llvm.Function:
                callee = Activation(machine, self.routines, step)
                registers[register] = callee.run(*[registers[each] for each in operands])
                machine.value_of = value_of
            else:
                registers[register] = step(machine, *[registers[each] for each in operands])
        for inst, register, operands in code.comparisons:
            machine.note_operands(inst, [registers[each] for each in operands])
            machine.take((inst, 0), machine.mask & ~greatest(registers[register]))
            machine.take((inst, 1), machine.mask & least(registers[register]))
        for edge, lanes in self._branch(block, code):
            self._follow(block, edge, lanes)

    def _value_of(self, block: llvm.Block, value: llvm.Value) -> Any:
        register = self.routine.held(value, block)
        return None if register is None else self.registers[register]

    def _branch(self, block: llvm.Block, code: Code) -> list[tuple[Edge, Any]]:
        machine, mask = self.machine, self.machine.mask
        if code.selector < 0:
            if not code.edges and machine.ways is not None:
                machine.ways = machine.ways - mask
            return [(edge, mask) for edge in code.edges]
        selector, last = self.registers[code.selector], block.instructions[-1]
        if last.opcode == llvm.BR:
            ways = [mask & greatest(selector), mask & ~least(selector)]
        else:
            ways = _cases(selector, last.indices, mask)
            machine.note_operands(last, [selector])
        if selector.doubt is not None and (extra := np.sum(ways, 0) - mask).any():
            machine.run.explain("a branch on a value that is in doubt")
            machine.ways = extra + (1 if machine.ways is None else machine.ways)
        taken = [(at, lanes) for at, lanes in enumerate(ways) if np.count_nonzero(lanes)]
        for at, lanes in taken if len(ways) > 1 else ():
            machine.take((last, at), lanes)
        return [(code.edges[at], lanes) for at, lanes in taken]

    def _follow(self, block: llvm.Block, edge: Edge, lanes: Any) -> None:
        machine, registers = self.machine, self.registers
        if machine.may_scatter and not self.routine.waterfalls.isdisjoint(edge.leaves):
            machine.scattered |= lanes
        again = None
        if machine.ways is not None:
            in_doubt = lanes & (machine.ways > 1)
            earlier = [self.left[loop] for loop in self.routine.schedule.loops[block] if loop in self.left]
            again = in_doubt if self.routine.schedule.irreducible else in_doubt & np.any(earlier, 0)
            for loop in edge.leaves:
                self.left[loop] = self.left.get(loop, False) | in_doubt
        for source, keeper in edge.saves:
            registers[keeper] = merge(lanes, registers[source], registers[keeper], again)
        values = [registers[each] for each in edge.arguments]
        if edge.place in self.waiting:
            others, theirs = self.waiting[edge.place]
            twice = None
            if machine.ways is not None:
                twice = lanes & others
                machine.ways = machine.ways - twice
            values = [merge(lanes, own, other, twice) for own, other in zip(values, theirs, strict=True)]
            lanes = lanes | others
        self.waiting[edge.place] = lanes, values
        if machine.ways is not None and machine.ways.max() <= 1:
            machine.ways = None


def _cases(selector: Value, cases: list[int], mask: Any) -> list[Any]:
    """The lanes that may take the default, and each case."""
    ways = [mask & greatest(integers.equal(selector, constant(case, selector.data.dtype))) for case in cases]
    choices = 1 if selector.doubt is None else 2.0 ** np.bitwise_count(selector.doubt)
    return [mask & (np.sum(ways, 0) < choices), *ways]
