"""A WGSL struct's layout, with what the uniform address space forbids and where naga disagrees."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from shaderpipe.errors import InputError
from shaderpipe_layout.model import (
    Array,
    Layout,
    Member,
    Remark,
    Scalar,
    Struct,
    Type,
    dimensions,
    innermost,
    no_such_struct,
    round_up,
    spell,
    structs_in,
)
from shaderpipe_layout.wgsl.syntax import Cursor, Document
from shaderpipe_layout.wgsl.types import Types

_UNIFORM = "in the uniform address space"


def read_wgsl(text: str, file: str, name: str, *, uniform: bool = False) -> Layout:
    """`name` is a type's or a buffer's. `uniform` applies that address space's rules even if no variable has it."""
    document = Document(text, file)
    types = Types(document)
    struct = _named(types, name)
    holders = [
        (space, held) for space, held in _variables(types) if held.name == name or struct in structs_in(held.type)
    ]
    if uniform:
        holders.append(
            ("uniform", Member(name, 0, struct.members[0].type if struct.is_bare else struct, "", struct.place))
        )
    relaxed = "uniform_buffer_standard_layout" in document.requirements
    uniforms = (held for space, held in holders if space == "uniform")
    violations = dict.fromkeys(remark for held in uniforms for remark in _uniform_violations(held, relaxed))
    warnings = tuple(_naga_warnings(struct, _named(Types(document, like_naga=True), name)))[:1]
    unused, doubt = (None, None) if holders else _stage_remarks(types, struct)
    return Layout(struct, "wgsl", (file,), (*warnings, *filter(None, [unused, doubt])), tuple(violations), unused)


def _named(types: Types, name: str) -> Struct:
    document = types.document
    declaration = document.declarations.get(name)
    buffer = next((buffer for buffer in document.buffers if buffer.name.text == name), None)
    if declaration:
        token, spelling, (type, align) = declaration.name, name, types.declared(declaration)
    elif buffer:
        cursor = Cursor(document, buffer.type_start)
        token, (type, align) = buffer.name, types.parse(cursor)
        spelling = document.spelling(buffer.type_start, cursor.at)
    else:
        structs = (known for known, each in document.declarations.items() if each.kind == "struct")
        raise no_such_struct(name, [*structs, *(buffer.name.text for buffer in document.buffers)], document.file)
    sizes = (type.size, round_up(type.size, align), round_up(type.size, 16))
    if isinstance(type, Array) and not type.count:  # it stands for its element, as a structured buffer does
        spelling, sizes = spell(type.element), (type.stride, type.stride, type.stride)
        type = type.element
    if isinstance(type, Struct):
        return type
    place = document.place(token)
    return Struct(name, (Member("", 0, type, spelling, place, align),), sizes[0], place, align, sizes[1:])


def _variables(types: Types) -> Iterator[tuple[str, Member]]:
    """Each buffer's address space, and what it holds."""
    for name, space, start in types.document.buffers:
        try:
            type = types.parse(Cursor(types.document, start)).type
        except InputError:
            continue  # a fault in another variable's type says nothing about this struct
        yield space, Member(name.text, 0, type, "", types.document.place(name))


def _stage_remarks(types: Types, struct: Struct) -> tuple[Remark | None, Remark | None]:
    """Of a struct that no buffer holds: that it only passes between stages, or else that it may."""
    document = types.document
    fields = document.declarations[struct.name].fields if struct.name in document.declarations else ()
    if not any("location" in field.attributes or "builtin" in field.attributes for field in fields):
        return None, None
    hint = (
        "A vertex buffer's offsets and formats are the pipeline's attributes: take them from the host struct. "
        "If a buffer holds it too, name the file that declares that buffer."
    )
    for name, role in document.stage_types.items():
        declaration = document.declarations.get(name)
        with contextlib.suppress(InputError):
            if declaration and types.declared(declaration).type is struct:
                message = f"`{struct.name}` is {role} that no buffer holds, so a buffer's padding does not apply to it"
                return Remark(message, struct.place, hint), None
    message = f"`{struct.name}` is laid out as in a storage buffer, which says nothing of it as a vertex input"
    return None, Remark(message, struct.place, hint)


def _uniform_violations(variable: Member, relaxed: bool) -> Iterator[Remark]:
    yield from _member_violations(variable, relaxed)
    for struct in structs_in(variable.type):
        for member, following in zip(struct.members, [*struct.members[1:], None], strict=True):
            yield from _member_violations(member, relaxed)
            room = round_up(member.type.size, 16)
            if not relaxed and isinstance(member.type, Struct) and following:
                gap = following.offset - member.offset
                if gap < room:
                    message = (
                        f"`{following.name}` starts {gap} bytes after the struct `{member.name}` does, "
                        f"and {_UNIFORM} that must be at least {room}"
                    )
                    yield Remark(message, following.place, f"Put @size({room}) on `{member.name}`.")


def _member_violations(member: Member, relaxed: bool) -> Iterator[Remark]:
    inner = innermost(member.type)
    storage = "Use var<storage>."
    if isinstance(inner, Scalar) and inner.atomic:
        yield Remark(f"`{member.name}` is atomic, which is forbidden {_UNIFORM}", member.place, storage)
    if member.unbounded:
        yield Remark(f"`{member.name}` is a runtime array, which is forbidden {_UNIFORM}", member.place, storage)
    if relaxed:
        return
    arrays = [array for array in dimensions(member.type) if array.role == "array"]
    for array in arrays:
        if array.stride % 16:
            message = f"`{member.name}` has a stride of {array.stride}, and {_UNIFORM} that must be a multiple of 16"
            yield Remark(message, member.place, "Use vec4 elements, or wrap each in a struct with @size(16).")
    if member.offset % 16 and (arrays or isinstance(inner, Struct)):
        what = "an array" if arrays else "a struct"
        message = f"`{member.name}` is at offset {member.offset}, and {_UNIFORM} {what} must be at a multiple of 16"
        yield Remark(message, member.place, f"Put @align(16) on `{member.name}`.")


def _naga_warnings(ours: Type, theirs: Type) -> Iterator[Remark]:
    cause = "naga, wgpu's compiler, ignores an inner struct's @align when it places that struct (wgpu #4377)"
    hint = "Repeat the @align on the member that holds the inner struct, and the two agree."
    if isinstance(ours, Array) and isinstance(theirs, Array):
        yield from _naga_warnings(ours.element, theirs.element)
    elif isinstance(ours, Struct) and isinstance(theirs, Struct):
        for mine, other in zip(ours.members, theirs.members, strict=True):
            if mine.offset != other.offset:
                fact = f"`{mine.name}` is at offset {mine.offset} by the WGSL specification and {other.offset} in naga"
                yield Remark(f"{fact}: {cause}", mine.place, hint)
            yield from _naga_warnings(mine.type, other.type)
        if ours.size != theirs.size:
            fact = f"`{ours.name}` is {ours.size} bytes by the WGSL specification and {theirs.size} in naga"
            yield Remark(f"{fact}: {cause}", ours.place, hint)
