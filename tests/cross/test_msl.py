"""MSL as output: its slots, its refusals, and the stand-in that judges it. Metal itself runs none of this."""

import os
import re

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe.reflection import from_json
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.metal import clang
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.validator import validate
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES, assemble

COMBINED = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %colour
OpExecutionMode %main OriginUpperLeft
OpName %albedo "albedo"
OpName %gain "gain"
OpName %colour "operator"
OpDecorate %albedo DescriptorSet 0
OpDecorate %albedo Binding 3
OpDecorate %gain SpecId 7
OpDecorate %colour Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%image = OpTypeImage %float 2D 0 0 0 1 Unknown
%sampled = OpTypeSampledImage %image
%bound = OpTypePointer UniformConstant %sampled
%output = OpTypePointer Output %vec4
%gain = OpSpecConstant %float 2
%origin = OpConstantNull %vec2
%albedo = OpVariable %bound UniformConstant
%colour = OpVariable %output Output
%main = OpFunction %void None %signature
%entry = OpLabel
%loaded = OpLoad %sampled %albedo
%texel = OpImageSampleImplicitLod %vec4 %loaded %origin
%scaled = OpVectorTimesScalar %vec4 %texel %gain
OpStore %colour %scaled
OpReturn
OpFunctionEnd
"""


def path_of(name):
    return next(FIXTURES.glob(f"*/{name}.dxil"))


def settings_of(options):
    return {"pipeline.verify": True} | {key if "." in key else f"msl.{key}": value for key, value in options.items()}


def written(source, config=None, **options):
    source = path_of(source) if isinstance(source, str) else source
    result = shaderpipe.compile(source, target="msl", config=config, settings=settings_of(options))
    text = result.data.decode()
    assert clang.refusal(text) == ""
    return text, result.reflection


def slots(reflection):
    return {each["name"]: each["slots"].get("msl") for each in reflection["resources"]}


def test_packed_slots_are_reflected():
    text, reflection = written("native.layers-detail")
    for name, slot in slots(reflection).items():
        ((table, number),) = slot.items()
        assert f" {name} [[{table}({number})]]" in text
    assert slots(reflection)["glow"] != slots(written("native.layers")[1])["glow"]


@pytest.mark.parametrize("name", ["native.layers", "native.layers-detail"])
def test_slots_by_register_stay_put(name):
    text, reflection = written(name, slots="register")
    expected = {"base": {"texture": 0}, "glow": {"texture": 2}, "blended": {"sampler": 1}, "Frame": {"buffer": 1}}
    assert slots(reflection).items() >= expected.items()
    assert "glow [[texture(2)]]" in text
    text, reflection = written(name, slots="register", argument_buffers=True)
    assert slots(reflection)["glow"] == {"argument_buffer": 0, "id": 3}
    assert "glow [[id(3)]]" in text


def test_the_preset_packs_all_that_is_declared(tmp_path):
    """dxc's first run gives the shader, and its second, unoptimized, every declaration."""
    given = [str(path_of(name)) for name in ("native.layers", "native.layers-detail")]
    dxc = stand_in(tmp_path, "dxc", f"import shutil\nshutil.copy({given!r}['-fcgl' in sys.argv], sys.argv[-1])")
    (tmp_path / "a.hlsl").write_text("float4 main() : SV_Target { return 0; }")
    result = shaderpipe.compile(
        tmp_path / "a.hlsl", target="msl", config="metal", profile="ps_6_0", settings={"dxc.path": str(dxc)}
    )
    assert slots(result.reflection) == slots(written("native.layers-detail", "metal")[1])
    assert b"glow [[texture(2)]]" in result.data and b"detail" not in result.data
    found = slots(written("native.counted", "metal")[1])
    assert found == {"counts": {"texture": 0}, "counts_atomic": {"buffer": 0}}


def test_shifts_and_a_resources_own_slot():
    found = slots(written("native.kinds", slots="register")[1])
    expected = {"Frame": 1, "materials": 11, "results": 16, "hits": 17, "hits_counter": 27}
    assert found == {name: {"buffer": number} for name, number in expected.items()}
    found = slots(
        written("native.kinds", slots="register", **{"msl.shift.u-buffer": 4, "msl.resource.materials": 0})[1]
    )
    assert (found["materials"], found["hits"]) == ({"buffer": 0}, {"buffer": 5})
    with pytest.raises(shaderpipe.InputError, match="share Metal's buffer slot 1") as caught:
        written("native.kinds", slots="register", **{"msl.shift.u-buffer": 0})
    assert "[msl.resource]" in caught.value.hint


