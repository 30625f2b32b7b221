"""Right GLSL that a common driver is known to get wrong."""

from shaderpipe.analysis.tree import Continue, If, Loop, Statement, Switch, Tree
from shaderpipe.hooks import Job
from shaderpipe.ir import Function, Op


def warn_of_drivers(job: Job) -> None:
    if any(map(_continues_from_nested_switch, job.module.functions)):
        message = "a `continue` leaves two switches at once, which the OpenGL compiler of Mesa 22.3 gets wrong"
        job.warn(message, hint='Set lower-switch.mode = "if-ladder".')


def _continues_from_nested_switch(function: Function) -> bool:
    if sum(block.terminator.op == Op.Switch for block in function.blocks) < 2:
        return False
    # Each list of statements, with the switches between it and its loop.
    pending: list[tuple[list[Statement], int]] = [(Tree(function).body, 0)]
    while pending:
        statements, switches = pending.pop()
        for statement in statements:
            if isinstance(statement, Continue) and switches > 1:
                return True
            if isinstance(statement, If):
                pending += [(statement.then, switches), (statement.otherwise, switches)]
            elif isinstance(statement, Switch):
                pending += [(case.body, switches + 1) for case in statement.cases]
            elif isinstance(statement, Loop):
                pending += [(statement.body, 0), (statement.continuing, 0)]
    return False
