import json
import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

from shaderpipe.cli import main
from shaderpipe.extras import install_hint
from shaderpipe_layout import assert_layout
from shaderpipe_layout.generate import declare
from shaderpipe_layout.model import Member, Scalar, Struct
from shaderpipe_layout.sources import split_reference
from support.layout_oracles import hosts_match
from support.tools import FIXTURES, ROOT, program, run_shaderpipe

EXAMPLE = ROOT / "examples" / "layout"
SHADER = "particles.wgsl:Params"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))
    return lambda *words: (main(list(map(str, words))), *capfd.readouterr())


def test_show_as_json():
    shown = json.loads(run_shaderpipe("layout", "show", SHADER, "--json", cwd=EXAMPLE).stdout)
    rows = [(member["name"], member["offset"], member["size"]) for member in shown["members"]]
    assert (shown["size"], rows) == (64, [("basis", 0, 48), ("grid", 48, 8), ("step", 56, 4)])


@pytest.mark.parametrize(("words", "status"), [(("show", SHADER), 0), (("check", SHADER, "wrong.h:Params"), 1)])
def test_the_manual_shows_the_real_output(cli, words, status):
    result, out, _ = cli("layout", *words)
    assert result == status
    assert f"$ shaderpipe layout {' '.join(words)}\n{out}```" in (ROOT / "docs" / "layout.md").read_text()


def test_check_as_json_suggests_a_declaration_that_passes(cli):
    status, out, _ = cli("layout", "check", SHADER, "wrong.h:Params", "--json")
    verdict = json.loads(out)
    first = verdict["findings"][0]
    assert (status, verdict["ok"]) == (1, False)
    assert (first["member"], first["shader"]["line"], first["host"]["line"]) == ("basis", 2, 4)
    with open("fixed.h", "w") as file:
        file.write("#include <stdint.h>\n" + verdict["suggestion"])
    assert cli("layout", "check", SHADER, "fixed.h:Params")[0] == 0


@pytest.mark.parametrize("words", [["a.h"], ["a.rs"], ["a.py"], ["a.py", "--language", "numpy"]])
def test_generate(cli, words):
    assert cli("layout", "generate", SHADER, "--name", "Host", "-o", *words)[0] == 0
    assert cli("layout", "check", SHADER, f"{words[0]}:Host")[0] == 0


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["show", "particles.wgsl"], 2, "FILE:STRUCT"),
        (["show", "gone.wgsl:S"], 1, "cannot read"),
        (["show", "particles.wgsl:Param"], 1, "did you mean `Params`"),
        (["show", "shaderpipe.toml:S"], 1, "no format"),
        (["check", "right.h:Params", SHADER], 2, "The shader comes first"),
        (["check", SHADER, SHADER], 2, "not host code"),
        (["generate", SHADER, "-o", "particles.wgsl"], 2, "one of the inputs"),
    ],
)
def test_errors(cli, words, status, message):
    result, out, error = cli("layout", *words)
    assert (result, out) == (status, "") and message in error


def test_a_missing_library_names_the_extra(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "shaderpipe_layout.hosts.c", raising=False)
    monkeypatch.setitem(sys.modules, "clang", None)
    status, _, error = cli("layout", "check", SHADER, "right.h:Params")
    assert status == 4 and install_hint("layout") in error


def test_a_uniform_violation_fails_the_check(cli, write):
    shader = write("u.wgsl", "struct S { a: array<f32, 4> } var<uniform> u: S;")
    status, out, _ = cli("layout", "check", f"{shader}:S", f"{write('u.h', 'struct S { float a[4]; };')}:S")
    assert status == 1 and "uniform address space" in out


def test_references():
    assert split_reference(r"C:\a b\x.hpp:gpu::Params") == (r"C:\a b\x.hpp", "gpu::Params")
    assert split_reference("a:b/x.dxil:$Globals") == ("a:b/x.dxil", "$Globals")


def test_names_stay_text_in_generated_code(tmp_path):
    names = ["class", "type", "self", "uint32_t", "3d", 'a"); evil(); //\n', "größe", "_pad0", "__x"]
    members = (Member(name, 8 * at, Scalar("f", 4), "f32 \\\n*/ evil") for at, name in enumerate(names))
    struct = Struct("S", tuple(members), 8 * len(names))
    assert hosts_match([struct], tmp_path) == 4
    command = [program("gcc"), "-x", "c", "-Wall", "-Werror", "-fsyntax-only", "-"]
    subprocess.run(command, input=declare(struct, "c", "int").replace("#pragma once", "").encode(), check=True)


def test_assert_layout():
    runpy.run_path(str(EXAMPLE / "test_layouts.py"))["test_params"]()
    with pytest.raises(AssertionError, match="each column is padded to 16"):
        assert_layout(EXAMPLE / SHADER, np.dtype([("basis", "f4", (3, 3)), ("grid", "u4", 2), ("step", "f4")]))


def test_the_pass_fails_the_build_and_its_files_are_dependencies(cli):
    words = ["compile", FIXTURES / "layout" / "buffers.dxil", "-o", "a.spv", "--config", "shaderpipe.toml"]
    for name in os.listdir():
        os.utime(name, (0, 0))  # old enough for the verdict to be remembered
    assert cli(*words, "--depfile", "a.d")[0] == 0
    with open("a.d") as file:
        depfile = file.read()
    assert all(name in depfile for name in ("particles.wgsl", "right.h", "right.rs"))
    shutil.copy("wrong.h", "right.h")
    status, _, error = cli(*words)
    assert status == 1 and "1 of 2 listed" in error and "each column is padded to 16" in error


def test_the_pass_needs_pairs(cli):
    status, _, error = cli("compile", FIXTURES / "layout" / "buffers.dxil", "-o", "a.ir", "--passes", "check-layout")
    assert status == 2 and "no pairs" in error
