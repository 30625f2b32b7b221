"""A builder that folds as it goes, so that scalar code does not turn into needless instructions."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.builder import Builder
from shaderpipe.ir.core import Block, Function, Inst, Operand, key_of
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import Decoration, Op
from shaderpipe.ir.types import length_of, scalar_of, width_of

__all__ = ["ALL_ONES", "Emitter", "finish", "start_function"]

ALL_ONES: Final = 0xFFFFFFFF


class Emitter(Builder):
    def __init__(self, module: Module, function: Function, block: Block) -> None:
        super().__init__(module, function, block)
        self.bool = module.bool_type()
        self.uint = module.int_type()
        self.float = module.float_type()
        # Results that may be used again within the block.
        self.known: dict[tuple[object, ...], Inst] = {}

    def enter(self, block: Block) -> None:
        self.block = block
        self.known = {}

    def u32(self, value: int) -> Inst:
        return self.module.constant(self.uint, value)

    def vector(self, scalar: Inst, count: int) -> Inst:
        return self.module.vector_type(scalar, count)

    def splat(self, type: Inst, bits: int) -> Inst:
        """A constant scalar, or a vector of them."""
        scalar = self.module.constant(scalar_of(type), bits)
        return self.module.composite(type, [scalar] * type.literal(1)) if type.op == Op.TypeVector else scalar

    def once(self, op: int, type: Inst, operands: list[Operand]) -> Inst:
        """An instruction whose result depends on its operands alone, and so is needed once in a block."""
        key = key_of(op, type, operands)
        inst = self.known.get(key)
        if inst is None:
            inst = self.known[key] = self.emit(op, type, operands)
        return inst

    def binary(self, op: int, left: Inst, right: Inst) -> Inst:
        return self.emit(op, left.type, [left, right])

    def exact(self, op: int, left: Inst, right: Inst) -> Inst:
        """A float operation that the driver may neither fuse nor reorder."""
        return self.rounded(op, left.result_type, [left, right])

    def rounded(self, op: int, type: Inst, operands: list[Operand]) -> Inst:
        """Its rounding must happen: drivers otherwise drop even a narrowing that a widening follows."""
        result = self.emit(op, type, operands)
        result.decorate(Decoration.NoContraction)
        return result

    def test(self, op: int, left: Inst, right: Inst) -> Inst:
        return self.emit(op, self.vector(self.bool, length_of(left.result_type)), [left, right])

    def negate(self, condition: Inst) -> Inst:
        return self.emit(Op.LogicalNot, condition.type, [condition])

    def chain(self, pointee: Inst, base: Inst, indices: list[Inst]) -> Inst:
        if not indices:
            return base
        type = self.module.pointer_type(base.result_type.literal(0), pointee)
        return self.once(Op.AccessChain, type, [base, indices[0]] if len(indices) == 1 else [base, *indices])

    def load_fixed(self, pointer: Inst) -> Inst:
        """Load from memory that never changes."""
        return self.once(Op.Load, pointer.result_type.ref(1), [pointer])

    def add(self, value: Inst, amount: int) -> Inst:
        """32-bit arithmetic on an address, as are `sum`, `times`, `mask` and `shift_down`."""
        bits = constant_bits(value)
        if bits is not None:
            return self.u32((bits + amount) & ALL_ONES)
        return self.once(Op.IAdd, self.uint, [value, self.u32(amount & ALL_ONES)]) if amount else value

    def sum(self, left: Inst, right: Inst) -> Inst:
        left_bits, right_bits = constant_bits(left), constant_bits(right)
        if right_bits is not None:
            return self.add(left, right_bits)
        return self.once(Op.IAdd, self.uint, [left, right]) if left_bits is None else self.add(right, left_bits)

    def times(self, value: Inst, factor: int) -> Inst:
        bits = constant_bits(value)
        if bits is not None:
            return self.u32(bits * factor & ALL_ONES)
        return value if factor == 1 else self.once(Op.IMul, self.uint, [value, self.u32(factor)])

    def mask(self, value: Inst, mask: int) -> Inst:
        bits = constant_bits(value)
        return self.once(Op.BitwiseAnd, self.uint, [value, self.u32(mask)]) if bits is None else self.u32(bits & mask)

    def shift_down(self, value: Inst, count: int) -> Inst:
        bits = constant_bits(value)
        if bits is not None:
            return self.u32(bits >> count)
        return self.once(Op.ShiftRightLogical, self.uint, [value, self.u32(count)]) if count else value

    def bitcast(self, type: Inst, value: Inst) -> Inst:
        if value.op == Op.Bitcast:
            value = value.ref(0)
        if value.type is type:
            return value
        bits = constant_bits(value)
        if bits is not None and type.op != Op.TypeVector:
            return self.module.constant(type, bits)
        return self.once(Op.Bitcast, type, [value])

    def convert(self, type: Inst, value: Inst, signed: bool = False) -> Inst:
        """Change the width of floats or of integers, or reinterpret bits of one width."""
        source = value.result_type
        if source is type:
            return value
        if width_of(source) == width_of(type):
            return self.bitcast(type, value)
        if scalar_of(source).op == Op.TypeFloat and scalar_of(type).op == Op.TypeFloat:
            return self.emit(Op.FConvert, type, [value])
        count = length_of(type)
        integer = self.bitcast(self.vector(self.module.int_type(width_of(source)), count), value)
        resized = self.vector(self.module.int_type(width_of(type)), count)
        bits = constant_bits(integer)
        if bits is not None and not signed:
            return self.bitcast(type, self.module.constant(resized, bits))
        return self.bitcast(type, self.emit(Op.SConvert if signed else Op.UConvert, resized, [integer]))

    def component(self, vector: Inst, index: int) -> Inst:
        """A scalar stands for a vector of one."""
        type = vector.result_type
        if type.op != Op.TypeVector:
            return vector
        if vector.op in (Op.ConstantComposite, Op.CompositeConstruct) and len(vector.operands) == type.literal(1):
            return vector.ref(index)
        return self.once(Op.CompositeExtract, type.ref(0), [vector, index])

    def gather(self, parts: list[Inst]) -> Inst:
        """Scalars of one type as a vector. One scalar stays as it is."""
        first = parts[0]
        if len(parts) == 1:
            return first
        type = self.vector(first.result_type, len(parts))
        if all(constant_bits(part) is not None for part in parts):
            return self.module.composite(type, parts)
        if first.op == Op.CompositeExtract and first.ref(0).result_type.op == Op.TypeVector:
            source = first.ref(0)
            if all(part.op == Op.CompositeExtract and part.operands[0] is source for part in parts):
                order = [part.literal(1) for part in parts]
                if source.type is type and all(order[at] == at for at in range(len(parts))):
                    return source
                return self.once(Op.VectorShuffle, type, [source, source, *order])
        return self.once(Op.CompositeConstruct, type, [part for part in parts])

    def gather_as(self, scalar: Inst, parts: list[Inst], signed: bool = False) -> Inst:
        """A vector of `scalar`, converted once rather than part by part."""
        if all(constant_bits(part) is not None or part.op == Op.Bitcast for part in parts):
            return self.gather([self.convert(scalar, part, signed) for part in parts])
        return self.convert(self.vector(scalar, len(parts)), self.gather(parts), signed)

    def halves(self, value: Inst) -> list[Inst]:
        """The low and the high word of a 64-bit scalar."""
        words = self.bitcast(self.vector(self.uint, 2), value)
        return [self.component(words, 0), self.component(words, 1)]

    def call(self, function: Function, arguments: list[Inst]) -> Inst:
        return self.emit(Op.FunctionCall, function.type, [function, *arguments])


def start_function(module: Module, name: str, returns: Inst | None, parameters: list[Inst]) -> Emitter:
    """An emitter at the first block of a new function."""
    function = module.add_function(name, returns, parameters)
    return Emitter(module, function, function.add_block())


def finish(block: Block, result: Inst | None = None) -> None:
    block.terminator = Inst(Op.Return, None, []) if result is None else Inst(Op.ReturnValue, None, [result])
