"""The manifest: a configuration file that also has the tables [build], [platform.NAME], [[shader]] and [[link]]."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shaderpipe.build.plan import Recipe, Unit, choose_targets, file_name
from shaderpipe.build.shader_table import ShaderTable, units_of
from shaderpipe.config import Config, Table, read_toml
from shaderpipe.errors import UsageError, unknown_name
from shaderpipe.extensions import Section, Target
from shaderpipe.options import FilePath, Origin, check, check_path, instantiate, resolve_path

_LISTS = ("files", "skip", "targets", "defines", "include_dirs", "platforms")
_FOUNDATION = ("extends", "plugins")
# A plugin may have a section with one of these names, and keeps it.
_GIVING_WAY = ("platform", "link", "platforms", "pack")


@dataclass(frozen=True)
class BuildTable:
    output_dir: FilePath | None = None
    targets: tuple[str, ...] = ("spirv",)
    defines: tuple[str, ...] = ()
    include_dirs: tuple[FilePath, ...] = ()


@dataclass(frozen=True)
class PlatformTable:
    # From the build's output folder.
    output_dir: str | None = None
    targets: tuple[str, ...] | None = None
    defines: tuple[str, ...] = ()
    include_dirs: tuple[FilePath, ...] = ()

    def __post_init__(self) -> None:
        if self.targets == ():
            raise ValueError("targets is empty")


class _Platform(NamedTuple):
    table: PlatformTable
    config: Config
    folder: str


def from_manifest(
    path: str,
    output_dir: str | None,
    base: Recipe,
    settings: Mapping[str, Any],
    targets: tuple[str, ...],
    chosen: Sequence[str] = (),
) -> list[Unit]:
    """`base` lies under what the manifest says; `output_dir`, `settings` and `targets` replace it.

    `chosen` names the platforms to build, if not all.
    """
    origin = Origin(path, os.path.dirname(path))
    rest = read_toml(path)
    foundation = _founded(Config(base.config.values, base.config.plugins, (*base.config.files, path)), rest, origin)
    keys = _own_keys(("build", "shader", "platform", "link"), foundation)
    own = {key: rest.pop(key) for key in keys if key in rest}
    config = foundation.with_table(rest, origin, other_keys=keys)
    build: BuildTable = _read(BuildTable, own.get("build", {}), "build", origin)
    output_dir = output_dir or build.output_dir
    shader_tables = _tables(own, "shader", path)
    if not shader_tables:
        raise UsageError("the manifest lists no shader", file=path, hint="Add a [[shader]] table with 'files'.")
    if output_dir is None:
        raise UsageError("there is no output folder", file=path, hint="Set output-dir in [build], or give -o DIR.")
    if not build.targets:
        raise UsageError("[build]: targets is empty", file=path)
    named = dict(_platforms(own.get("platform", {}), foundation, rest, output_dir, origin))
    _check_platforms(chosen, named, path)
    platforms = named or {"": _Platform(PlatformTable(), config, output_dir)}
    outputs = [output_dir, *(platform.folder for platform in named.values())]
    units: list[Unit] = []
    # Tables that set the same keys share a configuration, and all that is worked out from it.
    configured: dict[tuple[str, str, tuple[str, ...]], tuple[Config, tuple[Target, ...]]] = {}
    for number, table in enumerate(shader_tables, 1):
        with _inside(f"[[shader]] number {number}", path):
            shader, overrides, keys = _split(ShaderTable, table, "shader", config, origin)
            for written in (*shader.files, *shader.skip, *filter(None, [shader.output])):
                check_path(written, "[[shader]]", origin)
            _check_platforms(shader.platforms or (), named, path)
            for name in dict.fromkeys(shader.platforms or platforms):
                platform = platforms[name]
                names = targets or shader.targets or platform.table.targets or build.targets
                if (asked := (name, repr(overrides), names)) not in configured:
                    own_config = platform.config.with_table(overrides, origin, other_keys=keys).with_settings(settings)
                    configured[asked] = own_config, choose_targets(own_config, names)
                recipe = Recipe(
                    *configured[asked],
                    shader.profile or base.profile,
                    shader.entry or base.entry,
                    (*build.defines, *platform.table.defines, *shader.defines, *base.defines),
                    (*base.include_dirs, *shader.include_dirs, *platform.table.include_dirs, *build.include_dirs),
                    name,
                )
                units += units_of(shader, recipe, origin.folder, platform.folder, outputs)
    _mark_permutations(units)
    _link(units, _tables(own, "link", path), origin)
    return _only(units, chosen) if chosen else units


def _founded(config: Config, table: Table, origin: Origin) -> Config:
    """`config` with what the table extends and its plugins, which are taken out of it."""
    taken = {key: table.pop(key) for key in _FOUNDATION if key in table}
    return config.with_table(taken, origin, (os.path.abspath(origin.name),))


def _own_keys(keys: Sequence[str], config: Config) -> list[str]:
    return [key for key in keys if key not in _GIVING_WAY or key not in config.registry.all(Section)]


def _tables(own: Table, key: str, path: str) -> list[Table]:
    tables = own.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{key} must be a list of tables", file=path, hint=f"Write [[{key}]], with two brackets.")
    return tables


def _platforms(
    tables: Any, foundation: Config, shared: Table, output_dir: str, origin: Origin
) -> Iterator[tuple[str, _Platform]]:
    if not isinstance(tables, dict) or not all(name and isinstance(table, dict) for name, table in tables.items()):
        raise UsageError("each platform must be a table with a name", file=origin.name, hint="Write [platform.NAME].")
    for name, table in tables.items():
        with _inside(f"[platform.{name}]", origin.name):
            # What the manifest says for all platforms lies over a preset that one extends.
            config = _founded(foundation, table, origin).with_table(shared, origin)
            platform, overrides, keys = _split(PlatformTable, table, f"platform.{name}", config, origin)
            folder = file_name(name) if platform.output_dir is None else platform.output_dir
            folder = resolve_path(check_path(folder, "output-dir", origin), output_dir)
            yield name, _Platform(platform, config.with_table(overrides, origin, other_keys=keys), folder)


def _check_platforms(names: Sequence[str], known: Collection[str], path: str) -> None:
    for name in names:
        if not known:
            raise UsageError("the manifest names no platform", file=path, hint=f"Add a table [platform.{name}].")
        if name not in known:
            raise unknown_name("platform", name, known, path)


def _mark_permutations(units: list[Unit]) -> None:
    """Those that tables or platforms make by their `defines`, and not by a matrix."""
    defines: dict[tuple[str, str | None, str | None], set[tuple[str, ...]]] = {}
    plain = [(index, unit) for index, unit in enumerate(units) if unit.recipe.profile and not unit.is_permutation]
    for _, unit in plain:
        defines.setdefault((unit.source, unit.recipe.profile, unit.recipe.entry), set()).add(unit.recipe.defines)
    for index, unit in plain:
        if len(defines[unit.source, unit.recipe.profile, unit.recipe.entry]) > 1:
            units[index] = unit._replace(is_permutation=True)


def _link(units: list[Unit], tables: list[Table], origin: Origin) -> None:
    if not tables:
        return
    from shaderpipe.build.links import LinkTable, pair

    follows: dict[int, dict[int, None]] = {}
    for number, table in enumerate(tables, 1):
        with _inside(f"[[link]] number {number}", origin.name):
            for earlier, later in pair(units, _read(LinkTable, table, "link", origin), origin.folder):
                follows.setdefault(later, {})[earlier] = None
    for index, before in follows.items():
        units[index] = units[index]._replace(follows=tuple(before))


def _only(units: list[Unit], platforms: Sequence[str]) -> list[Unit]:
    kept = [index for index, unit in enumerate(units) if unit.recipe.platform in platforms]
    moved = {old: new for new, old in enumerate(kept)}
    return [units[index]._replace(follows=tuple(moved[one] for one in units[index].follows)) for index in kept]


@contextlib.contextmanager
def _inside(table: str, path: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        error.file = error.file or path
        error.hint = f"In {table}. {error.hint}".rstrip()
        raise


def _split(kind: type, table: Table, key: str, config: Config, origin: Origin) -> tuple[Any, Table, list[str]]:
    """A table's own part, the configuration in it, and the keys that its own part may have."""
    keys = _own_keys([known.name.replace("_", "-") for known in dataclasses.fields(kind)], config)
    overrides = {name: value for name, value in table.items() if name.replace("_", "-") not in keys}
    if overrides:
        config.with_table(overrides, origin, other_keys=keys)  # a misspelt key is named before one is missed
    return _read(kind, {name: table[name] for name in table if name not in overrides}, key, origin), overrides, keys


def _read(kind: type, table: Any, key: str, origin: Origin) -> Any:
    if isinstance(table, dict):
        table = {
            name: [value] if name.replace("-", "_") in _LISTS and isinstance(value, str) else value
            for name, value in table.items()
        }
    return instantiate(kind, check(kind, table, key, origin), key)
