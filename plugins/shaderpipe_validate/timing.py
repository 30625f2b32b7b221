"""Device time of several translations of one shader, for `compare --run`."""

from __future__ import annotations

import math
import statistics

from shaderpipe.device import CrashedError, RefusedError, UnavailableError
from shaderpipe.device.worker import AUTO
from shaderpipe.engine import OutOfFuelError
from shaderpipe.errors import NotCheckedError
from shaderpipe.hooks import Job
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.command import require_numpy
from shaderpipe_validate.options import MAX_GROUPS

_REPEATS = 15
# Enough that the time is the shader's, not that of starting it.
_THREADS = 1 << 16
# Inputs of wide range come first, since they make lanes diverge.
ROUNDS = (1, 0, 6, 7, 2)


def groups_for(threads: int, group_size: tuple[int, ...]) -> tuple[int, int, int]:
    """A dispatch of about that many threads: a square if the group has rows, else a line."""
    width, height = group_size[0], math.prod(group_size[1:])
    rows = max(1, math.isqrt(threads) // height) if group_size[1] > 1 else 1
    return min(max(1, threads // (width * height * rows)), MAX_GROUPS), rows, 1


def device_seconds(job: Job, variants: list[bytes]) -> tuple[list[float], str]:
    """The median time of one run of each variant on the same inputs, and the executor and adapter that gave it."""
    require_numpy()
    chosen = job.config.options("validate").executor
    # The exact bytes come first: through naga, the time is that of another shader.
    executors = AUTO[::-1] if chosen == "auto" else (chosen,)
    reasons = []
    for executor in executors:
        try:
            return _timed(job, variants, executor)
        except (UnavailableError, RefusedError, CrashedError) as error:
            reasons.append(f"{executor}: {error.message}")
    raise NotCheckedError(f"no executor timed the shader: {'; '.join(reasons)}", hint="See 'shaderpipe doctor'.")


def _timed(job: Job, variants: list[bytes], executor: str) -> tuple[list[float], str]:
    from shaderpipe_validate.bench import Bench
    from shaderpipe_validate.inputs import Inputs
    from shaderpipe_validate.needs import Needs
    from shaderpipe_validate.routes.spirv import harness_for

    interface = Needs(Pipeline(job.config).read(job.source).module, job.source.entry)
    bench = Bench(interface, job.config)
    harnesses = [harness_for(spirv, None, bench) for spirv in variants]
    inputs = Inputs(interface, job.config, {k: v for each in harnesses for k, v in each.formats().items()})
    adapter = bench.adapter(executor).name
    groups = () if inputs.supplied else groups_for(_THREADS, interface.group_size)
    for round in ROUNDS:
        case = inputs.case(round, groups)
        try:
            for harness in harnesses:
                harness.guard(case, executor)
        except OutOfFuelError:
            continue
        works = (each.work(case, executor)._replace(repeats=_REPEATS) for each in harnesses)
        times = [bench.submit(work, executor).seconds for work in works]
        if not all(times):
            raise RefusedError(f"{adapter} has no timestamps")
        return [statistics.median(each) for each in times], f"{executor} on {adapter}"
    raise OutOfFuelError("a loop outlasted the fuel on every input tried", hint="Raise validate.fuel, or give buffers.")
