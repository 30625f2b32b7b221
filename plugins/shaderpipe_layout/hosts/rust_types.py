"""The types from outside a crate whose layouts are known: primitives, C's types, half's f16, and glam's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from shaderpipe_layout.model import Array, Scalar, Struct, Type, round_up, scalar_named, vector


class Sized(NamedTuple):
    type: Type
    align: int


# PhantomData, which takes no bytes and is no member.
MARKER = Sized(Struct("PhantomData", (), 0), 1)


def _glam() -> Iterator[tuple[str, Sized]]:
    """As with glam's default features. `scalar-math` and `cuda` change some alignments."""
    prefixes = {"": "f32", "D": "f64", "I": "i32", "U": "u32"}
    prefixes |= {f"{sign.upper()}{bits}": f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 64)}
    for prefix, name in prefixes.items():
        scalar = scalar_named(name)
        simd = 16 if name == "f32" else scalar.size
        for count in (2, 3, 4):
            yield f"{prefix}Vec{count}", Sized(vector(scalar, count), simd if count == 4 else scalar.size)
        if scalar.kind == "f":
            yield f"{prefix}Quat", Sized(vector(scalar, 4), simd)
            shapes = {"Mat2": (2, 2), "Mat3": (3, 3), "Mat4": (4, 4), "Affine2": (3, 2), "Affine3": (4, 3)}
            for kind, (columns, rows) in shapes.items():
                stride, align = rows * scalar.size, scalar.size if rows == 3 else simd
                matrix = Array(vector(scalar, rows), columns, stride, round_up(columns * stride, align), "columns")
                yield prefix + kind, Sized(matrix, align)
    padded = Array(scalar_named("f32"), 3, 4, 16, "vector")
    yield "Vec3A", Sized(padded, 16)
    yield "Mat3A", Sized(Array(padded, 3, 16, 48, "columns"), 16)
    yield "Affine3A", Sized(Array(padded, 4, 16, 64, "columns"), 16)


def _known() -> Iterator[tuple[str, Sized]]:
    numbers = [*(f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)), "f16", "f32", "f64"]
    scalars = {name: scalar_named(name) for name in numbers}
    scalars |= {"bool": Scalar("bool", 1), "half::f16": scalars["f16"]}
    c_names = {"float": "f32", "double": "f64", "int": "i32", "uint": "u32", "short": "i16", "ushort": "u16"}
    for module in ("core::ffi", "std::ffi", "std::os::raw", "libc"):
        scalars |= {f"{module}::c_{name}": scalars[same] for name, same in c_names.items()}
    for name, scalar in scalars.items():
        yield name, Sized(scalar, scalar.size)
    for crate in ("core", "std"):
        yield f"{crate}::marker::PhantomData", MARKER
    for name, sized in _glam():
        for module in ("glam", "spirv_std::glam", "bevy::math", "bevy::prelude", "bevy_math", "bevy_math::prelude"):
            yield f"{module}::{name}", sized
        if isinstance(sized.type, Array):
            lane = sized.type.element
            yield f"glam::{lane.element if isinstance(lane, Array) else lane}::{name}", sized


KNOWN_TYPES = {tuple(path.split("::")): sized for path, sized in _known()}
