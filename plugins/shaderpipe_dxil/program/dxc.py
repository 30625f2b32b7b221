"""HLSL to DXIL or SPIR-V through the user's dxc, with the files that it includes and its diagnostics."""

# mypyc: interpreted

import codecs
import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import InputError, ShaderpipeError, UsageError, format_warning
from shaderpipe.files import decode_text, read_bytes
from shaderpipe.hooks import FilePath, Job, Source
from shaderpipe.response_files import expand
from shaderpipe.temporary import scratch_folder
from shaderpipe_dxil.hlsl_plugin import DXC, DXC_LIBRARY
from shaderpipe_dxil.program.dxc_inputs import note_arguments, note_included, note_includes
from shaderpipe_dxil.program.dxc_vulkan import (
    ROUTE_HINT,
    ignored_attribute,
    is_for_vulkan,
    lost_warning,
    spirv_arguments,
)

_DIAGNOSTIC = re.compile(r"(?:(.+?):(\d+)(?::(\d+))?: |.+?: )??(?:fatal )?(error|warning): (.*)")
_SHADER_MODEL = re.compile(r"_6_(\d+|x)$")
_MAY_INCLUDE = re.compile(r"include|import")
_WRITES_FILE = re.compile(r"[-/]F(?:[cdehi]|re|rs|sh)")
_READS_MACROS = re.compile(r"^@|^[-/][a-z-]*def(ine)?\b")
_SHOWN_LINES = 40
_COPY = "shaderpipe-input.hlsl"
# Only the target `dxil` needs a signature, and it gives its own warning.
_UNSIGNED = "DXIL will not be signed"
_NO_OUTPUT = "it wrote no output"
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class DxcOptions(external.ProgramOptions):
    arguments: tuple[str, ...] = ()
    route: Literal["dxil", "spirv"] = "dxil"
    # Called in place of the program.
    library: FilePath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for argument in self.arguments:
            if argument in ("-spirv", "/spirv"):
                raise ValueError(f'arguments may not hold {argument}: set route = "spirv"')
            if argument[:1] in "-/" and argument[1:] in ("T", "E", "Fo", "P"):
                raise ValueError(f"arguments may not hold {argument}: shaderpipe sets the profile, entry and output")


class _Diagnostic(NamedTuple):
    severity: str
    message: str
    file: str
    line: int
    column: int
    # The lines that follow it: the source, a caret, notes.
    details: list[str]


class _Output(NamedTuple):
    data: bytes
    warnings: list[str]


def locate(config: Config) -> str | None:
    return locate_library(config) or external.find(DXC, config.options("dxc"))


def locate_library(config: Config) -> str | None:
    library: str | None = config.options("dxc").library
    if library is not None and not os.path.isfile(library):
        raise UsageError(f"DXC's library is not at {library}", hint=DXC_LIBRARY.install)
    return library and os.path.abspath(library)


def compile_hlsl(job: Job, *further: str) -> bytes:
    """The DXIL container of the job's source. Its includes and DXC's warnings are added to the job."""
    source = job.source
    if not source.profile:
        hint = "Give it with -T, as in -T ps_6_0, and the entry point with -E unless that is main."
        raise UsageError("HLSL needs a profile", file=source.name, hint=hint)
    options: DxcOptions = job.config.options("dxc")
    if library := locate_library(job.config):
        return _compile_in_library(job, library, _arguments(source, options, further))
    with scratch_folder() as folder:
        if source.path is not None and _is_on_disk(source):
            compiled = _compile(job, source.path, _arguments(source, options, further), folder)
            if _is_on_disk(source):  # else it was saved meanwhile, and dxc may have read either content
                job.warnings += compiled.warnings
                return compiled.data
        copy = os.path.join(folder, _COPY)
        with open(copy, "wb") as file:
            file.write(source.text().encode() if source.data.startswith(_WIDE) else source.data)
        if source.path is not None:
            source = source._replace(include_dirs=(os.path.dirname(source.path), *source.include_dirs))
        compiled = _compile(job, copy, _arguments(source, options, further), folder)
        job.warnings += compiled.warnings
        return compiled.data


def compile_to_spirv(job: Job, *further: str) -> bytes:
    """`compile_hlsl`, through DXC's SPIR-V back end."""
    return compile_hlsl(job, "-spirv", *spirv_arguments(job), *further)


def preprocessed_digest(job: Job, *further: str) -> bytes:
    """Of the text and the warnings that the preprocessor gives; empty if the macros may count beyond those."""
    import hashlib

    source, options = job.source, job.config.options("dxc")
    arguments = _arguments(source, options, further)
    note_arguments(job, arguments)
    # Debug information lists the macros, and such flags as -rootsig-define read one.
    reads_macros = job.search.uses_path or any(_READS_MACROS.search(word) for word in options.arguments)
    if reads_macros or source.path is None or not _is_on_disk(source):
        return b""
    if library := locate_library(job.config):
        output = _Output(_compile_in_library(job, library, [*arguments, "-P", _COPY]), job.warnings)
    else:
        with scratch_folder() as folder:
            path = os.path.join(folder, "output.i")
            text, warnings = _preprocess(job, source.path, arguments, path)
            note_includes(job, source.path, text)
        # The first line may name the output.
        output = _Output(text.replace(os.fsencode(path), b""), [line.replace(path, "") for line in warnings])
    return hashlib.sha256(ascii(output).encode()).digest() if _is_on_disk(source) else b""


