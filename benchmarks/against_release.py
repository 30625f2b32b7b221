"""The CPU time of this installation against another's: a cold build of a folder, and one `compile`.
Also the instructions in what each wrote.

    python benchmarks/against_release.py OTHER/bin/python SAMPLES

Both should be compiled, for the same Python. Below 1, this one is ahead.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import measure

from shaderpipe_flow.compare_command import count_instructions


def cpu_seconds(python: str, arguments: list[str | Path], output: str) -> tuple[float, list[bytes]]:
    """Of one run into an empty folder, and the SPIR-V that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        run = measure(python, "-P", "-m", "shaderpipe", *arguments, "-o", Path(folder, output))
        written = [path.read_bytes() for path in Path(folder).rglob("*.spv")]
    if not written:
        sys.exit(f"{python} translated nothing:\n{run.output}")
    return run.cpu, written


def compare(title: str, other: str, arguments: list[str | Path], output: str, runs: int) -> None:
    """The two run in turn, so that a change in the machine's load reaches both."""
    ours, theirs = [], []
    for _ in range(runs):
        seconds, written = cpu_seconds(sys.executable, arguments, output)
        other_seconds, other_written = cpu_seconds(other, arguments, output)
        if len(written) != len(other_written):
            sys.exit(f"this installation translated {len(written)} shaders and the other {len(other_written)}")
        ours.append(seconds)
        theirs.append(other_seconds)
    low, middle, high = statistics.quantiles([a / b for a, b in zip(ours, theirs, strict=True)])
    times = f"{statistics.median(ours):.3f} s against {statistics.median(theirs):.3f} s"
    print(f"{title}: {middle:.2f} (quartiles {low:.2f} to {high:.2f}; {times})")
    count, other_count = (sum(map(count_instructions, outputs)) for outputs in (written, other_written))
    print(f"  instructions: {count:,} against {other_count:,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", help="the Python of the other installation")
    parser.add_argument("samples", type=Path, help="a folder of .dxil files")
    parser.add_argument("--runs", type=int, default=15, help="of the build; `compile` gets three times as many")
    given = parser.parse_args()
    shaders = sorted(given.samples.glob("*.dxil"), key=lambda path: path.stat().st_size)
    if not shaders or given.runs < 2:
        parser.error("give a folder with .dxil files, and at least two runs")
    compare("cold build", given.other, ["build", given.samples, "-j", "1", "--no-cache"], "out", given.runs)
    compare(
        "compile of the median shader", given.other, ["compile", shaders[len(shaders) // 2]], "out.spv", 3 * given.runs
    )


if __name__ == "__main__":
    main()
