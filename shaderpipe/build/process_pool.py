"""Workers on this machine. The standard library's pools hang, or fail every task, when one worker dies."""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from shaderpipe.build.pool import Batcher, Finished
from shaderpipe.build.task import Task

# A fork starts with every module loaded. It is not safe on macOS, and Windows has none.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# Windows waits on no more handles than this.
_MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize


class ProcessPool:
    """Workers start when there is work for them, so a build that finds everything in the cache starts none."""

    def __init__(self, jobs: int, start_method: str = _START_METHOD) -> None:
        self._jobs = min(jobs, _MOST_WORKERS)
        self._start_method = start_method
        self._batcher: Batcher[Connection] = Batcher(seconds=0.1, largest=24)
        self._processes: dict[Connection, Any] = {}
        self.capacity = 2 * self._jobs * self._batcher.largest

    def submit(self, ticket: int, task: Task) -> None:
        self._batcher.add(ticket, task)

    def wait(self) -> Sequence[Finished]:
        finished = self._deal()
        while not finished:
            # A dead worker's own children may hold its pipe open, so its silence is checked too.
            ready = wait(list(self._batcher.running), timeout=1)
            for worker in list(self._batcher.running):
                if worker in ready:
                    finished += self._receive(worker)
                elif not self._processes[worker].is_alive():
                    finished += self._bury(worker)
            finished += self._deal()
        return finished

    def _deal(self) -> list[Finished]:
        """Only an idle worker is sent to, so the two ends of a pipe never both wait to write."""
        lost = []
        running = self._batcher.running
        # Sending can wait until a worker has started, which takes long by spawn. So all are started first.
        while len(self._processes) < min(self._jobs, len(running) + self._batcher.count_waiting()):
            self._start()
        while self._batcher.has_waiting and len(running) < self._jobs:
            worker = next((idle for idle in self._processes if idle not in running), None) or self._start()
            try:
                worker.send(self._batcher.deal(worker, self._jobs))
            except OSError:
                lost += self._bury(worker)
        return lost

    def _receive(self, worker: Connection) -> list[Finished]:
        try:
            return self._batcher.finish(worker, worker.recv())
        except (EOFError, OSError):
            return self._bury(worker)

    def _start(self) -> Connection:
        context: Any = multiprocessing.get_context(self._start_method)
        ours, theirs = multiprocessing.Pipe()
        inherited = [ours, *self._processes] if self._start_method == "fork" else []
        process = context.Process(target=_serve, args=(theirs, inherited))
        process.start()
        self._processes[ours] = process
        theirs.close()
        return ours

    def _bury(self, worker: Connection) -> list[Finished]:
        self._stop(worker)
        return self._batcher.lose(worker)

    def _stop(self, worker: Connection) -> None:
        process = self._processes.pop(worker)
        worker.close()
        process.kill()
        process.join()

    def close(self) -> None:
        for worker in list(self._processes):
            self._stop(worker)


def _serve(parent: Connection, inherited: list[Connection]) -> None:
    # With these closed, the parent's death ends the pipe, and so this worker.
    for connection in inherited:
        connection.close()
    # Ctrl-C is the parent's to handle. Ignoring it outright would pass on to the programs that a worker starts.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        while True:
            outcomes = [task.run() for task in parent.recv()]
            sys.stdout.flush()
            parent.send(outcomes)
    except (EOFError, OSError):
        return
