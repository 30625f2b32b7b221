"""Runs the interpreter of DXIL alone. With `dxc` on the PATH, `python -m support.reference` compiles its shaders."""

import subprocess

import numpy as np

from shaderpipe.device import Buffer
from shaderpipe.hooks import Source
from shaderpipe_dxil.program import load_program
from shaderpipe_validate.reference.interpreter import Reference
from shaderpipe_validate.reference.model import Dispatch, Freedom, Register
from support.lowering import recipes
from support.tools import FIXTURES

FOLDER = FIXTURES / "reference"
RESULTS, NUMBERS = Register("u", 0), Register("u", 1)


def load(name):
    return Reference(load_program(Source.from_file(str(FOLDER / f"known.{name}.dxil"))))


def run(name, words=(), reals=(), launch=None, more=None, **freedom):
    """`words` is t0 and `reals` t1. u0 starts as 0, 1, 2 and so on, and u1 as zeros."""
    resources = {
        Register("t", 0): Buffer(np.array(words, "<u4").tobytes()),
        Register("t", 1): Buffer(np.array(reals, "<f4").tobytes()),
        RESULTS: Buffer(np.arange(32, dtype="<u4").tobytes()),
        NUMBERS: Buffer(bytes(128)),
    }
    return load(name).run(launch or Dispatch(), resources | (more or {}), Freedom(**freedom))


def certain(expected):
    """The words that were written, with None for each that is not known to the bit."""
    is_open = np.where(expected.ranged, expected.low != expected.high, expected.unknown != 0)
    return np.where(is_open, None, expected.words.astype(object))[expected.written].tolist()


def allows(expected, at, value):
    words = expected.words.copy()
    words.flat[at] = np.array(value, "<f4").view("<u4") if isinstance(value, float) else value
    return not expected.disagrees(words).any()


def assert_floats(expected, values, within=1e-4):
    """The first words allow these values, and nothing far from them."""
    for at, value in enumerate(np.ravel(values).astype(float).tolist()):
        assert allows(expected, at, value), (at, value, expected.describe(at))
        assert not any(allows(expected, at, value + miss) for miss in (-within, within)), (at, expected.describe(at))


if __name__ == "__main__":
    for fixture, arguments in recipes(FOLDER).items():
        subprocess.run(["dxc", *arguments, "-Fo", f"{fixture}.dxil"], cwd=FOLDER, check=True)
