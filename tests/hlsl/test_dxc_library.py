"""`[dxc] library`. A small library in C stands in for DXC's."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from shaderpipe.config import Config
from shaderpipe.errors import InputError, ShaderpipeError, UsageError
from shaderpipe.job import Job, Source
from shaderpipe_dxil.program import compile_hlsl, compile_to_spirv
from support.systems import IS_WINDOWS
from support.tools import FIXTURES, program, run_shaderpipe

DXIL = FIXTURES / "llvm" / "loop.dxil"


def built(path, *flags):
    source = Path(__file__).with_name("stand_in_library.c")
    flags = ["-shared", f'-DOUTPUT="{DXIL.as_posix()}"', "-pthread", "-static" if IS_WINDOWS else "-fPIC", *flags]
    subprocess.run([program("gcc"), *flags, source, "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return built(tmp_path_factory.mktemp("library") / "libdxcompiler.so")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def job_for(library, text, **settings):
    Path("a.hlsl").write_text(text)
    settings = {f"dxc.{key.replace('_', '-')}": value for key, value in {"library": library, **settings}.items()}
    return Job(Source.from_file("a.hlsl")._replace(profile="cs_6_0"), Config.load(settings=settings))


def calls():
    """Each is the process's id and the arguments."""
    return [line.split("|") for line in Path("calls.log").read_text().splitlines()]


@pytest.mark.parametrize("flags", [(), ("-DOLD",)])
def test_one_call_gives_the_code_the_includes_and_the_warnings(tmp_path, flags):
    Path("b.h").write_text("WARN", encoding="utf-16")
    Path("more.rsp").write_text("-HV 2021")
    job = job_for(built(tmp_path / "own.so", *flags), '#include "b.h"', arguments=["@more.rsp"])
    assert compile_hlsl(job) == DXIL.read_bytes()
    assert [call[1:] for call in calls()] == [["a.hlsl", "-T", "cs_6_0", "-E", "main", "-HV", "2021"]]
    assert job.dependencies == ["more.rsp", "b.h"]
    assert job.warnings == ["a.hlsl:1:2: warning: odd"]


def test_an_error_has_its_place_and_its_includes_and_the_process_is_kept(library):
    Path("b.h").write_text("ERROR")
    job = job_for(library, '#include "b.h"')
    with pytest.raises(InputError, match=r"a\.hlsl:3:4: error: wrong"):
        compile_hlsl(job)
    assert job.dependencies == ["b.h"]
    compile_to_spirv(job_for(library, "fine"))
    first, second = calls()
    assert first[0] == second[0]
    assert "-spirv" in second


ENDINGS = {
    "CRASH": "crashed: .*access violation" if IS_WINDOWS else "crashed: it was ended by signal 11",
    "STRAY": "crashed: it was ended by " + ("exception 0xC0000005" if IS_WINDOWS else "signal 11"),
    "HANG": "within 2 sec",
}


@pytest.mark.parametrize(("text", "said"), ENDINGS.items(), ids=list(ENDINGS))
def test_a_crash_or_a_hang_costs_one_shader(library, text, said):
    compile_hlsl(job_for(library, "started"))
    with pytest.raises(ShaderpipeError, match=f"a.hlsl: error: DXC's library .*{said}"):
        compile_hlsl(job_for(library, text, time_limit=2))
    assert not psutil.pid_exists(int(calls()[0][0]))
    assert compile_hlsl(job_for(library, "fine")) == DXIL.read_bytes()


def test_threads_get_their_own_answers(library):
    config = job_for(library, "").config
    jobs = [Job(Source(b"WARN" * (at % 2), profile="cs_6_0"), config) for at in range(40)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(compile_hlsl, jobs))
    assert [job.warnings for job in jobs] == [[], ["<bytes>:1:2: warning: odd"]] * 20


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_build_goes_on_and_its_cache_knows_the_library(library, jobs):
    def build(*names):
        Path("calls.log").write_text("")
        options = "-T", "cs_6_0", "-o", "out", "-j", jobs, "--cache-dir", "cache", "--set", "dxc.time-limit=3"
        return run_shaderpipe("build", *names, *options, "--set", "dxc.library=own.so")

    shutil.copy(library, "own.so")
    for name in ("CRASH", "first", "HANG", "second"):
        Path(f"{name}.hlsl").write_text(name)
    result = build("CRASH.hlsl", "first.hlsl", "HANG.hlsl", "second.hlsl")
    assert result.returncode == 1
    assert "CRASH.hlsl: error: DXC's library crashed" in result.stderr
    assert "HANG.hlsl: error: DXC's library did not finish" in result.stderr
    assert sorted(path.name for path in Path("out").glob("*.spv")) == ["first.spv", "second.spv"]
    assert (build("first.hlsl").returncode, len(calls())) == (0, 0)
    Path("own.so").write_bytes(library.read_bytes() + b"\0")
    assert (build("first.hlsl").returncode, len(calls())) == (0, 1)


def test_what_cannot_work_is_named(library):
    Path("text.so").write_text("no library")
    built("other.so", "-DDxcCreateInstance=Other")
    for path, said in [("none.so", "is not at"), ("text.so", "cannot use"), ("other.so", "DxcCreateInstance")]:
        with pytest.raises(UsageError, match=said):
            compile_hlsl(job_for(path, "fine"))
    with pytest.raises(UsageError, match=r"-Fd in .* does not write"):
        compile_hlsl(job_for(library, "fine", arguments=["-Fd", "a.pdb"]))


def test_doctor_says_how_to_set_it(library):
    def finding(*options):
        programs = json.loads(run_shaderpipe("doctor", "--json", *options).stdout)["programs"]
        return next(item for item in programs if item["name"] == "dxcompiler")

    assert "Set `library` in [dxc]" in finding()["remedy"]
    assert finding("--set", f"dxc.library={library}")["detail"] == str(library)
