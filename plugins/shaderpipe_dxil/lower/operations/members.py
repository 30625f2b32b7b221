"""Loads, stores and atomics for a buffer that is declared as a struct."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import ALL_ONES
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import GLSL, Op
from shaderpipe.ir.types import width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.descriptors import Handle
from shaderpipe_dxil.lower.members import COMPUTED, Members, Path, Piece
from shaderpipe_dxil.lower.memory import emit_if
from shaderpipe_dxil.lower.packing import VECTOR, Shape
from shaderpipe_dxil.lower.ranges import WORD


class MemberAccess:
    """One operation. `element` is the index into a structured buffer, and None for a constant buffer."""

    def __init__(
        self,
        context: Context,
        handle: Handle,
        members: Members,
        call: llvm.Instruction,
        element: Inst | None,
        address: llvm.Value,
        unit: int,
    ) -> None:
        self.context = context
        self.handle = handle
        self.members = members
        self.pieces = members.pieces[call]
        self.outer: list[Inst] = [] if element is None else [context.u32(0), element]
        self.address = address
        self.unit = unit
        self.view = context.descriptors.view(handle.resource)
        # Memory that may change is loaded once for each operation, and constants once for each block.
        self._loaded: dict[Inst, Inst] = {}

    def load(self, type: Inst, count: int) -> list[Inst | None]:
        context = self.context
        parts: list[Inst | None] = [None] * count
        for piece in self.pieces:
            halved = piece.width * 8 < width_of(type)
            value = self._choose(piece, context.uint if halved else type)
            low = parts[piece.component]
            parts[piece.component] = value if low is None else context.bitcast(type, context.gather([low, value]))
        return parts

    def store(self, values: dict[int, Inst]) -> None:
        """By component."""
        context = self.context
        # By the vector that they are to fill.
        waiting: dict[tuple[int, ...], list[Inst]] = {}
        for piece in self.pieces:
            value = values[piece.component]
            if piece.width * 8 < width_of(value.result_type):
                value = context.halves(value)[piece.offset // 4 & 1]
            for path in piece.paths:
                scalar = self._type(path.shape)
                if self._sharing(piece, path) < max(path.parent.count, 2):
                    self._write(piece, path, False, Op.Store, None, [context.bitcast(scalar, value)])
                    continue
                parts = waiting.setdefault((path.offset - piece.offset, *path.indices[:-1]), [])
                parts.append(value)
                if len(parts) == path.parent.count:
                    self._write(piece, path, True, Op.Store, None, [context.gather_as(scalar, parts)])

    def atomic(self, op: int, type: Inst, settings: list[Inst], values: list[Inst]) -> Inst:
        """`settings` are the scope and the semantics. Gives the old value, as `type`."""
        context, piece = self.context, self.pieces[0]
        results: list[Inst] = []
        for path in piece.paths:
            scalar = self._type(path.shape)
            operands = settings + [context.bitcast(scalar, value) for value in values]
            results.append(context.bitcast(type, self._write(piece, path, False, op, scalar, operands)))
        old = results[0]
        for result in results[1:]:  # all but one are 0
            old = context.binary(Op.BitwiseOr, old, result)
        return old

    def _write(self, piece: Piece, path: Path, whole: bool, op: int, type: Inst | None, operands: list[Inst]) -> Inst:
        chosen = self._is_at(piece, path) if len(piece.paths) > 1 else None
        return emit_if(self.context, chosen, op, type, [self._pointer(piece, path, whole), *operands])

    def _type(self, shape: Shape) -> Inst:
        return self.context.descriptors.declarations.types.of(shape)

    def _sharing(self, piece: Piece, path: Path) -> int:
        """How many pieces lie in the vector that `path` leads into."""
        if path.parent.kind != VECTOR or path.indices[-1] == COMPUTED:
            return 1
        count, vector = 0, path.indices[:-1]
        for other in self.pieces:
            for each in other.paths:
                count += each.offset - other.offset == path.offset - piece.offset and each.indices[:-1] == vector
        return count

    def _choose(self, piece: Piece, type: Inst) -> Inst:
        value = self._read(piece, piece.paths[-1], type)
        for index in range(len(piece.paths) - 2, -1, -1):
            path = piece.paths[index]
            value = self.context.select(self._is_at(piece, path), self._read(piece, path, type), value)
        return value

    def _read(self, piece: Piece, path: Path, type: Inst) -> Inst:
        context = self.context
        whole = self._sharing(piece, path) > 1
        pointer = self._pointer(piece, path, whole)
        value = self._loaded.get(pointer)
        if value is None:
            value = self._loaded[pointer] = context.load(pointer) if self.outer else context.load_fixed(pointer)
        if path.shape.size > piece.width:
            word = context.component(value, path.indices[-1]) if whole else value
            return context.component(context.bitcast(context.vector(type, 2), word), path.skipped // 2)
        if not whole:
            return context.bitcast(type, value)
        return context.component(context.bitcast(context.vector(type, path.parent.count), value), path.indices[-1])

    def _pointer(self, piece: Piece, path: Path, whole: bool) -> Inst:
        """With `whole`, to the vector that holds the scalar."""
        context, indices, level = self.context, list(self.outer), 0
        for index in path.indices[:-1] if whole else path.indices:
            if index != COMPUTED:
                indices.append(context.u32(index))
                continue
            computed = self._index(piece, path, level)
            if len(piece.paths) > 1:  # a choice that is not taken is loaded too
                last = context.u32(path.levels[level].count - 1)
                computed = context.once(
                    Op.ExtInst, context.uint, [context.module.import_set("GLSL.std.450"), GLSL.UMin, computed, last]
                )
            indices.append(computed)
            level += 1
        pointee = self._type(path.parent if whole else path.shape)
        return context.descriptors.pointer(self.handle, self.view, pointee, indices)

    def _distance(self, piece: Piece, path: Path) -> int:
        """The address that reaches `path` with every computed index 0."""
        return (path.offset - piece.offset) // self.unit

    def _rest(self, piece: Piece, path: Path, levels: int) -> Inst:
        """What the indices of the first levels leave of the address."""
        context = self.context
        variable, constant = self._split()
        rest = context.add(context.value(variable), constant - self._distance(piece, path))
        for level in path.levels[:levels]:
            stride = level.stride // self.unit
            if stride & stride - 1:
                rest = context.once(Op.UMod, context.uint, [rest, context.u32(stride)])
            else:
                rest = context.mask(rest, stride - 1)
        return rest

    def _index(self, piece: Piece, path: Path, level: int) -> Inst:
        context, stride = self.context, path.levels[level].stride // self.unit
        variable, constant = self._split()
        steps, excess = divmod(constant - self._distance(piece, path), stride)
        if level == 0 and not excess and isinstance(variable, llvm.Instruction) and _factor(variable) == stride > 1:
            index = context.add(context.value(variable.operands[0]), steps)
            # LLVM drops a mask of the bits that the multiplication loses.
            safe = stride & 1 or self.members.ranges.of(variable).most != WORD
            return index if safe else context.mask(index, ALL_ONES // (stride & -stride))
        rest = self._rest(piece, path, level)
        if stride & stride - 1:
            return context.once(Op.UDiv, context.uint, [rest, context.u32(stride)])
        return context.shift_down(rest, stride.bit_length() - 1)

    def _split(self) -> tuple[llvm.Value, int]:
        """The address, as a value plus a constant."""
        value, constant = self.address, 0
        while isinstance(value, llvm.Instruction) and (value.opcode == llvm.ADD or value.opcode == llvm.OR):
            left, right = value.operands[0], value.operands[1]
            if not isinstance(right, llvm.Integer):
                break
            if value.opcode == llvm.OR and right.value & self.members.ranges.of(left).bits:
                break
            value, constant = left, constant + right.signed
        return value, constant

    def _is_at(self, piece: Piece, path: Path) -> Inst:
        """Whether the address is one of those that `path` stands for."""
        context = self.context
        tests: list[Inst] = []
        step = self.members.ranges.of(self.address).step * self.unit
        for level, shape in enumerate(path.levels):
            operands = [self._index(piece, path, level), context.u32(shape.count)]
            tests.append(context.once(Op.ULessThan, context.bool, [operand for operand in operands]))
        if not path.levels or any([step % shape.stride for shape in path.levels]):
            rest = self._rest(piece, path, len(path.levels))
            if constant_bits(rest) is None or not tests:
                tests.append(context.once(Op.IEqual, context.bool, [rest, context.u32(0)]))
        result = tests[0]
        for test in tests[1:]:
            result = context.once(Op.LogicalAnd, context.bool, [result, test])
        return result


def _factor(value: llvm.Instruction) -> int:
    """The constant that an instruction multiplies by, or 0."""
    if value.opcode != llvm.MUL and value.opcode != llvm.SHL:
        return 0
    right = value.operands[1]
    if not isinstance(right, llvm.Integer):
        return 0
    return right.value if value.opcode == llvm.MUL else 1 << (right.value & 31)
