"""Dependency files, in the dialect that Make, Ninja and CMake all read."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Sequence

from shaderpipe.errors import InputError, format_warning

# Make or Ninja ends a name at each of these, and they have no escape in common.
_UNWRITABLE = re.compile(r"""[\x00-\x1f\x7f;|&'"*?<>^`]|[ :\\]\Z|\(.*\)\Z""")
# Make can take these for a pattern or an assignment, and Ninja would keep the backslash that escapes them.
_ONLY_FOR_NINJA = re.compile(r"[%=]")


def format_depfile(rules: Iterable[tuple[Sequence[str], Sequence[str]]]) -> bytes:
    """Each rule is some outputs, and the files that they were made from, the source first."""
    lines = []
    removable: dict[str, None] = {}
    misread: list[str] = []
    for outputs, inputs in rules:
        escaped = [_escape(path) for path in inputs]
        lines.append(" ".join(map(_escape, outputs)) + ":" + " \\\n ".join(f" {path}" for path in escaped))
        removable.update(dict.fromkeys(escaped[1:]))
        misread += filter(_ONLY_FOR_NINJA.search, [*outputs, *inputs])
    if misread:
        message = f"Make may misread {misread[0]!r} in the depfile, though Ninja will not"
        print(format_warning(message, hint="For Make, choose names without % and =."), file=sys.stderr)
    # Without a rule of its own, an include that has been deleted stops Make.
    lines += [f"{path}:" for path in removable]
    return os.fsencode("".join(f"{line}\n" for line in lines))


def _escape(path: str) -> str:
    spelled = path.replace(os.sep, "/")
    if _UNWRITABLE.search(spelled):
        # The character may be in a folder above the build, such as the user's own.
        with contextlib.suppress(ValueError):  # another drive
            spelled = os.path.relpath(os.path.realpath(path)).replace(os.sep, "/")
        if found := _UNWRITABLE.search(spelled):
            hint = f"Rename it without {found[0]!r}, which Make and Ninja cannot both read there."
            raise InputError(f"a depfile cannot name {path!r}", hint=hint)
    drive, rest = os.path.splitdrive(spelled)
    return drive + re.sub(r"(\\*) ", r"\1\1\\ ", rest).replace("#", "\\#").replace(":", "\\:").replace("$", "$$")
