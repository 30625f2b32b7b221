"""The structured tree: a list of statements, run in order.

Every node of the graph appears once, as `Code`. If it has several successors, a `Branch` on it comes next.
An algorithm may break out of, or continue, any number of levels. A *plan* is a tree in which every jump
leaves one level, as SPIR-V demands.
"""

from __future__ import annotations

from typing import Final

__all__ = ["ARM", "CLOSE", "CONTINUING", "END_ARM", "OPEN", "Choice", "flatten"]


class Statement:
    def __init__(self) -> None:
        # The first and last of its steps, as of the last `flatten` of its tree.
        self.first = -1
        self.last = -1


class Code(Statement):
    """Run a node. If it has no successor, the function ends here."""

    def __init__(self, node: int) -> None:
        super().__init__()
        self.node = node


class Set(Statement):
    """Give a selector, which is a variable that the algorithm made up, a value."""

    def __init__(self, selector: int, value: int) -> None:
        super().__init__()
        self.selector = selector
        self.value = value


class Arm:
    """One outcome of a choice. In a multiway choice it may run on into the next arm."""

    def __init__(self, key: int, body: list[Statement], falls_through: bool = False) -> None:
        self.key = key
        self.body = body
        self.falls_through = falls_through


class Choice(Statement):
    """An if with two arms, or a switch (`multiway`), which can be broken out of."""

    def __init__(self, arms: list[Arm], multiway: bool) -> None:
        super().__init__()
        self.arms = arms
        self.multiway = multiway or len(arms) > 2


class Branch(Choice):
    """Go the way that `node` decided. Each arm's key is one of its successors."""

    def __init__(self, node: int, arms: list[Arm], multiway: bool = False) -> None:
        super().__init__(arms, multiway)
        self.node = node


class Test(Choice):
    """Take the arm whose key is the selector's value, or else the last."""

    def __init__(self, selector: int, arms: list[Arm]) -> None:
        super().__init__(arms, False)
        self.selector = selector


class Region(Statement):
    """Statements that run once, and can be broken out of."""

    def __init__(self, body: list[Statement]) -> None:
        super().__init__()
        self.body = body


class Loop(Statement):
    """Repeats until it is broken out of. `continuing` runs after the body or a `Continue`; only plans have one."""

    def __init__(self, body: list[Statement]) -> None:
        super().__init__()
        self.body = body
        self.continuing: list[Statement] = []


class Break(Statement):
    def __init__(self, target: Statement) -> None:
        super().__init__()
        self.target = target


class Continue(Statement):
    def __init__(self, target: Loop) -> None:
        super().__init__()
        self.target = target


# The kinds of step.
LEAF: Final = 0
OPEN: Final = 1
ARM: Final = 2
END_ARM: Final = 3
CONTINUING: Final = 4
CLOSE: Final = 5


class Step:
    def __init__(self, kind: int, statement: Statement, arm: int = -1) -> None:
        self.kind = kind
        self.statement = statement
        self.arm = arm


def flatten(tree: list[Statement]) -> list[Step]:
    """The tree in reading order, so that no walk over it needs recursion. Sets `first` and `last`."""
    steps: list[Step] = []
    stack: list[Step] = []
    _push(stack, tree)
    while stack:
        step = stack.pop()
        statement = step.statement
        statement.last = len(steps)
        if step.kind == LEAF:
            statement.first = len(steps)
            if isinstance(statement, (Choice, Region, Loop)):
                step.kind = OPEN
                _push_parts(stack, statement)
        steps.append(step)
    return steps


def _push(stack: list[Step], body: list[Statement]) -> None:
    for index in range(len(body) - 1, -1, -1):
        stack.append(Step(LEAF, body[index]))


def _push_parts(stack: list[Step], statement: Statement) -> None:
    stack.append(Step(CLOSE, statement))
    if isinstance(statement, Choice):
        for index in range(len(statement.arms) - 1, -1, -1):
            stack.append(Step(END_ARM, statement, index))
            _push(stack, statement.arms[index].body)
            stack.append(Step(ARM, statement, index))
    elif isinstance(statement, Loop):
        _push(stack, statement.continuing)
        stack.append(Step(CONTINUING, statement))
        _push(stack, statement.body)
    elif isinstance(statement, Region):
        _push(stack, statement.body)


def destinations(steps: list[Step], follow_jumps: bool = True) -> list[int]:
    """The meaning of a tree: for control at each step, the next step that does something.

    That is a `Code`, a `Set`, the opening of a choice or a loop, the close of a loop (which starts it again),
    or `len(steps)`. Without `follow_jumps`, breaks and continues are passed over as if they were not there.
    """
    goes = [len(steps)] * (len(steps) + 1)
    repeats: dict[int, int] = {}
    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        statement = step.statement
        destination = goes[index + 1]
        if step.kind == END_ARM and isinstance(statement, Choice):
            if not statement.arms[step.arm].falls_through:
                destination = goes[statement.last]
        elif step.kind == CONTINUING:
            repeats[statement.first] = destination
        elif isinstance(statement, Break):
            if follow_jumps:
                destination = goes[statement.target.last + 1]
        elif isinstance(statement, Continue):
            if follow_jumps:
                destination = repeats.get(statement.target.first, statement.target.last)
        elif isinstance(statement, Loop) or (step.kind <= OPEN and not isinstance(statement, Region)):
            destination = index
        goes[index] = destination
    return goes
