"""DXIL constant and structured buffers, by their type annotations.

An annotation gives names, scalar types, matrix shapes and constant-buffer offsets. A structured buffer's offsets
are stored nowhere: each member follows the last at its scalar's alignment, and the buffer's stride confirms the sum.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.resources import CBV, STRUCTURED_BUFFER, TEXTURE_BUFFER
from shaderpipe_dxil.program.loading import Program
from shaderpipe_dxil.program.metadata import FLAGS_TAG, NATIVE_16_BIT, named_node
from shaderpipe_layout.model import (
    Array,
    Layout,
    Member,
    Place,
    Scalar,
    Struct,
    Type,
    innermost,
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
_KIND, _STRIDE_TAG = 6, 1
_MATRIX_TAG, _OFFSET_TAG, _NAME_TAG, _COMPONENT_TAG, _BIT_FIELDS_TAG = 2, 3, 6, 7, 11
_ROW_MAJOR = 1
_COMPONENTS = dict(enumerate(["i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"], 2))
_COMPONENTS |= {11: "f16", 12: "f16", 13: "f32", 14: "f32", 15: "f64", 16: "f64", 17: "u32", 18: "u32"}
_BOOLEAN = 1
_HLSL_NAMES = {"f16": "half", "f32": "float", "f64": "double", "i32": "int", "u32": "uint", "bool32": "bool"}
_RESOURCE = re.compile(
    r"(RW|RasterizerOrdered|Append|Consume)?((Texture\w+|(Structured)?Buffer)<.*|ByteAddressBuffer)"
    r"|Sampler(Comparison)?State|RaytracingAccelerationStructure"
)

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
    converter = _Converter(module, _native_16_bits(program.module), locate or (lambda *_: Place(file)))
    buffers = [buffer for buffer in _buffers(module) if buffer.constant or not uniform]
    if buffers and not converter.annotations:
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


def _tags(node: llvm.Node) -> dict[int, int]:
    """The position of each tag's value in a list of tags and values."""
    return {node.integer(at): at + 1 for at in range(0, len(node.operands) - 1, 2)}


def _native_16_bits(module: llvm.Module) -> bool:
    properties = named_node(module, "dx.entryPoints").node(0).node(4)
    at = _tags(properties).get(FLAGS_TAG)
    return at is not None and properties.integer(at) & NATIVE_16_BIT != 0


def _element(type: llvm.Type) -> llvm.Type:
    while type.kind in (llvm.POINTER, llvm.ARRAY):
        type = type.element
    return type


def _buffers(module: llvm.Module) -> Iterator[_Buffer]:
    classes = named_node(module, "dx.resources").node(0)
    for resource_class in range(CBV + 1):
        for resource in classes.node(resource_class).nodes():
            name, type = resource.string(2), _element(resource.value(1).type)
            if resource_class == CBV or resource.integer(_KIND) == TEXTURE_BUFFER:
                yield _Buffer(name, type, True, 0)
            elif resource.integer(_KIND) == STRUCTURED_BUFFER:
                extra = resource.node(len(resource.operands) - 1)
                at = _tags(extra).get(_STRIDE_TAG)
                yield _Buffer(name, type, False, extra.integer(at) if at else 0)


def _short_name(type: llvm.Type) -> str:
    name = type.name.removeprefix("dx.alignment.legacy.").removeprefix("hostlayout.")
    name = name.removeprefix("struct.").removeprefix("class.")
    stem, dot, number = name.rpartition(".")
    return stem if dot and number.isdigit() else name


def _is_matrix(type: llvm.Type) -> bool:
    return type.name.startswith("class.matrix.")


def _type_names(buffer: llvm.Type) -> list[str]:
    found: dict[llvm.Type, str] = {}
    pending = list(buffer.members)
    while pending:
        type = _element(pending.pop())
        if type.kind == llvm.STRUCT and not _is_matrix(type) and type not in found:
            found[type] = _short_name(type)
            pending += type.members
    return list(found.values())


def _alignment(type: Type) -> int:
    inner = innermost(type)
    return inner.size if isinstance(inner, Scalar) else inner.align


def _repeated(element: Type, count: int, constant: bool) -> Array:
    stride = round_up(element.size, _REGISTER) if constant else element.size
    return Array(element, count, stride, count and (count - 1) * stride + element.size)


