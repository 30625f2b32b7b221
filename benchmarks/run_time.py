"""The device time of our SPIR-V against other compilers', on Vulkan, as ratios. Below 1, shaderpipe is ahead.

python benchmarks/run_time.py FOLDER PEER_FOLDER... [--threads N] [--turns N] [-j N] [--set KEY=VALUE]

FOLDER has compute shaders as X.dxil, and each PEER_FOLDER the same shaders as X.spv: from dxil-spirv, or from
`dxc -spirv -fvk-use-dx-layout`. All get the same made-up inputs, in the same memory. A pair is timed on the first
inputs for which both end, write something, and write the same.
"""

import argparse
import functools
import math
import multiprocessing
import sys
import tempfile
from collections.abc import Hashable
from contextlib import closing
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from in_turn import InTurn
from measuring import mean_and_worst

from shaderpipe import ShaderpipeError
from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.config import Config
from shaderpipe.device import CrashedError, Image, Outcome, Resource, is_writable, texel_size
from shaderpipe.engine import OutOfFuelError
from shaderpipe.hooks import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate import comparison
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.case import Case, Results, UnfitInputsError, data_of
from shaderpipe_validate.executors.vulkan.context import Context, Run
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.routes.harness import Harness
from shaderpipe_validate.routes.spirv import harness_for
from shaderpipe_validate.timing import ROUNDS, groups_for

_EXECUTOR = "vulkan"
# The share of written words that may differ: among millions, some float lands on either side of a rounding or a test.
_STRAY_SHARE = 0.01
_SECONDS_FOR_A_SHADER = 120

_context = functools.cache(Context)


class Timed(NamedTuple):
    ours: float
    theirs: float
    # Of the inputs.
    round: int
    # Threads race, as they do to append, so that only the amount written could be compared.
    races: bool


class _LocalBench(Bench):
    """Runs in this process, which spares a copy of every input."""

    lock: IO[bytes]

    def submit(self, work: Any, executor: str) -> Outcome:
        with closing(Run(_context())) as run:
            return InTurn(run, [work], self.lock).outcome(0)


