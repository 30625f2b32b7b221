"""What the readers refuse, and what they say."""

import struct

import pytest

from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe_dxil.program.loading import load_program, recognise
from support.bitcode import container, encode, fixed, program_part, variable
from support.tools import FIXTURES

LOOP = (FIXTURES / "llvm" / "loop.dxil").read_bytes()


def refusal(data):
    source = Source(data.encode() if isinstance(data, str) else data, "shader")
    assert recognise(source)
    with pytest.raises(InputError) as caught:
        load_program(source).reflection()
    assert caught.value.file == "shader"
    assert caught.value.hint
    return caught.value


def cases(table):
    return pytest.mark.parametrize(("message", "data"), table, ids=[row[0] for row in table])


def with_word(data, offset, word):
    return data[:offset] + struct.pack("<I", word) + data[offset + 4 :]


EMPTY = program_part(encode([8, []]))


@cases(
    [
        ("truncated: it has 4 bytes", b"DXBC"),
        (f"truncated: it has 100 of its {len(LOOP)} bytes", LOOP[:100]),
        ("declares 4294967295 parts", with_word(LOOP, 28, 0xFFFF_FFFF)),
        ("part 0 lies outside", with_word(LOOP, 32, len(LOOP) - 4)),
        ("shader model 5.1 bytecode", container((b"RDEF", b""), (b"SHEX", b"\x51\0\5\0"))),
        ("shader model 4.0 bytecode", container((b"SHDR", b"\x40\0\0\0"))),
        ("shader model 3.0 bytecode", b"\0\3\xff\xff\xff\xff\0\0"),
        ("a root signature and no shader", container((b"RTS0", b""))),
        ("no DXIL part (its parts: 'A\\x1bCD')", container((b"A\x1bCD", b""))),
        ("two DXIL parts", container((b"DXIL", EMPTY), (b"DXIL", EMPTY))),
        ("no program header", container((b"DXIL", bytes(24)))),
        ("past the end of its DXIL part", container((b"DXIL", EMPTY[:-1]))),
        ("not LLVM bitcode", container((b"DXIL", program_part(b"text")))),
        ("in the STAT part", container((b"DXIL", EMPTY), (b"STAT", program_part(b"BC\xc0\xde")))),
    ]
)
def test_containers(message, data):
    assert message in refusal(data).message


# void, i32, void (), [1 x i32]
TYPES = [17, [(2, []), (7, [32]), (21, [0, 0]), (11, [1, 1])]]
DEFINE = fixed(2, 3)
LITERAL_ZERO = "1" + variable(0, 8)
ARRAY_OF_ZEROS = DEFINE + variable(3, 5) + "1" + variable(99, 8) + "0" + fixed(3, 3) + LITERAL_ZERO


def body(*records):
    """Value 0 is the function, and value 1 is an i32."""
    return [TYPES, (8, [2, 0, 0]), [11, [(4, [2])]], [12, list(records)]]


@cases(
    [
        ("the target 'x86'", [(2, list(b"x86"))]),
        ("bitcode of version 2", [(1, [2])]),
        ("a record is too short", [(8, [])]),
        ("more than 64 bits", [(1, [2**64])]),
        ("abbreviation that is not defined", [fixed(7, 3)]),
        ("abbreviation in the bitcode is malformed", [DEFINE + variable(0, 5)]),
        ("length of a bitcode record is past the limit", [ARRAY_OF_ZEROS, fixed(4, 3) + variable(2**30, 6)]),
        ("number of abbreviations", [(DEFINE + variable(1, 5) + LITERAL_ZERO) * 257]),
        ("type 0 is not defined", [[17, [(8, [0, 0])]]]),
        ("the type i128 is LLVM but not DXIL", [[17, [(7, [128])]]]),
        ("nesting of a type", [[17, [(7, [32]), *((11, [1, n]) for n in range(65))]]]),
        ("size of a type", [[17, [(7, [32]), *((18, [0, n, n]) for n in range(30))]]]),
        ("nesting of a constant", [TYPES, [11, [(1, [3]), (7, [0])]]]),
        ("size of a constant", [TYPES, [11, [(4, [2]), *((10, [0, n, n]) for n in range(30))]]]),
        ("does not fit its type", [TYPES, [11, [(1, [3]), (22, [2**32])]]]),
        ("metadata 4 is not defined", [[15, [(3, [5])]]]),
        ("is missing", [TYPES, (8, [2, 0, 0])]),
        ("number of blocks", body((1, [2**40]))),
        ("number of instructions, constants", [TYPES, [11, [ARRAY_OF_ZEROS, (fixed(4, 3) + variable(10**6, 6)) * 2]]]),
        ("has no terminator", body((1, [2]), (10, []))),
        ("has no block 1", body((1, [1]), (11, [1]))),
        ("used before its definition", body((1, [1]), (2, [1, 0, 0]), (10, []))),
        ("never defined", body((1, [1]), (2, [1, 2**32 - 9, 0]), (10, []))),
        ("add cannot take i32, void ()*", body((1, [1]), (2, [1, 2, 0]), (10, []))),
        ("the instruction invoke", body((1, [1]), (13, []))),
    ]
)
def test_bitcode(message, data):
    error = refusal(encode([8, data]))
    assert message in error.message
    assert "at byte" in error.message


