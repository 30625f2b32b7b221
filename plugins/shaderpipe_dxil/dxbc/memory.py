"""Raw and structured buffers, groupshared memory, atomics and barriers.

These move words with no type. A structured buffer's word takes its member's type where RDEF gives one, and any other
is left to `inference`.
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import tokens
from shaderpipe_dxil.dxbc.declarations import Resource
from shaderpipe_dxil.dxbc.graph import CONSTANT, Array, Node
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.registers import Handle, Registers
from shaderpipe_dxil.dxbc.textures import Texture, deliver_status, padded
from shaderpipe_dxil.dxbc.tokens import Operand, Statement
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program import resources as kinds

# DXIL's AtomicBinOpCode, and the name of LLVM's operation. The others compare and exchange.
_ATOMICS: Final = {
    "iadd": (0, "add"), "and": (1, "and"), "or": (2, "or"), "xor": (3, "xor"), "imin": (4, "min"), "imax": (5, "max"),
    "umin": (6, "umin"), "umax": (7, "umax"), "exch": (8, "xchg"),
}  # fmt: skip


def _shared_word(registers: Registers, operand: Operand, address: list[Node], word: int) -> tuple[Array, Node]:
    """`address` is a byte offset, after the index of an element if the memory is structured."""
    builder, number = registers.builder, operand.number()
    shared = registers.shader.declared.shared[number]
    if len(address) != (2 if shared.stride else 1):
        raise malformed(f"g{number} is addressed as another kind of memory")
    words, member, name, length = shared.stride // 4, 0, f"g{number}", shared.size // 4
    if shared.by_member:
        # The only offset into a struct of one word is 0, however it was computed.
        member = (address[1].number // 4 if words > 1 else 0) + word
        index, name, length = address[0], f"{name}_{member}" if words > 1 else name, length // words
    else:
        index = _in_words(registers, address[-1])
        if words:
            index = builder.integer(llvm.ADD, builder.integer(llvm.MUL, address[0], builder.constant(words)), index)
        index = builder.plus(index, word)
    key = (tokens.SHARED, number, member)
    if key not in registers.arrays:
        if shared.by_member and member >= words:
            raise malformed(f"an offset lies outside the elements of g{number}")
        registers.arrays[key] = Array(name, length, True)
    return registers.arrays[key], index


def _in_words(registers: Registers, offset: Node) -> Node:
    return registers.builder.integer(llvm.LSHR, offset, registers.builder.constant(2))


def _address(registers: Registers, statement: Statement) -> list[Node]:
    count = 2 if statement.name.endswith("_structured") else 1
    return [registers.read(source, 0, "i") for source in statement.sources[:count]]


def _buffer(registers: Registers, operand: Operand, address: list[Node]) -> Handle:
    handle = registers.view(operand)
    if handle.resource.shape != (kinds.STRUCTURED_BUFFER if len(address) == 2 else kinds.RAW_BUFFER):
        raise malformed(f"{handle.resource.label} is addressed as another kind of buffer")
    return handle


def _letter(resource: Resource, offset: Node, word: int) -> str:
    """An offset that is computed is most likely its member's, plus an index."""
    if offset.opcode == llvm.ADD and offset.operands[1].opcode == CONSTANT:
        offset = offset.operands[1]
    return resource.letter_at((offset.number if offset.opcode == CONSTANT else 0) + 4 * word)


def load(registers: Registers, statement: Statement) -> None:
    builder, source, address = registers.builder, statement.sources[-1], _address(registers, statement)
    words = [source.component(lane) for lane in statement.destinations[0].lanes()]
    if source.kind == tokens.SHARED:
        loaded: dict[int, Node] = {}
        for word in dict.fromkeys(words):
            array, index = _shared_word(registers, source, address, word)
            loaded[word] = builder.load(array, index)
        registers.write(statement, [loaded[word] for word in words])
        return
    handle = _buffer(registers, source, address)
    result = builder.add(llvm.CALL, "ooooi:Hii", [handle.node, *padded(builder, address, 2)], "BufferLoad")
    registers.write(
        statement, [builder.part(result, word, _letter(handle.resource, address[-1], word)) for word in words]
    )
    deliver_status(registers, statement, result)


