"""The cache's files. Each appears whole or not at all, and carries a checksum, so nothing needs a lock."""

import contextlib
import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator

from shaderpipe.errors import ShaderpipeError
from shaderpipe.temporary import NAME, replace_file

FORMAT_VERSION = 1

_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n# The cache of shaderpipe. Backups may skip it.\n"
_CHECKSUM_BYTES = 32
_HOUR = 3600
# The folder may be one that the user keeps other things in: nothing but these names is ever removed.
_VERSION_NAME = re.compile(r"v\d+")
_SHARD_NAME = re.compile(r"[0-9a-f]{2}")
_FILE_NAME = re.compile(rf"[0-9a-f]{{64}}|{NAME}")


def default_folder() -> str:
    if chosen := os.environ.get("SHADERPIPE_CACHE_DIR"):
        return chosen
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Caches")
    else:
        base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(base, "shaderpipe")


class Store:
    def __init__(self, folder: str, limit: int) -> None:
        self.folder = folder
        # The first failure to write. The build goes on without the entry.
        self.trouble: OSError | None = None
        self._limit = limit
        self._root = os.path.join(folder, f"v{FORMAT_VERSION}", "")
        self._unrecorded = 0
        self._stale = time.time() - _HOUR

    def _path(self, key: str) -> str:
        return f"{self._root}{key[:2]}{os.sep}{key}"

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            with open(path, "rb", buffering=0) as file:
                used = os.fstat(file.fileno()).st_mtime
                content = file.read()
        except OSError:
            return None
        body = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(key, body):
            return None
        if used < self._stale:
            with contextlib.suppress(OSError):
                os.utime(path)
        return body

    def put(self, key: str, body: bytes) -> bool:
        try:
            replace_file(self._path(key), _checksum(key, body) + body)
        except OSError as error:
            self.trouble = self.trouble or error
            return False
        self._unrecorded += _CHECKSUM_BYTES + len(body)
        if self._unrecorded > max(self._limit // 8, 1 << 20):
            self.settle()
        return True

    def settle(self) -> None:
        """Keep to the limit. Builds add what they wrote to a tally, so that few need to list the whole cache."""
        tally = self._root + "size"
        try:
            if self._unrecorded:
                if not os.path.exists(self._root + "CACHEDIR.TAG"):
                    replace_file(self._root + "CACHEDIR.TAG", _TAG)
                with open(tally, "ab") as file:
                    file.write(b"%d\n" % self._unrecorded)
                self._unrecorded = 0
            with open(tally, "rb") as file:
                sizes = file.read().split()
            sound = len(sizes) < 1000 and all(size.isdigit() and len(size) < 20 for size in sizes)
            if not sound or sum(map(int, sizes)) > self._limit:
                replace_file(tally, b"%d\n" % self._trim())
        except FileNotFoundError:
            pass  # nothing has been stored, or another process has cleared the cache
        except OSError as error:
            self.trouble = self.trouble or error

    def _trim(self) -> int:
        """Remove the entries unused for longest, leaving room to grow. Gives the size of the rest."""
        entries = []
        for path, info in self._files():
            if not path.endswith(".tmp"):
                entries.append((info.st_mtime, info.st_size, path))
            elif info.st_mtime < self._stale:  # left by a build that was killed
                with contextlib.suppress(OSError):
                    os.unlink(path)
        total = sum(size for _, size, _ in entries)
        if total > self._limit:
            for _, size, path in sorted(entries):
                if total <= self._limit * 0.8:
                    break
                with contextlib.suppress(OSError):
                    os.unlink(path)
                    total -= size
        return total

    def clear(self) -> int:
        """Remove every entry, of any format version. Gives their number."""
        count = 0
        try:
            for path, _ in self._files():
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)
                    count += 1
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._root + "size")
        except OSError as error:
            raise ShaderpipeError(f"cannot clear the cache: {error.strerror}", file=error.filename) from error
        return count

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        for version in _children(self.folder, _VERSION_NAME):
            for shard in _children(version, _SHARD_NAME):
                for path in _children(shard, _FILE_NAME):
                    with contextlib.suppress(FileNotFoundError):
                        yield path, os.stat(path)


def _children(folder: str, pattern: re.Pattern[str]) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if pattern.fullmatch(name)]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _checksum(key: str, body: bytes) -> bytes:
    # With the key in it, an entry under the wrong name is damaged too.
    return hashlib.sha256(key.encode() + body).digest()
