"""Checking expressions. `wanted` is the type that the context asks for, which gives literals theirs."""

from __future__ import annotations

import math

from shaderpipe_kernels.language.folding import COMPARISONS, fold, to_f32
from shaderpipe_kernels.language.scope import Scope, not_found
from shaderpipe_kernels.language.syntax import Syntax
from shaderpipe_kernels.language.temporaries import in_source_order
from shaderpipe_kernels.language.tree import Expr, Position, Variable, constant, use
from shaderpipe_kernels.language.types import (
    BOOL,
    F32,
    I32,
    INTEGERS,
    NUMBERS,
    RANGES,
    U32,
    Type,
    array,
    matrix,
    vector,
)

_MATH_CONSTANTS = {
    "PI": math.pi,
    "E": math.e,
    "LN2": math.log(2),
    "LN10": math.log(10),
    "LOG2E": math.log2(math.e),
    "LOG10E": math.log10(math.e),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}
SHIFTS = ("<<", ">>", ">>>")
_BITWISE = ("&", "|", "^")
_ARITHMETIC = ("+", "-", "*", "/", "%")
_SPELLINGS = {"===": "==", "!==": "!="}


def check(scope: Scope, node: Syntax, wanted: Type | None = None) -> Expr:
    node = node.bare()
    scope.file.spend(node)
    match node.kind:
        case "number":
            return _number(node, wanted)
        case "true" | "false":
            return constant(node.kind == "true", BOOL, node.at)
        case "identifier" | "this" | "shorthand_property_identifier":
            return _name(scope, node)
        case "unary_expression":
            return _unary(scope, node, wanted)
        case "binary_expression":
            return _binary(scope, node, wanted)
        case "ternary_expression":
            return _conditional(scope, node, wanted)
        case "member_expression":
            return _member(scope, node)
        case "subscript_expression":
            node.refuse_children("optional_chain")
            return index(check(scope, node["object"]), check(scope, node["index"], I32), node.at)
        case "call_expression" | "new_expression":
            return scope.file.call(scope, node, wanted)
        case "array" if node.has_hole():
            raise node.error("an element is missing between two commas")
        case "array":
            return array_of(scope, node, node.items(), wanted)
        case "object":
            return _object(scope, node, wanted)
        case "as_expression" if len(node.items()) == 2:
            value, type = node.items()
            return expect(scope, value, scope.file.type(type))
    raise node.refusal()


def value(scope: Scope, node: Syntax, wanted: Type | None = None) -> Expr:
    """An expression whose result can be copied."""
    found = check(scope, node, wanted)
    if not found.type.is_value:
        hint = "Use its elements one at a time." if found.type.is_unsized else ""
        raise node.error(f"`{node.text}` has the type {found.type}, which cannot be copied", hint)
    return found


def expect(scope: Scope, node: Syntax, type: Type) -> Expr:
    return require(check(scope, node, type), type)


def require(found: Expr, type: Type) -> Expr:
    if found.type != type:
        hint = f"Convert it with `{type}(...)`." if type.lanes and found.type.lanes in (1, type.lanes) else ""
        if type == BOOL:
            hint = "Compare it with something, as in `x !== 0`."
        raise found.at.error(f"expected {type}, found {found.type}", hint)
    return found


def is_flexible(node: Syntax) -> bool:
    """Whether only literals decide its type."""
    node = node.bare()
    match node.kind:
        case "unary_expression":
            return is_flexible(node["argument"])
        case "ternary_expression":
            return is_flexible(node["consequence"]) and is_flexible(node["alternative"])
        case "binary_expression":
            op = node["operator"].text
            if op in SHIFTS:
                return is_flexible(node["left"])
            return op in (*_ARITHMETIC, *_BITWISE) and is_flexible(node["right"]) and is_flexible(node["left"])
        case "call_expression" if node["function"].text in ("min", "max", "abs", "clamp", "select"):
            choices = node["arguments"].items()[: 2 if node["function"].text == "select" else None]
            return all(map(is_flexible, choices))
    return node.kind == "number" and _whole_number(node) is not None


def alike(scope: Scope, nodes: list[Syntax], wanted: Type | None) -> list[Expr]:
    """Operands that should share a scalar type: literals take that of the others."""
    firm = {at: check(scope, node, wanted) for at, node in enumerate(nodes) if not is_flexible(node)}
    wanted = next((found.type for found in firm.values()), wanted)
    return [firm.get(at) or check(scope, node, wanted) for at, node in enumerate(nodes)]


