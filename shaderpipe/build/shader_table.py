"""A manifest's [[shader]] table, and the units that it stands for: each file, entry point and permutation."""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from shaderpipe.build.plan import Recipe, Unit, file_name, input_suffixes, without_suffix
from shaderpipe.config import Table
from shaderpipe.errors import UsageError, unknown_name
from shaderpipe.files import fold_case
from shaderpipe.options import FilePath, resolve_path

_MOST_PERMUTATIONS = 1_000_000
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class ShaderTable:
    files: tuple[str, ...]
    skip: tuple[str, ...] = ()
    profile: str | None = None
    entry: str | None = None
    entries: dict[str, str] = field(default_factory=dict)
    defines: tuple[str, ...] = ()
    include_dirs: tuple[FilePath, ...] = ()
    matrix: dict[str, tuple[object, ...]] = field(default_factory=dict)
    exclude: tuple[dict[str, object], ...] = ()
    targets: tuple[str, ...] | None = None
    output: str | None = None
    platforms: tuple[str, ...] | None = None
    pack: bool = False

    def __post_init__(self) -> None:
        if self.entries and (self.entry or self.profile):
            raise ValueError("give either entries, or entry and profile")
        if not self.files or self.targets == ():
            raise ValueError(f"{'targets' if self.files else 'files'} is empty")
        if self.platforms == ():
            raise ValueError("platforms is empty")
        if self.pack and not self.matrix:
            raise ValueError("pack needs a matrix")
        count = 1
        for name, values in self.matrix.items():
            if not name.isidentifier():
                raise ValueError(f"the matrix's key {name!r} is not the name of a macro")
            if not values or not all(isinstance(value, str | int | float) for value in values):
                raise ValueError(f"matrix.{name} must list some strings, numbers or booleans")
            if self.pack and len(set(map(_spell, values))) < len(values):
                raise ValueError(f"matrix.{name} has two values that a pack could not tell apart")
            count *= len(values)
        if count > _MOST_PERMUTATIONS:
            raise ValueError(f"the matrix has {count:,} permutations; the limit is {_MOST_PERMUTATIONS:,}")


def units_of(shader: ShaderTable, recipe: Recipe, folder: str, output_dir: str, outputs: list[str]) -> Iterator[Unit]:
    """`outputs` are all the folders that the build writes."""
    if shader.pack and any(target.name == "header" for target in recipe.targets):
        raise UsageError("the target 'header' cannot be packed", hint="List the target that it holds.")
    axes = [f".{name}-{{{name}}}" for name in shader.matrix if not shader.pack]
    template = shader.output or "".join(["{path}", ".{entry}" if shader.entries else "", *axes])
    template = template.replace("\\", "/")
    variants = list(_variants(shader, recipe))
    common = set(variants[0][1]).intersection(*[words for _, words in variants])
    known = ["path", "name", *(word for word in variants[0][1] if word in common)]
    for name in _PLACEHOLDER.findall(template):
        if shader.pack and name in shader.matrix:
            raise UsageError(f"output has {{{name}}}, but a pack holds every value of that macro")
        if name not in known:
            raise unknown_name("placeholder in output:", name, known)
    literals = _PLACEHOLDER.split(template)
    suffixes = input_suffixes(recipe.config)
    for source, relative in _sources(shader, folder, outputs):
        stem = without_suffix(relative, suffixes)
        for variant, words in variants:
            filled = words | {"path": stem, "name": os.path.basename(stem)}
            name = "".join(filled[part] if index % 2 else part for index, part in enumerate(literals))
            path = os.path.normpath(os.path.join(output_dir, name))
            yield Unit(source, path, variant, is_permutation=bool(shader.matrix))


def _variants(shader: ShaderTable, recipe: Recipe) -> Iterator[tuple[Recipe, dict[str, str]]]:
    """A recipe for each entry point and permutation, with the words for its output's name."""
    points = list(_permutations(shader))
    if not points:
        raise UsageError("exclude leaves nothing of the matrix")
    fixed = tuple(define for define in recipe.defines if define.partition("=")[0] not in shader.matrix)
    for entry, profile in shader.entries.items() or [(recipe.entry, recipe.profile)]:
        matrix = tuple((name, tuple(map(_spell, values))) for name, values in shader.matrix.items())
        own = recipe._replace(entry=entry, profile=profile or None, packed=matrix if shader.pack else None)
        named = {name: value for name, value in (("entry", entry), ("profile", profile)) if value}
        for point in points:
            spelled = {name: _spell(value) for name, value in point.items()}
            defines = [f"{name}={spelled[name]}" for name, value in point.items() if value is not False]
            words = {name: file_name(value) for name, value in (named | spelled).items()}
            yield own._replace(defines=(*fixed, *defines), point=spelled), words


def _spell(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _permutations(shader: ShaderTable) -> Iterator[dict[str, object]]:
    rules = [_exclusion(rule, shader.matrix) for rule in shader.exclude]
    for values in itertools.product(*shader.matrix.values()):
        point = dict(zip(shader.matrix, values, strict=True))
        if not any(all(_spell(point[name]) in banned for name, banned in rule.items()) for rule in rules):
            yield point


def _exclusion(rule: Table, matrix: dict[str, tuple[object, ...]]) -> dict[str, list[str]]:
    """A rule that could never match is a slip, and would build what the user meant to leave out."""
    banned = {}
    for name, values in rule.items():
        if name not in matrix:
            raise unknown_name("macro in exclude:", name, matrix)
        banned[name] = [_spell(value) for value in (values if isinstance(values, list) else [values])]
        known = [_spell(value) for value in matrix[name]]
        for value in banned[name]:
            if value not in known:
                raise unknown_name(f"value of {name} in exclude:", value, known)
    return banned


def _sources(shader: ShaderTable, folder: str, outputs: list[str]) -> Iterator[tuple[str, str]]:
    """Each file's path, whole and from the manifest's folder, less any leading steps up."""
    skipped = {fold_case(path) for pattern in shader.skip for path in _matches(pattern, folder, outputs)}
    found: dict[str, str] = {}
    for pattern in shader.files:
        matches = _matches(pattern, folder, outputs)
        if not matches:
            raise UsageError(f"no file matches {pattern!r}", hint="Paths start at the manifest's folder.")
        for path in matches:
            found.setdefault(fold_case(path), path)
    relative_folders: dict[str, str] = {}
    for folded, path in found.items():
        if folded not in skipped:
            parent, name = os.path.split(path)
            if parent not in relative_folders:
                relative_folders[parent] = _relative(parent or os.curdir, folder or os.curdir)
            yield path, relative_folders[parent] + name


def _relative(path: str, start: str) -> str:
    try:
        steps = os.path.relpath(path, start)
    except ValueError:  # another drive
        steps = os.path.splitdrive(path)[1]
    return "".join(step + os.sep for step in steps.split(os.sep) if step not in ("", os.curdir, os.pardir))


def _matches(pattern: str, folder: str, outputs: list[str]) -> list[str]:
    literal = resolve_path(pattern, folder)
    if os.path.isfile(literal):
        return [literal]
    found = glob.glob(resolve_path(pattern, glob.escape(folder)), recursive=True)
    # A wildcard that leads into the output folder would take earlier outputs for inputs.
    prefixes = (fold_case(os.path.join(os.path.abspath(output), "")) for output in outputs)
    avoided = tuple(prefix for prefix in prefixes if not fold_case(os.path.abspath(literal)).startswith(prefix))
    start = os.getcwd()
    found = [path for path in found if not fold_case(os.path.normpath(os.path.join(start, path))).startswith(avoided)]
    return sorted(path for path in found if not os.path.isdir(path))
