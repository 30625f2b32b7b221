"""GLSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

TARGET = Target(
    "glsl",
    "GLSL, through spirv-cross",
    ".glsl",
    "shaderpipe_cross.glsl.target:write",
    passes=("keep-one-entry", "fill-switches"),
)
SECTION = Section("glsl", "the dialect of GLSL output", "shaderpipe_cross.glsl.options:GlslOptions")
PASSES: list[Pass] = []
