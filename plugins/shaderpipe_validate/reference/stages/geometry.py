"""Geometry shaders."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_validate.reference import integers
from shaderpipe_validate.reference.memory import Memory, locate
from shaderpipe_validate.reference.operations.table import Site, number
from shaderpipe_validate.reference.results import expected_in, expected_of
from shaderpipe_validate.reference.stages.base import Signature, Stage, as_input, by_row, given_words, words
from shaderpipe_validate.reference.values import Value, constant, doubted, forget, merge, undefined

_STATE_TAG = 1
# By DXIL's number for each input primitive. Patches follow.
_CORNERS = (0, 1, 2, 3, 0, 0, 4, 6)


class OnPrimitives(Stage):
    """A stage whose inputs are arrays of vertices."""

    # Each lane's primitive or patch, and the vertices in one.
    primitive: Any
    corners: int

    def op_load_input(self, site: Site, id: Value, row: Value, column: Value, vertex: Value) -> Value:
        element, vertices = self.inputs[number(id)], self.primitive * self.corners + vertex.data
        if element.system_value == "PrimitiveID":
            return as_input(site, words(self.primitive))
        value = by_row(element, row, lambda at: given_words(self.launch.inputs, element, at, number(column), vertices))
        return as_input(site, forget(doubted(vertex) | (vertex.data >= self.corners), value))

    def op_primitive_id(self, _: Site) -> Value:
        return words(self.primitive)


class Geometry(OnPrimitives):
    def run(self) -> None:
        state, run = self.context.shader.properties.node(_STATE_TAG), self.context.run
        kind, self.most, instances = state.integer(0), state.integer(1), state.integer(4)
        self.corners = _CORNERS[kind] if kind < len(_CORNERS) else kind - len(_CORNERS) + 1
        machine = self.start(self.launch.total * instances)
        self.primitive, self.instance = np.divmod(machine.index, instances)
        elements, slots = self.context.shader.elements(1), machine.count * self.most
        self.outputs, self.emitted = Signature(elements, machine.count), Signature(elements, slots)
        self.facts = {
            name: Memory(name, np.zeros(slots, np.uint32), known=False).watch() for name in ("streams", "starts")
        }
        self.count, self.starts = words(machine.index * 0), [constant(1)] * 4
        self.call()
        self.result.outputs = self.emitted.expected(run)
        self.result.facts = {name: expected_in(memory, run) for name, memory in self.facts.items()}
        # Direct3D ends a shader that emits too much, and Vulkan does not say.
        self.result.facts["counts"] = expected_of(forget(self.count.data > self.most, self.count), run)

    def op_gs_instance_id(self, _: Site) -> Value:
        return words(self.instance)

    def _assigned(self, new: Value, old: Value) -> Any:
        return merge(self.machine.mask, new, old, self.machine.unsure)

    def op_emit_stream(self, _: Site, stream: Value) -> None:
        """It leaves every output undefined."""
        machine, at = self.machine, number(stream)

        def store(memory: Memory, size: int, offset: int, value: Value) -> None:
            address = locate(
                (words(machine.index), 4 * size * self.most, machine.count), (self.count, 4 * size, self.most)
            )
            memory.store(machine, address.plus(4 * offset), value)

        for id, element in self.outputs.elements.items():
            memory, cells = self.outputs.memories[id], self.outputs.cells(id).reshape(machine.count, -1)
            for offset, each in enumerate(cells.T if element.stream == at else ()):
                store(self.emitted.memories[id], cells.shape[1], offset, memory.get(each, np.uint32))
            memory.put(cells[machine.mask].reshape(-1), undefined(np.uint32))
        store(self.facts["streams"], 1, 0, constant(at))
        store(self.facts["starts"], 1, 0, self.starts[at])
        self.starts[at] = self._assigned(constant(0), self.starts[at])
        self.count = self._assigned(integers.add(self.count, constant(1)), self.count)

    def op_cut_stream(self, _: Site, stream: Value) -> None:
        self.starts[number(stream)] = self._assigned(constant(1), self.starts[number(stream)])

    def op_emit_then_cut_stream(self, site: Site, stream: Value) -> None:
        self.op_emit_stream(site, stream)
        self.op_cut_stream(site, stream)
