"""Repairs values after their function has been rewired.

A ladder adds paths that no lane takes, such as leaving a loop normally and then following the flag. So a
definition may stop dominating its uses: the value is then spilled, or made again if it is a handle or a pointer.
A variable would also seem live along those paths, so it is set to undef where they begin.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Decoration, Op, StorageClass
from shaderpipe_flow.temporaries import (
    Temporary,
    add_temporary,
    definitions,
    find_temporaries,
    is_handle_or_pointer,
    load,
    store,
)
from structurizer.graph import Dominators

_REMAKABLE: Final = frozenset(
    [Op.AccessChain, Op.InBoundsAccessChain, Op.ImageTexelPointer, Op.SampledImage, Op.Image, Op.CopyObject, Op.Undef]
)
_MAX_CHAIN: Final = 100


def repair_values(
    module: Module, function: Function, source: list[Block], successors: list[list[int]], selectors: set[Inst]
) -> None:
    """`source` and `successors` are the blocks and the graph from before. Those blocks keep their numbers here."""
    source = source + [block for block in function.blocks if block.index < 0]
    for index, block in enumerate(source):
        block.index = index
    edges: list[list[int]] = [[] for _ in source]
    for block in function.blocks:
        edges[block.index] = [target.index for target in block.successors()]
    before, after = Dominators(successors, 0), Dominators(edges, function.blocks[0].index)
    old = [block.index for block in function.blocks if block.index < len(successors)]
    if not all(before.idom[index] >= 0 and after.dominates(before.idom[index], index) for index in old):
        _Spiller(module, function, source, after).run()
    for temporary in find_temporaries(function, function.blocks):
        ends = _false_starts(temporary, temporary.variable in selectors, before, after)
        if ends is not None and len(ends) <= 4 + 2 * temporary.size():
            undef = module.undef(temporary.variable.result_type.ref(1))
            for end in ends:
                source[end].body.append(store(temporary.variable, undef))


def _false_starts(temporary: Temporary, is_selector: bool, before: Dominators, after: Dominators) -> list[int] | None:
    """The blocks out of which it only seems to be live; None if they would take too long to find."""
    stored = temporary.stored
    if _is_stored_on_each_way_in(temporary, after):
        return []
    # A selector is new: it is never live through a block of the source.
    was_live = set[int]() if is_selector else temporary.live_in(before.predecessors)
    live = None if was_live is None else temporary.live_in(after.predecessors, was_live, len(before.rank))
    if live is None:
        return None
    return sorted({end for index in live for end in after.predecessors[index] if end not in live and end not in stored})


def _is_stored_on_each_way_in(temporary: Temporary, dominators: Dominators) -> bool:
    """As most PHIs' variables are."""
    for block, _ in temporary.exposed:
        for source in dominators.predecessors[block]:
            if source not in temporary.stored:
                return False
    return True


class _Spiller:
    def __init__(self, module: Module, function: Function, blocks: list[Block], dominators: Dominators) -> None:
        self.module = module
        self.function = function
        self.blocks = blocks
        self.dominators = dominators
        self.home = definitions(blocks)
        self.variables: dict[Inst, Inst] = {}
        # What each stand-in stands for. A stand-in is good only in its own block.
        self.original: dict[Inst, Inst] = {}
        # For the block in hand: each value's stand-in, and the instructions that make those.
        self.local: dict[Inst, Inst] = {}
        self.prelude: list[Inst] = []

    def run(self) -> None:
        for block in self.function.blocks:
            for inst in block.body:
                self._repair(inst, block.index, 0)
            self._repair(block.terminator, block.index, 0)
            if self.prelude:
                block.body = self.prelude + block.body
                self.local, self.prelude = {}, []
        for value, variable in self.variables.items():
            self.blocks[self.home[value]].body.append(store(variable, value))

    def _repair(self, inst: Inst, block: int, depth: int) -> None:
        operands = inst.operands
        for index in range(len(operands)):
            operand = operands[index]
            if isinstance(operand, Inst):
                home = self.home.get(operand, block)
                # SPIR-V wants an OpSampledImage in the block that uses it.
                if home != block and (not self.dominators.dominates(home, block) or operand.op == Op.SampledImage):
                    if operand not in self.local:
                        self.local[operand] = self._stand_in(operand, block, depth)
                    operands[index] = self.local[operand]

    def _stand_in(self, value: Inst, block: int, depth: int) -> Inst:
        if self.dominators.rank[self.home[value]] < 0:
            return self.module.undef(value.result_type)
        if is_handle_or_pointer(value.result_type) and _can_remake(value):
            if depth > _MAX_CHAIN:
                raise InputError(f"a pointer is derived through more than {_MAX_CHAIN} instructions")
            made = Inst(value.op, value.type, [])
            for operand in value.operands:
                made.operands.append(self.original.get(operand, operand) if isinstance(operand, Inst) else operand)
            made.location = value.location
            made.annotations = value.annotations and value.annotations.copy()
            self._repair(made, block, depth + 1)
        else:
            if value not in self.variables:
                self.variables[value] = add_temporary(self.module, self.function, value.result_type)
            made = load(self.variables[value])
            if value.decoration(Decoration.NonUniform) is not None:
                made.decorate(Decoration.NonUniform)
        self.original[made] = value
        self.prelude.append(made)
        return made


def _can_remake(value: Inst) -> bool:
    if value.op == Op.Load:
        return value.ref(0).result_type.literal(0) == StorageClass.UniformConstant
    return value.op in _REMAKABLE
