"""The mapping of LLVM's types and values to the IR's.

Integers are unsigned. One whose width SPIR-V lacks (i8, or a min-precision i16) lives in the next wider type
with its upper bits unspecified: `unsigned` and `signed` give it clean. A min-precision half is a float.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.survey import WHOLE, Survey
from shaderpipe_dxil.program.refusals import malformed, unsupported

SPIRV_1_3: Final = 0x10300
_MAX_ELEMENTS: Final = 1 << 24
_MAX_OPERANDS: Final = 65000


class Values(Emitter):
    """Handlers append to `block`, and reach a call's arguments by position: 0 is the opcode."""

    def __init__(self, survey: Survey, native_16_bit: bool) -> None:
        module = Module()
        module.version = SPIRV_1_3
        super().__init__(module, Function(None, []), Block())
        self.survey = survey
        self.native_16_bit = native_16_bit
        # The LLVM block being lowered, and the place of its next instruction.
        self.instructions: list[llvm.Instruction] = []
        self.position = 0
        # The members of each struct that an operation gave; None for those that nothing reads.
        self.parts: dict[llvm.Value, list[Inst | None]] = {}
        # By each LLVM value's `slot`.
        self._values: list[Inst] = []
        self._types: dict[llvm.Type, Inst] = {}

    def type(self, type: llvm.Type) -> Inst:
        if type is llvm.I32:
            return self.uint
        if type is llvm.FLOAT:
            return self.float
        found = self._types.get(type)
        if found is None:
            found = self._types[type] = self._new_type(type)
        return found

    def represent(self, type: llvm.Type, by: Inst) -> None:
        """Choose what `type` gives for an LLVM type, before anything has asked for it."""
        self._types[type] = by

    def _new_type(self, type: llvm.Type) -> Inst:
        module = self.module
        if type.kind == llvm.INTEGER or type.kind == llvm.FLOATING:
            width = 16 if type.width == 16 and self.native_16_bit else 32 if type.width <= 32 else 64
            if type.kind == llvm.FLOATING:
                return module.float_type(width)
            return self.bool if type.width == 1 else module.int_type(width)
        if type.kind == llvm.VECTOR and 1 <= type.count <= 4 and type.element.kind != llvm.POINTER:
            return self.vector(self.type(type.element), type.count)
        if (type.kind == llvm.ARRAY or type.kind == llvm.VECTOR) and 1 <= type.count <= _MAX_ELEMENTS:
            return module.array_type(self.type(type.element), type.count)
        if type.name == "dx.types.Handle":
            return self.uint  # see `handles`
        if type.kind == llvm.STRUCT and not type.opaque and len(type.members) < 1 << 14:
            name = type.name.rpartition(".")[2] if type.name.isascii() and type.name.isprintable() else ""
            return module.add_global(Op.TypeStruct, None, [self.type(member) for member in type.members], name)
        if type.kind == llvm.VOID_KIND:
            return module.void_type()
        raise unsupported(f"a value of the type {type}")

    def value(self, value: llvm.Value) -> Inst:
        if value.slot < 0:
            self.define(value, self._constant(value))
        return self._values[value.slot]

    def define(self, value: llvm.Value, result: Inst) -> None:
        value.slot = len(self._values)
        self._values.append(result)

    def _constant(self, value: llvm.Value) -> Inst:
        type = self.type(value.type)
        if isinstance(value, llvm.Integer):
            return self.module.constant(type, value.value)
        if isinstance(value, llvm.Float):
            widened = value.type.width < type.literal(0)
            return self.module.constant(type, _half_to_float(value.bits) if widened else value.bits)
        if isinstance(value, (llvm.Undef, llvm.Zero)):
            # Zero is one of undef's values, and unlike OpUndef it cannot spoil the result that it feeds.
            scalar = value.type.kind == llvm.INTEGER or value.type.kind == llvm.FLOATING
            return self.module.constant(type, 0) if scalar else self.module.null(type)
        if isinstance(value, llvm.Aggregate):
            if len(value.elements) > _MAX_OPERANDS:
                raise unsupported(f"a constant of {len(value.elements)} elements", "Put the table in a buffer.")
            parts = [self.value(element) for element in value.elements]
            return parts[0] if parts and parts[0].type is type else self.module.composite(type, parts)
        if isinstance(value, llvm.Expression):
            if value.type.kind == llvm.FLOATING and _is_undefined(value):
                return self.module.constant(type, 0)
            raise unsupported(f"the constant expression {llvm.OPCODE_NAMES[value.opcode]}")
        raise malformed(f"a value of the type {value.type} is used where it has no meaning")

    def unsigned(self, value: llvm.Value) -> Inst:
        """An integer, with zeros above its width."""
        result = self.value(value)
        if value.type is llvm.I32:
            return result
        width, type = _scalar_width(value.type), result.result_type
        if width == width_of(type) or isinstance(value, llvm.Integer) or scalar_of(type).op != Op.TypeInt:
            return result
        return self.once(Op.BitwiseAnd, type, [result, self.splat(type, (1 << width) - 1)])

    def signed(self, value: llvm.Value) -> Inst:
        """An integer, with its sign above its width."""
        result = self.value(value)
        if value.type is llvm.I32:
            return result
        type = result.result_type
        spare = width_of(type) - _scalar_width(value.type)
        if not spare or scalar_of(type).op != Op.TypeInt:
            return result
        if isinstance(value, llvm.Integer):
            return self.module.constant(type, value.signed)
        count = self.splat(type, spare)
        return self.once(Op.ShiftRightArithmetic, type, [self.once(Op.ShiftLeftLogical, type, [result, count]), count])

    def extended(self, value: llvm.Value, signed: bool) -> Inst:
        return self.signed(value) if signed else self.unsigned(value)

    def argument(self, call: llvm.Instruction, position: int) -> Inst:
        return self.value(call.operands[position])

    def arguments(self, call: llvm.Instruction, first: int, count: int) -> list[Inst]:
        return [self.value(call.operands[position]) for position in range(first, first + count)]

    def immediate(self, call: llvm.Instruction, position: int, limit: int) -> int:
        """An argument that must be a constant below `limit`."""
        bits = constant_bits(self.argument(call, position))
        if bits is None or bits >= limit:
            name = call.callee.name if call.callee else ""
            raise malformed(f"argument {position} of {name} is not a constant below {limit}")
        return bits

    def wanted(self, call: llvm.Instruction) -> int:
        """A mask of the members of a call's result that are read."""
        return self.survey.members_read(call)

    def set_parts(self, call: llvm.Instruction, parts: list[Inst | None]) -> None:
        """Give a struct result. Members that are None, or past the end of `parts`, read as zero."""
        self.parts[call] = parts
        if self.survey.extracted.get(call, 0) & WHOLE:
            members = [self.part(call, index) for index in range(len(call.type.members))]
            self.define(call, self.construct(self.type(call.type), members))

    def part(self, call: llvm.Value, index: int) -> Inst:
        parts = self.parts[call]
        found = parts[index] if index < len(parts) else None
        return self.module.constant(self.type(call.type.members[index]), 0) if found is None else found

    def spread(self, call: llvm.Instruction, vector: Inst, count: int) -> list[Inst | None]:
        """The components of `vector` that the call's users read."""
        wanted = self.wanted(call)
        return [self.component(vector, index) if wanted >> index & 1 else None for index in range(count)]


def is_zero(value: Inst) -> bool:
    """Whether it is a scalar constant with no bit set."""
    bits = constant_bits(value)
    return bits is not None and not bits


def _is_undefined(value: llvm.Value) -> bool:
    """LLVM leaves float arithmetic on undef unfolded, as it finds it where a variable has no initial value."""
    pending, seen = [value], {value}
    while pending:
        value = pending.pop()
        if isinstance(value, llvm.Undef):
            return True
        if isinstance(value, llvm.Expression) and llvm.ADD <= value.opcode <= llvm.XOR:
            pending += [operand for operand in value.operands if operand not in seen]
            seen.update(value.operands)
    return False


def _scalar_width(type: llvm.Type) -> int:
    return type.element.width if type.kind == llvm.VECTOR else type.width


def _half_to_float(bits: int) -> int:
    sign, exponent, fraction = bits >> 15 << 31, bits >> 10 & 31, bits & 0x3FF
    if exponent:
        return sign | (255 if exponent == 31 else exponent + 112) << 23 | fraction << 13
    if not fraction:
        return sign
    length = fraction.bit_length()
    return sign | (length + 102) << 23 | fraction << (24 - length) & 0x7FFFFF
