"""Errors and warnings. Each error class carries the exit status that it stands for."""

import errno
from collections.abc import Iterable

__all__ = [
    "CheckFailedError",
    "InputError",
    "InternalError",
    "NotCheckedError",
    "ShaderpipeError",
    "UsageError",
    "format_warning",
    "past_limit",
    "unknown_name",
]

# What a full, failing or exhausted machine raises from any write.
_MACHINE_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.EMFILE, errno.ENFILE}


def _format(severity: str, message: str, file: str, line: int, column: int, hint: str) -> str:
    place = ":".join([file or "shaderpipe", *(str(n) for n in (line, line and column) if n)])
    return f"{place}: {severity}: {message}" + (f"\n  {hint}" if hint else "")


class ShaderpipeError(Exception):
    """The base of every error: the cause (`message`), the place, and what to do (`hint`)."""

    status = 1

    def __init__(self, message: str, *, file: str = "", line: int = 0, column: int = 0, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.hint = hint
        # Set by `ir.located` on an error at an instruction that has no location.
        self.wants_line = False

    def __str__(self) -> str:
        return _format("error", self.message, self.file, self.line, self.column, self.hint)


class InputError(ShaderpipeError):
    """The input is damaged, or uses something that is not supported."""


class CheckFailedError(ShaderpipeError):
    """A check ran and found a fault."""


class UsageError(ShaderpipeError):
    """The command line, the configuration or the installation is wrong."""

    status = 2


class InternalError(ShaderpipeError):
    """A bug in shaderpipe or in a plugin."""

    status = 3


class NotCheckedError(ShaderpipeError):
    """A check could not be run."""

    status = 4


def machine_error(error: BaseException) -> ShaderpipeError | None:
    """A full disk is no bug of the code that met it."""
    if not isinstance(error, OSError) or error.errno not in _MACHINE_ERRORS:
        return None
    hint = "Check the free space and the process's limits, for standard output and the temporary folder too."
    return ShaderpipeError(f"input or output failed: {error.strerror}", file=str(error.filename or ""), hint=hint)


def reportable(error: Exception) -> ShaderpipeError:
    """Any exception that is neither one of ours nor the machine's is a bug of ours."""
    hint = "This is a bug in shaderpipe. Run again with --debug, and report the traceback with the input."
    return (
        error if isinstance(error, ShaderpipeError) else machine_error(error) or InternalError(repr(error), hint=hint)
    )


def format_warning(message: str, *, file: str = "", line: int = 0, column: int = 0, hint: str = "") -> str:
    return _format("warning", message, file, line, column, hint)


def unknown_name(what: str, name: str, known: Iterable[str], file: str = "") -> UsageError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    import difflib

    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)
    if not nearest:
        return UsageError(f"unknown {what} {name!r}", file=file, hint="There are none to choose from.")
    message = f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return UsageError(message, file=file, hint=f"Choose from: {', '.join(names)}.")


def past_limit(what: str, limit: int) -> InputError:
    return InputError(f"{what} is past the limit of {limit:,}", hint="The file is damaged, or too large to translate.")
