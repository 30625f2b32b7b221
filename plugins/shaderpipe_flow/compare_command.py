"""`shaderpipe compare`."""

# mypyc: interpreted

import json
import struct
from argparse import ArgumentParser, Namespace
from typing import Any

from shaderpipe.analysis.constructs import Constructs
from shaderpipe.commands.arguments import add_config_arguments, add_source_arguments, config_from, source_from
from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError
from shaderpipe.extensions import load
from shaderpipe.hooks import EMITTED, Job, Source, Structurizer
from shaderpipe.pipeline import READ, Pipeline
from shaderpipe_flow.wiring import FLAG_NAME

_COLUMNS = {
    "blocks": "{:,}",
    "instructions": "{:,}",
    "flags": "{}",
    "depth": "{}",
    "compile_ms": "{:.1f}",
    "device_ms": "{:.4f}",
}
_RUNS = 3


def configure(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_config_arguments(parser)
    parser.add_argument("--run", action="store_true", help="also time each output on a device")
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")


def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    config = config.with_settings({"pipeline.passes": [s.name for s in Pipeline(config).passes if s.changes_ir]})
    if "structurize" not in config.passes or EMITTED not in Pipeline(config).facts:
        raise UsageError("compare needs the passes 'structurize' and 'emit'")
    source = source_from(arguments)
    Pipeline(config).read(source)  # a bad input is one error, not one for each algorithm
    rows: dict[str, dict[str, Any]] = {}
    jobs: dict[str, Job] = {}
    for name in config.registry.all(Structurizer):
        try:
            jobs[name], rows[name] = _measure(config.with_settings({"structurize.algorithm": name}), source)
        except InputError as error:
            rows[name] = {"refused": error.message}
    device = ""
    if arguments.run and jobs:
        timer = load("shaderpipe_validate.timing:device_seconds")
        seconds, device = timer(next(iter(jobs.values())), [job.spirv for job in jobs.values()])
        for name, taken in zip(jobs, seconds, strict=True):
            rows[name] |= {"device_ms": taken * 1000, "device": device}
    if arguments.json:
        print(json.dumps([{"algorithm": name, **row} for name, row in rows.items()], indent=2))
    else:
        _print_table(rows, device)
    return 0 if jobs else 1


def _measure(config: Config, source: Source) -> tuple[Job, dict[str, Any]]:
    row: dict[str, Any] = {}

    def count_flags(name: str, job: Job) -> None:
        if name == "structurize":
            variables = (variable for function in job.module.functions for variable in function.variables)
            row["flags"] = sum(variable.added and variable.name == FLAG_NAME for variable in variables)

    # The best of several, since the first also pays for imports.
    jobs = [Pipeline(config).run(source, count_flags) for _ in range(_RUNS)]
    functions = [function for function in jobs[0].module.functions if function.blocks]
    return jobs[0], row | {
        "blocks": sum(len(function.blocks) for function in functions),
        "instructions": count_instructions(jobs[0].spirv),
        "depth": max((Constructs(function).depth() for function in functions), default=0),
        "compile_ms": 1000 * min(sum(taken for name, taken in job.timings if name != READ) for job in jobs),
    }


def count_instructions(spirv: bytes) -> int:
    at, count = 20, 0
    while at < len(spirv):
        at += 4 * (struct.unpack_from("<I", spirv, at)[0] >> 16)
        count += 1
    return count


def _print_table(rows: dict[str, dict[str, Any]], device: str) -> None:
    columns = [column for column in _COLUMNS if device or column != "device_ms"]
    width = max(map(len, ["algorithm", *rows]))
    print("algorithm".ljust(width), *(column.replace("_", " ").rjust(13) for column in columns))
    for name, row in rows.items():
        if "refused" in row:
            print(name.ljust(width), f"  refused: {row['refused']}")
        else:
            print(name.ljust(width), *(_COLUMNS[column].format(row[column]).rjust(13) for column in columns))
    if device:
        print(f"device: {device}")
