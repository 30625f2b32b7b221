"""How many vertices, patches and primitives go into a stage in one round, and come out."""

from __future__ import annotations

import math
from typing import Any

from shaderpipe.errors import NotCheckedError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.model import Port
from shaderpipe.ir import Function, Inst, Op
from shaderpipe.ir.spv import Decoration, ExecutionMode, StorageClass
from shaderpipe.reflection import Varying
from shaderpipe_validate.case import VERTICES, key_of
from shaderpipe_validate.needs import Needs

PRIMITIVES = 8
# A domain shader is compared where u and v are multiples of one over this.
GRID = 4
# Each lays vertices on the grid, and neighbours differ.
FACTORS = {"TessLevelOuter": (4, 8, 16, 4), "TessLevelInner": (8, 4)}
DOMAINS = (ExecutionMode.Triangles, ExecutionMode.Quads, ExecutionMode.Isolines)
# The stages with arrays of vertices.
_ARRAYED = {StorageClass.Input: ("geometry", "hull", "domain"), StorageClass.Output: ("hull", "mesh")}
_TOPOLOGIES: dict[int, tuple[Any, int]] = {
    ExecutionMode.InputPoints: ("point_list", 1),
    ExecutionMode.InputLines: ("line_list", 2),
    ExecutionMode.Triangles: ("triangle_list", 3),
    ExecutionMode.InputLinesAdjacency: ("line_list_with_adjacency", 4),
    ExecutionMode.InputTrianglesAdjacency: ("triangle_list_with_adjacency", 6),
}


def is_arrayed(stage: str, variable: Inst) -> bool:
    if variable.decoration(Decoration.PerVertexKHR) is not None:
        return True
    is_array = variable.result_type.ref(1).op == Op.TypeArray
    return is_array and stage in _ARRAYED[variable.literal(0)] and variable.decoration(Decoration.Patch) is None


def mode_of(function: Function, mode: int) -> int:
    operands = function.mode(mode)
    return operands[0] if operands and isinstance(operands[0], int) else 1


def domain_of(function: Function) -> int | None:
    return next((mode for mode in DOMAINS if function.mode(mode) is not None), None)


class Shape:
    def __init__(self, needs: Needs) -> None:
        self.stage, function = needs.stage, needs.entry.function
        inputs, outputs = needs.interface.inputs, needs.interface.outputs
        for ports in (inputs, outputs):
            keys = [key_of(port.current()) for port in ports]
            if twice := [key for key in keys if keys.count(key) > 1 and self.stage not in ("compute", "pixel")]:
                raise NotCheckedError(f"several of the shader's inputs or outputs are {twice[0]}")
        self.topology: Any = "patch_list" if self.stage in ("hull", "domain") else "triangle_list"
        # In one input primitive.
        self.points = max([self._length(port) for port in inputs], default=1)
        if self.stage == "geometry":
            self.topology, self.points = next(
                row for mode, row in _TOPOLOGIES.items() if function.mode(mode) is not None
            )
        self.domain = domain_of(function)
        self.instances = mode_of(function, ExecutionMode.Invocations)
        self.most_vertices = mode_of(function, ExecutionMode.OutputVertices)
        self.most_primitives = mode_of(function, ExecutionMode.OutputPrimitivesEXT)
        self.corners = 2 if function.mode(ExecutionMode.OutputLinesEXT) is not None else 3
        # Those that belong to a patch or a primitive, and not to a vertex.
        self.constant_inputs, self.constant_outputs = (
            {key_of(port.current()) for port in ports if _is_constant(port)} for ports in (inputs, outputs)
        )
        self.payload = next(
            (
                each
                for each in needs.used
                if each.op == Op.Variable and each.literal(0) == StorageClass.TaskPayloadWorkgroupEXT
            ),
            None,
        )

    def _length(self, port: Port) -> int:
        arrayed = port.variable is not None and is_arrayed(self.stage, port.variable)
        return peel_arrays(port.variable.result_type.ref(1))[1][0] if port.variable and arrayed else 1

    def inputs(self, varying: Varying) -> int:
        """How many of them a case holds."""
        if self.stage in ("vertex", "pixel"):
            return VERTICES if self.stage == "vertex" else 3
        return PRIMITIVES * (1 if key_of(varying) in self.constant_inputs else self.points)

    def units(self, groups: tuple[int, ...]) -> int:
        """The vertices, patches or groups that each write a set of output variables."""
        return {
            "vertex": VERTICES,
            "geometry": PRIMITIVES * self.instances * self.most_vertices,
            "hull": PRIMITIVES,
            "domain": PRIMITIVES * (GRID + 1) ** 2,
        }.get(self.stage, math.prod(groups))

    def outputs(self, varying: Varying, groups: tuple[int, ...]) -> int:
        """How many of them the results hold."""
        constant = key_of(varying) in self.constant_outputs
        each = {"hull": (self.most_vertices, 1), "mesh": (self.most_vertices, self.most_primitives)}
        return self.units(groups) * each.get(self.stage, (1, 1))[constant]

    def facts(self, groups: tuple[int, ...]) -> dict[str, int]:
        """The words in each result that is no output."""
        units = self.units(groups)
        if self.stage == "geometry":
            return {"counts": PRIMITIVES * self.instances, "streams": units, "starts": units}
        return (
            {"counts": 2 * units, "indices": units * self.most_primitives * self.corners}
            if self.stage == "mesh"
            else {}
        )

    def is_visited(self, u: int, v: int) -> bool:
        """Whether every tessellator makes a vertex at this point of the grid."""
        if self.domain == ExecutionMode.Triangles:
            return u + v == GRID or (u + v < GRID and u * v == 0)
        return self.domain == ExecutionMode.Quads or v < GRID


def _is_constant(port: Port) -> bool:
    marks = (Decoration.Patch, Decoration.PerPrimitiveEXT)
    return port.variable is not None and any(port.variable.decoration(mark) is not None for mark in marks)
