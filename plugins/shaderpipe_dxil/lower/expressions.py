"""LLVM's own arithmetic, comparisons, casts and vector instructions."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import numerics
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.values import is_zero
from shaderpipe_dxil.program.refusals import unsupported

# Those whose low bits depend only on the low bits of their operands.
_PLAIN: Final[dict[int, int]] = {
    llvm.ADD: Op.IAdd,
    llvm.SUB: Op.ISub,
    llvm.MUL: Op.IMul,
    llvm.AND: Op.BitwiseAnd,
    llvm.OR: Op.BitwiseOr,
    llvm.XOR: Op.BitwiseXor,
}
_LOGICAL: Final[dict[int, int]] = {
    llvm.ADD: Op.LogicalNotEqual,
    llvm.SUB: Op.LogicalNotEqual,
    llvm.MUL: Op.LogicalAnd,
    llvm.AND: Op.LogicalAnd,
    llvm.OR: Op.LogicalOr,
    llvm.XOR: Op.LogicalNotEqual,
}
_FLOAT: Final[dict[int, int]] = {
    llvm.FADD: Op.FAdd,
    llvm.FSUB: Op.FSub,
    llvm.FMUL: Op.FMul,
    llvm.FDIV: Op.FDiv,
    llvm.FREM: Op.FRem,
}
_COMPARISONS: Final[dict[int, int]] = {
    1: Op.FOrdEqual,
    2: Op.FOrdGreaterThan,
    3: Op.FOrdGreaterThanEqual,
    4: Op.FOrdLessThan,
    5: Op.FOrdLessThanEqual,
    6: Op.FOrdNotEqual,
    9: Op.FUnordEqual,
    10: Op.FUnordGreaterThan,
    11: Op.FUnordGreaterThanEqual,
    12: Op.FUnordLessThan,
    13: Op.FUnordLessThanEqual,
    14: Op.FUnordNotEqual,
    32: Op.IEqual,
    33: Op.INotEqual,
    34: Op.UGreaterThan,
    35: Op.UGreaterThanEqual,
    36: Op.ULessThan,
    37: Op.ULessThanEqual,
    38: Op.SGreaterThan,
    39: Op.SGreaterThanEqual,
    40: Op.SLessThan,
    41: Op.SLessThanEqual,
}
_ORDERED: Final = 7
_UNORDERED: Final = 8
_EQUAL: Final = 32
_NOT_EQUAL: Final = 33
_FIRST_SIGNED: Final = 38


def _is_bool(type: Inst) -> bool:
    return scalar_of(type).op == Op.TypeBool


def binary(context: Context, instruction: llvm.Instruction) -> Inst:
    opcode, first, second = instruction.opcode, instruction.operands[0], instruction.operands[1]
    left, right = context.value(first), context.value(second)
    if opcode in (llvm.FADD, llvm.FSUB, llvm.FMUL, llvm.FDIV, llvm.FREM):
        op = _FLOAT[opcode]
        if not instruction.fast_math & llvm.UNSAFE_ALGEBRA:
            numerics.preserve(context, first.type)
        if opcode == llvm.FSUB and (constant_bits(left) or 0) == 1 << (width_of(left.result_type) - 1):
            return context.emit(Op.FNegate, right.type, [right])
        if instruction.fast_math & llvm.UNSAFE_ALGEBRA:
            return context.binary(op, left, right)
        return context.exact(op, left, right)
    if first.type is not llvm.I32 and _is_bool(left.result_type):
        if opcode not in _LOGICAL:
            raise unsupported(f"{llvm.OPCODE_NAMES[opcode]} on i1")
        if opcode == llvm.XOR and right.op == Op.ConstantTrue:
            return context.negate(left)
        return context.binary(_LOGICAL[opcode], left, right)
    plain = _PLAIN.get(opcode)
    if plain is not None and first.type is llvm.I32:
        # DXC flattens arrays after it has optimized, and leaves repeats and additions of 0.
        if opcode == llvm.ADD and (is_zero(left) or is_zero(right)):
            return right if is_zero(left) else left
        return context.once(plain, context.uint, [left, right])
    if plain is not None:
        return context.binary(plain, left, right)
    if opcode == llvm.SHL:
        return context.binary(Op.ShiftLeftLogical, left, _shift_count(context, second))
    if opcode == llvm.LSHR:
        return context.binary(Op.ShiftRightLogical, context.unsigned(first), _shift_count(context, second))
    if opcode == llvm.ASHR:
        return context.binary(Op.ShiftRightArithmetic, context.signed(first), _shift_count(context, second))
    if opcode == llvm.UDIV or opcode == llvm.UREM:
        op = Op.UDiv if opcode == llvm.UDIV else Op.UMod
        return divide(context, op, context.unsigned(first), context.unsigned(second))
    left, right = context.signed(first), context.signed(second)
    if context.exact_numerics and not 0 < (constant_bits(right) or 0) < 1 << (width_of(right.result_type) - 1):
        return _divide_magnitudes(context, opcode == llvm.SDIV, left, right)
    quotient = context.binary(Op.SDiv, left, right)
    if opcode == llvm.SDIV:
        return quotient
    # Vulkan leaves OpSRem undefined for negative operands.
    return context.binary(Op.ISub, left, context.binary(Op.IMul, quotient, right))


def _shift_count(context: Context, count: llvm.Value) -> Inst:
    """Direct3D shifts by the count's low bits; SPIR-V leaves a long shift undefined."""
    value = context.unsigned(count)
    type = value.result_type
    mask = 15 if count.type is llvm.I16 else width_of(type) - 1
    bits = constant_bits(value)
    if bits is not None:
        return context.splat(type, bits & mask)
    if value.op == Op.BitwiseAnd:
        bits = constant_bits(value.ref(1))
        if bits is not None and bits <= mask:
            return value
    return context.once(Op.BitwiseAnd, type, [value, context.splat(type, mask)])


