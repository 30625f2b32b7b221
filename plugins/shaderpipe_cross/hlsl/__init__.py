"""HLSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

TARGET = Target(
    "hlsl",
    "HLSL, through spirv-cross",
    ".hlsl",
    "shaderpipe_cross.hlsl.target:write",
    passes=("keep-one-entry", "source-registers", "fill-switches"),
)
SECTION = Section("hlsl", "the shader model and registers of HLSL output", "shaderpipe_cross.hlsl.options:HlslOptions")
PASSES: list[Pass] = [
    Pass("source-registers", "number resources by their registers", "shaderpipe_cross.hlsl.registers:run"),
]
