"""`shaderpipe compile`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from shaderpipe.commands.arguments import add_config_arguments, add_source_arguments, config_from, source_from
from shaderpipe.errors import UsageError, unknown_name
from shaderpipe.files import STANDARD_STREAM, check_not_overwritten, fold_case, is_null_device, write_atomically
from shaderpipe.job import Job
from shaderpipe.pipeline import READ, Pipeline, collector_paused
from shaderpipe.translation import choose_target, translate, uses_module, write_reflection


def configure(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the output; - is standard output")
    parser.add_argument("--target", metavar="NAME", help="the output format, if not that of OUT's suffix")
    add_config_arguments(parser)
    parser.add_argument("--reflect", metavar="FILE.json", help="also write the shader's interface")
    parser.add_argument("--depfile", metavar="FILE", help="also write what OUT depends on, for Make or Ninja")
    parser.add_argument(
        "--dump-after",
        action="append",
        default=[],
        metavar="PASS",
        help="print the IR to standard error after a pass, after 'read', or after 'all'",
    )
    parser.add_argument("--verify", action="store_true", help="verify the IR after every pass")
    parser.add_argument("--time", action="store_true", help="print the time that each pass took")


@collector_paused()
def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    if arguments.verify:
        config = config.with_settings({"pipeline.verify": True})
    target = choose_target(config.registry, arguments.target, arguments.output)
    _check_paths(arguments)
    source = source_from(arguments)
    pipeline = Pipeline(config, source)
    pipeline.check_target(target)
    steps = [READ, *(step.name for step in pipeline.passes + pipeline.passes_of(target)), "all"]
    for name in arguments.dump_after:
        if name not in steps:
            raise unknown_name("step for --dump-after:", name, steps)

    def dump(name: str, job: Job) -> None:
        if name in arguments.dump_after or "all" in arguments.dump_after:
            from shaderpipe.text.printer import print_module

            print(f"; after {name}\n{print_module(job.module)}", file=sys.stderr)

    job, data = translate(pipeline, source, target, dump if arguments.dump_after else None, arguments.output)
    if arguments.reflect and not uses_module(config, target):
        pipeline.run_job(job, dump)
    for line in job.warnings + job.notes + [text for _, text in job.verdicts if text]:
        print(line, file=sys.stderr)
    check_not_overwritten([arguments.output, arguments.reflect, arguments.depfile], job.inputs)
    files = [(arguments.reflect, write_reflection(job))] if arguments.reflect else []
    if arguments.depfile:
        from shaderpipe.build.depfile import format_depfile

        files.append((arguments.depfile, format_depfile([([arguments.output], job.inputs)])))
    # The output comes last: once it is there, a build system takes the others for done.
    for path, content in [*files, (arguments.output, data)]:
        write_atomically(path, content)
    if arguments.time:
        for name, seconds in job.timings:
            print(f"{seconds * 1000:10.2f} ms  {name}", file=sys.stderr)
    return 0


def _check_paths(arguments: Namespace) -> None:
    roles = {"IN": arguments.input, "-o": arguments.output, "--reflect": arguments.reflect}
    seen: dict[str, str] = {}
    for role, path in (roles | {"--depfile": arguments.depfile}).items():
        if path and not is_null_device(path) and (role, path) != ("IN", STANDARD_STREAM):
            other = seen.setdefault(fold_case(os.path.realpath(path)), role)
            if other != role:
                raise UsageError(f"{other} and {role} name the same file", file=path, hint="Give each its own.")
