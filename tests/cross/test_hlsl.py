"""HLSL as output. The suite has no dxc, so glslang compiles the text here, and a script stands in for dxc's route."""

import re
import struct
import subprocess

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.validator import validate
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES, program


def path_of(name):
    return next(FIXTURES.glob(f"*/{name}.dxil"))


def written(name, **options):
    settings = {"pipeline.verify": True} | {key if "." in key else f"hlsl.{key}": options[key] for key in options}
    result = shaderpipe.compile(path_of(name), target="hlsl", settings=settings)
    return result.data.decode(), result.reflection


def slots(reflection):
    return {each["name"]: "{register} {space}".format(**each["slots"]["hlsl"]) for each in reflection["resources"]}


def members(text, struct):
    body = re.search(rf"struct {struct}\n{{\n(.*?)}};", text, re.DOTALL)[1]
    return [re.sub(r"\w+(\S*) :", r"\1:", line.strip()) for line in body.splitlines()]


@pytest.mark.parametrize(
    "name",
    [
        "native.measured",
        "native.turned",
        "arithmetic.integers32",
        "arithmetic.packed",
        "arithmetic.carry",
        "buffers.shared_atomics",
        "textures.loaded",
    ],
)
def test_the_text_means_the_same(tmp_path, name):
    assert_means_the_same(tmp_path, name)


def test_a_loop_that_is_marked_for_unrolling(tmp_path):
    assert "[unroll]" in assert_means_the_same(tmp_path, "arrays.counted")


def test_a_whole_matrix_is_read_from_rows_of_words(tmp_path):
    assert "float4x4(" in assert_means_the_same(tmp_path, "targets.products", buffers="raw")


