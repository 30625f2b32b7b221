"""The `glsl-expansions` pass: functions that the version lacks, spelled out.

    fma(a, b, c)    ->    a * b + c          bitfieldExtract(x, 8, 4)    ->    x >> 8 & 15          ddx    ->    dFdx

Direct3D lets a device take a coarse derivative from either row of the quad, and dFdx is always one of those.
"""

from collections.abc import Callable
from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.emitter import ALL_ONES, Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, Decoration, ImageOperands
from shaderpipe.ir.types import length_of, width_of
from shaderpipe_cross.glsl.dialect import NEVER, Shader

_COARSE: Final[dict[int, int]] = {Op.DPdxCoarse: Op.DPdx, Op.DPdyCoarse: Op.DPdy, Op.FwidthCoarse: Op.Fwidth}
_SHIFTS: Final = (Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic)
_OFFSET_AND_SAMPLE: Final = ImageOperands.ConstOffset | ImageOperands.Sample
# Alternate bits, pairs, nibbles, bytes and halves.
_MASKS: Final = {1: 0x5555_5555, 2: 0x3333_3333, 4: 0x0F0F_0F0F, 8: 0x00FF_00FF, 16: 0x0000_FFFF}


def run(job: Job, _: None) -> None:
    dialect = Shader(job).dialect

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        is_function = inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450"
        if inst.op in _COARSE and not dialect.since(450, NEVER):
            inst.op = _COARSE[inst.op]
        elif inst.op in _SHIFTS and width_of(inst.ref(1).result_type) == 64:
            # Mesa takes no 64-bit count.
            inst.operands[1] = code.convert(code.vector(code.uint, length_of(inst.result_type)), inst.ref(1))
        elif inst.op in (Op.ImageFetch, Op.ImageSparseFetch) and inst.operands[2:3] == [_OFFSET_AND_SAMPLE]:
            _add_offset(code, inst)
        elif is_function and inst.literal(1) == GLSL.Fma:
            if not dialect.since(400, 320) and inst.decoration(Decoration.NoContraction) is None:
                return code.binary(Op.FAdd, code.binary(Op.FMul, inst.ref(2), inst.ref(3)), inst.ref(4))
        elif not dialect.since(400, 310):
            expand = _FUNCTIONS.get(inst.literal(1)) if is_function else _OPERATIONS.get(inst.op)
            if expand is not None and width_of(inst.result_type) == 32:
                count = length_of(inst.result_type)
                given = [inst.ref(at) for at in range(2 * is_function, len(inst.operands))]
                lanes = [[code.bitcast(code.uint, code.component(each, at)) for each in given] for at in range(count)]
                return code.bitcast(inst.result_type, code.gather([expand(code, *lane) for lane in lanes]))
        return None

    rewrite(job.module, rule, _SEEN)


def _add_offset(code: Emitter, fetch: Inst) -> None:
    """texelFetchOffset takes no sample."""
    place = [code.component(fetch.ref(1), at) for at in range(length_of(fetch.ref(1).result_type))]
    for at in range(2):
        step = code.bitcast(place[at].result_type, code.component(fetch.ref(3), at))
        place[at] = code.binary(Op.IAdd, place[at], step)
    fetch.operands[1:4] = [code.gather(place), ImageOperands.Sample]


def _low_bits(code: Emitter, count: Inst) -> Inst:
    """A shift by 32 is undefined."""
    if (known := constant_bits(count)) is not None:
        return code.u32((1 << min(known, 32)) - 1)
    below = code.add(code.binary(Op.ShiftLeftLogical, code.u32(1), code.mask(count, 31)), -1)
    return code.select(code.test(Op.ULessThan, count, code.u32(32)), below, code.u32(ALL_ONES))


def _extract(code: Emitter, value: Inst, offset: Inst, count: Inst) -> Inst:
    moved = code.binary(Op.ShiftRightLogical, value, code.mask(offset, 31))
    return code.binary(Op.BitwiseAnd, moved, _low_bits(code, count))


def _extract_signed(code: Emitter, value: Inst, offset: Inst, count: Inst) -> Inst:
    mask = _low_bits(code, count)
    sign = code.binary(Op.BitwiseXor, mask, code.shift_down(mask, 1))
    return code.binary(Op.ISub, code.binary(Op.BitwiseXor, _extract(code, value, offset, count), sign), sign)


def _insert(code: Emitter, base: Inst, value: Inst, offset: Inst, count: Inst) -> Inst:
    places = code.mask(offset, 31)
    mask = code.binary(Op.ShiftLeftLogical, _low_bits(code, count), places)
    changes = code.binary(Op.BitwiseXor, base, code.binary(Op.ShiftLeftLogical, value, places))
    return code.binary(Op.BitwiseXor, base, code.binary(Op.BitwiseAnd, changes, mask))


def _count(code: Emitter, value: Inst) -> Inst:
    for step, mask in _MASKS.items():
        value = code.sum(code.mask(value, mask), code.mask(code.shift_down(value, step), mask))
    return value


def _reverse(code: Emitter, value: Inst) -> Inst:
    for step, mask in _MASKS.items():
        value = code.sum(code.times(code.mask(value, mask), 1 << step), code.mask(code.shift_down(value, step), mask))
    return value


def _highest(code: Emitter, value: Inst) -> Inst:
    for step in _MASKS:
        value = code.binary(Op.BitwiseOr, value, code.shift_down(value, step))
    return code.add(_count(code, value), -1)


def _highest_signed(code: Emitter, value: Inst) -> Inst:
    return _highest(code, code.binary(Op.BitwiseXor, value, code.times(code.shift_down(value, 31), ALL_ONES)))


def _lowest(code: Emitter, value: Inst) -> Inst:
    return _highest(code, code.binary(Op.BitwiseAnd, value, code.binary(Op.ISub, code.u32(0), value)))


_OPERATIONS: Final[dict[int, Callable[..., Inst]]] = {
    Op.BitFieldUExtract: _extract,
    Op.BitFieldSExtract: _extract_signed,
    Op.BitFieldInsert: _insert,
    Op.BitCount: _count,
    Op.BitReverse: _reverse,
}
_FUNCTIONS: Final[dict[int, Callable[..., Inst]]] = {
    GLSL.FindUMsb: _highest,
    GLSL.FindSMsb: _highest_signed,
    GLSL.FindILsb: _lowest,
}
_SEEN: Final = OpSet([*_COARSE, *_SHIFTS, Op.ImageFetch, Op.ImageSparseFetch, Op.ExtInst, *_OPERATIONS])
