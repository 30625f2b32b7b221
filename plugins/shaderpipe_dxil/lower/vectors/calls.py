"""The vector forms of DXIL's operations, as calls of the scalar ones."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import is_precise, number_of
from shaderpipe_dxil.lower.vectors.builder import LONGEST_VECTOR, Builder, word
from shaderpipe_dxil.program.opcodes import operation_name
from shaderpipe_dxil.program.refusals import malformed

ELEMENTWISE: Final = (
    "FAbs", "Saturate", "IsNaN", "IsInf", "IsFinite", "IsNormal", "Cos", "Sin", "Tan", "Acos", "Asin", "Atan", "Hcos",
    "Hsin", "Htan", "Exp", "Frc", "Log", "Sqrt", "Rsqrt", "Round_ne", "Round_ni", "Round_pi", "Round_z", "Bfrev",
    "Countbits", "FirstbitLo", "FirstbitHi", "FirstbitSHi", "FMax", "FMin", "IMax", "IMin", "UMax", "UMin", "FMad",
    "Fma", "IMad", "UMad", "DerivCoarseX", "DerivCoarseY", "DerivFineX", "DerivFineY", "WaveActiveAllEqual",
    "WaveReadLaneAt", "WaveReadLaneFirst", "WaveActiveOp", "WaveActiveBit", "WavePrefixOp", "QuadReadLaneAt", "QuadOp",
    "WaveMultiPrefixOp",
)  # fmt: skip
# Those that have only a vector form, and so no row in the table of operations.
VECTOR_ONLY: Final = ("RawBufferVectorLoad", "RawBufferVectorStore", "VectorReduceAnd", "VectorReduceOr", "FDot")


def split_call(builder: Builder, call: llvm.Instruction) -> bool:
    """False if it is not the vector form of an operation."""
    name, arguments, type = operation_name(number_of(call)), call.operands[1:], call.type
    counts = [value.type.count for value in arguments if value.type.kind == llvm.VECTOR]
    if name in ELEMENTWISE and type.kind == llvm.VECTOR:
        _expect(name, set(counts) == {type.count})
        builder.parts[call] = [builder.call(name, type.element, row) for row in builder.columns(arguments, type.count)]
    elif name == "RawBufferVectorLoad":
        _expect(name, len(arguments) == 4 and len(type.members) == 2 and type.members[1] is llvm.I32 and not counts)
        _expect(name, type.members[0].kind <= llvm.FLOATING or type.members[0].kind == llvm.VECTOR)
        builder.parts[call] = _load(builder, type.members[0], arguments)
    elif name == "RawBufferVectorStore":
        _expect(name, len(arguments) == 5 and type is llvm.VOID)
        _store(builder, arguments)
    elif name in ("VectorReduceAnd", "VectorReduceOr"):
        _expect(name, len(arguments) == len(counts) == 1 and arguments[0].type.element is type)
        _expect(name, type.kind == llvm.INTEGER)
        opcode = llvm.AND if name == "VectorReduceAnd" else llvm.OR
        builder.replaced[call] = _reduce(builder, opcode, builder.scalars(arguments[0]))
    elif name == "FDot":
        _expect(name, len(arguments) == len(counts) == 2 and arguments[0].type is arguments[1].type)
        _expect(name, arguments[0].type.element is type and type.kind == llvm.FLOATING)
        builder.replaced[call] = _dot(builder, call, builder.scalars(arguments[0]), builder.scalars(arguments[1]))
    elif name == "WaveMatch" and counts:
        _expect(name, len(arguments) == 1 and type.members == [llvm.I32] * 4)
        builder.replaced[call] = _match(builder, type, builder.scalars(arguments[0]))
    else:
        return False
    return True


def _expect(name: str, is_right: bool) -> None:
    if not is_right:
        raise malformed(f"the operation {name} is called with the wrong types")


def _place(builder: Builder, arguments: list[llvm.Value], element: llvm.Type, first: int) -> list[llvm.Value]:
    """The handle, index and offset of the element `first`. A raw buffer has no offset, and its index counts bytes."""
    place = arguments[:3]
    at = 1 if isinstance(place[2], llvm.Undef) else 2
    distance, start = first * max(element.width // 8, 2 if builder.native_16_bit else 4), place[at]
    if distance and start.type is llvm.I32:
        if isinstance(start, llvm.Integer):
            place[at] = word(start.value + distance)
        else:
            place[at] = builder.add(llvm.I32, llvm.ADD, [start, word(distance)])
    return place


def _mask(count: int) -> llvm.Value:
    return llvm.Integer(llvm.I8, (1 << count) - 1)


def _load(builder: Builder, type: llvm.Type, arguments: list[llvm.Value]) -> list[llvm.Value]:
    """The scalars, and then the last call: only a use of the status may ask for it, since that is refused."""
    element, total = type.element, max(type.count, 1)
    result = builder.types.struct([element, element, element, element, llvm.I32], False)
    scalars: list[llvm.Value] = []
    for first in range(0, total, 4):
        count = min(total - first, 4)
        place = _place(builder, arguments, element, first)
        loaded = builder.call("RawBufferLoad", result, [*place, _mask(count), arguments[3]])
        scalars += [builder.member(element, loaded, at) for at in range(count)]
    return [*scalars, loaded]


def _store(builder: Builder, arguments: list[llvm.Value]) -> None:
    value = arguments[3]
    scalars = builder.scalars(value) if value.type.kind == llvm.VECTOR else [value]
    element = scalars[0].type
    for first in range(0, len(scalars), 4):
        values = scalars[first : first + 4]
        mask = _mask(len(values))
        values += [llvm.Undef(element)] * (4 - len(values))
        place = _place(builder, arguments, element, first)
        builder.call("RawBufferStore", llvm.VOID, [*place, *values, mask, arguments[4]])


def _reduce(builder: Builder, opcode: int, scalars: list[llvm.Value]) -> llvm.Value:
    result = scalars[0]
    for scalar in scalars[1:]:
        result = builder.add(result.type, opcode, [result, scalar])
    return result


def _dot(builder: Builder, call: llvm.Instruction, left: list[llvm.Value], right: list[llvm.Value]) -> llvm.Value:
    if 1 < len(left) <= LONGEST_VECTOR:
        return builder.call(f"Dot{len(left)}", call.type, left + right)
    total = builder.add(call.type, llvm.FMUL, [left[0], right[0]])
    total.fast_math = 0 if is_precise(call) else llvm.FAST
    for at in range(1, len(left)):
        total = builder.call("FMad", call.type, [left[at], right[at], total])
    return total


def _match(builder: Builder, type: llvm.Type, scalars: list[llvm.Value]) -> llvm.Value:
    """The lanes that match in every element."""
    masks = [builder.call("WaveMatch", type, [scalar]) for scalar in scalars]
    result: llvm.Value = llvm.Undef(type)
    for at in range(4):
        common = _reduce(builder, llvm.AND, [builder.member(llvm.I32, mask, at) for mask in masks])
        made = builder.add(type, llvm.INSERTVALUE, [result, common])
        made.indices = [at]
        result = made
    return result
