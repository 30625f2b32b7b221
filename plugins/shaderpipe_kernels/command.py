"""`shaderpipe kernels`."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from itertools import accumulate
from typing import Any

from shaderpipe.commands.arguments import add_config_arguments, config_from
from shaderpipe.files import check_not_overwritten, write_atomically
from shaderpipe.hooks import Job, Source, Target
from shaderpipe.pipeline import Pipeline
from shaderpipe.reflection import to_json
from shaderpipe_kernels.plan import LoopStep
from shaderpipe_kernels.reader import analyse, device_shaders


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE.shade.ts", help="the source; - is standard input")
    parser.add_argument("--json", action="store_true", help="print the verdicts as JSON")
    parser.add_argument(
        "--wgsl", metavar="DIR", help="also write each entry and each dispatch there, as NAME.wgsl and NAME.json"
    )
    add_config_arguments(parser)


def run(arguments: Namespace) -> int:
    job = Job(Source.from_file(arguments.input), config_from(arguments))
    unit = analyse(job)
    rows = [row for ruling in unit.rulings for row in ruling.rows()]
    if arguments.wgsl:
        _write_wgsl(job, device_shaders(unit), arguments.wgsl)
    for warning in job.warnings:
        print(warning, file=sys.stderr)
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return 0
    for row in rows:
        blame = f" ({row['rule']}, line {row['blame_line']})" if row["rule"] else ""
        print(f"{job.source.name}:{row['line']}: {row['function']}: {row['runs_on']}{blame}")
    if not rows:
        print(f"{job.source.name}: no kernel functions")
    return 0


def _write_wgsl(job: Job, shaders: dict[str, LoopStep | None], folder: str) -> None:
    """Nothing is written unless all can be."""
    pipeline, target = Pipeline(job.config), job.config.registry.get(Target, "wgsl")
    pipeline.check_target(target)
    files: dict[str, bytes] = {}
    for name, step in shaders.items():
        each = pipeline.run(job.source._replace(entry=name))
        path = os.path.join(folder, name)
        files[f"{path}.wgsl"] = pipeline.write(each, target)
        reflection = each.module.reflection
        assert reflection is not None
        files[f"{path}.json"] = (
            json.dumps(to_json(reflection) | {"dispatch": step and _dispatch(step)}, indent=2) + "\n"
        ).encode()
        job.warnings += [warning for warning in each.warnings if warning not in job.warnings]
    check_not_overwritten(list(files), job.inputs)
    for path, data in files.items():
        write_atomically(path, data)


def _dispatch(step: LoopStep) -> dict[str, Any]:
    """What a host of its own puts in the buffer `input`, and finds in `output`."""
    fields = [("loop.start", 1), ("loop.count", 1), ("loop.columns", 1)]
    fields += [(f"{name.name}.size", 2) for name in step.measured]
    fields += [(name.name, name.type.words) for name in step.inputs]
    offsets = accumulate([4 * words for _, words in fields], initial=0)
    return {
        "input": [
            {"name": name, "offset": at, "words": words} for (name, words), at in zip(fields, offsets, strict=False)
        ],
        "reductions": [
            {"name": name.name, "operation": op, "words": name.type.lanes} for name, op in step.folded.items()
        ],
    }
