"""The options of `emit`."""

from typing import Literal

from shaderpipe.deferred import Deferred


class EmitOptions(Deferred):
    """The table [pass.emit]."""

    vulkan: Literal["1.0", "1.1", "1.2", "1.3", "1.4"] = "1.1"
    names: bool = True
    debug: Literal["none", "lines", "full"] = "none"
    maximal_reconvergence: bool = False
    # The features and SPIR-V extensions that a shader may need; None allows any.
    device: tuple[str, ...] | None = None
