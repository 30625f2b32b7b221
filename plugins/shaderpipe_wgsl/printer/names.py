"""Identifiers: the source's, changed only where WGSL forbids one or two would clash."""

from __future__ import annotations

import re
from typing import Final

_KEYWORDS: Final = """
alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if let loop
override requires return struct switch true var while
NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become binding_array cast catch
class co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast consteval
constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends
extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl implements import
inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace new
nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset
partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref regardless register
reinterpret_cast require resource restrict self set shared sizeof smooth snorm static static_assert static_cast std
subroutine super target template this thread_local throw trait try type typedef typeid typename typeof union unless
unorm unsafe unsized use using varying virtual volatile wgsl where with writeonly yield
"""
# A declaration would hide these, and naga refuses some of them as members too.
_PREDECLARED: Final = """
array atomic bool f16 f32 f64 i16 i32 i64 u16 u32 u64 ptr sampler sampler_comparison
function private workgroup uniform storage read write read_write
abs acos acosh all any arrayLength asin asinh atan atan2 atanh bitcast ceil clamp cos cosh countOneBits cross degrees
determinant distance dot dpdx dpdxCoarse dpdxFine dpdy dpdyCoarse dpdyFine exp exp2 extractBits faceForward
firstLeadingBit firstTrailingBit floor fma fract frexp fwidth fwidthCoarse fwidthFine insertBits inverseSqrt ldexp
length log log2 max min mix modf normalize pow quantizeToF16 radians reflect refract reverseBits round saturate select
sign sin sinh smoothstep sqrt step tan tanh transpose trunc storageBarrier workgroupBarrier workgroupUniformLoad
"""
_RESERVED: Final = frozenset(_KEYWORDS.split())
_HIDING: Final = frozenset(_PREDECLARED.split())
_FAMILIES: Final = re.compile(
    r"(vec[234]|mat[234]x[234])[fhiu]?|(un)?pack[24]x\d+\w+|(r|rg|rgba|rgb10a2|rg11b10)\d*(u?float|[us](int|norm))"
    r"|texture_(depth|storage|multisampled|cube|[123]d)\w*|texture(Sample|Gather|Num)\w*|texture(Load|Store|Dimensions|Barrier)"
    r"|atomic(Load|Store|Add|Sub|Max|Min|And|Or|Xor|Exchange|CompareExchangeWeak)|(subgroup|quadSwap|quadBroadcast)([A-Z]\w*)?"
)
# What DXC and glslang put before and after the source's names.
_DECORATION: Final = re.compile(r"^(type|param\.var|src|struct|class|hostlayout)\.|\(.*")
_ILLEGAL: Final = re.compile(r"[^A-Za-z0-9_]+")


def legal(name: str, fallback: str) -> str:
    """Fit for a member."""
    if not (name.isascii() and name.isidentifier()):
        name = _ILLEGAL.sub("_", _DECORATION.sub("", name)).strip("_")
    if name.startswith("__") or name == "_":
        name = name.lstrip("_")
    if not name or name[0].isdigit():
        name = fallback + name
    return f"{name}_" if name in _RESERVED else name


class Names:
    """One for a module. A function's names are released when it ends, but no global takes one afterwards."""

    def __init__(self) -> None:
        self._globals: set[str] = set()
        self._locals: set[str] = set()
        self._former: set[str] = set()
        self._counts: dict[str, int] = {}

    def at_module(self, wanted: str, fallback: str) -> str:
        name = self._unique(_visible(wanted, fallback), True)
        self._globals.add(name)
        return name

    def in_function(self, wanted: str) -> str:
        name = self._unique(_visible(wanted, "v"), False)
        self._locals.add(name)
        return name

    def numbered(self, stem: str) -> str:
        count = self._counts.get(stem, 0) + 1
        while (name := f"{stem}{count}") in self._globals or name in self._locals:
            count += 1
        self._counts[stem] = count
        self._locals.add(name)
        return name

    def is_free(self, name: str) -> bool:
        return name not in self._globals and name not in self._locals

    def end_function(self) -> None:
        self._former |= self._locals
        self._locals, self._counts = set(), {}

    def _unique(self, stem: str, is_global: bool) -> str:
        name, count = stem, self._counts.get(f"{stem} ", 0)
        while name in self._globals or name in self._locals or (is_global and name in self._former):
            count += 1
            name = f"{stem}{count}" if stem.endswith("_") else f"{stem}_{count}"
        self._counts[f"{stem} "] = count
        return name


def _visible(wanted: str, fallback: str) -> str:
    name = legal(wanted, fallback)
    return f"_{name}" if _FAMILIES.fullmatch(name) else f"{name}_" if name in _HIDING else name
