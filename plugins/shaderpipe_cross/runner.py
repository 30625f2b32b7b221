"""Running spirv-cross, which prints all three languages, as a program or as a library."""

# mypyc: interpreted

import os

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.files import decode_text
from shaderpipe.hooks import Job
from shaderpipe.libraries import Library
from shaderpipe_cross.c_api import request_for
from shaderpipe_cross.options import CrossOptions
from shaderpipe_cross.plugin import SPIRV_CROSS, SPIRV_CROSS_LIBRARY

_ADAPTER = os.path.join(os.path.dirname(__file__), "spvc_child.py")
_LIBRARY = Library("SPIRV-Cross", "spirv-cross", _ADAPTER, SPIRV_CROSS_LIBRARY.install)


def locate(config: Config) -> str | None:
    return external.find(SPIRV_CROSS, config.options("spirv-cross"))


def locate_library(config: Config) -> str | None:
    return _LIBRARY.locate(config)


def translate(job: Job, target: str, arguments: list[str]) -> str:
    """The text of `job.spirv`. The `arguments` of the target's table follow these, and only the program takes them."""
    options: CrossOptions = job.config.options("spirv-cross")
    extra = job.config.options(target).arguments
    request = None if options.library is None or extra else request_for(job.spirv, arguments)
    if request is None:
        result = external.run(SPIRV_CROSS, options, ["-", *arguments, *extra], job.spirv)
        printed, said, status = result.stdout, result.stderr, result.returncode
    else:
        (printed, said), status = _LIBRARY.call(job.config, request), 0
    if status != 0 or not printed.strip():
        reason = " ".join(decode_text(said).replace("SPIRV-Cross threw an exception: ", "").split())[:1000]
        if b"Usage: spirv-cross" in said:  # all that it says about a wrong argument
            reason = f"it does not take these arguments: {' '.join(extra or arguments)}"
        raise InputError(
            f"spirv-cross could not write {target.upper()}: {reason or external.ending(status)}",
            hint=f"Check the options in [{target}]; a later language version or a newer spirv-cross may help.",
        )
    return decode_text(printed)
