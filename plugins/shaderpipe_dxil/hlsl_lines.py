"""The lines of HLSL input, from a second compilation with -Zi. The first gives the code, so asking cannot change it."""

# mypyc: interpreted

import os
from pathlib import PurePath

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import SourceFile
from shaderpipe.job import Job, Source
from shaderpipe_dxil.hlsl_sharing import LINES, compiled_again
from shaderpipe_dxil.program.loading import Program, load_program


def locate(job: Job, program: Program) -> dict[str, SourceFile]:
    """Place the instructions of `program`, which dxc made of the job's source, and give the sources."""
    if not job.wants_lines:
        job.skipped_lines = True
        return {}
    job.searched(uses_path=True)
    try:
        twin = load_program(job.source._replace(data=compiled_again(job, *LINES)))
    except InputError as error:
        job.warn(
            f"the lines are unknown, since dxc fails with -Zi: {error.message}", hint="Try another release of DXC."
        )
        return {}
    sources = program.locate(twin, job.source.name)
    return {file: SourceFile(_portable_name(file, job.source), source.text) for file, source in sources.items()}


def _portable_name(file: str, source: Source) -> str:
    """As an #include would spell it, so that the output is the same wherever the project lies."""
    if file == source.name:
        return os.path.basename(file)
    path = PurePath(os.path.abspath(file))
    folders = [os.path.abspath(folder) for folder in (os.path.dirname(source.path or ""), *source.include_dirs)]
    for folder in sorted(folders, key=len, reverse=True):
        if path.is_relative_to(folder):
            return path.relative_to(folder).as_posix()
    # Only Windows has paths with no way between them.
    is_reachable = path.is_relative_to(PurePath(folders[0]).anchor)
    return PurePath(os.path.relpath(path, folders[0])).as_posix() if is_reachable else path.name
