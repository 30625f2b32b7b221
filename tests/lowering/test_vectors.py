"""Shader model 6.9's vectors give known values, on the device and in the reference."""

import numpy as np
import pytest

import shaderpipe
from shaderpipe.errors import InputError
from support.device import T, U, run_compute, words
from support.tools import FIXTURES, assert_valid, run_shaderpipe

FOLDER = FIXTURES / "model69"


def run(name, source, size, others=None):
    spirv = shaderpipe.compile(FOLDER / f"{name}.dxil", settings={"pipeline.verify": True}).data
    assert_valid(spirv, "vulkan1.1")
    return run_compute(spirv, {T: source, U: bytes(size)} | (others or {}))


@pytest.mark.parametrize("build", ["main", "main-unoptimized", "main-stripped"])
def test_long_vectors_in_every_kind_of_memory(build):
    a = np.arange(28, dtype="f4").reshape(4, 7)
    records = np.zeros(4, [("tag", "u4"), ("weights", "f4", 7), ("place", "f4", 3), ("counts", "i4", (2, 5))])
    records["weights"], records["place"] = a % 5 - 1, a[:, :3] + 1
    records["counts"] = np.arange(-20, 20).reshape(4, 2, 5)
    written = run(f"memory.{build}", a, 256, {T + 1: records.tobytes(), U + 1: bytes(112)})
    rows, table = a * records["weights"] + 1, np.array([[1, 2, 3, 4, 5], [60, 70, 80, 90, 100]])
    for lane in range(4):
        sums = sum(np.where(a[lane] > 9, np.maximum(rows[row], 40), a[lane]) for row in range(lane + 1))
        sums[lane] = rows[3 - lane][lane + 1]
        assert written[U + 1][28 * lane :][:28] == sums.tobytes()
        counts = (records["counts"][lane, lane & 1] * table[lane >> 1] >> 1).tolist()
        total = [3 + lane * (at == lane) for at in range(6)]
        tests = [int((a[lane] > 20).any()), int((a[lane] < 20).all()), counts[lane + 1]]
        dots = [float(a[lane] @ records["weights"][lane]), float(records["place"][lane].sum() * a[lane, lane])]
        assert written[U][64 * lane :][:64] == words(*counts, *total, *tests, *dots)


def test_elements_of_16_and_64_bits():
    narrow, wide = np.array([1, -2, 3, -4, 5, 255], "i2"), np.array([0.1, 0.2, 0.3, 1e100, -7])
    expected = [wide * narrow[:5], narrow.astype("i8") << 33, (narrow / 2).astype("f2"), words(1, 15, 2, 14, 2, 8)]
    assert run("operations.widths", narrow.tobytes() + bytes(4) + wide.tobytes(), 124)[U] == b"".join(expected)


def test_min_precision_elements_take_a_word_each():
    assert run("operations.minimum", np.arange(6, dtype="f4"), 24)[U] == words(0.0, 2.0, 4.0, 6.0, 8.0, 10.0)


def test_halves_are_classified():
    halves = np.array([np.nan, -np.inf, 65504, 1e-7, 0, -6.2e-5], "f2")
    assert run("operations.specials", halves, 40)[U] == words(1, 2, 12, 4, 4, 12, 1, 0, 0, 0)


def test_wave_operations_take_each_element():
    own = np.array([[7, 1, 2, 3, 4], [7, 1, 2, 3, 9], [7, 5, 2, 3, 4], [7, 1, 2, 3, 4]], "u4")
    found = np.frombuffer(run("operations.waves", own, 336)[U], "u4").reshape(4, 21)
    for lane, match in enumerate([0b1001, 0b0010, 0b0100, 0b1001]):
        assert found[lane].tolist() == [*own.sum(0), *own[:lane].sum(0), *own[3 - lane], 1, 0, 1, 1, 0, match]


def test_the_longest_vector():
    values = np.arange(1024, dtype="u4")
    assert run("operations.longest", values, 4096)[U] == (values * 3).tobytes()


def test_vectors_pass_through_functions_whole():
    found = run("library.main", words(0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 2), 56)[U]
    assert np.frombuffer(found, "f4").tolist() == [3, 7, 11, 15, 19, 23, 101, 104, 107, 110, 113, 30, 38, 46]


@pytest.mark.parametrize("name", ["memory.main", "operations.specials", "operations.waves"])
def test_the_reference_agrees(name):
    result = run_shaderpipe("validate", FOLDER / f"{name}.dxil")
    assert result.returncode == 0 and ": passed" in result.stdout + result.stderr


def test_a_later_model_is_refused_with_the_one_that_works(tmp_path):
    path = tmp_path / "later.ll"
    path.write_text("""
        target triple = "dxil-ms-dx"
        define void @main() {
          ret void
        }
        !dx.shaderModel = !{!0}
        !dx.entryPoints = !{!1}
        !0 = !{!"vs", i32 6, i32 10}
        !1 = !{void ()* @main, !"main", null, null, null}
    """)
    with pytest.raises(InputError, match=r"shader model 6\.10") as refusal:
        shaderpipe.compile(path)
    assert refusal.value.hint == "Compile for shader model 6.9."
