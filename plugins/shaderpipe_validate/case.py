"""One round's inputs and results, in the source's terms, which every reference and every route shares."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from shaderpipe.device import Buffer, Image, Resource, Slot
from shaderpipe.errors import NotCheckedError
from shaderpipe.reflection import Varying

VERTICES = 48
DISTANCES = ("ClipDistance", "CullDistance")
FED_BUILT_INS = ("Position", "TessLevelOuter", "TessLevelInner", *DISTANCES)
# In `Case.inputs`: the words that a mesh shader gets from the amplification shader.
PAYLOAD = "payload"
# The keys are:
#   (set, binding, element)   a writable resource, by its slot in the source; see `Bench.key`
#   "target N", "depth", "stencil"   a pixel shader's attachments; see `Bench.drawn`
#   key_of(output)            any other stage's output, as 32-bit words: vertex, then row, then component
#   "counts" and the like     see `Shape.facts`
Results = dict[Hashable, bytes]


class UnfitInputsError(NotCheckedError):
    """This round's inputs must not go to a device. Others may do."""


class Case(NamedTuple):
    round: int
    # By their slots in the source; see `Bench.bound`.
    resources: dict[Slot, list[Resource]]
    groups: tuple[int, int, int]
    # By `key_of`: uint32[vertex, row, component]. A pixel shader's come from three vertices, and the first is flat's.
    inputs: dict[str, Any]
    # Of a pixel shader: float32[3, 4], the clip-space corners of a triangle over all or half the target. The first row
    # is at y = -1, as in Vulkan, and depth runs from 0 to 1.
    corners: Any = None
    # The draw's bases. `inputs` holds only the vertices that are drawn, and there is one instance.
    first_vertex: int = 0
    first_instance: int = 0
    # The most that it may add to `Judge.spent`.
    allowance: float = 1.0


def key_of(varying: Varying) -> str:
    """Such as "TEXCOORD0" or "SV_POSITION0". An input with no semantics has only places to go by."""
    if varying.semantic:
        return f"{varying.semantic.upper()}{varying.semantic_index}"
    return varying.builtin or f"location {varying.location}" + f".{varying.component}" * bool(varying.component)


def is_fed(varying: Varying) -> bool:
    """Whether an input comes from a vertex buffer or the stage before, and so is in `Case.inputs`."""
    return varying.location is not None or varying.builtin in FED_BUILT_INS


def data_of(resource: Resource) -> bytes:
    """What a shader can change of it."""
    return resource.data if isinstance(resource, Buffer) else resource.levels[0] if isinstance(resource, Image) else b""
