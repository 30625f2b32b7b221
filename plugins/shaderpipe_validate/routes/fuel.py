"""Copies of a module that report on themselves through a buffer: one that cannot hang, and one that marks blocks.

Each jump back burns fuel. Once it is gone, every branch is steered along the shortest way out of its function.
No block or edge is added, so the copy is as well structured as the original. An index past the end of an array of
descriptors, which can take a driver down, is reported and replaced by 0.
"""

from __future__ import annotations

from collections import deque

from shaderpipe.analysis.dominators import DominatorTree
from shaderpipe.device import Slot
from shaderpipe.engine import OutOfFuelError, slot_of
from shaderpipe.ir import Block, Builder, Function, Inst, Module, Op, constant_bits
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe_validate.case import UnfitInputsError

# The words of the buffer. The spare one takes the stores that would otherwise need a branch around them.
EMPTY_WORD, _SPARE_WORD, STRAY_WORD = range(3)
FUEL_BYTES = 16


class StrayIndexError(UnfitInputsError):
    """An array of descriptors was indexed past its end."""

    def __init__(self) -> None:
        message = "the inputs lead past the end of an array of descriptors"
        super().__init__(message, hint="Give the shader its indices with --buffer.")


class WordBuffer:
    """A storage buffer of words, added to a module."""

    def __init__(self, module: Module, slot: Slot) -> None:
        self.module = module
        array = module.add_global(Op.TypeRuntimeArray, None, [module.int_type()])
        array.decorate(Decoration.ArrayStride, 4)
        block = module.add_global(Op.TypeStruct, None, [array])
        block.decorate(Decoration.Block)
        block.decorate_member(0, Decoration.Offset, 0)
        self.variable = add_variable(module, StorageClass.StorageBuffer, block)
        self.variable.decorate(Decoration.DescriptorSet, slot[0])
        self.variable.decorate(Decoration.Binding, slot[1])
        if module.version < 0x10300:
            module.require_extension("SPV_KHR_storage_buffer_storage_class")

    def load(self, builder: Builder, index: Inst) -> Inst:
        return builder.load(builder.access(self.module.int_type(), self.variable, [self.module.u32(0), index]))

    def store(self, builder: Builder, index: Inst, value: Inst) -> None:
        builder.store(builder.access(self.module.int_type(), self.variable, [self.module.u32(0), index]), value)

    def flag(self, builder: Builder, word: int, condition: Inst) -> None:
        u32 = self.module.u32
        self.store(builder, builder.select(condition, u32(word), u32(_SPARE_WORD)), u32(1))


def add_variable(module: Module, storage: int, type: Inst, initial: Inst | None = None) -> Inst:
    variable = module.add_variable(storage, type, initial=initial)
    if module.version >= 0x10400:
        for entry in module.entry_points:
            entry.interface.append(variable)
    return variable


def mark_blocks(module: Module, slot: Slot) -> int:
    """Make each block set its own word of a buffer. Gives the number of blocks."""
    buffer, count = WordBuffer(module, slot), 0
    for function in module.functions:
        for block in DominatorTree(function).order if function.blocks else ():
            own, block.body = block.body, []
            buffer.store(Builder(module, function, block), module.u32(count), module.u32(1))
            block.body += own
            count += 1
    return count


def make_safe(module: Module, slot: Slot, fuel: int, arrays: dict[Slot, int]) -> bool:
    """Gives False, and changes nothing, if there is no danger. Raises `OutOfFuelError` if a function never returns.

    `arrays` has the length of each array of descriptors.
    """
    looping = {function: latches for function in module.functions if (latches := _latches(function))}
    chains = [
        (function, block, inst, length)
        for function in module.functions
        for block in function.blocks
        for inst in block.body
        if (length := _risky_length(inst, arrays))
    ]
    if not looping and not chains:
        return False
    buffer = WordBuffer(module, slot)
    for function, block, chain, length in chains:
        at, index, builder = block.body.index(chain), chain.ref(1), Builder(module, function, block)
        block.body, rest = block.body[:at], block.body[at:]
        stray = builder.emit(
            Op.UGreaterThanEqual, module.bool_type(), [index, module.constant(index.result_type, length)]
        )
        buffer.flag(builder, STRAY_WORD, stray)
        safe = chain.operands[1] = builder.select(stray, module.constant(index.result_type, 0), index)
        if index.decoration(Decoration.NonUniform) is not None:
            safe.decorate(Decoration.NonUniform)
        block.body += rest
    _add_fuel(module, buffer, looping, fuel)
    return True


