"""The program's start and end: what it leaves out, and that no one else's code can tell."""

import pstats
import subprocess
import sys

import pytest

from shaderpipe import extensions
from shaderpipe.registry import Registry
from support.tools import FIXTURES

SEARCH = FIXTURES / "build/search.dxil"
LISTING = """
import sys
before = set(sys.modules)
from shaderpipe.__main__ import run
try:
    run()
finally:
    print(*set(sys.modules) - before)
"""
UNUSED = {
    *("copy", "dataclasses", "gettext", "hashlib", "importlib.metadata", "json", "locale", "logging"),
    *("multiprocessing", "networkx", "numpy", "pathlib", "shutil", "subprocess", "tempfile", "threading", "tokenize"),
    *("inspect", "pluggy", "tomli", "weakref", "wgpu"),
    *("shaderpipe.api", "shaderpipe.plugin_files", "shaderpipe.analysis.verifier", "shaderpipe.text"),
    *("shaderpipe_dxil.dxbc", "shaderpipe_dxil.hlsl", "shaderpipe_dxil.llvm.text", "shaderpipe_dxil.program.dxc"),
}


def python(project, *arguments):
    done = subprocess.run([sys.executable, "-P", *arguments], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("command", "also_unused"),
    [
        (["compile", SEARCH, "-o", "a.spv"], {"shaderpipe.build", "shaderpipe.header"}),
        (["build", SEARCH, "-o", "out", "-j", "1", "--no-cache"], {"shaderpipe.build.manifest"}),
    ],
    ids=["compile", "build"],
)
def test_the_default_path_imports_nothing_that_it_can_do_without(project, command, also_unused):
    modules = set(python(project, "-c", LISTING, *command).splitlines()[-1].split())
    assert {"argparse", "shaderpipe_spirv.emit"} <= modules
    assert modules & (UNUSED | also_unused) == set()


def test_a_plugin_has_an_ordinary_python(project):
    project.write(
        "log.py",
        "import gettext, inspect\n"
        "log = open('log.txt', 'w')\n"
        "log.write(inspect.getsource(gettext.find).partition('(')[0])\n",
    )
    project.write("log.toml", "plugins = ['log.py']")
    project.run("compile", SEARCH, "-o", "a.spv", "--config", "log.toml")
    assert (project.root / "log.txt").read_text() == "def find"


def test_our_plugins_supply_the_same_through_pluggy(project):
    """Which also checks the names and the signatures of their hooks."""
    project.write("empty.py", "")
    direct, managed = Registry(), Registry((str(project.root / "empty.py"),))
    assert (direct.has_others, managed.has_others) == (False, True)
    for name in ["Command", "Executor", "Pass", "Program", "Reader", "Scheduler", "Section", "Structurizer", "Target"]:
        kind = getattr(extensions, name)
        assert list(direct.all(kind)) == list(managed.all(kind)) != []


def test_exit_handlers_run(project):
    script = "import atexit; atexit.register(print, 'last'); from shaderpipe.__main__ import run; run()"
    assert python(project, "-c", script, "compile", SEARCH, "-o", "a.spv") == "last\n"


def test_a_profiler_gets_to_report(project):
    python(project, "-m", "cProfile", "-o", "profile", "-m", "shaderpipe", "compile", SEARCH, "-o", "a.spv")
    assert "write_atomically" in pstats.Stats(str(project.root / "profile")).get_stats_profile().func_profiles


def test_importing_the_package_is_enough(project):
    script = "import shaderpipe as s; print(s.hooks.Pass.__name__, s.config.Config.__name__, 'compile' in dir(s))"
    assert python(project, "-c", script) == "Pass Config True\n"
