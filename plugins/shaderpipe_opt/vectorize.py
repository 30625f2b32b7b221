"""The `vectorize` pass: like operations on the components of vectors become one operation again.

    x = a.x * s + b.x
    y = a.y * s + b.y    ->    f(a * s + b)
    f(vec2(x, y))

Each lane keeps its operations and their order. What may decide whether a barrier is reached stays scalar: WGSL
and MSL need to know that all threads agree on it, and a vector varies if any of its lanes does.
"""

from __future__ import annotations

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.errors import InternalError
from shaderpipe.ir.core import Block, Function, Inst, Operand
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_opt.bundles import Bundle, Column, wanted_column, worthwhile
from shaderpipe_opt.packs import Homes, Pack, Packs, first_value, is_constant
from shaderpipe_opt.scope import functions_of
from shaderpipe_opt.sources import steering_values


def run(job: Job, options: None) -> None:
    functions = functions_of(job.module)
    steering = steering_values(job.module, functions)
    for function in functions:
        packs = Packs(function.blocks, steering)
        bundles = worthwhile(function, packs) if packs.found else []
        if bundles:
            _Rebuilding(job.module, function, packs.home, bundles).run()


def _vector_of(pack: Pack) -> Inst:
    if pack.vector is None:
        raise InternalError("a pack that was dropped is used")
    return pack.vector


class _Rebuilding:
    """Each member becomes a component of its vector, where it stands. Those that nothing needs then go."""

    def __init__(self, module: Module, function: Function, home: Homes, bundles: list[Bundle]) -> None:
        self.function = function
        self.home = home
        self.bundles = bundles
        self.emitter = Emitter(module, function, function.blocks[0])
        self.replaced: dict[Inst, Inst] = {}
        # By its earliest member, which is where it is computed.
        self.waiting: dict[Pack, Bundle] = {}
        for bundle in bundles:
            pack, first = bundle.pack, bundle.pack.members[0]
            pack.vector = Inst(first.op, module.vector_type(first.result_type, len(pack.members)), [])
            self.waiting[pack] = bundle

    def run(self) -> None:
        for block in self.function.blocks:
            self._rebuild(block)
        for bundle in self.bundles:
            if _vector_of(bundle.pack).op == Op.Phi:
                self._fill_phi(bundle)
        for bundle in self.bundles:
            vector = _vector_of(bundle.pack)
            for lane, member in enumerate(bundle.pack.members):
                member.op, member.operands = Op.CompositeExtract, [vector, lane]
        self.function.replace_uses(self.replaced)
        remove_dead(self.function)

    def _rebuild(self, block: Block) -> None:
        self.emitter.enter(block)
        phis, body = block.phis, block.body
        block.phis, block.body = [], []
        for inst in phis:
            pack = self.home.get(inst)
            if pack is None or pack.vector is None:
                block.phis.append(inst)
                continue
            if self.waiting.pop(pack, None) is not None:
                block.phis.append(pack.vector)
            block.body.append(inst)
        for inst in body:
            start = len(block.body)
            pack = self.home.get(inst)
            if pack is None:
                column = wanted_column(inst, self.home)
                if column is not None:
                    self.replaced[inst] = self._gather(column)
            elif pack.members and pack in self.waiting:
                block.body.append(self._fill(self.waiting.pop(pack)))
            for index in range(start, len(block.body)):
                block.body[index].location = inst.location
            block.body.append(inst)

    def _fill(self, bundle: Bundle) -> Inst:
        first, vector = bundle.pack.members[0], _vector_of(bundle.pack)
        vector.operands = first.operands[: first_value(first)]
        for column in bundle.columns:
            vector.operands.append(self._gather(column))
        if bundle.factor is not None:
            vector.op = Op.VectorTimesScalar
            vector.operands.append(bundle.factor)
        return vector

    def _fill_phi(self, bundle: Bundle) -> None:
        first, vector = bundle.pack.members[0], _vector_of(bundle.pack)
        for index, column in enumerate(bundle.columns):
            source = first.label(2 * index + 1)
            self.emitter.enter(source)
            vector.operands += [self._gather(column), source]

    def _gather(self, column: Column) -> Inst:
        module, values, source = self.emitter.module, column.values, column.source
        if source is not None and column.is_whole(source):
            return _vector_of(source)
        scalar = values[0].result_type
        type = module.vector_type(scalar, len(values))
        if source is not None:
            operands: list[Operand] = [_vector_of(source), _vector_of(source), *column.lanes(source)]
            return self.emitter.once(Op.VectorShuffle, type, operands)
        if all([value.op == Op.Undef for value in values]):
            return module.undef(type)
        if all([is_constant(value) for value in values]):
            return module.composite(type, [module.constant(scalar, 0) if v.op == Op.Undef else v for v in values])
        return self.emitter.once(Op.CompositeConstruct, type, [value for value in values])
