"""The table [msl]. `arguments` go to spirv-cross after our own."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MslOptions:
    version: Literal["1.2", "2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.1", "3.2"] = "2.4"
    platform: Literal["macos", "ios"] = "macos"
    argument_buffers: bool = False
    arguments: tuple[str, ...] = ()
