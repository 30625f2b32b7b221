"""Building vectors, matrices, arrays and structs, choosing between values, and linear algebra."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe.ir.types import length_of, part_type
from shaderpipe_wgsl.printer.arithmetic import first_operand
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import PRODUCT, UNARY, Expr, binary, call, converted, splat, swizzle, vector
from shaderpipe_wgsl.printer.scopes import If, Scope, Set
from shaderpipe_wgsl.sizes import count_of

_PRODUCTS: Final = (
    Op.VectorTimesScalar,
    Op.MatrixTimesScalar,
    Op.VectorTimesMatrix,
    Op.MatrixTimesVector,
    Op.MatrixTimesMatrix,
)


def composite(code: Code, inst: Inst) -> Expr | None:
    """None if the instruction is of another sort."""
    op, types = inst.op, code.types
    if op == Op.CompositeConstruct:
        return _construct(code, inst)
    if op == Op.Select:
        return _select(code, inst)
    if op == Op.Dot:
        return call("dot", [first_operand(code, inst), code.get(inst.ref(1))], types.kind(inst.result_type))
    if op in _PRODUCTS:
        text = f"{first_operand(code, inst).within(PRODUCT)} * {code.get(inst.ref(1)).within(UNARY)}"
        return Expr(text, types.kind(inst.result_type), length_of(inst.result_type), PRODUCT)
    if op == Op.Transpose:
        return call("transpose", [first_operand(code, inst)])
    if op == Op.OuterProduct:
        code.settle(inst.ref(0))
        column, row = code.at_run_time(inst.ref(0)), code.named(inst.ref(1))
        return call(types.text(inst.result_type), [binary("*", column, swizzle(row, at)) for at in "xyzw"[: row.count]])
    if op == Op.VectorShuffle:
        return _shuffle(code, inst)
    if op == Op.VectorExtractDynamic:
        return code.element(code.at_run_time(inst.ref(0)), inst.ref(0).result_type, inst.ref(1))
    if op == Op.CompositeInsert or op == Op.VectorInsertDynamic:
        return _insert(code, inst)
    if op == Op.CopyLogical:
        return _rebuilt(code, code.named(inst.ref(0)), inst.ref(0).result_type, inst.result_type)
    return None


def _construct(code: Code, inst: Inst) -> Expr:
    type, parts = inst.result_type, [inst.ref(at) for at in range(len(inst.operands))]
    if type.op != Op.TypeVector:
        return call(code.types.text(type), [code.declared(part) for part in parts])
    kind = code.common_kind(inst, parts)
    if parts.count(parts[0]) == type.literal(1):
        return splat(code.get(parts[0], kind), len(parts))
    return vector([code.get(part, kind) for part in parts])


def _select(code: Code, inst: Inst) -> Expr:
    condition, then, otherwise = inst.ref(0), inst.ref(1), inst.ref(2)
    if code.types.kind(inst.result_type):
        kind = code.common_kind(inst, [then, otherwise])
        # Its operands must not all be constant, or what uses it would be a constant expression.
        test = code.at_run_time(condition)
        if test.operator == "splat" and test.left is not None:
            test = test.left
        no, yes = code.get(otherwise, kind), code.get(then, kind)
        if test.operator == "!" and test.left is not None:
            test, no, yes = test.left, yes, no
        if (no.text, yes.text) in (("0u", "1u"), ("0", "1"), ("0.0", "1.0")):
            return converted(test, kind)
        return call("select", [no, yes, test], kind, yes.count)
    test, yes = code.get(condition), code.get(then)
    result = code.temporary(code.get(otherwise), True)
    arm = Scope(None)
    arm.items.append(Set(result.text, yes))
    code.add(If(test, arm, Scope(None)))
    return result


def _shuffle(code: Code, inst: Inst) -> Expr:
    sources, count = [inst.ref(0), inst.ref(1)], length_of(inst.ref(0).result_type)
    kind = code.common_kind(inst, sources)
    whole = [code.named(source, kind) for source in sources]
    order = [inst.literal(at) for at in range(2, len(inst.operands))]
    order = [0 if at == 0xFFFFFFFF else at for at in order]
    return vector([swizzle(whole[at >= count], "xyzw"[at - count if at >= count else at]) for at in order])


def _insert(code: Code, inst: Inst) -> Expr:
    type, is_dynamic = inst.result_type, inst.op == Op.VectorInsertDynamic
    whole, value = (inst.ref(0), inst.ref(1)) if is_dynamic else (inst.ref(1), inst.ref(0))
    if type.op == Op.TypeVector and not is_dynamic:
        kind = code.common_kind(inst, [whole, value])
        code.settle(whole)
        old = code.at_run_time(whole, kind)
        parts = [swizzle(old, letter) for letter in "xyzw"[: old.count]]
        parts[inst.literal(2)] = code.get(value, kind)
        return vector(parts)
    result = place = code.temporary(code.declared(whole), True)
    if is_dynamic:
        place = code.element(place, type, inst.ref(2))
    else:
        for at in range(2, len(inst.operands)):
            place, type = code.part(place, type, inst.literal(at)), part_type(type, inst.literal(at))
    code.add(Set(place.text, code.declared(value)))
    return result


def _rebuilt(code: Code, value: Expr, source: Inst, target: Inst) -> Expr:
    if code.types.text(source) == code.types.text(target):
        return value
    parts = [
        _rebuilt(code, code.part(value, source, at), part_type(source, at), part_type(target, at))
        for at in range(count_of(target))
    ]
    return call(code.types.text(target), parts)
