"""The `glsl-bitcasts` pass. GLSL changes the number of components only between one wide scalar and unsigned parts.

    dvec2(uvec4 w)    ->    dvec2(packDouble2x32(w.xy), packDouble2x32(w.zw))

spirv-cross prints any other such bitcast as no conversion at all.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL
from shaderpipe.ir.types import length_of, scalar_of, width_of

_SEEN: Final = OpSet([Op.Bitcast])


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule, _SEEN)


def _rule(code: Emitter, inst: Inst) -> Inst | None:
    value, type = inst.ref(0), inst.result_type
    before, after = width_of(value.result_type), width_of(type)
    if before == after or not before or not after:
        return None
    parts = [code.component(value, at) for at in range(length_of(value.result_type))]
    if before > after:
        pieces = [_split(code, part, after) for part in parts]
        scalars = [code.component(piece, at) for piece in pieces for at in range(before // after)]
        return _retyped(code, type, code.gather(scalars))
    count = after // before
    groups = [code.gather(parts[at : at + count]) for at in range(0, len(parts), count)]
    return code.gather([_joined(code, group, scalar_of(type)) for group in groups])


def _retyped(code: Emitter, type: Inst, value: Inst) -> Inst:
    """Unlike `Emitter.bitcast`, it does not merge with a bitcast before it."""
    return value if value.type is type else code.emit(Op.Bitcast, type, [value])


def _unsigned(code: Emitter, width: int, count: int = 1) -> Inst:
    return code.vector(code.module.int_type(width), count)


def _split(code: Emitter, scalar: Inst, width: int) -> Inst:
    whole = width_of(scalar.result_type)
    pieces = _unsigned(code, width, whole // width)
    if scalar.result_type.op == Op.TypeFloat and (whole, width) == (64, 32):
        return code.glsl(GLSL.UnpackDouble2x32, pieces, [scalar])
    return _retyped(code, pieces, _retyped(code, _unsigned(code, whole), scalar))


def _joined(code: Emitter, vector: Inst, type: Inst) -> Inst:
    width, whole = width_of(vector.result_type), width_of(type)
    pieces = _retyped(code, _unsigned(code, width, whole // width), vector)
    if type.op == Op.TypeFloat and (whole, width) == (64, 32):
        return code.glsl(GLSL.PackDouble2x32, type, [pieces])
    return _retyped(code, type, _retyped(code, _unsigned(code, whole), pieces))
