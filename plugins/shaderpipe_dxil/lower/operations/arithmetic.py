"""Float and integer arithmetic."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import GLSL, Decoration, Op
from shaderpipe.ir.types import width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import numerics
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.expressions import divide
from shaderpipe_dxil.lower.operation import Operation, is_precise, number_of
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import unsupported

# Name: the instruction of GLSL.std.450, the number of arguments, and the overloads.
_EXTENDED: Final[dict[str, tuple[int, int, str]]] = {
    "FAbs": (GLSL.FAbs, 1, "hfd"),
    "Cos": (GLSL.Cos, 1, "hf"),
    "Sin": (GLSL.Sin, 1, "hf"),
    "Tan": (GLSL.Tan, 1, "hf"),
    "Acos": (GLSL.Acos, 1, "hf"),
    "Asin": (GLSL.Asin, 1, "hf"),
    "Atan": (GLSL.Atan, 1, "hf"),
    "Hcos": (GLSL.Cosh, 1, "hf"),
    "Hsin": (GLSL.Sinh, 1, "hf"),
    "Htan": (GLSL.Tanh, 1, "hf"),
    "Exp": (GLSL.Exp2, 1, "hf"),
    "Frc": (GLSL.Fract, 1, "hf"),
    "Log": (GLSL.Log2, 1, "hf"),
    "Sqrt": (GLSL.Sqrt, 1, "hf"),
    "Rsqrt": (GLSL.InverseSqrt, 1, "hf"),
    "Round_ne": (GLSL.RoundEven, 1, "hf"),
    "Round_ni": (GLSL.Floor, 1, "hf"),
    "Round_pi": (GLSL.Ceil, 1, "hf"),
    "Round_z": (GLSL.Trunc, 1, "hf"),
    # Direct3D's min and max give the operand that is not NaN.
    "FMax": (GLSL.NMax, 2, "hfd"),
    "FMin": (GLSL.NMin, 2, "hfd"),
    "IMax": (GLSL.SMax, 2, "wil"),
    "IMin": (GLSL.SMin, 2, "wil"),
    "UMax": (GLSL.UMax, 2, "wil"),
    "UMin": (GLSL.UMin, 2, "wil"),
}
# Name: the instruction and the signature.
_CONVERSIONS: Final[dict[str, tuple[int, str]]] = {
    "BitcastI16toF16": (Op.Bitcast, "h:w"),
    "BitcastF16toI16": (Op.Bitcast, "w:h"),
    "BitcastI32toF32": (Op.Bitcast, "f:i"),
    "BitcastF32toI32": (Op.Bitcast, "i:f"),
    "BitcastI64toF64": (Op.Bitcast, "d:l"),
    "BitcastF64toI64": (Op.Bitcast, "l:d"),
    "LegacyDoubleToFloat": (Op.FConvert, "f:d"),
    "LegacyDoubleToSInt32": (Op.ConvertFToS, "i:d"),
    "LegacyDoubleToUInt32": (Op.ConvertFToU, "i:d"),
}
_WIDE: Final[dict[str, int]] = {
    "IMul": Op.SMulExtended,
    "UMul": Op.UMulExtended,
    "UAddc": Op.IAddCarry,
    "USubb": Op.ISubBorrow,
}


def _extended(context: Context, call: llvm.Instruction) -> Inst:
    op = _EXTENDED[NAMES[number_of(call)]][0]
    if numerics.has_limits(op) and (context.exact_numerics or is_precise(call)):
        return numerics.elementary(context, NAMES[number_of(call)], op, context.argument(call, 1))
    signed = op == GLSL.SMax or op == GLSL.SMin
    arguments = [context.extended(operand, signed) for operand in call.operands[1:]]
    return context.glsl(op, arguments[0].result_type, arguments)


def _saturate(context: Context, call: llvm.Instruction) -> Inst:
    value = context.argument(call, 1)
    type, module = value.result_type, context.module
    return context.glsl(GLSL.NClamp, type, [value, module.constant(type, 0), module.float_constant(type, 1.0)])


def _is_nan(context: Context, call: llvm.Instruction) -> Inst:
    return context.emit(Op.IsNan, context.bool, [context.argument(call, 1)])


def _is_infinite(context: Context, call: llvm.Instruction) -> Inst:
    return context.emit(Op.IsInf, context.bool, [context.argument(call, 1)])


def _classify(context: Context, call: llvm.Instruction) -> Inst:
    """By the exponent's bits, since SPIR-V keeps OpIsFinite and OpIsNormal for OpenCL."""
    value = context.argument(call, 1)
    width = width_of(value.result_type)
    type = context.module.int_type(width)
    field = context.splat(type, 0x7C00 if width == 16 else 0x7F800000)
    exponent = context.binary(Op.BitwiseAnd, context.bitcast(type, value), field)
    finite = context.test(Op.INotEqual, exponent, field)
    if NAMES[number_of(call)] == "IsFinite":
        return finite
    return context.binary(Op.LogicalAnd, finite, context.test(Op.INotEqual, exponent, context.splat(type, 0)))


def _float_mad(context: Context, call: llvm.Instruction) -> Inst:
    arguments = context.arguments(call, 1, 3)
    if is_precise(call):
        return context.exact(Op.FAdd, context.exact(Op.FMul, arguments[0], arguments[1]), arguments[2])
    return context.glsl(GLSL.Fma, arguments[0].result_type, arguments)


def _fused(context: Context, call: llvm.Instruction) -> Inst:
    result = context.glsl(GLSL.Fma, context.type(call.type), context.arguments(call, 1, 3))
    result.decorate(Decoration.NoContraction)
    return result


