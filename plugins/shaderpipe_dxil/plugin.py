"""What this package supplies to the host."""

from shaderpipe.hooks import Reader, Section, Target


def shaderpipe_readers() -> list[Reader]:
    recognise, code = "shaderpipe_dxil.program.loading:recognise", "shaderpipe_dxil.reader:"
    suffixes = (".dxil", ".dxbc", ".cso", ".fxc", ".bc", ".ll")
    summary = "DXIL, as a container, bitcode or text; DXBC of shader models 4 and 5"
    return [Reader("dxil", summary, recognise, code + "read", suffixes, code + "entries")]


def shaderpipe_targets() -> list[Target]:
    summary, code = "the compiler's container as it was, for Direct3D 12", "shaderpipe_dxil.target:"
    return [Target("dxil", summary, ".dxil", code + "write", (), uses_module=False, linkage=code + "linkage")]


def shaderpipe_sections() -> list[Section]:
    return [Section("dxil", "how DXIL is read", "shaderpipe_dxil.options:DxilOptions")]
