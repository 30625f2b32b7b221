"""Compares a shader's scalar, vector, matrix or array of them with whatever the host holds it in.

Hosts spell these many ways: float[3][4], float[12], three Vec3A, a struct of x, y and z, a union of several.
What counts is that each of the shader's scalars meets one of its type, and that no stride says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from shaderpipe_layout.model import Array, Scalar, Struct, Type, dimensions, extent, innermost
from shaderpipe_layout.names import is_padding

_MAX_SCALARS = 1 << 16
_ELEMENT_NAMES = {"columns": "column", "rows": "row", "array": "element", "vector": "component"}


class Difference(NamedTuple):
    # "type", "size", "stride" or "length".
    kind: str
    # The rest of a sentence that starts with the member's name.
    text: str


def sizes(shader: Type, host: Type, reason: str = "") -> str:
    return f"is {shader.size} bytes in the shader and {host.size} on the host" + (reason and f": {reason}")


def stride_difference(shader: Type, host: Type, ours: Array, theirs: int) -> Difference:
    part = _ELEMENT_NAMES[ours.role]
    if ours.stride > theirs >= ours.element.size or (isinstance(ours.element, Struct) and ours.stride > theirs):
        reason = f"each {part} is padded to {ours.stride}"
        if shader.size != host.size:
            return Difference("stride", sizes(shader, host, reason))
    reason = f"its {part}s are {ours.stride} bytes apart in the shader and {theirs} on the host"
    return Difference("stride", sizes(shader, host, reason) if shader.size != host.size else f"differs: {reason}")


def number_difference(shader: Type, host: Type, room: int = 0) -> Difference | None:
    """`room` is how far the host's value may reach, where the shader pads it as an array's element."""
    content = _unwrapped(host)
    scalar, held = innermost(shader), innermost(content)
    assert isinstance(scalar, Scalar)
    if isinstance(held, Scalar) and not _suits(scalar, held):
        return Difference("type", f"holds {scalar} in the shader and {held} on the host")
    if isinstance(shader, Array) and isinstance(content, Array) and shader.count == content.count:
        if shader.stride != content.stride and shader.count != 1:
            return stride_difference(shader, host, *_innermost_clash(shader, content))
        if shader.count == 0 or (isinstance(held, Struct) and shader.role != "vector"):
            inner = number_difference(shader.element, content.element, shader.stride)
            return inner and Difference(inner.kind, f"has an element that {inner.text}")
    difference = _stride_clash(shader, content, scalar)
    if difference is None and not extent(shader) <= host.size <= max(room, _padded(shader)):
        difference = _size_difference(shader, host, scalar)
    if difference is None and (isinstance(held, Struct) or extent(content) < extent(shader)):
        difference = _scalar_difference(shader, content)
    return difference


def _innermost_clash(shader: Array, host: Array) -> tuple[Array, int]:
    """An array's stride is wrong because its elements' strides are, if they are."""
    clash = shader, host.stride
    for ours, theirs in zip(dimensions(shader), dimensions(host), strict=False):
        if ours.count != theirs.count:
            break
        if ours.count != 1 and ours.stride != theirs.stride:
            clash = ours, theirs.stride
    return clash


def _suits(shader: Scalar, host: Scalar) -> bool:
    if shader.size != host.size or host.big_endian:
        return False
    if host.kind == "enum" or shader.kind == "bool":
        return {shader.kind, host.kind} <= {"i", "u", "enum", "bool"}
    # Most hosts have no half type, and keep its bits in an integer.
    return shader.kind == host.kind or (shader.kind, shader.size, host.kind) == ("f", 2, "u")


def _unwrapped(host: Type) -> Type:
    while isinstance(host, Struct) and len(host.members) == 1 and host.members[0].offset == 0:
        host = host.members[0].type
    return host


def _padded(type: Type) -> int:
    if not isinstance(type, Array):
        return type.size
    return type.stride * (4 if type.role == "vector" and type.count == 3 else type.count)


def _stride_clash(shader: Type, host: Type, scalar: Scalar) -> Difference | None:
    """One side may be flatter than the other, but they may not cut the same bytes in different places."""
    ours = {array.stride: array for array in dimensions(shader) if array.count != 1 and array.stride != scalar.size}
    theirs = {array.stride for array in dimensions(host) if array.count != 1} - {scalar.size}
    if ours.keys() <= theirs or theirs <= ours.keys():
        return None
    return stride_difference(shader, host, ours[min(ours.keys() - theirs)], min(theirs - ours.keys()))


def _size_difference(shader: Type, host: Type, scalar: Scalar) -> Difference:
    arrays, lanes = dimensions(shader), 1
    for array in arrays:
        lanes *= array.count
    padded = [array for array in arrays if array.stride > array.element.size]
    if padded and host.size == lanes * scalar.size:
        return stride_difference(shader, host, padded[-1], padded[-1].element.size)
    if arrays and host.size % arrays[0].stride == 0:
        reason = f"it has {arrays[0].count} {_ELEMENT_NAMES[arrays[0].role]}s, not {host.size // arrays[0].stride}"
        return Difference("length", sizes(shader, host, reason))
    return Difference("size", sizes(shader, host))


def _scalars(type: Type, offset: int, cuts: Callable[[Type, int], bool]) -> Iterator[tuple[int, Scalar]]:
    """Leaves out each part of which `cuts` is true."""
    if isinstance(type, Scalar):
        yield offset, type
        return
    parts: Iterable[tuple[Type, int]]
    if isinstance(type, Array):
        parts = ((type.element, index * type.stride) for index in range(type.count if type.size else 0))
    else:
        parts = ((member.type, member.offset) for member in type.members if not is_padding(member.name))
    for part, start in parts:
        if not cuts(part, offset + start):
            yield from _scalars(part, offset + start, cuts)


def _scalar_difference(shader: Type, host: Type) -> Difference | None:
    """The shader's columns or elements are cells. A host's own vector that lies across two is not one of them."""
    arrays = [array for array in dimensions(shader) if array.role != "vector"]
    cells = arrays[-1] if arrays and all(array.stride % (arrays[-1].stride or 1) == 0 for array in arrays) else None
    across: list[tuple[int, int]] = []

    def cuts(part: Type, start: int) -> bool:
        if cells is None or not cells.stride or isinstance(part, Scalar):
            return False
        end = start + extent(part)
        within = start // cells.stride >= (end - 1) // cells.stride
        if within or (start % cells.stride == 0 and not 0 < end % cells.stride < cells.element.size):
            return False
        across.append((start, end))
        return True

    listed = list(islice(_scalars(host, 0, cuts), _MAX_SCALARS + 1))
    if len(listed) > _MAX_SCALARS:
        return Difference("type", "has another shape on the host; give the two arrays the same length")
    held: dict[int, list[Scalar]] = {}
    for offset, scalar in listed:
        held.setdefault(offset, []).append(scalar)
    for offset, scalar in _scalars(shader, 0, lambda *_: False):
        if any(_suits(scalar, candidate) for candidate in held.get(offset, ())):
            continue
        if cells and (cut := next((part for part in across if part[0] <= offset < part[1]), None)):
            spacing = f"its {_ELEMENT_NAMES[cells.role]}s are {cells.stride} bytes apart in the shader"
            return Difference("stride", f"differs: {spacing}, but the host has a part from byte {cut[0]} to {cut[1]}")
        found = str(held[offset][0]) if offset in held else "nothing"
        return Difference("type", f"holds {scalar} at its byte {offset} in the shader and {found} on the host")
    return None
