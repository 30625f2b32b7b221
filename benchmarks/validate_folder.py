"""Validate every compiled shader in some folders, in one process, and print the counts and all that did not pass.

python benchmarks/validate_folder.py FOLDER... [--target wgsl] [--executor vulkan] [--config FILE] [--json FILE]

The status is 1 if any failed.
"""

import argparse
import json
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from shaderpipe import ShaderpipeError
from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.hooks import Source
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.report import Report
from shaderpipe_validate.routes import ROUTES

_SUFFIXES = (".dxil", ".dxbc", ".cso", ".spv")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER", help="or single shaders")
    parser.add_argument("--target", choices=ROUTES, default="spirv")
    parser.add_argument("--executor", default="auto")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth shader")
    parser.add_argument("--start", type=int, default=0, metavar="N", help="pass over the first N, to share the work")
    parser.add_argument("--json", type=Path, help="write every report here")
    add_config_arguments(parser)
    arguments = parser.parse_args()
    config = config_from(arguments).with_settings({"validate.executor": arguments.executor})
    found = (each for path in arguments.paths for each in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    paths = [path for path in found if path.suffix in _SUFFIXES][arguments.start :: arguments.every]
    reports: list[tuple[Report, float]] = []
    refused = 0
    for path in paths:
        start = time.perf_counter()
        try:
            report = validate_target(Source.from_file(str(path)), config, arguments.target)
        except ShaderpipeError as error:
            print(error, flush=True)
            refused += 1
            continue
        reports.append((report, time.perf_counter() - start))
        if report.result != "passed":
            print(report.text() if report.result == "failed" else f"{path}: {report.headline()}", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps([each.to_json() | {"seconds": took} for each, took in reports], indent=1))
    _summarise(reports, refused)
    return int(any(report.result == "failed" for report, _ in reports))


def _summarise(reports: list[tuple[Report, float]], refused: int) -> None:
    def counts(chosen: list[Report]) -> str:
        results = Counter(report.result for report in chosen)
        return ", ".join(f"{results[result]} {result}" for result in ("passed", "failed", "not checked"))

    every = [report for report, _ in reports]
    print(f"\n{len(every) + refused} shaders: {counts(every)}, {refused} not translated")
    for stage in sorted({report.stage for report in every} - {""}):
        print(f"  {stage}: {counts([report for report in every if report.stage == stage])}")
    passed = [report for report in every if report.result == "passed"]
    for (executor, adapter, references), count in Counter(
        (report.executor, report.adapter, ", ".join(report.references)) for report in passed
    ).items():
        print(f"  {count} passed against {references}, by {executor} on {adapter}")
    print(f"  they ran {sum(each.blocks_covered for each in passed)} of {sum(each.blocks for each in passed)} blocks")
    if reports:
        seconds = [took for _, took in reports]
        print(f"  seconds for a shader: median {statistics.median(seconds):.2f}, most {max(seconds):.1f}")


if __name__ == "__main__":
    sys.exit(main())
