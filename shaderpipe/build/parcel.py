"""A task with every file that it may read, for a worker that shares no disk with the build."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import re
from typing import NamedTuple

from shaderpipe.build.includes import UNKNOWN, included_names
from shaderpipe.build.task import Outcome, Task
from shaderpipe.config import Config
from shaderpipe.errors import ShaderpipeError
from shaderpipe.files import read_bytes
from shaderpipe.temporary import replace_file, scratch_folder

_MOST_FILES = 2000

# A plugin file, then the siblings that it imports: each one's path from their folder, and its content.
Plugin = tuple[tuple[str, bytes], ...]


class Parcel(NamedTuple):
    task: Task
    # The source and its possible includes, by their absolute paths on the build's machine. Empty if it has none.
    files: dict[str, bytes]
    # The source's path, then the include folders, made absolute.
    places: tuple[str, ...]
    plugins: tuple[Plugin, ...]

    def run(self) -> Outcome | None:
        """The outcome, or None if it may differ from what the build's own machine would give."""
        task = self.task._replace(config=unpack_config(self.task.config, self.plugins))
        if self.files:
            with scratch_folder() as root:
                return self._run_in(os.path.realpath(root), task)
        outcome = task._replace(source=task.source._replace(path=None, include_dirs=())).run()
        return None if outcome.errors or outcome.dependencies or outcome.search.uses_path else outcome

    def _run_in(self, root: str, task: Task) -> Outcome | None:
        originals = {_mirror(root, path): path for path in self.files}
        path, *folders = (_mirror(root, place) for place in self.places)
        for copy, original in originals.items():
            replace_file(copy, self.files[original])
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        source = task.source._replace(path=path, include_dirs=tuple(folders))
        before = task.before._replace(dependencies=tuple(_mirror(root, one) for one in task.before.dependencies))
        outcome = task._replace(source=source, before=before).run()
        read = [os.path.abspath(dependency) for dependency in outcome.dependencies]
        # An error or a warning that names a copy would mean nothing to the user.
        if outcome.errors or not originals.keys() >= set(read) or any(root in line for line in outcome.messages):
            return None
        folders = [folder for folder in outcome.search.folders if root not in folder]
        search = outcome.search._replace(folders=tuple(folders))
        located = outcome._replace(dependencies=tuple(originals[copy] for copy in read), search=search)
        return None if search.uses_path else located


def _mirror(root: str, path: str) -> str:
    return os.path.join(root, *(part for part in re.split(r"[\\/:]", path) if part))


@functools.cache
def _plugin_folder() -> str:
    lasting = contextlib.ExitStack()
    atexit.register(lasting.close)
    return lasting.enter_context(scratch_folder())


def unpack_config(config: Config, plugins: tuple[Plugin, ...]) -> Config:
    """The configuration, with its plugin files taken from these bytes."""
    paths = []
    for files in plugins:
        folder = os.path.join(_plugin_folder(), hashlib.sha256(repr(files).encode()).hexdigest())
        for name, code in files:
            if not os.path.exists(os.path.join(folder, name)):
                replace_file(os.path.join(folder, name), code)
        paths.append(os.path.join(folder, files[0][0]))
    return Config(config.values, tuple(paths), config.files)


class Packer:
    def __init__(self) -> None:
        self._read = functools.lru_cache(maxsize=1024)(read_bytes)
        self._names = functools.lru_cache(maxsize=1024)(included_names)

    def plugins(self, config: Config) -> tuple[Plugin, ...]:
        return tuple(
            tuple((name, self._read(path)) for name, path in code.beside().items())
            for code in config.registry.code.values()
        )

    def pack(self, task: Task) -> Parcel | None:
        """None if the task's includes cannot be found by reading its text."""
        source = task.source
        places = tuple(os.path.abspath(path) for path in (source.name, *source.include_dirs))
        try:
            files = self._gather(places, source.data)
        except ShaderpipeError:
            return None
        before = task.before._replace(dependencies=tuple(map(os.path.abspath, task.before.dependencies)))
        return None if files is None else Parcel(task._replace(before=before), files, places, self.plugins(task.config))

    def _gather(self, places: tuple[str, ...], data: bytes) -> dict[str, bytes] | None:
        """Every file that any #include could name from any folder searched, whatever the #ifs around it."""
        files = {places[0]: data}
        tried: set[tuple[str, str]] = set()
        while True:
            names = {name for content in files.values() for name in self._names(content)}
            if any(name == UNKNOWN or os.path.isabs(name) for name in names):
                return None
            folders = {*places[1:], *(os.path.dirname(path) for path in files)}
            untried = {(folder, name) for folder in folders for name in names} - tried
            if not untried:
                return files if names else {}
            tried |= untried
            for folder, name in untried:
                path = os.path.join(folder, name)
                if os.path.isfile(path):
                    plain = os.path.normpath(path)
                    # Through a link, a step up leads elsewhere than it would among the copies, or round for ever.
                    if os.path.realpath(path) != os.path.realpath(plain) or len(files) > _MOST_FILES:
                        return None
                    files.setdefault(plain, self._read(plain))
