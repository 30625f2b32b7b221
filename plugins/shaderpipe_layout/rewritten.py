"""Seeing the source's members in a struct that a translator has rewritten to keep Direct3D's offsets."""

from __future__ import annotations

from dataclasses import replace

from shaderpipe_layout.model import Array, Member, Scalar, Struct, Type, innermost, vector
from shaderpipe_layout.names import pairing_key


def as_declared(members: tuple[Member, ...], host: Struct) -> list[Member]:
    """Where the host has one `b`, the scalars `b_x`, `b_y` and `b_z` are that vector."""
    known = {pairing_key(member.name) for member in host.members}
    found: list[Member] = []
    left = list(members)
    while left:
        first, count = left[0], 1
        stem = first.name.removesuffix("_x")
        if isinstance(first.type, Scalar) and pairing_key(stem) in known and pairing_key(first.name) not in known:
            for other, letter in zip(left[1:], "yzw", strict=False):
                if (other.name, other.offset, other.type) != (
                    f"{stem}_{letter}",
                    first.offset + count * first.type.size,
                    first.type,
                ):
                    break
                count += 1
            if count > 1:
                first = first._replace(name=stem, type=vector(first.type, count), reserved=0)
        found.append(first)
        del left[:count]
    return found


def unwrapped(shader: Type, host: Type) -> Type:
    """Where the host has numbers, an element that is a struct of one member only pads that member."""
    if isinstance(innermost(host), Struct) or not isinstance(shader, Array):
        return shader
    element = shader.element
    if isinstance(element, Struct) and len(element.members) == 1 and element.members[0].reserved:
        element = element.members[0].type
        end = shader.stride * (shader.count - 1) + element.size
        # As in Direct3D, the padding after the last element is optional.
        return replace(shader, element=element, size=end if host.size == end else shader.size)
    return replace(shader, element=unwrapped(element, host))
