"""Finding the first step after which the meaning changed, by running the IR on the CPU engine after each."""

from __future__ import annotations

from collections.abc import Callable

from shaderpipe.engine import OutOfFuelError, UnsupportedError
from shaderpipe.errors import NotCheckedError
from shaderpipe.extensions import BOUND, EMITTED
from shaderpipe.ir import Module
from shaderpipe.job import Job
from shaderpipe.pipeline import READ, Pipeline
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_validate.check import Fault
from shaderpipe_validate.judges.engine import FUEL_MARGIN, Engine
from shaderpipe_validate.routes.spirv import harness_for
from shaderpipe_validate.stand_in import StandIn
from shaderpipe_validate.subject import Subject

DEVICE = "device"
# Whether a module is wrong. The first that it is asked about is the input as read and bound.
Test = Callable[[Module], bool]
_STAND_IN_ROUNDS = 3


def blame(subject: Subject, fault: Fault) -> str:
    if fault.blame or subject.foreign:
        return fault.blame or "translation"
    if subject.written.target != "spirv" and _is_right_as_spirv(subject, fault):
        return subject.written.target
    if subject.needs.stage == "compute":
        try:
            return _first_wrong(subject, _against_reference(subject, fault)) or DEVICE
        except UnsupportedError:
            pass
    return _first_wrong(subject, _against_first(subject, fault)) or READ


def _is_right_as_spirv(subject: Subject, fault: Fault) -> bool:
    job = Pipeline(subject.config, subject.source).run(subject.source)
    try:
        results = harness_for(job.spirv, job.module.reflection, subject.bench).run(fault.case, "vulkan")
    except NotCheckedError as error:
        return not isinstance(error, OutOfFuelError)
    return not fault.meaning.judge(results).differing


def _first_wrong(subject: Subject, is_wrong: Test) -> str:
    guilty: list[str] = []
    asked: list[str] = []

    def observe(step: str, job: Job) -> None:
        if BOUND in job.facts and not guilty:
            if is_wrong(read_spirv(job.spirv) if EMITTED in job.facts else job.module):
                guilty.append(step if asked else READ)
            asked.append(step)

    Pipeline(subject.config, subject.source).run(subject.source, observe)
    return guilty[0] if guilty else ""


def _against_reference(subject: Subject, fault: Fault) -> Test:
    def is_wrong(module: Module) -> bool:
        engine = Engine(module, subject.needs.entry.name, subject.options)
        try:
            found = engine.meaning(fault.case, fault.meaning.places, fuel=subject.options.fuel * FUEL_MARGIN)
        except OutOfFuelError:
            return True
        differing = fault.meaning.judge(found.results).differing
        return any((flags & fault.differing.get(key, fault.actual is None)).any() for key, flags in differing.items())

    return is_wrong


def _against_first(subject: Subject, fault: Fault) -> Test:
    cases = [subject.case(round) for round in dict.fromkeys([fault.case.round, *range(_STAND_IN_ROUNDS)])]
    first: dict[int, list[bytes] | None] = {}

    def is_wrong(module: Module) -> bool:
        stand_in = StandIn(module, subject.needs.entry.name)
        for case in cases:
            if first.get(case.round, True) is None:
                continue
            try:
                results = stand_in.run(
                    case, subject.options.fuel if case.round in first else subject.options.fuel // FUEL_MARGIN
                )
            except OutOfFuelError:
                results = None
            if first.setdefault(case.round, results) != results:
                return True
        return False

    return is_wrong
