"""What a module's variables, types and decorations say of its interface."""

from __future__ import annotations

import math
from struct import calcsize, unpack_from
from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.grammar_tables import ENUMERANTS
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, Op, StorageClass
from shaderpipe.reflection import Constant, Member, Resource, Varying

__all__ = [
    "STAGES",
    "Layouts",
    "block_kind",
    "descriptor_type",
    "element_type",
    "group_size",
    "peel_arrays",
    "resource_of",
    "resource_variables",
    "scalar_name",
    "specialization_constants",
    "stated_group_size",
    "varying_of",
]

STAGES: Final[dict[int, str]] = {
    ExecutionModel.Vertex: "vertex",
    ExecutionModel.TessellationControl: "hull",
    ExecutionModel.TessellationEvaluation: "domain",
    ExecutionModel.Geometry: "geometry",
    ExecutionModel.Fragment: "pixel",
    ExecutionModel.GLCompute: "compute",
    ExecutionModel.TaskEXT: "amplification",
    ExecutionModel.MeshEXT: "mesh",
    ExecutionModel.RayGenerationKHR: "ray-generation",
    ExecutionModel.IntersectionKHR: "intersection",
    ExecutionModel.AnyHitKHR: "any-hit",
    ExecutionModel.ClosestHitKHR: "closest-hit",
    ExecutionModel.MissKHR: "miss",
    ExecutionModel.CallableKHR: "callable",
}
_GROUPED: Final = (ExecutionModel.GLCompute, ExecutionModel.TaskEXT, ExecutionModel.MeshEXT)
_DIMENSIONS: Final = {Dim.Dim1D: "1d", Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}
_BOUND: Final = (
    StorageClass.UniformConstant,
    StorageClass.Uniform,
    StorageClass.StorageBuffer,
    StorageClass.PushConstant,
    StorageClass.ShaderRecordBufferKHR,
)
_IMAGE_KINDS: Final[dict[int, str]] = {Dim.Buffer: "typed-buffer", Dim.SubpassData: "input-attachment"}
_BLOCK_KINDS: Final[dict[int, str]] = {
    StorageClass.PushConstant: "push-constants",
    StorageClass.ShaderRecordBufferKHR: "shader-record",
}
_STRUCT_CODES: Final = {"i8": "<b", "i16": "<h", "i32": "<i", "i64": "<q", "f16": "<e", "f32": "<f", "f64": "<d"}
_MAX_STRUCT_DEPTH: Final = 64
# Shared struct types can describe far more members than the file has words.
_MAX_MEMBERS: Final = 100_000


def resource_variables(module: Module) -> list[Inst]:
    return [inst for inst in module.globals if inst.op == Op.Variable and inst.literal(0) in _BOUND]


def element_type(variable: Inst) -> Inst:
    """What a variable holds, less any arrays: for a resource, the type of one descriptor."""
    type = variable.result_type.ref(1)
    while type.op == Op.TypeArray or type.op == Op.TypeRuntimeArray:
        type = type.ref(0)
    return type


def stated_group_size(module: Module, function: Function) -> list[Inst | int]:
    """Numbers or constants; none if the function has no groups. The built-in WorkgroupSize overrides the mode."""
    if any([entry.function is function and entry.model in _GROUPED for entry in module.entry_points]):
        for inst in module.globals:
            is_composite = inst.op == Op.ConstantComposite or inst.op == Op.SpecConstantComposite
            if is_composite and inst.decoration(Decoration.BuiltIn) == BuiltIn.WorkgroupSize:
                return [inst.ref(axis) for axis in range(3)]
    sizes = function.mode(ExecutionMode.LocalSize) or function.mode(ExecutionMode.LocalSizeId) or []
    return [size for size in sizes if not isinstance(size, str)]


def group_size(module: Module, function: Function) -> tuple[int, ...]:
    return tuple([size if isinstance(size, int) else _length(size) for size in stated_group_size(module, function)])


def _length(value: Inst) -> int:
    """A specialisation constant counts with its default."""
    return value.literal(0) if value.op == Op.SpecConstant and value.operands else constant_bits(value) or 0


