"""Structured, checked SPIR-V from DXIL. The names in `__all__` are public; plugins use `shaderpipe.hooks`."""

from shaderpipe.errors import (
    CheckFailedError,
    InputError,
    InternalError,
    NotCheckedError,
    ShaderpipeError,
    UsageError,
)

__version__ = "0.1.0"

__all__ = [
    "CheckFailedError",
    "InputError",
    "InternalError",
    "NotCheckedError",
    "Result",
    "ShaderpipeError",
    "UsageError",
    "__version__",
    "compile",
]

# `import shaderpipe` has always been enough to reach these.
_MODULES = ("api", "config", "extensions", "files", "hooks", "hookspecs", "job", "options", "pipeline", "registry")

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shaderpipe.api import Result, compile
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that `__main__` can prepare for its imports."""
        if name in ("Result", "compile"):
            from shaderpipe import api

            return getattr(api, name)
        if name in _MODULES:
            __import__(f"{__name__}.{name}")
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
