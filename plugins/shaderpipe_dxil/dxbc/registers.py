"""Reads and writes of operands.

Temporaries and outputs are SSA values. Outputs are stored when the function returns or a vertex is emitted, so a
computed index into them, or into the inputs, is a choice among the registers of its range.
"""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.dxbc import limits, tokens
from shaderpipe_dxil.dxbc.declarations import REGISTER_CLASSES, UNBOUNDED, Phase, Resource
from shaderpipe_dxil.dxbc.graph import CONSTANT, EQUAL, NOT_EQUAL, SIGN, Array, Builder, Node
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.shader import Shader
from shaderpipe_dxil.dxbc.signatures import UNNUMBERED_OPERANDS, Cell, Signature, unnumbered_register
from shaderpipe_dxil.dxbc.tokens import Operand, Statement
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.refusals import unsupported

# The operation that reads each register, and its signature. One with an operand takes the component.
_SYSTEM: Final = {
    tokens.PRIMITIVE_ID: ("PrimitiveID", "i:"),
    tokens.CONTROL_POINT_ID: ("OutputControlPointID", "i:"),
    tokens.DOMAIN_POINT: ("DomainLocation", "f:c"),
    tokens.THREAD_ID: ("ThreadId", "i:i"),
    tokens.GROUP_ID: ("GroupId", "i:i"),
    tokens.THREAD_IN_GROUP: ("ThreadIdInGroup", "i:i"),
    tokens.FLAT_THREAD_IN_GROUP: ("FlattenedThreadIdInGroup", "i:"),
    tokens.INPUT_COVERAGE: ("Coverage", "i:"),
    tokens.INNER_COVERAGE: ("InnerCoverage", "i:"),
    tokens.GEOMETRY_INSTANCE: ("GSInstanceID", "i:"),
}
_INPUTS: Final = (tokens.INPUT, tokens.INPUT_CONTROL_POINT, tokens.OUTPUT_CONTROL_POINT, tokens.PATCH_CONSTANT)


def output_key(slot: int) -> int:
    """In `Registers.values`. A temporary's key is its slot."""
    return -1 - slot


class Handle:
    def __init__(self, resource: Resource, node: Node) -> None:
        self.resource = resource
        self.node = node


