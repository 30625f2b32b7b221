"""The `pin-values` pass: keep spirv-cross from moving work to where fewer lanes do it.

    t = WaveAny(a); b = a || t    ->    kept = WaveAny(a); b = a || kept

spirv-cross writes a value where it is used. After `||`, `&&` or `?`, only some lanes get there, which changes a wave
operation and leaves a derivative undefined. It may also move a call into a branch. A variable holds either in place.
"""

from typing import Final

from shaderpipe.analysis.effects import Convergence
from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite

_SHORT_CIRCUITS: Final = (Op.LogicalOr, Op.LogicalAnd, Op.Select)


def run(job: Job, _: None) -> None:
    module = job.module
    convergence = Convergence(module)
    # Values that spirv-cross may write with a wave operation or a derivative inside.
    loose: set[Inst] = set()

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.type is None or inst.type.op == Op.TypeVoid:
            return None
        if loose and inst.op in _SHORT_CIRCUITS:
            for at in range(1, len(inst.operands)):
                if inst.operands[at] in loose:
                    inst.operands[at] = pinned(code, inst.ref(at))
        sees_lanes = convergence.includes(inst)
        if sees_lanes and inst.op == Op.FunctionCall:
            return pinned(code, code.emit(inst.op, inst.type, inst.operands))
        if sees_lanes or (loose and not loose.isdisjoint(inst.operands)):
            loose.add(inst)
        return None

    # Before the rewriting empties any block.
    if any([convergence.blocks_of(function) for function in module.functions]):
        rewrite(module, rule)


def pinned(code: Emitter, value: Inst) -> Inst:
    variable = code.module.add_local(code.function, value.result_type)
    code.store(variable, value)
    return code.load(variable)