def _is_on_disk(source: Source) -> bool:
    """Whether dxc can read the source from its own file."""
    if source.path is not None and not source.data.startswith(_WIDE) and os.path.isfile(source.path):
        with contextlib.suppress(InputError):
            return read_bytes(source.path) == source.data
    return False


def _arguments(source: Source, options: DxcOptions, further: Sequence[str]) -> list[str]:
    profile = source.profile or ""
    words = ["-T", profile]
    if not profile.startswith("lib_"):
        words += ["-E", source.entry or "main"]
    words += [f"-D{define}" for define in source.defines if define]
    words += [f"-I{include or os.curdir}" for include in source.include_dirs]
    # From 6.6 on dxc writes lifetime markers, whose clean-up blocks lose where a loop's lanes reconverge.
    model = _SHADER_MODEL.search(profile)
    chosen = any(word.endswith("able-lifetime-markers") for word in options.arguments)
    if model and (model[1] == "x" or int(model[1]) >= 6) and not chosen:
        words.append("-disable-lifetime-markers")
    return [*words, *further, *options.arguments]


def _compile(job: Job, path: str, arguments: list[str], folder: str) -> _Output:
    note_arguments(job, arguments)
    trouble = None
    # Includes come first: a shader that fails then has them too, and one that goes away meanwhile is noticed.
    if _MAY_INCLUDE.search(job.source.text().replace("\\\n", "")):
        try:
            note_includes(job, path, _preprocess(job, path, arguments, os.path.join(folder, "output.i")).data)
        except InputError as error:
            trouble = error
    compiled = _run(job, path, [*arguments, "-Fo"], os.path.join(folder, "output.dxil"))
    if trouble is not None:
        message = f"dxc compiles the source, but cannot list its includes: {trouble.message}"
        raise InputError(message, file=job.source.name, hint="Use DXC 1.7.2212 or later, and check [dxc] arguments.")
    return compiled


def _compile_in_library(job: Job, library: str, arguments: list[str]) -> bytes:
    from shaderpipe_dxil.program.dxc_library import call_library

    note_arguments(job, arguments)
    # The program expands these, and writes the further files. The library does neither.
    words = expand(arguments)
    for word in filter(_WRITES_FILE.match, words):
        message = f"{word} in [dxc] arguments asks for a file that DXC's library does not write"
        raise UsageError(message, hint="Take it out, or take out `library` to use the program.")
    # A source with no file is put in a folder that does not exist, so that it finds nothing beside it.
    path = job.source.path or os.path.join(os.sep, "shaderpipe-input", _COPY)
    limit = job.config.options("dxc").time_limit
    try:
        answer = call_library(library, job.source.data, [_as_operand(path), *words], limit)
    except ShaderpipeError as error:
        error.file = job.source.name
        raise
    note_included(job, path, answer.included)
    ending = f"it gave the error {answer.status:#x}" if answer.status else "" if answer.output else _NO_OUTPUT
    job.warnings += _warnings(job, path, words, answer.messages, ending)
    return answer.output


def _preprocess(job: Job, path: str, arguments: list[str], output: str) -> _Output:
    try:
        return _run(job, path, [*arguments, "-P", "-Fi"], output)
    except InputError as error:
        if os.path.basename(output) not in str(error):
            raise
    # Before 1.7.2212, -P itself takes the output's name, so that dxc has just looked for it as an input.
    return _run(job, path, [*arguments, "-P"], output)


def _as_operand(path: str) -> str:
    """dxc would take `-a.hlsl` for an option, `@a.hlsl` for a list of them, and `/Data/a.hlsl` for a define."""
    if path.startswith(("-", "@")):
        return os.path.join(os.curdir, path)
    return "/." + path if path.startswith("/") and path[1:2].isupper() else path


def _run(job: Job, path: str, arguments: list[str], output: str) -> _Output:
    result = external.run(DXC, job.config.options("dxc"), [_as_operand(path), *arguments, output])
    ending = external.ending(result.returncode) if result.returncode else "" if os.path.isfile(output) else _NO_OUTPUT
    warnings = _warnings(job, path, arguments, result.stderr + result.stdout, ending)
    return _Output(read_bytes(output), warnings)


def _warnings(job: Job, path: str, arguments: list[str], messages: bytes, ending: str) -> list[str]:
    """With an `ending`, which says how dxc failed, this raises its first error instead."""
    said = decode_text(messages).replace(_as_operand(path) + ":", job.source.name + ":")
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
