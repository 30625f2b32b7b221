"""The list of work, made and checked before any of it starts."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError
from shaderpipe.extensions import Reader, Target
from shaderpipe.files import fold_case
from shaderpipe.header import distinct_names
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.translation import content_of

_DEVICE_NAMES = {"con", "prn", "aux", "nul", *(f"{port}{digit}" for port in ("com", "lpt") for digit in range(10))}
_LONGEST_NAME = 180

# Each macro, with its values as they are spelled.
Matrix = tuple[tuple[str, tuple[str, ...]], ...]


class Recipe(NamedTuple):
    """How to translate. Many units share one."""

    config: Config
    targets: tuple[Target, ...]
    profile: str | None = None
    entry: str | None = None
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    platform: str = ""
    # The value of each macro of the matrix.
    point: Mapping[str, str] = {}
    # The whole matrix, if its permutations are packed. Their units then share a stem.
    packed: Matrix | None = None

    def is_whole_library(self) -> bool:
        """Whether a compiler would make the same of the source for any entry point."""
        return (self.profile or "").startswith("lib_")

    def source(self, path: str, data: bytes) -> Source:
        return Source(data, path, path, self.profile, self.entry, self.defines, self.include_dirs)


class Unit(NamedTuple):
    """One translation, which writes one file for each target."""

    source: str
    # The outputs' path, less their suffixes.
    stem: str
    recipe: Recipe
    # What targets call the shader, if not the last part of `stem`.
    name: str = ""
    # The indices of the units that it must link with, as the stage after them.
    follows: tuple[int, ...] = ()
    # Whether the manifest also builds its source with other macros.
    is_permutation: bool = False

    def output_name(self) -> str:
        name = self.name or os.path.basename(self.stem)
        return f"{self.recipe.platform}_{name}" if self.recipe.platform else name

    def outputs(self) -> list[str]:
        """Unless it is a library. The last of a pack's is the header that reads the others."""
        paths = [self.output(target) for target in range(len(self.recipe.targets))]
        return paths if self.recipe.packed is None else [*paths, self.stem + ".pack.h"]

    def output(self, target: int, entry: str = "") -> str:
        """A library's shaders go in a folder of their own."""
        stem = os.path.join(self.stem, file_name(entry)) if entry else self.stem
        return stem + self.recipe.targets[target].suffix + ("" if self.recipe.packed is None else ".pack")

    def describe(self) -> str:
        entry = [f"-E {self.recipe.entry}"] if self.recipe.entry else []
        platform = [f"({self.recipe.platform})"] if self.recipe.platform else []
        return " ".join([self.source, *entry, *(f"-D {define}" for define in self.recipe.defines), *platform])


