"""Finds the scalar instructions that could be the lanes of one vector instruction.

An instruction joins an earlier one of its kind that takes other lanes of the same vector or pack, or that stands right
before it. A pack is computed where its first member stands, so the others may use only what exists there; that also
keeps any member from depending on another.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Inst
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.spv import GLSL, Op

# Not FAdd: which product of a sum a driver fuses may depend on their order.
_COMMUTATIVE: Final = OpSet([Op.FMul, Op.IAdd, Op.IMul, Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor])
_BY_LANE: Final = OpSet([
    Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FNegate, Op.IAdd, Op.ISub, Op.IMul, Op.UDiv, Op.UMod,
    Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor, Op.Not,
    Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic,
    Op.ConvertFToS, Op.ConvertFToU, Op.ConvertSToF, Op.ConvertUToF, Op.Bitcast,
    Op.IEqual, Op.INotEqual, Op.ULessThan, Op.ULessThanEqual, Op.UGreaterThan, Op.UGreaterThanEqual,
    Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual,
    Op.FOrdEqual, Op.FOrdLessThan, Op.FOrdLessThanEqual, Op.FOrdGreaterThan, Op.FOrdGreaterThanEqual,
    Op.Select, Op.Phi, Op.ExtInst,
])  # fmt: skip
_FUNCTIONS_BY_LANE: Final = OpSet([
    GLSL.Fma, GLSL.FAbs, GLSL.Floor, GLSL.Ceil, GLSL.Trunc, GLSL.RoundEven, GLSL.Fract,
    GLSL.Sqrt, GLSL.InverseSqrt, GLSL.Exp2, GLSL.Log2, GLSL.Sin, GLSL.Cos,
    GLSL.NMin, GLSL.NMax, GLSL.NClamp, GLSL.UMin, GLSL.UMax, GLSL.SMin, GLSL.SMax,
])  # fmt: skip
# How many of a pack's latest users are tried as partners, which keeps the search linear.
_MAX_PARTNERS: Final = 4

# How two members' operands are related: two lanes of one vector, one value or two constants, or unrelated scalars.
_SPREAD: Final = 0
_SAME: Final = 1
_LOOSE: Final = 2
_NO_FIT: Final = 1 << 20


class Pack:
    """Like instructions of one block. With no members, it stands for a `vector` that the shader already has."""

    def __init__(self, members: list[Inst], position: int, vector: Inst | None = None) -> None:
        self.members = members
        self.position = position
        self.vector = vector
        self.users: list[Pack] | None = None


class Homes:
    """For a member, its pack. For a component of a vector, the pack that stands for the vector.

    An instruction's mark becomes its position, negated, so that a value from outside the blocks is the earliest. A
    list by position is several times as fast as a dictionary.
    """

    def __init__(self) -> None:
        self.code: list[Inst] = []
        self._packs: list[Pack | None] = []

    def add(self, inst: Inst) -> None:
        self.code.append(inst)
        self._packs.append(None)
        inst.mark = -len(self.code)

    def index(self, inst: Inst) -> int:
        """In `code`, or -1."""
        at = -1 - inst.mark
        return at if 0 <= at < len(self.code) and self.code[at] is inst else -1

    def get(self, inst: Inst) -> Pack | None:
        at = self.index(inst)
        return None if at < 0 else self._packs[at]

    def set(self, inst: Inst, pack: Pack | None) -> None:
        self._packs[-1 - inst.mark] = pack

    def is_packed(self, inst: Inst) -> bool:
        pack = self.get(inst)
        return pack is not None and len(pack.members) > 1


def is_constant(value: Inst) -> bool:
    op = value.op
    return op == Op.Constant or op == Op.Undef or op == Op.ConstantTrue or op == Op.ConstantFalse


def first_value(inst: Inst) -> int:
    """The place of its first operand that is a value."""
    return 2 if inst.op == Op.ExtInst else 0


def _is_plain(type: Inst | None) -> bool:
    """Some targets emulate other widths, and only as scalars."""
    if type is None:
        return False
    return type.op == Op.TypeBool or ((type.op == Op.TypeFloat or type.op == Op.TypeInt) and type.literal(0) == 32)


def _works_by_lane(inst: Inst) -> bool:
    """What is decorated, such as precise or non-uniform, stays as it is."""
    if not _BY_LANE.has(inst.op) or inst.annotations is not None or not _is_plain(inst.type):
        return False
    if inst.op == Op.ExtInst:
        return inst.ref(0).operands[0] == "GLSL.std.450" and _FUNCTIONS_BY_LANE.has(inst.literal(1))
    if inst.op == Op.Phi or inst.op == Op.Select:
        return inst.result_type.op != Op.TypeBool
    return _is_plain(inst.ref(0).type) and _is_plain(inst.ref(len(inst.operands) - 1).type)


class Packs:
    def __init__(self, blocks: list[Block], apart: set[Inst]) -> None:
        """The values in `apart` stay scalars."""
        self.home = Homes()
        self._apart = apart
        # Those with more than one member, each after the packs that it uses, except round a loop.
        self.found: list[Pack] = []
        self._vectors: dict[Inst, Pack] = {}
        self._block_start = 0
        for block in blocks:
            self._block_start = len(self.home.code)
            self._visit(block.phis)
            self._visit(block.body)
        for block in blocks:
            if block.merge is not None and block.merge.op == Op.LoopMerge:
                # These may show that they belong together only by what comes round to them.
                self._block_start = len(self.home.code)
                self._visit([phi for phi in block.phis if _works_by_lane(phi) and not self.home.is_packed(phi)])

    def _visit(self, code: list[Inst]) -> None:
        last: Pack | None = None
        for index in range(len(code)):
            inst = code[index]
            self.home.add(inst)
            if _works_by_lane(inst) and not (self._apart and inst in self._apart):
                last = self._place(inst, last, code[index + 1] if index + 1 < len(code) else None)
                continue
            last = None
            if inst.op == Op.CompositeExtract and inst.ref(0).result_type.op == Op.TypeVector:
                vector = inst.ref(0)
                home = self._vectors.get(vector)
                if home is None:
                    home = self._vectors[vector] = Pack([], 0, vector)
                self.home.set(inst, home)

    def _place(self, inst: Inst, last: Pack | None, following: Inst | None) -> Pack:
        pack = self._partner(inst)
        if pack is None and _COMMUTATIVE.has(inst.op) and inst.ref(1).op != Op.Constant:
            inst.operands.reverse()
            pack = self._partner(inst)
            if pack is None:
                inst.operands.reverse()
        if pack is None and last is not None and inst.op != Op.Phi and self._misfit(last, inst, True) < _NO_FIT:
            pack = last
        if pack is not None and not self._starts_better(pack, inst, following):
            pack.members.append(inst)
            if len(pack.members) == 2:
                self.found.append(pack)
        else:
            pack = Pack([inst], len(self.home.code))
            for operand in inst.operands:
                home = self.home.get(operand) if isinstance(operand, Inst) else None
                if home is not None and home.users is None:
                    home.users = [pack]
                elif home is not None and home.users is not None and home.users[-1] is not pack:
                    home.users.append(pack)
        self.home.set(inst, pack)
        return pack

    def _starts_better(self, pack: Pack, inst: Inst, following: Inst | None) -> bool:
        """Whether the next instruction suits it better than the pack does."""
        if following is None or following.op != inst.op:
            return False
        misfit = self._misfit(pack, inst, True)
        if misfit == 0 or not _works_by_lane(following):
            return False
        return self._misfit(Pack([inst], len(self.home.code)), following, True) < misfit

    def _partner(self, inst: Inst) -> Pack | None:
        best: Pack | None = None
        least = _NO_FIT
        for operand in inst.operands:
            home = self.home.get(operand) if isinstance(operand, Inst) else None
            users = None if home is None else home.users
            if users is None:
                continue
            at = len(users) - 1
            while at >= 0 and at >= len(users) - _MAX_PARTNERS and users[at].position > self._block_start:
                misfit = self._misfit(users[at], inst, False)
                if misfit == 0:
                    return users[at]
                if misfit < least:
                    best, least = users[at], misfit
                at -= 1
        return best

    def _misfit(self, pack: Pack, inst: Inst, is_next: bool) -> int:
        """How many operands would have to be gathered from unrelated scalars if it joined."""
        members = pack.members
        first = members[0]
        if first.op != inst.op or first.type is not inst.type or len(members) == 4:
            return _NO_FIT
        if inst.op == Op.ExtInst and first.literal(1) != inst.literal(1):
            return _NO_FIT
        loose, has_reason = 0, is_next
        for at in range(first_value(inst), len(inst.operands)):
            leading, value = first.ref(at), inst.ref(at)
            if leading.type is not value.type or (value.op == Op.Label and leading is not value):
                return _NO_FIT
            relation = self._relation(leading, value)
            settled = relation if len(members) == 1 else self._relation(leading, members[1].ref(at))
            if settled == _LOOSE:
                # A PHI's operands are gathered in the block that they come from.
                if inst.op != Op.Phi and -value.mark >= pack.position:
                    return _NO_FIT
                loose += 1
            elif relation != settled:
                return _NO_FIT
            elif relation == _SPREAD:
                for member in members:
                    if member.operands[at] is value:
                        return _NO_FIT
                has_reason = True
        return loose if has_reason else _NO_FIT

    def _relation(self, first: Inst, second: Inst) -> int:
        if first is second or (is_constant(first) and is_constant(second)):
            return _SAME
        home = self.home.get(first)
        return _SPREAD if home is not None and home is self.home.get(second) else _LOOSE
