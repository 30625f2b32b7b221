import contextlib
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

import shaderpipe
from shaderpipe.build.plan import file_name
from shaderpipe.build.process_pool import ProcessPool
from shaderpipe.build.task import Task
from shaderpipe.config import Config
from shaderpipe.job import Source
from support.systems import IS_WINDOWS, interrupt, needs_links, with_slashes
from support.tools import FIXTURES, assert_valid
from support.toy_project import wait_until


def test_a_folder_keeps_its_shape(project):
    project.toy("src/a.toy", "one")
    project.toy("src/deep er/ünï.v2.TOY", "two")
    project.toy("src/.hidden/b.toy", "three")
    project.write("src/notes.txt", "not a shader")
    assert "2 shaders: 2 translated, 0 cached, 0 failed; 2 files written" in project.build().stdout
    assert project.outputs() == {"a.spv": "one", "deep er/ünï.v2.spv": "two"}


@needs_links
def test_a_link_back_up_is_not_followed_and_a_broken_one_is_reported(project):
    project.toy("src/deep/a.toy", "one")
    (project.root / "src/deep/up").symlink_to("..", target_is_directory=True)
    (project.root / "src/b.toy").symlink_to("nowhere")
    assert project.statuses(status=1) == {"b.toy": "failed", "deep/a.toy": "translated"}
    assert project.outputs() == {"deep/a.spv": "one"}


def test_wildcards_need_no_shell(project):
    for name in ("a[1]", "deep/b", "deep/er/c"):
        project.toy(f"src/{name}.toy", name)
    project.run("build", "src/?[1].toy", "src/deep/**/*.toy", "-o", "out", "--config", "toy.toml")
    assert project.outputs() == {"a[1].spv": "a[1]", "b.spv": "deep/b", "c.spv": "deep/er/c"}
    assert "*.tyo: error: no file matches" in project.run("build", "*.tyo", "-o", "out", status=1).stderr


def test_files_land_at_the_top_in_every_target(project):
    project.toy("x/a.toy", "one")
    project.toy("src/b.toy", "two")
    project.run(
        "build", "x/a.toy", "./x/a.toy", "--target=spirv", "--target=loud", "-DN=1", "-oout", "--config=toy.toml"
    )
    assert project.outputs() == {"a.spv": "one N=1", "a.loud": "ONE N=1"}


def test_real_shaders_give_the_bytes_of_compile_whatever_the_jobs_and_the_cache(project):
    expected = {}
    for suffix in ("dxil", "ll"):
        source = project.write(f"src/{suffix}.{suffix}", (FIXTURES / f"build/search.{suffix}").read_bytes())
        expected[f"{suffix}.spv"] = shaderpipe.compile(source).data
    assert_valid(expected["dxil.spv"])
    for number, flags in enumerate([["-j1", "--no-cache"], ["-j2"], ["-j1"]]):
        project.run("build", "src", "-o", f"src/out{number}", *flags)
        project.run("build", "src", "-o", f"src/out{number}", *flags)
        out = project.root / f"src/out{number}"
        assert {path.name: path.read_bytes() for path in out.iterdir()} == expected
        out.rename(project.root / out.name)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_every_failure_is_reported_and_spoils_no_other(project, jobs):
    project.toy("src/a.toy", "fine")
    project.toy("src/b.toy", "x", "refuse")
    project.toy("src/c.toy", "raise")
    project.write("src/d.toy", "")
    project.toy("src/f.toy", "fine too")
    project.write("out/b.spv", "earlier")
    result = project.build("-j", jobs, status=1)
    errors = [line for line in result.stderr.splitlines() if ": error: " in line]
    assert [line.split(":")[0] for line in errors] == [f"src/{name}.toy" for name in "bcd"]
    assert errors[0] == "src/b.toy:3:1: error: refused"
    assert "toy_plugin.py' failed in reader 'toy': KeyError" in errors[1]
    assert "Traceback" not in result.stderr
    assert project.outputs() == {"a.spv": "fine", "b.spv": "earlier", "f.spv": "fine too"}