class Plan:
    def __init__(self, units: list[Unit]) -> None:
        stems: dict[str, dict[str, None]] = {}
        for unit in units:
            if _names_a_symbol(unit.recipe):
                stems.setdefault(unit.recipe.platform, {})[unit.stem] = None
        names = {stem: name for group in stems.values() for stem, name in distinct_names(list(group)).items()}
        self.units = [unit._replace(name=names[unit.stem]) if unit.stem in names else unit for unit in units]
        self.configs = list({id(unit.recipe.config): unit.recipe.config for unit in units}.values())
        self._real_folders: dict[str, str] = {}
        self._inputs: set[str] = set()
        # Who writes each file: a unit, or an option such as --report.
        self._writers: dict[str, Unit | str] = {}
        self.add_inputs({*(unit.source for unit in units), *(path for one in self.configs for path in one.inputs)})
        self.linked = {one for index, unit in enumerate(units) if unit.follows for one in (index, *unit.follows)}
        # By its stem, the indices of each pack's units.
        self.packs: dict[str, list[int]] = {}
        for index, unit in enumerate(self.units):
            members = [] if unit.recipe.packed is None else self.packs.setdefault(unit.stem, [])
            if not (members and _is_same_shader(self.units[members[0]], unit)):
                for path in unit.outputs():
                    self.claim(path, unit)
            members.append(index)

    def identify(self, path: str) -> str:
        """The same for every spelling of one file, and for a link to it."""
        folder, name = os.path.split(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.join(os.path.realpath(folder), "")
        real = os.path.realpath(path) if os.path.islink(path) else self._real_folders[folder] + name
        return fold_case(real)

    def add_inputs(self, paths: Iterable[str]) -> bool:
        """Whether one of these files has been claimed."""
        identities = set(map(self.identify, paths))
        self._inputs |= identities
        return not identities.isdisjoint(self._writers)

    def claim(self, path: str, writer: Unit | str) -> None:
        identity = self.identify(path)
        if (other := self._writers.get(identity)) is writer:
            message = f"two targets of {_described(writer)} would write this file"
            raise UsageError(message, file=path, hint="They have one suffix. Build them into different folders.")
        if other is not None:
            message = f"both {_described(other)} and {_described(writer)} would write this file"
            raise UsageError(message, file=path, hint="Build only one of them, or give them different outputs.")
        if identity in self._inputs:
            self.check_not_input(path, writer)
        self._writers[identity] = writer

    def check_not_input(self, path: str, writer: Unit | str) -> None:
        if self.identify(path) in self._inputs:
            message = f"{_described(writer)} would overwrite this input"
            raise UsageError(message, file=path, hint="Choose another output folder.")


def _described(writer: Unit | str) -> str:
    return writer if isinstance(writer, str) else writer.describe()


def _is_same_shader(one: Unit, other: Unit) -> bool:
    """Whether they are two permutations from one table, which makes a matrix of its own for each entry point."""
    return one.source == other.source and one.recipe.packed is other.recipe.packed and one.recipe is not other.recipe


def _names_a_symbol(recipe: Recipe) -> bool:
    if recipe.packed is not None:
        return True
    return any(target.name == "header" for target in recipe.targets) and not recipe.config.options("header").symbol


def choose_targets(config: Config, names: Sequence[str], file: str = "") -> tuple[Target, ...]:
    """The targets with these names, checked against the configuration's passes."""
    try:
        pipeline = Pipeline(config)
        targets = tuple(config.registry.get(Target, name) for name in dict.fromkeys(names))
        for target in targets:
            pipeline.check_target(target)
            pipeline.check_target(content_of(config, target))
    except UsageError as error:
        error.file = error.file or file
        raise
    return targets


def input_suffixes(config: Config) -> tuple[str, ...]:
    suffixes = {suffix.lower() for reader in config.registry.all(Reader).values() for suffix in reader.suffixes}
    return tuple(sorted(suffixes, key=lambda suffix: (-len(suffix), suffix)))


def without_suffix(path: str, suffixes: tuple[str, ...]) -> str:
    lower = path.lower()
    for suffix in suffixes:
        if lower.endswith(suffix):
            return path[: -len(suffix)]
    return os.path.splitext(path)[0]


def from_paths(paths: Iterable[str], output_dir: str, recipe: Recipe) -> list[Unit]:
    suffixes = input_suffixes(recipe.config)
    prefix = os.path.join(output_dir, "")
    units = []
    for path in dict.fromkeys(map(os.path.normpath, paths)):
        if os.path.isdir(path):
            found = list(_walk(path, suffixes, os.path.realpath(output_dir)))
            if not found:
                hint = f"build looks for names that end in {', '.join(sorted(suffixes))}."
                raise InputError("there is no shader in this folder", file=path, hint=hint)
        else:
            found = [(path, os.path.basename(path))]
        units += [Unit(source, prefix + without_suffix(name, suffixes), recipe) for source, name in found]
    return list({(fold_case(unit.source), fold_case(unit.stem)): unit for unit in units}.values())


def _walk(root: str, suffixes: tuple[str, ...], output_dir: str) -> Iterator[tuple[str, str]]:
    """Each shader's path, whole and from `root`. Hidden files and the output folder are left out."""
    stack: list[tuple[str, str, tuple[str, ...]]] = [(root, "", (output_dir, os.path.realpath(root)))]
    while stack:
        folder, relative, avoided = stack.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted((entry.name, entry.is_dir()) for entry in listing if entry.name[0] != ".")
        except OSError as error:
            raise InputError(f"cannot list the folder: {error.strerror}", file=folder) from error
        prefix = os.path.join(folder, "")
        inner = []
        for name, is_folder in entries:
            if not is_folder:
                if name.lower().endswith(suffixes):
                    yield prefix + name, relative + name
            elif (real := os.path.realpath(prefix + name)) not in avoided:  # a link may lead back up
                inner.append((prefix + name, relative + name + os.sep, (*avoided, real)))
        stack += reversed(inner)


def file_name(text: str) -> str:
    """`text` as one part of a path that is safe on every system. Different texts give different names."""
    name = (
        text if text.isalnum() else "".join([one if one.isalnum() or one in "_-+" else _percent(one) for one in text])
    )
    if name.lower() in _DEVICE_NAMES:
        name = _percent(name[0]) + name[1:]
    if len(name.encode()) > _LONGEST_NAME:
        import hashlib

        name = f"{name[:32]}~{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    return name


def _percent(letter: str) -> str:
    return "".join(f"%{byte:02X}" for byte in letter.encode("utf-8", "surrogatepass"))
