"""Scripts that stand in for a user's programs."""

import io
import json
import sys
import zipfile
from importlib import resources
from pathlib import Path

# A #! line cannot name a Python whose path has a space. The shell runs the second line; Python skips it.
PYTHON_SCRIPT = f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\n'


def executable(path, source, flags=""):
    """A program that runs the Python `source`. On Windows it gains the suffix .exe, and is made as pip makes one."""
    if sys.platform == "win32":
        path = Path(f"{path}.exe")
        launcher = (resources.files("distlib") / "t64.exe").read_bytes()
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("__main__.py", source)
        path.write_bytes(launcher + f'#!"{sys.executable}" {flags}\n'.encode() + packed.getvalue())
    else:
        path.write_text(PYTHON_SCRIPT + source)
        path.chmod(0o755)
    return path


def stand_in(folder, name, source):
    """An executable that runs the Python `source`, and first logs its arguments beside itself."""
    log = "import json, sys\nprint(json.dumps(sys.argv[1:]), file=open(sys.argv[0] + '.log', 'a'), flush=True)\n"
    return executable(folder / name, log + source)


def logged_calls(path):
    return [json.loads(line) for line in path.with_name(path.name + ".log").read_text().splitlines()]
