"""Questions about types."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import Op

__all__ = ["is_signed", "length_of", "scalar_of", "width_of"]


def scalar_of(type: Inst) -> Inst:
    return type.ref(0) if type.op == Op.TypeVector else type


def width_of(type: Inst) -> int:
    scalar = scalar_of(type)
    return 1 if scalar.op == Op.TypeBool else scalar.literal(0)


def length_of(type: Inst) -> int:
    return type.literal(1) if type.op == Op.TypeVector else 1


def is_signed(type: Inst) -> bool:
    scalar = scalar_of(type)
    return scalar.op == Op.TypeInt and scalar.literal(1) == 1
