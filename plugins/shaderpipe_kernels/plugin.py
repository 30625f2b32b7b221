"""Kernel source: its reader, the proof and the `kernels` command."""

from shaderpipe.hooks import Command, Pass, Reader, Section, Source

_SUFFIX = ".shade.ts"


def _recognise(source: Source) -> bool:
    """By the opening string, after any comments; or by name, so that leaving it out gets a helpful error."""
    if source.name.endswith(_SUFFIX):
        return True
    if b"use typeshade" not in source.data and b"\0" not in source.data[2:4]:
        return False
    text = source.text(1 << 16).lstrip()
    while text.startswith(("//", "/*")):
        text = text[2:].partition("\n" if text[1] == "/" else "*/")[2].lstrip()
    return text.startswith(('"use typeshade"', "'use typeshade'"))


def shaderpipe_readers() -> list[Reader]:
    read, entries = "shaderpipe_kernels.reader:read", "shaderpipe_kernels.reader:entries"
    return [Reader("kernels", "kernel source (.shade.ts)", _recognise, read, (_SUFFIX,), entries)]


def shaderpipe_passes() -> list[Pass]:
    summary = "prove that the iterations of a kernel function's loops are independent"
    return [Pass("prove-loops", summary, "shaderpipe_kernels.proof.rules:run", changes_ir=False)]


def shaderpipe_sections() -> list[Section]:
    return [Section("kernels", "the passes that judge kernel functions", "shaderpipe_kernels.options:KernelOptions")]


def shaderpipe_commands() -> list[Command]:
    summary = "say which loops of a .shade.ts file run on the GPU, and why the others do not"
    return [Command("kernels", summary, "shaderpipe_kernels.command:configure", "shaderpipe_kernels.command:run")]
