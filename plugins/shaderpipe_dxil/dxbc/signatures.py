"""The signature parts, as DXIL's elements.

DXBC lists each register by itself, so an array or a matrix stays one element for each row, and stages link however
each of them indexes it. Only the tessellation factors are joined, as DXIL has them.
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import limits, tokens
from shaderpipe_dxil.dxbc.parts import Part, malformed
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.metadata import SYSTEM_VALUES
from shaderpipe_dxil.program.refusals import unsupported

# The parts that may hold each signature, with the size of their records.
INPUTS: Final = {"ISG1": 32, "ISGN": 24}
OUTPUTS: Final = {"OSG1": 32, "OSG5": 28, "OSGN": 24}
PATCH: Final = {"PSG1": 32, "PCSG": 24}

# By D3D_NAME.
_NAMES: Final = [
    "", "Position", "ClipDistance", "CullDistance", "RenderTargetArrayIndex", "ViewportArrayIndex", "VertexID",
    "PrimitiveID", "InstanceID", "IsFrontFace", "SampleIndex", "TessFactor", "InsideTessFactor", "TessFactor",
    "InsideTessFactor", "TessFactor", "TessFactor",
]  # fmt: skip
_FIRST_PIXEL_OUTPUT: Final = 64
# A pixel shader's outputs that have no register: the system value, and the operand that stands for it.
_UNNUMBERED: Final = {
    "sv_depth": ("Depth", tokens.DEPTH),
    "sv_depthgreaterequal": ("DepthGreaterEqual", tokens.DEPTH_GREATER),
    "sv_depthlessequal": ("DepthLessEqual", tokens.DEPTH_LESS),
    "sv_coverage": ("Coverage", tokens.OUTPUT_COVERAGE),
    "sv_stencilref": ("StencilRef", tokens.STENCIL_REFERENCE),
}
UNNUMBERED_OPERANDS: Final = [row[1] for row in _UNNUMBERED.values()]
_NO_REGISTER: Final = 0xFFFF_FFFF
# DXIL's component types, by D3D_REGISTER_COMPONENT_TYPE.
_COMPONENT_TYPES: Final = {1: 5, 2: 4, 3: 9}
_FLOAT: Final = 9


def unnumbered_register(kind: int) -> int:
    """A number past the real registers, for an operand such as oDepth."""
    return limits.SIGNATURE_ROWS + kind


class Element:
    def __init__(self, identifier: int, semantic: str, system_value: str, component_type: int) -> None:
        self.id = identifier
        self.semantic = semantic
        self.system_value = system_value
        self.component_type = component_type
        self.letter = "f" if component_type == _FLOAT else "i"
        self.stream = 0
        self.first_column = 0
        self.columns = 1
        # For each row.
        self.indices: list[int] = []
        self.registers: list[int] = []

    @property
    def kind(self) -> int:
        return SYSTEM_VALUES.index(self.system_value)


class Cell:
    """One component of an element."""

    def __init__(self, element: Element, row: int, column: int) -> None:
        self.element = element
        self.row = row
        self.column = column
        # Four times its register, plus its component.
        self.slot = 4 * element.registers[row] + element.first_column + column


class Signature:
    def __init__(self, container: Container, forms: dict[str, int], of_pixels: bool = False) -> None:
        """`of_pixels` is for a pixel shader's outputs."""
        self.elements: list[Element] = []
        # In the order of the elements, and by slot for each stream.
        self.cells: list[Cell] = []
        self._by_slot: dict[tuple[int, int], Cell] = {}
        for name, size in forms.items():
            data = container.part(name)
            if data is not None:
                part = Part(name, data)
                if part.word(0) > 16 * limits.SIGNATURE_ROWS:
                    raise malformed(f"the {name} part has {part.word(0)} elements")
                for at in part.records(part.word(4), part.word(0), size):
                    self._read(part, at if size == 24 else at + 4, 0 if size == 24 else part.word(at), of_pixels)
                break

    def cell(self, slot: int, stream: int = 0) -> Cell | None:
        return self._by_slot.get((stream, slot))

    def _read(self, part: Part, at: int, stream: int, of_pixels: bool) -> None:
        semantic, index, name = part.text(at), part.word(at + 4), part.word(at + 8)
        type, register, mask = part.word(at + 12), part.word(at + 16), part.half(at + 20) & 15
        if len(_NAMES) <= name < _FIRST_PIXEL_OUTPUT:
            raise unsupported(f"the system value {name} of {semantic}")
        system_value = _NAMES[name] if name < len(_NAMES) else ""
        if system_value and system_value.endswith("TessFactor") != (part.name in PATCH):
            raise malformed(f"the {part.name} part cannot hold the system value of {semantic}")
        if register == _NO_REGISTER:
            if not of_pixels:
                return  # an operation reads it
            if semantic.lower() not in _UNNUMBERED:
                raise malformed(f"the output {semantic} has no register")
            system_value, kind = _UNNUMBERED[semantic.lower()]
            register, mask = unnumbered_register(kind), 1
        elif register >= (8 if of_pixels else limits.SIGNATURE_ROWS):
            raise malformed(f"the signature element {semantic} lies outside the registers")
        elif of_pixels:
            system_value, index = "Target", register
        if type not in _COMPONENT_TYPES or not mask or stream > 3:
            raise malformed(f"the signature element {semantic} has no type, component or stream")
        element = self._element(semantic, system_value, _COMPONENT_TYPES[type])
        first = (mask & -mask).bit_length() - 1
        columns = mask.bit_length() - first
        if element.registers and (columns != element.columns or stream != element.stream):
            raise malformed(f"the rows of {semantic} differ")
        element.stream, element.first_column, element.columns = stream, first, columns
        element.indices.append(index)
        element.registers.append(register)
        for column in range(columns):
            cell = Cell(element, len(element.registers) - 1, column)
            if self._by_slot.setdefault((stream, cell.slot), cell) is not cell:
                raise malformed(f"the signature element {semantic} overlaps another")
            self.cells.append(cell)

    def _element(self, semantic: str, system_value: str, component_type: int) -> Element:
        if system_value.endswith("TessFactor"):
            for element in self.elements:
                if element.system_value == system_value:
                    return element
        self.elements.append(Element(len(self.elements), semantic, system_value, component_type))
        return self.elements[-1]
