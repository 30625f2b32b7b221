"""Dominance, against its definition."""

import random

import pytest

from shaderpipe.analysis.dominators import DominatorTree
from structurizer.graph import Dominators
from support.ir_text import function_of


def test_dominance_agrees_with_its_definition():
    def reached(successors, without):
        seen, stack = {without}, [0]
        while stack:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                stack += successors[node]
        return seen - {without}

    for seed in range(500):
        chance = random.Random(seed)
        nodes = range(chance.randint(2, 14))
        successors = [chance.choices(nodes[1:], k=chance.randint(0, 3)) for _ in nodes]
        dominators = Dominators(successors, 0)
        for above in nodes:
            cut_off = reached(successors, None) - reached(successors, above)
            assert {node for node in nodes if dominators.dominates(above, node)} == cut_off, seed


def test_the_tree_speaks_of_blocks():
    function = function_of("a: if b c | b: d | c: e | e: if c d | dead: d | d: return")
    a, b, c, e, dead, d = function.blocks
    tree = DominatorTree(function)
    assert tree.order == [a, b, c, e, d]
    assert [tree.parent(block) for block in function.blocks] == [None, a, a, c, None, a]
    assert tree.children(a) == [b, c, d] and tree.predecessors(d) == [b, e]
    assert tree.dominates(c, e) and not tree.dominates(e, d) and not tree.dominates(a, dead)
    assert tree.is_reachable(d) and not tree.is_reachable(dead)
    assert tree.common(e, b) is a and tree.common(e, c) is c
    with pytest.raises(ValueError, match="unreachable"):
        tree.common(b, dead)
