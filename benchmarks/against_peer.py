"""shaderpipe and dxil-spirv in turn on the same shaders, as ratios. Below 1, shaderpipe is ahead.

python benchmarks/against_peer.py --peer PATH FOLDER... [--scaling FOLDER] [--plot FILE.svg]

The peer reads only .dxil files, so it is not needed to time a folder of .ll files with --scaling.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import Run, measure, shaderpipe

from shaderpipe_flow.compare_command import count_instructions

_PEER_SECONDS = 60


class Benchmark:
    def __init__(self, peer: str, scratch: Path, runs: int) -> None:
        self.peer = peer
        self.scratch = scratch
        self.runs = runs
        # For the plot: seconds by size, for each series.
        self.series: dict[str, dict[int, float]] = {}

    def _peer(self, shader: Path, output: Path) -> list[str | Path]:
        return [self.peer, shader, "--ssbo-uav", "--ssbo-srv", "--output", output]

    def _in_turn(self, ours: list[str | Path], theirs: list[str | Path], runs: int) -> tuple[float, float]:
        """The median wall time of each, alternating so that both meet the same noise. No run finds an old output."""
        pairs = []
        for _ in range(runs):
            for output in self.scratch.rglob("*.spv"):
                output.unlink()
            pairs.append((_ours(*ours).wall, measure(*theirs).wall))
        return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)

    def corpus(self, folder: Path) -> None:
        shaders = sorted(folder.glob("*.dxil"), key=lambda path: path.stat().st_size)
        ours, theirs = (Path(tempfile.mkdtemp(dir=self.scratch)) for _ in range(2))
        script = self.scratch / "peer.sh"
        commands = (self._peer(shader, theirs / f"{shader.stem}.spv") for shader in shaders)
        script.write_text("\n".join(shlex.join(map(str, command)) for command in commands))
        print(f"\n{folder.name}: {len(shaders)} shaders")
        build = shaderpipe("build", *shaders, "-o", ours, "-j", "1", "--no-cache")
        _report("cold build, against one process a file (s)", *self._in_turn(build, ["sh", script], self.runs))
        both = [path.name for path in theirs.iterdir()]
        sizes = (sum(count_instructions((side / name).read_bytes()) for name in both) for side in (ours, theirs))
        _report(f"instructions, in the {len(both)} that both translate", *sizes)

    def scaling(self, folder: Path) -> None:
        """Files are named SERIES_SIZE.dxil or .ll."""
        shaders = sorted(
            (path.stem.rpartition("_")[0], int(path.stem.rpartition("_")[2]), path) for path in folder.iterdir()
        )
        output = self.scratch / "scaled.spv"
        print(f"\n{'':24} {'seconds':>16} {'MiB':>16} {'instructions':>18}   peer")
        before: tuple[float, ...] = ()
        for name, size, shader in shaders:
            run = min(_ours(*shaderpipe("compile", shader, "-o", output)) for _ in range(min(self.runs, 3)))
            figures = (run.wall, run.mebibytes, count_instructions(output.read_bytes()))
            steps = [f"x{now / then:.1f}" for now, then in zip(figures, before, strict=False) if name in self.series]
            cells = [
                f"{figure:,.{digits}f} {step:>6}"
                for figure, digits, step in zip(figures, (2, 0, 0), steps or [""] * 3, strict=True)
            ]
            before = figures
            self.series.setdefault(name, {})[size] = run.wall
            verdict = ""
            if shader.suffix == ".dxil":
                peer = measure(*self._peer(shader, output), time_limit=_PEER_SECONDS)
                verdict = f"{peer.wall:.2f} s, " + (
                    f"ratio {run.wall / peer.wall:.3f}" if peer.succeeded else "no output"
                )
                if peer.succeeded:
                    self.series.setdefault(f"{name}, dxil-spirv", {})[size] = peer.wall
            print(f"{name:14} {size:9,} {cells[0]:>16} {cells[1]:>16} {cells[2]:>18}   {verdict}")

    def plot(self, path: Path) -> None:
        from matplotlib import pyplot

        pyplot.rcParams["svg.fonttype"] = "none"
        figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
        for name, points in self.series.items():
            axes.loglog(list(points), list(points.values()), "--s" if name.endswith("dxil-spirv") else "-o", label=name)
        axes.set(xlabel="blocks, or loops in a row", ylabel="seconds, whole process")
        axes.legend()
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _ours(*command: str | Path) -> Run:
    run = measure(*command)
    if not run.succeeded:
        sys.exit(run.output)
    return run


def _report(what: str, ours: float, theirs: float) -> None:
    print(f"  {what:56} {ours:10,.6g} / {theirs:<10,.6g} = {ours / theirs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="folders of .dxil files")
    parser.add_argument("--peer", default="dxil-spirv", help="the dxil-spirv program")
    parser.add_argument("--scaling", type=Path, help="a folder of SERIES_SIZE.dxil or .ll files")
    parser.add_argument("--plot", type=Path, help="draw --scaling; needs matplotlib")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print(_ours(*shaderpipe("--version")).output)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments.peer, Path(scratch), arguments.runs)
        for folder in arguments.folders:
            benchmark.corpus(folder)
        if arguments.scaling:
            benchmark.scaling(arguments.scaling)
        if arguments.plot:
            benchmark.plot(arguments.plot)


if __name__ == "__main__":
    main()
