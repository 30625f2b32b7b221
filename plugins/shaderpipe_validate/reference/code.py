"""Functions, made ready to run: each value has a register, and each instruction a step."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import operations, variables
from shaderpipe_validate.reference.coverage import is_comparison
from shaderpipe_validate.reference.instructions import Step, step_of
from shaderpipe_validate.reference.operations.table import Site, operation_name
from shaderpipe_validate.reference.schedule import Loop, schedule, side_blocks
from shaderpipe_validate.reference.values import UNSIGNED, Value, constant, dtype_of

# These do less where their result, or a part of it, is not used.
_SELECTIVE = (llvm.CALL, llvm.ATOMICRMW, llvm.CMPXCHG)
_ELECTIONS = ("WaveReadLaneFirst", "WaveIsFirstLane")


def evaluate(value: llvm.Value) -> Any:
    """A constant."""
    type = value.type
    if isinstance(value, llvm.Integer):
        return constant(value.value, dtype_of(type))
    if isinstance(value, llvm.Float):
        return Value(np.array([value.bits], UNSIGNED[type.width // 8]).view(dtype_of(type)))
    if isinstance(value, llvm.Global):
        return variables.Pointer(value)
    if isinstance(value, llvm.Aggregate):
        return tuple(map(evaluate, value.elements))
    if isinstance(value, llvm.Expression):
        inst = llvm.Instruction(type, value.opcode, value.operands)
        inst.predicate = value.predicate
        return step_of(Site(inst, exact=False, native=True, members=set()))(None, *map(evaluate, value.operands))
    if isinstance(value, llvm.Zero) and not variables.is_whole(type):
        return tuple(evaluate(llvm.Zero(part)) for _, part in variables.parts_of(type))
    return constant(0, dtype_of(type)) if isinstance(value, llvm.Zero) and type.width else variables.nothing(type)


class Edge(NamedTuple):
    place: int
    # The registers that the PHIs there take.
    arguments: list[int]
    leaves: tuple[Loop, ...]
    # Values that are used outside the loops that it leaves: each one's register, and the one that keeps it.
    saves: list[tuple[int, int]]


@dataclass
class Code:
    """A block."""

    phis: list[int] = field(default_factory=list)
    # A step, the register of its result, those of its operands, and the instruction. A call has its callee for a step.
    steps: list[tuple[Any, int, list[int], llvm.Instruction]] = field(default_factory=list)
    # Each comparison, the register of its answer, and those of its operands.
    comparisons: list[tuple[llvm.Instruction, int, list[int]]] = field(default_factory=list)
    selector: int = -1
    edges: list[Edge] = field(default_factory=list)


class Routine:
    """Every lane in a loop is in the same round of it, so a step may overwrite its register in all lanes. Only a value
    that is used after its loop needs a second register, which takes it lane by lane as they leave."""

    def __init__(self, function: llvm.Function, exact: bool, native: bool) -> None:
        self.function, self.exact, self.native = function, exact, native
        self.schedule = schedule(function)
        # What the registers start as: constants, and None.
        self.registers: list[Any] = []
        self._register: dict[Any, int] = {}
        self._kept: dict[llvm.Value, int] = {}
        self._escaping: dict[Loop | llvm.Block, list[tuple[int, int]]] = {}
        self._used: dict[llvm.Value, set[int]] = {}
        self._code: dict[llvm.Block, Code] = {}
        self.arguments = [self.register(each) for each in function.arguments]
        for block in self.schedule.place_of:
            for inst in block.instructions:
                for operand in inst.operands:
                    if isinstance(operand, llvm.Instruction) and operand.opcode in _SELECTIVE:
                        members = inst.indices[:1] if inst.opcode == llvm.EXTRACTVALUE else range(8)
                        self._used.setdefault(operand, set()).update(members)
                if inst.opcode == llvm.PHI:
                    for operand, source in zip(inst.operands, inst.targets, strict=True):
                        if source in self.schedule.place_of:
                            self._operand(operand, source)
                else:
                    for operand in inst.operands:
                        if isinstance(operand, llvm.Instruction) and operand.block != block.index:
                            self._operand(operand, block)
        # The loops that choose a lane in each round.
        self.waterfalls = {
            loops[-1]
            for block, loops in self.schedule.loops.items()
            if loops and any(inst.callee and operation_name(inst) in _ELECTIONS for inst in block.instructions)
        }
        self.exit = len(self.schedule.places)

    @functools.cached_property
    def side_blocks(self) -> set[llvm.Block]:
        return side_blocks(self.schedule)

    def register(self, value: llvm.Value) -> int:
        key = (value.type, value.value) if isinstance(value, llvm.Integer) else value
        if key not in self._register:
            self._register[key] = len(self.registers)
            self.registers.append(evaluate(value) if isinstance(value, llvm.Constant) else None)
        return self._register[key]

    def held(self, value: llvm.Value, user: llvm.Block) -> int | None:
        """The register in which a block finds a value that may be no operand of its own."""
        loops = self.schedule.loops[self.function.blocks[value.block]] if isinstance(value, llvm.Instruction) else ()
        return (self._register if not loops or loops[-1] in self.schedule.loops[user] else self._kept).get(value)

    def _operand(self, value: llvm.Value, user: llvm.Block) -> int:
        if not isinstance(value, llvm.Instruction) or value.block == user.index:
            return self.register(value)
        home = self.function.blocks[value.block]
        loops = self.schedule.loops[home]
        if not loops or (loops[-1] in self.schedule.loops[user] and not self.schedule.irreducible):
            return self.register(value)
        if value not in self._kept:
            self._kept[value] = len(self.registers)
            self.registers.append(None)
            owner = home if self.schedule.irreducible else loops[-1]
            self._escaping.setdefault(owner, []).append((self.register(value), self._kept[value]))
        return self._kept[value]

    def code(self, block: llvm.Block) -> Code:
        if block not in self._code:
            self._code[block] = code = Code()
            *body, last = block.instructions
            for inst in body:
                if inst.opcode == llvm.PHI:
                    code.phis.append(self.register(inst))
                else:
                    step, operands = self._step(inst)
                    code.steps.append((step, self.register(inst), [self._operand(x, block) for x in operands], inst))
                if is_comparison(inst):
                    code.comparisons.append((inst, *code.steps[-1][1:3]))
            taken = [self._operand(each, block) for each in last.operands]
            if last.opcode == llvm.RET:
                code.edges = [Edge(self.exit, taken, (), [])]
            else:
                code.selector = taken[0] if taken else -1
                code.edges = [self._edge(block, target) for target in last.targets]
        return self._code[block]

    def _step(self, inst: llvm.Instruction) -> tuple[Step | llvm.Function, list[llvm.Value]]:
        site = Site(inst, self.exact, self.native, self._used.get(inst, set()))
        if inst.callee is None:
            return step_of(site), inst.operands
        if inst.callee.blocks:
            return inst.callee, inst.operands
        if operations.is_ignored(inst.callee):
            return lambda _: None, []
        return functools.partial(operations.find(site), site), inst.operands[1:]

    def _edge(self, source: llvm.Block, target: llvm.Block) -> Edge:
        around, staying = self.schedule.loops[source], self.schedule.loops[target]
        is_back = bool(staying) and staying[-1].header is target and staying[-1] in around
        phis = (inst for inst in target.instructions if inst.opcode == llvm.PHI)
        arguments = [self._operand(phi.operands[phi.targets.index(source)], source) for phi in phis]
        leaves = tuple(loop for loop in around if loop not in staying)
        owners: list[Loop | llvm.Block] = [source, *leaves]
        saves = [each for owner in owners for each in self._escaping.get(owner, ())]
        return Edge(staying[-1].latch if is_back else self.schedule.place_of[target], arguments, leaves, saves)
