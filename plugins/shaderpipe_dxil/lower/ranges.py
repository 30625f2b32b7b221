"""What is known of an integer that makes an address: its bounds, and the step between its values."""

from __future__ import annotations

from math import gcd
from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.program.opcodes import NUMBERS

WORD: Final = 1 << 32
# The upper bound of a loop's counter that has no other. It is taken never to wrap.
ENDLESS: Final = 1 << 60
_HALF: Final = 1 << 31
_DEPTH: Final = 12
_UMIN: Final = NUMBERS["UMin"]


class Range:
    """The value is `origin` plus a multiple of `step`, from `least` to `most`, and may wrap only if unbounded.

    `origin` is what it would be if all that is unknown were 0. A constant has the step 0.
    """

    def __init__(self, origin: int, step: int, least: int = -_HALF, most: int = WORD) -> None:
        self.origin = origin
        self.step = step
        # Whether a greater step may have been lost on the way.
        self.is_rough = False
        bounded = least > -_HALF and (most < WORD or (most >= ENDLESS >> 1 and least < _HALF))
        self.least = least if bounded else -_HALF
        self.most = min(most, ENDLESS) if bounded else WORD

    @property
    def alignment(self) -> int:
        bits = self.origin | self.step | _HALF
        return bits & -bits

    @property
    def ceiling(self) -> int:
        """The most that it can be as an unsigned word."""
        return min(self.most, WORD - 1) if self.least >= 0 else WORD - 1

    @property
    def bits(self) -> int:
        """Those that may be set."""
        return (1 << self.ceiling.bit_length()) - 1 & -self.alignment if self.step else self.origin % WORD

    def plus(self, other: Range) -> Range:
        origin, step = self.origin + other.origin, gcd(self.step, other.step)
        if self.most == WORD or other.most == WORD:
            return Range(origin, step)
        return Range(origin, step, self.least + other.least, self.most + other.most)

    def times(self, factor: int) -> Range:
        origin, step = self.origin * factor, abs(self.step * factor)
        if self.most == WORD:
            return Range(origin, step)
        ends = self.least * factor, self.most * factor
        return Range(origin, step, min(ends), max(ends))

    def union(self, other: Range) -> Range:
        step = gcd(self.step, other.step, self.origin - other.origin)
        if self.most == WORD or other.most == WORD:
            return Range(self.origin, step)
        return Range(self.origin, step, min(self.least, other.least), max(self.most, other.most))


def _exactly(value: int) -> Range:
    return Range(value, 0, value, value)


class Ranges:
    def __init__(self) -> None:
        self._known: dict[llvm.Value, Range] = {}

    def of(self, value: llvm.Value, depth: int = _DEPTH) -> Range:
        found = self._known.get(value)
        if found is not None:
            return found
        if isinstance(value, llvm.Integer):
            found = _exactly(value.signed)
        elif isinstance(value, llvm.Undef):
            found = _exactly(0)
        else:
            found = self._known[value] = Range(0, 1)  # what a circle of PHIs finds
            if isinstance(value, llvm.Instruction) and value.type is llvm.I32:
                found = self._compute(value, depth - 1) if depth else Range(0, 1)
                if not depth or (
                    value.opcode != llvm.MUL and value.opcode != llvm.SHL and self._loses_step(value, found)
                ):
                    found = Range(found.origin, found.step, found.least, found.most)
                    found.is_rough = True
        self._known[value] = found
        return found

    def _loses_step(self, value: llvm.Instruction, result: Range) -> bool:
        """Bitwise operations keep only powers of two."""
        for operand in value.operands:
            known = self._known.get(operand)
            if known is None:
                continue
            odd = known.step // (known.step & -known.step or 1)
            if known.is_rough or (value.opcode in (llvm.OR, llvm.XOR) and odd > 1 and result.step % odd):
                return True
        return False

    def _compute(self, value: llvm.Instruction, depth: int) -> Range:
        opcode, operands = value.opcode, value.operands
        if llvm.ADD <= opcode <= llvm.XOR:
            return _binary(opcode, self.of(operands[0], depth), self.of(operands[1], depth))
        if opcode == llvm.ZEXT:
            return Range(0, 1, 0, (1 << operands[0].type.width) - 1)
        if opcode == llvm.SELECT:
            return self.of(operands[1], depth).union(self.of(operands[2], depth))
        if opcode == llvm.PHI and operands:
            counted = _counter(value)
            if counted is not None:
                return counted
            found = self.of(operands[0], depth)
            for operand in operands[1:]:
                found = found.union(self.of(operand, depth))
            return found
        if number_of(value) == _UMIN:
            return Range(0, 1, 0, min(self.of(operands[1], depth).ceiling, self.of(operands[2], depth).ceiling))
        return Range(0, 1)


