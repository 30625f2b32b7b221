"""A buffer as plain words, for a layout that no WGSL type has, or one that is read as several types."""

from __future__ import annotations

from shaderpipe.ir import Inst, Module, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.passes.places import Place, load_word, store_word


def words_type(module: Module, name: str, rows: int) -> Inst:
    """A uniform buffer has `rows` of four words; a storage buffer has none, and any number of words."""
    if rows:
        array = module.add_global(Op.TypeArray, None, [module.vector_type(module.int_type(), 4), module.u32(rows)])
    else:
        array = module.add_global(Op.TypeRuntimeArray, None, [module.int_type()])
    array.decorate(Decoration.ArrayStride, 16 if rows else 4)
    block = module.add_global(Op.TypeStruct, None, [array], f"{name}_block")
    block.decorate_member(0, Decoration.Offset, 0)
    block.name_member(0, "data")
    return block


class Words(Place):
    """`offset` is in bytes."""

    def __init__(self, type: Inst, variable: Inst, atomic: bool, offset: Inst) -> None:
        super().__init__(type)
        self.variable = variable
        self.atomic = atomic
        self.offset = offset
        self.matrix_stride = 0
        self.row_major = False

    def step(self, code: Emitter, index: Inst) -> Place:
        type, stride, row_major = self.type, self.matrix_stride, self.row_major
        if type.op == Op.TypeStruct:
            member = constant_bits(index) or 0
            inner, offset = type.ref(member), code.add(self.offset, type.decoration(Decoration.Offset, member) or 0)
            stride = type.decoration(Decoration.MatrixStride, member) or 0
            row_major = type.decoration(Decoration.RowMajor, member) is not None and stride > 0
        else:
            step = type.decoration(Decoration.ArrayStride)
            if step is None:
                step = stride if (type.op == Op.TypeMatrix) != row_major else width_of(scalar_of(type)) // 8
            inner, offset = type.ref(0), code.sum(self.offset, code.times(code.bitcast(code.uint, index), step))
        place = Words(inner, self.variable, self.atomic, offset)
        place.matrix_stride, place.row_major = stride, row_major
        return place

    def pointer(self, code: Emitter) -> Inst:
        word = code.shift_down(self.offset, 2)
        path = [word]
        if self.variable.literal(0) == StorageClass.Uniform:
            path = [code.shift_down(self.offset, 4), code.mask(word, 3)]
        return code.chain(code.uint, self.variable, [code.u32(0), *path])

    def length(self, code: Emitter, member: int) -> Inst:
        size = code.times(code.emit(Op.ArrayLength, code.uint, [self.variable, 0]), 4)
        size = code.add(size, -(self.type.decoration(Decoration.Offset, member) or 0))
        return code.binary(Op.UDiv, size, code.u32(self.type.ref(member).decoration(Decoration.ArrayStride) or 4))

    def load(self, code: Emitter) -> Inst:
        type = self.type
        if type.op != Op.TypeInt and type.op != Op.TypeFloat:
            return super().load(code)
        word = load_word(code, self.pointer(code), self.atomic)
        if width_of(type) == 32:
            return code.bitcast(type, word)
        if width_of(type) != 16:
            raise lacks(f"{width_of(type)}-bit numbers", "Use 32-bit types.")
        half = code.mask(code.shift_down(self.offset, 1), 1)
        return code.emit(Op.VectorExtractDynamic, type, [code.bitcast(code.vector(type, 2), word), half])

    def store(self, code: Emitter, value: Inst) -> None:
        if self.type.op != Op.TypeInt and self.type.op != Op.TypeFloat:
            super().store(code, value)
        elif width_of(self.type) == 32:
            store_word(code, self.pointer(code), code.bitcast(code.uint, value), self.atomic)
        else:
            what = f"{width_of(self.type)}-bit stores to {self.variable.name}, which is accessed as words too"
            raise lacks(what, "Store whole words, or use a structured buffer.")