def assert_means_the_same(tmp_path, name, **options):
    text, reflection = written(name, shader_model="6.0", **options)  # glslang lacks the templated loads of 6.2
    stage = {"compute": "comp", "vertex": "vert"}[reflection["stage"]]
    command = [program("glslangValidator"), "--stdin", "-D", "-V", "-S", stage, "-e", "main", "-fhlsl_functionality1"]
    result = subprocess.run([*command, "-o", "a.spv"], input=text.encode(), cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()
    config = Config.load(settings={"validate.failures": str(tmp_path), "validate.rounds": 3})
    again = Written("spirv", (tmp_path / "a.spv").read_bytes(), None)
    report = validate(Source.from_file(str(path_of(name))), config, again)
    assert report.result == "passed", report.text()
    return text


def test_buffers_keep_their_kinds():
    text, reflection = written("native.kinds")
    assert "StructuredBuffer<Material> materials : register(t3, space0);" in text
    assert members(text, "Material") == ["float roughness;", "uint id;", "float colour[3];"]
    assert "hits.IncrementCounter()" in text and "ByteAddressBuffer" not in text
    expected = {"materials": "t3 0", "Frame": "b1 0", "results": "u0 0", "hits": "u1 0", "hits_counter": "u1 0"}
    assert slots(reflection) == expected
    text, reflection = written("native.kinds", buffers="raw")
    assert "StructuredBuffer" not in text and "uint4 Frame_data[1]" in text
    assert slots(reflection)["hits_counter"] == "u513 1" and "hits_counter : register(u513, space1)" in text


def test_the_signature_is_the_sources_and_no_buffer_is_added():
    corner = [
        "float2 : TEXCOORD3;",
        "noperspective float4 : SV_Position;",
        "nointerpolation int : KIND0;",
        "centroid float2 [2]: PAIR0;",
        "float2 [2]: BESIDE0;",
    ]
    text, reflection = written("native.corner")
    assert members(text, "spInputs") == ["uint : SV_VertexID;", "float3 : NORMAL0;", "uint : SV_InstanceID;"]
    assert members(text, "spOutputs") == corner
    assert "cbuffer" not in text and "Base" not in text and reflection["resources"] == []
    text, _ = written("native.painted")
    assert members(text, "spInputs") == corner
    assert "spW = spInput.SV_Position.w;" in text


def test_atomics_on_a_raw_buffer_keep_their_sign_and_width():
    text, _ = written("native.signs")
    assert re.search(r"int spInterlockedMin\(uint spA, int spB\)", text)
    assert "CompareExchange" not in text
    text, _ = written("native.wide", shader_model="6.6")
    assert "words.InterlockedMax64(spA, spB, spResult);" in text
    assert text.count("register(u2") == 1


def test_ways_to_sample_that_spirv_cross_lacks():
    text, _ = written("native.shadowed")
    assert "base.GatherCmp(nearer, spA, spB, int2(1, -2))" in text
    assert "SamplerComparisonState nearer : register(s2, space0);" in text
    assert "Texture2D<float4> base : register(t0, space0);" in text
    assert "glow.CalculateLevelOfDetailUnclamped(blended, spA)" in text


def test_a_uav_keeps_its_elements_and_wide_constants_become_rows():
    text, reflection = written("native.shaded")
    assert "RWTexture2D<unorm float2> shades" in text and "uint4 Odd_data[6]" in text
    assert [each["normalized"] for each in reflection["resources"] if each["name"] == "shades"] == ["unorm"]


def test_root_constants_go_back_to_their_registers():
    text, reflection = written("native.rooted", **{"bindings.model": "root-signature"})
    assert slots(reflection) == {"results": "u0 0", "Frame": "b1 0", "Steps": "b3 0"}
    assert re.search(r"cbuffer Frame\w+ : register\(b1, space0\)", text) and "uint4 Steps_data[3]" in text
    assert "Steps_data[2u].y" in text and "Frame_data[0u].y" in text


def test_a_short_literal_does_not_widen_its_arithmetic():
    assert " * uint16_t(100)" in written("native.narrow")[0]


def test_an_index_stays_non_uniform():
    assert "tables[NonUniformResourceIndex(spA)][spB]" in written("native.tabled")[0]


def test_each_view_of_a_heap_has_a_space_of_its_own():
    text, reflection = written("buffers.heap")
    places = [each["slots"]["hlsl"] for each in reflection["resources"] if each["kind"] != "counter"]
    assert len({place["space"] for place in places}) == len(places) > 1
    assert all("register({register}, space{space})".format(**place) in text for place in places)


def test_a_geometry_shader_has_its_stream():
    text, reflection = written("geometry.adjacent")
    assert re.search(r"void main\(\w+adj spInputs spInput\[[46]\], .*inout \w+Stream<spOutputs> spStream\)", text)
    assert "spEmit();" in text and reflection["targets"]["hlsl"]["profile"] == "gs_6_2"


def test_a_mesh_shader_keeps_its_semantics():
    text, reflection = written("mesh.ms_payload", shader_model="6.5")
    assert re.search(r"#define (TEXCOORD\d+) VALUE0\n.* : \1;", text, re.DOTALL)
    assert reflection["targets"]["hlsl"]["profile"] == "ms_6_5"


def test_the_reflection_says_how_to_compile_it():
    assert written("native.kinds")[1]["targets"]["hlsl"] == {"profile": "cs_6_2", "entry": "main", "arguments": []}
    assert written("special.basic-half")[1]["targets"]["hlsl"]["arguments"] == ["-enable-16bit-types", "-Gis"]


def test_without_names_resources_go_by_their_registers():
    text, _ = written("native.kinds", **{"emit.names": False})
    assert "u1.IncrementCounter()" in text
    assert not re.search("materials|Material|roughness|gain", text)


@pytest.mark.parametrize(
    ("name", "model", "message", "hint"),
    [
        ("native.wide", "6.5", "shader model 6.5 has no 64-bit atomics", 'hlsl.shader-model = "6.6"'),
        ("native.tabled", "5.0", "has no arrays of buffers", '"5.1"'),
        ("waves.votes", "5.1", "has no wave operations", '"6.0"'),
        ("arithmetic.halves", "6.0", "has no 16-bit types", '"6.2"'),
        ("graphics.starts", "6.6", "has no SV_StartVertexLocation", '"6.8"'),
        ("waves.sized", "6.2", "has no .*[wW]ave ?[sS]ize", "hlsl.shader-model"),
        ("pixel", "5.0", "would share the register", "has no spaces"),
        ("geometry.streams", "6.8", "has no geometry shaders with several streams", "target dxil"),
        ("evaluated", "6.0", "has no EvaluateAttribute on an array", "target dxil"),
        ("members.widths-stripped", "6.8", "accessed at several widths", 'hlsl.buffers = "raw"'),
    ],
)
def test_refusals(name, model, message, hint):
    source = FIXTURES / "cross" / "pixel.dxil" if name == "pixel" else path_of(name)
    with pytest.raises(shaderpipe.InputError, match=message) as caught:
        shaderpipe.compile(source, target="hlsl", settings={"hlsl.shader-model": model})
    assert hint in caught.value.hint


def judged(folder, name, script, more=None):
    dxc = stand_in(folder, "dxc", script)
    settings = {"dxc.path": str(dxc), "dxc.arguments": ["-DOURS"], "validate.failures": str(folder)}
    return validate_target(
        Source.from_file(str(path_of(name))), Config.load(settings=settings | (more or {})), "hlsl"
    ), dxc


@pytest.mark.parametrize("name", ["twins.bits", "twins.appended", "twins.perspective"])
@pytest.mark.parametrize(("twin", "result"), [("", "passed"), ("-wrong", "failed")])
def test_validate_runs_what_dxc_gives(tmp_path, name, twin, result):
    report, dxc = judged(tmp_path, name, f"import shutil\nshutil.copy({str(path_of(name + twin))!r}, sys.argv[-1])")
    assert (report.result, report.blame) == (result, "hlsl" if twin else ""), report.text()
    assert "-Gis" in logged_calls(dxc)[0] and "-DOURS" not in logged_calls(dxc)[0]


def test_two_halves_in_a_word_may_each_be_open_on_another_side(tmp_path):
    (tmp_path / "given").write_bytes(struct.pack("<2e", 1, 0.3) * 8)
    script = f"import shutil\nshutil.copy({str(path_of('paired-bits'))!r}, sys.argv[-1])"
    report, _ = judged(tmp_path, "paired", script, {"validate.buffers": {"t0": str(tmp_path / "given")}})
    assert report.result == "not checked" and "less closely" in report.reason, report.text()


@pytest.mark.parametrize(
    ("said", "result", "reason"),
    [
        ("%s:7:3: error: no such thing", "failed", "dxc refuses the text at line 7: no such thing"),
        ("error: invalid profile cs_6_2", "not checked", "dxc does not know cs_6_2"),
    ],
)
def test_validate_passes_on_what_dxc_says(tmp_path, said, result, reason):
    report, _ = judged(tmp_path, "twins.bits", f"sys.exit({said!r}.replace('%s', sys.argv[1]))")
    assert (report.result, report.reason) == (result, reason)
