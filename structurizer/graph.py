"""Control-flow graphs on integers, with their order and dominators."""

from __future__ import annotations

__all__ = ["Dominators", "TooDeepError", "reverse_postorder"]


class Graph:
    """Nodes are 0 to n - 1. A node's successors are distinct; a node with none ends the function."""

    def __init__(self, successors: list[list[int]], entry: int = 0) -> None:
        self.successors = successors
        self.entry = entry
        # Nodes that see which lanes are active: wave operations, derivatives, barriers.
        self.convergent: set[int] = set()
        # Nodes that do so little that running them inside a loop costs nothing.
        self.cheap: set[int] = set()
        # Nodes that end in a switch, whose first successor is its default. More than two successors imply it.
        self.multiway: set[int] = set()
        # Edges that are never taken. They only say that their source belongs to a loop.
        self.ghosts: list[tuple[int, int]] = []
        # Loops nested deeper than this raise `TooDeepError`; finding them costs depth times size.
        self.max_loop_depth = 1 << 30

    def is_multiway(self, node: int) -> bool:
        return len(self.successors[node]) > 2 or node in self.multiway


class StructureError(Exception):
    """A tree does not do what its graph does."""


class TooDeepError(Exception):
    """Loops are nested deeper than `Graph.max_loop_depth`."""


def reverse_postorder(successors: list[list[int]], entry: int) -> list[int]:
    """The reachable nodes. Where edges leave a choice, a node's first successor comes first."""
    return _search(successors, entry, [], [])


def _search(successors: list[list[int]], entry: int, preorder: list[int], parents: list[int]) -> list[int]:
    """The reverse postorder. Each node but the entry is added to `preorder`, and the one it was reached from too."""
    # For a node on the stack, how many of its successors are still to be tried.
    remaining = [-1] * len(successors)
    remaining[entry] = len(successors[entry])
    stack = [entry]
    order: list[int] = []
    while stack:
        node = stack[-1]
        left = remaining[node] - 1
        if left < 0:
            order.append(stack.pop())
            continue
        remaining[node] = left
        target = successors[node][left]
        if remaining[target] < 0:
            remaining[target] = len(successors[target])
            stack.append(target)
            preorder.append(target)
            parents.append(node)
    order.reverse()
    return order


class Dominators:
    """By Lengauer and Tarjan, so that no shape of graph takes long. Unreachable nodes have rank -1."""

    def __init__(self, successors: list[list[int]], entry: int) -> None:
        count = len(successors)
        preorder, parents = [entry], [entry]
        self.order = _search(successors, entry, preorder, parents)
        self.rank = [-1] * count
        # Reachable ones only, latest first.
        self.predecessors: list[list[int]] = [[] for _ in range(count)]
        for rank in range(len(self.order) - 1, -1, -1):
            node = self.order[rank]
            self.rank[node] = rank
            for target in successors[node]:
                self.predecessors[target].append(node)
        # The entry's is itself.
        self.idom = [-1] * count
        self.idom[entry] = entry
        self._find_idoms(preorder, parents)
        # How many nodes each dominates, and where those start in a preorder of the tree.
        self.weight = [1] * count
        for rank in range(len(self.order) - 1, 0, -1):
            node = self.order[rank]
            parent = self.idom[node]
            # Compiled, `+=` on an item goes through Python's generic arithmetic.
            self.weight[parent] = self.weight[parent] + self.weight[node]
        self.start = [-1] * count
        self.start[entry] = 0
        free = [1] * count
        for node in self.order[1:]:
            parent = self.idom[node]
            self.start[node] = self.start[parent] + free[parent]
            free[parent] = free[parent] + self.weight[node]

    def _find_idoms(self, preorder: list[int], parents: list[int]) -> None:
        """Nodes go by their place in `preorder` here. Those after the current one form a forest, by `ancestor`."""
        count = len(preorder)
        number = [0] * len(self.rank)
        for at in range(count):
            number[preorder[at]] = at
        ancestor = [number[parent] for parent in parents]
        semi = list(range(count))
        best = semi.copy()
        idom = ancestor.copy()
        # By their semidominator, the nodes whose dominator is still open.
        waiting: dict[int, list[int]] = {}
        for at in range(count - 1, -1, -1):
            if at in waiting:
                for node in waiting[at]:
                    lowest = _lowest_above(node, at, ancestor, best, semi)
                    idom[node] = lowest if semi[lowest] < at else at
            found = ancestor[at]
            for source in self.predecessors[preorder[at]]:
                other = number[source]
                if other > at:
                    other = semi[_lowest_above(other, at, ancestor, best, semi)]
                if other < found:
                    found = other
            semi[at] = found
            if found != ancestor[at]:
                waiting.setdefault(found, []).append(at)
        for at in range(1, count):
            if idom[at] != semi[at]:
                idom[at] = idom[idom[at]]
            self.idom[preorder[at]] = preorder[idom[at]]

    def dominates(self, above: int, below: int) -> bool:
        start = self.start[above]
        return 0 <= start <= self.start[below] < start + self.weight[above]

    def forward_predecessors(self, node: int) -> list[int]:
        return [source for source in self.predecessors[node] if self.rank[source] < self.rank[node]]

    def reaching(self, marked: set[int]) -> list[bool]:
        """For each node, whether it dominates one of `marked`."""
        found = [False] * len(self.rank)
        for node in marked:
            while self.rank[node] >= 0 and not found[node]:
                found[node] = True
                node = self.idom[node]
        return found


def _lowest_above(node: int, root: int, ancestor: list[int], best: list[int], semi: list[int]) -> int:
    """Of `node` and its ancestors after `root`, the one with the earliest semidominator. The path is compressed."""
    if ancestor[node] <= root:
        return best[node]
    path: list[int] = []
    above = node
    while ancestor[above] > root:
        path.append(above)
        above = ancestor[above]
    while path:
        below = path.pop()
        if semi[best[above]] < semi[best[below]]:
            best[below] = best[above]
        ancestor[below] = ancestor[above]
        above = below
    return best[node]
