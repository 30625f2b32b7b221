"""Source locations in IR text.

source "src/a.hlsl" "a.hlsl" "float twice(..."    the file, its name in the output, and its text
scope 1 "main" "src/a.hlsl" 5                     a function of the source, and where it starts
scope 2 "twice" "src/a.hlsl" 1 @ "src/a.hlsl" 7 9 1     one that is inlined, and the call
%x = OpFAdd %f32 %y %y @ "src/a.hlsl" 2 12 2      file, line, column and, if it is known, scope
"""

from __future__ import annotations

import json
import re

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import Location, Scope, SourceFile


class LocationPrinter:
    def __init__(self, sources: dict[str, SourceFile]) -> None:
        # What must come before the instructions. It grows as they are printed.
        self.lines = [" ".join(["source", *map(json.dumps, (f, s.name, s.text))]) for f, s in sources.items()]
        self._numbers: dict[Scope, int] = {}

    def suffix(self, location: Location | None) -> str:
        if location is None:
            return ""
        new: list[Scope] = []
        scope = location.scope
        while scope is not None and scope not in self._numbers:
            new.append(scope)
            scope = scope.called_at.scope if scope.called_at else None
        for scope in reversed(new):
            number = self._numbers[scope] = len(self._numbers) + 1
            start = f"{json.dumps(scope.name)} {json.dumps(scope.file)} {scope.line}"
            self.lines.append(f"scope {number} {start}{self.suffix(scope.called_at)}")
        inside = f" {self._numbers[location.scope]}" if location.scope else ""
        return f" @ {json.dumps(location.file)} {location.line} {location.column}{inside}"


class LocationParser:
    def __init__(self, sources: dict[str, SourceFile]) -> None:
        self._sources = sources
        self._scopes: dict[str, Scope] = {}

    def take(self, words: list[str]) -> Location | None:
        """Remove the location from the end of a line's words, if there is one."""
        if "@" not in words:
            return None
        start = words.index("@")
        place = words[start + 1 :]
        del words[start:]
        if len(place) not in (3, 4):
            raise InputError('a location is @ "FILE" LINE COLUMN, and may end in a scope')
        if place[3:] and place[3] not in self._scopes:
            raise InputError(f"the scope {place[3]} is not defined before this")
        scope = self._scopes[place[3]] if place[3:] else None
        return Location(string(place[0]), _number(place[1]), _number(place[2]), scope)

    def declare(self, words: list[str], location: Location | None) -> None:
        """A line that starts with `source` or `scope`."""
        if words[0] == "source" and len(words) == 4:
            self._sources[string(words[1])] = SourceFile(string(words[2]), string(words[3]))
        elif words[0] == "scope" and len(words) == 5:
            self._scopes[words[1]] = Scope(string(words[2]), string(words[3]), _number(words[4]), location)
        else:
            raise InputError('expected source "FILE" "NAME" "TEXT", or scope NUMBER "FUNCTION" "FILE" LINE')


def string(word: str) -> str:
    try:
        text = json.loads(word) if word[0] == '"' else None
    except ValueError:
        text = None
    if not isinstance(text, str):
        raise InputError(f"expected a string, not {word}")
    return text


def _number(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", word) or int(word) >> 32:
        raise InputError(f"{word} is no line or column")
    return int(word)
