"""What one shader alone does not show: linking, numbering, conventions and refusals. `test_matrix` has the rest."""

import re
import subprocess

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe.reflection import from_json
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.routes.glslang import compiled
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.validator import validate
from support.device import words
from support.gl import draw, settings_of, slots, translate
from support.tools import FIXTURES, program

FRAME = words(0.0, 0.0, 0.0, 0.0, 100, 0, 0, 0)


@pytest.mark.parametrize("dialect", ["es300", "es310", "gl330", "gl410", "gl450"])
def test_stages_that_were_translated_apart_link(dialect):
    corner = translate("corner", dialect, depth_range="minus-one-to-one")
    assert draw([corner, translate("packed", dialect)], FRAME)[0, 0].tolist() == [0.25, 0.5, 110, 0.25]
    assert draw([corner, translate("fewer", dialect)], FRAME)[0, 0, 0] == 0.5


@pytest.mark.parametrize("preset", ["webgl2", "gles", "opengl"])
def test_a_preset_draws_as_direct3d_does(preset):
    pixels = draw([translate(name, config=preset) for name in ("corner", "fewer")], FRAME, size=(2, 2))
    assert pixels[:, 0].tolist() == [[0.25, 0.5, 0.5, 1], [0.75, 1.5, 0.5, 1]]


def test_a_texture_gets_its_rows_in_direct3d_order():
    pixels = draw([translate(name, "es300", y_direction="texture") for name in ("corner", "fewer")], FRAME, size=(2, 2))
    assert pixels[::-1, 0].tolist() == [[0.25, 0.5, 0.5, 1], [0.75, 1.5, 0.5, 1]]


@pytest.mark.parametrize("preset", ["gles", "opengl"])
@pytest.mark.parametrize(
    ("hull", "partitioning", "facing"), [("hs_cw", "fractional_odd", 2), ("hs_ccw", "fractional_even", 1)]
)
def test_the_domain_shader_takes_the_hull_shaders_winding(preset, hull, partitioning, facing):
    control = translate(f"stages/tessellation.{hull}", config=preset)
    stated = control.reflection["targets"]["glsl"]["tessellator"]
    assert stated == {"partitioning": partitioning, "output-topology": f"triangle_{hull[3:]}"}
    others = [
        translate(f"stages/tessellation.{name}", config=preset, **stated) for name in ("vs", "ds_tri", "ps_facing")
    ]
    # As on Vulkan, the patch drawn directly faces back, which ps_facing shows as 2.
    assert draw([control, *others], words(1.0, 1.0, 0, 0), topology="patch_list")[0, 0].tolist() == [facing] * 4


def test_each_pair_of_texture_and_sampler_has_a_unit():
    result = translate("two_samplers", "gl450")
    found = slots(result)
    units = [(unit["unit"], unit["name"], unit["sampler"]) for unit in found["map"]["units"]]
    assert units == [(0, "map_nearest", "nearest"), (15, "map_blended", "blended"), (14, "map", None)]
    assert found["blended"]["units"] == [found["map"]["units"][1]]
    for number, name, _ in units:
        assert f"layout(binding = {number}) uniform sampler2D {name};" in result.data.decode()


def test_each_kind_is_numbered_by_register_and_what_collides_moves():
    numbers = {name: place["binding"] for name, place in slots(translate("crowded", "es310")).items()}
    assert numbers == {"Frame": 1, "words": 0, "counted": 2, "values": 3, "counted_counter": 1}
    moved = {"bindings.shift.u": 10, "bindings.resource.Frame.binding": 5}
    numbers = {name: place["binding"] for name, place in slots(translate("crowded", "es310", **moved)).items()}
    assert numbers == {"Frame": 5, "words": 10, "counted": 12, "values": 0, "counted_counter": 1}


def test_a_version_without_bindings_goes_by_names():
    result = translate("named", config="webgl2")
    text, found = result.data.decode(), slots(result)
    assert result.reflection["targets"]["glsl"]["by_name"] and "binding" not in text
    assert f"uniform {found['input']['name']}\n" in text
    assert f"sampler2D {found['image2D']['units'][0]['name']};" in text


def test_a_format_is_stated_or_inferred_with_a_warning():
    inferred = translate("painted", "es310")
    assert slots(inferred)["canvas"]["format"] == "rgba32float"
    assert "canvas is taken to have the format rgba32float" in inferred.warnings[0]
    stated = translate("painted", "es310", **{"bindings.resource.canvas.format": "rgba8unorm"})
    assert (slots(stated)["canvas"]["format"], stated.warnings) == ("rgba8unorm", ())
    assert stated.data.count(b"rgba8)") == 2
    assert "format" not in slots(translate("painted"))["canvas"]


def test_the_uniforms_that_were_added_are_reflected():
    assert slots(translate("corner", config="webgl2"))["first_vertex"] == {"kind": "uniform", "name": "first_vertex"}
    assert "target_height" in slots(translate("fewer", config="webgl2"))
    assert "target_height" not in slots(translate("packed", config="webgl2"))


