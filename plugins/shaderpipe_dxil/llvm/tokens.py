"""LLVM text as tokens, a line at a time, so that memory does not grow with the file."""

import re
from array import array
from typing import Final

from shaderpipe.errors import InputError, past_limit
from shaderpipe_dxil.llvm import limits

# Compiled on first use: bitcode needs neither.
_TOKEN: Final = r'[,()=]|[%@!c]?"[^"]*"|[%@!#]?[-+.$\w]+|;.*|[^ \t]'
_ESCAPE: Final = rb"\\([0-9A-Fa-f]{2}|\\)"
_HINT: Final = "shaderpipe reads DXIL as `dxc -dumpbin` prints it."


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return code if len(code) == 1 else bytes([int(code, 16)])


def string_bytes(token: str) -> bytes:
    """What a quoted token holds."""
    return re.sub(_ESCAPE, _unescaped, token[token.index('"') + 1 : -1].encode("latin-1"))


def name_of(token: str) -> str:
    """A name without its sigil, quotes and escapes."""
    if not token.endswith('"'):
        return token[1:]
    if token.isascii() and "\\" not in token:
        return token[token.index('"') + 1 : -1]
    return string_bytes(token).decode("utf-8", "replace")


def is_string(token: str) -> bool:
    return len(token) > 1 and token.endswith('"')


def is_number(token: str) -> bool:
    return len(token) <= 20 and token.isdigit() and token.isascii()


class Lines:
    """The lines of a text, cut out when asked for: as a list they would take three times its memory."""

    def __init__(self, text: str) -> None:
        self.count = text.count("\n") + 1
        if self.count > limits.TEXT_LINES:
            raise past_limit("the number of lines", limits.TEXT_LINES)
        self._text = text
        self._starts = array("q", [0])
        start = 0
        for row in range(self.count):
            end = (text.find("\n", start) + 1) or len(text) + 1
            if end - start > limits.LINE_LENGTH:
                error = past_limit("the length of a line", limits.LINE_LENGTH)
                error.line = row + 1
                raise error
            self._starts.append(end)
            start = end

    def get(self, row: int) -> str:
        return self._text[self._starts[row] : self._starts[row + 1] - 1]


class Tokens:
    """A cursor. `token` is the one it stands on: empty at the end of the line, where it stays until `seek`."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.row = 0
        self.at = 0
        self.token = ""
        self._words: list[str] = [""]
        self._pattern = re.compile(_TOKEN, re.ASCII)

    def seek(self, row: int) -> None:
        if row >= self.lines.count:
            self.at = len(self._words) - 1
            raise self.error("the text ends too early", self.at)
        words: list[str] = self._pattern.findall(self.lines.get(row))
        if words and words[-1].startswith(";"):
            words.pop()
        words.append("")
        self._words = words
        self.row = row
        self.at = 0
        self.token = words[0]

    def skip_line_ends(self) -> None:
        while not self.token:
            self.seek(self.row + 1)

    def jump(self, at: int) -> None:
        self.at = at
        self.token = self._words[at]

    def peek(self) -> str:
        return self._words[self.at + 1] if self.token else ""

    def take(self) -> str:
        token = self.token
        if not token:
            raise self.error("the line ends too early", self.at)
        self.at += 1
        self.token = self._words[self.at]
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(repr(token))
        self.take()

    def more(self, closer: str, first: bool) -> bool:
        """Whether a list with commas has another item; if not, its closer is taken."""
        if self.accept(closer):
            return False
        if not first and not self.accept(","):
            raise self.unexpected(f"',' or {closer!r}")
        return True

    def end_line(self) -> None:
        if self.token:
            raise self.unexpected("the end of the line")

    def number(self) -> int:
        if not is_number(self.token):
            raise self.unexpected("a number")
        return int(self.take())

    def unexpected(self, wanted: str) -> InputError:
        found = ascii(self.token[:60]) if self.token else "the end of the line"
        return self.error(f"expected {wanted}, found {found}", self.at)

    def error(self, message: str, at: int) -> InputError:
        return self.placed(InputError(message, hint=_HINT), at)

    def placed(self, error: InputError, at: int) -> InputError:
        """The error, with the place of a token on this line unless it has a place already."""
        if not error.line:
            error.line = self.row + 1
            error.column = 1
            for index, match in enumerate(self._pattern.finditer(self.lines.get(self.row))):
                error.column = match.start() + 1 if index == at or match[0].startswith(";") else match.end() + 1
                if index == at:
                    break
        elif not error.column:
            line = self.lines.get(error.line - 1)
            error.column = len(line) - len(line.lstrip()) + 1
        return error
