"""The keys of `[pass.validate]`."""

import math
from dataclasses import dataclass, field
from typing import Literal

from shaderpipe.hooks import FilePath
from shaderpipe_validate.routes import ROUTES

MAX_GROUPS = 65535
_MAX_GROUPS_IN_ALL = 1 << 20


@dataclass(frozen=True)
class ValidateOptions:
    executor: str = "auto"
    # The outputs that the pass checks.
    targets: tuple[str, ...] = ("spirv",)
    # X, or X, Y, or X, Y, Z. Empty lets each round choose.
    groups: tuple[int, ...] = ()
    # By register, name or "SET:BINDING": what a resource holds before the run, and what it must hold after.
    buffers: dict[str, FilePath] = field(default_factory=dict, hash=False)
    expect: dict[str, FilePath] = field(default_factory=dict, hash=False)
    seed: int = 0
    # The most sets of inputs to try.
    rounds: int = 256
    relative_tolerance: float = 1e-4
    absolute_tolerance: float = 1e-5
    # Loop iterations for one invocation. lavapipe silently leaves loops after 65,535, so more cannot be told there.
    fuel: int = 10_000
    # Seconds for one run on the device, with the driver's compilation.
    time_limit: float = 30.0
    # Where a failure's folder is made; by default among temporary files.
    failures: FilePath | None = None
    # What the pass does about a shader that could not be checked.
    not_checked: Literal["error", "warn"] = "error"

    def __post_init__(self) -> None:
        if not self.targets or not ROUTES.keys() >= set(self.targets):
            raise ValueError(f"targets must list one or more of {', '.join(ROUTES)}")
        if len(self.groups) > 3 or not all(1 <= count <= MAX_GROUPS for count in self.groups):
            raise ValueError(f"groups must be one to three counts from 1 to {MAX_GROUPS}")
        if math.prod(self.groups) > _MAX_GROUPS_IN_ALL:
            raise ValueError(f"groups must be at most {_MAX_GROUPS_IN_ALL} in all")
        if self.rounds < 1 or not 1 <= self.fuel < 1 << 31 or not 0 < self.time_limit < 1e6:
            raise ValueError("rounds, fuel and time-limit must be above 0, fuel below 2^31 and time-limit below 10^6")
        if self.seed < 0 or not (0 <= self.relative_tolerance < 1 and 0 <= self.absolute_tolerance < float("inf")):
            raise ValueError("seed and the tolerances must not be negative, and relative-tolerance must be below 1")
