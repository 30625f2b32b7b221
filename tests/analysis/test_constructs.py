"""Each of SPIR-V's rules for constructs, with a function that breaks it. spirv-val must refuse that too."""

import subprocess

import pytest

from shaderpipe.analysis.constructs import Constructs
from shaderpipe.spirv.writer import write_spirv
from support.ir_text import module_of
from support.tools import assert_valid, program

LOOP = "a: h | h: loop m n; "
BROKEN = {
    "m comes before its dominator": LOOP + "b | m: return | b: if m n | n: h",
    "b is out of order, or is unreachable and leads on": "a: c | b: m | c: b | m: return",
    "a ends in a switch with no selection merge": "a: switch b | b: return",
    "r ends in a continue construct": LOOP + "n | n: select e; if r e | r: return | e: if h m | m: return",
    "a chooses between two ways with no selection merge": "a: if b c | b: return | c: return",
    "c branches to a merge, continue target or case that is not its own": (
        "a: select m; if b m | b: select k; if c k | c: m | k: m | m: return"
    ),
    "c branches backwards, but not to its loop's header": "a: b | b: c | c: b",
    "k branches across the edge of a construct": "a: select k; if b k | b: c | k: c | c: return",
    "a has a selection merge but makes no choice": "a: select m; m | m: return",
    "h has a loop merge but ends in no branch": LOOP + "switch n | n: if h m | m: return",
    "b claims a block that is not its own": "a: select m; if b m | b: select m; if c m | c: m | m: return",
    "s leaves a continue construct from inside a selection": LOOP + "n | n: select e; if s e | s: m | e: h | m: return",
    "n leaves a continue construct without a back edge": LOOP + "n | n: m | m: return",
    "n goes on": LOOP + "if n m | n: if h e | e: h | m: return",
    "x falls into a second case": "a: select m; switch m x y z | x: if y z | y: m | z: m | m: return",
    "a has a case that two others fall into": "a: select m; switch m x y z | x: z | y: z | z: m | m: return",
    "a lists its cases out of order": "a: select m; switch m x y z | x: z | y: m | z: m | m: return",
}


@pytest.mark.parametrize("problem", BROKEN)
def test_a_broken_rule_is_named(problem):
    module = module_of(BROKEN[problem])
    assert Constructs(module.functions[0]).problem == f"block {problem}"
    judged = subprocess.run([program("spirv-val"), "-"], input=write_spirv(module), capture_output=True)
    assert judged.returncode == 1


def test_a_function_with_every_construct_breaks_none():
    flow = LOOP + "s | s: select t; switch t x y | x: y | y: select e; if m e | e: t | t: n | n: if h m | m: return"
    module = module_of(flow)
    constructs = Constructs(module.functions[0])
    assert (constructs.problem, constructs.depth()) == ("", 3)
    assert_valid(write_spirv(module))
