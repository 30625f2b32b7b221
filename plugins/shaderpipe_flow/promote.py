"""Turns the variables that passes added back into SSA values, wherever that is no larger."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Function, Inst, Operand, new_mark, resolve
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe_flow.temporaries import Temporary, find_temporaries, is_described
from structurizer.graph import Dominators

# How many earlier PHIs of a block each one is compared with, to keep a block of thousands linear.
_MAX_PARTNERS: Final = 24
_MAX_ROUNDS: Final = 4


def promote_temporaries(module: Module, function: Function) -> None:
    function.number_blocks()
    temporaries = find_temporaries(function, function.blocks)
    if temporaries:
        _Promotion(module, function, temporaries).run(temporaries)


class _Promotion:
    def __init__(self, module: Module, function: Function, temporaries: list[Temporary]) -> None:
        self.module = module
        self.function = function
        self.blocks = function.blocks
        successors = function.successor_lists()
        self.dominators = Dominators(successors, 0)
        # A PHI also lists the predecessors that are never reached, such as an unused continue target.
        self.sources: list[list[int]] = [[] for _ in successors]
        for index, targets in enumerate(successors):
            for target in targets:
                self.sources[target].append(index)
        self.home = _homes(self.blocks, temporaries)
        self.replaced: dict[Inst, Inst] = {}

    def run(self, temporaries: list[Temporary]) -> None:
        gone = new_mark()
        for temporary in temporaries:
            if self._promote(temporary):
                temporary.variable.mark = gone
        self.function.variables = [variable for variable in self.function.variables if variable.mark != gone]
        for block in self.blocks:
            block.body = [inst for inst in block.body if inst.op != Op.Phi and not _accesses(inst, gone)]
        for _ in range(_MAX_ROUNDS):
            count = len(self.replaced)
            for block in self.blocks:
                if block.phis:
                    self._simplify_phis(block)
            if len(self.replaced) == count:
                break
        self.function.replace_uses(self.replaced)

    def _promote(self, temporary: Temporary) -> bool:
        live = temporary.live_in(self.dominators.predecessors)
        if live is None:
            return False
        undef = self.module.undef(temporary.variable.result_type.ref(1))
        rank = self.dominators.rank
        places = [rank[index] for index in live]
        places.sort()
        order = [self.dominators.order[place] for place in places if place >= 0]
        # Where a PHI is needed, the block's load becomes it, and so keeps its name and decorations.
        loads = {index: inst for index, inst in reversed(temporary.exposed)}
        entering: dict[int, Inst] = {}
        phis: dict[int, Inst] = {}
        changed = True
        while changed:
            changed = False
            for index in order:
                if index in phis:
                    continue
                known: list[Inst] = []
                for source in self.dominators.predecessors[index]:
                    value = self._leaving(source, temporary, entering)
                    if value is not None:
                        known.append(value)
                value = self._single(known, index, undef)
                if value is None:
                    value = phis[index] = loads.get(index) or Inst(Op.Phi, undef.type, [], temporary.variable.name)
                    self.home[value] = index
                if entering.get(index) is not value:
                    entering[index] = value
                    changed = len(order) > 1
        edges = sum(len(self.sources[index]) for index in phis)
        if len(phis) > 2 + temporary.size() or edges > 6 + 3 * temporary.size():
            return False
        for index, phi in phis.items():
            operands: list[Operand] = []
            for source in self.sources[index]:
                value = self._leaving(source, temporary, entering) if rank[source] >= 0 else None
                operands.append(value or undef)
                operands.append(self.blocks[source])
            phi.op, phi.operands = Op.Phi, operands
            phi.name = phi.name or temporary.variable.name
            self.blocks[index].phis.append(phi)
        for index, inst in temporary.exposed:
            if inst.op == Op.Load:
                self._replace(inst, entering.get(index, undef))
        for inst, stored in temporary.local:
            self._replace(inst, stored)
        return True

    def _leaving(self, block: int, temporary: Temporary, entering: dict[int, Inst]) -> Inst | None:
        return temporary.stored.get(block) or entering.get(block)

    def _single(self, values: list[Inst], block: int, undef: Inst) -> Inst | None:
        """The one value that can stand for all of `values` as `block` begins, if there is one."""
        found = undef
        partial = False
        for value in values:
            if value.op == Op.Undef:
                partial = True
            elif found is undef:
                found = value
            elif value is not found:
                return None
        home = self.home.get(found, -1)
        if home >= 0 and (home == block or (partial and not self.dominators.dominates(home, block))):
            return None
        return found

    def _replace(self, inst: Inst, value: Inst) -> None:
        if is_described(inst):
            inst.op, inst.operands = Op.CopyObject, [value]
        else:
            self.replaced[inst] = value

    def _simplify_phis(self, block: Block) -> None:
        """Drop the PHIs that choose nothing, and join those that differ only where one is undefined."""
        kept: list[Inst] = []
        for phi in block.phis:
            operands = phi.operands
            for at in range(0, len(operands), 2):
                operands[at] = resolve(phi.ref(at), self.replaced)
            if not is_described(phi):
                values = [phi.ref(at) for at in range(0, len(operands), 2) if operands[at] is not phi]
                value = self._single(values, block.index, self.module.undef(phi.result_type))
                if value is None:
                    value = _partner(phi, kept)
                if value is not None:
                    self.replaced[phi] = value
                    continue
            kept.append(phi)
        block.phis = kept


def _accesses(inst: Inst, mark: int) -> bool:
    return (inst.op == Op.Load or inst.op == Op.Store) and inst.ref(0).mark == mark


def _homes(blocks: list[Block], temporaries: list[Temporary]) -> dict[Inst, int]:
    """The index of the block that defines each value that can reach a PHI. Most values cannot."""
    wanted = new_mark()
    for temporary in temporaries:
        for value in temporary.stored.values():
            value.mark = wanted
        for _, value in temporary.local:
            value.mark = wanted
    home: dict[Inst, int] = {}
    for block in blocks:
        for phi in block.phis:
            home[phi] = block.index
            for at in range(0, len(phi.operands), 2):
                phi.ref(at).mark = wanted
    for block in blocks:
        for inst in block.body:
            if inst.mark == wanted:
                home[inst] = block.index
    return home


def _partner(phi: Inst, earlier: list[Inst]) -> Inst | None:
    count = len(phi.operands)
    for place in range(max(len(earlier) - _MAX_PARTNERS, 0), len(earlier)):
        other = earlier[place]
        if other.type is not phi.type or other.annotations is not None:
            continue
        at = 0
        while at < count and phi.operands[at + 1] is other.operands[at + 1]:
            ours, theirs = phi.ref(at), other.ref(at)
            if ours is not theirs and ours.op != Op.Undef and theirs.op != Op.Undef:
                break
            at += 2
        if at == count:
            for at in range(0, count, 2):
                if other.ref(at).op == Op.Undef:
                    other.operands[at] = phi.operands[at]
            return other
    return None
