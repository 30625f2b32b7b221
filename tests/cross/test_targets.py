"""GLSL, MSL and HLSL through the real spirv-cross, and its failures through a stand-in."""

import re
import subprocess

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.extensions import STRUCTURED, Pass, Target
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_cross.msl.slots import check_slots
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES, assemble, assert_valid, program, run_shaderpipe

PIXEL = FIXTURES / "cross" / "pixel.dxil"
VERTEX = FIXTURES / "cross" / "vertex.dxil"
NAMES = ["Look", "Fog", "albedo", "detail", "bilinear", "levels", "hits"]


def translate(source, target, **options):
    settings = {f"{target}.{key}": value for key, value in options.items()}
    return shaderpipe.compile(source, target=target, settings=settings).data.decode()


def assert_glslang_accepts(folder, text, *arguments):
    (folder / "shader").write_text(text)
    result = subprocess.run([program("glslangValidator"), *arguments, "shader"], cwd=folder, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


@pytest.mark.parametrize(
    ("options", "first_line"),
    [({}, "#version 460"), ({"es": True}, "#version 320 es"), ({"vulkan": False, "version": 430}, "#version 430")],
)
def test_glsl(tmp_path, options, first_line):
    text = translate(PIXEL, "glsl", **options)
    assert text.splitlines()[0] == first_line
    assert [name for name in NAMES if name not in text] == []
    assert_glslang_accepts(tmp_path, text, "-S", "frag", *(["-V"] if options.get("vulkan", True) else []))


def test_msl_slots_are_small_and_distinct():
    slots = re.findall(r"(\w+) \[\[(buffer|texture|sampler)\((\d+)\)\]\]", translate(PIXEL, "msl"))
    assert all(any(wanted in name for name, _, _ in slots) for wanted in NAMES)
    expected = [*(("buffer", n) for n in "01234"), ("sampler", "0"), ("texture", "0"), ("texture", "1")]
    assert sorted(slot[1:] for slot in slots) == expected


def test_msl_argument_buffers():
    assert "[[id(" in translate(PIXEL, "msl", argument_buffers=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("device A& a [[buffer(25)]], constant uint* b [[buffer(25)]]", "'a' and 'b' share Metal's buffer slot 25"),
        ("array<texture2d<float>, 4> a [[texture(0)]], texture2d<float> b [[texture(3)]]", "share"),
        ("array<sampler, 17> a [[sampler(0)]]", "'a' needs sampler slot 16, and Metal has 16"),
    ],
)
def test_slots_that_metal_would_refuse(text, message):
    with pytest.raises(shaderpipe.InputError, match=message):
        check_slots(text)


def test_slots_are_checked_in_real_output():
    with pytest.raises(shaderpipe.InputError, match="slot"):
        translate(PIXEL, "msl", arguments=["--msl-decoration-binding"])


def registers(text):
    return dict(re.findall(r"(\w+) : register\((.*)\)", text))


def test_hlsl_keeps_the_registers(tmp_path):
    text = translate(PIXEL, "hlsl", shader_model="6.0")  # glslang lacks the templated loads of 6.2
    found = registers(text)
    assert (found["albedo"], found["detail"], found["bilinear"]) == ("t0, space0", "t0, space1", "s0, space0")
    assert (found["levels"], found["hits"]) == ("t1, space0", "u1, space0")
    assert len(set(found.values())) == 7
    assert len(set(registers(translate(PIXEL, "hlsl", buffers="raw")).values())) == 8  # with the counter's buffer
    assert_glslang_accepts(tmp_path, text, "-D", "-V", "-S", "frag", "-e", "main")
    assert registers(translate(PIXEL, "hlsl", registers="binding"))["bilinear"] == "s128, space0"


def test_hlsl_keeps_semantics_even_where_they_share_a_location():
    found = re.findall(r" : (\w+);", translate(VERTEX, "hlsl"))
    assert sorted(found) == ["FIRST0", "LIST2", "NORMAL1", "POSITION0", "SECOND3", "SV_Position"]


@pytest.mark.parametrize("target", ["glsl", "msl", "hlsl"])
@pytest.mark.parametrize("name", ["main", "results", "Settings", "tally"])
def test_names_stay_names(target, name):
    text = (FIXTURES / "llvm" / "debug.ll").read_text()
    odd = "x;\\0A#INJECTED(*/"
    changed = text.replace(f'!"{name}"', f'!"{odd}"').replace(f"?{name}@", "?x;#INJECTED(@")
    assert changed != text
    assert "#INJECTED" not in translate(changed.encode(), target)


@pytest.mark.parametrize("target", ["glsl", "msl", "hlsl"])
def test_semantics_stay_names(target):
    text = VERTEX.with_suffix(".ll").read_text().replace('!"NORMAL"', '!"x;#INJECTED"')
    assert "#INJECTED" not in translate(text.encode(), target)


@pytest.mark.parametrize(
    ("suffix", "word"), [(".glsl", "#version"), (".metal", "metal_stdlib"), (".hlsl", "SV_Position")]
)
def test_the_suffix_chooses_the_language(tmp_path, suffix, word):
    output = tmp_path / f"a $b;{suffix}"
    assert run_shaderpipe("compile", VERTEX, "-o", output).returncode == 0
    assert word in output.read_text()


