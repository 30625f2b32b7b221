"""One section of a SPIR-V binary, as it is written."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shaderpipe.errors import InternalError

if TYPE_CHECKING:
    from mypy_extensions import i64


class Words:
    """They go straight into little-endian bytes: a list would need an object for each."""

    def __init__(self) -> None:
        self._data = bytearray(256)
        self.count: i64 = 0

    def add(self, word: i64) -> None:
        count = self.count
        if count << 2 == len(self._data):
            self._data.extend(bytes(len(self._data)))
        self.count = count + 1
        self.fill(count, word)

    def fill(self, index: i64, word: i64) -> None:
        """Set a word that was added as 0."""
        data, at = self._data, index << 2
        data[at] = word & 0xFF
        data[at + 1] = word >> 8 & 0xFF
        if word >> 16:
            if word >> 32:
                raise InternalError(f"the literal {word} does not fit in a word")
            data[at + 2] = word >> 16 & 0xFF
            data[at + 3] = word >> 24

    def add_string(self, text: str) -> None:
        encoded = (text.replace("\0", "_") if "\0" in text else text).encode("utf-8", "replace")
        word: i64 = 0
        shift: i64 = 0
        for at in range(len(encoded)):
            byte: i64 = encoded[at]
            word |= byte << shift
            shift = shift + 8 & 31
            if not shift:
                self.add(word)
                word = 0
        self.add(word)

    def data(self) -> bytearray:
        return self._data[: self.count << 2]
