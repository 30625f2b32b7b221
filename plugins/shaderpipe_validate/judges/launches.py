"""Each stage's inputs as the interpreter takes them, and where its outputs lie in a route's results."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from shaderpipe.device import texel_size
from shaderpipe.ir.spv import ExecutionMode
from shaderpipe.reflection import Varying
from shaderpipe_validate.bench import SIDE, Bench
from shaderpipe_validate.case import PAYLOAD, VERTICES, Case, key_of
from shaderpipe_validate.reference import model
from shaderpipe_validate.reference.expected import ALL_BITS, Expected
from shaderpipe_validate.shape import GRID, PRIMITIVES

_PIXELS = np.arange(SIDE * SIDE)


class Part(NamedTuple):
    expected: Expected
    # For each of its words, a word of the place.
    at: Any
    # From the place's bytes to what `expected` speaks of, where that is not those words themselves.
    read: Callable[[bytes], Any] | None = None


Parts = dict[Hashable, list[Part]]


def launch_of(case: Case, bench: Bench) -> model.Launch:
    per_patch = bench.shape.constant_inputs if bench.stage == "domain" else set()
    inputs, constants = (
        {
            _semantic(each, row): case.inputs[key_of(each)][:, row]
            for each in bench.inputs
            if key_of(each) in case.inputs and (key_of(each) in per_patch) == constant
            for row in range(each.rows)
        }
        for constant in (False, True)
    )
    if bench.stage == "vertex":
        return model.Vertices(VERTICES, inputs, 1, case.first_vertex, case.first_instance)
    if bench.stage == "pixel":
        (ax, ay), (bx, by) = np.diff(case.corners[:, :2] / case.corners[:, 3:], axis=0)
        # The executors' front is counter-clockwise, with y pointing down.
        return model.Triangle((SIDE, SIDE), case.corners, inputs, bool(ax * by < ay * bx))
    if bench.stage in ("compute", "mesh"):
        return model.Dispatch(case.groups, case.inputs[PAYLOAD].tobytes() if PAYLOAD in case.inputs else b"")
    is_triangle = bench.shape.domain == ExecutionMode.Triangles
    points = [(u, v, (GRID - u - v) * is_triangle) for u, v in _visited(bench)] if bench.stage == "domain" else []
    return model.Primitives(PRIMITIVES, inputs, constants, np.array(points, "<f4") / GRID)


def _visited(bench: Bench) -> list[tuple[int, int]]:
    return [(u, v) for v in range(GRID + 1) for u in range(GRID + 1) if bench.shape.is_visited(u, v)]


def parts_of(result: model.Result, case: Case, bench: Bench) -> Parts:
    if bench.stage == "pixel":
        return _attachments(result, bench)
    shape, parts = bench.shape, Parts()
    for each in bench.outputs:
        found = result.constants if key_of(each) in shape.constant_outputs else result.outputs
        at: Any = np.arange(shape.outputs(each, case.groups) * each.rows * each.components)
        at = at.reshape(-1, each.rows, each.components)
        if bench.stage == "domain":
            at = at.reshape(PRIMITIVES, -1, *at.shape[1:])[:, [v * (GRID + 1) + u for u, v in _visited(bench)]]
        for row in range(each.rows):
            if expected := found.get(_semantic(each, row)):
                if each.builtin == "Position" and bench.config.options("bindings").flip_y:
                    expected = _with_y_negated(expected)
                parts.setdefault(key_of(each), []).append(Part(expected, at[..., row, :].reshape(-1)))
    for name, words in shape.facts(case.groups).items():
        parts[name] = [Part(result.facts[name], np.arange(words))]
    return parts


def _semantic(varying: Varying, row: int) -> model.Semantic:
    return varying.semantic.upper(), varying.semantic_index + row


def _with_y_negated(position: Expected) -> Expected:
    y = np.arange(position.words.shape[-1]) == 1
    low, high = np.where(y, -position.high, position.low), np.where(y, -position.low, position.high)
    return dataclasses.replace(position, words=position.words ^ y.astype("<u4") << 31, low=low, high=high)


def _attachments(result: model.Result, bench: Bench) -> Parts:
    parts: Parts = {}
    outputs = result.outputs
    for number, format in enumerate(bench.draw.targets):
        expected = outputs.get(("SV_TARGET", number))
        if format and expected:
            if bench.draw.dual_source:
                expected = _product(expected, outputs["SV_TARGET", 1])
            at = _PIXELS[:, None] * (texel_size(format) // 4) + np.arange(expected.words.shape[-1])
            parts[f"target {number}"] = [Part(expected, at.reshape(-1))]
    if bench.draw.depth:
        # A discard is a result too.
        depth, discarded = outputs["SV_DEPTH", 0], (result.facts["kept"].words == 0) & bench.source.discards
        parts["depth"] = [Part(dataclasses.replace(depth, written=depth.written | discarded.reshape(-1, 1)), _PIXELS)]
    if ("SV_STENCILREF", 0) in outputs:
        stencil = outputs["SV_STENCILREF", 0]
        stencil = dataclasses.replace(stencil, unknown=stencil.unknown | np.uint32(0xFFFFFF00))
        parts["stencil"] = [Part(stencil, _PIXELS // 4, functools.partial(np.frombuffer, dtype=np.uint8))]
    return parts


def _product(first: Expected, second: Expected) -> Expected:
    """What dual-source blending leaves."""

    def ends(each: Expected) -> list[Any]:
        exact = np.where(each.unknown == 0, each.words.view("<f4"), np.nan)
        found = [np.where(each.ranged, end, exact)[:, :width] for end in (each.low, each.high)]
        return [np.pad(end, ((0, 0), (0, width - end.shape[1])), constant_values=np.nan) for end in found]

    width = first.words.shape[1]
    with np.errstate(all="ignore"):
        products = np.array([a * b for a in ends(first) for b in ends(second)])
        slack, known = abs(products).max(0) * 2.0**-20 + 2.0**-126, np.isfinite(products.astype("<f4")).all(0)
        return dataclasses.replace(
            first,
            words=products[0].astype("<f4").view("<u4"),
            unknown=np.where(known, 0, ALL_BITS).astype("<u4"),
            ranged=known,
            low=products.min(0) - slack,
            high=products.max(0) + slack,
        )
