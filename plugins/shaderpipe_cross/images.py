"""The operands of instructions on images."""

from typing import Final

from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import ImageOperands

# In the order of an instruction's operands.
_EXTRAS: Final = ("Bias", "Lod", "Grad", "ConstOffset", "Offset", "ConstOffsets", "Sample", "MinLod")


def image_of(inst: Inst) -> Inst:
    """The type of the image that it works on."""
    type = inst.ref(0).result_type
    return type.ref(0) if type.op == Op.TypeSampledImage else type


def extras_of(inst: Inst) -> dict[str, list[Inst]]:
    """The optional operands, by name."""
    at = next((at for at, operand in enumerate(inst.operands) if isinstance(operand, int)), None)
    found: dict[str, list[Inst]] = {}
    if at is not None:
        mask = inst.literal(at)
        for name in _EXTRAS:
            if mask & getattr(ImageOperands, name):
                count = 2 if name == "Grad" else 1
                found[name], at = [inst.ref(at + 1 + step) for step in range(count)], at + count
    return found


def is_level_zero(inst: Inst) -> bool:
    return [constant_bits(level) for level in extras_of(inst).get("Lod", ())] == [0]
