"""The interpreter of DXIL, with no translator and no device: what it allows, and what it does not."""

import numpy as np
import pytest

from shaderpipe.device import Buffer
from shaderpipe_validate.reference.model import Dispatch, Register, StepLimitError, UnboundError
from support.reference import NUMBERS, RESULTS, allows, assert_floats, certain, load, run

ALL = 0xFFFFFFFF
WORDS = [1, 2, 3, 6, 7, 9, 27, 97]


@pytest.mark.parametrize("name", ["branches", "branches-unoptimized"])
def test_lanes_leave_a_loop_at_different_times(name):
    def collatz(thread, n):
        steps = seen = 0
        while n != 1:
            seen, steps, n = seen + (n & 3 == thread & 3), steps + n % 2, 3 * n + 1 if n % 2 else n // 2
        return steps * 1000 + seen

    assert certain(run(name, WORDS).resources[RESULTS]) == [collatz(*each) for each in enumerate(WORDS)]


def test_coverage_leaves_out_the_blocks_that_no_lane_ran():
    assert run("branches", [1] * 8).reached < run("branches", WORDS).reached == load("branches").blocks


def test_integers():
    found = certain(run("integers", [-100 & ALL, 35, 0]).resources[RESULTS])
    signed = [0x1FFFFFF3, -13, -1, -1, -2, -30, 5, 6, -1, 0xC4000000, 28, -100, 35, -3499, 34]
    assert found == [each & ALL for each in signed]


def test_a_product_may_be_fused_unless_it_is_precise():
    a = 1 + 2.0**-12
    fused, unfused = 2.0**-11 + 2.0**-24, 2.0**-11
    fast, precise = (run(name, reals=[a, a, -1]).resources[NUMBERS] for name in ("cancelling", "cancelling-precise"))
    assert [allows(fast, 0, each) for each in (fused, unfused, unfused + 2.0**-20)] == [True, True, False]
    assert [allows(precise, 0, each) for each in (fused, unfused)] == [False, True]


def test_tolerance_follows_the_value():
    assert_floats(run("cancelling", reals=[3e-10, 0.1, 1e-11]).resources[NUMBERS], [4e-11], within=4e-17)


def test_a_float_that_only_moves_bits_is_exact():
    words = [0, 1, 0, ALL, 0, 0x3F800001, 0, 0x7F800000]
    expected = run("moving", words, [0.7] * 8).resources[NUMBERS]
    assert certain(expected) == [None, 1, None, ALL, None, 0x3F800001, None, 0x7F800000]
    assert not allows(expected, 1, 0)
    assert not allows(expected, 3, ALL - 1)


def test_each_packed_half_has_its_own_rounding():
    reals = [1 + 0.75 * 2.0**-10, 2.0]
    fast, exact = (run("halves", reals=reals, exact=each).resources[RESULTS] for each in (False, True))
    choices = (0x40003C00, 0x40003C01, 0x40003C02, 0x40013C00)
    assert [allows(fast, 0, each) for each in choices] == [True, True, False, False]
    assert certain(exact) == [0x40003C00]


def test_min_precision_runs_at_either_width():
    expected = run("minimum", reals=[0.3, 0.7]).resources[NUMBERS]
    assert allows(expected, 0, float(np.float16(0.3) * np.float16(0.7)))
    assert_floats(expected, [0.21], within=1e-3)


def test_a_conversion_out_of_range_is_open_unless_numerics_are_exact():
    reals = [0.9, -0.9, 7.5, 4e9, -1, 5e9, np.nan, np.inf]
    assert certain(run("converting", reals=reals).resources[RESULTS]) == [0, 0, 7, 4 * 10**9, *[None] * 4]
    assert certain(run("converting", reals=reals, exact=True).resources[RESULTS])[4:] == [0, ALL, 0, ALL]


def test_a_branch_in_doubt_goes_both_ways_and_ends_where_they_meet():
    result = run("doubting", reals=[3, 1, 5, 5, 5, 5, 5, 5])
    words, numbers = result.resources[RESULTS], result.resources[NUMBERS]
    assert certain(words) == [None, 4, *range(8)]
    assert [allows(words, 0, each) for each in (0, 4, 1)] == [True, True, False]
    assert [allows(numbers, 0, each) for each in (2.0, 3.0, 4.0)] == [True, True, False]
    assert not allows(numbers, 1, 2.0)


