"""The shaders in tests/fixtures/lowering. With `dxc` on the PATH, `python -m support.lowering` compiles them again.

A line `//> NAME PROFILE [FLAGS]` in FILE.hlsl stands for FILE.NAME.dxil. NAME is the entry point, followed by
"-" and a word where one entry point is compiled in several ways.
"""

import functools
import subprocess
import sys

import numpy as np

import shaderpipe
from support.device import T, U, run_compute
from support.tools import FIXTURES, assert_valid

FOLDER = FIXTURES / "lowering"


def recipes(folder=FOLDER):
    """The arguments of dxc, by the name of each fixture."""
    found = {}
    for path in sorted(folder.glob("*.hlsl")):
        for line in path.read_text().splitlines():
            if line.startswith("//>"):
                name, profile, *flags = line.split()[1:]
                found[f"{path.stem}.{name}"] = [path.name, "-T", profile, "-E", name.partition("-")[0], *flags]
    return found


def translate(name, **bindings):
    settings = {"pipeline.verify": True} | {f"bindings.{key}": value for key, value in bindings.items()}
    result = shaderpipe.compile(FOLDER / f"{name}.dxil", settings=settings)
    assert_valid(result.data, "vulkan1.1")
    return result


@functools.cache
def spirv(name):
    return translate(name).data


def evaluate(name, rows, dtype, columns, resources=None):
    """Run a group for each row. The shader reads its row from t0, and writes `columns` results to u0."""
    output = np.zeros((len(rows), columns), dtype)
    bound = {T: np.ascontiguousarray(rows).tobytes(), U: output.tobytes()} | (resources or {})
    return np.frombuffer(run_compute(spirv(name), bound, len(rows))[U], dtype).reshape(output.shape)


if __name__ == "__main__":
    for fixture, arguments in recipes().items():
        if fixture.startswith(tuple(sys.argv[1:]) or ""):
            subprocess.run(["dxc", *arguments, "-Fo", f"{fixture}.dxil"], cwd=FOLDER, check=True)
