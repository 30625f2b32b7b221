"""DXIL's operations by name. Each is a function of its site, the machine, and the operands after the opcode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm, opcodes
from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.values import Value, dtype_of, hull

Operation = Callable[..., Any]
OPERATIONS: dict[str, Operation] = {}
# Those that work on each element of a vector.
ELEMENTWISE: set[str] = set()


class Site:
    """An instruction, with what decides its meaning."""

    def __init__(self, instruction: llvm.Instruction, exact: bool, native: bool, members: set[int]) -> None:
        self.instruction, self.exact, self.native = instruction, exact, native
        # The members of the result that are used. A scalar that is used has all.
        self.members, self.used = members, bool(members)
        self.name = operation_name(instruction)
        type = instruction.type.members[0] if instruction.type.members else instruction.type
        # Of the result, or of its first member.
        self.dtype = dtype_of(type) if type.width or type.kind == llvm.VECTOR else None
        if instruction.opcode == llvm.CALL:
            precise = instruction.attachment("dx.precise") is not None
        else:
            precise = not instruction.fast_math & llvm.UNSAFE_ALGEBRA
        self.keeps_nan = precise or exact
        self.precise = precise and (native or self.dtype is not np.float16)

    def size_of(self, dtype: Any) -> int:
        """In a buffer, where min-precision types take 32 bits."""
        size: int = np.dtype(dtype).itemsize
        return size if self.native else max(size, 4)

    def narrowed(self, value: Value) -> Value:
        """From 32 bits to the result's type. A device need not round what it interpolates or filters."""
        if value.data.dtype == self.dtype:
            return value
        if value.is_float:
            return conversions.resize_float(value, self.dtype, may_stay=True)
        return integers.resize(value, self.dtype)


def widened(value: Value, is_signed: bool | None = None) -> Value:
    """To 32 bits at least. An integer whose sign is not known is extended either way."""
    if value.data.itemsize >= 4:
        return value
    if value.is_float:
        return conversions.resize_float(value, np.float32)
    plain, extended = (integers.resize(value, np.uint32, is_signed=each) for each in (False, True))
    return hull(plain, extended) if is_signed is None else extended if is_signed else plain


def operation_name(call: llvm.Instruction) -> str:
    opcode = call.operands[0] if call.operands else None
    if call.callee is not None and call.callee.name.startswith("dx.op.") and isinstance(opcode, llvm.Integer):
        return opcodes.operation_name(opcode.value)
    return call.callee.name if call.callee else ""


def number(value: Value) -> int:
    """An operand that must be a constant."""
    return int(value.data[0])


def operation(*names: str, elementwise: bool = False) -> Callable[[Operation], Operation]:
    def register(function: Operation) -> Operation:
        OPERATIONS.update(dict.fromkeys(names, function))
        ELEMENTWISE.update(names if elementwise else ())
        return function

    return register


def pure(name: str, function: Operation) -> None:
    """An elementwise operation that is a function of its site and its operands."""
    operation(name, elementwise=True)(lambda site, _, *operands: function(site, *operands))


def across(function: Operation) -> Operation:
    """Call it for each element of the operands that are vectors."""

    def run(*operands: Any) -> tuple[Any, ...]:
        count = next(len(each) for each in operands if type(each) is tuple)
        return tuple(function(*(x[at] if type(x) is tuple else x for x in operands)) for at in range(count))

    return run
