"""Calls a user's library in a child process that is kept for the next call, so a crash or a hang costs one shader."""

import atexit
import contextlib
import marshal
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, NamedTuple, cast

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import ShaderpipeError, UsageError
from shaderpipe.files import decode_text

__all__ = ["Library"]

_SERVER = os.path.join(os.path.dirname(__file__), "library_child.py")
_SHOWN_BYTES = 500


class Library(NamedTuple):
    # Whose it is, for messages.
    maker: str
    # The table of the configuration that has its `library` and `time-limit`.
    section: str
    # The path of a module that imports only Python's own. Its `connect(path)` loads the library and gives the function
    # that takes a request's items. Requests and answers are tuples that `marshal` can write.
    adapter: str
    install: str

    def locate(self, config: Config) -> str | None:
        path: str | None = config.options(self.section).library
        if path is not None and not os.path.isfile(path):
            raise UsageError(f"{self.maker}'s library is not at {path}", hint=self.install)
        return path and os.path.abspath(path)

    def call(self, config: Config, request: tuple[Any, ...], is_sound: Callable[[Any], bool] = bool) -> Any:
        """`is_sound(answer)` says whether the library's memory is still to be trusted."""
        child = _child_for(self, cast(str, self.locate(config)))
        try:
            answer = child.ask(request, config.options(self.section).time_limit)
        except BaseException:
            child.stop()
            raise
        if is_sound(answer):
            _idle.setdefault(self, []).append(child)
        else:
            child.stop()
        return answer


class _Child:
    def __init__(self, library: Library, path: str, identity: tuple[object, ...]) -> None:
        self.library, self.path, self.identity = library, path, identity
        import tempfile  # slow to import, and a build that names no library needs none

        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-I", "-S", _SERVER, library.adapter, path]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._printed)
        self._requests, self._answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.is_late = False
        # Each call's time limit, and None when it has ended. A timer's thread for each would cost as much as the call.
        self._limits: queue.SimpleQueue[float | None] = queue.SimpleQueue()
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, request: tuple[Any, ...], time_limit: float) -> Any:
        self._limits.put(time_limit)
        try:
            self._requests.write(marshal.dumps(request))
            self._requests.flush()
            answer = marshal.load(self._answers)
        except (EOFError, OSError):
            raise self._death(time_limit) from None
        finally:
            self._limits.put(None)
        if isinstance(answer, str):
            message = f"cannot use {self.path} as {self.library.maker}'s library: {answer}"
            raise UsageError(message, hint=self.library.install)
        return answer

    def _watch(self) -> None:
        try:
            while (limit := self._limits.get()) is not None:
                self._limits.get(timeout=limit)
        except queue.Empty:
            self.is_late = True
            self.process.kill()

    def _death(self, time_limit: float) -> ShaderpipeError:
        status, maker = self.process.wait(), self.library.maker
        if self.is_late:
            message = f"{maker}'s library did not finish within {time_limit:g} seconds"
            return ShaderpipeError(message, hint=f"Raise `time-limit` in [{self.library.section}].")
        self._printed.seek(0)
        said = " ".join(decode_text(self._printed.read()[-_SHOWN_BYTES:]).split())
        message = f"{maker}'s library crashed: {external.ending(status)}" + (f" ({said})" if said else "")
        return ShaderpipeError(message, hint=f"This is a fault in {maker}. Try another release of it.")

    def stop(self) -> None:
        self._limits.put(None)
        self.process.kill()
        self.process.wait()
        self.close()

    def close(self) -> None:
        for file in (self._requests, self._answers, self._printed):
            with contextlib.suppress(OSError):
                file.close()


# A thread takes one out while it uses it.
_idle: dict[Library, list[_Child]] = {}


def _child_for(library: Library, path: str) -> _Child:
    status = os.stat(path)
    identity = path, status.st_ino, status.st_size, status.st_mtime_ns  # it may be replaced during `--watch`
    with contextlib.suppress(IndexError):
        while True:
            child = _idle.get(library, []).pop()
            if child.identity == identity and not child.is_late and child.process.poll() is None:
                return child
            child.stop()
    return _Child(library, path, identity)


@atexit.register
def _stop_all() -> None:
    while _idle:
        for child in _idle.popitem()[1]:
            child.stop()


def _disown_all() -> None:
    """A forked worker must not talk to its parent's children."""
    while _idle:
        for child in _idle.popitem()[1]:
            child.process.returncode = 0  # not ours to wait for
            child.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
