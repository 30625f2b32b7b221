"""Validating one shader: choosing an executor, and turning what it shows into a report."""

from __future__ import annotations

import numpy as np

from shaderpipe.config import Config
from shaderpipe.device import CrashedError, DeviceError, RefusedError, UnavailableError
from shaderpipe.errors import NotCheckedError, ShaderpipeError
from shaderpipe.hooks import Executor, Source
from shaderpipe_validate import comparison
from shaderpipe_validate.blame import DEVICE, blame
from shaderpipe_validate.case import Results
from shaderpipe_validate.check import Check, Fault
from shaderpipe_validate.report import Mismatch, Report
from shaderpipe_validate.reproducer import write_folder
from shaderpipe_validate.routes.route import IllegalError, Written
from shaderpipe_validate.subject import Subject


def validate(source: Source, config: Config, written: Written) -> Report:
    """Compare what a target wrote with the meaning of `source`. Unless it is foreign, `config`'s passes made it."""
    executor = config.options("validate").executor
    if executor != "auto":
        config.registry.get(Executor, executor)
    try:
        return report_on(Subject(source, config, written))
    except NotCheckedError as error:
        # Another target's route may have lacked its compiler.
        report = Report(source.name, reason=error.message, hint=error.hint, target=written.target)
        report.depends_on_machine = written.target != "spirv"
        return report
    except IllegalError as error:
        culprit = "translation" if written.reflection is None else written.target
        return Report(source.name, "failed", error.message, error.hint, target=written.target, blame=culprit)


def report_on(subject: Subject) -> Report:
    """By the first executor that can run it. Raises `IllegalError`."""
    executors = subject.route.executors if subject.options.executor == "auto" else (subject.options.executor,)
    reports: dict[str, Report] = {}
    for executor in executors:
        report = reports[executor] = _blank(subject)
        try:
            report.adapter, report.executor = subject.route.adapter_name(executor), executor
            fault = Check(subject, executor, report).run()
        except NotCheckedError as error:
            report.reason, report.hint = error.message, error.hint
            report.depends_on_machine = isinstance(error, DeviceError)
            if isinstance(error, UnavailableError | RefusedError | CrashedError):
                continue
        else:
            report.result = "passed"
            if fault:
                _explain(subject, fault, report)
        break
    else:
        report = next((each for each in reports.values() if each.executor), reports[executors[0]])
    report.notes += [f"{name}: {each.headline()}" for name, each in reports.items() if each is not report]
    return report


def _blank(subject: Subject) -> Report:
    options, route = subject.options, subject.route
    return Report(
        subject.source.name,
        stage=subject.needs.stage,
        target=subject.written.target,
        relative_tolerance=options.relative_tolerance,
        absolute_tolerance=options.absolute_tolerance,
        unchecked=list(route.unchecked),
        notes=list(route.notes),
    )


def _explain(subject: Subject, fault: Fault, report: Report) -> None:
    try:
        report.blame = blame(subject, fault)
    except ShaderpipeError as error:
        report.notes.append(f"the pass at fault was not found: {error.message}")
    if (report.executor, report.target, report.blame) == ("wgpu", "spirv", DEVICE):
        report.result, report.blame = "not checked", ""
        report.reason = "the result is wrong only as far as wgpu shows, and its naga retranslates the shader"
        report.hint = "Run the exact bytes with --executor vulkan."
        return
    report.result = "failed"
    if fault.actual is None:
        report.reason = "the translation does not end, on inputs for which its source does"
    else:
        report.mismatch = found = _first_mismatch(fault, fault.actual)
        where = f"{found.resource} at byte {found.offset}" + (f" ({found.part})" if found.part else "")
        who = f", invocation {found.invocation}" if found.invocation else ""
        report.reason = f"{where}{who}: expected {found.expected}, got {found.actual}; {found.words} words differ"
    try:
        write_folder(subject, fault, report)
    except (OSError, ShaderpipeError) as error:
        report.notes.append(f"no folder to reproduce it could be written: {error}")


def _first_mismatch(fault: Fault, actual: Results) -> Mismatch:
    key, flags = next(iter(fault.differing.items()))
    meaning, word = fault.meaning, int(np.argmax(flags))
    place = meaning.places[key]
    part, invocation = place.describe(4 * word)
    return Mismatch(
        place.label,
        4 * word,
        part,
        meaning.writer(key, word) or invocation,
        meaning.allowed(key, word),
        comparison.shown(actual[key], 4 * word, place.kinds[word]),
        comparison.count(fault.differing),
        meaning.line(key, word),
    )
