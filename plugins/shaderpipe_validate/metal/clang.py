"""Compiling MSL as C++. The stand-in library is precompiled once, into the user's cache."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from shaderpipe.errors import NotCheckedError

_HERE = Path(__file__).parent
_HEADERS = ("vectors.h", "functions.h", "threads.h", "graphics.h")
_PROGRAMS = ("clang++", *[f"clang++-{version}" for version in range(25, 15, -1)])
_FLAGS: tuple[str, ...] = (
    "-std=c++20",
    "-fdeclspec",
    "-fwrapv",
    "-ffp-contract=off",
    "-fexcess-precision=16",
    "-fno-exceptions",
    "-w",
)
# Metal has no double, so 1.0 is a float.
_FLAGS += ("-Xclang", "-cl-single-precision-constant")
_TIME_LIMIT = 300
_LEFT_OUT = re.compile(r"^#include <.*>$| \[\[threadgroup\(\d+\)\]\]", re.MULTILINE)
# Without address spaces, the overloads for the others would repeat the one for `thread`.
_OVERLOAD = re.compile(
    r"^    \S.*\)(?: const)? (?:device|constant|threadgroup|object_data)\b.*\n    \{\n(?:.*\n)*?    \}", re.MULTILINE
)
_GROUP_VARIABLE = re.compile(r"^( +)threadgroup (?=[^&*(=\n]*;)", re.MULTILINE)


def refusal(text: str) -> str:
    """Why clang does not take the MSL, or ""."""
    return _complaint(_compile(as_cxx(text), "-fsyntax-only"))


def build(source: str, program: str) -> str:
    """Link the C++, which defines `stand_in_thread`, with the runner. The result is as `refusal`'s."""
    return _complaint(
        _compile(source, "-x", "none", str(_prepared() / "runner.o"), "-nostdlib++", "-lm", "-o", program)
    )


def as_cxx(text: str) -> str:
    """With its lines where they were."""
    text = _OVERLOAD.sub(lambda found: "\n" * found[0].count("\n"), _LEFT_OUT.sub("", text))
    return _GROUP_VARIABLE.sub(r"\1static ", text)


@functools.cache
def name() -> str:
    """Such as "clang version 16.0.6"."""
    banner = _run("--version").stdout.decode(errors="replace")
    found = re.search(r"clang version \S+", banner)
    return found[0] if found else "clang"


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    said = result.stderr.decode(errors="replace")
    found = re.search(r"^.*(?:error: |undefined reference|Undefined symbols).*", said, re.MULTILINE)
    return "" if result.returncode == 0 else found[0].replace("<stdin>:", "line ") if found else f"clang failed: {said}"


def _compile(source: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    return _run(*_FLAGS, "-include-pch", str(_prepared() / "metal.pch"), "-x", "c++", "-", *arguments, source=source)


def _run(*arguments: str, source: str = "") -> subprocess.CompletedProcess[bytes]:
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        hint = "Install Xcode's Metal compiler, or clang 16 or later, as with `apt install clang-16`."
        raise NotCheckedError("there is no compiler for MSL: neither `xcrun metal` nor clang++", hint=hint)
    try:
        return subprocess.run([program, *arguments], input=source.encode(), capture_output=True, timeout=_TIME_LIMIT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotCheckedError(f"{program} cannot be run: {error}") from error


def _library() -> str:
    text = "".join((_HERE / header).read_text() for header in _HEADERS)
    # A shader may use the names of our macros.
    forgotten = "".join(f"#undef {macro}\n" for macro in re.findall(r"^#define (\w+)", text, re.MULTILINE))
    return text + forgotten + (_HERE / "keywords.h").read_text()


@functools.cache
def _prepared() -> Path:
    """The folder with the precompiled library and the runner's object."""
    library, runner = _library(), (_HERE / "runner.cpp").read_text()
    key = hashlib.sha256(repr((library, runner, _FLAGS, _run("--version").stdout)).encode()).hexdigest()[:16]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shaderpipe" / f"metal-{key}"
    if (folder / "metal.pch").exists():
        return folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Another process may be doing the same, so each file appears whole, and the one that is looked for last.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            made = Path(scratch) / "made"
            made.write_text(library)
            made.replace(folder / "metal.h")
            precompile = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header"]
            for output, inputs in (
                ("runner.o", ["-O1", "-c", str(_HERE / "runner.cpp")]),
                ("metal.pch", [*precompile, str(folder / "metal.h")]),
            ):
                if said := _complaint(_run(*_FLAGS, *inputs, "-o", str(made))):
                    message = f"{name()} does not take the stand-in for Metal's library: {said}"
                    raise NotCheckedError(message, hint="It needs clang 16 or later, and the C library's headers.")
                made.replace(folder / output)
    except OSError as error:
        raise NotCheckedError(
            f"cannot write {folder}: {error}", hint="Set XDG_CACHE_HOME to another folder."
        ) from error
    return folder
