"""The instructions that work on each component by itself, and the dot products."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import tokens
from shaderpipe_dxil.dxbc.graph import AT_LEAST, BELOW, CONSTANT, EQUAL, FLOAT_ONE, NOT_EQUAL, ONES, Builder, Node
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.registers import Registers
from shaderpipe_dxil.dxbc.tokens import Operand, Statement
from shaderpipe_dxil.llvm import model as llvm

_DOUBLE_ONE: Final = 0x3FF0_0000_0000_0000
_ORDERED_EQUAL: Final = 1
_UNORDERED_NOT_EQUAL: Final = 14

# Each row starts with the signature. The second field is DXIL's operation, LLVM's opcode or LLVM's predicate.
_CALLS: Final = {
    "exp": ("f:f", "Exp"), "log": ("f:f", "Log"), "frc": ("f:f", "Frc"), "sqrt": ("f:f", "Sqrt"),
    "rsq": ("f:f", "Rsqrt"), "round_ne": ("f:f", "Round_ne"), "round_ni": ("f:f", "Round_ni"),
    "round_pi": ("f:f", "Round_pi"), "round_z": ("f:f", "Round_z"), "min": ("f:ff", "FMin"), "max": ("f:ff", "FMax"),
    "mad": ("f:fff", "FMad"), "dmin": ("d:dd", "FMin"), "dmax": ("d:dd", "FMax"), "dfma": ("d:ddd", "Fma"),
    "imin": ("i:ii", "IMin"), "imax": ("i:ii", "IMax"), "umin": ("i:ii", "UMin"), "umax": ("i:ii", "UMax"),
    "f32tof16": ("i:f", "LegacyF32ToF16"), "f16tof32": ("f:i", "LegacyF16ToF32"), "countbits": ("i:i", "Countbits"),
    "firstbit_hi": ("i:i", "FirstbitHi"), "firstbit_lo": ("i:i", "FirstbitLo"), "firstbit_shi": ("i:i", "FirstbitSHi"),
    "bfrev": ("i:i", "Bfrev"), "ubfe": ("i:iii", "Ubfe"), "ibfe": ("i:iii", "Ibfe"), "msad": ("i:iii", "Msad"),
    "deriv_rtx": ("f:f", "DerivCoarseX"), "deriv_rty": ("f:f", "DerivCoarseY"),
    "deriv_rtx_coarse": ("f:f", "DerivCoarseX"), "deriv_rty_coarse": ("f:f", "DerivCoarseY"),
    "deriv_rtx_fine": ("f:f", "DerivFineX"), "deriv_rty_fine": ("f:f", "DerivFineY"),
    "check_access_fully_mapped": ("b:i", "CheckAccessFullyMapped"),
}  # fmt: skip
_OPERATORS: Final = {
    "add": ("f:ff", llvm.FADD), "mul": ("f:ff", llvm.FMUL), "div": ("f:ff", llvm.FDIV),
    "dadd": ("d:dd", llvm.FADD), "dmul": ("d:dd", llvm.FMUL), "ddiv": ("d:dd", llvm.FDIV),
    "iadd": ("i:ii", llvm.ADD), "and": ("i:ii", llvm.AND), "or": ("i:ii", llvm.OR), "xor": ("i:ii", llvm.XOR),
    "ishl": ("i:ii", llvm.SHL), "ishr": ("i:ii", llvm.ASHR), "ushr": ("i:ii", llvm.LSHR),
    "ftoi": ("i:f", llvm.FPTOSI), "ftou": ("i:f", llvm.FPTOUI), "itof": ("f:i", llvm.SITOFP),
    "utof": ("f:i", llvm.UITOFP), "dtoi": ("i:d", llvm.FPTOSI), "dtou": ("i:d", llvm.FPTOUI),
    "itod": ("d:i", llvm.SITOFP), "utod": ("d:i", llvm.UITOFP), "dtof": ("f:d", llvm.FPTRUNC),
    "ftod": ("d:f", llvm.FPEXT),
}  # fmt: skip
# Only "not equal" is true of a NaN.
_COMPARISONS: Final = {
    "eq": ("b:ff", _ORDERED_EQUAL), "ge": ("b:ff", 3), "lt": ("b:ff", 4), "ne": ("b:ff", _UNORDERED_NOT_EQUAL),
    "deq": ("b:dd", _ORDERED_EQUAL), "dge": ("b:dd", 3), "dlt": ("b:dd", 4), "dne": ("b:dd", _UNORDERED_NOT_EQUAL),
    "ieq": ("b:ii", EQUAL), "ine": ("b:ii", NOT_EQUAL), "ige": ("b:ii", 39), "ilt": ("b:ii", 40),
    "uge": ("b:ii", AT_LEAST), "ult": ("b:ii", BELOW),
}  # fmt: skip
_OTHERS: Final = {
    "mov": "f:f", "movc": "f:iff", "dmov": "d:d", "dmovc": "d:idd", "rcp": "f:f", "drcp": "d:d", "not": "i:i",
    "ineg": "i:i", "imad": "i:iii", "umad": "i:iii", "bfi": "i:iiii", "sincos": "f:f", "swapc": "f:iff",
    "udiv": "i:ii", "imul": "i:ii", "umul": "i:ii", "uaddc": "i:ii", "usubb": "i:ii",
}  # fmt: skip
SIGNATURES: Final = {
    **{name: row[0] for name, row in _CALLS.items()},
    **{name: row[0] for name, row in _OPERATORS.items()},
    **{name: row[0] for name, row in _COMPARISONS.items()},
    **_OTHERS,
}


def componentwise(registers: Registers, statement: Statement) -> None:
    """Every source is read before any destination is written."""
    signature = SIGNATURES[statement.name]
    results = [_results(registers, statement, signature, which) for which in range(len(statement.destinations))]
    for which, values in enumerate(results):
        registers.write(statement, values, which)


def _results(registers: Registers, statement: Statement, signature: str, which: int) -> list[Node]:
    builder, destination = registers.builder, statement.destinations[which]
    lanes = [] if destination.kind == tokens.NULL else destination.lanes()
    gives_double, takes_double = signature[0] == "d", signature[-1] == "d"
    fits = destination.mask in (0, 3, 12, 15) if gives_double else not takes_double or len(lanes) <= 2
    if not fits:
        raise malformed(f"{statement.name} has a write mask that fits no doubles")
    values: list[Node] = []
    for at, lane in enumerate(lanes):
        if gives_double and lane & 1:
            continue
        builder.precise = statement.precise_lanes >> lane & 1 == 1
        # Where the widths differ, the first double goes with the first word, and the second with the second.
        narrow, wide = (lane // 2, lane) if gives_double else (lane, 2 * at)
        value = _subtraction(registers, statement, wide if takes_double else narrow, signature[0])
        if value is None:
            arguments: list[Node] = []
            for position, source in enumerate(statement.sources):
                letter = signature[2 + position]
                arguments.append(registers.read(source, wide if letter == "d" else narrow, letter))
            value = _operation(builder, statement.name, arguments, which)
        if statement.saturates and signature[0] in "fd":
            value = builder.call("Saturate", "d:d" if gives_double else "f:f", [value])
        values += builder.halves(value) if gives_double else [value]
    builder.precise = False
    return values


def _subtraction(registers: Registers, statement: Statement, lane: int, letter: str) -> Node | None:
    """DXBC has only a sum with a negated operand."""
    if statement.name not in ("add", "dadd", "iadd"):
        return None
    left, right = statement.sources[0], statement.sources[1]
    if not _is_negated(right):
        left, right = right, left
    if not _is_negated(right):
        return None
    first, second = registers.read(left, lane, letter), registers.unmodified(right, lane, letter)
    if right.modifier & tokens.ABSOLUTE:
        second = registers.absolute(second, letter)
    builder = registers.builder
    return builder.integer(llvm.SUB, first, second) if letter == "i" else builder.real(llvm.FSUB, letter, first, second)


def _is_negated(operand: Operand) -> bool:
    return operand.modifier & tokens.NEGATED != 0


def _operation(builder: Builder, name: str, arguments: list[Node], which: int) -> Node:
    first, last = arguments[0], arguments[-1]
    if name == "mov" or name == "dmov":
        return first
    if name in _OPERATORS:
        return _operator(builder, _OPERATORS[name][0], _OPERATORS[name][1], arguments)
    if name in _CALLS:
        signature, operation = _CALLS[name]
        if name.startswith("deriv"):
            return builder.add(llvm.CALL, signature, arguments, operation)
        precise = (builder.precise and "f" in signature) or (name == "mad" and builder.keeps_order)
        return builder.pure(llvm.CALL, signature, arguments, operation, ord(signature[0]), precise)
    if name in _COMPARISONS:
        return _comparison(builder, _COMPARISONS[name][0], _COMPARISONS[name][1], first, last)
    if name == "movc" or (name == "swapc" and which == 1):
        return builder.select(first, arguments[1], last)
    if name == "swapc":
        return builder.select(first, last, arguments[1])
    if name == "dmovc":
        return builder.pure(llvm.SELECT, "d:bdd", arguments)
    if name == "rcp" or name == "drcp":
        letter, one = ("f", FLOAT_ONE) if name == "rcp" else ("d", _DOUBLE_ONE)
        return builder.real(llvm.FDIV, letter, builder.constant(one), first)
    if name == "sincos":
        return builder.call("Cos" if which else "Sin", "f:f", arguments, builder.precise)
    return _integer_operation(builder, name, arguments, which)


def _operator(builder: Builder, signature: str, opcode: int, arguments: list[Node]) -> Node:
    if len(arguments) == 1:
        return builder.pure(opcode, signature, arguments, "", 0, builder.precise)
    left, right = arguments[0], arguments[1]
    if signature[0] != "i":
        return builder.real(opcode, signature[0], left, right)
    if llvm.SHL <= opcode <= llvm.ASHR:
        right = builder.integer(llvm.AND, right, builder.constant(31))
    return builder.integer(opcode, left, right)


def _comparison(builder: Builder, signature: str, predicate: int, left: Node, right: Node) -> Node:
    if signature == "b:ii":
        return builder.compare(predicate, left, right)
    if left is right and signature == "b:ff" and predicate in (_ORDERED_EQUAL, _UNORDERED_NOT_EQUAL):
        # This is FXC's isnan, which a driver would fold away.
        is_nan = builder.call("IsNaN", "b:f", [left])
        return builder.integer(llvm.XOR, is_nan, builder.constant(ONES if predicate == _ORDERED_EQUAL else 0))
    return builder.pure(llvm.FCMP, signature, [left, right], "", predicate, builder.precise)


def _integer_operation(builder: Builder, name: str, arguments: list[Node], which: int) -> Node:
    first, last = arguments[0], arguments[-1]
    if name == "not":
        return builder.integer(llvm.XOR, first, builder.constant(ONES))
    if name == "ineg":
        return builder.integer(llvm.SUB, builder.zero, first)
    if name == "imad" or name == "umad":
        return builder.integer(llvm.ADD, builder.integer(llvm.MUL, first, arguments[1]), last)
    if name == "bfi":
        return _insertion(builder, arguments)
    if name == "udiv":
        return builder.integer(llvm.UREM if which else llvm.UDIV, first, last)
    if name == "imul" or name == "umul":
        if which:
            return builder.integer(llvm.MUL, first, last)
        return builder.part(builder.call("IMul" if name == "imul" else "UMul", "ii:ii", arguments), 0)
    result = builder.integer(llvm.ADD if name == "uaddc" else llvm.SUB, first, last)
    if not which:
        return result
    carries = builder.compare(BELOW, result, first) if name == "uaddc" else builder.compare(BELOW, first, last)
    return builder.select(carries, builder.constant(1), builder.zero)


def _insertion(builder: Builder, arguments: list[Node]) -> Node:
    """FXC writes `i * 4 + 1` as a bit field. As a shift and a sum, an address shows its alignment and its step."""
    width, offset, value, base = arguments[0], arguments[1], arguments[2], arguments[3]
    if width.opcode == CONSTANT and offset.opcode == CONSTANT and base.opcode == CONSTANT:
        bits, shift = width.number & 31, offset.number & 31
        field = (1 << bits) - 1
        rest = base.number & ~(field << shift)
        if bits + shift >= 32 or not rest:
            value = value if bits + shift >= 32 else builder.integer(llvm.AND, value, builder.constant(field))
            return builder.plus(builder.integer(llvm.SHL, value, builder.constant(shift)), rest)
    return builder.call("Bfi", "i:iiii", arguments)


def dot(registers: Registers, statement: Statement) -> None:
    builder, count = registers.builder, int(statement.name[2])
    arguments = [value for source in statement.sources for value in registers.several(source, count, "f")]
    precise = statement.precise_lanes != 0 or builder.keeps_order
    product = builder.call(f"Dot{count}", "f:" + "ff" * count, arguments, precise)
    registers.write_result(statement, [product] * 4)
