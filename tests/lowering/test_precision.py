"""Min-precision types are RelaxedPrecision, and nothing else is."""

import re

import pytest

import shaderpipe
from support.lowering import FOLDER, spirv
from support.tools import disassemble


def relaxed(module):
    """The instructions that have the decoration, each as its result and its opcode."""
    text = disassemble(module)
    marked = re.findall(r"OpDecorate (%\w+) RelaxedPrecision", text)
    return [
        (name, re.search(rf"{name} = Op(\w+(?= )(?: %\w+ %\w+ [A-Z]\w+)?)", text)[1].split()[-1]) for name in marked
    ]


def test_variables_varyings_and_textures():
    variables = {name for name, op in relaxed(spirv("precision.mixed")) if op == "Variable"}
    named = {name for name in variables if not name[1:].isdigit()}
    assert named == {"%narrow", "%in_LOW", "%out_SV_Target"}
    assert len(variables - named) == 1  # the local array


def test_values():
    ops = [op for _, op in relaxed(spirv("precision.mixed"))]
    assert {"FMul", "FAdd", "Sqrt", "IMul", "Phi"} <= set(ops)
    assert ops.count("ImageSampleImplicitLod") == 1
    # Wide arithmetic that is narrowed afterwards, precise arithmetic, conversions, and the extension of a sign.
    assert not {"FDiv", "Exp2", "FSub", "ConvertUToF", "ConvertSToF", "ShiftLeftLogical", "IAdd"} & set(ops)


@pytest.mark.parametrize("name", ["arithmetic.halves", "graphics.ps"])
def test_other_types_are_not_relaxed(name):
    assert relaxed(spirv(name)) == []


def test_exact_numerics_relax_nothing():
    assert relaxed(shaderpipe.compile(FOLDER / "precision.mixed.dxil", settings={"dxil.numerics": "exact"}).data) == []
