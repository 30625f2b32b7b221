"""What this package supplies to the host."""

from shaderpipe.hooks import EMITTED, STRUCTURED, Pass, Reader, Source, Target


def _is_spirv(source: Source) -> bool:
    return source.data[:4] in (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


def shaderpipe_readers() -> list[Reader]:
    return [Reader("spirv", "SPIR-V", _is_spirv, "shaderpipe_spirv.reader:read", (".spv",), priority=10)]


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass(
            "emit",
            "write SPIR-V for Vulkan",
            "shaderpipe_spirv.emit:run",
            "shaderpipe_spirv.options:EmitOptions",
            needs=(STRUCTURED,),
            provides=(EMITTED,),
            wants_lines=lambda options: options.debug != "none",
        )
    ]


def shaderpipe_targets() -> list[Target]:
    return [Target("spirv", "SPIR-V", ".spv", lambda job: job.spirv)]
