"""Writing one IR function in the language's types: operators, places and plain control flow."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shaderpipe.ir import Builder, Function, Inst, Op, constant_bits
from shaderpipe.ir.spv import GLSL
from shaderpipe_kernels.language.folding import largest_float_in
from shaderpipe_kernels.language.types import BOOL, F32, I32, RANGES, U32, Type
from shaderpipe_kernels.lowering.layout import Rule, Types

# For f32, i32, u32 and bool.
_OPERATORS = {
    "+": "FAdd IAdd IAdd",
    "-": "FSub ISub ISub",
    "*": "FMul IMul IMul",
    "/": "FDiv SDiv UDiv",
    "%": "- - UMod",
    "<": "FOrdLessThan SLessThan ULessThan",
    "<=": "FOrdLessThanEqual SLessThanEqual ULessThanEqual",
    ">": "FOrdGreaterThan SGreaterThan UGreaterThan",
    ">=": "FOrdGreaterThanEqual SGreaterThanEqual UGreaterThanEqual",
    "==": "FOrdEqual IEqual IEqual LogicalEqual",
    "!=": "- INotEqual INotEqual LogicalNotEqual",
    "&": "- BitwiseAnd BitwiseAnd LogicalAnd",
    "|": "- BitwiseOr BitwiseOr LogicalOr",
    "^": "- BitwiseXor BitwiseXor LogicalNotEqual",
    "<<": "- ShiftLeftLogical ShiftLeftLogical",
    ">>": "- ShiftRightArithmetic ShiftRightLogical",
    "neg": "FNegate SNegate SNegate",
    "~": "- Not Not",
    "!": "- - - LogicalNot",
}
_SCALARS = (F32, I32, U32, BOOL)
_CONSTANTS = (Op.Constant, Op.ConstantTrue, Op.ConstantFalse, Op.ConstantComposite, Op.ConstantNull)
_MAX_UNROLLED = 8
_NEGATIVE_ZERO = 1 << 31


class Value(NamedTuple):
    inst: Inst
    type: Type


class Place(NamedTuple):
    variable: Inst
    type: Type
    rule: Rule = ""
    indices: tuple[Inst, ...] = ()
    # Whether it lies inside its array, where that has to be tested.
    inside: Value | None = None

    def part(self, index: Inst, type: Type) -> Place:
        return self._replace(type=type, indices=(*self.indices, index))


class Code(Builder):
    def __init__(self, types: Types, function: Function) -> None:
        super().__init__(types.module, function, function.add_block())
        self.types = types

    def op(self, op: int, type: Type, *operands: Value | Inst | int) -> Value:
        plain = [each.inst if isinstance(each, Value) else each for each in operands]
        return Value(self.emit(op, self.types(type), [*plain]), type)

    def extended(self, op: int, type: Type, *operands: Value) -> Value:
        return Value(self.glsl(op, self.types(type), [each.inst for each in operands]), type)

    def number(self, value: float, type: Type = U32) -> Value:
        """A constant scalar, or a vector of copies."""
        module, scalar = self.module, self.types(type.scalar)
        inst = module.float_constant(scalar, value) if type.scalar == F32 else module.constant(scalar, int(value))
        return self.splat(Value(inst, type.scalar), type.lanes)

    def zero(self, type: Type) -> Value:
        return self.number(0, type) if type.lanes else Value(self.module.null(self.types(type)), type)

    def splat(self, value: Value, lanes: int) -> Value:
        return self.compose(Type("vector", value.type, lanes), [value] * lanes) if lanes > value.type.lanes else value

    def compose(self, type: Type, parts: list[Value]) -> Value:
        if [part.type for part in parts] == type.parts() and all(part.inst.op in _CONSTANTS for part in parts):
            return Value(self.module.composite(self.types(type), [part.inst for part in parts]), type)
        return self.op(Op.CompositeConstruct, type, *parts)

    def member(self, value: Value, position: int) -> Value:
        return self.op(Op.CompositeExtract, value.type.of or value.type.fields[position].type, value, position)

    def scalars(self, value: Value) -> list[Value]:
        parts = [self.member(value, position) for position in range(len(value.type.parts()))]
        return [scalar for part in parts for scalar in self.scalars(part)] if parts else [value]

    def assemble(self, type: Type, next_scalar: Callable[[Type], Value]) -> Value:
        parts = [self.assemble(part, next_scalar) for part in type.parts()]
        return self.compose(type, parts) if parts else next_scalar(type)

    def choose(self, test: Value, then: Value, otherwise: Value) -> Value:
        return self.op(Op.Select, then.type, self.splat(test, then.type.lanes), then, otherwise)

    def cast(self, value: Value, scalar: Type) -> Value:
        """The same bits; a bool is 0 or 1."""
        if BOOL in (value.type.scalar, scalar) or value.type.scalar == scalar:
            return self.convert(value, scalar)
        return self.op(Op.Bitcast, value.type.with_scalar(scalar), value)

    def convert(self, value: Value, scalar: Type) -> Value:
        source = value.type
        if source.scalar == scalar:
            return value
        target = source.with_scalar(scalar)
        if scalar == BOOL:
            return self.apply("!=", value, self.zero(source))
        if source.scalar == BOOL:
            return self.choose(value, self.number(1, target), self.zero(target))
        if scalar == F32:
            return self.op(Op.ConvertSToF if source.scalar == I32 else Op.ConvertUToF, target, value)
        if source.scalar != F32:
            bits = constant_bits(value.inst)
            return self.op(Op.Bitcast, target, value) if bits is None else self.number(bits, target)
        # Out of range, SPIR-V's conversion is undefined.
        low, high = self.number(RANGES[scalar][0], source), self.number(largest_float_in(scalar), source)
        clamped = self.extended(GLSL.FClamp, source, value, low, high)
        return self.op(Op.ConvertFToS if scalar == I32 else Op.ConvertFToU, target, clamped)

    def apply(self, op: str, *operands: Value) -> Value:
        """An operator on scalars or vectors of one size."""
        left, right, type = operands[0], operands[-1], operands[0].type
        if op == "+" and type == F32 and constant_bits(left.inst) == _NEGATIVE_ZERO:
            return right
        if op == "!=" and type.scalar == F32:
            # wgpu turns the unordered comparison into the ordered one, which is false for a NaN.
            return self.apply("!", self.apply("==", left, right))
        if op in ("&", "|") and type.scalar == BOOL and type.lanes > 1:
            # wgpu takes the logical operations only on scalars.
            return self.choose(left, right, left) if op == "&" else self.choose(left, left, right)
        if op == ">>>":
            return self.cast(self.apply(">>", self.cast(left, U32), right), type.scalar)
        if op in ("<<", ">>"):
            count = constant_bits(right.inst)
            right = self.cast(right, U32)
            masked = self.apply("&", right, self.number(31, right.type)) if count is None else self.number(count & 31)
            operands = left, masked
        if op in ("/", "%") and type.scalar != F32:
            operands = left, right = left, self._divisor(left, right)
        if op == "%" and type.scalar != U32:
            # Vulkan leaves the remainder of negative numbers undefined.
            quotient = self.op(Op.FDiv if type.scalar == F32 else Op.SDiv, type, left, right)
            whole = self.extended(GLSL.Trunc, type, quotient) if type.scalar == F32 else quotient
            return self.apply("-", left, self.apply("*", right, whole))
        opcode = getattr(Op, _OPERATORS[op].split()[_SCALARS.index(type.scalar)])
        return self.op(opcode, type.with_scalar(BOOL) if op in ("<", "<=", ">", ">=", "==", "!=") else type, *operands)

    def _divisor(self, dividend: Value, divisor: Value) -> Value:
        """1 in the place of a divisor that would make the result undefined, as in WGSL."""
        type = divisor.type
        if constant_bits(divisor.inst) not in (None, 0, 2**32 - 1):
            return divisor
        undefined = self.apply("==", divisor, self.zero(type))
        if type.scalar == I32:
            least = self.apply("==", dividend, self.number(RANGES[I32][0], type))
            undefined = self.apply(
                "|", undefined, self.apply("&", least, self.apply("==", divisor, self.number(-1, type)))
            )
        return self.choose(undefined, self.number(1, type), divisor)

    def local(self, type: Type, name: str = "", value: Value | None = None) -> Place:
        place = Place(self.module.add_local(self.function, self.types(type), name), type)
        if value is not None:
            self.write(place, value)
        return place

    def pointer(self, place: Place) -> Inst:
        if not place.indices:
            return place.variable
        return self.access(self.types(place.type, place.rule), place.variable, list(place.indices))

    def read(self, place: Place) -> Value:
        inside, type = place.inside, place.type
        if inside is not None:
            result = self.local(type, value=self.zero(type))
            with self.when(inside):
                self.write(result, self.read(place._replace(inside=None)))
            place = result
        elif self.types(type, place.rule) is not self.types(type):
            result = self.local(type)
            self._copy(place, result)
            place = result
        return Value(self.load(self.pointer(place)), type)

    def write(self, place: Place, value: Value) -> None:
        with self.when(place.inside):
            if self.types(place.type, place.rule) is self.types(place.type):
                self.store(self.pointer(place), value.inst)
            else:
                self._copy(self.local(place.type, value=value), place._replace(inside=None))

    def _copy(self, source: Place, target: Place) -> None:
        """Part by part: a type with a layout is not the same type as one without."""
        type = source.type
        if type.kind == "array" and type.count > _MAX_UNROLLED:
            with self.counting(self.number(0), self.number(type.count)) as index:
                self._copy(source.part(index.inst, type.element), target.part(index.inst, type.element))
        elif type.kind in ("array", "struct"):
            for position, part in enumerate(type.parts()):
                at = self.module.u32(position)
                self._copy(source.part(at, part), target.part(at, part))
        else:
            self.write(target, self.read(source))

    @contextlib.contextmanager
    def when(self, test: Value | None) -> Iterator[None]:
        if test is None:
            yield
            return
        then, after = self.function.add_block(), self.function.add_block()
        self.block.branch_if(test.inst, then, after)
        self.block = then
        yield
        self.block.branch(after)
        self.block = after

    @contextlib.contextmanager
    def counting(self, start: Value, end: Value, step: int = 1) -> Iterator[Value]:
        """A loop from `start` until its counter equals `end`."""
        before, header = self.block, self.function.add_block()
        body, after = self.function.add_block(), self.function.add_block()
        before.branch(header)
        self.block = header
        counter = Value(Inst(Op.Phi, start.inst.type, [start.inst, before]), start.type)
        header.phis.append(counter.inst)
        header.branch_if(self.apply("!=", counter, end).inst, body, after)
        self.block = body
        yield counter
        counter.inst.operands += [self.apply("+", counter, self.number(step, start.type)).inst, self.block]
        self.block.branch(header)
        self.block = after

    def finish(self) -> None:
        """End the last block, and drop those that nothing leads to."""
        if self.function.result_type.op == Op.TypeVoid:
            self.block.terminator = Inst(Op.Return, None, [])
        pending = self.function.blocks[:1]
        reached = set(pending)
        while pending:
            fresh = [block for block in pending.pop().successors() if block not in reached]
            reached.update(fresh)
            pending += fresh
        self.function.blocks = [block for block in self.function.blocks if block in reached]
