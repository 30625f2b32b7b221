"""Special values under `precise` and `numerics = "exact"`, against the tables of the Direct3D 11.3 specification."""

import itertools
import math

import numpy as np
import pytest

import shaderpipe
from support.device import T, U, as_floats, draw, full_screen, run_compute, words
from support.lowering import FOLDER, translate
from support.tools import assert_valid, disassemble

pytestmark = pytest.mark.recent
NAN, INF = math.nan, math.inf
SPECIAL = [-INF, -2.0, -0.25, -0.0, 0.0, 0.25, 2.0, INF, NAN]


def compiled(name, numerics="exact"):
    settings = {"pipeline.verify": True, "dxil.numerics": numerics}
    result = shaderpipe.compile(FOLDER / f"special.{name}.dxil", settings=settings)
    assert_valid(result.data, "vulkan1.1")
    return result


def run(name, rows, dtype, columns, numerics="exact", **options):
    output = np.zeros((len(rows), columns), dtype)
    bound = {T: rows.tobytes(), U: output.tobytes() + bytes(4)}
    data = run_compute(compiled(name, numerics).data, bound, len(rows), **options)[U]
    return np.frombuffer(data[:-4], dtype).reshape(output.shape)


def pairs(values, dtype):
    with np.errstate(over="ignore"):
        return np.array([[value, 0] for value in values]).astype(dtype)


