"""The contract of a reference."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from shaderpipe.engine import OutOfFuelError
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.comparison import Flags, Place, shown
from shaderpipe_validate.reference.coverage import Swap

Places = dict[Hashable, Place]
ORDER = "the order in which invocations run"


class CutShortError(OutOfFuelError):
    """The reference was stopped, after it had taken `ways`."""

    def __init__(self, message: str, ways: Collection[Hashable]) -> None:
        super().__init__(message)
        self.ways = ways


class Finding(NamedTuple):
    # Empty if all agree.
    differing: Flags
    # For each place, how many written words are known well enough that a wrong one would show, and how many are not.
    told: dict[Hashable, int]
    open: dict[Hashable, int]
    # Why words are open.
    causes: Sequence[str] = ()


class Meaning(ABC):
    """What one round must leave."""

    def __init__(self, places: Places, results: Results) -> None:
        # One of the results that are allowed.
        self.places, self.results = places, results
        self.reached: set[Hashable] = set()
        # Of `Judge.ways`: those that were taken, and those of them that led to results that are known closely.
        self.ways: Collection[Hashable] = ()
        self.shown: Collection[Hashable] = ()
        self.races: list[str] = []
        # What the shader did that may fault a real device.
        self.hazards: list[str] = []

    @abstractmethod
    def judge(self, actual: Results) -> Finding:
        """Places that `actual` lacks are passed over."""

    def leads(self) -> Mapping[Any, Sequence[Swap]]:
        """For each way that was passed by: changes to the inputs that may take it."""
        return {}

    def name_race(self, label: str, offset: int, one: tuple[int, ...], other: tuple[int, ...] | None) -> None:
        who = f"invocation {one} and {other or 'others'}"
        self.races.append(f"{label} at byte {offset}: {who} touch it with no barrier between them")

    def is_brief(self) -> bool:
        """Whether it ends so soon that no right translation can run out of fuel."""
        return False

    def allowed(self, key: Hashable, word: int) -> str:
        return shown(self.results[key], 4 * word, self.places[key].kinds[word])

    def writer(self, key: Hashable, word: int) -> tuple[int, ...] | None:
        """The dispatch thread that wrote a word."""
        return None

    def line(self, key: Hashable, word: int) -> str:
        """Where in the source a word was written."""
        return ""


class Judge(ABC):
    # For the report's `references`.
    name: str
    # How many the input has, of which `Meaning.reached` holds those that ran.
    blocks: int
    # How many ways its branches and comparisons can go; 0 if it does not follow them.
    ways = 0
    # The work that it has done, where 1 is the most that one round may take.
    spent = 0.0

    @abstractmethod
    def meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        """Raises `NotCheckedError`: `OutOfFuelError` or `UnfitInputsError` if other inputs may do."""
