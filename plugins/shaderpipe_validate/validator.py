"""Validating one shader: choosing executors, and turning what they show into a report."""

from __future__ import annotations

import numpy as np

from shaderpipe.config import Config
from shaderpipe.device import TimeLimitError, UnavailableError
from shaderpipe.engine import OutOfFuelError
from shaderpipe.errors import NotCheckedError, ShaderpipeError
from shaderpipe.extensions import Executor
from shaderpipe.job import Source
from shaderpipe_validate import comparison
from shaderpipe_validate.blame import blame
from shaderpipe_validate.case import Results
from shaderpipe_validate.check import Check, Fault
from shaderpipe_validate.report import Mismatch, Report
from shaderpipe_validate.reproducer import write_folder
from shaderpipe_validate.routes.route import IllegalError, Written
from shaderpipe_validate.subject import Subject

_RETRANSLATING = "wgpu"


def validate(source: Source, config: Config, written: Written) -> Report:
    """Compare what a target wrote with the meaning of `source`. Unless it is foreign, `config`'s passes made it."""
    executor = config.options("validate").executor
    if executor != "auto":
        config.registry.get(Executor, executor)
    try:
        return _on_executors(Subject(source, config, written), executor)
    except NotCheckedError as error:
        return Report(source.name, reason=error.message, hint=error.hint, target=written.target)
    except IllegalError as error:
        culprit = "translation" if written.reflection is None else written.target
        return Report(source.name, "failed", error.message, error.hint, target=written.target, blame=culprit)


def _on_executors(subject: Subject, executor: str) -> Report:
    order = subject.route.executors
    attempts: list[_Attempt] = []
    for name in order if executor == "auto" else (executor,):
        attempts.append(_Attempt(subject, name))
        if attempts[-1].is_final:
            break
    best = max(reversed(attempts), key=lambda attempt: attempt.weight)
    report = best.finish()
    report.notes += [f"{each.executor}: {each.report.headline()}" for each in attempts if each is not best]
    if best.fault:
        try:
            write_folder(subject, best.fault, report)
        except (OSError, ShaderpipeError) as error:
            report.notes.append(f"no folder to reproduce it could be written: {error}")
    return report


class _Attempt:
    def __init__(self, subject: Subject, executor: str) -> None:
        options = subject.options
        self.executor, self.is_final, self.weight = executor, False, 1
        self.report = report = Report(subject.source.name, stage=subject.needs.stage, target=subject.written.target)
        report.relative_tolerance, report.absolute_tolerance = options.relative_tolerance, options.absolute_tolerance
        self.fault: Fault | None = None
        try:
            report.executor, report.adapter = executor, subject.route.adapter_name(executor)
            report.unchecked, report.notes = list(subject.route.unchecked), list(subject.route.notes)
            self.check = Check(subject, executor, report)
            fault = self.check.run()
        except NotCheckedError as error:
            report.reason, report.hint = error.message, error.hint
            self.is_final = isinstance(error, OutOfFuelError | TimeLimitError)
            self.weight = int(not isinstance(error, UnavailableError))
            return
        if fault is None:
            report.result, self.is_final, self.weight = "passed", True, 2
        elif (executor, subject.written.target) == (_RETRANSLATING, "spirv") and (
            fault.blame == "device" or (options.executor == "auto" and _unproved(fault))
        ):
            report.reason = "the result is wrong only as far as wgpu shows, and its naga retranslates the shader"
            report.hint = "Run the exact bytes with --executor vulkan."
        else:
            self.fault, self.is_final, self.weight = fault, executor != _RETRANSLATING, 2
            self._describe(fault)

    def _describe(self, fault: Fault) -> None:
        report = self.report
        report.result = "failed"
        if fault.actual is None:
            report.reason = "the translation does not end, on inputs for which its source does"
            return
        report.mismatch = found = _first_mismatch(fault, fault.actual)
        where = f"{found.resource} at byte {found.offset}" + (f" ({found.part})" if found.part else "")
        who = f", invocation {found.invocation}" if found.invocation else ""
        report.reason = f"{where}{who}: expected {found.expected}, got {found.actual}; {found.words} words differ"

    def finish(self) -> Report:
        if self.fault:
            try:
                self.report.blame = blame(self.check, self.fault)
            except ShaderpipeError as error:
                self.report.notes.append(f"the pass at fault was not found: {error.message}")
        return self.report


def _unproved(fault: Fault) -> bool:
    return fault.meaning.trace is None and fault.blame != "read"


def _first_mismatch(fault: Fault, actual: Results) -> Mismatch:
    key, flags = next(iter(fault.differing.items()))
    place, trace, word = fault.meaning.places[key], fault.meaning.trace, int(np.argmax(flags))
    offset = 4 * word
    part, invocation = place.describe(offset)
    if trace and key in trace.memories and offset in trace.memories[key].writes:
        invocation = trace.locate(trace.memories[key].writes[offset][0])
    expected, got = (comparison.shown(data[key], offset, place.kinds[word]) for data in (fault.meaning.results, actual))
    return Mismatch(place.label, offset, part, invocation, expected, got, comparison.count(fault.differing))
