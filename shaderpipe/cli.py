"""The command line: picks a subcommand, and turns errors into messages and exit statuses."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import TextIO

from shaderpipe import __version__
from shaderpipe.errors import reportable, unknown_name
from shaderpipe.extensions import Command
from shaderpipe.registry import get_registry

__all__ = ["build_kind"]

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    debug = "--debug" in words
    if argv is None and isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit the console's code page
        sys.stdout.reconfigure(errors="backslashreplace")
        if sys.platform == "win32":
            from shaderpipe.windows import name_broken_pipes

            name_broken_pipes(sys.stdout.buffer)
    try:
        if any(word.startswith("@") for word in words):
            from shaderpipe.response_files import expand

            words = expand(words)
            debug = "--debug" in words
        try:
            return _dispatch([word for word in words if word != "--debug"], debug)
        finally:
            _flush_output()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # the reader has gone
        return 1
    except Exception as error:
        if debug:
            import traceback

            traceback.print_exc()
        known = reportable(error)
        try:
            print(known, file=sys.stderr)
        except OSError:
            _discard(sys.stderr)
        return known.status


def _flush_output() -> None:
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        _discard(sys.stdout)
        raise


def _discard(stream: TextIO) -> None:
    """Without this, Python fails again as it flushes at exit, and changes the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(words: list[str], debug: bool) -> int:
    if words[:1] == ["--version"]:
        print(f"shaderpipe {__version__} ({build_kind()})")
        return 0
    registry = get_registry()
    commands = registry.all(Command)
    if not words or words[0] in ("-h", "--help"):
        print(_overview(commands), file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    if words[0] not in commands:
        raise unknown_name("command", words[0], commands)
    command = commands[words[0]]
    parser = argparse.ArgumentParser(
        prog=f"shaderpipe {command.name}", description=command.summary, formatter_class=_Formatter, allow_abbrev=False
    )
    parser.set_defaults(debug=debug)
    registry.call(command, command.configure, parser)
    status: int = registry.call(command, command.run, parser.parse_args(words[1:]))
    return status


class _Formatter(argparse.HelpFormatter):
    """A fixed width: to find the terminal's, argparse imports shutil and its compressors at every start."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=32, width=100)


def _overview(commands: dict[str, Command]) -> str:
    rows = [f"  {name:10} {command.summary}" for name, command in sorted(commands.items())]
    return "\n".join(
        [
            "usage: shaderpipe [--debug] COMMAND ...\n       shaderpipe --version\n\ncommands:",
            *rows,
            "\n'shaderpipe COMMAND --help' describes one. --debug adds a traceback to an error.",
            "@FILE stands for the arguments in that file.",
        ]
    )


def build_kind() -> str:
    from shaderpipe.ir import core

    return "pure Python" if core.__file__.endswith(".py") else "compiled"
