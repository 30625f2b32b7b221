"""The program. A build system starts it once for each shader, and Python's start and end are most of that time.

So it takes liberties with its process, which `shaderpipe.compile` may not take with its caller's.
"""

import atexit
import gc
import importlib
import os
import sys
from types import ModuleType


def run() -> None:
    gc.disable()  # imports make many objects and no garbage
    _import_argparse_untranslated()
    from shaderpipe.cli import main
    from shaderpipe.registry import has_loaded_others

    gc.freeze()
    if sys.argv[1:2] != ["compile"]:
        gc.enable()
    try:
        status = main()
    finally:
        gc.freeze()  # or Python's last collection walks every module and all of the IR
    # These two need no object destroyed. Another's plugin may have left a file open, and other exit handlers must run.
    if sys.argv[1:2] in (["compile"], ["build"]) and not has_loaded_others() and not atexit._ncallbacks():
        atexit.register(_leave, status)
    sys.exit(status)


def _import_argparse_untranslated() -> None:
    """We have no translations, and gettext would import locale and search the disk for each of argparse's headings."""
    if "gettext" not in sys.modules:
        plain = sys.modules["gettext"] = ModuleType("gettext")
        vars(plain).update(gettext=lambda text: text, ngettext=lambda one, many, count: one if count == 1 else many)
        try:
            importlib.import_module("argparse")
        finally:
            del sys.modules["gettext"]


def _leave(status: int) -> None:
    """End without taking the interpreter apart. As an exit handler, this comes after threads and profilers end."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    run()
