"""The options of the control-flow passes."""

from typing import Literal

from shaderpipe.deferred import Deferred


class LowerSwitchOptions(Deferred):
    """The table [pass.lower-switch]."""

    mode: Literal["native", "if-ladder"] = "native"


class StructurizeOptions(Deferred):
    """The table [pass.structurize]."""

    algorithm: str = "ladder"
    check: bool = True
