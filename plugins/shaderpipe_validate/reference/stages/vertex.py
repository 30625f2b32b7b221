"""Vertex shaders."""

from __future__ import annotations

import numpy as np

from shaderpipe_validate.reference.operations.table import Site, number
from shaderpipe_validate.reference.stages.base import Signature, Stage, as_input, by_row, given_words, words
from shaderpipe_validate.reference.values import Value, constant


class Vertex(Stage):
    def run(self) -> None:
        machine = self.start(self.launch.total * self.launch.instances)
        self.instance, self.vertex = np.divmod(machine.index, self.launch.total)
        self.outputs = Signature(self.context.shader.elements(1), machine.count)
        self.call()
        self.result.outputs = self.outputs.expected(self.context.run)

    def op_load_input(self, site: Site, id: Value, row: Value, column: Value, _: Value) -> Value:
        """The numbers of a vertex and of an instance leave out the draw's bases."""
        element = self.inputs[number(id)]
        if element.system_value in ("VertexID", "InstanceID"):
            return as_input(site, words(self.vertex if element.system_value == "VertexID" else self.instance))
        inputs = self.launch.inputs
        return as_input(
            site, by_row(element, row, lambda at: given_words(inputs, element, at, number(column), self.vertex))
        )

    def op_start_vertex_location(self, _: Site) -> Value:
        return constant(self.launch.first_vertex)

    def op_start_instance_location(self, _: Site) -> Value:
        return constant(self.launch.first_instance)
