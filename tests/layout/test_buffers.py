"""What a name in a WGSL file may stand for: a variable, a bare value, or a struct that is in no buffer."""

import pytest

from shaderpipe.errors import NotCheckedError
from shaderpipe_layout import assert_layout
from shaderpipe_layout.generate import LANGUAGES, declare

VERTEX = "struct V { @location(0) p: vec3f, @location(1) n: vec3f }\n"
PADDED = "float p[4], n[4];"
SUFFIXES = {"c": "h", "rust": "rs", "ctypes": "py", "numpy": "py"}


@pytest.fixture
def check(write):
    def check(shader, name, host, **keys):
        header = write("a.h", f"struct H {{ {host} }};")
        assert_layout(f"{write('a.wgsl', shader)}:{name}", f"{header}:H", **keys)

    return check


@pytest.mark.parametrize(
    ("declaration", "right", "wrong", "cause"),
    [
        ("var<uniform> v: mat3x3<f32>;", "float m[3][4];", "float m[3][3];", "48 bytes in the shader and 36"),
        ("var<uniform> v: vec3f;", "float x, y, z, pad;", "float x, y; int z;", "holds f32 at its byte 8"),
        ("var<uniform> v: f32;", "float time, pad[3];", "int time;", "holds f32 in the shader and i32"),
        ("var<uniform> v: mat2x3f;", "float a[4], b[4];", "float a[3], b[3];", "each column is padded to 16"),
        ("var<uniform> v: array<vec4f, 2>;", "float m[8];", "float m[12];", "it has 2 elements, not 3"),
        ("var<storage, read> v: array<vec3f>;", "float x, y, z, pad;", "float x, y, z;", "16 bytes in the shader"),
        ("struct S { a: vec3f } var<storage> v: array<S>;", "float a[4];", "float a[3];", "16 bytes in the shader"),
        ("struct S { a: u32 } var<immediate> v: S;", "unsigned a;", "unsigned b;", "`a` is missing"),
        ("alias v = mat2x2f;", "float m[4];", "float m[2][4];", "8 bytes apart"),
    ],
)
def test_a_variable_or_an_alias_need_not_be_a_struct(check, declaration, right, wrong, cause):
    check(declaration, "v", right)
    with pytest.raises(AssertionError, match=cause):
        check(declaration, "v", wrong)


def test_a_bare_uniform_keeps_the_rules_of_its_address_space(check):
    check("var<storage> v: array<f32, 4>;", "v", "float m[4];")
    for shader, keys in [("var<uniform> v: array<f32, 4>;", {}), ("alias v = array<f32, 4>;", {"uniform": True})]:
        with pytest.raises(AssertionError, match="`v` has a stride of 4"):
            check(shader, "v", "float m[4];", **keys)


@pytest.mark.parametrize(
    ("entry", "role"),
    [
        ("@vertex fn f(v: V) -> @builtin(position) vec4f {}", "a vertex input"),
        ("alias W = V; @vertex fn f(@builtin(vertex_index) i: u32, w: W) {}", "a vertex input"),
        ("@fragment fn f() -> V {}", "a fragment output"),
    ],
)
@pytest.mark.parametrize("host", ["float p[3], n[3];", PADDED])
def test_a_struct_between_stages_has_no_layout_to_check(check, entry, role, host):
    with pytest.raises(NotCheckedError, match=f"`V` is {role} that no buffer holds"):
        check(VERTEX + entry, "V", host)


@pytest.mark.filterwarnings("error")
def test_a_vertex_input_that_a_buffer_holds_is_checked(check):
    shader = VERTEX + "var<storage> all: array<V>; @vertex fn f(v: V) {}"
    check(shader, "V", PADDED)
    with pytest.raises(AssertionError, match="`n` is at offset 16 in the shader and 12"):
        check(shader, "V", "float p[3], n[3];")


def test_a_struct_with_locations_and_no_use_is_checked_with_a_warning(check):
    with pytest.warns(UserWarning, match="says nothing of it as a vertex input"):
        check(VERTEX, "V", PADDED)


@pytest.mark.parametrize("language", LANGUAGES)
def test_generated_hosts_survive_any_names(write, layout, language):
    names = "_fields_ _pack_ _anonymous_ _layout_ from_buffer self Self class class_ type type_ INT32_MAX _Bool ab aB"
    members = ", ".join(f"{name}: array<u32, {count}>" for count, name in enumerate(names.split(), 1))
    for shader in (f"struct S {{ {members} }}", "var<storage> S: mat3x3f;"):
        host = write(f"host.{SUFFIXES[language]}", declare(layout("a.wgsl", shader).struct, language, "H"))
        assert_layout(f"{write('a.wgsl', shader)}:S", f"{host}:H")
