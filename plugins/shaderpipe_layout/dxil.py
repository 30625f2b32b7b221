"""DXIL constant and structured buffers, by their type annotations.

An annotation gives names, scalar types, matrix shapes and constant-buffer offsets. A structured buffer's offsets
are stored nowhere: each member follows the last at its scalar's alignment, and the buffer's stride confirms the sum.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from shaderpipe_dxil.program import Annotations, Field, Program, StructLayout, llvm, metadata, resources, struct_name
from shaderpipe_layout.model import (
    Array,
    Layout,
    Member,
    Place,
    Scalar,
    Struct,
    Type,
    no_such_struct,
    round_up,
    scalar_named,
    signature,
    structs_in,
    vector,
)

_REGISTER = 16
# Direct3D 12 binds constant buffers at multiples of this, so hosts often pad their structs to it.
_PLACEMENT = 256
_STRIDE_TAG = 1
_HLSL_NAMES = {"f16": "half", "f32": "float", "f64": "double", "i32": "int", "u32": "uint", "bool32": "bool"}

# Gives the place of a struct's member, or of the struct itself for "".
Locator = Callable[[str, str], Place]


class _Buffer(NamedTuple):
    name: str
    type: llvm.Type
    constant: bool
    stride: int


def known_names(program: Program, uniform: bool) -> set[str]:
    buffers = (buffer for buffer in _buffers(program.reflection()) if buffer.constant or not uniform)
    return {name for buffer in buffers for name in (buffer.name, *_type_names(buffer.type)) if name}


def read_program(
    program: Program, file: str, name: str, locate: Locator | None = None, *, uniform: bool = False
) -> Layout:
    """`name` is a buffer's, or that of a struct in a buffer. `uniform` leaves structured buffers out."""
    module = program.reflection()
    converter = _Converter(Annotations(module, _native_16_bits(program.module)), locate or (lambda *_: Place(file)))
    buffers = [buffer for buffer in _buffers(module) if buffer.constant or not uniform]
    if buffers and not converter.annotations.structs:
        hint = "Give the HLSL, or a container compiled without -Qstrip_reflect. DXC's listing has none either."
        raise Place(file).error("the DXIL has no type annotations", hint)
    if named := [buffer for buffer in buffers if buffer.name == name]:
        return Layout(converter.buffer(named[0]), "dxil", (file,))
    users = {buffer.name: converter.buffer(buffer) for buffer in buffers if name in _type_names(buffer.type)}
    found = [struct for root in users.values() for struct in structs_in(root) if struct.name == name]
    if not found:
        error = no_such_struct(name, known_names(program, uniform), file)
        error.hint += " DXC keeps only the buffers that the entry point uses."
        raise error
    if any(signature(struct) != signature(found[0]) for struct in found):
        message = f"`{name}` has one layout in a constant buffer and another in a structured buffer"
        raise Place(file).error(message, f"Name the buffer instead: {', '.join(users)}.")
    return Layout(min(found, key=lambda struct: len(struct.other_sizes)), "dxil", (file,))


def _native_16_bits(module: llvm.Module) -> bool:
    properties = metadata.Tags(metadata.named_node(module, "dx.entryPoints").node(0).node(4))
    return properties.integer(metadata.FLAGS_TAG) & metadata.NATIVE_16_BIT != 0


def _element(type: llvm.Type) -> llvm.Type:
    while type.kind in (llvm.POINTER, llvm.ARRAY):
        type = type.element
    return type


def _buffers(module: llvm.Module) -> Iterator[_Buffer]:
    for register_class in range(resources.CBV + 1):
        for record in resources.resource_records(module, register_class):
            name, type = record.string(2), resources.declared_type(record)
            shape = resources.declared_shape(register_class, record)
            if shape in (resources.CONSTANT_BUFFER, resources.TEXTURE_BUFFER):
                yield _Buffer(name, type, True, 0)
            elif shape == resources.STRUCTURED_BUFFER:
                yield _Buffer(name, type, False, resources.view_tags(register_class, record).integer(_STRIDE_TAG))


