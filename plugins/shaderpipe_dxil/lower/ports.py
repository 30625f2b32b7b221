"""A signature's variables.

An element's location is its register and its component is its first column, so stages that link in Direct3D link
here too. Variables are 32 bits wide, since many devices have no 16-bit inputs and outputs.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.interface import model
from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, Op, StorageClass
from shaderpipe.reflection import Varying
from shaderpipe_dxil.lower.entry import Entry
from shaderpipe_dxil.program.metadata import Element
from shaderpipe_dxil.program.refusals import malformed, unsupported

# System value: the name of its built-in, its scalar (f, u or b), and its components. With 0 components it is
# an array of scalars.
_BUILT_INS: Final = {
    "VertexID": ("VertexIndex", "u", 1),
    "InstanceID": ("InstanceIndex", "u", 1),
    "Position": ("Position", "f", 4),
    "RenderTargetArrayIndex": ("Layer", "u", 1),
    "ViewportArrayIndex": ("ViewportIndex", "u", 1),
    "ClipDistance": ("ClipDistance", "f", 0),
    "CullDistance": ("CullDistance", "f", 0),
    "PrimitiveID": ("PrimitiveId", "u", 1),
    "SampleIndex": ("SampleId", "u", 1),
    "IsFrontFace": ("FrontFacing", "b", 1),
    "Coverage": ("SampleMask", "u", 0),
    "Depth": ("FragDepth", "f", 1),
    "DepthLessEqual": ("FragDepth", "f", 1),
    "DepthGreaterEqual": ("FragDepth", "f", 1),
    "StencilRef": ("FragStencilRefEXT", "u", 1),
    "TessFactor": ("TessLevelOuter", "f", 0),
    "InsideTessFactor": ("TessLevelInner", "f", 0),
    "Barycentrics": ("BaryCoordKHR", "f", 3),
    "ShadingRate": ("PrimitiveShadingRateKHR", "u", 1),
    "CullPrimitive": ("CullPrimitiveEXT", "b", 1),
}
_PIXEL_INPUT_NAMES: Final = {"Position": "FragCoord", "ShadingRate": "ShadingRateKHR"}
_FIXED_LENGTHS: Final = {"TessFactor": 4, "InsideTessFactor": 2}
# Where each system value is a built-in, as "stage<" for an input and "stage>" for an output. Anywhere else it is
# a value like any other, which the next stage may read at its location.
_THROUGH_GEOMETRY: Final = "vertex> hull< hull> domain< domain> geometry< geometry> mesh> pixel<"
_TO_RASTERIZER: Final = "vertex> domain> geometry> mesh> pixel<"
_PLACES: Final = {
    "VertexID": "vertex<",
    "InstanceID": "vertex<",
    "Position": _THROUGH_GEOMETRY,
    "ClipDistance": _THROUGH_GEOMETRY,
    "CullDistance": _THROUGH_GEOMETRY,
    "RenderTargetArrayIndex": _TO_RASTERIZER,
    "ViewportArrayIndex": _TO_RASTERIZER,
    "ShadingRate": "vertex> geometry> mesh> pixel<",
    "PrimitiveID": "geometry> mesh> pixel<",
    "SampleIndex": "pixel<",
    "IsFrontFace": "pixel<",
    "Barycentrics": "pixel<",
    "Coverage": "pixel>",
    "Depth": "pixel>",
    "DepthLessEqual": "pixel>",
    "DepthGreaterEqual": "pixel>",
    "StencilRef": "pixel>",
    "TessFactor": "hull> domain<",
    "InsideTessFactor": "hull> domain<",
    "CullPrimitive": "mesh>",
}
# A later geometry or hull shader can read these, but not from their built-ins.
_ALSO_LOCATED: Final = ("RenderTargetArrayIndex", "ViewportArrayIndex", "ShadingRate")


class Port:
    """An element's variable."""

    def __init__(self, element: Element, variable: Inst, row_type: Inst) -> None:
        self.element = element
        self.variable = variable
        # Of one row: a vector or a scalar.
        self.row_type = row_type
        self.scalar = row_type.ref(0) if row_type.op == Op.TypeVector else row_type
        # Whether the variable is an array of vertices (or primitives), and whether each of those is one of rows.
        self.per_vertex = False
        self.has_rows = False
        # Where it starts in an array of scalars, such as the clip distances; -1 if it is not in one.
        self.offset = -1
        self.builtin = ""
        self.location = -1
        self.component = 0
        # Another variable that gets all that is stored.
        self.copy: Port | None = None


