"""The configuration: the preset `default`, then a file or preset, then overrides."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shaderpipe.errors import UsageError, unknown_name
from shaderpipe.extensions import Pass, Section
from shaderpipe.files import read_text
from shaderpipe.options import (
    FilePath,
    Origin,
    Untyped,
    check,
    check_path,
    instantiate,
    is_dataclass,
    merge,
    resolve_path,
)
from shaderpipe.registry import Registry, get_registry

__all__ = ["Config", "parse_settings"]

Table = dict[str, Any]

# What default.toml says, so that a start without a configuration imports no TOML parser.
_DEFAULT_PASSES = [
    "phi-to-variable", "lower-switch", "structurize", "absorb-interposers",
    "group-arrays", "split-arrays", "join-stores", "mark-unroll",
    "rebuild-matrices", "vectorize", "share-values",
    "emit",
]  # fmt: skip
DEFAULT_PRESET = {"pipeline": {"passes": _DEFAULT_PASSES}}


class Config:
    """An immutable, checked configuration. It is plain data, so it can be pickled for a worker."""

    def __init__(self, values: dict[str, Table], plugins: tuple[str, ...], files: tuple[str, ...]) -> None:
        # The keys that were set, by pass or section.
        self.values = values
        self.plugins = plugins
        # The user's files that it was read from, plugins included.
        self.files = files
        self._options: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Config, (self.values, self.plugins, self.files)

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str] | None = None,
        passes: Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Config:
        """`config` is a file or a preset's name; `settings` maps keys such as "structurize.algorithm" to values."""
        loaded = cls({}, (), ())._with_layers([_meaning_ours(DEFAULT_PRESET, get_registry())], Origin())
        if config is not None:
            loaded = loaded._with_file(os.fspath(config), "", ())
        if passes is not None:
            loaded = loaded.with_settings({"pipeline.passes": passes})
        return loaded.with_settings(settings or {})

    @property
    def registry(self) -> Registry:
        return get_registry(self.plugins)

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        """`files`, and the user's modules that the plugin files import."""
        return tuple(
            dict.fromkeys([*self.files, *(file for code in self.registry.code.values() for file in code.files)])
        )

    @functools.cached_property
    def identity(self) -> str:
        """Equal for configurations that set the same keys to the same values, in whatever order."""
        return repr(_ordered(self.values))

    @property
    def passes(self) -> tuple[str, ...]:
        names: tuple[str, ...] = self.options("pipeline").passes
        return names

    @functools.cached_property
    def asks_for_lines(self) -> bool:
        """Whether the output is to have source locations, and so the source's name."""
        registry = self.registry
        steps = [step for name, step in registry.all(Pass).items() if name in self.passes or name in self.values]
        return any(registry.call(step, step.wants_lines, self.options(step.name)) for step in steps if step.wants_lines)

    def options(self, name: str) -> Any:
        """The options dataclass of a pass or a section, filled in; None for a pass that takes none."""
        if name not in self._options:
            kind = self._options_class(name, "")
            self._options[name] = kind and instantiate(kind, self.values.get(name, {}), name)
        return self._options[name]

    def built_in_options(self, section: str) -> Any:
        """Those of shaderpipe's own section, even if a plugin has taken its name."""
        return self.options(self.registry.built_in(Section, section).name)

    def with_settings(self, settings: Mapping[str, Any]) -> Config:
        layers = []
        for key, value in settings.items():
            name, *path = key.removeprefix("pass.").split(".")
            if not path:
                raise UsageError(
                    f"{key!r} names no key", hint="Write PASS.KEY=VALUE, as in structurize.algorithm=ladder."
                )
            for part in reversed(path):
                value = {part: value}
            layers.append({name: value})
        return self._with_layers(layers, Origin()) if layers else self

    def with_table(
        self, table: Table, origin: Origin, chain: tuple[str, ...] = (), other_keys: Iterable[str] = ()
    ) -> Config:
        """This configuration, overlaid with the content of a TOML file, from which `other_keys` were taken out."""
        rest = dict(table)
        config = self
        if "extends" in rest:
            base = check_path(check(str, rest.pop("extends"), "extends", origin), "extends", origin)
            config = config._with_file(base, origin.folder, chain)
        named = check(tuple[FilePath, ...], rest.pop("plugins", ()), "plugins", origin)
        plugins = tuple(path for path in map(os.path.abspath, named) if path not in config.plugins)
        if plugins:
            config = config._with_plugins(plugins)
        passes = rest.pop("pass", {})
        if not isinstance(passes, dict):
            raise UsageError("pass must be a table, as in [pass.structurize]", file=origin.name)
        for name in passes:
            config.registry.get(Pass, name, origin.name)
        sections = config.registry.all(Section)
        for name in rest:
            if name not in sections:
                known = [*sections, "extends", "plugins", *(f"pass.{known}" for known in config.registry.all(Pass))]
                raise unknown_name("key", name, [*known, *other_keys], origin.name)
        return config._with_layers([passes | rest], origin)

    def _with_file(self, name: str, folder: str, chain: tuple[str, ...]) -> Config:
        presets = preset_paths()
        named_in = chain[-1] if chain else ""
        path = presets.get(name) or resolve_path(name, folder)
        if name not in presets and not os.path.isfile(path) and os.path.basename(name) == name and "." not in name:
            raise unknown_name("preset", name, presets, named_in)
        if os.path.abspath(path) in chain:
            raise UsageError("the configuration extends itself", file=path)
        files = self.files if name in presets else (*self.files, path)
        origin = Origin(path, os.path.dirname(path))
        table = _meaning_ours(read_toml(path), self.registry) if name in presets else read_toml(path)
        return Config(self.values, self.plugins, files).with_table(table, origin, (*chain, os.path.abspath(path)))

    def _with_plugins(self, plugins: tuple[str, ...]) -> Config:
        """What has been said of shaderpipe's passes and sections still holds, even if a plugin takes their names."""
        before, after = self.registry, get_registry(self.plugins + plugins)

        def renamed(item: Pass | Section) -> str:
            return after.built_in(type(item), item.name).name if before.is_built_in(item) else item.name

        owners = before.all(Pass) | before.all(Section)
        values = {renamed(owners[name]): table for name, table in self.values.items()}
        passes = tuple(renamed(before.get(Pass, name)) for name in self.passes)
        return Config(merge(values, {"pipeline": {"passes": passes}}), after.files, self.files + plugins)

    def _with_layers(self, layers: list[Table], origin: Origin) -> Config:
        """Keys are checked against one another only at the end, so their order does not matter."""
        checked: Table = {}
        for name, table in (each for layer in layers for each in layer.items()):
            kind = self._options_class(name, origin.name)
            if kind is None and table != {}:
                raise UsageError(f"the pass {name!r} takes no options", file=origin.name)
            checked = merge(checked, {name: check(kind, table, name, origin) if kind else {}})
        config = Config(merge(self.values, checked), self.plugins, self.files)
        try:
            for name in checked:
                config.options(name)
            for name in checked.get("pipeline", {}).get("passes", ()):
                config.registry.get(Pass, name)
        except UsageError as error:
            error.file = error.file or origin.name
            raise
        return config

    def _options_class(self, name: str, file: str) -> Any:
        sections, passes = self.registry.all(Section), self.registry.all(Pass)
        owner = sections.get(name) or passes.get(name)
        if owner is None:
            raise unknown_name("pass or section", name, [*sections, *passes], file)
        if name in sections and name in passes and passes[name].options not in (None, owner.options):
            plugins = f"plugins {self.registry.owner(owner)!r} and {self.registry.owner(passes[name])!r}"
            raise UsageError(f"{plugins} supply a section and a pass that are both named {name!r}", hint="Rename one.")
        kind = owner.options and self.registry.call(owner, self.registry.load, owner, owner.options)
        if kind is not None and not is_dataclass(kind):
            raise UsageError(f"plugin {self.registry.owner(owner)!r}: the options of {name!r} must be a dataclass")
        return kind


