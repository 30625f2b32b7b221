"""The members of buffers, out of `dx.typeAnnotations`.

A constant buffer's offsets are in the annotations. A structured buffer's are not: its members are packed, each
at a multiple of its scalar's size.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.reflection import Member
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.resources import CBV, STRUCTURED_BUFFER, TEXTURE_BUFFER, declared_type
from shaderpipe_dxil.program.metadata import Tags, named_node, scalar_name, source_name
from shaderpipe_dxil.program.refusals import malformed

_MATRIX_TAG: Final = 2
_OFFSET_TAG: Final = 3
_NAME_TAG: Final = 6
_SCALAR_TAG: Final = 7
_ROW_MAJOR: Final = 1
_ROW: Final = 16
# Structs that share structs can spell out to an exponential number of members.
_MAX_MEMBERS: Final = 1 << 18


def _round_up(value: int, unit: int) -> int:
    return (value + unit - 1) // unit * unit


class Annotations:
    """`module` is `Program.reflection()`. A shader that was stripped of reflection has no members."""

    def __init__(self, module: llvm.Module, native_16_bit: bool) -> None:
        self.module = module
        self.native_16_bit = native_16_bit
        self.structs: dict[llvm.Type, llvm.Node] = {}
        self.count = 0
        for node in named_node(module, "dx.typeAnnotations").nodes():
            if node.integer(0) == 0:
                for at in range(1, len(node.operands), 2):
                    self.structs[node.value(at).type] = node.node(at + 1)

    def resource_members(self, register_class: int, identifier: int) -> tuple[Member, ...]:
        """Of a constant buffer, or of a structured buffer's element. An element that is no struct is one member."""
        if register_class > CBV or not self.structs:
            return ()
        for node in named_node(self.module, "dx.resources").node(0).node(register_class).nodes():
            if node.integer(0) != identifier:
                continue
            if register_class == CBV or node.integer(6) == TEXTURE_BUFFER:
                return self.members(declared_type(node), True)
            if node.integer(6) == STRUCTURED_BUFFER:
                wrapped = self.members(declared_type(node), False)
                if wrapped and wrapped[0].members and not wrapped[0].array:
                    return wrapped[0].members
                return tuple([member._replace(name="") for member in wrapped[:1]])
        return ()

    def members(self, struct: llvm.Type, in_rows: bool) -> tuple[Member, ...]:
        """With `in_rows`, as a constant buffer lays them out."""
        annotation = self.structs.get(struct)
        if annotation is None:
            return ()
        members: list[Member] = []
        end = 0
        for index, type in enumerate(struct.members):
            self.count += 1
            if self.count > _MAX_MEMBERS:
                raise malformed("a buffer has too many members")
            tags = Tags(annotation.node(index + 1))
            member = self._member(type, tags, in_rows)
            if not in_rows:
                member = member._replace(offset=_round_up(end, self._alignment(member)))
                end = member.offset + member.size
            members.append(member)
        return tuple(members)

    def _member(self, type: llvm.Type, tags: Tags, in_rows: bool) -> Member:
        array: list[int] = []
        while type.kind == llvm.ARRAY:
            array.append(type.count)
            type = type.element
        scalar = scalar_name(tags.integer(_SCALAR_TAG))
        if not self.native_16_bit:
            scalar = scalar.replace("16", "32")
        width, rows, columns, row_major, stride = _scalar_size(scalar), 1, 1, False, 0
        members: tuple[Member, ...] = ()
        if tags.has(_MATRIX_TAG):
            matrix = tags.node(_MATRIX_TAG)
            rows, columns, row_major = matrix.integer(0), matrix.integer(1), matrix.integer(2) == _ROW_MAJOR
            vectors, length = (rows, columns) if row_major else (columns, rows)
            if type.kind != llvm.STRUCT and vectors > 1 and array:
                array.pop()  # the matrix has become an array of its vectors, or its only vector
            stride = _round_up(length * width, _ROW if in_rows else 1)
            size = (vectors - 1) * stride + length * width
        elif type.kind == llvm.STRUCT:
            scalar, members = "", self.members(type, in_rows)
            size = max([0, *[member.offset + member.size for member in members]])
            if not in_rows:
                size = _round_up(size, max([1, *[self._alignment(member) for member in members]]))
        else:
            columns = type.count if type.kind == llvm.VECTOR else 1
            size = columns * width
        array_stride, count = _round_up(size, _ROW if in_rows else 1) if array else 0, 1
        for length in array:
            count *= length
        size += (count - 1) * array_stride if count else -size
        name = source_name(tags.string(_NAME_TAG))
        offset = tags.integer(_OFFSET_TAG) if in_rows else 0
        return Member(name, offset, size, scalar, rows, columns, row_major, stride, tuple(array), array_stride, members)

    def _alignment(self, member: Member) -> int:
        if member.scalar:
            return _scalar_size(member.scalar)
        return max([1, *[self._alignment(inner) for inner in member.members]])


def _scalar_size(scalar: str) -> int:
    return 2 if scalar.endswith("16") else 8 if scalar.endswith("64") else 4
