"""Loads and stores of a signature's components."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import ALL_ONES
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import GLSL, BuiltIn, Op, StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.ports import Port, Ports
from shaderpipe_dxil.program.refusals import malformed


class Signature(Ports):
    def runs_by_sample(self) -> bool:
        """Of a pixel shader's inputs: whether they make it run once for each sample."""
        return self.context.survey.uses("SampleIndex") or any(
            ["sample" in element.interpolation or element.system_value == "SampleIndex" for element in self.elements]
        )

    def port(self, call: llvm.Instruction) -> Port:
        """Of an operation whose arguments start with an element's id, a row and a column."""
        port = self.ports.get(self.context.immediate(call, 1, ALL_ONES))
        if port is None:
            raise malformed("the code uses an element that is not in the signature")
        row = constant_bits(self.context.argument(call, 2)) or 0
        if row >= port.element.rows or self.context.immediate(call, 3, 4) >= port.element.columns:
            raise malformed(f"the code uses a component that {port.element.name} does not have")
        return port

    def pointer(self, port: Port, vertex: Inst | None, row: Inst, column: int = -1) -> Inst:
        """To a row, or to one column of it."""
        context = self.context
        indices = [vertex or context.u32(0)] if port.per_vertex else []
        if port.offset >= 0:
            indices.append(context.add(context.times(row, port.element.columns), port.offset + max(column, 0)))
        elif port.has_rows:
            indices.append(row)
        if column < 0 or port.row_type is port.scalar:
            return context.chain(port.row_type, port.variable, indices)
        return context.chain(port.scalar, port.variable, [*indices, context.u32(column)])

    def load(self, call: llvm.Instruction, vertex: Inst | None = None) -> Inst:
        context, port = self.context, self.port(call)
        row, column = context.argument(call, 2), context.immediate(call, 3, 4)
        if self.storage != StorageClass.Input:
            value = context.load(self.pointer(port, vertex, row, column))
        elif port.offset >= 0:
            value = context.load_fixed(self.pointer(port, vertex, row, column))
        else:
            value = context.component(context.load_fixed(self.pointer(port, vertex, row)), column)
        return context.convert(context.type(call.type), self._as_direct3d(port, column, value))

    def _as_direct3d(self, port: Port, column: int, value: Inst) -> Inst:
        context = self.context
        if port.scalar is context.bool:
            return context.select(value, context.u32(ALL_ONES), context.u32(0))
        if port.builtin == "FragCoord" and column == 3:
            return context.binary(Op.FDiv, context.module.float_constant(context.float, 1.0), value)
        centred = port.builtin == "FragCoord" and column < 2 and "sample" not in port.element.interpolation
        if centred and self.runs_by_sample():
            # Vulkan then moves the position to the sample, where Direct3D leaves it at the pixel's centre.
            corner = context.glsl(GLSL.Floor, context.float, [value])
            return context.binary(Op.FAdd, corner, context.module.float_constant(context.float, 0.5))
        if port.builtin in ("VertexIndex", "InstanceIndex"):
            base = BuiltIn.BaseVertex if port.builtin == "VertexIndex" else BuiltIn.BaseInstance
            return context.once(Op.ISub, context.uint, [value, context.read_builtin(base, context.uint)])
        return value

    def store(self, call: llvm.Instruction, vertex: Inst | None = None) -> None:
        """The value is argument 4. Stores to the rest of the row that follow at once are taken along."""
        context, port = self.context, self.port(call)
        stores = [call]
        while context.position < len(context.instructions) and _same_row(call, context.instructions[context.position]):
            stores.append(context.instructions[context.position])
            context.position += 1
        values: dict[int, Inst] = {}
        for store in stores:
            self.port(store)
            column = context.immediate(store, 3, 4)
            values[column] = self._as_vulkan(port, store.operands[4])
        self._write(port, vertex, context.argument(call, 2), values)
        if port.copy is not None:
            copies = {column: context.bitcast(port.copy.scalar, value) for column, value in values.items()}
            self._write(port.copy, vertex, context.argument(call, 2), copies)

    def _as_vulkan(self, port: Port, source: llvm.Value) -> Inst:
        context, signed = self.context, port.element.scalar[0] == "i"
        value = context.extended(source, signed)
        if port.scalar is context.bool:
            return context.test(Op.INotEqual, context.convert(context.uint, value), context.u32(0))
        value = context.convert(port.scalar, value, signed)
        if port.builtin == "FragDepth" and context.exact_numerics:
            # Direct3D clamps to the viewport's range, which a shader cannot know but which lies inside this one.
            one = context.module.float_constant(context.float, 1.0)
            return context.glsl(GLSL.NClamp, context.float, [value, context.splat(context.float, 0), one])
        return value

    def _write(self, port: Port, vertex: Inst | None, row: Inst, values: dict[int, Inst]) -> None:
        context = self.context
        if port.offset < 0 and len(values) == length_of(port.row_type):
            context.store(self.pointer(port, vertex, row), context.gather([values[at] for at in range(len(values))]))
        else:
            for column, value in values.items():
                context.store(self.pointer(port, vertex, row, column), value)


def _same_row(first: llvm.Instruction, second: llvm.Instruction) -> bool:
    if second.callee is not first.callee:
        return False
    for position in range(len(first.operands)):
        left, right = first.operands[position], second.operands[position]
        equal = isinstance(left, llvm.Integer) and isinstance(right, llvm.Integer) and left.value == right.value
        if not (equal or left is right or position == 3 or position == 4):
            return False
    return True
