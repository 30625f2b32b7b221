"""The RDEF part: the names of resources, and the members of buffers."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from shaderpipe.errors import past_limit
from shaderpipe_dxil.dxbc import limits
from shaderpipe_dxil.dxbc.parts import Part, malformed
from shaderpipe_dxil.program.resources import CBV, SAMPLER_CLASS, SRV, UAV

# The register class, by D3D_SHADER_INPUT_TYPE.
_CLASSES: Final = [CBV, SRV, SRV, SAMPLER_CLASS, UAV, SRV, UAV, SRV, UAV, UAV, UAV, UAV]
_TEXTURE_BUFFER: Final = 1
# D3D_CBUFFER_TYPE, by the input types that have members.
_CONTENTS: Final = {0: 0, 1: 1, 5: 3, 6: 3, 9: 3, 10: 3, 11: 3}
_INTERFACES: Final = 2
_ELEMENT: Final = 3

# Member.form, which is D3D_SHADER_VARIABLE_CLASS.
SCALAR: Final = 0
VECTOR: Final = 1
ROW_MAJOR: Final = 2
COLUMN_MAJOR: Final = 3
STRUCT: Final = 5

# DXIL's component types, by D3D_SHADER_VARIABLE_TYPE. A minimum-precision number is stored in 32 bits.
BOOL: Final = 1
FLOAT: Final = 9
DOUBLE: Final = 10
_COMPONENT_TYPES: Final = {1: BOOL, 2: 4, 3: FLOAT, 19: 5, 39: DOUBLE, 52: 9, 53: 9, 54: 9, 55: 4, 56: 4, 57: 5}
_MAX_MEMBERS: Final = 1 << 18
_MAX_DEPTH: Final = 24


class Member:
    def __init__(self, name: str, offset: int) -> None:
        self.name = name
        self.offset = offset
        self.form = SCALAR
        self.component_type = 0
        self.rows = 1
        self.columns = 1
        # 0 if it is no array. An array of arrays is flat.
        self.elements = 0
        self.struct: Struct | None = None
        # Of one element.
        self.size = 0


class Struct:
    def __init__(self, name: str, members: list[Member], in_rows: bool) -> None:
        self.name = name
        self.members = members
        self.in_rows = in_rows
        self._ordered = sorted(members, key=_offset_of)
        self._offsets = [member.offset for member in self._ordered]
        self.size = 0
        self.alignment = 4
        for member in members:
            end = member.offset + self._stride(member) * max(member.elements - 1, 0) + member.size
            self.size = max(self.size, end)
            inner = member.struct
            if member.component_type == DOUBLE or (inner is not None and inner.alignment == 8):
                self.alignment = 8
        if not in_rows:
            self.size += -self.size % self.alignment

    def _stride(self, member: Member) -> int:
        return member.size + (-member.size % 16 if self.in_rows else 0)

    def letter_at(self, offset: int) -> str:
        """Whether the word there is declared as a float ("f"), as something else ("i"), or not at all ("o")."""
        at = bisect_right(self._offsets, offset) - 1
        if at < 0 or offset >= self.size:
            return "o"
        member = self._ordered[at]
        if member.struct is None:
            return "f" if member.component_type == FLOAT else "i"
        return member.struct.letter_at((offset - member.offset) % max(self._stride(member), 1))


def _offset_of(member: Member) -> int:
    return member.offset


class Binding:
    def __init__(self, name: str) -> None:
        self.name = name
        self.first = 0
        self.count = 1
        self.components = 4
        self.is_texture_buffer = False
        # A constant buffer's members, or a struct whose one member is a structured buffer's element.
        self.content: Struct | None = None


class Definitions:
    """Empty if the part was stripped."""

    def __init__(self, data: bytes | None) -> None:
        # By register class and space.
        self._bindings: dict[tuple[int, int], list[Binding]] = {}
        # The name of each interface variable, by its first slot.
        self.interfaces: dict[int, str] = {}
        self._part = part = Part("RDEF", data or b"")
        self._structs: dict[tuple[int, bool], Struct] = {}
        self._count = 0
        version = 0 if data is None else part.half(16)
        self._has_type_names = version >= 0x500
        if data is not None:
            self._read_bindings(40 if version >= 0x501 else 32)

    def binding(self, register_class: int, space: int, register: int) -> Binding | None:
        for binding in self._bindings.get((register_class, space), []):
            if binding.first == register or binding.first < register < binding.first + binding.count:
                return binding
        return None

    def _read_bindings(self, size: int) -> None:
        part = self._part
        if max(part.word(0), part.word(8)) > limits.RESOURCES:
            raise past_limit("the number of resources", limits.RESOURCES)
        buffers: dict[tuple[str, int], int] = {}
        for at in part.records(part.word(4), part.word(0), 24):
            # The element of an array of structured buffers goes by "name[0]".
            buffers.setdefault((part.text(at).partition("[")[0], part.word(at + 20)), at)
            if part.word(at + 20) == _INTERFACES:
                for variable in self._variables(at):
                    self.interfaces[part.word(variable + 4)] = part.text(variable)
        for at in part.records(part.word(12), part.word(8), size):
            binding, type = Binding(part.text(at)), part.word(at + 4)
            if type >= len(_CLASSES):
                raise malformed(f"the RDEF part gives {binding.name} the type {type}")
            binding.first, binding.count = part.word(at + 20), part.word(at + 24)
            binding.components, binding.is_texture_buffer = (part.word(at + 28) >> 2 & 3) + 1, type == _TEXTURE_BUFFER
            kind = _CONTENTS.get(type, -1)
            buffer = buffers.get((binding.name, kind)) or buffers.get((binding.name.partition("[")[0], kind))
            if buffer is not None:
                binding.content = self._buffer(binding.name, buffer, kind != _ELEMENT)
            space = part.word(at + 32) if size > 32 else 0
            self._bindings.setdefault((_CLASSES[type], space), []).append(binding)

    def _variables(self, buffer: int) -> list[int]:
        part = self._part
        return self._counted(part.word(buffer + 8), part.word(buffer + 4), 40 if self._has_type_names else 24)

    def _counted(self, first: int, count: int, size: int) -> list[int]:
        self._count += count
        if self._count > _MAX_MEMBERS:
            raise past_limit("the number of members of buffers", _MAX_MEMBERS)
        return self._part.records(first, count, size)

    def _buffer(self, name: str, buffer: int, in_rows: bool) -> Struct:
        members = [self._member(at, at + 4, at + 16, in_rows, 0) for at in self._variables(buffer)]
        return Struct(name, [member for member in members if member.size], in_rows)

    def _member(self, name_at: int, offset_at: int, type_at: int, in_rows: bool, depth: int) -> Member:
        """One that takes no bytes, such as a texture in a struct, has the size 0."""
        part = self._part
        member, at = Member(part.text(name_at), part.word(offset_at)), part.word(type_at)
        member.form, member.elements = part.half(at), part.half(at + 8)
        if member.form == STRUCT:
            struct = member.struct = self._struct(at, member.name, in_rows, depth + 1)
            member.size = struct.size
        elif member.form <= COLUMN_MAJOR:
            member.component_type = _COMPONENT_TYPES.get(part.half(at + 2), 0)
            member.rows, member.columns = part.half(at + 4), part.half(at + 6)
            is_matrix = member.form >= ROW_MAJOR
            fits = 1 <= member.rows <= (4 if is_matrix else 1) and 1 <= member.columns <= (4 if member.form else 1)
            if not member.component_type or not fits:
                raise malformed(f"the RDEF part gives {member.name} no known type")
            by_column = member.form == COLUMN_MAJOR
            vectors, length = (member.columns, member.rows) if by_column else (member.rows, member.columns)
            size = length * (8 if member.component_type == DOUBLE else 4)
            member.size = (vectors - 1) * (size + (-size % 16 if in_rows else 0)) + size
        if member.offset % 4 or member.offset + member.size * max(member.elements, 1) >= 1 << 24:
            raise malformed(f"the RDEF part gives {member.name} an impossible place")
        return member

    def _struct(self, at: int, variable: str, in_rows: bool, depth: int) -> Struct:
        part = self._part
        first, count = part.word(at + 12), part.half(at + 10)
        struct = self._structs.get((first, in_rows))
        if struct is None:
            if depth > _MAX_DEPTH:
                raise past_limit("the nesting of a struct", _MAX_DEPTH)
            places = self._counted(first, count, 12)
            members = [self._member(place, place + 8, place + 4, in_rows, depth) for place in places]
            name = part.text(at + 32) if self._has_type_names and part.word(at + 32) else f"{variable}_type"
            struct = Struct(name, [member for member in members if member.size], in_rows)
            self._structs[first, in_rows] = struct
        return struct
