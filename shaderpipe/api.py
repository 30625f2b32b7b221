"""`shaderpipe.compile`: what the command of that name does."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shaderpipe.config import Config
from shaderpipe.errors import UsageError
from shaderpipe.files import check_not_overwritten, write_atomically
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.translation import choose_target, reflection_json, translate, uses_module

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
