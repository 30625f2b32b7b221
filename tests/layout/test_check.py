import random

import numpy as np
import pytest

from shaderpipe_layout.compare import compare
from shaderpipe_layout.hosts.python import read_object
from shaderpipe_layout.model import Array, Struct
from shaderpipe_layout.report import judge, verdict_text
from shaderpipe_layout.wgsl.reader import read_wgsl
from support import layout_zoo

WGSL = "struct Light { color: vec3f } struct Pair { x: f32, y: f32 }"
C = """typedef unsigned uint;
struct V3 { float x, y, z; };
struct Light { float color[3]; };
struct Padded { float color[3], pad; };
struct Swapped { float y, x; };
struct M4 { union { struct { float _11, _12, _13, _14, _21, _22, _23, _24; }; float m[2][4]; }; };
enum Mode { A, B };"""


@pytest.fixture
def findings(layout):
    def findings(shader, host, **keys):
        ours = layout("a.wgsl", f"{WGSL} struct S {{ {shader} }}").struct
        return compare(ours, layout("a.h", f"{C} struct S {{ {host} }};").struct, **keys)

    return findings


@pytest.mark.parametrize(
    ("shader", "host"),
    [
        ("a: vec3f, b: f32", "float a[3], b;"),
        ("a: vec3f, b: vec3f", "V3 a; float _pad0; float b[4];"),
        ("a: mat3x3f", "float a[3][4];"),
        ("a: mat3x3f", "float a[12];"),
        ("a: mat3x3f", "Padded a[3];"),
        ("a: mat2x4f", "M4 a;"),
        ("a: mat3x3f", "struct { V3 x; float u; V3 y; float v; V3 z; float w; } a;"),
        ("a: mat4x4f", "struct { float basis[12]; V3 at; float w; } a;"),
        ("a: mat3x3f", "union { V3 packed[4]; Padded columns[3]; } a;"),
        ("self: f32, Self: u32", "float self_; uint Self_;"),
        ("a: array<vec3f, 100000>", "Padded a[100000];"),
        ("a: array<Light, 2>", "Padded a[2];"),
        ("a: Light, b: vec4f", "Light a; char padding[4]; float b[4];"),
        ("view_proj: f32, _pad: f32, mode: i32", "float m_viewProj; char reserved[4]; Mode mode;"),
        ("a: f32, b: vec2f", "float a; int align_b; float b[2];"),
        ("a: atomic<u32>, h: vec2h", "uint a; unsigned short h[2];"),
        ("n: u32, rest: array<vec4f>", "alignas(16) uint n;"),
        ("n: u32, rest: array<Light>", "uint n, pad[3]; Padded rest[];"),
        ("a: u32", "union { uint a; float as_float; };"),
    ],
)
def test_layouts_that_agree(findings, shader, host):
    assert findings(shader, host) == []


