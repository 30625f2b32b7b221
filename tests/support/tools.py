"""Running shaderpipe and the external programs that judge its output."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"


def program(name):
    """The path of an external program. A missing one fails the test: it is never a reason to skip."""
    path = shutil.which(name)
    assert path, f"{name} is not installed; scripts/test installs what the suite needs"
    return path


def run_shaderpipe(*arguments, stdin=None, cwd=None, env=None):
    """The command line, in a process of its own. Output is bytes if `stdin` is, else text."""
    return subprocess.run(
        [sys.executable, "-P", "-m", "shaderpipe", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=not isinstance(stdin, bytes),
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=300,
    )


@functools.cache
def _validators():
    """Every spirv-val on the PATH, oldest first."""
    found = [program("spirv-val"), *(shutil.which("spirv-val", path=folder) for folder in os.get_exec_path())]

    def release(path):
        banner = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        return [int(part) for part in re.search(r"(20\d\d)\.(\d+)", banner).groups()]

    return sorted({os.path.realpath(path) for path in found if path}, key=release)


def assert_valid(spirv, environment="vulkan1.3", newest_only=False, flags=()):
    """Pass every spirv-val, since each release has missed faults. Old ones do not know recent extensions."""
    newest_only = newest_only or b"SPV_KHR_compute_shader_derivatives" in spirv
    for validator in _validators()[-1:] if newest_only else _validators():
        command = [validator, "--target-env", environment, "--scalar-block-layout", *flags, "-"]
        result = subprocess.run(command, input=spirv, capture_output=True)
        assert result.returncode == 0, f"{validator}: {(result.stderr + result.stdout).decode(errors='replace')}"


def disassemble(spirv, newest=False):
    tool = Path(_validators()[-1]).with_name("spirv-dis") if newest else program("spirv-dis")
    return subprocess.run([tool, "-"], input=spirv, capture_output=True, check=True).stdout.decode()


def assemble(text, environment="vulkan1.1"):
    command = [program("spirv-as"), "--target-env", environment, "-o", "-", "-"]
    result = subprocess.run(command, input=text.encode(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout
