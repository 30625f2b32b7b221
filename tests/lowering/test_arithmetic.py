"""Arithmetic, run on a device and compared with what Direct3D defines."""

import math

import numpy as np
import pytest

from support.lowering import evaluate, spirv, translate
from support.tools import disassemble

NAN, INF = math.nan, math.inf


def signed(value, width=32):
    return (value + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


@pytest.mark.parametrize("build", ["", "-unoptimized", "-debug", "-stripped"])
def test_float_functions(build):
    rows = np.float32([[2.5, 4, 0.5, 3], [-3.5, 0.75, -0.25, 1], [-1.25, 9, 0.9, -2]])
    a, b, c, d = rows.astype(float).T
    expected = [
        *(abs(a), np.cos(a), np.sin(a), np.tan(c), np.arccos(c), np.arcsin(c), np.arctan(a), np.cosh(c), np.sinh(c)),
        *(np.tanh(c), 2**a, a % 1, np.log2(b), b**0.5, b**-0.5, np.rint(a), np.floor(a), np.ceil(a), np.trunc(a)),
        *(a * b + c, a / b, np.fmod(a, b), -a, a * c + b * d, a * b + b * c + c * d, 2 * (a * d + b * c)),
    ]
    found = evaluate(f"arithmetic.functions{build}", rows, "f4", 26)
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-3)


def test_nan_and_infinity():
    rows = np.float32([[NAN, 2, 0, 0], [2, NAN, 0, 0], [INF, 2, 0, 0], [-0.5, -0.5, 0, 0]])
    assert evaluate("arithmetic.specials", rows, "f4", 10).tolist() == [
        [2, 2, 0, 1, 0, 0, 0, 0, 0, 1],
        [2, 2, 1, 0, 0, 1, 0, 0, 0, 1],
        [2, INF, 1, 0, 1, 0, 0, 1, 0, 1],
        [-0.5, -0.5, 0, 0, 0, 1, 0, 1, 1, 0],
    ]


def test_precise_is_neither_reordered_nor_fused():
    # Reordered, the first would be 1. Fused, the others would be 2 ** -24.
    rows = np.float32([[2**24, 1, 1 + 2**-12, -(1 + 2**-11)]])
    assert evaluate("arithmetic.exact", rows, "f4", 3).tolist() == [[0, 0, 0]]
    assert "NoContraction" in disassemble(spirv("arithmetic.exact"))


def integer_results(a, b, c, width):
    sa, sb, sc = (signed(value, width) for value in (a, b, c))
    quotient = abs(sa) // abs(sc) * (1 if (sa < 0) == (sc < 0) else -1)
    shift = b % width
    # The scans give 32 bits, whatever they scan.
    none = 2**32 - 1
    results = [
        *(a + b, a - b, a * b, a // b if b else -1, a % b if b else -1, quotient, sa - quotient * sc),
        *(a << shift, a >> shift, sa >> shift, min(a, b), max(a, b), min(sa, sb), max(sa, sb), a * b + c, a < b),
        *(sa < sb, a.bit_count(), (a & -a).bit_length() - 1 if a else none, a.bit_length() - 1 if a else none),
        int(f"{a:0{width}b}"[::-1], 2),
    ]
    return [value % 2**width for value in results]


@pytest.mark.parametrize("width", [16, 32, 64])
def test_integers(width):
    top = 2**width
    rows = [[100, 7, 9], [top - 100, 3, 7], [100, top - 3, top - 7], [0, 0, 1], [top // 4, width + 1, 3], [6, 0, 5]]
    found = evaluate(
        f"arithmetic.integers{width}", np.array([[*row, 0] for row in rows], f"u{width // 8}"), f"u{width // 8}", 21
    )
    assert found.tolist() == [integer_results(*row, width) for row in rows]


def test_doubles():
    a, b, c = -(3 + 2**-40), 0.5, 2**-45
    high = int(np.float64(a).view("u8")) >> 32
    found = evaluate("arithmetic.doubles", np.float64([[a, b, c, 0]]), "f8", 10)
    assert found.tolist() == [[a + b, a / b, a * b + c, a, -a, 0, -3, -3, high, -a]]


def test_halves():
    found = evaluate("arithmetic.halves", np.float16([[1.5, 2048, 2, 0.25]]), "f4", 6)
    assert found.tolist() == [[2050, 3072, 2048, 1, 0x3E00, 515.5]]


def test_minimum_precision_needs_no_16_bit_types():
    found = evaluate("arithmetic.minimum", np.int32([[-9, 4, 20000, 6]]), "i4", 7)
    assert found.tolist() == [[-5, 1, -5, -9, 60000, -9, 9]]
    assert translate("arithmetic.minimum").reflection["capabilities"] == ["Shader"]


def test_conversions():
    def bits(value):
        return int(np.float32(value).view("u4"))

    rows = np.uint32([[2**32 - 256, bits(-2.75), 0xC0003E00, 0], [2**32 - 1, bits(7.5), 0, 0]])
    assert evaluate("arithmetic.conversions", rows, "u4", 8).tolist() == [
        [bits(2**32 - 256), bits(-256), 2**32 - 2, 2, 0xC180, bits(1.5), bits(-2), 7],
        [bits(2**32), bits(-1), 7, 7, 0x4780, 0, 0, 2**32 - 1],
    ]


@pytest.mark.parametrize("name", ["arithmetic.round_trip", "arithmetic.cast_trip"])
def test_a_round_trip_through_16_bits_rounds(name):
    assert evaluate(name, np.float32([[1 + 2**-13, 0, 0, 0]]), "f4", 1).tolist() == [[1]]
    assert "OpBitFieldUExtract" in disassemble(spirv(name)), "NVIDIA's driver sees through anything less"


def test_packed_bytes():
    a, b, c, d = 0x80FF0003, 0x02037F05, 100, 2**32 - 200
    first, second = list(a.to_bytes(4, "little")), list(b.to_bytes(4, "little") + c.to_bytes(4, "little"))
    expected = [
        c + sum(x * y for x, y in zip(first, second, strict=False)),
        c + sum(signed(x, 8) * signed(y, 8) for x, y in zip(first, second, strict=False)),
        *first,
        *(signed(x, 8) for x in first),
        *(0x38640503, 0x0064FF00, 0x80647F80),
        *(d + sum(abs(x - y) for x, y in zip(first, second[at:], strict=False) if x) for at in range(4)),
    ]
    # msad4 may wrap or saturate, so its sums start low enough to do neither.
    found = evaluate("arithmetic.packed", np.uint32([[a, b, c, d], [a, b, c, 1]]), "u4", 17)
    assert found[0, :13].tolist() == [value % 2**32 for value in expected[:13]]
    assert found[1, 13:].tolist() == [value - d + 1 for value in expected[13:]]


def test_carry():
    rows = np.uint32([[2**32 - 1, 1, 2, 3], [1, 2, 3, 4]])
    assert evaluate("arithmetic.carry", rows, "u4", 2).tolist() == [[1, 5], [4, 6]]


@pytest.mark.parametrize(
    ("flag", "modes"), [("preserve", ["DenormPreserve"]), ("ftz", ["DenormFlushToZero"]), ("any", [])]
)
def test_denormal_mode(flag, modes):
    lines = [line.split() for line in disassemble(spirv(f"arithmetic.denormals-{flag}")).split("\n")]
    assert [line[2] for line in lines if line[:1] == ["OpExecutionMode"] and line[2] != "LocalSize"] == modes
