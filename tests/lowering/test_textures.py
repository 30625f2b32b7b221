"""Textures, run on a device. Each texel holds its own x, y, z (or layer) and mip level."""

import re

import numpy as np
import pytest

import shaderpipe
from shaderpipe.device import Image, Sampler, texel_size
from support.device import S, T, U, as_floats, draw, full_screen, run_compute, words
from support.lowering import FOLDER, spirv, translate
from support.tools import assert_valid, disassemble

STORAGE_TEXTURE_HEAP = 642


def labelled(dimension, size, layers=1, levels=1):
    data = []
    for level in range(levels):
        x, y, z = (max(1, side >> level) for side in size)
        data.append(np.float32([(i, j, k, level) for k, j, i in np.ndindex(z * layers, y, x)]).tobytes())
    return Image(tuple(data), size, dimension=dimension, layers=layers)


BOUND = {
    T: labelled("2d", (4, 4, 1), levels=3),
    T + 1: labelled("1d", (4, 1, 1)),
    T + 2: labelled("3d", (4, 4, 4)),
    T + 3: labelled("2d_array", (4, 4, 1), 3),
    T + 4: labelled("cube", (1, 1, 1), 6),
    T + 5: labelled("cube_array", (1, 1, 1), 12),
    T + 6: labelled("1d_array", (4, 1, 1), 2),
    T + 7: Image((words(1.0, 2.0, 3.0, 4.0) * 4,), (2, 2, 1), samples=4),
    T + 8: Image((words(1, 2, -3, -4),), (2, 1, 1), "r32g32_sint"),
    # 0.3 in the upper half and 0.6 in the lower, of four rows.
    T + 9: Image((words(*[0.3] * 8, *[0.6] * 8),), (4, 4, 1), "d32_sfloat"),
    S: Sampler(),
    S + 1: Sampler(compare="less"),
}


def rows(data, count):
    return np.frombuffer(data, "f4").reshape(-1, 4)[:count].tolist()


def results(name, count, bound=None):
    start = bytes(240) + words(-1.0, 1.0, 0.0, 0.0)
    return rows(run_compute(spirv(f"textures.{name}"), BOUND | {U: start} | (bound or {}))[U], count)


@pytest.mark.parametrize("build", ["", "-handles"])
def test_samples(build):
    assert results(f"sampled{build}", 10) == [
        *([1, 2, 0, 0], [0, 1, 0, 1], [3, 1, 0, 0], [1, 0, 0, 1], [1, 0, 0, 0]),
        *([0, 1, 3, 0], [0, 1, 2, 0], [0, 0, 3, 0], [0, 0, 10, 0], [3, 0, 1, 0]),
    ]


def test_loads():
    assert results("loaded", 8) == [
        *([1, 0, 0, 1], [3, 1, 0, 0], [3, 0, 0, 0], [1, 2, 3, 0]),
        *([3, 2, 1, 0], [2, 0, 1, 0], [1, 2, 3, 4], [-3, -4, -3, -4]),
    ]


def test_gathers_and_comparisons():
    assert results("gathered", 6) == [
        [1, 2, 2, 1],
        [1, 1, 0, 0],
        [0, 1, 1, 0],
        [2, 2, 2, 2],
        [1, 1, 0, 0],
        [1, 0, 1, 0],
    ]


def test_dimensions():
    assert results("measured", 9) == [
        *([2, 2, 3, 0], [4, 4, 4, 4], [4, 4, 4, 1], [4, 4, 3, 3], [1, 1, 2, 2], [4, 2, 4, 2], [2, 2, 4, 4]),
        [6 / 16, -2 / 16, 0, 0],
        [0, 0, 3, 3],
    ]


@pytest.mark.recent
def test_stores_and_atomics():
    bound = {
        U + 1: labelled("2d", (2, 2, 1))._replace(storage=True),
        U + 2: Image((bytes(16),), (2, 1, 1), "r32_sint", "2d_array", 2, True),
        U + 3: Image((bytes(128),), (2, 2, 2), "r32g32b32a32_uint", "3d", storage=True),
    }
    module = spirv("textures.stored")
    found = run_compute(module, bound)
    assert rows(found[U + 1], 4) == [[1, 1, 1, 1], [1, 1, 1, 2], [1, 1, 2, 1], [1, 1, 2, 2]]
    assert found[U + 2] == words(0, 0, 0, -2)
    assert found[U + 3] == bytes(64) + words(0, 0, 2, 9, 1, 0, 2, 9, 0, 1, 2, 9, 1, 1, 2, 9)


def test_implicit_levels_and_derivatives():
    outcome = draw([full_screen(), spirv("textures.implicit")], BOUND | {U: bytes(96)}, size=(4, 4), targets=())
    assert rows(outcome.resources[0, U].data, 6) == [
        *([1, 1, 0, 0], [0, 0, 0, 1], [2, 1, 0, 0]),
        *([2, 3, 1, 0], [1.5, 1.5, 3, 5], [1, 1, 0, 1]),
    ]


