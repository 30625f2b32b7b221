"""Expressions as text, with the parentheses that WGSL's grammar needs."""

from __future__ import annotations

import struct
from typing import Final

ATOM: Final = 0
UNARY: Final = 1
PRODUCT: Final = 2
SUM: Final = 3
SHIFT: Final = 4
RELATION: Final = 5
LOGIC: Final = 6
BITS: Final = 7
# By operator: its level, and the loosest levels that its left and right operands may have.
_OPERATORS: Final = {
    **{name: (PRODUCT, PRODUCT, UNARY) for name in ("*", "/", "%")},
    **{name: (SUM, SUM, PRODUCT) for name in ("+", "-")},
    **{name: (SHIFT, UNARY, UNARY) for name in ("<<", ">>")},
    **{name: (RELATION, SUM, SUM) for name in ("<", ">", "<=", ">=", "==", "!=")},
    **{name: (LOGIC, RELATION, RELATION) for name in ("&&", "||")},
    **{name: (BITS, UNARY, UNARY) for name in ("&", "|", "^")},
}
_OPPOSITES: Final = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "==": "!=", "!=": "=="}
_SCALARS: Final = {"u": "u32", "i": "i32", "f": "f32", "h": "f16", "b": "bool"}
_LARGEST_FLOAT: Final = 3.4028234663852886e38


class Expr:
    """`kind` is the letter of its scalars: u, i, f, h or b. It is empty for anything but a scalar or a vector."""

    def __init__(self, text: str, kind: str = "", count: int = 1, level: int = ATOM) -> None:
        self.text = text
        self.kind = kind
        self.count = count
        self.level = level
        # How it was made, where that lets a later expression be shorter: an operator, "!", "." or "splat".
        self.operator = ""
        self.left: Expr | None = None
        self.right: Expr | None = None
        self.parts: list[Expr] | None = None

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"


def type_name(kind: str, count: int) -> str:
    if count == 1:
        return _SCALARS[kind]
    return f"vec{count}<bool>" if kind == "b" else f"vec{count}{kind}"


def binary(operator: str, left: Expr, right: Expr) -> Expr:
    level, left_level, right_level = _OPERATORS[operator]
    count, kind = max(left.count, right.count), "b" if level == RELATION else left.kind
    if level <= SUM:
        if right.operator == "splat" and right.left is not None and left.count > 1:
            right = right.left
        elif left.operator == "splat" and left.left is not None and right.count > 1:
            left = left.left
    first = left.text if level >= LOGIC and left.operator == operator else left.within(left_level)
    made = Expr(f"{first} {operator} {right.within(right_level)}", kind, count, level)
    made.operator, made.left, made.right = operator, left, right
    return made


def unary(operator: str, value: Expr) -> Expr:
    return Expr(operator + value.within(ATOM), value.kind, value.count, UNARY)


def negation(condition: Expr) -> Expr:
    left, right, operator = condition.left, condition.right, condition.operator
    if operator == "!" and left is not None:
        return left
    # A NaN is neither less nor not less; in naga, it is not unequal either.
    if operator in _OPPOSITES and left is not None and right is not None and left.kind not in ("f", "h"):
        return binary(_OPPOSITES[operator], left, right)
    made = unary("!", condition)
    made.operator, made.left = "!", condition
    return made


def call(function: str, arguments: list[Expr], kind: str = "", count: int = 1) -> Expr:
    # In `f(a < b, c > d)`, the middle would be taken for a template's arguments.
    texts = [
        each.within(SHIFT) if each.level >= RELATION and " < " in each.text else each.text for each in arguments[:-1]
    ]
    if arguments:
        texts.append(arguments[-1].text)
    return Expr(f"{function}({', '.join(texts)})", kind, count)


def like(function: str, arguments: list[Expr]) -> Expr:
    """A call whose result has the type of its first argument."""
    return call(function, arguments, arguments[0].kind, arguments[0].count)


def converted(value: Expr, kind: str) -> Expr:
    """Between u32 and i32 this keeps the bits."""
    return value if value.kind == kind else call(type_name(kind, value.count), [value], kind, value.count)


def splat(value: Expr, count: int) -> Expr:
    if value.count == count:
        return value
    made = call(type_name(value.kind, count), [value], value.kind, count)
    made.operator, made.left = "splat", value
    return made


def vector(parts: list[Expr]) -> Expr:
    """Of parts of one kind. Neighbours from one vector become a swizzle."""
    joined: list[Expr] = []
    count = sum([part.count for part in parts])
    if len(parts) == count > 1 and all([part.text == parts[0].text for part in parts]):
        return splat(parts[0], count)
    for part in [inner for each in parts for inner in each.parts or [each]]:
        last = joined[-1] if joined else None
        whole = part.left if last is not None and last.operator == part.operator == "." else None
        if whole is not None and last is not None and last.text[: -last.count] == part.text[: -part.count]:
            joined[-1] = swizzle(whole, last.text[-last.count :] + part.text[-part.count :])
        else:
            joined.append(part)
    if len(joined) == 1:
        return joined[0]
    made = call(type_name(parts[0].kind, count), joined, parts[0].kind, count)
    made.parts = joined
    return made


def swizzle(value: Expr, letters: str) -> Expr:
    if value.operator == "." and value.left is not None:
        letters = "".join([value.text[-value.count :]["xyzw".index(letter)] for letter in letters])
        value = value.left
    if letters == "xyzw"[: value.count]:
        return value
    made = Expr(f"{value.within(ATOM)}.{letters}", value.kind, len(letters))
    made.operator, made.left = ".", value
    return made


def integer(bits: int, kind: str, count: int = 1) -> Expr:
    if kind == "u":
        is_mask = bits > 0xFFFF or (bits >= 0xFF and bits & (bits + 1) == 0)
        return splat(Expr(f"{bits:#x}u" if is_mask else f"{bits}u", kind), count)
    if bits == 0x80000000:
        return splat(Expr("i32(-0x80000000)", kind), count)
    return splat(Expr(str(bits), kind) if bits >> 31 == 0 else Expr(str(bits - (1 << 32)), kind, 1, UNARY), count)


def finite_float(bits: int, kind: str) -> Expr:
    """The shortest digits that give these bits."""
    format, size = ("<f", 4) if kind == "f" else ("<e", 2)
    packed = bits.to_bytes(size, "little")
    number: float = struct.unpack(format, packed)[0]
    limit = _LARGEST_FLOAT if kind == "f" else 65504.0
    for digits in range(1, 18):
        rounded = float(f"{number:.{digits}g}")
        if abs(rounded) <= limit and struct.pack(format, rounded) == packed:
            number = rounded
            break
    text = repr(number)
    return Expr(text if kind == "f" else f"{text}h", kind, 1, UNARY if text[0] == "-" else ATOM)
