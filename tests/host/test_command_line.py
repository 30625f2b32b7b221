import json
import os
import subprocess
import sys

import pytest

import shaderpipe
from shaderpipe import files
from support.systems import needs_links
from support.tools import FIXTURES, assert_valid

SEARCH = FIXTURES / "build/search.dxil"
TOY = ("--config", "toy.toml")


def test_version_and_help(project):
    assert project.run("--version").stdout.startswith(f"shaderpipe {shaderpipe.__version__} (")
    commands = [line.split()[0] for line in project.run("--help").stdout.splitlines() if line.startswith("  ")]
    assert {"build", "compile", "passes"} <= set(commands)
    assert "usage" in project.run(status=2).stderr
    assert "did you mean 'compile'?" in project.run("compiel", status=2).stderr


def test_passes_shows_the_configuration(project):
    text = project.run("passes", "--set", "structurize.algorithm=dispatch").stdout
    assert text.startswith("pipeline: phi-to-variable, lower-switch, structurize, absorb-interposers, group-arrays, ")
    assert 'algorithm = "dispatch"' in text


@pytest.mark.parametrize(
    ("line", "flags", "status", "message"),
    [
        ("refuse", [], 1, "a.toy:2:1: error: refused\n"),
        ("", ["--passes", "emit"], 2, "shaderpipe: error: the pass 'emit' needs 'structured'"),
        ("", ["--dump-after", "raed"], 2, "shaderpipe: error: unknown step for --dump-after: 'raed'; did you mean"),
        ("", ["--reflect", "a.json"], 1, "a.toy: error: there is nothing to reflect"),
        ("", ["--depfile", "./out/a.spv"], 2, "./out/a.spv: error: -o and --depfile name the same file"),
        ("", ["--depfile", "a.toy/a.d"], 1, "a.toy/a.d: error: cannot write the file"),
        ("raise", [], 3, "a.toy: error: plugin "),
    ],
)
def test_a_failure_has_its_status_and_keeps_the_old_output(project, line, flags, status, message):
    project.toy("a.toy", line)
    project.write("out/a.spv", "old")
    result = project.run("compile", "a.toy", "-o", "out/a.spv", *TOY, *flags, status=status)
    assert result.stderr.startswith(message)
    assert "Traceback" not in result.stderr
    assert project.outputs() == {"a.spv": "old"}


def test_debug_adds_the_traceback(project):
    project.toy("a.toy", "raise")
    assert 'raise KeyError("oops")' in project.run("--debug", "compile", "a.toy", "-o", "-", *TOY, status=3).stderr


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot read the file"), (b"", "the file is empty"), (b"\x89PNG\0", "in no format")]
)
def test_an_input_that_is_no_shader(project, content, message):
    if content is not None:
        project.write("a", content)
    assert message in project.run("compile", "a", "-o", "out/a.spv", status=1).stderr
    assert not (project.root / "out").exists()


@pytest.mark.parametrize(("output", "message"), [("a.svp", "did you mean '.spv'"), ("a", "has no suffix")])
def test_an_output_of_no_known_format(project, output, message):
    assert message in project.run("compile", SEARCH, "-o", output, status=2).stderr


def test_standard_streams_carry_only_the_shader(project):
    result = project.run("compile", "-", "-o", "-", "--time", "--dump-after", "read", stdin=SEARCH.read_bytes())
    assert result.stdout == shaderpipe.compile(SEARCH).data
    assert result.stderr.splitlines()[0] == b"; after read"
    assert f"ms  structurize{os.linesep}".encode() in result.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["compile", SEARCH, "-o", "-"], ["passes"]], ids=["compile", "passes"])
def test_a_closed_pipe_is_not_a_crash(arguments, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-P", "-m", "shaderpipe", *arguments]
    result = subprocess.run(
        command, stdout=writing, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": unbuffered}
    )
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_name_that_the_console_cannot_show_is_not_a_crash(project):
    project.toy("src/影.toy", "x")
    project.env["PYTHONIOENCODING"] = "cp1252"
    assert "\\u5f71.toy" in project.build("--dry-run").stdout


@needs_links
def test_a_link_is_written_through(project):
    project.toy("a.toy", "new")
    real = project.write("real", "old")
    (project.root / "a.spv").symlink_to(real)
    project.run("compile", "a.toy", "-o", "a.spv", *TOY)
    assert real.read_text() == "new"


@pytest.mark.not_on("windows", "it has no mkfifo")
def test_a_device_is_not_replaced(project):
    project.toy("a.toy", "new")
    os.mkfifo(project.root / "pipe.spv")
    reader = os.open(project.root / "pipe.spv", os.O_RDONLY | os.O_NONBLOCK)
    project.run("compile", "a.toy", "-o", "pipe.spv", *TOY)
    assert os.read(reader, 10) == b"new"
    os.close(reader)


def test_an_interrupted_write_leaves_the_old_file_and_no_other(project, monkeypatch):
    def interrupt(source, destination):
        raise KeyboardInterrupt

    path = project.write("out/a", "old")
    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(str(path), b"new")
    assert project.outputs() == {"a": "old"}


def test_the_python_api_does_what_compile_does(project):
    config = project.write("c.toml", "pass.lower-switch.mode = 'if-ladder'")
    flags = ["--config", config, "--set", "structurize.algorithm=dispatch", "--reflect", "a.json"]
    project.run("compile", SEARCH, "-o", "a.spv", *flags)
    output = project.root / "new/b.spv"
    result = shaderpipe.compile(SEARCH, output, config=config, settings={"structurize.algorithm": "dispatch"})
    assert_valid(result.data)
    assert result.data == output.read_bytes() == (project.root / "a.spv").read_bytes()
    assert result.data != shaderpipe.compile(SEARCH.read_bytes()).data
    assert result.reflection == json.loads((project.root / "a.json").read_text())
    assert result.reflection == json.loads(shaderpipe.compile(SEARCH, target="reflection").data)
    assert result.dependencies == (str(SEARCH), str(config))


def test_the_python_api_passes_on_compiler_arguments_warnings_and_errors(project):
    config = project.root / "toy.toml"
    include = project.write("inc/x.inc", "warn")
    arguments = {"profile": "p", "entry": "e", "defines": ["D=1"], "include_dirs": [include.parent]}
    result = shaderpipe.compile(b'toy\n#include "x.inc"', config=config, target="loud", **arguments)
    assert (result.data, result.reflection) == (b"WARN D=1 P E", None)
    assert result.warnings == ("<bytes>:1: warning: careful",)
    assert str(include) in result.dependencies
    with pytest.raises(shaderpipe.InputError) as caught:
        shaderpipe.compile(b"toy\nrefuse", config=config)
    assert (caught.value.status, caught.value.line, caught.value.message) == (1, 2, "refused")


@pytest.mark.parametrize("keyword", ["defines", "include_dirs", "passes"])
def test_the_python_api_does_not_take_a_string_for_a_list_of_letters(keyword):
    with pytest.raises(shaderpipe.UsageError, match="must be a list"):
        shaderpipe.compile(SEARCH, **{keyword: "emit"})
