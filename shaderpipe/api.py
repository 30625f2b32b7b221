"""`shaderpipe.compile`: what the command of that name does."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError, unknown_name
from shaderpipe.extensions import Target
from shaderpipe.files import STANDARD_STREAM, check_not_overwritten, write_atomically
from shaderpipe.job import Job, Source
from shaderpipe.pipeline import Observer, Pipeline
from shaderpipe.registry import Registry

Path = str | os.PathLike[str]


class Result(NamedTuple):
    # The output, in the target's format.
    data: bytes
    # What `--reflect` writes, as a dictionary; None if the input has no entry point, or the target is `dxil`.
    reflection: dict[str, Any] | None
    warnings: tuple[str, ...]
    # Every file that the output depends on: the input, its includes and the configuration.
    dependencies: tuple[str, ...]


def compile(
    source: Path | bytes,
    output: Path | None = None,
    *,
    target: str | None = None,
    config: Path | None = None,
    passes: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    profile: str | None = None,
    entry: str | None = None,
    defines: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
) -> Result:
    """Translate a file or its bytes, and write the result to `output` if that is given.

    `target` names the output format; by default it follows the suffix of `output`, or is "spirv".
    `config` is a TOML file or a preset, `passes` replaces its list of passes, and `settings` overrides its keys,
    as in `{"structurize.algorithm": "intervals"}`. The rest are the compiler's -T, -E, -D and -I.
    Raises `ShaderpipeError`. Several threads may call it at once.
    """
    for name, value in (("defines", defines), ("include_dirs", include_dirs)):
        if isinstance(value, str):
            raise UsageError(f"{name} must be a list, not {value!r}")
    loaded = Config.load(config, passes, settings)
    path = None if output is None else os.fspath(output)
    chosen = choose_target(loaded.registry, target, path)
    if isinstance(source, bytes | bytearray | memoryview):
        opened = Source(bytes(source))
    else:
        opened = Source.from_file(os.fspath(source))
    folders = tuple(os.fspath(folder) for folder in include_dirs)
    opened = opened._replace(profile=profile, entry=entry, defines=tuple(defines), include_dirs=folders)
    pipeline = Pipeline(loaded, opened)
    pipeline.check_target(chosen)
    job, data = translate(pipeline, opened, chosen, output=path)
    if path is not None:
        check_not_overwritten([path], job.inputs)
        write_atomically(path, data)
    is_described = uses_module(loaded, chosen) and job.module.description is not None
    reflection = reflection_json(job) if is_described else None
    return Result(data, reflection, tuple(job.warnings), job.inputs)


def translate(
    pipeline: Pipeline, source: Source, target: Target, after: Observer | None = None, output: str | None = None
) -> tuple[Job, bytes]:
    job = pipeline.run(source, after) if uses_module(pipeline.config, target) else Job(source, pipeline.config)
    if output not in (None, STANDARD_STREAM):
        job.output_name = os.path.splitext(os.path.basename(str(output)))[0]
    return job, pipeline.write(job, target, after)


def uses_module(config: Config, target: Target) -> bool:
    if target.name == "header":
        from shaderpipe.header import content_of

        target = content_of(config, target)
    return target.uses_module


def choose_target(registry: Registry, name: str | None, output: str | None) -> Target:
    if name is not None or output in (None, STANDARD_STREAM, os.devnull):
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
