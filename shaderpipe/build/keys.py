"""What the key of each step covers: all that is known before it runs."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Mapping, Sequence

from shaderpipe.build.plan import Recipe
from shaderpipe.build.scope import Scope
from shaderpipe.build.task import Task
from shaderpipe.job import Source


class Keys:
    def __init__(self, tools: Mapping[int, str]) -> None:
        """`tools` stands for the code that each configuration runs, by the configuration's id."""
        self._tools = tools
        self._scopes: dict[tuple[int, int], Scope] = {}
        # A source's permutations and a library's entry points follow each other.
        self._content = functools.lru_cache(maxsize=8)(_content_digest)

    def scope(self, recipe: Recipe) -> Scope:
        key = id(recipe.config), id(recipe.targets)
        if key not in self._scopes:
            self._scopes[key] = Scope(recipe.config, recipe.targets)
        return self._scopes[key]

    def of_unit(self, task: Task, recipe: Recipe) -> str:
        name = task.output_name if any(target.uses_output_name for target in recipe.targets) else ""
        settings = self._tools[id(recipe.config)], self.scope(recipe).identity
        return digest(settings, task.targets, name, task.is_linked, self._source(task.source))

    def of_target(self, task: Task, recipe: Recipe, index: int, made: Sequence[tuple[tuple[str, ...], bytes]]) -> str:
        """If a compiler has `made` something of the source, only that counts."""
        source, content = task.source, [(flags, self._content(data)) for flags, data in made]
        # The names of files in debug information start at these.
        folders = source.include_dirs if recipe.config.asks_for_lines else ()
        given = (content, source.profile, source.entry, folders) if made else self._source(source)
        name = task.output_name if recipe.targets[index].uses_output_name else ""
        settings = self._tools[id(recipe.config)], self.scope(recipe).identities[index]
        return digest(settings, name, task.is_linked, given)

    def of_run(self, task: Task, recipe: Recipe, section: str) -> str:
        settings = self._tools[id(recipe.config)], sorted(recipe.config.values.get(section, {}).items())
        return digest(settings, task.compiler_flags, task.preprocesses, self._source(task.source))

    def _source(self, source: Source) -> tuple[object, ...]:
        # A format with no magic number may be told by its suffix.
        suffix = os.path.splitext(source.name)[1]
        return suffix, source.profile, source.entry, source.defines, source.include_dirs, self._content(source.data)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _content_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
