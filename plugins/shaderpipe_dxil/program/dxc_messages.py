"""What dxc prints, as shaderpipe's errors and warnings."""

# mypyc: interpreted

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from shaderpipe.errors import InputError, format_warning
from shaderpipe.files import decode_text
from shaderpipe.hooks import Job
from shaderpipe_dxil.program.dxc_vulkan import ROUTE_HINT, ignored_attribute, is_for_vulkan, lost_warning

NO_OUTPUT = "it wrote no output"

_DIAGNOSTIC = re.compile(r"(?:(.+?):(\d+)(?::(\d+))?: |.+?: )??(?:fatal )?(error|warning): (.*)")
_SHOWN_LINES = 40
# Only the target `dxil` needs a signature, and it gives its own warning.
_UNSIGNED = "DXIL will not be signed"


class _Diagnostic(NamedTuple):
    severity: str
    message: str
    file: str
    line: int
    column: int
    # The lines that follow it: the source, a caret, notes.
    details: list[str]


def as_operand(path: str) -> str:
    """dxc would take `-a.hlsl` for an option, `@a.hlsl` for a list of them, and `/Data/a.hlsl` for a define."""
    if path.startswith(("-", "@")):
        return os.path.join(os.curdir, path)
    return "/." + path if path.startswith("/") and path[1:2].isupper() else path


def warnings_in(job: Job, path: str, arguments: list[str], messages: bytes, ending: str) -> list[str]:
    """With an `ending`, which says how dxc failed, this raises its first error instead."""
    said = decode_text(messages).replace(as_operand(path) + ":", job.source.name + ":")
    found = list(_diagnostics(said, job.source.name))
    if ending:
        error = _failure(found, said, ending, job.source.name)
        if "-spirv" not in arguments and is_for_vulkan(f"{error.message} {error.hint}"):
            error.hint += f"\n  {ROUTE_HINT}"
        raise error
    lost = [] if "-spirv" in arguments else [one for one in found if ignored_attribute(one.message, one.details)]
    warnings = [
        format_warning(one.message, file=one.file, line=one.line, column=one.column, hint="\n  ".join(one.details))
        for one in found
        if one not in lost and _UNSIGNED not in one.message
    ]
    # On the SPIR-V route this DXIL is for Direct3D, where none of them is missed.
    if job.config.options("dxc").route == "dxil":
        place = (lost[0].file, lost[0].line, lost[0].column) if lost else (job.source.name, 0, 0)
        warnings += lost_warning([ignored_attribute(one.message, one.details) for one in lost], arguments, place)
    return warnings


def _diagnostics(said: str, name: str) -> Iterator[_Diagnostic]:
    details: list[str] = []
    lines = [line for line in said.split("\n") if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_quoted_source = "^" in following and not following.strip(" \t~^")
        match = None if is_quoted_source else _DIAGNOSTIC.match(line)
        if match:
            file, row, column, severity, message = match.groups()
            details = []
            place = name if file in (None, name) else os.path.normpath(file)
            yield _Diagnostic(severity, message, place, int(row or 0), int(column or 0), details)
        elif not line.startswith("In file included from"):
            details.append(line)


def _failure(found: list[_Diagnostic], said: str, ending: str, name: str) -> InputError:
    errors = [diagnostic for diagnostic in found if diagnostic.severity == "error"]
    if not errors:
        reason = " ".join(said.split())[:1000] or ending
        return InputError(f"dxc failed: {reason}", file=name, hint="Check the profile and the arguments in [dxc].")
    first = errors[0]
    lines = list(first.details)
    for other in errors[1:]:
        lines += [str(InputError(other.message, file=other.file, line=other.line, column=other.column)), *other.details]
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"... and {len(lines) - _SHOWN_LINES} more lines from dxc"]
    hint = "\n  ".join(lines) or "This is dxc's message. Check the source, -T and -E."
    return InputError(first.message, file=first.file, line=first.line, column=first.column, hint=hint)
