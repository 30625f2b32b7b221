"""What this package supplies to the host."""

from shaderpipe.hooks import STRUCTURED, Pass, hookimpl


@hookimpl
def shaderpipe_passes() -> list[Pass]:
    return [
        Pass("share-values", "compute each value once", "shaderpipe_opt.share_values:run", needs=(STRUCTURED,)),
    ]
