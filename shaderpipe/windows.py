"""What Windows needs of its own. No other system imports this."""

import errno
import functools
import ntpath
import os
import re
import sys
from typing import Any

# With any suffix, these open a device and not a file.
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?", re.IGNORECASE)
# After a colon comes the name of a hidden stream in the file.
_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"|?*]')
# MAX_PATH, less a separator and a temporary file's name.
_LONGEST_PATH, _LONGEST_FOLDER = 259, 226
_PROGRAMS = (".exe", ".com", ".bat", ".cmd")
_SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 7, 3, 0x02000000
_TICKS_TO_1970 = 116_444_736_000_000_000


def fault_in_name(path: str) -> str:
    """Why writing this path would not make a file of that name, if so. A bare NUL or CON is meant as a device."""
    if path.lower() in ("nul", "con") or path.startswith(("\\\\.\\", "//./")):
        return ""
    for name in re.split(r"[\\/]", ntpath.splitdrive(path)[1]):
        if device := _DEVICE.fullmatch(name):
            return f"{device[1]!r} is the name of a device"
        if letter := _FORBIDDEN.search(name):
            return f"a name cannot hold {letter[0]!r}"
        if name.endswith((".", " ")) and name not in (".", ".."):
            return f"a name cannot end in {name[-1]!r}"
    return ""


def hint_for_writing(path: str, error: OSError) -> str:
    """Windows gives one error for several causes."""
    if isinstance(error, PermissionError) and os.path.isfile(path):
        if not os.stat(path).st_mode & 0o200:
            return "The file is read-only. Check it out, or clear that with `attrib -r`."
        return "Another program may have the file open. Close it there."
    whole = os.path.abspath(path)
    if len(whole) > _LONGEST_PATH or len(os.path.dirname(whole)) > _LONGEST_FOLDER:
        return "The path may be too long. Choose a shorter one, or turn on LongPathsEnabled in Windows."
    return ""


def find_program(name: str) -> str | None:
    """`shutil.which` would try the working folder before the PATH, and adds no suffix to a whole path."""
    stems = [name] if os.path.isabs(name) else [os.path.join(folder, name) for folder in os.get_exec_path() if folder]
    tried = (stem if stem.lower().endswith(_PROGRAMS) else stem + suffix for stem in stems for suffix in _PROGRAMS)
    return next(filter(os.path.isfile, tried), None)


def name_broken_pipes(stream: Any) -> None:
    """Have a binary stream raise BrokenPipeError when its reader has gone. Windows calls that an invalid argument."""
    raw = getattr(stream, "raw", stream)
    write = raw.write

    def write_or_name(data: bytes) -> object:
        try:
            return write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError from error
            raise

    raw.write = write_or_name


if sys.platform == "win32":

    @functools.cache
    def _kernel() -> Any:
        import ctypes

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateFileW.restype = ctypes.c_ssize_t
        return kernel

    def change_time_ns(path: str) -> int:
        """What st_ctime is elsewhere, and no program can set back. Here that field is the time of creation."""
        import ctypes

        kernel = _kernel()
        handle = kernel.CreateFileW(path, 0, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None)
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        basic = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO; a file system that lacks a time leaves it at 0
        kernel.GetFileInformationByHandleEx(ctypes.c_ssize_t(handle), 0, basic, ctypes.sizeof(basic))
        kernel.CloseHandle(ctypes.c_ssize_t(handle))
        return int(basic[3] - _TICKS_TO_1970) * 100
