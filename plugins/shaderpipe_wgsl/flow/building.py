"""From the structured tree to statements: less dead code, fall-through and needless `else` and `continuing`."""

from __future__ import annotations

from shaderpipe.analysis import tree
from shaderpipe.analysis.effects import is_removable
from shaderpipe.ir import Block, Function, Inst, Module, Op, op_name
from shaderpipe.ir.core import new_mark
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.flow.statements import (
    Arm,
    Assign,
    Branch,
    Choice,
    Jump,
    Leave,
    Repeat,
    Routine,
    Run,
    Statement,
    all_lists,
)


def _prune(function: Function, reused: set[Inst]) -> set[Block]:
    """Remove the instructions that nothing uses, and note the sums that are used twice. Gives the unreached blocks."""
    reached, live = new_mark(), new_mark()
    blocks = [function.blocks[0]]
    blocks[0].mark = reached
    pending: list[Inst] = []
    while blocks:
        block = blocks.pop()
        pending.append(block.terminator)
        pending += [inst for inst in block.body if not is_removable(inst) and not _is_inert(inst)]
        for target in block.successors():
            if target.mark != reached:
                target.mark = reached
                blocks.append(target)
    for inst in pending:
        inst.mark = live
    while pending:
        inst = pending.pop()
        for at, operand in enumerate(inst.operands):
            if not isinstance(operand, Inst) or isinstance(operand, Block):
                continue
            if operand.mark == live:
                if operand.op == Op.IAdd:
                    reused.add(operand)
            elif inst.op != Op.Phi or inst.label(at + 1).mark == reached:
                operand.mark = live
                pending.append(operand)
    for block in function.blocks:
        block.phis = [phi for phi in block.phis if phi.mark == live]
        block.body = [inst for inst in block.body if inst.mark == live]
    function.variables = [inst for inst in function.variables if inst.mark == live]
    return {block for block in function.blocks if block.mark != reached}


def _is_inert(inst: Inst) -> bool:
    return inst.op == Op.ExtInst and str(inst.ref(0).operands[0]).startswith("NonSemantic.")


def build(module: Module, function: Function) -> Routine:
    return _Builder(module, function).routine