class Ports:
    """Makes the variables and adds them to the entry point's interface.

    With `vertices`, each is an array of that many. `decorations` go on each, as Patch or PerPrimitiveEXT.
    `first_location` is added to every location. The ids in `by_vertex` are a pixel shader's inputs that it reads
    before interpolation.
    """

    def __init__(
        self,
        context: Entry,
        elements: list[Element],
        storage: int,
        vertices: int = 0,
        decorations: list[int] | None = None,
        first_location: int = 0,
        by_vertex: list[int] | None = None,
    ) -> None:
        self.context = context
        self.elements = elements
        self.storage = storage
        self.vertices = vertices
        self.decorations = decorations or []
        self.first_location = first_location
        self.by_vertex = by_vertex or []
        self.place = context.shader.stage + ("<" if storage == StorageClass.Input else ">")
        # By element id.
        self.ports: dict[int, Port] = {}
        self._built_ins: dict[str, Inst] = {}
        self._next_row = 0
        for element in elements:
            if element.id in self.ports:
                raise malformed(f"two signature elements have the id {element.id}")
            self.ports[element.id] = self._declare(element)

    def _declare(self, element: Element) -> Port:
        if element.scalar.endswith("64"):
            raise unsupported(f"the 64-bit signature element {element.name}")
        if self.place not in _PLACES.get(element.system_value, "").split():
            return self._located(element)
        port = self._built_in(element)
        if element.system_value in _ALSO_LOCATED and self.place in ("vertex>", "domain>"):
            port.copy = self._located(element)
        return port

    def _variable(self, type: Inst, name: str, vertices: int) -> Inst:
        module = self.context.module
        variable = module.add_variable(self.storage, module.array_type(type, vertices) if vertices else type, name)
        for decoration in self.decorations:
            variable.decorate(decoration)
        self.context.entry.interface.append(variable)
        return variable

    def _list(self, variable: Inst) -> None:
        if variable not in self.context.entry.interface:
            self.context.entry.interface.append(variable)

    def _located(self, element: Element) -> Port:
        context, module = self.context, self.context.module
        # Only a vertex buffer's or a render target's format cares about signs.
        signed = element.scalar[0] == "i" and self.place in ("vertex<", "pixel>")
        scalar = context.float if element.scalar[0] == "f" else module.int_type(32, signed)
        row_type = context.vector(scalar, element.columns)
        type = module.array_type(row_type, element.rows) if element.rows > 1 else row_type
        vertices = 3 if element.id in self.by_vertex else self.vertices
        prefix = "in_" if self.storage == StorageClass.Input else "out_"
        variable = self._variable(type, prefix + element.name, vertices)
        port = Port(element, variable, row_type)
        port.per_vertex, port.has_rows, port.location = vertices > 0, element.rows > 1, self._location(element)
        port.component = element.start_column
        variable.decorate(Decoration.Location, port.location)
        if port.component:
            variable.decorate(Decoration.Component, port.component)
        if element.id in self.by_vertex:
            variable.decorate(Decoration.PerVertexKHR)
        elif self.place == "pixel<":
            if element.interpolation == "flat" or scalar is not context.float:
                variable.decorate(Decoration.Flat)
            else:
                if "noperspective" in element.interpolation:
                    variable.decorate(Decoration.NoPerspective)
                _decorate_sampling(variable, element)
        return port

    def _location(self, element: Element) -> int:
        if element.system_value == "Target":
            return element.semantic_index
        # A library's signatures have no registers yet.
        row = element.start_row if element.start_row >= 0 else self._next_row
        self._next_row = max(self._next_row, row + element.rows)
        return self.first_location + row

    def _built_in(self, element: Element) -> Port:
        context, kind = self.context, element.system_value
        name, letter, components = _BUILT_INS[kind]
        if self.place == "pixel<":
            name = _PIXEL_INPUT_NAMES.get(kind, name)
        if kind == "Barycentrics" and "noperspective" in element.interpolation:
            name = "BaryCoordNoPerspKHR"
        scalar = context.float if letter == "f" else context.uint if letter == "u" else context.bool
        type = row_type = context.vector(scalar, components or 1)
        offset, length = -1, 0
        if components == 0:
            for other in sorted([other for other in self.elements if other.system_value == kind], key=_by_index):
                offset = length if other is element else offset
                length += other.rows * other.columns
            if length > _FIXED_LENGTHS.get(kind, 8):
                raise malformed(f"{element.semantic} has too many components")
            type = context.module.array_type(scalar, _FIXED_LENGTHS.get(kind, length))
        elif element.rows > 1 or element.columns > components or name in self._built_ins:
            raise malformed(f"{element.semantic} is declared twice, or has too many components")
        if name == "SampleId":
            self._built_ins[name] = context.builtin(BuiltIn.SampleId, scalar)
            self._list(self._built_ins[name])
        elif name not in self._built_ins:
            self._built_ins[name] = self._variable(type, element.semantic, self.vertices)
            self._decorate_built_in(self._built_ins[name], name, element, scalar)
        port = Port(element, self._built_ins[name], row_type)
        port.per_vertex, port.offset, port.builtin = self.vertices > 0, offset, name
        return port

    def _decorate_built_in(self, variable: Inst, name: str, element: Element, scalar: Inst) -> None:
        context, module = self.context, self.context.module
        number: int = getattr(BuiltIn, name)
        variable.decorate(Decoration.BuiltIn, number)
        context.builtins[number, self.storage] = variable
        if self.place == "pixel<":
            if scalar is context.uint:
                variable.decorate(Decoration.Flat)
            elif element.system_value == "Barycentrics":
                _decorate_sampling(variable, element)
            elif name == "FragCoord" and "sample" in element.interpolation:
                # Declaring SampleId makes the shader run for each sample, and FragCoord lie on it.
                self._list(context.builtin(BuiltIn.SampleId, context.uint))
        if name == "Position" and self.storage == StorageClass.Output:
            # Direct3D promises the same position from the same code, which a depth pre-pass relies on.
            variable.decorate(Decoration.Invariant)
        if name in ("Layer", "ViewportIndex") and self.place in ("vertex>", "domain>"):
            module.require(Capability.ShaderViewportIndexLayerEXT)
        if name == "ViewportIndex" and self.place != "mesh>":
            module.require(Capability.MultiViewport)
        if name in ("Layer", "PrimitiveId") and self.place != "mesh>" and self.place not in ("vertex>", "domain>"):
            module.require(Capability.Geometry)

    def reflect(self) -> list[model.Port]:
        return [
            model.Port(_varying(port), port.variable, None if port.copy is None else port.copy.variable)
            for port in self.ports.values()
        ]


def _varying(port: Port) -> Varying:
    element = port.element
    location = port.location if port.location >= 0 else None
    return Varying(
        port.variable.name,
        element.scalar,
        element.columns,
        element.rows,
        element.semantic,
        element.semantic_index,
        location,
        port.component,
        port.builtin,
        element.interpolation,
    )


def _decorate_sampling(variable: Inst, element: Element) -> None:
    if "centroid" in element.interpolation:
        variable.decorate(Decoration.Centroid)
    elif "sample" in element.interpolation:
        variable.decorate(Decoration.Sample)


def _by_index(element: Element) -> int:
    return element.semantic_index
