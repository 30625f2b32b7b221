import codecs
import os
import re
import shutil
import subprocess

import pytest

import shaderpipe
from shaderpipe import UsageError
from shaderpipe.build.depfile import format_depfile
from shaderpipe.response_files import expand
from support.stand_in import executable
from support.systems import IS_WINDOWS
from support.tools import FIXTURES, ROOT, assert_valid, program

SEARCH = FIXTURES / "build/search.dxil"
# Stands in for dxc: it follows includes, and compiles everything to one fixture.
FAKE_DXC = f"""
import os, re, shutil, sys
source, *flags = sys.argv[1:]
if "-Fo" in flags:
    shutil.copy({str(SEARCH)!r}, flags[-1])
elif "-P" in flags:
    folders = [flag[2:] for flag in flags if flag.startswith("-I")]
    names = re.findall('#include "(.*)"', open(source).read())
    with open(flags[-1], "w", encoding="utf-8") as marks:
        marks.writelines(f'#line 1 "{{folders[0]}}/{{name}}"\\n' for name in names)
"""


@pytest.fixture
def tool(project):
    """Runs a program in the project, with this shaderpipe and the stand-in for dxc on the PATH."""
    (project.root / "bin").mkdir()
    executable(project.root / "bin/dxc", FAKE_DXC)
    executable(project.root / "bin/shaderpipe", "from shaderpipe.__main__ import run\nif __name__ == '__main__': run()")
    env = os.environ | project.env | {"PATH": f"{project.root / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        result = subprocess.run(
            command, cwd=project.root, env=env, capture_output=True, encoding="utf-8", errors="replace"
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_a_depfile_names_the_source_its_includes_and_the_configuration(project):
    project.toy("a b.toy", '#include "c#$.inc"')
    project.write("c#$.inc", "")
    project.run("compile", "a b.toy", "-o", "o ut/a.spv", "--config", "toy.toml", "--depfile", "a.d")
    plugin = (project.root / "toy_plugin.py").as_posix().replace(" ", "\\ ")
    assert (project.root / "a.d").read_text("utf-8").splitlines() == [
        "o\\ ut/a.spv: a\\ b.toy \\",
        "  c\\#$$.inc \\",
        "  toy.toml \\",
        f"  {plugin}",
        "c\\#$$.inc:",
        "toy.toml:",
        f"{plugin}:",
    ]


def test_a_name_that_no_depfile_can_hold_is_refused():
    with pytest.raises(shaderpipe.InputError, match="cannot name"):
        format_depfile([(["a.spv"], ["a\nall: ; false"])])


@pytest.mark.parametrize("letter", ";|&'*?\"<>^`")
def test_a_character_that_make_or_ninja_would_misread_is_refused(letter, tmp_path, monkeypatch):
    with pytest.raises(shaderpipe.InputError, match="cannot name"):
        format_depfile([(["a.spv"], [f"a{letter}b.h"])])
    if IS_WINDOWS and letter in '|*?"<>':  # no folder's name can hold it
        return
    (folder := tmp_path / f"O{letter}Brien").mkdir()
    monkeypatch.chdir(folder)
    assert format_depfile([([f"{folder}/a.spv"], [f"{folder}/a.h"])]) == b"a.spv: a.h\n"


def test_a_name_that_only_ninja_reads_is_a_warning(capsys):
    assert format_depfile([(["a%2E.spv"], ["a.h"])]) == b"a%2E.spv: a.h\n"
    assert "warning: Make may misread 'a%2E.spv'" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["compile a.toy -o out/a.spv", "build a.toy -o out"])
@pytest.mark.parametrize(
    "system", [pytest.param("make", marks=pytest.mark.not_on("windows", "it has no Make")), "ninja"]
)
def test_make_and_ninja_read_the_depfile(project, tool, system, command):
    line = f"shaderpipe {command} --config toy.toml --depfile a.d"
    project.write("Makefile", f"out/a.spv:\n\t{line}\n-include a.d\n")
    project.write("build.ninja", f"rule r\n command = {line}\n depfile = a.d\n deps = gcc\nbuild out/a.spv: r a.toy\n")
    name = "ü #1 $x: y!(+),@[]{}~.inc".replace(":", "" if IS_WINDOWS else ":")
    project.toy("a.toy", f'#include "{name}"')
    include = project.write(name, "one")

    def rebuilds():
        return "--depfile" in tool(program(system))

    assert [rebuilds(), rebuilds()] == [True, False]
    include.write_text("two")
    assert [rebuilds(), rebuilds()] == [True, False]
    project.write("toy.toml", (project.root / "toy.toml").read_text() + "[pass.toy-emit]\ntag = 't'")
    assert rebuilds()
    assert project.outputs() == {"a.spv": "two t"}
    include.unlink()
    project.toy("a.toy", "alone")
    assert rebuilds()


