"""The scheduler `local`: worker processes, or none for one job."""

from collections.abc import Sequence

from shaderpipe.build.pool import Batch, Finished, Pool
from shaderpipe.build.task import Task
from shaderpipe.config import Config


def create_local(address: str, jobs: int, configs: Sequence[Config]) -> Pool:
    if jobs == 1:
        return InlinePool()
    from shaderpipe.build.process_pool import ProcessPool

    return ProcessPool(jobs)


class InlinePool:
    capacity = 1

    def __init__(self) -> None:
        self._waiting: Batch = []

    def submit(self, ticket: int, task: Task) -> None:
        self._waiting.append((ticket, task))

    def wait(self) -> Sequence[Finished]:
        ticket, task = self._waiting.pop()
        return [(ticket, task.run())]

    def close(self) -> None:
        self._waiting.clear()
