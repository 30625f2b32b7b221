"""The table [glsl]. `arguments` go to spirv-cross after our own."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class GlslOptions:
    # By default the latest: 460, or 320 for ES.
    version: Literal[140, 150, 300, 310, 320, 330, 400, 410, 420, 430, 440, 450, 460] | None = None
    es: bool = False
    # False gives OpenGL's GLSL, in which textures and samplers are combined.
    vulkan: bool = True
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.version is not None and self.es != (self.version in (300, 310, 320)):
            raise ValueError(f"version {self.version} needs es = {str(not self.es).lower()}")
