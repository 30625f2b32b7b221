import subprocess
import sys

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe_dxil.dxbc import limits, tokens
from shaderpipe_dxil.llvm.body import finish_body
from shaderpipe_dxil.program import llvm, load_program
from shaderpipe_layout.options import Settings
from shaderpipe_layout.sources import read_shader
from support.bitcode import container
from support.dxbc import FOLDER, compute, into, label, literal, op, operand, program, r, recipes, translate
from support.tools import disassemble, run_shaderpipe

INTERFACES = {"first": ("lookup",), "later": ("Negate", "scales[1]")}


def instructions(name):
    module = load_program(Source.from_file(str(FOLDER / f"{name}.dxbc"))).module
    return [each for function in module.functions for block in function.blocks for each in block.instructions]


@pytest.mark.parametrize("name", recipes())
def test_the_model_keeps_the_promises_of_llvm(name):
    for function in load_program(Source.from_file(str(FOLDER / f"{name}.dxbc")), True, INTERFACES).module.functions:
        if function.blocks:
            finish_body(function)
    assert translate(name, **{"dxil.interfaces": INTERFACES}).reflection.entry == "main"


@pytest.mark.parametrize("name", ["compute.flow", "compute.arrays", "patches.hull", "pixels.old", "pixels.level9"])
def test_typed_code_needs_no_cast(name):
    assert not [each for each in instructions(name) if each.opcode in (llvm.BITCAST, llvm.SEXT)]


def test_a_flag_carried_round_a_loop_is_a_boolean():
    assert llvm.I1 in [each.type for each in instructions("compute.flow") if each.opcode == llvm.PHI]


def test_an_integer_is_never_moved_as_a_float():
    moves = [each for each in instructions("compute.moved") if each.opcode in (llvm.PHI, llvm.SELECT, llvm.LOAD)]
    assert {each.type for each in moves} == {llvm.I32}


def test_only_shader_model_4_0_keeps_the_order_of_its_sums():
    assert "NoContraction" in disassemble(translate("pixels.old").data)
    assert "NoContraction" not in disassemble(translate("patches.domain").data)


def test_members_and_names_are_reflected():
    found = {each.name: each for each in translate("members.indexed").reflection.resources}
    assert [(each.name, each.offset, each.size, each.scalar) for each in found["Scene"].members] == [
        *(("before", 0, 32, "f32"), ("counts", 32, 32, "u32"), ("turned", 64, 64, "f32"), ("lights", 128, 84, "")),
        *(("wide", 224, 28, "f32"), ("enabled", 252, 4, "bool"), ("scale", 256, 8, "f64")),
    ]
    assert [(each.name, each.offset) for each in found["elements"].members] == [
        ("weights", 0),
        ("ids", 8),
        ("place", 16),
    ]
    skeleton = translate("pixels.old").reflection.resources[0]
    assert [(each.name, each.offset) for each in skeleton.members[1].members] == [("offset", 0), ("weight", 12)]


def test_an_element_of_an_array_is_a_resource_before_shader_model_5_1():
    texture = translate("pixels.level9").reflection.resources[0]
    assert (texture.name, texture.register, texture.count, texture.components) == ("layers[1]", "t1", 1, 2)


def test_ranges_and_the_root_signature():
    reflection = translate("spaces.ranges").reflection
    found = {each.name: (each.register, each.space, each.count, len(each.members)) for each in reflection.resources}
    assert found == {"results": ("u0", 0, 1, 1), "tables": ("t3", 1, 0, 2), "settings": ("b1", 2, 2, 1)}
    assert reflection.root_signature is not None


def test_layout_needs_no_class_instances():
    layout = read_shader(f"{FOLDER / 'classes.linked.dxbc'}:Scale", Settings())
    assert [(each.name, each.offset) for each in layout.struct.members] == [("unused", 0), ("factor", 16)]


def test_build_takes_the_three_suffixes(tmp_path):
    for name in ("a.dxbc", "b.cso", "c.FXC"):
        (tmp_path / name).write_bytes((FOLDER / "pixels.old.dxbc").read_bytes())
    assert run_shaderpipe("build", tmp_path, "-o", tmp_path / "out", "--no-cache").returncode == 0
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.spv")) == ["a.spv", "b.spv", "c.spv"]


def test_dxil_does_not_import_the_converter():
    code = (
        "import shaderpipe, sys; shaderpipe.compile(sys.argv[1]); sys.exit('shaderpipe_dxil.dxbc.flow' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-P", "-c", code, FOLDER.parent / "lowering" / "graphics.ps.dxil"]).returncode
        == 0
    )


def doubling(depth):
    """Each subroutine calls the next twice."""
    calls = [[op("label", label(at)), *[op("call", label(at + 1))] * 2, op("ret")] for at in range(depth)]
    return compute(
        op("call", label(0)), subroutines=[*(each for one in calls for each in one), op("label", label(depth))]
    )


REFUSED = {
    "shader model 2.0 bytecode (Direct3D 9)": b"\0\2\xfe\xff\xff\xff\0\0",
    "a compiled effect": b"\x01\x20\xff\xfe" + bytes(16),
    "effect (an fx_ profile)": container((b"FX10", b"")),
    "a library of shader model 4 or 5": container((b"LIBF", b"")),
    "shader model 5.2": program(version=0x52),
    "no instruction 107": compute([107 | 1 << 24]),
    "has a length of 0": compute([0]),
    "too short for its operands": compute(op("add", into(0))),
    "r3 is not declared": compute(op("mov", into(3), literal(0))),
    "t4 is not declared": compute(op("bufinfo", into(0), operand(tokens.RESOURCE, 4))),
    "endif belongs to no if": compute(op("loop"), op("endif")),
    "loop is never ended": compute(op("loop")),
    "the same case twice": compute(op("switch", r(0)), *[op("case", literal(1))] * 2, op("endswitch")),
    "the cycle counter": compute(op("mov", into(1), operand(tokens.CYCLE_COUNTER))),
    "abort is not supported": compute(op("abort")),
    "the nesting of flow control": compute(*[op("if", r(0))] * 65),
    "the nesting of calls": compute(op("call", label(0)), subroutines=[op("label", label(0)), op("call", label(0))]),
    "temporary registers": compute(op("dcl_temps", limits.TEMPORARIES + 1)),
    "groupshared variable": compute(op("dcl_tgsm_raw", operand(tokens.SHARED, 0), limits.SHARED_BYTES + 4)),
    "with subroutines spelled out": doubling(30),
    "ISGN part cannot hold": (FOLDER / "patches.domain.dxbc").read_bytes().replace(b"PCSG", b"ISGN"),
    "first has no class instance": (FOLDER / "classes.linked.dxbc").read_bytes(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(InputError) as caught:
        shaderpipe.compile(REFUSED[message])
    assert message in caught.value.message
    assert caught.value.hint


def test_a_wrong_instance_is_told_the_right_ones():
    with pytest.raises(InputError, match="later cannot take the instance 'Scale'") as caught:
        translate("classes.linked", **{"dxil.interfaces": INTERFACES | {"later": ["lookup", "Scale"]}})
    assert "Negate, lookup, scales[0], scales[1]" in caught.value.hint
