"""HLSL that is written for Vulkan, on both of DXC's routes."""

import json

import pytest

import shaderpipe
from shaderpipe.errors import UsageError
from support.engines import FOLDER, by_name, places, recorded_dxc
from support.stand_in import logged_calls
from support.tools import assert_valid, run_shaderpipe

SOURCE = FOLDER / "vulkan.hlsl"
IGNORED = """a.hlsl:2:3: warning: 'binding' attribute ignored [-Wignored-attributes]
[[vk::binding(7, 2)]] Texture2D albedo;
  ^
a.hlsl:3:3: warning: 'location' attribute ignored [-Wignored-attributes]
[[vk::location(5)]] float2 uv;
  ^
a.hlsl:4:2: warning: unknown attribute 'fast' ignored [-Wunknown-attributes]
[fast] void f();
 ^
"""


@pytest.fixture
def dxc(tmp_path):
    return recorded_dxc(tmp_path, "vulkan.spv", "vulkan.early.spv")


def translate(dxc, settings=None, profile="ps_6_0", **arguments):
    settings = {"dxc.path": dxc, "dxc.route": "spirv", **(settings or {})}
    return shaderpipe.compile(SOURCE, profile=profile, settings=settings, **arguments)


def test_the_attributes_reach_the_reflection(dxc):
    result = translate(dxc)
    assert_valid(result.data)
    assert result.warnings == ()
    found = {
        name: (each["kind"], each["set"], each["binding"], each["combined"])
        for name, each in by_name(result.reflection).items()
    }
    assert found == {
        "draw": ("push-constants", 0, 0, False),
        "albedo": ("texture", 2, 7, True),
        "shadow": ("texture", 0, 1, True),
        "shadow_test": ("sampler", 0, 1, True),
        "earlier": ("input-attachment", 0, 4, False),
        "pairs": ("structured-buffer", 0, 5, False),
        "counter.var.pairs": ("counter", 0, 9, False),
        "indices": ("structured-buffer", 0, 6, False),
    }
    assert result.reflection["constants"] == [
        {"name": "gain", "id": 3, "scalar": "f32", "default": 2.5},
        {"name": "lit", "id": 4, "scalar": "bool", "default": True},
        {"name": "bias", "id": 5, "scalar": "i32", "default": -3},
    ]


def test_the_reflection_is_in_the_terms_of_hlsl(dxc):
    reflection = translate(dxc).reflection
    resources, (uv,) = by_name(reflection), reflection["inputs"]
    basis = resources["draw"]["members"][1]
    assert (basis["rows"], basis["columns"], basis["row_major"]) == (3, 4, False)
    assert (resources["earlier"]["attachment_index"], resources["earlier"]["writable"]) == (1, False)
    assert resources["shadow_test"]["comparison"] and not resources["albedo"]["comparison"]
    assert (uv["semantic"], uv["semantic_index"], uv["location"], uv["interpolation"]) == ("TEXCOORD", 2, 5, "centroid")


def test_only_the_keys_that_are_set_move_anything(dxc):
    settings = {"bindings.shift.s": 16, "bindings.resource.albedo.set": 1, "bindings.varying-locations.TEXCOORD2": 0}
    before, after = translate(dxc).reflection, translate(dxc, settings).reflection
    assert places(after) == places(before) | {"shadow_test": (0, 17), "albedo": (1, 7)}
    assert not by_name(after)["shadow"]["combined"]
    assert after["inputs"][0]["location"] == 0


@pytest.mark.parametrize(
    ("profile", "settings", "wanted"),
    [
        ("ps_6_0", {}, ["-fspv-target-env=vulkan1.1"]),
        ("ps_6_0", {"emit.vulkan": "1.4"}, ["-fspv-target-env=vulkan1.3"]),
        ("ms_6_5", {}, ["-fspv-target-env=vulkan1.2"]),
        ("ms_6_5", {"emit.vulkan": "1.1"}, ["-fspv-target-env=vulkan1.1spirv1.4"]),
        ("ps_6_0", {"emit.debug": "lines"}, ["-fspv-target-env=vulkan1.1", "-fspv-debug=line"]),
        ("ps_6_0", {"dxc.arguments": ["-fspv-target-env=vulkan1.2"]}, ["-fspv-target-env=vulkan1.2"]),
    ],
)
def test_emit_is_put_in_the_words_of_dxc(dxc, profile, settings, wanted):
    translate(dxc, settings, profile)
    assert [word for word in logged_calls(dxc)[0] if "spv" in word or word == "-spirv"] == ["-spirv", *wanted]


def test_unused_resources_are_kept_on_request(dxc):
    plain, kept = translate(dxc), translate(dxc, {"bindings.keep-unused": True})
    assert kept.data == plain.data
    assert places(kept.reflection) == places(plain.reflection) | {"spare": (0, 8)}
    assert [name for name, each in by_name(kept.reflection).items() if not each["used"]] == ["spare"]


def test_layout_has_the_strides_of_this_route(dxc):
    settings = ["--set", "dxc.route=spirv", "--set", f"dxc.path={dxc}"]
    result = run_shaderpipe("layout", "show", f"{SOURCE}:Spare", *settings)
    assert result.stdout.startswith("Spare: 32 bytes"), result.stderr


def test_the_dump_keeps_the_reflection(dxc, tmp_path):
    settings = ["-T", "ps_6_0", "--set", "dxc.route=spirv", "--set", f"dxc.path={dxc}"]
    dumped = run_shaderpipe("compile", SOURCE, "-o", tmp_path / "a.ir", *settings)
    assert dumped.returncode == 0, dumped.stderr
    again, first = shaderpipe.compile(tmp_path / "a.ir").reflection, translate(dxc).reflection
    assert json.dumps([again["resources"], again["constants"]]) == json.dumps([first["resources"], first["constants"]])


def test_the_dxil_route_warns_once_and_names_the_key(tmp_path):
    dxc = recorded_dxc(tmp_path, "permuted.dxil", says=IGNORED)
    other, ours = translate(dxc, {"dxc.route": "dxil", "dxc.arguments": ["-fvk-invert-y"]}).warnings
    assert "'fast'" in other
    assert ours.startswith("a.hlsl:2:3: warning: vk::binding, vk::location, -fvk-invert-y have no effect")
    assert 'route = "spirv"' in ours


def test_the_flag_of_dxc_points_to_the_key(dxc):
    with pytest.raises(UsageError, match='route = "spirv"'):
        translate(dxc, {"dxc.arguments": ["-spirv"]})
