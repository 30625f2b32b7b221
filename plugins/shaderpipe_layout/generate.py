"""Writes a padded host struct in C, Rust, ctypes or numpy."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shaderpipe_layout.model import Scalar, Struct
from shaderpipe_layout.padding import Field, Plan, plan_structs

_C_WORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
class compl concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype
default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
requires restrict return short signed sizeof static static_assert static_cast struct switch template this
thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
wchar_t while xor xor_eq NULL errno linux unix i386 near far size_t ptrdiff_t
max_align_t _Alignas _Alignof _Atomic _Bool _Complex _Generic _Imaginary _Noreturn _Pragma _Static_assert _Thread_local
SIZE_MAX PTRDIFF_MIN PTRDIFF_MAX WCHAR_MIN WCHAR_MAX WINT_MIN WINT_MAX SIG_ATOMIC_MIN SIG_ATOMIC_MAX NDEBUG"""
_WIDTHS = ["ptr", "max", *(f"{kind}{bits}" for kind in ("", "_least", "_fast") for bits in (8, 16, 32, 64))]
_STDINT_WORDS = " ".join(
    f"{stem}_t {stem.upper()}_MIN {stem.upper()}_MAX {stem.upper()}_WIDTH"
    for stem in (f"{sign}int{width}" for sign in ("", "u") for width in _WIDTHS)
)
_RUST_WORDS = """_ abstract as async await become box break const continue crate do dyn else enum extern false final
fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super
trait true try type typeof unsafe unsized use virtual where while yield core f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"""
_PYTHON_WORDS = " ".join([*keyword.kwlist, "ctypes", "np"])
# A field becomes an attribute of its class, beside those that ctypes reads or gives it.
_CTYPES_WORDS = """_fields_ _pack_ _layout_ _align_ _anonymous_ _swappedbytes_ _abstract_ _as_parameter_ _type_ _length_
_objects _b_base_ _b_needsfree_ _check_retval_ from_address from_buffer from_buffer_copy from_param in_dll"""


def _stored(scalar: Scalar) -> Scalar:
    """The type that holds a scalar in a language with no half and no 32-bit bool."""
    return Scalar("u", scalar.size) if scalar.kind == "bool" or (scalar.kind, scalar.size) == ("f", 2) else scalar


def _c_scalar(scalar: Scalar) -> str:
    kind, size = _stored(scalar)[:2]
    if kind == "f":
        return "float" if size == 4 else "double"
    return f"{'u' if kind == 'u' else ''}int{size * 8}"


def _comment(marker: str, field: Field) -> str:
    # Names from a binary may hold anything, such as a line break, or a backslash that would join the next line.
    text = re.sub(r"[^\w<>,.()\[\]+*/ -]", " ", field.comment).strip()
    return f"  {marker} {text}" if text else ""


def _c(plan: Plan, checked: bool) -> Iterator[str]:
    if plan.packed:
        yield "#pragma pack(push, 1)"
    yield f"typedef struct {plan.name} {{"
    for field in plan.fields:
        if isinstance(field.element, Plan):
            type = f"struct {field.element.name}"
        else:
            type = re.sub(r"\d$", r"\g<0>_t", _c_scalar(field.element))
        # C allows no flexible array as a struct's only member; compilers take a length of 0 there.
        shape = "".join(f"[{count or ('' if len(plan.fields) > 1 else 0)}]" for count in field.shape)
        yield f"    {type} {field.name}{shape};{_comment('//', field)}"
    yield f"}} {plan.name};"
    if plan.packed:
        yield "#pragma pack(pop)"
    if checked:
        yield f'static_assert(sizeof({plan.name}) == {plan.size}, "the size differs from the shader\'s");'
        for field in plan.fields:
            if field.comment:
                yield f'static_assert(offsetof({plan.name}, {field.name}) == {field.offset}, "the member has moved");'


def _rust(plan: Plan, checked: bool) -> Iterator[str]:
    yield "#[repr(C, packed)]" if plan.packed else "#[repr(C)]"
    yield "#[derive(Clone, Copy)]"
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]*", plan.name) or any(f.name != f.name.lower() for f in plan.fields):
        yield "#[allow(non_camel_case_types, non_snake_case)]"
    yield f"pub struct {plan.name} {{"
    for field in plan.fields:
        type = field.element.name if isinstance(field.element, Plan) else str(_stored(field.element))
        for count in reversed(field.shape):
            type = f"[{type}; {count}]"
        yield f"    pub {field.name}: {type},{_comment('//', field)}"
    yield "}"
    if checked:
        yield f"const _: () = assert!(core::mem::size_of::<{plan.name}>() == {plan.size});"
        for field in plan.fields:
            if field.comment:
                yield f"const _: () = assert!(core::mem::offset_of!({plan.name}, {field.name}) == {field.offset});"


def _ctypes(plan: Plan, checked: bool) -> Iterator[str]:
    yield f"class {plan.name}(ctypes.Structure):"
    if plan.packed:
        yield '    _layout_ = "ms"'
        yield "    _pack_ = 1"
    yield "    _fields_ = ("
    for field in plan.fields:
        type = field.element.name if isinstance(field.element, Plan) else f"ctypes.c_{_c_scalar(field.element)}"
        shape = "".join(f" * {count}" for count in reversed(field.shape))
        yield f'        ("{field.name}", {type}{shape}),{_comment("#", field)}'
    yield "    )"


def _numpy(plan: Plan, checked: bool) -> Iterator[str]:
    yield f"{plan.name} = np.dtype(["
    for field in plan.fields:
        element = field.element
        type = element.name if isinstance(element, Plan) else f'"<{element.kind.replace("bool", "u")}{element.size}"'
        shape = f", {field.shape}" if field.shape else ""
        yield f'    ("{field.name}", {type}{shape}),{_comment("#", field)}'
    yield "])"


class _Language(NamedTuple):
    write: Callable[[Plan, bool], Iterator[str]]
    reserved: str
    preamble: str
    gap: str


_NOTICE = "Made by `shaderpipe layout generate`."
_C_PREAMBLE = f"// {_NOTICE}\n#pragma once\n\n#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>"
LANGUAGES = {
    "c": _Language(_c, f"{_C_WORDS} {_STDINT_WORDS}", _C_PREAMBLE, "\n\n"),
    "rust": _Language(_rust, _RUST_WORDS, f"// {_NOTICE}", "\n\n"),
    "ctypes": _Language(_ctypes, f"{_PYTHON_WORDS} {_CTYPES_WORDS}", f"# {_NOTICE}\nimport ctypes", "\n\n\n"),
    "numpy": _Language(_numpy, _PYTHON_WORDS, f"# {_NOTICE}\nimport numpy as np", "\n\n"),
}


def declare(struct: Struct, language: str, name: str, *, whole_file: bool = True) -> str:
    """A whole file also has its imports and its static assertions."""
    write, reserved, preamble, gap = LANGUAGES[language]
    parts = ["\n".join(write(plan, whole_file)) for plan in plan_structs(struct, name, set(reserved.split()))]
    return gap.join([preamble, *parts] if whole_file else parts) + "\n"
