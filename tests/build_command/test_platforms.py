"""One manifest for several platforms, and the check that its stages link on each."""

import json
import shutil

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES

EXAMPLE = FIXTURES.parents[1] / "examples/platforms"
STAGES = FIXTURES / "build"
TOYS = """
pass.toy-emit.tag = "all"
[build]
output-dir = "out"
defines = ["BUILD"]
[platform.pc]
extends = "preset.toml"
[platform.phone]
output-dir = 'mobile\\a'
targets = ["loud"]
defines = ["SMALL"]
pass.toy-emit.tag = "phone"
[[shader]]
files = "a.toy"
[[shader]]
files = "b.toy"
platforms = "phone"
pass.toy-emit.tag = "own"
"""
PLATFORMS = (EXAMPLE / "shaderpipe.toml").read_text().partition("[[shader]]")[0]


@pytest.fixture
def toys(project):
    project.toy("a.toy", "a")
    project.toy("b.toy", "b")
    project.write("preset.toml", 'pass.toy-emit.tag = "preset"')
    return project


def rows(project, *arguments, status=0):
    return json.loads(project.run("build", "-j1", "--report", "-", *arguments, status=status).stdout)["shaders"]


def test_each_platform_has_its_own_settings_and_folder(toys):
    toys.manifest(TOYS)
    assert [row["platform"] for row in rows(toys, "--platform", "phone")] == ["phone", "phone"]
    phone = {"mobile/a/a.loud": "A BUILD SMALL PHONE", "mobile/a/b.loud": "B BUILD SMALL OWN"}
    assert toys.outputs() == phone
    assert [row["status"] for row in rows(toys)] == ["translated", "cached", "cached"]
    assert toys.outputs() == phone | {"pc/a.spv": "a BUILD all"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('platforms = "phone"', 'platforms = "fone"', "unknown platform 'fone'"),
        ('targets = ["loud"]', 'target = ["loud"]', "In [platform.phone]"),
        ("[platform.pc]", "[[platform.pc]]", "Write [platform.NAME]"),
        ('"own"', '"own"\n[[link]]\nstages = ["a.toy", "c.toy"]', "'c.toy' in [[link]] is no shader"),
        ('"own"', '"own"\n[[link]]\nstages = ["a.toy"]', "two or more"),
    ],
)
def test_a_slip_stops_the_build(toys, old, new, said):
    toys.manifest(TOYS.replace(old, new))
    assert said in toys.run("build", status=2).stderr


def test_the_example_builds_with_one_compilation_for_each_shader(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    vertex, pixel = STAGES / "stages.writes.dxil", STAGES / "stages.fits.dxil"
    copy = f"import shutil\nshutil.copy({str(vertex)!r} if 'VSMain' in sys.argv else {str(pixel)!r}, sys.argv[-1])"
    dxc = stand_in(project.root, "dxc", copy)
    built = rows(project, "--set", f"dxc.path={dxc}", "--no-cache", "--platform", "d3d12", "--platform", "webgpu")
    assert len([call for call in logged_calls(dxc) if "-Fo" in call]) <= len(built) == 8
    assert (project.root / "out/d3d12/mesh.PSMain.1.dxil").read_bytes() == pixel.read_bytes()
    assert "@vertex" in (project.root / "out/webgpu/mesh.VSMain.0.wgsl").read_text()


def test_stages_are_held_to_the_rules_of_each_platform(project):
    shutil.copytree(STAGES, project.root / "src")
    link = '[[link]]\nstages = ["src/stages.writes.dxil", "src/stages.[fnsi]*.dxil"]'
    project.write("shaderpipe.toml", f'{PLATFORMS}[[shader]]\nfiles = "src/stages.*.dxil"\n{link}')
    everywhere = {"d3d12", "vulkan", "metal", "webgpu", "webgl2"}
    expected = {
        "narrow": ({"metal", "webgl2"}, "COLOR0 is written as f32x4, and read as f32x3"),
        "swapped": (everywhere - {"webgl2"}, "TEXCOORD0 is written at location 2.x, and read at location 1.x"),
        "flat": ({"webgpu", "webgl2"}, "COLOR0 is written as linear, and read as flat"),
        "stranger": (everywhere, "NORMAL0 is read, but not written"),
        "integer": (everywhere, "COLOR0 is written as f32x4, and read as u32x4"),
    }
    for status in ("translated", "cached"):
        built = rows(project, status=1)
        assert len(built) == 35
        for row in built:
            platforms, said = expected.get(row["source"].split(".")[1], ((), ""))
            assert row["status"] == ("failed" if row["platform"] in platforms else status), row
            assert all(said in error and "stages.writes.dxil" in error for error in row["errors"]), row


def test_permutations_are_paired_where_their_macros_agree(project):
    project.write("a.hlsl", "float4 main() : SV_Target { return B; }")
    chosen = "'writes' if 'V' in sys.argv else 'stranger' if '-DB=2' in sys.argv else 'fits'"
    path = f"{str(STAGES)!r} + '/stages.%s.dxil' % ({chosen})"
    dxc = stand_in(project.root, "dxc", f"import shutil\nshutil.copy({path}, sys.argv[-1])")
    table = '[[shader]]\nfiles = "a.hlsl"\nmatrix.A = [1, 2]\nentries = '
    text = f'{table}{{ V = "vs_6_0" }}\n{table}{{ P = "ps_6_0" }}\nmatrix.B = [1, 2]\n[[link]]\nstages = [":V", ":P"]'
    project.write("shaderpipe.toml", text)
    built = rows(project, "-o", "out", "--target", "dxil", "--set", f"dxc.path={dxc}", status=1)
    failed = {tuple(row["defines"]): row["errors"] for row in built if row["errors"]}
    assert list(failed) == [("A=1", "B=2"), ("A=2", "B=2")]
    for (shared, _), (error,) in failed.items():
        assert f"a.hlsl -E V -D {shared}:" in error


def test_a_failed_target_withholds_no_other_and_the_reflection_has_every_slot(project):
    shutil.copy(STAGES / "search.dxil", project.root)
    targets = [f"--target={name}" for name in ("reflection", "glsl", "wgsl", "dxil")]
    (row,) = rows(project, "search.dxil", "-o", "out", "--config", "webgl2", *targets, status=1)
    assert [error.splitlines()[-1] for error in row["errors"]] == ["  In the target 'glsl'."]
    assert {path.suffix for path in (project.root / "out").iterdir()} == {".json", ".wgsl", ".dxil"}
    resources = json.loads((project.root / "out/search.json").read_text())["resources"]
    assert {tuple(sorted(resource["slots"])) for resource in resources} == {("spirv", "wgsl")}


def test_dxil_is_not_refused_for_what_vulkan_lacks(project):
    data = (STAGES / "search.dxil").read_bytes()
    project.write("a.dxil", data)
    refusing = ["a.dxil", "--set", "bindings.model=root-signature"]
    project.run("compile", *refusing, "-o", "a.spv", status=1)
    project.run("compile", *refusing, "-o", "b.dxil")
    project.run("build", *refusing, "-o", "out", "--target", "dxil")
    project.run("build", *refusing, "-o", "both", "--target", "spirv", "--target", "dxil", status=1)
    assert {(project.root / name).read_bytes() for name in ("b.dxil", "out/a.dxil", "both/a.dxil")} == {data}


def test_dxil_needs_a_whole_container():
    data = (STAGES / "search.dxil").read_bytes()
    with pytest.raises(InputError, match="truncated"):
        shaderpipe.compile(data[:-8], target="dxil")
    with pytest.raises(InputError, match="needs HLSL or a container"):
        shaderpipe.compile(shaderpipe.compile(data).data, target="dxil")
    unsigned, signed = (data[:4] + bytes([byte] * 16) + data[20:] for byte in (0, 1))
    assert "not signed" in shaderpipe.compile(unsigned, target="dxil").warnings[0]
    assert shaderpipe.compile(signed, target="dxil").warnings == ()
