"""A function as WGSL's statements. They nest to any depth until `outline` has run, so walks use a stack."""

from __future__ import annotations

from shaderpipe.ir import Function, Inst, Module, Op, Operand


class Statement:
    def lists(self) -> list[list[Statement]]:
        """Those that it holds."""
        return []


class Run(Statement):
    def __init__(self, insts: list[Inst]) -> None:
        self.insts = insts


class Assign(Statement):
    """Each target, a PHI, takes its value, all at once."""

    def __init__(self, pairs: list[tuple[Inst, Inst]]) -> None:
        self.pairs = pairs


class Branch(Statement):
    def __init__(self, condition: Inst, then: list[Statement], otherwise: list[Statement]) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise

    def lists(self) -> list[list[Statement]]:
        return [self.then, self.otherwise]


class Arm:
    def __init__(self, values: list[int], is_default: bool, body: list[Statement]) -> None:
        self.values = values
        self.is_default = is_default
        self.body = body


class Choice(Statement):
    """No arm falls into another."""

    def __init__(self, selector: Inst, arms: list[Arm]) -> None:
        self.selector = selector
        self.arms = arms

    def lists(self) -> list[list[Statement]]:
        return [arm.body for arm in self.arms]


class Repeat(Statement):
    """After `continuing`, it runs `done` and ends if `until` holds, and otherwise runs `again` and repeats."""

    def __init__(self, body: list[Statement]) -> None:
        self.body = body
        self.continuing: list[Statement] = []
        self.until: Inst | None = None
        self.done = Assign([])
        self.again = Assign([])

    def lists(self) -> list[list[Statement]]:
        return [self.body, self.continuing]


class Jump(Statement):
    """A `break` or a `continue`."""

    def __init__(self, target: Statement, continues: bool = False) -> None:
        self.target = target
        self.continues = continues


class Leave(Statement):
    """A `return`: from the function, or with `from_part` only from the part that was cut out of it."""

    def __init__(self, value: Inst | None, from_part: bool = False) -> None:
        self.value = value
        self.from_part = from_part


class Routine:
    """A function's statements, and ways to make more."""

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.body: list[Statement] = []
        # The functions that were cut out of it, which share its values.
        self.parts: dict[Inst, list[Statement]] = {}
        # Whether each value is still defined on every path to its uses.
        self.is_ssa = True

    def make(self, statements: list[Statement], op: int, type: Inst | None, operands: list[Operand]) -> Inst:
        """An instruction, at the end of `statements`."""
        inst = Inst(op, type, operands)
        last = statements[-1] if statements else None
        if isinstance(last, Run):
            last.insts.append(inst)
        else:
            statements.append(Run([inst]))
        return inst

    def equals(self, statements: list[Statement], value: Inst, number: int) -> Inst:
        constant = self.module.constant(value.result_type, number)
        return self.make(statements, Op.IEqual, self.module.bool_type(), [value, constant])

    def negation(self, statements: list[Statement], condition: Inst) -> Inst:
        return self.make(statements, Op.LogicalNot, condition.type, [condition])

    def is_among(self, statements: list[Statement], value: Inst, numbers: list[int]) -> Inst:
        found = self.module.boolean(False)
        for at, number in enumerate(numbers):
            test = self.equals(statements, value, number)
            found = self.make(statements, Op.LogicalOr, test.type, [found, test]) if at else test
        return found


def all_lists(root: list[Statement]) -> list[list[Statement]]:
    """`root` and every list in it, each before those that it holds."""
    found = [root]
    at = 0
    while at < len(found):
        for statement in found[at]:
            found += statement.lists()
        at += 1
    return found
