"""Temporary files and folders. A killed process cannot remove its own, so the next one to use that place does.

Each is locked while it is in use, and a lock ends with its process. Windows has no such lock, and goes by age.
"""

import contextlib
import functools
import os
import re
import sys
import time
from collections.abc import Iterator

if sys.platform != "win32":
    import fcntl

__all__ = ["scratch_folder"]

NAME = r"\.shaderpipe-[0-9a-f]+\.tmp"
_ABANDONED_SECONDS = 2 * 86_400  # twice the longest time limit of a program
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_NOT_OPEN = -1


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A private folder among the system's temporary files, which is removed afterwards."""
    import tempfile

    path, descriptor = _create(tempfile.gettempdir(), is_folder=True)
    try:
        yield path
    finally:
        _remove(path)
        _close(descriptor)


def replace_file(path: str, data: bytes) -> None:
    """Replace a plain file whole, or make it and its folders. Raises OSError."""
    folder = os.path.dirname(path)
    try:
        temporary, descriptor = _create(folder, is_folder=False)
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
        temporary, descriptor = _create(folder, is_folder=False)
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        # Closing reports any late error. A copy keeps the lock, where an open file can be renamed.
        written, descriptor = descriptor, _NOT_OPEN if sys.platform == "win32" else os.dup(descriptor)
        os.close(written)
        _rename(temporary, path)
    except BaseException:
        descriptor = _close(descriptor)
        _remove(temporary)
        raise
    finally:
        _close(descriptor)


@functools.cache
def sweep(folder: str) -> None:
    """Remove what killed processes have left in a folder, once in this process."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder or os.curdir):
            if name.endswith(".tmp") and re.fullmatch(NAME, name):
                with contextlib.suppress(OSError):
                    _remove_abandoned(os.path.join(folder, name))


def _create(folder: str, is_folder: bool) -> tuple[str, int]:
    """Its path, and the descriptor that holds its lock."""
    sweep(folder)
    while True:
        path = os.path.join(folder, f".shaderpipe-{os.urandom(8).hex()}.tmp")
        if is_folder:
            os.mkdir(path, 0o700)
        if sys.platform == "win32":
            return path, _NOT_OPEN if is_folder else os.open(path, _NEW_FILE | os.O_BINARY, 0o666)
        try:
            descriptor = os.open(path, os.O_RDONLY if is_folder else _NEW_FILE, 0o666)
        except FileNotFoundError:
            if is_folder:  # swept before it was opened
                continue
            raise
        with contextlib.suppress(OSError):  # on a file system without locks, nothing is swept either
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.access(path, os.F_OK):  # else it was swept before it was locked
            return path, descriptor
        os.close(descriptor)


def _close(descriptor: int) -> int:
    if descriptor != _NOT_OPEN:
        os.close(descriptor)
    return _NOT_OPEN


def _remove_abandoned(path: str) -> None:
    if sys.platform == "win32":
        if os.lstat(path).st_mtime < time.time() - _ABANDONED_SECONDS:
            _remove(path)
    else:
        lock = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _remove(path)
        finally:
            os.close(lock)


def _remove(path: str) -> None:
    if os.path.isdir(path):
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(OSError):
            os.unlink(path)


def _rename(source: str, destination: str) -> None:
    # Windows refuses while anyone has either file open, as a virus scanner or another build briefly does.
    for delay in (0.01, 0.05, 0.25, 1) if os.name == "nt" else ():
        try:
            return os.replace(source, destination)
        except PermissionError:
            time.sleep(delay)
    return os.replace(source, destination)