def _tiled(resource: Resource, side: int) -> Resource:
    """An image repeated until it covers the dispatch, so that threads do not all fall outside it."""
    if not isinstance(resource, Image) or not resource.dimension.startswith("2d") or resource.samples > 1:
        return resource
    width, height, _ = resource.size
    across, down = (max(1, side // math.isqrt(resource.layers) // extent) for extent in (width, height))
    rows = (
        np.frombuffer(level, "u1").reshape(resource.layers, -1, (width >> at) * texel_size(resource.format))
        for at, level in enumerate(resource.levels)
    )
    levels = tuple(np.tile(level, (1, down, across)).tobytes() for level in rows)
    return resource._replace(levels=levels, size=(width * across, height * down, 1))


def _undeclared_channels(needs: Needs, case: Case) -> comparison.Flags:
    """A store to a `RWTexture2D<float3>` leaves anything in the fourth."""
    masked: comparison.Flags = {}
    for slot, need in needs.slots.items():
        for at, each in enumerate(case.resources[slot]):
            if need.reflected.components == 3 and is_writable(each) and texel_size(getattr(each, "format", "")) == 16:
                masked[*slot, at] = np.tile([False, False, False, True], len(data_of(each)) // 16)
    return masked


class Contest:
    """One shader against its peers. `found` has, by the peer's folder, its times or why they do not count."""

    def __init__(self, shader: Path, peers: list[Path], config: Config, lock: IO[bytes]) -> None:
        pipeline, source = Pipeline(config), Source.from_file(str(shader))
        job, needs = pipeline.run(source), Needs(pipeline.read(source).module)
        self.bench = _LocalBench(needs, config)
        self.bench.lock = lock
        self.ours = harness_for(job.spirv, job.module.reflection, self.bench)
        self.waiting: dict[Path, Harness] = {}
        self.found: dict[Path, Timed | str] = {}
        for folder in peers:
            peer = folder / f"{shader.stem}.spv"
            try:
                self.waiting[folder] = harness_for(peer.read_bytes(), None, self.bench)
            except ShaderpipeError as error:
                self.found[folder] = error.message
            except FileNotFoundError:
                self.found[folder] = "the peer has no translation"
        formats = {k: v for each in (self.ours, *self.waiting.values()) for k, v in each.formats().items()}
        self.inputs = Inputs(needs, config, formats)

    def run(self, threads: int, turns: int) -> None:
        for round in ROUNDS:
            if not self.waiting:
                return
            case = self.inputs.case(round, groups_for(threads, self.bench.source.group_size))
            for bound in case.resources.values():
                bound[:] = [_tiled(each, math.isqrt(threads // len(bound))) for each in bound]
            try:
                for harness in (self.ours, *self.waiting.values()):
                    harness.guard(case, _EXECUTOR)
            except (OutOfFuelError, UnfitInputsError) as error:
                for folder in self.waiting:
                    self.found.setdefault(folder, error.message)
                continue
            with closing(Run(_context())) as run:
                self._try(run, case, turns)

    def _try(self, run: Run, case: Case, turns: int) -> None:
        folders, harnesses = list(self.waiting), [self.ours, *self.waiting.values()]
        device = InTurn(run, [each.work(case, _EXECUTOR) for each in harnesses], self.bench.lock)
        places, masked = self.bench.places(case, self.inputs.kinds), _undeclared_channels(self.bench.source, case)

        def results(index: int) -> Results:
            return harnesses[index].results(device.outcome(index), case, _EXECUTOR)

        ours = results(0)
        written = _written(places, ours, masked)
        if not written:
            for folder in folders:
                self.found.setdefault(folder, "it writes nothing on any inputs tried")
            return

        def differences(other: Results) -> int:
            return comparison.count(comparison.compare(places, ours, other, self.bench.options, masked))

        races: dict[int, bool] = {}
        for index, folder in enumerate(folders, 1):
            theirs = results(index)
            differing = differences(theirs)
            if differing <= _STRAY_SHARE * written:
                races[index] = False
            elif math.isclose(_written(places, theirs, masked), written, rel_tol=_STRAY_SHARE) and (
                4 * differences(results(0)) >= differing
            ):
                races[index] = True
            else:
                own, other = device.seconds([0, index], turns)
                self.found[folder] = (
                    f"the two differ in {differing:,} words, and we write {written:,}; the ratio is {own / other:.3f}"
                )
        if races:
            own, *others = device.seconds([0, *races], turns)
            for index, seconds in zip(races, others, strict=True):
                self.found[folders[index - 1]] = Timed(own, seconds, case.round, races[index])
                del self.waiting[folders[index - 1]]


def _written(places: dict[Hashable, comparison.Place], results: Results, masked: comparison.Flags) -> int:
    return sum(comparison.tally(places, results, masked)[0].values())


def time_shader(shader: Path, arguments: argparse.Namespace, lock_path: str) -> dict[Path, Timed | str]:
    try:
        with open(lock_path, "rb") as lock:
            contest = Contest(shader, arguments.peers, config_from(arguments), lock)
            contest.run(arguments.threads, arguments.turns)
    except ShaderpipeError as error:
        if isinstance(error, CrashedError):
            _context.cache_clear()
        return dict.fromkeys(arguments.peers, error.message)
    return contest.found


def _adapter() -> str:
    return f"{_context().adapter.name} ({_context().adapter.driver})"


def report(peer: Path, found: dict[str, Timed | str]) -> bool:
    """Gives whether anything was timed."""
    timed = {name: each for name, each in found.items() if isinstance(each, Timed)}
    ratios = {name: each.ours / each.theirs for name, each in timed.items()}
    print(f"\nAgainst {peer}\n{'':48} {'ratio':>6} {'ours, us':>10}  inputs")
    for name in sorted(ratios, key=ratios.__getitem__):
        each = timed[name]
        print(f"{name:48} {ratios[name]:6.3f} {each.ours * 1e6:10.1f}  {each.round}" + ", races" * each.races)
    for name, reason in found.items():
        if name not in timed:
            print(f"{name} is left out: {reason}")
    steady = {name: ratio for name, ratio in ratios.items() if not timed[name].races}
    if 0 < len(steady) < len(ratios):
        print(f"{len(steady)} whose threads do not race: {mean_and_worst(steady)}")
    if ratios:
        print(f"{len(ratios)} of {len(found)} shaders against {peer.name}: {mean_and_worst(ratios)}")
    return bool(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peers", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1 << 20)
    parser.add_argument("--turns", type=int, default=31, help="how often each side is timed")
    parser.add_argument("-j", dest="jobs", type=int, default=1, help="processes that prepare; one times at a time")
    add_config_arguments(parser)
    arguments = parser.parse_args()
    found: dict[str, dict[Path, Timed | str]] = {}
    with tempfile.NamedTemporaryFile() as lock, multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        adapter = pool.apply_async(_adapter)
        shaders = sorted(arguments.folder.glob("*.dxil"))
        pending = {each.stem: pool.apply_async(time_shader, (each, arguments, lock.name)) for each in shaders}
        print(f"{arguments.threads:,} threads, the median of {arguments.turns} turns, on {adapter.get()}", flush=True)
        for name, result in pending.items():
            try:
                found[name] = result.get(_SECONDS_FOR_A_SHADER)
            except multiprocessing.TimeoutError:
                found[name] = dict.fromkeys(arguments.peers, "its process died, or did not finish")
    timed = [report(peer, {name: each[peer] for name, each in found.items()}) for peer in arguments.peers]
    return 0 if all(timed) else 1


if __name__ == "__main__":
    sys.exit(main())
