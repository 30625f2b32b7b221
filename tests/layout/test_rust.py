"""Generics and typed constants. Each expected value is rustc's."""

import pytest

from shaderpipe.errors import InputError

ITEMS = """
use core::{marker::PhantomData, mem::size_of};
#[repr(C)] struct V3<T> { x: T, y: T, z: T }
#[repr(C)] struct Row<'a, T: Copy = u16, const N: usize = 3> where T: Sized { v: [T; N], m: PhantomData<&'a T> }
#[repr(C)] struct Grid<T, const N: usize>([V3<T>; N]);
#[repr(transparent)] struct Id<T>(u32, PhantomData<T>);
#[repr(C)] struct Tagged<U> { id: Id<U> }
type Pair<T> = [T; 2];
type Byte = u8;
struct Mesh;
const BYTE: Byte = 200;
const DOUBLED: u8 = 200 << 1;
const T: usize = 5;
"""
MEMBERS = [
    ("V3<f32>", 4, 12),
    ("V3<f64>", 8, 24),
    ("V3<V3<u16>>", 2, 18),
    ("self::V3<u8>", 1, 3),
    ("Row<'static>", 2, 6),
    ("Row<'static, f32, 2>", 4, 8),
    ("Grid<u8, T>", 1, 15),
    ("Grid<u8, { 2 * T }>", 1, 30),
    ("Pair<V3<f32>>", 4, 24),
    ("Tagged<Mesh>", 4, 4),
    ("[u8; size_of::<V3<u64>>()]", 1, 24),
]
LENGTHS = [
    ("(200u8 << 1) as usize", 144),
    ("(BYTE << 1) as usize", 144),
    ("DOUBLED as usize", 144),
    ("((1 + BYTE) << 2 >> 2) as usize", 9),
    ("300u32 as u8 as usize", 44),
    ("!BYTE as usize", 55),
    ("(-7 / 2 + 10) as usize", 7),
    ("(-7 % 4 + 10) as usize", 7),
    ("(1 << 31 >> 31) as u8 as usize", 255),
    ("1 << 63 << 1 | 3", 3),
    ("(T + 15) & !15", 16),
]


@pytest.mark.parametrize(("type", "offset", "size"), [*MEMBERS, *((f"[u8; {n}]", 1, size) for n, size in LENGTHS)])
def test_member(offsets, type, offset, size):
    assert offsets("a.rs", f"{ITEMS} #[repr(C)] struct S {{ a: u8, b: {type} }}") == [0, offset, offset + size]


def test_usize_is_as_wide_as_the_target_has_it(offsets):
    source = "#[repr(C)] struct S([u8; (3 << 31 >> 31) + 1]);"
    assert offsets("a.rs", source, target="x86_64-pc-windows-msvc") == [0, 4]
    assert offsets("a.rs", source, target="wasm32-unknown-unknown") == [0, 2]


@pytest.mark.parametrize(
    ("type", "message"),
    [
        ("[u8; (BYTE + 100) as usize]", "300 is outside the range of u8"),
        ("[u8; (1u8 << 8) as usize]", "cannot evaluate"),
        ("[u8; 2 - 3 + 4]", "-1 is outside the range of usize"),
        ("V3", "`T` has no argument"),
        ("V3<f32, f32>", "too many generic arguments"),
        ("V3<Mesh>", "`Mesh` has no #"),
        ("V3<S>", "contains itself"),
        ("Wider<u8>", "contains itself"),
    ],
)
def test_refusal(layout, type, message):
    wider = "#[repr(C)] struct Wider<T>(Wider<[T; 1]>, Wider<[T; 2]>);"
    with pytest.raises(InputError, match=message):
        layout("a.rs", f"{ITEMS} {wider} #[repr(C)] struct S {{ a: {type} }}")