def divide(context: Context, op: int, left: Inst, right: Inst) -> Inst:
    """An unsigned quotient or remainder. In Direct3D, both are all ones for a divisor of 0."""
    if constant_bits(right) or (right.op == Op.BitwiseOr and constant_bits(right.ref(1))):
        return context.binary(op, left, right)
    type = left.result_type
    ones = context.splat(type, -1)
    zero = context.test(Op.IEqual, right, context.splat(type, 0))
    return context.select(zero, ones, context.binary(op, left, context.select(zero, ones, right)))


def _divide_magnitudes(context: Context, quotient: bool, left: Inst, right: Inst) -> Inst:
    """Direct3D has only unsigned division. Signed division made of it is defined for 0, and where it overflows."""
    zero = context.splat(left.result_type, 0)
    negative = [context.test(Op.SLessThan, value, zero) for value in (left, right)]
    sizes = [_negated_if(context, negative[0], left), _negated_if(context, negative[1], right)]
    result = divide(context, Op.UDiv if quotient else Op.UMod, sizes[0], sizes[1])
    sign = context.binary(Op.LogicalNotEqual, negative[0], negative[1]) if quotient else negative[0]
    return _negated_if(context, sign, result)


def _negated_if(context: Context, condition: Inst, value: Inst) -> Inst:
    return context.select(condition, context.binary(Op.ISub, context.splat(value.result_type, 0), value), value)


def compare(context: Context, instruction: llvm.Instruction) -> Inst:
    predicate, first, second = instruction.predicate, instruction.operands[0], instruction.operands[1]
    left, right = context.value(first), context.value(second)
    type = context.type(instruction.type)
    if instruction.opcode == llvm.FCMP:
        if not instruction.fast_math & llvm.UNSAFE_ALGEBRA:
            numerics.preserve(context, first.type)
        if predicate in (_ORDERED, _UNORDERED):
            unordered = context.once(Op.IsNan, type, [left])
            if right is not left:
                unordered = context.binary(Op.LogicalOr, unordered, context.once(Op.IsNan, type, [right]))
            return unordered if predicate == _UNORDERED else context.negate(unordered)
        if predicate not in _COMPARISONS:
            return context.splat(type, 1 if predicate else 0)
        return context.emit(_COMPARISONS[predicate], type, [left, right])
    signed, equality = predicate >= _FIRST_SIGNED, predicate in (_EQUAL, _NOT_EQUAL)
    if _is_bool(left.result_type):
        if equality:
            return context.binary(Op.LogicalEqual if predicate == _EQUAL else Op.LogicalNotEqual, left, right)
        words = context.vector(context.uint, length_of(type))
        left, right = _from_bool(context, words, left, signed), _from_bool(context, words, right, signed)
        return context.emit(_COMPARISONS[predicate], type, [left, right])
    if equality and left is right:
        # The test of dx.break.cond must reach the structurizer as a constant.
        return context.splat(type, int(predicate == _EQUAL))
    return context.emit(
        _COMPARISONS[predicate], type, [context.extended(first, signed), context.extended(second, signed)]
    )


def _from_bool(context: Context, type: Inst, value: Inst, signed: bool) -> Inst:
    one = -1 if signed else 1
    if scalar_of(type).op == Op.TypeFloat:
        one = constant_bits(context.module.float_constant(scalar_of(type), float(one))) or 0
    return context.select(value, context.splat(type, one), context.splat(type, 0))


def _to_bool(context: Context, value: Inst) -> Inst:
    type = value.result_type
    return context.test(
        Op.INotEqual, context.binary(Op.BitwiseAnd, value, context.splat(type, 1)), context.splat(type, 0)
    )


