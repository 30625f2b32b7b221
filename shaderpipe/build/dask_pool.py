"""Workers on other machines, through Dask distributed.

Each batch is pinned to one worker whose versions have been checked. Left to itself, Dask would hand a batch
to a worker that joined unchecked, and would try a task that kills workers on one after another.
"""

from __future__ import annotations

import contextlib
import logging
import queue
import sys
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from shaderpipe.build.parcel import Packer, Parcel, Plugin, unpack_config
from shaderpipe.build.pool import Batcher, Finished
from shaderpipe.build.task import Outcome, Task
from shaderpipe.build.versions import PROGRAM, Versions
from shaderpipe.config import Config
from shaderpipe.errors import ShaderpipeError, UsageError, format_warning
from shaderpipe.extras import install_hint

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
# How long to go on with no worker, as while one starts or is restarted.
_PATIENCE_SECONDS = 30


class DaskPool:
    def __init__(self, address: str, jobs: int, configs: Sequence[Config]) -> None:
        try:
            import distributed
        except ImportError as error:
            hint = install_hint("dask")
            raise UsageError("--scheduler needs Dask distributed, which is not installed", hint=hint) from error
        # While it tries to reconnect, the client logs tracebacks for a loss that the build reports itself.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._address = address
        self._packer = Packer()
        self._configs = list({(config.identity, config.plugins): config for config in configs}.values())
        versions = Versions()
        self._expected = [versions.of(config) for config in self._configs]
        self._batcher: Batcher[str] = Batcher(seconds=0.5, largest=64)
        self._tasks: dict[int, Task] = {}
        # Tasks that only this machine can answer for.
        self._local: deque[int] = deque()
        self._accepted: list[str] = []
        self._refused: set[str] = set()
        self._futures: dict[str, Any] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._polled = 0.0
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            hint = "Give the address that 'dask scheduler' prints, such as tcp://HOST:8786."
            raise UsageError(f"cannot reach the Dask scheduler at {address}: {error}", hint=hint) from error
        try:
            self._await_workers()
        except BaseException:
            self.close()
            raise

    @property
    def capacity(self) -> int:
        return 2 * self._batcher.largest * max(1, len(self._accepted))

    def submit(self, ticket: int, task: Task) -> None:
        self._tasks[ticket] = task
        self._batcher.add(ticket, task)

    def wait(self) -> Sequence[Finished]:
        finished: list[Finished] = []
        while not finished:
            if time.monotonic() - self._polled > _POLL_SECONDS:
                finished += self._poll()
            if self._batcher.has_waiting and not self._accepted:
                self._await_workers()
            self._deal()
            if self._local:
                ticket = self._local.popleft()
                finished.append((ticket, self._tasks[ticket].run()))
            with contextlib.suppress(queue.Empty):
                finished += self._collect(self._done.get(timeout=0 if finished else _POLL_SECONDS))
        for ticket, _ in finished:
            del self._tasks[ticket]
        return finished

    def _deal(self) -> None:
        for worker in self._accepted:
            if self._batcher.has_waiting and worker not in self._futures:
                parcels = [self._packer.pack(task) for task in self._batcher.deal(worker, len(self._accepted))]
                self._futures[worker] = self._submit(_Batch(parcels).run, worker)
                self._futures[worker].add_done_callback(self._done.put)

    def _submit(self, function: Any, worker: str) -> Any:
        try:
            return self._client.submit(function, workers=[worker], allow_other_workers=False, pure=False)
        except Exception as error:
            raise self._unreachable(error) from error

    def _collect(self, future: Any) -> list[Finished]:
        worker = next((worker for worker, running in self._futures.items() if running is future), None)
        if worker is None:
            return []
        try:
            outcomes = future.result(timeout=_CONNECT_SECONDS)
        except Exception:
            self._polled = 0
            return self._lose(worker)
        del self._futures[worker]
        finished = self._batcher.finish(worker, [outcome or _UNANSWERED for outcome in outcomes])
        self._local += [ticket for ticket, outcome in finished if outcome is _UNANSWERED]
        return [(ticket, outcome) for ticket, outcome in finished if outcome is not _UNANSWERED]

    def _lose(self, worker: str) -> list[Finished]:
        self._accepted.remove(worker)  # if it is still there, the next poll checks it and takes it back
        if worker not in self._futures:
            return []
        with contextlib.suppress(Exception):
            self._futures.pop(worker).cancel()
        return self._batcher.lose(worker)

    def _poll(self) -> list[Finished]:
        """Check the workers that have joined, and take back the batches of those that have gone."""
        try:
            present = sorted(self._client.nthreads())
        except Exception as error:
            raise self._unreachable(error) from error
        lost = [item for worker in list(self._accepted) if worker not in present for item in self._lose(worker)]
        new = [worker for worker in present if worker not in self._accepted and worker not in self._refused]
        if new:
            self._admit(new)
        self._polled = time.monotonic()
        return lost

    def _admit(self, workers: list[str]) -> None:
        packed = [(config, self._packer.plugins(config)) for config in self._configs]
        try:
            answers = self._client.run(_versions_here, packed, workers=workers, on_error="return")
        except Exception:
            return  # one has just gone, or cannot take the request; the next poll asks the rest again
        for worker, answer in answers.items():
            if isinstance(answer, OSError):
                continue
            reason = repr(answer) if isinstance(answer, BaseException) else _difference(self._expected, answer)
            if reason:
                self._refused.add(worker)
                print(format_warning(f"the worker {worker} is refused: {reason}"), file=sys.stderr)
            else:
                self._accepted.append(worker)
        if not self._accepted and self._refused >= set(workers):
            hint = "Install the same shaderpipe, plugins and programs there as here."
            raise UsageError(f"every worker of {self._address} has other versions", hint=hint)

    def _await_workers(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        self._poll()
        while not self._accepted:
            if time.monotonic() > deadline:
                message = f"the scheduler at {self._address} has had no usable worker for {_PATIENCE_SECONDS} s"
                raise ShaderpipeError(message, hint="Start one with 'dask worker', and build again.")
            time.sleep(_POLL_SECONDS)
            self._poll()

    def _unreachable(self, error: Exception) -> ShaderpipeError:
        hint = "Build again: what is finished is in the cache."
        return ShaderpipeError(f"lost the Dask scheduler at {self._address}: {error}", hint=hint)

    def close(self) -> None:
        with contextlib.suppress(OSError, TimeoutError):
            self._client.close()


_UNANSWERED = Outcome()


class _Batch:
    """Hides the parcels from Dask, which would search lists and tuples for tasks of its own."""

    def __init__(self, parcels: list[Parcel | None]) -> None:
        self.parcels = parcels

    def run(self) -> list[Outcome | None]:
        return [parcel and parcel.run() for parcel in self.parcels]


def _versions_here(packed: list[tuple[Config, tuple[Plugin, ...]]]) -> list[dict[str, str]]:
    versions = Versions()
    return [versions.of(unpack_config(config, plugins)) for config, plugins in packed]


def _difference(expected: list[dict[str, str]], found: list[dict[str, str]]) -> str:
    """A worker may lack a program: a task that needs it fails there, and so runs here."""
    for here, there in zip(expected, found, strict=True):
        for name in sorted(here.keys() | there.keys()):
            if here.get(name) != there.get(name) and (name in there or not name.startswith(PROGRAM)):
                return f"{name} is {there.get(name, 'missing')} there, and {here.get(name, 'missing')} here"
    return ""
