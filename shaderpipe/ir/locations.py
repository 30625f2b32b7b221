"""Where in the source an instruction came from."""

from __future__ import annotations

from typing import Final, TypeVar

from shaderpipe.errors import ShaderpipeError

__all__ = ["Location", "Scope", "SourceFile", "located"]

Error = TypeVar("Error", bound=ShaderpipeError)
_SHOWN_CALLS: Final = 8


class Location:
    """Lines and columns count from 1, and a column of 0 is unknown. Instructions share it, so it must not change."""

    def __init__(self, file: str, line: int, column: int = 0, scope: Scope | None = None) -> None:
        self.file = file
        self.line = line
        self.column = column
        self.scope = scope

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.column else f"{self.file}:{self.line}"


class Scope:
    """A function of the source, which starts at `file` and `line`. Each inlined copy has its own, with `called_at`."""

    def __init__(self, name: str, file: str, line: int, called_at: Location | None = None) -> None:
        self.name = name
        self.file = file
        self.line = line
        self.called_at = called_at


class SourceFile:
    """`name` is what the output calls the file, which unlike a path in a message must not depend on the machine."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text


def located(location: Location | None, error: Error) -> Error:
    """The error, placed at a line of the source: `raise located(inst.location, InputError(...))`.

    HLSL is read without its lines unless they are asked for. The pipeline then reads it again to find this one.
    """
    if error.line:
        return error
    error.wants_line = location is None
    if location is not None:
        error.file, error.line, error.column = location.file, location.line, location.column
        notes = [error.hint] if error.hint else []
        scope = location.scope
        while scope is not None and scope.called_at is not None and len(notes) < _SHOWN_CALLS:
            notes.append(f"{scope.called_at}: note: {scope.name} is called here")
            scope = scope.called_at.scope
        error.hint = "\n  ".join(notes)
    return error