def _binary(opcode: int, left: Range, right: Range) -> Range:
    constant = -1 if right.step else right.origin % WORD
    if opcode == llvm.ADD or (opcode == llvm.OR and not left.bits & right.bits):
        return left.plus(right)
    if opcode == llvm.SUB:
        return left.plus(right.times(-1))
    if opcode == llvm.MUL:
        if constant >= 0 or not left.step:
            return left.times(right.origin) if constant >= 0 else right.times(left.origin)
        return Range(0, gcd(left.origin, left.step) * gcd(right.origin, right.step))
    if opcode == llvm.SHL:
        return left.times(1 << (constant & 31)) if constant >= 0 else Range(0, left.alignment)
    if opcode == llvm.AND and left.least == -1 and left.most == 0 and constant >= 0:
        return _exactly(0).union(right)  # how LLVM spells a choice between a constant and 0
    if opcode == llvm.AND or opcode == llvm.OR or opcode == llvm.XOR:
        return _bitwise(opcode, left, right)
    if constant > 0 and (opcode == llvm.LSHR or opcode == llvm.UDIV):
        return Range(0, 1, 0, left.ceiling >> (constant & 31) if opcode == llvm.LSHR else left.ceiling // constant)
    if opcode == llvm.ASHR and constant == 31:
        return Range(0, 1, -1, 0)
    return Range(0, 1, 0, constant - 1) if opcode == llvm.UREM and constant > 0 else Range(0, 1)


def _bitwise(opcode: int, left: Range, right: Range) -> Range:
    steps = left.step | right.step | _HALF
    step = steps & -steps
    if opcode == llvm.AND:
        step = max(step, left.alignment, right.alignment)
        return Range(left.origin & right.origin & step - 1, step, 0, min(left.ceiling, right.ceiling))
    origin = left.origin | right.origin if opcode == llvm.OR else left.origin ^ right.origin
    return Range(origin & step - 1, step, 0, (1 << max(left.ceiling, right.ceiling).bit_length()) - 1)


def _counter(phi: llvm.Instruction) -> Range | None:
    """A PHI that starts at a constant and rises by one. Its loop may end on a test of the next value."""
    if len(phi.operands) != 2:
        return None
    back = 1 if isinstance(phi.operands[0], llvm.Integer) else 0
    start, following = phi.operands[1 - back], phi.operands[back]
    if not isinstance(start, llvm.Integer) or not isinstance(following, llvm.Instruction):
        return None
    if following.opcode != llvm.ADD or following.operands[0] is not phi:
        return None
    step = following.operands[1]
    if not isinstance(step, llvm.Integer) or not 0 < step.signed <= 16 or start.signed < 0:
        return None
    return Range(start.signed, step.signed, start.signed, _last(phi, back, start.signed, step.signed))


def _last(phi: llvm.Instruction, back: int, start: int, step: int) -> int:
    branch = phi.targets[back].instructions[-1]
    test = branch.operands[0] if branch.opcode == llvm.BR and branch.operands else None
    if not isinstance(test, llvm.Instruction) or test.opcode != llvm.ICMP or test.operands[0] is not phi.operands[back]:
        return ENDLESS
    limit, predicate = test.operands[1], llvm.PREDICATES[test.predicate]
    repeats = [phi in target.instructions for target in branch.targets]
    if not isinstance(limit, llvm.Integer) or limit.signed <= start or repeats[0] == repeats[1]:
        return ENDLESS
    meets = (limit.signed - start) % step == 0 and predicate == ("ne" if repeats[0] else "eq")
    return limit.signed - 1 if meets or (repeats[0] and predicate in ("ult", "slt")) else ENDLESS
