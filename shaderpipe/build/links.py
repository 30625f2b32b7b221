"""The manifest's [[link]] tables: which units are stages of one pipeline, and whether they fit."""

from __future__ import annotations

import functools
import glob
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shaderpipe.build.plan import Unit
from shaderpipe.errors import InputError, UsageError
from shaderpipe.files import fold_case
from shaderpipe.linkage import Linkage, mismatches
from shaderpipe.options import resolve_path
from shaderpipe.reflection import Varying


@dataclass(frozen=True)
class LinkTable:
    stages: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.stages) < 2:
            raise ValueError("stages must list two or more, in the order that they run")


def pair(units: Sequence[Unit], table: LinkTable, folder: str) -> Iterator[tuple[int, int]]:
    """The indices of each stage and the next: on one platform, with the same values of the macros that both have."""
    stages = [(stage, _named(units, stage, folder)) for stage in table.stages]
    for (first, earlier), (second, later) in itertools.pairwise(stages):
        one_file = first.startswith(":") or second.startswith(":")
        pairs = [
            both
            for ones, others in itertools.product(_by_macros(units, earlier), _by_macros(units, later))
            for both in _join(units, ones, others, one_file)
        ]
        if not pairs:
            hint = "Stages are paired on one platform, where the macros of both matrices have the same values."
            raise UsageError(f"[[link]] pairs no {first!r} with a {second!r}", hint=hint)
        yield from pairs


def _named(units: Sequence[Unit], stage: str, folder: str) -> list[int]:
    pattern, colon, entry = stage.rpartition(":")
    if not colon or not entry.isidentifier():
        pattern, entry = stage, ""
    literal, wild = resolve_path(pattern, folder), resolve_path(pattern, glob.escape(folder))
    files = set(map(fold_case, [literal] if os.path.isfile(literal) else glob.glob(wild, recursive=True)))
    found = [
        index
        for index, unit in enumerate(units)
        if (not pattern or fold_case(unit.source) in files) and entry in ("", unit.recipe.entry or "main")
    ]
    if not found:
        hint = "Write FILE, FILE:ENTRY or :ENTRY, for a shader that a [[shader]] table builds."
        raise UsageError(f"the stage {stage!r} in [[link]] is no shader of this manifest", hint=hint)
    return found


def _by_macros(units: Sequence[Unit], indices: list[int]) -> list[list[int]]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for index in indices:
        groups.setdefault(tuple(units[index].recipe.point), []).append(index)
    return list(groups.values())


def _join(units: Sequence[Unit], earlier: list[int], later: list[int], one_file: bool) -> Iterator[tuple[int, int]]:
    shared = [name for name in units[earlier[0]].recipe.point if name in units[later[0]].recipe.point]

    def key(unit: Unit) -> tuple[str, ...]:
        return unit.recipe.platform, unit.source if one_file else "", *(unit.recipe.point[name] for name in shared)

    groups: dict[tuple[str, ...], list[int]] = {}
    for index in earlier:
        groups.setdefault(key(units[index]), []).append(index)
    return ((before, index) for index in later for before in groups.get(key(units[index]), ()) if before != index)


def check(units: Sequence[Unit], linkages: Mapping[int, tuple[str, ...]]) -> Iterator[tuple[int, str]]:
    """An error for each unit that does not fit a stage before it. A target that failed has been reported."""
    for index in sorted(linkages):
        unit = units[index]
        for before in unit.follows:
            earlier = units[before]
            theirs = dict(zip(earlier.recipe.targets, linkages.get(before, ()), strict=False))
            faults: dict[str, None] = {}
            for target, own in zip(unit.recipe.targets, linkages[index], strict=False):
                # Stages built for different targets are held to the later one's rules.
                other = theirs[target] if target in theirs else next(filter(None, theirs.values()), "")
                if own and other:
                    faults.update(dict.fromkeys(_mismatches(other, own)))
            if faults:
                message = f"this stage does not link with {earlier.describe()}: {'; '.join(faults)}"
                hint = "Declare the values between them alike and in one order, as with one struct."
                yield index, str(InputError(message, file=unit.source, hint=hint))


@functools.lru_cache(maxsize=1024)
def _mismatches(earlier: str, later: str) -> tuple[str, ...]:
    return tuple(mismatches(_decode(earlier), _decode(later)))


def _decode(text: str) -> Linkage:
    stage, inputs, outputs, *rules = json.loads(text)
    return Linkage(stage, tuple(map(Varying._make, inputs)), tuple(map(Varying._make, outputs)), *rules)
