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

__all__ = ["scratch_folder"]

NAME = r"\.shaderpipe-[0-9a-f]+\.tmp"
_ABANDONED_SECONDS = 2 * 86_400  # twice the longest time limit of a program


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A private folder among the system's temporary files, which is removed afterwards."""
    import tempfile

    with _created(tempfile.gettempdir(), is_folder=True) as (path, _):
        yield path


def replace_file(path: str, data: bytes) -> None:
    """Replace a plain file whole, or make it and its folders. Raises OSError."""
    folder = os.path.dirname(path)
    if folder and not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    with _created(folder, is_folder=False) as (temporary, lock):
        # Where locks are mandatory, only their holder may write. Closing a copy of it reports any late error.
        with open(temporary if lock is None else os.dup(lock), "wb") as file:
            file.write(data)
        _rename(temporary, path)


@functools.cache
def sweep(folder: str) -> None:
    """Remove what killed processes have left in a folder, once in this process."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder or os.curdir):
            if name.endswith(".tmp") and re.fullmatch(NAME, name):
                with contextlib.suppress(OSError):
                    _remove_abandoned(os.path.join(folder, name))


@contextlib.contextmanager
def _created(folder: str, is_folder: bool) -> Iterator[tuple[str, int | None]]:
    sweep(folder)
    while True:
        path = os.path.join(folder, f".shaderpipe-{os.urandom(8).hex()}.tmp")
        lock = None
        try:
            if is_folder:
                os.mkdir(path, 0o700)
            if sys.platform != "win32":
                import fcntl

                lock = os.open(path, os.O_RDONLY if is_folder else os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
                with contextlib.suppress(OSError):  # on a file system without locks, nothing is swept either
                    fcntl.flock(lock, fcntl.LOCK_EX)
                if not os.path.exists(path):  # swept before it was locked
                    continue
            yield path, lock
            return
        except FileNotFoundError:  # a folder can also be swept before it is opened
            if not is_folder or lock is not None or sys.platform == "win32" or not os.path.isdir(folder):
                raise
        finally:
            if os.access(path, os.F_OK):  # a file has usually been renamed
                _remove(path)
            if lock is not None:
                os.close(lock)


def _remove_abandoned(path: str) -> None:
    if sys.platform == "win32":
        if os.lstat(path).st_mtime < time.time() - _ABANDONED_SECONDS:
            _remove(path)
    else:
        import fcntl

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
