"""Lowers a tree to a plan, in which a jump leaves only the innermost loop, or the innermost switch or wrapper.

One pass in reading order tracks the *flow*: the destinations of all the control that passes the current point.
Where a statement is the destination of only part of the flow, a *rung* tests a selector and sends the rest on:
out of a construct if that is on their way, and otherwise around the statements in between (a *guard*).

    loop a { loop b { if c { break a } X } Y }   ⇒   loop { loop { if c { f = 1; break } X } if f { break } Y }

A jump sets the selector only if it meets a rung, and one selector serves every jump through that rung.

SPIR-V would also let a jump break a loop from inside a switch, and continue one from inside a wrapper. Plans do
neither: naga miscompiles the first, and Mesa 26.2 and spirv-cross the second.
"""

from __future__ import annotations

from typing import Final

from structurizer.graph import Graph, StructureError
from structurizer.selectors import Flow, Selectors
from structurizer.tree import (
    ARM,
    CLOSE,
    CONTINUING,
    END_ARM,
    Arm,
    Branch,
    Break,
    Choice,
    Code,
    Continue,
    Loop,
    Region,
    Set,
    Statement,
    Test,
    destinations,
    flatten,
)
from structurizer.wrappers import choose_wrappers

__all__ = ["plan"]

# The ways to a destination.
_SKIP: Final = 0
_BREAK: Final = 1
_CONTINUE: Final = 2
_BREAK_LOOP: Final = 3

_MAX_GUARDS: Final = 4


class _Guard:
    def __init__(self, held: Flow, out: list[Statement]) -> None:
        self.held = held
        self.out = out


class _Frame:
    """An open construct of the plan."""

    def __init__(self, made: Statement, last: int, parent: _Frame | None) -> None:
        self.made = made
        self.last = last
        self.parent = parent
        # What will arrive after it, and what each of its arms has let fall out.
        self.leaving = Flow()
        self.fell: list[bool] = []
        # For a loop, the destination that `continue` reaches.
        self.repeat = -1
        self.outer_list: list[Statement] = []
        self.outer_guards: list[_Guard] = []
        self.loop: _Frame | None = None if parent is None else parent.loop
        self.breakable: _Frame | None = None if parent is None else parent.breakable
        # Whether there is a wrapper between here and that loop.
        self.wrapped: bool = isinstance(made, Region) or (parent is not None and parent.wrapped)
        if isinstance(made, Loop):
            self.loop, self.breakable, self.wrapped = self, None, False
        elif isinstance(made, Region) or (isinstance(made, Choice) and made.multiway):
            self.breakable = self


def plan(graph: Graph, tree: list[Statement], switches: bool = True) -> list[Statement]:
    """Without `switches`, the plan adds none: no wrappers, and ifs for the tests of selectors."""
    return _Planner(graph, tree, switches).run()


