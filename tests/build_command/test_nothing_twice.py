"""What a build does again after each kind of edit, and that the result is that of a fresh build."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from shaderpipe import external
from shaderpipe.build import cache, changes, versions
from shaderpipe.cli import main
from shaderpipe.pipeline import Pipeline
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


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Builds in this process, and counts the runs of dxc and the targets written. `use NAME` chooses the DXIL."""
    done = Counter()
    write = Pipeline.write

    def dxc(program, options, arguments):
        lines = [*Path("a.hlsl").read_text().splitlines(), '#line 1 "x.h"', *Path("x.h").read_text().splitlines()]
        text = "\n".join(line for line in lines if not line.startswith("//"))
        text += "\n" * ("-DN=3" in arguments)  # other text, and the same DXIL
        text += "\nuse flat" * ("-DN=3" in arguments and "unless 3" in text)
        name = text.rpartition("use ")[2].split()[0]
        done["dxc"] += "-Fo" in arguments
        compiled = (FIXTURES / f"build/stages.{name}.dxil").read_bytes()
        Path(arguments[-1]).write_bytes(compiled if "-Fo" in arguments else text.encode())
        return subprocess.CompletedProcess(arguments, 0, b"", b"")

    def counted(pipeline, job, target):
        done[target.name] += 1
        return write(pipeline, job, target)

    def once(folder, *flags):
        assert main(["build", "-j1", "-o", folder, "--report", "report.json", *flags]) == 0
        said = [(row["messages"], row["includes"]) for row in json.loads(Path("report.json").read_text())["shaders"]]
        return said, {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}

    def run(*flags):
        time.sleep(0.02)
        done.clear()
        cached = once("out", "--cache-dir", "cache", *flags)
        counts = +done
        assert cached == once("fresh", "--no-cache", *flags)
        return counts

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(external, "run", dxc)
    monkeypatch.setattr(Pipeline, "write", counted)
    monkeypatch.setattr(changes, "_LAG_NS", 0)
    monkeypatch.setattr(versions.Versions, "_package", lambda *arguments: "")  # slow, and not under test
    monkeypatch.setenv("PATH", "")
    Path("shaderpipe.toml").write_text(MANIFEST)
    Path("a.hlsl").write_text('#include "x.h"\n')
    Path("x.h").write_text("use narrow\n")
    return run


def test_each_edit_costs_only_what_it_changes(build):
    everything = {"spirv": 1, "wgsl": 2, "dxil": 1, "reflection": 1}
    assert build() == {"dxc": 2, **everything}
    assert build() == {}
    assert build("--set", "msl.version=2.1") == {}
    assert build("--set", "wgsl.varyings=declared") == {"wgsl": 2, "reflection": 1}
    assert build("--set", "emit.vulkan=1.2") == everything
    assert build("--set", "dxc.arguments=-O1")["dxc"] == 2
    Path("x.h").write_text("// a comment\nuse narrow\n")
    assert build() == {"dxc": 2}
    Path("x.h").write_text("use flat\n")
    assert build() == {"dxc": 2, **everything}


def test_a_container_keeps_its_other_targets(build):
    Path("a.dxil").write_bytes((FIXTURES / "build/stages.narrow.dxil").read_bytes())
    flags = ["a.dxil", "--target", "dxil", "--target", "wgsl", "--target", "spirv"]
    assert build(*flags) == {"dxil": 1, "wgsl": 1, "spirv": 1}
    assert build(*flags, "--set", "wgsl.varyings=declared") == {"wgsl": 1}


def test_permutations_that_differ_are_kept_apart(build):
    Path("x.h").write_text("use narrow unless 3\n")
    assert build() == {"dxc": 2, "spirv": 2, "wgsl": 4, "dxil": 2, "reflection": 2}


@pytest.mark.parametrize("arguments", ["-Zi", "-rootsig-define,N"])
def test_macros_that_count_beyond_the_text_are_compiled_apart(build, arguments):
    assert build("--platform", "pc", "--set", f"dxc.arguments={arguments}")["dxc"] == 3


def test_an_include_saved_after_the_preprocessor_poisons_nothing(build, monkeypatch):
    dxc = external.run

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
