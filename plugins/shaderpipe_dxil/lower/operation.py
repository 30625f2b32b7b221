"""A row of the table of DXIL operations, and the check of a call against it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.opcodes import NUMBERS

# `handler(context, call)` gives the result; or None if there is none, or if it went to `context.set_parts`.
Handler = Callable[[Any, llvm.Instruction], Any]

GROUP_STAGES: Final = "compute mesh amplification"
QUAD_STAGES: Final = "pixel compute mesh amplification"

_LETTERS: Final = {
    "v": llvm.VOID,
    "b": llvm.I1,
    "c": llvm.I8,
    "w": llvm.I16,
    "i": llvm.I32,
    "l": llvm.I64,
    "h": llvm.HALF,
    "f": llvm.FLOAT,
    "d": llvm.DOUBLE,
}
# Compiled, numbers compare much faster than one-letter strings.
_BY_CODE: Final = {ord(letter): type for letter, type in _LETTERS.items()}


class Operation:
    """`signature` is "result:parameters", less the opcode, with a letter for each type:

        v void   b i1   c i8   w i16   i i32   l i64   h half   f float   d double
        H a handle   * anything   o the overload, which is one of the letters in `overloads`

    A result of several letters is a struct, and "o+" is a struct of the overload alone. A handler can rely on
    the call matching. `stages` lists those that may use the operation, and is empty for all. With `ends_block`,
    the handler sets the block's terminator and the rest of the LLVM block is dropped.
    """

    def __init__(
        self,
        name: str,
        signature: str,
        handler: Handler,
        overloads: str = "",
        stages: str = "",
        ends_block: bool = False,
    ) -> None:
        self.name = name
        self.number = NUMBERS[name]
        self.signature = signature
        self.handler = handler
        self.overloads = overloads
        self.stages = stages
        self.ends_block = ends_block
        # Whether it works on a resource, and does not just make a handle.
        self.uses_handles = signature.find("H") > 0
        result, _, parameters = signature.partition(":")
        self._result, self._parameters = result.encode(), b"i" + parameters.encode()
        self._overloads = [_LETTERS[letter] for letter in overloads]

    def accepts(self, function: llvm.Type) -> bool:
        result, parameters = self._result, function.members
        if len(result) > 1 and function.element.kind != llvm.STRUCT:
            return False
        results = [function.element] if len(result) == 1 else function.element.members
        if result == b"o+":
            result = b"o" * max(2, min(len(results), 8))
        if len(results) != len(result) or len(parameters) != len(self._parameters):
            return False
        letters = result + self._parameters
        overload: llvm.Type | None = None
        for index, type in enumerate(results + parameters):
            letter = letters[index]
            if letter == ord("o"):
                if overload is None and type in self._overloads:
                    overload = type
                if type is not overload:
                    return False
            elif letter == ord("H"):
                if type.name != "dx.types.Handle":
                    return False
            elif letter != ord("*") and type is not _BY_CODE[letter]:
                return False
        return True


def number_of(call: llvm.Value) -> int:
    """The DXIL operation that a value calls, or -1."""
    if isinstance(call, llvm.Instruction) and call.opcode == llvm.CALL and call.operands:
        first, callee = call.operands[0], call.callee
        if isinstance(first, llvm.Integer) and callee is not None and callee.name.startswith("dx.op."):
            return first.value
    return -1


def is_precise(call: llvm.Instruction) -> bool:
    return call.attachment("dx.precise") is not None
