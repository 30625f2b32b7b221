"""What an entry point's code does with its variables, which decides how they are declared."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.ir import Function, Inst, Op, constant_bits
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.grammar_tables import INSTRUCTIONS
from shaderpipe.ir.spv import GLSL, Decoration, StorageClass
from shaderpipe_wgsl.passes.redirect import ATOMICS

_STEPS: Final = OpSet([Op.AccessChain, Op.InBoundsAccessChain, Op.CopyObject, Op.SampledImage, Op.Image])
SAMPLES: Final = OpSet(
    [op for op, row in INSTRUCTIONS.items() if row[0].startswith("OpImageSample") and row[1] == "Image"]
    + [Op.ImageGather, Op.ImageDrefGather]
)
COMPARISONS: Final = OpSet([op for op, row in INSTRUCTIONS.items() if "Dref" in row[0]])


def is_barrier(inst: Inst) -> bool:
    """WGSL has no fence that is not a barrier too."""
    return inst.op == Op.ControlBarrier or inst.op == Op.MemoryBarrier


def is_precise(inst: Inst) -> bool:
    return inst.annotations is not None and inst.decoration(Decoration.NoContraction) is not None


def root_of(pointer: Inst) -> Inst:
    while _STEPS.has(pointer.op):
        pointer = pointer.ref(0)
    return pointer


def resource_in(handle: Inst) -> Inst:
    """The variable of an image or a sampler."""
    handle = root_of(handle)
    variable = root_of(handle.ref(0)) if handle.op == Op.Load else handle
    if variable.op != Op.Variable or variable.literal(0) != StorageClass.UniformConstant:
        raise InputError("WGSL has no variables that hold textures or samplers", hint="Use each by its own name.")
    return variable


def sampler_in(sampled: Inst) -> Inst:
    while sampled.op == Op.CopyObject:
        sampled = sampled.ref(0)
    return resource_in(sampled.ref(1) if sampled.op == Op.SampledImage else sampled)


def cell_of(pointer: Inst) -> tuple[Inst, int]:
    """What declares the memory that it points to: the innermost struct and its member, or the variable and -1."""
    indices: list[Inst] = []
    while _STEPS.has(pointer.op):
        indices[:0] = [pointer.ref(at) for at in range(1, len(pointer.operands))]
        pointer = pointer.ref(0)
    cell, type = (pointer, -1), pointer.result_type.ref(1)
    for index in indices:
        if type.op == Op.TypeStruct:
            cell = type, constant_bits(index) or 0
        type = type.ref(cell[1] if type.op == Op.TypeStruct else 0)
    return cell


def called_from(entry: Function) -> list[Function]:
    """Each function after those that it calls, and `entry` last."""
    order: list[Function] = []
    seen = {entry}
    stack = [(entry, _callees(entry))]
    while stack:
        function, left = stack[-1]
        if not left:
            order.append(function)
            stack.pop()
            continue
        callee = left.pop()
        if not callee.blocks or any([callee is caller for caller, _ in stack]):
            raise InputError(f"{callee.name or 'a function'} is recursive, or has no body", hint="WGSL allows neither.")
        if callee not in seen:
            seen.add(callee)
            stack.append((callee, _callees(callee)))
    return order


def _callees(function: Function) -> list[Function]:
    called = [inst.ref(0) for block in function.blocks for inst in block.body if inst.op == Op.FunctionCall]
    return [callee for callee in reversed(called) if isinstance(callee, Function)]


class Survey:
    def __init__(self, functions: list[Function]) -> None:
        # Each variable, with an instruction that uses it.
        self.used: dict[Inst, Inst] = {}
        self.written: set[Inst] = set()
        self.loaded_whole: set[Inst] = set()
        self.atomic_variables: set[Inst] = set()
        # Storage images.
        self.read: set[Inst] = set()
        # The inputs and outputs that functions other than the entry point use.
        self.shared: set[Inst] = set()
        # Each texture and sampler that are used together, and those that are used with and without a comparison.
        self.pairs: set[tuple[Inst, Inst]] = set()
        self.compared: set[Inst] = set()
        self.filtered: set[Inst] = set()
        # By `cell_of`: the kind of integer that serves its atomics best.
        self.atomics: dict[tuple[Inst, int], str] = {}
        self.has_barriers = False
        self.discards = False
        self._unsigned: set[tuple[Inst, int]] = set()
        for function in functions:
            for block in function.blocks:
                self.discards = self.discards or block.terminator.op in (Op.Kill, Op.TerminateInvocation)
                for inst in block.body:
                    self._note(inst, function is functions[-1])

    def _note(self, inst: Inst, in_entry: bool) -> None:
        op = inst.op
        if op == Op.Load or op == Op.Store or op == Op.ArrayLength or ATOMICS.has(op):
            root = root_of(inst.ref(0))
            self.used.setdefault(root, inst)
            if root is inst.ref(0) and op != Op.ArrayLength:
                self.loaded_whole.add(root)
            if op != Op.Load and op != Op.ArrayLength and op != Op.AtomicLoad:
                self.written.add(root)
            if not in_entry and root.op == Op.Variable and root.literal(0) in (StorageClass.Input, StorageClass.Output):
                self.shared.add(root)
            if ATOMICS.has(op) and root.op == Op.Variable:
                self.atomic_variables.add(root)
                self._note_atomic(inst)
        elif op == Op.CopyMemory:
            self.written.add(root_of(inst.ref(0)))
            for root in (root_of(inst.ref(0)), root_of(inst.ref(1))):
                self.used.setdefault(root, inst)
                self.loaded_whole.add(root)
        elif op == Op.ExtInst and inst.literal(1) in (GLSL.Modf, GLSL.Frexp) and len(inst.operands) == 4:
            self.used.setdefault(root_of(inst.ref(3)), inst)
            self.written.add(root_of(inst.ref(3)))
        elif SAMPLES.has(op):
            pair = resource_in(inst.ref(0)), sampler_in(inst.ref(0))
            self.pairs.add(pair)
            (self.compared if COMPARISONS.has(op) else self.filtered).update(pair)
        elif op == Op.ImageRead or op == Op.ImageWrite:
            (self.read if op == Op.ImageRead else self.written).add(resource_in(inst.ref(0)))
        elif is_barrier(inst):
            self.has_barriers = True
        elif op == Op.DemoteToHelperInvocation:
            self.discards = True

    def _note_atomic(self, inst: Inst) -> None:
        cell, op = cell_of(inst.ref(0)), inst.op
        if op == Op.AtomicUMin or op == Op.AtomicUMax:
            self._unsigned.add(cell)
            self.atomics[cell] = "u"
        elif (op == Op.AtomicSMin or op == Op.AtomicSMax) and cell not in self._unsigned:
            self.atomics[cell] = "i"
        elif cell not in self.atomics:
            scalar = inst.ref(0).result_type.ref(1)
            self.atomics[cell] = "i" if scalar.op == Op.TypeInt and scalar.literal(1) else "u"
