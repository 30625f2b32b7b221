"""Where an access chain leads: to which byte, and whether into one resource for all lanes."""

from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import part_type, width_of


def address_of(code: Emitter, type: Inst, indices: list[Inst]) -> Inst:
    """From the start of `type`, whose matrices are stored by columns."""
    address, matrix_stride = code.u32(0), None
    for index in indices:
        member = constant_bits(index) or 0
        if type.op == Op.TypeStruct:
            address = code.add(address, type.decoration(Decoration.Offset, member) or 0)
            matrix_stride = type.decoration(Decoration.MatrixStride, member)
        else:
            stride = matrix_stride if type.op == Op.TypeMatrix else type.decoration(Decoration.ArrayStride)
            address = code.sum(address, code.times(code.convert(code.uint, index), stride or width_of(type) // 8))
        type = part_type(type, member)
    return address


def is_nonuniform(value: Inst) -> bool:
    """Of a pointer into a resource, or of a loaded one."""
    while value.op != Op.Variable and value.op != Op.FunctionParameter:
        parts = [value, *[part for part in value.operands[1:] if isinstance(part, Inst)]]
        if any(part.decoration(Decoration.NonUniform) is not None for part in parts):
            return True
        value = value.ref(0)
    return False