@pytest.mark.parametrize(
    ("name", "dialect", "given", "message", "remedy"),
    [
        ("halves", "es300", {}, "GLSL ES 3.00 has no compute shaders", {"version": 310}),
        ("lowering/graphics.clipping", "es320", {}, "no clip distances", {"extensions": ["GL_EXT_clip_cull_distance"]}),
        ("lowering/waves.votes", "gl450", {}, "no wave operations", {"vulkan": True}),
        ("lowering/arithmetic.doubles", "es320", {}, "no doubles", {"es": False, "version": 450}),
        ("corner", None, {"es": True}, "no first vertex", {"bindings.subtract-base": False}),
        ("two_samplers", "gl450", {"glsl.limits.textures": 2}, "needs 3 textures", {"glsl.limits.textures": 3}),
        ("corner", "es320", {"glsl.limits.varyings": 4}, "cannot pack KIND0", {"glsl.limits.varyings": 5}),
        ("stages/tessellation.ds_tri", None, {"output-topology": "point"}, "partitioning", {"partitioning": "pow2"}),
    ],
)
def test_a_refusal_names_the_key_that_helps(name, dialect, given, message, remedy):
    with pytest.raises(shaderpipe.InputError, match=message) as refusal:
        translate(name, dialect, **given)
    assert next(iter(remedy)) in refusal.value.hint
    assert translate(name, dialect, **given | remedy).data.startswith(b"#version")


def test_a_format_that_es_lacks_is_refused():
    with pytest.raises(shaderpipe.InputError, match="in the format rg32float"):
        translate("painted", "es320", **{"bindings.resource.canvas.format": "rg32float"})


SPECIALIZED = """#version 450
layout(constant_id = 3) const int taps = 4;
layout(constant_id = 5) const float gain = 1.5;
layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform sampler state;
layout(location = 0) out vec4 color;
vec4 look(texture2D t, sampler s) { return texture(sampler2D(t, s), gl_FragCoord.xy); }
void main() { color = vec4(taps, gain, 0, 0); if (gl_FragCoord.y > 9.0) color += look(image, state); }
"""


@pytest.fixture(scope="module")
def specialized(tmp_path_factory):
    path = tmp_path_factory.mktemp("glsl") / "specialized.spv"
    command = [program("glslangValidator"), "--stdin", "-S", "frag", "-V", "-o", path]
    subprocess.run(command, input=SPECIALIZED.encode(), capture_output=True, check=True)
    return path


def test_specialization_constants_are_set_by_key_or_by_macro(specialized):
    settings = {"glsl.constants": {"taps": -8}, "pipeline.verify": True}
    result = shaderpipe.compile(specialized, target="glsl", config="webgl2", settings=settings)
    macro = result.reflection["targets"]["glsl"]["macros"]["5"]
    defined = result.data.replace(b"\n", f"\n#define {macro} 2.5\n".encode(), 1)
    pixels = draw([translate("corner", config="webgl2"), result._replace(data=defined)], FRAME)
    assert pixels[0, 0].tolist() == [-8, 2.5, 0, 0]
    assert (
        b"layout(constant_id = 3) const int taps = -8;"
        in shaderpipe.compile(specialized, target="glsl", settings=settings).data
    )


@pytest.mark.parametrize("value", [1.5, True, 1 << 31, "many"])
def test_a_constant_must_fit_its_type(specialized, value):
    with pytest.raises(shaderpipe.InputError, match="i32, cannot hold"):
        shaderpipe.compile(specialized, target="glsl", settings={"glsl.constants": {"3": value}})


@pytest.mark.recent
@pytest.mark.parametrize("dialect", [settings_of("es310"), {}], ids=["es", "vulkan"])
@pytest.mark.parametrize(
    ("old", "new", "reason"), [("atomicMax", "atomicMin", "expected"), ("main", "niam", "(link|refuse)")]
)
def test_validation_fails_a_text_that_is_wrong(tmp_path, dialect, old, new, reason):
    path = FIXTURES / "cross" / "gl.signed_atomics.dxil"
    settings = dialect | {"validate.failures": str(tmp_path)}
    result = shaderpipe.compile(path, target="glsl", settings=settings)
    written = Written("glsl", result.data.replace(old.encode(), new.encode()), from_json(result.reflection))
    report = validate(Source.from_file(str(path)), Config.load(settings=settings), written)
    assert report.result == "failed" and re.search(reason, report.reason), report.text()


@pytest.mark.parametrize("direction", ["window", "texture"])
@pytest.mark.parametrize("name", ["fewer", "instanced"])
def test_validation_undoes_the_conventions(tmp_path, name, direction):
    config = Config.load("webgl2", settings={"glsl.y-direction": direction, "validate.failures": str(tmp_path)})
    report = validate_target(Source.from_file(str(FIXTURES / "cross" / f"gl.{name}.dxil")), config, "glsl")
    assert report.result == "passed", report.text()


def test_a_continue_that_mesa_gets_wrong_is_warned_of():
    source = """#version 450
layout(binding = 0) buffer Data { int d[]; };
void main() {
    for (int i = 0; i < d[4]; i++) {
        switch (d[0]) {
            case 0: switch (d[1]) { case 0: d[2]++; continue; case 1: d[5]++; break; case 2: d[6]++; } d[3] += 9; break;
            case 1: d[7]++; break;
        }
        d[3]++;
    }
}"""
    spirv = compiled(source.encode(), "compute", Config.load())
    assert "two switches" in shaderpipe.compile(spirv, target="glsl", config="gles").warnings[0]
    ladders = {"lower-switch.mode": "if-ladder"}
    assert shaderpipe.compile(spirv, target="glsl", config="gles", settings=ladders).warnings == ()
