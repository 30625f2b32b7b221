"""The `msl-waves` pass. Metal's SIMD functions take no 64-bit type.

simd_shuffle(ulong x, lane)    ->    as_type<ulong>(simd_shuffle(as_type<uint2>(x), lane))
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, Decoration, GroupOperation, StorageClass
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_cross.variables import add_variable

# Those that treat each bit alike, by the place of their value.
_BY_BITS: dict[int, int] = {
    **dict.fromkeys((Op.GroupNonUniformBroadcast, Op.GroupNonUniformBroadcastFirst, Op.GroupNonUniformAllEqual), 1),
    **dict.fromkeys((Op.GroupNonUniformShuffle, Op.GroupNonUniformShuffleXor), 1),
    **dict.fromkeys((Op.GroupNonUniformShuffleUp, Op.GroupNonUniformShuffleDown), 1),
    **dict.fromkeys((Op.GroupNonUniformQuadSwap, Op.GroupNonUniformQuadBroadcast), 1),
    **dict.fromkeys((Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformBitwiseXor), 2),
}


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule)
    if job.config.options("msl").platform == "ios":
        rewrite(job.module, _count_votes)


def _count_votes(code: Emitter, inst: Inst) -> Inst | None:
    """spirv-cross's functions for it do not compile for iOS, where one word holds every lane."""
    if inst.op != Op.GroupNonUniformBallotBitCount:
        return None
    votes = code.component(inst.ref(2), 0)
    if inst.literal(1) != GroupOperation.Reduce:
        lane = code.bitcast(code.uint, code.load(_lane(code.module)))
        first_left_out = code.binary(
            Op.ShiftLeftLogical, code.u32(1 + (inst.literal(1) == GroupOperation.InclusiveScan)), lane
        )
        votes = code.binary(Op.BitwiseAnd, votes, code.add(first_left_out, -1))
    return code.emit(Op.BitCount, inst.type, [votes])


def _lane(module: Module) -> Inst:
    for inst in module.globals:
        if inst.op == Op.Variable and inst.decoration(Decoration.BuiltIn) == BuiltIn.SubgroupLocalInvocationId:
            return inst
    variable = add_variable(module, StorageClass.Input, module.int_type(), "")
    variable.decorate(Decoration.BuiltIn, BuiltIn.SubgroupLocalInvocationId)
    return variable


def _rule(code: Emitter, inst: Inst) -> Inst | None:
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
