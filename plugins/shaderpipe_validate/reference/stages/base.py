"""What all stages have: signatures, and a way to start lanes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_dxil.program import Element, Shader, llvm
from shaderpipe_validate.reference import conversions, integers
from shaderpipe_validate.reference.expected import Expected
from shaderpipe_validate.reference.lanes import Run
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.memory import Address, Memory, locate
from shaderpipe_validate.reference.model import Semantic, Varyings
from shaderpipe_validate.reference.operations.table import Site, number, widened
from shaderpipe_validate.reference.results import expected_in, part_of
from shaderpipe_validate.reference.values import Value, constant, doubted, forget, merge, undefined

_NEED_QUADS = ("Quad", "Deriv", "CalculateLOD")
_SAMPLE_BY_QUADS = {"Sample", "SampleBias", "SampleCmp", "SampleCmpBias"}


class Context(NamedTuple):
    shader: Shader
    run: Run
    # The names of the operations that the shader has.
    operations: set[str]
    # From a count of lanes, the size of a group, and the number of the first invocation.
    new_machine: Callable[[int, int, int], Machine]
    call: Callable[[Machine, llvm.Function], None]


def semantic_of(element: Element, row: int) -> Semantic:
    name = "SV_DEPTH" if element.system_value.startswith("Depth") else element.semantic.upper()
    return name, element.semantic_index + row


def words(array: Any) -> Value:
    return Value(np.asarray(array).astype(np.uint32))


def by_row(element: Element, row: Value, load: Callable[[int], Value]) -> Value:
    result = None
    for at in range(element.rows):
        if (row.data == at).any():
            result = merge(row.data == at, load(at), result)
    return forget(doubted(row) | (row.data >= element.rows), result or load(0))


def given_words(varyings: Varyings | None, element: Element, row: int, column: int, vertices: Any) -> Value:
    array = (varyings or {}).get(semantic_of(element, row))
    if array is None or column >= array.shape[1]:
        return undefined(np.uint32)
    return Value(array[np.minimum(vertices, len(array) - 1), column].astype(np.uint32))


def as_input(site: Site, value: Value) -> Value:
    """From 32 bits."""
    if site.dtype is np.bool_:
        return integers.invert(integers.equal(value, constant(0)))
    return site.narrowed(conversions.reinterpret(value, np.float32 if np.dtype(site.dtype).kind == "f" else np.uint32))


class Signature:
    """Outputs for some number of vertices, primitives or pixels. What is not stored is undefined."""

    def __init__(self, elements: list[Element], slots: int) -> None:
        self.elements, self.slots = {element.id: element for element in elements}, slots
        self.memories = {
            each.id: Memory(each.name, np.zeros(slots * each.rows * each.columns, np.uint32), known=False).watch()
            for each in elements
        }

    def address(self, id: int, slot: Value, row: Value, column: int, part: Any = 0, slots: int = 0) -> Address:
        """The slots may be in parts of `slots` each."""
        rows, columns = self.elements[id].rows, self.elements[id].columns
        size = 4 * rows * columns
        return locate((slot, size, slots or self.slots), (row, 4 * columns, rows)).plus(
            part * slots * size + 4 * column
        )

    def store(
        self, machine: Machine, id: Value, slot: Value, row: Value, column: Value, value: Value, *part: Any
    ) -> None:
        value = widened(value, self.elements[number(id)].scalar.startswith("i"))
        self.memories[number(id)].store(machine, self.address(number(id), slot, row, number(column), *part), value)

    def load(self, site: Site, machine: Machine, id: Value, slot: Value, row: Value, column: Value) -> Value:
        address = self.address(number(id), slot, row, number(column))
        address.loose = ~address.inside
        return as_input(site, self.memories[number(id)].load(machine, address, np.uint32))

    def cells(self, id: int) -> Any:
        """[slot, row, column]"""
        return np.arange(len(self.memories[id].cells)).reshape(-1, self.elements[id].rows, self.elements[id].columns)

    def expected(self, run: Run, slots: Any = slice(None)) -> dict[Semantic, Expected]:
        found = {}
        for id, element in self.elements.items():
            whole = expected_in(self.memories[id], run)
            for row in range(element.rows):
                found[semantic_of(element, row)] = part_of(whole, self.cells(id)[slots, row])
        return found


class Stage:
    machine: Machine
    # With a slot for each lane.
    outputs: Signature

    def __init__(self, context: Context, launch: Any) -> None:
        self.context, self.launch, self.result = context, launch, context.run.result
        self.inputs = {element.id: element for element in context.shader.elements(0)}
        self.uses_quads = any(name.startswith(_NEED_QUADS) or name in _SAMPLE_BY_QUADS for name in context.operations)

    @staticmethod
    def functions(shader: Shader) -> list[llvm.Function]:
        """Those that the stage itself calls."""
        return [shader.function]

    def start(self, count: int, group_size: int = 1, first: int = 0) -> Machine:
        self.machine = self.context.new_machine(count, group_size, first)
        self.machine.stage = self
        return self.machine

    def call(self) -> None:
        self.context.call(self.machine, self.context.shader.function)

    def run(self) -> None:
        raise NotImplementedError

    def op_store_output(self, _: Site, id: Value, row: Value, column: Value, value: Value) -> None:
        self.outputs.store(self.machine, id, words(self.machine.index), row, column, value)

    def op_is_helper_lane(self, _: Site) -> Value:
        return constant(False, bool)

    def op_view_id(self, _: Site) -> Value:
        return constant(0)
