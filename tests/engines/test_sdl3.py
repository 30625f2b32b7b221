"""The preset sdl3, and the SPIR-V 1.0 that it needs."""

import struct

import pytest

import shaderpipe
from shaderpipe.device import Buffer, Stage, Work
from shaderpipe.errors import InputError
from shaderpipe_validate.executors.worker import shared_worker
from support.engines import FOLDER, by_name, places, recorded_dxc
from support.tools import FIXTURES, assert_valid, disassemble


def translate(name, **settings):
    result = shaderpipe.compile(FOLDER / f"{name}.dxil", config="sdl3", settings=settings)
    assert_valid(result.data, "vulkan1.0")
    assert "OpExtension" not in disassemble(result.data)
    return result


def test_an_unused_texture_keeps_its_slot(tmp_path):
    settings = {"dxc.path": recorded_dxc(tmp_path, "permuted.dxil", "permuted.early.bc")}
    result = shaderpipe.compile(FOLDER / "permuted.hlsl", profile="ps_6_0", config="sdl3", settings=settings)
    assert result.warnings == ()
    assert list(result.reflection["sdl3"].values()) == [2, 0, 1, 0]
    assert places(result.reflection) == {
        "albedo": (2, 0), "albedo_filter": (2, 0), "detail": (2, 1), "detail_filter": (2, 1), "lights": (2, 2),
    }  # fmt: skip


def test_a_gap_that_dxil_does_not_explain_is_reported():
    result = translate("permuted")
    assert places(result.reflection)["lights"] == (2, 2)
    assert "nothing is known of (t1, space2), which is counted in num_storage_buffers" in result.warnings[0]


def test_other_registers_are_packed_with_each_sampler_on_its_texture():
    result = translate("sdl.foliage")
    assert places(result.reflection) == {
        "mask": (2, 0), "mask_filter": (2, 0), "leaves": (2, 1), "leaf_filter": (2, 1),
        "depths": (2, 2), "tints": (2, 3), "Frame": (3, 0),
    }  # fmt: skip
    assert result.reflection["sdl3"] == {
        "num_samplers": 2, "num_storage_textures": 1, "num_storage_buffers": 1, "num_uniform_buffers": 1,
    }  # fmt: skip
    assert [name for name, each in by_name(result.reflection).items() if not each["combined"]] == [
        "tints", "depths", "Frame",
    ]  # fmt: skip
    (warning,) = result.warnings
    assert "precise" in warning and "SPV_KHR_float_controls" in warning


@pytest.mark.parametrize(
    ("name", "wanted"), [("numbered", [None, 3, 1]), ("named", [None, 0, 4])], ids=["by index", "in order"]
)
def test_vertex_locations(name, wanted):
    assert [each["location"] for each in translate(f"sdl.{name}").reflection["inputs"]] == wanted


def test_spirv_1_0_computes_the_same():
    result = translate("sdl.sum")
    assert list(result.reflection["sdl3"].values()) == [0, 0, 1, 0, 1, 1, 8, 2, 1]
    resources = {
        (0, 0): Buffer(struct.pack("64f", *range(64))),
        (1, 0): Buffer(bytes(64)),
        (2, 0): Buffer(struct.pack("4f", 2, 0, 0, 0), "uniform"),
    }
    outcome = shared_worker().run(Work((Stage(result.data),), resources), executor="vulkan")
    assert struct.unpack("16f", outcome.resources[1, 0].data) == tuple(8 * i + 2 for i in range(16))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("sdl.wave", {}, r"wave operations \(OpGroupNonUniformFAdd\) need Vulkan 1.1"),
        ("sdl.typed", {}, r"no typed buffers, as texels \(u1, space0\) needs"),
        ("sdl.wide", {}, "needs shaderFloat64, which the device is not stated to have"),
        ("sdl.sum", {"dxil.numerics": "exact"}, "SPV_KHR_float_controls, which"),
        ("signed.blend", {}, "no counters"),
    ],
)
def test_what_sdl_lacks_is_refused_by_name(name, settings, message):
    with pytest.raises(InputError, match=message):
        translate(name, **settings)


def test_a_feature_may_be_stated():
    assert translate("sdl.wide", **{"emit.device": ["shaderFloat64"]}).reflection["features"] == ["shaderFloat64"]


def test_keys_that_the_model_overrides_are_reported():
    assert "ignores shift.t" in translate("sdl.sum", **{"bindings.shift.t": 4}).warnings[0]


def test_later_spirv_is_not_passed_off_as_1_0():
    with pytest.raises(InputError, match=r"the input is SPIR-V 1\.3"):
        shaderpipe.compile(FOLDER / "vulkan.spv", settings={"emit.vulkan": "1.0"})
    with pytest.raises(InputError, match=r"ray tracing need SPIR-V 1\.4"):
        shaderpipe.compile(FOLDER / "records.dxil", entry="miss", settings={"emit.vulkan": "1.0"})


@pytest.mark.parametrize("name", ["members.scene", "members.widths", "members.ps", "buffers.counters"])
def test_buffers_are_valid_for_vulkan_1_0(name):
    spirv = shaderpipe.compile(FIXTURES / "lowering" / f"{name}.dxil", settings={"emit.vulkan": "1.0"}).data
    assert spirv[4:8] == b"\0\0\1\0" and b"SPV_KHR_storage_buffer_storage_class" not in spirv
    assert_valid(spirv, "vulkan1.0")
