"""`shaderpipe validate`, and the pass of the same name."""

from __future__ import annotations

import importlib.util
import json
from argparse import ArgumentParser, Namespace
from typing import Any

from shaderpipe.commands.arguments import add_config_arguments, add_source_arguments, config_from, source_from
from shaderpipe.config import Config, parse_settings
from shaderpipe.errors import CheckFailedError, InputError, NotCheckedError, UsageError
from shaderpipe.extras import install_hint
from shaderpipe.files import read_bytes
from shaderpipe.hooks import EMITTED, Job, Source, Target
from shaderpipe.pipeline import Pipeline
from shaderpipe.reflection import Reflection
from shaderpipe_validate.options import ValidateOptions
from shaderpipe_validate.report import Report
from shaderpipe_validate.routes import ROUTES

_NO_NUMPY = "validation needs numpy, which is not installed"


def configure(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--target", choices=ROUTES, help="the output to check; by default spirv")
    parser.add_argument("--spirv", metavar="FILE", help="validate this translation of IN, not our own")
    parser.add_argument("--executor", metavar="NAME", help="how to reach the device: auto, or one that doctor lists")
    parser.add_argument("--groups", metavar="X[,Y[,Z]]", help="how many thread groups to dispatch")
    parser.add_argument("--buffer", action="append", default=[], metavar="u0=FILE", help="what a resource starts with")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="u0=FILE", help="what a resource must end with"
    )
    parser.add_argument("--json", action="store_true", help="report as JSON")
    add_config_arguments(parser)


def run(arguments: Namespace) -> int:
    settings: dict[str, Any] = {
        "validate.buffers": _assignments("--buffer", arguments.buffer),
        "validate.expect": _assignments("--expect", arguments.expect),
    }
    for key in ("executor", "groups"):
        if getattr(arguments, key) is not None:
            settings |= parse_settings([f"validate.{key}={getattr(arguments, key)}"])
    config, source = config_from(arguments).with_settings(settings), source_from(arguments)
    if arguments.spirv is None:
        report = validate_target(source, config, arguments.target or "spirv")
    elif arguments.target not in (None, "spirv"):
        raise UsageError(f"--spirv gives SPIR-V, and --target asks for {arguments.target}", hint="Leave one out.")
    else:
        spirv = read_bytes(arguments.spirv)
        _require_readable(spirv, arguments.spirv)
        report = _validate(source, config, "spirv", spirv, None)
    print(json.dumps(report.to_json(), indent=2) if arguments.json else report.text())
    return report.status


def validate_target(source: Source, config: Config, name: str = "spirv") -> Report:
    """Translate the source, and check what the target writes."""
    pipeline = Pipeline(without_validation(config), source)
    if name == "spirv" and EMITTED not in pipeline.facts:
        raise UsageError("the passes give no SPIR-V to validate", hint="End them with 'emit'.")
    target = config.registry.get(Target, name)
    pipeline.check_target(target)
    job = pipeline.run(source)
    data = pipeline.write(job, target)
    return _validate(source, config, name, data, _reflection(job))


def _reflection(job: Job) -> Reflection:
    return job.module.reflection or Reflection("", "")


def run_pass(job: Job, options: ValidateOptions) -> None:
    job.dependencies += [*options.buffers.values(), *options.expect.values()]
    for name in options.targets:
        if name == "spirv":
            report = _validate(job.source, job.config, name, job.spirv, _reflection(job))
        else:
            data = Pipeline(without_validation(job.config), job.source).write(
                job, job.config.registry.get(Target, name)
            )
            report = _validate(job.source, job.config, name, data, _reflection(job))
        _act_on(report, job, options)


def _act_on(report: Report, job: Job, options: ValidateOptions) -> None:
    job.verdicts.append((report.result, report.text() if report.result == "passed" else ""))
    job.cacheable &= not report.depends_on_machine
    message, _, details = report.text().removeprefix(f"{report.file}: ").partition("\n  ")
    if report.result == "failed":
        raise CheckFailedError(f"validation {message}", hint=details)
    if report.result == "not checked":
        if options.not_checked == "error":
            raise NotCheckedError(message, hint=details)
        job.warn(message, hint=details)


def without_validation(config: Config) -> Config:
    return config.with_settings({"pipeline.passes": [name for name in config.passes if name != "validate"]})


def require_numpy() -> None:
    if importlib.util.find_spec("numpy") is None:
        raise NotCheckedError(_NO_NUMPY, hint=install_hint("validate"))


def _validate(source: Source, config: Config, target: str, data: bytes, reflection: Reflection | None) -> Report:
    try:
        require_numpy()
    except NotCheckedError as error:
        return Report(source.name, reason=error.message, hint=error.hint, target=target, depends_on_machine=True)
    from shaderpipe_validate.routes.route import Written
    from shaderpipe_validate.validator import validate

    return validate(source, without_validation(config), Written(target, data, reflection))


def _require_readable(spirv: bytes, path: str) -> None:
    from shaderpipe.spirv.reader import read_spirv

    try:
        read_spirv(spirv)
    except InputError as error:
        error.file = path
        raise


def _assignments(flag: str, given: list[str]) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    for key, equals, path in pairs:
        if not key or not path:
            raise UsageError(f"{flag} {key}{equals}{path} is not RESOURCE=FILE", hint=f"Write {flag} u0=FILE.")
    return {key: path for key, _, path in pairs}
