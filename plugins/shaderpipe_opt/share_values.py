"""The `share-values` pass: an instruction that repeats an earlier one gives way to it.

    a = x * 4                        a = x * 4
    if (c) { b = x * 4; f(b) }  ->   if (c) { f(a) }

The earlier one must be in scope, as in a language with braces. A value that left its loop or its switch would need a
variable in the text targets, and WGSL would no longer count it as uniform.
"""

from __future__ import annotations

from shaderpipe.analysis.effects import is_movable
from shaderpipe.ir.core import Block, Function, Inst, key_of, new_mark
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_opt.scope import functions_of, is_fixed_load
from structurizer.graph import Dominators


def run(job: Job, options: None) -> None:
    for function in functions_of(job.module):
        _Sharing().run(function)


def _scope_tree(function: Function) -> list[list[int]]:
    """For each block, those that come directly after it and see its values. The last list has the roots."""
    blocks = function.blocks
    count = len(blocks)
    if count == 1:
        return [[], [0]]
    dominators = Dominators(function.successor_lists(), 0)
    parents = dominators.idom.copy()
    parents[0] = count
    children: list[list[int]] = [[] for _ in range(count + 1)]
    for index in dominators.order:
        children[parents[index]].append(index)
        merge = blocks[index].merge
        if merge is not None and merge.op == Op.SelectionMerge:
            parents[merge.label(0).index] = index
        elif merge is not None:
            parents[merge.label(0).index] = parents[merge.label(1).index] = parents[index]
    return children


class _Sharing:
    def __init__(self) -> None:
        self.known: dict[tuple[object, ...], Inst] = {}
        self.replaced: dict[Inst, Inst] = {}
        self.gone = new_mark()
        # The marks of the blocks in scope. A kept instruction has its block's.
        self.open: set[int] = set()

    def run(self, function: Function) -> None:
        children = _scope_tree(function)
        pending = children[-1].copy()
        while pending:
            index = pending.pop()
            if index < 0:
                self.open.remove(-index)
                continue
            mark = new_mark()
            self.open.add(mark)
            self._visit(function.blocks[index], mark)
            pending.append(-mark)
            pending += children[index][::-1]
        function.replace_uses(self.replaced)

    def _visit(self, block: Block, mark: int) -> None:
        if len(block.phis) > 1:
            block.phis = self._keep(block.phis, mark)
        block.body = self._keep(block.body, mark)

    def _keep(self, code: list[Inst], mark: int) -> list[Inst]:
        kept: list[Inst] = []
        for inst in code:
            if inst.annotations is None and (inst.op == Op.Phi or is_movable(inst) or is_fixed_load(inst)):
                operands = inst.operands
                for at in range(len(operands)):
                    operand = operands[at]
                    if isinstance(operand, Inst) and operand.mark == self.gone:
                        operands[at] = self.replaced[operand]
                key = key_of(inst.op, inst.type, operands)
                earlier = self.known.setdefault(key, inst)
                if earlier is not inst:
                    # Two blocks may have the same predecessors, but their PHIs are not the same.
                    if earlier.mark == mark or (inst.op != Op.Phi and earlier.mark in self.open):
                        self.replaced[inst] = earlier
                        inst.mark = self.gone
                        continue
                    self.known[key] = inst
                inst.mark = mark
            kept.append(inst)
        return kept
