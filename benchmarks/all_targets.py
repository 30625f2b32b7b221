"""The CPU time of a cold build for SPIR-V, GLSL, MSL and WGSL together, against that of one for SPIR-V alone.

    python benchmarks/all_targets.py SAMPLES [--library PATH/libspirv-cross-c-shared.so.0] [--each]

Both run on one core, with no cache, over the shaders that all four targets accept. Child processes count.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import Run, measure, shaderpipe

TARGETS = ("spirv", "glsl", "msl", "wgsl")


def build(inputs: list[Path], targets: tuple[str, ...], settings: list[str]) -> tuple[Run, list[Path]]:
    """The run, and the shaders that it translated."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        places = ["-o", f"{folder}/out", "--no-cache", "--report", str(report)]
        run = measure(*shaderpipe("build", *inputs, "-j", "1", *places, *settings, *(f"--target={t}" for t in targets)))
        if not report.exists():
            sys.exit(run.output)
        shaders = json.loads(report.read_text())["shaders"]
    return run, [Path(shader["source"]) for shader in shaders if shader["status"] == "translated"]


def cpu_seconds(shaders: list[Path], targets: tuple[str, ...], settings: list[str]) -> float:
    run, translated = build(shaders, targets, settings)
    if len(translated) != len(shaders):
        sys.exit(run.output)
    return run.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("samples", type=Path, help="a folder of .dxil files")
    parser.add_argument("--library", type=Path, help="SPIRV-Cross's library, to time beside its program")
    parser.add_argument("--each", action="store_true", help="also time each text target by itself")
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    library = [f"--set=spirv-cross.library={given.library}"] if given.library else []
    every = sorted(given.samples.glob("*.dxil"))
    if not every or given.runs < 1:
        parser.error("give a folder with .dxil files, and at least one run")
    _, shaders = build(every, TARGETS, library)
    if not shaders:
        sys.exit("no shader is accepted by all four targets")
    print(f"{len(shaders)} of {len(every)} shaders are accepted by all four targets", flush=True)
    rows: dict[str, tuple[tuple[str, ...], list[str]]] = {"together, with the program": (TARGETS, [])}
    if library:
        rows["together, with the library"] = TARGETS, library
    if given.each:
        rows |= {f"{target} alone": ((target,), library) for target in TARGETS[1:]}
    # In turn, so that a change in the machine's load reaches them all.
    rounds = [[cpu_seconds(shaders, *row) for row in [(TARGETS[:1], []), *rows.values()]] for _ in range(given.runs)]
    print(f"spirv alone: {statistics.median(times[0] for times in rounds):.2f} s")
    for index, title in enumerate(rows, 1):
        ratios = [times[index] / times[0] for times in rounds]
        seconds = statistics.median(times[index] for times in rounds)
        print(
            f"{title}: {statistics.median(ratios):.1f} (from {min(ratios):.1f} to {max(ratios):.1f}; {seconds:.2f} s)"
        )


if __name__ == "__main__":
    main()
