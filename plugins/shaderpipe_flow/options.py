"""The options of the control-flow passes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LowerSwitchOptions:
    """The table [pass.lower-switch]."""

    mode: Literal["native", "if-ladder"] = "native"


@dataclass(frozen=True)
class StructurizeOptions:
    """The table [pass.structurize]."""

    algorithm: str = "ladder"
    check: bool = True
