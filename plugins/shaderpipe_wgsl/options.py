"""The `[wgsl]` table."""

from typing import Literal

from shaderpipe.deferred import Deferred, field

INTERPOLATIONS = (
    *("flat", "linear", "centroid", "sample"),
    *("noperspective", "noperspective-centroid", "noperspective-sample"),
)


class WgslOptions(Deferred):
    """The whole table."""

    f16: bool = False
    subgroups: bool = False
    dual_source_blending: bool = False
    clip_distances: bool = False
    primitive_index: bool = False
    texture_formats: Literal["core", "tier1", "tier2"] = "core"
    # Which accesses past a resource's end get Direct3D's result. By default "writes", or "all" under exact numerics.
    bounds: Literal["none", "writes", "all"] | None = None
    # "vec4" lets stages link that declare different parts of a register.
    varyings: Literal["vec4", "declared"] = "vec4"
    # By semantic, where the stages declare it differently.
    interpolation: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for semantic, mode in self.interpolation.items():
            if mode not in INTERPOLATIONS:
                raise ValueError(f"the interpolation of {semantic} must be one of {', '.join(INTERPOLATIONS)}")
