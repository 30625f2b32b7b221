"""The `structurize` pass. It needs no PHIs, and leaves every function structured.

The algorithm gives a tree, the planner lowers it, and the checker proves the plan against the graph. Then the
blocks are wired up as the plan says. A function that is already well structured is left alone.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.constructs import Constructs
from shaderpipe.analysis.effects import Convergence, is_removable
from shaderpipe.errors import InputError, InternalError
from shaderpipe.extensions import NO_SWITCHES, SWITCHES_LOWERED, Structurizer
from shaderpipe.ir.core import Block, Function
from shaderpipe.ir.grammar import op_name
from shaderpipe.ir.locations import located
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_flow.lower_switch import repair_switches
from shaderpipe_flow.options import StructurizeOptions
from shaderpipe_flow.source_structure import forget_structure, mark_loop_exits
from shaderpipe_flow.spill import repair_values
from shaderpipe_flow.wiring import MAX_NESTING, too_deep, wire
from structurizer.checker import check
from structurizer.graph import Graph, StructureError, TooDeepError
from structurizer.planner import plan
from structurizer.tree import Statement

# A block with no more pure instructions than this may move into the loop before it, if that saves a flag.
_CHEAP: Final = 6


def run(job: Job, options: StructurizeOptions) -> None:
    algorithm = job.config.registry.get(Structurizer, options.algorithm)
    strict_joins = "emit" in job.config.passes and job.config.options("emit").maximal_reconvergence
    convergence = Convergence(job.module)
    for function in job.module.functions:
        if not function.blocks:
            continue
        constructs = Constructs(function)
        if not constructs.problem and not (strict_joins and constructs.has_loose_join):
            continue
        if not constructs.problem:
            mark_loop_exits(job.module, function, convergence)
        forget_structure(function)
        if SWITCHES_LOWERED not in job.facts or not constructs.problem:
            repair_switches(job.module, function, convergence)
        graph = _graph(function, convergence)
        if not algorithm.keeps_reconvergence:
            _refuse_convergent(function, graph, convergence, algorithm.name)
        blocks = function.blocks
        selectors = wire(job.module, function, _plan(job, graph, algorithm, options.check))
        repair_values(job.module, function, blocks, graph.successors, selectors)


def _graph(function: Function, convergence: Convergence) -> Graph:
    """A branch on a constant, such as DXC's mark on a break, loses its other edge, which stays as a ghost."""
    ghosts: list[tuple[int, int]] = []
    for block in function.blocks:
        branch = block.terminator
        known = constant_bits(branch.ref(0)) if branch.op == Op.BranchConditional else None
        if known is not None:
            block.branch(branch.label(2 - known))
            ghosts.append((block.index, branch.label(1 + known).index))
    graph = Graph(function.successor_lists())
    graph.ghosts = ghosts
    graph.max_loop_depth = MAX_NESTING
    graph.convergent = convergence.blocks_of(function)
    for block in function.blocks:
        if block.terminator.op == Op.Switch and len(graph.successors[block.index]) > 1:
            graph.multiway.add(block.index)
        elif _is_cheap(block):
            graph.cheap.add(block.index)
    return graph


def _is_cheap(block: Block) -> bool:
    work = 0
    for inst in block.body:
        if not ((inst.op == Op.Load or inst.op == Op.Store) and inst.ref(0).added):
            work += 1
            if work > _CHEAP or not is_removable(inst):
                return False
    return True


def _refuse_convergent(function: Function, graph: Graph, convergence: Convergence, algorithm: str) -> None:
    for index in sorted(graph.convergent - {graph.entry}):
        inst = convergence.first_in(function.blocks[index])
        if inst is not None:
            error = InputError(
                f"{op_name(inst.op)} needs lanes to reconverge, which the algorithm {algorithm!r} does not promise",
                hint="Use --set structurize.algorithm=ladder.",
            )
            raise located(inst.location, error)


def _plan(job: Job, graph: Graph, algorithm: Structurizer, checked: bool) -> list[Statement]:
    registry = job.config.registry
    try:
        tree = registry.call(algorithm, algorithm.build, graph)
    except InternalError as error:
        if isinstance(error.__cause__, TooDeepError):
            raise too_deep() from error
        raise
    try:
        # Ours is covered by the check of the plan; the planner should not have to survive a stranger's mistakes.
        if registry.owner(algorithm) != "flow":
            check(graph, tree)
        lowered = plan(graph, tree, NO_SWITCHES not in job.facts)
        if checked:
            check(graph, lowered, single_level=True)
    except (StructureError, TypeError) as error:
        raise InternalError(
            f"the structurizer {algorithm.name!r} of plugin {registry.owner(algorithm)!r} went wrong: {error}",
            hint="No output was written. Report it with the input, and try another structurize.algorithm.",
        ) from error
    return lowered
