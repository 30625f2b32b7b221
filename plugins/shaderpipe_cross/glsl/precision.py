"""The `glsl-precision` pass, for ES.

    unpackHalf2x16(a).x * unpackHalf2x16(b).x    ->    at_highp(unpackHalf2x16(a)).x * at_highp(unpackHalf2x16(b)).x

An operation has the precision of its operands, and ES declares these results mediump or lowp. spirv-cross writes them
straight into the expressions that use them.
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Function, Inst, Op
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.variables import path_of

_FUNCTIONS = (
    GLSL.UnpackHalf2x16,
    GLSL.UnpackUnorm4x8,
    GLSL.UnpackSnorm4x8,
    GLSL.FindILsb,
    GLSL.FindSMsb,
    GLSL.FindUMsb,
)
_BUILT_INS = (BuiltIn.SampleId, BuiltIn.SamplePosition, BuiltIn.PointCoord)


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    identities: dict[Inst, Function] = {}

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if not _is_narrow(inst):
            return None
        type = inst.result_type
        if type not in identities:
            inside = start_function(shader.module, "at_highp", type, [type])
            finish(inside.block, inside.function.parameters[0])
            identities[type] = inside.function
        return code.call(identities[type], [code.emit(inst.op, type, inst.operands)])

    if shader.dialect.es:
        rewrite(shader.module, rule)


def _is_narrow(inst: Inst) -> bool:
    if inst.op == Op.ExtInst:
        return inst.ref(0).operands[0] == "GLSL.std.450" and inst.literal(1) in _FUNCTIONS
    if inst.op == Op.Load:
        return path_of(inst.ref(0))[0].decoration(Decoration.BuiltIn) in _BUILT_INS
    return inst.op == Op.BitCount
