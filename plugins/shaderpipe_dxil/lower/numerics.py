"""Direct3D's results where Vulkan leaves them to the device: for `precise`, and for all under `numerics = "exact"`.

The rules are those of the Direct3D 11.3 specification, sections 3.1, 3.2.2 and 22.10 to 22.17. Special values are
told and made by their bits, which no driver's float optimizations can touch.
"""

from __future__ import annotations

import math
from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import GLSL, ExecutionMode, Op
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.resources import Resource
from shaderpipe_dxil.program.resources import ACCELERATION_STRUCTURE, SAMPLER, TYPED_BUFFER

_SIGN: Final = 0x8000_0000
_INFINITY: Final = 0x7F80_0000
_NAN: Final = 0x7FC0_0000
_ONE: Final = 0x3F80_0000
_HALF_PI: Final = 0x3FC9_0FDB
_LEAST_NORMAL: Final = 0x0080_0000
# What turns a half's exponent into a float's, in a float's place.
_REBIAS: Final = (127 - 15) << 23
_ITSELF: Final = (_SIGN | _INFINITY, _SIGN, 0, _INFINITY)
# The results for minus infinity, -0, +0 and infinity.
_LIMITS: Final[dict[int, tuple[int, int, int, int]]] = {
    GLSL.Cos: (_NAN, _ONE, _ONE, _NAN),
    GLSL.Sin: (_NAN, _SIGN, 0, _NAN),
    GLSL.Tan: (_NAN, _SIGN, 0, _NAN),
    GLSL.Acos: (_NAN, _HALF_PI, _HALF_PI, _NAN),
    GLSL.Asin: (_NAN, _SIGN, 0, _NAN),
    GLSL.Atan: (_SIGN | _HALF_PI, _SIGN, 0, _HALF_PI),
    GLSL.Cosh: (_INFINITY, _ONE, _ONE, _INFINITY),
    GLSL.Sinh: _ITSELF,
    GLSL.Tanh: (_SIGN | _ONE, _SIGN, 0, _ONE),
    GLSL.Exp2: (0, _ONE, _ONE, _INFINITY),
    GLSL.Fract: (_NAN, 0, 0, _NAN),
    GLSL.Log2: (_NAN, _SIGN | _INFINITY, _SIGN | _INFINITY, _INFINITY),
    GLSL.Sqrt: (_NAN, _SIGN, 0, _INFINITY),
    GLSL.InverseSqrt: (_NAN, _SIGN | _INFINITY, _INFINITY, 0),
    GLSL.RoundEven: _ITSELF,
    GLSL.Floor: _ITSELF,
    GLSL.Ceil: _ITSELF,
    GLSL.Trunc: _ITSELF,
}
# From here on a float's tanh is 1, and a device's quotient of exponentials may be NaN.
_TANH_SATURATES: Final = 10.0


def is_exact(context: Context, instruction: llvm.Instruction) -> bool:
    return context.exact_numerics or instruction in context.survey.precise


def preserve(context: Context, type: llvm.Type) -> None:
    """Note that a precise instruction has a value of this type."""
    scalar = type.element if type.kind == llvm.VECTOR else type
    if scalar.kind == llvm.FLOATING:
        context.precise_widths.add(width_of(context.type(scalar)))


def finish_numerics(context: Context, resources: list[Resource]) -> None:
    """Ask the device for what no instruction can say."""
    function = context.entry.function
    if context.exact_numerics:
        for resource in resources:
            if resource.shape != SAMPLER and resource.shape != ACCELERATION_STRUCTURE:
                context.features.append(
                    "robustImageAccess2" if resource.shape < TYPED_BUFFER else "robustBufferAccess2"
                )
        context.precise_widths.update([type.literal(0) for type in context.module.globals if type.op == Op.TypeFloat])
    for width in sorted(context.precise_widths):
        # NoContraction alone lets a driver assume that no value is NaN or infinite, and that zeros have no sign.
        function.add_mode(ExecutionMode.SignedZeroInfNanPreserve, width)
        if context.exact_numerics:
            function.add_mode(ExecutionMode.RoundingModeRTE, width)


def _float(emitter: Emitter, type: Inst, value: float) -> Inst:
    return emitter.splat(type, constant_bits(emitter.module.float_constant(scalar_of(type), value)) or 0)


