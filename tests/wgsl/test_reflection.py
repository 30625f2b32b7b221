"""What the host is told, and what is refused."""

import pytest

from shaderpipe.device import Buffer, Draw, Image, Sampler, Work, run
from shaderpipe.errors import InputError, UsageError
from shaderpipe_validate.executors.wgpu.work import Program
from support import lowering
from support.device import as_floats, words
from support.tools import FIXTURES
from support.webgpu import EVERYTHING, assert_tint_takes, from_glsl, own, slots, write


def entries(result):
    return {entry["binding"]: entry for group in own(result)["bind_groups"] for entry in group["entries"]}


def test_a_vertex_shader_gives_its_attributes_and_the_buffer_of_its_bases():
    result = write("pair.vs", config="webgpu")
    assert own(result)["vertex_buffer"] == {
        "arrayStride": 20,
        "attributes": [
            {"shaderLocation": 0, "format": "float32x2", "offset": 0},
            {"shaderLocation": 1, "format": "sint32x3", "offset": 8},
        ],
    }
    assert slots(result) == {"draw_bases": {"group": 0, "binding": 639, "name": "draw_bases"}}
    assert entries(result) == {
        639: {"binding": 639, "visibility": 1, "buffer": {"type": "uniform", "minBindingSize": 8}}
    }
    assert slots(write("pair.vs", {"bindings.subtract-base": False})) == {}


def test_stages_link_though_they_declare_different_parts_of_a_register():
    vertex, pixel = write("pair.vs"), write("pair.ps")
    stages = {"vertex": (vertex.data.decode(), "vs"), "fragment": (pixel.data.decode(), "ps")}
    resources = {(0, 639): Buffer(bytes(8), "uniform"), (0, 0): Image((bytes(16),), (1, 1, 1)), (0, 128): Sampler()}
    corners = b"".join(words(x, y, 10, 0, 0) for x, y in [(-1.0, -1.0), (3.0, -1.0), (-1.0, 3.0)])
    layouts = {0: [*entries(vertex).values(), *entries(pixel).values()]}
    work = Work((), resources, draw=Draw(size=(4, 1)))
    drawn = as_floats(run(Program(stages, layouts, work, own(vertex)["vertex_buffer"], corners), "wgpu").targets[0])
    # Two pixels are discarded. The third has basis[0] * 2.5 + 0.25 + color.xyx; only vertex 1 adds nothing to its y.
    assert drawn[:8] == [0] * 8 and drawn[8:11] == pytest.approx([9.75, 13.25 + 25 * (1 - 0.3125), 14.75])


def test_arrays_list_their_elements_and_textures_their_shapes():
    picked = write("resources.picked", {"bindings.space.0.set": 2})
    assert slots(picked)["layers"]["group"] == 2
    assert [(each["index"], each["binding"]) for each in slots(picked)["layers"]["elements"]] == [
        (0, 4),
        (1, 5),
        (2, 6),
    ]
    assert entries(write("resources.lines"))[9]["texture"] == {
        "sampleType": "unfilterable-float",
        "viewDimension": "2d-array",
        "multisampled": False,
    }
    depths = entries(write("resources.depths"))
    assert (depths[10]["texture"]["sampleType"], depths[132]["sampler"]["type"]) == ("depth", "comparison")


def test_a_format_is_inferred_with_a_warning_or_stated():
    inferred = write("resources.lines")
    assert slots(inferred)["line_out"]["format"] == "r32float" and "line_out is taken to have" in inferred.warnings[0]
    stated = write("resources.lines", {"bindings.resource.u8.format": "rgba16float"})
    assert entries(stated)[392]["storageTexture"]["format"] == "rgba16float" and not stated.warnings
    with pytest.raises(InputError, match="line_out has f32 elements"):
        write("resources.lines", {"bindings.resource.line_out.format": "r32uint"})
    with pytest.raises(UsageError, match="'rgba9' is no format"):
        write("resources.lines", {"bindings.resource.line_out.format": "rgba9"})


def test_limits_above_the_defaults_are_listed():
    assert own(write("resources.wide"))["limits"] == {
        "maxComputeWorkgroupStorageSize": 20000,
        "maxComputeInvocationsPerWorkgroup": 512,
        "maxComputeWorkgroupSizeX": 512,
    }
    assert own(write("barriers.plain"))["limits"] == {}


HALVES = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(binding = 0) buffer Halves { f16vec2 halves[]; };
void main() { halves[0] = clamp(halves[1] * 2.5hf, -1.0hf, 65504.0hf); }"""


@pytest.mark.parametrize(
    ("source", "settings", "feature"),
    [
        (lambda: from_glsl(HALVES), {}, "shader-f16"),
        (lambda: lowering.FOLDER / "waves.votes.dxil", {}, "subgroups"),
        (lambda: lowering.FOLDER / "graphics.two_sources.dxil", {"bindings.dual-source": True}, "dual-source-blending"),
        (lambda: from_glsl("#version 460\nvoid main() { gl_ClipDistance[1] = 1; }", "vert"), {}, "clip-distances"),
        (lambda: "resources.lines", {"bindings.resource.u8.format": "r16float"}, "texture-formats-tier1"),
        (lambda: "resources.repainted", {}, "texture-formats-tier2"),
    ],
)
def test_a_feature_needs_its_key_and_is_listed(source, settings, feature):
    with pytest.raises(InputError, match=f"optional feature {feature}") as refusal:
        write(source(), settings)
    key, _, value = refusal.value.hint.split("--set ")[1].split(",")[0].rstrip(".").partition("=")
    assert own(write(source(), settings | {key: value == "true" or value}))["features"] == [feature]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("arithmetic.doubles", "no 64-bit floats"),
        ("buffers.heap", "descriptor heap"),
        ("graphics.depth", "no output for SV_StencilRef"),
        ("graphics.early", "no early depth and stencil tests"),
        ("graphics.starts", "no writes from a vertex shader"),
        ("textures.exchanged", "no atomics on textures"),
        ("textures.quads", "no derivatives outside pixel shaders"),
    ],
)
def test_what_webgpu_lacks_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        write(lowering.FOLDER / f"{name}.dxil", EVERYTHING)


def test_a_refusal_gives_its_line():
    text = (
        "#version 460\nlayout(binding = 0) buffer B { float x; };\nvoid main() {\n x = 1;\n x = float(double(x) / 3); }"
    )
    with pytest.raises(InputError, match="no 64-bit floats") as refusal:
        write(from_glsl(text, "comp", "-g"))
    assert refusal.value.line == 5


def test_specialization_constants_are_overrides():
    text = write("operations.comp").data.decode()
    assert "@id(3) override BIAS: i32 = -2;" in text and "@id(4) override DOUBLED: bool = true;" in text
    assert "@workgroup_size(8, constant" in text


def test_root_constants_become_a_uniform_buffer():
    result = write(FIXTURES / "engines" / "signed.fill.dxil", {"bindings.model": "root-signature"})
    pushed = [each["slots"]["wgsl"] for each in result.reflection["resources"] if each["kind"] == "push-constants"]
    assert len(pushed) == 2 and {(each["group"], each["binding"]) for each in pushed} == {(0, 638)}
    assert_tint_takes({"blend": result})
