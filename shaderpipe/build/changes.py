"""Noticing that files have changed."""

import os
import stat
import sys
import time
from collections.abc import Iterable

# File times come from a coarser clock than the process's, and a file server's may be a little ahead.
_LAG_NS = 20_000_000
_LEAD_NS = 2_000_000_000


class Changes:
    """Looks at each file and folder once, so it answers only for what was read before it was made."""

    def __init__(self) -> None:
        self._files: dict[str, list[int] | None] = {}
        self._ways: dict[str, list[int]] = {}

    def since(self, path: str, moment_ns: int) -> bool:
        """Whether the file was written, replaced or removed after that moment, or a link or folder on the way to it.

        A time far in the future is no change.
        """
        if path not in self._files:
            try:
                info = os.stat(path)
                self._files[path] = [info.st_mtime_ns, _change_time(path, info), *self._stamps_on_the_way(path)]
            except OSError:
                self._files[path] = None
        stamps, earliest, latest = self._files[path], moment_ns - _LAG_NS, time.time_ns() + _LEAD_NS
        return stamps is None or any([earliest <= stamp <= latest for stamp in stamps])

    def _stamps_on_the_way(self, path: str) -> list[int]:
        if path not in self._ways:
            stamps, parent = [], os.path.dirname(path)
            if path != parent:
                info = os.lstat(path)
                if stat.S_ISLNK(info.st_mode):
                    stamps = [info.st_ctime_ns, *self._stamps_on_the_way(os.path.join(parent, os.readlink(path)))]
                elif (changed := _change_time(path, info)) > info.st_mtime_ns:  # moved here: a new file sets both
                    stamps = [changed]
                stamps += self._stamps_on_the_way(parent)
            self._ways[path] = stamps
        return self._ways[path]


def any_changed(paths: Iterable[str], moment_ns: int) -> bool:
    changes = Changes()
    return any(changes.since(path, moment_ns) for path in paths)


def _change_time(path: str, info: os.stat_result) -> int:
    if sys.platform == "win32":
        from shaderpipe.windows import change_time_ns

        return change_time_ns(path)
    return info.st_ctime_ns


def snapshot(paths: Iterable[str]) -> dict[str, object]:
    """A value for each path, which changes when the file is saved or the folder gains or loses a name."""
    return {path: _signature(path) for path in paths}


def _signature(path: str) -> object:
    try:
        if os.path.isdir(path):
            return frozenset(name for name in os.listdir(path) if name[0] != ".")
        info = os.stat(path)
        return info.st_mtime_ns, _change_time(path, info), info.st_size, info.st_ino
    except OSError:
        return None
