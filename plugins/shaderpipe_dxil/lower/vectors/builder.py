"""The scalars that each vector has become, and the instructions that make them."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.llvm.context import Context, zero
from shaderpipe_dxil.program.opcodes import NUMBERS

# SPIR-V's vectors end here. A longer one is an array wherever it stays whole.
LONGEST_VECTOR: Final = 4


def word(value: int) -> llvm.Value:
    return llvm.Integer(llvm.I32, value & 0xFFFFFFFF)


class Builder:
    """What is added goes to `output`, and takes its place in the source and its `precise` from `origin`."""

    def __init__(self, native_16_bit: bool) -> None:
        self.native_16_bit = native_16_bit
        self.types = Context()
        self.output: list[llvm.Instruction] = []
        self.origin = llvm.Instruction(llvm.VOID, llvm.UNREACHABLE, [])
        # The scalars of each vector; and of each vector load from a buffer, which has its status after them.
        self.parts: dict[llvm.Value, list[llvm.Value]] = {}
        # What stands for a result that is not a vector.
        self.replaced: dict[llvm.Value, llvm.Value] = {}
        self._callees: dict[tuple[str, llvm.Type], llvm.Function] = {}

    def add(self, type: llvm.Type, opcode: int, operands: list[llvm.Value]) -> llvm.Instruction:
        self.types.spend(1)
        made, origin = llvm.Instruction(type, opcode, operands), self.origin
        made.attachments, made.block, made.location = origin.attachments, origin.block, origin.location
        self.output.append(made)
        return made

    def call(self, name: str, type: llvm.Type, arguments: list[llvm.Value]) -> llvm.Instruction:
        made = self.add(type, llvm.CALL, [word(NUMBERS[name]), *arguments])
        key = (name, self.types.function(type, [operand.type for operand in made.operands]))
        if key not in self._callees:
            self._callees[key] = llvm.Function(self.types.pointer(key[1], 0))
            self._callees[key].name = f"dx.op.{name}"
        made.callee = self._callees[key]
        return made

    def member(self, type: llvm.Type, whole: llvm.Value, index: int) -> llvm.Value:
        made = self.add(type, llvm.EXTRACTVALUE, [whole])
        made.indices = [index]
        return made

    def scalars(self, vector: llvm.Value) -> list[llvm.Value]:
        if vector in self.parts:
            return self.parts[vector]
        element, count = vector.type.element, vector.type.count
        if isinstance(vector, llvm.Aggregate):
            return vector.elements
        if isinstance(vector, (llvm.Zero, llvm.Undef)):
            return [zero(element) if isinstance(vector, llvm.Zero) else llvm.Undef(element)] * count
        if count > LONGEST_VECTOR:
            return [self.member(element, vector, at) for at in range(count)]
        return [self.add(element, llvm.EXTRACTELEMENT, [vector, word(at)]) for at in range(count)]

    def columns(self, operands: list[llvm.Value], count: int) -> list[list[llvm.Value]]:
        """The operands for each element. One that is no vector serves them all."""
        rows = [self.scalars(each) if each.type.kind == llvm.VECTOR else [each] * count for each in operands]
        return [[row[at] for row in rows] for at in range(count)]

    def whole(self, value: llvm.Value) -> llvm.Value:
        """For a use that takes a vector in one piece, such as a function's argument."""
        if value not in self.parts:
            return value
        type = value.type
        vector: llvm.Value = llvm.Undef(type)
        for at, scalar in enumerate(self.parts[value]):
            if type.count > LONGEST_VECTOR:
                made = self.add(type, llvm.INSERTVALUE, [vector, scalar])
                made.indices = [at]
            else:
                made = self.add(type, llvm.INSERTELEMENT, [vector, scalar, word(at)])
            vector = made
        return vector
