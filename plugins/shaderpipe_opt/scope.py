"""What the passes here may change, and what they may take as fixed."""

from __future__ import annotations

from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import BuiltIn, Decoration, Op, StorageClass


def functions_of(module: Module) -> list[Function]:
    """None for SPIR-V input, which keeps its instructions and their ids."""
    return [] if module.source_bound else [function for function in module.functions if function.blocks]


def is_fixed_load(inst: Inst) -> bool:
    """Whether it loads data that cannot change while the invocation runs."""
    if inst.op != Op.Load or len(inst.operands) != 1:
        return False
    variable = inst.ref(0)
    while variable.op == Op.AccessChain:
        variable = variable.ref(0)
    if variable.op != Op.Variable:
        return False
    storage = variable.literal(0)
    if storage == StorageClass.Input:
        is_helper = variable.decoration(Decoration.BuiltIn) == BuiltIn.HelperInvocation
        return not is_helper and variable.decoration(Decoration.Volatile) is None
    if storage == StorageClass.Uniform:
        block = variable.result_type.ref(1)
        while block.op != Op.TypeStruct:
            block = block.ref(0)
        return block.decoration(Decoration.BufferBlock) is None
    return storage == StorageClass.PushConstant
