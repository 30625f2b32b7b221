"""The options of the passes."""

from shaderpipe.deferred import Deferred

MAX_ELEMENTS = 256


class ArrayOptions(Deferred):
    # The length of an array that the source leaves unbounded. With 0, such an array is refused.
    unbounded: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.unbounded <= MAX_ELEMENTS:
            raise ValueError(f"unbounded must be from 0 to {MAX_ELEMENTS}, not {self.unbounded}")


class _Place:
    set: int
    binding: int

    def __post_init__(self) -> None:
        if not (0 <= self.set < 1 << 32 and 0 <= self.binding < 1 << 32):
            raise ValueError(f"set and binding must be from 0 to {(1 << 32) - 1}")


class PushOptions(_Place, Deferred):
    set: int = 0
    binding: int = 638


class BaseOptions(_Place, Deferred):
    set: int = 0
    binding: int = 639
