"""The members of buffers, out of `dx.typeAnnotations`.

A constant buffer's offsets are in the annotations. A structured buffer's are not: its members are packed, each
at a multiple of its scalar's size.
"""

from __future__ import annotations

import re
from typing import Final

from shaderpipe.reflection import Member
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.metadata import Tags, named_node, scalar_name, source_name
from shaderpipe_dxil.program.refusals import malformed
from shaderpipe_dxil.program.resources import CBV, STRUCTURED_BUFFER, TEXTURE_BUFFER, declared_type, resource_records

_MATRIX_TAG: Final = 2
_OFFSET_TAG: Final = 3
_NAME_TAG: Final = 6
_SCALAR_TAG: Final = 7
_BIT_FIELDS_TAG: Final = 11
_ROW_MAJOR: Final = 1
_ROW: Final = 16
# Structs that share structs can spell out to an exponential number of members.
_MAX_MEMBERS: Final = 1 << 18
_RESOURCE: Final = (
    r"(RW|RasterizerOrdered|Append|Consume)?((Texture\w+|(Structured)?Buffer)<.*|ByteAddressBuffer)"
    r"|Sampler(Comparison)?State|RaytracingAccelerationStructure"
)


def round_up(value: int, unit: int) -> int:
    return (value + unit - 1) // unit * unit


def struct_name(type: llvm.Type) -> str:
    """As the source spells it."""
    name = type.name.removeprefix("dx.alignment.legacy.").removeprefix("hostlayout.")
    name = name.removeprefix("struct.").removeprefix("class.")
    stem, dot, number = name.rpartition(".")
    return stem if dot and number.isdigit() else name


