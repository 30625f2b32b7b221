"""Noticing that files have changed."""

import os
import stat
import time
from collections.abc import Iterable, Iterator

# File times come from a coarser clock than the process's, and a file server's may be a little ahead.
_LAG_NS = 20_000_000
_LEAD_NS = 2_000_000_000


def changed_since(path: str, moment_ns: int) -> bool:
    """Whether the file was written, replaced or removed after that moment, or a link or folder on the way to it was.

    A time far in the future is no change.
    """
    latest = time.time_ns() + _LEAD_NS
    try:
        info = os.stat(path)
        stamps = [info.st_mtime_ns, info.st_ctime_ns, *_stamps_on_the_way(path)]
    except OSError:
        return True
    return any(moment_ns - _LAG_NS <= stamp <= latest for stamp in stamps)


def _stamps_on_the_way(path: str) -> Iterator[int]:
    while path != (parent := os.path.dirname(path)):
        info = os.lstat(path)
        if stat.S_ISLNK(info.st_mode):
            yield info.st_ctime_ns
            yield from _stamps_on_the_way(os.path.join(parent, os.readlink(path)))
        elif info.st_ctime_ns > info.st_mtime_ns:  # moved here: gaining a file would have set both times
            yield info.st_ctime_ns
        path = parent


def snapshot(paths: Iterable[str]) -> dict[str, object]:
    """A value for each path, which changes when the file is saved or the folder gains or loses a name."""
    return {path: _signature(path) for path in paths}


def _signature(path: str) -> object:
    try:
        if os.path.isdir(path):
            return frozenset(name for name in os.listdir(path) if name[0] != ".")
        info = os.stat(path)
    except OSError:
        return None
    return info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino
