"""The `[bindings]` table, reflection, and what is refused by name."""

import json
import subprocess
import sys

import pytest

from shaderpipe.errors import InputError, UsageError
from shaderpipe.reflection import from_json, to_json
from support.device import run_compute, words
from support.lowering import FOLDER, recipes, translate
from support.tools import ROOT, run_shaderpipe


def slots(name, **bindings):
    resources = translate(name, **bindings).reflection["resources"]
    return {item["name"]: (item["set"], item["binding"]) for item in resources}


def test_default_slots():
    assert slots("buffers.resource_arrays") == {"several": (0, 2), "results": (0, 384), "ones": (0, 259)}
    assert slots("buffers.divergent")["unbounded"] == (1, 1)
    assert slots("textures.clamped") == {"flat": (0, 0), "nearest": (0, 128)}
    assert slots("buffers.counters")["consumed_counter"] == (0, 514)
    assert slots("buffers.heap") == {"ResourceDescriptorHeap": (0, 646)}


def test_a_resource_overrides_its_space_which_overrides_the_shifts():
    options = {"shift": {"t": 10, "u": 20}, "space": {"1": {"set": 3, "t": 30}}}
    assert slots("buffers.divergent", **options) == {"results": (0, 20), "unbounded": (3, 31)}
    assert slots("buffers.divergent", **options, resource={"t1,space1": {"binding": 7}})["unbounded"] == (3, 7)
    moved = slots("buffers.counters", resource={"appended": {"set": 2, "counter-binding": 5}})
    assert (moved["appended"], moved["appended_counter"]) == ((2, 385), (2, 5))
    assert slots("buffers.heap", heap={"buffer": {"set": 2, "binding": 0}}) == {"ResourceDescriptorHeap": (2, 0)}


def test_the_shader_uses_the_slots_that_it_reports():
    result = translate("buffers.pushed", shift={"u": 3}, resource={"Small": {"set": 1, "binding": 300}})
    assert run_compute(result.data, {3: bytes(4), (1, 300): words(1, 2, 3, 4, 5, 0, 0, 0)})[3] == words(25)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("buffers.pushed", {"shift": {"u": 257}}, r"results \(u0, space0\) and Small \(b1, space0\) both map to set 0"),
        ("buffers.counters", {"shift": {"counter": 384}}, r"appended \(u1.* and the counter of appended"),
        ("buffers.pushed", {"shift": {"b": 2**32 - 1}}, "does not fit in 32 bits"),
        ("buffers.pushed", {"push_constants": "u0"}, "results as push constants"),
        ("graphics.vs", {"vertex_locations": {"VALUE": 1}}, "TEXCOORD1 has no location"),
        (
            "graphics.vs",
            {"vertex_locations": {"VALUE": 1, "TEXCOORD1": 1}},
            "VALUE and TEXCOORD1 both map to location 1",
        ),
        ("graphics.ps", {"dual_source": True}, "SV_Target3 with dual-source"),
        ("graphics.samples", {}, "without bindings.sample-count"),
        ("refused.amd", {}, "AMD's AGS vendor extension"),
        ("refused.nvidia", {}, "NVIDIA's NVAPI vendor extension"),
        ("refused.status", {}, "residency status of the raw or structured buffer sparse"),
        ("refused.green", {}, "GatherCmp of a channel other than red"),
        ("refused.offset", {}, "SampleLevel with an offset that is not constant"),
        ("refused.feedback", {}, "sampler feedback"),
        ("graph.all", {}, r"a work graph \(the node shader leaf\)"),
        ("library.all", {}, "Choose one with -E: (first, second|second, first)"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(InputError, match=message):
        translate(name, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shift": {"t": -1}}, "t must be from 0"),
        ({"space": {"one": {"set": 1}}}, "a register space's number"),
        ({"heap": {"textures": {"set": 1}}}, "no kind of descriptor"),
        ({"sample_count": 3}, "1, 2, 4, 8 or 16"),
        ({"resource": {"Small": {"set": 1}, "b1": {"set": 2}}}, "twice"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(UsageError, match=message):
        translate("buffers.pushed", **options)


def members(resource):
    return [(member["name"], member["offset"], member["size"]) for member in resource["members"]]


@pytest.mark.parametrize("build", ["", "-handles"])
def test_members_of_a_constant_buffer(build):
    scene = translate(f"buffers.constants{build}").reflection["resources"][1]
    assert (scene["name"], scene["kind"], scene["register"], scene["size"]) == ("Scene", "constant-buffer", "b0", 188)
    assert members(scene) == [
        *(("scale", 0, 4), ("origin", 4, 12), ("pair", 16, 24), ("by_column", 48, 28), ("by_row", 80, 40)),
        *(("lit", 120, 4), ("lights", 128, 56), ("last", 184, 4)),
    ]
    by_row, lit, lights = scene["members"][4:7]
    assert [by_row[key] for key in ("rows", "columns", "row_major", "matrix_stride", "array")] == [3, 2, True, 16, []]
    assert (lit["scalar"], lights["array"], lights["array_stride"]) == ("bool", [2], 32)
    assert members(lights) == [("position", 0, 12), ("kind", 12, 4), ("range", 16, 8)]


def test_matrices_of_one_row_or_column():
    thin = translate("buffers.thin_matrices").reflection["resources"][1]
    assert members(thin) == [("columns", 0, 60), ("single", 64, 36), ("two", 112, 28), ("z", 140, 4)]
    assert [member["array"] for member in thin["members"]] == [[4], [], [2], []]


def test_members_of_structured_buffers():
    mixed = translate("buffers.widths").reflection["resources"][0]
    assert (mixed["size"], members(mixed)) == (16, [("a", 0, 2), ("b", 2, 2), ("c", 4, 4), ("d", 8, 8)])
    _, rows, triples = translate("buffers.structured").reflection["resources"][:3]
    assert (members(rows), members(triples)) == ([("cells", 0, 20)], [("", 0, 12)])


def test_a_stripped_shader_has_registers_but_no_names():
    scene = translate("buffers.constants-stripped").reflection["resources"][1]
    assert (scene["name"], scene["register"], scene["binding"], scene["members"]) == ("", "b0", 256, [])


def test_reflection_file(tmp_path):
    result = run_shaderpipe(
        "compile", FOLDER / "graphics.vs.dxil", "-o", tmp_path / "a.spv", "--reflect", tmp_path / "a.json"
    )
    assert result.returncode == 0, result.stderr
    data = json.loads((tmp_path / "a.json").read_text())
    assert (data["format_version"], data["stage"], data["entry"]) == (1, "vertex", "vs")
    assert [(item["semantic"], item["location"], item["builtin"]) for item in data["inputs"]] == [
        *(("SV_VertexID", None, "VertexIndex"), ("SV_InstanceID", None, "InstanceIndex")),
        *(("VALUE", 2, ""), ("TEXCOORD", 3, "")),
    ]
    assert data["features"] == ["shaderDrawParameters"]
    assert to_json(from_json(data)) == data

    def places(varyings):
        return [(item["semantic"], item["location"], item["component"]) for item in varyings if not item["builtin"]]

    assert places(data["outputs"]) == places(translate("graphics.ps").reflection["inputs"])


def test_every_fixture_has_its_recipe():
    assert sorted(path.stem for path in FOLDER.glob("*.dxil")) == sorted(recipes())


def test_the_table_of_operations_is_current():
    script = [sys.executable, ROOT / "scripts" / "generate_operations.py", "-"]
    assert (
        subprocess.run(script, capture_output=True, text=True).stdout == (ROOT / "docs" / "operations.md").read_text()
    )
