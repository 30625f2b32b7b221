"""Validation from end to end, on the device."""

import itertools
import json
import re
import shlex
import struct

import pytest

from shaderpipe.cli import main
from shaderpipe.config import Config
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.spv import StorageClass
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.bench import Bench
from shaderpipe_validate.command import validate_target
from shaderpipe_validate.routes.fuel import make_safe
from shaderpipe_validate.routes.harness import Harness
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.timing import device_seconds
from shaderpipe_validate.validator import validate
from support.tools import FIXTURES, assemble, assert_valid, disassemble
from support.validation_faults import FAULTS, config_with


def path(name):
    return str(FIXTURES / "validate" / f"{name}.dxil")


def translate(name, config=None):
    return Pipeline(config or Config.load()).run(Source.from_file(path(name)))


def report_on(name, config=None, **options):
    config = (config or Config.load()).with_settings({f"validate.{key}": value for key, value in options.items()})
    return validate_target(Source.from_file(path(name)), config)


@pytest.fixture
def command(capsys, tmp_path):
    def run(*words):
        status = main(["validate", *map(str, words), "--json", "--set", f"validate.failures={tmp_path}"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return run


@pytest.mark.parametrize("executor", ["vulkan", "wgpu"])
@pytest.mark.parametrize("name", ["ladder", "vertex", "pixel"])
def test_a_right_translation_passes_with_every_block_covered(name, executor):
    report = report_on(name, executor=executor)
    assert (report.result, report.executor, report.references) == ("passed", executor, ["dxil"]), report.text()
    assert report.blocks_covered == report.blocks > 2
    assert report.adapter and report.words_compared > 20


def test_barriers_atomics_and_a_branch_on_one_value():
    report = report_on("reduce")
    assert (report.result, report.references, report.races) == ("passed", ["dxil"], []), report.text()
    assert report.blocks_covered == report.blocks


def test_wave_operations_run_at_the_size_of_the_device():
    report = report_on("wave", executor="vulkan")
    assert (report.result, report.references) == ("passed", ["dxil"]), report.text()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_blamed_on_its_pass(fault, tmp_path):
    report = report_on("ladder", config_with(fault), failures=str(tmp_path))
    assert (report.result, report.blame, report.executor) == ("failed", fault, "vulkan"), report.text()


@pytest.mark.parametrize("name", ["pixel", "vertex", "wave"])
def test_a_fault_is_blamed_where_the_engine_cannot_run_the_shader_as_it_is(name, tmp_path):
    report = report_on(name, config_with("swapped-targets"), failures=str(tmp_path), executor="vulkan")
    assert (report.result, report.blame) == ("failed", "swapped-targets"), report.text()


def test_a_failure_names_its_place_and_leaves_a_folder_that_fails_alike(tmp_path, capsys):
    report = report_on("ladder", config_with("wrong-offset", 1), failures=str(tmp_path / "a b"), executor="vulkan")
    found = report.mismatch
    assert (found.resource, found.offset, found.invocation) == ("u0 (words)", 4, (0, 0, 0))
    assert found.expected != found.actual
    words = [*shlex.split(report.reproduce)[1:], "--json", "--set", f"validate.failures={tmp_path}"]
    assert main(words) == 1
    again = json.loads(capsys.readouterr().out)
    assert (again["reason"], again["blame"]) == (report.reason, "wrong-offset")


def test_a_race_is_named_and_not_blamed():
    report = report_on("race", executor="vulkan")
    assert report.result == "passed", report.text()
    named = re.match(r"u0 \(words\) at byte 0: invocation \((\d+), 0, 0\) and \((\d+), 0, 0\)", report.races[0])
    assert named[1] != named[2] and int(named[1]) % 8 == int(named[2]) % 8 == 2


@pytest.mark.parametrize(("name", "verdict"), [("undefined", ("passed", "")), ("ladder", ("failed", "device"))])
def test_a_device_may_differ_only_where_the_source_is_undefined(name, verdict, monkeypatch, tmp_path):
    run, runs = Harness.run, itertools.count(1)

    def erratic(*arguments):
        results = run(*arguments)
        return results | {(0, 384, 0): struct.pack("<I", 12345 + next(runs)) + results[0, 384, 0][4:]}

    monkeypatch.setattr(Harness, "run", erratic)
    report = report_on(name, executor="vulkan", failures=str(tmp_path))
    assert (report.result, report.blame or "") == verdict
    assert any("words left open" in line for line in report.unchecked) == (name == "undefined")


def test_the_order_of_an_append_buffer_is_free_and_its_content_is_not():
    report = report_on("append", executor="vulkan")
    assert (report.result, report.unchecked) == ("passed", [])


@pytest.mark.parametrize("name", ["endless", "endless_pixel"])
def test_an_endless_shader_is_never_run_as_it_is(name, monkeypatch):
    submitted, submit = [], Bench.submit
    monkeypatch.setattr(Bench, "submit", lambda self, work, on: submitted.append(work) or submit(self, work, on))
    report = report_on(name)
    assert report.status == 4 and "does not end" in report.reason
    assert translate(name).spirv not in [stage.spirv for work in submitted for stage in work.stages]


@pytest.mark.parametrize("name", ["ladder", "reduce", "vertex", "endless_pixel", "stray"])
def test_the_fuelled_copy_is_valid(name):
    module = read_spirv(translate(name).spirv)
    assert make_safe(module, (0, 900), 100, {(0, 0): 4})
    assert_valid(write_spirv(module))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("silent", "wrote nothing"),
        ("../stages/mesh.as_local", "amplification shaders"),
        ("stray", "past the end of"),
    ],
)
def test_what_shows_nothing_is_not_checked(name, reason, command):
    status, report = command(path(name))
    assert (status, report["result"]) == (4, "not checked") and reason in report["reason"]


