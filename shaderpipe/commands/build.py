"""`shaderpipe build`."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from shaderpipe.build.plan import Plan, Recipe, choose_targets, from_paths
from shaderpipe.build.pool import Pool, SuppliedPool
from shaderpipe.build.report import FAILED, Report
from shaderpipe.build.runner import Runner
from shaderpipe.commands.arguments import add_compiler_arguments, add_config_arguments, config_from, settings_from
from shaderpipe.config import Config
from shaderpipe.errors import InputError, UsageError, format_warning
from shaderpipe.extensions import Scheduler
from shaderpipe.files import STANDARD_STREAM, is_null_device, write_atomically
from shaderpipe.pipeline import collector_paused

if TYPE_CHECKING:
    from shaderpipe.build.store import Store

_DEFAULT_MANIFEST = "shaderpipe.toml"
_SIZE_UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="PATH", help=f"files and folders, or one manifest (default: {_DEFAULT_MANIFEST})")
    add("-o", "--output", metavar="DIR", help="the output folder")
    add("--target", action="append", default=[], metavar="NAME", help="an output format (default: spirv); repeatable")
    add("--platform", action="append", default=[], metavar="NAME", help="only this one of the manifest's; repeatable")
    add("-j", "--jobs", type=_count, metavar="N", help="the number of workers (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="translate on the workers of this Dask scheduler")
    add("--dry-run", action="store_true", help="list the work, and do none of it")
    add("--watch", action="store_true", help="build again whenever an input changes")
    add("--report", metavar="FILE.json", help="write what became of each shader; - is standard output")
    add("--depfile", metavar="FILE", help="write what each output depends on, for Make or Ninja")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="default: $SHADERPIPE_CACHE_DIR, or the user's cache folder")
    add("--cache-limit", type=_size, default=2 << 30, metavar="SIZE", help="such as 500M (default: 2G)")
    add("--clear-cache", action="store_true", help="empty the cache, then build the PATHs, if any")
    add("--cmake-dir", action="store_true", help="print the folder of the CMake module")
    add_config_arguments(parser)
    add_compiler_arguments(parser)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a number of 1 or more")
    return int(text)


def _size(text: str) -> int:
    number = text.upper().removesuffix("B").removesuffix("I")
    unit = _SIZE_UNITS.get(number[-1:], 1)
    with contextlib.suppress(ValueError, OverflowError):
        if (size := int(float(number[:-1] if unit > 1 else number) * unit)) > 0:
            return size
    raise ArgumentTypeError(f"{text!r} is not a size such as 500M or 2G")


def run(arguments: Namespace) -> int:
    if arguments.cmake_dir:
        print(os.path.join(os.path.dirname(os.path.dirname(__file__)), "build").replace(os.sep, "/"))
        return 0
    if arguments.dry_run and (arguments.watch or arguments.clear_cache):
        raise UsageError("--dry-run cannot be combined with --watch or --clear-cache")
    if arguments.clear_cache:
        store = _store(arguments)
        print(f"Removed {store.clear()} entries from {store.folder}")
        if not arguments.inputs:
            return 0
    if arguments.watch:
        from shaderpipe.build.watch import watch

        watch(lambda: _plan(arguments), lambda plan: _build(plan, arguments, time.monotonic()))
    started = time.monotonic()
    with collector_paused():
        plan = _plan(arguments)
    # The plan lives to the end. Frozen, it costs the collector nothing, and forked workers need not copy it.
    gc.freeze()
    try:
        return 1 if _build(plan, arguments, started).counts[FAILED] else 0
    finally:
        gc.unfreeze()


def _plan(arguments: Namespace) -> Plan:
    inputs = [path for word in arguments.inputs for path in _expanded(word)] or [_DEFAULT_MANIFEST]
    if not arguments.inputs and not os.path.isfile(_DEFAULT_MANIFEST):
        raise UsageError(f"there is no {_DEFAULT_MANIFEST} here", hint="Name a manifest, or files and folders.")
    if STANDARD_STREAM in (*inputs, arguments.output):
        raise UsageError("build works on files, not on standard input or output", hint="Use 'compile'.")
    compiler = arguments.profile, arguments.entry, tuple(arguments.defines), tuple(arguments.include_dirs)
    if any(path.lower().endswith(".toml") and not os.path.isdir(path) for path in inputs):
        from shaderpipe.build.manifest import from_manifest

        if len(inputs) > 1:
            raise UsageError("a manifest must be the only input", hint="A configuration goes after --config.")
        base = Recipe(Config.load(arguments.config), (), *compiler)
        settings, targets = settings_from(arguments), tuple(arguments.target)
        units = from_manifest(inputs[0], arguments.output, base, settings, targets, arguments.platform)
    elif arguments.platform:
        raise UsageError("--platform needs a manifest", hint="For files and folders, choose a preset with --config.")
    elif not arguments.output:
        raise UsageError("there is no output folder", hint="Give -o DIR.")
    else:
        config = config_from(arguments)
        recipe = Recipe(config, choose_targets(config, arguments.target or ["spirv"]), *compiler)
        units = from_paths(inputs, arguments.output, recipe)
    plan = Plan(units)
    for flag, path in _own_files(arguments):
        plan.claim(path, flag)
    return plan


def _expanded(word: str) -> list[str]:
    """Neither cmd nor PowerShell expands wildcards, and no shell does in a response file. Brackets are letters."""
    if not {"*", "?"} & set(word) or os.path.lexists(word):
        return [word]
    import glob

    if found := sorted(glob.glob(word.replace("[", "[[]"), recursive=True)):
        return found
    raise InputError("no file matches this pattern", file=word, hint="Check the path.")


def _own_files(arguments: Namespace) -> list[tuple[str, str]]:
    named = (("--report", arguments.report), ("--depfile", arguments.depfile))
    return [(flag, path) for flag, path in named if path and path != STANDARD_STREAM and not is_null_device(path)]


def _store(arguments: Namespace) -> Store:
    from shaderpipe.build.store import Store, default_folder

    return Store(arguments.cache_dir or default_folder(), arguments.cache_limit)


def _pool(plan: Plan, arguments: Namespace) -> Pool:
    registry = (plan.configs[0] if plan.configs else Config.load()).registry
    address = arguments.scheduler or "local"
    schedulers = registry.all(Scheduler)
    scheduler = schedulers.get(address.partition("://")[0], schedulers["dask"])
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    jobs = max(1, min(arguments.jobs or cores, len(plan.units)))
    return SuppliedPool(registry, scheduler, address, jobs, plan.configs)


def _build(plan: Plan, arguments: Namespace, started: float) -> Report:
    report = Report(plan, started)
    cache = None
    if not arguments.no_cache:
        from shaderpipe.build.cache import Cache

        cache = Cache(_store(arguments), plan.configs)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(report.clear_progress)
        pool = None
        if not arguments.dry_run:
            pool = cleanup.enter_context(contextlib.closing(_pool(plan, arguments)))
            if cache is not None:
                cleanup.callback(cache.close)
        Runner(plan, cache, pool, report, arguments.debug).run()
    if cache is not None and cache.store.trouble:
        message = f"cannot write to the cache: {cache.store.trouble.strerror}"
        report.say(format_warning(message, file=cache.store.folder, hint="The outputs are not affected."))
    _publish(report, arguments)
    return report


def _publish(report: Report, arguments: Namespace) -> None:
    report.print_failures()
    for flag, path in _own_files(arguments):
        report.plan.check_not_input(path, flag)  # the includes are known only now
    stream = sys.stderr if STANDARD_STREAM in (arguments.report, arguments.depfile) else sys.stdout
    if arguments.dry_run:
        for line in report.listing():
            print(line, file=stream)
    elif arguments.depfile:
        from shaderpipe.build.depfile import format_depfile

        write_atomically(arguments.depfile, format_depfile(report.rules()))
    if arguments.report:
        write_atomically(arguments.report, report.to_json())
    print(report.summary(arguments.dry_run), file=stream, flush=True)
