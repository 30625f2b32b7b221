"""The `[dxil]` table."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, eq=False, repr=False)
class DxilOptions:
    """The whole table."""

    # "exact" gives Direct3D's result where "fast" leaves it to the device.
    numerics: Literal["fast", "exact"] = "fast"
    # For DXBC with class linkage: the instance for each element of each interface variable.
    interfaces: dict[str, tuple[str, ...]] = field(default_factory=dict)
