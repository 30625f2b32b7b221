"""Runs a plan: reads each source, asks the cache, feeds the pool, and hands on the outcomes."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from shaderpipe.build.outputs import Outputs
from shaderpipe.build.plan import Plan
from shaderpipe.build.pool import Pool
from shaderpipe.build.report import FAILED, PENDING, Report
from shaderpipe.build.steps import Request, Steps, steps
from shaderpipe.build.task import Outcome, Task
from shaderpipe.errors import InternalError, ShaderpipeError
from shaderpipe.files import read_bytes

if TYPE_CHECKING:
    from shaderpipe.build.cache import Cache


class Runner:
    """With no pool it is a dry run, which only asks the cache."""

    def __init__(self, plan: Plan, cache: Cache | None, pool: Pool | None, report: Report, debug: bool) -> None:
        self._plan = plan
        self._cache = cache
        self._pool = pool
        self._report = report
        self._outputs = Outputs(plan, report, dry_run=pool is None)
        self._debug = debug
        self._queue = deque(range(len(plan.units)))
        self._running: dict[int, tuple[Steps, Request]] = {}
        # By the key of each running request, the units that came to the same. They start again when it has finished.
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
            source = recipe.source(unit.source, read_bytes(unit.source))
        except ShaderpipeError as error:
            self._report.add(index, FAILED, errors=(str(error),))
            return
        targets = tuple([target.name for target in recipe.targets])
        task = Task(source, recipe.config, targets, unit.output_name(), self._debug, index in self._plan.linked)
        self._advance(index, steps(task, recipe, self._cache), None)

    def _advance(self, index: int, work: Steps, answer: Outcome | None) -> None:
        try:
            request = next(work) if answer is None else work.send(answer)
        except StopIteration as end:
            self._outputs.add(index, *end.value)
            return
        if self._pool is None:
            self._report.add(index, PENDING)
        elif request.key in self._followers:
            self._followers[request.key].append(index)
        else:
            if request.key and request.key not in self._awaited:
                self._followers[request.key] = []
            self._running[index] = work, request
            self._pool.submit(index, request.task)

    def _finish(self, index: int, outcome: Outcome | None) -> None:
        work, (task, key) = self._running.pop(index)
        if outcome is None:
            hint = "It may have run out of memory, or crashed in a driver or a plugin. Try this shader with 'compile'."
            message = "the worker died while translating this shader, and again when it was tried alone"
            outcome = Outcome(errors=(str(InternalError(message, file=task.source.name, hint=hint)),))
        if followers := self._followers.pop(key, []):
            self._awaited.add(key)
        self._queue.extendleft(reversed(followers))
        self._advance(index, work, outcome)
