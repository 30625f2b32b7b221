"""The device time of our WGSL against another route's, on wgpu, as ratios. Below 1, shaderpipe is ahead.

python benchmarks/wgsl_speed.py FOLDER PEER_FOLDER [--threads N] [--set KEY=VALUE]

FOLDER has compute shaders as X.dxil. PEER_FOLDER has the same sources through `dxc -spirv`, as X.wgsl (from naga) or
as X.spv, which wgpu's naga then reads itself. They must have our default bindings: -fvk-t-shift 0 all
-fvk-s-shift 128 all -fvk-b-shift 256 all -fvk-u-shift 384 all. Both sides get the same inputs.
"""

import argparse
import statistics
import sys
from pathlib import Path

from measuring import mean_and_worst

from shaderpipe import ShaderpipeError
from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.config import Config
from shaderpipe.hooks import Source, Target
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.inputs import Inputs
from shaderpipe_validate.needs import Needs
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.routes.spirv import harness_for
from shaderpipe_validate.routes.wgsl import WgslRoute
from shaderpipe_validate.timing import groups_for

_REPEATS, _TURNS = 9, 2


def ratio(shader: Path, peer: Path, config: Config, threads: int) -> tuple[float, float, str]:
    """Ours over theirs, our seconds, and the adapter."""
    pipeline, source = Pipeline(config), Source.from_file(str(shader))
    job = pipeline.run(source)
    text = pipeline.write(job, config.registry.get(Target, "wgsl"))
    needs = Needs(pipeline.read(source).module, None)
    bench = Bench(needs, config)
    route = WgslRoute(Written("wgsl", text, job.module.reflection), bench)
    case = Inputs(needs, config, route.formats).case(0, groups_for(threads, needs.group_size))
    # Inputs that make a loop endless would take the device down.
    harness_for(job.spirv, job.module.reflection, bench).guard(case, "vulkan")
    ours = route.program(case)
    ours = ours._replace(work=ours.work._replace(repeats=_REPEATS))
    code = peer.read_text() if peer.suffix == ".wgsl" else peer.read_bytes()
    theirs = ours._replace(stages={"compute": (code, "")}, infers_layout=True)
    times: list[list[float]] = [[], []]
    for _ in range(_TURNS):
        for found, program in zip(times, (ours, theirs), strict=True):
            found += bench.submit(program, "wgpu").seconds
    own, other = map(statistics.median, times)
    return own / other, own, bench.adapter("wgpu").name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--threads", type=int, default=1 << 20)
    add_config_arguments(parser)
    arguments = parser.parse_args()
    config, ratios, adapter = config_from(arguments), {}, ""
    for peer in sorted([*arguments.peers.glob("*.wgsl"), *arguments.peers.glob("*.spv")]):
        try:
            ratios[peer.stem], seconds, adapter = ratio(
                arguments.folder / f"{peer.stem}.dxil", peer, config, arguments.threads
            )
            print(f"{peer.stem:56} {ratios[peer.stem]:6.3f} {seconds * 1e6:10.0f} us", flush=True)
        except ShaderpipeError as error:
            print(f"{peer.stem} was not timed: {error.message[:200]}", flush=True)
    if not ratios:
        return 1
    print(f"\n{len(ratios)} shaders on {adapter}: {mean_and_worst(ratios)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