def specialization_constants(module: Module) -> tuple[Constant, ...]:
    found: list[Constant] = []
    for inst in module.globals:
        if Op.SpecConstantTrue <= inst.op <= Op.SpecConstant:
            number = inst.decoration(Decoration.SpecId)
            if number is not None:
                found.append(Constant(inst.name, number, scalar_name(inst.result_type)[0], _default(inst)))
    return tuple(found)


def _default(constant: Inst) -> bool | int | float | str:
    if constant.op != Op.SpecConstant:
        return constant.op == Op.SpecConstantTrue
    words = b"".join([constant.literal(at).to_bytes(4, "little") for at in range(len(constant.operands))])
    code = _STRUCT_CODES.get(scalar_name(constant.result_type)[0], "")
    if not code or len(words) < calcsize(code):
        return int.from_bytes(words, "little")
    value: int | float = unpack_from(code, words)[0]
    return value if math.isfinite(value) else str(value)


def peel_arrays(type: Inst) -> tuple[Inst, list[int], int]:
    """The element type, the dimensions (0 if unbounded) and the innermost stride."""
    dimensions: list[int] = []
    stride = 0
    while type.op == Op.TypeArray or type.op == Op.TypeRuntimeArray:
        dimensions.append(_length(type.ref(1)) if type.op == Op.TypeArray else 0)
        stride = type.decoration(Decoration.ArrayStride) or 0
        type = type.ref(0)
    return type, dimensions, stride


def scalar_name(type: Inst) -> tuple[str, int]:
    """The scalar's name, and how many of them a vector has."""
    count = 1
    if type.op == Op.TypeVector:
        type, count = type.ref(0), type.literal(1)
    if type.op == Op.TypeFloat:
        return f"f{type.literal(0)}", count
    if type.op == Op.TypeInt:
        return f"{'i' if type.literal(1) else 'u'}{type.literal(0)}", count
    return "bool" if type.op == Op.TypeBool else "u64" if type.op == Op.TypePointer else "", count


def varying_of(variable: Inst) -> Varying:
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    rows = dimensions[-1] if dimensions else 1
    if type.op == Op.TypeMatrix:
        type, rows = type.ref(0), rows * type.literal(1)
    scalar, components = scalar_name(type)
    builtin = ENUMERANTS["BuiltIn"].get(_or_none(variable.decoration(Decoration.BuiltIn)))
    return Varying(
        variable.name,
        scalar,
        components,
        rows,
        location=variable.decoration(Decoration.Location),
        component=variable.decoration(Decoration.Component) or 0,
        builtin="" if builtin is None else builtin[0],
    )


def block_kind(variable: Inst) -> str:
    """The `kind` of a variable that needs no descriptor, or ""."""
    return _BLOCK_KINDS.get(variable.literal(0), "")


def _or_none(value: int | None) -> int:
    return -1 if value is None else value


def descriptor_type(variable: Inst) -> str:
    """What must be bound: "storage", "uniform", "push", "storage_texel", "uniform_texel", "storage_image", "image",
    "sampler", "scene" or "combined" (an image with its sampler)."""
    type, storage = element_type(variable), variable.literal(0)
    if type.op == Op.TypeStruct:
        if storage == StorageClass.StorageBuffer or type.decoration(Decoration.BufferBlock) is not None:
            return "storage"
        return "push" if storage == StorageClass.PushConstant else "uniform"
    if type.op == Op.TypeSampledImage and type.ref(0).literal(1) == Dim.Buffer:
        type = type.ref(0)
    if type.op == Op.TypeImage:
        if type.literal(1) == Dim.Buffer:
            return "storage_texel" if type.literal(5) == 2 else "uniform_texel"
        return "storage_image" if type.literal(5) == 2 else "image"
    return "sampler" if type.op == Op.TypeSampler else "combined" if type.op == Op.TypeSampledImage else "scene"


