"""How many planted faults validation catches, and blames on the right step.

python benchmarks/mutation.py FOLDER... [--count 300] [--seed 0] [--parts reader passes emitter]

A fault is planted in the IR as the reader or a pass leaves it, or in the emitter's bytes. It counts if it changes a
result, which the device alone decides: the sound translation and the faulty one must differ on inputs from another
seed. Faults that spirv-val or the reflection give away are counted apart.
"""

from __future__ import annotations

import argparse
import copy
import itertools
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from shaderpipe import ShaderpipeError
from shaderpipe.config import Config
from shaderpipe.engine import OutOfFuelError
from shaderpipe.errors import NotCheckedError
from shaderpipe.hooks import Source
from shaderpipe.pipeline import BIND, READ, Pipeline
from shaderpipe_validate.case import Case, Results
from shaderpipe_validate.comparison import compare
from shaderpipe_validate.draws import STYLES
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.judges.judge import Judge, Meaning, Places
from shaderpipe_validate.routes.route import IllegalError, Written
from shaderpipe_validate.routes.spirv import SpirvRoute
from shaderpipe_validate.subject import Subject
from shaderpipe_validate.validator import report_on

PARTS = ("reader", "passes", "emitter")
_EXECUTOR = "vulkan"
_OTHER_SEED = 1000
# For each shader and part, before the next shader has its turn.
_WANTED, _TRIES = 4, 12


class Remembering(Judge):
    """The input is the same whatever is planted, so its meaning is worked out once."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self.name, self.blocks, self.ways = judge, judge.name, judge.blocks, judge.ways
        self._known: dict[tuple[int, float], tuple[Meaning | NotCheckedError, float]] = {}

    def meaning(self, case: Case, places: Places, executor: str) -> Meaning:
        key = case.round, case.allowance
        if key not in self._known:
            try:
                self._known[key] = self._judge.meaning(case, places, executor), self._judge.spent
            except NotCheckedError as error:
                self._known[key] = error, self._judge.spent
        # It must stop where the real one would.
        known, self.spent = self._known[key]
        if isinstance(known, NotCheckedError):
            raise known
        return known

    def first_races(self) -> list[str]:
        """Those of the first round that ended. Later ones try dispatches and indices that a program would not."""
        return next((known.races for known, _ in self._known.values() if isinstance(known, Meaning)), [])


class Shader:
    """Raises `ShaderpipeError` unless it passes as it is, and gives the same results every time."""

    def __init__(self, source: Source, config: Config) -> None:
        self.source, self.config = source, config
        job = Pipeline(config).run(source)
        self.subject = subject = Subject(source, config, Written("spirv", job.spirv, job.module.reflection))
        subject.judge = judge = Remembering(subject.judge)
        report = report_on(subject)
        if report.result != "passed" or judge.first_races():
            raise NotCheckedError(report.races[0] if report.races else report.headline())
        self._seen = {job.spirv}
        self._sound: list[tuple[Case, Results]] = []
        inputs = Inputs(subject.needs, config.with_settings({"validate.seed": _OTHER_SEED}), subject.route.formats)
        for case in map(inputs.case, range(2 * len(STYLES))):
            try:
                self._sound.append((case, subject.route.run(case, _EXECUTOR)))
            except NotCheckedError:
                continue
        if self._differs(subject):
            raise NotCheckedError("its results vary from run to run")

    def _differs(self, subject: Subject) -> bool:
        for case, sound in self._sound:
            try:
                actual = subject.route.run(case, _EXECUTOR)
            except OutOfFuelError:
                return True
            if compare(subject.bench.places(case, subject.inputs.kinds), sound, actual, subject.options, {}):
                return True
        return False

    def try_fault(self, part: str, seed: int) -> tuple[str, str]:
        """The outcome, and the kind of fault."""
        passes = [BIND, *self.config.passes]
        at = {"reader": 0, "passes": 2 + seed % (len(passes) - 2), "emitter": len(passes)}[part]
        settings: dict[str, Any] = {"pipeline.passes": [*passes[:at], "fault", *passes[at:]]}
        config = self.config.with_settings(settings | {"fault.part": part, "fault.seed": seed})
        try:
            job = Pipeline(config).run(self.source)
        except ShaderpipeError:
            return "not translated", ""
        if job.spirv in self._seen:
            return "repeated", ""
        self._seen.add(job.spirv)
        faulty, kind = copy.copy(self.subject), job.notes[-1]
        faulty.config, faulty.written = config, Written("spirv", job.spirv, job.module.reflection)
        try:
            faulty.route = SpirvRoute(faulty.written, faulty.bench)
            if not self._differs(faulty):
                return "harmless", kind
        except IllegalError:
            return "illegal", kind
        except NotCheckedError:
            return "not run", kind
        faulty.judge.spent = 0
        report = report_on(faulty)
        if report.result != "failed":
            return "missed", kind
        return "blamed" if report.blame == (READ if part == "reader" else "fault") else "misblamed", kind


def counted(tally: Counter[str]) -> int:
    return tally["blamed"] + tally["misblamed"] + tally["missed"]


def measure(paths: list[Path], count: int, seed: int = 0, parts: Iterable[str] = PARTS) -> dict[str, Counter[str]]:
    """The outcomes in each part, once `count` faults in it have changed a result."""
    chooser, tallies = random.Random(seed), {part: Counter[str]() for part in parts}
    plugin = str(Path(__file__).resolve().with_name("planted_faults.py"))
    with tempfile.TemporaryDirectory() as failures:
        settings = {"validate.executor": _EXECUTOR, "validate.failures": failures}
        config = Config(Config.load().values, (plugin,), ()).with_settings(settings)
        for shader in _shaders(chooser.sample(paths, len(paths)), config, tallies):
            for part, tally in tallies.items():
                goal = min(count, counted(tally) + _WANTED)
                for fault in (chooser.randrange(1 << 20) for _ in range(_TRIES) if counted(tally) < goal):
                    outcome, kind = shader.try_fault(part, fault)
                    tally[outcome] += 1
                    if outcome in ("missed", "misblamed"):
                        print(f"{outcome}: {kind} in the {part}, seed {fault}, {shader.source.name}", flush=True)
            if all(counted(tally) >= count for tally in tallies.values()):
                break
    return tallies


def _shaders(paths: list[Path], config: Config, tallies: dict[str, Counter[str]]) -> Iterator[Shader]:
    """Round and round, while that still brings faults."""
    for lap in itertools.count():
        before = sum(map(counted, tallies.values()))
        for path in list(paths):
            try:
                yield Shader(Source.from_file(str(path)), config)
            except ShaderpipeError:
                paths.remove(path)
        if sum(map(counted, tallies.values())) == before or lap == _TRIES:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER", help="or single shaders")
    parser.add_argument("--count", type=int, default=300, help="faults that change a result, in each part")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    # With threads, lavapipe gives a race other results each time, which would count a harmless fault.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    paths = [each for path in arguments.paths for each in (sorted(path.glob("*.dxil")) if path.is_dir() else [path])]
    for part, tally in measure(paths, arguments.count, arguments.seed, arguments.parts).items():
        total, caught = counted(tally), tally["blamed"] + tally["misblamed"]
        print(
            f"{part}: {caught} of {total} caught ({caught / max(total, 1):.1%}), {tally['blamed']} rightly blamed; "
            f"not counted: {tally['harmless']} harmless, {tally['illegal']} illegal, {tally['not run']} not run"
        )


if __name__ == "__main__":
    main()
