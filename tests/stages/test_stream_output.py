"""`[bindings.stream-output]`, run against known values."""

import pytest

import shaderpipe
from shaderpipe.device import Buffer
from shaderpipe.errors import InputError, UsageError
from support.device import words
from support.stages import FOLDER, spirv, stages, translate
from support.stream_output import UNTOUCHED as GAP
from support.stream_output import captured


def entry(semantic, count, start=0, **more):
    return {"semantic": semantic, "component-count": count, "start-component": start, **more}


def declare(*entries, strides=(), flip_y=False):
    return {"bindings.stream-output": {"entries": list(entries), "strides": list(strides)}, "bindings.flip-y": flip_y}


def assert_holds(buffer, *vertices):
    wanted = words(*[value for vertex in vertices for value in vertex])
    assert buffer == wanted + words(GAP) * ((len(buffer) - len(wanted)) // 4)


@pytest.mark.parametrize("flip_y", [False, True])
def test_a_vertex_shader_with_gaps_rows_parts_and_strides(flip_y):
    entries = [entry("SV_Position", 4), entry("", 1), entry("tag", 1), entry("PAIR1", 1, 1)]
    entries += [entry("PAIR", 2, buffer=2), entry("SV_ClipDistance", 1, 1, buffer=2), entry("TAG0", 1, buffer=2)]
    result = translate("geometry.vs", **declare(*entries, strides=(32, 0, 16), flip_y=flip_y))
    assert "transformFeedback" in result.reflection["features"]
    first, unused, third, _ = captured([result.data])
    corners = enumerate([(-1.0, -1.0), (3.0, -1.0), (-1.0, 3.0)])
    assert_holds(first, *[(x, y, 0.5, 1.0, GAP, n + 1, 1000.0 * n, GAP) for n, (x, y) in corners])
    assert_holds(unused)
    assert_holds(third, *[(1.0 * n, 10.0 * n, 7.0 + n, n + 1) for n in range(3)])


def test_each_stream_has_its_own_buffer():
    entries = [entry("VALUE", 2), entry("VALUE", 2, 1, stream=1, buffer=1), entry("SV_Position", 4, stream=1, buffer=1)]
    shaders = [spirv("geometry.vs"), translate("geometry.streams", **declare(*entries)).data]
    drawn, other, *_ = captured(shaders, vertices=2, topology="point_list")
    assert_holds(drawn, (1.0, 2.0), (2.0, 2.0))
    assert_holds(other, *[(6.0, 7.0, 0.5, 0.0, 0.0, 1.0)] * 2)


def test_a_geometry_shader_that_emits_in_a_loop():
    entries = [entry("SV_Position", 1), entry("SV_RenderTargetArrayIndex", 1), entry("SV_PrimitiveID", 1)]
    shaders = [spirv("geometry.vs"), translate("geometry.layers", **declare(*entries)).data]
    assert_holds(captured(shaders, layers=2)[0], *[(x, layer, 40) for layer in (0, 1) for x in (-1.0, 3.0, -1.0)])


def test_a_domain_shader():
    domain = translate("tessellation.ds_tri", **declare(entry("VALUE", 1, 3), entry("SV_Position", 2, 2))).data
    factors = {(0, 256): Buffer(words(1.0, 1.0, 0.0, 0.0), "uniform")}
    buffers = captured([*stages("tessellation", "vs", "hs_cw"), domain], factors, topology="patch_list")
    assert_holds(buffers[0], *[(1.0, 0.0, 1.0)] * 3)


@pytest.mark.parametrize(
    ("name", "entries", "message"),
    [
        ("geometry.ps", [entry("SV_Target", 4)], "stream output from a pixel shader"),
        ("tessellation.hs_cw", [entry("WEIGHT", 1)], "stream output from a hull shader"),
        ("geometry.vs", [entry("PAIR2", 1)], "PAIR2, which is no output of stream 0"),
        ("geometry.vs", [entry("TAG", 1, stream=1)], "no output of stream 1"),
        ("geometry.vs", [entry("PAIR", 2, 1)], "past the 2 components of PAIR"),
        ("geometry.vs", [entry("PAIR", 1)] * 32, "all 32 locations"),
    ],
)
def test_what_the_shader_cannot_give_is_refused(name, entries, message):
    with pytest.raises(InputError, match=message):
        translate(name, **declare(*entries))


@pytest.mark.parametrize(
    ("entries", "strides", "message"),
    [
        ([entry("TAG", 1, buffer=4)], (), "buffer must be from 0 to 3"),
        ([entry("TAG", 0)], (), "component-count must be from 1 to 4"),
        ([entry("", 2)], (), "only gaps"),
        ([entry("TAG", 1), entry("", 128)], (), "516 bytes"),
        ([entry("TAG", 1), entry("TAG", 1, stream=1)], (), "one stream"),
        ([entry("TAG", 1, buffer=1)], (4,), "none for buffer 1"),
        ([entry("PAIR", 2)], (4,), "from 8 to 2048, not 4"),
        ([entry("PAIR", 2)], (10,), "a multiple of 4"),
    ],
)
def test_a_bad_declaration_is_refused(entries, strides, message):
    with pytest.raises(UsageError, match=message):
        translate("geometry.vs", **declare(*entries, strides=strides))


@pytest.mark.parametrize("target", ["glsl", "hlsl", "msl", "wgsl"])
def test_other_targets_are_refused(target):
    with pytest.raises(InputError, match=f"({target.upper()}|Metal)( output)? has no stream output"):
        shaderpipe.compile(FOLDER / "geometry.vs.dxil", target=target, settings=declare(entry("TAG", 1)))


def test_spirv_input_is_refused():
    with pytest.raises(InputError, match="stream output from SPIR-V"):
        shaderpipe.compile(spirv("geometry.vs"), settings=declare(entry("TAG", 1)))
