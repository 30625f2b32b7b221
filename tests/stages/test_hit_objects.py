"""Lavapipe has neither hit objects nor opacity micromaps, so these are validated and read, but not run."""

import re

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from support.tools import FIXTURES, assert_valid, disassemble

pytestmark = pytest.mark.recent


def translate(entry):
    result = shaderpipe.compile(FIXTURES / "model69" / "rays.all.dxil", entry=entry, settings={"pipeline.verify": True})
    assert_valid(result.data, newest_only=True)
    return result


def test_objects_that_meet_share_one_variable():
    result = translate("reordered")
    assert "rayTracingInvocationReorder" in result.reflection["features"]
    text = disassemble(result.data, newest=True)
    steps = re.findall(r"^ +Op(\w*HitObject\w*)EXT (%\w+)", text, re.MULTILINE)
    assert {variable for _, variable in steps} == {"%hit"}
    assert [name for name, _ in steps[3:6]] == [
        "HitObjectSetShaderBindingTableRecordIndex",
        "ReorderThreadWithHitObject",
        "HitObjectExecuteShader",
    ]
    assert "Coherent" in text and "OpMemoryBarrier %uint_1 " in text


def test_a_hint_needs_no_ray():
    assert "rayTracingInvocationReorder" in translate("hinted").reflection["features"]


def test_a_copy_is_refused():
    with pytest.raises(InputError, match="a copy of a hit object"):
        translate("copied")


def test_a_query_that_allows_micromaps():
    result = translate("micromaps")
    assert "VK_EXT_opacity_micromap" in result.reflection["features"]
    assert re.search(r"OpRayQueryInitializeKHR \S+ \S+ %uint_1024 ", disassemble(result.data, newest=True))
