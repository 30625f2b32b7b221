"""DXC's library, as an adapter of `shaderpipe.libraries`.

It answers `(folder, source, arguments)` with `(status, output, messages, included paths)`. The numbers of methods are
their places in dxcapi.h.
"""

# mypyc: interpreted

import codecs
import contextlib
import ctypes
import functools
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p, c_wchar_p
from typing import Any

_COMPILER_CLASS = "73e22d93-e6ce-47f3-b5bf-f0664f39c1b0"
_UTILS_CLASS = "6245d6af-66e0-48fd-80b4-4d271796748c"
_COMPILER_3 = "228b4687-5a6a-4730-900c-9702b2203f54"
_UTILS = "4605c4cb-2019-492a-ada4-65f20bb7d67f"
_OPERATION_RESULT = "cedb484a-d4e9-445a-b991-ca21ca157dc2"
_VERSION_INFO = "b04f5b50-2059-4f12-a8ff-a1e0cde1cc7e"

_RELEASE = 2
# Counted from the first after IUnknown's.
_GET_VERSION = _COMPILE = _GET_STATUS = _GET_POINTER = 0
_GET_RESULT = _GET_SIZE = 1
_GET_ERRORS = 2
_CREATE_BLOB = 3

_UTF_8 = 65001
_NO_INTERFACE = c_int32(0x80004002).value
_NOT_FOUND = c_int32(0x80070002).value
_Method: Any = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class _Buffer(ctypes.Structure):
    _fields_ = (("pointer", c_char_p), ("size", c_size_t), ("encoding", c_uint32))


def _guid(text: str) -> bytes:
    parts = [bytes.fromhex(part) for part in text.split("-")]
    return b"".join([part[::-1] for part in parts[:3]] + parts[3:])


def _call(this: c_void_p, slot: int, *arguments: Any, returns: Any = c_int32) -> Any:
    """An argument is a pointer unless it is a `c_uint32`."""
    table: Any = c_void_p.from_address(this.value or 0).value
    types = [c_uint32 if isinstance(argument, c_uint32) else c_void_p for argument in arguments]
    return _method(table, slot, returns, *types)(this, *arguments)


@functools.cache
def _method(table: int, slot: int, returns: Any, *types: Any) -> Any:
    return _Method(returns, c_void_p, *types)(ctypes.cast(table, POINTER(c_void_p))[slot])


def _utf_8(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


class _Compiler:
    def __init__(self, path: str) -> None:
        load = getattr(ctypes, "WinDLL", ctypes.CDLL)
        # DXC asks for the library that signs by its bare name, which is looked for beside Python and not beside DXC.
        with contextlib.suppress(OSError):
            load(os.path.join(os.path.dirname(path), "dxil.dll" if os.name == "nt" else "libdxil.so"))
        self._create_instance = load(path).DxcCreateInstance
        self._first = self._first_method()
        self._compiler = self._create(_COMPILER_CLASS, _COMPILER_3)
        self._utils = self._create(_UTILS_CLASS, _UTILS)
        self._included: list[str] = []
        count = _Method(c_uint32, c_void_p)(lambda this: 1)
        self._methods = [
            _Method(c_int32, c_void_p, c_void_p, c_void_p)(lambda this, interface, found: _NO_INTERFACE),
            *[count] * (self._first - 1),
            _Method(c_int32, c_void_p, c_wchar_p, POINTER(c_void_p))(self._load_source),
        ]
        table = (c_void_p * len(self._methods))(*[ctypes.cast(method, c_void_p) for method in self._methods])
        self._include_handler = ctypes.pointer(ctypes.pointer(table))

    def _create(self, kind: str, interface: str) -> c_void_p:
        made = c_void_p()
        if self._create_instance(_guid(kind), _guid(interface), byref(made)) < 0:
            raise OSError("it lacks the interfaces of DXC 1.6")
        return made

    def _first_method(self) -> int:
        """Outside Windows, old releases give IUnknown a destructor, which takes two places. It gives no version."""
        major, minor = c_uint32(), c_uint32()
        _call(self._create(_COMPILER_CLASS, _VERSION_INFO), 3 + _GET_VERSION, byref(major), byref(minor))
        return 3 if major.value else 5

    def _load_source(self, this: int, name: str, blob: Any) -> int:
        blob[0] = None
        try:
            with open(name, "rb") as file:
                data = _utf_8(file.read()) or b"\n"
        except OSError:
            return _NOT_FOUND
        self._included.append(name)
        return int(_call(self._utils, self._first + _CREATE_BLOB, data, c_uint32(len(data)), c_uint32(_UTF_8), blob))

    def compile(self, source: bytes, arguments: list[str]) -> tuple[int, bytes, bytes, list[str]]:
        self._included = []
        text = _utf_8(source) or b"\n"
        words = (c_wchar_p * len(arguments))(*arguments)
        result, status = c_void_p(), c_int32()
        given = byref(_Buffer(text, len(text), _UTF_8)), words, c_uint32(len(words)), self._include_handler
        failure = _call(self._compiler, self._first + _COMPILE, *given, _guid(_OPERATION_RESULT), byref(result))
        if failure < 0:
            return failure, b"", b"", self._included
        _call(result, self._first + _GET_STATUS, byref(status))
        output, messages = self._content(result, _GET_RESULT), self._content(result, _GET_ERRORS)
        _call(result, _RELEASE)
        return status.value, output, messages.rstrip(b"\0"), self._included

    def _content(self, result: c_void_p, method: int) -> bytes:
        blob = c_void_p()
        if _call(result, self._first + method, byref(blob)) < 0 or not blob:
            return b""
        size = _call(blob, self._first + _GET_SIZE, returns=c_size_t)
        data = ctypes.string_at(_call(blob, self._first + _GET_POINTER, returns=c_void_p), size) if size else b""
        _call(blob, _RELEASE)
        return data


def connect(path: str) -> object:
    compiler = _Compiler(path)

    def answer(folder: str, source: bytes, arguments: list[str]) -> object:
        with contextlib.chdir(folder):
            status, *rest = compiler.compile(source, arguments)
        return status & 0xFFFFFFFF, *rest

    return answer
