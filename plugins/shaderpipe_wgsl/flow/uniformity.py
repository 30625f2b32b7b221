"""WGSL's uniformity analysis, for barriers. It never finds uniform what the specification's does not.

Each value and each point of control flow depends on others. A barrier is in order if it depends on nothing that
varies between invocations. WGSL counts any load of writable memory as varying, but invocations that load from one
address, in uniform control flow, get one value, or else have a race. Such loads can be made provably uniform.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.effects import is_convergent
from shaderpipe.ir import Function, Inst, Op
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe_wgsl.flow.statements import Assign, Branch, Choice, Jump, Leave, Repeat, Routine, Run, Statement
from shaderpipe_wgsl.passes.layout import is_read_only
from shaderpipe_wgsl.passes.redirect import ATOMICS
from shaderpipe_wgsl.survey import Survey, is_barrier, is_precise, root_of

_NEXT: Final = 1
_BREAK: Final = 2
_CONTINUE: Final = 4
_RETURN: Final = 8
_UNIFORM_INPUTS: Final = (BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups)


def loads_to_share(routines: list[Routine], survey: Survey) -> set[Inst] | None:
    """The loads that must be provably uniform for every barrier to be. None if that is not enough."""
    graph = _Graph()
    for routine in routines:
        graph.function = routine.function
        graph.walk(routine.body, graph.start_of(routine.function))
    shared: set[Inst] = set()
    pending, seen = graph.required, set(graph.required)
    while pending:
        node = pending.pop()
        if ATOMICS.has(node.op) or is_convergent(node):
            return None
        # The printer mixes a private variable into a precise result.
        if node.op == Op.ImageRead or is_precise(node):
            shared.add(node)
        elif node.op == Op.Load:
            root = root_of(node.ref(0))
            storage = root.result_type.literal(0)
            if storage == StorageClass.Input and root.decoration(Decoration.BuiltIn) not in _UNIFORM_INPUTS:
                return None
            is_writable = storage == StorageClass.StorageBuffer and not is_read_only(root)
            if is_writable or storage in (StorageClass.Workgroup, StorageClass.Private) or root in survey.shared:
                shared.add(node)
        sources = graph.edges.get(node, [])
        if node.op != Op.Phi and node.op != Op.Variable and not isinstance(node, Function):
            sources = sources + [operand for operand in node.operands if isinstance(operand, Inst)]
        for source in sources:
            if source not in seen:
                seen.add(source)
                pending.append(source)
    return shared


class _Graph:
    """A point of control flow is an OpNop. A function stands for its result, and a variable for its contents."""

    def __init__(self) -> None:
        self.edges: dict[Inst, list[Inst]] = {}
        self.required: list[Inst] = []
        self.starts: dict[Inst, Inst] = {}
        self.function = Function(None, [])

    def start_of(self, function: Inst) -> Inst:
        if function not in self.starts:
            self.starts[function] = self._point([])
        return self.starts[function]

    def _point(self, sources: list[Inst]) -> Inst:
        point = Inst(Op.Nop, None, [])
        self.edges[point] = sources
        return point

    def _add(self, node: Inst, sources: list[Inst]) -> None:
        self.edges.setdefault(node, []).extend(sources)

    def walk(self, statements: list[Statement], flow: Inst) -> tuple[Inst, int]:
        """Gives the point after them, and their behaviours."""
        behaviours = 0
        for statement in statements:
            own = _NEXT
            if isinstance(statement, Run):
                self._run(statement, flow)
            elif isinstance(statement, Assign):
                self._assign(statement, flow)
            elif isinstance(statement, Jump):
                own = _CONTINUE if statement.continues else _BREAK
            elif isinstance(statement, Leave):
                own = _RETURN
                self._add(self.function, [flow] if statement.value is None else [flow, statement.value])
            elif isinstance(statement, Repeat):
                flow, own = self._repeat(statement, flow)
            elif isinstance(statement, Branch):
                flow, own = self._choose(statement, statement.condition, flow)
            elif isinstance(statement, Choice):
                flow, own = self._choose(statement, statement.selector, flow)
            behaviours |= own & ~_NEXT
            if not own & _NEXT:
                return flow, behaviours
        return flow, behaviours | _NEXT

    def _run(self, run: Run, flow: Inst) -> None:
        for inst in run.insts:
            self.edges[inst] = [flow]
            if is_barrier(inst):
                self.required.append(flow)
            elif inst.op == Op.Store:
                root = root_of(inst.ref(0))
                if root.result_type.literal(0) in (StorageClass.Function, StorageClass.Private):
                    self._add(root, [inst])
            elif inst.op == Op.FunctionCall:
                self._call(inst, flow)
            elif inst.op == Op.ExtInst and inst.ref(len(inst.operands) - 1).result_type.op == Op.TypePointer:
                self._add(root_of(inst.ref(len(inst.operands) - 1)), [inst])

    def _call(self, call: Inst, flow: Inst) -> None:
        callee = call.ref(0)
        assert isinstance(callee, Function)
        self._add(self.start_of(callee), [flow])
        for at, parameter in enumerate(callee.parameters):
            argument = call.ref(at + 1)
            self._add(parameter, [argument])
            if argument.result_type.op == Op.TypePointer:
                self._add(root_of(argument), [parameter])

    def _assign(self, assign: Assign, flow: Inst) -> None:
        for target, value in assign.pairs:
            self._add(target, [value, flow])

    def _choose(self, statement: Statement, value: Inst, flow: Inst) -> tuple[Inst, int]:
        inside, behaviours = self._point([value, flow]), 0
        ends: list[Inst] = []
        for arm in statement.lists():
            end, own = self.walk(arm, inside)
            ends.append(end)
            behaviours |= own
        if isinstance(statement, Choice) and behaviours & _BREAK:
            behaviours = behaviours & ~_BREAK | _NEXT
        return (flow if behaviours == _NEXT else self._point(ends)), behaviours

    def _repeat(self, loop: Repeat, flow: Inst) -> tuple[Inst, int]:
        head = self._point([flow])
        end, behaviours = self.walk(loop.body, head)
        end = self.walk(loop.continuing, end)[0]
        if loop.until is not None:
            end = self._point([loop.until, end])
            self._assign(loop.done, end)
            self._assign(loop.again, end)
            behaviours |= _BREAK
        self._add(head, [end])
        returns = behaviours & _RETURN
        return (head if returns else flow), returns | (_NEXT if behaviours & _BREAK else 0)
