"""The files that dxc reads besides the source: those that its arguments name, and those that it includes."""

# mypyc: interpreted

import contextlib
import os
import re
from collections.abc import Iterable, Sequence

from shaderpipe.errors import UsageError
from shaderpipe.files import tidy_path
from shaderpipe.hooks import Job
from shaderpipe.response_files import words_in

_TAKES_PATH = re.compile(r"[-/](I|import-binding-table|setrootsignature|verifyrootsignature|setprivate)(.*)", re.DOTALL)
_DEBUG_INFORMATION = re.compile(r"[-/]Z[is]|-fspv-debug.*")
_LINE_MARK = re.compile(rb'^#(?:line)? \d+ "((?:[^"\\\n]|\\.)*)"', re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED_LETTERS = {b"n": b"\n", b"t": b"\t"}


def note_arguments(job: Job, arguments: Sequence[str]) -> None:
    """Add to the job the files that these arguments make dxc read, and the folders that they make it search."""
    words = list(arguments)
    read: list[str] = []
    for at, word in enumerate(words):  # which grows
        if word.startswith("@") and word[1:] not in read:
            read.append(word[1:])
            with contextlib.suppress(UsageError):  # dxc reports it, or takes the word as it stands
                words += words_in(word[1:])
        elif match := _TAKES_PATH.fullmatch(word):
            path = (match[2] or "".join(words[at + 1 : at + 2])).replace("\\", "/")
            if match[1] == "I":
                job.searched(folders=[path])
            else:
                read.append(path)
        elif _DEBUG_INFORMATION.fullmatch(word):
            job.searched(uses_path=True)
    job.dependencies += filter(os.path.isfile, read)


def marked_files(preprocessed: bytes) -> list[str]:
    marks = (_ESCAPE.sub(_unescaped, mark) for mark in dict.fromkeys(_LINE_MARK.findall(preprocessed)))
    # A source's own #line may name anything, even in bytes that Windows cannot decode.
    return list(map(os.fsdecode, filter(os.path.isfile, marks)))


def note_included(job: Job, source_path: str, included: Iterable[str]) -> None:
    source = tidy_path(source_path)
    paths = {path: tidy for path in included if (tidy := tidy_path(path)) != source}
    job.dependencies += dict.fromkeys(paths.values())
    for path in paths:
        parts = path.replace(os.sep, "/").split("/")
        if os.pardir in parts:  # the tidy path has lost the name that was written, which is some tail of this one
            job.searched([os.path.dirname(path)], ["/".join(parts[start:]) for start in range(len(parts))])


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8)]) if len(code) == 3 else _ESCAPED_LETTERS.get(code, code)
