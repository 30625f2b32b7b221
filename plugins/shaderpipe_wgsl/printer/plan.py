"""Which values of a routine get a name.

A value that costs nothing, such as a pointer or a member of a uniform, is written out wherever it is used. One that
has a single use, with no control flow before that, is written there. The rest are named.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.effects import is_convergent, is_removable
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.spv import GLSL, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_wgsl.flow.statements import Assign, Branch, Choice, Leave, Repeat, Routine, Run, all_lists

_FREE: Final = OpSet(
    [Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject, Op.SampledImage, Op.Image, Op.CompositeExtract, Op.Undef]
)
_SIGNED: Final = OpSet(
    [Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual, Op.SDiv, Op.SRem, Op.SMod, Op.ConvertSToF]
)
_FIXED: Final = (StorageClass.Input, StorageClass.Uniform, StorageClass.UniformConstant)
_MAX_FREE_DEPTH: Final = 8


def changes_only_sign(inst: Inst) -> bool:
    if inst.op != Op.Bitcast and inst.op != Op.UConvert and inst.op != Op.SConvert:
        return False
    target, source = scalar_of(inst.result_type), scalar_of(inst.ref(0).result_type)
    return target.op == source.op == Op.TypeInt and width_of(target) == width_of(source)


class Plan:
    def __init__(self, routine: Routine, shared_loads: set[Inst]) -> None:
        # Those that are written at each use, with how many such lie under them.
        self.free: dict[Inst, int] = {}
        self.inlined: set[Inst] = set()
        # Those whose use is a statement of its own, and so may be longer.
        self.final: set[Inst] = set()
        # The integers that are better declared as i32.
        self.signed: set[Inst] = set()
        self.counters: set[Inst] = set()
        self.assigns: list[Assign] = []
        self._shared_loads = shared_loads
        self._used: set[Inst] = set()
        # The values of the straight run at hand that are not used yet.
        self._fresh: set[Inst] = set()
        lists = [each for root in [routine.body, *routine.parts.values()] for each in all_lists(root)]
        runs = [statement for statements in lists for statement in statements if isinstance(statement, Run)]
        for run in runs:
            for inst in run.insts:
                if self._is_free(inst):
                    base = inst.operands[0] if inst.operands else None
                    depth = self.free.get(base, 0) + 1 if isinstance(base, Inst) else 1
                    if depth <= _MAX_FREE_DEPTH or width_of(inst.result_type) == 0:
                        self.free[inst] = depth
        for statements in lists:
            self._fresh = set()
            for statement in statements:
                if isinstance(statement, Run):
                    self._run(statement)
                    continue
                if isinstance(statement, Assign):
                    self._assign(statement)
                elif isinstance(statement, Branch):
                    self._use(statement.condition)
                elif isinstance(statement, Choice):
                    self._use(statement.selector)
                elif isinstance(statement, Leave) and statement.value is not None:
                    self._use(statement.value)
                self._fresh = set()
                if isinstance(statement, Repeat) and statement.until is not None:
                    self._use(statement.until)
                    self._assign(statement.done)
                    self._assign(statement.again)
        for assign in self.assigns:
            for target, value in assign.pairs:
                if value.op == Op.IAdd and value.operands[0] is target and value.ref(1).op == Op.Constant:
                    self.counters.add(target)
                if value in self.signed:
                    self.signed.add(target)

    def is_used(self, inst: Inst) -> bool:
        return inst in self._used

    def _is_free(self, inst: Inst) -> bool:
        op = inst.op
        if op == Op.Load:
            pointer = inst.ref(0)
            storage = pointer.result_type.literal(0)
            if storage not in _FIXED or inst in self._shared_loads:
                return False
            while pointer.op != Op.Variable:
                if any([pointer.ref(at).op != Op.Constant for at in range(1, len(pointer.operands))]):
                    return False
                pointer = pointer.ref(0)
            return True
        if op == Op.VectorShuffle:
            return inst.operands[0] is inst.operands[1]
        return _FREE.has(op) or changes_only_sign(inst)

    def _run(self, run: Run) -> None:
        for inst in run.insts:
            if inst in self.free:
                continue
            op = inst.op
            is_signed = _SIGNED.has(op) or (op == Op.ExtInst and inst.literal(1) in (GLSL.SMin, GLSL.SMax, GLSL.SAbs))
            previous: Inst | None = None
            for operand in inst.operands:
                # The printer writes a scalar once, however many components it fills.
                if isinstance(operand, Inst) and not (operand is previous and _is_splat(inst)):
                    self._use(operand)
                    previous = operand
                    if is_signed:
                        self.signed.add(operand)
            if op == Op.Store or op == Op.ImageWrite:
                self.final.add(inst.ref(1 if op == Op.Store else 2))
            elif op == Op.ConvertFToS:
                self.signed.add(inst)
            if is_removable(inst) and not (inst.name or is_convergent(inst) or inst in self._shared_loads):
                self._fresh.add(inst)

    def _assign(self, assign: Assign) -> None:
        self.assigns.append(assign)
        for _, value in assign.pairs:
            self._use(value)

    def _use(self, value: Inst) -> None:
        if value in self.free:
            for at, operand in enumerate(value.operands):
                if isinstance(operand, Inst) and not (at and value.op == Op.VectorShuffle):
                    self._use(operand)
        elif value in self._fresh and value not in self._used:
            self.inlined.add(value)
            self._used.add(value)
        else:
            self.inlined.discard(value)
            self._used.add(value)


def _is_splat(inst: Inst) -> bool:
    if inst.op != Op.CompositeConstruct or inst.result_type.op != Op.TypeVector:
        return False
    return inst.operands.count(inst.operands[0]) == inst.result_type.literal(1)
