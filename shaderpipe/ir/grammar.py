"""Questions that SPIR-V's grammar answers: an opcode's name, result and operand kinds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.grammar_tables import ENUMERANTS, INSTRUCTIONS, MASK_KINDS
from shaderpipe.ir.spv import Op

__all__ = ["OpSet", "op_class", "op_name"]

TERMINATORS: Final = frozenset(
    [
        Op.Branch,
        Op.BranchConditional,
        Op.Switch,
        Op.Return,
        Op.ReturnValue,
        Op.Unreachable,
        Op.Kill,
        Op.TerminateInvocation,
        Op.IgnoreIntersectionKHR,
        Op.TerminateRayKHR,
        Op.EmitMeshTasksEXT,
    ]
)
_PAIRS: Final = {
    "PairLiteralIntegerIdRef": ["LiteralInteger", "IdRef"],
    "PairIdRefLiteralInteger": ["IdRef", "LiteralInteger"],
    "PairIdRefIdRef": ["IdRef", "IdRef"],
}
_UNTYPED_RESULTS: Final = frozenset(op for op, row in INSTRUCTIONS.items() if row[2].startswith("IdResult"))


class OpSet:
    """Opcodes, for tests that run on every instruction: compiled, a `set` would box and hash each one."""

    def __init__(self, ops: Iterable[int]) -> None:
        members = set(ops)
        table = bytearray(max(members) + 1)
        for op in members:
            table[op] = 1
        self._table = bytes(table)

    def has(self, op: int) -> bool:
        return op < len(self._table) and self._table[op] != 0


def is_known(op: int) -> bool:
    return op in INSTRUCTIONS


def op_name(op: int) -> str:
    return INSTRUCTIONS[op][0] if op in INSTRUCTIONS else f"Op{op}"


def op_class(op: int) -> str:
    return INSTRUCTIONS[op][1] if op in INSTRUCTIONS else "Unknown"


def op_has_type(op: int) -> bool:
    return op in INSTRUCTIONS and INSTRUCTIONS[op][2].startswith("IdResultType")


def op_has_result(op: int) -> bool:
    return op in _UNTYPED_RESULTS


def has_result(inst: Inst) -> bool:
    return inst.type is not None or inst.op in _UNTYPED_RESULTS


def split_mask(mask: int) -> list[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


class OperandKinds:
    """Walks the kinds of one instruction's operands. An enumerant's parameters follow it."""

    def __init__(self, op: int, literal_words: int = 1) -> None:
        """`literal_words` is the size of an OpSwitch's case values."""
        self.op = op
        self.literal_words = literal_words
        self.pending = _operand_kinds(op)

    def next(self) -> str:
        """The kind of the next operand, or "" if the grammar has no more."""
        if not self.pending:
            return ""
        kind = self.pending[-1]
        if not kind.endswith("*") and kind != "LiteralContextDependentNumber":
            self.pending.pop()
        kind = kind.rstrip("*?")
        pair = _PAIRS.get(kind)
        if pair is None:
            return kind
        self.pending.append(pair[1])
        if self.op == Op.Switch and self.literal_words == 2:
            self.pending.append(pair[0])
        return pair[0]

    def saw(self, kind: str, value: int) -> None:
        """Take note of a literal operand's value, which may bring parameters."""
        if kind == "LiteralSpecConstantOpInteger":
            self.pending = _operand_kinds(value)
        elif kind in ENUMERANTS:
            for member in reversed(split_mask(value) if kind in MASK_KINDS else [value]):
                if member in ENUMERANTS[kind]:
                    self.pending += reversed(ENUMERANTS[kind][member][1].split())

    def complete(self) -> bool:
        return all(kind[-1] in "*?" or kind == "LiteralContextDependentNumber" for kind in self.pending)


def _operand_kinds(op: int) -> list[str]:
    kinds = INSTRUCTIONS[op][2].split() if op in INSTRUCTIONS else []
    return [kind for kind in reversed(kinds) if not kind.startswith("IdResult")]


def operand_kinds(inst: Inst) -> OperandKinds:
    """A walk over the operands that `inst` already has."""
    selector = inst.operands[0] if inst.op == Op.Switch and inst.operands else None
    if isinstance(selector, Inst) and selector.type is not None and selector.type.operands[:1] == [64]:
        return OperandKinds(inst.op, 2)
    return OperandKinds(inst.op)
