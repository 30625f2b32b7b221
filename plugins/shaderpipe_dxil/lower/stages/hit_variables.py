"""Which variable holds each hit object.

DXIL's hit objects are values, but SPIR-V's are variables that cannot be copied. So those that meet in a PHI, or are
made of one another, share a variable. That is right only if none is needed after the next has been written.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.locations import located
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.program.refusals import unsupported

HIT_OBJECT: Final = "dx.types.HitObject"
_ONE_VARIABLE: Final = "Keep it in one local variable, and assign that on every path just before its use."


def share_variables(order: list[llvm.Block]) -> dict[llvm.Value, llvm.Value]:
    """For each hit object of a function, the one that stands for its variable. Their PHIs are removed."""
    groups: dict[llvm.Value, list[llvm.Value]] = {}
    for block in order:
        for instruction in block.instructions:
            taken = [operand for operand in instruction.operands if operand.type.name == HIT_OBJECT]
            is_made = instruction.type.name == HIT_OBJECT
            if (taken or is_made) and instruction.opcode != llvm.PHI and number_of(instruction) < 0:
                what = f"a {llvm.OPCODE_NAMES[instruction.opcode]} of a hit object"
                raise located(instruction.location, unsupported(what, _ONE_VARIABLE))
            if is_made:
                group = groups.setdefault(instruction, [instruction])
                for operand in taken:
                    other = groups.setdefault(operand, [operand]) if isinstance(operand, llvm.Instruction) else group
                    if other is not group:
                        group.extend(other)
                        groups.update(dict.fromkeys(other, group))
    owners = {value: group[0] for value, group in groups.items()}
    if owners:
        _check_uses(order, owners)
        for block in order:
            block.instructions = [each for each in block.instructions if each.opcode != llvm.PHI or each not in owners]
    return owners


def _check_uses(order: list[llvm.Block], owners: dict[llvm.Value, llvm.Value]) -> None:
    """Follow what each variable holds for certain. That only shrinks, so a use that fails once fails for good."""
    entering: dict[llvm.Block, dict[llvm.Value, llvm.Value]] = {order[0]: {}}
    pending = [order[0]]
    while pending:
        block = pending.pop()
        held = dict(entering[block])
        for instruction in block.instructions:
            if instruction.opcode != llvm.PHI:
                for operand in instruction.operands:
                    _require(instruction, operand, owners, held)
            if instruction in owners:
                held[owners[instruction]] = instruction
        for target in block.instructions[-1].targets:
            for phi in target.instructions:
                if phi.opcode == llvm.PHI and phi in owners:
                    operand = phi.operands[phi.targets.index(block)]
                    if not isinstance(operand, llvm.Undef):
                        _require(phi, operand, owners, held)
            before = entering.get(target)
            common = {key: value for key, value in held.items() if before is None or before.get(key) is value}
            if before is None or len(common) < len(before):
                entering[target] = common
                pending.append(target)


def _require(
    user: llvm.Instruction, value: llvm.Value, owners: dict[llvm.Value, llvm.Value], held: dict[llvm.Value, llvm.Value]
) -> None:
    if value.type.name == HIT_OBJECT and (value not in owners or held.get(owners[value]) is not value):
        raise located(user.location, unsupported("a copy of a hit object", _ONE_VARIABLE))
