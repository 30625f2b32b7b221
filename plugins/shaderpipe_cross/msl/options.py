"""The table [msl]. `arguments` go to spirv-cross after our own."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Shifts:
    """What is added to a register where several classes share one of Metal's tables. Slot 25 is spirv-cross's."""

    b: int = 0
    t_buffer: int = 8
    u_buffer: int = 16
    counter: int = 26
    t_texture: int = 0
    u_texture: int = 64
    s: int = 0


@dataclass(frozen=True)
class MslOptions:
    version: Literal["1.2", "2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.1", "3.2"] = "2.4"
    platform: Literal["macos", "ios"] = "macos"
    argument_buffers: bool = False
    slots: Literal["packed", "register", "sdl3"] = "packed"
    # These two serve `slots = "register"`. A resource's own slot goes by its name.
    shift: Shifts = field(default_factory=Shifts)
    resource: dict[str, int] = field(default_factory=dict, hash=False)
    # The length that an unbounded array is declared with.
    unbounded_length: int = 1024
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.unbounded_length <= 1_000_000:
            raise ValueError("unbounded-length must be from 1 to 1000000")
        if self.slots == "sdl3" and self.argument_buffers:
            raise ValueError('SDL binds no argument buffers, so slots = "sdl3" needs argument-buffers = false')
