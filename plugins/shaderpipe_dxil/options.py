"""The `[dxil]` table."""

from typing import Literal

from shaderpipe.deferred import Deferred, field


class DxilOptions(Deferred):
    """The whole table."""

    # "exact" gives Direct3D's result where "fast" leaves it to the device.
    numerics: Literal["fast", "exact"] = "fast"
    # Whether a sample's offset may be computed. That needs maintenance8, and a flag for spirv-val.
    variable_offsets: bool = False
    # For DXBC with class linkage: the instance for each element of each interface variable.
    interfaces: dict[str, tuple[str, ...]] = field(default_factory=dict)
