"""The element type of a structured buffer, declared so that HLSL's packing gives the IR's offsets."""

from typing import Final, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Module, Op, Operand
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import length_of, width_of
from shaderpipe_cross.hlsl.own_text import type_name
from shaderpipe_cross.variables import with_element

RAW_HINT: Final = 'Set hlsl.buffers = "raw", and bind it with a raw view.'


class Element(NamedTuple):
    # As the IR's pointers see it.
    type: Inst
    name: str
    size: int
    alignment: int


class Elements:
    def __init__(self, module: Module, declarations: list[str]) -> None:
        self.module, self.declarations = module, declarations
        self._structs: dict[Inst, Element] = {}
        self._names = {inst.name for inst in [*module.globals, *module.functions]}

    def of(self, type: Inst, label: str) -> Element:
        """Of a scalar, a vector, a matrix or a struct. `label` is the buffer's."""
        if type.op == Op.TypeStruct:
            if type not in self._structs:
                self._structs[type] = self._struct(type, label)
            return self._structs[type]
        scalar = width_of(type) // 8
        if type.op != Op.TypeMatrix:
            return Element(type, type_name(type), scalar * length_of(type), scalar)
        # spirv-cross takes a column of the IR for a row.
        columns, column = type.literal(1), type.ref(0)
        name = f"row_major {type_name(column.ref(0))}{columns}x{length_of(column)}"
        return Element(type, name, scalar * columns * length_of(column), scalar)

    def _struct(self, struct: Inst, label: str) -> Element:
        lines: list[str] = []
        parts: list[Operand] = []
        names = [struct.member_name(member) or f"spMember{member}" for member in range(len(struct.operands))]
        end, alignment = 0, 1
        for member, name in enumerate(names):
            inner, lengths, _ = peel_arrays(struct.ref(member))
            element, offset = self.of(inner, label), struct.decoration(Decoration.Offset, member) or 0
            rows = struct.decoration(Decoration.MatrixStride, member)
            size = _packed_size(struct.ref(member), element.size)
            is_tight = size and (rows is None or rows * inner.literal(1) == element.size)
            if not is_tight or offset < end or offset % element.alignment:
                raise InputError(f"no HLSL struct has the layout of {label}, at {name!r}", hint=RAW_HINT)
            if offset - end >= element.alignment:
                unit = "uint" if (offset | end) % 4 == 0 else "uint16_t"
                lines.append(f"{unit} spPadding{member}[{(offset - end) // (4 if unit == 'uint' else 2)}];")
            lines.append(f"{element.name} {name}{''.join(f'[{length}]' for length in lengths)};")
            parts.append(with_element(self.module, struct.ref(member), element.type))
            end, alignment = offset + size, max(alignment, element.alignment)
        twin = self.module.add_global(Op.TypeStruct, None, parts)
        # spirv-cross declares every struct but a block.
        twin.decorate(Decoration.Block)
        for member, name in enumerate(names):
            twin.name_member(member, name)
        name = struct.name or f"{label}_element"
        while name in self._names - {struct.name} or any(name == known.name for known in self._structs.values()):
            name += "_t"
        self.declarations += [f"struct {name}", "{", *[f"    {line}" for line in lines], "};", ""]
        if struct.name == name:
            struct.name = ""
        return Element(twin, name, -(-end // alignment) * alignment, alignment)


def _packed_size(type: Inst, element_size: int) -> int:
    """0 if its arrays have gaps."""
    if type.op != Op.TypeArray:
        return element_size
    inner = _packed_size(type.ref(0), element_size)
    return inner * peel_arrays(type)[1][0] if inner == type.decoration(Decoration.ArrayStride) else 0
