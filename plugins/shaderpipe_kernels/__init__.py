"""Kernel functions: plain loops that are proved independent and run on the GPU. `__all__` is public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shaderpipe_kernels.host.api import ArgumentError, DeviceArray, Kernel, Kernels, NoGpuError, Run, load

__all__ = ["ArgumentError", "DeviceArray", "Kernel", "Kernels", "NoGpuError", "Run", "load"]


def __getattr__(name: str) -> Any:
    """The host call needs numpy, and this package is imported at every start of shaderpipe."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from shaderpipe_kernels.host import api
    except ModuleNotFoundError as error:
        from shaderpipe.errors import UsageError
        from shaderpipe.extras import install_hint

        hint = install_hint("kernels")
        raise UsageError(f"calling kernel functions needs {error.name}", hint=hint) from error
    return getattr(api, name)
