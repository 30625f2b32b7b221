"""The choice of inputs: it finds code that few reach, wastes little on endless loops, and can be repeated."""

import pytest

from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_validate.routes.route import Written
from shaderpipe_validate.subject import Subject
from shaderpipe_validate.validator import report_on
from support.tools import FIXTURES, assemble, disassemble


@pytest.fixture
def subject(tmp_path):
    def make(name, wrong=False, **options):
        settings = {f"validate.{key}": value for key, value in (options | {"failures": str(tmp_path)}).items()}
        config, source = Config.load(settings=settings), Source.from_file(str(FIXTURES / f"validate/rare.{name}.dxil"))
        job = Pipeline(config).run(source)
        spirv = assemble(disassemble(job.spirv).replace("%uint 4242", "%uint 4243")) if wrong else job.spirv
        return Subject(source, config, Written("spirv", spirv, job.module.reflection))

    return make


@pytest.mark.parametrize("seed", range(3))
def test_a_fault_behind_three_tests_of_constants_is_found_by_breeding(seed, subject):
    assert report_on(subject("nested", wrong=True, seed=seed, rounds=12)).result == "passed"
    assert report_on(subject("nested", wrong=True, seed=seed)).result == "failed"


def test_the_same_seed_gives_the_same_rounds(subject):
    one, other = (report_on(subject("nested")) for _ in range(2))
    assert (one.result, one.blocks_covered) == ("passed", one.blocks), one.text()
    assert one.rounds > 12 and one.to_json() == other.to_json()


def test_a_round_that_goes_somewhere_new_gets_all_the_fuel(subject):
    assert report_on(subject("lengthy", wrong=True, rounds=12)).result == "failed"


def test_a_bred_round_does_too(subject):
    assert report_on(subject("guarded", wrong=True, rounds=12)).result == "passed"
    assert report_on(subject("guarded", wrong=True)).result == "failed"


def test_an_endless_round_that_goes_nowhere_new_is_cut_short(subject):
    checked = subject("counted", rounds=12)
    report = report_on(checked)
    assert report.result == "passed" and "left out" in report.notes[0], report.text()
    assert checked.judge.spent < 0.5
