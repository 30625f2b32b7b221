"""All that a container says of its shader, read and not yet translated."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import classes, signatures, tokens
from shaderpipe_dxil.dxbc.declarations import Declarations
from shaderpipe_dxil.dxbc.definitions import Definitions
from shaderpipe_dxil.dxbc.signatures import Signature
from shaderpipe_dxil.program.container import Container

_REFACTORING_ALLOWED: Final = 1
_EARLY_DEPTH_STENCIL: Final = 4
# The vertices of a geometry shader's input primitive. Patches follow from 8 on.
_VERTICES: Final = {1: 1, 2: 2, 3: 3, 6: 4, 7: 6}


class Shader:
    def __init__(self, container: Container, code: bytes) -> None:
        decoded = tokens.Code(code)
        definitions = Definitions(container.part("RDEF"))
        self.stage = decoded.stage
        self.declared = declared = Declarations(decoded, definitions)
        self.inputs = Signature(container, signatures.INPUTS)
        self.outputs = Signature(container, signatures.OUTPUTS, self.stage == tokens.PIXEL)
        self.patch = Signature(container, signatures.PATCH)
        self.interface_names = definitions.interfaces
        # The class instance in each interface slot, once they are linked.
        self.slots: list[classes.Instance] = []
        self.keeps_order = not declared.number("dcl_globalflags") & _REFACTORING_ALLOWED
        self.tests_early = declared.number("dcl_globalflags") & _EARLY_DEPTH_STENCIL != 0
        primitive = declared.number("dcl_inputprimitive")
        # How many vertices the inputs have; 0 where they are no arrays.
        self.input_points = 0
        if self.stage == tokens.GEOMETRY:
            self.input_points = _VERTICES.get(primitive, primitive - 7)
        elif self.stage in (tokens.HULL, tokens.DOMAIN):
            self.input_points = declared.number("dcl_input_control_point_count")
        self.output_points = declared.number("dcl_output_control_point_count")
