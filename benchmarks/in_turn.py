"""Several compute shaders on one Vulkan device and the same memory, so that they can be timed in turn. POSIX only.

The `vulkan` executor gives each piece of work fresh memory, whose place alone moves a time by a few percent.
"""

import fcntl
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from shaderpipe.device import Image, Outcome, RefusedError, Work
from shaderpipe_validate.executors.interface import checked_shaders
from shaderpipe_validate.executors.vulkan.bindings import Bindings
from shaderpipe_validate.executors.vulkan.capabilities import check_shader, stage_bit
from shaderpipe_validate.executors.vulkan.context import Context, Run
from shaderpipe_validate.executors.vulkan.device import launcher, stopwatch
from shaderpipe_validate.executors.vulkan.memory import COLOR, DeviceImage, Download, Memory

# A device that has been idle needs a moment to raise its clocks.
_WARMING_TURNS = 2


class _SharedMemory(Memory):
    """One buffer or image for each of a case's resources, however many shaders bind it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._made: dict[tuple[object, ...], Any] = {}

    def _once(self, key: tuple[object, ...], make: Any, *arguments: Any) -> Any:
        if key not in self._made:
            self._made[key] = make(*arguments)
        return self._made[key]

    def buffer(self, data: bytes, usage: int) -> Any:
        return self._once((id(data), usage), super().buffer, data, usage)

    def image(self, source: Image, usage: int) -> DeviceImage:
        image: DeviceImage = self._once((id(source.levels), usage), super().image, source, usage)
        return image

    def read_buffer(self, buffer: Any, size: int) -> Download:
        download: Download = self._once((buffer,), super().read_buffer, buffer, size)
        return download

    def read_image(self, image: DeviceImage, aspect: int = COLOR) -> Download:
        download: Download = self._once((image.handle,), super().read_image, image, aspect)
        return download


class InTurn:
    """Every process that uses the device opens the same `lock` file, so that only one runs anything at a time."""

    def __init__(self, run: Run, works: Sequence[Work], lock: IO[bytes]) -> None:
        self._run, self._lock, self._memory = run, lock, _SharedMemory(run)
        self._bindings = [Bindings(self._memory, work, stage_bit("compute")) for work in works]
        self._launches = []
        for bindings in self._bindings:
            shaders = checked_shaders(bindings.work)
            check_shader(run.context, shaders[0])
            self._launches.append(launcher(bindings, shaders, None))
        self._memory.seal()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def outcome(self, index: int) -> Outcome:
        commands = self._run.record(self._memory.upload, self._launches[index], self._memory.download)
        with self._alone():
            self._run.submit(commands)
        return Outcome(self._bindings[index].written(), self._run.context.adapter)

    def seconds(self, indices: Sequence[int], turns: int) -> list[float]:
        """The median time of each. A turn runs each once, and starts one further along than the last."""
        context: Context = self._run.context
        if not context.timestamp_bits:
            raise RefusedError(f"{context.adapter.name} has no timestamps")
        watches = [stopwatch(self._run, self._memory.upload, self._launches[index]) for index in indices]
        times: list[list[float]] = [[] for _ in watches]
        with self._alone():
            for turn in range(_WARMING_TURNS + turns):
                for place in range(len(watches)):
                    at = (turn + place) % len(watches)
                    times[at].append(watches[at]())
        return [statistics.median(each[_WARMING_TURNS:]) for each in times]
