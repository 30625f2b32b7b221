"""HLSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

TARGET = Target(
    "hlsl",
    "HLSL, through spirv-cross",
    ".hlsl",
    "shaderpipe_cross.hlsl.target:write",
    passes=(
        "keep-one-entry",
        "hlsl-support",
        "specialize-calls",
        "hlsl-constant-rows",
        # Before any text of ours names a variable, or its register.
        "hlsl-names",
        "hlsl-slots",
        # A raw buffer's atomics can have either sign, so they need no loop.
        "hlsl-raw-buffers",
        "match-atomic-signs",
        "hlsl-structured-buffers",
        "hlsl-textures",
        "hlsl-signature",
        "explicit-signs",
        # The passes above make bitcasts.
        "hlsl-intrinsics",
        "pin-values",
        "fill-switches",
    ),
)
SECTION = Section("hlsl", "the shader model and registers of HLSL output", "shaderpipe_cross.hlsl.options:HlslOptions")
PASSES: list[Pass] = [
    Pass(f"hlsl-{name.replace('_', '-')}", summary, f"shaderpipe_cross.hlsl.{name}:run")
    for name, summary in (
        ("support", "refuse what the shader model lacks"),
        ("names", "rename what HLSL reserves"),
        ("slots", "number resources by their registers"),
        ("constant_rows", "declare as rows the constants that spirv-cross cannot lay out"),
        ("raw_buffers", "give a raw buffer one declaration, and its atomics their sign and width"),
        ("structured_buffers", "keep structured buffers and their counters"),
        ("textures", "write the ways to sample that spirv-cross lacks"),
        ("signature", "write the entry point, with the source's semantics"),
        ("intrinsics", "write the bitcasts and functions that spirv-cross gets wrong"),
    )
]
