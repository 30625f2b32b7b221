"""The scheduler `local`: worker processes, or none for one job."""

import time
from collections import deque
from collections.abc import Sequence

from shaderpipe.build.pool import Finished, Pool
from shaderpipe.build.task import Task
from shaderpipe.config import Config

# Results wait for the end of their batch.
_BATCH_SECONDS = 0.25


def create_local(address: str, jobs: int, configs: Sequence[Config]) -> Pool:
    if jobs == 1:
        return InlinePool()
    from shaderpipe.build.process_pool import ProcessPool

    return ProcessPool(jobs)


class InlinePool:
    """Runs several tasks in a row, so that one kind of work stays in the processor's caches."""

    capacity = 32

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Task]] = deque()

    def submit(self, ticket: int, task: Task) -> None:
        self._waiting.append((ticket, task))

    def wait(self) -> Sequence[Finished]:
        finished: list[Finished] = []
        end = time.monotonic() + _BATCH_SECONDS
        while self._waiting and (not finished or time.monotonic() < end):
            ticket, task = self._waiting.popleft()
            finished.append((ticket, task.run()))
        return finished

    def close(self) -> None:
        self._waiting.clear()
