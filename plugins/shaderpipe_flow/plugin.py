"""What this package supplies to the host."""

from shaderpipe.hooks import NO_PHIS, NO_SWITCHES, STRUCTURED, SWITCHES_LOWERED, Command, Pass, Program, Structurizer


def _locate_dot(config: object) -> str | None:
    import shutil

    return shutil.which("dot")


GRAPHVIZ = Program("dot", "Graphviz, for `graph -o OUT.svg`", _locate_dot, "Install Graphviz with apt, brew or winget.")


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass("phi-to-variable", "turn PHIs into variables", "shaderpipe_flow.phi_to_variable:run", provides=(NO_PHIS,)),
        Pass(
            "lower-switch",
            "make each switch fit for SPIR-V, or turn it into tests",
            "shaderpipe_flow.lower_switch:run",
            "shaderpipe_flow.options:LowerSwitchOptions",
            needs=(NO_PHIS,),
            provides=(SWITCHES_LOWERED,),
            breaks=(STRUCTURED,),
            # A plugin may derive a pass from this one, with options of its own.
            also_provides=lambda options: (NO_SWITCHES,) if getattr(options, "mode", "") == "if-ladder" else (),
        ),
        Pass(
            "structurize",
            "turn gotos into selections and loops",
            "shaderpipe_flow.structurize:run",
            "shaderpipe_flow.options:StructurizeOptions",
            needs=(NO_PHIS,),
            provides=(STRUCTURED,),
        ),
        Pass(
            "absorb-interposers",
            "fold the blocks, flags and variables that only carry jumps",
            "shaderpipe_flow.absorb:run",
            needs=(STRUCTURED,),
            breaks=(NO_PHIS,),
        ),
    ]


def shaderpipe_structurizers() -> list[Structurizer]:
    return [
        Structurizer("ladder", "nests by dominators; the smallest output", "structurizer.ladder:build", True),
        Structurizer("intervals", "blocks in order, a region around each jump", "structurizer.intervals:build", True),
        Structurizer("dispatch", "one loop around a switch; slow and simple", "structurizer.dispatch:build"),
    ]


def shaderpipe_commands() -> list[Command]:
    summaries = {"graph": "draw the control flow before and after a pass", "compare": "compare the structurizers"}
    return [
        Command(name, summary, f"shaderpipe_flow.{name}_command:configure", f"shaderpipe_flow.{name}_command:run")
        for name, summary in summaries.items()
    ]


def shaderpipe_programs() -> list[Program]:
    return [GRAPHVIZ]
