"""`build --watch`. It polls, which works alike on every system and on network drives."""

import os
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from shaderpipe.build.changes import any_changed, snapshot
from shaderpipe.build.plan import Plan
from shaderpipe.build.report import FAILED, Report
from shaderpipe.errors import ShaderpipeError
from shaderpipe.registry import forget_registries

_SHORTEST_PAUSE = 0.25
# Long enough for an editor to finish saving.
_SETTLE_SECONDS = 0.05


def watch(make_plan: Callable[[], Plan], build: Callable[[Plan], Report]) -> NoReturn:
    """Build, and again at every change, until Ctrl-C. Only an error in the first plan ends it."""
    started = time.time_ns()
    plan = make_plan()
    paths: set[str] = set()
    while True:
        report = build(plan)
        # A shader that fails does not say what it read, so what it read before stays watched.
        paths = _inputs(report) | (paths if report.counts[FAILED] else set())
        seen = snapshot(paths)
        print("Watching for changes. Ctrl-C stops.", file=sys.stderr, flush=True)
        if not any_changed(filter(os.path.isfile, paths), started):
            _wait_for_change(seen, plan, make_plan)
        started, plan = _next_plan(make_plan)


def _inputs(report: Report) -> set[str]:
    paths = {path for _, inputs in report.rules() for path in inputs}
    # A new file may take the place of an include.
    paths |= report.possible_includes(lambda record: record.status == FAILED or bool(record.includes))
    failed = (unit for unit, record in zip(report.plan.units, report.records, strict=True) if record.status == FAILED)
    # A macro may name any of these.
    for folder in {folder or os.curdir for unit in failed for folder in report.folders_of(unit)}:
        names = os.listdir(folder) if os.path.isdir(folder) else []
        paths.update([folder, *(os.path.join(folder, name) for name in names if _is_include(name))])
    return paths


def _is_include(name: str) -> bool:
    return name.lower().endswith((".h", ".hlsl", ".hlsli", ".fxh", ".inc", ".ush"))


def _wait_for_change(seen: dict[str, object], plan: Plan, make_plan: Callable[[], Plan]) -> None:
    listed = [unit[:2] for unit in plan.units]
    while True:
        began = time.monotonic()
        try:
            if snapshot(seen) != seen or [unit[:2] for unit in make_plan().units] != listed:
                return
        except ShaderpipeError:
            return
        time.sleep(max(_SHORTEST_PAUSE, 5 * (time.monotonic() - began)))


def _next_plan(make_plan: Callable[[], Plan]) -> tuple[int, Plan]:
    """Wait until the manifest is sound again, showing each new error once."""
    shown = ""
    while True:
        time.sleep(_SHORTEST_PAUSE if shown else _SETTLE_SECONDS)
        forget_registries()
        try:
            return time.time_ns(), make_plan()
        except ShaderpipeError as error:
            if str(error) != shown:
                shown = str(error)
                print(shown, file=sys.stderr, flush=True)
