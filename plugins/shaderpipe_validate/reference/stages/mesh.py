"""Mesh and amplification shaders."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe_validate.reference import variables
from shaderpipe_validate.reference.memory import Memory, locate
from shaderpipe_validate.reference.operations.table import Site
from shaderpipe_validate.reference.races import Hindsight, Order
from shaderpipe_validate.reference.results import expected_in, part_of
from shaderpipe_validate.reference.stages.base import Signature, words
from shaderpipe_validate.reference.stages.compute import Compute
from shaderpipe_validate.reference.values import Value, greatest, least
from shaderpipe_validate.reference.variables import Cells, Pointer

_MESH_TAG, _AMPLIFICATION_TAG = 9, 10
_LINES = 1


class WithTables(Compute):
    """Thread groups whose results are tables, which any of a group's threads may write."""

    def table(self, name: str, rows: int, columns: int) -> Memory:
        cells = np.zeros(math.prod(self.launch.groups) * rows * columns, np.uint32)
        return Memory(name, cells, Order("shared", Hindsight(len(cells))), known=False).watch()

    def store_row(self, table: Memory, rows: int, row: Value, values: tuple[Value, ...]) -> None:
        groups, size = math.prod(self.launch.groups), 4 * len(values)
        address = locate((words(self.group), rows * size, groups), (row, size, rows))
        for at, value in enumerate(values):
            table.store(self.machine, address.plus(4 * at), value)

    def publish(self, table: Memory, columns: int) -> None:
        whole = expected_in(table, self.context.run)
        self.result.facts[table.name] = part_of(whole, np.arange(len(table.cells)).reshape(-1, columns))


class Mesh(WithTables):
    def size_node(self) -> Any:
        return self.context.shader.properties.node(_MESH_TAG).node(0)

    def run(self) -> None:
        shader, groups = self.context.shader, math.prod(self.launch.groups)
        state = shader.properties.node(_MESH_TAG)
        self.most = max(state.integer(1), 1), max(state.integer(2), 1)
        self.corners = 2 if state.integer(3) == _LINES else 3
        self.signatures = [Signature(shader.elements(1 + at), groups * most) for at, most in enumerate(self.most)]
        for memory in (each for signature in self.signatures for each in signature.memories.values()):
            memory.order = Order("shared", Hindsight(len(memory.cells)))
        self.counts, self.indices = self.table("counts", 1, 2), self.table("indices", self.most[1], self.corners)
        super().run()
        self._keep_what_is_counted(groups)
        self.result.outputs, self.result.constants = (each.expected(self.context.run) for each in self.signatures)
        self.publish(self.counts, 2)
        self.publish(self.indices, self.corners)

    def _keep_what_is_counted(self, groups: int) -> None:
        for at, tables in enumerate(([], [self.indices])):
            counts = self.counts.get(2 * np.arange(groups) + at, np.uint32)
            if (greatest(counts) > self.most[at])[self.counts.invocations[at::2] > 0].any():
                self.context.run.warn("more vertices or primitives than the mesh shader declares")
            is_beyond = np.arange(self.most[at]) >= least(counts)[:, None]
            for memory in (*tables, *self.signatures[at].memories.values()):
                cells = np.flatnonzero(is_beyond.reshape(-1).repeat(len(memory.cells) // is_beyond.size))
                memory.blur(cells)
                memory.invocations[cells] = 0

    def _store(self, which: int, id: Value, row: Value, column: Value, value: Value, index: Value) -> None:
        self.signatures[which].store(self.machine, id, index, row, column, value, self.group, self.most[which])

    def op_store_vertex_output(self, _: Site, *operands: Value) -> None:
        self._store(0, *operands)

    def op_store_primitive_output(self, _: Site, *operands: Value) -> None:
        self._store(1, *operands)

    def op_set_mesh_output_counts(self, _: Site, *counts: Value) -> None:
        self.store_row(self.counts, 1, words([0]), counts)

    def op_emit_indices(self, _: Site, primitive: Value, *vertices: Value) -> None:
        self.store_row(self.indices, self.most[1], primitive, vertices[: self.corners])

    def op_get_mesh_payload(self, site: Site) -> Pointer:
        type = site.instruction.type.element
        unit, size = min(variables.scalar_sizes(type)), variables.size_of(type)
        cells = np.frombuffer(self.launch.payload[:size].ljust(size, b"\0"), f"<u{unit}").copy()
        memory = Memory("the payload", cells)
        memory.blur(np.arange(len(self.launch.payload) // unit, len(cells)))
        self.machine.variables[site.instruction] = Cells(memory, size, np.zeros(1, int), "payload")
        return Pointer(site.instruction)


class Amplification(WithTables):
    def size_node(self) -> Any:
        return self.context.shader.properties.node(_AMPLIFICATION_TAG).node(0)

    def run(self) -> None:
        self.words = -(-self.context.shader.properties.node(_AMPLIFICATION_TAG).integer(1) // 4)
        self.counts, self.payload = self.table("groups", 1, 3), self.table("payload", 1, self.words)
        super().run()
        self.publish(self.counts, 3)
        self.publish(self.payload, max(self.words, 1))

    def op_dispatch_mesh(self, site: Site, x: Value, y: Value, z: Value, payload: Pointer) -> None:
        """It waits for the whole group, and the first thread's arguments count."""
        machine, mask = self.machine, self.machine.mask
        machine.synchronize("shared")
        machine.mask = mask & (self.thread == 0)
        self.store_row(self.counts, 1, words([0]), (x, y, z))
        type = site.instruction.operands[-1].type.element
        value = variables.load(machine, machine.variable(payload.variable), payload, type)
        self.store_row(self.payload, 1, words([0]), tuple(variables.as_words(type, value)[: self.words]))
        machine.mask = mask
