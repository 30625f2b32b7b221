"""The `msl-waves` pass. Metal's SIMD functions take no 64-bit type.

simd_shuffle(ulong x, lane)    ->    as_type<ulong>(simd_shuffle(as_type<uint2>(x), lane))
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import ALL_ONES, Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, GroupOperation
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_cross.variables import built_in

# Those that treat each bit alike, by the place of their value.
_BY_BITS: Final[dict[int, int]] = {
    **dict.fromkeys((Op.GroupNonUniformBroadcast, Op.GroupNonUniformBroadcastFirst, Op.GroupNonUniformAllEqual), 1),
    **dict.fromkeys((Op.GroupNonUniformShuffle, Op.GroupNonUniformShuffleXor), 1),
    **dict.fromkeys((Op.GroupNonUniformShuffleUp, Op.GroupNonUniformShuffleDown), 1),
    **dict.fromkeys((Op.GroupNonUniformQuadSwap, Op.GroupNonUniformQuadBroadcast), 1),
    **dict.fromkeys((Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformBitwiseXor), 2),
}
# Each with the operation for the low word, and the low word that never wins.
_EXTREMES: Final[dict[int, tuple[int, int]]] = {
    **dict.fromkeys((Op.GroupNonUniformSMin, Op.GroupNonUniformUMin), (Op.GroupNonUniformUMin, ALL_ONES)),
    **dict.fromkeys((Op.GroupNonUniformSMax, Op.GroupNonUniformUMax), (Op.GroupNonUniformUMax, 0)),
}
_SEEN: Final = OpSet([Op.GroupNonUniformIAdd, *_EXTREMES, *_BY_BITS])


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule, _SEEN)
    if job.config.options("msl").platform == "ios":
        rewrite(job.module, _count_votes, OpSet([Op.GroupNonUniformBallotBitCount]))


def _sum(code: Emitter, inst: Inst, value: Inst) -> Inst:
    """The low word is summed in halves, which cannot overflow. DXC makes even `WaveActiveSum(1)` 64 bits wide."""
    low, high = code.halves(value)
    parts = code.gather([code.mask(low, 0xFFFF), code.shift_down(low, 16), high])
    sums = code.emit(inst.op, parts.type, [*inst.operands[:2], parts])
    wide = code.module.int_type(64)
    terms = [code.convert(wide, code.component(sums, at)) for at in range(3)]
    middle, top = (code.binary(Op.ShiftLeftLogical, terms[at], code.splat(wide, 16 * at)) for at in (1, 2))
    return code.bitcast(value.result_type, code.binary(Op.IAdd, code.binary(Op.IAdd, terms[0], middle), top))


def _extreme(code: Emitter, inst: Inst, value: Inst) -> Inst:
    (low, high), (op, loser) = code.halves(value), _EXTREMES[inst.op]
    best = code.emit(inst.op, code.uint, [*inst.operands[:2], high])
    low = code.select(code.test(Op.IEqual, high, best), low, code.u32(loser))
    return code.bitcast(value.result_type, code.gather([code.emit(op, code.uint, [*inst.operands[:2], low]), best]))


def _count_votes(code: Emitter, inst: Inst) -> Inst | None:
    """spirv-cross's functions for it do not compile for iOS, where one word holds every lane."""
    votes = code.component(inst.ref(2), 0)
    if inst.literal(1) != GroupOperation.Reduce:
        lane = code.bitcast(code.uint, code.load(built_in(code.module, BuiltIn.SubgroupLocalInvocationId, code.uint)))
        first_left_out = code.binary(
            Op.ShiftLeftLogical, code.u32(1 + (inst.literal(1) == GroupOperation.InclusiveScan)), lane
        )
        votes = code.binary(Op.BitwiseAnd, votes, code.add(first_left_out, -1))
    return code.emit(Op.BitCount, inst.type, [votes])


def _rule(code: Emitter, inst: Inst) -> Inst | None:
    if inst.op == Op.GroupNonUniformIAdd or inst.op in _EXTREMES:
        if width_of(inst.result_type) != 64:
            return None
        values = [code.component(inst.ref(2), index) for index in range(length_of(inst.result_type))]
        return code.gather([(_extreme if inst.op in _EXTREMES else _sum)(code, inst, value) for value in values])
    at = _BY_BITS.get(inst.op)
    if at is None or width_of(inst.ref(at).result_type) != 64:
        return None
    value, pair, is_test = inst.ref(at), code.vector(code.uint, 2), inst.op == Op.GroupNonUniformAllEqual
    parts = []
    for index in range(length_of(value.result_type)):
        operands = inst.operands.copy()
        operands[at] = code.bitcast(pair, code.component(value, index))
        parts.append(code.emit(inst.op, code.bool if is_test else pair, operands))
    if is_test:
        return parts[0] if len(parts) == 1 else code.emit(Op.All, code.bool, [code.gather(parts)])
    return code.gather([code.bitcast(scalar_of(inst.result_type), part) for part in parts])
