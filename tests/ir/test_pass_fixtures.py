"""Each file tests/fixtures/passes/PASS/CASE.ir holds IR, the line `; ---- after`, and what PASS makes of that IR.

A line `; set KEY=VALUE` is a setting, as for `--set`. A refusal is expected output like any other.
To add a case, write its input alone. `pytest tests/ir/test_pass_fixtures.py --update-fixtures` writes the rest.
"""

import re

import pytest
import tomli

from shaderpipe.analysis.verifier import verify
from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.extensions import Pass
from shaderpipe.interface.linking import decode_interface
from shaderpipe.job import Job, Source
from shaderpipe.text.parser import parse_module
from shaderpipe.text.printer import print_module
from support.tools import FIXTURES

SEPARATOR = "; ---- after\n"
CASES = sorted((FIXTURES / "passes").glob("*/*.ir"))


def setting(text):
    try:
        return tomli.loads(f"value = {text}")["value"]
    except tomli.TOMLDecodeError:
        return text


def run_pass(name, text):
    config = Config.load(settings={key: setting(value) for key, value in re.findall(r"(?m)^; set (.+?)=(.*)", text)})
    step = config.registry.get(Pass, name)
    job = Job(Source(text.encode()), config)
    job.module, job.facts = parse_module(text), set(step.needs)
    assert verify(job.module, job.facts) == [], "the input is not what the pass needs"
    # A target's passes need an interface. Its JSON would drown the code, so it is printed only if it was stated.
    stated = job.module.description
    job.module.description = stated or decode_interface(job.module)
    try:
        config.registry.call(step, step.run, job, config.options(name))
    except InputError as error:
        return f"{error}\n"
    assert verify(job.module, job.facts.difference(step.breaks).union(step.provides)) == []
    job.module.description = stated and job.module.description
    return print_module(job.module) + "".join(f"; {warning}\n" for warning in job.warnings)


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_pass(path, request):
    before, _, expected = path.read_text(encoding="utf-8").partition(SEPARATOR)
    after = run_pass(path.parent.name, before)
    if request.config.getoption("--update-fixtures"):
        path.write_text(before + SEPARATOR + after, encoding="utf-8", newline="\n")
    else:
        assert after == expected, "if the change is meant, run again with --update-fixtures"
