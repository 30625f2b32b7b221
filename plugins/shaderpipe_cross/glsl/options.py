"""The table [glsl]. `arguments` go to spirv-cross after our own."""

import re
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Limits:
    """The most that one stage may use. The defaults are those of desktop drivers."""

    uniform_blocks: int = 14
    storage_blocks: int = 16
    textures: int = 32
    images: int = 32
    # Locations between stages. Values that shared one count down from the last, so all stages need the same number.
    varyings: int = 15


@dataclass(frozen=True)
class GlslOptions:
    # By default the latest: 460, or 320 for ES.
    version: Literal[140, 150, 300, 310, 320, 330, 400, 410, 420, 430, 440, 450, 460] | None = None
    es: bool = False
    # False gives OpenGL's GLSL, in which textures and samplers are combined.
    vulkan: bool = True
    arguments: tuple[str, ...] = ()
    # Those of OpenGL or ES that the text may need. By default, those that desktop drivers of the version have.
    extensions: tuple[str, ...] | None = None
    # The range of z / w that the context clips to.
    depth_range: Literal["zero-to-one", "minus-one-to-one"] = "zero-to-one"
    y_direction: Literal["unchanged", "window", "texture"] = "unchanged"
    # The hull shader's attributes, for its domain shader.
    partitioning: Literal["integer", "pow2", "fractional_odd", "fractional_even"] | None = None
    output_topology: Literal["point", "line", "triangle_cw", "triangle_ccw"] | None = None
    # Values for specialization constants, by id or by name.
    constants: dict[str, object] = field(default_factory=dict, hash=False)
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if self.version is not None and self.es != (self.version in (300, 310, 320)):
            raise ValueError(f"version {self.version} needs es = {str(not self.es).lower()}")
        for name in self.extensions or ():
            if not re.fullmatch(r"GL_\w+", name, re.ASCII):
                raise ValueError(f"an extension is named as in GL_EXT_clip_cull_distance, not {name!r}")