def _below(emitter: Emitter, word: Inst, limit: int) -> Inst:
    return emitter.test(Op.ULessThan, word, emitter.u32(limit))


def _start(context: Context, name: str, returns: Inst, takes: Inst) -> Emitter:
    emitter = start_function(context.module, name, returns, [takes])
    context.helpers[name] = emitter.function
    return emitter


def has_limits(op: int) -> bool:
    return op in _LIMITS


def elementary(context: Context, name: str, op: int, value: Inst) -> Inst:
    """A function of one float, which Vulkan defines only for finite values inside its domain."""
    width = width_of(value.result_type)
    name = f"exact_{name.lower()}" + ("_half" if width == 16 and op == GLSL.Fract else "")
    if name not in context.helpers:
        emitter = _start(context, name, context.float, context.float)
        flushes = context.shader.attributes.get("fp32-denorm-mode") != "preserve"
        argument = emitter.function.parameters[0]
        result = _at_limits(emitter, op, argument, _inside_range(emitter, op, argument, width), flushes)
        finish(emitter.block, result)
    result = context.call(context.helpers[name], [context.convert(context.float, value)])
    return result if width == 32 else context.rounded(Op.FConvert, value.result_type, [result])


def _inside_range(emitter: Emitter, op: int, value: Inst, width: int) -> Inst:
    real = emitter.float
    if op == GLSL.Tanh:
        value = _clamped(emitter, value, _TANH_SATURATES)
    result = emitter.glsl(op, real, [value])
    if op == GLSL.Fract:
        # A tiny negative number's fraction rounds to 1.
        return emitter.glsl(GLSL.FMin, real, [result, _float(emitter, real, 1 - 2.0 ** (-11 if width == 16 else -24))])
    return _clamped(emitter, result, 1.0) if op in (GLSL.Sin, GLSL.Cos, GLSL.Tanh) else result


def _clamped(emitter: Emitter, value: Inst, limit: float) -> Inst:
    real = emitter.float
    return emitter.glsl(GLSL.FClamp, real, [value, _float(emitter, real, -limit), _float(emitter, real, limit)])


def _at_limits(emitter: Emitter, op: int, value: Inst, computed: Inst, flushes: bool) -> Inst:
    bits, result, limits = emitter.bitcast(emitter.uint, value), emitter.bitcast(emitter.uint, computed), _LIMITS[op]
    size, positive = emitter.mask(bits, _SIGN - 1), _below(emitter, bits, _SIGN)
    if limits == _ITSELF:
        result = emitter.binary(Op.BitwiseOr, result, emitter.mask(bits, _SIGN))
    elif op in (GLSL.Log2, GLSL.Sqrt, GLSL.InverseSqrt):
        result = emitter.select(positive, result, emitter.u32(_NAN))
    elif op in (GLSL.Asin, GLSL.Acos):
        result = emitter.select(_below(emitter, size, _ONE + 1), result, emitter.u32(_NAN))
    at_zero, at_infinity = (
        _by_sign(emitter, positive, limits[2], limits[1]),
        _by_sign(emitter, positive, limits[3], limits[0]),
    )
    result = emitter.select(_below(emitter, size, _LEAST_NORMAL if flushes else 1), at_zero, result)
    result = emitter.select(_below(emitter, size, _INFINITY), result, at_infinity)
    result = emitter.select(_below(emitter, size, _INFINITY + 1), result, emitter.u32(_NAN))
    return emitter.bitcast(emitter.float, result)


def _by_sign(emitter: Emitter, positive: Inst, then: int, otherwise: int) -> Inst:
    return (
        emitter.u32(then) if then == otherwise else emitter.select(positive, emitter.u32(then), emitter.u32(otherwise))
    )


def to_integer(context: Context, value: Inst, type: Inst, width: int, signed: bool) -> Inst:
    """NaN gives 0, and a value outside the range of `width` bits gives its nearest end."""
    if width_of(value.result_type) == 16:
        value = context.convert(context.vector(context.float, length_of(type)), value)
    real, end = value.result_type, 1 << (width - int(signed))
    low, high = _float(context, real, -math.ldexp(1, width - 1) if signed else 0.0), _float(context, real, float(end))
    inside = context.binary(
        Op.LogicalAnd, context.test(Op.FOrdGreaterThan, value, low), context.test(Op.FOrdLessThan, value, high)
    )
    safe = context.select(inside, value, context.splat(real, 0))
    result = context.emit(Op.ConvertFToS if signed else Op.ConvertFToU, type, [safe])
    if signed:
        result = context.select(context.test(Op.FOrdLessThanEqual, value, low), context.splat(type, -end), result)
    return context.select(context.test(Op.FOrdGreaterThanEqual, value, high), context.splat(type, end - 1), result)


