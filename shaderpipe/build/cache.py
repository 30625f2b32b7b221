"""The content-addressed cache: what an entry holds, and how it knows that its includes are as they were.

A key covers all that is known before its task runs. An outcome that looked for no other file is stored under that
key, so it serves the same input at any path. One with includes takes two entries:

    key + the place               -> a listing: the includes, and the folders and names that a search may have tried
    key + the place + the state   -> the outcome

Permutations mostly have one listing. The first is stored under their family's key, and only others under their own.

The place is the source's path and the working folder. The state is the content of each include, and the file that
each name leads to from each folder. That is more than any compiler tries, so its order of search need not be known.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from shaderpipe.build.changes import Changes
from shaderpipe.build.includes import HAS_INCLUDE, UNKNOWN, names_in_file, whole_paths
from shaderpipe.build.keys import digest
from shaderpipe.build.store import Store
from shaderpipe.build.task import Outcome, Product, Task
from shaderpipe.build.versions import Versions
from shaderpipe.config import Config
from shaderpipe.job import Search

# Entries are written in batches, so that one look at a file vouches for all those that read it.
_WAITING_SECONDS = 0.25


class _State(NamedTuple):
    digest: str
    files: tuple[str, ...]


class _Entry(NamedTuple):
    body: bytes
    # Empty if it serves any path.
    listing: bytes
    family: str


class Cache:
    """Serves one build: it reads each include once."""

    def __init__(self, store: Store, configs: list[Config]) -> None:
        self.store = store
        self._started = time.time_ns()
        versions = Versions()
        # Stands for the code that each configuration runs, by the configuration's id.
        self.tools = {id(config): digest(sorted(versions.of(config).items())) for config in configs}
        # Each is read more than once, so one that is saved meanwhile may not be the one that the key stands for.
        code = [(config.registry.loaded_ns, part) for config in configs for part in config.registry.code.values()]
        self._tool_files = {(path, moment) for moment, part in code for path in part.files}
        self._tool_files.update((path, self._started) for path in versions.programs)
        self._working_folder = os.getcwd()
        # By their keys and their sources' names.
        self._waiting: dict[str, dict[str, _Entry]] = {}
        self._flushed = time.monotonic()
        self._usual: dict[tuple[str, str], bytes | None] = {}
        self._file_digest = functools.lru_cache(maxsize=1 << 16)(_file_digest)
        self._file_names = functools.lru_cache(maxsize=1 << 16)(names_in_file)
        self._leads_to = functools.lru_cache(maxsize=1 << 16)(_leads_to)
        self._whole_paths = functools.lru_cache(maxsize=1024)(whole_paths)
        self._listing = functools.lru_cache(maxsize=1024)(self._make_listing)
        self._state = functools.lru_cache(maxsize=1024)(self._find_state)

    def digests_of(self, paths: tuple[str, ...]) -> list[str]:
        return [self._file_digest(path) for path in self._whole_paths(paths)]

    def get(self, key: str, name: str, family: str) -> tuple[str, Outcome] | None:
        """The name of the source that it came from, and the outcome."""
        body = self.store.get(key)
        if body is None:
            placed = self._placed(key, name)
            body = self._by_listing(placed, self._usual_listing(family, name))
            body = body or self._by_listing(placed, self.store.get(placed))
        return None if body is None else _decode(body)

    def put(self, key: str, task: Task, outcome: Outcome, named: frozenset[str], family: str) -> None:
        """`named` is what the source's text may include."""
        source, search = task.source, outcome.search
        includes = self._whole_paths(outcome.dependencies)
        listing: bytes | None = b""
        if includes or named or search.names or search.uses_path:
            folders = (os.path.dirname(source.name), *source.include_dirs, *search.folders)
            listing = self._listing(includes, folders, named.union(search.names))
        if listing is not None and HAS_INCLUDE not in f"{source.defines}{task.config.identity}":
            body = _encode(outcome._replace(dependencies=includes), source.name)
            self._waiting.setdefault(key, {})[source.name] = _Entry(body, listing, family)
        if time.monotonic() - self._flushed > _WAITING_SECONDS:
            self.flush()

    def flush_if_waiting(self, key: str) -> None:
        if key in self._waiting:
            self.flush()

    def flush(self) -> None:
        entries = [(key, name, entry) for key, own in self._waiting.items() for name, entry in own.items()]
        self._waiting, self._flushed = {}, time.monotonic()
        # Every file is read before any is found unchanged.
        states = {entry.listing: self._state(entry.listing) for _, _, entry in entries if entry.listing}
        changes = Changes()
        if not entries or any(changes.since(path, moment) for path, moment in self._tool_files):
            return
        for key, name, (body, listing, family) in entries:
            if not listing:
                self.store.put(key, body)
            # The compiler read these itself. If one was saved meanwhile, nobody knows which content it saw.
            elif not any([changes.since(path, self._started) for path in (name, *states[listing].files)]):
                placed = self._placed(key, name)
                self.store.put(digest(placed, states[listing].digest), body)
                if family and self._usual_listing(family, name) is None:
                    self.store.put(self._placed(family, name), listing)
                    self._usual[family, name] = listing
                if listing != self._usual_listing(family, name):
                    self.store.put(placed, listing)

    def close(self) -> None:
        self.flush()
        self.store.settle()

    def _placed(self, key: str, name: str) -> str:
        return digest(key, self._working_folder, name)

    def _by_listing(self, placed: str, listing: bytes | None) -> bytes | None:
        return listing and self.store.get(digest(placed, self._state(listing).digest))

    def _usual_listing(self, family: str, name: str) -> bytes | None:
        if family and (family, name) not in self._usual:
            self._usual[family, name] = self.store.get(self._placed(family, name))
        return self._usual.get((family, name))

    def _make_listing(self, includes: tuple[str, ...], folders: tuple[str, ...], named: frozenset[str]) -> bytes | None:
        """None if the result could change while all that it lists stays the same."""
        names = named.union(*map(self._file_names, includes))
        searched = {*folders, *map(os.path.dirname, includes)}
        whole = sorted({os.path.join(self._working_folder, folder, "") for folder in searched})
        return None if HAS_INCLUDE in names else json.dumps([includes, whole, sorted(names - {UNKNOWN})]).encode()

    def _find_state(self, listing: bytes) -> _State:
        includes, folders, written = json.loads(listing)
        # A name that a macro made, or that another language wrote, shows only in the path that it led to.
        names = sorted({*written, *(name for folder in folders for name in _names_from(folder, includes))})
        # Not normalised: through a link, a step up leads elsewhere than it seems to.
        tried = (os.path.join(folder, name) for folder in folders for name in names)
        found = {path: real for path in tried if (real := self._leads_to(path))}
        state = digest(listing, [self._file_digest(path) for path in includes], found)
        return _State(state, tuple(dict.fromkeys([*includes, *found])))


