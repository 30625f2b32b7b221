"""Shaders with an engine's bindings."""

from support.stand_in import stand_in
from support.tools import FIXTURES

FOLDER = FIXTURES / "engines"


def recorded_dxc(folder, output, early="", says=""):
    """A dxc that gives what the real one gave: `early` with -fcgl, else `output`."""
    choice = f"{str(FOLDER / early)!r} if '-fcgl' in sys.argv else {str(FOLDER / output)!r}"
    return stand_in(folder, "dxc", f"import shutil\nsys.stderr.write({says!r})\nshutil.copy({choice}, sys.argv[-1])\n")


def by_name(reflection):
    return {resource["name"]: resource for resource in reflection["resources"]}


def places(reflection):
    return {name: (resource["set"], resource["binding"]) for name, resource in by_name(reflection).items()}