def test_debug_brings_a_workers_traceback(project):
    project.toy("src/a.toy", "raise")
    project.toy("src/b.toy")
    assert 'raise KeyError("oops")' in project.build("-j2", "--debug", status=1).stderr


def test_a_shader_that_kills_workers_fails_alone(project):
    for number in range(120):
        project.toy(f"src/{number:03}.toy", "die" if number in (70, 71) else "live", str(number))
    result = project.build("-j2", status=1)
    assert result.stderr.count("error: the worker died") == 2
    assert project.outputs() == {f"{n:03}.spv": f"live {n}" for n in range(120) if n not in (70, 71)}


def test_a_worker_killed_from_outside_costs_nothing(project):
    for name in "ab":
        project.toy(f"src/{name}.toy", "await go", name)
    with project.running("src", "-o", "out", "--config", "toy.toml", "-j2") as build:
        psutil.Process(wait_until(lambda: project.events("start"))[0][0]).kill()
        project.write("go", "")
        assert build.wait() == 0
    assert project.outputs() == {"a.spv": "await go a", "b.spv": "await go b"}


@pytest.mark.parametrize("how", ["interrupted", "killed"])
def test_a_stopped_build_leaves_no_worker_and_nothing_bad(project, how):
    for name in "abcd":
        project.toy(f"src/{name}.toy", name, "await go" if name > "b" else "")
    with project.running("src", "-o", "out", "--config", "toy.toml", "-j2") as build:
        wait_until(lambda: len(project.events("start")) == 4 and (project.root / "out/b.spv").exists())
        workers = {pid for pid, _, _ in project.events("start")} - {build.pid}
        interrupt(build) if how == "interrupted" else build.kill()
        assert build.wait() == (130 if how == "interrupted" else 1 if IS_WINDOWS else -signal.SIGKILL)
        project.write("go", "")
        assert build.stderr.read() == ""  # which ends only when every worker has gone
    assert len(workers) == 2
    project.build()
    assert project.outputs() == {"a.spv": "a", "b.spv": "b", "c.spv": "c await go", "d.spv": "d await go"}


def test_workers_can_be_spawned_as_on_windows(project):
    pool = ProcessPool(2, "spawn")
    config = Config.load(project.root / "toy.toml")
    try:
        for ticket in range(3):
            pool.submit(ticket, Task(Source(b"toy\nn%d" % ticket), config, ("loud",), ""))
        finished = []
        while len(finished) < 3:
            finished += pool.wait()
    finally:
        pool.close()
    assert {ticket: outcome.products[0].data for ticket, outcome in finished} == {0: b"N0", 1: b"N1", 2: b"N2"}


def test_every_worker_is_started_before_any_is_sent_to(monkeypatch):
    pool, started = ProcessPool(3, "spawn"), []
    monkeypatch.setattr(
        ProcessPool,
        "_start",
        lambda self, start=ProcessPool._start: started.append(len(self._batcher.running)) or start(self),
    )
    with contextlib.closing(pool):
        for ticket in range(2):
            pool.submit(ticket, Task(Source(b""), Config.load(), ("spirv",), ""))
        pool.wait()
    assert started == [0, 0]


def test_one_job_without_the_cache_stays_in_one_lean_process(project):
    project.write("src/a.dxil", (FIXTURES / "build/search.dxil").read_bytes())
    project.write("src/b.dxil", (FIXTURES / "build/search.dxil").read_bytes())
    script = (
        "import sys; before = set(sys.modules); from shaderpipe.cli import main;"
        "status = main('build src -o out -j 1 --no-cache'.split()); print(status, *set(sys.modules) - before)"
    )
    words = (
        subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True).splitlines()[-1].split()
    )
    assert words[0] == "0"
    assert not {"multiprocessing", "hashlib", "json", "subprocess", "glob", "tempfile", "distributed"} & set(words)


