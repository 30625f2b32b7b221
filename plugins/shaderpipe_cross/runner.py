"""Running spirv-cross, which prints all three languages."""

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.files import decode_text
from shaderpipe.hooks import Job
from shaderpipe_cross.plugin import SPIRV_CROSS


def locate(config: Config) -> str | None:
    return external.find(SPIRV_CROSS, config.options("spirv-cross"))


def translate(job: Job, target: str, arguments: list[str]) -> str:
    """The text of `job.spirv`. The `arguments` of the target's table follow these."""
    extra = job.config.options(target).arguments
    result = external.run(SPIRV_CROSS, job.config.options("spirv-cross"), ["-", *arguments, *extra], job.spirv)
    text = decode_text(result.stdout)
    if result.returncode != 0 or not text.strip():
        said = decode_text(result.stderr)
        reason = " ".join(said.replace("SPIRV-Cross threw an exception: ", "").split())[:1000]
        if "Usage: spirv-cross" in said:  # all that it says about a wrong argument
            reason = f"it does not take these arguments: {' '.join(extra or arguments)}"
        raise InputError(
            f"spirv-cross could not write {target.upper()}: {reason or external.ending(result.returncode)}",
            hint=f"Check the options in [{target}]; a later language version or a newer spirv-cross may help.",
        )
    return text
