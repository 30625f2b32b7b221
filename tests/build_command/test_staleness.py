"""After any edits, a cached build equals a fresh one.

The reader of HLSL runs as it is, and a function stands in for the dxc process. It searches as DXC was seen to: beside
each open file from the innermost out, then the -I folders, with paths joined and never normalised.
"""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from shaderpipe import external
from shaderpipe.build import changes, versions
from shaderpipe.cli import main
from shaderpipe.registry import forget_registries
from support.systems import needs_links

# Its output is all that dxc read, and what the plugin's own imports say.
PLUGIN = """
from shaderpipe.hooks import EMITTED, Pass, Reader, hookimpl
from shaderpipe.ir import Module
from shaderpipe_dxil.program.dxc import compile_hlsl
import early

def read(job):
    job.spirv = compile_hlsl(job) + early.WORD.encode()
    return Module()

@hookimpl
def shaderpipe_readers():
    return [Reader("text", "", lambda source: True, read, priority=99)]

@hookimpl
def shaderpipe_passes():
    return [Pass("late", "", "late:run", provides=(EMITTED,))]
"""
LATE = "def run(job, options):\n    from parts.deep import WORD\n    job.spirv += WORD.encode()\n"
CONFIG = """plugins = ["tools/plugin.py"]
pipeline.passes = ["late"]
dxc.arguments = ["-Ic", "@more.rsp"]
"""
FOLDERS = ["src", "a", "b", "c", "d", "a/sub", "b/sub", "src/sub", "far", "far/sub", "other/c", "other/d"]
FILES = ["x.h", "y.h"]
NAMES = ["x.h", "y.h", "sub/x.h", "../a/x.h", "../y.h", "sub/../y.h"]


def fake_dxc(program, options, arguments, stdin=b""):
    source, *flags, output = arguments
    words = [part for flag in flags for part in (Path(flag[1:]).read_text().split() if flag[0] == "@" else [flag])]
    folders = [word[2:] for word in words if word.startswith("-I")]
    macros = dict(word[2:].split("=") for word in words if word.startswith("-D"))

    def expand(path, opened):
        yield f"#line 1 {json.dumps(path)}"
        opened = [os.path.dirname(path), *opened]
        for line in Path(path).read_text().splitlines():
            if len(opened) < 4 and (match := re.fullmatch(r'#include (?:"(.*)"|(\w+))', line)):
                tried = [os.path.join(folder, match[1] or macros[match[2]]) for folder in (*opened, *folders)]
                yield from expand(next(filter(os.path.isfile, tried), "missing"), opened)
            else:
                yield line

    try:
        lines = list(expand(source, []))
    except FileNotFoundError:
        return subprocess.CompletedProcess(arguments, 1, b"", b"a.hlsl:1:1: error: file not found")
    Path(output).write_text("\n".join(line for line in lines if "-P" in flags or not line.startswith("#line")))
    return subprocess.CompletedProcess(arguments, 0, b"", b"")


@pytest.fixture(autouse=True)
def _in_process(monkeypatch):
    monkeypatch.setattr(external, "run", fake_dxc)
    monkeypatch.setattr(changes, "_LAG_NS", 0)  # edits end before each build starts
    monkeypatch.setattr(versions.Versions, "_package", lambda *arguments: "")  # slow, and not under test
    monkeypatch.setenv("PATH", "")
    yield
    forget_registries()


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class World:
    def __init__(self, root):
        self.root, self.working, self.count = root, root, 0
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        for name in ("b/x.h", "d/y.h", "d/sub/x.h", "far/x.h", "far/y.h", "y.h", "other/d/y.h"):
            self.write(name)
        self.write("src/a.hlsl", '#include "x.h"')
        self.put("c.toml", CONFIG)
        self.put("tools/plugin.py", PLUGIN)
        self.put("tools/late.py", LATE)
        self.respond("-Id -DM=y.h")
        self.edit_module("early.py")
        self.edit_module("parts/deep.py")

    def put(self, name, text):
        """With an old time, and mostly of the old size, so that neither can tell."""
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        os.utime(self.root / name, (1000, 1000))

    def write(self, name, *lines):
        self.count += 1
        self.put(name, "\n".join([*lines, f"{self.count:04}"]))

    def edit_module(self, name):
        self.count += 1
        self.put(f"tools/{name}", f"WORD = '{self.count:04}'")

    def respond(self, text):
        for folder in ("", "other/"):
            self.put(f"{folder}more.rsp", text)

    def delete(self, name):
        remove(self.root / name)

    def link(self, name, target):
        self.delete(name)
        (self.root / name).symlink_to(self.root / target)

    def move(self, name, target):
        self.delete(target)
        (self.root / name).rename(self.root / target)

    def work_in(self, folder):
        self.working = self.root / folder

    def build(self, output, *flags):
        """The status and the output."""
        forget_registries()
        remove(self.root / output)
        paths = [self.root / "src/a.hlsl", "-o", self.root / output, "--config", self.root / "c.toml"]
        paths += ["-I", self.root / "a", "-I", self.root / "b", "--cache-dir", self.root / "cache"]
        with contextlib.chdir(self.working), contextlib.redirect_stdout(io.StringIO()):
            main(["build", *map(str, paths), "-Tcs_6_0", "--report", str(self.root / "report.json"), *flags])
        status = json.loads((self.root / "report.json").read_text())["shaders"][0]["status"]
        return status, None if status == "failed" else (self.root / output / "a.spv").read_text()


