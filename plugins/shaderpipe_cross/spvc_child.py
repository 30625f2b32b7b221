"""SPIRV-Cross's C API, as an adapter of `shaderpipe.libraries`. It takes the same steps as the program."""

# mypyc: interpreted

import ctypes
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint, c_void_p

_TAKE_OWNERSHIP = 1
_BINDING, _DESCRIPTOR_SET = 33, 34
# A function's name after `spvc_compiler_`, and its arguments after the compiler.
Call = tuple[str, tuple[int | bytes, ...]]


class _RefusalError(Exception):
    pass


def _check(result: int) -> None:
    if result < 0:
        raise _RefusalError


class _Library:
    def __init__(self, path: str) -> None:
        self._api = api = ctypes.CDLL(path)
        api.spvc_context_get_last_error_string.restype = api.spvc_compiler_get_name.restype = c_char_p

    def translate(
        self, spirv: bytes, backend: int, options: dict[int, int], calls: list[Call], combines: bool
    ) -> tuple[bytes, bytes]:
        """The text, or else the reason."""
        api = self._api
        context, parsed, compiler, table, text = c_void_p(), c_void_p(), c_void_p(), c_void_p(), c_char_p()
        _check(api.spvc_context_create(byref(context)))
        try:
            _check(api.spvc_context_parse_spirv(context, spirv, c_size_t(len(spirv) // 4), byref(parsed)))
            _check(api.spvc_context_create_compiler(context, backend, parsed, _TAKE_OWNERSHIP, byref(compiler)))
            _check(api.spvc_compiler_create_compiler_options(compiler, byref(table)))
            for option, value in options.items():
                _check(api.spvc_compiler_options_set_uint(table, option, value))
            _check(api.spvc_compiler_install_compiler_options(compiler, table))
            for name, arguments in calls:
                _check(getattr(api, f"spvc_compiler_{name}")(compiler, *arguments))
            if combines:
                self._combine_samplers(compiler)
            _check(api.spvc_compiler_compile(compiler, byref(text)))
            return text.value or b"", b""
        except _RefusalError:
            return b"", api.spvc_context_get_last_error_string(context)
        finally:
            api.spvc_context_destroy(context)

    def _combine_samplers(self, compiler: c_void_p) -> None:
        """Any that are left, since a configuration may leave out `glsl-samplers`."""
        api, dummy, count = self._api, c_uint(), c_size_t()
        _check(api.spvc_compiler_build_dummy_sampler_for_combined_images(compiler, byref(dummy)))
        for decoration in (_DESCRIPTOR_SET, _BINDING) if dummy.value else ():
            api.spvc_compiler_set_decoration(compiler, dummy, decoration, 0)
        _check(api.spvc_compiler_build_combined_image_samplers(compiler))
        triples = POINTER(c_uint * 3)()
        _check(api.spvc_compiler_get_combined_image_samplers(compiler, byref(triples), byref(count)))
        for combined, *halves in triples[: count.value]:
            names = [api.spvc_compiler_get_name(compiler, half) for half in halves]
            api.spvc_compiler_set_name(compiler, combined, b"".join([b"SPIRV_Cross_Combined", *names]))


def connect(path: str) -> object:
    return _Library(path).translate
