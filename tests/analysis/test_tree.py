"""The structured tree, run as a printer's output would be, goes where the function's blocks go."""

import random

import pytest

import shaderpipe
from shaderpipe.analysis import tree
from shaderpipe.ir import Op
from shaderpipe.text.parser import parse_module
from support.graphs import Walker, random_graph
from support.ir_text import function_of

STEPS = 300


class Run:
    """Makes the same random choices for the same path, and logs each block with what its PHIs took."""

    def __init__(self, seed):
        self.chance, self.log, self.phis, self.target = random.Random(seed), [], {}, None

    def visit(self, block):
        self.log.append((block, [self.phis[phi] for phi in block.phis]))
        self.target = self.chance.choice(block.successors() or [None])
        return self.target is not None and len(self.log) < STEPS

    def blocks(self, block):
        while self.visit(block):
            self.phis |= {phi: phi.operands[phi.operands.index(block) - 1] for phi in self.target.phis}
            block = self.target
        return self.log

    def taken(self):
        return self.log[-1][0].terminator.label(1) is self.target

    def statements(self, statements):
        """Returns the jump that left them, if one did."""
        for statement in statements:
            if jump := self.statement(statement):
                return jump

    def statement(self, it):
        match it:
            case tree.Code():
                if not self.visit(it.block) and self.target is not None:
                    return tree.Exit(it.block.terminator)
            case tree.SetPhis():
                self.phis |= dict(it.values)
            case tree.If():
                assert it.condition is self.log[-1][0].terminator.ref(0)
                return self.statements(it.then if self.taken() else it.otherwise)
            case tree.Switch():
                value = next((value for value, target in it.header.cases() if target is self.target), None)
                first = next(
                    n for n, c in enumerate(it.cases) if (c.is_default if value is None else value in c.values)
                )
                for case in it.cases[first:]:
                    if (jump := self.statements(case.body)) or not case.falls_through:
                        return None if getattr(jump, "target", None) is it else jump
            case tree.Loop():
                while True:
                    jump = self.statements(it.body)
                    if jump and not (isinstance(jump, tree.Continue) and jump.target is it):
                        return None if getattr(jump, "target", None) is it else jump
                    if jump := self.statements(it.continuing):
                        assert isinstance(jump, tree.Exit)
                        return jump
                    if it.break_if and self.taken() == it.break_when:
                        return None
            case _:
                return it


def assert_same_paths(function):
    body = tree.Tree(function).body
    for seed in range(30):
        run = Run(seed)
        assert isinstance(run.statements(body), tree.Exit)
        assert run.log == Run(seed).blocks(function.blocks[0])


@pytest.mark.parametrize("algorithm", ["ladder", "intervals", "dispatch"])
def test_the_tree_of_a_random_graph_takes_its_paths(algorithm):
    for seed in range(25):
        source = Walker(random_graph(seed, 4 + seed, backward=0.1 * (seed % 4))).source()
        text = shaderpipe.compile(source, target="ir", settings={"structurize.algorithm": algorithm}).data.decode()
        assert_same_paths(parse_module(text).functions[0])


@pytest.mark.parametrize(
    "flow",
    [
        "a: select m; if b m | b: if m c | c: if d m | d: m | m: return",
        "a: select m; if b b | b: if m c | c: m | m: return",
        "a: b | b: loop m b; if b m | m: return",
        "a: h | h: loop m h; b | b: if m h | m: return",
        "a: h | h: loop m n; if b n | b: if n c | c: if n m | n: if m h | m: return",
        "a: h | h: loop m n; s | s: select t; switch x y z | y: if z t | z: if m n | x: t | t: n | n: h | m: return",
        "a: select m; switch d b m | b: if c d | c: m | d: m | m: return",
    ],
    ids=["early end", "one arm twice", "one block", "own continue", "continues", "jumps from cases", "into default"],
)
def test_shapes_that_only_other_compilers_make(flow):
    assert_same_paths(function_of(flow))


def test_early_exits_stay_flat_and_deep_nests_need_no_recursion():
    exits = " | ".join(f"b{n}: if m b{n + 1}" for n in range(50))
    assert tree.Tree(function_of(f"a: h | h: loop m n; b0 | {exits} | b50: n | n: h | m: return")).depth == 2
    ends = " | ".join(f"b{n}: if m b{n + 1}" for n in range(3000))
    nest = tree.Tree(function_of(f"a: select m; if b0 m | {ends} | b3000: m | m: return"))
    assert nest.depth == 3001
    assert nest.body[-1].terminator.op == Op.Return


def test_an_unstructured_function_has_no_tree():
    with pytest.raises(shaderpipe.InternalError, match="not structured"):
        tree.Tree(function_of("a: if b c | b: c | c: return"))
