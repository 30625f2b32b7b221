"""Which blocks control must pass through to reach which others."""

from __future__ import annotations

from shaderpipe.ir.core import Block, Function
from structurizer.graph import Dominators

__all__ = ["DominatorTree"]


class DominatorTree:
    """The dominators of a function that has blocks, structured or not. It is stale once a branch changes.

    `order` has the reachable blocks, each after its dominators (reverse postorder).
    """

    def __init__(self, function: Function) -> None:
        self._blocks = list(function.blocks)
        self._number = {block: index for index, block in enumerate(self._blocks)}
        self._graph = Dominators(function.successor_lists(), 0)
        self.order = [self._blocks[index] for index in self._graph.order]
        self._children: list[list[Block]] = [[] for _ in self._blocks]
        for index in self._graph.order[1:]:
            self._children[self._graph.idom[index]].append(self._blocks[index])

    def is_reachable(self, block: Block) -> bool:
        """Whether any path leads to it from the entry."""
        return self._graph.rank[self._number[block]] >= 0

    def dominates(self, above: Block, below: Block) -> bool:
        """Whether every path to `below` passes `above`, which may be the same block. False if either is unreachable."""
        return self._graph.dominates(self._number[above], self._number[below])

    def parent(self, block: Block) -> Block | None:
        """Its immediate dominator; None for the entry and for an unreachable block."""
        index = self._number[block]
        return self._blocks[self._graph.idom[index]] if self._graph.rank[index] > 0 else None

    def children(self, block: Block) -> list[Block]:
        """The blocks whose `parent` it is, in `order`."""
        return list(self._children[self._number[block]])

    def predecessors(self, block: Block) -> list[Block]:
        """The reachable blocks that branch to it, in `order`."""
        return [self._blocks[index] for index in reversed(self._graph.predecessors[self._number[block]])]

    def common(self, first: Block, second: Block) -> Block:
        """The last block that dominates both, which must be reachable."""
        above: Block | None = first
        while above is not None:
            if self.dominates(above, second):
                return above
            above = self.parent(above)
        raise ValueError("an unreachable block has no dominator")
