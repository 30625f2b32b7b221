"""Turns FILE:STRUCT into a layout, with the reader that the file calls for. Each is imported on use."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from shaderpipe.errors import InputError, NotCheckedError, UsageError
from shaderpipe.extras import install_hint
from shaderpipe.hooks import Source
from shaderpipe_layout.model import Layout
from shaderpipe_layout.options import Settings
from shaderpipe_layout.report import Verdict, judge

if TYPE_CHECKING:
    from shaderpipe.config import Config

_C_SUFFIXES = (".h", ".c", ".hh", ".hpp", ".hxx", ".h++", ".cc", ".cpp", ".cxx", ".c++", ".inl")
_HOST_LANGUAGES = {".py": "python", ".rs": "rust"} | dict.fromkeys(_C_SUFFIXES, "c")
_HLSL_SUFFIXES = (".hlsl", ".hlsli", ".fx", ".fxh")
_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
# The struct's name may hold "::", and the path a drive's colon.
_REFERENCE = re.compile(r"(.*[^:]):((?:::)?[^:/\\]+(?:::[^:/\\]+)*)", re.DOTALL)
_WGSL_MEMBER = re.compile(r"\bstruct\s+\w+\s*\{\s*(@|\w+\s*:)|@(group|compute|vertex|fragment)\b")


def split_reference(reference: str) -> tuple[str, str]:
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        hint = "Write FILE:STRUCT, as in shader.wgsl:Params."
        raise UsageError("no struct is named", file=reference.removesuffix(":"), hint=hint)
    return match[1], match[2]


def host_language(path: str) -> str:
    return _HOST_LANGUAGES.get(os.path.splitext(path)[1].lower(), "")


def check(shader: str, host: object, settings: Settings, config: Config | None = None) -> Verdict:
    return judge(read_shader(shader, settings, config), read_host(host, settings), by_order=settings.by_order)


def read_layout(reference: str, settings: Settings, config: Config | None = None) -> Layout:
    if host_language(split_reference(reference)[0]):
        return read_host(reference, settings)
    return read_shader(reference, settings, config)


def read_shader(reference: str, settings: Settings, config: Config | None = None) -> Layout:
    path, name = split_reference(reference)
    if host_language(path) and not settings.profile:
        hint = "The shader comes first. To read a header as HLSL, give its profile with -T."
        raise UsageError("this is host code, where a shader is expected", file=path, hint=hint)
    source = Source.from_file(path)._replace(
        profile=settings.profile, entry=settings.entry, defines=settings.defines, include_dirs=settings.include_dirs
    )
    try:
        return _read_source(source, name, settings.uniform, config)
    except InputError as error:
        error.file = error.file or source.name
        raise


def _read_source(source: Source, name: str, uniform: bool, config: Config | None) -> Layout:
    suffix = os.path.splitext(source.name)[1].lower()
    if source.data.startswith(_SPIRV_MAGIC):
        from shaderpipe.spirv.reader import read_spirv
        from shaderpipe_layout.spirv import read_module

        return read_module(read_spirv(source.data), source.name, name)
    if suffix != ".wgsl" or source.data.startswith(b"DXBC"):
        from shaderpipe_dxil.program import load_program, recognise
        from shaderpipe_layout.dxil import read_program

        if recognise(source):
            return read_program(load_program(source, bodies=False), source.name, name, uniform=uniform)
        is_hlsl = suffix in _HLSL_SUFFIXES or source.profile
        if is_hlsl or not _WGSL_MEMBER.search(source.text()):
            from shaderpipe_layout.hlsl import read_hlsl

            if is_hlsl or re.search(r"\b(cbuffer|struct)\b", source.text()):
                return read_hlsl(source, name, uniform, config)
            hint = "Shaders are WGSL, SPIR-V, DXIL or HLSL; hosts end in .h, .hpp, .c, .cpp, .rs or .py."
            raise InputError("the file is in no format that has struct layouts", hint=hint)
    from shaderpipe_layout.wgsl.reader import read_wgsl

    return read_wgsl(source.text(), source.name, name, uniform=uniform)


def read_host(host: object, settings: Settings) -> Layout:
    if not isinstance(host, str | os.PathLike):
        from shaderpipe_layout.hosts.python import read_object

        return read_object(host)
    path, name = split_reference(os.fspath(host))
    language = host_language(path)
    try:
        if language == "python":
            from shaderpipe_layout.hosts.python import read_python

            return read_python(path, name)
        if language == "rust":
            from shaderpipe_layout.hosts.rust import read_rust

            return read_rust(path, name, settings.target)
        if language == "c":
            from shaderpipe_layout.hosts.c import read_c

            return read_c(path, name, settings.defines, settings.include_dirs, settings.target)
    except ImportError as error:
        message = f"reading this file needs the Python package that provides `{error.name}`"
        raise NotCheckedError(message, file=path, hint=install_hint("layout")) from error
    except InputError as error:
        error.file = error.file or path
        raise
    hint = f"The host comes second, and its file ends in one of: {' '.join(_HOST_LANGUAGES)}."
    raise UsageError("this is not host code that can be read", file=path, hint=hint)
