"""`@FILE` on the command line stands for the arguments in that file."""

import os
import re
from collections.abc import Iterable

from shaderpipe.errors import UsageError
from shaderpipe.files import read_text

__all__ = ["expand", "words_in"]

# A backslash escapes only a quote, so that Windows paths need no doubling. Ninja writes an apostrophe as '\''.
_PIECE = re.compile(r"""\\(["'])|"([^"]*)"|'([^']*)'|([^\s"'])""")
_WORD = re.compile(rf"(?:{_PIECE.pattern})+|(?P<unclosed>\S)")


def expand(words: Iterable[str], chain: tuple[str, ...] = ()) -> list[str]:
    expanded = []
    for word in words:
        if word.startswith("@") and len(word) > 1:
            path = os.path.realpath(word[1:])
            if path in chain:
                raise UsageError("the response file names itself", file=word[1:])
            expanded += expand(words_in(word[1:]), (*chain, path))
        else:
            expanded.append(word)
    return expanded


def words_in(path: str) -> list[str]:
    """The arguments in one response file, with any `@FILE` among them left as it is."""
    words = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.lstrip().startswith("#"):
            continue
        for match in _WORD.finditer(line):
            if match["unclosed"]:
                hint = "Close it, or put the whole argument in the other kind of quotes."
                raise UsageError("a quote is not closed", file=path, line=number, column=match.start() + 1, hint=hint)
            words.append("".join("".join(groups) for groups in _PIECE.findall(match[0])))
    return words
