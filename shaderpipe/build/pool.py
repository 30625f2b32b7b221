"""What a scheduler gives to `build`, and the batching that pools share."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from shaderpipe.build.task import Outcome, Task
from shaderpipe.config import Config
from shaderpipe.extensions import Scheduler
from shaderpipe.registry import Registry

__all__ = ["Pool"]

# A task's ticket and its outcome, which is None if it killed its worker.
Finished = tuple[int, Outcome | None]
Batch = list[tuple[int, Task]]
Worker = TypeVar("Worker")


class Pool(Protocol):
    """Runs tasks. A task can be pickled, `task.run()` gives its outcome and never raises, and that pickles too."""

    @property
    def capacity(self) -> int:
        """How many tasks to hold at most, running or waiting. This bounds the build's memory."""

    def submit(self, ticket: int, task: Task) -> None: ...

    def wait(self) -> Sequence[Finished]:
        """Block until some tasks finish: their tickets, each with its outcome, or None if its worker died."""

    def close(self) -> None:
        """Stop all work. Called once, also after an error or Ctrl-C."""


class SuppliedPool:
    """A scheduler's pool, whose exceptions name its plugin."""

    def __init__(
        self, registry: Registry, scheduler: Scheduler, address: str, jobs: int, configs: Sequence[Config]
    ) -> None:
        self._call = functools.partial(registry.call, scheduler)
        self._pool: Pool = self._call(scheduler.create, address, jobs, configs)

    @property
    def capacity(self) -> int:
        return max(1, self._pool.capacity)

    def submit(self, ticket: int, task: Task) -> None:
        self._call(self._pool.submit, ticket, task)

    def wait(self) -> Sequence[Finished]:
        finished: Sequence[Finished] = self._call(self._pool.wait)
        return finished

    def close(self) -> None:
        self._call(self._pool.close)


class Batcher(Generic[Worker]):
    """Deals tasks out in batches, one to a worker at a time, and finds the task that kills workers.

    When a worker dies, each task of its batch runs again alone. Only one whose worker dies then too is lost.
    """

    def __init__(self, seconds: float, largest: int) -> None:
        self.largest = largest
        self.running: dict[Worker, Batch] = {}
        self._seconds = seconds
        self._waiting: deque[tuple[int, Task]] = deque()
        self._retries: deque[tuple[int, Task]] = deque()
        self._suspects: set[int] = set()
        self._size = 1

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting or self._retries)

    def count_waiting(self) -> int:
        return len(self._waiting) + len(self._retries)

    def add(self, ticket: int, task: Task) -> None:
        self._waiting.append((ticket, task))

    def deal(self, worker: Worker, workers: int) -> list[Task]:
        if self._retries:
            batch = [self._retries.popleft()]
        else:
            # Batches shrink towards the end, so that the workers finish together.
            size = max(1, min(self._size, len(self._waiting) // workers))
            batch = [self._waiting.popleft() for _ in range(size)]
        self.running[worker] = batch
        return [task for _, task in batch]

    def finish(self, worker: Worker, outcomes: Sequence[Outcome]) -> list[Finished]:
        mean = sum(outcome.seconds for outcome in outcomes) / len(outcomes)
        self._size = max(1, min(self.largest, 2 * self._size, int(self._seconds / max(mean, 1e-6))))
        return [(ticket, outcome) for (ticket, _), outcome in zip(self.running.pop(worker), outcomes, strict=True)]

    def lose(self, worker: Worker) -> list[Finished]:
        batch = self.running.pop(worker)
        if batch[0][0] in self._suspects:
            return [(batch[0][0], None)]
        self._suspects.update(ticket for ticket, _ in batch)
        self._retries += batch
        return []
