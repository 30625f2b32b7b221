"""Finding WGSL types for a variable's layout. Whatever WGSL lays out as it is stays as it is."""

from __future__ import annotations

import re
from typing import Final

from shaderpipe.interface.decoding import peel_arrays, scalar_name
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_wgsl.passes.places import Field, Kept, Packed, Repeated, Shape, Spread, Transposed, UnfitError
from shaderpipe_wgsl.sizes import Sizes, count_of, round_up

# A path has a member's index for each struct on the way, and this for each other step.
ANY: Final = "*"
_ENDLESS: Final = 1 << 40
_MAX_SPREAD: Final = 16
_MAX_DEPTH: Final = 64
# How the DXIL reader names what it adds.
_PADDING: Final = re.compile(r"padding\d+")


class Accesses:
    """The paths of one variable that code touches."""

    def __init__(self) -> None:
        self.whole: set[str] = set()
        # Each with all its starts.
        self.reached: set[str] = set()
        self.atomic: set[str] = set()
        self.is_measured = False

    def add(self, path: str, atomic: bool) -> None:
        if path in self.whole and not atomic:
            return
        self.whole.add(path)
        steps = path.split("/")
        starts = ["/".join(steps[: end + 1]) for end in range(len(steps))]
        self.reached.update(starts)
        if atomic:
            self.atomic.update(starts)

    def touches(self, path: str) -> bool:
        return path in self.reached or any([path.startswith(f"{start}/") for start in self.whole])


class Room:
    """What a value may count on: the alignment of its start and its bytes. The rest is for any matrix in it."""

    def __init__(self, path: str, alignment: int, size: int, matrix_stride: int = 0, row_major: bool = False) -> None:
        self.path = path
        self.alignment = alignment
        self.size = size
        self.matrix_stride = matrix_stride
        self.row_major = row_major

    def each(self, stride: int, size: int) -> Room:
        return Room(f"{self.path}/{ANY}", _aligned(self.alignment, stride), size, self.matrix_stride, self.row_major)


def _aligned(alignment: int, offset: int) -> int:
    return min(alignment, offset & -offset) if offset else alignment


