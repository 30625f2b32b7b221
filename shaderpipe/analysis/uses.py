"""Who uses a value, and what an entry point reaches. Built on demand: the IR keeps no lists of uses."""

from __future__ import annotations

from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op

__all__ = ["Uses", "reached_from"]


class Uses:
    """The uses in a module's functions, as they were when this was made."""

    def __init__(self, module: Module) -> None:
        self._users: dict[Inst, list[Inst]] = {}
        self._blocks: dict[Inst, Block] = {}
        self._functions: dict[Block, Function] = {}
        for function in module.functions:
            for variable in function.variables:
                self._add(variable)
            for block in function.blocks:
                self._functions[block] = function
                for inst in block.instructions():
                    self._blocks[inst] = block
                    self._add(inst)

    def _add(self, inst: Inst) -> None:
        for operand in inst.operands:
            if isinstance(operand, Inst):
                users = self._users.get(operand)
                if users is None:
                    self._users[operand] = [inst]
                elif users[-1] is not inst:
                    users.append(inst)

    def users(self, value: Inst) -> list[Inst]:
        """Each instruction that has `value` among its operands, once."""
        return self._users.get(value) or []

    def block_of(self, inst: Inst) -> Block:
        return self._blocks[inst]

    def function_of(self, inst: Inst) -> Function:
        return self._functions[self._blocks[inst]]

    def pointers_into(self, variable: Inst) -> list[Inst]:
        """The variable, and every access chain and copy that starts from it, each after its base."""
        found = [variable]
        at = 0
        while at < len(found):
            for user in self.users(found[at]):
                if user.op in (Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject):
                    found.append(user)
            at += 1
        return found


def reached_from(entry: Function) -> set[Inst]:
    """The functions and variables that `entry` names, itself or through calls, and `entry`."""
    found: set[Inst] = {entry}
    pending = [entry]
    while pending:
        for block in pending.pop().blocks:
            for inst in block.instructions():
                for operand in inst.operands:
                    if isinstance(operand, Function) and operand not in found:
                        found.add(operand)
                        pending.append(operand)
                    elif isinstance(operand, Inst) and operand.op == Op.Variable:
                        found.add(operand)
    return found
