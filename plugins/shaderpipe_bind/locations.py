"""The locations of inputs and outputs. The reader gave each its register in the signature."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.model import Interface, Port
from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Decoration, Op, StorageClass
from shaderpipe.reflection import Varying
from shaderpipe_bind.names import label_of, semantic_of, with_index
from shaderpipe_bind.options import LOCATIONS, BindingOptions

_SPIRV_1_4: Final = 0x10400


def locate(module: Module, interface: Interface, options: BindingOptions, vertex_locations: dict[str, int]) -> None:
    stage = interface.stage
    inputs, outputs = _located(interface.inputs), _located(interface.outputs)
    if stage == "vertex":
        moved = _move(inputs, vertex_locations, True)
    else:
        moved = _move(inputs, options.varying_locations, False)
    if stage != "pixel":
        moved = _move(outputs, options.varying_locations, False) or moved
    else:
        if options.dual_source:
            _blend_two_sources(interface, outputs)
        per_primitive = [with_index(semantic) for semantic in options.per_primitive]
        for varying, variable in inputs:
            if semantic_of(varying) in per_primitive:
                variable.redecorate(Decoration.PerPrimitiveEXT)
                module.require_extension("SPV_EXT_mesh_shader")
                module.version = max(module.version, _SPIRV_1_4)
    for located, per_vertex in ((inputs, ("hull", "domain", "geometry")), (outputs, ("hull", "mesh"))):
        if moved or any([varying.semantic for varying, _ in located]):
            _check_overlaps(located, stage in per_vertex)


def _located(ports: list[Port]) -> list[tuple[Varying, Inst]]:
    found: list[tuple[Varying, Inst]] = []
    for port in ports:
        variable = port.twin or port.variable
        if variable is not None and variable.decoration(Decoration.Location) is not None:
            found.append((port.varying, variable))
    return found


def _move(located: list[tuple[Varying, Inst]], table: dict[str, int], are_vertex_inputs: bool) -> bool:
    listed = {with_index(key): location for key, location in table.items()}
    for varying, variable in located if listed else []:
        wanted = semantic_of(varying)
        if wanted in listed:
            variable.redecorate(Decoration.Location, listed[wanted])
            if not are_vertex_inputs:
                variable.undecorate(Decoration.Component)
        elif are_vertex_inputs:
            name = f"{varying.semantic}{varying.semantic_index}" if varying.semantic else label_of(varying)
            message = f"the vertex input {name} has no location in [bindings.vertex-locations]"
            raise InputError(message, hint=f"Add {wanted} to that table.")
    return bool(listed)


def _blend_two_sources(interface: Interface, outputs: list[tuple[Varying, Inst]]) -> None:
    for varying, variable in outputs:
        index = variable.decoration(Decoration.Location) or variable.decoration(Decoration.Index) or 0
        if index > 1 or varying.rows > 1:
            message = f"{label_of(varying)} with dual-source blending is not supported"
            raise InputError(message, hint="Write SV_Target0 and SV_Target1 only.")
        variable.redecorate(Decoration.Index, index)
        variable.redecorate(Decoration.Location, 0)
        interface.require_feature("dualSrcBlend")


def _check_overlaps(located: list[tuple[Varying, Inst]], per_vertex: bool) -> None:
    owners: dict[tuple[int, int, int], int] = {}
    for number, (varying, variable) in enumerate(located):
        location, first = variable.decoration(Decoration.Location) or 0, variable.decoration(Decoration.Component) or 0
        index = variable.decoration(Decoration.Index) or 0 if variable.literal(0) == StorageClass.Output else 0
        for row in range(location, location + _rows(varying, variable, per_vertex)):
            for column in range(first, first + varying.components):
                other = owners.setdefault((row, column, index), number)
                if other != number:
                    message = f"{label_of(located[other][0])} and {label_of(varying)} both map to location {row}"
                    hint = "Check the locations in [bindings]: a matrix or an array takes one for each row."
                    raise InputError(message, hint=hint)


def _rows(varying: Varying, variable: Inst, per_vertex: bool) -> int:
    """The locations that it takes. An array of vertices takes those of one."""
    if varying.semantic:
        return varying.rows
    type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    if variable.decoration(Decoration.PerVertexKHR) is not None:
        per_vertex = True
    rows = type.literal(1) if type.op == Op.TypeMatrix else 1
    for length in dimensions[int(per_vertex and variable.decoration(Decoration.Patch) is None) :]:
        rows = min(rows * length, LOCATIONS)
    return rows