def test_a_race_masks_only_the_words_that_it_reaches():
    result = run("racing", WORDS)
    assert certain(result.resources[RESULTS]) == [*WORDS[:4], *[None] * 4]
    assert result.reasons == ["a race on a groupshared variable"]
    fenced = run("racing-fenced", WORDS)
    assert (certain(fenced.resources[RESULTS]), fenced.races) == (WORDS[:4] + WORDS[:3:-1], {})


def test_a_read_races_with_a_later_write():
    result = run("overwriting")
    assert certain(result.resources[RESULTS]) == [*range(100, 108), None, None, *range(2, 8)]
    assert result.races == {RESULTS: (4, 0, 1)}


def test_appended_records_are_a_set():
    more = {Register("u", 2): Buffer(bytes(128)), Register("counter", 2): Buffer(b"\1\0\0\0")}
    result = run("appending", WORDS, more=more)
    records = [(thread, word) for thread, word in enumerate(WORDS) if word & 1]

    def is_allowed(rows):
        words = np.ravel([(0, 0), *rows, *[(0, 0)] * (15 - len(rows))])
        return not result.resources[Register("u", 2)].disagrees(words).any()

    assert is_allowed(records[::-1])
    assert not is_allowed([records[1], *records[1:]])
    assert not is_allowed([(0, 3), (2, 1), *records[2:]])
    assert not is_allowed([(0, 0), *records])
    assert certain(result.resources[Register("counter", 2)]) == [7]
    assert certain(result.resources[RESULTS]) == list(range(8))


def test_only_atomics_that_commute_have_one_result():
    found = certain(run("tallying", WORDS).resources[RESULTS])
    assert found == [sum(WORDS), 97, None, *(each | 1 for each in range(8, 16)), *range(8, 16)]


def test_a_quads_vote_is_open_unless_all_four_lanes_run():
    result = run("voting", [0, 0, 1, 0, 1, 0, 0, 0], wave_size=8)
    assert certain(result.resources[RESULTS]) == [1] * 4 + [None] * 3


def test_waves_have_the_devices_size():
    assert certain(run("waves", wave_size=4).resources[RESULTS]) == [0, 401, 1, 401, 0, 1205, 9, 1205]
    assert certain(run("waves", wave_size=32).resources[RESULTS]) == [0, 1601, 1, 1601, 6, 1601, 15, 1601]
    assert certain(run("waves").resources[RESULTS]) == [None] * 8


def test_steps_are_bounded():
    with pytest.raises(StepLimitError, match="did not end"):
        run("endless", WORDS, steps=500)


def test_each_lane_has_its_own_descriptor():
    heap = {Register("heap", at): Buffer(np.arange(100 * at, 100 * at + 8, dtype="<u4").tobytes()) for at in (1, 2)}
    found = certain(run("heap", [1, 2] * 4, more=heap).resources[RESULTS])
    assert found == [100, 201, 102, 203, 104, 205, 106, 207]
    with pytest.raises(UnboundError, match="heap 3"):
        run("heap", [1, 3] * 4, more=heap)


def test_an_index_outside_an_array_is_a_hazard():
    result = run("straying", WORDS)
    assert certain(result.resources[RESULTS]) == [*WORDS[:5], None, None, None]
    assert result.hazards == ["an index outside a groupshared array"]
    assert certain(run("straying", WORDS, exact=True).resources[RESULTS])[5:] == [0, 0, 0]


def test_groups_run_in_batches():
    threads = 8 * 2100
    more = {RESULTS: Buffer(bytes(4 * threads))}
    result = run("converting", reals=np.arange(threads), launch=Dispatch((threads // 8, 1, 1)), more=more)
    assert certain(result.resources[RESULTS]) == list(range(threads))


def test_an_index_past_a_member_is_open_unless_numerics_are_exact():
    more = {Register("b", 0): Buffer(np.arange(12, dtype="<u4").tobytes(), "uniform")}
    assert certain(run("overrunning", more=more).resources[RESULTS])[:3] == [0, 4, None]
    assert certain(run("overrunning", more=more, exact=True).resources[RESULTS])[:3] == [0, 4, 8]


def test_lanes_need_not_meet_on_a_side_exit_of_a_loop():
    assert certain(run("leaving", [5], wave_size=8).resources[RESULTS])[:8] == [None] * 4 + [8] * 4
