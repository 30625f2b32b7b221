"""Stages that FXC compiled apart, drawn together."""

import pytest

from shaderpipe.device import Attribute
from support.device import as_floats, as_uints, draw, words
from support.dxbc import translate
from support.stages import pixels, spirv


def test_varyings_and_system_values():
    attributes = (Attribute(2, "r32_sfloat", words(0.0, 120.0, 0.0)), Attribute(3, "r32g32_sint", words(-3, 4) * 3))
    targets = ("r32g32b32a32_sfloat", "r32g32b32a32_sint", None, "r32g32b32a32_sfloat")
    stages = [translate(f"graphics.{name}").data for name in ("vs", "ps")]
    found = draw(stages, attributes=attributes, size=(2, 2), targets=targets).targets
    # At the first pixel, the second corner has the weight 1/8 on the screen, and 1/15 in perspective.
    assert as_floats(found[0])[:4] == pytest.approx([8, 15, -3, 4], abs=1e-4)
    integers = as_uints(found[1])
    assert (integers[0], integers[1], integers[3], integers[7]) == (5, 0xFFFF_FFFF, 7, 8)
    assert as_floats(found[3])[:4] == pytest.approx([0.5, 0.5, 0.5, 16 / 15])


def test_geometry_instances_and_computed_inputs():
    stages = [translate(f"geometry.{name}").data for name in ("vs", "layers", "ps_layer")]
    assert pixels(draw(stages, vertices=6, size=(1, 1), layers=2)) == [(5, 50, 10, 4101), (6, 5000, 11, 4111)]


def test_each_stream_gets_its_own_vertices():
    stages = [*(translate(f"geometry.{name}").data for name in ("vs", "streams")), spirv("geometry.ps")]
    assert pixels(draw(stages, vertices=1, size=(2, 1), topology="point_list")) == [(1, 2, 3, 4), (0, 0, 0, 0)]


def test_fork_and_join_phases():
    stages = [spirv("tessellation.vs"), translate("patches.hull").data, translate("patches.domain").data]
    outcome = draw([*stages, spirv("tessellation.ps")], vertices=3, size=(1, 1), topology="patch_list")
    assert pixels(outcome) == [(352, 5, 5, 3)]
