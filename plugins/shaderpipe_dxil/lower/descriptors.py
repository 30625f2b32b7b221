"""The way from a handle to its descriptor."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Decoration, Op
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import resources as kinds
from shaderpipe_dxil.lower.declarations import Declarations, View
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.lower.resources import Resource, Resources, creation, derived_from, library_pointer
from shaderpipe_dxil.lower.values import Values
from shaderpipe_dxil.program.refusals import malformed, unsupported

# By kind of descriptor: the capabilities for an index that is not constant, and for one that is not uniform.
_SAMPLED: Final = (Capability.SampledImageArrayDynamicIndexing, Capability.SampledImageArrayNonUniformIndexing)
_STORAGE: Final = (Capability.StorageBufferArrayDynamicIndexing, Capability.StorageBufferArrayNonUniformIndexing)
_INDEXING: Final[dict[str, tuple[int, int]]] = {
    "sampler": _SAMPLED,
    "texture": _SAMPLED,
    "storage-texture": (Capability.StorageImageArrayDynamicIndexing, Capability.StorageImageArrayNonUniformIndexing),
    "typed-buffer": (
        Capability.UniformTexelBufferArrayDynamicIndexing,
        Capability.UniformTexelBufferArrayNonUniformIndexing,
    ),
    "storage-typed-buffer": (
        Capability.StorageTexelBufferArrayDynamicIndexing,
        Capability.StorageTexelBufferArrayNonUniformIndexing,
    ),
    "constant-buffer": (Capability.UniformBufferArrayDynamicIndexing, Capability.UniformBufferArrayNonUniformIndexing),
    "buffer": _STORAGE,
    "counter": _STORAGE,
    "acceleration-structure": (Capability.Shader, Capability.ShaderNonUniform),
}


class Handle:
    def __init__(self, resource: Resource, form: int, index: Inst | None, nonuniform: bool) -> None:
        self.resource = resource
        # Which of an image's views serves it.
        self.form = form
        # Into the descriptor array, if there is one.
        self.index = index
        self.nonuniform = nonuniform

    def mark(self, inst: Inst) -> Inst:
        """Vulkan wants the decoration on the pointer or the image that is finally used."""
        if self.nonuniform and inst.annotations is None:
            inst.decorate(Decoration.NonUniform)
        return inst


class Descriptors:
    def __init__(self, context: Values, resources: Resources, declarations: Declarations) -> None:
        self.context = context
        self.module = context.module
        self.resources = resources
        self.declarations = declarations

    def view(self, resource: Resource, width: int = 32) -> View:
        return self.declarations.views[resource, width]

    def handle(self, value: llvm.Value) -> Handle:
        """A handle makes no code of its own: each use finds its descriptor afresh."""
        context, resource = self.context, self.resources.resolve(value)
        form = resource.form_of(value)
        if resource.count == 1:
            return Handle(resource, form, None, False)
        call = creation(value)
        if number_of(call) == kinds.CREATE_FOR_LIBRARY:
            pointer = library_pointer(call)
            index = self._library_index(pointer)
            nonuniform = isinstance(pointer, llvm.Instruction) and pointer.attachment("dx.nonuniform") is not None
        else:
            index = self._relative(context.value(kinds.register_operand(call)), resource.first_register)
            nonuniform = constant_bits(context.value(call.operands[-1])) != 0
        if not nonuniform or constant_bits(index) is not None:
            return Handle(resource, form, index, False)
        self.module.require(Capability.ShaderNonUniform)
        copy = context.once(Op.CopyObject, context.uint, [index])
        handle = Handle(resource, form, copy, True)
        handle.mark(copy)
        return handle

    def _relative(self, register: Inst, first: int) -> Inst:
        if register.op == Op.IAdd and constant_bits(register.ref(1)) == first:
            return register.ref(0)
        return self.context.add(register, -first)

    def _library_index(self, pointer: llvm.Value) -> Inst:
        context = self.context
        index = context.u32(0)
        while operands := derived_from(pointer):
            pointer = operands[0]
            type = pointer.type.element
            for step in operands[1:]:
                if step.type is not llvm.I32:
                    raise unsupported(f"an index of the type {step.type} into resources")
                size, inner = 1, type
                while inner.kind == llvm.ARRAY:
                    size, inner = size * inner.count & 0xFFFFFFFF, inner.element
                index = context.sum(index, context.times(context.value(step), size))
                type = type.element
        return index

    def pointer(self, handle: Handle, view: View, pointee: Inst, indices: list[Inst]) -> Inst:
        """A pointer into a handle's descriptor."""
        index = handle.index
        if index is None:
            return self.context.chain(pointee, view.variable, indices)
        if constant_bits(index) is None:
            self.module.require(_INDEXING[view.kind][0])
            if handle.nonuniform:
                self.module.require(_INDEXING[view.kind][1])
        return handle.mark(self.context.chain(pointee, view.variable, [index, *indices]))

    def load(self, handle: Handle) -> Inst:
        """An image, a sampler or an acceleration structure."""
        view = self.view(handle.resource, handle.form)
        return handle.mark(self.context.load_fixed(self.pointer(handle, view, view.type, [])))

    def acceleration_structure(self, value: llvm.Value) -> Inst:
        handle = self.handle(value)
        if handle.resource.shape != kinds.ACCELERATION_STRUCTURE:
            raise malformed(f"rays are traced against {handle.resource.label}, which is no acceleration structure")
        return self.load(handle)
