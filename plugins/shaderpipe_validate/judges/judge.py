"""The contract of a reference."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.comparison import Flags, Place, shown

Places = dict[Hashable, Place]
ORDER = "the order in which invocations run"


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
        self.races: list[str] = []

    @abstractmethod
    def judge(self, actual: Results) -> Finding:
        """Places that `actual` lacks are passed over."""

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
    # Whether it has done so much work that further rounds are not worth their time.
    is_spent = False

    @abstractmethod
    def meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        """Raises `NotCheckedError`: `OutOfFuelError` or `UnfitInputsError` if other inputs may do."""