def widen(operand: Expr, lanes: int) -> Expr:
    """A scalar as a vector of copies."""
    if operand.type.lanes != 1 or lanes <= 1:
        return operand
    return Expr("construct", vector(operand.type, lanes), operand.at, (operand,))


def _whole_number(node: Syntax) -> int | None:
    try:
        return int(node.text, 0)
    except ValueError:
        return None


def _number(node: Syntax, wanted: Type | None, sign: int = 1) -> Expr:
    whole = _whole_number(node)
    if whole is not None and wanted is not None and wanted.scalar in INTEGERS:
        if sign * whole not in RANGES[wanted.scalar]:
            raise node.error(f"{'-' * (sign < 0)}{node.text} is outside the range of {wanted.scalar}")
        return constant(sign * whole, wanted.scalar, node.at)
    try:
        number = to_f32(float(node.text if whole is None else whole))
    except (ValueError, OverflowError):
        raise node.refusal() from None
    if math.isinf(number):
        raise node.error(f"{node.text} is outside the range of f32")
    return constant(sign * number, F32, node.at)


def _name(scope: Scope, node: Syntax) -> Expr:
    meaning = scope.find(node)
    if meaning is None:
        raise scope.unknown(node)
    if isinstance(meaning, Expr):
        return meaning
    if not isinstance(meaning, Variable):
        raise node.error(f"`{node.text}` is a function, not a value", "Call it.")
    if not meaning.writable and meaning.initial is not None and meaning.initial.op == "constant":
        return constant(meaning.initial.value, meaning.type, node.at)
    return use(meaning, node.at)


