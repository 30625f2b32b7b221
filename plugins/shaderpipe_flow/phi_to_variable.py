"""The `phi-to-variable` pass. It leaves no PHIs.

    a: br c            a: store v, x; br c
    b: br c       ⇒    b: store v, y; br c
    c: p = phi x, y    c: p = load v

Each PHI has a variable of its own, read once as its block begins. What is stored is always an SSA value and never
another variable, so the copies are parallel, no edge needs splitting, and a value may outlive its back edge.
PHIs and blocks that only pass a value along are removed first, since the loops read better without them.
"""

from __future__ import annotations

from shaderpipe.ir.core import Block, Function, Inst, resolve
from shaderpipe.ir.module import Module
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_flow.source_structure import forget_structure, keep_structure
from shaderpipe_flow.temporaries import add_temporary, is_described, store

Incoming = dict[Inst, dict[Block, Inst]]


def run(job: Job, options: None) -> None:
    for function in job.module.functions:
        if len(function.blocks) > 1:
            _lower(job.module, function)


def _lower(module: Module, function: Function) -> None:
    structured = keep_structure(module, function)
    if not structured:
        forget_structure(function)
    kept = set(function.blocks)
    incoming: Incoming = {}
    for block in function.blocks:
        for phi in block.phis:
            pairs = range(0, len(phi.operands), 2)
            incoming[phi] = {phi.label(at + 1): phi.ref(at) for at in pairs if phi.label(at + 1) in kept}
    if not structured:
        _remove_trivial(function, incoming)
        _Forwarding(function, incoming).run()
    for block in function.blocks:
        for phi in block.phis:
            variable = add_temporary(module, function, phi.result_type)
            for source, value in incoming[phi].items():
                source.body.append(store(variable, value))
            phi.op, phi.operands = Op.Load, [variable]
        if block.phis:
            block.body = block.phis + block.body
            block.phis = []


def _remove_trivial(function: Function, incoming: Incoming) -> None:
    same: dict[Inst, Inst] = {}
    for block in function.blocks:
        for phi in block.phis:
            values = incoming[phi]
            if len(values) == 1 and not is_described(phi):
                same[phi] = next(iter(values.values()))
                del incoming[phi]
        if same and block.phis:
            block.phis = [phi for phi in block.phis if phi not in same]
    if same:
        function.replace_uses(same)
        for values in incoming.values():
            for source, value in values.items():
                values[source] = resolve(value, same)


class _Forwarding:
    """Sends the edges into an empty block straight on to its successor."""

    def __init__(self, function: Function, incoming: Incoming) -> None:
        self.function = function
        self.incoming = incoming
        self.sources: list[dict[Block, None]] = [{} for _ in function.blocks]
        self.headers: set[Block] = set()
        for block in function.blocks:
            for target in block.successors():
                self.sources[target.index][block] = None
                if target.index <= block.index:
                    self.headers.add(target)
        self.needed: set[Inst] = set()
        self.home = {phi: block for block in function.blocks for phi in block.phis}

    def run(self) -> None:
        blocks = self.function.blocks
        empty = [block for block in blocks[1:] if not block.body and block.terminator.op == Op.Branch]
        if any(block.phis for block in empty):
            self._find_needed()
        # Branches are rewritten once, at the end: a switch may have thousands of empty cases.
        gone: dict[Inst, Inst] = {}
        for block in empty:
            target = resolve(block.terminator.label(0), gone)
            if isinstance(target, Block) and self._bypass(block, target):
                gone[block] = target
        self.function.blocks = [block for block in blocks if block not in gone]
        for block in self.function.blocks:
            operands = block.terminator.operands
            for at, operand in enumerate(operands):
                if isinstance(operand, Block) and operand in gone:
                    operands[at] = resolve(operand, gone)

    def _find_needed(self) -> None:
        """The PHIs that are used for more than the edge out of their own block."""
        for block in self.function.blocks:
            for inst in [*block.body, block.terminator]:
                for operand in inst.operands:
                    if isinstance(operand, Inst) and operand.op == Op.Phi:
                        self.needed.add(operand)
            for phi in block.phis:
                for source, value in self.incoming[phi].items():
                    if value.op == Op.Phi and (source.body or self.home.get(value) is not source):
                        self.needed.add(value)

    def _bypass(self, block: Block, target: Block) -> bool:
        sources = self.sources[block.index]
        # A join in front of a header is the loop's one way in or its one latch.
        if block in self.headers or (target in self.headers and len(sources) > 1):
            return False
        if any(phi in self.needed or is_described(phi) for phi in block.phis):
            return False
        carried: list[dict[Block, Inst]] = []
        for phi in target.phis:
            values = self.incoming[phi]
            value = values[block]
            carried.append(self.incoming[value] if self.home.get(value) is block else dict.fromkeys(sources, value))
            if any(values.get(source, new) is not new for source, new in carried[-1].items()):
                return False
        for phi, new_values in zip(target.phis, carried, strict=True):
            del self.incoming[phi][block]
            self.incoming[phi].update(new_values)
        del self.sources[target.index][block]
        # The smaller goes into the larger, or a long chain of empty joins would take quadratic time.
        others = self.sources[target.index]
        if len(others) > len(sources):
            sources, others = others, sources
        sources.update(others)
        self.sources[target.index] = sources
        return True
