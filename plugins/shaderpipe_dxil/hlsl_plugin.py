"""HLSL as input, through the user's dxc."""

# mypyc: interpreted

from shaderpipe.extensions import Compiler
from shaderpipe.hooks import Program, Reader, Section

DXC = Program(
    "dxc",
    "compiles HLSL input",
    "shaderpipe_dxil.program.dxc:locate",
    "Install DirectXShaderCompiler, from Microsoft's releases or with the Vulkan SDK.",
)
DXC_LIBRARY = Program(
    "dxcompiler",
    "compiles HLSL input faster, in place of dxc",
    "shaderpipe_dxil.program.dxc:locate_library",
    "Set `library` in [dxc] to the libdxcompiler.so, libdxcompiler.dylib or dxcompiler.dll that comes with DXC.",
)


def shaderpipe_readers() -> list[Reader]:
    # No suffixes: HLSL needs a profile, which a folder cannot give, and often lies beside the DXIL made from it.
    code = "shaderpipe_dxil.hlsl:"
    reader = Reader("hlsl", "HLSL, through dxc", code + "recognise", code + "read", (), code + "entries", -100)
    run, preprocess = "shaderpipe_dxil.hlsl_sharing:run", "shaderpipe_dxil.program.dxc:preprocessed_digest"
    return [reader._replace(compiler=Compiler("dxc", code + "runs", run, preprocess))]


def shaderpipe_sections() -> list[Section]:
    options = "shaderpipe_dxil.program.dxc:DxcOptions"
    return [
        Section("dxc", "where dxc or its library is, its back end, its further arguments and its time limit", options)
    ]


def shaderpipe_programs() -> list[Program]:
    return [DXC, DXC_LIBRARY]