class _Planner:
    def __init__(self, graph: Graph, tree: list[Statement], switches: bool) -> None:
        self.graph = graph
        self.steps = flatten(tree if switches else _without_multiway_tests(tree))
        self.goes = destinations(self.steps)
        self.falls = destinations(self.steps, follow_jumps=False)
        self.selectors = Selectors()
        self.root = self.frame = _Frame(Statement(), len(self.steps), None)
        self.out: list[Statement] = []
        self.guards: list[_Guard] = []
        self.flow = Flow()
        # How many edges lead to each destination.
        self.arrivals = [0] * (len(self.steps) + 1)
        for index, step in enumerate(self.steps):
            if step.kind == ARM or self._goes_on(step.statement):
                self.arrivals[self.goes[index + 1]] += 1
        # By each loop's first step, the destination that its `continue` reaches.
        self.repeats: dict[int, int] = {}
        for step in self.steps:
            loop = step.statement
            if step.kind == CLOSE and isinstance(loop, Loop):
                self.repeats[loop.first] = self._repeat_point(loop)
        self.wrappers = choose_wrappers(self.steps, self.goes, self.falls, self.repeats) if switches else set[int]()

    def _goes_on(self, statement: Statement) -> bool:
        if isinstance(statement, Code):
            return len(self.graph.successors[statement.node]) > 0
        return isinstance(statement, Set)

    def run(self) -> list[Statement]:
        result = self.out
        self._start(0)
        index = 0
        while index < len(self.steps):
            index = self._step(index) + 1
        self._close_guards(0, index)
        if self.flow.destinations:
            raise StructureError("control runs off the end of the tree")
        self.selectors.finish(result)
        return result

    def _step(self, index: int) -> int:
        """Returns the last step that it dealt with."""
        step = self.steps[index]
        statement = step.statement
        if isinstance(statement, (Code, Set)):
            if self.frame.repeat == index:
                return self._continuing(index)
            self._arrive(index)
            self.out.append(
                Code(statement.node) if isinstance(statement, Code) else Set(statement.selector, statement.value)
            )
            self.flow = Flow()
            if self._goes_on(statement):
                self._start(index + 1)
        elif isinstance(statement, Choice):
            self._choice_step(index, statement, step.kind, step.arm)
        elif isinstance(statement, Loop):
            if step.kind == CONTINUING:
                self._separate(statement.last)
            elif step.kind == CLOSE:
                self._close()
            else:
                self._arrive(index)
                self._open(Loop([]), statement)
                self.frame.repeat = self.repeats[index]
                self._start(index + 1)
        elif statement.first in self.wrappers:
            if step.kind == CLOSE:
                self._end_sequence(self.falls[index])
                self.frame.leaving.absorb(self.flow)
                self._close()
            else:
                self._arrive(self.goes[index])
                self._open(Region([]), statement)
        return index

    def _choice_step(self, index: int, choice: Choice, kind: int, arm: int) -> None:
        made = self.frame.made
        if kind == ARM and isinstance(made, Choice):
            self.out = made.arms[arm].body
            self._start(index + 1)
        elif kind == END_ARM:
            if choice.arms[arm].falls_through:
                self._separate(self.goes[index])
            else:
                self._end_sequence(self.falls[index])
                self.frame.fell.append(len(self.flow.destinations) > 0)
                self.frame.leaving.absorb(self.flow)
        elif kind == CLOSE:
            fell = self.frame.fell
            self._close()
            if isinstance(made, Choice) and not made.multiway and not all(fell):
                # `if c { break } else { rest }` is `if c { break } rest`.
                first, second = made.arms
                rest = first if fell[0] or (not fell[1] and len(first.body) > len(second.body)) else second
                self.out += rest.body
                rest.body = []
        else:
            self._arrive(index)
            arms = [Arm(old.key, [], old.falls_through) for old in choice.arms]
            if isinstance(choice, Branch):
                self._open(Branch(choice.node, arms, choice.multiway), choice)
            elif isinstance(choice, Test):
                self._open(Test(choice.selector, arms), choice)

    def _open(self, made: Statement, source: Statement) -> None:
        self.out.append(made)
        self.frame = _Frame(made, source.last, self.frame)
        self.frame.outer_list, self.frame.outer_guards = self.out, self.guards
        self.guards = []
        if isinstance(made, (Loop, Region)):
            self.out = made.body

    def _close(self) -> None:
        frame = self.frame
        self.out, self.guards, self.flow = frame.outer_list, frame.outer_guards, frame.leaving
        self.frame = frame.parent or self.root

    def _start(self, index: int) -> None:
        """Begin an edge: control is at this step, and all of it has one destination."""
        self.flow = Flow()
        destination = self.goes[index]
        self.flow.destinations[destination] = None
        if destination != index or self.steps[index].kind == CLOSE:
            self.out.append(self.selectors.site(self.flow, destination))

    def _repeat_point(self, loop: Loop) -> int:
        """The latch, if it can be the continue target, so that jumps to it need no flag; else the loop's end."""
        body = loop.body
        tail = len(body) - 1
        if tail < 1 or self.arrivals[loop.last] != 1:
            return loop.last
        latch, ending = body[tail - 1], body[tail]
        # spirv-cross copies a continue block to each `continue`, which would split the lanes that run it.
        if not isinstance(latch, Code) or latch.node in self.graph.convergent:
            return loop.last
        if isinstance(ending, Continue) and ending.target is loop:
            return latch.first
        if isinstance(ending, Branch) and not ending.multiway:
            ways = [self.goes[arm.body[0].first] for arm in ending.arms if arm.body]
            if len(ways) == 2 and min(ways) == loop.last < max(ways):
                return latch.first
        return loop.last

    def _continuing(self, index: int) -> int:
        self._separate(index)
        frame, latch, ending = self.frame, self.steps[index].statement, self.steps[index + 1].statement
        loop = frame.made
        assert isinstance(loop, Loop) and isinstance(latch, Code)
        loop.continuing.append(Code(latch.node))
        if isinstance(ending, Branch):
            arms = [Arm(arm.key, []) for arm in ending.arms]
            for old, new in zip(ending.arms, arms, strict=True):
                destination = self.goes[old.body[0].first]
                if destination != frame.last:
                    # Set before the branch: the back edge never reads it, and the exit has no block of its own.
                    frame.leaving.destinations[destination] = None
                    loop.continuing.append(self.selectors.site(frame.leaving, destination))
                    new.body.append(Break(loop))
            loop.continuing.append(Branch(ending.node, arms))
        return frame.last - 1

    def _route(self, destination: int) -> int:
        loop, breakable = self.frame.loop, self.frame.breakable
        if loop is not None and destination == loop.repeat and not self.frame.wrapped:
            return _CONTINUE
        if breakable is not None and destination > breakable.last:
            return _BREAK
        return _BREAK_LOOP if loop is not None and destination > loop.repeat else _SKIP

    def _jump(self, route: int, flow: Flow) -> Statement:
        frame = self.frame.breakable if route == _BREAK else self.frame.loop
        if frame is None or route == _SKIP:
            raise StructureError("a jump leads into a construct")
        if route == _CONTINUE and isinstance(frame.made, Loop):
            return Continue(frame.made)
        frame.leaving.absorb(flow)
        return Break(frame.made)

    def _leave(self, fall: int) -> None:
        """At the end of a list, jump if that serves the whole flow better than falling to `fall`."""
        waiting = self.flow.destinations
        if waiting and not (len(waiting) == 1 and fall in waiting):
            route = self._route(min(waiting))
            if route != _SKIP and route == self._route(max(waiting)):
                self.out.append(self._jump(route, self.flow))
                self.flow = Flow()

    def _close_guards(self, keep: int, fall: int) -> None:
        while len(self.guards) > keep:
            self._leave(fall)
            guard = self.guards.pop()
            guard.held.absorb(self.flow)
            self.flow, self.out = guard.held, guard.out

    def _end_sequence(self, fall: int) -> None:
        self._close_guards(0, fall)
        self._leave(fall)

    def _separate(self, here: int) -> None:
        """At an end where only control for `here` may fall through."""
        self._close_guards(0, here)
        self._send_on(here)

    def _arrive(self, here: int) -> None:
        for depth, guard in enumerate(self.guards):
            if here in guard.held.destinations:
                self._close_guards(depth, here)
                break
        if here not in self.flow.destinations:
            raise StructureError("the tree has a statement that nothing reaches")
        if len(self.flow.destinations) > 1:
            if len(self.guards) >= _MAX_GUARDS:
                self._close_guards(0, here)
            self._send_on(here)

    def _send_on(self, here: int) -> None:
        """Add the rungs that leave only the control for `here`."""
        flow = self.flow
        arrived = here in flow.destinations
        while len(flow.destinations) > int(arrived):
            nearest = min([destination for destination in flow.destinations if destination != here])
            route = self._route(nearest)
            if route == _CONTINUE and len(flow.destinations) > 1 + int(arrived):
                self.out.append(self.selectors.test(flow, nearest, [self._jump(route, flow)], []))
                continue
            if not arrived:
                self.out.append(self._jump(route, flow))
                break
            rung = self.selectors.test(flow, here, [], [])
            self.out.append(rung)
            if route == _SKIP:
                self.guards.append(_Guard(flow, self.out))
                self.out = rung.arms[0].body
            else:
                rung.arms[1].body.append(self._jump(route, flow))
            break
        self.flow = Flow()
        if arrived:
            self.flow.destinations[here] = None


def _without_multiway_tests(tree: list[Statement]) -> list[Statement]:
    """Rewrite, in place, each switch on a selector as a row of ifs that break out of a region."""
    lists = [tree]
    regions: dict[int, Region] = {}
    flatten(tree)
    while lists:
        body = lists.pop()
        for index, statement in enumerate(body):
            if isinstance(statement, Break) and statement.target.first in regions:
                statement.target = regions[statement.target.first]
            elif isinstance(statement, Test) and statement.multiway:
                region = body[index] = regions[statement.first] = Region([])
                for arm in statement.arms[:-1]:
                    if arm.falls_through:
                        raise StructureError("a test that falls through needs a switch")
                    region.body.append(
                        Test(statement.selector, [Arm(arm.key, [*arm.body, Break(region)]), Arm(-1, [])])
                    )
                region.body += statement.arms[-1].body
                lists.append(region.body)
            elif isinstance(statement, Choice):
                lists += [arm.body for arm in statement.arms]
            elif isinstance(statement, (Loop, Region)):
                lists.append(statement.body)
    return tree
