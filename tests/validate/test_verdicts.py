"""What "passed" promises: wrong translations that are easy to miss fail, and right ones of any origin do not."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from shaderpipe.cli import main
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.validator import validate
from support.tools import FIXTURES, assemble, disassemble, run_shaderpipe

OWN = FIXTURES / "validate"


def translated(path, **settings):
    return Pipeline(Config.load(settings=settings)).run(Source.from_file(str(path)))


@pytest.fixture
def judge(tmp_path):
    def run(path, spirv=None, reflection=None, settings=None):
        config = Config.load(settings={"validate.failures": str(tmp_path)} | (settings or {}))
        source = Source.from_file(str(path))
        return (
            validate(source, config, Written("spirv", spirv, reflection)) if spirv else validate_target(source, config)
        )

    return run


def edited(spirv, pattern, replacement):
    text, count = re.subn(pattern, replacement, disassemble(spirv))
    assert count
    return assemble(text)


@pytest.mark.parametrize("name", ["bits", "tiny", "shift", "beside", "appended", "perspective", "heap"])
def test_a_wrong_twin_fails_and_the_right_one_passes(name, judge):
    right = judge(OWN / f"twins.{name}.dxil")
    assert (right.result, right.references) == ("passed", ["dxil"]), right.text()
    wrong = judge(OWN / f"twins.{name}.dxil", translated(OWN / f"twins.{name}-wrong.dxil").spirv)
    assert (wrong.result, wrong.blame) == ("failed", "translation"), wrong.text()


def test_an_index_whose_constant_part_lies_in_an_earlier_member(judge, tmp_path):
    def picking(*picks):
        (tmp_path / "picks").write_bytes(b"".join(each.to_bytes(4, "little") for each in picks))
        return {"validate.buffers": {"t0": str(tmp_path / "picks")}, "validate.groups": [1, 1, 1]}

    path = OWN / "folded.dxil"
    report = judge(path, settings=picking(3, 4, 3, 4, 3, 4, 0, 1))
    assert "words left open (an index outside an array in a buffer)" in report.unchecked
    assert report.result == "passed", report.text()
    wrong = edited(translated(path).spirv, r"(OpStore \S+) \S+", r"\1 %uint_0")
    assert judge(path, wrong, settings=picking(*[3, 4] * 4)).result == "failed"


def test_a_neighbour_reads_no_vote_from_a_pixel_that_clipping_made_a_helper(judge):
    report = judge(OWN / "cut.dxil")
    assert report.result == "passed", report.text()
    assert (
        judge(OWN / "cut.dxil", edited(translated(OWN / "cut.dxil").spirv, "%float 3", "%float 4")).result == "failed"
    )


def test_a_driver_that_ends_a_loop_early_for_helpers_fails_no_shader(judge):
    report = judge(OWN / "parted.dxil")
    assert report.result == "passed", report.text()


def test_a_tolerance_counts_only_if_it_is_set(judge):
    wrong = translated(OWN / "twins.tiny-wrong.dxil").spirv
    assert judge(OWN / "twins.tiny.dxil", wrong, settings={"validate.absolute-tolerance": 1e-5}).result == "passed"


@pytest.mark.parametrize("name", ["open", "idle"])
def test_results_that_are_mostly_open_are_not_checked(name, judge):
    report = judge(OWN / f"{name}.dxil")
    assert report.result == "not checked" and "left open" in report.reason and report.races


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [(r"Binding 384", "Binding 0", "its reflection does not have"), (r"OpDecorate \S+ Block\n", "", "spirv-val")],
)
def test_our_own_output_must_be_legal_and_as_reflected(pattern, replacement, reason, judge):
    job = translated(OWN / "ladder.dxil")
    report = judge(OWN / "ladder.dxil", edited(job.spirv, pattern, replacement), job.module.reflection)
    assert (report.result, report.blame) == ("failed", "spirv") and reason in report.reason


def test_foreign_varyings_go_by_name_and_never_fail_for_their_numbers(judge):
    path = OWN / "twins.perspective.dxil"
    moved = edited(translated(path).spirv, r"(%in_\S+ Location) (\d)", lambda found: f"{found[1]} {1 - int(found[2])}")
    assert judge(path, moved).result == "passed"
    report = judge(path, edited(moved, r"OpName %in_.*", ""))
    assert report.result == "not checked" and "matches no semantic" in report.reason


def test_a_failure_names_the_line_that_wrote_the_word(judge):
    report = judge(OWN / "lines.dxil", edited(translated(OWN / "lines.dxil").spirv, r"(OpConstant %uint) 77", r"\1 78"))
    assert (report.mismatch.invocation, report.mismatch.source[:13]) == ((1, 0, 0), "lines.hlsl:5:")
    assert "written at lines.hlsl:5:" in report.text()


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("validate/vertex.dxil", {"bindings.flip-y": True, "bindings.subtract-base": False}),
        ("validate/twins.shift.dxil", {"bindings.push-constants": "b0"}),
        ("validate/twins.beside.dxil", {"bindings.shift.s": 0}),
        ("lowering/graphics.two_sources.dxil", {"bindings.dual-source": True}),
    ],
)
def test_what_the_bindings_ask_for_is_no_fault(path, settings, judge):
    report = judge(FIXTURES / path, settings=settings)
    assert report.result == "passed", report.text()


@pytest.mark.parametrize(
    "name",
    [
        "geometry.adjacent",
        "tessellation.hs_quad",
        "tessellation.ds_tri",
        pytest.param("mesh.ms_culling", marks=pytest.mark.recent),
        pytest.param("mesh.ms_payload", marks=pytest.mark.recent),
    ],
)
def test_the_other_stages(name, judge):
    path = FIXTURES / "stages" / f"{name}.dxil"
    job, report = translated(path), judge(path)
    assert report.result == "passed", report.text()
    wrong = edited(
        job.spirv,
        r"OpF(Add|Mul)\b|OpConvertUToF (\S+)",
        lambda found: f"OpBitcast {found[2]}" if found[2] else "OpFSub",
    )
    assert judge(path, wrong, job.module.reflection).result == "failed"


@pytest.mark.parametrize(("name", "reference"), [("ladder", "cpu"), ("reduce", "cpu"), ("pixel", "device (input)")])
def test_spirv_input(name, reference, judge, tmp_path):
    spirv = translated(OWN / f"{name}.dxil").spirv
    (tmp_path / "in.spv").write_bytes(spirv)
    report = judge(tmp_path / "in.spv")
    assert (report.result, report.references, report.blocks_covered > 2) == ("passed", [reference], True), report.text()
    assert judge(tmp_path / "in.spv", edited(spirv, r"Op(F|I)Mul\b", r"Op\1Add")).result == "failed"


def test_with_no_independent_reference_nothing_passes(judge, tmp_path):
    assert main(["compile", str(OWN / "pixel.dxil"), "-o", str(tmp_path / "pixel.ir")]) == 0
    report = judge(tmp_path / "pixel.ir")
    assert report.result == "not checked" and "shares no code" in report.reason


def test_a_build_counts_and_caches_verdicts_but_not_the_lack_of_a_device(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    for name in ("lines", "silent"):
        shutil.copy(OWN / f"{name}.dxil", tmp_path / "in")

    def build():
        words = ["build", tmp_path / "in", "-o", tmp_path / "out", "--cache-dir", tmp_path / "cache", "-j", "1"]
        words += ["--config", "validated", "--set", "validate.not-checked=warn", "--report", tmp_path / "report"]
        result = run_shaderpipe(*words)
        assert result.returncode == 0, result.stderr
        summary = json.loads((tmp_path / "report").read_text())["summary"]
        assert "validation: {passed} passed, 0 failed".format(**summary["validation"]) in result.stdout
        return summary["cached"], summary["validation"]["passed"], summary["validation"]["not checked"]

    with monkeypatch.context() as patch:
        patch.setenv("SHADERPIPE_ADAPTER", "no such card")
        assert build() == (0, 0, 2)
    assert [build(), build()] == [(0, 1, 1), (2, 1, 1)]


def test_a_small_run_of_the_mutation_benchmark(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks"), *sys.path])
    from mutation import counted, measure

    tallies = measure([OWN / f"{name}.dxil" for name in ("ladder", "pixel", "vertex", "reduce")], 12)
    assert {part: (counted(tally), tally["missed"]) for part, tally in tallies.items()} == dict.fromkeys(
        tallies, (12, 0)
    )
    assert sum(tally["misblamed"] for tally in tallies.values()) <= 2
    with_matrices = measure([FIXTURES / "opt/shaders.placed.dxil"], 4, parts=["emitter"])
    assert with_matrices["emitter"]["blamed"] == 4