def assert_same(found, expected, tolerance=0):
    """NaN, infinity and the sign of a zero must be as expected. Other values may be off by `tolerance`."""
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(found[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize(
    ("build", "numerics", "dtype"), [("", "exact", "f4"), ("-precise", "fast", "f4"), ("-half", "exact", "f2")]
)
@np.errstate(all="ignore")
def test_functions_of_one_float(build, numerics, dtype):
    rows = pairs([*SPECIAL, -1e-40, 1e-40, -1e-7, 200.0, -200.0], dtype)
    a = rows[:, 0].astype(float)
    a = np.where(abs(a) < 2**-126, a * 0, a)
    below_one = np.nextafter(np.ones(1, dtype), np.zeros(1, dtype))
    functions = [np.cos, np.sin, np.tan, np.arccos, np.arcsin, np.arctan, np.cosh, np.sinh, np.tanh, np.exp2]
    functions += [lambda x: np.minimum(x - np.floor(x), below_one), np.log2, np.sqrt, lambda x: 1 / np.sqrt(x)]
    functions += [np.rint, np.floor, np.ceil, np.trunc]
    found = run(f"elementary{build}", rows, dtype, 18, numerics)
    assert_same(found, np.transpose([function(a) for function in functions]).astype(dtype), 2e-3)
    assert not (found[:, 10] >= 1).any()


@pytest.mark.parametrize(
    ("build", "numerics", "dtype"),
    [("", "exact", "f4"), ("-precise", "fast", "f4"), ("-half", "fast", "f2"), ("-double", "fast", "f8")],
)
@np.errstate(all="ignore")
def test_arithmetic(build, numerics, dtype):
    rows = np.array(list(itertools.product(SPECIAL, repeat=2)), dtype)
    a, b = rows.T
    expected = [a + b, a - b, a * b, a / b, a - a, a / a, a * b + a, abs(a), a == a, a != b, a < b, ~(a >= b)]
    # Without `precise`, DXC itself takes a - a for 0.
    columns = [at for at in range(12) if build or at not in (4, 5, 8, 11)]
    found = run(f"basic{build}", rows, dtype, 15, numerics)
    assert_same(found[:, columns], np.transpose(expected).astype(dtype)[:, columns])
    # Either zero may come of these.
    np.testing.assert_array_equal(found[:, 12:].T, [np.fmin(a, b), np.fmax(a, b), np.fmin(np.fmax(a, 0), 1)])


@pytest.mark.parametrize(("build", "dtype"), [("", "f4"), ("-half", "f2"), ("-double", "f8")])
def test_a_float_that_no_integer_holds(build, dtype):
    edges = [
        sign * (2.0**bits + step) for sign in (1, -1) for bits in (15, 16, 31, 32, 63, 64) for step in (-1, -0.5, 0)
    ]
    rows = pairs([*SPECIAL, -1.5, 1e30, -1e30, *edges], dtype)
    ranges = [(low * 2**bits // 2, 2**bits - 1 + low * 2**bits // 2) for bits in (16, 32, 64) for low in (-1, 0)]
    expected = [
        [0 if math.isnan(a) else int(min(max(a, low), high)) % 2**64 for low, high in ranges]
        for a in rows[:, 0].tolist()
    ]
    assert run(f"integers{build}", rows, "u8", 6).tolist() == expected


@np.errstate(all="ignore")
def half_toward_zero(values):
    nearest = values.astype("f2")
    return np.where(abs(nearest.astype(values.dtype)) > abs(values), np.nextafter(nearest, np.float16(0)), nearest)


HALVES = [*SPECIAL, 70000, -70000, 65519, 65520, 1e38, 1 + 2**-10 - 2**-23, -1.0009, 2**-14, 2**-14 - 2**-30, 2**-24]
HALVES += [2**-24 - 2**-40, -(2**-25), 3.9 * 2**-24, 1e-20, -1e-40]


def test_precise_reaches_a_conversion_that_dxc_leaves_unmarked():
    rows = pairs(HALVES, "f4")
    assert_same(run("round_trip", rows, "f4", 1, "fast")[:, 0], half_toward_zero(rows[:, 0]).astype("f4"))


def test_packed_halves():
    floats = np.float32([*HALVES, *np.random.default_rng(1).uniform(-1, 1, 200) * 2.0 ** np.arange(-30, 20, 0.25)])
    halves = np.resize(
        np.uint32([0, 0x8000, 1, 0x83FF, 0x400, 0x7BFF, 0x7C00, 0xFC00, 0x7C01, 0xABCD3C00]), len(floats)
    )
    found = run("packing", np.stack([floats.view("u4"), halves], 1), "u4", 2)
    assert found[:, 0].max() < 2**16
    assert_same(found[:, 0].astype("u2").view("f2"), half_toward_zero(floats))
    assert_same(found[:, 1].copy().view("f4"), halves.astype("u2").view("f2").astype("f4"))


@pytest.mark.parametrize(("build", "dtype"), [("", "f4"), ("-double", "f8")])
def test_narrowing_to_a_half(build, dtype):
    rows = pairs([*HALVES, 1 + 2**-10 - 2**-40, 1e300], dtype)
    assert_same(run(f"narrowing{build}", rows, "f2", 1)[:, 0], half_toward_zero(rows[:, 0]))


def test_signed_division():
    least = -(2**31)
    cases = {(7, 0): [-1, -1], (-7, 0): [1, 1], (least, -1): [least, 0], (-7, 2): [-3, -1], (7, -2): [-3, 1]}
    assert run("division", np.int32(list(cases)), "i4", 2).tolist() == list(cases.values())


@pytest.mark.parametrize("build", ["", "-unoptimized"])
def test_outside_an_array_a_load_gives_zero_and_a_store_does_nothing(build):
    found = run(f"arrays{build}", np.int32([[2, 1], [4, 1], [-1, 1], [2**30, 1]]), "u4", 5)
    assert found.tolist() == [[12, 100, 201, 200, 40 + 97 + 198], *[[0, 0, 0, 0, 40]] * 3]


@pytest.mark.parametrize("numerics", ["fast", "exact"])
def test_dead_iterations_may_index_past_an_array(numerics):
    assert run("unrolled", np.uint32([[16, 1], [32, 5]]), "u4", 1, numerics).tolist() == [[120], [116]]


def test_depth_is_clamped():
    bound = {T: words(-1.0, 0.25, 2.0, NAN)}
    outcome = draw([full_screen(), compiled("depth").data], bound, size=(4, 1), targets=(), depth="always")
    assert as_floats(outcome.depth) == [0, 0.25, 1, 0]
    assert "NClamp" in disassemble(compiled("depth").data)


def test_a_point_is_one_pixel():
    outcome = draw(
        [compiled("corner").data], size=(2, 2), vertices=1, topology="point_list", targets=(), depth="always"
    )
    assert as_floats(outcome.depth) == [0.5, 1, 1, 1]
    assert "PointSize" in disassemble(compiled("corner").data)


def test_coverage_by_sample_cannot_be_kept():
    assert "only the running sample's bit" in compiled("coverage", "fast").warnings[0]
    assert not translate("graphics.covered").warnings
    with pytest.raises(shaderpipe.InputError, match="SV_Coverage in a shader that runs for each sample"):
        compiled("coverage")


def test_only_precise_and_exact_ask_more_of_the_device():
    assert compiled("elementary", "fast").reflection["capabilities"] == ["Shader"]
    assert compiled("basic-precise", "fast").reflection["features"] == []
    assert compiled("basic").reflection["features"] == ["robustBufferAccess", "robustBufferAccess2"]


def test_wgpu_runs_a_precise_shader():
    assert run("basic-precise", np.float32([[3, 2]]), "f4", 15, "fast", executor="wgpu")[0, :4].tolist() == [
        5,
        1,
        6,
        1.5,
    ]