def test_a_refusal_gives_its_reason_and_keeps_the_old_file(tmp_path):
    output = tmp_path / "a.metal"
    output.write_text("old")
    result = run_shaderpipe("compile", PIXEL, "-o", output, "--set=msl.version=1.2", "--set=msl.argument-buffers=true")
    assert result.returncode == 1
    assert re.search(r"spirv-cross could not write MSL: .*MSL 2", result.stderr)
    assert output.read_text() == "old"


CONTINUE_FROM_A_WRAPPER = """
OpCapability Shader
OpCapability Int64
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt WIDTH 0
%zero = OpConstant %uint 0
%flag = OpSpecConstantTrue %bool
%main = OpFunction %void None %signature
%entry = OpLabel
OpBranch %header
%header = OpLabel
OpLoopMerge %exit %latch None
OpBranch %wrapper
%wrapper = OpLabel
OpSelectionMerge %after None
OpSwitch %zero %inside
%inside = OpLabel
OpBranchConditional %flag %latch %after
%after = OpLabel
OpBranch %exit
%latch = OpLabel
OpBranch %header
%exit = OpLabel
OpReturn
OpFunctionEnd
"""


def as_it_stands(spirv):
    """Without the shared passes, which would fold the wrapper away."""
    pipeline = Pipeline(Config.load())
    job = pipeline.read(Source(spirv))
    job.facts.add(STRUCTURED)
    return pipeline, job


@pytest.mark.parametrize("target", ["glsl", "msl", "hlsl"])
def test_a_continue_is_not_captured_by_a_run_once_wrapper(target):
    pipeline, job = as_it_stands(assemble(CONTINUE_FROM_A_WRAPPER.replace("WIDTH", "32")))
    text = pipeline.write(job, pipeline.registry.get(Target, target)).decode()
    assert "continue;" in text
    assert "while(false)" not in text


@pytest.mark.parametrize(("width", "added"), [("32", 8), ("64", 12)])
def test_the_added_case_is_as_wide_as_the_selector(width, added):
    spirv = assemble(CONTINUE_FROM_A_WRAPPER.replace("WIDTH", width))
    pipeline, job = as_it_stands(spirv)
    pipeline.run_passes(job, [pipeline.registry.get(Pass, name) for name in ("fill-switches", "emit")])
    assert len(job.spirv) == len(spirv) + added
    assert_valid(job.spirv)


TWO_ENTRIES = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %corner "corner" %position
OpEntryPoint Fragment %paint "paint" %colour
OpExecutionMode %paint OriginUpperLeft
OpName %colour "colour"
OpDecorate %position BuiltIn Position
OpDecorate %colour Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%pointer = OpTypePointer Output %vec4
%zero = OpConstantNull %vec4
%position = OpVariable %pointer Output
%colour = OpVariable %pointer Output
%corner = OpFunction %void None %signature
%first = OpLabel
OpStore %position %zero
OpReturn
OpFunctionEnd
%paint = OpFunction %void None %signature
%second = OpLabel
OpStore %colour %zero
OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize("target", ["glsl", "msl", "hlsl"])
@pytest.mark.parametrize("entry", ["corner", "paint", None])
def test_the_entry_point_is_the_chosen_one(target, entry):
    result = shaderpipe.compile(assemble(TWO_ENTRIES), target=target, entry=entry)
    assert (b"colour" in result.data, b"gl_Position" in result.data) == (entry == "paint", entry != "paint")
    assert any("only the first entry point" in warning for warning in result.warnings) == (entry is None)


def test_a_wrong_argument_is_named():
    with pytest.raises(shaderpipe.InputError, match="could not write GLSL: it does not take these arguments: --frob"):
        translate(VERTEX, "glsl", arguments=["--frob"])


@pytest.mark.parametrize(
    ("script", "message"),
    [("import time\ntime.sleep(60)", "did not finish within 2 seconds"), ("", "it ended with status 0")],
)
def test_a_broken_program(tmp_path, script, message):
    path = stand_in(tmp_path, "cross", script)
    settings = {"spirv-cross.path": path, "spirv-cross.time-limit": 2, "glsl.arguments": ["a b; $c"]}
    with pytest.raises(shaderpipe.ShaderpipeError, match=message):
        shaderpipe.compile(VERTEX, target="glsl", settings=settings)
    assert script or logged_calls(path)[0][-1] == "a b; $c"


def test_a_missing_program_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(shaderpipe.UsageError, match="apt install spirv-cross"):
        translate(VERTEX, "msl")


def test_a_version_of_the_other_dialect_is_refused():
    with pytest.raises(shaderpipe.UsageError, match="version 310 needs es = true"):
        translate(VERTEX, "glsl", version=310)


OVERRIDDEN_SIZE = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %size BuiltIn WorkgroupSize
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uint3 = OpTypeVector %uint 3
%two = OpConstant %uint 2
%eight = OpConstant %uint 8
%size = OpConstantComposite %uint3 %eight %two %two
%main = OpFunction %void None %signature
%entry = OpLabel
OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize(
    ("target", "said"),
    [("glsl", "local_size_x = 8,"), ("hlsl", "numthreads(8, 2, 2)"), ("wgsl", "@workgroup_size(8, 2, 2)")],
)
def test_the_built_in_group_size_overrides_the_mode(target, said):
    result = shaderpipe.compile(assemble(OVERRIDDEN_SIZE), target=target)
    assert said in result.data.decode()
    assert result.reflection["group_size"] == [8, 2, 2]
