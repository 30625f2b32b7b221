"""HLSL to DXIL through the user's dxc, with the files that it includes and its diagnostics."""

# mypyc: interpreted

import codecs
import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError, format_warning
from shaderpipe.files import decode_text, read_bytes
from shaderpipe.hooks import Job, Source
from shaderpipe_dxil.hlsl_plugin import DXC

_DIAGNOSTIC = re.compile(r"(?:(.+?):(\d+)(?::(\d+))?: |.+?: )??(?:fatal )?(error|warning): (.*)")
_LINE_MARK = re.compile(rb'^#(?:line)? \d+ "((?:[^"\\\n]|\\.)*)"', re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED_LETTERS = {b"n": b"\n", b"t": b"\t"}
_SHOWN_LINES = 40


@dataclass(frozen=True)
class DxcOptions(external.ProgramOptions):
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for argument in self.arguments:
            if argument[:1] in "-/" and argument[1:] in ("T", "E", "Fo", "P", "spirv"):
                raise ValueError(f"arguments may not hold {argument}: shaderpipe sets the profile, entry and output")


class _Diagnostic(NamedTuple):
    severity: str
    message: str
    file: str
    line: int
    column: int
    # The lines that follow it: the source, a caret, notes.
    details: list[str]


def locate(config: Config) -> str | None:
    return external.find(DXC, config.options("dxc"))


def compile_hlsl(job: Job) -> bytes:
    """The DXIL container of the job's source. Its includes and DXC's warnings are added to the job."""
    source = job.source
    if not source.profile:
        hint = "Give it with -T, as in -T ps_6_0, and the entry point with -E unless that is main."
        raise UsageError("HLSL needs a profile", file=source.name, hint=hint)
    options: DxcOptions = job.config.options("dxc")
    with tempfile.TemporaryDirectory(prefix="shaderpipe-") as folder:
        path, own_folders = _input_file(source, folder)
        common = [_as_operand(path), "-T", source.profile]
        if not source.profile.startswith("lib_"):
            common += ["-E", source.entry or "main"]
        common += [f"-D{define}" for define in source.defines if define]
        common += [f"-I{include or os.curdir}" for include in (*own_folders, *source.include_dirs)]
        common += options.arguments
        container, warnings = _run(job, path, [*common, "-Fo"], os.path.join(folder, "output.dxil"))
        job.warnings += warnings
        if "include" in source.text().replace("\\\n", ""):
            preprocessed, _ = _run(job, path, [*common, "-P", "-Fi"], os.path.join(folder, "output.i"))
            job.dependencies += [name for name in _included(preprocessed) if name != _tidy(path)]
    return container


def _input_file(source: Source, folder: str) -> tuple[str, list[str]]:
    """The file that dxc is to read, and the folders that it must search because that is a copy."""
    is_wide = source.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if source.path is not None and not is_wide and os.path.isfile(source.path):
        with contextlib.suppress(InputError):
            if read_bytes(source.path) == source.data:
                return source.path, []
    copy = os.path.join(folder, "shaderpipe-input.hlsl")
    with open(copy, "wb") as file:
        file.write(source.text().encode() if is_wide else source.data)
    return copy, [] if source.path is None else [os.path.dirname(source.path)]


def _as_operand(path: str) -> str:
    """dxc would take `-a.hlsl` for an option, `@a.hlsl` for a list of them, and `/Data/a.hlsl` for a define."""
    if path.startswith(("-", "@")):
        return os.path.join(os.curdir, path)
    return "/." + path if path.startswith("/") and path[1:2].isupper() else path


def _run(job: Job, path: str, arguments: list[str], output: str) -> tuple[bytes, list[str]]:
    result = external.run(DXC, job.config.options("dxc"), [*arguments, output])
    said = decode_text(result.stderr + result.stdout).replace(_as_operand(path) + ":", job.source.name + ":")
    found = list(_diagnostics(said, job.source.name))
    if result.returncode != 0 or not os.path.isfile(output):
        raise _failure(found, said, result.returncode, job.source.name)
    return read_bytes(output), [
        format_warning(one.message, file=one.file, line=one.line, column=one.column, hint="\n  ".join(one.details))
        for one in found
    ]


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


def _failure(found: list[_Diagnostic], said: str, status: int, name: str) -> InputError:
    errors = [diagnostic for diagnostic in found if diagnostic.severity == "error"]
    if not errors:
        reason = " ".join(said.split())[:1000] or (external.ending(status) if status else "it wrote no output")
        return InputError(f"dxc failed: {reason}", file=name, hint="Check the profile and the arguments in [dxc].")
    first = errors[0]
    lines = list(first.details)
    for other in errors[1:]:
        lines += [str(InputError(other.message, file=other.file, line=other.line, column=other.column)), *other.details]
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"... and {len(lines) - _SHOWN_LINES} more lines from dxc"]
    hint = "\n  ".join(lines) or "This is dxc's message. Check the source, -T and -E."
    return InputError(first.message, file=first.file, line=first.line, column=first.column, hint=hint)


def _included(preprocessed: bytes) -> list[str]:
    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 8)]) if len(code) == 3 else _ESCAPED_LETTERS.get(code, code)

    marks = dict.fromkeys(_LINE_MARK.findall(preprocessed))
    paths = (os.fsdecode(_ESCAPE.sub(unescape, mark)) for mark in marks)
    # A source's own #line may name anything.
    return list(dict.fromkeys(_tidy(path) for path in paths if os.path.isfile(path)))


def _tidy(path: str) -> str:
    """Without `./` and `a/..`, unless a link makes that another file."""
    short = os.path.normpath(path)
    return short if os.path.realpath(short) == os.path.realpath(path) else os.path.realpath(path)
