"""The order of accesses, which only recent releases of spirv-cross, or of MSL, can keep."""

from shaderpipe.errors import InputError
from shaderpipe.ir import Block, Function, Inst, Module, Op, constant_bits, located
from shaderpipe.ir.spv import ExecutionModel, MemorySemantics
from shaderpipe_cross.msl.divergence import divergent_blocks
from shaderpipe_cross.variables import instructions_of, path_of


def refuse_lost_fences(module: Module, text: str) -> None:
    if "atomic_thread_fence" not in text and (fence := _divergent_fence(module)):
        message = "a memory barrier that only some threads reach would be a barrier that all must reach"
        hint = 'Move it out of the branch, or set msl.version = "3.2" and use a recent spirv-cross.'
        raise located(fence.location, InputError(message, hint=hint))
    if "spvImageFence" not in text and (read := _read_after_write(module)):
        message = f"this spirv-cross writes no fence between a write to {_texture(read).name!r} and a later read of it"
        raise located(read.location, InputError(message, hint="Use a newer spirv-cross, or read before writing."))


def _divergent_fence(module: Module) -> Inst | None:
    fences = set(instructions_of(module, Op.MemoryBarrier))
    entry = module.entry_points[0]
    if not fences or entry.model != ExecutionModel.GLCompute:
        return None
    seen: set[tuple[Inst, bool]] = set()
    pending = [(entry.function, False)]
    while pending:
        function, is_divergent = pending.pop()
        divergent = divergent_blocks(function)
        for block in function.blocks:
            is_partial = is_divergent or block in divergent
            for inst in block.body:
                if inst in fences and is_partial:
                    return inst
                callee = inst.operands[0] if inst.op == Op.FunctionCall else None
                if isinstance(callee, Function) and (callee, is_partial) not in seen:
                    seen.add((callee, is_partial))
                    pending.append((callee, is_partial))
    return None


def _texture(access: Inst) -> Inst:
    handle = access.ref(0)
    return path_of(handle.ref(0))[0] if handle.op == Op.Load else handle


def _read_after_write(module: Module) -> Inst | None:
    """With no barrier between them."""
    if not instructions_of(module, Op.ImageRead):
        return None
    found: list[Inst] = []
    _follow_writes(module.entry_points[0].function, frozenset(), found)
    return found[0] if found else None


def _follow_writes(function: Function, before: frozenset[Inst], found: list[Inst]) -> frozenset[Inst]:
    """The textures that may have been written when it returns. Reads of such go into `found`."""
    written: dict[Block, frozenset[Inst]] = {block: before for block in function.blocks[:1]}
    pending, after = list(written), frozenset[Inst]()
    while pending:
        block = pending.pop()
        now = written[block]
        for inst in block.body:
            callee = inst.operands[0] if inst.op == Op.FunctionCall else None
            if isinstance(callee, Function):
                now = _follow_writes(callee, now, found)
            elif inst.op == Op.ImageRead and _texture(inst) in now:
                found.append(inst)
            elif inst.op == Op.ImageWrite:
                now |= {_texture(inst)}
            elif inst.op in (Op.ControlBarrier, Op.MemoryBarrier) and _orders_images(inst):
                now = frozenset()
        if not block.successors():
            after |= now
        for following in block.successors():
            if following not in written or not now <= written[following]:
                written[following] = now | written.get(following, now)
                pending.append(following)
    return after


def _orders_images(barrier: Inst) -> bool:
    return bool((constant_bits(barrier.ref(len(barrier.operands) - 1)) or 0) & MemorySemantics.ImageMemory)
