"""Operators, conversions and bit operations."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import (
    Expr,
    binary,
    call,
    converted,
    integer,
    like,
    negation,
    swizzle,
    type_name,
    unary,
    vector,
)

# The operator, and the kind of its operands where that matters. With "!", the result is negated.
_OPERATORS: Final[dict[int, tuple[str, str]]] = {
    **dict.fromkeys([Op.IAdd, Op.FAdd], ("+", "")),
    **dict.fromkeys([Op.ISub, Op.FSub], ("-", "")),
    **dict.fromkeys([Op.IMul, Op.FMul], ("*", "")),
    **dict.fromkeys([Op.IEqual, Op.FOrdEqual, Op.LogicalEqual], ("==", "")),
    **dict.fromkeys([Op.INotEqual, Op.LogicalNotEqual], ("!=", "")),
    Op.FDiv: ("/", ""),
    Op.FRem: ("%", ""),
    Op.UDiv: ("/", "u"),
    Op.UMod: ("%", "u"),
    Op.SDiv: ("/", "i"),
    Op.SRem: ("%", "i"),
    Op.BitwiseAnd: ("&", ""),
    Op.BitwiseOr: ("|", ""),
    Op.BitwiseXor: ("^", ""),
    Op.LogicalAnd: ("&&", ""),
    Op.LogicalOr: ("||", ""),
    Op.ULessThan: ("<", "u"),
    Op.ULessThanEqual: ("<=", "u"),
    Op.UGreaterThan: (">", "u"),
    Op.UGreaterThanEqual: (">=", "u"),
    Op.SLessThan: ("<", "i"),
    Op.SLessThanEqual: ("<=", "i"),
    Op.SGreaterThan: (">", "i"),
    Op.SGreaterThanEqual: (">=", "i"),
    Op.FOrdLessThan: ("<", ""),
    Op.FOrdLessThanEqual: ("<=", ""),
    Op.FOrdGreaterThan: (">", ""),
    Op.FOrdGreaterThanEqual: (">=", ""),
    Op.FUnordNotEqual: ("==", "!"),
    Op.FUnordLessThan: (">=", "!"),
    Op.FUnordLessThanEqual: (">", "!"),
    Op.FUnordGreaterThan: ("<=", "!"),
    Op.FUnordGreaterThanEqual: ("<", "!"),
}
_SHIFTS: Final[dict[int, tuple[str, str]]] = {
    Op.ShiftLeftLogical: ("<<", ""),
    Op.ShiftRightLogical: (">>", "u"),
    Op.ShiftRightArithmetic: (">>", "i"),
}
# The kinds of the operand and of the result, where they are not those of the types.
_CONVERSIONS: Final[dict[int, tuple[str, str]]] = {
    Op.ConvertFToU: ("", "u"),
    Op.ConvertFToS: ("", "i"),
    Op.ConvertUToF: ("u", ""),
    Op.ConvertSToF: ("i", ""),
    Op.FConvert: ("", ""),
}
_FUNCTIONS: Final[dict[int, str]] = {
    Op.BitCount: "countOneBits",
    Op.BitReverse: "reverseBits",
    Op.QuantizeToF16: "quantizeToF16",
}


def components(value: Inst) -> list[int | None]:
    """The bits of each, where they are known."""
    if value.op == Op.ConstantComposite:
        return [constant_bits(value.ref(at)) for at in range(len(value.operands))]
    return [constant_bits(value)]


def first_operand(code: Code, inst: Inst, at: int = 0, kind: str = "") -> Expr:
    """WGSL refuses a constant expression that overflows, or leaves a function's domain, so none is written."""
    for index in range(at + 1, len(inst.operands)):
        if not code.is_constant(inst.ref(index)):
            return code.get(inst.ref(at), kind)
    return code.at_run_time(inst.ref(at), kind)


def arithmetic(code: Code, inst: Inst) -> Expr | None:
    """None if the instruction is of another sort."""
    op = inst.op
    if op in _OPERATORS:
        return _operator(code, inst)
    if op in _SHIFTS:
        operator, kind = _SHIFTS[op]
        value, by = first_operand(code, inst, 0, kind), inst.ref(1)
        is_safe = all([bits is not None and bits < 32 for bits in components(by)])
        return binary(operator, value, code.get(by, "u") if is_safe else code.at_run_time(by, "u"))
    if op in _CONVERSIONS:
        source, target = _CONVERSIONS[op]
        return converted(first_operand(code, inst, 0, source), target or code.types.kind(inst.result_type))
    if op == Op.Bitcast:
        kind, count = code.types.kind(inst.result_type), length_of(inst.result_type)
        if count != length_of(inst.ref(0).result_type):
            return _repacked(code, inst.ref(0), kind, count)
        return _as_bits(first_operand(code, inst), kind)
    if op == Op.LogicalNot:
        return negation(code.get(inst.ref(0)))
    if op == Op.FNegate or op == Op.SNegate or op == Op.Not:
        return unary("~" if op == Op.Not else "-", first_operand(code, inst, 0, "i" if op == Op.SNegate else ""))
    if op in _FUNCTIONS:
        return like(_FUNCTIONS[op], [first_operand(code, inst)])
    if op == Op.Any or op == Op.All:
        return call("any" if op == Op.Any else "all", [code.get(inst.ref(0))], "b")
    if op == Op.BitFieldInsert or op == Op.BitFieldUExtract or op == Op.BitFieldSExtract:
        return _bit_field(code, inst)
    if op == Op.IsNan or op == Op.IsInf:
        return _is_special(code, inst)
    return _spelled_out(code, inst)


