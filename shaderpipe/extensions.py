"""What plugins hand to the hooks.

Wherever a field takes code (`Lazy`), it also takes the string "package.module:name", which is imported
on first use. Every plugin loads at every start, so heavy code should be named that way.
"""

import importlib
from collections.abc import Callable
from typing import Any, Final, NamedTuple

__all__ = ["Compiler", "load"]

Lazy = Callable[..., Any] | str

# Facts that passes need, provide and break.
BOUND: Final = "bound"
NO_PHIS: Final = "no-phis"
SWITCHES_LOWERED: Final = "switches-lowered"
NO_SWITCHES: Final = "no-switches"
STRUCTURED: Final = "structured"
EMITTED: Final = "emitted"


def load(code: Lazy) -> Any:
    if not isinstance(code, str):
        return code
    module, _, name = code.partition(":")
    # Never straight from sys.modules, which also holds what another thread has only begun to import.
    return getattr(importlib.import_module(module), name)


class Compiler(NamedTuple):
    """What a reader runs on its source first. `build` caches each run by itself, and fills in `job.compiled`."""

    # The only table of the configuration that a run reads.
    section: str
    # `runs(job) -> list[tuple[str, ...]]`: the flags of each run that reading needs. A target that uses no module gets
    # the run with none.
    runs: Lazy
    # `run(job, *flags) -> bytes`.
    run: Lazy
    # `preprocess(job, *flags) -> bytes`: equal for macros under which that run has one result; empty if unknown.
    preprocess: Lazy | None = None


class Reader(NamedTuple):
    """An input format. `read(job) -> Module`; `recognise(source) -> bool` looks at the content."""

    name: str
    summary: str
    recognise: Lazy
    read: Lazy
    # What `build` looks for in a folder.
    suffixes: tuple[str, ...] = ()
    # `entries(job) -> list[str]` names the shaders of a library; it is empty for a single shader.
    entries: Lazy | None = None
    # Readers are asked in falling priority: a format with no magic number should come late.
    priority: int = 0
    # `facts(source) -> set[str]` tells what `module.facts` will hold, so that a pipeline can start in its middle.
    facts: Lazy | None = None
    # Heeded only for shaderpipe's own readers.
    compiler: Compiler | None = None


class Pass(NamedTuple):
    """A step of the pipeline. `run(job, options)` changes `job.module` in place, or checks it."""

    name: str
    summary: str
    run: Lazy
    # A frozen dataclass, every field with a default, that `[pass.NAME]` fills in.
    options: Lazy | None = None
    needs: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()
    breaks: tuple[str, ...] = ()
    # A pass that changes the IR is refused after `emit`, where it would have no effect.
    changes_ir: bool = True
    # `also_provides(options) -> tuple[str, ...]`: the facts that depend on its options.
    also_provides: Lazy | None = None
    # `wants_lines(options) -> bool`: whether it uses source locations, which cost HLSL a second compilation.
    wants_lines: Lazy | None = None


class Structurizer(NamedTuple):
    """A value of `structurize.algorithm`. `build(graph) -> list[Statement]`, both from `structurizer`."""

    name: str
    summary: str
    build: Lazy
    # Without this promise, shaders with wave operations, derivatives or barriers are refused.
    keeps_reconvergence: bool = False


class Target(NamedTuple):
    """An output format, chosen by the output's suffix. `write(job) -> bytes` runs after the last pass."""

    name: str
    summary: str
    suffix: str
    write: Lazy
    needs: tuple[str, ...] = (EMITTED,)
    # Whether `write` reads `job.output_name`, which then becomes part of the cache's key.
    uses_output_name: bool = False
    # Its own passes, which run after the shared ones on a copy of the module. If it needs `EMITTED`, the pipeline's
    # emitter runs again after them. `pipeline.targets.NAME` replaces the list.
    passes: tuple[str, ...] = ()
    # False if `write` needs only `job.source`: the input is then not read for it, and no pass can refuse it.
    uses_module: bool = True
    # `linkage(job) -> shaderpipe.linkage.Linkage`, if its stages link by other rules than Vulkan's.
    linkage: Lazy | None = None
    # `holds(config) -> str | None` names the target whose output `write` only wraps, as a C header does.
    holds: Lazy | None = None


class Section(NamedTuple):
    """A top-level table of the configuration. `options` is a dataclass, as for a pass."""

    name: str
    summary: str
    options: Lazy


class Command(NamedTuple):
    """A subcommand. `configure(parser)` adds its arguments, and `run(arguments) -> int` gives the status."""

    name: str
    summary: str
    configure: Lazy
    run: Lazy


class Executor(NamedTuple):
    """A way to run SPIR-V on a device. `create()` returns a `shaderpipe.device.Device`."""

    name: str
    summary: str
    create: Lazy


class Scheduler(NamedTuple):
    """A way to spread a build's jobs. `create(address, jobs, configs)` returns a `shaderpipe.build.pool.Pool`."""

    name: str
    summary: str
    create: Lazy


class Program(NamedTuple):
    """An external program. `locate(config) -> str | None` gives its path; `install` says how to get it."""

    name: str
    summary: str
    locate: Lazy
    install: str
