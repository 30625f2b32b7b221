"""Arithmetic and conversions."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shaderpipe_validate.reference import conversions, floats, integers
from shaderpipe_validate.reference.functions import FUNCTIONS
from shaderpipe_validate.reference.operations.table import Site, operation, pure
from shaderpipe_validate.reference.values import Value


def _register() -> None:
    for name, function in FUNCTIONS.items():
        pure(name, lambda site, a, function=function: function(a, site.keeps_nan))
    for name, direction in {"ne": np.rint, "ni": np.floor, "pi": np.ceil, "z": np.trunc}.items():
        pure(f"Round_{name}", lambda site, a, direction=direction: floats.rounded(direction, a, site.keeps_nan))
    for kind in ("NaN", "Inf", "Finite", "Normal"):
        pure(f"Is{kind}", lambda site, a, kind=kind: floats.classify(kind, a, site.keeps_nan))
    for name, real, whole in (("Min", np.fmin, np.minimum), ("Max", np.fmax, np.maximum)):
        pure(f"F{name}", lambda _, a, b, choose=real: floats.extreme(choose, a, b))
        pure(f"I{name}", lambda _, a, b, choose=whole: integers.extreme(choose, True, a, b))
        pure(f"U{name}", lambda _, a, b, choose=whole: integers.extreme(choose, False, a, b))
    for width in (16, 32, 64):
        for name in (f"BitcastI{width}toF{width}", f"BitcastF{width}toI{width}"):
            pure(name, lambda site, a: conversions.reinterpret(a, site.dtype))
    for name in ("IMad", "UMad"):
        pure(name, lambda _, a, b, c: integers.add(integers.multiply(a, b), c))
    pure("FAbs", lambda _, a: floats.absolute(a))
    pure("Saturate", lambda _, a: floats.saturate(a))
    pure("Frc", lambda site, a: floats.fraction(a, site.keeps_nan))
    pure("FMad", lambda site, a, b, c: floats.multiply_add(a, b, c, site.precise))
    pure("Fma", lambda _, a, b, c: floats.multiply_add(a, b, c))
    pure("UDiv", lambda _, a, b: (integers.divide(a, b), integers.remainder(a, b)))
    pure("UAddc", lambda _, a, b: (integers.add(a, b), integers.less(integers.add(a, b), a)))
    pure("USubb", lambda _, a, b: (integers.subtract(a, b), integers.less(a, b)))
    pure("MakeDouble", lambda _, low, high: conversions.as_float(conversions.join([low, high]), np.float64))
    pure("SplitDouble", lambda _, a: tuple(conversions.split(a, np.uint32)))
    pure("LegacyDoubleToFloat", lambda _, a: conversions.resize_float(a, np.float32))
    pure("LegacyDoubleToSInt32", lambda site, a: conversions.to_integer(a, np.uint32, True, site.exact))
    pure("LegacyDoubleToUInt32", lambda site, a: conversions.to_integer(a, np.uint32, False, site.exact))


_register()


@operation("IMul", "UMul")
def _wide_product(site: Site, _: Any, a: Value, b: Value) -> tuple[Value, ...]:
    """The high word comes first."""
    product = integers.multiply(*(integers.resize(x, np.uint64, is_signed=site.name == "IMul") for x in (a, b)))
    return tuple(conversions.split(product, np.uint32)[::-1])


@operation("Dot2", "Dot3", "Dot4")
def _dot(_: Site, __: Any, *operands: Value) -> Value:
    half = len(operands) // 2
    return functools.reduce(floats.add, map(floats.multiply, operands[:half], operands[half:]))


@operation("FDot")
def _vector_dot(site: Site, _: Any, a: tuple[Value, ...], b: tuple[Value, ...]) -> Any:
    return _dot(site, _, *a, *b)


@operation("VectorReduceAnd", "VectorReduceOr")
def _reduce(site: Site, _: Any, vector: tuple[Value, ...]) -> Value:
    return functools.reduce(integers.bit_and if site.name.endswith("And") else integers.bit_or, vector)


@operation("Dot2AddHalf")
def _dot_of_halves(site: Site, _: Any, sum: Value, *halves: Value) -> Value:
    return floats.add(sum, conversions.resize_float(_dot(site, _, *halves), np.float32))


@operation("LegacyF32ToF16", elementwise=True)
def _to_half(site: Site, _: Any, a: Value) -> Value:
    half = conversions.resize_float(a, np.float16, site.exact)
    bits = integers.resize(conversions.as_bits(half), np.uint32)
    # A NaN may have any payload.
    return integers.bit_or(bits, Value(bits.data * 0, np.isnan(half.data) * np.uint32(0xFFFF)))


@operation("LegacyF16ToF32", elementwise=True)
def _from_half(site: Site, _: Any, a: Value) -> Value:
    return conversions.resize_float(
        conversions.as_float(integers.resize(a, np.uint16), np.float16), np.float32, site.exact
    )
