"""Printing MSL."""

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe_cross.msl.options import MslOptions
from shaderpipe_cross.msl.slots import check_slots
from shaderpipe_cross.runner import translate


def write(job: Job) -> bytes:
    options: MslOptions = job.config.options("msl")
    major, minor = map(int, options.version.split("."))
    arguments = ["--msl", "--msl-version", str(major * 10_000 + minor * 100)]
    if (major, minor) >= (2, 1):
        arguments.append("--msl-texture-buffer-native")
    if options.platform == "ios":
        arguments.append("--msl-ios")
    if options.argument_buffers:
        arguments.append("--msl-argument-buffers")
    try:
        text = translate(job, "msl", arguments)
    except InputError as error:
        # Some releases fail an assertion on these, which says nothing of the cause.
        resources = job.module.reflection.resources if job.module.reflection else ()
        unbounded = [resource.name for resource in resources if resource.count == 0]
        if unbounded:
            error.hint = f"Give the unbounded array {unbounded[0]!r} a size, or try a newer spirv-cross."
        raise
    check_slots(text)
    return text.encode()
