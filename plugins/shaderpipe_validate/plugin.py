"""The `validate` pass and command."""

from shaderpipe.hooks import EMITTED, Command, Pass


def shaderpipe_passes() -> list[Pass]:
    summary = "run the output on a device, and compare it with the input's meaning"
    run, options = "shaderpipe_validate.command:run_pass", "shaderpipe_validate.options:ValidateOptions"
    return [Pass("validate", summary, run, options, needs=(EMITTED,), changes_ir=False)]


def shaderpipe_commands() -> list[Command]:
    summary = "run a shader's translation, and compare it with the input's meaning"
    return [Command("validate", summary, "shaderpipe_validate.command:configure", "shaderpipe_validate.command:run")]
