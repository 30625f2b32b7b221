"""Whether each buffer is declared as the source's struct, or as rows or words.

OpenGL links two stages only if they declare a buffer alike. So in the stages that it has, a declaration follows from
the source's, and not from what the stage does with it.
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.members import ATOMIC, find_members, has_arrays
from shaderpipe_dxil.lower.ranges import Ranges
from shaderpipe_dxil.lower.resources import Resource
from shaderpipe_dxil.lower.survey import Survey
from shaderpipe_dxil.program.annotations import Annotations, StructLayout
from shaderpipe_dxil.program.resources import CONSTANT_BUFFER, STRUCTURED_BUFFER

_LINKED: Final = ("vertex", "hull", "domain", "geometry", "pixel")
_MOVES: Final = ("CBufferLoad", "BufferStore", "RawBufferStore", "MakeDouble", "SplitDouble")


def choose_structs(used: list[Resource], annotations: Annotations, survey: Survey, exact: bool) -> None:
    ranges, linked = Ranges(), survey.stage in _LINKED
    for resource in used:
        in_rows = resource.shape == CONSTANT_BUFFER
        if in_rows or resource.shape == STRUCTURED_BUFFER:
            layout, _ = annotations.resource_layout(resource.register_class, resource.id)
            if layout is not None:
                layout = _unwrapped(layout, resource.name) if in_rows else layout
                types = _types(resource, survey, linked)
                resource.typed = find_members(layout, resource.size, in_rows, types, resource.references, ranges)
        if exact and in_rows and resource.typed is not None and has_arrays(resource.typed.shape):
            resource.typed = None  # in Direct3D an index past an array reads the members behind it
        for access in resource.accesses.values() if linked else ():
            access.only_floats, access.vector = False, 1


def _unwrapped(layout: StructLayout, name: str) -> StructLayout:
    """`ConstantBuffer<T> name` is recorded as a buffer with the one member `T name`."""
    if len(layout.fields) != 1:
        return layout
    field = layout.fields[0]
    return field.struct if field.struct and field.name == name and not field.array and not field.offset else layout


def _types(resource: Resource, survey: Survey, linked: bool) -> set[str]:
    """The 16- and 64-bit scalars whose features the shader needs in any case."""
    types: set[str] = set()
    for reference in resource.references:
        narrow = reference.width == 2 and resource.shape == STRUCTURED_BUFFER
        if narrow or (reference.width == 8 and (reference.use == ATOMIC or not linked)):
            types.add(f"{'f' if reference.is_float else 'i'}{reference.width * 8}")
    if types - {"i16"} and types != {"f16"}:
        types &= _computed(survey) | {"i16"}
    return types


def _computed(survey: Survey) -> set[str]:
    """The scalars that the code does more with than move them between buffers and words."""
    types: set[llvm.Type] = set()
    for blocks in survey.orders.values():
        for block in blocks:
            for instruction in block.instructions:
                operation = survey.operation_of.get(instruction)
                if instruction.opcode != llvm.EXTRACTVALUE and (operation is None or operation.name not in _MOVES):
                    types.add(instruction.type)
                    types.update([operand.type for operand in instruction.operands])
    return {f"{'f' if type.kind == llvm.FLOATING else 'i'}{type.width}" for type in types}
