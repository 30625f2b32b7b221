"""The versions of everything that takes part in a translation."""

import hashlib
import os
import re
from collections.abc import Iterable

from shaderpipe import __version__
from shaderpipe.config import Config
from shaderpipe.errors import ShaderpipeError
from shaderpipe.extensions import Program
from shaderpipe.files import read_bytes
from shaderpipe.plugin_files import Code, find_code, package_files

PROGRAM = "program "
_PROBE_SECONDS = 20
_SHARED_LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib|dll)$", re.IGNORECASE)


class Versions:
    """Code counts by its content as well as its number: a plugin under development keeps one number."""

    def __init__(self) -> None:
        # By path, each program that was asked for.
        self.programs: dict[str, str] = {}
        self._packages: dict[str, str] = {}
        self._libraries: dict[str, str] = {}

    def of(self, config: Config) -> dict[str, str]:
        registry = config.registry
        found = {"shaderpipe": __version__, "structurizer": self._package("structurizer", None)}
        for name, package in registry.packages.items():
            distribution = registry.distributions[name]
            # Ours import no library that decides an output's bytes.
            known = None if distribution.partition("-")[0] == "shaderpipe" else {*registry.packages.values()}
            found[f"plugin {name}"] = f"{distribution} ({self._package(package, known)})"
        for number, code in enumerate(registry.code.values(), 1):
            found[f"plugin file {number}"] = self._code(code)
        for name, program in registry.all(Program).items():
            try:
                path = registry.call(program, program.locate, config)
            except ShaderpipeError:
                continue  # a job that needs the program reports this
            if path:
                found[PROGRAM + name] = self._program(path)
        return found

    def _package(self, name: str, known: set[str] | None) -> str:
        """With `known`, also whatever else it imports."""
        if name not in self._packages:
            files = [path for path in package_files(name) if not _follows_from_others(path)]
            parts = [*map(os.fsencode, map(os.path.basename, files)), *map(read_bytes, files)]
            if known is not None:
                sources = [path for path in files if path.endswith(".py")]
                parts.append(self._code(find_code(sources, None, {"structurizer", *known})).encode())
            self._packages[name] = _digest(parts)
        return self._packages[name]

    def _code(self, code: Code) -> str:
        for name in code.libraries:
            if name not in self._libraries:
                self._libraries[name] = _digest(read_bytes(path) for path in package_files(name) if path[-3:] == ".py")
        names = [os.fsencode(os.path.basename(path)) for path in code.files[1:]]
        libraries = [self._libraries[name].encode() for name in code.libraries]
        return _digest([*map(read_bytes, code.files), *names, *libraries])

    def _program(self, path: str) -> str:
        if path not in self.programs:
            self.programs[path] = _program_version(path)
        return self.programs[path]


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little") + part)
    return digest.hexdigest()[:16]


def _follows_from_others(path: str) -> bool:
    """A module compiled from the source beside it, or a preset, whose values count. Not every install has these."""
    folder, name = os.path.split(path)
    if name.endswith((".so", ".pyd")):
        return os.path.isfile(os.path.join(folder, name.partition(".")[0] + ".py"))
    return folder.endswith(os.path.join("shaderpipe", "presets"))


def _program_version(path: str) -> str:
    """The file, and its answer to --version, since the code that matters may lie in a library that it loads."""
    import subprocess

    try:
        with open(path, "rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return "unreadable"
    if _SHARED_LIBRARY.search(path):  # which cannot be run
        return _digest([content])
    try:
        answer = subprocess.run([path, "--version"], input=b"", capture_output=True, timeout=_PROBE_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = b""
    return _digest([content, answer])
