"""`shaderpipe graph`."""

# mypyc: interpreted

import os
import shutil
import subprocess
from argparse import ArgumentParser, Namespace

from shaderpipe.commands.arguments import add_config_arguments, add_source_arguments, config_from, source_from
from shaderpipe.errors import InputError, UsageError, unknown_name
from shaderpipe.files import STANDARD_STREAM, check_not_overwritten, write_atomically
from shaderpipe.hooks import Job
from shaderpipe.pipeline import READ, Pipeline
from shaderpipe_flow.picture import Picture
from shaderpipe_flow.plugin import GRAPHVIZ

_TIME_LIMIT = 120


def configure(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a .svg or .dot file; - prints DOT")
    parser.add_argument("--pass", dest="step", metavar="PASS", help="draw before and after this pass, not all of them")
    add_config_arguments(parser)


def run(arguments: Namespace) -> int:
    suffix = ".dot" if arguments.output == STANDARD_STREAM else os.path.splitext(arguments.output)[1].lower()
    if suffix not in (".svg", ".dot"):
        raise unknown_name("picture suffix", suffix, (".svg", ".dot"), arguments.output)
    config = config_from(arguments)
    steps = [READ, *(step.name for step in Pipeline(config).passes if step.changes_ir)]
    if arguments.step is not None and arguments.step not in steps[1:]:
        raise unknown_name("pass in the pipeline:", arguments.step, steps[1:])
    last = steps.index(arguments.step) if arguments.step else len(steps) - 1
    titles = {last - 1: f"before {arguments.step}", last: f"after {arguments.step}"}
    if not arguments.step:
        titles = {last: "after the passes", 0: "as read"}
    picture = Picture()
    position = iter(range(len(steps)))

    def draw(name: str, job: Job) -> None:
        if title := titles.get(next(position)):
            picture.add_panel(title, job.module)

    job = Pipeline(config.with_settings({"pipeline.passes": steps[1 : last + 1]})).run(source_from(arguments), draw)
    check_not_overwritten([arguments.output], job.inputs)
    dot = picture.dot().encode()
    write_atomically(arguments.output, dot if suffix == ".dot" else _render(dot))
    return 0


def _render(dot: bytes) -> bytes:
    program = shutil.which(GRAPHVIZ.name)
    if program is None:
        raise UsageError(
            "SVG needs Graphviz, and its dot is not on the PATH", hint=f"Write .dot, or: {GRAPHVIZ.install}"
        )
    try:
        result = subprocess.run([program, "-Tsvg"], input=dot, capture_output=True, timeout=_TIME_LIMIT)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"Graphviz took over {_TIME_LIMIT} s", hint="Write .dot, and lay it out later.") from error
    if result.returncode:
        raise InputError(f"Graphviz failed: {result.stderr.decode(errors='replace').strip()}", hint="Write .dot.")
    return result.stdout
