"""MSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

TARGET = Target(
    "msl",
    "Metal Shading Language, through spirv-cross",
    ".metal",
    "shaderpipe_cross.msl.target:write",
    linkage="shaderpipe_cross.linkage:msl",
    passes=(
        "keep-one-entry",
        "msl-support",
        "specialize-calls",
        # spirv-cross would give the two halves one number, even in an argument buffer.
        "split-combined-samplers",
        "msl-names",
        "msl-constant-rows",
        "msl-resources",
        "msl-varyings",
        "msl-discards",
        "msl-waves",
        "msl-floats",
        "explicit-signs",
        "pin-values",
        "fill-switches",
    ),
)
SECTION = Section("msl", "the version, platform and slots of MSL output", "shaderpipe_cross.msl.options:MslOptions")
PASSES: list[Pass] = [
    Pass(f"msl-{name.replace('_', '-')}", summary, f"shaderpipe_cross.msl.{name}:run")
    for name, summary in (
        ("support", "refuse what the version of MSL lacks"),
        ("names", "rename what MSL reserves"),
        ("resources", "give resources their slots, and unbounded arrays an argument buffer"),
        ("constant_rows", "declare as rows the constants that spirv-cross would misplace"),
        ("varyings", "give each varying a location of its own"),
        ("waves", "move 64-bit values between lanes as two words"),
        ("floats", "keep the sign of a precise zero, and the type of a function of halves"),
        ("discards", "replace demotion where MSL has none"),
    )
]
