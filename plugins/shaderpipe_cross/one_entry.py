"""The `keep-one-entry` pass.

    entry points corner, paint;  -E paint    ->    entry point paint, and only what it reaches

A text has one entry point. Without -E it is the first, as in the reflection.
"""

from shaderpipe.analysis.uses import reached_from
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Function, Inst, Op


def run(job: Job, _: None) -> None:
    module = job.module
    interface = interface_of(module)
    if len(module.entry_points) < 2 or interface is None or interface.entry is None:
        return
    entry = interface.entry
    if job.source.entry is None:
        names = ", ".join(each.name for each in module.entry_points)
        job.warn(f"only the first entry point, {entry.name!r}, is written", hint=f"Choose one with -E: {names}.")
    module.entry_points = [entry]
    kept = reached_from(entry.function).union(entry.interface)
    dropped: set[Inst] = {function for function in module.functions if function not in kept}
    for inst in module.globals:
        # Debug information names variables and functions, and goes with them.
        names_dropped = any(isinstance(operand, Inst) and operand in dropped for operand in inst.operands)
        if names_dropped or (inst.op == Op.Variable and inst not in kept):
            dropped.add(inst)
    module.globals = [inst for inst in module.globals if inst not in dropped]
    module.functions = [function for function in module.functions if function not in dropped]
    for function in module.functions:
        _drop_debug_notes(function, dropped)


def _drop_debug_notes(function: Function, dropped: set[Inst]) -> None:
    for block in function.blocks:
        block.body = [inst for inst in block.body if inst.op != Op.ExtInst or dropped.isdisjoint(inst.operands)]
