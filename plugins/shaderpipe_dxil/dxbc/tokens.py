"""The words of a SHDR or SHEX part, as statements with operands."""

from __future__ import annotations

import struct
from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.dxbc import limits
from shaderpipe_dxil.dxbc.opcodes import DESTINATIONS, NAMES, SOURCES
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.program.refusals import unsupported

# Code.stage, which DXIL numbers alike.
PIXEL: Final = 0
VERTEX: Final = 1
GEOMETRY: Final = 2
HULL: Final = 3
DOMAIN: Final = 4
COMPUTE: Final = 5

# Operand.kind
TEMPORARY: Final = 0
INPUT: Final = 1
OUTPUT: Final = 2
INDEXABLE: Final = 3
IMMEDIATE: Final = 4
IMMEDIATE_64: Final = 5
SAMPLER: Final = 6
RESOURCE: Final = 7
CONSTANT_BUFFER: Final = 8
IMMEDIATE_BUFFER: Final = 9
LABEL: Final = 10
PRIMITIVE_ID: Final = 11
DEPTH: Final = 12
NULL: Final = 13
RASTERIZER: Final = 14
OUTPUT_COVERAGE: Final = 15
STREAM: Final = 16
FUNCTION_BODY: Final = 17
INTERFACE: Final = 19
CONTROL_POINT_ID: Final = 22
FORK_INSTANCE: Final = 23
JOIN_INSTANCE: Final = 24
INPUT_CONTROL_POINT: Final = 25
OUTPUT_CONTROL_POINT: Final = 26
PATCH_CONSTANT: Final = 27
DOMAIN_POINT: Final = 28
THIS: Final = 29
UAV: Final = 30
SHARED: Final = 31
THREAD_ID: Final = 32
GROUP_ID: Final = 33
THREAD_IN_GROUP: Final = 34
INPUT_COVERAGE: Final = 35
FLAT_THREAD_IN_GROUP: Final = 36
GEOMETRY_INSTANCE: Final = 37
DEPTH_GREATER: Final = 38
DEPTH_LESS: Final = 39
CYCLE_COUNTER: Final = 40
STENCIL_REFERENCE: Final = 41
INNER_COVERAGE: Final = 42

# Operand.modifier
NEGATED: Final = 1
ABSOLUTE: Final = 2

_IN_ORDER: Final = 0b11_10_01_00
_INDEX_NESTING: Final = 8
_IMMEDIATE_BUFFER_CLASS: Final = 3
# These may be longer than an opcode token can say, and then have their length in the next word.
_LONG: Final = ("dcl_function_body", "dcl_function_table", "dcl_interface")


class Operand:
    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.mask = 0
        self.swizzle = 0
        self.modifier = 0
        self.nonuniform = False
        # Each index is its constant plus, if there is one, its register. An immediate has its four words here.
        self.constants: list[int] = []
        self.relatives: list[Operand | None] = []

    def component(self, lane: int) -> int:
        return self.swizzle >> 2 * lane & 3

    def lanes(self) -> list[int]:
        return [lane for lane in range(4) if self.mask >> lane & 1]

    def number(self, axis: int = 0) -> int:
        """The constant part of an index."""
        if axis >= len(self.relatives):
            raise malformed(f"an operand of type {self.kind} lacks an index")
        return self.constants[axis]


class Statement:
    """An instruction or a declaration."""

    def __init__(self, name: str, token: int) -> None:
        self.name = name
        self.token = token
        self.destinations: list[Operand] = []
        self.sources: list[Operand] = []
        # What is no operand, in declarations and in `fcall`.
        self.words: list[int] = []
        # Three signed texel offsets of four bits each.
        self.offsets = 0

    def field(self, first: int, bits: int) -> int:
        return self.token >> first & (1 << bits) - 1

    def word(self, index: int) -> int:
        if index >= len(self.words):
            raise malformed(f"{self.name} is too short")
        return self.words[index]

    @property
    def saturates(self) -> bool:
        return self.field(13, 1) == 1

    @property
    def tests_nonzero(self) -> bool:
        return self.field(18, 1) == 1

    @property
    def precise_lanes(self) -> int:
        return self.field(19, 4)


