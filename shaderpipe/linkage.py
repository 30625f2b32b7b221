"""Whether one stage's outputs serve the next stage's inputs, by the rules of a target."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.reflection import Varying

if TYPE_CHECKING:
    from shaderpipe.job import Job

__all__ = ["Linkage", "linkage_of"]

_FOLLOWERS = {
    "vertex": ("hull", "geometry", "pixel"),
    "hull": ("domain",),
    "domain": ("geometry", "pixel"),
    "geometry": ("pixel",),
    "mesh": ("pixel",),
}


class Linkage(NamedTuple):
    """One stage, as its neighbours see it. The defaults are Vulkan's rules."""

    stage: str
    inputs: tuple[Varying, ...]
    outputs: tuple[Varying, ...]
    # Whether values are found by their semantics, wherever they lie.
    by_name: bool = False
    # Whether an input must be the whole of its output, and not only the start.
    same_size: bool = False
    # The words of an interpolation mode that must be on both sides or on neither.
    same_modes: tuple[str, ...] = ()


def linkage_of(job: Job) -> Linkage:
    reflection = job.module.reflection
    if reflection is None:
        raise InputError("there is nothing to link: the input has no entry point", file=job.source.name)
    return Linkage(reflection.stage, reflection.inputs, reflection.outputs)


def mismatches(earlier: Linkage, later: Linkage) -> Iterator[str]:
    if later.stage not in _FOLLOWERS.get(earlier.stage, ()):
        yield f"a {later.stage} shader cannot follow a {earlier.stage} shader"
        return
    rules = later._replace(by_name=earlier.by_name or later.by_name)
    written = [row for output in earlier.outputs for row in _rows(output)]
    for varying in later.inputs:
        for read in _rows(varying) if varying.location is not None and not varying.builtin else ():
            # A control point and a patch constant may have one semantic, as may two streams.
            faults = [_fault(row, read, rules) for row in written if _is_meant(row, read)]
            if all(faults):
                yield f"{_label(read)} {faults[0] if faults else 'is read, but not written'}"
                break


def _rows(varying: Varying) -> Iterator[Varying]:
    for row in range(varying.rows):
        location = None if varying.location is None else varying.location + row
        yield varying._replace(semantic_index=varying.semantic_index + row, location=location)


def _label(varying: Varying) -> str:
    return f"{varying.semantic.upper()}{varying.semantic_index}" if varying.semantic else varying.name


def _is_meant(written: Varying, read: Varying) -> bool:
    if written.semantic and read.semantic:
        return _label(written) == _label(read)
    return (written.location, written.component) == (read.location, read.component)


def _fault(written: Varying, read: Varying, rules: Linkage) -> str:
    if not rules.by_name and written.location is not None and _place(written) != _place(read):
        return f"is written at {_place(written)}, and read at {_place(read)}"
    fits = _type(written) == _type(read) if rules.same_size else written.components >= read.components
    if written.scalar != read.scalar or not fits:
        return f"is written as {_type(written)}, and read as {_type(read)}"
    if any((word in _mode(written)) != (word in _mode(read)) for word in rules.same_modes):
        return f"is written as {_mode(written)}, and read as {_mode(read)}"
    return ""


def _place(varying: Varying) -> str:
    return f"location {varying.location}.{'xyzw'[varying.component]}"


def _type(varying: Varying) -> str:
    return f"{varying.scalar}x{varying.components}" + (f"[{varying.rows}]" if varying.rows > 1 else "")


def _mode(varying: Varying) -> str:
    return (varying.interpolation or "linear") if varying.scalar.startswith("f") else "flat"
