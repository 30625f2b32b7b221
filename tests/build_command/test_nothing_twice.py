"""What a build does again after each kind of edit, and that the result is that of a fresh build."""

import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import shaderpipe
from shaderpipe import external
from shaderpipe.build import cache, changes, process_pool, task, versions
from shaderpipe.cli import main
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil import reader
from support.tools import FIXTURES

MANIFEST = """
[platform.pc]
targets = ["spirv", "wgsl", "dxil"]
[platform.web]
targets = ["wgsl", "reflection"]
[[shader]]
files = "a.hlsl"
profile = "ps_6_0"
matrix.N = [1, 2, 3]
"""
OWN_PASS = """
from shaderpipe.hooks import Pass, hookimpl

@hookimpl
def shaderpipe_passes():
    return [Pass("own", "does nothing", lambda job, options: None)]
"""
OWN_READER = """
from shaderpipe.hooks import Reader, hookimpl

@hookimpl
def shaderpipe_readers():
    return [Reader("own", "reads nothing", lambda source: False, lambda job: None)]
"""
EVERYTHING = {"read": 2, "spirv": 1, "wgsl": 1, "dxil": 1, "reflection": 1}
LIBRARY = FIXTURES / "lowering/library.all.dxil"
RUN, PATH = external.run, os.environ["PATH"]
# Only a forked worker has the stand-ins.
WORKERS = ["-j1", *["-j3"] * (process_pool._START_METHOD == "fork")]


def note(event):
    with open("events.log", "a") as log:
        log.write(event + "\n")


def dxc(program, options, arguments):
    """The last `use NAME` chooses the DXIL."""
    lines = [*Path("a.hlsl").read_text().splitlines(), '#line 1 "x.h"', *Path("x.h").read_text().splitlines()]
    text = "\n".join(line for line in lines if not line.startswith("//"))
    text += "\n" * ("-DN=3" in arguments)  # other text, and the same DXIL
    text += "\nuse flat" * ("-DN=3" in arguments and "unless 3" in text)
    name = text.rpartition("use ")[2].split()[0]
    compiled = (LIBRARY if name == "library" else FIXTURES / f"build/stages.{name}.dxil").read_bytes()
    if "-Fo" not in arguments:
        Path(arguments[-1]).write_text(text)
        return subprocess.CompletedProcess(arguments, 0, b"", b"")
    note("dxc")
    Path(arguments[-1]).write_bytes(compiled)
    return subprocess.CompletedProcess(arguments, 0, b"Opening file [x.h], stack top [0]", b"x.h:1:1: warning: odd")


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Counts the runs of dxc, the parses of DXIL and the targets written."""
    write, load = Pipeline.write, reader._load

    def once(folder, *flags):
        Path("events.log").write_text("")
        task._libraries.clear()  # as in a new process
        assert main(["build", "-j1", "-o", folder, "--report", "report.json", *flags]) == 0
        said = [(row["messages"], row["includes"]) for row in json.loads(Path("report.json").read_text())["shaders"]]
        return said, {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}

    def run(*flags):
        time.sleep(0.02)
        cached = once("out", "--cache-dir", "cache", *flags)
        counts = Counter(Path("events.log").read_text().split())
        assert cached == once("fresh", "--no-cache", *flags)
        return counts

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(external, "run", dxc)
    monkeypatch.setattr(Pipeline, "write", lambda *given: note(given[2].name) or write(*given))
    monkeypatch.setattr(reader, "_load", lambda job, source: note("read") or load(job, source))
    monkeypatch.setattr(changes, "_LAG_NS", 0)
    monkeypatch.setattr(versions.Versions, "_package", lambda *arguments: "")  # slow, and not under test
    monkeypatch.setenv("PATH", "")
    Path("shaderpipe.toml").write_text(MANIFEST)
    Path("a.hlsl").write_text('#include "x.h"\nN\n')
    Path("x.h").write_text("use narrow\n")
    return run


@pytest.mark.parametrize("workers", WORKERS)
def test_each_edit_costs_only_what_it_changes(build, workers):
    assert build(workers) == {"dxc": 2, **EVERYTHING}
    assert build(workers) == {}
    assert build(workers, "--set", "msl.version=2.1") == {}
    assert build(workers, "--set", "wgsl.varyings=declared") == {"read": 2, "wgsl": 1, "reflection": 1}
    assert build(workers, "--set", "emit.vulkan=1.2") == EVERYTHING
    assert build(workers, "--set", "dxc.arguments=-O1") == {"dxc": 2}
    Path("x.h").write_text("// a comment\nuse narrow\n")
    assert build(workers) == {"dxc": 2}
    Path("a.hlsl").write_text('#include "x.h"\n// a comment\nN\n')
    assert build(workers) == {"dxc": 2}
    Path("x.h").write_text("use flat\n")
    assert build(workers) == {"dxc": 2, **EVERYTHING}


@pytest.mark.parametrize("workers", WORKERS)
def test_nothing_is_done_twice_without_a_cache(build, workers):
    assert build(workers, "--no-cache") == {"dxc": 2, **EVERYTHING}
    assert not Path("cache").exists()


@pytest.mark.parametrize("flags", [(), ("--no-cache",)])
def test_each_permutation_has_what_compile_gives(build, flags):
    Path("x.h").write_text("use narrow unless 3\n")
    assert build(*flags) == {"dxc": 2} | {event: 2 * count for event, count in EVERYTHING.items()}
    for row in json.loads(Path("report.json").read_text())["shaders"]:
        assert ([Path(path).name for path in row["includes"]], row["messages"][0]) == (["x.h"], "x.h:1:1: warning: odd")
        for path in map(Path, row["outputs"]):
            if path.suffix != ".json":
                alone = shaderpipe.compile("a.hlsl", "alone" + path.suffix, profile="ps_6_0", defines=row["defines"])
                assert path.read_bytes() == alone.data


@pytest.mark.parametrize("changed", ["wgsl.varyings=declared", "msl.version=2.3"])
def test_beside_the_reflection_only_the_changed_target_is_written(build, monkeypatch, changed):
    """The reflection still has the slots of the others, as the fresh build's has."""
    monkeypatch.setattr(external, "run", RUN)
    monkeypatch.setenv("PATH", PATH)
    flags = [str(FIXTURES / "build/search.dxil"), *(f"--target={name}" for name in ("reflection", "msl", "wgsl"))]
    assert build(*flags) == {"read": 1, "msl": 1, "wgsl": 1, "reflection": 1}
    assert build(*flags, "--set", changed) == {"read": 1, changed.partition(".")[0]: 1, "reflection": 1}
    resources = json.loads(Path("out/search.json").read_text())["resources"]
    assert {tuple(sorted(resource["slots"])) for resource in resources} == {("msl", "spirv", "wgsl")}