def test_two_inputs_for_one_output_stop_everything(project):
    project.toy("src/a.toy")
    project.toy("src/z.toy")
    project.toy("src/z.ir")
    result = project.build(status=2)
    assert "out/z.spv: error: both src/z.ir and src/z.toy would write this file" in result.stderr
    assert (project.events(), project.outputs()) == ([], {})


def test_an_input_is_never_overwritten(project):
    project.toy("src/a.spv", "precious")
    assert "would overwrite this input" in project.build("-o", "src", status=2).stderr
    assert "would overwrite this input" in project.build("-o", "x", "--report", "src/a.spv", status=2).stderr
    assert "would overwrite this input" in project.build("-o", "x", "--depfile", "toy.toml", status=2).stderr


@needs_links
def test_an_input_is_not_overwritten_through_a_linked_folder(project):
    project.toy("src/a.spv", "precious")
    (project.root / "out").symlink_to("src", target_is_directory=True)
    assert "would overwrite this input" in project.build(status=2).stderr


def test_a_library_gives_each_entry_inside_the_output_folder(project):
    project.toy("src/lib.toy", "entry hit", "entry ../../x", "entry /abs", "entry NUL")
    before = {path for path in project.root.parent.rglob("*")}
    for status in ("translated", "cached"):
        assert project.statuses() == {"lib.toy": status}
        found = {name: text.split()[-1] for name, text in project.outputs().items()}
        names = {"hit": "hit", "%2E%2E%2F%2E%2E%2Fx": "../../x", "%2Fabs": "/abs", "%4EUL": "NUL"}
        assert found == {f"lib/{name}.spv": entry for name, entry in names.items()}
    added = {path.relative_to(project.root).parts[0] for path in set(project.root.parent.rglob("*")) - before}
    assert added == {"out", "cache", ".log"}


def test_one_entry_of_a_library_can_fail_or_be_chosen(project):
    project.toy("src/lib.toy", "entry good", "entry bad", "refuse bad")
    assert "In the entry point 'bad'" in project.build(status=1).stderr
    project.build("-E", "good")
    assert project.outputs().keys() == {"lib/good.spv", "lib.spv"}


def test_a_library_cannot_take_the_output_of_another_shader(project):
    project.toy("src/lib.toy", "entry hit")
    project.toy("src/lib/hit.toy", "mine")
    assert "would write this file" in project.build(status=1).stderr
    assert project.outputs() == {"lib/hit.spv": "mine"}


def test_long_entry_names_stay_short_and_distinct():
    names = {file_name("é" * 300 + end) for end in "ab"}
    assert len(names) == 2
    assert all(len(name.encode()) < 200 for name in names)


def test_a_dry_run_lists_and_writes_nothing(project):
    project.toy("src/a.toy", "one")
    assert "pending src/a.toy -> out/a.spv" in project.build("--dry-run").stdout
    assert (project.events(), project.outputs(), project.entries()) == ([], {}, [])
    project.build()
    project.toy("src/b.toy", "two")
    assert project.statuses("--dry-run") == {"a.toy": "cached", "b.toy": "pending"}


def test_the_report(project):
    project.toy("src/a.toy", "warn", '#include "x.inc"')
    include = project.write("src/x.inc", "")
    project.toy("src/b.toy", "refuse")
    project.build("--report", "report.json", "-D", "N", status=1)
    report = json.loads(with_slashes((project.root / "report.json").read_text()))
    assert report["summary"].pop("seconds") > 0
    assert report["version"] == 1
    assert report["summary"] == {"shaders": 2, "translated": 1, "cached": 0, "failed": 1, "pending": 0, "written": 1}
    assert report["shaders"][0] == {
        "source": "src/a.toy",
        "entry": None,
        "profile": None,
        "defines": ["N"],
        "status": "translated",
        "outputs": ["out/a.spv"],
        "includes": [include.as_posix()],
        "messages": ["src/a.toy:2: warning: careful"],
        "errors": [],
    }
    assert report["shaders"][1]["errors"] == ["src/b.toy:2:1: error: refused"]


