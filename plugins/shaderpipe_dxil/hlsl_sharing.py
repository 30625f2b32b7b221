"""What dxc has made of a source. `build` may have filled it in, and the jobs of a library's entry points share it."""

# mypyc: interpreted

from collections.abc import Callable
from typing import TypeVar

from shaderpipe.hooks import Job

Result = TypeVar("Result")

# It stops before the optimizer drops unused resources. Only the list of them is kept.
EARLY = ("-fcgl",)
LINES = ("-Zi", "-Qembed_debug")

# DXC takes none of these beside `LINES`.
_AGAINST_EMBEDDING = ("Zs", "Qstrip_debug")
_SHARED = "hlsl.shared"


def run(job: Job, *flags: str) -> bytes:
    from shaderpipe_dxil.program.dxc import compile_hlsl  # `recognise` sees other input too, so it imports little

    if flags == EARLY:
        from shaderpipe_dxil.unused import listing

        return listing(job.source._replace(data=compile_hlsl(job, *flags)))
    if flags == LINES:
        arguments = [word for word in job.config.options("dxc").arguments if word[1:] not in _AGAINST_EMBEDDING]
        job.config = job.config.with_settings({"dxc.arguments": arguments})
    return compile_hlsl(job, *flags)


def compiled(job: Job, *flags: str) -> bytes:
    if flags not in job.compiled:
        job.compiled[flags] = run(job, *flags)
    return job.compiled[flags]


def compiled_again(job: Job, *flags: str) -> bytes:
    """In a job of its own, so that warnings and includes are not reported twice."""
    again = Job(job.source, job.config)
    again.compiled = job.compiled
    return compiled(again, *flags)


def share_among_entries(job: Job) -> None:
    """Each entry point's job starts with this job's attachments."""
    job.attachments[_SHARED] = {}


def once(job: Job, make: Callable[[Job], Result]) -> Result:
    """`make(job)`, unless it has been called for the job's library."""
    made: dict[object, Result] = job.attachments.get(_SHARED, {})
    if make not in made:
        made[make] = make(job)
    return made[make]
