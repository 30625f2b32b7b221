"""What a plugin imports. Every name in `__all__` is public. `shaderpipe.hookspecs` lists the hooks.

A plugin is a module with functions marked `@hookimpl`, found through the entry-point group `shaderpipe`
or named by `plugins` in a configuration. Each hook is called once, with no arguments, and returns what
the plugin supplies. Order does not matter, since the configuration orders the passes. Two things of one
kind with the same name are an error.
"""

import pluggy

from shaderpipe.extensions import (
    BOUND,
    EMITTED,
    NO_PHIS,
    NO_SWITCHES,
    STRUCTURED,
    SWITCHES_LOWERED,
    Command,
    Executor,
    Pass,
    Program,
    Reader,
    Scheduler,
    Section,
    Structurizer,
    Target,
)
from shaderpipe.job import Job, Source
from shaderpipe.options import FilePath

__all__ = [
    "BOUND",
    "EMITTED",
    "NO_PHIS",
    "NO_SWITCHES",
    "STRUCTURED",
    "SWITCHES_LOWERED",
    "Command",
    "Executor",
    "FilePath",
    "Job",
    "Pass",
    "Program",
    "Reader",
    "Scheduler",
    "Section",
    "Source",
    "Structurizer",
    "Target",
    "hookimpl",
]

hookimpl = pluggy.HookimplMarker("shaderpipe")
