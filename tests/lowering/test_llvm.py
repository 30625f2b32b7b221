"""DXIL that DXC's front end does not write but converters and optimizers do, and DXIL that is damaged."""

import re

import pytest

import shaderpipe
from shaderpipe.errors import InputError
from support.device import U, as_uints, run_compute, words
from support.dxil_text import program
from support.tools import assert_valid, run_shaderpipe


def field(number):
    return f"%r = call i32 @dx.op.tertiary.i32(i32 {number}, i32 %a, i32 %b, i32 %c)"


def pair(number, member):
    call = f"%p = call %Two @dx.op.binaryWithTwoOuts.i32(i32 {number}, i32 %a, i32 %b)"
    return f"{call}; %r = extractvalue %Two %p, {member}"


def byte(operation, extension):
    return (
        f"%x = trunc i32 %a to i8; %y = trunc i32 %b to i8; %z = {operation} i8 %x, %y; %r = {extension} i8 %z to i32"
    )


def floats(test):
    return f"%x = bitcast i32 %a to float; %y = bitcast i32 %b to float; %t = {test}; %r = zext i1 %t to i32"


def element(name, index, array="@shared"):
    return f"%{name} = getelementptr [4 x i32], [4 x i32] addrspace(3)* {array}, i32 0, i32 {index}"


NAN = float("nan")
BOTH = f"{element('p', 1)}; {element('q', 2)}; store i32 10, i32 addrspace(3)* %p; store i32 20, i32 addrspace(3)* %q"
BORROW = "%p = call %Carry @dx.op.binaryWithCarryOrBorrow.i32(i32 45, i32 %a, i32 %b); %t = extractvalue %Carry %p, 1"
CASES = {
    "ubfe": (field(52), {(4, 8, 0xABCD): 0xB, (36, 40, 0xABCD): 0xB, (0, 3, -1): 0, (20, 28, -1): 15}),
    "ibfe": (field(51), {(4, 8, 0xABCD): -5, (20, 28, 0x70000000): 7, (20, 28, 1 << 31): -8, (0, 0, -1): 0}),
    "bfi": (
        "%r = call i32 @dx.op.quaternary.i32(i32 53, i32 %a, i32 %b, i32 %c, i32 %d)",
        {(4, 8, 0x15, 0xFFFF): 0xF5FF, (8, 28, 0xAB, 1): 0xB0000001, (32, 0, 7, 9): 9},
    ),
    "imul high": (pair(41, 0), {(-2, 3): -1}),
    "umul high": (pair(42, 0), {(-2, 3): 2}),
    "umul low": (pair(42, 1), {(-2, 3): -6}),
    "udiv": (pair(43, 0), {(7, 2): 3, (7, 0): -1}),
    "udiv remainder": (pair(43, 1), {(7, 2): 1, (7, 0): -1}),
    "borrow": (f"{BORROW}; %r = zext i1 %t to i32", {(1, 2): 1, (2, 2): 0}),
    "long shift": ("%r = shl i32 %a, %b", {(1, 33): 2}),
    "signed scan of 64 bits": (
        "%x = sext i32 %a to i64; %n = zext i32 %b to i64; %y = shl i64 %x, %n; "
        "%r = call i32 @dx.op.unaryBits.i64(i32 34, i64 %y)",
        {(-1, 0): -1, (0, 0): -1, (-2, 0): 63, (1, 40): 23, (-1, 40): 24},
    ),
    "is normal": (floats("call i1 @dx.op.isSpecialFloat.f32(i32 11, float %x)"), {(2.0,): 1, (1,): 0, (NAN,): 0}),
    "ordered": (floats("fcmp ord float %x, %y"), {(1.0, 2.0): 1, (1.0, NAN): 0}),
    "unordered less": (floats("fcmp ult float %x, %y"), {(3.0, 2.0): 0, (1.0, NAN): 1}),
    "arithmetic on undef": (
        "%t = icmp eq i32 %a, 0; "
        "%x = select i1 %t, float 2.0, float fadd (float fmul (float undef, float undef), float 1.0); "
        "%r = bitcast float %x to i32",
        {(0,): 0x40000000},
    ),
    "i8 add": (byte("add", "zext"), {(200, 100): 44}),
    "i8 sdiv": (byte("sdiv", "sext"), {(0x1F6, 0x202): -5}),
    "i8 lshr": (byte("lshr", "zext"), {(0x180, 0x101): 0x40}),
    "i1 order": (
        "%x = trunc i32 %a to i1; %y = trunc i32 %b to i1; %t = icmp slt i1 %x, %y; %r = sext i1 %t to i32",
        {(1, 2): -1, (2, 1): 0},
    ),
    "narrow switch": (
        "%x = trunc i32 %a to i2; switch i2 %x, label %end [ i2 -1, label %three ]; three:; br label %end; "
        "end:; %r = phi i32 [ 5, %entry ], [ 6, %three ]",
        {(7,): 6, (4,): 5},
    ),
    "vectors": (
        "%v = insertelement <2 x i32> <i32 1, i32 2>, i32 %a, i32 1; %w = shl <2 x i32> %v, <i32 1, i32 2>; "
        "%x = shufflevector <2 x i32> %v, <2 x i32> %w, <3 x i32> <i32 3, i32 0, i32 2>; "
        "%r = extractelement <3 x i32> %x, i32 %b",
        {(5, 0): 20, (5, 1): 1, (5, 2): 2},
    ),
    "select of pointers": (
        f"{BOTH}; %t = icmp eq i32 %a, 0; %s = select i1 %t, i32 addrspace(3)* %p, i32 addrspace(3)* %q; "
        "%r = load i32, i32 addrspace(3)* %s",
        {(0,): 10, (1,): 20},
    ),
    "phi of pointers": (
        f"{BOTH}; br label %loop; loop:; %s = phi i32 addrspace(3)* [ %p, %entry ], [ %n, %loop ]; "
        "%r = load i32, i32 addrspace(3)* %s; %n = getelementptr i32, i32 addrspace(3)* %s, i32 1; "
        "%t = icmp eq i32 %r, %a; br i1 %t, label %end, label %loop; end:",
        {(10,): 10, (20,): 20},
    ),
    "phi of results": (
        "%t = icmp eq i32 %a, 0; br i1 %t, label %again, label %end; again:; "
        "%later = call %Ret @dx.op.bufferLoad.i32(i32 68, %dx.types.Handle %h, i32 4, i32 undef); br label %end; "
        "end:; %p = phi %Ret [ %given, %entry ], [ %later, %again ]; %r = extractvalue %Ret %p, 1",
        {(1, 2, 3): 2, (0, 2, 3): 3},
    ),
    "temporary registers": (
        "call void @dx.op.tempRegStore.i32(i32 1, i32 5, i32 %a); "
        "call void @dx.op.tempRegStore.i32(i32 1, i32 6, i32 %b); "
        "%x = call float @dx.op.tempRegLoad.f32(i32 0, i32 5); %y = call i16 @dx.op.tempRegLoad.i16(i32 0, i32 6); "
        "%w = fptosi float %x to i32; %z = zext i16 %y to i32; %r = add i32 %w, %z",
        {(7.0, 0x10020): 39},
    ),
    "immediate constants": (
        "%i = and i32 %a, 3; %p = getelementptr [4 x i32], [4 x i32] addrspace(5)* @dx.icb, i32 0, i32 %i; "
        "%r = load i32, i32 addrspace(5)* %p",
        {(0,): 11, (3,): 44},
    ),
    "unreachable block": (
        "br label %end; dead:; br label %end; end:; %r = phi i32 [ %a, %entry ], [ 1, %dead ]",
        {(4,): 4},
    ),
}


