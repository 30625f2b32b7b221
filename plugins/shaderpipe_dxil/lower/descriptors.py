"""The variables that stand for resources, and the way from a handle to its descriptor."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Decoration, Dim, ImageFormat, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import resources as kinds
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.lower.resources import UAV, Access, Resource, Resources, creation, derived_from, library_pointer
from shaderpipe_dxil.program.refusals import malformed, unsupported

# By shape: the dimension, the coordinates less the layer, and whether it has layers and samples.
IMAGE_SHAPES: Final[dict[int, tuple[int, int, int, int]]] = {
    kinds.TEXTURE_1D: (Dim.Dim1D, 1, 0, 0),
    kinds.TEXTURE_2D: (Dim.Dim2D, 2, 0, 0),
    kinds.TEXTURE_2D_MS: (Dim.Dim2D, 2, 0, 1),
    kinds.TEXTURE_3D: (Dim.Dim3D, 3, 0, 0),
    kinds.TEXTURE_CUBE: (Dim.Cube, 3, 0, 0),
    kinds.TEXTURE_1D_ARRAY: (Dim.Dim1D, 1, 1, 0),
    kinds.TEXTURE_2D_ARRAY: (Dim.Dim2D, 2, 1, 0),
    kinds.TEXTURE_2D_MS_ARRAY: (Dim.Dim2D, 2, 1, 1),
    kinds.TEXTURE_CUBE_ARRAY: (Dim.Cube, 3, 1, 0),
    kinds.TYPED_BUFFER: (Dim.Buffer, 1, 0, 0),
}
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


def descriptor_kind(resource: Resource) -> str:
    """A key of `_INDEXING`."""
    if resource.is_image:
        plain = "typed-buffer" if resource.shape == kinds.TYPED_BUFFER else "texture"
        return "storage-" + plain if resource.register_class == UAV else plain
    if resource.is_storage_buffer:
        return "buffer"
    if resource.shape == kinds.SAMPLER:
        return "sampler"
    return "constant-buffer" if resource.shape == kinds.CONSTANT_BUFFER else "acceleration-structure"


class View:
    """One variable of a resource."""

    def __init__(self, variable: Inst, type: Inst, unit: Inst, kind: str) -> None:
        self.variable = variable
        # Of one descriptor: an image, a sampler, a block.
        self.type = type
        # What a buffer is an array of, or the scalar of an image's texels.
        self.unit = unit
        self.kind = kind
        # Whether each element of a structured buffer is an array of units, and not one unit.
        self.nested = False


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
    def __init__(self, context: Context, resources: Resources, used: list[Resource]) -> None:
        self.context = context
        self.module = context.module
        self.resources = resources
        # By resource, and a buffer's width or an image's form; a counter has the width 0.
        self.views: dict[tuple[Resource, int], View] = {}
        # Of each resource, less its counter's.
        self.variables: dict[Resource, list[Inst]] = {}
        self.used = used
        self._arrays: dict[tuple[Inst, int, int], Inst] = {}
        for resource in used:
            self._declare(resource)

    def view(self, resource: Resource, width: int = 32) -> View:
        return self.views[resource, width]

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

    def _declare(self, resource: Resource) -> None:
        module, kind = self.module, descriptor_kind(resource)
        if resource.is_image:
            for form in resource.forms:
                self._declare_image(resource, form, kind)
        elif resource.is_storage_buffer:
            for width, access in (resource.accesses or {32: _words()}).items():
                self._declare_buffer(resource, width, access)
        elif resource.shape == kinds.CONSTANT_BUFFER:
            self._declare_constants(resource)
        else:
            op = Op.TypeSampler if resource.shape == kinds.SAMPLER else Op.TypeAccelerationStructureKHR
            type = module.intern(op, None, [])
            self._add_view(resource, kinds.PLAIN, StorageClass.UniformConstant, type, type, kind)
        if resource.counted:
            if resource.register_class != UAV:
                raise malformed(f"{resource.label} has no counter")
            block = self._block(f"{resource.label}_counter", self.context.uint, "value")
            self._add_view(resource, 0, StorageClass.StorageBuffer, block, self.context.uint, "counter")

    def _add_view(self, resource: Resource, width: int, storage: int, type: Inst, unit: Inst, kind: str) -> View:
        module = self.module
        whole = type
        if resource.count == 0:
            module.require(Capability.RuntimeDescriptorArray)
            whole = module.intern(Op.TypeRuntimeArray, None, [type])
        elif resource.count > 1:
            whole = module.array_type(type, resource.count)
        variable = module.add_variable(storage, whole, resource.label + ("" if width else "_counter"))
        if width:
            self.variables.setdefault(resource, []).append(variable)
        view = self.views[resource, width] = View(variable, type, unit, kind)
        return view

    def _is_coherent(self, resource: Resource) -> bool:
        """Direct3D makes a group's writes visible to it at a barrier; Vulkan does so only for coherent memory."""
        # A heap's descriptor may be written as one type and read as another.
        fenced = (resource.in_heap or (resource.read and resource.written)) and self.context.fences_uavs
        return resource.coherent or resource.ordered or fenced

    def _declare_image(self, resource: Resource, form: int, kind: str) -> None:
        module, uav = self.module, resource.register_class == UAV
        dimension, _, layered, sampled = IMAGE_SHAPES[resource.shape]
        signed = resource.scalar[0] == "i"
        scalar = module.int_type(32, signed and form != kinds.RAW_TEXELS)
        format: int = ImageFormat.Unknown
        if form == kinds.ATOMIC_64:
            module.require(Capability.Int64ImageEXT)
            scalar, format = module.int_type(64, signed), ImageFormat.R64i if signed else ImageFormat.R64ui
        elif form == kinds.ATOMIC_32:
            if resource.scalar[0] == "f":
                scalar, format = module.float_type(), ImageFormat.R32f
            else:
                format = ImageFormat.R32i if signed else ImageFormat.R32ui
        elif resource.scalar in ("f16", "f32") and form != kinds.RAW_TEXELS:
            scalar = module.float_type()
        type = module.intern(Op.TypeImage, None, [scalar, dimension, 0, layered, sampled, 2 if uav else 1, format])
        variable = self._add_view(resource, form, StorageClass.UniformConstant, type, scalar, kind).variable
        if not uav:
            return
        if not resource.read:
            variable.decorate(Decoration.NonReadable)
        elif not resource.written:
            variable.decorate(Decoration.NonWritable)
        if self._is_coherent(resource):
            variable.decorate(Decoration.Coherent)
        if resource.in_heap or len(resource.forms) > 1:
            variable.decorate(Decoration.Aliased)

    def _array(self, element: Inst, length: int, stride: int) -> Inst:
        """With a layout; a length of 0 makes a run-time array."""
        array = self._arrays.get((element, length, stride))
        if array is None:
            if length:
                array = self.module.add_global(Op.TypeArray, None, [element, self.module.u32(length)])
            else:
                array = self.module.add_global(Op.TypeRuntimeArray, None, [element])
            array.decorate(Decoration.ArrayStride, stride)
            self._arrays[element, length, stride] = array
        return array

    def _block(self, name: str, content: Inst, member: str) -> Inst:
        block = self.module.add_global(Op.TypeStruct, None, [content], f"{name}_block")
        block.decorate(Decoration.Block)
        block.decorate_member(0, Decoration.Offset, 0)
        block.name_member(0, member)
        return block

    def _declare_buffer(self, resource: Resource, width: int, access: Access) -> None:
        module = self.module
        structured = resource.shape == kinds.STRUCTURED_BUFFER
        length = 1 if access.widest == 1 or (resource.measured and not structured) else access.vector
        unit = module.vector_type(module.float_type(width) if access.only_floats else module.int_type(width), length)
        size = length * width // 8
        element, stride = unit, size
        if structured and resource.size != size:
            if resource.size % size:
                raise malformed(f"the stride of {resource.label} is no multiple of the {size} bytes that are accessed")
            element, stride = self._array(unit, resource.size // size, size), resource.size
        if width == 16:
            module.require(Capability.StorageBuffer16BitAccess)
        block = self._block(resource.label, self._array(element, 0, stride), "data")
        view = self._add_view(resource, width, StorageClass.StorageBuffer, block, unit, "buffer")
        view.nested = element is not unit
        if resource.register_class != UAV:
            block.decorate_member(0, Decoration.NonWritable)
            return
        if self._is_coherent(resource):
            block.decorate_member(0, Decoration.Coherent)
        if resource.in_heap or len(resource.accesses) > 1:
            view.variable.decorate(Decoration.Aliased)

    def _declare_constants(self, resource: Resource) -> None:
        context = self.context
        scalar = context.float if resource.accesses.get(32, _words()).only_floats else context.uint
        unit = context.vector(scalar, 4)
        block = self._block(resource.label, self._array(unit, max(1, (resource.size + 15) // 16), 16), "data")
        self._add_view(resource, 32, StorageClass.Uniform, block, unit, "constant-buffer")


def _words() -> Access:
    access = Access()
    access.only_floats = False
    return access