@pytest.mark.parametrize(("config", "options"), [("sdl3", {}), (None, {"slots": "sdl3"})])
def test_sdl_order(config, options):
    assert slots(written("native.ordered", config, **options)[1]) == {
        "sampled": {"texture": 0},
        "loaded": {"texture": 1},
        "drawn": {"texture": 2},
        "paired": {"sampler": 0},
        "First": {"buffer": 0},
        "Second": {"buffer": 1},
        "given": {"buffer": 2},
        "kept": {"buffer": 3},
    }


def test_added_buffers_are_reflected():
    assert slots(written("native.measured")[1])["spvBufferSizeConstants"] == {"buffer": 25}
    assert slots(written("native.counted")[1]) == {"counts": {"texture": 0}, "counts_atomic": {"buffer": 0}}
    found = slots(written("tessellation.hs_quad")[1])
    assert (found["spvOut"], found["spvTessLevel"]) == ({"buffer": 28}, {"buffer": 26})


def test_an_unbounded_array_has_an_argument_buffer():
    text, reflection = written("native.bindless", unbounded_length=64)
    assert "array<texture2d<float>, 64> everything [[id(0)]]" in text
    assert slots(reflection)["everything"] == {"argument_buffer": 0, "id": 0, "length": 64}
    assert (slots(reflection)["Frame"], slots(reflection)["base"]) == ({"buffer": 1}, {"texture": 0})


def test_a_combined_sampler_and_a_function_constant():
    text, reflection = written(assemble(COMBINED), slots="register")
    assert slots(reflection) == {"albedo": {"texture": 3}, "albedoSmplr": {"sampler": 3}}
    assert "[[function_constant(7)]]" in text
    assert reflection["targets"]["msl"]["function_constants"] == {"gain": 7}
    assert reflection["targets"]["msl"]["entry"] == "main0"
    found = slots(written(assemble(COMBINED), slots="register", argument_buffers=True)[1])
    assert found["albedo"]["id"] != found["albedoSmplr"]["id"]


def test_varyings_that_share_a_location_link():
    def varyings(name):
        return set(re.findall(r"(\w+) (?:in|out)_(\w+) \[\[user\((\w+)\)", written(name)[0]))

    given, taken = varyings("native.corner"), varyings("native.painted")
    assert len({place for _, _, place in given}) == len(given) == 6
    assert len(taken) >= 5 and taken <= given


@pytest.mark.recent
def test_waves_in_words_mean_the_same(tmp_path):
    """The stand-in runs no wave operation, so the pass is run before SPIR-V."""
    settings = {"msl.platform": "ios", "pipeline.targets.spirv": ["msl-waves"], "validate.failures": str(tmp_path)}
    report = validate_target(Source.from_file(str(path_of("native.summed"))), Config.load(settings=settings), "spirv")
    assert report.result == "passed", report.text()
    assert "simd_ballot" in written("native.summed", platform="ios")[0]


@pytest.mark.parametrize("name", ["native.stepped", "native.narrow", "special.basic-half"])
def test_what_spirv_cross_alone_would_get_wrong(tmp_path, name):
    report = judged(tmp_path, name)
    assert report.result == "passed", report.text()


def test_accesses_keep_their_order_or_are_refused():
    assert "threadgroup_barrier" in written("native.fenced")[0]
    try:
        assert "spvImageFence(counts)" in written("native.reread")[0]
    except shaderpipe.InputError as error:
        assert "writes no fence between a write to 'counts'" in error.message


def test_a_domain_shader_states_its_control_points():
    text, reflection = written("tessellation.ds_tri")
    assert "[[ patch(triangle, 3) ]]" in text
    assert "[[ patch(quad, 4) ]]" in written("tessellation.ds_quad")[0]  # which indexes rows by a variable
    assert reflection["targets"]["msl"]["attributes"] == {"gl_Position": 0, "gl_TessLevel": 1}


