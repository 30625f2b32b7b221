"""Combined image samplers, and resources that no code uses."""

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from support.engines import FOLDER, by_name, places, recorded_dxc
from support.tools import assert_valid

SHADER = FOLDER / "permuted.dxil"


@pytest.mark.parametrize("settings", [{"bindings.shift.s": 0}, {"bindings.resource.albedo_filter.binding": 0}])
def test_a_texture_and_its_sampler_share_a_binding(settings):
    result = shaderpipe.compile(SHADER, settings=settings)
    assert_valid(result.data)
    assert places(result.reflection) == {"albedo": (2, 0), "albedo_filter": (2, 0), "lights": (2, 2)}
    assert [name for name, each in by_name(result.reflection).items() if each["combined"]] == [
        "albedo",
        "albedo_filter",
    ]


def test_a_sampler_shares_with_no_buffer():
    with pytest.raises(InputError, match=r"lights .* and albedo_filter .* both map to set 2, binding 2"):
        shaderpipe.compile(SHADER, settings={"bindings.resource.albedo_filter.binding": 2})


def test_unused_resources_with_a_register_are_kept(tmp_path):
    settings = {"dxc.path": recorded_dxc(tmp_path, "permuted.dxil", "permuted.early.bc"), "bindings.keep-unused": True}
    result = shaderpipe.compile(FOLDER / "permuted.hlsl", profile="ps_6_0", settings=settings)
    assert result.data == shaderpipe.compile(SHADER).data
    unused = {
        name: place for name, place in places(result.reflection).items() if not by_name(result.reflection)[name]["used"]
    }
    assert unused == {"detail": (2, 1), "detail_filter": (2, 129), "bones": (0, 0)}