class Field:
    """A struct's member. `name`, `offset` and the others that `reflection.Member` has mean the same here."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.offset = 0
        self.size = 0
        self.alignment = 1  # in a structured buffer
        self.array: list[int] = []
        self.array_stride = 0
        self.scalar = ""
        self.rows = 1
        self.columns = 1
        self.row_major = False
        self.matrix_stride = 0
        self.is_matrix = False
        self.is_vector = False  # `float1` is one
        self.struct: StructLayout | None = None
        self.has_offset = False  # whether the annotation gives one
        self.has_bit_fields = False


class StructLayout:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fields: list[Field] = []
        self.size = 0
        self.alignment = 1  # in a structured buffer
        self.annotated = True  # if not, its fields are unknown


class Annotations:
    """`module` is `Program.reflection()`. A shader that was stripped of reflection has no members."""

    def __init__(self, module: llvm.Module, native_16_bit: bool) -> None:
        self.module = module
        self.native_16_bit = native_16_bit
        self.structs: dict[llvm.Type, llvm.Node] = {}
        self._layouts: dict[tuple[llvm.Type, bool], StructLayout] = {}
        self._count = 0
        self._records: dict[int, dict[int, llvm.Node]] = {}
        for node in named_node(module, "dx.typeAnnotations").nodes():
            if node.integer(0) == 0:  # 1 is functions
                for at in range(1, len(node.operands), 2):
                    self.structs[node.value(at).type] = node.node(at + 1)

    def start_shader(self, native_16_bit: bool) -> None:
        """Forget what was worked out for another shader of the library."""
        self.native_16_bit, self._layouts, self._count = native_16_bit, {}, 0

    def _record(self, register_class: int, identifier: int) -> llvm.Node | None:
        if register_class not in self._records:
            nodes = resource_records(self.module, register_class)
            self._records[register_class] = {node.integer(0): node for node in reversed(nodes)}
        return self._records[register_class].get(identifier)

    def resource_layout(self, register_class: int, identifier: int) -> tuple[StructLayout | None, bool]:
        """Of a constant buffer, or of a struct whose first field is a structured buffer's element; and which it is."""
        node = self._record(register_class, identifier) if register_class <= CBV and self.structs else None
        if node is not None:
            in_rows = register_class == CBV or node.integer(6) == TEXTURE_BUFFER
            if in_rows or node.integer(6) == STRUCTURED_BUFFER:
                return self.layout(declared_type(node), in_rows), in_rows
        return None, False

    def resource_members(self, register_class: int, identifier: int) -> tuple[Member, ...]:
        """Of a constant buffer, or of a structured buffer's element. An element that is no struct is one member."""
        layout, in_rows = self.resource_layout(register_class, identifier)
        members: tuple[Member, ...] = () if layout is None else self._spelled_out(layout)
        if in_rows:
            return members
        if members and members[0].members and not members[0].array:
            return members[0].members
        return tuple([member._replace(name="") for member in members[:1]])

    def members(self, struct: llvm.Type, in_rows: bool) -> tuple[Member, ...]:
        return self._spelled_out(self.layout(struct, in_rows))

    def _spelled_out(self, layout: StructLayout) -> tuple[Member, ...]:
        self._count += len(layout.fields)
        if self._count > _MAX_MEMBERS:
            raise malformed("a buffer has too many members")
        members: list[Member] = []
        for f in layout.fields:
            inner: tuple[Member, ...] = () if f.struct is None else self._spelled_out(f.struct)
            members.append(
                Member(
                    f.name, f.offset, f.size, f.scalar, f.rows, f.columns, f.row_major, f.matrix_stride,
                    tuple(f.array), f.array_stride, inner,
                )
            )  # fmt: skip
        return tuple(members)

    def layout(self, struct: llvm.Type, in_rows: bool) -> StructLayout:
        """With `in_rows`, as a constant buffer lays it out. Every use of a struct shares one result."""
        layout = self._layouts.get((struct, in_rows))
        if layout is not None:
            return layout
        layout = self._layouts[struct, in_rows] = StructLayout(struct_name(struct))
        annotation = self.structs.get(struct)
        if annotation is None or len(annotation.operands) <= len(struct.members):
            layout.annotated = not struct.members
            return layout
        for index, type in enumerate(struct.members):
            field = self._field(type, Tags(annotation.node(index + 1)), in_rows)
            if not in_rows:
                field.offset = round_up(layout.size, field.alignment)
            layout.fields.append(field)
            layout.size = max(layout.size, field.offset + field.size)
            layout.alignment = max(layout.alignment, field.alignment)
        if not in_rows:
            layout.size = round_up(layout.size, layout.alignment)
        return layout

    def _field(self, type: llvm.Type, tags: Tags, in_rows: bool) -> Field:
        field = Field(source_name(tags.string(_NAME_TAG)))
        field.offset, field.has_offset = tags.integer(_OFFSET_TAG), tags.has(_OFFSET_TAG)
        field.has_bit_fields = tags.has(_BIT_FIELDS_TAG)
        while type.kind == llvm.ARRAY:
            field.array.append(type.count)
            type = type.element
        unit = _ROW if in_rows else 1
        if type.kind == llvm.STRUCT and not tags.has(_MATRIX_TAG):
            # A resource in a struct is bound apart from it, and takes no bytes.
            name = struct_name(type)
            struct = field.struct = StructLayout(name) if re.fullmatch(_RESOURCE, name) else self.layout(type, in_rows)
            field.size, field.alignment = struct.size, struct.alignment
        else:
            self._read_numbers(field, type, tags, unit)
        if field.array:
            field.array_stride, count = round_up(field.size, unit), 1
            for length in field.array:
                count *= length
            field.size = field.size + (count - 1) * field.array_stride if count else 0
        return field

    def _read_numbers(self, field: Field, type: llvm.Type, tags: Tags, unit: int) -> None:
        scalar = scalar_name(tags.integer(_SCALAR_TAG))
        # A minimum-precision number is stored in 32 bits.
        scalar = field.scalar = scalar if self.native_16_bit else scalar.replace("16", "32")
        width = field.alignment = 2 if scalar.endswith("16") else 8 if scalar.endswith("64") else 4
        if not tags.has(_MATRIX_TAG):
            field.is_vector = type.kind == llvm.VECTOR
            field.columns = type.count if field.is_vector else 1
            field.size = field.columns * width
            return
        matrix = tags.node(_MATRIX_TAG)
        field.is_matrix, field.row_major = True, matrix.integer(2) == _ROW_MAJOR
        field.rows, field.columns = matrix.integer(0), matrix.integer(1)
        vectors, length = (field.rows, field.columns) if field.row_major else (field.columns, field.rows)
        if type.kind != llvm.STRUCT and vectors > 1 and field.array:
            field.array.pop()  # the matrix has become an array of its vectors, or its only vector
        field.matrix_stride = round_up(length * width, unit)
        field.size = (vectors - 1) * field.matrix_stride + length * width
