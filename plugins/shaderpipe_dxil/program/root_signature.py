"""A serialized root signature, versions 1.0 to 1.2, as the data that the reflection has."""

# mypyc: interpreted

import math
import struct
from typing import Any

from shaderpipe.errors import InputError, past_limit

Json = dict[str, Any]

# The two kinds, as subobjects number them.
GLOBAL, LOCAL = 1, 2

MAX_PARAMETERS = 1024
MAX_RANGES = 16_384
MAX_SAMPLERS = 2048

_ALL_ONES = 0xFFFFFFFF
_LARGEST_FLOAT = 3.4028234663852886e38
_VERSIONS = {1: "1.0", 2: "1.1", 3: "1.2"}
_VISIBILITIES = dict(enumerate(["all", "vertex", "hull", "domain", "geometry", "pixel", "amplification", "mesh"]))
_PARAMETERS = {0: "table", 1: "constants", 2: "b", 3: "t", 4: "u"}
_CLASSES = dict(enumerate("tubs"))
_FLAGS = {
    0x1: "allow-input-assembler-input-layout",
    0x2: "deny-vertex-shader-root-access",
    0x4: "deny-hull-shader-root-access",
    0x8: "deny-domain-shader-root-access",
    0x10: "deny-geometry-shader-root-access",
    0x20: "deny-pixel-shader-root-access",
    0x40: "allow-stream-output",
    0x80: "local-root-signature",
    0x100: "deny-amplification-shader-root-access",
    0x200: "deny-mesh-shader-root-access",
    0x400: "cbv-srv-uav-heap-directly-indexed",
    0x800: "sampler-heap-directly-indexed",
}
_DATA_FLAGS = {
    0x1: "descriptors-volatile",
    0x2: "data-volatile",
    0x4: "data-static-while-set-at-execute",
    0x8: "data-static",
    0x10000: "descriptors-static-keeping-buffer-bounds-checks",
}
# A sampler is described by Vulkan's names.
_FILTERS = {0: "nearest", 1: "linear"}
_REDUCTIONS = dict(enumerate(["weighted_average", "weighted_average", "min", "max"]))
_ADDRESSES = dict(
    enumerate(["repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border", "mirror_clamp_to_edge"], 1)
)
_COMPARISONS = dict(
    enumerate(["never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always"], 1)
)
_BORDERS = dict(enumerate(["transparent_black", "opaque_black", "opaque_white", "opaque_black", "opaque_white"]))


def read_root_signature(data: bytes) -> Json:
    """`data` is the content of an RTS0 part."""
    version, count, start, sampler_count, sampler_start, flags = _unpack("6I", data, 0)
    if version not in _VERSIONS:
        raise InputError(f"the root signature has the unknown version {version}", hint="Serialize it as 1.0 to 1.2.")
    if count > MAX_PARAMETERS:
        raise past_limit("the number of parameters in a root signature", MAX_PARAMETERS)
    if sampler_count > MAX_SAMPLERS:
        raise past_limit("the number of static samplers", MAX_SAMPLERS)
    parameters: list[Json] = []
    ranges_left = MAX_RANGES
    for index in range(count):
        parameters.append(_parameter(data, start + 12 * index, version, ranges_left))
        ranges_left -= len(parameters[-1].get("ranges", ()))
    stride = 56 if version >= 3 else 52
    return {
        "version": _VERSIONS[version],
        "flags": _names(flags, _FLAGS),
        "parameters": parameters,
        "static_samplers": [_sampler(data, sampler_start + stride * at, version) for at in range(sampler_count)],
    }


def _damaged(problem: str) -> InputError:
    return InputError(f"the root signature is damaged: {problem}", hint="Copy or compile it again.")


def _unpack(layout: str, data: bytes, at: int) -> tuple[Any, ...]:
    try:
        return struct.unpack_from(f"<{layout}", data, at)
    except struct.error:
        raise _damaged(f"a record at byte {at} lies outside its {len(data)} bytes") from None


def _name(what: str, number: int, names: dict[int, str]) -> str:
    if number not in names:
        raise _damaged(f"{number} is no {what}")
    return names[number]


def _names(mask: int, names: dict[int, str]) -> list[str]:
    return [names.get(1 << bit) or hex(1 << bit) for bit in range(mask.bit_length()) if mask >> bit & 1]


def _parameter(data: bytes, at: int, version: int, ranges_left: int) -> Json:
    type, visibility, payload = _unpack("3I", data, at)
    kind = _name("type of parameter", type, _PARAMETERS)
    first, second = _unpack("2I", data, payload)
    if kind == "table":
        if first > ranges_left:
            raise past_limit("the number of ranges in a root signature", MAX_RANGES)
        own: Json = {"ranges": _ranges(data, second, first, version)}
    elif kind == "constants":
        own = {"register": f"b{first}", "space": second, "size": 4 * _unpack("I", data, payload + 8)[0]}
    else:
        flags = _unpack("I", data, payload + 8)[0] if version >= 2 else 0
        kind, own = "descriptor", {"register": f"{kind}{first}", "space": second, "flags": _names(flags, _DATA_FLAGS)}
    return {"kind": kind, "visibility": _name("visibility", visibility, _VISIBILITIES), **own}


def _ranges(data: bytes, start: int, number: int, version: int) -> list[Json]:
    words = 6 if version >= 2 else 5
    ranges: list[Json] = []
    end = 0
    for index in range(number):
        type, count, first, space, *flags, offset = _unpack(f"{words}I", data, start + 4 * words * index)
        offset = end if offset == _ALL_ONES else offset
        if not count or offset >= _ALL_ONES:
            raise _damaged("a range is empty, or is appended to an unbounded one")
        end = offset + count
        ranges.append(
            {
                "register": f"{_name('type of range', type, _CLASSES)}{first}",
                "space": space,
                "count": 0 if count == _ALL_ONES else count,
                "offset": offset,
                "flags": _names(sum(flags), _DATA_FLAGS),
            }
        )
    return ranges


def _sampler(data: bytes, at: int, version: int) -> Json:
    filter, u, v, w, bias, anisotropy, comparison, border, least, most = _unpack("4If3I2f", data, at)
    register, space, visibility = _unpack("3I", data, at + 40)
    flags = _unpack("I", data, at + 52)[0] if version >= 3 else 0
    # Two bits each for the filters between levels, of magnification and of minification; anisotropy; the reduction.
    is_integer = border >= 3 or flags & 1
    return {
        "register": f"s{register}",
        "space": space,
        "visibility": _name("visibility", visibility, _VISIBILITIES),
        "mag_filter": _name("filter", filter >> 2 & 3, _FILTERS),
        "min_filter": _name("filter", filter >> 4 & 3, _FILTERS),
        "mipmap_mode": _name("filter", filter & 3, _FILTERS),
        "reduction_mode": _name("reduction", filter >> 7, _REDUCTIONS),
        "address_modes": [_name("address mode", mode, _ADDRESSES) for mode in (u, v, w)],
        "max_anisotropy": anisotropy if filter & 0x40 else None,
        "compare_op": _name("comparison", comparison, _COMPARISONS) if filter >> 7 == 1 else None,
        "border_color": ("int_" if is_integer else "float_") + _name("border color", border, _BORDERS),
        "mip_lod_bias": _finite(bias),
        "min_lod": _finite(least),
        "max_lod": _finite(most),
        "unnormalized_coordinates": bool(flags & 2),
    }


def _finite(level: float) -> float:
    if math.isnan(level):
        raise _damaged("a sampler's level of detail is not a number")
    return max(-_LARGEST_FLOAT, min(level, _LARGEST_FLOAT))
