"""The `msl-names` pass.

    Texture2D operator;    ->    texture2d<float> operator_

Slots are reported by name, so a resource must have one that spirv-cross, C++ and Metal's library all leave alone.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe_cross.glsl import reserved
from shaderpipe_cross.names import Names, rename, reserving
from shaderpipe_cross.unnamed import prepare_names

_WORDS: Final = """
alignas alignof and and_eq auto bitand bitor catch char char16_t char32_t compl const_cast constexpr decltype delete
dynamic_cast explicit export friend mutable new noexcept not_eq nullptr operator or or_eq private protected register
reinterpret_cast signed static_assert static_cast thread_local throw try typeid typename virtual wchar_t xor xor_eq
kernel vertex fragment compute constant device thread threadgroup threadgroup_imageblock ray_data object_data visible
metal fast array vec matrix access component size_t ptrdiff_t assert as_type bias level min_lod_clamp mem_flags ray
atan2 clz ctz copysign dfdx dfdy divide extract_bits insert_bits fabs fmax fmin fmax3 fmin3 median3 fmod isordered
isunordered mulhi popcount powr reverse_bits rint rsqrt saturate select discard_fragment get_sample_position
is_function_constant_defined interpolant interpolation patchIn patchOut main0 NULL NAN INFINITY MAXFLOAT MAXHALF
"""
_FAMILIES: Final = r"""
(?:packed_)?(?:bool|u?char|u?short|u?int|u?long|half|b?float|double)(?:[2-48]|16|[2-4]x[2-4])?
(?:texture|depth)(?:[123]d|cube|_buffer)(?:_ms)?(?:_array)?  gradient(?:[23]d|cube)
atomic_(?:u?int|float|thread_fence|\w+_explicit)  (?:simd|thread)group_barrier  memory_order\w*
(?:simd|quad)_(?:all|any|and|or|xor|min|max|sum|product|ballot|vote|(?:active|broadcast|is|prefix|shuffle)\w*)
intersection_(?:query|params|type)  acceleration_structure  patch_control_point  (?:un)?pack_\w+_to_\w+
METAL_\w+  (?:FLT|HALF|DBL)_[A-Z0-9_]+
[SU]?(?:CHAR|SHRT|INT|LONG)_(?:BIT|MAX|MIN)  FP_ILOGB\w+  HUGE_VAL[FH]?  \w+_TRACEPOINT(?:_V)?
M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)(?:_[FH])?
"""
_is_own: Final = reserving(_WORDS, _FAMILIES)


def _is_reserved(name: str) -> bool:
    # spirv-cross renames GLSL's words in every language.
    return _is_own(name) or reserved.is_reserved(name)


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None or interface.entry is None:
        return
    # The half of a combined sampler takes the name that spirv-cross would have given it.
    halves = {each.variables[0].name: each for each in interface.bindings if each.origin is None and each.variables}
    pairs = [
        (each.variables[0], halves.pop(f"{each.variables[0].name}_sampler"))
        for each in interface.bindings
        if each.variables and each.resource.combined and f"{each.variables[0].name}_sampler" in halves
    ]
    prepare_names(job, interface)
    entry = interface.entry
    if entry.name != "main":
        entry.name = Names(_is_reserved).legal(entry.name)
    entry.function.name = ""
    stem = "main0" if entry.name == "main" else entry.name
    own = {stem + suffix for suffix in ("", "_in", "_out", "_patchIn", "_patchOut")}
    resources = [variable for binding in interface.bindings for variable in binding.variables]
    rename(module, lambda name: _is_reserved(name) or name in own, resources)
    for texture, sampler in pairs:
        sampler.variables[0].name = f"{texture.name}Smplr"
        sampler.resource = sampler.resource._replace(name=sampler.variables[0].name)
