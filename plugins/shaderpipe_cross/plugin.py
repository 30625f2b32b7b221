"""GLSL, MSL and HLSL as outputs, through SPIRV-Cross. Each language has a package of its own."""

from shaderpipe.hooks import STRUCTURED, Pass, Program, Section, Target
from shaderpipe_cross import glsl, hlsl, msl

SPIRV_CROSS = Program(
    "spirv-cross",
    "writes GLSL, MSL and HLSL",
    "shaderpipe_cross.runner:locate",
    "Install it with `apt install spirv-cross` or `brew install spirv-cross`, or with the Vulkan SDK.",
)
SPIRV_CROSS_LIBRARY = Program(
    "spirv-cross-c-shared",
    "writes GLSL and MSL faster, in place of spirv-cross",
    "shaderpipe_cross.runner:locate_library",
    "Set `library` in [spirv-cross] to the path of libspirv-cross-c-shared.so.0, from `apt install "
    "libspirv-cross-c-shared0`, or of the Vulkan SDK's spirv-cross-c-shared library.",
)


def shaderpipe_targets() -> list[Target]:
    return [glsl.TARGET, msl.TARGET, hlsl.TARGET]


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass("keep-one-entry", "drop the entry points that -E did not choose", "shaderpipe_cross.one_entry:run"),
        Pass("fill-switches", "give a case to each switch that has only a default", "shaderpipe_cross.switches:run"),
        Pass("match-atomic-signs", "fit atomic minima and maxima to their memory", "shaderpipe_cross.atomic_signs:run"),
        Pass("explicit-signs", "give signed operations signed types", "shaderpipe_cross.signs:run"),
        Pass("pin-values", "keep wave operations and derivatives out of branches", "shaderpipe_cross.pinning:run"),
        Pass("demote-to-kill", "discard without demotion", "shaderpipe_cross.demotion:run", needs=(STRUCTURED,)),
        *glsl.PASSES,
        *msl.PASSES,
        *hlsl.PASSES,
    ]


def shaderpipe_sections() -> list[Section]:
    summary = "where spirv-cross or its library is, and its time limit"
    program = Section("spirv-cross", summary, "shaderpipe_cross.options:CrossOptions")
    return [glsl.SECTION, msl.SECTION, hlsl.SECTION, program]


def shaderpipe_programs() -> list[Program]:
    return [SPIRV_CROSS, SPIRV_CROSS_LIBRARY]
