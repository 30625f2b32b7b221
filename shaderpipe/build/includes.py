"""What a text may include, as far as can be told without a preprocessor."""

import contextlib
import os
import re
from collections.abc import Iterable

from shaderpipe.errors import ShaderpipeError
from shaderpipe.files import decode_text, read_bytes, tidy_path

_GAP = r"(?:[ \t]|/\*.*?\*/)*+"
_INCLUDE = re.compile(rf'(?:#|%:){_GAP}(?:include(?:_next)?|import)\b{_GAP}(?:"([^"\n]+)"|<([^>\n]+)>)?', re.DOTALL)
# Debug information holds the source's text, but nothing follows it.
_BINARIES = (b"DXBC", b"BC\xc0\xde", b"\x03\x02\x23\x07")

# Stands for a name that only a preprocessor can tell.
UNKNOWN = ""
# Its answer may change with no change to any file that was read.
HAS_INCLUDE = "__has_include"


def included_names(content: bytes) -> frozenset[str]:
    """Whatever the #ifs around them. `UNKNOWN` and `HAS_INCLUDE` may be among them."""
    if content.startswith(_BINARIES):
        return frozenset()
    text = decode_text(content).replace("\\\n", "")
    names = {(quoted or angled).replace("\\", "/") for quoted, angled in _INCLUDE.findall(text)}
    return frozenset(names | {UNKNOWN, HAS_INCLUDE} if HAS_INCLUDE in text else names)


def names_in_file(path: str) -> frozenset[str]:
    with contextlib.suppress(ShaderpipeError):
        return included_names(read_bytes(path)) if os.path.isfile(path) else frozenset()
    return frozenset({UNKNOWN, HAS_INCLUDE})


def whole_paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([os.path.abspath(tidy_path(path)) for path in paths])


def possible_includes(sources: Iterable[str], folders: Iterable[str]) -> set[str]:
    """Every path that their text could lead to, whether or not a file is there yet."""
    names: set[str] = set()
    searched = {os.path.realpath(folder): folder for folder in folders}
    read: set[tuple[str, str]] = set()
    found: set[str] = set()
    pending = set(sources)
    while pending:
        for path in filter(os.path.isfile, pending):
            # A file's name and real folder decide what it can find, and a link that leads back up ends here.
            place = os.path.realpath(os.path.dirname(path)), os.path.basename(path)
            if place not in read:
                read.add(place)
                searched.setdefault(place[0], os.path.dirname(path))
                names |= names_in_file(path) - {UNKNOWN, HAS_INCLUDE}
        pending = {os.path.join(folder, name) for folder in searched.values() for name in names} - found
        found |= pending
    return found
