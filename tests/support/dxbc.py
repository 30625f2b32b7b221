"""The shaders in tests/fixtures/dxbc, and a small assembler for what FXC does not write.

A line `//> ENTRY PROFILE` in FILE.hlsl stands for FILE.ENTRY.dxbc. `BORROWED` are compiled from the HLSL of other
fixtures. `python -m support.dxbc` prints the commands for fxc.
"""

import os
import struct

from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil.dxbc import tokens
from shaderpipe_dxil.dxbc.opcodes import NAMES
from shaderpipe_validate.routes.route import Written
from support.bitcode import container
from support.tools import FIXTURES, assert_valid

FOLDER = FIXTURES / "dxbc"
BORROWED = {
    "lowering/textures": {"sampled": "cs", "gathered": "cs", "loaded": "cs", "measured": "cs", "stored": "cs"},
    "lowering/graphics": {"vs": "vs", "ps": "ps", "depth": "ps", "discarding": "ps", "evaluated": "ps"},
    "stages/geometry": {"vs": "vs", "ps_layer": "ps", "layers": "gs", "adjacent": "gs", "streams": "gs"},
}
SATURATE, NONZERO = 1 << 13, 1 << 18


def recipes():
    """The source, the entry point and the profile, by the name of each fixture."""
    found = {}
    for path in sorted(FOLDER.glob("*.hlsl")):
        for line in path.read_text().splitlines():
            if line.startswith("//>"):
                found[f"{path.stem}.{line.split()[1]}"] = (path, *line.split()[1:])
    for source, entries in BORROWED.items():
        path = FIXTURES / f"{source}.hlsl"
        found |= {f"{path.stem}.{entry}": (path, entry, f"{stage}_5_0") for entry, stage in entries.items()}
    return found


def translate(shader, **settings):
    """Of a fixture's name, or of bytes: the SPIR-V as `data`, and its `reflection`."""
    source = Source.from_file(str(FOLDER / f"{shader}.dxbc")) if isinstance(shader, str) else Source(shader)
    job = Pipeline(Config.load(settings={"pipeline.verify": True} | settings)).run(source)
    assert_valid(job.spirv, "vulkan1.1")
    return Written("spirv", job.spirv, job.module.reflection)


def operand(kind, *indices, mask="", swizzle=""):
    token = kind << 12 | len(indices) << 20
    if mask:
        token |= 2 | sum(16 << "xyzw".index(letter) for letter in mask)
    elif swizzle:
        token |= 6 | sum("xyzw".index(letter) << 4 + 2 * at for at, letter in enumerate((swizzle * 4)[:4]))
    return [token, *indices]


def into(register, mask="x"):
    return operand(tokens.TEMPORARY, register, mask=mask)


def r(register, swizzle="x"):
    return operand(tokens.TEMPORARY, register, swizzle=swizzle)


def literal(value):
    return [tokens.IMMEDIATE << 12 | 1, value % 2**32]


def label(number):
    return operand(tokens.LABEL, number)


def op(name, *operands, flags=0):
    body = [word for each in operands for word in (each if isinstance(each, list) else [each])]
    return [NAMES.index(name) | flags | len(body) + 1 << 24, *body]


def program(*statements, version=0x50050):
    body = [word for statement in statements for word in statement]
    return container((b"SHEX", struct.pack(f"<{len(body) + 2}I", version, len(body) + 2, *body)))


def compute(*statements, subroutines=()):
    """One thread, which loads r0 from the start of u0, runs the statements, and stores r1 there."""
    return program(
        op("dcl_globalflags", flags=1 << 11),
        op("dcl_uav_raw", operand(tokens.UAV, 0)),
        op("dcl_temps", 3),
        op("dcl_thread_group", 1, 1, 1),
        op("ld_raw", into(0, "xyzw"), literal(0), operand(tokens.UAV, 0, swizzle="xyzw")),
        *statements,
        op("store_raw", operand(tokens.UAV, 0, mask="xyzw"), literal(0), r(1, "xyzw")),
        op("ret"),
        *subroutines,
    )


if __name__ == "__main__":
    for name, (path, entry, profile) in recipes().items():
        source, output = os.path.relpath(path), os.path.relpath(FOLDER / f"{name}.dxbc")
        print(f"fxc /enable_unbounded_descriptor_tables /T {profile} /E {entry} /Fo {output} {source}")
