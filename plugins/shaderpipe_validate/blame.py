"""Finding the first pass after which the meaning changed."""

from __future__ import annotations

from shaderpipe.engine import OutOfFuelError
from shaderpipe.extensions import EMITTED, NO_PHIS, STRUCTURED, SWITCHES_LOWERED
from shaderpipe.job import Job
from shaderpipe.pipeline import READ, Pipeline
from shaderpipe_validate.case import Results
from shaderpipe_validate.check import FUEL_MARGIN, Check, Fault
from shaderpipe_validate.comparison import compare
from shaderpipe_validate.references import ROUTE, OnCpu
from shaderpipe_validate.routes.harness import Harness


def blame(check: Check, fault: Fault) -> str:
    if fault.blame or check.subject.foreign:
        return fault.blame or "translation"
    if check.subject.written.target != "spirv":
        return check.subject.written.target
    found = _by_cpu(check, fault) if fault.meaning.trace else _by_device(check, fault)
    pipeline = Pipeline(check.subject.config)
    return found or next(step.name for step in pipeline.passes if EMITTED in step.provides)


def _is_wrong(check: Check, fault: Fault, results: Results) -> bool:
    return bool(compare(fault.meaning.places, fault.meaning.results, results, check.options, fault.masked))


def _by_cpu(check: Check, fault: Fault) -> str:
    """Run the IR itself after each pass."""
    subject, guilty = check.subject, list[str]()

    def run(step: str, job: Job) -> None:
        if step == READ or guilty:
            return
        on_cpu = OnCpu(job.module, subject.needs.entry.name, check.options)
        try:
            results = on_cpu.run(fault.case, fault.meaning.places, fuel=check.options.fuel * FUEL_MARGIN).results
        except OutOfFuelError:
            guilty.append(step)
        else:
            guilty.extend([step] * _is_wrong(check, fault, results))

    Pipeline(subject.config).run(subject.source, run)
    return guilty[0] if guilty else ""


def _by_device(check: Check, fault: Fault) -> str:
    """Stop after each pass, and let the reference's route do what is left."""
    subject, config = check.subject, check.subject.config
    names = [step.name for step in Pipeline(config).passes]
    for end, step in enumerate(Pipeline(config).passes, 1):
        facts = Pipeline(config.with_settings({"pipeline.passes": names[:end]})).facts
        if EMITTED in facts:
            break
        left = [
            name for name, fact in zip(ROUTE, (NO_PHIS, SWITCHES_LOWERED, "", ""), strict=True) if fact not in facts
        ]
        base = config if STRUCTURED in facts else check.route.config
        finished = base.with_settings({"pipeline.passes": names[:end] + (left[-1:] if STRUCTURED in facts else left)})
        harness = Harness(Pipeline(finished).run(subject.source).spirv, subject.needs.reflection, subject.bench)
        try:
            if _is_wrong(check, fault, harness.run(fault.case, check.executor)):
                return step.name
        except OutOfFuelError:
            return step.name
    return ""
