"""What an instruction does besides giving its result. An instruction that is not known is assumed to do anything."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.grammar_tables import INSTRUCTIONS
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import GLSL, ImageOperands, Op

__all__ = ["Convergence", "is_convergent", "is_movable", "is_removable", "reads_memory", "writes_memory"]


def _group_by_class() -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for op, row in INSTRUCTIONS.items():
        groups.setdefault(row[1], []).append(op)
    return groups


_BY_CLASS: Final = _group_by_class()


def _of_class(*classes: str) -> list[int]:
    return [op for name in classes for op in _BY_CLASS[name]]


_ARITHMETIC: Final = _of_class("Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite")
_ADDRESSES: Final = [Op.AccessChain, Op.InBoundsAccessChain, Op.ImageTexelPointer, Op.ArrayLength]
_IMAGES: Final = [op for op in _of_class("Image") if op != Op.ImageWrite]
# Images that are sampled or fetched from cannot change while a shader runs. Storage images and attachments can.
_IMAGE_READS: Final = [op for op in _IMAGES if "Read" in INSTRUCTIONS[op][0]]
_WAVE: Final = _of_class("Non-Uniform")
_VALUES: Final = _ARITHMETIC + _ADDRESSES + _IMAGES + _of_class("Derivative") + [Op.Phi, Op.Undef]
_BRANCHES: Final = [Op.Branch, Op.BranchConditional, Op.Switch, Op.SelectionMerge, Op.LoopMerge]
_INERT: Final = [*_BRANCHES, Op.Nop, Op.Line, Op.NoLine, Op.Return, Op.ReturnValue, Op.Unreachable]

_REMOVABLE: Final = OpSet(_VALUES)
_NEVER_WRITES: Final = OpSet(_WAVE + _INERT)
_NEVER_READS: Final = OpSet(
    [op for op in _VALUES + _WAVE + _INERT if op not in _IMAGE_READS] + [Op.Store, Op.ImageWrite]
)
_CONVERGENT: Final = OpSet(
    _of_class("Non-Uniform", "Group", "Derivative")
    + [op for op, row in INSTRUCTIONS.items() if "Implicit" in row[0]]
    + [Op.ControlBarrier, Op.ImageQueryLod, Op.SetMeshOutputsEXT]
    + [Op.BeginInvocationInterlockEXT, Op.EndInvocationInterlockEXT]
)
_INTERPOLATIONS: Final = (GLSL.InterpolateAtCentroid, GLSL.InterpolateAtSample, GLSL.InterpolateAtOffset)


def _is_glsl_value(inst: Inst) -> bool:
    """Modf and Frexp store through a pointer."""
    return inst.ref(0).operands[0] == "GLSL.std.450" and inst.literal(1) not in (GLSL.Modf, GLSL.Frexp)


def is_removable(inst: Inst) -> bool:
    """Whether it can go if its result is unused. Loads and derivatives can, though they cannot move."""
    op = inst.op
    if op == Op.ExtInst:
        return _is_glsl_value(inst)
    if op == Op.ImageRead and len(inst.operands) > 2:
        return not inst.literal(2) & ImageOperands.VolatileTexel
    # A load with memory operands may be volatile.
    return _REMOVABLE.has(op) or (op == Op.Load and len(inst.operands) == 1)


def is_movable(inst: Inst) -> bool:
    """Whether its result depends on its operands alone, so that it may move down, or merge with its like.

    Moving it up, past a test, is another matter: an index or a divisor may be valid only under that test. SPIR-V also
    wants an OpSampledImage in the block of its user, so that one stays.
    """
    op = inst.op
    if op == Op.Phi or op == Op.SampledImage or (op == Op.ExtInst and inst.literal(1) in _INTERPOLATIONS):
        return False
    return is_removable(inst) and not reads_memory(inst) and not is_convergent(inst)


def reads_memory(inst: Inst) -> bool:
    """Whether a write elsewhere could change what it does. Barriers, atomics and calls both read and write."""
    return not _is_glsl_value(inst) if inst.op == Op.ExtInst else not _NEVER_READS.has(inst.op)


def writes_memory(inst: Inst) -> bool:
    """Whether it may change what a read sees, or what the shader gives: a discard and an emitted vertex count."""
    return not _NEVER_WRITES.has(inst.op) and not is_removable(inst)


def is_convergent(inst: Inst) -> bool:
    """Whether it sees which lanes are active: a wave operation, derivative or barrier. `Convergence` follows calls."""
    return _CONVERGENT.has(inst.op)


class Convergence:
    """Which instructions see the set of active lanes, directly or through a call."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._functions: set[Inst] | None = None

    def _sees_lanes(self, inst: Inst) -> bool:
        opaque = self._module.opaque
        return _CONVERGENT.has(inst.op) or (len(opaque) > 0 and inst in opaque)

    def includes(self, inst: Inst) -> bool:
        return self._sees_lanes(inst) or (inst.op == Op.FunctionCall and inst.ref(0) in self._convergent_functions())

    def first_in(self, block: Block) -> Inst | None:
        """The block's first such instruction."""
        for inst in block.body:
            if self.includes(inst):
                return inst
        return block.terminator if block.terminator.op == Op.EmitMeshTasksEXT else None

    def blocks_of(self, function: Function) -> set[int]:
        """The positions in `function.blocks` of the blocks that have one."""
        return {index for index, block in enumerate(function.blocks) if self.first_in(block) is not None}

    def _convergent_functions(self) -> set[Inst]:
        if self._functions is None:
            callers: dict[Inst, list[Inst]] = {}
            pending: list[Inst] = []
            for function in self._module.functions:
                for block in function.blocks:
                    for inst in block.body:
                        if inst.op == Op.FunctionCall:
                            callers.setdefault(inst.ref(0), []).append(function)
                        elif self._sees_lanes(inst):
                            pending.append(function)
            self._functions = set()
            while pending:
                callee = pending.pop()
                self._functions.add(callee)
                pending += callers.pop(callee, [])
        return self._functions