def _integer_mad(context: Context, call: llvm.Instruction) -> Inst:
    product = context.binary(Op.IMul, context.argument(call, 1), context.argument(call, 2))
    return context.binary(Op.IAdd, product, context.argument(call, 3))


def _dot(context: Context, call: llvm.Instruction) -> Inst:
    count = len(call.operands) // 2
    left, right = context.arguments(call, 1, count), context.arguments(call, 1 + count, count)
    if not is_precise(call):
        return context.emit(Op.Dot, left[0].type, [context.gather(left), context.gather(right)])
    total = context.exact(Op.FMul, left[0], right[0])
    for index in range(1, count):
        total = context.exact(Op.FAdd, total, context.exact(Op.FMul, left[index], right[index]))
    return total


def _dot_of_halves(context: Context, call: llvm.Instruction) -> Inst:
    left = context.gather_as(context.float, context.arguments(call, 2, 2))
    right = context.gather_as(context.float, context.arguments(call, 4, 2))
    return context.binary(Op.FAdd, context.argument(call, 1), context.emit(Op.Dot, context.float, [left, right]))


def _wide(context: Context, call: llvm.Instruction) -> None:
    op = _WIDE[NAMES[number_of(call)]]
    pair = context.emit(
        op, context.module.intern(Op.TypeStruct, None, [context.uint, context.uint]), [*context.arguments(call, 1, 2)]
    )
    low, high = context.extract(context.uint, pair, 0), context.extract(context.uint, pair, 1)
    if call.type.members[1] is llvm.I1:
        context.set_parts(call, [low, context.test(Op.INotEqual, high, context.u32(0))])
    else:
        context.set_parts(call, [high, low])


def _quotient_and_remainder(context: Context, call: llvm.Instruction) -> None:
    left, right = context.argument(call, 1), context.argument(call, 2)
    context.set_parts(call, [divide(context, Op.UDiv, left, right), divide(context, Op.UMod, left, right)])


def _conversion(context: Context, call: llvm.Instruction) -> Inst:
    op, type = _CONVERSIONS[NAMES[number_of(call)]][0], context.type(call.type)
    if call.type.width == 16 and not context.native_16_bit:
        raise unsupported("a bitcast of a min-precision value", "Try -enable-16bit-types.")
    if op in (Op.ConvertFToS, Op.ConvertFToU) and numerics.is_exact(context, call):
        return numerics.to_integer(context, context.argument(call, 1), type, 32, op == Op.ConvertFToS)
    return context.emit(op, type, [context.argument(call, 1)])


def _make_double(context: Context, call: llvm.Instruction) -> Inst:
    return context.bitcast(context.type(call.type), context.gather(context.arguments(call, 1, 2)))


def _split_double(context: Context, call: llvm.Instruction) -> None:
    context.set_parts(call, [word for word in context.halves(context.argument(call, 1))])


def _to_half(context: Context, call: llvm.Instruction) -> Inst:
    if numerics.is_exact(context, call):
        return numerics.half_bits(context, context.argument(call, 1))
    pair = context.gather([context.argument(call, 1), context.splat(context.float, 0)])
    packed = context.glsl(GLSL.PackHalf2x16, context.uint, [pair])
    # NVIDIA's driver cancels a pack against an unpack, through masks, shifts and NoContraction, but not through this.
    return context.emit(Op.BitFieldUExtract, context.uint, [packed, context.u32(0), context.u32(16)])


def _from_half(context: Context, call: llvm.Instruction) -> Inst:
    word, half = context.argument(call, 1), 0
    if numerics.is_exact(context, call):
        return numerics.from_half_bits(context, word)
    if word.op == Op.ShiftRightLogical and constant_bits(word.ref(1)) == 16:
        word, half = word.ref(0), 1
    unpack: list[Operand] = [context.module.import_set("GLSL.std.450"), GLSL.UnpackHalf2x16, word]
    return context.component(context.once(Op.ExtInst, context.vector(context.float, 2), unpack), half)


OPERATIONS: Final[list[Operation]] = [
    *[Operation(name, "o:" + "o" * row[1], _extended, row[2]) for name, row in _EXTENDED.items()],
    *[Operation(name, row[1], _conversion) for name, row in _CONVERSIONS.items()],
    Operation("Saturate", "o:o", _saturate, "hfd"),
    Operation("IsNaN", "b:o", _is_nan, "hf"),
    Operation("IsInf", "b:o", _is_infinite, "hf"),
    Operation("IsFinite", "b:o", _classify, "hf"),
    Operation("IsNormal", "b:o", _classify, "hf"),
    Operation("FMad", "o:ooo", _float_mad, "hfd"),
    Operation("Fma", "o:ooo", _fused, "d"),
    Operation("IMad", "o:ooo", _integer_mad, "wil"),
    Operation("UMad", "o:ooo", _integer_mad, "wil"),
    Operation("Dot2", "o:oooo", _dot, "hf"),
    Operation("Dot3", "o:oooooo", _dot, "hf"),
    Operation("Dot4", "o:oooooooo", _dot, "hf"),
    Operation("Dot2AddHalf", "f:fhhhh", _dot_of_halves),
    Operation("IMul", "ii:ii", _wide),
    Operation("UMul", "ii:ii", _wide),
    Operation("UAddc", "ib:ii", _wide),
    Operation("USubb", "ib:ii", _wide),
    Operation("UDiv", "ii:ii", _quotient_and_remainder),
    Operation("MakeDouble", "d:ii", _make_double),
    Operation("SplitDouble", "ii:d", _split_double),
    Operation("LegacyF32ToF16", "i:f", _to_half),
    Operation("LegacyF16ToF32", "f:i", _from_half),
]
