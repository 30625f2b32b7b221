"""Which inputs come next, how long the reference may take over them, and when more are not worth their time.

Every style has its turn. Then inputs are bred from those that took the ways that have been seen least. Only the
reference steers this, so every translation of a shader meets the same inputs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe_validate.breeding import breed, with_number
from shaderpipe_validate.case import Case
from shaderpipe_validate.draws import STYLES, is_wild
from shaderpipe_validate.judges.judge import Meaning
from shaderpipe_validate.subject import Subject

# A fault on a way need not change a result each time that the way is taken.
_WANTED_ROUNDS = 5
# Rounds in a row that may add nothing: one for each way, up to the first; and more while a way has not been shown.
_MOST_PATIENCE, _EXTRA_PATIENCE = 36, 12
# One late round in so many is still drawn afresh. It shares no factor with the number of styles.
_FRESH = 5
# Swaps for one way.
_MOST_TRIES = 12
# As `Judge.spent` counts: what all rounds may cost together, and what is there for breeding whatever came before.
_BUDGET, _BREEDING_BUDGET = 1.25, 0.5
# The most and the least that one round is allowed.
_ALL_FUEL, _SMALL_COST = 1.0, 0.02
_MOST_OF_THE_REST = 0.6
# How much more a round may cost than those that it follows: enough for another turn of a loop.
_GROWTH = 2.25


class _Parent(NamedTuple):
    case: Case
    cost: float


class Search:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._random = np.random.default_rng(subject.options.seed)
        # The rounds that took each way, and those that showed it in their results.
        self._takers: dict[Hashable, list[_Parent]] = defaultdict(list)
        self._showers: dict[Hashable, list[_Parent]] = defaultdict(list)
        # For ways that were passed by: a round that did so, with the swaps left to try, and the count tried.
        self._leads: dict[Hashable, list[tuple[_Parent, tuple[Any, Any]]]] = {}
        self._tries: Counter[Hashable] = Counter()
        self._blocks: set[Hashable] = set()
        # The cost of the first round that ended, and the least at which each way has been taken.
        self._first_cost = 0.0
        self._prices: dict[Hashable, float] = {}
        self._rounds = self._fruitful = self._overruns = 0
        # `Judge.spent` before this round, and where it must stop.
        self._spent = subject.judge.spent
        self._limit = self._spent + _BUDGET
        self._has_wasted_fuel = False

    def next(self) -> Case:
        number, self._spent = self._rounds, self._subject.judge.spent
        self._rounds += 1
        late = number - len(STYLES)
        if late == 0:
            self._limit = max(self._limit, self._spent + _BREEDING_BUDGET)
        if late < 0 or late % _FRESH == 0 or not self._subject.judge.ways:
            case, usual = self._subject.case(number), max(self._prices.values(), default=self._first_cost)
        elif late % 2 and (lead := self._follow_lead(number)):
            case, usual = lead
        else:
            parent, is_shown = self._choose() if self._takers else (_Parent(self._subject.case(number), 0), False)
            is_thrifty = self._random.random() < self._overruns / number
            case = breed(self._subject.inputs, parent.case, number, self._random, not is_shown, is_thrifty)
            usual = parent.cost
        # The rounds get shorter as the budget runs out, so that a few long ones do not crowd out the rest.
        allowance = max(_SMALL_COST, min(_GROWTH * usual, (self._limit - self._spent) * _MOST_OF_THE_REST))
        return case._replace(allowance=allowance if number else _ALL_FUEL)

    def retry(self, case: Case, ways: Collection[Hashable]) -> Case | None:
        """A style that was cut short gets all the fuel if it went somewhere new, until that has once been in vain."""
        before, self._spent = self._spent, self._subject.judge.spent
        self._overruns += 1
        if case.allowance == _ALL_FUEL:
            self._has_wasted_fuel, self._limit = True, self._limit + self._spent - before
        is_promising = case.round < len(STYLES) and not is_wild(case.round) and not self._prices.keys() >= set(ways)
        if is_promising and not self._has_wasted_fuel and self._spent < self._limit:
            return case._replace(allowance=_ALL_FUEL)
        return None

    def _follow_lead(self, number: int) -> tuple[Case, float] | None:
        """Give a comparison what it looked for, where what it got came straight from the inputs."""
        for way in sorted(self._leads, key=self._tries.__getitem__):
            while self._leads[way] and way not in self._takers and self._tries[way] < _MOST_TRIES:
                parent, swap = self._leads[way].pop()
                self._tries[way] += 1
                if child := with_number(self._subject.inputs, parent.case, number, *swap, self._random):
                    return child, parent.cost
        return None

    def _choose(self) -> tuple[_Parent, bool]:
        """A cheap one that took a way that few have shown, and whether it is one of those."""
        # Ways that always go together count once.
        rivals = {
            tuple(each.case.round for each in self._showers.get(way, takers)): way
            for way, takers in self._takers.items()
        }
        ways = list(rivals.values())
        way = ways[self._pick([(1 + len(self._showers.get(way, ()))) ** -2.0 for way in ways])]
        parents = self._showers.get(way, self._takers[way])
        return parents[self._pick([1 / (each.cost + _SMALL_COST / 4) for each in parents])], way in self._showers

    def _pick(self, weights: list[float]) -> int:
        return int(self._random.choice(len(weights), p=np.divide(weights, sum(weights))))

    def learn(self, case: Case, meaning: Meaning) -> None:
        parent = _Parent(case, self._subject.judge.spent - self._spent)
        self._first_cost = self._first_cost or parent.cost
        if not meaning.reached <= self._blocks:
            self._blocks |= meaning.reached
            self._fruitful = self._rounds
        for way, swaps in meaning.leads().items():
            if not self._leads.get(way):
                self._leads[way] = [(parent, each) for each in reversed(swaps)]
        for way in meaning.ways:
            self._prices[way] = min(parent.cost, self._prices.get(way, parent.cost))
        for holders, ways in ((self._takers, meaning.ways), (self._showers, () if meaning.hazards else meaning.shown)):
            for way in ways:
                holders[way].append(parent)
                if len(holders[way]) <= _WANTED_ROUNDS:
                    self._fruitful = self._rounds

    @property
    def is_done(self) -> bool:
        judge, barren = self._subject.judge, self._rounds - self._fruitful
        if self._rounds < len(STYLES):
            return False
        if not judge.ways:
            return len(self._blocks) == judge.blocks or barren >= _EXTRA_PATIENCE
        patience = min(judge.ways, _MOST_PATIENCE) + _EXTRA_PATIENCE * (len(self._showers) < judge.ways)
        return barren >= patience or (judge.spent >= self._limit and self._rounds > len(STYLES))
