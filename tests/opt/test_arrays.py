"""Which local arrays are split, and which loops are marked. test_shaders.py runs the same fixtures."""

import re

import pytest

import shaderpipe
from support.tools import FIXTURES, assert_valid, disassemble


def listing(name, **options):
    spirv = shaderpipe.compile(FIXTURES / "opt" / f"arrays.{name}.dxil", **options).data
    assert_valid(spirv)
    return disassemble(spirv)


def local_lengths(name, **options):
    return [int(n) for n in re.findall(r"OpVariable %_ptr_Function__arr_uint_uint_(\d+)", listing(name, **options))]


@pytest.mark.parametrize(("name", "lengths"), [("vectors", [3] * 4), ("wrapping", [3] * 4), ("straddling", [8])])
def test_an_array_is_split_if_each_index_keeps_to_one_component(name, lengths):
    assert local_lengths(name) == lengths


def test_an_array_whose_indices_are_guarded_stays_whole():
    assert local_lengths("wrapping", settings={"dxil.numerics": "exact"}) == [12]


@pytest.mark.parametrize(
    ("name", "controls"), [("counted", ["Unroll"]), ("kept", ["None", "DontUnroll", "None", "None"])]
)
def test_only_a_short_counted_loop_through_an_array_is_marked(name, controls):
    assert re.findall(r"OpLoopMerge \S+ \S+ (\w+)", listing(name)) == controls
