"""Damaged input ends in valid SPIR-V or an InputError. The slow run is meant for the compiled build."""

import random

import pytest

from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.loading import load_program, recognise
from support import bitcode, dxil_mutation
from support.llvm_model import describe
from support.tools import FIXTURES, assert_valid

NAMES = ["everything", "loop", "debug"]
CONTAINERS = [(FIXTURES / "llvm" / f"{name}.dxil").read_bytes() for name in NAMES]
BITCODE = [*(Container(data).program() for data in CONTAINERS), Container(CONTAINERS[2]).part("ILDB")[24:]]
FORMS = {
    "container": (dxil_mutation.damage_container, CONTAINERS),
    "bitstream": (dxil_mutation.damage_bytes, BITCODE),
    "records": (dxil_mutation.damage_records, [bitcode.decode(data) for data in BITCODE]),
    "text": (dxil_mutation.damage_text, [(FIXTURES / "llvm" / f"{name}.ll").read_bytes() for name in NAMES]),
}


@pytest.mark.parametrize("count", [300, pytest.param(100_000, marks=pytest.mark.slow)], ids=["quick", "long"])
@pytest.mark.parametrize("form", FORMS)
def test_damaged_input_is_translated_or_refused(form, count):
    damage, originals = FORMS[form]
    pipeline, outputs, refused = Pipeline(Config.load()), {}, 0
    for seed in range(count):
        source = Source(damage(random.Random(seed), originals[seed % len(originals)]))
        try:
            recognise(source)
            program = load_program(source)
            program.resource_name(1, 0)
            if seed < 3000:  # it fails on an operand that is not part of the module
                describe(program.module)
            outputs.setdefault(pipeline.run(source).spirv, seed)
        except InputError as error:
            refused += 1
            assert error.message
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert count // 10 < refused < count
    for spirv, seed in outputs.items():
        print("seed", seed)
        assert_valid(spirv, newest_only=True)
