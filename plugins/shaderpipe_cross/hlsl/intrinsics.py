"""The `hlsl-intrinsics` pass.

    Bitcast(double, words)    ->    asdouble(words.x, words.y)
    NMin(a, b)                ->    min(a, b)

Instructions that spirv-cross refuses, or prints as something else, become the HLSL that means the same.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op, constant_bits, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, GroupOperation
from shaderpipe.ir.types import is_signed, length_of, scalar_of, width_of
from shaderpipe_cross.hlsl.own_text import RESULT, OwnText, own_text, type_name
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of

# HLSL's own pass over a NaN.
_WITHOUT_NAN_TESTS: Final[dict[int, int]] = {GLSL.NMin: GLSL.FMin, GLSL.NMax: GLSL.FMax, GLSL.NClamp: GLSL.FClamp}
_PREFIXES: Final[dict[int, str]] = {
    Op.GroupNonUniformBitwiseAnd: "BitAnd",
    Op.GroupNonUniformBitwiseOr: "BitOr",
    Op.GroupNonUniformBitwiseXor: "BitXor",
}
_INTERPOLATIONS: Final = (GLSL.InterpolateAtCentroid, GLSL.InterpolateAtSample, GLSL.InterpolateAtOffset)
_CENTROID: Final = "#define EvaluateAttributeAtCentroid EvaluateAttributeCentroid"
_FIRST_IN_BALLOT: Final = (
    "spA.x != 0 ? firstbitlow(spA.x) : spA.y != 0 ? 32 + firstbitlow(spA.y)"
    " : spA.z != 0 ? 64 + firstbitlow(spA.z) : 96 + firstbitlow(spA.w)"
)


def run(job: Job, _: None) -> None:
    own = own_text(job)
    rewrite(job.module, lambda code, inst: _rule(own, code, inst))
    rewrite(job.module, lambda code, inst: _type_literals(own, code, inst))
    drop_unused(job.module)


def _type_literals(own: OwnText, code: Emitter, inst: Inst) -> None:
    """spirv-cross prints a 16-bit integer as one of 32, which widens the arithmetic around it."""
    for at, value in enumerate(inst.operands):
        is_constant = isinstance(value, Inst) and value.op in (Op.Constant, Op.ConstantComposite, Op.ConstantNull)
        if isinstance(value, Inst) and is_constant and _is_short(value.result_type):
            type = value.result_type
            numbers = ", ".join(
                str(constant_bits(code.component(value, n) if value.operands else value) or 0)
                for n in range(length_of(type))
            )
            inst.operands[at] = code.load(own.constant(type, f"{type_name(type)}({numbers})"))


def _is_short(type: Inst) -> bool:
    return width_of(type) == 16 and scalar_of(type).op == Op.TypeInt


def _rule(own: OwnText, code: Emitter, inst: Inst) -> Inst | None:
    if inst.op == Op.Bitcast:
        return _bitcast(own, code, inst.result_type, inst.ref(0))
    if inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450":
        return _function(own, code, inst)
    if inst.op == Op.GroupNonUniformBallotFindLSB:
        return own.value(code, "FirstLane", inst.result_type, _FIRST_IN_BALLOT, [inst.ref(1)])
    if inst.op == Op.GroupNonUniformAllEqual and length_of(inst.ref(1).result_type) > 1:
        return own.in_place(code, "AllEqual", code.bool, "all(WaveActiveAllEqual(spA))", [inst.ref(1)])
    if inst.op in _PREFIXES and inst.literal(1) == GroupOperation.ExclusiveScan:
        prefix = f"WaveMultiPrefix{_PREFIXES[inst.op]}(spA, WaveActiveBallot(true))"
        return own.in_place(code, "Prefix", inst.result_type, prefix, [inst.ref(2)])
    if inst.op in (Op.BitFieldSExtract, Op.BitFieldUExtract) and is_signed(inst.result_type) != (
        inst.op == Op.BitFieldSExtract
    ):
        # spirv-cross's functions return the type of their own sign.
        type = code.vector(code.module.int_type(32, inst.op == Op.BitFieldSExtract), length_of(inst.result_type))
        field = code.emit(inst.op, type, [code.bitcast(type, inst.ref(0)), *inst.operands[1:]])
        return code.bitcast(inst.result_type, field)
    if inst.op in (Op.IAddCarry, Op.ISubBorrow, Op.UMulExtended, Op.SMulExtended):
        return code.construct(inst.result_type, _two_words(own, code, inst.op, inst.ref(0), inst.ref(1)))
    return None


def _function(own: OwnText, code: Emitter, inst: Inst) -> Inst | None:
    function, type = inst.literal(1), inst.result_type
    if function in _INTERPOLATIONS and path_of(inst.ref(2))[0].result_type.ref(1).op == Op.TypeArray:
        # DXC does not see through the static array that spirv-cross copies it to.
        message = "HLSL output has no EvaluateAttribute on an array of inputs"
        raise located(inst.location, InputError(message, hint="Give each element a variable, or use the target dxil."))
    if function in _WITHOUT_NAN_TESTS:
        inst.operands[1] = _WITHOUT_NAN_TESTS[function]
    elif function == GLSL.Fma and width_of(type) == 64:
        return own.value(code, "Fma", type, "fma(spA, spB, spC)", [inst.ref(at) for at in (2, 3, 4)])
    elif function == GLSL.InterpolateAtCentroid and _CENTROID not in own.before:
        own.before.insert(0, _CENTROID)
    elif function == GLSL.InterpolateAtOffset:
        steps = code.vector(code.module.int_type(32, True), 2)
        inst.operands[3] = own.value(code, "Sixteenths", steps, "int2(floor(spA * 16.0))", [inst.ref(3)])
    return None


def _two_words(own: OwnText, code: Emitter, op: int, left: Inst, right: Inst) -> list[Inst]:
    type, name = left.result_type, type_name(left.result_type)
    if op in (Op.IAddCarry, Op.ISubBorrow):
        low = code.binary(Op.IAdd if op == Op.IAddCarry else Op.ISub, left, right)
        wrapped = code.test(Op.ULessThan, *((low, left) if op == Op.IAddCarry else (left, right)))
        return [low, code.select(wrapped, code.splat(type, 1), code.splat(type, 0))]
    wide, narrow = (code.vector(code.module.int_type(n, op == Op.SMulExtended), length_of(type)) for n in (64, 32))
    product = f"{name}(({type_name(wide)}(spA) * {type_name(wide)}(spB)) >> 32)"
    high = own.value(code, "HighProduct", type, product, [code.bitcast(narrow, left), code.bitcast(narrow, right)])
    return [code.binary(Op.IMul, left, right), high]


def _bitcast(own: OwnText, code: Emitter, type: Inst, value: Inst) -> Inst | None:
    """spirv-cross is right only between types of 32 bits, and between integers of 64."""
    source = value.result_type
    widths, kinds = {width_of(type), width_of(source)}, {scalar_of(type).op, scalar_of(source).op}
    if widths == {32} or (widths == {64} and kinds == {Op.TypeInt}) or 0 in widths:
        return None
    if widths == {16}:
        function = "asfloat16" if scalar_of(type).op == Op.TypeFloat else "asint16" if is_signed(type) else "asuint16"
        return own.value(code, "Bits", type, f"{function}(spA)", [value])
    words = _words(own, code, [code.component(value, at) for at in range(length_of(source))])
    return code.gather(_from_words(own, code, scalar_of(type), words))


def _words(own: OwnText, code: Emitter, parts: list[Inst]) -> list[Inst]:
    type, pair = parts[0].result_type, code.vector(code.uint, 2)
    if width_of(type) == 32:
        return [code.bitcast(code.uint, part) for part in parts]
    if width_of(type) == 16:
        text = "uint(asuint16(spA)) | (uint(asuint16(spB)) << 16)"
        return [own.value(code, "Pack", code.uint, text, parts[at : at + 2]) for at in range(0, len(parts), 2)]
    if type.op == Op.TypeFloat:
        statements = [f"uint2 {RESULT} = 0", f"asuint(spA, {RESULT}.x, {RESULT}.y)"]
        pairs = [own.effect(code, "Words", pair, statements, [part]) for part in parts]
    else:
        pairs = [own.value(code, "Words", pair, "uint2(uint(spA), uint(spA >> 32))", [part]) for part in parts]
    return [code.component(each, at) for each in pairs for at in (0, 1)]


def _from_words(own: OwnText, code: Emitter, type: Inst, words: list[Inst]) -> list[Inst]:
    is_float = type.op == Op.TypeFloat
    if width_of(type) == 32:
        return [code.bitcast(type, word) for word in words]
    if width_of(type) == 16:
        text = f"{'asfloat16' if is_float else type_name(type)}(uint16_t(spA >> spB))"
        return [own.value(code, "Unpack", type, text, [word, code.u32(shift)]) for word in words for shift in (0, 16)]
    text = "asdouble(spA, spB)" if is_float else f"{type_name(type)}(uint64_t(spA) | (uint64_t(spB) << 32))"
    return [own.value(code, "Join", type, text, words[at : at + 2]) for at in range(0, len(words), 2)]
