"""The `msl-floats` pass.

    precise a * b    ->    spvFMul(a, b), with the sign of a ^ b
    tanh(half x)     ->    half(tanh(float(x)))

spirv-cross keeps a product from being fused by writing it as fma(a, b, 0), which turns -0 into 0. It takes some
functions from `fast` or `precise`, which have only float, and then treats the result as a half.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, Decoration
from shaderpipe.ir.types import length_of, width_of

_FLOAT_ONLY: Final = (GLSL.Sinh, GLSL.Cosh, GLSL.Tanh, GLSL.Atan2, GLSL.Normalize)
_SEEN: Final = OpSet([Op.ExtInst, Op.FMul])


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule, _SEEN)


def _rule(code: Emitter, inst: Inst) -> Inst | None:
    is_function = inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450"
    if is_function and inst.literal(1) in _FLOAT_ONLY and width_of(inst.result_type) == 16:
        wide = code.vector(code.float, length_of(inst.result_type))
        arguments = [code.convert(wide, inst.ref(at)) for at in range(2, len(inst.operands))]
        return code.convert(inst.result_type, code.glsl(inst.literal(1), wide, arguments))
    if inst.op != Op.FMul or inst.decoration(Decoration.NoContraction) is None:
        return None
    type, left, right = inst.result_type, inst.ref(0), inst.ref(1)
    bits = code.vector(code.module.int_type(width_of(type)), length_of(type))
    signs = code.binary(Op.BitwiseXor, code.bitcast(bits, left), code.bitcast(bits, right))
    sign = code.binary(Op.BitwiseAnd, signs, code.splat(bits, 1 << width_of(type) - 1))
    return code.bitcast(type, code.binary(Op.BitwiseOr, code.bitcast(bits, code.exact(Op.FMul, left, right)), sign))