@pytest.mark.parametrize(
    ("name", "options", "message", "hint"),
    [
        ("geometry.layers", {}, "Metal has no geometry shaders", "compute"),
        ("arithmetic.doubles", {}, "Metal has no doubles", "float"),
        ("native.wide", {}, "Metal has no 64-bit atomics", "32"),
        ("graphics.which_view", {}, "Metal has no SV_ViewID", "--msl-multiview"),
        ("waves.reductions", {"version": "2.2", "platform": "ios"}, "MSL 2.2 for iOS has no", 'msl.version = "2.3"'),
        ("native.measured", {"slots": "sdl3"}, "spvBufferSizeConstants in MSL, which SDL does not bind", "length"),
        ("native.kinds", {"slots": "sdl3"}, "SDL cannot bind 'hits_counter'", "no counter"),
        ("native.counted", {"slots": "register"}, "'counts_atomic' needs buffer slot 67", "[msl.resource]"),
        ("native.fenced-partly", {}, "only some threads reach", "out of the branch"),
        ("textures.stored", {}, "need a buffer behind it", "3.1"),
    ],
)
def test_refusals(name, options, message, hint):
    with pytest.raises(shaderpipe.InputError, match=message) as caught:
        written(name, **options)
    assert hint in caught.value.hint


def judged(folder, name, edit=None, **options):
    source = Source.from_file(str(path_of(name)))
    config = Config.load(settings=settings_of(options) | {"validate.failures": str(folder)})
    if edit is None:
        return validate_target(source, config, "msl")
    text, reflection = written(name, **options)
    changed = re.sub(*edit, text)
    assert changed != text
    return validate(source, config, Written("msl", changed.encode(), from_json(reflection)))


@pytest.mark.parametrize("name", ["native.measured", "native.tabled", "native.signs", "native.turned"])
@pytest.mark.parametrize(
    "options",
    [{}, {"bindings.keep-unused": True}, {"slots": "register"}, {"slots": "register", "argument_buffers": True}],
)
def test_the_stand_in_runs_it_as_it_is_reflected(tmp_path, name, options):
    report = judged(tmp_path, name, **options)
    assert report.result == "passed", report.text()
    assert "stand-in" in report.adapter and "Metal has not run it" in report.text()


@pytest.mark.parametrize(
    ("name", "edit", "reason"),
    [
        ("native.signs", ("atomic_int", "atomic_uint"), "expected"),
        ("native.turned", (r"threadgroup_barrier\(.*\);", ""), "expected"),
        ("native.signs", (r"buffer\(0\)", "buffer(9)"), "which its reflection does not have"),
        ("native.layers", (r"in\.in_TEXCOORD", "int2(1)"), "refuses the text: line"),
        ("native.layers", (r"texture2d<float> glow", "texture2d<float, access::write> glow"), "refuses the text"),
    ],
)
def test_wrong_text_fails(tmp_path, name, edit, reason):
    report = judged(tmp_path, name, edit)
    assert report.result == "failed" and reason in report.reason, report.text()


@pytest.mark.parametrize(("name", "what"), [("native.layers", "only compute"), ("waves.reductions", "cannot run simd")])
def test_what_it_only_compiles_is_not_checked(tmp_path, name, what):
    report = judged(tmp_path, name)
    assert report.result == "not checked" and "takes the text" in report.reason and what in report.reason


@pytest.mark.parametrize(
    ("script", "result", "said"),
    [
        ("", "passed", "Metal's compiler (xcrun metal) compiled the text"),
        ("'-c' in sys.argv and sys.exit('shader.metal:3:1: error: no')", "failed", "line 3:1: error: no"),
        ("sys.exit('unable to find utility')", "passed", "with a stand-in library compiled the text"),
    ],
)
def test_metals_compiler_judges_where_there_is_one(tmp_path, monkeypatch, script, result, said):
    xcrun = stand_in(tmp_path, "xcrun", script)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    report = judged(tmp_path, "native.signs", platform="ios")
    assert report.result == result and said in report.text()
    assert "unable" in script or logged_calls(xcrun)[1][:4] == ["-sdk", "iphoneos", "metal", "-std=ios-metal2.4"]
