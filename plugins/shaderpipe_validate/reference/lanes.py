"""The invocations that run together, and which of them are running now."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference.model import Freedom, Result, Way
from shaderpipe_validate.reference.values import Value


@dataclass
class Run:
    """What lasts from the first invocation to the last."""

    freedom: Freedom
    result: Result = field(default_factory=Result)
    sites: dict[llvm.Instruction, int] = field(default_factory=dict)
    # For each slot that an atomic has handed out: a number for the counter that it came from, and the amount added.
    tickets: list[tuple[int, int]] = field(default_factory=list)

    def explain(self, reason: str) -> None:
        if reason not in self.result.reasons:
            self.result.reasons.append(reason)

    def warn(self, hazard: str) -> None:
        self.explain(hazard)
        if hazard not in self.result.hazards:
            self.result.hazards.append(hazard)


class Lanes:
    def __init__(self, run: Run, count: int, group_size: int = 1, first: int = 0) -> None:
        self.run, self.count, self.group_size = run, count, group_size
        self.index = np.arange(count)
        # Among all of the run's.
        self.invocation = self.index + first
        self.group = self.index // group_size
        self.mask: Any = np.ones(count, bool)
        # How many ways each lane is going at once, since it met a branch in doubt. None until one does.
        self.ways: Any = None
        # Whether it is a helper, and whether it only may be. None if none is.
        self.helper: Any = None
        self.maybe_helper: Any = None
        # Whether a lane that is none may also run as one, for another triangle that its own was cut into.
        self.may_help = np.zeros(1, bool)
        # The lanes that may have been helpers, and then taken out of a loop early: see `Freedom.drops_helpers`.
        self.dropped: Any = None
        # How many barriers each lane has passed that order groupshared memory, and that order UAVs.
        self.epochs = {"shared": np.zeros(count, np.int32), "device": np.zeros(count, np.int32)}
        # The lanes that may not have met again since a waterfall loop.
        self.scattered = np.zeros(count, bool)
        self.site: llvm.Instruction | None = None
        self.taken: dict[Way, Any] = {}

    @property
    def unsure(self) -> Any:
        """The lanes that may not really be here."""
        return np.zeros(self.count, bool) if self.ways is None else self.mask & (self.ways > 1)

    def writers(self, to_resource: bool) -> tuple[Any, Any]:
        """The lanes whose stores count, and those of them whose stores only may."""
        if self.helper is None or not to_resource:
            return self.mask, self.unsure
        mask = self.mask & ~self.helper
        return mask, mask & (self.unsure | self.maybe_helper)

    def take(self, way: Way, lanes: Any) -> None:
        if self.ways is not None:
            lanes = lanes & (self.ways <= 1)
        if np.count_nonzero(lanes):
            if not self.taken:
                self.run.result.ways.append((self.invocation, self.taken))
            self.taken[way] = self.taken[way] | lanes if way in self.taken else lanes

    def note_operands(self, inst: llvm.Instruction, values: list[Any]) -> None:
        noted = self.run.result.operands
        if inst not in noted:
            arrays = [each.data for each in values if type(each) is Value]
            noted[inst] = [(each[self.mask.argmax() % len(each)], len(each) == 1) for each in arrays]

    def site_number(self) -> int:
        return -1 if self.site is None else self.run.sites.setdefault(self.site, len(self.run.sites))

    def explain(self, where: Any, reason: str) -> None:
        if (where & self.mask).any():
            self.run.explain(reason)

    def synchronize(self, memory: str) -> None:
        self.epochs[memory] += self.mask.reshape(-1, self.group_size).any(1).repeat(self.group_size)
        self.scattered &= ~self.mask
