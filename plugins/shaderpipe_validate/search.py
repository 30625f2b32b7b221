"""Which inputs come next, how long the reference may take over them, and when more are not worth their time.

Every style has its turn. Then inputs are bred from those that took the ways that have been seen least. Only the
reference steers this, so every translation of a shader meets the same inputs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np

from shaderpipe_validate.breeding import breed, crossed, with_number
from shaderpipe_validate.case import Case
from shaderpipe_validate.draws import STYLES, is_wild
from shaderpipe_validate.judges.judge import Meaning
from shaderpipe_validate.reference.coverage import Swap
from shaderpipe_validate.subject import Subject

# A fault on a way need not change a result each time that the way is taken.
_WANTED_ROUNDS = 5
# Rounds in a row that may add nothing: one for each way up to the most, and more for each that has not been shown.
_MOST_PATIENCE, _PATIENCE_FOR_WAY = 36, 8
# One late round in so many is still drawn afresh. It shares no factor with the number of styles.
_FRESH = 5
# The share of children that have two parents.
_CROSSED = 0.25
# Swaps for one way, and uses of one swap.
_MOST_TRIES, _MOST_REPEATS = 8, 2
# As `Judge.spent` counts: what the styles may cost, what breeding may from its start or its last new way, and all.
_STYLES_BUDGET, _BREEDING_BUDGET, _WHOLE_BUDGET = 1.0, 1.0, 4.0
# The most and the least that one round is allowed.
_ALL_FUEL, _SMALL_COST = 1.0, 0.02
# How much more a round may cost than those that it follows: enough for another turn of a loop.
_GROWTH = 2.25


class _Parent(NamedTuple):
    case: Case
    cost: float
    # Whether it showed any way.
    is_clear: bool = False


class Search:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._random = np.random.default_rng(subject.options.seed)
        # The rounds that took each way, and those that showed it in their results.
        self._takers: dict[Hashable, list[_Parent]] = defaultdict(list)
        self._showers: dict[Hashable, list[_Parent]] = defaultdict(list)
        # By a way and `is_clear`: a round that passed it by, with the swaps that are left to try; and the count tried.
        self._leads: dict[tuple[Hashable, bool], list[tuple[_Parent, Swap]]] = {}
        self._tries: Counter[tuple[Hashable, bool]] = Counter()
        self._swaps: Counter[tuple[Swap, bool]] = Counter()
        self._blocks: set[Hashable] = set()
        # The cost of the first round that ended, and the least at which each way has been taken.
        self._first_cost = 0.0
        self._prices: dict[Hashable, float] = {}
        self._rounds = self._fruitful = self._overruns = 0
        # `Judge.spent` at the start, before this round, and where it must stop.
        self._start = self._spent = subject.judge.spent
        self._limit = self._start + _STYLES_BUDGET
        self._has_wasted_fuel = False

    def next(self) -> Case:
        number, self._spent = self._rounds, self._subject.judge.spent
        self._rounds += 1
        late = number - len(STYLES)
        if late == 0:
            self._extend()
        if late < 0 or late % _FRESH == 0 or not self._subject.judge.ways:
            usual = max(self._prices.values(), default=self._first_cost)
            # They get shorter as the budget runs out, so that a few long ones do not crowd out the rest.
            case, allowance = self._subject.case(number), min(_GROWTH * usual, (self._limit - self._spent) * 0.6)
        else:
            case, usual = (self._follow_lead(number) if late % 2 else None) or self._breed(number)
            allowance = _GROWTH * usual * (self._spent < self._limit)
        return case._replace(allowance=min(max(_SMALL_COST, allowance), _ALL_FUEL) if number else _ALL_FUEL)

    def retry(self, case: Case, ways: Collection[Hashable]) -> Case | None:
        """A round that was cut short gets all the fuel if it went somewhere new, until that has once been in vain."""
        before, self._spent = self._spent, self._subject.judge.spent
        self._overruns += 1
        is_late = case.round >= len(STYLES)
        if case.allowance == _ALL_FUEL:
            self._has_wasted_fuel = True
            self._limit += 0 if is_late else self._spent - before
        is_promising = (is_late or not is_wild(case.round)) and not self._prices.keys() >= set(ways)
        if is_promising and not self._has_wasted_fuel and self._spent < self._limit:
            return case._replace(allowance=_ALL_FUEL)
        return None

    def _extend(self) -> None:
        self._limit = max(self._limit, min(self._spent + _BREEDING_BUDGET, self._start + _WHOLE_BUDGET))

    def _follow_lead(self, number: int) -> tuple[Case, float] | None:
        """Give a comparison what it looked for, where what it got came straight from the inputs."""

        def rank(key: tuple[Hashable, bool]) -> tuple[bool, int, bool]:
            return not key[1], self._tries[key], not any(swap.is_uniform for _, swap in self._leads[key])

        for key in sorted(self._leads, key=rank):
            way, is_clear = key
            is_wanted = way not in (self._showers if is_clear else self._takers)
            while is_wanted and self._leads[key] and self._tries[key] < _MOST_TRIES:
                parent, swap = self._leads[key].pop()
                self._tries[key] += 1
                # Many comparisons ask the same of the same constant.
                self._swaps[swap, is_clear] += 1
                if self._swaps[swap, is_clear] > _MOST_REPEATS:
                    continue
                if child := with_number(self._subject.inputs, parent.case, number, swap, self._random):
                    return child, parent.cost
        return None

    def _breed(self, number: int) -> tuple[Case, float]:
        parent = self._choose() if self._takers else _Parent(self._subject.case(number), 0)
        if self._takers and self._random.random() < _CROSSED:
            mate = self._choose()
            if mate is not parent:
                return crossed(parent.case, mate.case, number, self._random), max(parent.cost, mate.cost)
        is_thrifty = self._random.random() < self._overruns / number
        child = breed(self._subject.inputs, parent.case, number, self._random, not parent.is_clear, is_thrifty)
        return child, parent.cost

    def _choose(self) -> _Parent:
        """A cheap one that took a way that few have shown. At least half are clear, if any is."""
        is_picky = bool(self._showers) and self._random.random() < 0.5
        # Ways that always go together count once.
        rivals = {
            tuple(each.case.round for each in self._showers.get(way, takers)): way
            for way, takers in self._takers.items()
            if way in self._showers or not is_picky
        }
        ways = list(rivals.values())
        way = ways[self._pick([(1 + len(self._showers.get(way, ()))) ** -2.0 for way in ways])]
        parents = self._showers.get(way, self._takers[way])
        return parents[self._pick([(1 + 3 * each.is_clear) / (each.cost + _SMALL_COST / 4) for each in parents])]

    def _pick(self, weights: list[float]) -> int:
        return int(self._random.choice(len(weights), p=np.divide(weights, sum(weights))))

    def learn(self, case: Case, meaning: Meaning) -> None:
        shown = () if meaning.hazards else meaning.shown
        parent = _Parent(case, self._subject.judge.spent - self._spent, bool(shown))
        self._first_cost = self._first_cost or parent.cost
        if not meaning.reached <= self._blocks:
            self._blocks |= meaning.reached
            self._fruitful = self._rounds
        for way, swaps in meaning.leads().items():
            if not self._leads.get((way, parent.is_clear)):
                self._leads[way, parent.is_clear] = [(parent, each) for each in reversed(swaps)]
        for way in meaning.ways:
            self._prices[way] = min(parent.cost, self._prices.get(way, parent.cost))
        for holders, ways in ((self._takers, meaning.ways), (self._showers, shown)):
            if case.round >= len(STYLES) and not holders.keys() >= set(ways):
                self._extend()
            for way in ways:
                holders[way].append(parent)
                if len(holders[way]) <= _WANTED_ROUNDS:
                    self._fruitful = self._rounds

    @property
    def has_ended(self) -> bool:
        """Whether the reference has run any round to its end."""
        return bool(self._blocks)

    @property
    def is_done(self) -> bool:
        judge, barren = self._subject.judge, self._rounds - self._fruitful
        if self._rounds < len(STYLES):
            return False
        if not judge.ways:
            return len(self._blocks) == judge.blocks or barren >= len(STYLES)
        patience = min(judge.ways, _MOST_PATIENCE) + _PATIENCE_FOR_WAY * (judge.ways - len(self._showers))
        return barren >= patience or (judge.spent >= self._limit and self._rounds > len(STYLES))