def test_a_comment_translates_nothing_where_unused_resources_are_kept(build, monkeypatch):
    def recorded(program, options, arguments):
        """Like dxc's own, the unoptimized module changes with the source's lines."""
        early = (FIXTURES / "engines/permuted.early.bc").read_bytes() + bytes(4 * len(Path("a.hlsl").read_text()))
        code = early if "-fcgl" in arguments else (FIXTURES / "engines/permuted.dxil").read_bytes()
        Path(arguments[-1]).write_bytes(code)
        note("dxc")
        return subprocess.CompletedProcess(arguments, 0, b"", b"")

    monkeypatch.setattr(external, "run", recorded)
    flags = "a.hlsl", "-T", "ps_6_0", "--target", "reflection", "--set", "bindings.keep-unused=true"
    Path("a.hlsl").write_text("code")
    assert build(*flags) == {"dxc": 2, "read": 1, "reflection": 1}
    assert not all(resource["used"] for resource in json.loads(Path("out/a.json").read_text())["resources"])
    Path("a.hlsl").write_text("// a comment\ncode")
    assert build(*flags) == {"dxc": 2}


def test_a_container_keeps_its_other_targets(build):
    Path("a.dxil").write_bytes((FIXTURES / "build/stages.narrow.dxil").read_bytes())
    flags = ["a.dxil", "--target", "dxil", "--target", "wgsl", "--target", "spirv"]
    assert build(*flags) == {"read": 1, "dxil": 1, "wgsl": 1, "spirv": 1}
    assert build(*flags, "--set", "wgsl.varyings=declared") == {"read": 1, "wgsl": 1}


def test_a_target_keeps_a_warning_that_another_target_repeated(build):
    Path("a.dxil").write_bytes((FIXTURES / "build/stages.narrow.dxil").read_bytes())
    flags = ["a.dxil", "--target", "spirv", "--set", "emit.debug=lines", "--set", "pipeline.targets.header=emit"]
    build(*flags, "--target", "header")
    assert build(*flags) == {}
    assert "no source locations" in Path("report.json").read_text()


