"""The `match-atomic-signs` pass. SPIR-V's minimum and maximum have a sign; the text languages go by the memory's type.

    shared uint best;   AtomicSMax(best, x)    ->    shared int best;   AtomicSMax(best, int(x))
    buffer uint data[]; AtomicSMax(data[i], x) ->    a loop of compare-exchange

Shared memory takes the sign that all its atomics have. A buffer keeps its declaration, which stages must agree on.
"""

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type
from shaderpipe.ir import Inst, Module, Op, Operand, op_name
from shaderpipe.ir.emitter import Emitter, finish
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, StorageClass
from shaderpipe.ir.types import is_signed, width_of
from shaderpipe_cross.outlining import Outliner
from shaderpipe_cross.variables import add_variable, instructions_of, path_of, remove_variables, with_element

# Each one's plain counterpart, and whether it is signed.
_ORDERED: Final[dict[int, tuple[int, bool]]] = {
    Op.AtomicSMin: (GLSL.SMin, True),
    Op.AtomicSMax: (GLSL.SMax, True),
    Op.AtomicUMin: (GLSL.UMin, False),
    Op.AtomicUMax: (GLSL.UMax, False),
}


def run(job: Job, _: None) -> None:
    module = job.module
    roots = {path_of(inst.ref(0))[0]: None for inst in instructions_of(module, *_ORDERED) if _is_mismatched(inst)}
    if not roots:
        return
    for root in roots:
        if root.op == Op.Variable and root.operands == [StorageClass.Workgroup]:
            _change_sign(module, root)
    loops = Outliner(module, "atomic_by_exchange", _exchange_until_it_holds)
    rewrite(module, lambda code, inst: loops.call(code, inst) if _is_mismatched(inst) else None)


def _is_mismatched(inst: Inst) -> bool:
    return inst.op in _ORDERED and _ORDERED[inst.op][1] != is_signed(inst.result_type)


def _change_sign(module: Module, variable: Inst) -> None:
    """Unless it holds more than integers, or is used with both signs or as a whole."""
    uses, old = Uses(module), element_type(variable)
    pointers = set(uses.pointers_into(variable))
    accesses = {user for pointer in pointers for user in uses.users(pointer) if user not in pointers}
    for user in accesses:
        is_access = user.op in (Op.Load, Op.Store) or op_name(user.op).startswith("OpAtomic")
        if not is_access or user.ref(0).result_type.ref(1) is not old or old.op != Op.TypeInt:
            return
        if user.op in _ORDERED and not _is_mismatched(user):
            return
    new = module.int_type(width_of(old), not is_signed(old))
    twin = add_variable(module, StorageClass.Workgroup, with_element(module, variable.result_type.ref(1), new), "")
    twin.name = variable.name

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst in pointers:
            inst.type = module.pointer_type(StorageClass.Workgroup, with_element(module, inst.result_type.ref(1), new))
        if inst not in accesses:
            return None
        for at in _value_places(inst):
            inst.operands[at] = code.bitcast(new, inst.ref(at))
        return None if inst.type is None else code.bitcast(old, code.emit(inst.op, new, inst.operands))

    rewrite(module, rule)
    for function in module.functions:
        function.replace_uses({variable: twin})
    remove_variables(module, {variable})


def _value_places(access: Inst) -> range:
    if access.op in (Op.Load, Op.Store):
        return range(1, 1 + (access.op == Op.Store))
    return range(4 if access.op == Op.AtomicCompareExchange else 3, len(access.operands))


def _exchange_until_it_holds(code: Emitter, operands: list[Operand], inst: Inst) -> None:
    pointer, scope, semantics, value = operands
    assert isinstance(value, Inst)
    module, function, type = code.module, code.function, inst.result_type
    guess = module.add_local(function, type, "guess")
    code.store(guess, code.splat(type, 0))
    header, body, again, done = (function.add_block() for _ in range(4))
    code.block.branch(header)
    header.merge = Inst(Op.LoopMerge, None, [done, again, 0])
    header.branch(body)
    code.enter(body)
    op, signed = _ORDERED[inst.op]
    seen, ordered = code.load(guess), module.int_type(width_of(type), signed)
    wanted = code.bitcast(type, code.glsl(op, ordered, [code.bitcast(ordered, seen), code.bitcast(ordered, value)]))
    found = code.emit(Op.AtomicCompareExchange, type, [pointer, scope, semantics, code.u32(0), wanted, seen])
    held = code.test(Op.IEqual, found, seen)
    code.store(guess, found)
    body.branch_if(held, done, again)
    again.branch(header)
    code.enter(done)
    finish(done, code.load(guess))
