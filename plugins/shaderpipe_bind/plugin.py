"""What this package supplies to the host."""

from shaderpipe.hooks import BOUND, Pass, Section


def shaderpipe_passes() -> list[Pass]:
    summary = "place resources, inputs and outputs as [bindings] says; first, unless it is listed"
    return [Pass("bind", summary, "shaderpipe_bind.bind:run", provides=(BOUND,))]


def shaderpipe_sections() -> list[Section]:
    return [Section("bindings", "where resources, inputs and outputs go", "shaderpipe_bind.options:BindingOptions")]
