"""The `msl-products` pass.

    precise a * b    ->    spvFMul(a, b), with the sign of a ^ b

spirv-cross keeps a product from being fused by writing it as fma(a, b, 0), which turns -0 into 0.
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import length_of, width_of


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule)


def _rule(code: Emitter, inst: Inst) -> Inst | None:
    if inst.op != Op.FMul or inst.decoration(Decoration.NoContraction) is None:
        return None
    type, left, right = inst.result_type, inst.ref(0), inst.ref(1)
    bits = code.vector(code.module.int_type(width_of(type)), length_of(type))
    signs = code.binary(Op.BitwiseXor, code.bitcast(bits, left), code.bitcast(bits, right))
    sign = code.binary(Op.BitwiseAnd, signs, code.splat(bits, 1 << width_of(type) - 1))
    return code.bitcast(type, code.binary(Op.BitwiseOr, code.bitcast(bits, code.exact(Op.FMul, left, right)), sign))