@pytest.mark.parametrize(
    ("shader", "host", "cause"),
    [
        (
            "basis: mat3x3f, n: vec2u, t: vec2f",
            "float basis[3][3]; uint n[2]; float t[2];",
            "`basis` is 48 bytes in the shader and 36 on the host: each column is padded to 16",
        ),
        ("a: mat3x3f", "float a[9];", "each column is padded to 16"),
        ("a: mat3x3f", "V3 a[3];", "each column is padded to 16"),
        ("a: mat3x3f", "float a[4][3];", "columns are 16 bytes apart in the shader and 12 on the host"),
        ("a: mat3x3f", "V3 a[4];", "columns are 16 bytes apart"),
        ("a: mat3x3f", "struct { V3 x, y, z, w; } a;", "columns are 16 bytes apart in the shader, but the host has"),
        ("a: mat3x3f", "struct { float m[9], rest[3]; } a;", "a part from byte 0 to 36"),
        ("a: array<vec3f, 3>", "struct { V3 x[2], y[2]; } a;", "elements are 16 bytes apart"),
        ("a: array<mat3x3f, 2>", "struct { V3 x, y, z, w; } a[2];", "columns are 16 bytes apart"),
        ("self: f32, Self: f32", "float Self_, self_;", "`self` comes before `Self` in the shader"),
        ("a: array<mat3x3f, 2>", "float a[2][3][3];", "each column is padded to 16"),
        ("a: array<vec3f, 2>", "float a[2][3];", "each element is padded to 16"),
        ("a: array<Light, 2>, b: vec4f", "Light a[2]; float b[4];", "each element is padded to 16"),
        ("a: array<f32, 4>, b: f32", "float a[3], b;", "it has 4 elements, not 3"),
        ("a: array<Light, 2>", "Padded a[3];", "has 2 elements in the shader and 3"),
        ("a: f32, b: vec4f, c: vec4f", "float a, b[4], c[4];", "aligns it to 16, so the host needs 12 more bytes"),
        ("a: vec3f, b: f32", "float a[4], b;", "`a` is 12 bytes in the shader and 16 on the host"),
        ("a: vec3f, b: f32", "float a[3], pad, b;", "too much padding"),
        ("a: Light, b: f32, c: vec2f", "Light a; float b, pad, c[2];", "`a` is 16 bytes in the shader and 12"),
        ("@size(8) a: f32, b: f32", "float a, b;", "it has @size(8)"),
        ("a: u32", "int a;", "holds u32 in the shader and i32 on the host"),
        ("a: u32, b: f32", "bool a; float b;", "bool8 on the host"),
        ("a: vec3u", "Padded a;", "holds u32 at its byte 0 in the shader and f32"),
        ("a: vec4f", "Padded a;", "at its byte 12 in the shader and nothing"),
        ("a: f32, b: f32, c: f32", "float a, c;", "`b` is missing on the host"),
        ("a: f32, c: f32", "float a, b, c;", "`b` is missing in the shader"),
        ("a: f32, b: f32", "float a, pad;", "`b` is missing on the host"),
        ("a: f32, b: f32", "float a, c;", "`b` is missing on the host, where `c` has its bytes"),
        ("p: array<Pair, 2>", "Swapped p[2];", "`p[0].x` comes before `p[0].y` in the shader"),
        ("a: vec3f", "float a[3];", "`S` is 16 bytes in the shader and 12 on the host"),
        ("n: u32, rest: array<vec4f>", "uint n;", "`rest` starts at offset 16, so the host struct must be that size"),
        ("n: u32, rest: array<Light>", "uint n, pad[3]; Light rest[];", "16 bytes apart in the shader and 12"),
    ],
)
def test_each_fault_has_one_cause(findings, shader, host, cause):
    causes = [finding.message for finding in findings(shader, host) if finding.cause]
    assert len(causes) == 1 and cause in causes[0], causes


@pytest.mark.parametrize(
    ("shader", "host", "agrees"),
    [("vec3f", "Vec3A", True), ("vec4f", "Vec3A", False), ("mat4x3f", "Affine3A", True), ("mat3x3f", "Mat3", False)],
)
def test_glam(layout, shader, host, agrees):
    ours = layout("a.wgsl", f"struct S {{ a: {shader} }}").struct
    assert agrees == (not compare(ours, layout("a.rs", f"#[repr(C)] struct S {{ a: glam::{host} }}").struct))


def test_pairing_by_order(findings):
    assert findings("a: f32, b: vec2f", "float x, pad, y[2];", by_order=True) == []
    assert [finding.kind for finding in findings("a: f32, b: u32", "float x, y;", by_order=True)] == ["type"]


def careless_dtype(type, rng):
    """What someone might write for a shader's type, remembering some of its padding."""
    if isinstance(type, Struct):
        fields, end = [], 0
        for member in (*(member for member in type.members if not member.unbounded), None):
            gap = (member.offset if member else type.size) - end
            if gap > 0 and rng.random() < 0.8:
                fields.append((f"_pad{end}", "u1", (gap,)))
            if member:
                fields.append((member.name, careless_dtype(member.type, rng)))
                end = member.end
        return np.dtype(fields, align=rng.random() < 0.5)
    if isinstance(type, Array):
        element = careless_dtype(type.element, rng)
        if type.stride > type.element.size and rng.random() < 0.8:
            element = np.dtype((element.base, (4,)))
        return np.dtype((element, (type.count,)))
    return np.dtype(f"<{type.kind}{type.size}")


def test_the_verdict_is_that_of_comparing_every_scalar():
    outcomes = []
    for seed in range(400):
        text, name = layout_zoo.wgsl(seed)
        shader = read_wgsl(text, "a.wgsl", name)
        host = read_object(careless_dtype(shader.struct, random.Random(seed)))
        held = {path: offset for path, offset, _ in layout_zoo.scalars(host.struct, every=True)}
        wanted = [(path, at) for path, at, _ in layout_zoo.scalars(shader.struct, every=True) if path[:5] != ".rest"]
        agree = all(held[path] == offset for path, offset in wanted) and shader.struct.size == host.struct.size
        verdict = judge(shader, host)
        assert agree == (not verdict.findings), (seed, verdict_text(verdict))
        assert agree or (verdict.findings[0].cause and "would match" in verdict_text(verdict)), seed
        outcomes.append(agree)
    assert 100 < sum(outcomes) < 300