class _Builder:
    def __init__(self, module: Module, function: Function) -> None:
        self.routine = Routine(module, function)
        self.reused: set[Inst] = set()
        self.unreached = _prune(function, self.reused)
        self.targets: dict[tree.Statement, Statement] = {}
        self.continued: set[Statement] = set()
        self.loops: list[tuple[tree.Loop, Repeat]] = []
        self.pending = [(tree.Tree(function).body, self.routine.body)]
        while self.pending:
            source, into = self.pending.pop()
            self._fill(source, into)
        for loop, repeat in reversed(self.loops):
            self._close(loop, repeat)

    def _fill(self, source: list[tree.Statement], into: list[Statement]) -> None:
        left = source[::-1]
        while left:
            statement = left.pop()
            if isinstance(statement, tree.Code):
                if statement.block in self.unreached:
                    return
                _extend(into, [Run(statement.block.body.copy())] if statement.block.body else [])
            elif isinstance(statement, tree.SetPhis):
                into.append(Assign(statement.values))
            elif isinstance(statement, tree.If):
                left += self._if(statement, into)[::-1]
            elif isinstance(statement, tree.Switch):
                self._switch(statement, into)
            elif isinstance(statement, tree.Loop):
                if statement.header in self.unreached:
                    return
                repeat = self.targets[statement] = Repeat([])
                into.append(repeat)
                self.loops.append((statement, repeat))
                self.pending += [(statement.body, repeat.body), (statement.continuing, repeat.continuing)]
            else:
                self._jump(statement, into)
                return

    def _if(self, statement: tree.If, into: list[Statement]) -> list[tree.Statement]:
        """Gives the arm that can follow the `if`, since the other jumps away."""
        branch = Branch(statement.condition, [], [])
        into.append(branch)
        then, otherwise = statement.then, statement.otherwise
        if _jumps(then) and not (_jumps(otherwise) and len(otherwise) < len(then)):
            self.pending.append((then, branch.then))
            return otherwise
        self.pending.append((otherwise, branch.otherwise))
        if _jumps(otherwise):
            return then
        self.pending.append((then, branch.then))
        return []

    def _switch(self, statement: tree.Switch, into: list[Statement]) -> None:
        choice = self.targets[statement] = Choice(statement.selector, [])
        into.append(choice)
        chain: list[tree.Case] = []
        for case in statement.cases:
            chain.append(case)
            if not case.falls_through:
                choice.arms.append(self._arm(statement.selector, chain))
                chain = []

    def _arm(self, selector: Inst, chain: list[tree.Case]) -> Arm:
        """Cases that fall into each other are one arm, in which each runs unless a later one was chosen."""
        routine = self.routine
        arm = Arm([value for case in chain for value in case.values], any([case.is_default for case in chain]), [])
        for at, case in enumerate(chain[:-1]):
            if any([earlier.is_default for earlier in chain[: at + 1]]):
                later = [value for each in chain[at + 1 :] for value in each.values]
                runs = routine.negation(arm.body, routine.is_among(arm.body, selector, later))
            else:
                runs = routine.is_among(
                    arm.body, selector, [value for each in chain[: at + 1] for value in each.values]
                )
            branch = Branch(runs, [], [])
            arm.body.append(branch)
            self.pending.append((case.body, branch.then))
        self.pending.append((chain[-1].body, arm.body))
        return arm

    def _jump(self, statement: tree.Statement, into: list[Statement]) -> None:
        if isinstance(statement, tree.Break):
            into.append(Jump(self.targets[statement.target]))
        elif isinstance(statement, tree.Continue):
            into.append(Jump(self.targets[statement.target], True))
            self.continued.add(self.targets[statement.target])
        elif isinstance(statement, tree.Exit):
            terminator = statement.terminator
            if terminator.op == Op.Kill or terminator.op == Op.TerminateInvocation:
                # WGSL's discard goes on as a helper, which could loop for ever.
                self.routine.make(into, Op.DemoteToHelperInvocation, None, []).location = terminator.location
                returns = self.routine.function.result_type
                into.append(Leave(None if returns.op == Op.TypeVoid else self.routine.module.null(returns)))
            elif terminator.op == Op.Return or terminator.op == Op.ReturnValue:
                into.append(Leave(terminator.ref(0) if terminator.operands else None))
            elif terminator.op != Op.Unreachable:
                raise lacks(op_name(terminator.op), "Write a vertex, pixel or compute shader.", terminator)

    def _close(self, loop: tree.Loop, repeat: Repeat) -> None:
        continuing, until = repeat.continuing, loop.break_if
        first = loop.continuing[0] if loop.continuing else None
        if isinstance(first, tree.Code) and first.block in self.unreached:
            until = None
        if until is not None:
            for assign in loop.continuing[:-3:-1]:
                if not isinstance(assign, tree.SetPhis):
                    break
                continuing.pop()
                (repeat.again if assign.values[0][0] in loop.header.phis else repeat.done).pairs = assign.values
            repeat.until = until if loop.break_when else self.routine.negation(continuing, until)
        if repeat not in self.continued:
            _extend(repeat.body, continuing)
            if repeat.until is not None:
                repeat.body += [Branch(repeat.until, [repeat.done, Jump(repeat)], []), repeat.again]
            repeat.continuing, repeat.until, repeat.done, repeat.again = [], None, Assign([]), Assign([])
            self._step_after_test(repeat.body)
        if until is None and not self._can_end(loop, repeat):
            # WGSL refuses a loop with no way out.
            repeat.body.insert(0, Branch(self.routine.module.boolean(False), [Jump(repeat)], []))

    def _step_after_test(self, body: list[Statement]) -> None:
        """Move the sums that only the next trip needs past the last test, so that they can be written as `i += 1`."""
        if len(body) < 3:
            return
        run, test, again = body[-3], body[-2], body[-1]
        if isinstance(run, Run) and isinstance(test, Branch) and isinstance(again, Assign):
            given = {value for _, value in again.pairs if value.op == Op.IAdd and value not in self.reused}
            steps = [inst for inst in run.insts if inst in given]
            if steps:
                run.insts = [inst for inst in run.insts if inst not in given]
                body.insert(-1, Run(steps))

    def _can_end(self, loop: tree.Loop, repeat: Repeat) -> bool:
        merge = loop.header.merge
        if merge is not None and merge.label(0) not in self.unreached:
            return True
        return any([isinstance(each, Leave) for statements in all_lists(repeat.body) for each in statements])


def _extend(into: list[Statement], more: list[Statement]) -> None:
    last, first = into[-1] if into else None, more[0] if more else None
    if isinstance(last, Run) and isinstance(first, Run):
        last.insts += first.insts
        more = more[1:]
    into += more


def _jumps(statements: list[tree.Statement]) -> bool:
    last = statements[-1] if statements else None
    if isinstance(last, tree.Exit):
        return last.terminator.op != Op.Unreachable
    return isinstance(last, (tree.Break, tree.Continue))
