"""What the host itself supplies, through the same hooks as any plugin."""

from shaderpipe.deferred import Deferred, field
from shaderpipe.hooks import Command, Reader, Scheduler, Section, Source, Target


class PipelineOptions(Deferred):
    """The table [pipeline]."""

    passes: tuple[str, ...] = ()
    verify: bool = False
    # A target's own passes, by its name.
    targets: dict[str, tuple[str, ...]] = field(default_factory=dict)


def _is_ir_text(source: Source) -> bool:
    lines = (line.strip() for line in source.text(1024).split("\n"))
    return next((line for line in lines if line and line[0] != ";"), "").startswith("shaderpipe-ir")


def shaderpipe_sections() -> list[Section]:
    return [
        Section("pipeline", "the passes to run, and whether to verify the IR after each", PipelineOptions),
        Section("header", "what a C header holds, and its name", "shaderpipe.header:HeaderOptions"),
    ]


def shaderpipe_readers() -> list[Reader]:
    code = "shaderpipe.text.format:"
    return [Reader("ir", "shaderpipe's IR as text", _is_ir_text, code + "read", (".ir",), facts=code + "facts")]


def shaderpipe_targets() -> list[Target]:
    return [
        Target("ir", "shaderpipe's IR as text", ".ir", "shaderpipe.text.format:write", needs=()),
        Target(
            "header",
            "SPIR-V, or another target, as a C array",
            ".h",
            "shaderpipe.header:write",
            uses_output_name=True,
            holds=lambda config: config.options("header").target,
        ),
        Target(
            "reflection", "the shader's interface as JSON", ".json", "shaderpipe.translation:write_reflection", needs=()
        ),
    ]


def shaderpipe_schedulers() -> list[Scheduler]:
    return [
        Scheduler("local", "processes on this machine", "shaderpipe.build.local_pool:create_local"),
        Scheduler("dask", "the workers of a Dask scheduler", "shaderpipe.build.dask_pool:DaskPool"),
    ]


def shaderpipe_commands() -> list[Command]:
    summaries = {
        "compile": "translate one shader",
        "build": "translate many shaders, in parallel and with a cache",
        "passes": "list the passes, their options and the formats",
    }
    return [
        Command(name, summary, f"shaderpipe.commands.{name}:configure", f"shaderpipe.commands.{name}:run")
        for name, summary in summaries.items()
    ]
