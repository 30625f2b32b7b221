"""Where the parts of a value lie in a variable whose type is not the value's, and how to load and store them."""

from __future__ import annotations

from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.spv import Scope
from shaderpipe.ir.types import part_type
from shaderpipe_wgsl.sizes import count_of


class UnfitError(Exception):
    """No WGSL type has this layout and serves these accesses."""


class Field:
    """A member of a WGSL struct."""

    def __init__(self, name: str, offset: int, type: Inst) -> None:
        self.name = name
        self.offset = offset
        self.type = type


class Shape:
    """How a value of `type` is held: in `fields`, which its parent takes in among its own."""

    def __init__(self, type: Inst, fields: list[Field]) -> None:
        self.type = type
        self.fields = fields


class Kept(Shape):
    """In one field of its own type."""

    def __init__(self, type: Inst, atomic: bool = False) -> None:
        super().__init__(type, [Field("", 0, type)])
        self.atomic = atomic


class Spread(Shape):
    """Each part in fields of its own. `parts` gives its shape and its first field, unless it was left out."""

    def __init__(self, type: Inst) -> None:
        super().__init__(type, [])
        self.parts: dict[int, tuple[Shape, int]] = {}


class Packed(Shape):
    """In one struct, whose members are the fields of `inner`, after `skipped` of padding."""

    def __init__(self, inner: Shape, struct: Inst, skipped: int) -> None:
        super().__init__(inner.type, [Field("", 0, struct)])
        self.inner = inner
        self.skipped = skipped


class Repeated(Shape):
    """In one array. `element` has one field."""

    def __init__(self, type: Inst, element: Shape, array: Inst) -> None:
        super().__init__(type, [Field("", 0, array)])
        self.element = element


class Transposed(Shape):
    """A row-major matrix, as the matrix whose columns are its rows."""

    def __init__(self, type: Inst, rows: Shape) -> None:
        super().__init__(type, rows.fields)
        self.rows = rows


class Place:
    """What a pointer of the source points to. A composite is loaded and stored part by part."""

    def __init__(self, type: Inst) -> None:
        self.type = type

    def step(self, code: Emitter, index: Inst) -> Place:
        raise UnfitError

    def pointer(self, code: Emitter) -> Inst:
        """For an atomic."""
        raise UnfitError

    def length(self, code: Emitter, member: int) -> Inst:
        """Of the run-time array that ends this block."""
        raise UnfitError

    def load(self, code: Emitter) -> Inst:
        return code.construct(
            self.type, [self.step(code, code.u32(at)).load(code) for at in range(count_of(self.type))]
        )

    def store(self, code: Emitter, value: Inst) -> None:
        for at in range(count_of(self.type)):
            is_vector = self.type.op == Op.TypeVector
            part = code.component(value, at) if is_vector else code.extract(part_type(self.type, at), value, at)
            self.step(code, code.u32(at)).store(code, part)


def load_word(code: Emitter, pointer: Inst, atomic: bool) -> Inst:
    if atomic:
        return code.emit(Op.AtomicLoad, pointer.result_type.ref(1), [pointer, code.u32(Scope.Device), code.u32(0)])
    return code.load(pointer)


def store_word(code: Emitter, pointer: Inst, value: Inst, atomic: bool) -> None:
    if atomic:
        code.emit(Op.AtomicStore, None, [pointer, code.u32(Scope.Device), code.u32(0), value])
    else:
        code.store(pointer, value)


class Shaped(Place):
    """`path` leads from `variable` to the shape's one field; or, with a `first`, to the struct that has its fields."""

    def __init__(self, shape: Shape, variable: Inst, path: list[Inst], first: int = -1) -> None:
        super().__init__(shape.type)
        self.shape = shape
        self.variable = variable
        self.path = path
        self.first = first

    def _field(self, code: Emitter) -> list[Inst]:
        return self.path if self.first < 0 else [*self.path, code.u32(self.first)]

    def _inside(self, code: Emitter) -> Shaped:
        shape = self.shape
        if isinstance(shape, Packed):
            return Shaped(shape.inner, self.variable, self._field(code), shape.skipped)._inside(code)
        return self

    def step(self, code: Emitter, index: Inst) -> Place:
        place = self._inside(code)
        shape = place.shape
        if isinstance(shape, Transposed):
            return _Column(shape.type.ref(0), Shaped(shape.rows, self.variable, place.path, place.first), index)
        if isinstance(shape, Spread):
            known = constant_bits(index)
            if known is None or known not in shape.parts:
                raise UnfitError
            part, first = shape.parts[known]
            return Shaped(part, self.variable, place.path, place.first + first)
        inner = shape.element if isinstance(shape, Repeated) else Kept(part_type(shape.type, constant_bits(index) or 0))
        return Shaped(inner, self.variable, [*place._field(code), index])

    def pointer(self, code: Emitter) -> Inst:
        place = self._inside(code)
        return code.chain(place.shape.fields[0].type, self.variable, place._field(code))

    def length(self, code: Emitter, member: int) -> Inst:
        return code.emit(Op.ArrayLength, code.uint, [self.variable, len(self.variable.result_type.ref(1).operands) - 1])

    def load(self, code: Emitter) -> Inst:
        place = self._inside(code)
        shape = place.shape
        if isinstance(shape, Transposed):
            rows = Shaped(shape.rows, self.variable, place.path, place.first).load(code)
            return code.emit(Op.Transpose, self.type, [rows])
        return load_word(code, place.pointer(code), shape.atomic) if isinstance(shape, Kept) else super().load(code)

    def store(self, code: Emitter, value: Inst) -> None:
        place = self._inside(code)
        shape = place.shape
        if isinstance(shape, Transposed):
            rows = code.emit(Op.Transpose, shape.rows.type, [value])
            Shaped(shape.rows, self.variable, place.path, place.first).store(code, rows)
        elif isinstance(shape, Kept):
            store_word(code, place.pointer(code), value, shape.atomic)
        else:
            super().store(code, value)


class _Column(Place):
    """Of a row-major matrix."""

    def __init__(self, type: Inst, rows: Place, column: Inst) -> None:
        super().__init__(type)
        self.rows = rows
        self.column = column

    def step(self, code: Emitter, index: Inst) -> Place:
        return self.rows.step(code, index).step(code, self.column)
