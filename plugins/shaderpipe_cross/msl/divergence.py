"""Which blocks of a compute shader every thread of a group runs, or none. It errs toward "not all"."""

from typing import Final

from shaderpipe.analysis.effects import is_movable
from shaderpipe.ir import Block, Function, Inst, Op
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe_cross.variables import CHAINS, path_of

_SHARED: Final = (StorageClass.Uniform, StorageClass.PushConstant, StorageClass.Function)


def divergent_blocks(function: Function) -> set[Block]:
    """For a function that all threads enter together."""
    controlled = _control_dependence(function)
    varying: set[Inst] = set(function.parameters)
    divergent: set[Block] = set()
    size = -1
    while size != len(varying) + len(divergent):
        size = len(varying) + len(divergent)
        for block in function.blocks:
            for inst in block.phis + block.body:
                # A PHI's operands include the blocks that it is reached from.
                differs = block in divergent or not (
                    varying.isdisjoint(inst.operands) and divergent.isdisjoint(inst.operands)
                )
                if inst.op == Op.Store and differs:
                    varying.add(path_of(inst.ref(0))[0])
                elif inst.op == Op.FunctionCall:
                    pointers = [each for each in inst.operands if isinstance(each, Inst) and _is_pointer(each)]
                    varying.update([inst, *[path_of(pointer)[0] for pointer in pointers]])
                elif differs or not _is_same_for_all(inst):
                    varying.add(inst)
            if block in divergent or not varying.isdisjoint(block.terminator.operands):
                divergent |= controlled[block]
    return divergent


def _is_pointer(value: Inst) -> bool:
    return value.type is not None and value.type.op == Op.TypePointer


def _is_same_for_all(inst: Inst) -> bool:
    """If its operands are."""
    if inst.op != Op.Load:
        return inst.op in (*CHAINS, Op.Phi) or is_movable(inst)
    variable = path_of(inst.ref(0))[0]
    return variable.result_type.literal(0) in _SHARED or variable.decoration(Decoration.BuiltIn) == BuiltIn.WorkgroupId


def _control_dependence(function: Function) -> dict[Block, set[Block]]:
    """For each block, those that one way out of it is sure to reach and another is not."""
    blocks, following = function.blocks, function.successor_lists()
    everything = (1 << len(blocks)) - 1
    # As bits: the blocks on every path from this one to the end.
    sure = [everything] * len(blocks)
    changed = True
    while changed:
        changed = False
        for at in reversed(range(len(blocks))):
            common = everything if following[at] else 0
            for each in following[at]:
                common &= sure[each]
            changed |= sure[at] != common | 1 << at
            sure[at] = common | 1 << at
    found = {}
    for at, block in enumerate(blocks):
        chosen = 0
        for each in following[at] if len(following[at]) > 1 else ():
            chosen |= sure[each] & ~(sure[at] & ~(1 << at))
        found[block] = {other for other in blocks if chosen >> other.index & 1} if chosen else set()
    return found