def test_an_include_is_listed_once_when_only_one_run_of_dxc_is_cached(build):
    build()
    assert build("--set", "emit.debug=lines")["dxc"] == 3
    rows = json.loads(Path("report.json").read_text())["shaders"]
    assert {tuple(row["includes"]) for row in rows} == {(os.path.abspath("x.h"),)}


def test_a_check_among_a_targets_own_passes_sees_each_permutation(build):
    assert build("--target", "spirv", "--platform", "pc", "--set", "pipeline.targets.spirv=prove-loops")["spirv"] == 3


@pytest.mark.parametrize("flags", [(), ("--no-cache",), ("--config", "own.toml")])
@pytest.mark.parametrize("entries", ['profile = "lib_6_3"', 'entries = { first = "lib_6_3", second = "lib_6_3" }'])
def test_a_library_is_compiled_and_parsed_once(build, entries, flags):
    Path("own.py").write_text(OWN_PASS)
    Path("own.toml").write_text(
        'plugins = ["own.py"]\n[pipeline]\npasses = ["own", "phi-to-variable", "structurize", "emit"]'
    )
    Path("x.h").write_text("use library\n")
    Path("shaderpipe.toml").write_text(f'[[shader]]\nfiles = "a.hlsl"\n{entries}')
    assert build(*flags) == {"dxc": 1, "read": 1, "spirv": 2}
    outputs = [path.read_bytes() for path in sorted(Path("out").rglob("*.spv"))]
    config = "own.toml" if "--config" in flags else None
    assert outputs == [shaderpipe.compile(LIBRARY, entry=entry, config=config).data for entry in ("first", "second")]


def test_each_entry_has_the_librarys_includes_and_warnings_beside_a_plugins_reader(build):
    Path("own.py").write_text(OWN_READER)
    Path("x.h").write_text("use library\n")
    entries = 'entries = { first = "lib_6_3", second = "lib_6_3" }'
    Path("shaderpipe.toml").write_text(f'plugins = ["own.py"]\n[[shader]]\nfiles = "a.hlsl"\n{entries}')
    build()
    rows = json.loads(Path("report.json").read_text())["shaders"]
    assert [(len(row["includes"]), len(row["messages"])) for row in rows] == [(1, 1), (1, 1)]
    Path("x.h").write_text("// edited\nuse library\n")
    assert build()["spirv"] == 2


def test_workers_share_the_compiling_of_a_library(build):
    Path("x.h").write_text("use library\n")
    Path("shaderpipe.toml").write_text('[[shader]]\nfiles = "a.hlsl"\nentries = {first="lib_6_3", second="lib_6_3"}')
    assert build(WORKERS[-1])["dxc"] == 1


def test_tables_that_differ_in_their_defines_are_permutations(build):
    table = '[[shader]]\nfiles = "a.hlsl"\nprofile = "ps_6_0"\ndefines = ["N={0}"]\noutput = "{0}"\n'
    Path("shaderpipe.toml").write_text(table.format(1) + table.format(2))
    assert build() == {"dxc": 1, "read": 1, "spirv": 1}


@pytest.mark.parametrize(
    ("setting", "runs"), [("dxc.arguments=-Zi", 3), ("dxc.arguments=-rootsig-define,N", 3), ("emit.debug=lines", 2 + 3)]
)
def test_macros_that_count_beyond_the_text_are_compiled_apart(build, setting, runs):
    Path("a.hlsl").write_text('#include "x.h"\n' + "N\n" * ("lines" in setting))
    assert build("--platform", "pc", "--set", setting)["dxc"] == runs


def test_an_include_saved_after_the_preprocessor_poisons_nothing(build, monkeypatch):
    def saving(program, options, arguments):
        time.sleep(0.02)
        result = dxc(program, options, arguments)
        Path("x.h").write_text("use flat\n")
        return result

    Path("shaderpipe.toml").write_text(MANIFEST.replace("[1, 2, 3]", "[1]"))
    monkeypatch.setattr(cache, "_file_digest", lambda path: "as another shader found it before the save")
    with monkeypatch.context() as patch:
        patch.setattr(external, "run", saving)
        assert main(["build", "-j1", "-o", "raced", "--cache-dir", "cache", "--platform", "pc"]) == 0
    Path("x.h").write_text("use narrow\n")
    assert build("--platform", "pc")["dxc"] == 1
