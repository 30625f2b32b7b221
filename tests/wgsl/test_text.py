"""How the WGSL reads, and what the other commands make of it."""

import json

import numpy as np
import pytest

import shaderpipe_kernels
from shaderpipe.device import Buffer, Work, run
from shaderpipe_layout import assert_layout
from shaderpipe_validate.executors.wgpu.work import Program
from shaderpipe_validate.webgpu import tint
from support.device import as_uints, words
from support.tools import ROOT, run_shaderpipe
from support.webgpu import assert_tint_takes, dawn_package, from_glsl, write


def test_a_loop_reads_as_if_written_by_hand():
    text = write("barriers.plain").data.decode()
    expected = """\
        var i = 0u;
        loop {
            tile[local_index] = v2;
            workgroupBarrier();
            v2 = tile[(local_index + 17u) & 63u] + v2 * 3u;
            workgroupBarrier();
            if i == workgroup_id.x + 1u { break; }
            i += 1u;
        }
"""
    assert expected in text


def test_names_that_wgsl_forbids_or_uses_are_changed():
    source = from_glsl("""#version 460
        layout(binding = 0) buffer let { float fn, select, _; vec2 vec2f; } textureLoad;
        shared float array;
        float min(float type) { float f32 = type; return max(f32, array); }
        void main() { float max_ = min(textureLoad.fn);
            textureLoad.vec2f = vec2(max_, textureLoad.select + textureLoad._); }""")
    result = write(source)
    assert b"fn_: f32" in result.data and b" select: f32" in result.data
    assert_tint_takes({"names": result})


def test_layout_check_agrees_with_what_is_printed(tmp_path):
    (tmp_path / "shader.wgsl").write_bytes(write("layouts.comp").data)
    (tmp_path / "host.h").write_text("""
        struct Odd { float a, b[3], c[3][2]; };
        struct Wrong { float a, padding[3], b[3], c[3][2]; };""")
    assert_layout(f"{tmp_path}/shader.wgsl:Odd", f"{tmp_path}/host.h:Odd")
    with pytest.raises(AssertionError, match="`b` is at offset"):
        assert_layout(f"{tmp_path}/shader.wgsl:Odd", f"{tmp_path}/host.h:Wrong")


def test_layout_check_sees_direct3ds_members_through_padding_and_split_vectors(tmp_path):
    dxil = ROOT / "tests" / "fixtures" / "wgsl" / "resources.packed.dxil"
    (tmp_path / "shader.wgsl").write_bytes(write(dxil).data)
    assert b"Padded_f32" in (tmp_path / "shader.wgsl").read_bytes()
    generated = run_shaderpipe("layout", "generate", f"{dxil}:Packed", "-o", tmp_path / "host.h")
    assert generated.returncode == 0, generated.stderr
    assert_layout(f"{tmp_path}/shader.wgsl:Packed", f"{tmp_path}/host.h:Packed")


def test_kernels_are_written_with_what_a_host_needs_to_run_them(tmp_path):
    source = ROOT / "examples" / "kernels" / "histogram.shade.ts"
    assert run_shaderpipe("kernels", source, "--wgsl", tmp_path).returncode == 0
    written = {
        path.stem: (path.read_text(), json.loads(path.with_suffix(".json").read_text()))
        for path in tmp_path.glob("*.wgsl")
    }
    dawn_package()
    assert tint.refusals([(text, reflection["targets"]["wgsl"]) for text, reflection in written.values()]) == ["", ""]
    assert [each["name"] for each in written["extremes"][1]["dispatch"]["reductions"]] == ["low", "high"]

    text, reflection = written["histogram"]
    samples, expected = np.linspace(0, 2, 100, dtype="f4") ** 2, np.zeros(4, "u4")
    shaderpipe_kernels.load(source).histogram(samples, expected, (0, 4))
    values = {"loop.start": [0], "loop.count": [100], "loop.columns": [2], "samples.size": [100, 1]}
    values |= {"bins.size": [4, 1], "range": [0.0, 4.0], "scale": [1.0]}
    given = bytearray(64)
    for field in reflection["dispatch"]["input"]:
        given[field["offset"] : field["offset"] + 4 * field["words"]] = words(*values[field["name"]])
    buffers = {
        "input": Buffer(bytes(given), "uniform"),
        "samples": Buffer(samples.tobytes()),
        "bins": Buffer(bytes(16)),
    }
    places = {each["name"]: (0, each["slots"]["wgsl"]["binding"]) for each in reflection["resources"]}
    work = Work((), {places[name]: buffer for name, buffer in buffers.items()}, (2, 1, 1))
    layouts = {0: reflection["targets"]["wgsl"]["bind_groups"][0]["entries"]}
    outcome = run(Program({"compute": (text, "main")}, layouts, work), "wgpu")
    assert as_uints(outcome.resources[places["bins"]].data) == expected.tolist() and expected.sum() == 100
