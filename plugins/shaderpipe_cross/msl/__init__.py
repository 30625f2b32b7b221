"""MSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

TARGET = Target(
    "msl",
    "Metal Shading Language, through spirv-cross",
    ".metal",
    "shaderpipe_cross.msl.target:write",
    passes=("keep-one-entry", "fill-switches"),
)
SECTION = Section("msl", "the version and platform of MSL output", "shaderpipe_cross.msl.options:MslOptions")
PASSES: list[Pass] = []