def resource_of(variable: Inst, layouts: Layouts) -> Resource:
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    group, binding = variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0
    resource = Resource(variable.name or type.name, "sampler", group, binding, count=dimensions[0] if dimensions else 1)
    writable = variable.decoration(Decoration.NonWritable) is None
    if type.op == Op.TypeSampledImage:
        type, resource = type.ref(0), resource._replace(combined=True)
    if type.op == Op.TypeImage:
        dimension = _DIMENSIONS.get(type.literal(1), "")
        if type.literal(1) == Dim.SubpassData:
            index = variable.decoration(Decoration.InputAttachmentIndex)
            resource, dimension, writable = resource._replace(attachment_index=index), "2d", False
        return resource._replace(
            kind=_IMAGE_KINDS.get(type.literal(1), "texture"),
            writable=writable and type.literal(5) == 2,
            dimension=dimension and dimension + "-ms" * (type.literal(4) == 1) + "-array" * (type.literal(3) == 1),
            scalar=scalar_name(type.ref(0))[0],
            components=4,
        )
    if type.op != Op.TypeStruct:
        return resource if type.op == Op.TypeSampler else resource._replace(kind="acceleration-structure")
    members = layouts.members(type, 0)
    if variable.literal(0) == StorageClass.StorageBuffer or type.decoration(Decoration.BufferBlock) is not None:
        writable = writable and type.decoration(Decoration.NonWritable, 0) is None
        if len(members) == 1 and members[0].array == (0,) and members[0].offset == 0:
            only = members[0]
            kind = "raw-buffer" if only.scalar == "u32" and only.array_stride == 4 else "structured-buffer"
            return resource._replace(kind=kind, writable=writable, size=only.array_stride, members=only.members)
        return resource._replace(kind="raw-buffer", writable=writable, size=_extent(members), members=members)
    kind = _BLOCK_KINDS.get(variable.literal(0), "constant-buffer")
    return resource._replace(kind=kind, size=_extent(members), members=members)


def _extent(members: tuple[Member, ...]) -> int:
    return max([member.offset + member.size for member in members], default=0)


class Layouts:
    """The members of structs that have offsets. One serves a whole module, and bounds the work."""

    def __init__(self) -> None:
        self.count = 0

    def members(self, struct: Inst, depth: int) -> tuple[Member, ...]:
        self.count += len(struct.operands)
        if depth > _MAX_STRUCT_DEPTH or self.count > _MAX_MEMBERS:
            raise InputError(
                f"buffers nest structs over {_MAX_STRUCT_DEPTH} deep, or have over {_MAX_MEMBERS:,} members"
            )
        names = {
            note.literal(0): str(note.operands[1]) for note in struct.annotations or [] if note.op == Op.MemberName
        }
        return tuple([self._member(struct, at, names.get(at, ""), depth) for at in range(len(struct.operands))])

    def _member(self, struct: Inst, index: int, name: str, depth: int) -> Member:
        type, dimensions, stride = peel_arrays(struct.ref(index))
        member = Member(name, struct.decoration(Decoration.Offset, index) or 0, 0)
        if type.op == Op.TypeStruct:
            member = member._replace(members=self.members(type, depth + 1))
            size = _extent(member.members)
        else:
            scalar, count = scalar_name(type.ref(0) if type.op == Op.TypeMatrix else type)
            width = int(scalar[1:]) // 8 if scalar[1:].isdigit() else 4
            member, size = member._replace(scalar=scalar, columns=count), count * width
            if type.op == Op.TypeMatrix:
                step = struct.decoration(Decoration.MatrixStride, index) or 0
                row_major = struct.decoration(Decoration.RowMajor, index) is not None
                member = member._replace(rows=count, columns=type.literal(1), row_major=row_major, matrix_stride=step)
                size = (
                    (count - 1) * step + type.literal(1) * width if row_major else (type.literal(1) - 1) * step + size
                )
        elements = 1
        for dimension in dimensions:
            elements = min(elements * dimension, 1 << 32)
        size = size + (elements - 1) * stride if elements else 0
        return member._replace(size=size, array=tuple(dimensions), array_stride=stride)