def test_bitcode_cut_anywhere():
    whole = encode([8, body((1, [1]), (10, []))])
    assert len(load_program(Source(whole)).module.functions) == 1
    for length in range(4, len(whole)):
        assert "invalid DXIL" in refusal(whole[:length]).message


@cases(
    [
        ("3:8: error: expected an instruction, found 'frob'", "%x = frob i32 %a"),
        ("3:19: error: expected ',', found '1'", "%x = add i32 %a 1"),
        ("3:19: error: expected a value of type i32, found the end", "%x = add i32 %a,"),
        ("3:20: error: expected a value of type i32, found '4294967296'", "%x = add i32 %a, 4294967296"),
        ("3:23: error: expected a value of type float, found '0.1'", "%x = fadd float %f, 0.1"),
        ("3:16: error: %f is used as i32 but defined as float", "%x = add i32 %f, 1"),
        ("3:3: error: invalid DXIL: fadd cannot take i32, i32", "%x = fadd i32 %a, %a"),
        ("trunc cannot take i32 and give i64", "%x = trunc i32 %a to i64"),
        ("bitcast cannot take i32 and give double", "%x = bitcast i32 %a to double"),
        ("icmp cannot take float, float", "%x = icmp eq float %f, %f"),
        ("select cannot take i32, i32, i32", "%x = select i32 %a, i32 1, i32 2"),
        ("load cannot take i32* and give float", "%x = load float, i32* %p"),
        ("store cannot take i32*, float", "store float %f, i32* %p"),
        ("atomicrmw cannot take i32*, i64", "%x = atomicrmw add i32* %p, i64 1 seq_cst"),
        ("names no part of i32", "%x = getelementptr i32, i32* %p, i32 0, i32 0"),
        ("{ i32 } has no member 1", "%x = extractvalue { i32 } undef, 1"),
        ("names no lane", "%x = shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2>"),
        ("argument 0 of 'g' must be i32, not float", "call void @g(float %f)"),
        ("takes 1 arguments, not 0", "call void @g()"),
        ("3:13: error: the function @h is not declared", "call void @h()"),
        ("ret cannot take i32", "ret i32 %a"),
        ("br cannot take i32", "br i32 %a, label %b, label %b\nb:"),
        ("the same case twice", "switch i32 %a, label %b [ i32 1, label %b\n i32 1, label %b ]\nb:"),
        ("3:12: error: the label %gone is not defined", "br label %gone"),
        ("3:3: error: %a is defined twice", "%a = add i32 1, 1"),
        ("the next number is %1", "%5 = add i32 1, 1"),
        ("4:1: error: the block before this has no terminator", "%x = add i32 1, 1\nb:"),
        ("3:3: error: invalid DXIL: in block 0 of 'f', %y is never defined", "%x = add i32 %y, 1"),
        ("used before its definition", "%x = add i32 %x, 1"),
        ("%y is used as i8 but defined as i32", "%x = add i8 %y, 1\n%y = add i32 1, 1"),
        ("leads to the entry block", "br label %0"),
        (
            "does not dominate",
            "br i1 true, label %b, label %c\nb:\n%x = add i32 1, 1\nbr label %c\nc:\n%y = or i32 %x, 1",
        ),
        ("dominate the edge", "br label %b\nb:\n%x = phi i32 [ %y, %0 ]\n%y = add i32 1, 1"),
        ("one entry for each incoming edge", "br label %b\nb:\n%x = phi i32 [ 1, %b ]"),
        ("two values from one block", "br i1 true, label %b, label %b\nb:\n%x = phi i32 [ 1, %0 ], [ 2, %0 ]"),
        ("not at the start", "br label %b\nb:\n%y = add i32 1, 1\n%x = phi i32 [ 1, %0 ]"),
        ("!9 is not defined", "%x = add i32 1, 1, !dx.precise !9"),
    ]
)
def test_instructions(message, data):
    text = f"declare void @g(i32)\ndefine void @f(i32 %a, float %f, i32* %p) {{\n  {data}\n  ret void\n}}\n"
    assert message in str(refusal(text))


@cases(
    [
        ("the target 'x86_64-linux'", 'target triple = "x86_64-linux"'),
        ("2:13: error: the type %a, which holds itself", "%a = type { %b }\n%b = type { %a* }"),
        ("1:13: error: the type %b is not defined", "%a = type { %b }"),
        ("ends inside a function", "define void @f() {\n  ret void\n"),
        ("@g is defined twice", "@g = global i32 0\n@g = global i32 0"),
        ("1 elements has the type [2 x i32]", "@g = global [2 x i32] [i32 1]"),
        ("length of an array", "@g = global [4294967296 x i8] undef"),
        ("nesting of a type,", "@g = global " + "[1 x " * 10_000),
        ("nesting of a type is", "@g = global i8" + "*" * 10_000),
        ("a constant or metadata", "@g = global i8 " + "add (i8 " * 10_000),
        ("or metadata is past", "!dx.version = " + "!{" * 10_000),
        ("shader:1: error: the length of a line", "!dx.version = " + " " * 8_000_000),
        ("number of lines", "!dx.version = !{}" + "\n" * 4_000_001),
    ]
)
def test_modules(message, data):
    assert message in str(refusal(data))
