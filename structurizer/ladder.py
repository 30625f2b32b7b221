"""The `ladder` algorithm: a tree from the dominator tree and the loops (Ramsey, "Beyond Relooper", 2022).

A node with one way in is placed where its edge starts. Any other is a *follower*: it comes after a region
around its dominator, and its edges break out of that region. Unlike the published method, a node after a loop
follows the whole loop, and a long chain of ifs is laid out flat.
"""

from __future__ import annotations

from typing import Final

from structurizer.graph import Graph
from structurizer.shape import Shape
from structurizer.tree import Arm, Branch, Break, Continue, Loop, Region, Statement

# An arm that nests this deep follows its choice instead, so that depth grows with the logarithm of size.
_MAX_ARM_DEPTH: Final = 16


def build(graph: Graph) -> list[Statement]:
    return _Ladder(Shape(graph)).build()


class _Ladder:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        count = len(shape.edges)
        # Each latest first. A loop's exits follow the loop; its header's followers are inside it.
        self.followers: dict[int, list[int]] = {}
        self.exits: dict[int, list[int]] = {}
        self.is_follower = [False] * count
        # A case that runs on into another.
        self.falls_to: dict[int, int] = {}
        self.labels: dict[int, Region] = {}
        self.loops: dict[int, Loop] = {}
        self.pending: list[tuple[int, list[Statement]]] = []

    def build(self) -> list[Statement]:
        self._choose_places()
        tree: list[Statement] = []
        self.pending.append((self.shape.entry, tree))
        while self.pending:
            node, out = self.pending.pop()
            self._place(node, out)
        return tree

    def _choose_places(self) -> None:
        shape, dominators = self.shape, self.shape.dominators
        depth = [0] * len(shape.edges)
        for node in reversed(dominators.order):
            depth[node] = self._settle(node, depth)
            parent = dominators.idom[node]
            loop = shape.header[parent]
            if self._is_continue_target(node):
                self.followers.setdefault(shape.header[node], []).insert(0, node)
                self.is_follower[node] = True
            elif loop != shape.loop_around(node):
                while shape.outer[loop] != shape.loop_around(node):
                    loop = shape.outer[loop]
                self.exits.setdefault(loop, []).append(node)
                self.is_follower[node] = True
            elif len(dominators.forward_predecessors(node)) > 1:
                self.followers.setdefault(parent, []).append(node)
                self.is_follower[node] = True

    def _is_continue_target(self, node: int) -> bool:
        """Whether it is a loop's only latch, and leads nowhere else in the loop. If so it goes last in the loop."""
        shape = self.shape
        header, edges = shape.header[node], shape.edges[node]
        if header == node or header not in edges or len(edges) > 2 or node in shape.graph.convergent:
            return False
        latch, other = shape.dominators.predecessors[header][:2]
        alone = latch == node and not shape.is_back_edge(other, header)
        return alone and all(target == header or not shape.is_inside(target, header) for target in edges)

    def _settle(self, node: int, depth: list[int]) -> int:
        """Decide on the arms of `node`, whose dominated nodes are all settled. Returns how deep it nests."""
        shape = self.shape
        edges = shape.edges[node]
        arms = [target for target in edges if not self.is_follower[target] and shape.dominators.idom[target] == node]
        deepest = 0
        if len(edges) > 1:
            self._flatten_deepest(node, arms, depth)
            if node < len(shape.graph.successors) and shape.graph.is_multiway(node):
                arms += self._chain_cases(node, arms, depth)
        for target in arms:
            if not self.is_follower[target]:
                deepest = max(deepest, depth[target] + int(len(edges) > 1))
        for target in self.followers.get(node, []):
            deepest = max(deepest, depth[target])
        deepest += int(shape.is_header(node))
        for target in self.exits.get(node, []):
            deepest = max(deepest, depth[target])
        return deepest

    def _flatten_deepest(self, node: int, arms: list[int], depth: list[int]) -> None:
        deepest = -1
        for target in arms:
            if depth[target] >= _MAX_ARM_DEPTH and (deepest < 0 or depth[target] > depth[deepest]):
                deepest = target
        if deepest >= 0:
            self.is_follower[deepest] = True
            self.followers.setdefault(node, []).append(deepest)

    def _chain_cases(self, node: int, arms: list[int], depth: list[int]) -> list[int]:
        """Keep as arms the cases that only the switch and one other case lead to. Returns them.

        Lanes need not reconverge where a case is fallen into, so a convergent one stays a follower.
        """
        shape, dominators = self.shape, self.shape.dominators
        default = shape.edges[node][0]
        open_ends = [case for case in arms if case != default and not self.is_follower[case]]
        chained: list[int] = []
        for case in reversed(self.followers.get(node, [])):
            sources = dominators.forward_predecessors(case)
            if node not in sources or case == default or shape.convergent[case] or depth[case] >= _MAX_ARM_DEPTH:
                continue
            sources.remove(node)
            for before in open_ends:
                if all(dominators.dominates(before, source) for source in sources):
                    self.falls_to[before] = case
                    self.is_follower[case] = False
                    open_ends.remove(before)
                    open_ends.append(case)
                    chained.append(case)
                    break
        if chained:
            self.followers[node] = [case for case in self.followers[node] if self.is_follower[case]]
        return chained

    def _place(self, node: int, out: list[Statement]) -> None:
        shape = self.shape
        out = self._open_regions(self.exits.get(node, []), out)
        if shape.is_header(node) and shape.repeats(node):
            loop = self.loops[node] = Loop([])
            out.append(loop)
            out = loop.body
        out = self._open_regions(self.followers.get(node, []), out)
        bodies = shape.add_statements(node, out)
        falls_to: dict[int, int] = {}
        for index, target in enumerate(shape.edges[node]):
            body = bodies[index]
            if shape.is_back_edge(node, target):
                body.append(Continue(self.loops[target]))
            elif self.is_follower[target] or shape.dominators.idom[target] != node:
                body.append(Break(self.labels[target]))
            elif len(bodies) > 1 and target in self.falls_to:
                falls_to[target] = self.falls_to[target]
                region = self.labels[self.falls_to[target]] = Region([])
                body.append(region)
                self.pending.append((target, region.body))
            else:
                self.pending.append((target, body))
        switch = out[-1] if falls_to else None
        if isinstance(switch, Branch):
            switch.arms = _in_falling_order(shape.edges[node], switch.arms, falls_to)

    def _open_regions(self, followers: list[int], out: list[Statement]) -> list[Statement]:
        for follower in followers:
            region = self.labels[follower] = Region([])
            out.append(region)
            self.pending.append((follower, out))
            out = region.body
        return out


def _in_falling_order(targets: list[int], arms: list[Arm], falls_to: dict[int, int]) -> list[Arm]:
    by_target = dict(zip(targets, arms, strict=True))
    fallen_into = set(falls_to.values())
    ordered: list[Arm] = []
    for case in targets:
        if case in fallen_into:
            continue
        while case in falls_to:
            by_target[case].falls_through = True
            ordered.append(by_target[case])
            case = falls_to[case]
        ordered.append(by_target[case])
    return ordered
