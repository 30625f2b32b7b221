"""Matrices in ray payloads and attributes, and in the arguments of a library's functions.

DXC flattens every other matrix. These it leaves as structs of rows, and reaches through a cast to one vector of
all their elements. Here the struct is that vector, or an array where SPIR-V's vectors are too short.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.program.refusals import malformed, unsupported

_LONGEST_VECTOR: Final = 4
_LARGEST_MATRIX: Final = 16
_BY_ELEMENT: Final = "Copy the matrix to a local variable first, or keep it as an array of vectors."
_MOVES: Final = (llvm.LOAD, llvm.STORE, llvm.PHI, llvm.SELECT, llvm.RET, llvm.CALL, llvm.EXTRACTVALUE, llvm.INSERTVALUE)


def flatten_matrices(context: Context) -> None:
    """Call this before anything asks for a type."""
    blocks = [block for order in context.survey.orders.values() for block in order]
    pending = [argument.type for function in context.survey.orders for argument in function.arguments]
    for block in blocks:
        for instruction in block.instructions:
            pending.append(instruction.type)
            pending.extend([operand.type for operand in instruction.operands])
    seen: set[llvm.Type] = set()
    found = False
    while pending:
        type = pending.pop()
        if type not in seen:
            seen.add(type)
            pending += [type.element, *type.members]
            flat = _flat_type(context, type)
            if flat is not None:
                context.represent(type, flat)
                found = True
    if found:
        for block in blocks:
            block.instructions = [new for old in block.instructions for new in _rewrite(old)]


def _is_long(type: llvm.Type) -> bool:
    return type.kind == llvm.VECTOR and _LONGEST_VECTOR < type.count <= _LARGEST_MATRIX


def _is_matrix(type: llvm.Type) -> bool:
    if not type.name.startswith("class.matrix.") or len(type.members) != 1:
        return False
    rows = type.members[0]
    # A single row is already that vector, unless it is of bools, which are words in memory.
    is_flat = rows.count == 1 and rows.element.element is not llvm.I1
    return rows.kind == llvm.ARRAY and rows.element.kind == llvm.VECTOR and not is_flat


def _flat_type(context: Context, type: llvm.Type) -> Inst | None:
    module = context.module
    if _is_long(type):
        return module.array_type(context.type(type.element), type.count)
    if not _is_matrix(type):
        return None
    rows = type.members[0]
    scalar = context.uint if rows.element.element is llvm.I1 else context.type(rows.element.element)
    count = rows.count * rows.element.count
    if not 0 < count <= _LARGEST_MATRIX:
        raise malformed(f"a matrix of {count} elements")
    return module.array_type(scalar, count) if count > _LONGEST_VECTOR else context.vector(scalar, count)


def _rewrite(instruction: llvm.Instruction) -> list[llvm.Instruction]:
    """What takes the place of an instruction. The last is the instruction itself, so that its uses stay."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == llvm.GETELEMENTPTR:
        _check_outside_matrices(operands[0].type.element, operands[2:])
    if opcode in _MOVES or not any([_is_long(value.type) for value in [instruction, *operands]]):
        return [instruction]
    if opcode == llvm.SHUFFLEVECTOR:
        return _shuffle(instruction)
    index = operands[-1]
    if opcode not in (llvm.EXTRACTELEMENT, llvm.INSERTELEMENT) or not isinstance(index, llvm.Integer):
        raise unsupported(f"{llvm.OPCODE_NAMES[opcode]} on a whole matrix", _BY_ELEMENT)
    instruction.opcode = llvm.EXTRACTVALUE if opcode == llvm.EXTRACTELEMENT else llvm.INSERTVALUE
    instruction.operands, instruction.indices = operands[:-1], [index.value % operands[0].type.count]
    return [instruction]


def _shuffle(shuffle: llvm.Instruction) -> list[llvm.Instruction]:
    first, second, mask = shuffle.operands
    count, result = first.type.count, shuffle.type
    steps: list[llvm.Instruction] = []
    vector: llvm.Value = llvm.Undef(result)
    for at in range(result.count):
        chosen = mask.elements[at] if isinstance(mask, llvm.Aggregate) else mask
        place = chosen.value if isinstance(chosen, llvm.Integer) else 0
        source = [first if place < count else second, llvm.Integer(llvm.I32, place % count)]
        element = llvm.Instruction(result.element, llvm.EXTRACTELEMENT, source)
        insert = shuffle if at == result.count - 1 else llvm.Instruction(result, llvm.INSERTELEMENT, [])
        insert.opcode, insert.operands = llvm.INSERTELEMENT, [vector, element, llvm.Integer(llvm.I32, at)]
        steps += _rewrite(element) + _rewrite(insert)
        vector = insert
    return steps


def _check_outside_matrices(type: llvm.Type, indices: list[llvm.Value]) -> None:
    for index in indices:
        if _is_matrix(type):
            raise unsupported("an address of a matrix's row", _BY_ELEMENT)
        type = type.members[index.value] if type.members and isinstance(index, llvm.Integer) else type.element
