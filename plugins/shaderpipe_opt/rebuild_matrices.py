"""The `rebuild-matrices` pass: the multiply-adds that DXC makes of `mul` become a matrix product again.

    x = fma(m[1].x, v.y, m[0].x * v.x)
    y = fma(m[1].y, v.y, m[0].y * v.x)    ->    p = m * v; x = p.x; y = p.y

A driver may sum a product in any order, so precise code stays as it is. What an invariant output is computed from
keeps its multiply-adds, on whole columns: two shaders that draw one mesh must agree on its positions, even if only one
of them declares a matrix.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.ir.core import Block, Function, Inst, Operand
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.module import Module
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, ExecutionMode, Op
from shaderpipe.job import Job
from shaderpipe_opt.matrix_sums import Entry, Sum, sum_at
from shaderpipe_opt.scope import functions_of
from shaderpipe_opt.sources import invariant_values

_ENDS: Final = OpSet([Op.ExtInst, Op.FAdd])


def run(job: Job, options: None) -> None:
    module, functions = job.module, functions_of(job.module)
    if not functions or not any([type.op == Op.TypeMatrix for type in module.globals]):
        return
    for entry in module.entry_points:
        if entry.function.mode(ExecutionMode.SignedZeroInfNanPreserve) is not None:
            return
    products = _Products(module, functions)
    if products.sums:
        rewrite(module, products.rule, _ENDS)
        for function in functions:
            remove_dead(function)


class _Products:
    def __init__(self, module: Module, functions: list[Function]) -> None:
        self.module = module
        self.sums: dict[Inst, Sum] = {}
        self._functions = functions
        self._invariant: set[Inst] | None = None
        for function in functions:
            for block in function.blocks:
                self._find(block)

    def _find(self, block: Block) -> None:
        """Backwards, so that each chain is taken whole."""
        lanes: dict[tuple[object, ...], list[int]] = {}
        inner: set[Inst] = set()
        for inst in reversed(block.body):
            if not _ENDS.has(inst.op):
                continue
            found = None if inst in inner else sum_at(self.module, inst)
            if found is not None:
                self.sums[inst] = found
                if self._invariant is None:
                    self._invariant = invariant_values(self.module, self._functions)
                found.is_invariant = inst in self._invariant
                key = (found.down_column, found.is_invariant, found.ends_in_one, *found.first.path, *found.weights)
                found.lanes = lanes.setdefault(key, [])
                if found.lane not in found.lanes:
                    found.lanes.append(found.lane)
                    found.lanes.sort()
            if found is not None or inst in inner:
                inner.update([inst.ref(4)] if inst.op == Op.ExtInst else [inst.ref(0), inst.ref(1)])

    def rule(self, emitter: Emitter, inst: Inst) -> Inst | None:
        found = self.sums.get(inst)
        if found is None:
            return None
        if len(found.lanes) == 1:
            if found.is_invariant or not found.down_column:
                return None
            column = _column(emitter, found.first, found.lane, list(range(len(found.weights))))
            return emitter.once(Op.Dot, emitter.float, [column, emitter.gather(found.weights)])
        type = emitter.vector(emitter.float, len(found.lanes))
        if found.is_invariant:
            product = _multiply_adds(emitter, found, type)
        elif found.down_column:
            product = emitter.once(Op.VectorTimesMatrix, type, [emitter.gather(found.weights), _matrix(emitter, found)])
        else:
            product = emitter.once(Op.MatrixTimesVector, type, [_matrix(emitter, found), emitter.gather(found.weights)])
        return emitter.component(product, found.lanes.index(found.lane))


def _multiply_adds(emitter: Emitter, found: Sum, type: Inst) -> Inst:
    steps = range(len(found.weights))
    if found.down_column:
        turned_type = emitter.module.intern(Op.TypeMatrix, None, [type, len(steps)])
        turned = emitter.once(Op.Transpose, turned_type, [_matrix(emitter, found)])
        columns = [emitter.once(Op.CompositeExtract, type, [turned, step]) for step in steps]
    else:
        columns = [_column(emitter, found.first, step, found.lanes) for step in steps]
    total = emitter.once(Op.VectorTimesScalar, type, [columns[0], found.weights[0]])
    for step in range(1, len(steps)):
        if found.ends_in_one and step == len(steps) - 1:
            return emitter.once(Op.FAdd, type, [total, columns[step]])
        weight = emitter.gather([found.weights[step]] * len(found.lanes))
        functions = emitter.module.import_set("GLSL.std.450")
        total = emitter.once(Op.ExtInst, type, [functions, GLSL.Fma, columns[step], weight, total])
    return total


def _matrix(emitter: Emitter, found: Sum) -> Inst:
    """Only the entries that the sums use: any other may lie outside the buffer, or be NaN."""
    declared, steps = found.first.matrix, list(range(len(found.weights)))
    columns, rows = (found.lanes, steps) if found.down_column else (steps, found.lanes)
    if len(columns) == declared.literal(1) and len(rows) == declared.ref(0).literal(1):
        return _load(emitter, declared, found.first.path)
    parts: list[Operand] = [_column(emitter, found.first, column, rows) for column in columns]
    type = emitter.module.intern(Op.TypeMatrix, None, [emitter.vector(emitter.float, len(rows)), len(columns)])
    return emitter.once(Op.CompositeConstruct, type, parts)


def _load(emitter: Emitter, type: Inst, path: list[Operand]) -> Inst:
    steps = [step for step in path if isinstance(step, Inst)]
    return emitter.load_fixed(emitter.chain(type, steps[0], steps[1:]))


def _column(emitter: Emitter, entry: Entry, column: int, rows: list[int]) -> Inst:
    whole = _load(emitter, entry.matrix.ref(0), [*entry.path, emitter.u32(column)])
    return emitter.gather([emitter.component(whole, row) for row in rows])
