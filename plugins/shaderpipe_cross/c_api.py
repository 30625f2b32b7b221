"""What the program's arguments mean in SPIRV-Cross's C API, so that a target states its options once, as arguments.

The numbers are those of spirv_cross_c.h, which keeps them from release to release.
"""

from typing import Final

_GLSL: Final = 0x200_0000
_MSL: Final = 0x800_0000
_BACKEND_GLSL: Final = 1
_BACKEND_MSL: Final = 3
_VULKAN_SEMANTICS: Final = _GLSL | 10
# The option that each sets, and to what; None takes the next argument.
_OPTIONS: Final[dict[str, tuple[int, int | None]]] = {
    "--no-420pack-extension": (_GLSL | 7, 0),
    "--version": (_GLSL | 8, None),
    "--es": (_GLSL | 9, 1),
    "--no-es": (_GLSL | 9, 0),
    "--vulkan-semantics": (_VULKAN_SEMANTICS, 1),
    # IOS_SUPPORT_BASE_VERTEX_INSTANCE, the one default in which the program differs from the library.
    "--msl": (_MSL | 76, 1),
    "--msl-version": (_MSL | 17, None),
    "--msl-ios": (_MSL | 31, 0),
    "--msl-argument-buffers": (_MSL | 32, 1),
    "--msl-texture-buffer-native": (_MSL | 34, 1),
    "--msl-decoration-binding": (_MSL | 49, 1),
    "--msl-ios-use-simdgroup-functions": (_MSL | 72, 1),
    "--msl-check-discarded-frag-stores": (_MSL | 82, 1),
}


def request_for(spirv: bytes, arguments: list[str]) -> tuple[object, ...] | None:
    """What `spvc_child` takes. None if an argument has no counterpart, as those of HLSL have not."""
    options: dict[int, int] = {}
    calls: list[tuple[str, tuple[int | bytes, ...]]] = []
    words = iter(arguments)
    for word in words:
        if word in _OPTIONS:
            option, value = _OPTIONS[word]
            options[option] = int(next(words)) if value is None else value
        elif word == "--extension":
            calls.append(("require_extension", (next(words).encode(),)))
        elif word == "--msl-device-argument-buffer":
            calls.append(("msl_set_argument_buffer_device_address_space", (int(next(words)), 1)))
        else:
            return None
    if "--msl" in arguments:
        return spirv, _BACKEND_MSL, options, calls, False
    return spirv, _BACKEND_GLSL, options, calls, _VULKAN_SEMANTICS not in options
