"""What may be removed, moved or reordered."""

import pytest

from shaderpipe.analysis import effects
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import GLSL, ImageOperands, MemoryAccess

X = Inst(Op.Undef, None, [])
STD = Module().import_set("GLSL.std.450")
QUESTIONS = {
    "removable": effects.is_removable,
    "movable": effects.is_movable,
    "reads": effects.reads_memory,
    "writes": effects.writes_memory,
    "convergent": effects.is_convergent,
}


@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        (Op.FAdd, [X, X], "removable movable"),
        (Op.ImageFetch, [X, X], "removable movable"),
        (Op.ExtInst, [STD, GLSL.Sin, X], "removable movable"),
        (Op.ExtInst, [STD, GLSL.InterpolateAtCentroid, X], "removable"),
        (Op.ExtInst, [STD, GLSL.Modf, X, X], "reads writes"),
        (Op.Phi, [], "removable"),
        (Op.SampledImage, [X, X], "removable"),
        (Op.Load, [X], "removable reads"),
        (Op.Load, [X, MemoryAccess.Volatile], "reads writes"),
        (Op.ImageRead, [X, X], "removable reads"),
        (Op.ImageRead, [X, X, ImageOperands.VolatileTexel], "reads writes"),
        (Op.Store, [X, X], "writes"),
        (Op.DPdx, [X], "removable convergent"),
        (Op.ImageSampleImplicitLod, [X, X], "removable convergent"),
        (Op.GroupNonUniformBallot, [X, X], "convergent"),
        (Op.ControlBarrier, [X, X, X], "reads writes convergent"),
        (Op.AtomicIAdd, [X, X, X, X], "reads writes"),
        (Op.FunctionCall, [X], "reads writes"),
        (Op.DemoteToHelperInvocation, [], "reads writes"),
        (65000, [], "reads writes"),
    ],
)
def test_effects(op, operands, expected):
    inst = Inst(op, None, operands)
    assert [name for name, holds in QUESTIONS.items() if holds(inst)] == expected.split()
