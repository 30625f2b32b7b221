"""What this package supplies to the host."""

from shaderpipe.hooks import Reader, Section, hookimpl


@hookimpl
def shaderpipe_readers() -> list[Reader]:
    recognise, code = "shaderpipe_dxil.program.loading:recognise", "shaderpipe_dxil.reader:"
    suffixes = (".dxil", ".dxbc", ".cso", ".fxc", ".bc", ".ll")
    summary = "DXIL, as a container, bitcode or text; DXBC of shader models 4 and 5"
    return [Reader("dxil", summary, recognise, code + "read", suffixes, code + "entries")]


@hookimpl
def shaderpipe_sections() -> list[Section]:
    return [Section("dxil", "how DXIL is read", "shaderpipe_dxil.options:DxilOptions")]
