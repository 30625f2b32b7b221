"""The `lower-switch` pass. It needs no PHIs.

`native` keeps OpSwitch. Lanes with different selector values need not run a shared case together, so where that
case is convergent the selector is first mapped to one value a case. The order of cases that fall through, and jumps
into another case, are left to the structurizer, which places every block.

`if-ladder` leaves no switch, and the later passes add none. A shared body gets one test for all its labels.
"""

from __future__ import annotations

from shaderpipe.analysis.constructs import is_structured
from shaderpipe.analysis.effects import Convergence
from shaderpipe.ir.builder import Builder
from shaderpipe.ir.core import Block, Function, Inst
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_flow.options import LowerSwitchOptions
from shaderpipe_flow.source_structure import drop_merge, mark_loop_exits
from structurizer.graph import Dominators


def run(job: Job, options: LowerSwitchOptions) -> None:
    convergence = Convergence(job.module)
    for function in job.module.functions:
        if not _switches(function):
            continue
        if options.mode == "if-ladder":
            mark_loop_exits(job.module, function, convergence)
            for block in _switches(function):
                _make_ladder(job.module, function, block)
        elif not is_structured(function):
            repair_switches(job.module, function, convergence)


def _switches(function: Function) -> list[Block]:
    return [block for block in function.blocks if block.terminator.op == Op.Switch]


def _labels(block: Block) -> dict[Block, list[int]]:
    """The values of each target but the default."""
    default = block.terminator.label(1)
    labels: dict[Block, list[int]] = {}
    for value, target in block.cases():
        if target is not default:
            labels.setdefault(target, []).append(value)
    return labels


def repair_switches(module: Module, function: Function, convergence: Convergence) -> None:
    switches = _switches(function)
    if not switches:
        return
    convergent = convergence.blocks_of(function)
    # The cases that are convergent and that only their switch leads to. A join has reconverged anyway.
    sensitive: set[Block] = set()
    if convergent:
        dominators = Dominators(function.successor_lists(), 0)
        for index, reaches in enumerate(dominators.reaching(convergent)):
            if reaches and len(dominators.forward_predecessors(index)) == 1:
                sensitive.add(function.blocks[index])
    for block in switches:
        selector, default, labels = block.terminator.ref(0), block.terminator.label(1), _labels(block)
        shared = default in sensitive or any(len(labels[case]) > 1 for case in labels if case in sensitive)
        if sum([len(values) for values in labels.values()]) < 2 or (shared and len(labels) == 1):
            _make_ladder(module, function, block)
        elif shared:
            builder = Builder(module, function, block)
            number = module.u32(0)
            for index, values in enumerate(labels.values()):
                number = builder.select(_matches(builder, selector, values), module.u32(index + 1), number)
            block.switch(number, default, [(index + 1, case) for index, case in enumerate(labels)])
        else:
            block.switch(selector, default, [(value, case) for case, values in labels.items() for value in values])


def _make_ladder(module: Module, function: Function, block: Block) -> None:
    selector, default, labels = block.terminator.ref(0), block.terminator.label(1), _labels(block)
    drop_merge(block)
    block.branch(default)
    for index, (case, values) in enumerate(labels.items()):
        following = default
        if index < len(labels) - 1:
            following = function.add_block()
            following.added = True
            following.terminator.location = block.terminator.location
            following.branch_hint = block.branch_hint
        block.branch_if(_matches(Builder(module, function, block), selector, values), case, following)
        block = following


def _matches(builder: Builder, selector: Inst, values: list[int]) -> Inst:
    module = builder.module
    boolean = module.bool_type()
    tests = [builder.emit(Op.IEqual, boolean, [selector, module.constant(selector.result_type, v)]) for v in values]
    found = tests[0]
    for test in tests[1:]:
        found = builder.emit(Op.LogicalOr, boolean, [found, test])
    return found
