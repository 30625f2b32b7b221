"""Bounded reads from a container's part, whose records point at each other by offsets."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError

_LONGEST_NAME: Final = 4096


def malformed(what: str) -> InputError:
    return InputError(f"malformed DXBC: {what}", hint="Copy or compile the shader again.")


class Part:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data

    def _outside(self) -> InputError:
        return malformed(f"the {self.name} part points outside itself")

    def half(self, offset: int) -> int:
        if offset + 2 > len(self.data):
            raise self._outside()
        return self.data[offset] | self.data[offset + 1] << 8

    def word(self, offset: int) -> int:
        return self.half(offset) | self.half(offset + 2) << 16

    def text(self, offset: int) -> str:
        """The string that the word at `offset` points at."""
        start = self.word(offset)
        end = self.data.find(b"\0", start, start + _LONGEST_NAME)
        if end < 0:
            raise self._outside()
        return self.data[start:end].decode("utf-8", "replace")

    def records(self, first: int, count: int, size: int) -> list[int]:
        """Where each record of a table starts."""
        if count and first + count * size > len(self.data):
            raise self._outside()
        return [first + index * size for index in range(count)]
