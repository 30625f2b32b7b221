"""What a shader's resources are, and which one a handle stands for."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.locations import located
from shaderpipe.reflection import Member
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.members import Members, Reference
from shaderpipe_dxil.lower.operation import number_of
from shaderpipe_dxil.program.metadata import normalization, scalar_name
from shaderpipe_dxil.program.opcodes import NUMBERS
from shaderpipe_dxil.program.refusals import INLINE_IT, malformed, unsupported
from shaderpipe_dxil.program.resources import ACCELERATION_STRUCTURE as ACCELERATION_STRUCTURE
from shaderpipe_dxil.program.resources import CBV as CBV
from shaderpipe_dxil.program.resources import CONSTANT_BUFFER as CONSTANT_BUFFER
from shaderpipe_dxil.program.resources import RAW_BUFFER as RAW_BUFFER
from shaderpipe_dxil.program.resources import SAMPLER as SAMPLER
from shaderpipe_dxil.program.resources import SAMPLER_CLASS as SAMPLER_CLASS
from shaderpipe_dxil.program.resources import SRV as SRV
from shaderpipe_dxil.program.resources import STRUCTURED_BUFFER as STRUCTURED_BUFFER
from shaderpipe_dxil.program.resources import TEXTURE_1D as TEXTURE_1D
from shaderpipe_dxil.program.resources import TEXTURE_1D_ARRAY as TEXTURE_1D_ARRAY
from shaderpipe_dxil.program.resources import TEXTURE_2D as TEXTURE_2D
from shaderpipe_dxil.program.resources import TEXTURE_2D_ARRAY as TEXTURE_2D_ARRAY
from shaderpipe_dxil.program.resources import TEXTURE_2D_MS as TEXTURE_2D_MS
from shaderpipe_dxil.program.resources import TEXTURE_2D_MS_ARRAY as TEXTURE_2D_MS_ARRAY
from shaderpipe_dxil.program.resources import TEXTURE_3D as TEXTURE_3D
from shaderpipe_dxil.program.resources import TEXTURE_BUFFER as TEXTURE_BUFFER
from shaderpipe_dxil.program.resources import TEXTURE_CUBE as TEXTURE_CUBE
from shaderpipe_dxil.program.resources import TEXTURE_CUBE_ARRAY as TEXTURE_CUBE_ARRAY
from shaderpipe_dxil.program.resources import TYPED_BUFFER as TYPED_BUFFER
from shaderpipe_dxil.program.resources import UAV as UAV
from shaderpipe_dxil.program.resources import declared_shape, declared_type, resource_records, view_tags

# The forms in which an image is declared. Each is also the key of its view, and the greatest prevails.
PLAIN: Final = 1
RAW_TEXELS: Final = 2
ATOMIC_32: Final = 3
ATOMIC_64: Final = 4

_UNBOUNDED: Final = 0xFFFFFFFF
_NO_OPERANDS: Final[list[llvm.Value]] = []
_AMD_SPACE: Final = 0x7FFF0ADE
_VENDOR_TYPES: Final = {"NvShaderExtnStruct": "NVIDIA's NVAPI", "IntelExtensionStruct": "Intel's"}

CREATE: Final = NUMBERS["CreateHandle"]
CREATE_FOR_LIBRARY: Final = NUMBERS["CreateHandleForLib"]
ANNOTATE: Final = NUMBERS["AnnotateHandle"]
CREATE_FROM_BINDING: Final = NUMBERS["CreateHandleFromBinding"]
CREATE_FROM_HEAP: Final = NUMBERS["CreateHandleFromHeap"]

# Vulkan has no scope for reordered threads short of the device, so `reordercoherent` is `globallycoherent`.
_REORDER_COHERENT_TAG: Final = 4
_COHERENT_BITS: Final = 1 << 14 | 1 << 16


class Access:
    """How the shader reaches a raw or structured buffer at one width."""

    def __init__(self) -> None:
        self.only_floats = True
        # The most components that can be declared as one vector.
        self.vector = 4
        self.widest = 1


class Resource:
    """A range of registers, or the descriptor heap seen as one type."""

    def __init__(self, register_class: int, shape: int) -> None:
        self.register_class = register_class
        self.shape = shape
        self.id = -1
        self.name = ""
        self.in_heap = False
        self.space = 0
        self.first_register = 0
        # 0 if it is unbounded.
        self.count = 1
        self.scalar = ""
        self.normalized = ""
        self.components = 0
        # A constant buffer's size, or a structured buffer's stride.
        self.size = 0
        self.members: tuple[Member, ...] = ()
        self.coherent = False
        self.ordered = False
        self.comparison = False
        # What the code does with it.
        self.read = False
        self.written = False
        self.counted = False
        self.measured = False
        # Whether it takes 64-bit atomics.
        self.wide = False
        # Of an image: the forms that it needs, and the descriptors whose form is not PLAIN.
        self.forms: list[int] = []
        self.special: dict[object, int] = {}
        self.accesses: dict[int, Access] = {}
        # Of a constant or structured buffer: the operations on it, and its struct unless it is rows or words.
        self.references: list[Reference] = []
        self.typed: Members | None = None

    @property
    def register(self) -> str:
        return "" if self.in_heap else f"{'tubs'[self.register_class]}{self.first_register}"

    @property
    def label(self) -> str:
        return self.name or self.register

    @property
    def is_image(self) -> bool:
        return self.shape <= TYPED_BUFFER

    @property
    def is_storage_buffer(self) -> bool:
        return self.shape == RAW_BUFFER or self.shape == STRUCTURED_BUFFER

    def form_of(self, handle: llvm.Value) -> int:
        return self.special.get(self._descriptor(handle), PLAIN) if self.special else PLAIN

    def require_form(self, handle: llvm.Value, form: int) -> None:
        """Only that descriptor takes the form: its neighbours in an array or a heap may have other formats."""
        self.special[self._descriptor(handle)] = max(form, self.form_of(handle))

    def _descriptor(self, handle: llvm.Value) -> object:
        """Equal for handles that are known to need one form."""
        # An array has one HLSL type, but in a heap an image of uint64_t looks just like one of uint.
        if self.count == 1 or (self.wide and not self.in_heap):
            return 0
        call = creation(handle)
        if number_of(call) == CREATE_FOR_LIBRARY:
            return library_pointer(call)
        register = register_operand(call)
        return register.value if isinstance(register, llvm.Integer) else register

    def check(self) -> None:
        if self.shape == TEXTURE_BUFFER:
            self.shape, self.scalar, self.components = TYPED_BUFFER, "u32", 4
        if self.shape == 17 or self.shape == 18:
            raise unsupported("sampler feedback", "Vulkan has nothing like it.")
        uav = self.register_class == UAV
        known = TEXTURE_1D <= self.shape <= ACCELERATION_STRUCTURE
        if (
            not known
            or (self.shape == CONSTANT_BUFFER) != (self.register_class == CBV)
            or (self.shape == SAMPLER) != (self.register_class == SAMPLER_CLASS)
            or (uav and self.shape in (TEXTURE_CUBE, TEXTURE_CUBE_ARRAY, ACCELERATION_STRUCTURE))
            or (self.is_image and not self.scalar)
            or (self.shape == STRUCTURED_BUFFER and not 0 < self.size < 1 << 24)
            or (self.shape == CONSTANT_BUFFER and self.size >= 1 << 24)
        ):
            raise malformed(f"the resource {self.label} has an impossible kind, element type or size")


def declared_resource(register_class: int, node: llvm.Node) -> Resource:
    resource = Resource(register_class, declared_shape(register_class, node))
    resource.id, resource.space, resource.first_register = node.integer(0), node.integer(3), node.integer(4)
    resource.count = 0 if node.integer(5) == _UNBOUNDED else node.integer(5)
    if (resource.space | resource.first_register | node.integer(5)) > _UNBOUNDED or not node.integer(5):
        raise malformed("a resource has an impossible range of registers")
    if register_class == CBV:
        resource.size = node.integer(6)
    elif register_class == SAMPLER_CLASS:
        resource.comparison = node.integer(6) == 1
    else:
        tags = view_tags(register_class, node)
        resource.size = tags.integer(1)
        if resource.is_image:
            resource.scalar, resource.normalized = scalar_name(tags.integer(0)), normalization(tags.integer(0))
            content = declared_type(node)
            element = content.members[0] if content.members else content
            resource.components = element.count if element.kind == llvm.VECTOR else 1
    if register_class == UAV:
        resource.coherent, resource.ordered = node.integer(7) != 0, node.integer(9) != 0
        resource.coherent |= view_tags(UAV, node).integer(_REORDER_COHERENT_TAG) != 0
        _refuse_vendor_extension(resource, declared_type(node).name)
    return resource


def _give_registers(resources: list[Resource]) -> None:
    """A library leaves open what has no `register(...)`. Each takes the first gap, as with `-auto-binding-space 0`."""
    for resource in resources:
        if resource.space == _UNBOUNDED:
            resource.space = 0
    placed = [resource for resource in resources if resource.first_register != _UNBOUNDED]
    if len(placed) == len(resources):
        return
    for resource in sorted([each for each in resources if each.first_register == _UNBOUNDED], key=_is_unbounded):
        first = 0
        taken = [each for each in placed if each.space == resource.space]
        for start, count in sorted([(each.first_register, each.count) for each in taken]):
            if resource.count and first + resource.count <= start:
                break
            first = max(first, start + count) if count else _UNBOUNDED
        if first >= _UNBOUNDED:
            what = f"a resource with no register, behind an unbounded array in space{resource.space},"
            raise unsupported(what, "Give the array a space of its own, as in register(t0, space1).")
        resource.first_register = first
        placed.append(resource)


def _is_unbounded(resource: Resource) -> bool:
    return not resource.count


def _refuse_vendor_extension(resource: Resource, type_name: str) -> None:
    """These pass messages to a Direct3D driver through operations on a UAV that does not exist."""
    vendor = "AMD's AGS" if resource.space == _AMD_SPACE else ""
    for marker, owner in _VENDOR_TYPES.items():
        if marker in type_name:
            vendor = owner
    if vendor:
        what = f"{vendor} vendor extension (the UAV {resource.register}, space{resource.space})"
        raise unsupported(what, "Compile the shader without the vendor's intrinsics.")


def _from_properties(basic: int, detail: int) -> Resource:
    shape = basic & 0xFF
    plain = UAV if basic >> 12 & 1 else SRV
    resource = Resource(CBV if shape == CONSTANT_BUFFER else SAMPLER_CLASS if shape == SAMPLER else plain, shape)
    resource.in_heap, resource.count = True, 0
    resource.name = "SamplerDescriptorHeap" if shape == SAMPLER else "ResourceDescriptorHeap"
    resource.ordered, resource.coherent = bool(basic >> 13 & 1), bool(basic & _COHERENT_BITS)
    resource.comparison = shape == SAMPLER and bool(basic >> 15 & 1)
    if resource.is_image:
        resource.scalar, resource.components = scalar_name(detail & 0xFF), detail >> 8 & 0xFF
        resource.normalized = normalization(detail & 0xFF)
    elif shape in (STRUCTURED_BUFFER, CONSTANT_BUFFER):
        resource.size = detail
    resource.check()
    return resource


def _fields(value: llvm.Value, count: int) -> list[int]:
    """A constant struct of integers."""
    if isinstance(value, llvm.Zero):
        return [0] * count
    elements = value.elements if isinstance(value, llvm.Aggregate) else []
    fields = [element.value for element in elements if isinstance(element, llvm.Integer)]
    if len(fields) != count:
        raise malformed("a handle's binding or properties are not constants")
    return fields


def _constant(value: llvm.Value) -> int:
    if not isinstance(value, llvm.Integer):
        raise malformed("a handle's class or range is not a constant")
    return value.value


def derived_from(pointer: llvm.Value) -> list[llvm.Value]:
    """The operands of an address computation or a pointer cast, the base first; empty for anything else."""
    if isinstance(pointer, (llvm.Instruction, llvm.Expression)):
        opcode, operands = pointer.opcode, pointer.operands
    else:
        return _NO_OPERANDS
    return operands if opcode in (llvm.GETELEMENTPTR, llvm.BITCAST, llvm.ADDRSPACECAST) else _NO_OPERANDS


def root_of(pointer: llvm.Value) -> llvm.Value:
    while operands := derived_from(pointer):
        pointer = operands[0]
    return pointer


def _checked(module: llvm.Module, register_class: int, node: llvm.Node) -> Resource:
    try:
        resource = declared_resource(register_class, node)
        resource.check()
    except InputError as error:
        raise located(module.declared_at.get((register_class, node.integer(0))), error) from None
    return resource


class Resources:
    def __init__(self, module: llvm.Module) -> None:
        self.by_id: dict[tuple[int, int], Resource] = {}
        self.by_register: dict[tuple[int, int, int], Resource] = {}
        # In a library, each range has a global variable.
        self.by_symbol: dict[llvm.Value, Resource] = {}
        self.heap_views: dict[tuple[int, int], Resource] = {}
        self._resolved: dict[llvm.Value, Resource] = {}
        self._records: dict[Resource, llvm.Node] = {}
        # Lowering writes on a resource, so each shader of a library has its own copies of the declared ones.
        self._copies: dict[Resource, Resource] = {}
        for register_class in range(4):
            nodes = resource_records(module, register_class)
            declared = [_checked(module, register_class, node) for node in nodes]
            _give_registers(declared)
            for index, resource in enumerate(declared):
                node = nodes[index]
                self._records[resource] = node
                self.by_id[register_class, resource.id] = resource
                self.by_register[register_class, resource.space, resource.first_register] = resource
                symbol = node.at(1)
                if isinstance(symbol, llvm.Value) and isinstance(root_of(symbol), llvm.Global):
                    self.by_symbol[root_of(symbol)] = resource

    def start_shader(self) -> None:
        self.heap_views, self._resolved, self._copies = {}, {}, {}

    def _copy(self, declared: Resource) -> Resource:
        copy = self._copies.get(declared)
        if copy is None:
            copy = self._copies[declared] = declared_resource(declared.register_class, self._records[declared])
            copy.check()
            copy.space, copy.first_register = declared.space, declared.first_register
        return copy

    def resolve(self, handle: llvm.Value) -> Resource:
        found = self._resolved.get(handle)
        if found is None:
            found = self._find(handle)
            if found is None:
                raise malformed("a handle stands for no declared resource")
            if not found.in_heap:
                found = self._copy(found)
            self._resolved[handle] = found
        return found

    def _find(self, handle: llvm.Value) -> Resource | None:
        call = creation(handle)
        operands, number = call.operands, number_of(call)
        if number == CREATE:
            return self.by_id.get((_constant(operands[1]), _constant(operands[2])))
        if number == CREATE_FROM_BINDING:
            first, _, space, register_class = _fields(operands[1], 4)
            return self.by_register.get((register_class, space, first))
        if number == CREATE_FOR_LIBRARY:
            return self.by_symbol.get(root_of(library_pointer(call)))
        if not isinstance(handle, llvm.Instruction) or handle is call:
            return None
        basic, detail = _fields(handle.operands[2], 2)
        if (basic, detail) not in self.heap_views:
            self.heap_views[basic, detail] = _from_properties(basic, detail)
        return self.heap_views[basic, detail]


def creation(handle: llvm.Value) -> llvm.Instruction:
    """The call that made a handle."""
    while isinstance(handle, llvm.Instruction):
        number = number_of(handle)
        if number == ANNOTATE or (number == CREATE_FOR_LIBRARY and number_of(handle.operands[1]) >= 0):
            handle = handle.operands[1]
        elif number in (CREATE, CREATE_FOR_LIBRARY, CREATE_FROM_BINDING, CREATE_FROM_HEAP):
            return handle
        else:
            break
    raise _untraced(handle)


def _untraced(handle: llvm.Value) -> InputError:
    if isinstance(handle, llvm.Argument) or (isinstance(handle, llvm.Instruction) and handle.opcode == llvm.CALL):
        error = unsupported("a resource as a function's argument or result", INLINE_IT)
    else:
        error = unsupported("a resource variable that is used but never assigned", "Assign a declared resource to it.")
    return located(handle.location if isinstance(handle, llvm.Instruction) else None, error)


def register_operand(call: llvm.Instruction) -> llvm.Value:
    """The register, or the index into a heap, that a handle was made from."""
    number = number_of(call)
    return call.operands[3 if number == CREATE else 2 if number == CREATE_FROM_BINDING else 1]


def library_pointer(call: llvm.Instruction) -> llvm.Value:
    """The address that a library's handle was loaded from."""
    load = call.operands[1]
    if isinstance(load, llvm.Instruction) and load.opcode == llvm.LOAD:
        return load.operands[0]
    raise _untraced(load)
