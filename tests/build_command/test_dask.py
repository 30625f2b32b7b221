"""A real scheduler and real workers, each a process on loopback, started in a folder that holds no shader."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import psutil
import pytest

from shaderpipe.extras import install_hint
from support.systems import with_slashes
from support.tools import FIXTURES
from support.toy_project import wait_until

SCHEDULER = """
import asyncio, distributed
async def main():
    async with distributed.Scheduler(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0") as s:
        print(s.address, flush=True)
        await s.finished()
asyncio.run(main())
"""
WORKER = """
import asyncio, distributed, sys
async def main():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0",
        local_directory=".", memory_limit=0,
    ) as worker:
        print(worker.address, flush=True)
        await worker.finished()
asyncio.run(main())
"""
needs_dask = pytest.mark.not_on("wine", "Dask waits for ever for its clock to be as coarse as Windows's")


@contextlib.contextmanager
def started(folder, script, *arguments, env=None):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-c", script, *arguments]
    quiet = {"DASK_LOGGING__DISTRIBUTED": "critical", "TMPDIR": str(folder)}
    environment = os.environ | quiet | (env or {})
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("tcp://127.0.0.1:")
            listening = [one for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
            assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with started(tmp_path_factory.mktemp("scheduler"), SCHEDULER) as process:
        yield process


@pytest.fixture
def start_worker(project, scheduler):
    with contextlib.ExitStack() as stack:
        yield lambda **env: stack.enter_context(
            started(project.root.parent / "worker", WORKER, scheduler.address, env=project.env | env)
        )


@needs_dask
def test_two_workers_one_killed_give_the_bytes_of_a_local_build(project, scheduler, start_worker):
    workers = [start_worker(), start_worker()]
    gate = project.root / "go"
    for number in range(40):
        project.toy(f"src/{number:02}.toy", f"await {gate}", str(number))
    with project.running("src", "-o", "out", "--config", "toy.toml", "--scheduler", scheduler.address) as build:
        wait_until(lambda: {pid for pid, _, _ in project.events("start")} == {worker.pid for worker in workers})
        workers[0].kill()
        workers[0].wait()
        gate.touch()
        assert build.wait() == 0, build.stderr.read()
    assert [pid for pid, _, _ in project.events()] == [workers[1].pid] * 40
    assert project.outputs() == {f"{n:02}.spv": f"await {gate} {n}" for n in range(40)}
    assert set(project.statuses().values()) == {"cached"}

    for suffix in ("dxil", "ll"):
        project.write(f"real/{suffix}.{suffix}", (FIXTURES / f"build/search.{suffix}").read_bytes())
    project.run("build", "real", "-o", "far", "--target=header", "--no-cache", "--scheduler", scheduler.address)
    project.run("build", "real", "-o", "near", "--target=header", "--no-cache")
    assert len(project.outputs("far")) == 2
    assert project.outputs("far") == project.outputs("near")


@needs_dask
def test_includes_travel_with_their_jobs(project, scheduler, start_worker):
    worker = start_worker()
    project.write("toy_plugin.py", (project.root / "toy_plugin.py").read_text() + "import tools.helper\n")
    project.write("tools/helper.py", "")
    project.toy("src/plain.toy", "plain")
    project.toy("src/nested.toy", '#include "outer.inc"')
    project.toy("src/computed.toy", "#include MACRO")
    project.toy("src/bad.toy", '#include "absent.inc"')
    includes = [project.write("inc/outer.inc", '#include "../inner.inc"'), project.write("inner.inc", "inner")]
    project.write("src/macro.inc", "by macro")
    result = project.build("--scheduler", scheduler.address, "-Iinc", "--report", "-", status=1)
    assert project.outputs() == {"plain.spv": "plain", "nested.spv": "inner", "computed.spv": "by macro"}
    assert "src/bad.toy:2:10: error: absent.inc is not found" in result.stderr
    remote = {name: path for pid, name, path in project.events() if pid == worker.pid}
    assert remote.keys() == {"src/plain.toy", "src/nested.toy"}
    assert remote["src/nested.toy"].startswith((project.root.parent / "worker").as_posix())
    rows = {row["source"]: row for row in json.loads(result.stdout)["shaders"]}
    assert rows["src/nested.toy"]["includes"] == [path.as_posix() for path in includes]


@needs_dask
def test_a_worker_with_other_versions_is_refused(project, scheduler, start_worker):
    project.write("site/extra.py", "")
    project.write("site/extra-1.0.dist-info/entry_points.txt", "[shaderpipe]\nextra = extra\n")
    odd = start_worker(PYTHONPATH=os.pathsep.join([str(project.root / "site"), os.environ.get("PYTHONPATH", "")]))
    for number in range(6):
        project.toy(f"src/{number}.toy", str(number))
    refusal = f"the worker {odd.address} is refused: plugin extra is extra-1.0"
    result = project.build("--scheduler", scheduler.address, status=2)
    assert refusal in result.stderr
    assert "every worker" in result.stderr
    sound = start_worker()
    assert refusal in project.build("--scheduler", scheduler.address).stderr
    assert [pid for pid, _, _ in project.events()] == [sound.pid] * 6


@pytest.mark.slow
@needs_dask
def test_a_shader_that_kills_workers_kills_only_two(project, scheduler, start_worker):
    workers = [start_worker() for _ in range(3)]
    for number in range(9):
        project.toy(f"src/{number}.toy", "die" if number == 0 else "live", str(number))
    assert "src/0.toy: error: the worker died" in project.build("--scheduler", scheduler.address, status=1).stderr
    assert len(project.outputs()) == 8
    assert [worker.poll() for worker in workers].count(None) == 1


@pytest.mark.slow
@needs_dask
def test_losing_the_scheduler_ends_the_build(project, tmp_path):
    project.toy("src/a.toy", f"await {tmp_path / 'never'}")
    with (
        started(tmp_path / "own", SCHEDULER) as own,
        started(tmp_path / "own", WORKER, own.address, env=project.env),
        project.running("src", "-o", "out", "--config", "toy.toml", "--scheduler", own.address) as build,
    ):
        wait_until(lambda: project.events("start"))
        own.kill()
        errors = build.communicate(timeout=100)[1]
    assert (build.returncode, "error: lost the Dask scheduler" in errors) == (1, True), errors
    assert "Traceback" not in errors


@pytest.mark.slow
@needs_dask
def test_no_scheduler_at_the_address(project):
    project.toy("src/a.toy")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = project.build("--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}", status=2)
    assert "cannot reach the Dask scheduler" in result.stderr


def test_without_the_extra(project):
    project.toy("src/a.toy")
    project.write("site/distributed.py", "raise ImportError")
    project.env["PYTHONPATH"] = os.pathsep.join([str(project.root / "site"), os.environ.get("PYTHONPATH", "")])
    assert with_slashes(install_hint("dask")) in project.build("--scheduler", "dask", status=2).stderr
