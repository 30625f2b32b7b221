"""dxc compiles a library whole, so the jobs of its entry points share what it makes."""

# mypyc: interpreted

from collections.abc import Callable
from typing import TypeVar

from shaderpipe.hooks import Job

Result = TypeVar("Result")

_SHARED = "hlsl.shared"


def share_among_entries(job: Job) -> None:
    """Each entry point's job starts with this job's attachments."""
    job.attachments[_SHARED] = {}


def once(job: Job, make: Callable[[Job], Result]) -> Result:
    """`make(job)`, unless it has been called for the job's library."""
    made: dict[object, Result] = job.attachments.get(_SHARED, {})
    if make not in made:
        made[make] = make(job)
    return made[make]