def half_bits(context: Context, value: Inst) -> Inst:
    """A float as a half in a word. It rounds toward zero, so a finite value stays finite, and keeps denormals."""
    if "exact_f32tof16" not in context.helpers:
        emitter = _start(context, "exact_f32tof16", context.uint, context.float)
        word = emitter.uint
        bits = emitter.bitcast(word, emitter.function.parameters[0])
        size = emitter.mask(bits, _SIGN - 1)
        rebiased = emitter.shift_down(emitter.binary(Op.ISub, size, emitter.u32(_REBIAS)), 13)
        normal = emitter.glsl(GLSL.UMin, word, [rebiased, emitter.u32(0x7BFF)])
        digits = emitter.binary(Op.BitwiseOr, emitter.mask(bits, _LEAST_NORMAL - 1), emitter.u32(_LEAST_NORMAL))
        places = emitter.binary(Op.ISub, emitter.u32(126), emitter.shift_down(size, 23))
        places = emitter.glsl(GLSL.UMin, word, [places, emitter.u32(31)])
        denormal = emitter.binary(Op.ShiftRightLogical, digits, places)
        result = emitter.select(_below(emitter, size, _REBIAS + _LEAST_NORMAL), denormal, normal)
        result = emitter.select(_below(emitter, size, _INFINITY), result, emitter.u32(0x7C00))
        result = emitter.select(_below(emitter, size, _INFINITY + 1), result, emitter.u32(0x7E00))
        finish(emitter.block, emitter.binary(Op.BitwiseOr, result, emitter.mask(emitter.shift_down(bits, 16), 0x8000)))
    return context.call(context.helpers["exact_f32tof16"], [value])


def from_half_bits(context: Context, word: Inst) -> Inst:
    """The half in a word's low bits, as a float. A device may flush its denormals."""
    if "exact_f16tof32" not in context.helpers:
        emitter = _start(context, "exact_f16tof32", context.float, context.uint)
        half, real = emitter.function.parameters[0], emitter.float
        size = emitter.mask(half, 0x7FFF)
        moved = emitter.times(size, 1 << 13)
        scaled = emitter.binary(Op.FMul, emitter.emit(Op.ConvertUToF, real, [size]), _float(emitter, real, 2.0**-24))
        result = emitter.add(moved, _REBIAS)
        result = emitter.select(_below(emitter, size, 0x0400), emitter.bitcast(emitter.uint, scaled), result)
        result = emitter.select(_below(emitter, size, 0x7C00), result, emitter.add(moved, 2 * _REBIAS))
        sign = emitter.times(emitter.mask(half, 0x8000), 1 << 16)
        finish(emitter.block, emitter.bitcast(real, emitter.binary(Op.BitwiseOr, result, sign)))
    return context.call(context.helpers["exact_f16tof32"], [word])


def to_half(context: Context, value: Inst, type: Inst) -> Inst:
    """Floats or doubles as halves, by the rule of `half_bits`."""
    pair, parts = context.vector(scalar_of(type), 2), [context.component(value, at) for at in range(length_of(type))]
    words = [half_bits(context, _float_toward_zero(context, part)) for part in parts]
    return context.gather([context.component(context.bitcast(pair, word), 0) for word in words])


def _float_toward_zero(context: Context, value: Inst) -> Inst:
    double = value.result_type
    if double is context.float:
        return value
    nearest = context.rounded(Op.FConvert, context.float, [value])
    sizes = [context.glsl(GLSL.FAbs, double, [each]) for each in (context.convert(double, nearest), value)]
    bits, grew = context.bitcast(context.uint, nearest), context.test(Op.FOrdGreaterThan, sizes[0], sizes[1])
    return context.bitcast(context.float, context.select(grew, context.add(bits, -1), bits))
