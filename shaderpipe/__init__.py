"""Structured, checked SPIR-V from DXIL. The names in `__all__` are public; plugins use `shaderpipe.hooks`."""

import gc

from shaderpipe.errors import (
    CheckFailedError,
    InputError,
    InternalError,
    NotCheckedError,
    ShaderpipeError,
    UsageError,
)

# Imports make many objects and no garbage. Collecting during them takes a twentieth of one `compile`.
_collecting = gc.isenabled()
if _collecting:
    gc.disable()
try:
    from shaderpipe.api import Result, compile
finally:
    if _collecting:
        if not gc.get_freeze_count():  # count them all as old, or the next collection would walk them
            gc.freeze()
            gc.unfreeze()
        gc.enable()

__version__ = "0.1.0"

__all__ = [
    "CheckFailedError",
    "InputError",
    "InternalError",
    "NotCheckedError",
    "Result",
    "ShaderpipeError",
    "UsageError",
    "__version__",
    "compile",
]