class Shapes:
    """Makes the types of one module."""

    def __init__(self, module: Module, has_f16: bool) -> None:
        self.module = module
        self.has_f16 = has_f16
        self.sizes = Sizes()
        self.uniform = False
        self.accesses = Accesses()
        self._made: dict[tuple[object, ...], Inst] = {}

    def of(self, type: Inst, uniform: bool, accesses: Accesses) -> Shape:
        """It has one field, whose type is the variable's."""
        self.uniform, self.accesses = uniform, accesses
        room = Room("", 16, _ENDLESS)
        shape = self._shape(type, room)
        return self._pack(shape, 0, room) if isinstance(shape, Spread) else shape

    def _shape(self, type: Inst, room: Room) -> Shape:
        op, sizes = type.op, self.sizes
        if room.path.count("/") > _MAX_DEPTH:
            raise UnfitError
        if op == Op.TypeStruct:
            return self._members(type, room)
        if op == Op.TypeArray or op == Op.TypeRuntimeArray:
            return self._elements(type, sizes.stride(type), room)
        if op == Op.TypeMatrix and room.row_major:
            row = self.module.vector_type(scalar_of(type), type.literal(1))
            rows = self.module.intern(Op.TypeMatrix, None, [row, type.ref(0).literal(1)])
            return Transposed(type, self._shape(rows, Room(room.path, room.alignment, room.size, room.matrix_stride)))
        fits = sizes.alignment(type) <= room.alignment and sizes.size(type) <= room.size
        atomic = room.path in self.accesses.atomic
        if op == Op.TypeMatrix:
            stride = room.matrix_stride or sizes.stride(type)
            return Kept(type) if fits and stride == sizes.stride(type) else self._elements(type, stride, room)
        if op == Op.TypeVector and (atomic or not fits):
            return self._elements(type, sizes.size(type.ref(0)), room)
        if not fits:
            raise UnfitError
        return Kept(type, atomic)

    def _members(self, struct: Inst, room: Room) -> Shape:
        offsets = self.sizes.offsets(struct)[:-1]
        kept = [at for at in range(len(offsets)) if self._is_needed(struct, at, f"{room.path}/{at}")]
        if self.accesses.is_measured and not room.path and len(offsets) - 1 not in kept:
            raise UnfitError
        kept.sort(key=lambda at: offsets[at])
        spread = Spread(struct)
        for position, at in enumerate(kept):
            end = offsets[kept[position + 1]] if position + 1 < len(kept) else room.size
            inner = Room(f"{room.path}/{at}", _aligned(room.alignment, offsets[at]), end - offsets[at])
            if peel_arrays(struct.ref(at))[0].op == Op.TypeMatrix:
                inner.matrix_stride = struct.decoration(Decoration.MatrixStride, at) or 0
                inner.row_major = struct.decoration(Decoration.RowMajor, at) is not None
            self._add(spread, at, struct.member_name(at) or f"member{at}", offsets[at], inner)
        return spread

    def _is_needed(self, struct: Inst, index: int, path: str) -> bool:
        """Padding, and types that WGSL lacks, leave a gap if nothing touches them."""
        scalar = scalar_of(peel_arrays(struct.ref(index))[0])
        width = width_of(scalar)
        sayable = width in (0, 1, 32) or (width == 16 and scalar.op == Op.TypeFloat and self.has_f16)
        return (sayable and not _PADDING.fullmatch(struct.member_name(index))) or self.accesses.touches(path)

    def _add(self, spread: Spread, index: int, name: str, offset: int, room: Room) -> None:
        type = spread.type.ref(index if spread.type.op == Op.TypeStruct else 0)
        part = self._shape(type, room)
        if type.op == Op.TypeStruct and part.fields and (room.alignment == 16 or not self.uniform):
            packed = self._pack(part, 0, room)
            if round_up(self.sizes.size(packed.fields[0].type), 16 if self.uniform else 1) <= room.size:
                part = packed
        spread.parts[index] = part, len(spread.fields)
        for field in part.fields:
            spread.fields.append(
                Field(f"{name}_{field.name}" if field.name else name, offset + field.offset, field.type)
            )

    def _elements(self, type: Inst, stride: int, room: Room) -> Shape:
        """Of an array, or of a vector or a matrix that cannot stay one."""
        count = count_of(type)
        if count * stride > room.size or (self.uniform and (room.alignment < 16 or stride % 16)):
            if not 0 < count <= _MAX_SPREAD:
                raise UnfitError
            spread = Spread(type)
            for at in range(count):
                inner = room.each(at * stride, min(stride, room.size - at * stride))
                self._add(spread, at, "xyzw"[at] if type.op == Op.TypeVector else str(at), at * stride, inner)
            return spread
        inner = room.each(stride, stride)
        element = self._shape(type.ref(0), inner)
        fields = element.fields
        if isinstance(element, Spread) or len(fields) != 1 or self.sizes.natural_stride(fields[0].type) != stride:
            element = self._pack(element, stride, inner)
        held = element.fields[0].type
        is_array = type.op == Op.TypeArray or type.op == Op.TypeRuntimeArray
        if is_array and isinstance(element, Kept) and not element.atomic:
            return Kept(type)
        array = self._made.get((held, count, stride))
        if array is None:
            op = Op.TypeArray if count else Op.TypeRuntimeArray
            array = self.module.add_global(op, None, [held, self.module.u32(count)] if count else [held])
            array.decorate(Decoration.ArrayStride, stride)
            self._made[held, count, stride] = array
        return Repeated(type, element, array)

    def _pack(self, shape: Shape, size: int, room: Room) -> Shape:
        """As one struct. The printer pads it to `size`, which it finds as the stride of an array."""
        type, fields = shape.type, shape.fields
        if isinstance(shape, Spread) and _is_unchanged(shape) and size in (0, self.sizes.size(type)):
            return Kept(type)
        skipped = int(not fields or fields[0].offset > 0)
        if skipped:
            if fields and fields[0].offset < 4:
                raise UnfitError
            fields = [Field("padding", 0, self.module.int_type()), *fields]
        name = type.name if type.op == Op.TypeStruct else f"Padded_{_spelling(type)}"
        # The printer makes a member atomic for every user of its struct.
        owner = (self.accesses, room.path) if room.path in self.accesses.atomic else None
        key: list[object] = [name, size, owner]
        for field in fields:
            key += [field.name, field.offset, field.type]
        struct = self._made.get(tuple(key))
        if struct is None:
            struct = self.module.add_global(Op.TypeStruct, None, [field.type for field in fields], name)
            for at, field in enumerate(fields):
                struct.name_member(at, field.name or "value")
                struct.decorate_member(at, Decoration.Offset, field.offset)
            self._made[tuple(key)] = struct
        return Packed(shape, struct, skipped)


def _is_unchanged(shape: Spread) -> bool:
    if shape.type.op != Op.TypeStruct or len(shape.parts) != len(shape.type.operands) or not shape.fields:
        return False
    for at, (part, first) in shape.parts.items():
        if at != first or not isinstance(part, Kept) or part.atomic:
            return False
    return shape.fields[0].offset == 0


def _spelling(type: Inst) -> str:
    scalar, count = scalar_name(type)
    return f"vec{count}{scalar[0]}" if count > 1 else scalar or "element"
