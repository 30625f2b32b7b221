"""No output replaces an input, takes another's symbol, or leaves litter."""

import os
import subprocess
import sys

import pytest

import shaderpipe
from shaderpipe import temporary
from support.systems import IS_WINDOWS, needs_links
from support.tools import FIXTURES, program

SEARCH = FIXTURES / "build/search.dxil"


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("reader", ["a", "m", "z"])
def test_no_shader_overwrites_an_include_of_any(project, reader, jobs):
    project.toy("src/m.toy", "m")
    project.toy("src/n.toy", "n")
    project.toy(f"src/{reader}.toy", '#include "../out/m.spv"')
    project.write("out/m.spv", "precious")
    project.write("out/n.spv", "earlier")
    for _ in ("translated", "cached"):
        assert "out/m.spv: error: src/m.toy would overwrite this input" in project.build("-j", jobs, status=1).stderr
        assert (project.outputs()["m.spv"], project.outputs()["n.spv"]) == ("precious", "n")


def test_the_include_of_a_shader_that_fails_before_reaching_it_is_kept(project):
    project.toy("src/a.toy", "a")
    project.toy("src/b.toy", "refuse", '#include "x.inc"')
    project.write("src/x.inc", '#include "../out/a.spv"')
    project.write("out/a.spv", "precious")
    assert project.statuses(status=1) == {"a.toy": "failed", "b.toy": "failed"}
    assert project.outputs() == {"a.spv": "precious"}


@pytest.mark.parametrize(("link", "file"), [("out/a.spv", "src/x.inc"), ("src/x.inc", "out/a.spv")])
@needs_links
def test_a_link_does_not_hide_an_input(project, link, file):
    project.toy("src/a.toy", '#include "x.inc"', "more")
    (project.root / "out").mkdir()
    (project.root / link).symlink_to(project.write(file, "precious"))
    assert "would overwrite this input" in project.build(status=1).stderr
    assert (project.root / file).read_text() == "precious"


@pytest.mark.parametrize("victim", ["src/x.inc", "toy.toml", "toy_plugin.py", "helper.py"])
@pytest.mark.parametrize(
    "command",
    [
        "build src -o out --report",
        "build src -o out --depfile",
        "compile src/a.toy --target spirv -o",
        "compile src/a.toy -o a.spv --depfile",
    ],
)
def test_no_option_overwrites_an_input(project, command, victim):
    project.toy("src/a.toy", '#include "x.inc"')
    project.write("src/x.inc", "precious")
    project.write("helper.py", "precious = 1")
    project.write("toy_plugin.py", (project.root / "toy_plugin.py").read_text() + "import helper\n")
    before = (project.root / victim).read_bytes()
    assert "input" in project.run(*command.split(), victim, "--config", "toy.toml", status=2).stderr
    assert (project.root / victim).read_bytes() == before


def test_neither_the_api_nor_graph_overwrites_an_input(project):
    source = project.write("a.dot", SEARCH.read_bytes())
    with pytest.raises(shaderpipe.UsageError, match="one of the inputs"):
        shaderpipe.compile(source, source, target="spirv")
    assert "one of the inputs" in project.run("graph", "a.dot", "-o", "./a.dot", status=2).stderr
    assert source.read_bytes() == SEARCH.read_bytes()


def test_the_report_and_the_depfile_are_two_files(project):
    project.toy("src/a.toy")
    assert "both --report and --depfile" in project.build("--report", "x", "--depfile", "x", status=2).stderr


def test_the_headers_of_a_build_go_in_one_c_file(project):
    names = ["a/blur", "b/blur", "a/x-y", "a/x_y", "a_blur", "b/alone"]
    for name in names:
        project.write(f"src/{name}.dxil", SEARCH.read_bytes())
    project.run("build", "src", "-o", "out", "--target", "header")
    includes = "".join(f'#include "out/{name}.h"\n' for name in names)
    source = project.write("a.c", includes + "int n = sizeof alone_spv + sizeof b_blur_spv + sizeof a_blur_spv;")
    subprocess.run([program("gcc"), "-fsyntax-only", source], check=True)
    symbols = {text.split("[")[0].split()[-1] for text in project.outputs().values()}
    assert len(symbols) == len(names)


def test_a_symbol_that_the_plan_cannot_keep_apart_is_reported(project):
    project.toy("src/lib_hit.toy", "four")
    project.write("src/lib.toy", "toy\nentry hit\nab")  # with its entry's name, a whole number of words
    result = project.build("--target", "header", status=1)
    assert "out/lib_hit.h: error: out/lib/hit.h defines the symbol lib_hit_spv too" in result.stderr
    result = project.build("--target", "header", "--set", "header.symbol=g_main")
    assert "warning: out/lib/hit.h defines the symbol g_main too" in result.stderr


def test_the_next_build_removes_what_a_killed_one_left(project):
    project.toy("src/a.toy", "a")
    project.build()
    project.env["TMPDIR"] = str(scratch := project.write("tmp/mine", "").parent)
    script = """if True:
        import os
        from shaderpipe import temporary
        os.replace = lambda *paths: os._exit(9)
        with temporary.scratch_folder():
            temporary.replace_file("out/a.spv", b"half")"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=project.root, env=os.environ | project.env)
    assert (killed.returncode, len(project.outputs()), len(os.listdir(scratch))) == (9, 2, 2)
    for path in project.root.glob("*/.shaderpipe-*") if IS_WINDOWS else ():  # which goes by age
        os.utime(path, (1000, 1000))
    project.build()
    assert project.outputs() == {"a.spv": "a"}
    script = "from shaderpipe.temporary import scratch_folder\nwith scratch_folder(): pass"
    subprocess.run([sys.executable, "-c", script], env=os.environ | project.env, check=True)
    assert os.listdir(scratch) == ["mine"]


def test_what_is_in_use_is_not_swept(tmp_path, monkeypatch):
    def sweep_then_replace(source, destination, replace=os.replace):
        temporary.sweep.__wrapped__(os.path.dirname(source))
        replace(source, destination)

    monkeypatch.setattr(os, "replace", sweep_then_replace)
    with temporary.scratch_folder() as folder:
        temporary.sweep.__wrapped__(os.path.dirname(folder))
        assert os.path.isdir(folder)
        temporary.replace_file(os.path.join(folder, "a"), b"a")
        assert os.listdir(folder) == ["a"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [["compile", SEARCH, "-o", "-"], ["passes"], ["build", SEARCH, "-o", "out"]])
@pytest.mark.not_on("windows", "it has no /dev/full")
def test_a_full_standard_output_is_no_bug(project, command, unbuffered):
    environment = os.environ | project.env | {"PYTHONUNBUFFERED": unbuffered}
    with open("/dev/full", "wb") as full:
        words = [sys.executable, "-P", "-m", "shaderpipe", *command]
        result = subprocess.run(
            words, stdout=full, stderr=subprocess.PIPE, text=True, cwd=project.root, env=environment
        )
    assert result.returncode == 1
    assert result.stderr.count("No space left") == 1 and "bug" not in result.stderr