class Code:
    def __init__(self, data: bytes) -> None:
        if len(data) < 4:
            raise malformed("the code has no version")
        self.stage = data[2] | data[3] << 8
        major, minor = data[0] >> 4, data[0] & 15
        count = int.from_bytes(data[4:8], "little")
        if not 2 <= count <= len(data) // 4:
            raise malformed(f"the shader model {major}.{minor} bytecode is truncated")
        if major not in (4, 5) or minor > 1 or self.stage > COMPUTE:
            what = f"shader model {major}.{minor} bytecode of program type {self.stage}"
            raise unsupported(what, "Compile one shader, for a profile from vs_4_0 to cs_5_1.")
        if count > limits.WORDS:
            raise past_limit("the length of the code, in words,", limits.WORDS)
        # Shader model 5.1 declares ranges of registers in spaces, and names a range by an ID.
        self.has_ranges = major == 5 and minor == 1
        self.statements: list[Statement] = []
        self._words: list[int] = list(struct.unpack_from(f"<{count}I", data))
        self._at = 2
        self._end = 2
        self._operands = 0
        while self._end < count:
            self._statement()

    def _take(self) -> int:
        if self._at >= self._end:
            raise malformed(f"the instruction that ends at word {self._end} is too short for its operands")
        self._at += 1
        return self._words[self._at - 1]

    def _count(self) -> None:
        self._operands += 1
        if self._operands > limits.WORK:
            raise past_limit("the number of instructions and operands", limits.WORK)

    def _statement(self) -> None:
        start = self._at = self._end
        self._end = len(self._words)
        self._count()
        token = self._take()
        opcode, extended = token & 0x7FF, token >> 31
        if opcode >= len(NAMES) or NAMES[opcode] == "-":
            raise malformed(f"there is no instruction {opcode}, at word {start}")
        statement = Statement(NAMES[opcode], token)
        length = statement.field(24, 7)
        if statement.name == "customdata" or (extended and statement.name in _LONG):
            length, extended = self._take(), 0
        if not self._at <= start + length <= self._end:
            raise malformed(f"{statement.name} at word {start} has a length of {length}")
        self._end = start + length
        if statement.name == "customdata":
            if token >> 11 != _IMMEDIATE_BUFFER_CLASS:
                return
            statement.name = "dcl_immediateconstantbuffer"
        while extended:
            token = self._take()
            extended = token >> 31
            if token & 63 == 1:
                statement.offsets = token >> 9 & 0xFFF
        if statement.name == "fcall":
            statement.words.append(self._take())
        statement.destinations = [self._operand(0) for _ in range(DESTINATIONS[opcode])]
        statement.sources = [self._operand(0) for _ in range(SOURCES[opcode])]
        statement.words += self._words[self._at : self._end]
        self.statements.append(statement)

    def _operand(self, depth: int) -> Operand:
        self._count()
        token = self._take()
        operand = Operand(token >> 12 & 0xFF)
        size, mode, extended = token & 3, token >> 2 & 3, token >> 31
        if size == 3 or (size == 2 and mode == 3) or depth > _INDEX_NESTING:
            raise malformed(f"the operand at word {self._at - 1} has no known form")
        if size != 2:
            operand.mask = size
        elif mode == 0:
            operand.mask, operand.swizzle = token >> 4 & 15, _IN_ORDER
        else:
            operand.swizzle = token >> 4 & 0xFF if mode == 1 else (token >> 4 & 3) * 0b01_01_01_01
        while extended:
            more = self._take()
            extended = more >> 31
            # A minimum precision is left out: 32 bits satisfy each.
            if more & 63 == 1:
                operand.modifier, operand.nonuniform = more >> 6 & 3, more >> 17 & 1 == 1
        if operand.kind in (IMMEDIATE, IMMEDIATE_64):
            count = 4 if size == 2 else 1 if operand.kind == IMMEDIATE else 2
            operand.constants = [self._take() for _ in range(count)] * (4 // count)
            operand.swizzle = operand.swizzle if size == 2 else _IN_ORDER
            return operand
        for axis in range(token >> 20 & 3):
            form = token >> 22 + 3 * axis & 7
            if form not in (0, 2, 3):
                raise malformed(f"the operand at word {self._at - 1} has an index of 64 bits")
            operand.constants.append(0 if form == 2 else self._take())
            operand.relatives.append(self._operand(depth + 1) if form else None)
        return operand