def test_given_buffers_and_expected_results(command, tmp_path):
    (tmp_path / "in").write_bytes(struct.pack("<64I", *[0] * 64) * 2)

    def search(h):
        i = 0
        while i < (h & 3) + 1:
            j = 0
            while j < (h >> 2 & 3) + 1:
                h = (h * 16777619 + j) % 2**32
                if h >> 9 & 7 == 0:
                    return h ^ 77
                j += 1
            h, i = (h + 12345) % 2**32, i + 1
        return h * 3

    results = [(search(1000) if id & 1 else search(0) + 5000) % 2**32 for id in range(64)]
    words = [word for result in results for word in (0, result)]
    flags = [path("ladder"), "--buffer", f"u0={tmp_path / 'in'}", "--expect", f"words={tmp_path / 'out'}"]
    (tmp_path / "out").write_bytes(struct.pack("<128I", *words))
    assert command(*flags)[0] == 0
    words[5] += 1
    (tmp_path / "out").write_bytes(struct.pack("<128I", *words))
    status, report = command(*flags)
    assert (status, report["blame"], report["mismatch"]["offset"]) == (1, "read", 20)


def test_a_foreign_translation_with_bindings_of_its_own(command, tmp_path):
    text = disassemble(translate("reduce").spirv)
    for old, new in (("384", "0"), ("385", "1"), ("256", "0")):
        text = text.replace(f"Binding {old}\n", f"Binding {new}\n")
    (tmp_path / "good.spv").write_bytes(assemble(text))
    (tmp_path / "bad.spv").write_bytes(assemble(text.replace("OpFMul", "OpFAdd")))
    assert command(path("reduce"), "--spirv", tmp_path / "good.spv")[0] == 0
    status, report = command(path("reduce"), "--spirv", tmp_path / "bad.spv")
    assert (status, report["blame"], report["mismatch"]["resource"]) == (1, "translation", "u0 (sums)")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--buffer", "u0"], 2, "RESOURCE=FILE"),
        (["--buffer", f"u7={__file__}"], 2, "unknown resource 'u7'"),
        (["--buffer", "u0=missing.bin"], 2, "cannot read"),
        (["--groups", "0"], 2, "groups must be"),
        (["--executor", "vulcan"], 2, "did you mean 'vulkan'"),
        (["--spirv", __file__], 1, "test_validate.py"),
    ],
)
def test_wrong_usage(command, flags, status, message):
    found, error = command(path("ladder"), *flags)
    assert found == status and message in error


def test_the_pass_guards_the_output(tmp_path, capsys):
    def compile(name, *flags):
        return main(["compile", path(name), "-o", str(tmp_path / f"{name}.spv"), "--config", "validated", *flags])

    assert compile("ladder") == 0 and "passed" in capsys.readouterr().err
    assert compile("silent") == 4 and not (tmp_path / "silent.spv").exists()
    assert compile("silent", "--set", "validate.not-checked=warn") == 0
    assert "warning: not checked" in capsys.readouterr().err


def test_timing_gives_a_figure_for_each_variant():
    job = translate("ladder")
    other = translate("ladder", Config.load(settings={"structurize.algorithm": "dispatch"}))
    seconds, device = device_seconds(job, [job.spirv, other.spirv])
    assert len(seconds) == 2 and min(seconds) > 0 and device.startswith("vulkan on ")


def test_a_race_is_found_in_a_shader_that_samples():
    # The same shader with its invocations mirrored: only the winner of the race changes.
    job = translate("sampled_race")
    module = read_spirv(job.spirv)
    for block in module.functions[0].blocks:
        for inst in list(block.body):
            if (inst.op == Op.CompositeExtract and inst.ref(0).op == Op.Load) or (
                inst.op == Op.Load
                and inst.ref(0).result_type.literal(0) == StorageClass.Input
                and inst.type.op == Op.TypeInt
            ):
                original = Inst(inst.op, inst.type, inst.operands)
                block.body.insert(block.body.index(inst), original)
                inst.op, inst.operands = Op.BitwiseXor, [original, module.constant(inst.type, 7)]
    report = validate(job.source, job.config, Written("spirv", write_spirv(module), None))
    assert (report.result, report.references) == ("passed", ["dxil"]), report.text()
    assert report.races[0].startswith("u0 (result) at byte 0")