def test_the_cmake_example_rebuilds_only_the_dependants_of_an_include(project, tool):
    shutil.copytree(ROOT / "examples/cmake", project.root / "game")
    tool(program("cmake"), "-G", "Ninja", "-S", "game", "-B", "b")

    def rebuilt():
        return sorted(re.findall(r"Translating shaders/(\w+)", tool(program("cmake"), "--build", "b")))

    assert rebuilt() == ["brighten", "clear", "darken"]
    spirv = (project.root / "b/effects/shaders/darken.spv").read_bytes()
    assert_valid(spirv)
    assert (project.root / "b/effects/shaders/darken.json").exists()
    assert tool(project.root / "b/game") == f"brighten: {len(spirv)} bytes, magic number 07230203\n"
    assert rebuilt() == []
    (project.root / "game/include/exposure.hlsli").touch()
    assert rebuilt() == ["brighten", "darken"]


def test_cmake_builds_a_manifest(project, tool):
    project.toy("a.toy", "a")
    project.manifest("[[shader]]\nfiles = '*.toy'")
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\nfind_package(shaderpipe REQUIRED)\n"
        'shaderpipe_add_shaders(all_toys MANIFEST shaderpipe.toml SET "toy-emit.tag=two words")',
    )
    folder = project.run("build", "--cmake-dir").stdout.strip()
    tool(program("cmake"), "-G", "Ninja", "-B", "b", f"-Dshaderpipe_DIR={folder}")
    tool(program("cmake"), "--build", "b")
    project.toy("new.toy", "new")
    tool(program("cmake"), "--build", "b")
    assert project.outputs("b/all_toys") == {"a.spv": "a two words", "new.spv": "new two words"}


def test_headers_hold_the_spirv_under_their_own_names(project, tool):
    for name in ("search", "2 ü"):
        project.write(f"src/{name}.dxil", SEARCH.read_bytes())
    project.run("build", "src", "-o", "out", "--target", "header")
    project.run("compile", SEARCH, "-o", "out/named.h", "--set", "header.symbol=kNamed")
    arrays = {"search": "search_spv", "2 ü": "shader_2_u00fc_spv", "named": "kNamed"}
    includes = "".join(f'#include "out/{name}.h"\n' for name in arrays) * 2
    writes = "".join(f"fwrite({array}, sizeof {array}, 1, file);" for array in arrays.values())
    project.write(
        "a.c", f'#include <stdio.h>\n{includes}int main(void) {{ FILE *file = fopen("dump", "wb"); {writes} }}'
    )
    tool(program("gcc"), "-Wall", "-Werror", "-std=c99", "-pedantic", "a.c", "-o", "writer")
    tool(project.root / "writer")
    assert (project.root / "dump").read_bytes() == shaderpipe.compile(SEARCH).data * 3


def test_a_headers_symbol_must_be_an_identifier():
    with pytest.raises(UsageError, match="must be a C identifier"):
        shaderpipe.compile(SEARCH, target="header", settings={"header.symbol": "a; int b"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_response_files(project, encoding):
    project.toy("my ü.toy", "x")
    project.write("inner.rsp", "--config toy.toml")
    project.write("outer.rsp", '# a comment\r\n"my ü.toy"\r\n-o out -D"A=b c"\r\n@inner.rsp\r\n'.encode(encoding))
    project.run("build", "@outer.rsp")
    assert project.outputs() == {"my ü.spv": "x A=b c"}


def test_response_files_keep_windows_paths_and_read_ninjas_quoting(tmp_path):
    (tmp_path / "r").write_bytes(codecs.BOM_UTF8 + rb"""C:\new\a.hlsl -I "\\host\my dir\" 'Bob'\''s' "" a#b""")
    assert expand([f"@{tmp_path / 'r'}"]) == [r"C:\new\a.hlsl", "-I", "\\\\host\\my dir\\", "Bob's", "", "a#b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("-o out\n  Bob's.hlsl", "r:2:6: error: a quote is not closed"), ("@r", "names itself"), ("@s", "cannot read")],
)
def test_a_wrong_response_file(project, text, message):
    project.write("r", text)
    assert message in project.run("build", "@r", status=2).stderr
