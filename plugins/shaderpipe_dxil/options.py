"""The `[dxil]` table."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, eq=False, repr=False)
class DxilOptions:
    """The whole table."""

    # "exact" gives Direct3D's result where "fast" leaves it to the device.
    numerics: Literal["fast", "exact"] = "fast"
