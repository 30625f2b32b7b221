"""Finds the loops, and gives each one entry.

A cycle with several entries gets a header that tests a selector, and every edge to one of those entries
sets the selector and goes to that header. No node is copied.

      ┌→ a ⇄ b ←┐            set 0 ─→ test ─→ a ─→ set 1 ─→ (test)
      └─ entry ─┘      ⇒     set 1 ─↗      ↘  b ─→ set 0 ─→ (test)
"""

from __future__ import annotations

from typing import Final

from structurizer.graph import Dominators, Graph, TooDeepError, reverse_postorder

# Each level of loops costs a walk over all that it holds, so a nest this deep is first measured in one walk.
_UNUSUAL_DEPTH: Final = 8


class Cycles:
    """`edges` is the graph with its ghosts last in each list, and with added nodes after the graph's own."""

    def __init__(self, graph: Graph) -> None:
        self.edges = [list(targets) for targets in graph.successors]
        for source, target in graph.ghosts:
            if target not in self.edges[source]:
                self.edges[source].append(target)
        # An added node sets a selector, tests one (its first edge is taken on a match), or is the entry.
        self.sets: dict[int, tuple[int, int]] = {}
        self.tests: dict[int, tuple[int, int]] = {}
        # The header of each node's innermost loop, or -1; and for each header, that of the loop around its own.
        self.header = [-1] * len(self.edges)
        self.outer: dict[int, int] = {}
        self._predecessors: list[list[int]] = [[] for _ in self.edges]
        self._selectors = 0
        self.entry = self._add_node([], -1)
        self.edges[self.entry].append(graph.entry)
        reachable = reverse_postorder(self.edges, self.entry)
        for node in reachable:
            for target in self.edges[node]:
                self._predecessors[target].append(node)
        pending = [(reachable, -1, 0)]
        measured = False
        while pending:
            nodes, around, depth = pending.pop()
            for members in self._components(nodes):
                if depth >= graph.max_loop_depth:
                    raise TooDeepError
                if depth == _UNUSUAL_DEPTH and not measured:
                    measured = True
                    if _natural_depth(self.edges, self.entry) > graph.max_loop_depth:
                        raise TooDeepError
                header = self._make_loop(members, around)
                pending.append(([node for node in members if node != header], header, depth + 1))

    def _add_node(self, targets: list[int], header: int) -> int:
        node = len(self.edges)
        self.edges.append(targets)
        self.header.append(header)
        self._predecessors.append([])
        for target in targets:
            self._predecessors[target].append(node)
        return node

    def _components(self, nodes: list[int]) -> list[list[int]]:
        """The cycles among `nodes`, by Tarjan's algorithm."""
        # 0 before a node is visited. It is dropped once its component is known, so edges to it are passed over.
        number = dict.fromkeys(nodes, 0)
        found: list[list[int]] = []
        open_nodes: list[int] = []
        for root in nodes:
            if root not in number:
                continue
            open_nodes.append(root)
            number[root] = 1
            path, tried, low = [root], [0], [1]
            while path:
                node = path[-1]
                if tried[-1] < len(self.edges[node]):
                    target = self.edges[node][tried[-1]]
                    tried[-1] += 1
                    seen = number.get(target, -1)
                    if seen == 0:
                        open_nodes.append(target)
                        number[target] = len(open_nodes)
                        path.append(target)
                        tried.append(0)
                        low.append(len(open_nodes))
                    elif 0 < seen < low[-1]:
                        low[-1] = seen
                    continue
                path.pop()
                tried.pop()
                lowest = low.pop()
                if lowest < number[node]:
                    low[-1] = min(low[-1], lowest)
                    continue
                members = open_nodes[lowest - 1 :]
                del open_nodes[lowest - 1 :]
                for member in members:
                    del number[member]
                if len(members) > 1 or node in self.edges[node]:
                    found.append(members)
        return found

    def _make_loop(self, members: list[int], around: int) -> int:
        inside = set(members)
        entries = [node for node in members if not inside.issuperset(self._predecessors[node])]
        header = entries[0] if len(entries) == 1 else self._add_dispatcher(entries, inside, around)
        self.outer[header] = around
        for node in members:
            self.header[node] = header
        return header

    def _add_dispatcher(self, entries: list[int], inside: set[int], around: int) -> int:
        selector = self._selectors
        self._selectors += 1
        sources = [self._predecessors[entry] for entry in entries]
        for entry in entries:
            self._predecessors[entry] = []
        header = len(self.edges) + len(entries) - 2
        otherwise = entries[-1]
        for value in range(len(entries) - 2, -1, -1):
            otherwise = self._add_node([entries[value], otherwise], header)
            self.tests[otherwise] = (selector, value)
        for value, entry in enumerate(entries):
            for source in sources[value]:
                setter = self._add_node([header], header if source in inside else around)
                self.sets[setter] = (selector, value)
                self.edges[source][self.edges[source].index(entry)] = setter
                self._predecessors[setter].append(source)
        return header


def _natural_depth(edges: list[list[int]], entry: int) -> int:
    """How deep the loops with one entry nest. From the innermost out, each is collapsed into its header."""
    dominators = Dominators(edges, entry)
    collapsed = list(range(len(edges)))
    depth = [0] * len(edges)
    for header in reversed(dominators.order):
        pending = [source for source in dominators.predecessors[header] if dominators.dominates(header, source)]
        depth[header] = 1 if pending else 0
        while pending:
            node = pending.pop()
            while collapsed[node] != node:
                collapsed[node] = collapsed[collapsed[node]]
                node = collapsed[node]
            if node != header:
                collapsed[node] = header
                depth[header] = max(depth[header], depth[node] + 1)
                pending += dominators.predecessors[node]
    return max(depth)
