"""Wave and quad operations.

Direct3D keeps a pixel shader's helper lanes out of wave operations, and Vulkan may let them in. So they vote
neither way, add the identity to a reduction, and are never the first lane.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import BuiltIn, Capability, GroupOperation, Op, Scope
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import QUAD_STAGES, Operation, number_of
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed

# Name: the instruction for floats, signed integers, unsigned integers and booleans.
_REDUCTIONS: Final[dict[str, list[int]]] = {
    "sum": [Op.GroupNonUniformFAdd, Op.GroupNonUniformIAdd, Op.GroupNonUniformIAdd, Op.GroupNonUniformLogicalOr],
    "product": [Op.GroupNonUniformFMul, Op.GroupNonUniformIMul, Op.GroupNonUniformIMul, Op.GroupNonUniformLogicalAnd],
    "min": [Op.GroupNonUniformFMin, Op.GroupNonUniformSMin, Op.GroupNonUniformUMin, Op.GroupNonUniformLogicalAnd],
    "max": [Op.GroupNonUniformFMax, Op.GroupNonUniformSMax, Op.GroupNonUniformUMax, Op.GroupNonUniformLogicalOr],
    "and": [Op.Nop, Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformLogicalAnd],
    "or": [Op.Nop, Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformLogicalOr],
    "xor": [Op.Nop, Op.GroupNonUniformBitwiseXor, Op.GroupNonUniformBitwiseXor, Op.GroupNonUniformLogicalXor],
}
# By DXIL's WaveOpKind, WaveBitOpKind and WaveMultiPrefixOpKind.
_ARITHMETIC_KINDS: Final = ["sum", "product", "min", "max"]
_BIT_KINDS: Final = ["and", "or", "xor"]
_PARTITIONED_KINDS: Final = ["sum", "and", "or", "xor", "product"]
_ANY: Final = "hfdbwil"
QUAD_USERS: Final = ["QuadReadLaneAt", "QuadOp", "QuadVote"]


def _group(emitter: Emitter, op: int, type: Inst, *operands: Inst | int) -> Inst:
    return emitter.emit(op, type, [emitter.u32(Scope.Subgroup), *operands])


def _ballot(emitter: Emitter, condition: Inst) -> Inst:
    return _group(emitter, Op.GroupNonUniformBallot, emitter.vector(emitter.uint, 4), condition)


def _excludes_helpers(context: Context) -> bool:
    return context.shader.stage == "pixel" and "waveops-include-helper-lanes" not in context.shader.attributes


def _counted(context: Context, condition: Inst) -> Inst:
    """False in a lane that takes no part."""
    if not _excludes_helpers(context):
        return condition
    live = context.negate(context.is_helper())
    return live if condition.op == Op.ConstantTrue else context.binary(Op.LogicalAnd, condition, live)


def _lane(context: Context) -> Inst:
    context.module.require(Capability.GroupNonUniform)
    return context.read_builtin(BuiltIn.SubgroupLocalInvocationId, context.uint)


def _first_lane(context: Context) -> Inst:
    """The first lane that is no helper. Where only helpers are left it is one of them, so that loops end."""
    live = _counted(context, context.module.boolean(True))
    none = context.negate(_group(context, Op.GroupNonUniformAny, context.bool, live))
    candidates = _ballot(context, context.binary(Op.LogicalOr, live, none))
    return _group(context, Op.GroupNonUniformBallotFindLSB, context.uint, candidates)


def _is_first(context: Context, call: llvm.Instruction) -> Inst:
    if _excludes_helpers(context):
        return context.test(Op.IEqual, _first_lane(context), _lane(context))
    return _group(context, Op.GroupNonUniformElect, context.bool)


def _lane_index(context: Context, call: llvm.Instruction) -> Inst:
    return _lane(context)


def _lane_count(context: Context, call: llvm.Instruction) -> Inst:
    context.module.require(Capability.GroupNonUniform)
    return context.read_builtin(BuiltIn.SubgroupSize, context.uint)


def _any(context: Context, call: llvm.Instruction) -> Inst:
    return _group(context, Op.GroupNonUniformAny, context.bool, _counted(context, context.argument(call, 1)))


def _holds_in_all(context: Context, condition: Inst) -> Inst:
    if _excludes_helpers(context):
        condition = context.binary(Op.LogicalOr, condition, context.is_helper())
    return _group(context, Op.GroupNonUniformAll, context.bool, condition)


def _all(context: Context, call: llvm.Instruction) -> Inst:
    return _holds_in_all(context, context.argument(call, 1))


def _first_value(context: Context, value: Inst) -> Inst:
    if _excludes_helpers(context):
        return _group(context, Op.GroupNonUniformShuffle, value.result_type, value, _first_lane(context))
    return _group(context, Op.GroupNonUniformBroadcastFirst, value.result_type, value)


def _equal(emitter: Emitter, left: Inst, right: Inst) -> Inst:
    kind = scalar_of(left.result_type).op
    op = Op.FOrdEqual if kind == Op.TypeFloat else Op.LogicalEqual if kind == Op.TypeBool else Op.IEqual
    equal = emitter.test(op, left, right)
    return equal if length_of(left.result_type) == 1 else emitter.emit(Op.All, emitter.bool, [equal])


def _all_equal(context: Context, call: llvm.Instruction) -> Inst:
    value = _operand(context, call, False)
    if _excludes_helpers(context):
        return _holds_in_all(context, _equal(context, value, _first_value(context, value)))
    return _group(context, Op.GroupNonUniformAllEqual, context.bool, value)


def _operand(context: Context, call: llvm.Instruction, signed: bool) -> Inst:
    value = context.extended(call.operands[1], signed)
    if width_of(value.result_type) in (16, 64) and value.type is not context.module.float_type(64):
        context.features.append("shaderSubgroupExtendedTypes")
    return value


def _active_ballot(context: Context, call: llvm.Instruction) -> None:
    context.set_parts(call, context.spread(call, _ballot(context, _counted(context, context.argument(call, 1))), 4))


def _count_bits(context: Context, call: llvm.Instruction) -> Inst:
    how = GroupOperation.Reduce if NAMES[number_of(call)] == "WaveAllBitCount" else GroupOperation.ExclusiveScan
    votes = _ballot(context, _counted(context, context.argument(call, 1)))
    return _group(context, Op.GroupNonUniformBallotBitCount, context.uint, how, votes)


def _read_first(context: Context, call: llvm.Instruction) -> Inst:
    return _first_value(context, _operand(context, call, False))


def _read_at(context: Context, call: llvm.Instruction) -> Inst:
    value, lane = _operand(context, call, False), context.argument(call, 2)
    op = Op.GroupNonUniformShuffle if constant_bits(lane) is None else Op.GroupNonUniformBroadcast
    return _group(context, op, value.result_type, value, lane)


def _identity(context: Context, kind: str, type: Inst, signed: bool) -> Inst:
    if type.op == Op.TypeFloat:
        number = {"product": 1.0, "min": float("inf"), "max": float("-inf")}.get(kind, 0.0)
        return context.module.float_constant(type, number)
    top = 1 << (width_of(type) - 1) if signed and type is not context.bool else 0
    return context.splat(type, {"product": 1, "and": -1, "min": top - 1, "max": top}.get(kind, 0))


def _reduction(kind: str, type: Inst, signed: bool) -> int:
    op = _REDUCTIONS[kind][0 if type.op == Op.TypeFloat else 3 if type.op == Op.TypeBool else 1 if signed else 2]
    if op == Op.Nop:
        raise malformed(f"a wave's bitwise {kind} of floats")
    return op


def _contribution(context: Context, value: Inst, identity: Inst) -> Inst:
    return context.select(context.is_helper(), identity, value) if _excludes_helpers(context) else value


def _reduce(context: Context, call: llvm.Instruction) -> Inst:
    name = NAMES[number_of(call)]
    kinds = _BIT_KINDS if name == "WaveActiveBit" else _ARITHMETIC_KINDS
    kind = kinds[context.immediate(call, 2, len(kinds))]
    signed = name != "WaveActiveBit" and context.immediate(call, 3, 2) == 0
    value = _operand(context, call, signed)
    type = value.result_type
    value = _contribution(context, value, _identity(context, kind, type, signed))
    how = GroupOperation.ExclusiveScan if name == "WavePrefixOp" else GroupOperation.Reduce
    context.module.require(Capability.GroupNonUniformArithmetic)
    return _group(context, _reduction(kind, type, signed), type, how, value)


def _by_partition(context: Context, name: str, key: Inst, value: Inst, op: int, identity: Inst) -> Function:
    """A function of a key and a value that serves, in turn, each set of lanes with one key.

    All the lanes that are left do the work together, so the result does not depend on where lanes reconverge.
    With OpNop, the result is the set's mask; else it is the set's prefix by `op`.
    """
    function = context.helpers.get(name)
    if function is None:
        type = context.vector(context.uint, 4) if op == Op.Nop else value.result_type
        emitter = start_function(context.module, name, type, [key.result_type, value.result_type])
        function = context.helpers[name] = emitter.function
        own_key, own_value = function.parameters
        loop, done = function.add_block(), function.add_block()
        emitter.block.branch(loop)
        emitter.enter(loop)
        served = _equal(emitter, own_key, _group(emitter, Op.GroupNonUniformBroadcastFirst, key.result_type, own_key))
        share = emitter.select(served, own_value, identity)
        result = (
            _ballot(emitter, share) if op == Op.Nop else _group(emitter, op, type, GroupOperation.ExclusiveScan, share)
        )
        loop.branch_if(served, done, loop)
        finish(done, result)
    return function


def _match(context: Context, call: llvm.Instruction) -> None:
    key = _operand(context, call, False)
    width = width_of(key.result_type)
    if width > 1:
        # By bits: a NaN is equal to nothing, and its lane would never be served.
        key = context.bitcast(context.module.int_type(width), key)
    live = _counted(context, context.module.boolean(True))
    function = _by_partition(context, f"wave_match_{width}", key, live, Op.Nop, context.module.boolean(False))
    context.set_parts(call, context.spread(call, context.call(function, [key, live]), 4))


def _partition(context: Context, call: llvm.Instruction) -> Inst:
    active = _ballot(context, _counted(context, context.module.boolean(True)))
    return context.binary(Op.BitwiseAnd, context.gather(context.arguments(call, 2, 4)), active)


def _partitioned_prefix(context: Context, call: llvm.Instruction) -> Inst:
    kind = _PARTITIONED_KINDS[context.immediate(call, 6, len(_PARTITIONED_KINDS))]
    value, mask = _operand(context, call, False), _partition(context, call)
    identity = _identity(context, kind, value.result_type, False)
    context.module.require(Capability.GroupNonUniformArithmetic)
    op = _reduction(kind, value.result_type, False)
    function = _by_partition(context, f"wave_prefix_{kind}_{call.type}", mask, value, op, identity)
    return context.call(function, [mask, _contribution(context, value, identity)])


def _partitioned_count(context: Context, call: llvm.Instruction) -> Inst:
    votes = context.binary(Op.BitwiseAnd, _ballot(context, context.argument(call, 1)), _partition(context, call))
    below = context.read_builtin(BuiltIn.SubgroupLtMask, votes.result_type)
    counts = context.emit(Op.BitCount, votes.type, [context.binary(Op.BitwiseAnd, votes, below)])
    total = context.u32(0)
    for index in range(4):
        total = context.sum(total, context.component(counts, index))
    return total


def _swap(context: Context, value: Inst, direction: int) -> Inst:
    return _group(context, Op.GroupNonUniformQuadSwap, value.result_type, value, context.u32(direction))


def _quad_read(context: Context, call: llvm.Instruction) -> Inst:
    value, lane = _operand(context, call, False), context.mask(context.argument(call, 2), 3)
    if constant_bits(lane) is not None:
        return _group(context, Op.GroupNonUniformQuadBroadcast, value.result_type, value, lane)
    # Before SPIR-V 1.5 a broadcast needs a constant, and after it a uniform index.
    source = context.binary(Op.BitwiseOr, context.mask(_lane(context), 0xFFFFFFFC), lane)
    return _group(context, Op.GroupNonUniformShuffle, value.result_type, value, source)


def _quad_across(context: Context, call: llvm.Instruction) -> Inst:
    return _swap(context, _operand(context, call, False), context.immediate(call, 2, 3))


def _quad_vote(context: Context, call: llvm.Instruction) -> Inst:
    op, vote = Op.LogicalAnd if context.immediate(call, 2, 2) else Op.LogicalOr, context.argument(call, 1)
    for direction in range(2):
        vote = context.binary(op, vote, _swap(context, vote, direction))
    return vote


def _is_helper(context: Context, call: llvm.Instruction) -> Inst:
    return context.is_helper()


OPERATIONS: Final[list[Operation]] = [
    Operation("WaveIsFirstLane", "b:", _is_first),
    Operation("WaveGetLaneIndex", "i:", _lane_index),
    Operation("WaveGetLaneCount", "i:", _lane_count),
    Operation("WaveAnyTrue", "b:b", _any),
    Operation("WaveAllTrue", "b:b", _all),
    Operation("WaveActiveAllEqual", "b:o", _all_equal, _ANY),
    Operation("WaveActiveBallot", "iiii:b", _active_ballot),
    Operation("WaveReadLaneAt", "o:oi", _read_at, _ANY),
    Operation("WaveReadLaneFirst", "o:o", _read_first, _ANY),
    Operation("WaveActiveOp", "o:occ", _reduce, _ANY),
    Operation("WaveActiveBit", "o:oc", _reduce, "bwil"),
    Operation("WavePrefixOp", "o:occ", _reduce, _ANY),
    Operation("WaveAllBitCount", "i:b", _count_bits),
    Operation("WavePrefixBitCount", "i:b", _count_bits),
    Operation("WaveMatch", "iiii:o", _match, _ANY),
    Operation("WaveMultiPrefixOp", "o:oiiiicc", _partitioned_prefix, _ANY),
    Operation("WaveMultiPrefixBitCount", "i:biiii", _partitioned_count),
    Operation("QuadReadLaneAt", "o:oi", _quad_read, _ANY, QUAD_STAGES),
    Operation("QuadOp", "o:oc", _quad_across, _ANY, QUAD_STAGES),
    Operation("QuadVote", "b:bc", _quad_vote, "", QUAD_STAGES),
    Operation("IsHelperLane", "b:", _is_helper),
]
