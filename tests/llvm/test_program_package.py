"""What other plugins may import of the DXIL plugin."""

import subprocess
import sys

import pytest

from shaderpipe_dxil import program


@pytest.mark.parametrize("name", program.__all__)
def test_each_public_name_is_there(name):
    assert getattr(program, name).__name__.rpartition(".")[2] == {"llvm": "model"}.get(name, name)


def test_it_loads_nothing_until_asked_and_never_the_lowering():
    script = """
import sys
from shaderpipe_dxil import program
assert "shaderpipe_dxil.llvm" not in sys.modules
from shaderpipe_dxil.program import *
assert "shaderpipe_dxil.llvm" in sys.modules and "shaderpipe_dxil.lower" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
