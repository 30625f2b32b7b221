"""Bit scans, bit fields and packed bytes. Vulkan has most of them for 32 bits only."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import ALL_ONES
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import GLSL, Op
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation, number_of
from shaderpipe_dxil.program.opcodes import NAMES


def _words(context: Context, value: llvm.Value, signed: bool = False) -> list[Inst]:
    """An integer as one or two words, the low one first."""
    extended = context.extended(value, signed)
    return context.halves(extended) if value.type.width == 64 else [context.convert(context.uint, extended, signed)]


def _reverse(context: Context, call: llvm.Instruction) -> Inst:
    words = [context.emit(Op.BitReverse, context.uint, [word]) for word in _words(context, call.operands[1])]
    if len(words) == 2:
        return context.bitcast(context.type(call.type), context.gather([words[1], words[0]]))
    return context.convert(context.type(call.type), context.shift_down(words[0], 32 - call.type.width))


def _count(context: Context, call: llvm.Instruction) -> Inst:
    counts = [context.emit(Op.BitCount, context.uint, [word]) for word in _words(context, call.operands[1])]
    return counts[0] if len(counts) == 1 else context.sum(counts[0], counts[1])


def _lowest(context: Context, call: llvm.Instruction) -> Inst:
    places = [context.glsl(GLSL.FindILsb, context.uint, [word]) for word in _words(context, call.operands[1])]
    if len(places) == 1:
        return places[0]
    # "None" is all ones, which the or keeps and the minimum passes over.
    high = context.binary(Op.BitwiseOr, places[1], context.u32(32))
    return context.glsl(GLSL.UMin, context.uint, [places[0], high])


def _highest(context: Context, call: llvm.Instruction) -> Inst:
    """DXIL counts from the top bit, and SPIR-V from the bottom."""
    source, signed = call.operands[1], NAMES[number_of(call)] == "FirstbitSHi"
    words = _words(context, source, signed)
    if len(words) == 1:
        place = context.glsl(GLSL.FindSMsb if signed else GLSL.FindUMsb, context.uint, words)
    else:
        if signed:
            sign = context.binary(Op.ShiftRightArithmetic, words[1], context.u32(31))
            words = [context.binary(Op.BitwiseXor, word, sign) for word in words]
        low, high = (
            context.glsl(GLSL.FindUMsb, context.uint, words[:1]),
            context.glsl(GLSL.FindUMsb, context.uint, words[1:]),
        )
        place = context.glsl(GLSL.SMax, context.uint, [low, context.binary(Op.BitwiseOr, high, context.u32(32))])
    none = context.test(Op.IEqual, place, context.u32(ALL_ONES))
    return context.select(none, place, context.binary(Op.ISub, context.u32(source.type.width - 1), place))


def _bit_field(context: Context, call: llvm.Instruction) -> Inst:
    """The offset and the width are five bits each, and a field ends at bit 31 at the latest."""
    width, offset = context.mask(context.argument(call, 1), 31), context.mask(context.argument(call, 2), 31)
    known_width, known_offset = constant_bits(width), constant_bits(offset)
    if known_width is not None and known_offset is not None:
        width = context.u32(min(known_width, 32 - known_offset))
    else:
        width = context.glsl(GLSL.UMin, context.uint, [width, context.binary(Op.ISub, context.u32(32), offset)])
    name, value = NAMES[number_of(call)], context.argument(call, 3)
    if name == "Bfi":
        return context.emit(Op.BitFieldInsert, context.uint, [context.argument(call, 4), value, offset, width])
    op = Op.BitFieldSExtract if name == "Ibfe" else Op.BitFieldUExtract
    return context.emit(op, context.uint, [value, offset, width])


def _bytes(context: Context, word: Inst, signed: bool) -> Inst:
    """A word's four bytes, each extended to a word."""
    type = context.vector(context.uint, 4)
    counts = context.gather([context.u32(24 - 8 * index) for index in range(4)])
    raised = context.binary(Op.ShiftLeftLogical, context.gather([word] * 4), counts)
    return context.binary(Op.ShiftRightArithmetic if signed else Op.ShiftRightLogical, raised, context.splat(type, 24))


def _total(context: Context, start: Inst, vector: Inst) -> Inst:
    for index in range(4):
        start = context.sum(start, context.component(vector, index))
    return start


def _dot_of_bytes(context: Context, call: llvm.Instruction) -> Inst:
    signed = NAMES[number_of(call)] == "Dot4AddI8Packed"
    left, right = _bytes(context, context.argument(call, 2), signed), _bytes(context, context.argument(call, 3), signed)
    return _total(context, context.argument(call, 1), context.binary(Op.IMul, left, right))


def _masked_differences(context: Context, call: llvm.Instruction) -> Inst:
    reference, source = (
        _bytes(context, context.argument(call, 1), False),
        _bytes(context, context.argument(call, 2), False),
    )
    type = reference.result_type
    distance = context.glsl(GLSL.SAbs, type, [context.binary(Op.ISub, reference, source)])
    masked = context.select(
        context.test(Op.IEqual, reference, context.splat(type, 0)), context.splat(type, 0), distance
    )
    return _total(context, context.argument(call, 3), masked)


def _unpack(context: Context, call: llvm.Instruction) -> None:
    unpacked = _bytes(context, context.argument(call, 2), context.immediate(call, 1, 2) == 1)
    type = context.vector(context.type(call.type.members[0]), 4)
    context.set_parts(call, context.spread(call, context.convert(type, unpacked), 4))


def _pack(context: Context, call: llvm.Instruction) -> Inst:
    """Both ways of clamping take signed values."""
    mode = context.immediate(call, 1, 3)
    values = context.gather_as(context.uint, [context.signed(operand) for operand in call.operands[2:]], True)
    if mode:
        type, least = values.result_type, 0 if mode == 1 else -128
        values = context.glsl(GLSL.SClamp, type, [values, context.splat(type, least), context.splat(type, least + 255)])
    packed = context.component(values, 0)
    for index in range(1, 4):
        part = context.component(values, index)
        packed = context.emit(Op.BitFieldInsert, context.uint, [packed, part, context.u32(8 * index), context.u32(8)])
    return packed


OPERATIONS: Final[list[Operation]] = [
    Operation("Bfrev", "o:o", _reverse, "wil"),
    Operation("Countbits", "i:o", _count, "wil"),
    Operation("FirstbitLo", "i:o", _lowest, "wil"),
    Operation("FirstbitHi", "i:o", _highest, "wil"),
    Operation("FirstbitSHi", "i:o", _highest, "wil"),
    Operation("Ibfe", "i:iii", _bit_field),
    Operation("Ubfe", "i:iii", _bit_field),
    Operation("Bfi", "i:iiii", _bit_field),
    Operation("Msad", "i:iii", _masked_differences),
    Operation("Dot4AddI8Packed", "i:iii", _dot_of_bytes),
    Operation("Dot4AddU8Packed", "i:iii", _dot_of_bytes),
    Operation("Unpack4x8", "oooo:ci", _unpack, "wi"),
    Operation("Pack4x8", "i:coooo", _pack, "wi"),
]