# Old lavapipe loses a value that is loaded in a divergent loop and used after it.
RECENT = {"phi of pointers": pytest.mark.recent}


@pytest.mark.parametrize("name", [pytest.param(name, marks=RECENT.get(name, ())) for name in CASES])
def test_value(name):
    body, expected = CASES[name]
    module = shaderpipe.compile(program(body), settings={"pipeline.verify": True}).data
    assert_valid(module, "vulkan1.1")
    found = {given: as_uints(run_compute(module, {U: words(*given).ljust(32, b"\0")})[U])[0] for given in expected}
    assert found == {given: value % 2**32 for given, value in expected.items()}


@pytest.mark.parametrize("name", ["temporary registers", "immediate constants"])
def test_the_reference_runs_what_dxilconv_writes(name, tmp_path):
    path = tmp_path / "converted.ll"
    path.write_bytes(program(CASES[name][0]))
    assert ": passed" in run_shaderpipe("validate", path).stdout


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = call i32 @dx.op.unary.i32(i32 109, i32 %a)", "the operation CycleCounterLegacy"),
        ("%r = call i32 @dx.op.unary.i32(i32 9999, i32 %a)", "the operation number 9999"),
        ("%r = call i32 @dx.op.unary.i32(i32 13, i32 %a)", "the operation Sin is called as i32 (i32, i32)"),
        ("%r = call i32 @dx.op.unary.i32(i32 %a, i32 %a)", "has no constant opcode"),
        ("%r = call i32 @dx.op.unary.i32(i32 93, i32 3)", "not a constant below 3"),
        ("call void @dx.op.discard(i32 82, i1 true); %r = add i32 0, 0", "Discard has no meaning in a compute shader"),
        ("%r = call i32 @elsewhere()", "the undefined function elsewhere"),
        ("call void @main(); %r = add i32 0, 0", "recursion"),
        (
            f"{element('p', 1)}; {element('q', 1, '@other')}; %t = icmp eq i32 %a, 0; "
            "%s = select i1 %t, i32 addrspace(3)* %p, i32 addrspace(3)* %q; %r = load i32, i32 addrspace(3)* %s",
            "pointers into different variables",
        ),
    ],
)
def test_refused_code(body, message):
    with pytest.raises(InputError, match=re.escape(message)):
        shaderpipe.compile(program(body))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("!dx.entryPoints", "!other", "LLVM but not DXIL"),
        ('!"cs", i32 6', '!"cs", i32 5', "the profile cs_5_0"),
        ("!6 = !{i32 1,", "!6 = !{i32 0,", "a thread group of 0 x 1 x 1"),
        ("i8 1, i32 0, i32 0, i1", "i8 1, i32 7, i32 0, i1", "no declared resource"),
        ("i32 1, i32 11,", "i32 1, i32 12,", "impossible kind, element type or size"),
        ("!{void ()* @main,", "!{null,", "no function"),
    ],
)
def test_refused_metadata(old, new, message):
    with pytest.raises(InputError, match=message):
        shaderpipe.compile(program("%r = add i32 %a, 1").replace(old.encode(), new.encode()))


def test_attributes_in_text():
    text = (
        program("%r = add i32 %a, 1").replace(b"@main() {", b"@main() #3 {").replace(b"i32 6, i32 0", b"i32 6, i32 2")
    )
    text += b'attributes #3 = { nounwind "other" "fp32-denorm-mode"="preserve" }\n'
    assert "DenormPreserve" in shaderpipe.compile(text).reflection["capabilities"]
