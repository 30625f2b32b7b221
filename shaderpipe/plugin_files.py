"""Plugins that are files: running one so that it can import its siblings, and finding all the code that it uses.

Each folder of plugin files becomes a package of its own, and `sys.path` stays as it is. So two folders may each have
a `helper.py`, and a registry that is made again reads everything again.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from shaderpipe.errors import ShaderpipeError, UsageError
from shaderpipe.files import read_bytes

_LAZY_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d]\w*")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_numbers = itertools.count()


class Folder:
    """The package that stands for one folder, and the finder of its modules."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._package = f"shaderpipe_plugin_folder_{next(_numbers)}"
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._siblings: dict[str, bool] = {}
        spec = ModuleSpec(self._package, None, is_package=True)
        spec.submodule_search_locations = [path]
        sys.modules[self._package] = importlib.util.module_from_spec(spec)
        sys.meta_path.insert(0, self)
        PathFinder.invalidate_caches()

    def run(self, path: str) -> ModuleType:
        name = f"{self._package}.{os.path.basename(path).removesuffix('.py').replace('.', '-')}"
        if name not in sys.modules:  # an earlier plugin may have imported it
            module = sys.modules[name] = ModuleType(name)
            module.__file__, module.__package__ = path, self._package
            _Loader(name, path, self._builtins).exec_module(module)
        return sys.modules[name]

    def qualified(self, name: str) -> str:
        """The full name of a module, or of "module:function", as a file of this folder means it."""
        top = _top(name)
        if top not in self._siblings:
            self._siblings[top] = _sibling(top, self._path) is not None
        return f"{self._package}.{name}" if self._siblings[top] else name

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if level == 0 and self.qualified(name) != name:
            return builtins.__import__(name, {"__package__": self._package}, None, fromlist, 1)
        return builtins.__import__(name, globals, locals, fromlist, level)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _top(name) == self._package else None
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._builtins)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def get_code(self, name: str) -> CodeType:
        # Never a .pyc, which misses an edit that keeps the size within one second.
        return compile(read_bytes(self.path, UsageError), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


def _top(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def _places(spec: ModuleSpec | None) -> list[str]:
    if spec is None:
        return []
    return list(spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else []))


def _installed(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None


def _sibling(name: str, folder: str) -> ModuleSpec | None:
    """What `import name` finds in the folder. A sibling hides nothing that Python would find elsewhere."""
    if not name or name in sys.stdlib_module_names or (spec := PathFinder.find_spec(name, [folder])) is None:
        return None
    other = _installed(name)
    same = list(map(os.path.realpath, _places(other))) == list(map(os.path.realpath, _places(spec)))
    return spec if other is None or same else None


class Code(NamedTuple):
    # The user's own Python files, the ones that the search began at first.
    files: tuple[str, ...]
    # The top-level names of the installed libraries that they import.
    libraries: tuple[str, ...]

    def beside(self) -> dict[str, str]:
        """The files in and below the first one's folder, by their paths from there: what a copy of a plugin needs."""
        folder = os.path.join(os.path.dirname(self.files[0]), "")
        return {path.removeprefix(folder).replace(os.sep, "/"): path for path in self.files if path.startswith(folder)}


def find_code(start: Iterable[str], folder: str | None, known: Collection[str]) -> Code:
    """All that some files import, but for the standard library and the packages in `known`. A package counts whole."""
    files = list(start)
    libraries = []
    tried: set[tuple[str, bool]] = set()
    for path in files:  # which grows
        for name, is_relative in _imports(path):
            if (name, is_relative) in tried:
                continue
            tried.add((name, is_relative))
            if is_relative:
                spec = None if folder is None else PathFinder.find_spec(name, [folder])
            elif name in known or name in sys.stdlib_module_names:
                continue
            else:
                spec = (None if folder is None else _sibling(name, folder)) or _installed(name)
            places = _places(spec)
            if places and os.path.basename(os.path.dirname(places[0])) in _LIBRARY_FOLDERS:
                libraries.append(name)
            else:
                files += [file for file in _files_in(places) if file.endswith(".py") and file not in files]
    return Code(tuple(files), tuple(libraries))


def package_files(name: str) -> list[str]:
    """The files of an installed module or package, its data included."""
    return _files_in(_places(_installed(name)))


def _files_in(places: list[str]) -> list[str]:
    found = [os.path.abspath(place) for place in places if os.path.isfile(place)]
    for place in places:
        for folder, folders, names in os.walk(os.path.abspath(place)):
            folders[:] = sorted(name for name in folders if name.isidentifier() and name != "__pycache__")
            paths = (os.path.join(folder, name) for name in sorted(names) if name[0] != ".")
            found += filter(os.path.isfile, paths)
    return found


def _imports(path: str) -> Iterator[tuple[str, bool]]:
    """The first part of each name, and whether it is relative. An import that never runs counts too."""
    with contextlib.suppress(SyntaxError, ValueError, ShaderpipeError):  # it fails if it is ever imported
        for node in ast.walk(ast.parse(read_bytes(path))):
            if isinstance(node, ast.Import):
                yield from ((_top(alias.name), False) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                yield from ((_top(name), node.level > 0) for name in names)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _LAZY_NAME.fullmatch(node.value):
                yield _top(node.value), False
            elif isinstance(node, ast.Call) and node.args and isinstance(first := node.args[0], ast.Constant):
                called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
                if called in ("import_module", "__import__") and isinstance(first.value, str):
                    yield _top(first.value.lstrip(".")), first.value.startswith(".")
