"""Direct3D's packing of a buffer, said as std140 (a constant buffer) or std430 (a structured buffer).

Every member lands on Direct3D's offset by those rules alone, so no target needs offset qualifiers or a device feature.

    float a; float3 b;          float a, b_x, b_y, b_z;     a vector off its alignment, in a constant buffer
    float a; float3 b;          float a; float b[3];        the same in a structured buffer
    float2 a[4]; float b;       vec4 a[4];                  b lies in the array's padding, and is a[3].z
    Light a[4]; float b;        Light a[4];                 b becomes the struct's last member, and is a[3].b
    half a, b; double c;        uint a_b; uvec2 c;          where the types would need a feature
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.program.annotations import Field, StructLayout, round_up

SCALAR: Final = 0
VECTOR: Final = 1
MATRIX: Final = 2
ARRAY: Final = 3
STRUCT: Final = 4
ROW: Final = 16

# The `number_bit` of both 16-bit types.
HALVES: Final = 0x22
# Beside those bits: in a matrix of one vector, which can be indexed though it is declared as no matrix.
THIN: Final = 1

_MAX_MEMBERS: Final = 1 << 13
_MAX_DEPTH: Final = 32


class UnsayableError(Exception):
    """The buffer has to be declared as rows or words."""


class Shape:
    """A type as it is declared."""

    def __init__(self, kind: int, size: int, alignment: int, name: str = "") -> None:
        self.kind = kind
        self.size = size
        self.alignment = alignment
        # A struct's, or a scalar's as in "f32".
        self.name = name
        # The members of a struct, or the one element of a vector, a matrix or an array.
        self.parts: list[Shape] = []
        self.names: list[str] = []
        self.offsets: list[int] = []
        self.count = 0
        self.stride = 0
        # Whether DXC indexes it by a variable.
        self.indexed = False
        # Of a scalar: the `number_bit` of each type that the source has there; 0 for padding.
        self.holds = 0


def _lowest_bit(value: int) -> int:
    return value & -value


def _offset_of(placed: tuple[int, Field]) -> int:
    return placed[0]


def _placed(layout: StructLayout) -> list[tuple[int, Field]]:
    if not layout.annotated or len(layout.fields) > _MAX_MEMBERS:
        raise UnsayableError
    return sorted([(field.offset, field) for field in layout.fields if field.size], key=_offset_of)


def _vectors(field: Field) -> tuple[int, int]:
    """How many vectors lie in memory for each element of a field, and their length."""
    return (field.columns, field.rows) if field.is_matrix and not field.row_major else (field.rows, field.columns)


def _width(scalar: str) -> int:
    return 2 if scalar.endswith("16") else 8 if scalar.endswith("64") else 4


def number_bit(is_float: bool, width: int) -> int:
    """A bit for each type that an operation can have. `width` is in bytes."""
    return width << 4 if is_float else width


def _holds(scalar: str) -> int:
    return number_bit(scalar.startswith("f"), _width(scalar))


class Packer:
    """`types` are the 16- and 64-bit scalars that may be declared, with "i" for either sign.

    With `for_atomics` there are only integers and no vectors: no target has atomics on a vector's component.
    """

    def __init__(self, in_rows: bool, types: set[str], for_atomics: bool = False) -> None:
        self.in_rows = in_rows
        self.types = types
        self.for_atomics = for_atomics
        self._structs: dict[tuple[StructLayout, int], Shape] = {}
        self._numbers: dict[tuple[str, int, int, bool], Shape] = {}
        self._depth = 0

    def constants(self, layout: StructLayout) -> Shape:
        return self._struct(layout, ROW, [])

    def element(self, field: Field) -> Shape:
        """Of a structured buffer."""
        if field.size % 4 and not self._declared("u16"):
            raise UnsayableError
        return self._field(field, _lowest_bit(field.size | ROW), [])

    def _struct(self, layout: StructLayout, limit: int, guests: list[tuple[int, Field]]) -> Shape:
        """`limit` is the alignment that its place assures. `guests` are the fields that lie in its padding."""
        if not guests and (layout, limit) in self._structs:
            return self._structs[layout, limit]
        fields = _placed(layout) + guests
        self._depth += 1
        if not fields or self._depth > _MAX_DEPTH:
            raise UnsayableError
        struct = Shape(STRUCT, 0, ROW if self.in_rows else 1, layout.name)
        at = end = 0
        while at < len(fields):
            offset, field = fields[at]
            if offset < end:
                raise UnsayableError  # packoffset lets members overlap
            at, end = at + 1, offset + field.size
            if self.in_rows and self._fills_rows(field):
                inside: list[tuple[int, Field]] = []
                while at < len(fields) and fields[at][0] < round_up(end, ROW):
                    inside.append((fields[at][0] - offset, fields[at][1]))
                    at += 1
                self._add(struct, field.name, offset, self._field(field, ROW, inside))
            elif field.alignment == 2 and not self._declared("u16"):
                self._add_halves(struct, field.name, offset, end)
            else:
                assured = _lowest_bit(offset | limit)
                self._add_split(struct, field.name, offset, self._field(field, assured, []))
        if not self.in_rows:
            self._pad(struct, layout.size, struct.alignment)
        struct.size = round_up(struct.size, struct.alignment)
        self._depth -= 1
        if not guests:
            self._structs[layout, limit] = struct
        return struct

    def _fills_rows(self, field: Field) -> bool:
        """Whether std140 pads it to the end of its last row."""
        return field.struct is not None or bool(field.array) or field.size > ROW or _vectors(field)[0] > 1

    def _add(self, struct: Shape, name: str, offset: int, shape: Shape) -> None:
        if offset < struct.size or offset % shape.alignment or len(struct.parts) > _MAX_MEMBERS:
            raise UnsayableError
        # HLSL has no packoffset within a nested struct, and spirv-cross sizes one as if vectors could straddle rows.
        explicit = self.in_rows and self._depth > 1 and shape.kind <= VECTOR
        self._pad(struct, offset, 4 if explicit else shape.alignment)
        _append(struct, name, offset, shape)

    def _pad(self, struct: Shape, offset: int, alignment: int) -> None:
        while round_up(struct.size, alignment) < offset:
            start, row = round_up(struct.size, 4), round_up(struct.size, ROW)
            name = f"padding{len(struct.parts)}"
            if self.in_rows and offset - row >= ROW:
                rows = self._array(self._vector("u32", 4, 0, True), (offset - row) // ROW, ROW, False)
                _append(struct, name, row, rows)
            else:
                _append(struct, name, start, self._vector("u32", 1, 0, True))

    def _add_split(self, struct: Shape, name: str, offset: int, shape: Shape) -> None:
        """std140 has no array of adjacent scalars."""
        if not self.in_rows or shape.kind != ARRAY:
            self._add(struct, name, offset, shape)
            return
        for index in range(shape.count):
            self._add(struct, f"{name}_{'xyzw'[index & 3]}", offset + index * shape.stride, shape.parts[0])

    def _add_halves(self, struct: Shape, name: str, offset: int, end: int) -> None:
        start = max(offset & ~3, struct.size)
        if offset < start:
            struct.names[-1] += "_" + name
        if start < end:
            self._add_split(
                struct, name, start, self._words(end - start, _lowest_bit(start | ROW) if self.in_rows else 4)
            )

    def _words(self, size: int, limit: int, holds: int = HALVES) -> Shape:
        return self._fitted("u32", (size + 3) // 4, holds, limit)

    def _field(self, field: Field, limit: int, guests: list[tuple[int, Field]]) -> Shape:
        if field.alignment == 2 and not self.in_rows and not self._declared("u16"):
            return self._words(field.size, 4)
        limit = _lowest_bit(limit | field.array_stride)
        if field.struct is not None:
            last = (field.size - field.struct.size) if field.array else 0
            limit = limit if self.in_rows else _lowest_bit(limit | field.struct.size)
            shape = self._struct(field.struct, limit, [(offset - last, guest) for offset, guest in guests])
        else:
            shape = self._matrix(field, limit, guests)
        stride = field.array_stride
        for count in field.array[::-1]:
            shape = self._array(shape, count, stride, True)
            stride *= count
        return shape

    def _matrix(self, field: Field, limit: int, guests: list[tuple[int, Field]]) -> Shape:
        """Its columns are the vectors that lie in memory. A vector or a scalar has one."""
        count, length = _vectors(field)
        scalar, holds = self._declared(field.scalar), _holds(field.scalar)
        size = length * _width(field.scalar)
        if count > 1:
            limit = _lowest_bit(limit | field.matrix_stride)
        if _width(field.scalar) == 8 and not self.in_rows:
            holds |= _holds("u32")  # DXC may read it as two words
        for each in [field, *[guest for _, guest in guests]]:
            holds |= _holds(each.scalar) | (THIN if self._is_thin(each) else 0)
        if self.in_rows and size > ROW:
            vector = self._array(self._vector("u32", 4, holds, True), 2, ROW, False)
        elif guests:
            # A float could lose the bits of an integer that is loaded through it.
            same = _width(scalar) == 4 and all([guest.scalar == scalar for _, guest in guests])
            vector = self._vector(scalar if same else "u32", 4, holds, True)
        else:
            vector = self._fitted(scalar, length, holds, limit) if scalar else self._words(size, limit, holds)
        if count == 1:
            return vector
        matrix = self._array(vector, count, field.matrix_stride, field.row_major or not self.in_rows)
        if vector.kind == VECTOR and vector.parts[0].name[0] == "f" and count <= 4:
            matrix.kind = MATRIX
        return matrix

    def _is_thin(self, field: Field) -> bool:
        return field.is_matrix and _vectors(field)[0] == 1 and (field.row_major or not self.in_rows)

    def _declared(self, scalar: str) -> str:
        """The scalar that stands for the source's, or "" if words must."""
        if not scalar:
            raise UnsayableError
        bits = scalar[1:]
        if scalar == "bool" or (self.for_atomics and scalar == "f32"):
            return "u32"
        if bits == "32" or ("f" + bits if scalar[0] == "f" else "i" + bits) in self.types:
            return scalar
        if bits == "16" and "i16" in self.types:
            return "u16"
        return "f16" if bits == "16" and "f16" in self.types else ""

    def _fitted(self, scalar: str, length: int, holds: int, limit: int) -> Shape:
        fits = length <= 4 and _width(scalar) * (length + (length == 3)) <= limit and not self.for_atomics
        return self._vector(scalar, length, holds, fits)

    def _vector(self, scalar: str, length: int, holds: int, aligned: bool) -> Shape:
        """Unless it is `aligned`, an array of its components."""
        shape = self._numbers.get((scalar, length, holds, aligned))
        if shape is not None:
            return shape
        width = _width(scalar)
        if length == 1:
            shape = Shape(SCALAR, width, width, scalar)
            shape.holds = holds
        else:
            shape = Shape(
                VECTOR if aligned else ARRAY, length * width, width * (length + (length == 3)) if aligned else width
            )
            shape.parts, shape.count, shape.stride = [self._vector(scalar, 1, holds, True)], length, width
            shape.indexed = not self.in_rows
        self._numbers[scalar, length, holds, aligned] = shape
        return shape

    def _array(self, element: Shape, count: int, stride: int, indexed: bool) -> Shape:
        alignment = ROW if self.in_rows else element.alignment
        if stride != round_up(element.size, alignment) or count * stride >= 1 << 31:
            raise UnsayableError
        shape = Shape(ARRAY, count * stride, alignment)
        shape.parts, shape.count, shape.stride, shape.indexed = [element], count, stride, indexed
        return shape


def _append(struct: Shape, name: str, offset: int, shape: Shape) -> None:
    struct.parts.append(shape)
    struct.names.append(name)
    struct.offsets.append(offset)
    struct.size = offset + shape.size
    struct.alignment = max(struct.alignment, shape.alignment)