def _is_matrix(type: llvm.Type) -> bool:
    return type.name.startswith("class.matrix.")


def _type_names(buffer: llvm.Type) -> list[str]:
    found: dict[llvm.Type, str] = {}
    pending = list(buffer.members)
    while pending:
        type = _element(pending.pop())
        if type.kind == llvm.STRUCT and not _is_matrix(type) and type not in found:
            found[type] = struct_name(type)
            pending += type.members
    return list(found.values())


def _repeated(element: Type, count: int, constant: bool) -> Array:
    stride = round_up(element.size, _REGISTER) if constant else element.size
    return Array(element, count, stride, count and (count - 1) * stride + element.size)


class _Converter:
    def __init__(self, annotations: Annotations, locate: Locator) -> None:
        self.annotations = annotations
        self.locate = locate
        self._structs: dict[StructLayout, Struct] = {}

    def buffer(self, buffer: _Buffer) -> Struct:
        struct = self._struct(self.annotations.layout(buffer.type, buffer.constant), buffer.constant)
        only = struct.members[0] if len(struct.members) == 1 else None
        # ConstantBuffer<T> and StructuredBuffer<T> stand for their T.
        if only and isinstance(only.type, Struct) and (only.name == buffer.name or not buffer.constant):
            struct = only.type
        elif only and not buffer.constant:
            struct = Struct(buffer.name, (only._replace(name=""),), struct.size, struct.place)
        if not buffer.constant and struct.size != buffer.stride:
            message = f"`{buffer.name}` has a stride of {buffer.stride}, but its members take {struct.size} bytes"
            raise struct.place.error(message, "Its layout follows a rule that is not supported.")
        return struct

    def _struct(self, layout: StructLayout, constant: bool) -> Struct:
        if layout not in self._structs:
            place = self.locate(layout.name, "")
            if not layout.annotated:
                raise place.error(f"the DXIL has no type annotation for `{layout.name}`")
            members = [self._member(field, layout.name, constant) for field in layout.fields]
            members = [member for member in members if member.size]
            size = max((member.end for member in members), default=0) if constant else layout.size
            struct = Struct(layout.name, tuple(members), size, place, 0 if constant else layout.alignment)
            if constant:
                whole = round_up(size, _REGISTER)
                struct.other_sizes = (whole, *range(size, whole, 2), round_up(size, _PLACEMENT))
            self._structs[layout] = struct
        return self._structs[layout]

    def _member(self, field: Field, owner: str, constant: bool) -> Member:
        place = self.locate(owner, field.name)
        if field.has_bit_fields:
            raise place.error(f"`{owner}` has bit-fields, which are not supported")
        type: Type
        if field.struct:
            type, spelling = self._struct(field.struct, constant), field.struct.name
        else:
            type, spelling = _numbers(field, constant, place)
        for count in reversed(field.array):
            type = _repeated(type, count, constant)
        if constant and not field.has_offset and type.size:
            raise place.error(f"the DXIL gives no offset for `{field.name}`")
        spelling += "".join(f"[{count}]" for count in field.array)
        return Member(field.name, field.offset, type, spelling, place, 0 if constant else field.alignment)


def _numbers(field: Field, constant: bool, place: Place) -> tuple[Type, str]:
    """A scalar, a vector or a matrix, with its name in HLSL."""
    if not field.scalar:
        raise place.error("a member has no component type")
    scalar = Scalar("bool", 4) if field.scalar == "bool" else scalar_named(field.scalar)
    spelling = _HLSL_NAMES.get(str(scalar), f"{'uint' if scalar.kind == 'u' else 'int'}{scalar.size * 8}_t")
    if not field.is_matrix:
        return (vector(scalar, field.columns), f"{spelling}{field.columns}") if field.is_vector else (scalar, spelling)
    count, lanes = (field.rows, field.columns) if field.row_major else (field.columns, field.rows)
    flat = _repeated(vector(scalar, lanes), count, constant)
    matrix = Array(flat.element, count, flat.stride, flat.size, "rows" if field.row_major else "columns")
    return matrix, f"{'row_major ' if field.row_major else ''}{spelling}{field.rows}x{field.columns}"
