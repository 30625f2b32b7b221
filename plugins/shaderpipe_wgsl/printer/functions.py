"""GLSL.std.450, and derivatives."""

from __future__ import annotations

import struct
from typing import Final

from shaderpipe.ir import Inst, Op
from shaderpipe.ir.spv import GLSL
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.printer.arithmetic import components, first_operand
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.expressions import Expr, call, converted, like
from shaderpipe_wgsl.printer.helpers import inverse_template
from shaderpipe_wgsl.printer.scopes import Set

_ALIKE: Final = """
Trunc Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log
Exp2 Log2 Sqrt InverseSqrt Determinant Step Fma Length Distance Cross Normalize FaceForward Reflect Refract
"""
# The function, and the kind of its integers where that matters.
_FUNCTIONS: Final[dict[int, tuple[str, str]]] = {
    **{getattr(GLSL, name): (name[0].lower() + name[1:], "") for name in _ALIKE.split()},
    **dict.fromkeys([GLSL.Round, GLSL.RoundEven], ("round", "")),
    **dict.fromkeys([GLSL.FMin, GLSL.NMin], ("min", "")),
    **dict.fromkeys([GLSL.FMax, GLSL.NMax], ("max", "")),
    GLSL.FAbs: ("abs", ""),
    GLSL.SAbs: ("abs", "i"),
    GLSL.FSign: ("sign", ""),
    GLSL.SSign: ("sign", "i"),
    GLSL.UMin: ("min", "u"),
    GLSL.SMin: ("min", "i"),
    GLSL.UMax: ("max", "u"),
    GLSL.SMax: ("max", "i"),
    GLSL.FMix: ("mix", ""),
    GLSL.FindILsb: ("firstTrailingBit", "u"),
    GLSL.FindUMsb: ("firstLeadingBit", "u"),
    GLSL.FindSMsb: ("firstLeadingBit", "i"),
}
_PACKINGS: Final[dict[int, str]] = {
    getattr(GLSL, f"{way}{name}{shape}"): f"{way.lower()}{shape}{'float' if name == 'Half' else name.lower()}"
    for way in ("Pack", "Unpack")
    for name, shape in [("Snorm", "4x8"), ("Unorm", "4x8"), ("Snorm", "2x16"), ("Unorm", "2x16"), ("Half", "2x16")]
}
_CLAMPS: Final[dict[int, str]] = {GLSL.FClamp: "", GLSL.NClamp: "", GLSL.UClamp: "u", GLSL.SClamp: "i"}
DERIVATIVES: Final[dict[int, str]] = {
    getattr(Op, name + grain): name.lower() + grain
    for name in ("DPdx", "DPdy", "Fwidth")
    for grain in ("", "Fine", "Coarse")
}


def derivative(code: Code, inst: Inst) -> Expr:
    needs_quads(code)
    value = code.get(inst.ref(0))
    return converted(like(DERIVATIVES[inst.op], [converted(value, "f")]), value.kind)


def needs_quads(code: Code) -> None:
    if code.shader.stage != "pixel":
        raise lacks(
            "derivatives outside pixel shaders", "Use SampleLevel or SampleGrad, and work out differences yourself."
        )
    code.shader.diagnostics.add("derivative_uniformity")


def extended(code: Code, inst: Inst) -> Expr:
    which, type = inst.literal(1), inst.result_type
    if inst.ref(0).operands[0] != "GLSL.std.450":
        raise lacks(f"instructions of {inst.ref(0).operands[0]}", "Use only what core GLSL or HLSL has.")
    kind = code.types.kind(type)
    if which in _FUNCTIONS:
        name, wanted = _FUNCTIONS[which]
        first = first_operand(code, inst, 2, wanted)
        arguments = [first] + [code.get(inst.ref(at), wanted) for at in range(3, len(inst.operands))]
        return call(name, arguments, wanted or kind, length_of(type))
    if which in _CLAMPS:
        return _clamp(code, inst, _CLAMPS[which])
    if which in _PACKINGS:
        packs = _PACKINGS[which].startswith("pack")
        value = first_operand(code, inst, 2, "" if packs else "u")
        return call(_PACKINGS[which], [value], "u" if packs else "f", length_of(type))
    if which == GLSL.SmoothStep:
        low = code.get(inst.ref(2)) if _in_order(inst.ref(2), inst.ref(3), "", True) else code.at_run_time(inst.ref(2))
        return like("smoothstep", [low, code.get(inst.ref(3)), code.at_run_time(inst.ref(4))])
    if which == GLSL.Ldexp:
        return like("ldexp", [code.get(inst.ref(2)), code.at_run_time(inst.ref(3), "i")])
    if which == GLSL.MatrixInverse:
        helper = code.shader.helper("inverse", code.types.text(type), inverse_template(type.literal(1)))
        return call(helper, [code.get(inst.ref(2))])
    if which in (GLSL.Modf, GLSL.ModfStruct, GLSL.Frexp, GLSL.FrexpStruct):
        return _split(code, inst, which == GLSL.Modf or which == GLSL.ModfStruct)
    if which in (GLSL.InterpolateAtCentroid, GLSL.InterpolateAtSample, GLSL.InterpolateAtOffset):
        raise lacks("evaluation of an input at a chosen place", "Declare the input as centroid or sample.")
    raise lacks(f"instruction {which} of GLSL.std.450", "Use 32-bit types.")


def _number(bits: int, kind: str) -> float:
    value: float = struct.unpack({"u": "<I", "i": "<i"}.get(kind, "<f"), bits.to_bytes(4, "little"))[0]
    return float(value)


def _in_order(low: Inst, high: Inst, kind: str, strictly: bool) -> bool:
    """Whether two constants are known to be. Halves count by their bits, which serves where they are positive."""
    lows, highs = components(low), components(high)
    for at, least in enumerate(lows):
        most = highs[min(at, len(highs) - 1)]
        if least is None or most is None or not _number(least, kind) <= _number(most, kind):
            return False
        if (strictly and least == most) or (not kind and 0x8000 <= max(least, most) <= 0xFFFF):
            return False
    return True


def _clamp(code: Code, inst: Inst, kind: str) -> Expr:
    value, low, high = first_operand(code, inst, 2, kind), inst.ref(3), inst.ref(4)
    one = 0x3F800000 if value.kind == "f" else 0x3C00
    if not kind and set(components(low)) == {0} and set(components(high)) == {one}:
        return like("saturate", [value])
    if _in_order(low, high, kind, False):
        return like("clamp", [value, code.get(low, kind), code.get(high, kind)])
    return like("min", [like("max", [value, code.get(low, kind)]), code.get(high, kind)])


def _split(code: Code, inst: Inst, is_modf: bool) -> Expr:
    value = code.at_run_time(inst.ref(2))
    both = code.temporary(call("modf" if is_modf else "frexp", [value])).text
    fraction = Expr(f"{both}.fract", value.kind, value.count)
    rest = Expr(f"{both}.whole", value.kind, value.count) if is_modf else Expr(f"{both}.exp", "i", value.count)
    if len(inst.operands) == 3:
        type = inst.result_type
        return call(code.types.text(type), [fraction, converted(rest, code.types.kind(type.ref(1)))])
    place = code.reference(inst.ref(3))
    code.before_write()
    code.add(Set(place.text, converted(rest, place.kind)))
    return fraction
