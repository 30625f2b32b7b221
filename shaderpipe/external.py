"""Finding and running a user's program: with a time limit, and never through a shell."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from shaderpipe.errors import ShaderpipeError, UsageError
from shaderpipe.hooks import FilePath, Program

__all__ = ["ProgramOptions", "ending", "find", "run"]

_LONGEST_TIME_LIMIT = 86_400
_FIRST_EXCEPTION = 0x80000000  # Windows gives the code of a crash as the status


@dataclass(frozen=True)
class ProgramOptions:
    # By default the program is looked for on the PATH.
    path: FilePath | None = None
    # Seconds for each run.
    time_limit: float = 120.0

    def __post_init__(self) -> None:
        if not 0 < self.time_limit <= _LONGEST_TIME_LIMIT:
            raise ValueError(f"time-limit must be above 0 and at most {_LONGEST_TIME_LIMIT} seconds")


def find(program: Program, options: ProgramOptions) -> str | None:
    name = program.name if options.path is None else os.path.abspath(options.path)
    if os.name == "nt":
        from shaderpipe.windows import find_program

        return find_program(name)
    return shutil.which(name)


def run(
    program: Program, options: ProgramOptions, arguments: Sequence[str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """`options` come from the table of the configuration that has the program's name."""
    name = program.name
    path = find(program, options)
    if path is None:
        where = "is not on the PATH" if options.path is None else f"is not a program at {options.path}"
        raise UsageError(f"{name} {where}", hint=f"{program.install} Set `path` in [{name}] if it is elsewhere.")
    if os.name == "nt" and path.lower().endswith((".bat", ".cmd")):
        message = f"{path} is a batch file, whose arguments a shell would interpret"
        raise UsageError(message, hint=f"Set `path` in [{name}] to the program itself.")
    try:
        return subprocess.run([path, *arguments], input=stdin, capture_output=True, timeout=options.time_limit)
    except subprocess.TimeoutExpired as error:
        message = f"{name} did not finish within {options.time_limit:g} seconds"
        raise ShaderpipeError(message, hint=f"Raise `time-limit` in [{name}].") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot run {path}: {error}", hint=program.install) from error


def ending(status: int) -> str:
    """For a program that failed and did not say why."""
    if status >= _FIRST_EXCEPTION:
        return f"it was ended by exception 0x{status:X}"
    return f"it was ended by signal {-status}" if status < 0 else f"it ended with status {status}"
