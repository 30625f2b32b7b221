"""Buffers, variables and atomics, run on a device."""

import struct

import pytest

import shaderpipe
from shaderpipe.device import Buffer
from support.device import B, T, U, as_uints, run_compute, words
from support.lowering import FOLDER, spirv, translate
from support.tools import assert_valid, disassemble

COUNTER, BUFFER_HEAP = 512, 646


@pytest.mark.parametrize("build", ["", "-handles", "-stripped"])
def test_constant_buffer(build):
    # Each word holds its own index: as a float, or as an integer where one of those is read.
    data = words(*(index if index in (3, 30, 35, 43, 46) else float(index) for index in range(48)))
    found = as_uints(run_compute(spirv(f"buffers.constants{build}"), {B: data, U: bytes(64)})[U])
    assert found == [0, 3, 5, 18, 29, 1, 35, 46, 0, 3, 9, 18, 29, 1, 43, 46]


def test_16_and_64_bit_members():
    constants = struct.pack("<3HeQd8x", 1, 2, 3, 1.5, 2**40, 7.5)
    old = struct.pack("<HeIQ", 10, 0.25, 100, 2**33 + 1)
    found = run_compute(spirv("buffers.widths"), {B + 1: constants, U + 1: old + bytes(16)})[U + 1]
    assert found == old + struct.pack("<HeIQ", 13, 1.75, 107, 2**40 + 2**33 + 1)


@pytest.mark.parametrize("build", ["", "-raw"])
def test_structured_buffers(build):
    bound = {
        T: words(1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 1, -7, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 4, -17),
        T + 1: words(*range(100, 110)),
        T + 2: words(0.5, 0.25, 0.125, 10.0, 20.0, 30.0),
        U: bytes(8),
        U + 1: words(*[9] * 16),
    }
    found = run_compute(spirv(f"buffers.structured{build}"), bound)
    assert found[U + 1] == words(11.5, 12.25, 13.125, 9, 16.0, 15.0, 9, 87, 11.0, 22.0, 33.0, 9, 6.0, 5.0, 9, 99)
    assert as_uints(found[U]) == [232, 232]


def test_raw_buffers():
    bound = {T: words(1, 2, 3, 4, 5), T + 1: words(*range(10, 18)), U: bytes(8), U + 1: bytes(64)}
    found = run_compute(spirv("buffers.bytes"), bound)
    assert as_uints(found[U + 1]) == [0, 2, 3, 4, 13, 12, 11, 10, 0, 3, 4, 5, 17, 16, 15, 14]
    assert as_uints(found[U]) == [20, 20]


@pytest.mark.recent
def test_typed_buffers():
    bound = {
        T: Buffer(words(1.0, 2.0, 3.0, 4.0, 5.0, 6.0), "uniform_texel", "r32g32_sfloat"),
        T + 1: Buffer(words(10, 0, 0, 0, 20, 0, 0, 0), "uniform_texel", "r32g32b32a32_uint"),
        U + 1: Buffer(words(8, 0, 0, 0, 9, 0, 0, 0), "storage_texel", "r32g32b32a32_sint"),
        U + 2: Buffer(words(1, 2), "storage_texel", "r32_uint"),
    }
    module = spirv("buffers.texel_buffers")
    assert run_compute(module, bound) == {U + 1: words(1, 2, 3, -8, 3, 4, 3, -9), U + 2: words(1, 32)}


def test_counters():
    bound = {U + 1: bytes(20), U + 2: words(1, 2, 3, 4, 5), COUNTER + 1: words(1), COUNTER + 2: words(4)}
    found = run_compute(spirv("buffers.counters"), bound)
    appended = as_uints(found[U + 1])
    assert (appended[0], sorted(appended[1:4]), appended[4]) == (0, [2, 3, 4], 0)
    assert (found[COUNTER + 1], found[COUNTER + 2]) == (words(4), words(1))


