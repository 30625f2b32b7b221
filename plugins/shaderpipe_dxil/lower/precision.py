"""Min-precision types, as RelaxedPrecision. They are lowered as 32 bits wide, and marked afterwards.

The decoration lets a device narrow an instruction's operands too. So a conversion never has it, and nor does the code
that cleans an integer's upper bits.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import Decoration, Op
from shaderpipe.ir.types import is_signed
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.resources import PLAIN

_LOW_PRECISION_PRESENT: Final = 1 << 5
_NARROW: Final = ("f16", "i16", "u16")
# With integers, only those whose low bits depend on the low bits of their operands alone.
_ARITHMETIC: Final = frozenset([
    Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FRem, Op.FNegate, Op.Dot, Op.Select, Op.Phi,
    Op.IAdd, Op.ISub, Op.IMul, Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor, Op.ShiftLeftLogical,
    Op.DPdxCoarse, Op.DPdyCoarse, Op.DPdxFine, Op.DPdyFine,
])  # fmt: skip
# These have the precision of their first operand.
_READS: Final = frozenset([
    Op.Load, Op.CompositeExtract, Op.ImageFetch, Op.ImageRead, Op.ImageGather, Op.ImageDrefGather,
    Op.ImageSampleImplicitLod, Op.ImageSampleExplicitLod, Op.ImageSampleDrefImplicitLod,
    Op.ImageSampleDrefExplicitLod, Op.AccessChain, Op.SampledImage,
])  # fmt: skip


def relax(context: Context) -> None:
    if context.native_16_bit or context.exact_numerics or not context.shader.flags & _LOW_PRECISION_PRESENT:
        return
    relaxed = _variables(context) | _values(context)
    blocks = [block for function in context.module.functions for block in function.blocks]
    code = [inst for block in blocks for inst in block.phis + block.body]
    for inst in code:
        if inst.op in _READS and inst.ref(0) in relaxed:
            relaxed.add(inst)
        elif inst.op == Op.CompositeConstruct or inst.op == Op.VectorShuffle:
            parts = [part for part in inst.operands if isinstance(part, Inst)]
            if all([part in relaxed for part in parts]):
                relaxed.add(inst)
    for inst in relaxed:
        if inst.op != Op.AccessChain and inst.op != Op.SampledImage:
            inst.decorate(Decoration.RelaxedPrecision)


def _variables(context: Context) -> set[Inst]:
    found: set[Inst] = set()
    for (resource, form), view in context.descriptors.declarations.views.items():
        if resource.is_image and form == PLAIN and resource.scalar in _NARROW:
            found.add(view.variable)
    for signature in (context.inputs, context.outputs):
        for port in [] if signature is None else list(signature.ports.values()):
            # A signed value that travels as unsigned needs its upper bits.
            keeps_sign = port.element.scalar != "i16" or is_signed(port.row_type)
            if port.element.scalar in _NARROW and not port.builtin and keeps_sign:
                found.add(port.variable)
    for value, pointer in context.pointers.items():
        type = value.type.element
        while type.kind == llvm.ARRAY or type.kind == llvm.VECTOR:
            type = type.element
        is_own = isinstance(value, llvm.Global) or (isinstance(value, llvm.Instruction) and value.opcode == llvm.ALLOCA)
        narrow = (type is llvm.HALF or type is llvm.I16) and value not in context.survey.precise
        if is_own and narrow and not pointer.indices:
            found.add(pointer.variable)
    return found


def _values(context: Context) -> set[Inst]:
    found: set[Inst] = set()
    for blocks in context.survey.orders.values():
        for block in blocks:
            for instruction in block.instructions:
                if _computes_narrowly(context, instruction):
                    result = context.value(instruction)
                    if result.op in _ARITHMETIC or (result.op == Op.ExtInst and instruction.type is llvm.HALF):
                        found.add(result)
    return found


def _computes_narrowly(context: Context, instruction: llvm.Instruction) -> bool:
    """Whether its result is narrow, and is an instruction that no wider value shares."""
    type, opcode = instruction.type, instruction.opcode
    if (type is not llvm.HALF and type is not llvm.I16) or instruction.slot < 0:
        return False
    if instruction in context.survey.precise:
        return False
    if opcode == llvm.CALL:
        operation = context.survey.operation_of.get(instruction)
        # Of the operations on a value alone, a wave's may give back its operand.
        return operation is not None and not operation.signature.strip("o:") and "Wave" not in operation.name
    divides = llvm.UDIV <= opcode <= llvm.SREM and type is llvm.I16
    return opcode == llvm.PHI or opcode == llvm.SELECT or (llvm.ADD <= opcode <= llvm.XOR and not divides)