def store(registers: Registers, statement: Statement) -> None:
    builder, target, address = registers.builder, statement.destinations[0], _address(registers, statement)
    if target.mask not in (1, 3, 7, 15):
        raise malformed(f"the write mask of {statement.name} has a gap")
    values = registers.several(statement.sources[-1], target.mask.bit_length(), "f")
    if target.kind == tokens.SHARED:
        for word, value in enumerate(values):
            array, index = _shared_word(registers, target, address, word)
            builder.store(array, index, value)
        return
    handle, start = _buffer(registers, target, address), 0
    letters = [_letter(handle.resource, address[-1], word) for word in range(len(values))]
    # One store for each run of members of one type.
    for end in range(1, len(values) + 1):
        if end == len(values) or letters[end] != letters[start]:
            place = padded(builder, [*address[:-1], builder.plus(address[-1], 4 * start)], 2)
            mask = builder.constant((1 << end - start) - 1)
            operands = [handle.node, *place, *padded(builder, values[start:end], 4), mask]
            builder.effect(llvm.CALL, f"v:Hii{letters[start] * 4}c", operands, "BufferStore")
            start = end


def atomic(registers: Registers, statement: Statement) -> None:
    builder, target, sources = registers.builder, statement.destinations[-1], statement.sources
    row = _ATOMICS.get(statement.name.partition("atomic_")[2])
    values = [registers.read(source, 0, "i") for source in sources[1:]]
    if target.kind == tokens.SHARED:
        count = 2 if registers.shader.declared.shared[target.number()].stride else 1
        array, index = _shared_word(registers, target, registers.several(sources[0], count, "i"), 0)
        if row is None:
            old = builder.part(builder.effect(llvm.CMPXCHG, "ib:*iii", [array, index, *values]), 0)
        else:
            operation = llvm.ATOMIC_OPERATIONS.index(row[1])
            old = builder.effect(llvm.ATOMICRMW, "i:*ii", [array, index, *values], "", operation)
    else:
        handle = registers.handle(target, tokens.UAV)
        shape = handle.resource.shape
        count = (
            1 if shape == kinds.RAW_BUFFER else 2 if shape == kinds.STRUCTURED_BUFFER else Texture(handle).coordinates
        )
        place = padded(builder, registers.several(sources[0], min(count, 3), "i"), 3)
        if row is None:
            old = builder.effect(llvm.CALL, "i:Hiiiii", [handle.node, *place, *values], "AtomicCompareExchange")
        else:
            operands = [handle.node, builder.constant(row[0]), *place, *values]
            old = builder.effect(llvm.CALL, "i:Hiiiii", operands, "AtomicBinOp")
    if len(statement.destinations) > 1:
        registers.write(statement, [old] * 4)


def count(registers: Registers, statement: Statement) -> None:
    builder, handle = registers.builder, registers.handle(statement.destinations[1], tokens.UAV)
    step = builder.constant(1 if statement.name == "imm_atomic_alloc" else 0xFF)
    registers.write(statement, [builder.effect(llvm.CALL, "i:Hc", [handle.node, step], "BufferUpdateCounter")] * 4)


def length(registers: Registers, statement: Statement) -> None:
    builder, handle = registers.builder, registers.view(statement.sources[0])
    if handle.resource.shape < kinds.TYPED_BUFFER:
        raise malformed(f"{handle.resource.label} is measured as a buffer, but is none")
    sizes = builder.call("GetDimensions", "iiii:Hi", [handle.node, builder.undefined])
    registers.write(statement, [builder.part(sizes, 0)] * 4)


def barrier(registers: Registers, statement: Statement) -> None:
    threads, shared = statement.field(11, 1), statement.field(12, 1)
    views_for_group, views_for_device = statement.field(13, 1), statement.field(14, 1)
    mode = threads | views_for_device << 1 | views_for_group << 2 | shared << 3
    registers.builder.effect(llvm.CALL, "v:i", [registers.builder.constant(mode)], "Barrier")
