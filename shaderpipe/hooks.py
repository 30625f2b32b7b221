"""What a plugin imports. Every name in `__all__` is public. `shaderpipe.hookspecs` lists the hooks.

A plugin is a module with functions marked `@hookimpl`, found through the entry-point group `shaderpipe`
or named by `plugins` in a configuration. Each hook is called once, with no arguments, and returns what
the plugin supplies. Order does not matter, since the configuration orders the passes. Two things of one
kind with the same name are an error.
"""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    import pluggy

    hookimpl: pluggy.HookimplMarker
else:

    def __getattr__(name: str) -> object:
        """Our own plugins need no mark, and so a start with no other need not import pluggy."""
        if name != "hookimpl":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import pluggy

        return globals().setdefault(name, pluggy.HookimplMarker("shaderpipe"))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