class _Converter:
    def __init__(self, module: llvm.Module, native_16_bits: bool, locate: Locator) -> None:
        self.native_16_bits = native_16_bits
        self.locate = locate
        self.annotations: dict[llvm.Type, llvm.Node] = {}
        self._structs: dict[tuple[llvm.Type, bool], Struct] = {}
        for group in named_node(module, "dx.typeAnnotations").nodes():
            if group.integer(0) == 0:  # 1 is functions
                pairs = range(1, len(group.operands) - 1, 2)
                self.annotations |= {group.value(at).type: group.node(at + 1) for at in pairs}

    def buffer(self, buffer: _Buffer) -> Struct:
        struct = self._struct(buffer.type, buffer.constant)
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

    def _struct(self, type: llvm.Type, constant: bool) -> Struct:
        if (type, constant) not in self._structs:
            name = _short_name(type)
            place, annotation = self.locate(name, ""), self.annotations.get(type)
            if type.members and (annotation is None or len(annotation.operands) <= len(type.members)):
                raise place.error(f"the DXIL has no type annotation for `{name}`")
            members, end = [], 0
            for index, held in enumerate(type.members):
                assert annotation is not None
                member = self._member(held, annotation.node(index + 1), name, constant)
                if member.size:
                    members.append(member if constant else member._replace(offset=round_up(end, member.align)))
                    end = max(end, members[-1].end)
            align = max((_alignment(member.type) for member in members), default=1)
            size = end if constant else round_up(end, align)
            struct = Struct(name, tuple(members), size, place, 0 if constant else align)
            if constant:
                whole = round_up(size, _REGISTER)
                struct.other_sizes = (whole, *range(size, whole, 2), round_up(size, _PLACEMENT))
            self._structs[type, constant] = struct
        return self._structs[type, constant]

    def _member(self, held: llvm.Type, note: llvm.Node, owner: str, constant: bool) -> Member:
        tags = _tags(note)
        name = note.string(tags[_NAME_TAG]) if _NAME_TAG in tags else ""
        place = self.locate(owner, name)
        if _BIT_FIELDS_TAG in tags:
            raise place.error(f"`{owner}` has bit-fields, which are not supported")
        counts = []
        while held.kind == llvm.ARRAY:
            counts.append(held.count)
            held = held.element
        type: Type
        if held.kind == llvm.STRUCT and not _is_matrix(held):
            # A resource in a struct is bound apart from it, and takes no bytes.
            spelling = _short_name(held)
            type = Struct("", (), 0) if _RESOURCE.fullmatch(spelling) else self._struct(held, constant)
        else:
            type = scalar = self._scalar(note.integer(tags[_COMPONENT_TAG]) if _COMPONENT_TAG in tags else 0, place)
            spelling = _HLSL_NAMES.get(str(scalar), f"{'uint' if scalar.kind == 'u' else 'int'}{scalar.size * 8}_t")
            if _MATRIX_TAG in tags:
                rows, columns, order = (note.node(tags[_MATRIX_TAG]).integer(at) for at in range(3))
                count, lanes = (rows, columns) if order == _ROW_MAJOR else (columns, rows)
                flat = _repeated(vector(scalar, lanes), count, constant)
                type = Array(flat.element, count, flat.stride, flat.size, "rows" if order == _ROW_MAJOR else "columns")
                spelling = f"{'row_major ' if order == _ROW_MAJOR else ''}{spelling}{rows}x{columns}"
                if not _is_matrix(held) and count > 1:
                    counts = counts[:-1]  # DXC has rewritten the matrix as an array of vectors
            elif held.kind == llvm.VECTOR:
                type, spelling = vector(scalar, held.count), f"{spelling}{held.count}"
        for count in reversed(counts):
            type = _repeated(type, count, constant)
        if constant and _OFFSET_TAG not in tags and type.size:
            raise place.error(f"the DXIL gives no offset for `{name}`")
        offset = note.integer(tags[_OFFSET_TAG]) if _OFFSET_TAG in tags else 0
        spelling += "".join(f"[{count}]" for count in counts)
        return Member(name, offset, type, spelling, place, 0 if constant else _alignment(type))

    def _scalar(self, component: int, place: Place) -> Scalar:
        if component == _BOOLEAN:
            return Scalar("bool", 4)
        if component not in _COMPONENTS:
            raise place.error(f"a member has the unknown component type {component}")
        scalar = scalar_named(_COMPONENTS[component])
        # A minimum-precision number is stored in 32 bits.
        return scalar._replace(size=4) if scalar.size == 2 and not self.native_16_bits else scalar
