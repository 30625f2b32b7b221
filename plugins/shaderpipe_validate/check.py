"""The rounds on one executor, and what they add up to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from shaderpipe.engine import OutOfFuelError, UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe_validate.case import Case, Results, UnfitInputsError
from shaderpipe_validate.comparison import Flags, compare
from shaderpipe_validate.draws import STYLES
from shaderpipe_validate.judges.judge import CutShortError, Finding, Meaning
from shaderpipe_validate.report import Report, remember
from shaderpipe_validate.search import Search
from shaderpipe_validate.subject import Subject

# Rounds that are tried, whatever they cost, before a shader is given up as not checked.
_STUBBORN_ROUNDS = 48


class Fault(NamedTuple):
    case: Case
    meaning: Meaning
    # None if the translation does not end.
    actual: Results | None
    differing: Flags
    # "" if the output is at fault, and the pass has yet to be found.
    blame: str = ""


class _Files(Meaning):
    """What `--expect` gives."""

    def __init__(self, subject: Subject, like: Meaning) -> None:
        super().__init__(like.places, {(*slot, 0): data for slot, data in subject.inputs.expected.items()})
        self._options = subject.options

    def judge(self, actual: Results) -> Finding:
        return Finding(compare(self.places, self.results, actual, self._options, {}), {}, {})


class Check:
    def __init__(self, subject: Subject, executor: str, report: Report) -> None:
        self.subject, self.executor, self.report, self.options = subject, executor, report, subject.options
        # The blocks that ran in any round, and in one that told most of what it wrote.
        self._reached: set[Hashable] = set()
        self._covered: set[Hashable] = set()
        self._search = Search(subject)
        self._endless = 0
        self._unfit: UnfitInputsError | None = None
        # By the label of each place, over all rounds.
        self._told: Counter[str] = Counter()
        self._open: Counter[str] = Counter()
        self._causes: list[str] = []
        self._has_told = self._has_been_open = self._met_files = False

    @property
    def _conclusive(self) -> bool:
        """A shader may tell all only where it does next to nothing, as on a count of zero."""
        covered = len(self._covered)
        # What a round would have run, had it not been left out or open, is not known.
        is_sliver = bool(self._endless or self._unfit or self._has_been_open) and 4 * covered < self.report.blocks
        return self._met_files or (self._has_told and 2 * covered >= len(self._reached) and not is_sliver)

    def run(self) -> Fault | None:
        """Add rounds while coverage grows. Raises `NotCheckedError` if they show too little."""
        for number in range(self.options.rounds if self.subject.inputs.varies else 1):
            try:
                if fault := self._round(self._search.next()):
                    return fault
            except OutOfFuelError:
                self._endless += 1
            except UnfitInputsError as error:
                self._unfit = error
            is_hopeless = len(STYLES) <= number + 1 == self._endless and not self._search.has_ended
            if is_hopeless or (self._search.is_done and (self._conclusive or number + 1 >= _STUBBORN_ROUNDS)):
                break
        self._conclude()
        return None

    def _conclude(self) -> None:
        report, fuel = self.report, self.options.fuel
        if self._unfit and not report.rounds:
            raise self._unfit
        if self._unfit:
            report.notes.append(f"rounds were left out where {self._unfit.message}")
        if self._endless and not report.rounds:
            raise OutOfFuelError(
                f"the shader does not end: on every input tried, a loop outlasted the fuel of {fuel}, "
                "so the real bytes were never run",
                hint="If it only needs other inputs, give them with --buffer; if it is only long, raise validate.fuel.",
            )
        if self._endless:
            report.notes.append(f"{self._endless} rounds were left out, since a loop outlasted the fuel of {fuel}")
        report.unchecked += [f"words left open ({cause})" for cause in self._causes]
        report.unchecked += [f"all of {label}" for label in +self._open if not self._told[label]]
        if not self._conclusive:
            reason = "the shader wrote nothing"
            if +self._open:
                share = "most of what" if report.words_compared else "all that"
                reason = f"{share} the shader wrote is left open by its source"
            elif report.words_compared:
                reason = f"the inputs that could be used ran only {report.blocks_covered} of {report.blocks} blocks"
            raise NotCheckedError(reason, hint="Give it inputs of your own with --buffer and --groups.")

    def _round(self, case: Case) -> Fault | None:
        report, is_late = self.report, case.round >= len(STYLES)
        try:
            meaning = self._meaning(case)
        except CutShortError as error:
            if again := self._search.retry(case, error.ways):
                return self._round(again)
            # A late round gets little time, so this says nothing of the shader.
            if is_late:
                return None
            raise
        self._search.learn(case, meaning)
        if is_late and meaning.hazards and self._conclusive:
            return None
        try:
            actual = self.subject.route.run(case, self.executor)
        except OutOfFuelError:
            if meaning.is_brief():
                return Fault(case, meaning, None, {})
            raise
        finding = meaning.judge(actual)
        if finding.differing and not self.subject.route.rules_out(meaning, actual, finding.differing):
            raise UnfitInputsError("the interpreter knows the output's results less closely than its source's")
        self._reached |= meaning.reached
        report.rounds += 1
        report.blocks = self.subject.judge.blocks
        for race in meaning.races:
            if not any(known.partition(" at byte")[0] == race.partition(" at byte")[0] for known in report.races):
                report.races.append(race)
        if finding.differing:
            return Fault(case, meaning, actual, finding.differing)
        self._count(meaning, finding, actual)
        if case.round == 0 and self.subject.inputs.expected:
            files = _Files(self.subject, meaning)
            if differing := files.judge(actual).differing:
                return Fault(case, files, actual, differing, "read")
            remember(report.references, "the expected files")
            self._met_files = all(key in actual for key in files.results)
        return None

    def _count(self, meaning: Meaning, finding: Finding, actual: Results) -> None:
        for key, place in meaning.places.items():
            if key not in actual:
                remember(self.report.unchecked, place.label)
            self._told[place.label] += finding.told.get(key, 0)
            self._open[place.label] += finding.open.get(key, 0)
        told, left = sum(finding.told.values()), sum(finding.open.values())
        self.report.words_compared += told
        self._has_been_open |= told < left
        if told >= left:
            self._covered |= meaning.reached
            self._has_told |= told > 0
        self.report.blocks_covered = len(self._covered)
        for cause in finding.causes if left else ():
            remember(self._causes, cause)

    def _meaning(self, case: Case) -> Meaning:
        subject = self.subject
        places = subject.bench.places(case, subject.inputs.kinds)
        try:
            meaning = subject.judge.meaning(case, places, self.executor)
        except UnsupportedError as error:
            subject.judge, self._reached, self._covered = subject.judge_on_device(error.message), set(), set()
            meaning = subject.judge.meaning(case, places, self.executor)
        remember(self.report.references, subject.judge.name)
        return meaning