def _unary(scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
    op, argument = node["operator"].text, node["argument"].bare()
    if op == "-" and argument.kind == "number":
        return _number(argument, wanted, -1)
    allowed = {"-": (F32, I32), "+": NUMBERS, "!": (BOOL,), "~": INTEGERS}.get(op)
    if allowed is None:
        raise node.refusal()
    operand = check(scope, argument, _integer(wanted) if op == "~" else wanted)
    if operand.type.scalar not in allowed:
        raise node.error(f"`{op}` does not apply to {operand.type}")
    if op == "-" and operand.type.kind == "matrix":
        return combine("*", operand, constant(-1.0, F32, node.at), node.at)
    return operand if op == "+" else fold(Expr("neg" if op == "-" else op, operand.type, node.at, (operand,)))


def _integer(wanted: Type | None) -> Type:
    return wanted if wanted is not None and wanted.scalar in INTEGERS else I32


def _binary(scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
    op = node["operator"].text
    op = _SPELLINGS.get(op, op)
    if op == "**" and node["left"].kind == "unary_expression":
        raise node.error("the left side of `**` needs parentheses", "Write `(-x) ** y` or `-(x ** y)`.")
    if op in SHIFTS:
        left, right = check(scope, node["left"], _integer(wanted)), check(scope, node["right"], U32)
    else:
        wanted = _integer(wanted) if op in _BITWISE else wanted if op in _ARITHMETIC else None
        left, right = alike(scope, [node["left"], node["right"]], wanted)
    return combine(op, left, right, node.at)


def combine(op: str, left: Expr, right: Expr, at: Position) -> Expr:
    """`left op right`."""
    a, b = left.type, right.type
    if op in ("&&", "||"):
        return Expr(op, BOOL, at, (require(left, BOOL), require(right, BOOL)))
    if "matrix" in (a.kind, b.kind) and (product := _matrix_result(op, a, b)):
        return Expr(op, product, at, (left, right))
    lanes = max(a.lanes, b.lanes)
    left, right = widen(left, lanes), widen(right, lanes)
    allowed: tuple[Type, ...] = ()
    if op in (*_ARITHMETIC, *COMPARISONS):
        allowed = (*NUMBERS, BOOL) if op in ("==", "!=") else NUMBERS
    elif op in (*_BITWISE, *SHIFTS):
        allowed = INTEGERS if op in SHIFTS else (*INTEGERS, BOOL)
    elif op == "**":
        allowed = (F32,)
    matched = a.scalar == b.scalar or (op in SHIFTS and b.scalar in INTEGERS)
    if not (lanes and left.type.lanes == right.type.lanes and matched and a.scalar in allowed):
        hint = "Convert one side, as in `f32(x)`. A name given a bare number is an f32 unless it has a type."
        raise at.error(f"`{op}` does not apply to {a} and {b}", "" if matched else hint)
    if op == "**":
        return Expr("builtin", left.type, at, (left, right), "pow")
    if op in ("/", "%") and right.op == "constant" and right.value == 0 and b in INTEGERS:
        raise at.error("division by zero")
    return fold(Expr(op, left.type.with_scalar(BOOL) if op in COMPARISONS else left.type, at, (left, right)))


def _matrix_result(op: str, a: Type, b: Type) -> Type | None:
    if op in ("+", "-") and a == b:
        return a
    if op != "*" or a.scalar != F32 or b.scalar != F32:
        return None
    if F32 in (a, b):
        return b if a == F32 else a
    if b.kind == "vector":
        return a.element if a.count == b.count else None
    if a.count != b.element.count:
        return None
    return vector(F32, b.count) if a.kind == "vector" else matrix(b.count, a.element.count)


def _conditional(scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
    condition = expect(scope, node["condition"], BOOL)
    then, otherwise = alike(scope, [node["consequence"], node["alternative"]], wanted)
    if not then.type.is_value:
        raise node.error(f"`?:` cannot choose between values of the type {then.type}", "Use `if`.")
    return Expr("?:", then.type, node.at, (condition, then, require(otherwise, then.type)))


def _member(scope: Scope, node: Syntax) -> Expr:
    node.refuse_children("optional_chain")
    name = node["property"]
    if node["object"].text == "Math":
        if name.text not in _MATH_CONSTANTS:
            raise not_found(name, f"`{node.text}` is not a constant", _MATH_CONSTANTS)
        return constant(to_f32(_MATH_CONSTANTS[name.text]), F32, node.at)
    base = check(scope, node["object"])
    type = base.type
    if type.kind == "array" and name.text == "length":
        return length(base, node.at)
    for position, member in enumerate(type.fields):
        if member.name == name.text:
            return Expr("field", member.type, node.at, (base,), position)
    for letters in ("xyzw"[: type.count], "rgba"[: type.count]):
        if type.kind == "vector" and len(name.text) <= 4 and set(name.text) <= set(letters):
            positions = tuple(map(letters.index, name.text))
            if len(positions) == 1:
                return Expr("field", type.element, node.at, (base,), positions[0])
            return Expr("swizzle", vector(type.element, len(positions)), node.at, (base,), positions)
    raise not_found(name, f"{type} has no member `{name.text}`", [member.name for member in type.fields])


def length(base: Expr, at: Position) -> Expr:
    return constant(base.type.count, U32, at) if base.type.count else Expr("length", U32, at, (base,))


def index(base: Expr, position: Expr, at: Position) -> Expr:
    if base.type.kind not in ("array", "vector", "matrix"):
        raise at.error(f"{base.type} cannot be indexed")
    if position.type not in INTEGERS:
        hint = "Convert it with `u32(...)`, or give the name it comes from an integer type."
        raise position.at.error(f"an index must be i32 or u32, not {position.type}", hint)
    if position.op == "constant" and not 0 <= position.value < (base.type.count or 2**32):
        raise position.at.error(f"the index {position.value} is outside {base.type}")
    if position.op == "constant" and base.type.kind == "vector":
        return Expr("field", base.type.element, at, (base,), position.value)
    return Expr("index", base.type.element, at, (base, position))


def array_of(scope: Scope, node: Syntax, items: list[Syntax], wanted: Type | None) -> Expr:
    if not items:
        raise node.error("an array cannot be empty, and cannot grow", "Declare it as `let xs: array<T, N>`.")
    elements = alike(scope, items, wanted.element if wanted and wanted.kind == "array" else None)
    first = elements[0].type
    if not first.is_value:
        raise node.error(f"an array cannot hold {first}")
    return Expr("construct", array(first, len(items)), node.at, tuple(require(each, first) for each in elements))


def _object(scope: Scope, node: Syntax, wanted: Type | None) -> Expr:
    given: dict[str, Syntax] = {}
    for item in node.items():
        key = item["key"] if item.kind == "pair" else item
        if key.name() in given:
            raise key.error(f"the field `{key.text}` is given twice")
        given[key.text] = item["value"] if item.kind == "pair" else item
    if wanted is None or wanted.kind != "struct":
        fitting = [type for type in scope.file.structs() if {member.name for member in type.fields} == set(given)]
        if len(fitting) != 1:
            hint = "Declare an `interface` with these fields, and give this value that type."
            raise node.error("objects cannot be made at run time, and no single struct has these fields", hint)
        wanted = fitting[0]
    types = {member.name: member.type for member in wanted.fields}
    if set(given) != set(types) or wanted.is_unsized:
        raise node.error(f"{wanted} needs exactly the fields {', '.join(types)}")
    values = {name: expect(scope, item, types[name]) for name, item in given.items()}
    return in_source_order(values, wanted, node.at)
