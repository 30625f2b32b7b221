"""Handles, and the memory behind each descriptor."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from shaderpipe.device import Buffer, Image, Resource
from shaderpipe_dxil.program import llvm, metadata, resources
from shaderpipe_validate.reference.formats import texel_format
from shaderpipe_validate.reference.memory import Memory
from shaderpipe_validate.reference.model import Register, Resources, UnboundError, UnsupportedError
from shaderpipe_validate.reference.races import Hindsight, Order
from shaderpipe_validate.reference.values import UNSIGNED, Value, merge

LETTERS = "tubs"
_ALL = 1 << 32
# Of each shape, and whether it is multisampled.
_DIMENSIONS = {
    resources.TEXTURE_1D: ("1d", False),
    resources.TEXTURE_1D_ARRAY: ("1d_array", False),
    resources.TEXTURE_2D: ("2d", False),
    resources.TEXTURE_2D_ARRAY: ("2d_array", False),
    resources.TEXTURE_2D_MS: ("2d", True),
    resources.TEXTURE_2D_MS_ARRAY: ("2d_array", True),
    resources.TEXTURE_3D: ("3d", False),
    resources.TEXTURE_CUBE: ("cube", False),
    resources.TEXTURE_CUBE_ARRAY: ("cube_array", False),
}


class View(NamedTuple):
    """How a shader sees a range of descriptors."""

    # A `Register.kind`.
    kind: Any
    space: int = 0
    first: int = 0
    last: int = _ALL
    shape: int = 0
    writable: bool = False
    # A structured buffer's stride, or a constant buffer's declared size.
    size: int = 0
    # DXIL's number for the type of a texel's components, where it is known.
    component: int = 0

    @property
    def descriptor_kind(self) -> str:
        if self.shape in (resources.RAW_BUFFER, resources.STRUCTURED_BUFFER):
            return "storage"
        if self.shape in (resources.TYPED_BUFFER, resources.TEXTURE_BUFFER):
            return "storage_texel" if self.writable else "uniform_texel"
        if self.shape >= resources.CONSTANT_BUFFER:
            return {resources.CONSTANT_BUFFER: "uniform", resources.ACCELERATION_STRUCTURE: "scene"}.get(self.shape, "")
        return "storage_image" if self.writable else "image"


class Handle:
    def __init__(self, view: View, number: Value) -> None:
        self.view, self.number = view, number

    def merge(self, where: Any, other: Handle, either: Any) -> Handle:
        if other.view != self.view:
            raise UnsupportedError("the reference has no variables that hold resources from different ranges")
        return Handle(self.view, merge(where, self.number, other.number, either))


def declared_views(module: llvm.Module) -> dict[tuple[int, int], tuple[View, Any]]:
    """Each range and its symbol, by class and ID."""
    found = {}
    for kind, letter in enumerate(LETTERS):
        for node in resources.resource_records(module, kind):
            shape = resources.declared_shape(kind, node)
            size = node.integer(6) if kind == resources.CBV else 0
            if shape == resources.STRUCTURED_BUFFER:
                size = resources.view_tags(kind, node).integer(1)
            first = node.integer(4)
            view = View(letter, node.integer(3), first, first + node.integer(5) - 1, shape, kind == resources.UAV, size)
            if kind in (resources.SRV, resources.UAV) and shape <= resources.TYPED_BUFFER:
                view = view._replace(component=resources.view_tags(kind, node).integer(0))
            found[kind, node.integer(0)] = view, node.at(1)
    return found


def _suits(resource: Any, view: View) -> bool:
    if isinstance(resource, Image) and (resource.dimension, resource.samples > 1) != _DIMENSIONS.get(view.shape):
        return False
    scalar, format = metadata.scalar_name(view.component), texel_format(resource.format)
    if scalar in ("", "f64"):
        return True
    return (scalar[0] != "f") == format.is_integer and (scalar[1:] != "64" or resource.format.startswith("r64"))


class Descriptor(NamedTuple):
    resource: Any
    # A sampler's is empty. An image's has its levels in a row.
    memory: Memory


class Descriptors:
    def __init__(self, given: Resources, unit: int, hindsights: dict[Any, Hindsight]) -> None:
        """`unit` is the size of the narrowest access to a raw buffer."""
        self.given, self.unit, self.hindsights = given, unit, hindsights
        self.used: dict[Register, Descriptor] = {}

    def find(self, view: View, number: int, counter: bool = False) -> Descriptor:
        kind: Any = view.kind if not counter else "heap_counter" if view.kind == "heap" else "counter"
        register = Register(kind, number, view.space, view.descriptor_kind)
        if register not in self.given:
            register = register._replace(view="")
        name = f"{kind}{number}" if len(kind) == 1 else f"{kind.replace('_', ' ')} {number}"
        name += f" space{view.space}" * bool(view.space)
        if register not in self.given or not view.first <= number <= view.last:
            message = f"the inputs lead to {name}, which is past the end of its array of descriptors or is not bound"
            raise UnboundError(message, hint="Give the shader its indices with --buffer.")
        resource = self.given[register]
        if isinstance(resource, Image) != view.descriptor_kind.endswith("image"):
            raise UnboundError(f"the inputs lead to {name} as a kind of resource that it is not")
        if view.descriptor_kind.endswith(("image", "texel")) and not _suits(resource, view):
            raise UnboundError(f"the inputs lead to {name} as a type of resource that it is not")
        if register not in self.used:
            self.used[register] = Descriptor(resource, self._memory(name, resource, view))
        memory = self.used[register].memory
        # In a heap, what one lane reads as an SRV another may write as a UAV.
        if (view.writable or (kind == "heap" and view.descriptor_kind == "storage")) and memory.order is None:
            memory.cells = memory.cells.copy()
            memory.order = Order("device", self.hindsights.setdefault(register, Hindsight(len(memory.cells))))
            memory.watch().register = register
        return self.used[register]

    def _memory(self, name: str, resource: Resource, view: View) -> Memory:
        data, unit = b"", self.unit
        if isinstance(resource, Image):
            data, unit = b"".join(resource.levels), texel_format(resource.format).unit
        elif isinstance(resource, Buffer):
            data = resource.data
            unit = texel_format(resource.format).unit if view.descriptor_kind.endswith("texel") else unit
        return Memory(name, np.frombuffer(data, UNSIGNED[unit], len(data) // unit))