@pytest.mark.not_on("windows", "it has no openpty")
def test_the_progress_bar_is_only_for_a_terminal(project):
    project.toy("src/a.toy")
    assert project.build().stderr == ""
    ours, theirs = os.openpty()
    with project.running("src", "-o", "out", "--config", "toy.toml", stderr=theirs) as build:
        assert build.wait() == 0
    assert b"#] 1/1" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "there is no shaderpipe.toml here"),
        (["src"], 2, "Give -o DIR"),
        (["src", "-o", "out"], 1, "there is no shader in this folder"),
        (["missing.dxil", "-o", "out"], 1, "missing.dxil: error: cannot read the file"),
        (["src", "-o", "out", "-j", "0"], 2, "'0' is not a number of 1 or more"),
        (["src", "-o", "out", "--cache-limit", "lots"], 2, "'lots' is not a size"),
        (["src", "-o", "out", "--target", "spriv"], 2, "did you mean 'spirv'"),
        (["src", "toy.toml"], 2, "a manifest must be the only input"),
    ],
)
def test_wrong_usage(project, arguments, status, message):
    project.write("src/readme.txt", "")
    assert message in project.run("build", *arguments, status=status).stderr


def test_watch_follows_sources_includes_new_files_and_the_manifest(project):
    def becomes(name, text):
        path = project.root / "out/src" / name
        wait_until(lambda: path.exists() and path.read_text() == text)

    project.toy("src/a.toy", '#include "../x.inc"')
    project.write("x.inc", "one")
    manifest = "[[shader]]\nfiles = 'src/*.toy'\n"
    project.manifest(manifest)
    with project.running("--watch", "-o", "out", "-j1") as build:
        becomes("a.spv", "one")
        project.write("x.inc", "two")
        becomes("a.spv", "two")
        project.toy("src/b.toy", '#include "later.inc"')
        next(line for line in build.stderr if "later.inc is not found" in line)
        next(line for line in build.stderr if "Watching" in line)
        project.write("src/later.inc", "late")
        becomes("b.spv", "late")
        project.manifest("[[shader")
        next(line for line in build.stderr if "not TOML" in line)
        project.manifest(manifest + "defines = 'D'")
        becomes("a.spv", "two D")
        interrupt(build)
        assert build.wait() == 130


def test_watch_sees_the_repair_of_an_include_in_another_folder(project):
    project.toy("src/a.toy", '#include "../common/x.inc"')
    project.write("common/x.inc", '#include "deep/y.inc"')
    output = project.root / "out/src/a.spv"
    project.manifest("[[shader]]\nfiles = 'src/*.toy'\n")
    with project.running("--watch", "-o", "out", "-j1") as build:
        next(line for line in build.stderr if "y.inc is not found" in line)
        next(line for line in build.stderr if "Watching" in line)
        project.write("common/deep/y.inc", "repaired")
        wait_until(lambda: output.exists() and output.read_text() == "repaired")


def test_watch_sees_a_plugins_sibling_and_an_include_that_hides_another(project):
    plugin = (project.root / "toy_plugin.py").read_text()
    project.write("toy_plugin.py", plugin.replace("options.tag]", "helper.TAG]") + "import helper\n")
    project.write("helper.py", "TAG = 'a'")
    project.toy("src/a.toy", '#include "x.inc"')
    project.write("far/x.inc", "far")
    with project.running("src", "--watch", "-o", "out", "-j1", "-Ifar", "--config", "toy.toml") as build:
        for name, text, expected in (("helper.py", "TAG = 'b'", "far b"), ("src/x.inc", "near", "near b")):
            next(line for line in build.stderr if "Watching" in line)
            project.write(name, text)
            wait_until(lambda expected=expected: (project.root / "out/a.spv").read_text() == expected)
