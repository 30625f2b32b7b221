"""Where a struct's bytes lie. Every shader and host reader gives these types, and nothing else reads a format."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from shaderpipe.errors import InputError

# These bound every recursive walk over a type.
MAX_DEPTH = 48
MAX_MEMBERS = 100_000


class Place(NamedTuple):
    file: str = ""
    line: int = 0
    # The source line, where there is one.
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, message: str, hint: str = "") -> InputError:
        return InputError(message, file=self.file, line=self.line, hint=hint)


NOWHERE = Place()


def place_in(file: str, lines: list[str], line: int) -> Place:
    return Place(file, line, lines[line - 1].strip() if 0 < line <= len(lines) else "")


class Scalar(NamedTuple):
    # "f", "i" or "u"; "bool"; "enum", whose sign the compiler chose; "pointer"; "bytes", of no stated type.
    kind: str
    size: int
    big_endian: bool = False
    atomic: bool = False

    def __str__(self) -> str:
        return f"{'big-endian ' if self.big_endian else ''}{self.kind}{self.size * 8}"


def scalar_named(name: str) -> Scalar:
    """The scalar for a name such as "f32"."""
    return Scalar(name[0], int(name[1:]) // 8)


@dataclass(frozen=True, eq=False)
class Array:
    """An array, a vector, or a matrix as an array of vectors."""

    element: Type
    # 0 if the length is known only at run time.
    count: int
    stride: int
    # Less than count * stride where the last element is not padded, as in a Direct3D constant buffer.
    size: int
    # "columns" and "rows" are matrices, named for what their elements are.
    role: Literal["array", "vector", "columns", "rows"] = "array"

    def __post_init__(self) -> None:
        if _depth(self) > MAX_DEPTH:
            raise too_deep()


def dense_array(element: Type, count: int) -> Array:
    return Array(element, count, element.size, count * element.size)


def vector(scalar: Scalar, count: int) -> Array:
    return Array(scalar, count, scalar.size, count * scalar.size, "vector")


class Member(NamedTuple):
    # "" if the source has lost it.
    name: str
    offset: int
    type: Type
    # The type as its own language writes it.
    spelling: str
    place: Place = NOWHERE
    # 0 if the source does not say.
    align: int = 0
    # From WGSL's @size.
    reserved: int = 0

    @property
    def size(self) -> int:
        return self.reserved or self.type.size

    @property
    def end(self) -> int:
        return self.offset + self.type.size

    @property
    def unbounded(self) -> bool:
        return isinstance(self.type, Array) and self.type.count == 0


@dataclass(eq=False)
class Struct:
    """Members are in order of offset. They overlap where the host has a union."""

    name: str
    members: tuple[Member, ...]
    # Of a shader struct that ends in a runtime array: that array's offset.
    size: int
    place: Place = NOWHERE
    align: int = 0
    # Where the format leaves tail padding open, the other sizes that are right for a host struct.
    other_sizes: tuple[int, ...] = ()
    depth: int = field(init=False)
    total_members: int = field(init=False)

    def __post_init__(self) -> None:
        self.members = tuple(sorted(self.members, key=lambda member: member.offset))
        self.depth = 1 + max((_depth(member.type) for member in self.members), default=0)
        inner = (innermost(member.type) for member in self.members)
        self.total_members = sum(1 + (type.total_members if isinstance(type, Struct) else 0) for type in inner)
        if self.depth > MAX_DEPTH:
            raise too_deep(self.place)
        if self.total_members > MAX_MEMBERS:
            raise self.place.error(f"`{self.name}` has more than {MAX_MEMBERS:,} members, nested ones included")

    @property
    def is_bare(self) -> bool:
        """Whether it stands for a buffer that holds one value with no struct around it."""
        return len(self.members) == 1 and not self.members[0].name and not self.members[0].offset

    @property
    def unbounded(self) -> bool:
        return bool(self.members) and self.members[-1].unbounded


Type = Scalar | Array | Struct


class Remark(NamedTuple):
    message: str
    place: Place = NOWHERE
    hint: str = ""


class Layout(NamedTuple):
    """A struct as read from a file."""

    struct: Struct
    # "wgsl", "spirv", "dxil", "c", "rust", "ctypes" or "numpy".
    language: str
    # Every file that the result depends on.
    files: tuple[str, ...] = ()
    warnings: tuple[Remark, ...] = ()
    # What the shader's address space forbids.
    violations: tuple[Remark, ...] = ()
    # Why the shader never sees the struct in this layout, so that no host can be checked against it.
    unused: Remark | None = None


def dimensions(type: Type) -> list[Array]:
    """The arrays around a type's innermost element, outermost first."""
    found = []
    while isinstance(type, Array):
        found.append(type)
        type = type.element
    return found


def innermost(type: Type) -> Scalar | Struct:
    while isinstance(type, Array):
        type = type.element
    return type


def extent(type: Type) -> int:
    """The bytes from a value's start to the end of its last scalar."""
    if isinstance(type, Array):
        return type.count and (type.count - 1) * type.stride + extent(type.element)
    if isinstance(type, Struct):
        return max((member.offset + extent(member.type) for member in type.members), default=0)
    return type.size


def structs_in(type: Type) -> list[Struct]:
    """Every struct in a type, each once."""
    found: dict[Struct, None] = {}
    pending = [type]
    while pending:
        inner = innermost(pending.pop())
        if isinstance(inner, Struct) and inner not in found:
            found[inner] = None
            pending += [member.type for member in inner.members]
    return list(found)


def signature(type: Type) -> object:
    """Equal for two types with the same layout."""
    inner = innermost(type)
    content = [(m.name, m.offset, signature(m.type)) for m in inner.members] if isinstance(inner, Struct) else inner
    return [(array.count, array.stride, array.role) for array in dimensions(type)], type.size, content


def _depth(type: Type) -> int:
    inner = innermost(type)
    return len(dimensions(type)) + (inner.depth if isinstance(inner, Struct) else 0)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def too_deep(place: Place = NOWHERE) -> InputError:
    return place.error("the declarations are nested too deeply", f"The limit is {MAX_DEPTH} levels.")


def no_such_struct(name: str, known: Iterable[str], file: str) -> InputError:
    names = sorted(set(known))
    nearest = difflib.get_close_matches(name, names, n=1)
    message = f"there is no struct `{name}`"
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    hint = f"The file has: {listed}." if names else "The file has no struct with a layout."
    return InputError(message + (f"; did you mean `{nearest[0]}`?" if nearest else ""), file=file, hint=hint)


def spell(type: Type) -> str:
    """A type in no language's syntax, for formats that keep no source."""
    if isinstance(type, Array):
        if type.role == "array":
            return f"array<{spell(type.element)}{f', {type.count}' if type.count else ''}>"
        return f"{spell(type.element)}x{type.count}" + ("" if type.role == "vector" else f" {type.role}")
    return type.name if isinstance(type, Struct) else str(type)
