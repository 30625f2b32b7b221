"""Oversized input is refused by name, within 1 GB."""

import struct
import subprocess
import sys

import pytest

from support import bitcode
from support.systems import IS_WINDOWS

SPIRV = struct.pack("<5I", 0x07230203, 0x10300, 0, 100, 0)
LLVM = b'target triple = "dxil-ms-dx"\ndefine void @main() {\n%s}\n'
CASES = {
    "size of the SPIR-V": lambda: SPIRV + bytes(64 << 20),
    "number of instructions is": lambda: SPIRV + struct.pack("<I", 1 << 16) * 4_000_001,
    "blocks in a function is": lambda: SPIRV + struct.pack("<2I", 2 << 16 | 248, 1) * 500_001,
    "number of lines": lambda: b"shaderpipe-ir 1\n" + b"OpNop\n" * 4_000_001,
    "number of blocks": lambda: LLVM % (b"  br label %1\n" * 500_001),
    "number of instructions, constants": lambda: LLVM % (b"  %a = add i32 1, 2\n" * 2_000_001),
}


def compile_within(data, memory, path="-"):
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (memory,) * 2)

    command = [sys.executable, "-P", "-m", "shaderpipe", "compile", path, "-o", "-"]
    result = subprocess.run(command, input=data, capture_output=True, preexec_fn=None if IS_WINDOWS else limit)
    return result.returncode, result.stderr.decode()


@pytest.mark.parametrize("cause", CASES)
def test_input_past_a_limit(cause):
    status, message = compile_within(CASES[cause](), 1 << 30)
    assert status == 1 and cause in message and "past the limit" in message


def table(length):
    return b"@a = constant [%d x i8] [%s]\n" % (length, b",".join([b"i8 1"] * length))


def constant_record(length):
    """Only its length is there: the refusal must come before the values are read."""
    return bitcode.encode([8, [[11, [bitcode.fixed(3, 3) + bitcode.variable(22, 6) + bitcode.variable(length, 6)]]]])


TRIPLE = b'target triple = "dxil-ms-dx"\n'
OVERSIZED = {
    "table": ("size of a constant", lambda: TRIPLE + table(1_500_000)),
    "tables": ("number of instructions, constants", lambda: TRIPLE + table(900_000) * 9),
    "string": ("size of a constant", lambda: TRIPLE + b'@a = constant [7000000 x i8] c"%s"' % (b"a" * 7_000_000)),
    "struct": ("size of a type", lambda: TRIPLE + b"%t = type {" + b"i8," * 2_000_000 + b"i8}"),
    "record": ("length of a bitcode record", lambda: constant_record(1_000_001)),
}


@pytest.mark.parametrize("case", OVERSIZED)
def test_an_oversized_constant_is_refused_before_it_is_read(case, tmp_path):
    cause, make = OVERSIZED[case]
    size = (tmp_path / "a").write_bytes(make())
    status, message = compile_within(b"", (100 << 20) + 4 * size, tmp_path / "a")
    assert status == 1 and cause in message and "past the limit" in message


@pytest.mark.not_on("windows", "it has no setrlimit")
def test_running_out_of_memory_is_no_bug():
    status, message = compile_within(SPIRV + struct.pack("<I", 1 << 16) * 3_000_000, 400 << 20)
    assert status == 1 and "not enough memory" in message