def _leads_to(path: str) -> str:
    return os.path.realpath(path) if os.path.isfile(path) and os.access(path, os.R_OK) else ""


def _names_from(folder: str, paths: list[str]) -> Iterator[str]:
    for path in paths:
        with contextlib.suppress(ValueError):  # another drive
            yield os.path.relpath(path, folder)


def _file_digest(path: str) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _encode(outcome: Outcome, name: str) -> bytes:
    """A line of JSON, then the products."""
    sizes = [(one.entry, one.target, len(one.data), one.reflected) for one in outcome.products]
    lists = outcome.dependencies, outcome.messages, outcome.search.folders, outcome.verdicts, outcome.linkages
    head = json.dumps([name, sizes, *lists])
    return b"".join([head.encode(), b"\n", *(product.data for product in outcome.products)])


def _decode(body: bytes) -> tuple[str, Outcome]:
    start = body.index(b"\n") + 1
    name, sizes, dependencies, messages, folders, verdicts, linkages = json.loads(body[:start].decode())
    products = []
    for entry, target, size, reflected in sizes:
        products.append(Product(entry, target, body[start : start + size], (), reflected))
        start += size
    lists = tuple(products), tuple(dependencies), tuple(messages)
    return name, Outcome(*lists, search=Search(tuple(folders)), verdicts=tuple(verdicts), linkages=tuple(linkages))
