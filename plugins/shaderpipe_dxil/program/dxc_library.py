"""Calls DXC's library in a child process that is kept for the next call, so a crash or a hang costs one shader."""

# mypyc: interpreted

import atexit
import contextlib
import marshal
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from typing import IO, NamedTuple, cast

from shaderpipe import external
from shaderpipe.errors import ShaderpipeError, UsageError
from shaderpipe.files import decode_text
from shaderpipe_dxil.hlsl_plugin import DXC_LIBRARY

# Success, and what bad source and bad arguments give. After anything else DXC's memory is not to be trusted.
_ORDINARY = (0, 0x80004005, 0x80070057)
_SHOWN_BYTES = 500


class Answer(NamedTuple):
    # An HRESULT, unsigned.
    status: int
    output: bytes
    messages: bytes
    included: list[str]


class _Child:
    def __init__(self, path: str, identity: tuple[object, ...]) -> None:
        self.path, self.identity = path, identity
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "dxc_child.py"), path]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._printed)
        self._requests, self._answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._is_late = False

    def ask(self, source: bytes, arguments: Sequence[str], time_limit: float) -> Answer:
        request = marshal.dumps((os.getcwd(), source, list(arguments)))
        timer = threading.Timer(time_limit, self._give_up)
        timer.start()
        try:
            self._requests.write(request)
            self._requests.flush()
            answer = marshal.load(self._answers)
        except (EOFError, OSError):
            raise self._death(time_limit) from None
        finally:
            timer.cancel()
            timer.join()
        if isinstance(answer, str):
            raise UsageError(f"cannot use {self.path} as DXC's library: {answer}", hint=DXC_LIBRARY.install)
        return Answer(answer[0] & 0xFFFFFFFF, *answer[1:])

    def _give_up(self) -> None:
        self._is_late = True
        self.process.kill()

    def _death(self, time_limit: float) -> ShaderpipeError:
        status = self.process.wait()
        if self._is_late:
            message = f"DXC's library did not finish within {time_limit:g} seconds"
            return ShaderpipeError(message, hint="Raise `time-limit` in [dxc].")
        self._printed.seek(0)
        said = " ".join(decode_text(self._printed.read()[-_SHOWN_BYTES:]).split())
        message = f"DXC's library crashed: {external.ending(status)}" + (f" ({said})" if said else "")
        return ShaderpipeError(message, hint="This is a fault in DXC. Try another release of it.")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.close()

    def close(self) -> None:
        for file in (self._requests, self._answers, self._printed):
            with contextlib.suppress(OSError):
                file.close()


# A thread takes one out while it uses it.
_idle: list[_Child] = []


def call_library(path: str, source: bytes, arguments: Sequence[str], time_limit: float) -> Answer:
    child = _child_for(path)
    try:
        answer = child.ask(source, arguments, time_limit)
    except BaseException:
        child.stop()
        raise
    if answer.status in _ORDINARY:
        _idle.append(child)
    else:
        child.stop()
    return answer


def _child_for(path: str) -> _Child:
    status = os.stat(path)
    identity = path, status.st_ino, status.st_size, status.st_mtime_ns  # it may be replaced during `--watch`
    with contextlib.suppress(IndexError):
        while True:
            child = _idle.pop()
            if child.identity == identity and child.process.poll() is None:
                return child
            child.stop()
    return _Child(path, identity)


@atexit.register
def _stop_all() -> None:
    while _idle:
        _idle.pop().stop()


def _disown_all() -> None:
    """A forked worker must not talk to its parent's children."""
    while _idle:
        child = _idle.pop()
        child.process.returncode = 0  # not ours to wait for
        child.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
