"""HLSL as input, through the user's dxc."""

# mypyc: interpreted

from shaderpipe.hooks import Program, Reader, Section, hookimpl

DXC = Program(
    "dxc",
    "compiles HLSL input",
    "shaderpipe_dxil.program.dxc:locate",
    "Install DirectXShaderCompiler, from Microsoft's releases or with the Vulkan SDK.",
)


@hookimpl
def shaderpipe_readers() -> list[Reader]:
    # No suffixes: HLSL needs a profile, which a folder cannot give, and often lies beside the DXIL made from it.
    code = "shaderpipe_dxil.hlsl:"
    return [Reader("hlsl", "HLSL, through dxc", code + "recognise", code + "read", (), code + "entries", -100)]


@hookimpl
def shaderpipe_sections() -> list[Section]:
    options = "shaderpipe_dxil.program.dxc:DxcOptions"
    return [Section("dxc", "where dxc is, its back end, its further arguments and its time limit", options)]


@hookimpl
def shaderpipe_programs() -> list[Program]:
    return [DXC]
