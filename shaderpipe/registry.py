"""Finding plugins, and looking up what they supply."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import time
from _thread import RLock  # without the cost of importing threading
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from shaderpipe import extensions
from shaderpipe.errors import InternalError, ShaderpipeError, UsageError, machine_error, unknown_name
from shaderpipe.extensions import Lazy, load

if TYPE_CHECKING:
    import pluggy

    from shaderpipe.plugin_files import Code, Folder

Kind = TypeVar("Kind")

_HOOKS: dict[type, str] = {
    extensions.Reader: "shaderpipe_readers",
    extensions.Pass: "shaderpipe_passes",
    extensions.Structurizer: "shaderpipe_structurizers",
    extensions.Target: "shaderpipe_targets",
    extensions.Section: "shaderpipe_sections",
    extensions.Command: "shaderpipe_commands",
    extensions.Executor: "shaderpipe_executors",
    extensions.Scheduler: "shaderpipe_schedulers",
    extensions.Program: "shaderpipe_programs",
}

# The names that shaderpipe supplied in 0.1. Any other was free for a plugin to take, and so remains that plugin's.
_RESERVED: dict[type, str] = {
    extensions.Reader: "dxil hlsl kernels ir spirv",
    extensions.Pass: "phi-to-variable lower-switch structurize absorb-interposers prove-loops check-layout emit "
    "validate",
    extensions.Structurizer: "ladder intervals dispatch",
    extensions.Target: "glsl msl hlsl ir header reflection spirv",
    extensions.Section: "glsl msl hlsl spirv-cross bindings dxc kernels pipeline header",
    extensions.Command: "doctor graph compare kernels layout compile build passes validate",
    extensions.Executor: "wgpu vulkan",
    extensions.Scheduler: "local dask",
    extensions.Program: "spirv-cross dot dxc",
}
# Goes before the name of something of shaderpipe's that has given way.
_GIVEN_WAY = "shaderpipe-"
# These two name the configuration's tables, and so compete for names.
_TABLES = (extensions.Section, extensions.Pass)


class Registry:
    """The installed plugins, and those in `files`."""

    def __init__(self, files: tuple[str, ...] = ()) -> None:
        self.files = files
        # No plugin file was read before this time.
        self.loaded_ns = time.time_ns()
        self._folders: dict[str, Folder] = {}
        # Importing again, for each step of each shader, takes longer than the smaller passes do.
        self._imported: dict[str, ModuleType] = {}
        # The distribution ("name-version") behind each installed plugin.
        self.distributions: dict[str, str] = {}
        # The top-level module or package of each.
        self.packages: dict[str, str] = {}
        self._plugins: dict[str, Any] = {}
        self._offered: dict[type, list[tuple[Any, str]]] = {}
        self._supplied: dict[type, dict[str, Any]] = {}
        self._owners: dict[tuple[type, str], str] = {}
        installed = sorted(_entry_points().items())
        for name, (module, distribution) in installed:
            self.distributions[name] = distribution
            self.packages[name] = module.partition(":")[0].partition(".")[0]
        self.has_others = bool(files) or not all(map(self._is_built_in, self.distributions))
        # pluggy takes a tenth of one `compile` to import, and has nothing to check or order among our own plugins.
        self._manager = _new_manager() if self.has_others else None
        for name, (module, _) in installed:
            self._register(name, _import_plugin, module)
        for path in files:
            self._register(path, self._run_file, path)

    def _run_file(self, path: str) -> ModuleType:
        from shaderpipe.plugin_files import Folder

        folder = os.path.dirname(path)
        if folder not in self._folders:
            self._folders[folder] = Folder(folder)
        return self._folders[folder].run(path)

    @functools.cached_property
    def code(self) -> dict[str, Code]:
        """For each plugin file, all the code that it imports."""
        if not self.files:
            return {}
        from shaderpipe.plugin_files import find_code

        known = {"structurizer", *self.packages.values()}
        return {path: find_code([path], os.path.dirname(path), known) for path in self.files}

    def _register(self, name: str, importer: Any, location: str) -> None:
        try:
            plugin = self._plugins[name] = importer(location)
            if self._manager is not None:
                self._manager.register(_marked(plugin) if self._is_built_in(name) else plugin, name)
                self._manager.check_pending()
        except ShaderpipeError:
            raise
        except (Exception, SystemExit) as error:
            message = f"plugin {name!r} could not be loaded: {type(error).__name__}: {error}"
            raise UsageError(message, hint="Mend or remove the plugin.") from error

    def all(self, kind: type[Kind]) -> dict[str, Kind]:
        """Everything of one kind, such as `Pass`, by name."""
        if kind not in self._supplied:
            with _loading:
                self._collect(kind)
        return self._supplied[kind]

    def _collect(self, kind: type) -> None:
        if kind in self._supplied:
            return
        rivals = _TABLES if kind in _TABLES else (kind,)
        taken = {item.name for rival in rivals for item, plugin in self._offers(rival) if not self._is_built_in(plugin)}
        taken.difference_update(_RESERVED[kind].split())
        found: dict[str, Any] = {}
        for item, plugin in self._offers(kind):
            if item.name in taken and self._is_built_in(plugin):
                item = item._replace(name=_GIVEN_WAY + item.name)
            if item.name in found:
                raise UsageError(
                    f"plugins {self.owner(found[item.name])!r} and {plugin!r} both supply "
                    f"the {kind.__name__.lower()} {item.name!r}",
                    hint="Give one of them another name, and choose it by that name in the configuration.",
                )
            found[item.name] = item
            self._owners[kind, item.name] = plugin
        self._supplied[kind] = found

    def _offers(self, kind: type) -> list[tuple[Any, str]]:
        """What the hooks return, each with its plugin's name."""
        if kind not in self._offered:
            offers = []
            for plugin, function in self._implementations(_HOOKS[kind]):
                try:
                    items = list(function() or ())
                except Exception as error:
                    raise _plugin_bug(plugin, f"hook {_HOOKS[kind]}", error) from error
                if any(type(item) is not kind for item in items):
                    raise UsageError(f"plugin {plugin!r}: {_HOOKS[kind]} must return a list of {kind.__name__}")
                offers += [(item, plugin) for item in items]
            self._offered[kind] = offers
        return self._offered[kind]

    def _implementations(self, hook: str) -> list[tuple[str, Any]]:
        if self._manager is None:
            return [(name, getattr(plugin, hook)) for name, plugin in self._plugins.items() if hook in vars(plugin)]
        return [(each.plugin_name, each.function) for each in getattr(self._manager.hook, hook).get_hookimpls()]

    def get(self, kind: type[Kind], name: str, file: str = "") -> Kind:
        found = self.all(kind)
        if name not in found:
            raise unknown_name(kind.__name__.lower(), name, found, file)
        return found[name]

    def built_in(self, kind: type[Kind], name: str) -> Kind:
        """What shaderpipe itself means by a name, even if a plugin has taken it."""
        return self.all(kind).get(_GIVEN_WAY + name) or self.get(kind, name)

    def _is_built_in(self, plugin: str) -> bool:
        return self.distributions.get(plugin, "").partition("-")[0] == "shaderpipe"

    def is_built_in(self, item: Any) -> bool:
        return self._is_built_in(self.owner(item))

    def gives_way(self, item: Any) -> bool:
        """Whether it is shaderpipe's, and newer than plugins that may claim what it does."""
        return self.is_built_in(item) and item.name not in _RESERVED[type(item)].split()

    def owner(self, item: Any) -> str:
        """The name of the plugin that supplied `item`."""
        return self._owners[type(item), item.name]

    def load(self, item: Any, code: Lazy) -> Any:
        """The code that came with `item`. A plugin file's "module:name" may name its sibling."""
        if not isinstance(code, str):
            return code
        if self._folders and (folder := self._folders.get(os.path.dirname(self.owner(item)))):
            return load(folder.qualified(code))
        module, _, name = code.partition(":")
        if module not in self._imported:
            self._imported[module] = importlib.import_module(module)
        return getattr(self._imported[module], name)

    def call(self, item: Any, code: Lazy, *arguments: Any) -> Any:
        """Run code that came with `item`. An unexpected exception is reported as its plugin's bug."""
        try:
            return self.load(item, code)(*arguments)
        except (ShaderpipeError, BrokenPipeError):
            raise
        except MemoryError:
            pass  # leaving the handler frees what the traceback holds
        except (Exception, SystemExit) as error:
            # Only a command may end the process: a pass that did would end a build with its outputs missing.
            if isinstance(error, SystemExit) and isinstance(item, extensions.Command):
                raise
            raise _plugin_bug(self.owner(item), f"{type(item).__name__.lower()} {item.name!r}", error) from error
        raise ShaderpipeError("there is not enough memory", hint="Allow the process more, or split the shader.")


