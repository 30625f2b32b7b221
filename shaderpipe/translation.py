"""The steps that the command `compile` and the function `shaderpipe.compile` share."""

from __future__ import annotations

import os
from typing import Any

from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError, unknown_name
from shaderpipe.extensions import Target
from shaderpipe.files import STANDARD_STREAM, is_null_device
from shaderpipe.job import Job, Source
from shaderpipe.pipeline import Observer, Pipeline
from shaderpipe.registry import Registry


def translate(
    pipeline: Pipeline, source: Source, target: Target, after: Observer | None = None, output: str | None = None
) -> tuple[Job, bytes]:
    job = Job(source, pipeline.config)
    job.prints_ir = after is not None or target.name == "ir"
    if uses_module(pipeline.config, target):
        pipeline.run_job(job, after)
    if output not in (None, STANDARD_STREAM):
        job.output_name = os.path.splitext(os.path.basename(str(output)))[0]
    return job, pipeline.write(job, target, after)


def uses_module(config: Config, target: Target) -> bool:
    return content_of(config, target).uses_module


def content_of(config: Config, target: Target) -> Target:
    """The target whose output this one holds, which is itself unless it says otherwise."""
    name = config.registry.call(target, target.holds, config) if target.holds else None
    return config.registry.get(Target, name) if name else target


def choose_target(registry: Registry, name: str | None, output: str | None) -> Target:
    if name is not None or output is None or output == STANDARD_STREAM or is_null_device(output):
        return registry.get(Target, name or "spirv")
    by_suffix: dict[str, list[Target]] = {}
    for target in registry.all(Target).values():
        by_suffix.setdefault(target.suffix.lower(), []).append(target)
    # The longest wins, so that ".stats.json" can stand beside ".json".
    endings = [known for known in by_suffix if known and str(output).lower().endswith(known)]
    suffix = max(endings, key=len, default=os.path.splitext(str(output))[1].lower())
    if not suffix:
        hint = f"End it in one of {', '.join(sorted(by_suffix))}, or give --target."
        raise UsageError("the output's name has no suffix to tell its format by", file=str(output), hint=hint)
    if suffix not in by_suffix:
        raise unknown_name("output suffix", suffix, by_suffix, str(output))
    claims = [one for one in by_suffix[suffix] if not registry.gives_way(one)] or by_suffix[suffix]
    if len(claims) > 1:
        names = " and ".join(f"{one.name!r} of plugin {registry.owner(one)!r}" for one in claims)
        raise UsageError(
            f"the targets {names} have the suffix {suffix}", file=str(output), hint="Choose with --target."
        )
    return claims[0]


def reflection_json(job: Job) -> dict[str, Any]:
    from shaderpipe.reflection import to_json

    reflection = job.module.reflection
    if reflection is None:
        raise InputError("there is nothing to reflect: the input has no entry point", file=job.source.name)
    return to_json(reflection)


def write_reflection(job: Job) -> bytes:
    import json

    return json.dumps(reflection_json(job), indent=2).encode() + b"\n"
