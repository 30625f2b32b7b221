"""The `check-layout` pass: fails the build if a listed pair of structs disagrees. It leaves the IR alone."""

import dataclasses
import os
import time

from shaderpipe.config import Config
from shaderpipe.errors import CheckFailedError, UsageError
from shaderpipe.hooks import FilePath, Job
from shaderpipe_dxil.program import note_arguments
from shaderpipe_layout.options import CheckLayoutOptions, Pair
from shaderpipe_layout.report import Verdict, verdict_text, warning_text
from shaderpipe_layout.sources import check, split_reference

# A file this young could change again with no change to its time stamp.
_SETTLED_NANOSECONDS = 3_000_000_000

_Stamps = list[tuple[int, int, int]]
# A build runs this pass for each of its shaders, and a header can take libclang a second.
_remembered: dict[tuple[Pair, str, str], tuple[Verdict, _Stamps]] = {}


def run(job: Job, options: CheckLayoutOptions) -> None:
    if not options.pairs:
        hint = 'Add [[pass.check-layout.pairs]] with shader = "FILE:STRUCT" and host = "FILE:STRUCT".'
        raise UsageError("check-layout has no pairs to check", hint=hint)
    note_arguments(job, job.config.options("dxc").arguments)  # for the pairs that are HLSL
    reports = []
    for pair in options.pairs:
        verdict = _verdict(_as_compiled(pair, job), job.config)
        read = dict.fromkeys(verdict.shader.files + verdict.host.files)
        job.dependencies += [file for file in read if file not in job.dependencies]
        job.searched(pair.include_dirs)
        job.warnings += map(warning_text, verdict.warnings)
        if verdict.findings:
            reports.append(verdict_text(verdict))
    if reports:
        summary = f"{len(reports)} of {len(options.pairs)} listed struct layouts disagree"
        raise CheckFailedError("\n\n".join([summary, *reports]))


def _verdict(pair: Pair, config: Config) -> Verdict:
    key = (pair, os.getcwd(), repr(config.values))
    if key in _remembered and _stamps(_remembered[key][0]) == _remembered[key][1]:
        return _remembered[key][0]
    settled = time.time_ns() - _SETTLED_NANOSECONDS
    verdict = check(pair.shader, pair.host, pair, config)
    stamps = _stamps(verdict)
    if stamps and all(modified < settled for modified, _, _ in stamps):
        _remembered[key] = verdict, stamps
    return verdict


def _stamps(verdict: Verdict) -> _Stamps:
    try:
        found = [os.stat(file) for file in verdict.shader.files + verdict.host.files]
    except OSError:
        return []
    return [(info.st_mtime_ns, info.st_ctime_ns, info.st_size) for info in found]


def _as_compiled(pair: Pair, job: Job) -> Pair:
    """A pair that names the shader being compiled sees it with the same compiler arguments."""
    source = job.source
    if source.path is None or os.path.realpath(source.path) != os.path.realpath(split_reference(pair.shader)[0]):
        return pair
    return dataclasses.replace(
        pair,
        defines=source.defines + pair.defines,
        include_dirs=(*map(FilePath, source.include_dirs), *pair.include_dirs),
        profile=pair.profile or source.profile,
        entry=pair.entry or source.entry,
    )
