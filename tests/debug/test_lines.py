"""Source locations: from -Zi DXIL and HLSL, through the passes and IR text, to the output and to refusals."""

import re
import shutil

import pytest

import shaderpipe
from shaderpipe import translation
from shaderpipe.config import Config
from shaderpipe.extensions import Target
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.loading import load_program
from support import bitcode
from support.device import U, as_uints, run_compute, words
from support.render_doc import step_through
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES, assert_valid, disassemble, run_shaderpipe

FOLDER = FIXTURES / "debug"
DEBUG = FOLDER / "steps-zi.dxil"
MAIN, INCLUDE = "steps.hlsl", "include/scale.hlsli"
# An instruction that only one line of the source gives.
EXPECTED = {
    "OpIEqual": (MAIN, 8),
    "OpBitwiseAnd": (MAIN, 10),
    "OpBitwiseXor": (MAIN, 11),
    "OpBitwiseOr": (MAIN, 13),
    "OpControlBarrier": (MAIN, 15),
    "OpReturn": (MAIN, 17),
    "OpIMul": (INCLUDE, 2),
    "OpShiftRightLogical": (INCLUDE, 6),
}
# It answers with what DXC made of the source, with or without -Zi. That names the files as from their own folder.
DXC = f"""
import pathlib
name = pathlib.Path(sys.argv[1]).stem + ("-zi" if "-Zi" in sys.argv else "") + ".dxil"
pathlib.Path(sys.argv[-1]).write_bytes(b"" if "-P" in sys.argv else pathlib.Path({str(FOLDER)!r}, name).read_bytes())
"""
NO_PRODUCTS = """
from shaderpipe import InputError
from shaderpipe.hooks import Pass, hookimpl
from shaderpipe.ir import Op, located

def run(job, options):
    for block in job.module.functions[0].blocks:
        for inst in block.body:
            if inst.op == Op.IMul:
                raise located(inst.location, InputError("a product"))

@hookimpl
def shaderpipe_passes():
    return [Pass("no-products", "refuse a product", run)]
"""


def translate(source, debug, target=None, passes=None, profile=None, **settings):
    settings |= {"emit.debug": debug, "pipeline.verify": True}
    return shaderpipe.compile(source, target=target, passes=passes, profile=profile, settings=settings)


def lines_of(spirv):
    """The file and line that OpLine gives each instruction of EXPECTED."""
    text = disassemble(spirv)
    files, place, found = dict(re.findall(r'(%\w+) = OpString "(.*)"', text)), None, {}
    for op, operands in re.findall(r"(Op\w+) ?(.*)", text):
        if op in ("OpLine", "OpLabel"):
            place = (files[operands.split()[0]], int(operands.split()[1])) if op == "OpLine" else None
        found.setdefault(op, place)
    return {op: found[op] for op in EXPECTED}


def code_of(spirv):
    return [op for op in re.findall(r"Op\w+", disassemble(spirv)) if op not in ("OpLine", "OpString")]


@pytest.mark.parametrize("source", [DEBUG, FOLDER / "steps-zi.ll"], ids=["bitcode", "text"])
@pytest.mark.parametrize("algorithm", ["ladder", "intervals"])
def test_each_instruction_gets_its_line(source, algorithm):
    spirv = translate(source, "lines", **{"structurize.algorithm": algorithm}).data
    assert_valid(spirv, "vulkan1.1")
    assert lines_of(spirv) == EXPECTED


def test_asking_for_lines_changes_no_code():
    plain = translate(FOLDER / "steps.dxil", "none").data
    assert translate(DEBUG, "none").data == plain
    assert code_of(translate(DEBUG, "lines").data) == code_of(plain)


@pytest.mark.parametrize("vulkan", ["1.1", "1.3"])
def test_full_has_the_source_and_still_runs(vulkan):
    result = translate(DEBUG, "full", **{"emit.vulkan": vulkan})
    assert_valid(result.data, f"vulkan{vulkan}")
    assert all((FOLDER / name).read_bytes() in result.data for name in (MAIN, INCLUDE))
    assert ("VK_KHR_shader_non_semantic_info" in result.reflection["features"]) == (vulkan == "1.1")
    assert as_uints(run_compute(result.data, {U: words(3, 0, 3, 4, 5)})[U]) == [3, 4 ^ 12, 3, 68, 5]