@pytest.mark.recent
def test_level_clamp():
    module = spirv("textures.clamped")
    assert " MinLod " in disassemble(module)
    assert rows(draw([full_screen(), module], BOUND, size=(4, 4)).targets[0], 4)[3] == [1, 0, 0, 1]


def test_comparison_with_bias_and_gradients():
    outcome = draw([full_screen(), spirv("textures.compared")], BOUND, size=(4, 4))
    assert as_floats(outcome.targets[0])[:4] == [1, 0, 1, 0]


def test_residency():
    """Only validated: lavapipe crashes on a sparse read of an ordinary image, and the executor binds no other."""
    text = disassemble(spirv("textures.resident"))
    assert all(f"OpImageSparse{op}" in text for op in ("SampleExplicitLod", "Fetch", "TexelsResident"))


def test_raw_gathers_and_comparison_at_a_level():
    bound = {
        T + 8: Image((words(1, 2, 3, 4),), (2, 2, 1), "r32_uint"),
        T + 10: Image((words(*range(8)),), (2, 2, 1), "r32g32_uint"),
    }
    assert results("advanced", 4, bound=bound) == [[3, 4, 2, 1], [4, 6, 2, 0], [5, 7, 3, 1], [1, 0, 0, 0]]


@pytest.mark.recent
@pytest.mark.not_on("wine", "its Vulkan is older than the extension")
def test_derivatives_in_a_compute_shader():
    assert "DerivativeGroupQuads" in disassemble(spirv("textures.quads"))
    assert results("quads", 8) == [[1 + x // 2 * 4, 10, x * x + 10 * (1 - y), 0] for y in (0, 1) for x in range(4)]


@pytest.mark.recent
def test_64_bit_texels():
    bound = {U + 1: Image((words(0, 0, -1, 5),), (2, 1, 1), "r64_uint", storage=True)}
    assert run_compute(spirv("textures.wide"), bound)[U + 1] == words(0, 6, -2, 7)


def test_writable_multisampled_texture():
    """Only validated: the executor cannot read samples back."""
    lines = disassemble(spirv("textures.by_sample")).split("\n")
    assert [line.split()[-1] for line in lines if " Sample %" in line] == ["%uint_2", "%uint_1"]


def row(data, format):
    return Image((data,), (len(data) // texel_size(format), 1, 1), format, storage=True)


def declared_images(module):
    """The scalar and the format of each type of image."""
    return sorted(re.findall(r"OpTypeImage %(\w+) .* (\w+)$", disassemble(module), re.MULTILINE))


def test_an_atomic_leaves_the_rest_of_an_array_its_formats():
    module = spirv("textures.mixed_array")
    found = run_compute(module, {U + 1: [row(words(1), "r32_uint"), row(bytes(4), "r8_uint")]})
    assert found[U + 1] == [words(6), bytes([0, 7, 0, 0])]
    assert declared_images(module) == [("uint", "R32ui"), ("uint", "Unknown")]


@pytest.mark.recent
@pytest.mark.parametrize("build", ["", "-unoptimized"])
def test_a_heap_holds_images_of_one_type_and_several_formats(build):
    module = spirv(f"textures.mixed_heap{build}")
    heap = [row(words(0, 0, -1, 5), "r64_uint"), row(words(1), "r32_uint"), row(bytes(4), "r8_uint")]
    found = run_compute(module, {STORAGE_TEXTURE_HEAP: heap})
    assert found[STORAGE_TEXTURE_HEAP] == [words(0, 6, -1, 5), words(6), bytes([0, 7, 0, 0])]
    assert declared_images(module) == [("uint", "R32ui"), ("uint", "Unknown"), ("ulong", "R64ui")]


def test_an_exchange_of_floats_reports_its_feature():
    result = translate("textures.exchanged")
    found = run_compute(result.data, {U: bytes(16), U + 1: row(words(1.5), "r32_sfloat")})
    assert (as_floats(found[U]), as_floats(found[U + 1])) == ([1.5] * 4, [2.5])
    assert "shaderImageFloat32Atomics" in result.reflection["features"]


VARIABLE_OFFSETS = {"dxil.variable-offsets": True, "pipeline.verify": True}


@pytest.mark.recent
def test_a_sample_at_a_computed_offset():
    result = shaderpipe.compile(FOLDER / "refused.offsets.dxil", settings=VARIABLE_OFFSETS)
    assert "maintenance8" in result.reflection["features"]
    assert_valid(result.data, newest_only=True, flags=["--allow-offset-texture-operand"])
    bound = {T + 1: labelled("2d", (8, 8, 1), levels=2), S: Sampler(), U: words(2, -1, 0, 0) + bytes(32)}
    assert rows(run_compute(result.data, bound)[U], 3)[1:] == [[4, 1, 0, 0], [3, 0, 0, 1]]


@pytest.mark.parametrize(
    ("target", "message"), [("glsl", "variable offset"), ("hlsl", "variable offset"), ("wgsl", "offsets for a sample")]
)
def test_targets_that_lack_computed_offsets_refuse_them(target, message):
    with pytest.raises(shaderpipe.ShaderpipeError, match=message):
        shaderpipe.compile(FOLDER / "refused.offsets.dxil", target=target, settings=VARIABLE_OFFSETS)
