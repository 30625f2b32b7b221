"""Writing a build's outputs, and none over a file that one of its shaders reads.

What a shader includes is known only once it has been translated. So a new file is written at once, but an existing
one is replaced only after the last shader.
"""

import os
from typing import IO, NamedTuple

from shaderpipe.build.plan import Plan
from shaderpipe.build.report import FAILED, Report
from shaderpipe.build.task import Outcome
from shaderpipe.errors import ShaderpipeError, UsageError, format_warning
from shaderpipe.files import write_atomically
from shaderpipe.header import symbol_for, symbol_in
from shaderpipe.temporary import sweep

_HELD_IN_MEMORY = 16 << 20


class _Held(NamedTuple):
    unit: int
    path: str
    size: int


class Outputs:
    def __init__(self, plan: Plan, report: Report, dry_run: bool) -> None:
        self._plan = plan
        self._report = report
        self._dry_run = dry_run
        self._held: list[_Held] = []
        # The content of the held files, one after another.
        self._spool: IO[bytes] | None = None
        self._headers: list[tuple[int, str, str]] = []
        self._linkages: dict[int, tuple[str, ...]] = {}
        # What goes into packs, by unit and target. Equal bytes are one object.
        self._packed: dict[tuple[int, int], bytes] = {}
        self._distinct: dict[bytes, bytes] = {}

    def add(self, index: int, status: str, outcome: Outcome) -> None:
        unit = self._plan.units[index]
        paths = [unit.output(product.target, product.entry) for product in outcome.products]
        is_library = any(product.entry for product in outcome.products)
        errors = outcome.errors
        if outcome.linkages:
            self._linkages[index] = outcome.linkages
        try:
            if is_library:
                self._claim_library(
                    index, [path for path, one in zip(paths, outcome.products, strict=True) if one.entry]
                )
            for path, product in zip(paths, outcome.products, strict=True):
                if unit.recipe.packed is not None:
                    self._packed[index, product.target] = self._distinct.setdefault(product.data, product.data)
                    continue
                if unit.recipe.targets[product.target].name == "header":
                    self._headers.append((index, path, symbol_in(product.data)))
                if not self._dry_run:
                    self._write_or_hold(index, path, product.data)
        except ShaderpipeError as error:
            errors += (str(error),)
        self._report.search_folders.update(outcome.search.folders)
        outputs = tuple(paths) if is_library and unit.recipe.packed is None else None
        status = FAILED if errors else status
        self._report.add(index, status, outputs, outcome.dependencies, outcome.messages, errors, outcome.verdicts)

    def _claim_library(self, index: int, paths: list[str]) -> None:
        """A library's outputs are known only once it has been read, so the plan could not check them."""
        unit = self._plan.units[index]
        if unit.recipe.packed is not None:
            raise UsageError("a whole library cannot be packed", file=unit.source, hint="List its entries.")
        if len({self._plan.identify(path) for path in paths}) < len(paths):
            message = "two entry points have names that this file system cannot tell apart"
            raise UsageError(message, file=unit.source, hint="List them in a manifest, each with its own output.")
        for path in paths:
            self._plan.claim(path, unit)

    def _write_or_hold(self, index: int, path: str, data: bytes) -> None:
        sweep(os.path.dirname(path))
        if not os.path.isfile(path):
            write_atomically(path, data)
            self._report.written += 1
            return
        if _holds(path, data):  # it keeps its modification time, so that nothing made from it is made again
            return
        if self._spool is None:
            import tempfile

            self._spool = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        self._spool.write(data)
        self._held.append(_Held(index, path, len(data)))

    def finish(self) -> None:
        refused = self._refuse_overwrites() | self._refuse_repeated_symbols() | self._refuse_unlinked()
        for members in () if self._dry_run else self._plan.packs.values():
            try:
                if refused.isdisjoint(members):
                    self._write_pack(members)
            except ShaderpipeError as error:
                self._report.fail(members[0], str(error))
        if self._spool is None:
            return
        with self._spool as spool:
            spool.seek(0)
            for index, path, size in self._held:
                data = spool.read(size)
                try:
                    if index not in refused:
                        write_atomically(path, data)
                        self._report.written += 1
                except ShaderpipeError as error:
                    refused.add(index)
                    self._report.fail(index, str(error))

    def _write_pack(self, members: list[int]) -> None:
        """A target's pack is written whole or not at all."""
        from shaderpipe.build.pack import format_lookup, format_pack, slot_of

        first = self._plan.units[members[0]]
        matrix = first.recipe.packed or ()
        slots = {slot_of(matrix, self._plan.units[index].recipe.point): index for index in members}
        *paths, header = first.outputs()
        whole = [target for target in range(len(paths)) if all((index, target) in self._packed for index in members)]
        for target in whole:
            permutations = {slot: self._packed[index, target] for slot, index in slots.items()}
            self._write_or_hold(members[0], paths[target], format_pack(matrix, permutations))
        if whole:
            self._write_or_hold(members[0], header, format_lookup(matrix, symbol_for(first.output_name(), "_find")))

    def _refuse_unlinked(self) -> set[int]:
        if not self._linkages:
            return set()
        from shaderpipe.build.links import check

        errors = list(check(self._plan.units, self._linkages))
        for index, error in errors:
            self._report.fail(index, error)
        return {index for index, _ in errors}

    def _refuse_overwrites(self) -> set[int]:
        """Also where the file is new or unchanged, so that the verdict does not depend on the build before."""
        plan, report = self._plan, self._report
        read = {path for includes in {record.includes for record in report.records} for path in includes}
        if report.counts[FAILED]:
            read.update(filter(os.path.isfile, report.possible_includes(lambda record: record.status == FAILED)))
        refused = set()
        if plan.add_inputs(read):
            for index, (outputs, _) in enumerate(report.rules()):
                try:
                    for path in outputs:
                        plan.check_not_input(path, plan.units[index])
                except UsageError as error:
                    refused.add(index)
                    report.fail(index, str(error))
        return refused

    def _refuse_repeated_symbols(self) -> set[int]:
        """The plan keeps apart all but a library's, and those that the user chose."""
        first: dict[str, str] = {}
        refused = set()
        for index, path, symbol in sorted(self._headers):
            if first.setdefault(symbol, path) != path:
                message = f"{first[symbol]} defines the symbol {symbol} too"
                if self._plan.units[index].recipe.config.options("header").symbol:
                    hint = "Without header.symbol, each header has a symbol of its own."
                    self._report.say(format_warning(message, file=path, hint=hint))
                else:
                    refused.add(index)
                    self._report.fail(index, str(UsageError(message, file=path, hint="Give one another output name.")))
        return refused


def _holds(path: str, data: bytes) -> bool:
    try:
        if os.stat(path).st_size == len(data):
            with open(path, "rb", buffering=0) as file:
                return file.read() == data
    except (OSError, ValueError):
        pass
    return False