def test_a_source_too_long_for_one_string_is_continued():
    text = (
        (FOLDER / "steps-zi.ll")
        .read_text()
        .replace("uint square(", "\\C3\\A9" * 70_000 + "\\C3\\A9x" * 35_000 + "uint square(")
    )
    spirv = translate(text.encode(), "full").data
    assert_valid(spirv)
    assert disassemble(spirv).count("DebugSourceContinued") == 2 and spirv.count("é".encode()) == 105_000


@pytest.mark.parametrize("passes", [[], ["phi-to-variable", "lower-switch", "structurize", "absorb-interposers"]])
def test_locations_survive_ir_text(passes):
    text = translate(DEBUG, "none", "ir", passes).data
    assert translate(text, "none", "ir", []).data.count(b" @ ") == text.count(b" @ ")
    assert lines_of(translate(text, "lines").data) == EXPECTED
    full = translate(text, "full").data
    assert disassemble(full).count("DebugInlinedAt") == 2 and (FOLDER / INCLUDE).read_bytes() in full


@pytest.mark.parametrize("line", ["@", '@ "a" 1 1', 'OpNop @ "a" 1', 'OpNop @ "a" x 1', 'OpNop @ "a" 1 1 9', "scope 1"])
def test_a_bad_location_in_ir_text_is_refused_with_its_line(line):
    with pytest.raises(shaderpipe.InputError) as caught:
        shaderpipe.compile(f"shaderpipe-ir 1\n{line}\n".encode())
    assert caught.value.line == 2


def test_an_input_with_no_lines_gets_a_warning():
    result = translate(FOLDER / "steps.dxil", "full")
    assert result.data == translate(FOLDER / "steps.dxil", "none").data
    assert len(result.warnings) == 1 and "-Zi -Qembed_debug" in result.warnings[0]


def with_debug_part(part):
    whole = Container(DEBUG.read_bytes())
    return bitcode.container((b"DXIL", whole.part("DXIL")), (b"STAT", whole.part("STAT")), (b"ILDB", part))


def test_damaged_debug_information_costs_only_the_lines():
    part, plain = Container(DEBUG.read_bytes()).part("ILDB"), translate(DEBUG, "none").data
    for at in range(0, len(part), 41):
        damaged = with_debug_part(part[:at] + bytes([part[at] ^ 0x55]) + part[at + 1 :])
        assert translate(damaged, "none").data == plain
        assert len(translate(damaged, "full").data) >= len(plain)


def test_lines_are_found_where_zi_has_changed_the_code():
    text = (FOLDER / "steps-zi.ll").read_text()
    twin = load_program(Source(re.sub(r"(?m)^(  %\w+ = mul i32)", r"  %extra = sub i32 1, 2\n\1", text).encode()))
    programs = [load_program(Source.from_file(str(path))) for path in (DEBUG, FOLDER / "steps.dxil")]
    programs[0].locate()
    programs[1].locate(twin)
    own, borrowed = (
        [str(it.location) for block in program.module.functions[0].blocks for it in block.instructions]
        for program in programs
    )
    assert borrowed == own and f"{INCLUDE}:2:12" in own


def test_scopes_and_calls_that_run_in_circles_end():
    text = (FOLDER / "steps-zi.ll").read_text()
    for pattern in (r"(?m)^(!\d+)( = distinct !DILexicalBlock\(scope: )!\d+", r"(?m)^(!\d+)( = .*inlinedAt: )!\d+"):
        assert_valid(translate(re.sub(pattern, r"\1\2\1", text).encode(), "full").data)


def test_a_refusal_names_the_line_and_the_calls():
    text = (FOLDER / "steps-zi.ll").read_text()
    unknown = re.sub(r"mul i32 (%\w+), %\w+", r"call i32 @elsewhere(i32 \1)", text) + "declare i32 @elsewhere(i32)"
    with pytest.raises(shaderpipe.InputError) as caught:
        shaderpipe.compile(unknown.encode())
    first, _, *calls = str(caught.value).split("\n")
    assert [first, *calls] == [
        f"{INCLUDE}:2:12: error: a call of the undefined function elsewhere is not supported",
        f"  {INCLUDE}:6:10: note: square is called here",
        f"  {MAIN}:11:14: note: scale is called here",
    ]


@pytest.mark.parametrize(
    ("debug", "target", "reads"), [("none", "spirv", False), ("lines", "spirv", True), ("none", "ir", True)]
)
def test_embedded_lines_are_read_only_where_they_show(debug, target, reads):
    config = Config.load(None, None, {"emit.debug": debug})
    job, _ = translation.translate(Pipeline(config), Source.from_file(str(DEBUG)), config.registry.get(Target, target))
    assert (MAIN in job.module.sources) == reads


