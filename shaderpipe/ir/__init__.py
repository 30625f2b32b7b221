"""The IR. The names here, and the enumerations in `shaderpipe.ir.spv`, are public."""

from shaderpipe.ir.builder import Builder
from shaderpipe.ir.core import Block, Function, Inst, Operand
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.locations import Location, located
from shaderpipe.ir.module import EntryPoint, Module, constant_bits
from shaderpipe.ir.spv import Op

__all__ = [
    "Block",
    "Builder",
    "EntryPoint",
    "Function",
    "Inst",
    "Location",
    "Module",
    "Op",
    "Operand",
    "constant_bits",
    "located",
    "op_name",
]
