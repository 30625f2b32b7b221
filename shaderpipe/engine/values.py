"""How SSA values and constants are spelled in generated code."""

from __future__ import annotations

import math
from typing import NamedTuple

from shaderpipe.engine.layout import SCALARS, count_of, scalar_size
from shaderpipe.engine.runtime import UnsupportedError, signed, to_float
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.grammar import op_class, op_name
from shaderpipe.ir.types import part_type, scalar_of, width_of


class Mode(NamedTuple):
    checks: bool
    round_floats: bool
    # The byte that fills undefined values and fresh memory.
    undefined: int
    rough_sampling: bool


def as_tuple(parts: list[str]) -> str:
    return f"({''.join(part + ', ' for part in parts)})"


class Values:
    """Names are numbers, so no text from a shader reaches the generated code."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self._numbers: dict[Inst, int] = {}

    def number(self, inst: Inst) -> int:
        return self._numbers.setdefault(inst, len(self._numbers))

    def text(self, inst: Inst) -> str:
        if inst.op in (Op.ConstantComposite, Op.SpecConstantComposite):
            return as_tuple([self.text(inst.ref(at)) for at in range(len(inst.operands))])
        if inst.op in (Op.ConstantNull, Op.Undef):
            return self.filled(inst.result_type, self.mode.undefined if inst.op == Op.Undef else 0)
        bits = _bits(inst)
        if bits is not None:
            return _scalar(inst.result_type, bits)
        if op_class(inst.op) == "Constant-Creation":
            raise UnsupportedError(f"the CPU engine does not run {op_name(inst.op)}")
        return f"v{self.number(inst)}"

    def filled(self, type: Inst, byte: int) -> str:
        if type.op in SCALARS:
            return _scalar(type, int.from_bytes(bytes([byte]) * scalar_size(type), "little"))
        if type.op not in (Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct):
            return "None"
        return as_tuple([self.filled(part_type(type, at), byte) for at in range(count_of(type))])

    def component(self, inst: Inst, index: int) -> str:
        """One component of a vector; a scalar is its own."""
        if inst.result_type.op != Op.TypeVector:
            return self.text(inst)
        return self.text(inst.ref(index)) if inst.op == Op.ConstantComposite else f"{self.text(inst)}[{index}]"

    def components(self, inst: Inst) -> list[str]:
        return [self.component(inst, at) for at in range(count_of(inst.result_type))]


def comes_from_float(value: Inst) -> bool:
    """Whether a value is a float, or only the bits of one: that is how raw buffers are given floats."""
    while value.op in (Op.Bitcast, Op.CompositeExtract) and scalar_of(value.result_type).op != Op.TypeFloat:
        value = value.ref(0)
    if value.op == Op.CompositeConstruct:
        return all(comes_from_float(value.ref(at)) for at in range(len(value.operands)))
    return scalar_of(value.result_type).op == Op.TypeFloat


def quick_limit(width: int) -> int:
    """A bound that is safe for any sign. CPython compares integers of one 30-bit digit much faster than others."""
    return min(1 << width - 1, (1 << 30) - 1)


def as_signed(text: str, width: int) -> str:
    if text.isdigit():
        return f"({signed(int(text), width)})"
    return f"({text} if {text} < {quick_limit(width)} or {text} < {1 << width - 1} else {text} - {1 << width})"


def _bits(inst: Inst) -> int | None:
    plain = {Op.SpecConstant: Op.Constant, Op.SpecConstantTrue: Op.ConstantTrue, Op.SpecConstantFalse: Op.ConstantFalse}
    return constant_bits(Inst(plain[inst.op], inst.type, inst.operands) if inst.op in plain else inst)


def _scalar(type: Inst, bits: int) -> str:
    if type.op != Op.TypeFloat:
        return str(bool(bits) if type.op == Op.TypeBool else bits)
    value = to_float(bits, width_of(type))
    return f"to_float({bits}, {width_of(type)})" if math.isnan(value) else f"({value!r})"
