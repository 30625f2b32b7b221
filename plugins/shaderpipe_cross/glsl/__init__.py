"""GLSL: its target, its table of options and its own passes. This file loads at every start."""

from shaderpipe.hooks import Pass, Section, Target

# In the order in which they run.
PASSES = [
    Pass(f"glsl-{name}", summary, f"shaderpipe_cross.glsl.{module}:run")
    for name, module, summary in (
        ("constants", "constants", "set and list specialization constants"),
        ("tessellator", "tessellator", "state the tessellator's modes on the domain shader"),
        ("bases", "bases", "count vertices and instances as OpenGL does"),
        ("coordinates", "coordinates", "convert the depth range and the direction of y"),
        ("built-ins", "built_ins", "give built-ins the types that GLSL declares"),
        ("attributes", "attributes", "split arrays of vertex inputs"),
        ("varyings", "varyings", "link stages without components, or by name"),
        ("1d-textures", "rows", "turn 1D textures into 2D ones for ES"),
        ("images", "images", "give storage images the formats that the dialect needs"),
        ("samplers", "samplers", "combine each texture with each of its samplers"),
        ("discards", "discards", "turn demotion into discard"),
        ("bitcasts", "bitcasts", "spell out bitcasts that change the number of components"),
        ("expansions", "expansions", "spell out functions that the version lacks"),
        ("indices", "indices", "hide constant indices that are out of bounds"),
        ("selectors", "selectors", "switch on int where nothing else compiles"),
        ("precision", "precision", "keep each value as wide, and as narrow, as the source has it"),
        ("names", "identifiers", "avoid reserved names, and names that would not link"),
        ("slots", "slots", "number resources as OpenGL does, and reflect where they went"),
    )
]
_OWN = [step.name for step in PASSES]
# After demotion, whose guard must go around the whole of an atomic's loop.
_AT = _OWN.index("glsl-bitcasts")
_SHARED = ("match-atomic-signs", "explicit-signs", "pin-values", "fill-switches")
TARGET = Target(
    "glsl",
    "GLSL, through spirv-cross",
    ".glsl",
    "shaderpipe_cross.glsl.target:write",
    linkage="shaderpipe_cross.linkage:glsl",
    passes=("keep-one-entry", "specialize-calls", *_OWN[:_AT], *_SHARED, *_OWN[_AT:]),
)
SECTION = Section("glsl", "the dialect of GLSL output", "shaderpipe_cross.glsl.options:GlslOptions")