_registries: dict[tuple[str, ...], Registry] = {}
# Threads that start together must not each run the plugins' files.
_loading = RLock()


def get_registry(files: tuple[str, ...] = ()) -> Registry:
    with _loading:
        if files not in _registries:
            _registries[files] = Registry(files)
        return _registries[files]


def has_loaded_others() -> bool:
    """Whether any plugin so far is not shaderpipe's own."""
    return any(each.has_others for each in _registries.values())


def forget_registries() -> None:
    """Have plugin files read again when they are next needed."""
    _registries.clear()


def _plugin_bug(plugin: str, where: str, error: BaseException) -> ShaderpipeError:
    return machine_error(error) or InternalError(
        f"plugin {plugin!r} failed in {where}: {type(error).__name__}: {error}",
        hint="This is a bug in that plugin. Run again with --debug, and report the traceback with the input.",
    )


def _new_manager() -> pluggy.PluginManager:
    import pluggy

    from shaderpipe import hookspecs

    manager = pluggy.PluginManager("shaderpipe")
    manager.add_hookspecs(hookspecs)
    return manager


def _marked(plugin: ModuleType) -> ModuleType:
    """One of our own plugins, whose hooks are known by their names alone, as pluggy wants it."""
    import pluggy

    for name, function in vars(plugin).items():
        if name.startswith("shaderpipe_") and callable(function):
            pluggy.HookimplMarker("shaderpipe")(function)
    return plugin


