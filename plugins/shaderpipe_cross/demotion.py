"""Demotion, for a language whose `discard` leaves the derivatives of its neighbours undefined.

demote; color = x            ->    discard; color = x
demote; buffer = ddx(x)      ->    discarded = true; d = ddx(x); if (!discarded) buffer = d; if (discarded) discard
"""

from typing import Final

from shaderpipe.analysis.effects import Convergence
from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.ir import Block, Function, Inst, Module, Op, Operand, located, op_name
from shaderpipe.ir.emitter import Emitter, finish, start_function
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, StorageClass
from shaderpipe_cross.outlining import Outliner
from shaderpipe_cross.variables import add_variable, at_end, built_in, instructions_of

_SHARED_MEMORY: Final = (StorageClass.StorageBuffer, StorageClass.Uniform, StorageClass.PhysicalStorageBuffer)
_NEED_HELPERS: Final = (Op.IsHelperInvocationEXT, Op.BeginInvocationInterlockEXT, Op.EndInvocationInterlockEXT)


def run(job: Job, _: None) -> None:
    """The `demote-to-kill` pass."""
    discard_where_unseen(job.module)
    discard_at_end(job.module)


def discard_where_unseen(module: Module) -> None:
    """Make demotion a plain discard, if nothing after it could tell the difference."""
    if not _demotes(module) or _is_seen(module):
        return
    discard = _discard_if(module)
    demote = Op.DemoteToHelperInvocation
    rewrite(module, lambda code, inst: code.call(discard, [module.boolean(True)]) if inst.op == demote else None)


def discard_at_end(module: Module) -> None:
    if not _demotes(module):
        return
    flag = add_variable(module, StorageClass.Private, module.bool_type(), "discarded", module.boolean(False))

    def unless_discarded(code: Emitter, operands: list[Operand], inst: Inst) -> None:
        live, done = code.function.add_block(), code.function.add_block()
        _branch_if(code.block, code.negate(code.load(flag)), live, done)
        code.enter(live)
        result = code.emit(inst.op, inst.type, operands)
        finish(live, None if inst.type is None else result)
        finish(done, None if inst.type is None else module.null(inst.type))

    guards = Outliner(module, "unless_discarded", unless_discarded)

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.DemoteToHelperInvocation:
            return code.emit(Op.Store, None, [flag, module.boolean(True)])
        if inst.op == Op.IsHelperInvocationEXT:
            return code.binary(Op.LogicalOr, code.load(flag), code.load(helper_variable(module)))
        if op_name(inst.op).startswith("OpGroupNonUniform"):
            message = "wave operations would see discarded pixels, since the target has no demotion"
            raise located(inst.location, InputError(message, hint="Discard after the last wave operation."))
        return guards.call(code, inst) if _is_effect(inst) else None

    rewrite(module, rule)
    discard = _discard_if(module)
    at_end(module, lambda code: code.call(discard, [code.load(flag)]))


def helper_variable(module: Module) -> Inst:
    return built_in(module, BuiltIn.HelperInvocation, module.bool_type())


def _demotes(module: Module) -> bool:
    return bool(instructions_of(module, Op.DemoteToHelperInvocation))


def _is_effect(inst: Inst) -> bool:
    if inst.op == Op.Store:
        return inst.ref(0).result_type.literal(0) in _SHARED_MEMORY
    return inst.op == Op.ImageWrite or op_name(inst.op).startswith("OpAtomic")


def _branch_if(block: Block, condition: Inst, then: Block, merge: Block) -> None:
    block.merge = Inst(Op.SelectionMerge, None, [merge, 0])
    block.branch_if(condition, then, merge)


def _discard_if(module: Module) -> Function:
    code = start_function(module, "end_if", None, [module.bool_type()])
    ended, done = code.function.add_block(), code.function.add_block()
    _branch_if(code.block, code.function.parameters[0], ended, done)
    ended.terminator = Inst(Op.Kill, None, [])
    finish(done)
    return code.function


def _is_seen(module: Module) -> bool:
    if instructions_of(module, *_NEED_HELPERS):
        return True
    demoting: set[Inst] = set()

    def demotes(inst: Inst) -> bool:
        return inst.op == Op.DemoteToHelperInvocation or (inst.op == Op.FunctionCall and inst.ref(0) in demoting)

    while found := [
        function
        for function in module.functions
        if function not in demoting and any(demotes(inst) for block in function.blocks for inst in block.body)
    ]:
        demoting.update(found)
    later: list[Block] = []
    for block in (block for function in module.functions for block in function.blocks):
        first = next((at for at, inst in enumerate(block.body) if demotes(inst)), None)
        if first is not None:
            rest = Block()
            rest.body, rest.terminator = block.body[first + 1 :], block.terminator
            later.append(rest)
    convergence, visited = Convergence(module), set(later)
    while later:
        block = later.pop()
        if convergence.first_in(block) is not None:
            return True
        following = [each for each in block.successors() if each not in visited]
        visited.update(following)
        later += following
    return False
