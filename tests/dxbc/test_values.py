"""Known values, from the Direct3D 11.3 specification or worked out here."""

import math

import numpy as np
import pytest

from shaderpipe.device import Buffer
from shaderpipe_dxil.dxbc import tokens
from support.device import B, T, U, as_floats, as_uints, run_compute, words
from support.dxbc import NONZERO, SATURATE, compute, into, label, literal, op, operand, r, translate

ONES = 0xFFFF_FFFF
EXACT = {"dxil.numerics": "exact"}
COUNTERS = 512


def evaluate(name, rows, columns, dtype=np.uint32, **settings):
    bound = {T: b"".join(words(*row) for row in rows), U: np.zeros((len(rows), columns), dtype).tobytes()}
    found = run_compute(translate(f"compute.{name}", **settings).data, bound, len(rows))[U]
    return np.frombuffer(found, dtype).reshape(len(rows), columns).tolist()


def bits(*values):
    return as_uints(words(*values))


def test_integers():
    def expected(x, y, z):
        signed_x, signed_y = (value - (value >> 31 << 32) for value in (x, y))
        return bits(
            *(x << y % 32, x >> y % 32, signed_x >> y % 32, x * y + z),
            *(x // y if y else ONES, x % y if y else ONES, abs(signed_x), -x - y),
            *(x.bit_length() - 1, (x & -x).bit_length() - 1, x.bit_count(), int(f"{x:032b}"[::-1], 2)),
            *(x >> 3 & 31, x & ~0xF0 | (y & 15) << 4, x * 4 + 1, min(signed_x, signed_y)),
        )

    rows = [(1000, 7, 3), (0x8000_0123, 33, 9), (77, 0, 1), (0, ONES, 2)]
    assert evaluate("integers", [(*row, 0) for row in rows], 16) == [expected(*row) for row in rows]


def test_floats():
    rows = [(0.25, 2.0, 1.5, -4.0), (math.nan, 2.0, -2.0, 1.0), (-7.9, -7.9, 0.0, 0.0), (5e9, 1.0, 1.0, 1.0)]
    assert evaluate("floats", rows, 12, **EXACT) == [
        bits(1, 0, 0, 1, 0, 0, 0, 0x3E00, 0.25, 2.0, -2.5, 1.5),
        bits(0, 0, 0, 1, 0, 0, 1, 0xC000, 0.0, 2.0, -3.0, 0.0),
        bits(0, 1, 1, 0, -7, 0, 0, 0, 0.0, -7.9, 0.0, 0.0),
        bits(0, 1, 0, 1, 0x7FFF_FFFF, ONES, 0, 0x3C00, 1.0, 5e9, 0.0, 0.0),
    ]


def test_moves_keep_every_bit():
    rows = [(5, 1, 1.0, 0), (0x7F80_0001, 1, 1.0, 0), (5, 0, 1.5, 1)]
    assert evaluate("moved", rows, 3) == [[5] * 3, [0x7F80_0001] * 3, bits(3.0, 2.5, 1.5)]


def test_doubles():
    rows = [np.array(pair).view(np.uint32).tolist() for pair in ([0.1, 4.0], [-9.0, -16.0])]
    assert evaluate("doubles", rows, 4, np.float64) == [
        pytest.approx([0.3, -4, 0.15, 0.5], rel=1e-15),
        [9, -48, 0, 9],
    ]


def test_indexable_temporaries_and_immediate_constants():
    assert evaluate("arrays", [(1, 1, 3, 4), (0, 3, 3, 4)], 4) == [[100, 200, 5, 40], [4, 4, 9, 80]]


def test_exact_numerics_guard_an_index():
    assert evaluate("arrays", [(9, 1, 3, 4), (0, 4, 3, 4)], 4, **EXACT) == [[4, 3, 5, 40], [0, 0, 0, 0]]


def test_loops_switches_and_subroutines():
    def expected(count, skipped, most, last):
        total, seen = 0, False
        for i in range(count):
            if i == skipped:
                continue
            total += (10, sum(range(i)), 10, 0)[i % 4]
            seen ^= i % 4 == 3
            if total > most:
                break
            if i == last:
                return 999
        return total + 1000 * seen

    rows = [(0, 9, 9, 9), (6, 9, 99, 9), (10, 3, 999, 99), (10, 0, 25, 99), (10, 99, 999, 4)]
    assert evaluate("flow", rows, 1) == [[expected(*row)] for row in rows]


def test_groupshared_memory_atomics_and_counters():
    found = run_compute(translate("compute.together").data, {U: bytes(84), U + 1: bytes(20), COUNTERS + 1: bytes(4)})
    assert found[U] == words(4, 2, -2, 3, 7, 4, -2, 20, 10, 2, -2, 1, 1, 4, -2, 0, 1, 2, 3, 4, 3)
    assert (found[U + 1], found[COUNTERS + 1]) == (words(7, 7, 7, 7, 0), words(4))


def test_a_computed_address_finds_its_member():
    scene = words(*map(float, range(8)), *range(100, 108), *map(float, range(200, 216)))
    scene += words(*range(300, 324), *map(float, range(400, 407)), 1) + np.float64(2.5).tobytes() + bytes(8)
    elements = [words(0.5, 1.5, 1, 77, 2.5, 3.5), words(4.5, 5.5, 2, 88, 6.5, 7.5)]
    found = run_compute(
        translate("members.indexed").data, {B: scene, T: b"".join(elements), U: bytes(64), U + 1: bytes(48)}
    )
    assert as_floats(found[U]) == [101, 202, 308, 7, 1, 402, 1, 2.5, 105, 206, 316, 3, 77, 406, 1, 2.5]
    assert found[U + 1] == elements[1] + elements[0]


@pytest.mark.parametrize(
    ("first", "later", "choice", "expected"),
    [
        ("scales[0]", ["Negate", "scales[1]"], 1, [5, 21]),
        ("lookup", ["Negate", "scales[1]"], 0, [11, -3]),
        ("Negate", ["scales[0]", "lookup"], 1, [-1, 13]),
    ],
)
def test_class_linkage(first, later, choice, expected):
    result = translate("classes.linked", **{"dxil.interfaces": {"first": [first], "later": later}})
    bound = {B: words(choice, *[0] * 7, 5.0, *[0] * 7, 7.0, 0, 0, 0), U: bytes(8)}
    bound[T] = Buffer(words(10.0, 11.0, 12.0, 13.0), "uniform_texel", "r32_sfloat")
    used = {each.binding: bound[each.binding] for each in result.reflection.resources}
    assert as_floats(run_compute(result.data, used)[U]) == expected


@pytest.mark.recent
def test_register_spaces_and_ranges():
    bound = {(2, B + 1): [words(1, 2, 0, 0), words(3, 400, 0, 0)], (1, T + 3): [words(5, 6), words(7, 8)], U: bytes(8)}
    assert run_compute(translate("spaces.ranges").data, bound)[U] == words(405, 407)


NULL = operand(tokens.NULL)
X, Y, Z = r(0, "x"), r(0, "y"), r(0, "z")


def negated(source):
    return [source[0] | 1 << 31, 1 | tokens.NEGATED << 6, *source[1:]]


@pytest.mark.parametrize(
    ("statements", "given", "expected"),
    [
        ([op("uaddc", into(1), into(1, "y"), X, Y), op("usubb", into(1, "z"), into(1, "w"), Y, X)],
         [-1, 2], [1, 1, 3, 1]),
        ([op("umul", into(1), into(1, "y"), X, Y), op("imul", into(1, "z"), NULL, X, Y)], [-1, 4], [3, -4, -1, 0]),
        # Each source is read before a destination is written.
        ([op("udiv", into(0), into(0, "y"), X, Y), op("mov", into(1, "xy"), r(0, "xy"))], [17, 5], [3, 2, 0, 0]),
        ([op("swapc", into(1, "xy"), into(1, "zw"), r(0, "xw"), Y, Z)], [1, 8, 9], [9, 8, 8, 9]),
        ([op("ishl", into(1), X, literal(33)), op("udiv", into(1, "y"), NULL, X, literal(0))], [3], [6, -1, 0, 0]),
        ([op("ishr", into(1), literal(-8), literal(34)), op("ineg", into(1, "y"), negated(X))], [3], [-2, 3, 0, 0]),
        ([op("firstbit_shi", into(1), X), op("ibfe", into(1, "y"), literal(4), literal(30), X)], [-9], [28, -1, 0, 0]),
        ([op("bfi", into(1), literal(30), literal(2), X, literal(-1)), op("bfi", into(1, "y"), literal(0), Y, X, Z)],
         [4, 1, 6], [19, 6, 0, 0]),
        # -0 is true, and a modifier makes a move a float's.
        ([op("movc", into(1), X, Y, Z), op("movc", into(1, "y"), X, negated(Y), Z, flags=SATURATE)],
         [-0.0, -3.0, 9], [-3.0, 1.0, 0, 0]),
        # A comparison's result is also a number.
        ([op("ult", into(2), X, Y), op("iadd", into(1), r(2), Z), op("and", into(1, "y"), r(2), Z),
          op("or", into(1, "z"), r(2), Z), op("ieq", into(1, "w"), r(2), literal(1))], [1, 2, 7], [6, 7, -1, 0]),
        # A case falls into the next, and the default may come first.
        ([op("switch", X), op("default"), op("mov", into(1), Y), op("case", literal(5)), op("mov", into(1, "y"), Y),
          op("break"), op("case", literal(6)), op("mov", into(1, "z"), Y), op("endswitch")], [4, 8], [8, 8, 0, 0]),
    ],
)  # fmt: skip
def test_what_fxc_seldom_writes(statements, given, expected):
    assert run_compute(translate(compute(*statements)).data, {U: words(*given).ljust(16, b"\0")})[U] == words(*expected)


def test_a_subroutine_returns_from_a_loop_with_its_registers():
    counting = [op("label", label(7)), op("loop"), op("iadd", into(1), r(1), literal(3)), op("uge", into(2), r(1), X)]
    counting += [op("retc", r(2), flags=NONZERO), op("endloop"), op("ret")]
    calls = [op("call", label(7)), op("callc", Y, label(7), flags=NONZERO), op("callc", Y, label(7))]
    module = translate(compute(*calls, subroutines=counting)).data
    assert run_compute(module, {U: words(10, 1, 0, 0)})[U] == words(15, 0, 0, 0)
