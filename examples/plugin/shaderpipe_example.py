"""A plugin with two passes, a target and a structurizer."""

from collections import Counter
from dataclasses import dataclass

from shaderpipe.hooks import Job, Pass, Structurizer, Target, hookimpl
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir import Inst, Op, constant_bits, op_name
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from structurizer import Arm, Branch, Code, Graph, Loop, Set, Statement, Test

NEXT_NODE = 0


@dataclass(frozen=True)
class StripOptions:
    keep: tuple[str, ...] = ()


def strip_names(job: Job, options: StripOptions) -> None:
    for inst in job.module.globals:
        if inst.name not in options.keep:
            inst.name = ""


def shift_products(job: Job, options: None) -> None:
    """x * 8  ->  x << 3"""

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        factor = constant_bits(inst.ref(1)) if inst.op == Op.IMul else None
        if factor is None or factor.bit_count() != 1:
            return None
        return code.binary(Op.ShiftLeftLogical, inst.ref(0), code.u32(factor.bit_length() - 1))

    rewrite(job.module, rule)


def write_census(job: Job) -> bytes:
    """Each resource, and how often each instruction occurs. The reflection says which line a resource is on."""
    lines = []
    interface = interface_of(job.module)
    for binding in interface.bindings if interface else ():
        lines.append(f"{binding.resource.kind} {binding.resource.name}")
        binding.slots["census"] = {"line": len(lines)}
    blocks = [block for function in job.module.functions for block in function.blocks]
    counts = Counter(op_name(inst.op) for block in blocks for inst in block.instructions())
    lines += [f"{count} {name}" for name, count in counts.most_common()]
    return "".join(f"{line}\n" for line in lines).encode()


def sweep(graph: Graph) -> list[Statement]:
    """Pass over all the nodes again and again, running each whose turn it is. Right for any graph, and slow."""
    body: list[Statement] = []
    for node, successors in enumerate(graph.successors):
        visit: list[Statement] = [Code(node)]
        if len(successors) == 1:
            visit.append(Set(NEXT_NODE, successors[0]))
        elif successors:
            arms = [Arm(successor, [Set(NEXT_NODE, successor)]) for successor in successors]
            visit.append(Branch(node, arms, graph.is_multiway(node)))
        body.append(Test(NEXT_NODE, [Arm(node, visit), Arm(-1, [])]))
    return [Set(NEXT_NODE, graph.entry), Loop(body)]


@hookimpl
def shaderpipe_passes() -> list[Pass]:
    return [
        Pass("strip-names", "remove the names of resources and types", strip_names, StripOptions),
        Pass("shift-products", "multiply by a power of two with a shift", shift_products),
    ]


@hookimpl
def shaderpipe_targets() -> list[Target]:
    return [Target("census", "a count of instructions", ".census", write_census, needs=(), passes=("shift-products",))]


@hookimpl
def shaderpipe_structurizers() -> list[Structurizer]:
    return [Structurizer("sweep", "one loop around a test for each block", sweep)]
