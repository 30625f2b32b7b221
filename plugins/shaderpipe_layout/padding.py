"""Plans host structs, with explicit padding, that put every member where a shader struct has it."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from shaderpipe_layout.compare import split_last
from shaderpipe_layout.model import Array, Member, Scalar, Struct, dimensions, extent, innermost

BYTE = Scalar("u", 1)


class Field(NamedTuple):
    name: str
    offset: int
    element: Scalar | Plan
    shape: tuple[int, ...]
    # The shader's type; "" for padding.
    comment: str = ""

    @property
    def end(self) -> int:
        return self.offset + self.element.size * math.prod(self.shape)


class Plan(NamedTuple):
    name: str
    fields: tuple[Field, ...]
    size: int
    align: int
    # The host's own alignment would move a field or grow the struct.
    packed: bool


def plan_structs(struct: Struct, name: str, reserved: Container[str]) -> list[Plan]:
    """The structs to declare, each after those that it holds. `reserved` are the words that cannot be names."""
    planner = _Planner(reserved)
    planner.plan(struct, (*struct.other_sizes, struct.size)[0], _identifier(name, reserved, planner.names))
    return list(planner.plans.values())


def _identifier(text: str, reserved: Container[str], taken: set[str]) -> str:
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in text)
    name = re.sub(r"^__+", "_", name if name.isidentifier() else f"_{name}")
    while name in reserved or name in taken:
        name += "_"
    taken.add(name)
    return name


def _alignment(element: Scalar | Plan) -> int:
    return element.size if isinstance(element, Scalar) else element.align


class _Planner:
    def __init__(self, reserved: Container[str]) -> None:
        self.reserved = reserved
        self.names: set[str] = set()
        self.plans: dict[tuple[Struct, int], Plan] = {}

    def plan(self, struct: Struct, size: int, name: str = "") -> Plan:
        if (struct, size) not in self.plans:
            wanted = struct.name if size <= struct.size else f"{struct.name}Padded"
            name = name or _identifier(wanted, self.reserved, self.names)
            fields = tuple(self._fields(struct, size))
            align = max((_alignment(field.element) for field in fields), default=1)
            packed = size % align != 0 or any(field.offset % _alignment(field.element) for field in fields)
            self.plans[struct, size] = Plan(name, fields, size, 1 if packed else align, packed)
        return self.plans[struct, size]

    def _fields(self, struct: Struct, size: int) -> Iterator[Field]:
        data: list[Field] = []
        limits = [*(member.offset for member in struct.members), size][1:]
        for index, (member, limit) in enumerate(zip(struct.members, limits, strict=True)):
            if not member.unbounded and member.offset + extent(member.type) > limit:
                raise member.place.error(f"`{member.name}` overlaps what follows it, so no host struct can match")
            data += self._member(member._replace(name=member.name or f"member{index}"), limit - member.offset)
        # Names that can stay come first, so that none is taken by another that has to change.
        taken: set[str] = set()
        for at in sorted(
            range(len(data)), key=lambda at: _identifier(data[at].name, self.reserved, set()) != data[at].name
        ):
            data[at] = data[at]._replace(name=_identifier(data[at].name, self.reserved, taken))
        end = gaps = 0
        for field in [*data, None]:
            start = field.offset if field else size
            if start > end:
                yield Field(_identifier(f"_pad{gaps}", self.reserved, taken), end, BYTE, (start - end,))
                gaps += 1
            if field:
                yield field
                end = field.end

    def _member(self, member: Member, room: int) -> list[Field]:
        inner, arrays = innermost(member.type), dimensions(member.type)
        count = math.prod(array.count for array in arrays)
        element: Scalar | Plan
        if isinstance(inner, Scalar):
            element, shape = inner, _padded_shape(arrays, inner)
            if shape is None or math.prod(shape) * inner.size > room:
                shape = (extent(member.type) // inner.size,)
        elif count == 1:
            element, shape = self.plan(inner, min(inner.size, room)), tuple(array.count for array in arrays)
        elif count * arrays[-1].stride > room:
            front, last = split_last(member)
            return [*self._member(front, room), *self._member(last, room - front.size)]
        else:
            element, shape = self.plan(inner, arrays[-1].stride), tuple(array.count for array in arrays)
        return [Field(member.name, member.offset, element, shape, member.spelling)]


def _padded_shape(arrays: list[Array], scalar: Scalar) -> tuple[int, ...] | None:
    """The lengths that give the same strides with no gaps: 3 by 4 for three vec3s."""
    if not arrays:
        return ()
    strides = [array.stride for array in arrays]
    if strides[-1] != scalar.size:
        strides.append(scalar.size)
    steps = list(zip(strides[:-1], strides[1:], strict=True))  # noqa: RUF007
    if any(inner == 0 or outer % inner for outer, inner in steps):
        return None
    return (arrays[0].count, *(outer // inner for outer, inner in steps))
