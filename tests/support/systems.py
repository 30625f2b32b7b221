"""What a test must do in another way on Windows."""

import ctypes
import re
import signal
import subprocess
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
needs_links = pytest.mark.not_on("wine", "it makes no symbolic links")
only_on_windows = pytest.mark.not_on("posix", "only Windows behaves so")
# For `Popen`. Ctrl-C reaches every process of a console, so each that is to get it needs its own.
INTERRUPTIBLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {}

_CTRL_C = """
import ctypes, sys
kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def interrupt(process):
    if IS_WINDOWS:
        subprocess.run([sys.executable, "-c", _CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


def with_slashes(text):
    """Paths as POSIX spells them, in a message or in JSON."""
    if not IS_WINDOWS or not isinstance(text, str):
        return text
    if text.startswith("{"):
        return text.replace("\\\\", "/")
    return re.sub(r"\\(?!u[0-9a-f]{4})", "/", text)
