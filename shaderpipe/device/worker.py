"""Executors in a process of their own, since drivers abort and shaders hang."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from typing import IO, Any

from shaderpipe.device.work import (
    Adapter,
    CrashedError,
    DeviceError,
    Outcome,
    RefusedError,
    TimeLimitError,
    UnavailableError,
    Work,
)
from shaderpipe.errors import ShaderpipeError

__all__ = ["AUTO", "Worker", "shared_worker"]

AUTO = ("wgpu", "vulkan")
# Opening a device is not the shader's time.
_START_LIMIT = 120.0
_SERVE = (
    "import os, pickle, sys; requests = open(os.dup(0), 'rb'); sys.path[:], files = pickle.load(requests);"
    "from shaderpipe.device.server import serve; serve(requests, files)"
)


class _Process:
    """One executor's process. Each has its own, so that one's abort does not cost another its start."""

    def __init__(self, executor: str, plugin_files: tuple[str, ...]) -> None:
        self.executor = executor
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        command = [sys.executable, "-P", "-c", _SERVE]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # A thread, since Windows cannot wait on a pipe with a time limit.
        threading.Thread(target=self._listen, args=[self._child.stdout], daemon=True).start()
        self._send((sys.path, plugin_files))
        self.adapters: list[Adapter] = []

    def _listen(self, stream: IO[bytes]) -> None:
        with stream, contextlib.suppress(Exception):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def _send(self, message: object) -> None:
        assert self._child.stdin is not None
        # If the child has died, the wait for its reply says so.
        with contextlib.suppress(OSError):
            self._child.stdin.write(pickle.dumps(message))
            self._child.stdin.flush()

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: object, time_limit: float) -> Any:
        logged = os.fstat(self._log.fileno()).st_size
        try:
            self._send(request)
            reply = self._replies.get(timeout=time_limit)
        except queue.Empty:
            self.stop()
            raise TimeLimitError(
                f"the {self.executor} executor did not finish within {time_limit:g} s, and was stopped",
                hint="The shader may never end on these inputs. If it is only slow, raise the time limit.",
            ) from None
        except BaseException:
            # Otherwise this request's reply would be taken for the next one's.
            self.stop()
            raise
        if reply is None:
            reply = CrashedError(f"the {self.executor} executor died ({self._last_words(logged)})")
        if isinstance(reply, CrashedError | UnavailableError):
            self.stop()
        if isinstance(reply, ShaderpipeError):
            raise reply
        return reply

    def _last_words(self, start: int) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode or 0
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        self._log.seek(start)
        lines = [line.strip() for line in self._log.read(4096).decode(errors="replace").splitlines() if line.strip()]
        return ": ".join([str(cause), " ".join(lines[:3])[:400]]).removesuffix(": ")

    def stop(self) -> None:
        self._child.kill()
        # A process inside a hung driver can outlast its kill.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(2)
        assert self._child.stdin is not None
        with contextlib.suppress(OSError):
            self._child.stdin.close()
        self._log.close()


class Worker:
    def __init__(self, plugin_files: tuple[str, ...] = ()) -> None:
        self._plugin_files = plugin_files
        self._processes: dict[str, _Process] = {}
        self._unavailable: dict[str, UnavailableError] = {}
        self._lock = threading.RLock()

    def _process(self, executor: str) -> _Process:
        if executor in self._unavailable:
            raise self._unavailable[executor].with_traceback(None)
        if executor in self._processes and not self._processes[executor].is_alive():
            self._processes.pop(executor).stop()
        if executor not in self._processes:
            process = _Process(executor, self._plugin_files)
            try:
                process.adapters = process.ask(executor, _START_LIMIT)
            except ShaderpipeError as error:
                process.stop()
                if not isinstance(error, DeviceError):
                    raise
                self._unavailable[executor] = UnavailableError(error.message, hint=error.hint)
                raise self._unavailable[executor] from None
            self._processes[executor] = process
        return self._processes[executor]

    def adapters(self, executor: str) -> list[Adapter]:
        """Every adapter that one executor sees, with the one that it uses first."""
        with self._lock:
            return self._process(executor).adapters

    def adapter(self, executor: str = "auto") -> Adapter:
        *earlier, last = AUTO if executor == "auto" else (executor,)
        for name in earlier:
            with contextlib.suppress(UnavailableError):
                return self.adapters(name)[0]
        return self.adapters(last)[0]

    def run(self, work: Work, executor: str = "auto", time_limit: float = 10.0) -> Outcome:
        """`time_limit` covers the driver's compilation and every repeat. Work that passes it is not tried again."""
        failures: dict[str, DeviceError] = {}
        for name in AUTO if executor == "auto" else (executor,):
            try:
                with self._lock:
                    outcome: Outcome = self._process(name).ask(work, time_limit)
            except (RefusedError, CrashedError, UnavailableError) as error:
                if executor != "auto":
                    raise
                failures[name] = error
            else:
                return outcome._replace(passed_over=_reasons(failures))
        last = failures[AUTO[-1]]
        raise type(last)("no executor ran the shader: " + "; ".join(_reasons(failures)), hint=last.hint)

    def close(self) -> None:
        with self._lock:
            while self._processes:
                self._processes.popitem()[1].stop()


def _reasons(failures: dict[str, DeviceError]) -> tuple[str, ...]:
    return tuple(f"{name}: {error.message}" for name, error in failures.items())


def shared_worker(plugin_files: tuple[str, ...] = ()) -> Worker:
    """This process's worker. A forked copy of the process gets its own."""
    return _shared(tuple(plugin_files), os.getpid())


@functools.cache
def _shared(plugin_files: tuple[str, ...], owner: int) -> Worker:
    worker = Worker(plugin_files)
    atexit.register(lambda: worker.close() if os.getpid() == owner else None)
    return worker
