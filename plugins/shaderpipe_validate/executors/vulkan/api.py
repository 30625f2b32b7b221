"""Calling Vulkan through the `vulkan` package's declarations.

The package's own constructors free a nested structure's arrays while the outer one still points at them, and
wrap few extension commands. A `Scope` keeps everything that it makes alive, and destroys it in reverse order.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from shaderpipe.device import CrashedError, RefusedError, UnavailableError
from shaderpipe.extras import install_hint

INSTALL_DRIVER = "Install your GPU's Vulkan driver, or lavapipe (Debian: apt install mesa-vulkan-drivers)."

try:
    import vulkan
except ImportError as error:
    raise UnavailableError("the vulkan package is not installed", hint=install_hint("validate")) from error
except OSError as error:
    raise UnavailableError("the Vulkan loader is not installed", hint=INSTALL_DRIVER) from error

__all__ = ["INSTALL_DRIVER", "NULL", "Commands", "Scope", "constant", "ffi", "text", "vk"]

ffi: Any = vulkan.ffi
# The constants, of which the package's own module lacks many.
vk: Any = vulkan.lib
NULL: Any = ffi.NULL
_PREFIX = "VK_STRUCTURE_TYPE_"
_STRUCTURE_TYPES = {
    name.removeprefix(_PREFIX).replace("_", ""): value
    for name, value in ffi.typeof("VkStructureType").relements.items()
}


def constant(family: str, name: str, suffixes: tuple[str, ...] = ("",)) -> int:
    """`constant("FORMAT", "r32_uint")` is VK_FORMAT_R32_UINT."""
    for suffix in suffixes:
        value: int | None = getattr(vk, f"VK_{family}_{name.upper()}{suffix}", None)
        if value is not None:
            return value
    raise RefusedError(f"Vulkan has no {family.lower().replace('_', ' ')} named {name!r}")


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


class Commands:
    """Vulkan's commands, less their `vk`. One that fails raises."""

    def __init__(self, find: Callable[[bytes], Any]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Callable[..., Any]:
        address = self._find(b"vk" + name.encode())
        if address == NULL:
            raise RefusedError(f"the driver lacks vk{name}")
        function = ffi.cast(f"PFN_vk{name}", address)
        returns_status = ffi.typeof(function).result == ffi.typeof("VkResult")

        def call(*arguments: Any) -> Any:
            result = function(*arguments)
            if returns_status and result < 0:
                failure = CrashedError if result == vk.VK_ERROR_DEVICE_LOST else RefusedError
                raise failure(f"vk{name} failed with {ffi.string(ffi.cast('VkResult', result))}")
            return result

        setattr(self, name, call)
        return call


@functools.cache
def _fields(name: str) -> dict[str, Any]:
    return {field: info.type for field, info in ffi.typeof(name).fields}


class Scope:
    def __init__(self) -> None:
        self._kept: list[Any] = []
        self._undo: list[Callable[[], Any]] = []

    def new(self, name: str, **values: Any) -> Any:
        """A pointer to the structure Vk`name`, with `sType` set. A list or bytes becomes an array."""
        types = _fields("Vk" + name)
        made = ffi.new(f"Vk{name}*")
        self._kept.append(made)
        if "sType" in types and "sType" not in values:
            made.sType = _STRUCTURE_TYPES[name.upper()]
        for field, value in values.items():
            kind = types[field]
            if kind.kind == "pointer" and isinstance(value, list | bytes):
                value = self.array("char" if kind.item.kind == "void" else kind.item.cname, value)
            elif kind.kind in ("struct", "union") and isinstance(value, ffi.CData):
                value = value[0]
            setattr(made, field, value)
        return made

    def array(self, element: str, items: list[Any] | bytes) -> Any:
        if not items:
            return NULL
        if isinstance(items, list) and ffi.typeof(element).kind in ("struct", "union"):
            items = [item[0] if isinstance(item, ffi.CData) else item for item in items]
        elif isinstance(items, list):
            items = [self.array("char", item) if isinstance(item, bytes) else item for item in items]
        made = ffi.new(ffi.getctype(element, "[]"), items)
        self._kept.append(made)
        return made

    def defer(self, action: Callable[..., Any], *arguments: Any) -> None:
        self._undo.append(functools.partial(action, *arguments))

    def close(self) -> None:
        while self._undo:
            self._undo.pop()()
        self._kept.clear()
