"""What has been done already: in this build, which is kept in memory, or in an earlier one, if there is a cache."""

from __future__ import annotations

import functools
import time
from collections import OrderedDict
from typing import TYPE_CHECKING

from shaderpipe.build.changes import any_changed
from shaderpipe.build.includes import included_names, whole_paths
from shaderpipe.build.keys import Keys
from shaderpipe.build.macros import Macros
from shaderpipe.build.task import Outcome, Task
from shaderpipe.config import Config
from shaderpipe.job import Search, Source

if TYPE_CHECKING:
    from shaderpipe.build.cache import Cache

# Beside a cache, memory need only bridge the time until an entry is written.
_BYTES_BESIDE_A_CACHE = 4 << 20
_BYTES_ALONE = 256 << 20
_BYTES_OF_AN_OUTCOME = 1000
# However large a library is, it stays while its entry points use it.
_LEAST_OUTCOMES = 16


class Results:
    def __init__(self, configs: list[Config], cache: Cache | None) -> None:
        self.cache = cache
        self.started = time.time_ns()
        self.keys = Keys(cache.tools if cache else {id(config): repr(config.plugins) for config in configs})
        self.macros = Macros(self.started)
        self._limit = _BYTES_BESIDE_A_CACHE if cache else _BYTES_ALONE
        self._size = 0
        # By its key, and its source's name unless it serves any: that name, the outcome and its size.
        self._recent: OrderedDict[tuple[str, str], tuple[str, Outcome, int]] = OrderedDict()
        self._names = functools.lru_cache(maxsize=8)(included_names)

    def get(self, key: str, name: str, family: str = "") -> Outcome | None:
        """Results of one `family`, which is no result's key, are likely to have read the same files."""
        for place in ((key, name), (key, "")):
            if place in self._recent:
                self._recent.move_to_end(place)
                stored_name, outcome, _ = self._recent[place]
                return _renamed(outcome, stored_name, name)
        found = self.cache.get(key, name, family) if self.cache else None
        return found and _renamed(found[1], found[0], name)

    def put(self, key: str, task: Task, outcome: Outcome, family: str = "") -> None:
        if outcome.errors or not outcome.cacheable:
            return
        source, names = task.source, self._names(task.source.data)
        is_placed = bool(names or outcome.dependencies or outcome.search.names or outcome.search.uses_path)
        place = key, source.name if is_placed else ""
        size = _BYTES_OF_AN_OUTCOME + sum([len(product.data) for product in outcome.products])
        if place not in self._recent:
            self._recent[place] = source.name, outcome, size
            self._size += size
        if self.cache:
            self.cache.put(key, task, outcome, names, family)
        while self._size > self._limit and len(self._recent) > _LEAST_OUTCOMES:
            if self.cache:
                self.cache.flush_if_waiting(next(iter(self._recent))[0])
            self._size -= self._recent.popitem(last=False)[1][2]

    def put_by_text(self, key: str, task: Task, outcome: Outcome, text: Outcome) -> None:
        """Unless the compiler may have read something else than the preprocessor did."""
        paths = whole_paths(text.dependencies)
        if paths == whole_paths(outcome.dependencies) and not any_changed(paths, self.started):
            self.put(key, without_text(task), outcome._replace(dependencies=(), search=Search()))

    def digests_of(self, paths: tuple[str, ...]) -> object:
        """Stands for the content of these files. Within one build, `put_by_text` sees to it that it is the same."""
        return self.cache.digests_of(paths) if self.cache else ()


def without_text(task: Task) -> Task:
    """For an outcome whose key covers all that the source and its includes gave."""
    return task._replace(source=Source(b"", task.source.name))


def _renamed(outcome: Outcome, old: str, new: str) -> Outcome:
    if old == new or not outcome.messages:
        return outcome
    lines = [new + line[len(old) :] if line.startswith(f"{old}:") else line for line in outcome.messages]
    return outcome._replace(messages=tuple(lines))
