"""Buffers as structs: their declarations, and that each access still reaches Direct3D's bytes."""

import re

import pytest

import shaderpipe
from support.device import B, T, U, as_floats, as_uints, run_compute, words
from support.lowering import FOLDER, spirv, translate
from support.tools import disassemble

# Every word is another normal float, and so is each of its halves.
DATA = words(*(0x4000_3C00 + index * 0x0001_0001 for index in range(1024)))
ALL = [
    "scene",
    "scene-unoptimized",
    "neighbours",
    "placed",
    "elements",
    "elements-raw",
    "tally",
    "guests",
    "scattered",
    "widths",
    "unused_widths",
]


def glsl(name, **settings):
    settings = {"glsl.vulkan": True} | settings
    text = shaderpipe.compile(FOLDER / f"members.{name}.dxil", target="glsl", settings=settings).data.decode()
    return " ".join(text.split())


def run(module):
    return run_compute(module, {B: DATA, T: DATA, U: bytes(4092) + words(1 << 31), U + 1: DATA}, 8)


@pytest.mark.parametrize("name", ALL)
def test_a_struct_gives_what_rows_and_words_give(name):
    typed, rows = spirv(f"members.{name}"), spirv(f"members.{name.partition('-')[0]}-stripped")
    assert len(re.findall("OpMemberName", disassemble(typed))) > len(re.findall("OpMemberName", disassemble(rows)))
    found = run(typed)
    assert found == run(rows)
    assert any(found[U][:256]) if name != "tally" else found[U + 1] != DATA


@pytest.mark.parametrize("name", ALL)
def test_layouts_are_the_standard_ones_and_need_no_feature(name):
    result, rows = translate(f"members.{name}"), translate(f"members.{name.partition('-')[0]}-stripped")
    assert set(result.reflection["features"]) <= set(rows.reflection["features"])
    assert "offset" not in glsl(name)


@pytest.mark.parametrize(
    ("name", "declarations"),
    [
        ("scene", ["float scale; float shifted_x; float shifted_y; float shifted_z; mat4 view; mat3x4 turn;"]),
        ("scene", ["uvec4 pairs[3]; Light lights[3]; Fog fog; mat3x2 by_row[2]; ivec2 whole[2]; float thin[3];"]),
        ("scene", ["struct Fog { float density; int after_struct_x; int after_struct_y; };", "vec4 grid[2][3];"]),
        ("placed", ["uint padding0; uint early; uvec4 padding2[1]; vec4 mid;"]),
        ("elements", ["struct Vertex { vec3 position; float normal[3]; vec2 uv; };", "mat4 pose; float spin[3][3];"]),
        ("tally", ["struct Tally { uint counts[2]; int least; uint level; uint bins[4]; };"]),
        ("widths", ["uint a_b; uint b; float c; uvec2 d;", "uint16_t a; float16_t b[2]; uint16_t c; uint d[4];"]),
        ("unused_widths", ["float c; uvec2 d; uvec4 e[2];"]),
    ],
)
def test_declarations(name, declarations):
    text = glsl(name)
    assert [each for each in declarations if each not in text] == []


@pytest.mark.parametrize("target", ["hlsl", "msl"])
@pytest.mark.parametrize("name", ["scene", "guests", "placed", "elements"])
def test_other_languages_can_say_the_layouts(name, target):
    text = shaderpipe.compile(FOLDER / f"members.{name}.dxil", target=target).data.decode()
    assert {"scene": "shifted_y", "guests": "others", "placed": "early", "elements": "bones"}[name] in text


def test_wide_members_keep_their_types_where_the_shader_computes_with_them():
    text = shaderpipe.compile(FOLDER / "buffers.widths.dxil", target="glsl").data.decode()
    assert "uint64_t large; double real;" in " ".join(text.split())


def test_an_index_with_bounds_goes_straight_to_its_array():
    text = disassemble(spirv("members.bounded"))
    assert not re.search("OpSelect |UMin|OpUDiv|OpUMod", text)


def test_whole_vectors_stay_whole():
    assert re.search(r"vertices\.data\[[\w.]+\]\.position = bones\.data\[[^;]*\]\.position;", glsl("elements"))


@pytest.mark.parametrize("build", ["", "-stripped"])
def test_stages_declare_buffers_alike(build):
    vertex, pixel = (re.findall(r"(?:struct|uniform|buffer) \w+ {.*?}", glsl(stage + build)) for stage in ("vs", "ps"))
    assert len(vertex) >= 3
    assert vertex == pixel


def test_exact_numerics_read_past_an_array_as_direct3d_does():
    module = shaderpipe.compile(FOLDER / "members.past.dxil", settings={"dxil.numerics": "exact"}).data
    found = run_compute(module, {B: words(*map(float, range(100))), U: bytes(2048)}, 8)[U]
    assert as_floats(found)[1::64] == [16.0 + 4 * index for index in range(8)]


def test_push_constants_that_end_within_an_array():
    result = translate("members.pushed", push_constants="Tail")
    found = as_uints(run_compute(result.data, {U: bytes(512)}, 2, push_constants=words(*range(10)))[U])
    assert (found[:3], found[64:67]) == ([1, 4, 9], [1, 8, 9])
    assert result.reflection["resources"][-1]["size"] == 40


def test_length_of_a_buffer_of_halves_that_is_never_read():
    assert as_uints(run_compute(spirv("members.measured"), {T: bytes(36), U: bytes(4)})[U]) == [6]
