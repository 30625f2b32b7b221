"""The string attributes of functions, such as "fp32-denorm-mode", in bitcode and in text."""

from typing import Final

from shaderpipe_dxil.llvm.bitstream import END, Bitstream
from shaderpipe_dxil.llvm.context import Context, invalid
from shaderpipe_dxil.llvm.tokens import Tokens, is_string, name_of

LISTS_BLOCK: Final = 9
GROUPS_BLOCK: Final = 10
_OF_FUNCTION: Final = 0xFFFFFFFF


class AttributeTables:
    """In bitcode, a function names a list, and a list names groups."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._groups: dict[int, dict[str, str]] = {}
        self._lists: list[list[int]] = [[]]

    def read_block(self, stream: Bitstream) -> None:
        holds_lists = stream.block == LISTS_BLOCK
        stream.enter()
        while stream.record() != END:
            record = stream.rest()
            self._context.spend(1 + len(record) // 4)
            if holds_lists:
                self._lists.append(record)
            elif record[1] == _OF_FUNCTION:
                self._groups[record[0]] = _group(record)

    def of_function(self, number: int) -> dict[str, str]:
        if number >= len(self._lists):
            raise invalid(f"the list of attributes {number} is not defined")
        found: dict[str, str] = {}
        for group in self._lists[number]:
            strings = self._groups.get(group, {})
            self._context.spend(1 + len(strings))
            found.update(strings)
        return found


def _group(record: list[int]) -> dict[str, str]:
    """Each attribute starts with its kind: 0 a flag, 1 a number, 3 a string, 4 a string with a value."""
    found: dict[str, str] = {}
    at = 2
    while at < len(record):
        kind = record[at]
        at += 1
        if kind < 3:
            at += kind + 1
            continue
        texts = ["", ""]
        for index in range(1 if kind == 3 else 2):
            end = at
            while record[end]:
                end += 1
            texts[index], at = _text(record[at:end]), end + 1
        found[texts[0]] = texts[1]
    return found


def _text(characters: list[int]) -> str:
    try:
        return bytes(characters).decode("utf-8", "replace")
    except ValueError:
        raise invalid("a name in the bitcode is not made of bytes") from None


def parse_attributes(tokens: Tokens, stop: str, found: dict[str, str]) -> list[str]:
    """Adds to `found` the `"key"="value"` before `stop`. Returns the groups that are named there, such as `#0`."""
    groups: list[str] = []
    while tokens.token and tokens.token != stop:
        token = tokens.take()
        if token.startswith("#"):
            groups.append(token)
        elif is_string(token):
            found[name_of(token)] = name_of(tokens.take()) if tokens.accept("=") else ""
    return groups
