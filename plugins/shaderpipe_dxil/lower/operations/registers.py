"""The temporary registers of DXBC, as Microsoft's dxilconv leaves them before its own clean-up."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.spv import StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.program.refusals import malformed

# Direct3D 11 has 4096 registers of four components.
_COMPONENTS: Final = 4 * 4096


def _register(context: Context, call: llvm.Instruction, type: llvm.Type) -> Inst:
    """A word, which subroutines share and which has no type."""
    if type.width == 16 and context.native_16_bit:
        raise malformed("a temporary register holds a 16-bit type that is not min-precision")
    index = context.immediate(call, 1, _COMPONENTS)
    name = f"r{index // 4}_{'xyzw'[index % 4]}"
    if name not in context.tables:
        context.tables[name] = context.module.add_variable(StorageClass.Private, context.uint, name)
    return context.tables[name]


def _load(context: Context, call: llvm.Instruction) -> Inst:
    return context.bitcast(context.type(call.type), context.load(_register(context, call, call.type)))


def _store(context: Context, call: llvm.Instruction) -> None:
    register = _register(context, call, call.operands[2].type)
    context.store(register, context.bitcast(context.uint, context.argument(call, 2)))


OPERATIONS: Final[list[Operation]] = [
    Operation("TempRegLoad", "o:i", _load, "hfwi"),
    Operation("TempRegStore", "v:io", _store, "hfwi"),
]
