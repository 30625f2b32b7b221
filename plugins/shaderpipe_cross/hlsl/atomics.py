"""An atomic instruction as HLSL's statements."""

from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.types import width_of
from shaderpipe_cross.hlsl.own_text import RESULT, Arguments, OwnText, type_name

ATOMICS: Final[dict[int, str]] = {
    Op.AtomicIAdd: "Add",
    Op.AtomicAnd: "And",
    Op.AtomicOr: "Or",
    Op.AtomicXor: "Xor",
    Op.AtomicSMin: "Min",
    Op.AtomicSMax: "Max",
    Op.AtomicUMin: "Min",
    Op.AtomicUMax: "Max",
    Op.AtomicExchange: "Exchange",
    Op.AtomicCompareExchange: "CompareExchange",
}
SIGNED: Final = (Op.AtomicSMin, Op.AtomicSMax)


def interlocked(own: OwnText, code: Emitter, inst: Inst, arguments: Arguments, place: str, buffer: str = "") -> Inst:
    """`place` is the memory itself, or its address in a raw `buffer`, where the value's type gives the sign."""
    type, name = inst.result_type, f"Interlocked{ATOMICS[inst.op]}"
    if buffer:
        type = code.module.int_type(width_of(type), inst.op in SIGNED)
    operands = [inst.ref(5), inst.ref(4)] if inst.op == Op.AtomicCompareExchange else [inst.ref(3)]
    values = ", ".join(arguments.add(code.bitcast(type, operand)) for operand in operands)
    function = f"{buffer}.{name}{'64' * (width_of(type) == 64)}" if buffer else name
    statements = [f"{type_name(type)} {RESULT} = 0", f"{function}({place}, {values}, {RESULT})"]
    return code.bitcast(inst.result_type, own.effect(code, name, type, statements, arguments.values))