def cast(context: Context, instruction: llvm.Instruction) -> Inst:
    opcode, source = instruction.opcode, instruction.operands[0]
    value, type = context.value(source), context.type(instruction.type)
    signed = opcode == llvm.SEXT or opcode == llvm.SITOFP or opcode == llvm.FPTOSI
    if opcode == llvm.BITCAST:
        if value.type is not type and (_is_widened(context, source.type) or _is_widened(context, instruction.type)):
            raise unsupported(f"a bitcast from {source.type} to {instruction.type}", "Try -enable-16bit-types.")
        return context.bitcast(type, value)
    if _is_bool(value.result_type):
        return _from_bool(context, type, value, signed)
    if opcode == llvm.FPTOUI or opcode == llvm.FPTOSI:
        if numerics.is_exact(context, instruction) and not _is_bool(type):
            return numerics.to_integer(context, value, type, _scalar(instruction.type).width, signed)
        integer = context.vector(context.uint, length_of(type)) if _is_bool(type) else type
        result = context.emit(Op.ConvertFToS if signed else Op.ConvertFToU, integer, [value])
        return _to_bool(context, result) if _is_bool(type) else result
    if opcode == llvm.UITOFP or opcode == llvm.SITOFP:
        return context.emit(Op.ConvertSToF if signed else Op.ConvertUToF, type, [context.extended(source, signed)])
    if opcode == llvm.ZEXT or opcode == llvm.SEXT:
        return context.convert(type, context.extended(source, signed), signed)
    if opcode == llvm.FPTRUNC and value.type is not type:
        if numerics.is_exact(context, instruction) and width_of(type) == 16:
            return numerics.to_half(context, value, type)
        return context.rounded(Op.FConvert, type, [value])
    if opcode == llvm.FPEXT and value.op == Op.FConvert and width_of(value.result_type) == 16:
        halves = [context.component(value, at) for at in range(length_of(type))]
        value = context.gather([_through_bits(context, half) for half in halves])
    return _to_bool(context, value) if _is_bool(type) else context.convert(type, value)


def _through_bits(context: Context, half: Inst) -> Inst:
    """The same value. NVIDIA's driver otherwise cancels a narrowing against a widening, despite NoContraction."""
    pair = context.gather([half, context.splat(half.result_type, 0)])
    word = context.bitcast(context.uint, pair)
    word = context.emit(Op.BitFieldUExtract, context.uint, [word, context.u32(0), context.u32(16)])
    return context.component(context.bitcast(pair.result_type, word), 0)


def _scalar(type: llvm.Type) -> llvm.Type:
    return type.element if type.kind == llvm.VECTOR else type


def _is_widened(context: Context, type: llvm.Type) -> bool:
    scalar = _scalar(type)
    return scalar is llvm.I1 or scalar.width != width_of(context.type(scalar))


def select(context: Context, instruction: llvm.Instruction) -> Inst:
    operands = instruction.operands
    condition, then, otherwise = context.value(operands[0]), context.value(operands[1]), context.value(operands[2])
    type = then.result_type
    if type.op == Op.TypeStruct or type.op == Op.TypeArray:
        raise unsupported(f"a select of {instruction.type}")
    if type.op == Op.TypeVector and condition.type is context.bool:
        condition = context.gather([condition] * length_of(type))
    return context.select(condition, then, otherwise)


def aggregate(context: Context, instruction: llvm.Instruction) -> Inst:
    """extractvalue and insertvalue."""
    source, indices = instruction.operands[0], instruction.indices
    if instruction.opcode == llvm.EXTRACTVALUE and source in context.parts and len(indices) == 1:
        return context.part(source, indices[0])
    operands: list[Operand] = [context.value(operand) for operand in reversed(instruction.operands)]
    op = Op.CompositeExtract if instruction.opcode == llvm.EXTRACTVALUE else Op.CompositeInsert
    return context.emit(op, context.type(instruction.type), [*operands, *indices])


def vector(context: Context, instruction: llvm.Instruction) -> Inst:
    """extractelement, insertelement and shufflevector. A vector of one is its scalar."""
    operands, type = instruction.operands, context.type(instruction.type)
    source, other = context.value(operands[0]), context.value(operands[1])
    count = operands[0].type.count
    if instruction.opcode == llvm.SHUFFLEVECTOR:
        mask = operands[2]
        chosen = mask.elements if isinstance(mask, llvm.Aggregate) else [mask] * mask.type.count
        places = [place.value % (2 * count) if isinstance(place, llvm.Integer) else 0 for place in chosen]
        return context.gather([context.component(source if at < count else other, at % count) for at in places])
    if operands[-1].type is llvm.I1:
        raise unsupported("an index of the type i1")
    index = context.unsigned(operands[-1])
    bits = 0 if count == 1 else constant_bits(index)
    if instruction.opcode == llvm.EXTRACTELEMENT:
        if bits is None:
            return context.emit(Op.VectorExtractDynamic, type, [source, index])
        return context.component(source, bits % count)
    if bits is None:
        return context.emit(Op.VectorInsertDynamic, type, [source, other, index])
    return other if count == 1 else context.emit(Op.CompositeInsert, type, [other, source, bits % count])
