"""The `glsl-precision` pass: each value has the precision that the source gave it.

    unpackHalf2x16(a).x * unpackHalf2x16(b).x    ->    at_highp(unpackHalf2x16(a)).x * at_highp(unpackHalf2x16(b)).x

In ES an operation has the precision of its operands, and results such as these are mediump or lowp.

    double(float(x))    ->    double(scrambled(scrambled(float(x))))

Drivers cancel a narrowing against a widening, and `precise` holds only for arithmetic.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Function, Inst, Op
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration
from shaderpipe.ir.types import length_of, width_of
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.variables import path_of

_FUNCTIONS: Final = (
    GLSL.UnpackHalf2x16,
    GLSL.UnpackUnorm4x8,
    GLSL.UnpackSnorm4x8,
    GLSL.FindILsb,
    GLSL.FindSMsb,
    GLSL.FindUMsb,
)
_COPIES: Final = (
    Op.CompositeExtract, Op.CompositeConstruct, Op.VectorShuffle, Op.Bitcast, Op.BitFieldUExtract, Op.Select, Op.FNegate
)  # fmt: skip
_BUILT_INS: Final = (BuiltIn.SampleId, BuiltIn.SamplePosition, BuiltIn.PointCoord)
_SEEN: Final = OpSet([Op.FConvert, Op.ExtInst, Op.Load, Op.BitCount])


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    identities: dict[Inst, Function] = {}

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.FConvert and width_of(inst.result_type) > width_of(inst.ref(0).result_type):
            inst.operands[0] = _hidden(code, inst.ref(0)) if _was_rounded(inst.ref(0)) else inst.ref(0)
        if not shader.dialect.es or not _is_narrow(inst):
            return None
        type = inst.result_type
        if type not in identities:
            inside = start_function(shader.module, "at_highp", type, [type])
            finish(inside.block, inside.function.parameters[0])
            identities[type] = inside.function
        return code.call(identities[type], [code.emit(inst.op, type, inst.operands)])

    rewrite(shader.module, rule, _SEEN)


def _was_rounded(value: Inst) -> bool:
    pending, seen = [value], {value}
    while pending:
        inst = pending.pop()
        if inst.op == Op.FConvert and inst.decoration(Decoration.NoContraction) is not None:
            return True
        sources = {each for each in inst.operands if isinstance(each, Inst)} - seen if inst.op in _COPIES else set()
        seen |= sources
        pending += sources
    return False


def _hidden(code: Emitter, value: Inst) -> Inst:
    """The same bits: folding the high half into the low one undoes itself."""
    type = value.result_type
    bits = code.bitcast(code.vector(code.module.int_type(width_of(type)), length_of(type)), value)
    for _ in range(2):
        high = code.binary(Op.ShiftRightLogical, bits, code.splat(bits.result_type, width_of(type) // 2))
        bits = code.binary(Op.BitwiseXor, bits, high)
    return code.bitcast(type, bits)


def _is_narrow(inst: Inst) -> bool:
    if inst.op == Op.ExtInst:
        return inst.ref(0).operands[0] == "GLSL.std.450" and inst.literal(1) in _FUNCTIONS
    if inst.op == Op.Load:
        return path_of(inst.ref(0))[0].decoration(Decoration.BuiltIn) in _BUILT_INS
    return inst.op == Op.BitCount