files = st.builds("{}/{}".format, st.sampled_from(FOLDERS), st.sampled_from(FILES))
folders = st.sampled_from(FOLDERS[1:])
includes = st.sampled_from([*(f'#include "{name}"' for name in NAMES), "#include M"])
edits = st.one_of(
    st.tuples(st.just("write"), files),
    st.tuples(st.just("write"), files, includes),
    st.tuples(st.just("write"), st.just("src/a.hlsl"), includes, includes),
    st.tuples(st.just("delete"), files | folders),
    st.tuples(st.sampled_from(["link", "move"]), files, files),
    st.tuples(st.sampled_from(["link", "move"]), folders, folders),
    st.tuples(st.just("edit_module"), st.sampled_from(["early.py", "parts/deep.py"])),
    st.tuples(
        st.just("respond"), st.builds("-I{} -DM={}".format, st.sampled_from(["d", "far"]), st.sampled_from(NAMES))
    ),
    st.tuples(st.just("work_in"), st.sampled_from(["", "other"])),
)


def check(steps):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        assert [world.build("out")[0] for _ in range(2)] == ["translated", "cached"]
        for action, *arguments in steps:
            with contextlib.suppress(OSError):  # such as a move of what is not there
                getattr(world, action)(*arguments)
            assert world.build("out")[1] == world.build("fresh", "--no-cache")[1]


def source(*names):
    return ("write", "src/a.hlsl", *(f"#include {name}" if name == "M" else f'#include "{name}"' for name in names))


SETTINGS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}


@settings(max_examples=25, derandomize=True, **SETTINGS)
@given(st.lists(edits, min_size=4, max_size=12))
@example([("edit_module", "early.py"), ("edit_module", "parts/deep.py")])
@example([source("y.h"), ("write", "c/y.h"), ("delete", "c/y.h"), ("respond", "-Ifar"), ("write", "c/y.h")])
@example([("respond", "-DM=sub/../y.h"), source("M"), ("write", "b/y.h"), ("link", "src/sub", "far/sub")])
@example([source("y.h"), ("work_in", "other")])
@example([source("sub/../y.h"), ("write", "b/y.h"), ("link", "src/sub", "far/sub"), ("link", "src/sub", "b/sub")])
@example([("respond", "-DM=sub/../y.h"), source("M"), ("write", "b/y.h"), ("delete", "b/sub")])
@example([("write", "far/x.h", '#include "y.h"'), ("link", "b/x.h", "far/x.h"), ("write", "b/y.h")])
def test_a_cached_build_equals_a_fresh_one(steps):
    check(steps)


@pytest.mark.slow
@settings(max_examples=100, **SETTINGS)
@given(st.lists(edits, min_size=8, max_size=30))
def test_a_cached_build_equals_a_fresh_one_at_length(steps):
    check(steps)


def test_an_edit_to_what_nothing_reads_costs_nothing(tmp_path):
    world = World(tmp_path)
    world.write("d/x.h")  # hidden by b/x.h
    world.build("out")
    world.build("out")
    for name in ("d/x.h", "a/y.h", "far/x.h", "tools/unused.py"):
        world.write(name)
    assert world.build("out")[0] == "cached"


@pytest.mark.parametrize(
    "edit",
    [pytest.param(("link", "b/x.h", "far/x.h"), marks=needs_links), ("move", "far", "b"), ("edit_module", "early.py")],
)
def test_an_edit_during_the_build_poisons_nothing(tmp_path, monkeypatch, edit):
    world = World(tmp_path)
    pending = [edit]

    def editing(program, options, arguments):
        result = fake_dxc(program, options, arguments)
        if "-Fo" in arguments and pending:
            getattr(world, pending.pop()[0])(*edit[1:])
        return result

    monkeypatch.setattr(external, "run", editing)
    monkeypatch.setattr(changes, "_LAG_NS", 20_000_000)
    time.sleep(0.05)
    world.build("out")
    assert not list(tmp_path.glob("cache/v*/??/*"))
    assert world.build("out")[1] == world.build("fresh", "--no-cache")[1]
