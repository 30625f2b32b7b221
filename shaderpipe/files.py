"""Reading and writing users' files."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterable

from shaderpipe.errors import InputError, ShaderpipeError, UsageError
from shaderpipe.temporary import replace_file

__all__ = ["STANDARD_STREAM", "check_not_overwritten", "decode_text", "read_bytes", "tidy_path", "write_atomically"]

STANDARD_STREAM = "-"
MAX_FILE_BYTES = 256 << 20
_IGNORES_CASE = sys.platform in ("win32", "darwin")
_IS_WINDOWS = os.name == "nt"
if _IS_WINDOWS:
    from shaderpipe import windows


def read_bytes(path: str, refusal: type[ShaderpipeError] = InputError) -> bytes:
    """A whole file, or standard input for "-". One that is unreadable or too large raises `refusal`."""
    try:
        if path == STANDARD_STREAM:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(path, "rb", buffering=0) as file:
                info = os.fstat(file.fileno())
                if info.st_size > MAX_FILE_BYTES:
                    raise _too_large(path, refusal)
                data = file.read() if stat.S_ISREG(info.st_mode) else io.BufferedReader(file).read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise refusal(f"cannot read the file: {error.strerror}", file=path, hint="Check the path.") from error
    except ValueError as error:  # a null character
        raise refusal(f"{path!r} cannot be the name of a file") from error
    if len(data) > MAX_FILE_BYTES:
        raise _too_large(path, refusal)
    return data


def _too_large(path: str, refusal: type[ShaderpipeError]) -> ShaderpipeError:
    return refusal(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", file=path)


def decode_text(data: bytes, errors: str = "replace") -> str:
    """Text as any editor saves it: UTF-8 or UTF-16 by its byte-order mark, with any line ends."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16", errors) if wide else data.removeprefix(codecs.BOM_UTF8).decode("utf-8", errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str) -> str:
    """A file of settings or arguments, in which a byte that is not text is an error."""
    try:
        return decode_text(read_bytes(path, UsageError), "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError("the file is not UTF-8 text", file=path, line=line, hint="Save it as UTF-8.") from error


def write_atomically(path: str, data: bytes) -> None:
    """Replace the file whole, or leave it as it was. Missing folders are made."""
    if _IS_WINDOWS and (fault := windows.fault_in_name(path)):
        raise ShaderpipeError(f"cannot write the file: on Windows, {fault}", file=path, hint="Choose another name.")
    try:
        if path == STANDARD_STREAM:
            _write_standard_output(data)
        elif not os.path.lexists(path):
            replace_file(path, data)
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # such as /dev/null, which must not be replaced
                device.write(data)
        else:
            replace_file(os.path.realpath(path) if os.path.islink(path) else path, data)
    except OSError as error:
        if path == STANDARD_STREAM and isinstance(error, BrokenPipeError):
            raise
        message = f"cannot write the file: {error.strerror}"
        name = "<stdout>" if path == STANDARD_STREAM else path
        hint = (_IS_WINDOWS and windows.hint_for_writing(path, error)) or "Check the path and the free space."
        raise ShaderpipeError(message, file=name, hint=hint) from error


def is_null_device(path: str | None) -> bool:
    return path is not None and os.path.normcase(path) == os.devnull


def fold_case(path: str) -> str:
    """For comparing paths: one spelling for all that this system takes for the same name."""
    return path.casefold() if _IGNORES_CASE else path


def _write_standard_output(data: bytes) -> None:
    if sys.stdout is None:
        raise ShaderpipeError("standard output is closed")
    rest = memoryview(data)
    while rest:  # with PYTHONUNBUFFERED, a write may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def check_not_overwritten(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse if one of `outputs` is, under any name or link, one of `inputs`."""
    existing = [path for path in outputs if path and path != STANDARD_STREAM and os.path.isfile(path)]
    for read in inputs:
        for path in existing:
            if os.path.isfile(read) and os.path.samefile(path, read):
                raise UsageError("the output is one of the inputs", file=path, hint="Choose another path for it.")


def tidy_path(path: str) -> str:
    """Without `./` and `a/..`, unless a link makes that another file."""
    short = os.path.normpath(path)
    if os.pardir not in path or os.path.realpath(short) == os.path.realpath(path):
        return short
    return os.path.realpath(path)