class Registers:
    def __init__(self, shader: Shader, builder: Builder, outputs: Signature) -> None:
        self.shader = shader
        self.builder = builder
        self.outputs = outputs
        self.phase = Phase("")
        self.instance = 0
        # What each component holds. One that is missing was never written, and reads as 0.
        self.values: dict[int, Node] = {}
        # One array for each component of an indexable temporary or of the immediate constants, and for shared memory.
        self.arrays: dict[tuple[int, int, int], Array] = {}

    def start(self, phase: Phase, instance: int) -> None:
        """Only the outputs outlive a phase."""
        self.phase, self.instance = phase, instance
        self.values = {key: value for key, value in self.values.items() if key < 0}
        self.arrays = {key: array for key, array in self.arrays.items() if key[0] != tokens.INDEXABLE}

    def read(self, operand: Operand, lane: int, letter: str) -> Node:
        """`letter` says what a modifier means. For a double, `lane` is that of its low half."""
        return self.modified(operand, self.unmodified(operand, lane, letter), letter)

    def modified(self, operand: Operand, value: Node, letter: str) -> Node:
        if operand.modifier & tokens.ABSOLUTE:
            value = self.absolute(value, letter)
        return self.negated(value, letter) if operand.modifier & tokens.NEGATED else value

    def several(self, operand: Operand, count: int, letter: str) -> list[Node]:
        return [self.read(operand, lane, letter) for lane in range(count)]

    def unmodified(self, operand: Operand, lane: int, letter: str) -> Node:
        value = self._component(operand, operand.component(lane))
        return (
            self.builder.double(value, self._component(operand, operand.component(lane + 1)))
            if letter == "d"
            else value
        )

    def absolute(self, value: Node, letter: str) -> Node:
        builder = self.builder
        if letter == "i":
            return builder.call("IMax", "i:ii", [value, self.negated(value, letter)])
        if value.opcode == CONSTANT:
            return builder.constant(value.number & (SIGN << 32 if letter == "d" else SIGN) - 1)
        return builder.call("FAbs", "d:d" if letter == "d" else "f:f", [value])

    def negated(self, value: Node, letter: str) -> Node:
        builder, sign = self.builder, SIGN << 32 if letter == "d" else SIGN
        if letter == "i":
            return builder.integer(llvm.SUB, builder.zero, value)
        if value.opcode == CONSTANT:
            return builder.constant(value.number ^ sign)
        signature = "d:dd" if letter == "d" else "f:ff"
        return builder.pure(llvm.FSUB, signature, [builder.constant(sign), value], "", 0, builder.precise)

    def index(self, operand: Operand, axis: int) -> Node:
        constant, relative = operand.number(axis), operand.relatives[axis]
        if relative is None:
            return self.builder.constant(constant)
        return self.builder.plus(self.read(relative, 0, "i"), constant)

    def _component(self, operand: Operand, component: int) -> Node:
        builder, kind = self.builder, operand.kind
        if kind == tokens.TEMPORARY:
            return self.values.get(self._temporary(operand) + component, builder.zero)
        if kind == tokens.IMMEDIATE or kind == tokens.IMMEDIATE_64:
            return builder.constant(operand.constants[component])
        if kind == tokens.CONSTANT_BUFFER:
            return self._constant(operand, component)
        if kind in _INPUTS:
            return self.input(operand, component, "", [])
        if kind == tokens.INDEXABLE:
            return builder.load(self._indexable(operand, component), self.index(operand, 1))
        if kind == tokens.IMMEDIATE_BUFFER:
            return self._immediate(self.index(operand, 0), component)
        if kind in _SYSTEM:
            name, signature = _SYSTEM[kind]
            if signature.endswith(":"):
                return builder.call(name, signature, [])
            return builder.call(name, signature, [builder.constant(component)]) if component < 3 else builder.zero
        if kind == tokens.FORK_INSTANCE or kind == tokens.JOIN_INSTANCE:
            return builder.constant(self.instance)
        if kind == tokens.THIS:
            slot, value = self.index(operand, 0), builder.zero
            for number, instance in enumerate(self.shader.slots):
                value = builder.select(self._is(slot, number), builder.constant(instance.this[component]), value)
            return value
        if kind == tokens.CYCLE_COUNTER:
            raise unsupported("the cycle counter")
        raise malformed(f"an operand of type {kind} is read as a value")

    def _is(self, index: Node, number: int) -> Node:
        return self.builder.compare(EQUAL, index, self.builder.constant(number))

    def _temporary(self, operand: Operand) -> int:
        if operand.number() >= self.phase.temporaries or operand.relatives[0] is not None:
            raise malformed(f"r{operand.number()} is not declared, or is indexed")
        return 4 * operand.number()

    def _indexable(self, operand: Operand, component: int) -> Array:
        key = (tokens.INDEXABLE, operand.number(), component)
        if key not in self.arrays:
            length = self.phase.arrays.get(operand.number())
            if not length:
                raise malformed(f"x{operand.number()} is not declared")
            self.arrays[key] = Array(f"x{operand.number()}_{'xyzw'[component]}", length)
        return self.arrays[key]

    def _immediate(self, row: Node, component: int) -> Node:
        words, key = self.shader.declared.constants, (tokens.IMMEDIATE_BUFFER, 0, component)
        if row.opcode == CONSTANT or len(words) < 4:
            at = 4 * row.number + component
            return self.builder.constant(words[at] if at < len(words) else 0)
        if key not in self.arrays:
            column = words[component::4]
            self.arrays[key] = Array(f"icb_{'xyzw'[component]}", len(column), False, column)
        return self.builder.pure(llvm.LOAD, "o:oi", [self.arrays[key], row])

    def _constant(self, operand: Operand, component: int) -> Node:
        handle, axis = self.handle(operand, tokens.CONSTANT_BUFFER), 2 if self.shader.declared.has_ranges else 1
        row = self.index(operand, axis)
        if row.opcode == CONSTANT and row.number >= limits.CONSTANT_ROWS:
            return self.builder.zero
        first = row.number if row.opcode == CONSTANT else operand.number(axis)
        whole = self.builder.pure(llvm.CALL, "oooo:Hi", [handle.node, row], "CBufferLoadLegacy", first)
        return self.builder.part(whole, component, handle.resource.letter_at(16 * first + 4 * component))

    def handle(self, operand: Operand, kind: int) -> Handle:
        builder, declared = self.builder, self.shader.declared
        if operand.kind != kind:
            raise malformed(f"an operand of type {operand.kind} stands where one of type {kind} belongs")
        register = self.index(operand, 1 if declared.has_ranges else 0)
        if register.opcode != CONSTANT and not declared.has_ranges:
            what = "a class instance's buffer, texture or sampler that is chosen outside its methods"
            raise unsupported(what, "Index the array of interfaces only to call a method.")
        number = operand.number() if declared.has_ranges else register.number
        resource = declared.resources.get((kind, number))
        if resource is None:
            raise malformed(f"{'tubs'[REGISTER_CLASSES[kind]]}{number} is not declared")
        end = UNBOUNDED if resource.count == UNBOUNDED else resource.first + resource.count
        if register.opcode == CONSTANT and not resource.first <= register.number < end:
            raise malformed(f"register {register.number} lies outside {resource.label}")
        relative = operand.relatives[1] if declared.has_ranges else None
        nonuniform = relative is not None and (operand.nonuniform or relative.nonuniform)
        numbers = [builder.constant(resource.register_class), builder.constant(resource.id)]
        node = builder.call("CreateHandle", "H:ciib", [*numbers, register, builder.constant(int(nonuniform))])
        return Handle(resource, node)

    def view(self, operand: Operand) -> Handle:
        """A t# or a u#."""
        return self.handle(operand, tokens.UAV if operand.kind == tokens.UAV else tokens.RESOURCE)

    def _reachable(self, operand: Operand, index: Node, component: int) -> list[int]:
        """The registers that the last index of an input or an output can name."""
        if index.opcode == CONSTANT:
            return [index.number]
        base = operand.constants[-1]
        first, end = limits.SIGNATURE_ROWS, 0
        for declaration in self.phase.index_ranges:
            ranged = declaration.sources[0]
            start = ranged.number(max(len(ranged.relatives) - 1, 0))
            if ranged.kind == operand.kind and ranged.mask >> component & 1 and 0 <= base - start < declaration.word(0):
                first, end = min(first, start), max(end, start + declaration.word(0))
        return list(range(first, min(end, limits.SIGNATURE_ROWS)) if end else range(limits.SIGNATURE_ROWS))

    def input(self, operand: Operand, component: int, evaluation: str, extras: list[Node]) -> Node:
        """With `evaluation`, by that operation, which takes the `extras`."""
        builder, shader, kind = self.builder, self.shader, operand.kind
        signature, name, points = shader.inputs, "LoadInput", shader.input_points
        if kind == tokens.PATCH_CONSTANT:
            signature, name, points = shader.patch, "LoadPatchConstant", 0
        elif kind == tokens.OUTPUT_CONTROL_POINT:
            signature, name, points = shader.outputs, "LoadOutputControlPoint", shader.output_points
        if kind not in _INPUTS or len(operand.relatives) != (2 if points > 0 else 1):
            raise malformed(f"an input of type {kind} has {len(operand.relatives)} indices")
        if points > 0:
            extras = [self.index(operand, 0)]
            if extras[0].opcode == CONSTANT and extras[0].number >= points:
                raise malformed(f"vertex {extras[0].number} of {points} is read")
        elif kind != tokens.PATCH_CONSTANT and not evaluation:
            extras = [builder.undefined]
        index = self.index(operand, len(operand.relatives) - 1)
        value: Node | None = None
        for register in self._reachable(operand, index, component):
            cell = signature.cell(4 * register + component)
            if cell is not None:
                loaded = self.load(evaluation or name, cell, extras)
                value = loaded if value is None else builder.select(self._is(index, register), loaded, value)
        return value or builder.zero

    def load(self, name: str, cell: Cell, extras: list[Node]) -> Node:
        builder, element = self.builder, cell.element
        if name == "LoadPatchConstant" and self.shader.stage == tokens.HULL:
            return self.values.get(output_key(cell.slot), builder.zero)
        if name.startswith("Eval") and element.letter != "f":
            name, extras = "LoadInput", [builder.undefined]
        if element.system_value == "SampleIndex" and self.shader.stage == tokens.PIXEL:
            return builder.call("SampleIndex", "i:", [])
        value = builder.call(name, f"{element.letter}:iic{'i' * len(extras)}", [*self._place(cell), *extras])
        if element.system_value == "IsFrontFace" and self.shader.stage == tokens.PIXEL:
            return builder.compare(NOT_EQUAL, value, builder.zero)
        return value

    def _place(self, cell: Cell) -> list[Node]:
        return [self.builder.constant(number) for number in (cell.element.id, cell.row, cell.column)]

    def write(self, statement: Statement, values: list[Node], which: int = 0) -> None:
        """`values` has one for each lane in the mask of that destination."""
        operand = statement.destinations[which]
        if operand.kind == tokens.NULL:
            return
        lanes = operand.lanes()
        if operand.kind == tokens.TEMPORARY:
            first = self._temporary(operand)
            for at, lane in enumerate(lanes):
                self.values[first + lane] = values[at]
        elif operand.kind == tokens.INDEXABLE:
            index = self.index(operand, 1)
            for at, lane in enumerate(lanes):
                self.builder.store(self._indexable(operand, lane), index, values[at])
        elif operand.kind == tokens.OUTPUT:
            index = self.index(operand, 0)
            for at, lane in enumerate(lanes):
                for register in self._reachable(operand, index, lane):
                    key = output_key(4 * register + lane)
                    old = self.values.get(key, self.builder.zero)
                    self.values[key] = self.builder.select(self._is(index, register), values[at], old)
        elif operand.kind in UNNUMBERED_OPERANDS and values:
            self.values[output_key(4 * unnumbered_register(operand.kind))] = values[0]
        else:
            raise malformed(f"{statement.name} writes to an operand of type {operand.kind}")

    def write_result(self, statement: Statement, values: list[Node], which: int = 0) -> None:
        """The same, for an instruction that may saturate."""
        if statement.saturates:
            values = [self.builder.call("Saturate", "f:f", [value]) for value in values]
        self.write(statement, values, which)

    def store_outputs(self, stream: int = 0) -> None:
        name = "StorePatchConstant" if self.outputs is self.shader.patch else "StoreOutput"
        for cell in self.outputs.cells:
            value = self.values.get(output_key(cell.slot))
            if value is not None and cell.element.stream == stream:
                self.builder.effect(llvm.CALL, f"v:iic{cell.element.letter}", [*self._place(cell), value], name)

    def written_by(self, statement: Statement, keys: set[int]) -> None:
        """Add the keys of all that a statement may write."""
        calls = statement.name in ("call", "callc", "fcall")
        if calls:
            self.builder.budget.spend(self.phase.temporaries // 4)
            keys.update(range(4 * self.phase.temporaries))
        for operand in statement.destinations:
            if operand.kind == tokens.TEMPORARY:
                keys.update([4 * operand.number() + lane for lane in operand.lanes()])
            elif operand.kind == tokens.OUTPUT or operand.kind in UNNUMBERED_OPERANDS:
                calls = True
        if calls:
            keys.update([output_key(cell.slot) for cell in self.outputs.cells])
