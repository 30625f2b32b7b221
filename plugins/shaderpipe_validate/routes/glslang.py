"""Compiling Vulkan GLSL. `doctor` imports this, so it needs no numpy."""

import re
from pathlib import Path

from shaderpipe import external
from shaderpipe.config import Config
from shaderpipe.errors import CheckFailedError, NotCheckedError, UsageError
from shaderpipe.files import decode_text
from shaderpipe.temporary import scratch_folder
from shaderpipe_validate.device_plugin import GLSLANG

_STAGES = {
    "vertex": "vert",
    "hull": "tesc",
    "domain": "tese",
    "geometry": "geom",
    "pixel": "frag",
    "compute": "comp",
    "amplification": "task",
    "mesh": "mesh",
    "ray-generation": "rgen",
    "intersection": "rint",
    "any-hit": "rahit",
    "closest-hit": "rchit",
    "miss": "rmiss",
    "callable": "rcall",
}


def locate(config: Config) -> str | None:
    return external.find(GLSLANG, config.built_in_options(GLSLANG.name))


def compiled(text: bytes, stage: str, config: Config) -> bytes:
    with scratch_folder() as folder:
        output = Path(folder, "shader.spv")
        arguments = ["--stdin", "-S", _STAGES[stage], "--target-env", "vulkan1.2", "-o", str(output)]
        try:
            result = external.run(GLSLANG, config.built_in_options(GLSLANG.name), arguments, text)
        except UsageError as error:
            raise NotCheckedError(error.message, hint=error.hint) from error
        if result.returncode != 0:
            reason = re.search(r"ERROR: (.*)", decode_text(result.stdout))
            raise CheckFailedError(
                f"glslang refuses the text: {reason[1] if reason else external.ending(result.returncode)}"
            )
        return output.read_bytes()
