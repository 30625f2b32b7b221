"""Which part of the printer writes each instruction."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir import Inst, Op, op_name
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.passes.redirect import ATOMICS
from shaderpipe_wgsl.printer import memory
from shaderpipe_wgsl.printer.arithmetic import arithmetic
from shaderpipe_wgsl.printer.code import Code
from shaderpipe_wgsl.printer.composites import composite
from shaderpipe_wgsl.printer.expressions import Expr, call, converted, like, type_name
from shaderpipe_wgsl.printer.functions import DERIVATIVES, derivative, extended
from shaderpipe_wgsl.printer.subgroups import SUBGROUPS, subgroup
from shaderpipe_wgsl.printer.textures import IMAGES, texture
from shaderpipe_wgsl.survey import is_barrier, is_precise

_PRECISE: Final = "WebGPU does not promise the infinities, NaNs and signed zeros of precise operations"
# What the source calls an instruction that WGSL lacks, and what to do about it.
_MISSING: Final[dict[int, tuple[str, str]]] = {
    Op.IsHelperInvocationEXT: (
        "test for helper lanes, which IsHelperLane and a pixel shader's wave operations need",
        "Give the shader the attribute [WaveOpsIncludeHelperLanes], or do that work in a compute shader.",
    ),
    Op.ImageTexelPointer: ("atomics on textures", "Keep the values in a buffer."),
    Op.BeginInvocationInterlockEXT: ("rasterizer-ordered views", "Use a plain RW resource, with atomics."),
}


def write(code: Code, inst: Inst) -> None:
    code.reads = False
    if inst.type is not None:
        code.types.kind(inst.type)
    value = expression(code, inst)
    if value is not None:
        code.define(inst, _rounded(code, inst, value) if is_precise(inst) else value)


def _rounded(code: Code, inst: Inst, value: Expr) -> Expr:
    """WGSL has no `precise`."""
    code.shader.warnings[_PRECISE] = (
        "They are rounded as written. DXC marks some itself; check any that the source marks."
    )
    if value.kind != "f" and value.kind != "h":
        return value
    helper = code.shader.helper("rounded", type_name("f", value.count))
    value = converted(like(helper, [converted(value, "f")]), value.kind)
    return memory.share(code, inst, value) if inst in code.shader.shared_loads else value


def expression(code: Code, inst: Inst) -> Expr | None:
    """None if it was written as a statement."""
    op = inst.op
    if op == Op.Load:
        return memory.load(code, inst)
    if op == Op.Store:
        memory.store(code, inst.ref(0), inst.ref(1))
        return None
    if op == Op.ExtInst:
        return extended(code, inst)
    value = arithmetic(code, inst) or composite(code, inst)
    if value is not None:
        return value
    if IMAGES.has(op):
        return texture(code, inst)
    if ATOMICS.has(op):
        return memory.atomic(code, inst)
    if SUBGROUPS.has(op):
        return subgroup(code, inst)
    if op in DERIVATIVES:
        return derivative(code, inst)
    if op == Op.FunctionCall:
        return _call(code, inst)
    if op == Op.ArrayLength:
        return memory.array_length(code, inst)
    if op == Op.GroupAny:
        vote = code.get(inst.ref(1))
        code.before_write()
        return call(code.shader.helper("workgroup_any"), [vote], "b")
    if op in (Op.CompositeExtract, Op.CopyObject, Op.UConvert, Op.SConvert):
        return code.spell(inst)
    _statement(code, inst)
    return None


def _statement(code: Code, inst: Inst) -> None:
    op = inst.op
    if is_barrier(inst):
        memory.barrier(code, inst)
    elif op == Op.DemoteToHelperInvocation:
        code.before_write()
        code.line("discard;")
    elif op == Op.CopyMemory:
        text = f"{code.reference(inst.ref(0)).text} = {code.reference(inst.ref(1)).text};"
        code.before_write()
        code.line(text)
    elif op not in (Op.Nop, Op.NoLine):
        what, hint = _MISSING.get(op, (op_name(op)[2:], "Leave it out of the shaders that are for WebGPU."))
        raise lacks("ray queries" if "RayQuery" in what else what, hint)


def _call(code: Code, inst: Inst) -> Expr | None:
    given = [inst.ref(at) for at in range(1, len(inst.operands))]
    arguments = [
        memory.address(code, each) if each.result_type.op == Op.TypePointer else code.declared(each) for each in given
    ]
    if any([each.op == Op.AccessChain or each.op == Op.InBoundsAccessChain for each in given]):
        code.shader.features.language.add("unrestricted_pointer_parameters")
    type = inst.result_type
    value = call(code.shader.globals[inst.ref(0)].text, arguments, code.types.kind(type), length_of(type))
    code.before_write()
    if code.plan.is_used(inst):
        return value
    code.line(f"{value.text};")
    return None
