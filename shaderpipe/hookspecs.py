"""The hooks that a plugin may implement, each marked with `shaderpipe.hooks.hookimpl`."""

from __future__ import annotations

from collections.abc import Iterable

import pluggy

from shaderpipe.extensions import Command, Executor, Pass, Program, Reader, Scheduler, Section, Structurizer, Target

_hookspec = pluggy.HookspecMarker("shaderpipe")


@_hookspec
def shaderpipe_readers() -> Iterable[Reader]:
    """Input formats. The first reader that recognises the content reads it."""
    return ()


@_hookspec
def shaderpipe_passes() -> Iterable[Pass]:
    """Passes that `pipeline.passes` may list."""
    return ()


@_hookspec
def shaderpipe_structurizers() -> Iterable[Structurizer]:
    """Algorithms for the `structurize` pass, which checks each of their results against its graph."""
    return ()


@_hookspec
def shaderpipe_targets() -> Iterable[Target]:
    """Output formats."""
    return ()


@_hookspec
def shaderpipe_sections() -> Iterable[Section]:
    """Tables of the configuration that belong to no pass. `job.config.options(name)` reads one."""
    return ()


@_hookspec
def shaderpipe_commands() -> Iterable[Command]:
    """Subcommands. Only installed plugins can add them: they are chosen before a configuration is read."""
    return ()


@_hookspec
def shaderpipe_executors() -> Iterable[Executor]:
    """Ways to run a shader on a device, for `validate --executor`."""
    return ()


@_hookspec
def shaderpipe_schedulers() -> Iterable[Scheduler]:
    """Ways to spread the jobs of `build`."""
    return ()


@_hookspec
def shaderpipe_programs() -> Iterable[Program]:
    """External programs. `doctor` lists them, and the build cache depends on which are installed."""
    return ()
