"""Questions about types."""

from __future__ import annotations

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import Op

__all__ = ["is_signed", "length_of", "part_type", "scalar_of", "width_of"]


def scalar_of(type: Inst) -> Inst:
    """The component type of a vector or a matrix; any other type itself."""
    if type.op == Op.TypeMatrix:
        type = type.ref(0)
    return type.ref(0) if type.op == Op.TypeVector else type


def width_of(type: Inst) -> int:
    """The bits of each component: 1 for a bool, and 0 if the type is no scalar, vector or matrix."""
    scalar = scalar_of(type)
    if scalar.op == Op.TypeInt or scalar.op == Op.TypeFloat:
        return scalar.literal(0)
    return 1 if scalar.op == Op.TypeBool else 0


def part_type(type: Inst, index: int) -> Inst:
    """The type of a composite's member, element, column or component."""
    return type.ref(index if type.op == Op.TypeStruct else 0)


def length_of(type: Inst) -> int:
    return type.literal(1) if type.op == Op.TypeVector else 1


def is_signed(type: Inst) -> bool:
    scalar = scalar_of(type)
    return scalar.op == Op.TypeInt and scalar.literal(1) == 1
