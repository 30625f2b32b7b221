"""The variables that stand for resources."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Capability, Decoration, Dim, ImageFormat, Op, StorageClass
from shaderpipe_dxil.lower import resources as kinds
from shaderpipe_dxil.lower.buffer_types import BufferTypes
from shaderpipe_dxil.lower.resources import UAV, Access, Resource
from shaderpipe_dxil.program.refusals import malformed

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


def descriptor_kind(resource: Resource) -> str:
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
        # What a buffer of rows or words is an array of, or the scalar of an image's texels.
        self.unit = unit
        self.kind = kind
        # Whether each element of a structured buffer is an array of units, and not one unit.
        self.nested = False


class Declarations:
    """With `fences_uavs`, the shader has a barrier on UAVs."""

    def __init__(self, module: Module, used: list[Resource], fences_uavs: bool) -> None:
        self.module = module
        self.used = used
        self.fences_uavs = fences_uavs
        self.types = BufferTypes(module)
        # By resource, and a buffer's width or an image's form; a counter has the width 0.
        self.views: dict[tuple[Resource, int], View] = {}
        # Of each resource, less its counter's.
        self.variables: dict[Resource, list[Inst]] = {}
        for resource in used:
            self._declare(resource)

    def _declare(self, resource: Resource) -> None:
        module, kind = self.module, descriptor_kind(resource)
        if resource.is_image:
            for form in resource.forms:
                self._declare_image(resource, form, kind)
        elif resource.is_storage_buffer and resource.typed is not None:
            block = self.types.elements(resource.label, resource.typed.shape, resource.size)
            self._declare_buffer(resource, 32, block, block)
        elif resource.is_storage_buffer:
            for width, access in resource.accesses.items():
                self._declare_words(resource, width, access)
        elif resource.shape == kinds.CONSTANT_BUFFER:
            self._declare_constants(resource)
        else:
            op = Op.TypeSampler if resource.shape == kinds.SAMPLER else Op.TypeAccelerationStructureKHR
            type = module.intern(op, None, [])
            self._add_view(resource, kinds.PLAIN, StorageClass.UniformConstant, type, type, kind)
        if resource.counted:
            if resource.register_class != UAV:
                raise malformed(f"{resource.label} has no counter")
            block = self.types.wrap(f"{resource.label}_counter", module.int_type(), "value")
            self._add_view(resource, 0, StorageClass.StorageBuffer, block, module.int_type(), "counter")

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
        fenced = (resource.in_heap or (resource.read and resource.written)) and self.fences_uavs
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

    def _declare_words(self, resource: Resource, width: int, access: Access) -> None:
        module = self.module
        structured = resource.shape == kinds.STRUCTURED_BUFFER
        length = 1 if access.widest == 1 or (resource.measured and not structured) else access.vector
        unit = module.vector_type(module.float_type(width) if access.only_floats else module.int_type(width), length)
        size = length * width // 8
        element, stride = unit, size
        if structured and resource.size != size:
            if resource.size % size:
                raise malformed(f"the stride of {resource.label} is no multiple of the {size} bytes that are accessed")
            element, stride = self.types.array(unit, resource.size // size, size), resource.size
        if width == 16:
            module.require(Capability.StorageBuffer16BitAccess)
        block = self.types.wrap(resource.label, self.types.array(element, 0, stride), "data")
        self._declare_buffer(resource, width, block, unit).nested = element is not unit

    def _declare_buffer(self, resource: Resource, width: int, block: Inst, unit: Inst) -> View:
        view = self._add_view(resource, width, StorageClass.StorageBuffer, block, unit, "buffer")
        if resource.register_class != UAV:
            block.decorate_member(0, Decoration.NonWritable)
            return view
        if self._is_coherent(resource):
            block.decorate_member(0, Decoration.Coherent)
        if resource.in_heap or (resource.typed is None and len(resource.accesses) > 1):
            view.variable.decorate(Decoration.Aliased)
        return view

    def _declare_constants(self, resource: Resource) -> None:
        module, types, access = self.module, self.types, resource.accesses.get(32)
        if resource.typed is not None:
            block = unit = types.block(resource.label, resource.typed.shape)
        else:
            unit = module.vector_type(module.float_type() if access and access.only_floats else module.int_type(), 4)
            block = types.wrap(resource.label, types.array(unit, max(1, (resource.size + 15) // 16), 16), "data")
        self._add_view(resource, 32, StorageClass.Uniform, block, unit, "constant-buffer")
