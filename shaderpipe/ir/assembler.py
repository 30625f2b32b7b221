"""Makes a module from instructions in SPIR-V's order. The readers of SPIR-V and of IR text share it."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.grammar import TERMINATORS, is_known, op_class, op_name
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op

MAX_INSTRUCTIONS: Final = 4_000_000
_ANNOTATIONS: Final = frozenset(
    [
        Op.Decorate,
        Op.DecorateId,
        Op.DecorateString,
        Op.MemberDecorate,
        Op.MemberDecorateString,
        Op.Name,
        Op.MemberName,
        Op.ExecutionMode,
        Op.ExecutionModeId,
    ]
)
_LINES: Final = frozenset([Op.Line, Op.NoLine])
_SHAREABLE: Final = frozenset(
    [
        Op.TypeVoid,
        Op.TypeBool,
        Op.TypeInt,
        Op.TypeFloat,
        Op.TypeVector,
        Op.TypeMatrix,
        Op.TypeImage,
        Op.TypeSampler,
        Op.TypeSampledImage,
        Op.TypePointer,
        Op.TypeFunction,
        Op.Undef,
        Op.Constant,
        Op.ConstantTrue,
        Op.ConstantFalse,
    ]
)
_ONLY_GLOBAL: Final = ("Type-Declaration", "Constant-Creation", "Mode-Setting")

_DEBUG_SETS: Final = ("DebugInfo", "OpenCL.DebugInfo.100", "NonSemantic.Shader.DebugInfo.100")
# DebugScope, DebugNoScope, DebugDeclare, DebugValue, DebugLine and DebugNoLine, which those sets number alike.
_DEBUG_NOTES: Final = (23, 24, 28, 29, 103, 104)


def is_debug_note(inst: Inst) -> bool:
    """Whether it is debug information that stands among code. All its operands are ids.

    spirv-opt also writes these between blocks, where they describe nothing.
    """
    if inst.op != Op.ExtInst or inst.operands[1] not in _DEBUG_NOTES:
        return False
    imported = inst.ref(0)
    return imported.op == Op.ExtInstImport and len(imported.operands) > 0 and imported.operands[0] in _DEBUG_SETS


def new_inst(op: int) -> Inst:
    """An instruction of the right class, for a reader to fill in."""
    if op == Op.Label:
        return Block()
    return Function(None, []) if op == Op.Function else Inst(op, None, [])


class Assembler:
    """Instructions must have the operands that the grammar gives them. Raises InputError."""

    def __init__(self) -> None:
        self.module = Module()
        self._function: Function | None = None
        self._block: Block | None = None

    def add(self, inst: Inst) -> None:
        op = inst.op
        if op == Op.Name and inst.operands[1]:
            inst.ref(0).name = str(inst.operands[1])
        elif op in _ANNOTATIONS:
            inst.ref(0).annotate(op, inst.operands[1:])
        elif self._function is not None:
            self._add_local(self._function, inst)
        elif isinstance(inst, Function):
            self._function = inst
            self.module.functions.append(inst)
        else:
            self._add_global(inst)

    def finish(self) -> Module:
        if self._function is not None:
            raise InputError("the last function has no OpFunctionEnd")
        for inst in self.module.globals:
            if inst.op in _SHAREABLE and inst.annotations is None:
                self.module.share(inst)
        return self.module

    def _add_global(self, inst: Inst) -> None:
        module, op = self.module, inst.op
        if op == Op.Capability:
            module.require(inst.literal(0))
        elif op == Op.Extension:
            module.require_extension(str(inst.operands[0]))
        elif op == Op.ExtInstImport:
            module.imports.append(inst)
        elif op == Op.MemoryModel:
            module.addressing_model, module.memory_model = inst.literal(0), inst.literal(1)
        elif op == Op.EntryPoint:
            function = inst.ref(1)
            if not isinstance(function, Function):
                raise InputError("an OpEntryPoint names no function")
            entry = module.add_entry_point(inst.literal(0), function, str(inst.operands[2]))
            entry.interface = [inst.ref(index) for index in range(3, len(inst.operands))]
        elif op == Op.GroupDecorate or op == Op.GroupMemberDecorate:
            _apply_group(inst)
        elif op == Op.DecorationGroup or (op in _LINES and module.functions):
            pass
        elif op_class(op) == "Debug" and op not in _LINES:
            module.debug.append(inst)
        elif op_class(op) in ("Control-Flow", "Function"):
            raise InputError(f"{op_name(op)} is outside a function")
        else:
            module.globals.append(inst)

    def _add_local(self, function: Function, inst: Inst) -> None:
        op, block = inst.op, self._block
        if block is None:
            if isinstance(inst, Block):
                self._block = inst
                function.blocks.append(inst)
            elif op == Op.FunctionParameter and not function.blocks:
                function.parameters.append(inst)
            elif op == Op.FunctionEnd:
                self._function = None
            elif op not in _LINES and not is_debug_note(inst):
                raise InputError(f"{op_name(op)} is outside a block")
        elif op in TERMINATORS:
            block.terminator = inst
            self._block = None
        elif op == Op.SelectionMerge or op == Op.LoopMerge:
            block.merge = inst
        elif op == Op.Phi:
            block.phis.append(inst)
        elif op == Op.Variable:
            function.variables.append(inst)
        elif op in (Op.Label, Op.Function, Op.FunctionEnd, Op.FunctionParameter):
            unknown = block.body and not is_known(block.body[-1].op)
            raise InputError(f"a block ends in {op_name(block.body[-1].op) if unknown else 'no terminator'}")
        elif op_class(op) in _ONLY_GLOBAL or (inst.id > 0 and inst.type is None):
            raise InputError(f"{op_name(op)} is inside a function")
        else:
            block.body.append(inst)


def _apply_group(inst: Inst) -> None:
    by_member = inst.op == Op.GroupMemberDecorate
    for note in list(inst.ref(0).annotations or []):
        for index in range(1, len(inst.operands), 1 + int(by_member)):
            if by_member:
                inst.ref(index).annotate(Op.MemberDecorate, [inst.literal(index + 1), *note.operands])
            else:
                inst.ref(index).annotate(note.op, note.operands.copy())