@pytest.mark.parametrize("name", ["atomics", "shared_atomics"])
def test_atomics(name):
    found = run_compute(spirv(f"buffers.{name}"), {U: words(1, 255, 64, 1, 9, 9, 5, 5, 6), U + 1: words(0, -1)})
    assert found == {U: words(7, 240, 79, 13, 0, -1, 77, 88, 6), U + 1: words(-2, 1)}


def test_size_of_a_buffer_that_only_64_bit_atomics_reach():
    assert run_compute(spirv("buffers.wide_size"), {U + 1: bytes(12)})[U + 1] == words(12, 0, 0)


def test_64_bit_and_float_atomics():
    module = spirv("buffers.wide_atomics")
    assert run_compute(module, {U + 1: bytes(24)})[U + 1] == words(4, 2, 0, 2, 2.5, 0)


@pytest.mark.parametrize("build", ["", "-unoptimized"])
def test_arrays_and_thread_ids(build):
    primes = [2, 3, 5, 7, 11, 13]
    expected = [
        4 + primes[i % 6] * (i % 3 == 1) + 900 * (i % 4 == 2) + 1000 * (i ^ 4) + 10000 * (2 * group + i // 2 % 2)
        for group in range(2)
        for i in range(8)
    ]
    assert as_uints(run_compute(spirv(f"buffers.arrays{build}"), {U: bytes(64)}, (1, 2, 1))[U]) == expected


@pytest.mark.parametrize("build", ["", "-handles"])
def test_resource_arrays(build):
    bound = {T + 2: [words(1), words(20), words(30)], B + 3: [words(400, 0, 0, 0), words(500, 0, 0, 0)], U: bytes(8)}
    assert as_uints(run_compute(spirv(f"buffers.resource_arrays{build}"), bound, 2)[U]) == [421, 531]


@pytest.mark.recent
def test_non_uniform_index_into_an_unbounded_array():
    module = spirv("buffers.divergent")
    assert "OpCapability StorageBufferArrayNonUniformIndexing" in disassemble(module)
    assert as_uints(run_compute(module, {(1, T + 1): [words(1), words(2), words(3)], U: bytes(12)})[U]) == [3, 2, 1]


@pytest.mark.recent
def test_descriptor_heap():
    module = spirv("buffers.heap")
    found = run_compute(module, {BUFFER_HEAP: [words(1, 2), words(3, 4), bytes(8)]}, 2)
    assert as_uints(found[BUFFER_HEAP][2]) == [2, 4]


@pytest.mark.parametrize("key", ["Small", "b1", "b1, space0"])
def test_push_constants(key):
    result = translate("buffers.pushed", push_constants=key)
    assert as_uints(run_compute(result.data, {U: bytes(4)}, push_constants=words(1, 2, 3, 4, 5))[U]) == [25]
    assert [(item["kind"], item["size"]) for item in result.reflection["resources"][1:]] == [("push-constants", 20)]


@pytest.mark.parametrize("build", ["", "-handles"])
def test_library_entries(build):
    first, second = (
        shaderpipe.compile(FOLDER / f"library.all{build}.dxil", entry=name) for name in ("first", "second")
    )
    assert_valid(first.data)
    assert as_uints(run_compute(first.data, {T: [words(n) for n in range(4)], U: bytes(8)}, 2)[U]) == [6, 14]
    assert as_uints(run_compute(second.data, {U: bytes(4)})[U]) == [7]
    assert [item["name"] for item in second.reflection["resources"]] == ["results"]


def test_minimum_precision_integers_are_stored_with_their_sign():
    found = run_compute(spirv("buffers.narrow_stores"), {U: words(-3, 40000), U + 1: bytes(20)})
    assert found[U + 1] == words(-3, 0, 0, 40000, -4)


def test_a_min_precision_store_without_reflection_is_signed_and_warned_of():
    result = translate("buffers.narrow_stores-stripped")
    found = run_compute(result.data, {U: words(-3, 40000), U + 1: bytes(20)})
    assert found[U + 1] == words(-3, 0, 0, 40000 - 65536, -4)
    assert "is not recorded, so it is stored as signed" in str(result.warnings)