def _risky_length(inst: Inst, arrays: dict[Slot, int]) -> int:
    """The length of the array of descriptors that `inst` may index past the end of, else 0."""
    if inst.op not in (Op.AccessChain, Op.InBoundsAccessChain) or len(inst.operands) < 2:
        return 0
    if inst.ref(0).op != Op.Variable or inst.ref(0).decoration(Decoration.Binding) is None:
        return 0
    length, index = arrays.get(slot_of(inst.ref(0)), 0), constant_bits(inst.ref(1))
    return length if index is None or index >= length else 0


def _add_fuel(module: Module, buffer: WordBuffer, looping: dict[Function, set[Block]], fuel: int) -> None:
    word, boolean, zero = module.int_type(), module.bool_type(), module.u32(0)
    tank = add_variable(module, StorageClass.Private, word, module.u32(fuel))
    for function, latches in looping.items():
        ways_out = _ways_out(function)
        if function.blocks[0] not in ways_out:
            raise OutOfFuelError("a loop has no exit")
        for block, way_out in ways_out.items():
            if way_out is None or (len(block.successors()) == 1 and block not in latches):
                continue
            builder = Builder(module, function, block)
            left = builder.load(tank)
            empty = builder.emit(Op.IEqual, boolean, [left, zero])
            traps = [target for target in block.successors() if target not in ways_out]
            for trap in traps:
                empty = builder.emit(Op.LogicalOr, boolean, [empty, _goes_to(builder, trap)])
            if traps or block in latches:
                burnt = builder.emit(Op.ISub, word, [left, module.u32(int(block in latches))])
                left = builder.select(empty, zero, burnt)
                builder.store(tank, left)
                buffer.flag(builder, EMPTY_WORD, builder.emit(Op.IEqual, boolean, [left, zero]))
            if len(block.successors()) > 1:
                choice = block.terminator.ref(0)
                forced = module.constant(choice.result_type, _value_for(block, way_out))
                block.terminator.operands[0] = builder.select(empty, forced, choice)


def _latches(function: Function) -> set[Block]:
    place = {block: at for at, block in enumerate(DominatorTree(function).order)} if function.blocks else {}
    return {block for block in place if any(place[target] <= place[block] for target in block.successors())}


def _ways_out(function: Function) -> dict[Block, Block | None]:
    """For each block from which the function can be left, the next on the shortest way."""
    blocks = DominatorTree(function).order
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in block.successors():
            sources[target].append(block)
    ways: dict[Block, Block | None] = {}
    for unreachable in (False, True):
        ends = (block for block in blocks if not block.successors())
        pending = deque(block for block in ends if (block.terminator.op == Op.Unreachable) == unreachable)
        ways |= dict.fromkeys(pending)
        while pending:
            block = pending.popleft()
            for source in sources[block]:
                if source not in ways:
                    ways[source] = block
                    pending.append(source)
    return ways


def _value_for(block: Block, target: Block) -> int:
    """A condition or a selector that sends `block` to `target`."""
    if block.terminator.op == Op.BranchConditional:
        return int(block.terminator.label(1) is target)
    cases = dict(block.cases())
    default = block.terminator.label(1)
    return next(value for value in (*cases, *range(len(cases) + 1)) if cases.get(value, default) is target)


def _goes_to(builder: Builder, target: Block) -> Inst:
    module, end = builder.module, builder.block.terminator
    choice, boolean = end.ref(0), module.bool_type()
    if end.op == Op.BranchConditional:
        return choice if end.label(1) is target else builder.emit(Op.LogicalNot, boolean, [choice])
    goes = module.boolean(end.label(1) is target)
    for value, case in builder.block.cases():
        matches = builder.emit(Op.IEqual, boolean, [choice, module.constant(choice.result_type, value)])
        goes = builder.select(matches, module.boolean(case is target), goes)
    return goes
