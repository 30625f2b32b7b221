"""The rounds on one executor, and the judging of each difference."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, NamedTuple

from shaderpipe.engine import OutOfFuelError, Trace, UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe.ir import Op
from shaderpipe.ir.grammar import op_class
from shaderpipe.ir.types import scalar_of
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.comparison import Flags, add_flags, changed, compare, count
from shaderpipe_validate.needs import instructions
from shaderpipe_validate.references import ORDER, Meaning, OnDevice
from shaderpipe_validate.report import Report, remember
from shaderpipe_validate.routes.fuel import StrayIndexError
from shaderpipe_validate.subject import Subject

# Running every block is not taking every path: a shader with many blocks gets every kind of input.
_LEAST_ROUNDS, _MANY_BLOCKS = 3, 12
# Rounds in a row that may reach no new block. After `_ALL_STYLES`, every kind of input has been tried.
_BARREN_ROUNDS, _ALL_STYLES = 5, 8
# A translation may go round more often than its source: this many times more is taken for never ending.
FUEL_MARGIN = 20


class Fault(NamedTuple):
    case: Case
    meaning: Meaning
    # None if the translation does not end.
    actual: Results | None
    differing: Flags
    masked: Flags
    # "" if the SPIR-V is at fault, and the pass has yet to be found.
    blame: str = ""


class Check:
    def __init__(self, subject: Subject, executor: str, report: Report) -> None:
        self.subject, self.executor, self.report, self.options = subject, executor, report, subject.options
        self.covered: Any = False
        self.endless = 0
        self.stray: StrayIndexError | None = None

    @functools.cached_property
    def route(self) -> OnDevice:
        return OnDevice(self.subject.source, self.subject.config, self.subject.bench)

    def run(self) -> Fault | None:
        """Add rounds while coverage grows. Raises `NotCheckedError` if they show nothing."""
        report, barren = self.report, 0
        for number in range(self.options.rounds if self.subject.inputs.varies else 1):
            before = report.blocks_covered
            try:
                if fault := self._round(self.subject.case(number)):
                    return fault
            except OutOfFuelError:
                self.endless += 1
            except StrayIndexError as error:
                self.stray = error
            barren = 0 if report.blocks_covered > before else barren + 1
            tried = number + 1 >= (_LEAST_ROUNDS if report.blocks < _MANY_BLOCKS else _ALL_STYLES)
            if tried and report.words_compared and (report.blocks_covered == report.blocks or barren >= _BARREN_ROUNDS):
                break
            if self.endless == number + 1 >= _ALL_STYLES:
                break
        self._conclude()
        return None

    def _conclude(self) -> None:
        report, fuel = self.report, self.options.fuel
        if self.stray and not report.rounds:
            raise self.stray
        if self.stray:
            report.notes.append(f"rounds were left out where {self.stray.message}")
        if self.endless and not report.rounds:
            raise OutOfFuelError(
                f"the shader does not end: on every input tried, an invocation was still looping after {fuel} "
                "iterations, so the real bytes were never run",
                hint="If it only needs other inputs, give them with --buffer; if it is only long, raise validate.fuel.",
            )
        if self.endless:
            report.notes.append(f"{self.endless} rounds were left out, since a loop outlasted the fuel of {fuel}")
        if not report.words_compared:
            open_results = any(entry.startswith("words that") for entry in report.unchecked)
            raise NotCheckedError(
                "all that the shader wrote is left open by its source" if open_results else "the shader wrote nothing",
                hint="Give it inputs of your own with --buffer and --groups.",
            )

    def _round(self, case: Case) -> Fault | None:
        meaning = self._meaning(case)
        try:
            actual = self.subject.route.run(case, self.executor)
        except OutOfFuelError:
            if self._ends_only_in_source(case, meaning):
                return Fault(case, meaning, None, {}, {})
            raise
        self.covered = self.covered | meaning.covered
        report = self.report
        report.rounds += 1
        report.blocks, report.blocks_covered = len(self.covered), int(self.covered.sum())
        for key in meaning.places.keys() - actual.keys():
            remember(report.unchecked, meaning.places[key].label)
        masked: Flags = {}
        if compare(meaning.places, meaning.results, actual, self.options, {}):
            judge = self._judge_by_cpu if meaning.trace else self._judge_by_device
            if fault := judge(case, meaning, actual, masked):
                return fault
        if case.round == 0 and self.subject.inputs.expected:
            expected: Results = {(*slot, 0): data for slot, data in self.subject.inputs.expected.items()}
            if differing := compare(meaning.places, expected, actual, self.options, {}):
                return Fault(case, meaning._replace(results=expected), actual, differing, {}, "read")
            remember(report.references, "the expected files")
        report.words_compared += changed(meaning.places, actual, masked)
        return None

    def _meaning(self, case: Case) -> Meaning:
        subject = self.subject
        places = subject.bench.places(case, subject.inputs.kinds)
        if subject.cpu:
            try:
                meaning = subject.cpu.remembered(case, places)
            except UnsupportedError as error:
                subject.cpu, subject.no_cpu = None, error.message
            else:
                remember(self.report.references, "cpu")
                self._name_races(meaning)
                return meaning
        self._use_route(subject.no_cpu)
        if not subject.foreign:
            remember(
                self.report.unchecked, "the reader, phi-to-variable, lower-switch and emit: the reference shares them"
            )
        return self.route.run(case, places, self.executor)

    def _use_route(self, why: str) -> None:
        name = f"device ({self.route.algorithm})"
        if name not in self.report.references:
            self.report.references.append(name)
            self.report.notes.append(f"the device is a reference because {why}")

    def _name_races(self, meaning: Meaning) -> None:
        trace = meaning.trace
        assert trace is not None
        for race in trace.races.values():
            place = meaning.places[race.place].label if race.place in meaning.places else f"groupshared {race.place}"
            if not any(entry.startswith(f"{place} at ") for entry in self.report.races):
                first = trace.locate(race.first) if race.first >= 0 else "others"
                self.report.races.append(
                    f"{place} at byte {race.offset}: invocation {trace.locate(race.second)} and {first} "
                    "touch it with no barrier between them"
                )

    def _ends_only_in_source(self, case: Case, meaning: Meaning) -> bool:
        on_cpu = self.subject.translation_on_cpu if meaning.trace else None
        try:
            if on_cpu is None:
                return False
            else:
                on_cpu.run(case, meaning.places, fuel=self.options.fuel * FUEL_MARGIN)
        except OutOfFuelError:
            return on_cpu is not None
        except UnsupportedError:
            return False
        return on_cpu is None

    def _mask(self, masked: Flags, flags: Flags, cause: str, differing: Flags) -> None:
        if any((flags[key] & differing[key]).any() for key in flags.keys() & differing.keys()):
            remember(self.report.unchecked, f"words that depend on {cause}")
        add_flags(masked, flags)

    def _judge_by_cpu(self, case: Case, meaning: Meaning, actual: Results, masked: Flags) -> Fault | None:
        subject, trace, places = self.subject, meaning.trace, meaning.places
        assert subject.cpu is not None and trace is not None
        differing = compare(places, meaning.results, actual, self.options, {})
        # The engine's order is the same for both, so it excuses no difference between two of its own runs.
        on_engine: Flags = {}
        for cause, flags in subject.cpu.unsettled(case, meaning).items():
            self._mask(masked, flags, cause, differing)
            add_flags(on_engine, flags if cause != ORDER else {})
        differing = compare(places, meaning.results, actual, self.options, masked)
        cleared = False
        if subject.translation_on_cpu:
            try:
                own = subject.translation_on_cpu.run(case, places, fuel=self.options.fuel * FUEL_MARGIN).results
            except OutOfFuelError:
                return Fault(case, meaning, None, {}, on_engine)
            except UnsupportedError:
                pass
            else:
                cleared = True
                if wrong := compare(places, meaning.results, own, self.options, on_engine):
                    return Fault(case, meaning, actual if differing else own, differing or wrong, on_engine)
        if not differing:
            return None
        if cleared and (trace.races or trace.ordered):
            self._mask(masked, differing, ORDER, differing)
            return None
        if latitude := self._latitude(trace):
            self._use_route(f"it differs from the CPU engine, as {latitude} allows")
            differing = compare(
                places, self.route.run(case, places, self.executor).results, actual, self.options, masked
            )
            if cleared and trace.undefined:
                # Two right translations may differ where the source itself is undefined.
                self._mask(masked, differing, " or ".join(sorted(trace.undefined)), differing)
                return None
        return Fault(case, meaning, actual, differing, masked, "device" * cleared) if differing else None

    def _latitude(self, trace: Trace) -> str:
        """What lets a device differ from the CPU engine; "" if nothing does."""
        if trace.undefined:
            return min(trace.undefined)
        types = (inst.type for inst in instructions(self.subject.needs.module) if inst.op != Op.Bitcast)
        return "float arithmetic" * any(type and scalar_of(type).op == Op.TypeFloat for type in types)

    def _judge_by_device(self, case: Case, meaning: Meaning, actual: Results, masked: Flags) -> Fault | None:
        places, options = meaning.places, self.options
        differing = compare(places, meaning.results, actual, options, {})
        for _ in range(2):
            again = self.subject.route.run(case, self.executor), self.route.run(case, places, self.executor).results
            for first, second in zip((actual, meaning.results), again, strict=True):
                self._mask(masked, compare(places, first, second, options, {}), "timing: they vary by run", differing)
        if self.subject.needs.stage == "compute":
            with contextlib.suppress(UnsupportedError, OutOfFuelError):
                rough, contested = self.subject.rough_cpu.contested(case, places)
                self._name_races(rough)
                self._mask(masked, contested, ORDER, differing)
        if self._uses_order():
            self._mask(masked, {key: differing[key] for key in differing if isinstance(key, tuple)}, ORDER, differing)
        differing = compare(places, meaning.results, actual, options, masked)
        return Fault(case, meaning, actual, differing, masked) if count(differing) else None

    def _uses_order(self) -> bool:
        """Whether the result of an atomic operation is used, which no reference on the device can settle."""
        operands = (each for inst in instructions(self.subject.needs.module) for each in inst.operands)
        return any(not isinstance(each, int | str) and op_class(each.op) == "Atomic" for each in operands)
