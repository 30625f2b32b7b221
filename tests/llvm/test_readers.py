"""What both readers make of valid DXIL."""

import codecs

import pytest

from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe_dxil.llvm import model
from shaderpipe_dxil.program.container import Container
from shaderpipe_dxil.program.loading import load_program, recognise
from support import bitcode
from support.llvm_model import describe
from support.tools import FIXTURES


def fixture(name):
    return (FIXTURES / "llvm" / name).read_bytes()


def read(data):
    assert recognise(Source(data))
    return load_program(Source(data))


def named(module):
    blocks = [block for function in module.functions for block in function.blocks]
    return {value.name: value for value in [*module.globals, *(it for block in blocks for it in block.instructions)]}


@pytest.mark.parametrize("name", ["everything", "loop"])
def test_every_form_gives_one_model(name):
    container = fixture(f"{name}.dxil")
    bare = Container(container).program()
    text = fixture(f"{name}.ll").decode()
    forms = [
        bare,
        bitcode.encode(bitcode.decode(bare)),
        text.encode(),
        text[text.index("target datalayout") :].encode(),
        codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        text.replace("\\C3\\A9", "\u00e9").encode(),
        text.replace("\\C3\\A9", "\u00e9").encode("utf-16"),
        text.replace("\n  ", "\n\t").replace("\n!", "\n  !").rstrip().encode(),
    ]
    expected = describe(read(container).module)
    for form in forms:
        assert describe(read(form).module) == expected


def test_the_fixture_has_every_opcode():
    module = read(fixture("everything.dxil")).module
    found = {it.opcode for function in module.functions for block in function.blocks for it in block.instructions}
    assert found == set(range(len(model.OPCODE_NAMES)))


@pytest.mark.parametrize("name", ["everything.dxil", "everything.ll"])
def test_values(name):
    module = read(fixture(name)).module
    values = named(module)
    floats = [element.bits for element in values["floats"].initializer.elements]
    assert floats == [0x3FC00000, 0x80000000, 0x7F800000, 0x7FC00001, 1]
    assert [element.signed for element in values["wide"].initializer.elements] == [-(2**63), -1, 2**63 - 1]
    assert [element.value for element in values["letters"].initializer.elements] == [97, 255, 0]
    assert str(values["\x01?caf\u00e9"].type) == "[4 x i32] addrspace(3)*"
    flags = [values[name].fast_math for name in ("sum", "difference", "product", "less")]
    assert flags == [model.FAST, model.NO_NANS | model.NO_INFINITIES, 0, model.FAST]
    assert values["product"].attachment("dx.precise").integer(0) == 1
    assert values["twice"].operands == [values["later"], values["later"]]
    assert model.ATOMIC_OPERATIONS[values["old"].predicate] == "umax"
    assert model.PREDICATES[values["above"].predicate] == "sgt"
    switch = module.functions[1].blocks[1].instructions[-1]
    assert switch.indices == [0xFFFF_FFFF, 4, 5]
    assert [target.name for target in switch.targets] == ["", "defines", "defines", "never"]
    assert module.metadata["odd"].node(0).string(0) == 'a;"b\\'
    with pytest.raises(InputError, match="operand 0 is not an integer"):
        module.metadata["odd"].integer(0)


def test_debug_information_is_dropped():
    container = fixture("debug.dxil")
    with_debug = read(Container(container).part("ILDB")[24:]).module
    assert b"call void @llvm.dbg.value" in fixture("debug.ll")
    assert describe(read(fixture("debug.ll")).module) == describe(with_debug)
    assert not [function for function in with_debug.functions if "dbg" in function.name]
    assert named(with_debug)["sum"].attachment("dx.precise")

    def opcodes(module):
        return [it.opcode for block in module.functions[0].blocks for it in block.instructions]

    assert opcodes(read(container).module) == opcodes(with_debug)


@pytest.mark.parametrize("name", ["loop.dxil", "loop.ll", "debug.dxil", "debug.ll"])
def test_resource_names_are_found_wherever_they_survive(name):
    program = read(fixture(name))
    assert [program.resource_name(kind, 0) for kind in range(4)] == ["", "results", "Settings", ""]


def test_reflection_is_the_stat_part_or_the_module_itself():
    whole = read(fixture("loop.dxil"))
    assert "dx.typeAnnotations" in whole.reflection().metadata
    assert "dx.typeAnnotations" not in whole.module.metadata
    stripped = read(bitcode.container((b"DXIL", whole.part("DXIL"))))
    assert stripped.reflection() is stripped.module
    assert stripped.resource_name(1, 0) == ""


@pytest.mark.parametrize(
    "data", [b"", b"\x03\x02\x23\x07", b"; a comment\n", b"float4 main() : SV_Target { return 0; }", b"%1 = OpTypeVoid"]
)
def test_other_formats_are_left_to_other_readers(data):
    assert not recognise(Source(data))


def test_a_long_chain_of_blocks_needs_no_recursion():
    blocks = "".join(
        f"b{n}:\n %v{n + 1} = add i32 %v{n}, 1\n br i1 %c, label %b{n + 1}, label %b0\n" for n in range(5000)
    )
    text = f"define i32 @f(i32 %v0, i1 %c) {{\n br label %b0\n{blocks}b5000:\n ret i32 %v1\n}}"
    assert len(read(text.encode()).module.functions[0].blocks) == 5002
