"""The IR's types for what lies in buffers, with their offsets and strides."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Capability, Decoration, Op
from shaderpipe_dxil.lower.packing import ARRAY, MATRIX, SCALAR, VECTOR, Shape


class BufferTypes:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._arrays: dict[tuple[Inst, int, int], Inst] = {}
        self._structs: dict[tuple[object, ...], Inst] = {}
        self._types: dict[Shape, Inst] = {}

    def array(self, element: Inst, length: int, stride: int) -> Inst:
        """A length of 0 makes a run-time array."""
        array = self._arrays.get((element, length, stride))
        if array is None:
            if length:
                array = self.module.add_global(Op.TypeArray, None, [element, self.module.u32(length)])
            else:
                array = self.module.add_global(Op.TypeRuntimeArray, None, [element])
            array.decorate(Decoration.ArrayStride, stride)
            self._arrays[element, length, stride] = array
        return array

    def wrap(self, name: str, content: Inst, member: str) -> Inst:
        """A block of one member."""
        block = self.module.add_global(Op.TypeStruct, None, [content], f"{name}_block")
        block.decorate(Decoration.Block)
        block.decorate_member(0, Decoration.Offset, 0)
        block.name_member(0, member)
        return block

    def elements(self, name: str, element: Shape, stride: int) -> Inst:
        """The block of a structured buffer."""
        block = self.wrap(name, self.array(self.of(element), 0, stride), "data")
        _note_matrices(block, 0, element)
        return block

    def block(self, name: str, struct: Shape) -> Inst:
        block = self._struct(f"{name}_block", struct)
        block.decorate(Decoration.Block)
        return block

    def of(self, shape: Shape) -> Inst:
        type = self._types.get(shape)
        if type is None:
            type = self._types[shape] = self._new(shape)
        return type

    def _new(self, shape: Shape) -> Inst:
        module = self.module
        if shape.kind == SCALAR:
            if shape.size == 2:
                module.require(Capability.StorageBuffer16BitAccess)
            bits = shape.size * 8
            return module.float_type(bits) if shape.name[0] == "f" else module.int_type(bits, shape.name[0] == "i")
        if shape.kind == VECTOR:
            return module.vector_type(self.of(shape.parts[0]), shape.count)
        if shape.kind == MATRIX:
            return module.intern(Op.TypeMatrix, None, [self.of(shape.parts[0]), shape.count])
        if shape.kind == ARRAY:
            return self.array(self.of(shape.parts[0]), shape.count, shape.stride)
        key = (shape.name, shape.alignment, *shape.names, *shape.offsets, *[self.of(part) for part in shape.parts])
        if key not in self._structs:
            self._structs[key] = self._struct(shape.name, shape)
        return self._structs[key]

    def _struct(self, name: str, shape: Shape) -> Inst:
        struct = self.module.add_global(Op.TypeStruct, None, [self.of(part) for part in shape.parts], name)
        for index, part in enumerate(shape.parts):
            struct.decorate_member(index, Decoration.Offset, shape.offsets[index])
            if shape.names[index]:
                struct.name_member(index, shape.names[index])
            _note_matrices(struct, index, part)
        return struct


def _note_matrices(struct: Inst, member: int, shape: Shape) -> None:
    while shape.kind == ARRAY:
        shape = shape.parts[0]
    if shape.kind == MATRIX:
        struct.decorate_member(member, Decoration.ColMajor)
        struct.decorate_member(member, Decoration.MatrixStride, shape.stride)
