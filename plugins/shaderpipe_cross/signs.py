"""The `explicit-signs` pass.

    SLessThan(u16 a, u16 b)    ->    SLessThan(i16(a), i16(b))

SPIR-V's signed operations take unsigned types too. spirv-cross casts for 32 bits, but not always for other widths, for
vectors or for wave operations. It also prints an ordered "not equal" as `!=`, which is true of a NaN.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op, Operand
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL
from shaderpipe.ir.types import length_of, scalar_of, width_of

_WAVE: Final = (Op.GroupNonUniformSMin, Op.GroupNonUniformSMax)
_SIGNED: Final = (
    *(Op.SDiv, Op.SRem, Op.SMod, Op.SNegate, Op.ShiftRightArithmetic, Op.SConvert, Op.ConvertSToF, Op.ConvertFToS),
    *(Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual),
    *_WAVE,
)
_SIGNED_FUNCTIONS: Final = (GLSL.SAbs, GLSL.SSign, GLSL.SMin, GLSL.SMax, GLSL.SClamp)
_SEEN: Final = OpSet([Op.FOrdNotEqual, Op.ExtInst, *_SIGNED])


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule, _SEEN)


def _rule(code: Emitter, inst: Inst) -> Inst | None:
    if inst.op == Op.FOrdNotEqual:
        sides = [code.test(op, inst.ref(0), inst.ref(1)) for op in (Op.FOrdLessThan, Op.FOrdGreaterThan)]
        return code.binary(Op.LogicalOr, sides[0], sides[1])
    is_function = inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450"
    if inst.op not in _SIGNED and not (is_function and inst.literal(1) in _SIGNED_FUNCTIONS):
        return None
    first = 2 if is_function or inst.op in _WAVE else 0
    places = range(first, 3 if inst.op in _WAVE else len(inst.operands))
    if all(width_of(type) in (1, 32) for type in (inst.result_type, inst.ref(first).result_type)):
        return None
    operands: list[Operand] = list(inst.operands)
    for at in places:
        operands[at] = code.bitcast(_signed(code, inst.ref(at).result_type), inst.ref(at))
    return code.bitcast(inst.result_type, code.emit(inst.op, _signed(code, inst.result_type), operands))


def _signed(code: Emitter, type: Inst) -> Inst:
    if scalar_of(type).op != Op.TypeInt:
        return type
    return code.vector(code.module.int_type(width_of(type), True), length_of(type))
