"""What a shader expects of its host: stage, inputs, outputs and resources."""

# No `from __future__ import annotations`: NamedTuple would compile each field's, at every start.
from typing import Any, NamedTuple

__all__ = ["Constant", "Member", "Reflection", "Resource", "Varying", "from_json", "to_json"]

FORMAT_VERSION = 1


class Member(NamedTuple):
    """A member of a buffer's struct. Offsets are in bytes, from the start of the enclosing struct."""

    name: str
    offset: int
    size: int
    # "bool" (32 bits), "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32" or "f64"; "" for a struct.
    scalar: str = ""
    # A vector has one row; a matrix has a `matrix_stride`.
    rows: int = 1
    columns: int = 1
    row_major: bool = False
    matrix_stride: int = 0
    # The dimensions, outermost first, and the distance between the innermost elements.
    array: tuple[int, ...] = ()
    array_stride: int = 0
    members: tuple["Member", ...] = ()


class Resource(NamedTuple):
    name: str
    # "constant-buffer", "push-constants", "raw-buffer", "structured-buffer", "typed-buffer", "texture",
    # "sampler", "counter", "acceleration-structure", "input-attachment" or "shader-record".
    kind: str
    set: int
    binding: int
    # Direct3D's register, such as "u0"; "" if the source has none.
    register: str = ""
    space: int = 0
    # The array's length; 0 if it is unbounded.
    count: int = 1  # type: ignore[assignment]
    writable: bool = False
    # Bytes in a constant buffer, or in one element of a structured buffer.
    size: int = 0
    members: tuple[Member, ...] = ()
    # Of a texture: "1d", "2d", "3d" or "cube", then "-ms" and "-array" where they apply.
    dimension: str = ""
    # Of a texture's or typed buffer's elements.
    scalar: str = ""
    components: int = 0
    comparison: bool = False
    # Where it went in each target that was written, by the target's name.
    slots: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    # Whether a texture's or a sampler's descriptor is a combined image sampler.
    combined: bool = False
    # Bytes from the start of the push constants or of the shader record.
    offset: int = 0
    attachment_index: int | None = None
    # False for one that the source declares, and that was kept though the code does not have it.
    used: bool = True
    # "unorm" or "snorm", where a texture's or a typed buffer's elements are declared so.
    normalized: str = ""


class Constant(NamedTuple):
    """A specialization constant."""

    name: str
    id: int
    scalar: str
    # "inf", "-inf" and "nan" are strings, since JSON has no such numbers.
    default: bool | int | float | str


class Varying(NamedTuple):
    """An input or an output."""

    name: str
    scalar: str
    components: int
    rows: int = 1
    semantic: str = ""
    semantic_index: int = 0
    # It has a location and a component, or is the built-in of this name in SPIR-V.
    location: int | None = None
    component: int = 0
    builtin: str = ""
    interpolation: str = ""


class Reflection(NamedTuple):
    # "vertex", "pixel", "compute", "geometry", "hull", "domain", "mesh", "amplification", "ray-generation",
    # "intersection", "any-hit", "closest-hit", "miss" or "callable".
    stage: str
    entry: str
    group_size: tuple[int, ...] = ()
    inputs: tuple[Varying, ...] = ()
    outputs: tuple[Varying, ...] = ()
    resources: tuple[Resource, ...] = ()
    # Filled in by `emit`: what the SPIR-V declares, and the Vulkan features that those need.
    capabilities: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    # The subgroup sizes that the shader may be run at, any that it prefers first; empty if it takes any.
    wave_sizes: tuple[int, ...] = ()
    # What else each target that was written tells its host, by the target's name.
    targets: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    constants: tuple[Constant, ...] = ()
    # As data that JSON can hold; docs/bindings.md has the keys.
    root_signature: dict[str, Any] | None = None
    local_root_signature: dict[str, Any] | None = None
    # Under that model, the counts in SDL's create-info struct, by the names of its fields.
    sdl3: dict[str, int] | None = None


_NESTED: dict[str, Any] = {
    "members": Member,
    "inputs": Varying,
    "outputs": Varying,
    "resources": Resource,
    "constants": Constant,
}


def to_json(reflection: Reflection) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **_plain(reflection)}


def from_json(data: dict[str, Any]) -> Reflection:
    reflection: Reflection = _record(Reflection, {k: v for k, v in data.items() if k != "format_version"})
    return reflection


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {key: _plain(field) for key, field in value._asdict().items()}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value


def _record(kind: Any, data: dict[str, Any]) -> Any:
    def field(key: str, value: Any) -> Any:
        if key in _NESTED:
            return tuple(_record(_NESTED[key], item) for item in value)
        return tuple(value) if isinstance(value, list) else value

    return kind(**{key: field(key, value) for key, value in data.items()})
