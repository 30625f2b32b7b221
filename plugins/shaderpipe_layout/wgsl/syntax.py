"""Splits WGSL into module-scope declarations.

Types and expressions stay runs of tokens until a layout needs them, and function bodies are skipped. So syntax
that has no bearing on the struct in question, however new, cannot stop it from being read.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from shaderpipe.errors import InputError
from shaderpipe_layout.model import MAX_DEPTH, Place, place_in, too_deep

_LINE_BREAKS = "\n\v\f\r\x85\u2028\u2029"
_TOKEN = re.compile(
    rf"(?P<blank>[ \t\u200e\u200f{_LINE_BREAKS}]+|//[^{_LINE_BREAKS}]*)|(?P<comment>/\*)"
    r"|0[xX][0-9a-fA-F.]+[pP][+-]?[0-9]+[fh]?|0[xX][\w.]*|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\w*"
    r"|[\w\x80-\x84\x86-\u200d\u2010-\u2027\u202a-\U0010ffff]+|<<|."
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_HOST_SPACES = ("uniform", "storage", "immediate", "push_constant")
END = ""


class Token(NamedTuple):
    text: str
    line: int
    start: int


class Field(NamedTuple):
    name: Token
    # These are positions in the tokens: of each attribute's argument, and around the type.
    attributes: dict[str, int]
    type_start: int
    type_end: int


class Declaration(NamedTuple):
    # "struct", "alias", "const" or "override".
    kind: str
    name: Token
    # The position of the token after the name.
    start: int
    fields: tuple[Field, ...] = ()


class Buffer(NamedTuple):
    """A variable that the host fills."""

    name: Token
    space: str
    type_start: int


class Document:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.text = text
        self.lines = text.split("\n")
        self.tokens = self._tokenize()
        self.declarations: dict[str, Declaration] = {}
        self.buffers: list[Buffer] = []
        # The types that vertex and fragment entry points take and give, each with a role such as "a vertex input".
        self.stage_types: dict[str, str] = {}
        self.requirements: set[str] = set()
        self._depth = 0
        cursor = Cursor(self, 0)
        while cursor.text != END:
            self._declaration(cursor)

    def place(self, token: Token) -> Place:
        return place_in(self.file, self.lines, token.line)

    def error(self, token: Token, message: str, hint: str = "") -> InputError:
        column = token.start - self.text.rfind("\n", 0, token.start)
        return InputError(message, file=self.file, line=token.line, column=column, hint=hint)

    def spelling(self, start: int, end: int) -> str:
        return "".join(", " if token.text == "," else token.text for token in self.tokens[start:end])

    @contextmanager
    def nested(self, token: Token) -> Iterator[None]:
        """Every recursion that the input can deepen passes through here."""
        if self._depth >= 2 * MAX_DEPTH:
            raise too_deep(self.place(token))
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _tokenize(self) -> list[Token]:
        tokens = []
        at, line = 0, 1
        while match := _TOKEN.match(self.text, at):
            end = match.end()
            if match.lastgroup is None:
                tokens.append(Token(match[0], line, at))
            else:
                if match.lastgroup == "comment":
                    end = self._comment_end(Token("/*", line, at))
                line += self.text.count("\n", at, end)
            at = end
        return [*tokens, Token(END, line, at)]

    def _comment_end(self, opening: Token) -> int:
        depth = 0
        for mark in _COMMENT_MARK.finditer(self.text, opening.start):
            depth += 1 if mark[0] == "/*" else -1
            if depth == 0:
                return mark.end()
        raise self.error(opening, "this comment is never closed", "Block comments nest: each /* needs its own */.")

    def _declaration(self, cursor: Cursor) -> None:
        attributes = _attributes(cursor)
        keyword = cursor.text
        if keyword not in _KEYWORDS:
            hint = "Run the preprocessor first: this is not plain WGSL." if keyword == "#" else ""
            raise cursor.unexpected("a declaration", hint)
        cursor.take()
        if keyword == "struct":
            self._declare(Declaration(keyword, cursor.name(), cursor.at, _fields(cursor)))
        elif keyword == "fn":
            self._signature(cursor, next((stage for stage in ("vertex", "fragment") if stage in attributes), ""))
            cursor.skip()
        elif keyword != ";":
            start = cursor.at
            if keyword in ("alias", "const", "override"):
                self._declare(Declaration(keyword, cursor.name(), cursor.at))
            cursor.skip_to(";")
            words = [token.text for token in self.tokens[start : cursor.at]]
            if keyword == "requires":
                self.requirements.update(words)
            elif keyword == "var" and words[:1] == ["<"] and ":" in words and words[1] in _HOST_SPACES:
                colon = start + words.index(":")
                self.buffers.append(Buffer(self.tokens[colon - 1], words[1], colon + 1))

    def _signature(self, cursor: Cursor, stage: str) -> None:
        start = cursor.at
        cursor.skip_to("{")
        for before, token in itertools.pairwise(self.tokens[start : cursor.at] if stage else ()):
            if before.text in (":", ">"):
                role = f"a {stage} {'input' if before.text == ':' else 'output'}"
                self.stage_types.setdefault(token.text, role)

    def _declare(self, declaration: Declaration) -> None:
        first = self.declarations.setdefault(declaration.name.text, declaration)
        if first is not declaration:
            raise self.error(declaration.name, f"`{first.name.text}` is already declared on line {first.name.line}")


_KEYWORDS = {
    ";",
    "alias",
    "const",
    "const_assert",
    "diagnostic",
    "enable",
    "fn",
    "override",
    "requires",
    "struct",
    "var",
}


class Cursor:
    def __init__(self, document: Document, at: int) -> None:
        self.document = document
        self.at = at

    @property
    def token(self) -> Token:
        return self.document.tokens[self.at]

    @property
    def text(self) -> str:
        return self.document.tokens[self.at].text

    def take(self) -> Token:
        token = self.token
        if token.text == END:
            raise self.unexpected("more")
        self.at += 1
        return token

    def accept(self, text: str) -> bool:
        found = self.text == text
        self.at += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`")

    def close(self, bracket: str) -> None:
        self.accept(",")
        self.expect(bracket)

    def name(self) -> Token:
        if not self.text.isidentifier():
            raise self.unexpected("a name")
        return self.take()

    def unexpected(self, wanted: str, hint: str = "") -> InputError:
        found = "the end of the file" if self.text == END else repr(self.text[:40])
        return self.document.error(self.token, f"expected {wanted}, found {found}", hint)

    def skip(self) -> None:
        """Pass one token, or a bracket and all that it holds."""
        opened: list[Token] = []
        while True:
            if opened and self.text == END:
                raise self.document.error(opened[-1], f"this `{opened[-1].text}` is never closed")
            token = self.take()
            if token.text in _CLOSERS:
                opened.append(token)
            elif token.text in (")", "]", "}") and (not opened or _CLOSERS[opened.pop().text] != token.text):
                raise self.document.error(token, f"this `{token.text}` has no matching bracket")
            if not opened:
                return

    def skip_to(self, text: str) -> None:
        while self.text != text:
            if self.text in _KEYWORDS or self.text == END:
                raise self.unexpected(f"`{text}`")
            self.skip()


def _attributes(cursor: Cursor) -> dict[str, int]:
    found = {}
    while cursor.accept("@"):
        name = cursor.name()
        if name.text in ("align", "size") and (name.text in found or cursor.text != "("):
            raise cursor.document.error(name, f"@{name.text} must be given once, with a value")
        found[name.text] = cursor.at + 1
        if cursor.text == "(":
            cursor.skip()
    return found


def _fields(cursor: Cursor) -> tuple[Field, ...]:
    cursor.expect("{")
    fields: dict[str, Field] = {}
    while not fields or not cursor.accept("}"):
        attributes = _attributes(cursor)
        name = cursor.name()
        if name.text in fields:
            raise cursor.document.error(name, f"the struct already has a member `{name.text}`")
        cursor.expect(":")
        start = cursor.at
        _skip_type(cursor)
        fields[name.text] = Field(name, attributes, start, cursor.at)
        if not cursor.accept(",") and cursor.text != "}":
            raise cursor.unexpected("`,` or `}`", "WGSL separates members with commas.")
    return tuple(fields.values())


def _skip_type(cursor: Cursor) -> None:
    cursor.name()
    depth = int(cursor.accept("<"))
    while depth:
        if cursor.text in (";", ":", "}", END):
            raise cursor.unexpected("`>`")
        depth += (cursor.text == "<") - (cursor.text == ">")
        cursor.skip()