def test_a_resource_has_the_line_of_its_declaration():
    assert re.search(rb'%data = OpVariable .* @ "steps.hlsl" 3 0', translate(DEBUG, "none", "ir").data)
    result = run_shaderpipe("compile", FOLDER / "refused-zi.dxil", "-o", "-")
    assert result.returncode == 1
    assert result.stderr.startswith("refused.hlsl:2: error: sampler feedback is not supported")


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(FOLDER, tmp_path / "shaders")
    monkeypatch.chdir(tmp_path / "shaders")
    return {"dxc.path": stand_in(tmp_path, "dxc", DXC)}


def compilations(project):
    return ["-Zi" in call for call in logged_calls(project["dxc.path"]) if "-P" not in call]


def test_hlsl_is_compiled_once_unless_its_lines_are_needed(project):
    plain = translate(MAIN, "none", profile="cs_6_0", **project).data
    assert compilations(project) == [False]
    spirv = translate(MAIN, "lines", profile="cs_6_0", **project).data
    assert lines_of(spirv) == EXPECTED and code_of(spirv) == code_of(plain)


def test_the_output_of_hlsl_holds_no_path(project, tmp_path):
    absolute = translate(tmp_path / "shaders" / MAIN, "full", profile="cs_6_0", **project).data
    assert absolute == translate(MAIN, "full", profile="cs_6_0", **project).data


def test_a_build_does_not_give_one_file_the_name_of_its_twin(project, tmp_path):
    stand_in(tmp_path, "dxc", DXC.replace("pathlib.Path(sys.argv[1]).stem", "'steps'"))
    for name in ("first", "second"):
        (tmp_path / f"{name}.hlsl").write_text("[numthreads(1, 1, 1)] void main() {}")
        shader = f'[[shader]]\nfiles = ["{name}.hlsl"]\nprofile = "cs_6_0"\n'
        (tmp_path / "build.toml").write_text(f'[dxc]\npath = "./dxc"\n[pass.emit]\ndebug = "lines"\n{shader}')
        result = run_shaderpipe("build", "build.toml", "-o", "out", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        assert f"{name}.hlsl".encode() in (tmp_path / "out" / f"{name}.spv").read_bytes()


@pytest.mark.parametrize(
    ("name", "profile", "settings", "line"),
    [("refused.hlsl", "ps_6_5", {}, 2), (MAIN, "cs_6_0", {"structurize.algorithm": "dispatch"}, 15)],
    ids=["by the reader", "by a pass"],
)
def test_a_refusal_of_hlsl_finds_its_line(project, tmp_path, name, profile, settings, line):
    path = tmp_path / "shaders" / name
    with pytest.raises(shaderpipe.InputError) as caught:
        translate(path, "none", profile=profile, **project, **settings)
    assert (caught.value.file, caught.value.line) == (str(path), line)


def test_a_refusal_by_a_targets_own_pass_finds_its_line(project, tmp_path):
    (tmp_path / "plugin.py").write_text(NO_PRODUCTS)
    (tmp_path / "c.toml").write_text('plugins = ["plugin.py"]\n[pipeline.targets]\nspirv = ["no-products"]\n')
    with pytest.raises(shaderpipe.InputError) as caught:
        shaderpipe.compile(MAIN, profile="cs_6_0", config=tmp_path / "c.toml", settings=project)
    assert str(caught.value).startswith(f"{INCLUDE}:2:12: error: a product")


@pytest.mark.recent
@pytest.mark.not_on("windows", "RenderDoc's Python module is Debian's")
def test_renderdoc_steps_by_hlsl_lines(tmp_path):
    def in_main(*lines):
        return [[MAIN, line, ["main"]] for line in lines]

    trace = step_through(translate(DEBUG, "full").data, words(2, 0, 3, 4), tmp_path)
    assert trace["by source"]
    assert trace["files"] == {name: (FOLDER / name).read_text() for name in (MAIN, INCLUDE)}
    calls = [[INCLUDE, 2, ["main", "scale", "square"]], [INCLUDE, 6, ["main", "scale"]]]
    assert trace["steps"] == in_main(6, 8, 9, 10) + calls + in_main(11, 8, 9, 10, 13, 8, 15, 16, 17)
