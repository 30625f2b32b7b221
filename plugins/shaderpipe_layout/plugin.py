"""What this package supplies to the host."""

from shaderpipe.hooks import Command, Pass


def shaderpipe_commands() -> list[Command]:
    summary = "show a struct's layout, check a host struct against a shader's, or generate one"
    return [Command("layout", summary, "shaderpipe_layout.command:configure", "shaderpipe_layout.command:run")]


def shaderpipe_passes() -> list[Pass]:
    return [
        Pass(
            "check-layout",
            "fail if a listed host struct and its shader struct disagree",
            "shaderpipe_layout.check_pass:run",
            "shaderpipe_layout.options:CheckLayoutOptions",
            changes_ir=False,
        )
    ]
