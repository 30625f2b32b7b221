"""Hull and domain shaders."""

from __future__ import annotations

import numpy as np

from shaderpipe_dxil.program import Shader, llvm, malformed
from shaderpipe_validate.reference import floats
from shaderpipe_validate.reference.operations.table import Site, number
from shaderpipe_validate.reference.stages.base import Signature, as_input, by_row, given_words, words
from shaderpipe_validate.reference.stages.geometry import OnPrimitives
from shaderpipe_validate.reference.values import Value, bounds, doubted, forget, pair, select, spanning

_DOMAIN_TAG, _HULL_TAG = 2, 3
# A tessellator places its vertices with 16 bits of fraction, and may be a step off.
_LOCATION_ERROR = 2.0**-15
_LARGEST_FACTOR = 64


class Hull(OnPrimitives):
    @staticmethod
    def functions(shader: Shader) -> list[llvm.Function]:
        constants = shader.properties.node(_HULL_TAG).at(0)
        if not isinstance(constants, llvm.Function):
            raise malformed("a hull shader has no patch-constant function")
        return [shader.function, constants]

    def run(self) -> None:
        shader, patches = self.context.shader, self.launch.total
        state = shader.properties.node(_HULL_TAG)
        self.corners, self.points = state.integer(1), state.integer(2)
        self.outputs = Signature(shader.elements(1), patches * self.points)
        self.constants = Signature(shader.elements(2), patches)
        if self.points:
            self.primitive, self.point = np.divmod(self.start(patches * self.points).index, self.points)
            self.call()
        self.primitive = self.start(patches, 1, patches * self.points).index
        self.context.call(self.machine, self.functions(shader)[1])
        self._limit_factors(self.machine.declared.evaluate(state.value(6)))
        self.result.outputs = self.outputs.expected(self.context.run)
        self.result.constants = self.constants.expected(self.context.run)

    def _limit_factors(self, most: Value) -> None:
        """As the tessellator sees them. What is above the largest that any device takes may be left as it is."""
        for id, element in self.constants.elements.items():
            if element.system_value.endswith("TessFactor"):
                memory, cells = self.constants.memories[id], self.constants.cells(id).reshape(-1)
                factor = memory.get(cells, np.float32)
                if most.data[0] < _LARGEST_FACTOR:
                    limited = select(floats.comparison("ogt", True)(factor, most), most, factor)
                    memory.put(cells, forget(floats.is_unbounded(bounds(factor)), limited))

    def op_output_control_point_id(self, _: Site) -> Value:
        return words(self.point)

    def op_load_output_control_point(self, site: Site, id: Value, row: Value, column: Value, point: Value) -> Value:
        value = self.outputs.load(site, self.machine, id, words(self.primitive * self.points + point.data), row, column)
        return forget((point.data >= self.points) | doubted(point), value)

    def op_store_patch_constant(self, _: Site, id: Value, row: Value, column: Value, value: Value) -> None:
        self.constants.store(self.machine, id, words(self.primitive), row, column, value)

    def op_load_patch_constant(self, site: Site, id: Value, row: Value, column: Value) -> Value:
        return self.constants.load(site, self.machine, id, words(self.primitive), row, column)


class Domain(OnPrimitives):
    def run(self) -> None:
        shader, locations = self.context.shader, np.asarray(self.launch.locations, np.float32)
        self.corners = shader.properties.node(_DOMAIN_TAG).integer(1)
        machine = self.start(self.launch.total * len(locations))
        self.primitive, point = np.divmod(machine.index, len(locations))
        self.locations = locations[point]
        self.constants = {element.id: element for element in shader.elements(2)}
        self.outputs = Signature(shader.elements(1), machine.count)
        self.call()
        self.result.outputs = self.outputs.expected(self.context.run)

    def op_domain_location(self, _: Site, axis: Value) -> Value:
        at = self.locations[:, number(axis)]
        return spanning(pair(at, at) + floats.OUTWARD * _LOCATION_ERROR * (at % 1 != 0), np.float32)

    def op_load_patch_constant(self, site: Site, id: Value, row: Value, column: Value) -> Value:
        element, given = self.constants[number(id)], self.launch.constants
        return as_input(
            site, by_row(element, row, lambda at: given_words(given, element, at, number(column), self.primitive))
        )
