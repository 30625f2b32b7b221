"""The contract of a route: from the bytes that a target wrote to results in the source's terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from shaderpipe.device import Slot
from shaderpipe.errors import CheckFailedError
from shaderpipe.reflection import Reflection
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.comparison import Flags
from shaderpipe_validate.judges.judge import Meaning


class IllegalError(CheckFailedError):
    """The target's own compiler refuses the output, or the output is not what its reflection says."""


class Written(NamedTuple):
    target: str
    data: bytes
    # With this target's `slots`, `targets` and added resources. None for somebody else's translation.
    reflection: Reflection | None


class Route(ABC):
    """Made once for a shader. `__init__` has the target's compiler judge the output, and needs no device.

    Any method may raise `IllegalError`, which fails the shader, or `NotCheckedError`.
    """

    def __init__(self, written: Written, bench: Bench) -> None:
        self.written, self.bench = written, bench
        # Those that "auto" tries, in order.
        self.executors: tuple[str, ...] = ("vulkan",)
        # The format that an image or a texel buffer must be made in, by `bench.slot_of`, where the output fixes one.
        self.formats: dict[Slot, str] = {}
        # For the report: what this route cannot show, and what judged the output.
        self.unchecked: list[str] = []
        self.notes: list[str] = []

    @abstractmethod
    def run(self, case: Case, executor: str) -> Results:
        """Bind the case as the reflection says, and run it. A result that is left out is reported as unchecked.

        The reference has come to an end on this case. `OutOfFuelError` says that the output does not.
        """

    def rules_out(self, meaning: Meaning, actual: Results, differing: Flags) -> bool:
        """Whether the last run is sure that some differing word is not as wanted. A device always is."""
        return True

    def adapter_name(self, executor: str) -> str:
        return self.bench.adapter(executor).name

    def is_robust(self, executor: str) -> bool:
        """Whether an access outside a buffer or a texture reads zeros and writes nothing."""
        return executor == "vulkan"

    def wave_size(self, executor: str) -> int:
        return self.bench.adapter(executor).wave_size
