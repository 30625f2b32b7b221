"""Runs a plan: reads each source, asks the cache, feeds the pool, and hands on the outcomes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from shaderpipe.build.outputs import Outputs
from shaderpipe.build.plan import Plan, Unit
from shaderpipe.build.pool import Pool
from shaderpipe.build.report import FAILED, PENDING, TRANSLATED, Report
from shaderpipe.build.task import Outcome, Request, Steps, Task
from shaderpipe.errors import InternalError, ShaderpipeError
from shaderpipe.files import read_bytes

if TYPE_CHECKING:
    from shaderpipe.build.cache import Cache
    from shaderpipe.job import Source


class Runner:
    """With no pool it is a dry run, which only asks the cache."""

    def __init__(self, plan: Plan, cache: Cache | None, pool: Pool | None, report: Report, debug: bool) -> None:
        self._plan = plan
        self._has_cache = cache is not None
        self._steps = _steps_for(plan, cache)
        self._pool = pool
        self._report = report
        self._outputs = Outputs(plan, report, dry_run=pool is None)
        self._debug = debug
        order, self._in_libraries = _libraries_together(plan.units)
        self._queue = deque(order)
        # A source's units mostly follow each other.
        self._last_read: Source | None = None
        self._running: dict[int, tuple[Steps, Request]] = {}
        # By each key of a running request, the units that came to the same. They start again when it has finished.
        self._followers: dict[str, list[int]] = {}
        # Keys that have been waited for. Followers whom the outcome did not serve need not wait for each other.
        self._awaited: set[str] = set()

    def run(self) -> None:
        pool = self._pool
        while self._queue or self._running:
            while self._queue and (pool is None or len(self._running) < pool.capacity):
                self._start(self._queue.popleft())
            if pool is not None and self._running:
                for index, outcome in pool.wait():
                    self._finish(index, outcome)
        self._outputs.finish()

    def _start(self, index: int) -> None:
        unit = self._plan.units[index]
        recipe = unit.recipe
        try:
            last = self._last_read
            data = last.data if last is not None and last.path == unit.source else read_bytes(unit.source)
        except ShaderpipeError as error:
            self._report.add(index, FAILED, errors=(str(error),))
            return
        source = self._last_read = recipe.source(unit.source, data)
        targets = tuple([target.name for target in recipe.targets])
        task = Task(source, recipe.config, targets, unit.output_name(), self._debug, index in self._plan.linked)
        if index in self._in_libraries:
            task = task._replace(shares_library=True)
        self._advance(index, self._steps(task, unit), None)

    def _advance(self, index: int, work: Steps, answer: Outcome | None) -> None:
        try:
            request = next(work) if answer is None else work.send(answer)
        except StopIteration as end:
            status, outcome = end.value
            self._outputs.add(index, status if self._has_cache else TRANSLATED, outcome)
            return
        if self._pool is None:
            self._report.add(index, PENDING)
        elif taken := [key for key in request.keys if key in self._followers]:
            self._followers[taken[0]].append(index)
        else:
            self._followers.update({key: [] for key in request.keys if key not in self._awaited})
            self._running[index] = work, request
            self._pool.submit(index, request.task)

    def _finish(self, index: int, outcome: Outcome | None) -> None:
        work, (task, keys) = self._running.pop(index)
        if outcome is None:
            hint = "It may have run out of memory, or crashed in a driver or a plugin. Try this shader with 'compile'."
            message = "the worker died while translating this shader, and again when it was tried alone"
            outcome = Outcome(errors=(str(InternalError(message, file=task.source.name, hint=hint)),))
        for key in keys:
            if followers := self._followers.pop(key, []):
                self._awaited.add(key)
                self._queue.extendleft(reversed(followers))
        self._advance(index, work, outcome)


def _steps_for(plan: Plan, cache: Cache | None) -> Callable[[Task, Unit], Steps]:
    sources = {unit.source for unit in plan.units}
    if cache is None and len(sources) == len(plan.units) and not any(unit.recipe.profile for unit in plan.units):
        return _in_one_step  # there is nothing to share
    from shaderpipe.build.results import Results
    from shaderpipe.build.steps import steps

    results = Results(plan.configs, cache)
    return lambda task, unit: steps(task, unit, results)


def _in_one_step(task: Task, unit: Unit) -> Steps:
    return TRANSLATED, (yield Request(task))


def _libraries_together(units: list[Unit]) -> tuple[list[int], set[int]]:
    """An order in which the listed entry points of each library follow each other, and those units."""
    groups: dict[object, list[int]] = {}
    for index, unit in enumerate(units):
        recipe = unit.recipe
        if recipe.entry and (not recipe.profile or recipe.is_whole_library()):
            groups.setdefault((unit.source, recipe.profile, recipe.defines, id(recipe.config)), []).append(index)
    first = {index: group[0] for group in groups.values() if len(group) > 1 for index in group}
    return sorted(range(len(units)), key=lambda index: first.get(index, index)), set(first)
