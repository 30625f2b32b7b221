"""Runs the program dxc: once for a source, if its release names the includes while it compiles."""

# mypyc: interpreted

import contextlib
import os
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from shaderpipe import external
from shaderpipe.errors import InputError
from shaderpipe.files import read_bytes
from shaderpipe.hooks import Job
from shaderpipe_dxil.hlsl_plugin import DXC
from shaderpipe_dxil.program.dxc_inputs import marked_files, note_arguments, note_included
from shaderpipe_dxil.program.dxc_messages import NO_OUTPUT, as_operand, warnings_in

_MAY_INCLUDE = re.compile(r"\b(?:include(?:_next)?|import)\b")
# What -Vi prints for each include. 1.7.2207 prints none, nor do the releases before it with -no-warnings.
_OPENING = re.compile(rb"^(?:; )?Opening file \[(.*)\], stack top \[\d+\]\r?$", re.MULTILINE)


class Output(NamedTuple):
    data: bytes
    warnings: list[str]
    opened: Sequence[str] = ()


def run_compiler(job: Job, path: str, arguments: list[str], folder: str) -> Output:
    """The includes are added to the job, even if it fails."""
    note_arguments(job, arguments)
    output, text = os.path.join(folder, "output.dxil"), os.path.join(folder, "output.i")
    if not _MAY_INCLUDE.search(job.source.text().replace("\\\n", "")):
        return _run(job, path, [*arguments, "-Fo"], output)
    started = time.time_ns()
    try:
        compiled = _run(job, path, [*arguments, "-Vi", "-Fo"], output)
    except InputError:
        with contextlib.suppress(InputError):
            preprocess(job, path, arguments, text)
        raise
    # A console's code page may have spoilt a name.
    if compiled.opened and all(map(os.path.isfile, compiled.opened)):
        note_included(job, path, compiled.opened)
        return compiled
    try:
        included = preprocess(job, path, arguments, text).opened
    except InputError as error:
        message = f"dxc compiles the source, but cannot list its includes: {error.message}"
        hint = "Use DXC 1.7.2212 or later, and check [dxc] arguments."
        raise InputError(message, file=job.source.name, hint=hint) from error
    if compiled.opened or _may_have_lost_a_file([os.path.dirname(path), *job.search.folders], included, started):
        return _run(job, path, [*arguments, "-Fo"], output)
    return compiled


def _may_have_lost_a_file(folders: list[str], included: Sequence[str], moment_ns: int) -> bool:
    """Whether the compiler may have read a file that hid one of the includes, and was gone when they were listed."""
    below = [os.path.dirname(path).replace(os.sep, "/").split("/") for path in included]
    tails = {"/".join(parts[start:]) for parts in below for start in range(len(parts) + 1)}
    for folder in {*folders, *map(os.path.dirname, included)}:
        for tail in tails:
            with contextlib.suppress(OSError):
                if os.stat(os.path.join(folder or os.curdir, tail)).st_mtime_ns >= moment_ns:
                    return True
    return False


def preprocess(job: Job, path: str, arguments: list[str], output: str) -> Output:
    """The includes are added to the job."""
    try:
        result = _run(job, path, [*arguments, "-P", "-Fi"], output)
    except InputError as error:
        if os.path.basename(output) not in str(error):
            raise
        # Before 1.7.2212, -P itself takes the output's name, so that dxc has just looked for it as an input.
        result = _run(job, path, [*arguments, "-P"], output)
    marked = marked_files(result.data)
    note_included(job, path, marked)
    return result._replace(opened=[one for one in marked if one != as_operand(path)])


def _run(job: Job, path: str, arguments: list[str], output: str) -> Output:
    result = external.run(DXC, job.config.options("dxc"), [as_operand(path), *arguments, output])
    ending = external.ending(result.returncode) if result.returncode else "" if os.path.isfile(output) else NO_OUTPUT
    said = b"\n".join([result.stderr, result.stdout])
    warnings = warnings_in(job, path, arguments, _OPENING.sub(b"", said), ending)
    opened = [name.decode(errors="replace").replace("\\", "/") for name in _OPENING.findall(said)]
    return Output(read_bytes(output), warnings, opened)
