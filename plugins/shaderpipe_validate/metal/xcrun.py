"""Metal's own compiler, which comes with Xcode."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from typing import Any

from shaderpipe.errors import NotCheckedError
from shaderpipe.files import decode_text
from shaderpipe.temporary import scratch_folder

_SDKS = {"macos": "macosx", "ios": "iphoneos"}


def refusal(text: str, options: Any, time_limit: float) -> str | None:
    """Why it refuses the text under the table [msl]; "" if it does not; None if there is no such compiler."""
    program = shutil.which("xcrun")
    if program is None:
        return None
    command = [program, "-sdk", _SDKS[options.platform], "metal"]
    # From 3.0 one standard serves both platforms.
    standard = f"{options.platform}-metal{options.version}" if options.version < "3.0" else f"metal{options.version}"
    with scratch_folder() as folder:
        source = os.path.join(folder, "shader.metal")
        with open(source, "w", encoding="utf-8") as file:
            file.write(text)
        try:
            # xcrun is there without Xcode too, and Xcode without its Metal toolchain.
            if subprocess.run([*command, "--version"], capture_output=True, timeout=time_limit).returncode != 0:
                return None
            command += [f"-std={standard}", "-c", source, "-o", os.path.join(folder, "shader.air")]
            result = subprocess.run(command, capture_output=True, timeout=time_limit)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NotCheckedError(f"xcrun metal cannot be run: {error}") from error
    if result.returncode == 0:
        return ""
    said = decode_text(result.stderr)
    found = re.search(r"shader\.metal:(\d+:\d+: (?:fatal )?error: .*)", said)
    if found is None:
        raise NotCheckedError(f"xcrun metal failed, and not for the text: {said.strip()[:500]}")
    return f"line {found[1]}"
