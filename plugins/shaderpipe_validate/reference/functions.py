"""Transcendental functions, each to the looser of Direct3D's and Vulkan's precisions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_validate.reference.floats import divide, format_of, is_unbounded, operand, settle
from shaderpipe_validate.reference.values import ANYTHING, Value, pair

Function = Callable[[Value, bool], Value]
# Direct3D's absolute error for a sine, and how far from zero it holds.
_ANGLE_ERROR, _LARGEST_ANGLE = 0.0008, 100 * np.pi


def _angle_error(a: Value) -> float:
    return max(_ANGLE_ERROR, 8 * format_of(a).ulp)


def _finish(a: Value, span: Any, slack: Any, precise: bool) -> Value:
    x = operand(a)
    is_open = is_unbounded(x) & (x[1] > 0) & (x[0] < 0) | np.isnan(span).any(0) & (x[0] < x[1])
    return settle(np.where(is_open, ANYTHING, span), slack, a, precise)


def _monotonic(function: Any, error: Callable[[Any, Any, Value], Any], falls: bool = False) -> Function:
    """`error` is of the argument, the result and the value."""

    def run(a: Value, precise: bool) -> Value:
        x = operand(a)[::-1] if falls else operand(a)
        span = function(x)
        return _finish(a, span, error(x, span, a), precise)

    return run


def _ulps(count: float) -> Callable[[Any, Any, Value], Any]:
    return lambda _, y, a: abs(y) * (count * format_of(a).ulp)


def _exponential_error(x: Any, y: Any, a: Value) -> Any:
    return abs(y) * (4 + 2 * np.minimum(abs(x), 256)) * format_of(a).ulp


def _hyperbolic_error(x: Any, _: Any, a: Value) -> Any:
    return np.cosh(x) * (6 + 4 * abs(x)) * format_of(a).ulp


def _wave(phase: float) -> Function:
    def run(a: Value, precise: bool) -> Value:
        x = operand(a)
        ends, turns = np.sin(x + phase), (x + phase) / (2 * np.pi)
        trough, crest = (np.floor(turns[0] - at) < np.floor(turns[1] - at) for at in (0.75, 0.25))
        span = pair(np.where(trough, -1, ends.min(0)), np.where(crest, 1, ends.max(0)))
        slack = _angle_error(a) + abs(x) * format_of(a).ulp * (a.data.itemsize == 2)
        far = (abs(x).max(0) > _LARGEST_ANGLE) & np.isfinite(x).all(0)
        return _finish(a, np.where(far | is_unbounded(x), ANYTHING, span), slack, precise)

    return run


_sine, _cosine = _wave(0.0), _wave(np.pi / 2)


def _hyperbolic_cosine(a: Value, precise: bool) -> Value:
    x = operand(a)
    x = pair(np.maximum(np.maximum(x[0], -x[1]), 0), abs(x).max(0))
    return _finish(a, np.cosh(x), _hyperbolic_error(x, None, a), precise)


def _reciprocal_root(a: Value, precise: bool) -> Value:
    x = operand(a)[::-1]
    span = 1 / np.sqrt(x)
    # The sign of a zero that was computed is not known.
    if precise and a.doubt is not None:
        span = np.where((x == 0).any(0), ANYTHING, span)
    return _finish(a, span, abs(span) * 3 * format_of(a).ulp, precise)


FUNCTIONS: dict[str, Function] = {
    "Sin": _sine,
    "Cos": _cosine,
    "Tan": lambda a, precise: _tangent(_sine(a, precise), _cosine(a, precise), precise),
    "Asin": _monotonic(np.arcsin, lambda x, y, a: _angle_error(a)),
    "Acos": _monotonic(np.arccos, lambda x, y, a: _angle_error(a), falls=True),
    "Atan": _monotonic(np.arctan, lambda x, y, a: _angle_error(a)),
    "Hsin": _monotonic(np.sinh, _hyperbolic_error),
    "Hcos": _hyperbolic_cosine,
    "Htan": _monotonic(np.tanh, lambda x, y, a: _angle_error(a)),
    "Exp": _monotonic(np.exp2, _exponential_error),
    "Log": _monotonic(np.log2, lambda x, y, a: np.maximum(abs(y), 1) * 4 * format_of(a).ulp),
    "Sqrt": _monotonic(np.sqrt, _ulps(4.5)),
    "Rsqrt": _reciprocal_root,
}


def _tangent(sine: Value, cosine: Value, precise: bool) -> Value:
    is_nan = np.isnan(operand(sine)[0])
    return settle(np.where(is_nan, np.nan, divide(sine, cosine).doubt), 0.0, sine, precise)
