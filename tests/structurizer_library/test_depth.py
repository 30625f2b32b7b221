import pytest

from structurizer.cycles import Cycles
from structurizer.graph import Graph, TooDeepError


def do_loops(depth):
    return [[at + 1] for at in range(depth)] + [[depth - 1 - at, depth + at + 1] for at in range(depth)] + [[]]


def while_loops(depth):
    """Each header leaves for the one before it."""
    return [[1, depth + 1], *([at + 1, at - 1] for at in range(1, depth)), [depth - 1], []]


def limited(successors, limit):
    graph = Graph(successors)
    graph.max_loop_depth = limit
    return graph


@pytest.mark.parametrize("shape", [do_loops, while_loops])
def test_the_limit_is_exact(shape):
    assert len(Cycles(limited(shape(20), 20)).outer) == 20
    with pytest.raises(TooDeepError):
        Cycles(limited(shape(21), 20))


@pytest.mark.parametrize("shape", [do_loops, while_loops])
def test_a_deep_nest_is_refused_in_one_walk(shape):
    """A walk for each level would take most of an hour."""
    with pytest.raises(TooDeepError):
        Cycles(limited(shape(50_000), 49_999))
