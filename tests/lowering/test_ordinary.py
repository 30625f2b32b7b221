"""What DXC makes of ordinary HLSL, though it is not what the source said."""

import numpy as np
import pytest

import shaderpipe
from support.device import B, U, as_floats, as_uints, run_compute, words
from support.dxil_text import program
from support.lowering import FOLDER, evaluate, recipes, spirv, translate
from support.tools import assert_valid

KEPT = [name for name in recipes() if name.startswith("kept.")]


@pytest.mark.recent
@pytest.mark.parametrize("name", KEPT)
def test_resources_in_variables(name):
    result = shaderpipe.compile(FOLDER / f"{name}.dxil", entry="array", settings={"pipeline.verify": True})
    assert_valid(result.data, "vulkan1.1")
    (slot,) = [(each["set"], each["binding"]) for each in result.reflection["resources"] if not each["writable"]]
    for choice, expected in enumerate([30, 10]):
        bound = {U: words(2, 0, choice), slot: [words(10), words(20), words(30)]}
        assert as_uints(run_compute(result.data, bound)[U])[0] == expected


def test_matrices_between_a_library_s_functions():
    assert as_floats(run_compute(spirv("passed.main"), {U: words(1.0, 0.0)})[U]) == [48, 23]


def test_dead_iterations_may_index_before_a_constant_buffer():
    constants = {B: words(1, 0, 0, 0, 20, 0, 0, 0)}
    assert evaluate("special.backward", np.uint32([[4, 0], [2, 0], [1, 0]]), "u4", 1, constants).tolist() == [
        [20],
        [21],
        [21],
    ]


def test_a_library_gets_the_registers_that_dxc_would_give():
    def places(name):
        return {each["name"]: (each["register"], each["space"]) for each in translate(name).reflection["resources"]}

    assert places("unbound.main") == places("unbound.main-bound")
    assert places("unbound.main")["$Globals"] == ("b0", 0)


@pytest.mark.recent
@pytest.mark.parametrize(
    ("name", "expected", "doubtful"),
    [
        ("addressed", [1, 0, 1, 1, 1, 3], False),
        ("followed", [4, 4, 4, 4, 1, 3], True),
        ("fenced", [4, 4, 4, 4, 1, 3], False),
        ("ranked", [10, 0, 11, 12, 0, 0], False),
        ("counted", [41, 42, 41, 41, 0, 0], True),
        ("broken", [4, 4, 4, 4, 1, 3], True),
    ],
)
def test_a_waterfall_loop_keeps_its_work(name, expected, doubtful):
    assert as_uints(run_compute(spirv(f"waterfalls.{name}"), {U: words(1, 0, 1, 1, 0, 0)})[U]) == expected
    warnings = shaderpipe.compile(FOLDER / f"waterfalls.{name}.dxil").warnings
    assert ["-disable-lifetime-markers" in warning for warning in warnings] == [True] * doubtful


def handles(first, second, choice):
    made = "call %dx.types.Handle @dx.op.createHandle(i32 57, i8 1, i32 {}, i32 {}, i1 false)"
    text = program(
        f"%x = {made.format(*first)}; %y = {made.format(*second)}; %t = icmp eq i32 %a, 0; {choice}; "
        "%v = call %Ret @dx.op.bufferLoad.i32(i32 68, %dx.types.Handle %z, i32 4, i32 undef); "
        "%r = extractvalue %Ret %v, 0"
    )
    array = b'!7 = !{i32 1, %Buffer* undef, !"more", i32 0, i32 1, i32 2, i32 11, i1 false, i1 false, i1 false, null}\n'
    return text.replace(b"!2 = !{!3}", b"!2 = !{!3, !7}") + array


SELECT = "%z = select i1 %t, %dx.types.Handle %x, %dx.types.Handle %y"
PHI = "br i1 %t, label %end, label %b2; b2:; br label %end; end:; %z = phi %dx.types.Handle [ %x, %entry ], [ %y, %b2 ]"


@pytest.mark.recent
@pytest.mark.parametrize("choice", [SELECT, PHI])
def test_a_choice_of_handles(choice):
    module = shaderpipe.compile(handles((1, 1), (1, 2), choice), settings={"pipeline.verify": True}).data
    assert_valid(module, "vulkan1.1")
    for given, expected in enumerate([10, 20]):
        bound = {U: words(given, 0, 0, 0), U + 1: [words(0, 10), words(0, 20)]}
        assert as_uints(run_compute(module, bound)[U])[0] == expected


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (SELECT, "resources from different arrays"),
        ("%z = select i1 %t, %dx.types.Handle undef, %dx.types.Handle zeroinitializer", "used but never assigned"),
    ],
)
def test_a_choice_that_no_index_can_make(choice, message):
    with pytest.raises(shaderpipe.InputError, match=message):
        shaderpipe.compile(handles((0, 0), (1, 2), choice))
