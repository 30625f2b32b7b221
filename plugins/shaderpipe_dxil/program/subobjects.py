"""The root signatures that a library declares as subobjects, in its RDAT part, and which of them a shader has."""

# mypyc: interpreted

import struct

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.program.root_signature import GLOBAL

MAX_WORDS = 1 << 20

_ASSOCIATION, _HIT_GROUP = 8, 11
# The types of RDAT's own parts.
_STRINGS, _INDICES, _BYTES, _SUBOBJECTS = 1, 2, 5, 6
_MAX_NAME = 4096


class Subobjects:
    def __init__(self, data: bytes) -> None:
        self._words_left = MAX_WORDS
        spans: dict[int, tuple[int, int]] = {}
        for start in self._words(data, 8, self._words(data, 4, 1)[0]):
            type, size = self._words(data, start, 2)
            spans[type] = start + 8, start + 8 + size
        self._strings, self._indices, self._bytes, table = (
            data[slice(*spans.get(type, (0, 0)))] for type in (_STRINGS, _INDICES, _BYTES, _SUBOBJECTS)
        )
        count, stride = self._words(table, 0, 2) if table else (0, 0)
        # Each is its kind, its name and four words that depend on the kind.
        self._records = [self._words(table, 8 + stride * index, 6) for index in range(count)]

    def root_signature(self, kind: int, shader: str) -> bytes | None:
        """An association with the shader or its hit group prevails, then one with no exports, then having none."""
        names = {shader}
        for record in self._records:
            if record[0] == _HIT_GROUP and shader in map(self._string, record[3:]):
                names.add(self._string(record[1]))
        spans = {self._string(record[1]): record[2:4] for record in self._records if record[0] == kind}
        explicit, default, unmentioned = set(), set(), set(spans)
        for record in self._records:
            if record[0] == _ASSOCIATION and (name := self._string(record[2])) in spans:
                exports = self._exports(record[3])
                unmentioned.discard(name)
                if names.intersection(exports):
                    explicit.add(name)
                elif not exports:
                    default.add(name)
        chosen = sorted(explicit or default or unmentioned)
        found = {spans[name] for name in chosen}
        if len(found) > 1:
            key = "root-signature" if kind == GLOBAL else "local-root-signature"
            hint = f"Add a SubobjectToExportsAssociation, or name a file in [bindings] {key}."
            raise InputError(f"{shader} could have the root signature {chosen[0]} or {chosen[1]}", hint=hint)
        return next((self._bytes[start : start + size] for start, size in found), None)

    def _words(self, data: bytes, at: int, count: int) -> tuple[int, ...]:
        if at + 4 * count > len(data):
            raise InputError("the library's RDAT part is damaged", hint="Copy or compile the library again.")
        self._words_left -= count
        if self._words_left < 0:
            raise past_limit("the size of a library's subobjects, in words,", MAX_WORDS)
        return struct.unpack_from(f"<{count}I", data, at)

    def _string(self, at: int) -> str:
        return self._strings[at : at + _MAX_NAME].partition(b"\0")[0].decode(errors="replace")

    def _exports(self, index: int) -> list[str]:
        if index == 0xFFFFFFFF:
            return []
        count = self._words(self._indices, 4 * index, 1)[0]
        return [name for name in map(self._string, self._words(self._indices, 4 * index + 4, count)) if name]