def _meaning_ours(preset: Table, registry: Registry) -> Table:
    """A preset's sections and list of passes are shaderpipe's own, even if a plugin has taken one of the names."""
    sections = registry.all(Section)
    table = {registry.built_in(Section, key).name if key in sections else key: value for key, value in preset.items()}
    passes = [registry.built_in(Pass, name).name for name in table.get("pipeline", {}).get("passes", ())]
    return merge(table, {"pipeline": {"passes": passes}}) if passes else table


def _ordered(values: dict[str, Table]) -> list[Any]:
    # Tables further down keep their order, which a pass can see.
    return sorted((name, sorted(table.items())) for name, table in values.items() if table)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """The arguments of `--set`, as settings."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment} has no value", hint="Write --set PASS.KEY=VALUE.")
        settings[key.strip()] = Untyped(value.strip())
    return settings


def read_toml(path: str) -> Table:
    import tomli

    try:
        return tomli.loads(read_text(path))
    except RecursionError as error:
        raise UsageError("the TOML is nested too deeply", file=path) from error
    except tomli.TOMLDecodeError as error:
        hint = "Put a path with backslashes in single quotes." if "\\" in error.msg or "hex" in error.msg else ""
        if error.doc.startswith("```", error.pos):
            hint = "Remove the Markdown fences, the lines that start with ```."
        if not (found := error.doc[error.pos : error.pos + 1]).isascii():
            hint = f"The character there is U+{ord(found):04X}. Type a plain space or quote in its place."
        raise UsageError(
            f"not TOML: {error.msg}", file=path, line=error.lineno, column=error.colno, hint=hint
        ) from error


def preset_paths() -> dict[str, str]:
    package = os.path.dirname(__file__)
    folder = os.path.join(package, "presets")
    if not os.path.isdir(folder):  # an editable install
        folder = os.path.join(os.path.dirname(package), "configs")
    names = sorted(name for name in os.listdir(folder) if name.endswith(".toml"))
    return {name.removesuffix(".toml"): os.path.join(folder, name) for name in names}
