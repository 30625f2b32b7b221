"""Which macros cannot change what a preprocessor gives, because nothing that it reads could spell their names."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from shaderpipe.build.changes import any_changed
from shaderpipe.errors import ShaderpipeError
from shaderpipe.files import decode_text, read_bytes
from shaderpipe.job import Source

_WORD = r"(?a)\w+"
# Pasting, in each of its spellings, and a line splice within a word or within such a spelling.
_JOINS = r"##|%:|\?\?[/=]|[\w#%]\\\s"
# The compiler's own macros start with an underscore, and another form of -D could give a diagnostic by itself.
_PLAIN_DEFINE = r"(?a)[A-Za-z]\w*(=[\w.+-]*)?"


class _Text(NamedTuple):
    words: frozenset[str]
    joins: bool
    is_legible: bool = True


class Macros:
    """Serves one build: it reads each include once."""

    def __init__(self, started_ns: int) -> None:
        # By what a family of permutations has in common, the defines of the first.
        self.leaders: dict[tuple[str, str], tuple[str, ...]] = {}
        # The files that it read; None if it gave no text.
        self.led: dict[tuple[str, str], tuple[str, ...] | None] = {}
        self._file = functools.lru_cache(maxsize=1 << 16)(_text_in)
        self._read = functools.lru_cache(maxsize=16)(self._text_with_includes)
        self._are_unchanged = functools.lru_cache(maxsize=1024)(lambda key, paths: not any_changed(paths, started_ns))

    def towards(
        self, leader: tuple[str, ...], source: Source, includes: tuple[str, ...], settings: str
    ) -> tuple[str, ...]:
        """The source's defines, but as the leader has them for each macro that neither files nor settings name."""
        both, text = (*source.defines, *leader), self._read(source.data, includes)
        differing = set(map(_name, set(leader).symmetric_difference(source.defines)))
        if differing <= text.words:
            return source.defines
        values = _text_of(" ".join([settings, *(define.partition("=")[2] for define in both)]))
        idle = {name for name in differing if name not in settings and not _may_spell(name, text, values)}
        idle -= {_name(define) for define in both if not re.fullmatch(_PLAIN_DEFINE, define)}
        # To define one twice is a warning.
        idle -= {name for own in (leader, source.defines) for name, n in Counter(map(_name, own)).items() if n > 1}
        if idle == differing:
            return leader
        taken = [define for define in leader if _name(define) in idle]
        return (*(define for define in source.defines if _name(define) not in idle), *taken)

    def are_alike(
        self, defines: tuple[str, ...], source: Source, includes: tuple[str, ...], settings: str, key: str
    ) -> bool:
        """Whether the run with this key and these defines, which read these files, stands for the source's own."""
        return self.towards(defines, source, includes, settings) == defines and self._are_unchanged(key, includes)

    def _text_with_includes(self, data: bytes, includes: tuple[str, ...]) -> _Text:
        texts = [_text_of(decode_text(data)), *map(self._file, includes)]
        words = frozenset[str]().union(*(text.words for text in texts))
        return _Text(words, any(text.joins for text in texts), all(text.is_legible for text in texts))


def _name(define: str) -> str:
    return define.partition("=")[0].partition("(")[0].strip()


def _text_of(text: str) -> _Text:
    return _Text(frozenset(re.findall(_WORD, text)), bool(re.search(_JOINS, text)), "\0" not in text)


def _text_in(path: str) -> _Text:
    try:
        return _text_of(decode_text(read_bytes(path)))
    except ShaderpipeError:
        return _Text(frozenset(), False, False)


def _may_spell(name: str, *texts: _Text) -> bool:
    if any(name in text.words or not text.is_legible for text in texts):
        return True
    return any(text.joins for text in texts) and _is_made_of(name, [text.words for text in texts])


def _is_made_of(name: str, vocabularies: Iterable[frozenset[str]]) -> bool:
    """Of words and digits, which `__LINE__` and the like can give."""
    ends = [0]
    for end in range(1, len(name) + 1):
        pieces = [name[start:end] for start in ends]
        if any(piece.isdigit() for piece in pieces) or any(not words.isdisjoint(pieces) for words in vocabularies):
            ends.append(end)
    return ends[-1] == len(name)
