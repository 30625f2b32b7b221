"""A value in doubt must take in the result for every number that it stands for."""

import numpy as np
import pytest

from shaderpipe_validate.reference import conversions, floats, integers
from shaderpipe_validate.reference.functions import FUNCTIONS
from shaderpipe_validate.reference.values import Value, bounds, constant, unknown_bits

COUNT = 4000
ON_INTEGERS = {
    **{name: getattr(integers, name) for name in ("add", "subtract", "multiply", "divide", "remainder")},
    **{name: getattr(integers, name) for name in ("shift_left", "shift_right_signed", "bit_and", "bit_or", "bit_xor")},
    **{name: integers.comparison(name) for name in ("ne", "ule", "sgt")},
    "min": lambda a, b: integers.extreme(np.minimum, True, a, b),
    "as half": lambda a, _: conversions.as_float(a, np.float16),
    "to float": lambda a, _: conversions.to_float(a, np.float32, True),
}
ON_FLOATS = {
    **{name: getattr(floats, name) for name in ("add", "subtract", "multiply", "divide")},
    **{name: floats.comparison(name, False) for name in ("olt", "une", "oge")},
    **{name: lambda a, _, name=name: FUNCTIONS[name](a, False) for name in FUNCTIONS},
    "fraction": lambda a, _: floats.fraction(a),
    "absolute": lambda a, _: floats.absolute(a),
    "bits": lambda a, _: conversions.as_bits(a),
    "half": lambda a, _: conversions.resize_float(a, np.float16),
    "integer": lambda a, _: conversions.to_integer(a, np.uint32, True, False),
}


def assert_takes_in(function, operands, members):
    with np.errstate(all="ignore"):
        wide, narrow = function(*operands), function(*map(Value, members))
        if wide.is_float:
            low, high = bounds(wide)
            middle, is_open = bounds(narrow).mean(0), floats.is_unbounded(bounds(wide)) | np.isnan(low)
            within = (low <= middle) & (middle <= high) | is_open
        else:
            is_open = unknown_bits(wide) == ~np.zeros(1, wide.data.dtype)
            within = ((wide.data ^ narrow.data) | unknown_bits(narrow)) & ~unknown_bits(wide) == 0
    assert within.all()
    assert is_open.mean() < 0.8


@pytest.mark.parametrize("name", ON_INTEGERS)
def test_unknown_bits(name):
    random = np.random.default_rng(1)

    def draw():
        return random.integers(0, 1 << 16, COUNT, np.uint16) >> random.integers(0, 16, COUNT, np.uint16)

    operands = [Value(draw(), draw() & draw() * (random.random(COUNT) < 0.6)) for _ in range(2)]
    assert_takes_in(ON_INTEGERS[name], operands, [each.data ^ each.doubt & ~draw() for each in operands])


@pytest.mark.parametrize("name", ON_FLOATS)
def test_spans(name):
    random = np.random.default_rng(2)
    middles = random.normal(size=(2, COUNT)) * 10 ** random.uniform(-2, 1.5, (2, COUNT))
    points = np.sort(middles + random.normal(size=(3, 2, COUNT)) * 10 ** random.uniform(-6, 0.5, COUNT), 0).astype("f4")
    operands = [Value(points[0, at], points[::2, at].astype(float)) for at in range(2)]
    assert_takes_in(ON_FLOATS[name], operands, points[1])


@pytest.mark.parametrize("t", [0.001, 0.013, 0.3, 7.7])
def test_a_blend_of_equal_ends_may_be_computed_either_way(t):
    one, weight = constant(1, "f4"), constant(t, "f4")
    low, high = floats.multiply_add(floats.subtract(one, one), weight, one).doubt
    assert 1 - 1e-5 < low <= 1 - 2.0**-24 < high < 1 + 1e-5
