"""DXIL that still parses after damage is translated to valid SPIR-V, or refused."""

import random

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.loading import load_program
from support import bitcode, dxil_mutation
from support.lowering import FOLDER
from support.tools import assert_valid

NAMES = ["buffers.structured", "buffers.arrays", "buffers.heap", "textures.gathered", "waves.partitions", "graphics.ps"]


@pytest.mark.parametrize("count", [100, pytest.param(3000, marks=pytest.mark.slow)], ids=["quick", "long"])
@pytest.mark.parametrize("name", NAMES)
def test_damaged_records(name, count):
    tree = bitcode.decode(Container((FOLDER / f"{name}.dxil").read_bytes()).program())
    outputs, refused = set(), 0
    for seed in range(count):
        data = dxil_mutation.damage_records(random.Random(seed), tree)
        try:
            load_program(Source(data))
        except InputError:
            continue
        try:
            outputs.add(shaderpipe.compile(data).data)
        except InputError:
            refused += 1
    for output in outputs:
        assert_valid(output)
    assert outputs
    assert refused
