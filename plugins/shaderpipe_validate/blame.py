"""Finding the first step after which the meaning changed, by running the IR on the CPU engine after each."""

from __future__ import annotations

import bisect
import contextlib
import functools

from shaderpipe.engine import OutOfFuelError, UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe.hooks import BOUND, EMITTED, Job
from shaderpipe.ir import Module
from shaderpipe.ir.copying import Copy
from shaderpipe.pipeline import READ, Pipeline
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_validate.case import Case
from shaderpipe_validate.check import Fault
from shaderpipe_validate.judges.engine import FUEL_MARGIN, Engine
from shaderpipe_validate.routes.spirv import harness_for
from shaderpipe_validate.stand_in import StandIn
from shaderpipe_validate.subject import Subject

DEVICE = "device"
# The IR after each step, from the input as read and bound to the emitted bytes.
Steps = list[tuple[str, Module]]
_STAND_IN_ROUNDS = 3


def blame(subject: Subject, fault: Fault) -> str:
    if fault.blame or subject.foreign:
        return fault.blame or "translation"
    if subject.written.target != "spirv" and _is_right_as_spirv(subject, fault):
        return subject.written.target
    steps = _steps(subject)
    if subject.needs.stage == "compute":
        with contextlib.suppress(UnsupportedError):
            return _against_reference(subject, fault, steps)
    return _against_first(subject, fault, steps)


def _is_right_as_spirv(subject: Subject, fault: Fault) -> bool:
    job = Pipeline(subject.config, subject.source).run(subject.source)
    try:
        results = harness_for(job.spirv, job.module.reflection, subject.bench).run(fault.case, "vulkan")
    except NotCheckedError as error:
        return not isinstance(error, OutOfFuelError)
    return not fault.meaning.judge(results).differing


def _steps(subject: Subject) -> Steps:
    steps: Steps = []

    def keep(step: str, job: Job) -> None:
        if BOUND in job.facts:
            module = read_spirv(job.spirv) if EMITTED in job.facts else Copy(job.module).module
            steps.append((step if steps else READ, module))

    Pipeline(subject.config, subject.source).run(subject.source, keep)
    return steps


def _against_reference(subject: Subject, fault: Fault, steps: Steps) -> str:
    def is_wrong(step: tuple[str, Module]) -> bool:
        engine = Engine(step[1], subject.needs.entry.name, subject.options)
        try:
            found = engine.meaning(fault.case, fault.meaning.places, fuel=subject.options.fuel * FUEL_MARGIN)
        except OutOfFuelError:
            return True
        differing = fault.meaning.judge(found.results).differing
        return any((flags & fault.differing.get(key, fault.actual is None)).any() for key, flags in differing.items())

    at = bisect.bisect_left(steps, True, key=is_wrong)
    return steps[at][0] if at < len(steps) else DEVICE


def _against_first(subject: Subject, fault: Fault, steps: Steps) -> str:
    stand_in = functools.cache(lambda at: StandIn(steps[at][1], subject.needs.entry.name))
    fuel, last = subject.options.fuel, len(steps) - 1

    def results(at: int, case: Case) -> list[bytes] | None:
        try:
            return stand_in(at).run(case, fuel if at else max(1, fuel // FUEL_MARGIN))
        except OutOfFuelError:
            return None

    for case in (fault.case, *(subject.case(each) for each in range(_STAND_IN_ROUNDS) if each != fault.case.round)):
        first = results(0, case)
        if first is not None and results(last, case) != first:
            return steps[bisect.bisect_left(range(last), True, 1, key=lambda at: results(at, case) != first)][0]
    return READ
