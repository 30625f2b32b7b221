"""The content-addressed cache: what a key covers, and what an entry holds.

A task's key covers all that is known before it runs. An outcome that looked for no other file is stored under that
key, so it serves the same input at any path. One with includes takes two entries:

    key + the place               -> a listing: the includes, and the folders and names that a search may have tried
    key + the place + the state   -> the outcome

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

from shaderpipe.build.changes import changed_since
from shaderpipe.build.includes import HAS_INCLUDE, UNKNOWN, included_names, names_in_file
from shaderpipe.build.plan import Recipe
from shaderpipe.build.scope import Scope
from shaderpipe.build.store import Store
from shaderpipe.build.task import Outcome, Product, Task
from shaderpipe.build.versions import Versions
from shaderpipe.config import Config
from shaderpipe.files import tidy_path
from shaderpipe.job import Search, Source


class Cache:
    """Serves one build: it reads each include once."""

    def __init__(self, store: Store, configs: list[Config], dry_run: bool = False) -> None:
        self.store = store
        self._dry_run = dry_run
        self._started = time.time_ns()
        versions = Versions()
        self._tools = {id(config): _digest(sorted(versions.of(config).items())) for config in configs}
        # Each is read more than once, so one that is saved meanwhile may not be the one that the key stands for.
        code = [(config.registry.loaded_ns, part) for config in configs for part in config.registry.code.values()]
        self._tool_files = {(path, moment) for moment, part in code for path in part.files}
        self._tool_files.update((path, self._started) for path in versions.programs)
        self._working_folder = os.getcwd()
        self._scopes: dict[tuple[int, int], Scope] = {}
        self._file_digest = functools.lru_cache(maxsize=1 << 16)(_file_digest)
        self._file_names = functools.lru_cache(maxsize=1 << 16)(names_in_file)
        self._leads_to = functools.lru_cache(maxsize=1 << 16)(_leads_to)
        self._state = functools.lru_cache(maxsize=1024)(self._find_state)

    def scope(self, recipe: Recipe) -> Scope:
        key = id(recipe.config), id(recipe.targets)
        if key not in self._scopes:
            self._scopes[key] = Scope(recipe.config, recipe.targets)
        return self._scopes[key]

    def key(self, task: Task, recipe: Recipe) -> str:
        return self._targets_key(task, recipe, tuple(range(len(task.targets))), _source_digest(task.source))

    def group_key(self, task: Task, recipe: Recipe, group: tuple[int, ...]) -> str:
        """Of some of the targets. If the source has been compiled, only the result counts."""
        made = [(flags, hashlib.sha256(data).hexdigest()) for flags, data in task.compiled]
        source = _digest(made, task.source.profile, task.source.entry) if made else _source_digest(task.source)
        return self._targets_key(task, recipe, group, source)

    def compiler_key(self, task: Task, recipe: Recipe, section: str) -> str:
        run = task.compiler_flags, task.preprocesses
        settings = sorted(recipe.config.values.get(section, {}).items())
        return _digest(self._tools[id(recipe.config)], settings, run, _source_digest(task.source))

    def text_key(self, task: Task, recipe: Recipe, section: str, text: Outcome) -> str:
        """`compiler_key`, with the preprocessed text for the macros. The files count too: warnings quote them."""
        plain = task._replace(source=task.source._replace(defines=()))
        files = [self._file_digest(path) for path in _whole_paths(text)]
        return _digest(self.compiler_key(plain, recipe, section), text.products[0].data, files)

    def put_by_text(self, key: str, task: Task, outcome: Outcome, text: Outcome) -> None:
        """Unless the compiler may have read something else than the preprocessor did."""
        paths = _whole_paths(text)
        if paths == _whole_paths(outcome) and not any(changed_since(path, self._started) for path in paths):
            self.put(
                key,
                task._replace(source=Source(b"", task.source.name)),
                outcome._replace(dependencies=(), search=Search()),
            )

    def _targets_key(self, task: Task, recipe: Recipe, group: tuple[int, ...], source: str) -> str:
        name = task.output_name if any(recipe.targets[index].uses_output_name for index in group) else ""
        tools, settings = self._tools[id(recipe.config)], self.scope(recipe).identities[group]
        return _digest(tools, settings, [task.targets[index] for index in group], name, task.is_linked, source)

    def get(self, key: str, source: Source) -> Outcome | None:
        body = self.store.get(key)
        if body is None:
            placed = self._placed(key, source)
            listing = self.store.get(placed)
            if listing is not None:
                body = self.store.get(_digest(placed, self._state(listing).digest))
        return None if body is None else _decode(body, source.name)

    def put(self, key: str, task: Task, outcome: Outcome) -> None:
        if self._dry_run or outcome.errors or not outcome.cacheable:
            return
        source, search = task.source, outcome.search
        includes = _whole_paths(outcome)
        names = included_names(source.data).union(search.names, *map(self._file_names, includes))
        if HAS_INCLUDE in names or HAS_INCLUDE in f"{source.defines}{task.config.identity}":
            return
        if any(changed_since(path, moment) for path, moment in self._tool_files):
            return
        body = _encode(outcome._replace(dependencies=tuple(includes)), source.name)
        if not (includes or names or search.uses_path):
            self.store.put(key, body)
            return
        folders = {os.path.dirname(source.name), *source.include_dirs, *search.folders, *map(os.path.dirname, includes)}
        whole = sorted({os.path.join(self._working_folder, folder, "") for folder in folders})
        listing = json.dumps([includes, whole, sorted(names - {UNKNOWN})]).encode()
        state = self._state(listing)
        # The compiler read these itself. If one was saved meanwhile, nobody knows which content it saw.
        if not any(changed_since(path, self._started) for path in [source.name, *state.files]):
            placed = self._placed(key, source)
            self.store.put(_digest(placed, state.digest), body)
            self.store.put(placed, listing)

    def _placed(self, key: str, source: Source) -> str:
        return _digest(key, self._working_folder, source.name)

    def _find_state(self, listing: bytes) -> _State:
        includes, folders, written = json.loads(listing)
        # A name that a macro made, or that another language wrote, shows only in the path that it led to.
        names = sorted({*written, *(name for folder in folders for name in _names_from(folder, includes))})
        # Not normalised: through a link, a step up leads elsewhere than it seems to.
        tried = (os.path.join(folder, name) for folder in folders for name in names)
        found = {path: real for path in tried if (real := self._leads_to(path))}
        digest = _digest(listing, [self._file_digest(path) for path in includes], found)
        return _State(digest, tuple(dict.fromkeys([*includes, *found])))


class _State(NamedTuple):
    digest: str
    files: tuple[str, ...]


def _leads_to(path: str) -> str:
    return os.path.realpath(path) if os.path.isfile(path) and os.access(path, os.R_OK) else ""


def _names_from(folder: str, paths: list[str]) -> Iterator[str]:
    for path in paths:
        with contextlib.suppress(ValueError):  # another drive
            yield os.path.relpath(path, folder)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _whole_paths(outcome: Outcome) -> list[str]:
    return [os.path.abspath(tidy_path(path)) for path in outcome.dependencies]


def _source_digest(source: Source) -> str:
    # A format with no magic number may be told by its suffix.
    known = os.path.splitext(source.name)[1], source.profile, source.entry, source.defines, source.include_dirs
    return _digest(known, hashlib.sha256(source.data).hexdigest())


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
    sizes = [(product.entry, product.target, len(product.data)) for product in outcome.products]
    lists = outcome.dependencies, outcome.messages, outcome.search.folders, outcome.verdicts, outcome.linkages
    head = json.dumps([name, sizes, *lists])
    return b"".join([head.encode(), b"\n", *(product.data for product in outcome.products)])


def _decode(body: bytes, name: str) -> Outcome:
    start = body.index(b"\n") + 1
    stored_name, sizes, dependencies, messages, folders, verdicts, linkages = json.loads(body[:start].decode())
    products = []
    for entry, target, size in sizes:
        products.append(Product(entry, target, body[start : start + size]))
        start += size
    renamed = [name + line[len(stored_name) :] if line.startswith(f"{stored_name}:") else line for line in messages]
    search = Search(tuple(folders))
    outcome = Outcome(tuple(products), tuple(dependencies), tuple(renamed), search=search, verdicts=tuple(verdicts))
    return outcome._replace(linkages=tuple(linkages))
