"""HLSL to DXIL or SPIR-V through the user's dxc, with the files that it includes and its diagnostics."""

# mypyc: interpreted

import codecs
import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import InputError, ShaderpipeError, UsageError
from shaderpipe.files import decode_text, read_bytes
from shaderpipe.hooks import FilePath, Job, Source
from shaderpipe.response_files import expand
from shaderpipe.temporary import scratch_folder
from shaderpipe_dxil.hlsl_plugin import DXC
from shaderpipe_dxil.program.dxc_inputs import note_arguments, note_included
from shaderpipe_dxil.program.dxc_library import LIBRARY, call_library
from shaderpipe_dxil.program.dxc_messages import NO_OUTPUT, as_operand, warnings_in
from shaderpipe_dxil.program.dxc_program import Output, preprocess, run_compiler
from shaderpipe_dxil.program.dxc_vulkan import spirv_arguments

_SHADER_MODEL = re.compile(r"_6_(\d+|x)$")
_WRITES_FILE = re.compile(r"[-/]F(?:[cdehi]|re|rs|sh)")
_READS_MACROS = re.compile(r"^@|^[-/][a-z-]*def(ine)?\b")
_PACKING = re.compile(rb"#pragma +pack_matrix(.*)")
_REDEFINES_ORDER = re.compile(r"(?:define|[-/]D)(?:[\s\\]|/\*.*?\*/)*+(?:row|column)_major")
_COPY = "shaderpipe-input.hlsl"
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


def locate(config: Config) -> str | None:
    return locate_library(config) or external.find(DXC, config.options("dxc"))


def locate_library(config: Config) -> str | None:
    return LIBRARY.locate(config)


def compile_hlsl(job: Job, *further: str) -> bytes:
    """The DXIL container of the job's source. Its includes and DXC's warnings are added to the job."""
    source = job.source
    if not source.profile:
        hint = "Give it with -T, as in -T ps_6_0, and the entry point with -E unless that is main."
        raise UsageError("HLSL needs a profile", file=source.name, hint=hint)
    options: DxcOptions = job.config.options("dxc")
    if locate_library(job.config):
        arguments = _arguments(source, options, further)
        note_arguments(job, arguments)
        return _compile_in_library(job, arguments)
    with scratch_folder() as folder:
        if source.path is not None and _is_on_disk(source):
            compiled = run_compiler(job, source.path, _arguments(source, options, further), folder)
            if _is_on_disk(source):  # else it was saved meanwhile, and dxc may have read either content
                job.warnings += compiled.warnings
                return compiled.data
        copy = os.path.join(folder, _COPY)
        with open(copy, "wb") as file:
            file.write(source.text().encode() if source.data.startswith(_WIDE) else source.data)
        if source.path is not None:
            source = source._replace(include_dirs=(os.path.dirname(source.path), *source.include_dirs))
        compiled = run_compiler(job, copy, _arguments(source, options, further), folder)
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
    reads_macros |= (source.profile or "").startswith("rootsig")
    if reads_macros:
        return b""
    if locate_library(job.config):
        output = Output(_compile_in_library(job, [*arguments, "-P", _COPY]), job.warnings)
    elif source.path is not None and _is_on_disk(source):
        with scratch_folder() as folder:
            path = os.path.join(folder, "output.i")
            text, warnings, _ = preprocess(job, source.path, arguments, path)
        if not _is_on_disk(source):
            return b""
        # The first line may name the output.
        output = Output(text.replace(os.fsencode(path), b""), [line.replace(path, "") for line in warnings])
    else:
        return b""
    if _packing_may_be_a_macro(job, output.data, arguments):
        return b""
    return hashlib.sha256(ascii(output.warnings).encode() + output.data).digest()


def _packing_may_be_a_macro(job: Job, text: bytes, arguments: list[str]) -> bool:
    """The compiler expands macros in `#pragma pack_matrix`, but the preprocessor prints it as it was written."""
    orders = {b"".join(order.split()) for order in _PACKING.findall(text)}
    if not orders <= {b"(row_major)", b"(column_major)"}:
        return True
    files = (decode_text(read_bytes(path)) for path in job.dependencies)
    return bool(orders) and any(map(_REDEFINES_ORDER.search, [" ".join(arguments), job.source.text(), *files]))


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


def _compile_in_library(job: Job, arguments: list[str]) -> bytes:
    # The program expands these, and writes the further files. The library does neither.
    words = expand(arguments)
    for word in filter(_WRITES_FILE.match, words):
        message = f"{word} in [dxc] arguments asks for a file that DXC's library does not write"
        raise UsageError(message, hint="Take it out, or take out `library` to use the program.")
    # A source with no file is put in a folder that does not exist, so that it finds nothing beside it.
    path = job.source.path or os.path.join(os.sep, "shaderpipe-input", _COPY)
    try:
        answer = call_library(job.config, job.source.data, [as_operand(path), *words])
    except ShaderpipeError as error:
        error.file = job.source.name
        raise
    note_included(job, path, answer.included)
    ending = f"it gave the error {answer.status:#x}" if answer.status else "" if answer.output else NO_OUTPUT
    job.warnings += warnings_in(job, path, words, answer.messages, ending)
    return answer.output