def _operator(code: Code, inst: Inst) -> Expr:
    operator, wanted = _OPERATORS[inst.op]
    first, second = inst.ref(0), inst.ref(1)
    kind = wanted if wanted == "u" or wanted == "i" else code.common_kind(inst, [first, second])
    left = first_operand(code, inst, 0, kind)
    bits = constant_bits(second)
    if (inst.op == Op.IAdd and bits == 0) or (inst.op == Op.IMul and bits == 1):
        return left
    if inst.op == Op.IAdd and bits is not None and bits > 0xFFFF0000:
        return binary("-", left, integer((1 << 32) - bits, kind))
    if inst.op == Op.FAdd and bits is not None and kind == "f" and 0x80000000 < bits < 0xFF800000:
        return binary("-", left, code.get(code.shader.module.constant(second.result_type, bits & 0x7FFFFFFF)))
    if inst.op == Op.BitwiseXor and bits == 0xFFFFFFFF:
        return unary("~", left)
    if inst.op == Op.LogicalNotEqual and bits == 1:
        return negation(left)
    if inst.op == Op.FSub and kind == "f" and constant_bits(first) == 0x80000000:
        return unary("-", code.at_run_time(second))
    divides = operator == "/" or operator == "%"
    is_unsafe = divides and not all([each is not None and each & 0x7FFFFFFF for each in components(second)])
    right = code.at_run_time(second, kind) if is_unsafe else code.get(second, kind)
    if operator == "&" and bits is not None and bits > 0xFF and kind == "u":
        right = Expr(f"{bits:#x}u", kind)
    result = binary(operator[0] if left.count > 1 and operator in ("&&", "||") else operator, left, right)
    return negation(result) if wanted == "!" else result


def _repacked(code: Code, source: Inst, kind: str, count: int) -> Expr:
    """Between words and pairs of halves. naga's `bitcast` cannot change a width."""
    value = _twice(code, source, "") if max(count, length_of(source.result_type)) > 2 else code.at_run_time(source)
    if kind == "h":
        words = _as_bits(value, "u")
        parts = [words] if words.count == 1 else [swizzle(words, letter) for letter in "xy"]
        return converted(vector([call("unpack2x16float", [part], "f", 2) for part in parts]), "h")
    pairs = [swizzle(value, letters) for letters in ["xy", "zw"][:count]]
    return _as_bits(vector([call("pack2x16float", [converted(pair, "f")], "u") for pair in pairs]), kind)


def _as_bits(value: Expr, kind: str) -> Expr:
    return value if value.kind == kind else call(f"bitcast<{type_name(kind, value.count)}>", [value], kind, value.count)


def _bit_field(code: Code, inst: Inst) -> Expr:
    inserts = inst.op == Op.BitFieldInsert
    first = first_operand(code, inst, 0, "i" if inst.op == Op.BitFieldSExtract else "u")
    values = [first, code.get(inst.ref(1), "u")] if inserts else [first]
    offset, count = inst.ref(len(values)), inst.ref(len(values) + 1)
    known_offset, known_count = constant_bits(offset), constant_bits(count)
    fits = known_offset is not None and known_count is not None and known_offset + known_count <= 32
    values.append(code.get(offset, "u") if fits or not code.is_constant(count) else code.at_run_time(offset, "u"))
    return like("insertBits" if inserts else "extractBits", [*values, code.get(count, "u")])


def _is_special(code: Code, inst: Inst) -> Expr:
    """By its bits, since WGSL may assume that no float is either."""
    value = _as_bits(converted(first_operand(code, inst), "f"), "u")
    size = binary("&", value, integer(0x7FFFFFFF, "u", value.count))
    return binary(">" if inst.op == Op.IsNan else "==", size, integer(0x7F800000, "u", value.count))


def _twice(code: Code, value: Inst, kind: str) -> Expr:
    code.settle(value)
    return code.at_run_time(value, kind)


def _spelled_out(code: Code, inst: Inst) -> Expr | None:
    op = inst.op
    if op == Op.FMod:
        left, right = _twice(code, inst.ref(0), ""), _twice(code, inst.ref(1), "")
        return binary("-", left, binary("*", right, like("floor", [binary("/", left, right)])))
    if op == Op.SMod:
        right = _twice(code, inst.ref(1), "i")
        rest, zero = code.temporary(binary("%", code.get(inst.ref(0), "i"), right)), integer(0, "i", right.count)
        differs = binary("&", binary("!=", rest, zero), binary("<", binary("^", rest, right), zero))
        return like("select", [rest, binary("+", rest, right), differs])
    if op == Op.FOrdNotEqual or op == Op.FUnordEqual:
        left, right = _twice(code, inst.ref(0), ""), _twice(code, inst.ref(1), "")
        differs = binary("|", binary("<", left, right), binary(">", left, right))
        return differs if op == Op.FOrdNotEqual else negation(differs)
    if op not in (Op.IAddCarry, Op.ISubBorrow, Op.UMulExtended, Op.SMulExtended):
        return None
    left, right = _twice(code, inst.ref(0), "u"), _twice(code, inst.ref(1), "u")
    if op == Op.IAddCarry:
        parts = [binary("+", left, right), binary("<", binary("+", left, right), left)]
    elif op == Op.ISubBorrow:
        parts = [binary("-", left, right), binary("<", left, right)]
    else:
        high = like(code.shader.helper("high_product", type_name("u", left.count)), [left, right])
        for one, other in [(left, right), (right, left)] if op == Op.SMulExtended else []:
            high = binary("-", high, binary("*", binary(">>", one, integer(31, "u", one.count)), other))
        parts = [binary("*", left, right), high]
    kind = code.types.kind(inst.result_type.ref(0))
    return call(code.types.text(inst.result_type), [converted(part, kind) for part in parts])
