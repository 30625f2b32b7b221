"""What became of each unit: the progress bar, the summary, the JSON report and the depfile."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from shaderpipe.build.plan import Plan, Unit
from shaderpipe.files import tidy_path

FORMAT_VERSION = 1

TRANSLATED, CACHED, FAILED = "translated", "cached", "failed"
# In a dry run, a unit that would be translated.
PENDING = "pending"
_VERDICTS = ("passed", "failed", "not checked")

_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1


class Record(NamedTuple):
    status: str
    # Only a library's are kept: the others follow from the unit.
    outputs: tuple[str, ...] | None = None
    includes: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()


class Report:
    def __init__(self, plan: Plan, started: float) -> None:
        self.plan = plan
        self.records = [Record(PENDING)] * len(plan.units)
        self.counts: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.written = 0
        # Where readers have looked for includes, besides the folders that the plan gave them.
        self.search_folders: set[str] = set()
        self._started = started
        # Most records are equal, as are most permutations' includes, and are stored once.
        self._shared: dict[Record, Record] = {}
        self._whole: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._on_terminal = sys.stderr.isatty()
        self._drawn = ""
        self._next_draw = 0.0

    def add(
        self,
        index: int,
        status: str,
        outputs: tuple[str, ...] | None = None,
        includes: tuple[str, ...] = (),
        messages: tuple[str, ...] = (),
        errors: tuple[str, ...] = (),
        verdicts: tuple[str, ...] = (),
    ) -> None:
        if includes not in self._whole:
            # A cached run of the compiler and a fresh one spell the same file differently.
            self._whole[includes] = tuple({sys.intern(os.path.abspath(tidy_path(path))): None for path in includes})
        record = Record(status, outputs, self._whole[includes], messages, errors, verdicts)
        self.records[index] = self._shared.setdefault(record, record)
        self.counts[status] += 1
        self.verdicts.update(verdicts)
        for line in messages:
            self.say(line)
        if self._on_terminal and time.monotonic() >= self._next_draw:
            self._draw()

    def fail(self, index: int, error: str) -> None:
        """Of a unit that has been added."""
        record = self.records[index]
        self.counts[record.status] -= 1
        self.counts[FAILED] += 1
        self.records[index] = record._replace(status=FAILED, errors=(*record.errors, error))

    def say(self, line: str) -> None:
        self.clear_progress()
        print(line, file=sys.stderr)

    def _draw(self) -> None:
        done, total = self.counts.total(), len(self.records)
        failed = f", {self.counts[FAILED]} failed" if self.counts[FAILED] else ""
        self._drawn = f"[{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done}/{total}{failed}"
        print(f"\r{self._drawn}", end="", file=sys.stderr, flush=True)
        self._next_draw = time.monotonic() + _REDRAW_SECONDS

    def clear_progress(self) -> None:
        if self._drawn:
            print(f"\r{' ' * len(self._drawn)}\r", end="", file=sys.stderr, flush=True)
            self._drawn = ""

    def _rows(self) -> Iterator[tuple[Unit, Record, list[str]]]:
        for unit, record in zip(self.plan.units, self.records, strict=True):
            yield unit, record, list(record.outputs or unit.outputs())

    def print_failures(self) -> None:
        """In the plan's order, whichever finished first."""
        for unit, record in zip(self.plan.units, self.records, strict=True):
            for error in record.errors:
                self.say(error if error.startswith(f"{unit.describe()}:") else f"{error}\n  Building {unit.describe()}")

    def listing(self) -> Iterator[str]:
        for unit, record, outputs in self._rows():
            yield f"{record.status:8}{unit.describe()} -> {', '.join(outputs)}"

    def summary(self, dry_run: bool) -> str:
        total = len(self.records)
        statuses = (PENDING if dry_run else TRANSLATED, CACHED, FAILED)
        counts = ", ".join(f"{self.counts[status]} {status}" for status in statuses)
        files = "nothing" if dry_run else f"{self.written} file{'s' * (self.written != 1)}"
        line = f"{total} shader{'s' * (total != 1)}: {counts}; {files} written in {self._seconds():.2f} s"
        if self.verdicts:
            line += "\nvalidation: " + ", ".join(f"{self.verdicts[verdict]} {verdict}" for verdict in _VERDICTS)
        return line

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def to_json(self) -> bytes:
        import json

        counts = {status: self.counts[status] for status in (TRANSLATED, CACHED, FAILED, PENDING)}
        summary: dict[str, Any] = {
            "shaders": len(self.records),
            **counts,
            "written": self.written,
            "seconds": self._seconds(),
        }
        if self.verdicts:
            summary["validation"] = {verdict: self.verdicts[verdict] for verdict in _VERDICTS}
        rows = (
            {
                "source": unit.source,
                "entry": unit.recipe.entry,
                "profile": unit.recipe.profile,
                "defines": unit.recipe.defines,
                "status": record.status,
                "outputs": outputs,
                "includes": record.includes,
                "messages": record.messages,
                "errors": record.errors,
            }
            | ({"platform": unit.recipe.platform} if unit.recipe.platform else {})
            | ({"validation": record.verdicts} if record.verdicts else {})
            for unit, record, outputs in self._rows()
        )
        shaders = ",\n".join(map(json.dumps, rows))
        return (
            f'{{"version": {FORMAT_VERSION}, "summary": {json.dumps(summary)}, "shaders": [\n{shaders}\n]}}\n'.encode()
        )

    def rules(self) -> Iterator[tuple[list[str], list[str]]]:
        """The outputs of each unit, and the files that they depend on."""
        for unit, record, outputs in self._rows():
            yield outputs, list(dict.fromkeys([unit.source, *record.includes, *unit.recipe.config.inputs]))

    def folders_of(self, unit: Unit) -> tuple[str, ...]:
        return os.path.dirname(unit.source), *unit.recipe.include_dirs, *sorted(self.search_folders)

    def possible_includes(self, wanted: Callable[[Record], bool]) -> set[str]:
        """What the text of some units could include. One that failed may not have said what it reads."""
        from shaderpipe.build.includes import possible_includes

        groups: dict[tuple[str, ...], set[str]] = {}
        for unit, record in zip(self.plan.units, self.records, strict=True):
            if wanted(record):
                groups.setdefault(self.folders_of(unit), set()).add(unit.source)
        return {path for folders, sources in groups.items() for path in possible_includes(sources, folders)}