def _import_plugin(reference: str) -> Any:
    return load(reference) if ":" in reference else importlib.import_module(reference)


def _entry_points() -> dict[str, tuple[str, str]]:
    """The group `shaderpipe`: each plugin's module and distribution.

    importlib.metadata would do, but importing it takes longer than translating a shader.
    """
    found = {"shaderpipe": ("shaderpipe.builtin", "shaderpipe")}
    seen = set()
    for folder in sys.path:
        try:
            names = [name for name in os.listdir(folder or ".") if name.endswith((".dist-info", ".egg-info"))]
        except OSError:
            continue
        for name in sorted(names):
            distribution = name.rpartition(".")[0]
            project = distribution.partition("-")[0].lower()
            if project not in seen:
                seen.add(project)
                for plugin, module in _read_group(f"{folder or '.'}/{name}/entry_points.txt"):
                    if plugin in found:
                        raise UsageError(f"{found[plugin][1]} and {distribution} both have a plugin named {plugin!r}")
                    found[plugin] = module, distribution
    return found


def _read_group(path: str) -> list[tuple[str, str]]:
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.read().decode("utf-8", "replace")
    except OSError:
        return []
    group = text.partition("[shaderpipe]")[2].partition("\n[")[0]
    pairs = (line.partition("=") for line in group.splitlines() if "=" in line)
    return [(name.strip(), module.partition("[")[0].strip()) for name, _, module in pairs]
