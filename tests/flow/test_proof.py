"""A wrong tree or a wrong plan is status 3 and no output."""

import pytest

from support.graphs import Walker
from support.tools import run_shaderpipe

# Gives ladder's tree with the arms of its first choice swapped: valid SPIR-V that does the wrong thing.
SWAPPED = """
from shaderpipe.hooks import Structurizer, hookimpl
from structurizer import Branch, ladder
from structurizer.tree import flatten

def build(graph):
    tree = ladder.build(graph)
    first, second = next(step.statement for step in flatten(tree) if isinstance(step.statement, Branch)).arms
    first.key, second.key = second.key, first.key
    return tree

@hookimpl
def shaderpipe_structurizers():
    return [Structurizer("swapped", "goes the wrong way", build)]
"""
# Only the proof of the plan covers a built-in algorithm, so this one passes for one.
AS_BUILT_IN = """
from shaderpipe.registry import Registry
Registry.owner = lambda self, item: "flow"
"""


def translate(folder, plugin, check):
    (folder / "plugin.py").write_text(plugin)
    (folder / "in.ir").write_bytes(Walker([[1, 2], [3], [3], []]).source())
    table = f'[pass.structurize]\nalgorithm = "swapped"\ncheck = {check}\n'
    (folder / "c.toml").write_text(f'plugins = ["plugin.py"]\n{table}')
    return run_shaderpipe("compile", "in.ir", "--config", "c.toml", "-o", "out.spv", cwd=folder)


@pytest.mark.parametrize(
    ("plugin", "check"), [(SWAPPED, "false"), (SWAPPED + AS_BUILT_IN, "true")], ids=["tree", "plan"]
)
def test_the_proof_stops_a_wrong_structurizer(tmp_path, plugin, check):
    result = translate(tmp_path, plugin, check)
    assert result.returncode == 3 and "the structurizer 'swapped'" in result.stderr and "went wrong" in result.stderr
    assert not (tmp_path / "out.spv").exists()


def test_without_the_proof_nothing_else_notices(tmp_path):
    assert translate(tmp_path, SWAPPED + AS_BUILT_IN, "false").returncode == 0
