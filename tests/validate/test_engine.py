"""The CPU engine: its operations against a driver's, and its control flow against a plain walk of the graph."""

import random
import struct
import subprocess

import numpy as np
import pytest

from shaderpipe.engine import OutOfFuelError, Program, UnsupportedError
from shaderpipe.engine.runtime import to_bits, to_float
from shaderpipe.ir import Builder, Inst, Module, Op
from shaderpipe.spirv.reader import read_spirv
from shaderpipe_validate.comparison import differing
from shaderpipe_validate.options import ValidateOptions
from support.device import run_compute
from support.tools import program

INTEGERS = """
    a + b; a - b; a * b; -a; a / (b | 1); a % (b | 1); s / (t | 1); s >> (b & 31); a >> (b & 31); a << (b & 31); ~a;
    a & b; a ^ b; s < t; s >= t; s <= -5; a < b; a > b && s != t; min(s, t); max(s, t); min(a, b); max(a, b); abs(s);
    sign(s); clamp(s, -9, 99); bitCount(a); bitfieldReverse(a); findLSB(a); findMSB(a); findMSB(s);
    bitfieldExtract(a, 3, 9); bitfieldExtract(s, 3, 9); bitfieldInsert(a, b, 5, 7); int(x * 50); uint(abs(x) * 50);
    packHalf2x16(vec2(floor(x * 8), 0.5)); packUnorm4x8(vec4(0.2, 1, step(0, x), 0)); packSnorm2x16(sign(v.xy));
    carried(a, b); any(lessThan(v, w)); all(lessThan(v, w)); isnan(uintBitsToFloat(a)); isinf(1 / floor(x));
    uvec3(a, b, 7)[a % 3]; table(a); floatBitsToUint(uintBitsToFloat(a))
"""
FLOATS = """
    x + y; x * y; x / y; -x; mod(x, y); float(s); float(a); floor(x); ceil(x); trunc(x); roundEven(x); fract(x);
    sin(x); cos(x); atan(x, y); tanh(x); exp(x); exp2(x); log(abs(x)); log2(abs(x)); pow(abs(x), y); sqrt(abs(x));
    inversesqrt(abs(x)); min(x, y); max(x, y); clamp(x, 0, 1); mix(x, y, 0.3); smoothstep(-1, 2, x); fma(x, y, x);
    ldexp(x, 3); dot(v, w); length(v); distance(v, w); normalize(v).y; cross(v, w).z; reflect(v, w).x;
    faceforward(v, w, v).x; refract(normalize(v), normalize(w), 0.5).y; (columns * v).y; (v * columns).z; (rows * v).x;
    (columns * rows)[1][2]; transpose(rows)[2].x; determinant(columns); outerProduct(v, w)[1].z; rows[a % 3][b % 3];
    (columns * x)[2].y; pairs[a & 1].second.y; copied(a & 1); unpackHalf2x16(a & 0x3fff3fff).y; unpackSnorm4x8(a).z;
    unpackUnorm2x16(a).y; sign(x)
"""
PRELUDE = """
    struct Pair { float first; vec3 second; };
    layout(binding = 0) buffer In { mat3 columns; layout(row_major) mat3 rows; Pair pairs[2]; float f[64]; uint u[]; };
    layout(binding = 1) buffer Out { uint results[]; };
    uint carried(uint a, uint b) { uint c, h, l; uaddCarry(a, b, c); umulExtended(a, b, h, l); return c + h ^ l; }
    void bump(inout uint t[4], uint at) { t[at & 3] += at; }
    uint table(uint a) { uint t[4] = {1, 2, 3, 4}; bump(t, a); return t[a >> 2 & 3]; }
    float copied(uint at) { Pair p = pairs[at]; p.second[at] = 2; return p.first + p.second.x; }
"""


@pytest.fixture
def glsl(tmp_path):
    def compile(text, threads=32):
        (tmp_path / "a.comp").write_text(f"#version 450\nlayout(local_size_x = {threads}) in;\n{text}")
        command = [program("glslangValidator"), "-V", "--target-env", "vulkan1.1", "a.comp", "-o", "a.spv"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
        return (tmp_path / "a.spv").read_bytes()

    return compile


@pytest.mark.parametrize("checks", [False, True])
@pytest.mark.parametrize(("table", "wrap"), [(INTEGERS, "uint"), (FLOATS, "floatBitsToUint")], ids=["int", "float"])
def test_operations_agree_with_the_driver(glsl, table, wrap, checks):
    expressions = [each.strip() for each in table.split(";")]
    body = "".join(f"results[{at * 32} + i] = {wrap}({each});\n" for at, each in enumerate(expressions))
    spirv = glsl(f"""{PRELUDE} void main() {{
        uint i = gl_GlobalInvocationID.x, a = u[i], b = u[i + 1]; int s = int(a), t = int(b);
        float x = f[i], y = f[i + 1]; vec3 v = vec3(x, y, f[i + 2]), w = vec3(f[i + 3], f[i + 4], x); {body} }}""")
    rng = np.random.default_rng(1)
    integers = [0, 1, 1, 2**31, 2, 2**32 - 1, 2**31 - 1, *rng.integers(0, 2**32, 33)]
    data = rng.uniform(-3, 3, 104).astype("<f4").tobytes() + struct.pack("<40I", *integers)
    results = bytearray(128 * len(expressions))
    wanted = run_compute(spirv, {0: data, 1: bytes(results)})[1]
    Program(read_spirv(spirv), checks=checks).dispatch({(0, 0): data, (0, 1): results})
    kinds = np.full(len(results) // 4, "i" if wrap == "uint" else "f")
    wrong = differing(wanted, bytes(results), kinds, ValidateOptions(absolute_tolerance=1e-4)).reshape(-1, 32)
    assert [each for each, flags in zip(expressions, wrong, strict=True) if flags.any()] == []


@pytest.mark.parametrize("seed", range(40))
def test_any_graph_with_swapping_phis(seed):
    rng = random.Random(seed)
    size = rng.choice([2, 6, 20, 150])
    edges = [[min(at + 1, size - 1), *rng.choices(range(size), k=rng.choice([0, 1, 3]))] for at in range(size)]
    module = Module()
    word = module.int_type()
    function = module.add_function("walk", word, [word])
    entry, *blocks, end = (function.add_block() for _ in range(size + 2))
    for block in (*blocks, end):
        block.phis = [Inst(Op.Phi, word, []) for _ in range(3)]

    def pass_on(source, values):
        for target in source.successors():
            for phi, value in zip(target.phis, values, strict=True):
                phi.operands += [value, source]

    entry.branch(blocks[0])
    pass_on(entry, [function.parameters[0], module.u32(1), module.u32(0)])
    for at, block in enumerate(blocks):
        a, b, steps = block.phis
        emit, rest = Builder(module, function, block).emit, function.add_block()
        mixed = emit(Op.IAdd, word, [emit(Op.IMul, word, [b, module.u32(2654435761)]), module.u32(at)])
        steps = emit(Op.IAdd, word, [steps, module.u32(1)])
        choice = emit(Op.UMod, word, [mixed, module.u32(len(edges[at]))])
        block.branch_if(emit(Op.ULessThan, module.bool_type(), [steps, module.u32(300)]), rest, end)
        rest.switch(choice, blocks[edges[at][0]], [(n, blocks[to]) for n, to in enumerate(edges[at]) if n])
        pass_on(rest, [mixed, a, steps])
        for phi, value in zip(end.phis, [mixed, a, steps], strict=True):
            phi.operands += [value, block]
    end.terminator = Inst(Op.ReturnValue, None, [end.phis[0]])

    at, a, b = 0, seed, 1
    for _ in range(300):
        a, b = (b * 2654435761 + at) % 2**32, a
        at = edges[at][a % len(edges[at])]
    assert Program(module, function).call({}, seed) == a
    with pytest.raises(OutOfFuelError):
        Program(module, function, checks=True).call({}, seed, fuel=0)


@pytest.mark.parametrize(("barrier", "races"), [("wait();", []), ("", ["lanes"])])
def test_a_barrier_in_a_callee_settles_a_race(glsl, barrier, races):
    spirv = glsl(f"""layout(binding = 0) buffer B {{ uint count; uint words[]; }}; shared uint lanes[32];
        void wait() {{ barrier(); }}
        void main() {{ uint i = gl_LocalInvocationIndex; lanes[i] = gl_GlobalInvocationID.x + 1; {barrier}
            words[gl_GlobalInvocationID.x] = lanes[31 - i]; atomicAdd(count, 1); }}""")
    data = np.zeros(65, "<u4")
    trace = Program(read_spirv(spirv), checks=True).dispatch({(0, 0): data}, (2, 1, 1))
    assert (list(trace.races), data[0]) == (races, 64)
    assert (data[1:].tolist() == [*range(32, 0, -1), *range(64, 32, -1)]) == (not races)


@pytest.mark.parametrize("checks", [False, True])
def test_out_of_bounds_reads_zero_and_writes_nothing(glsl, checks):
    spirv = glsl("layout(binding = 0) buffer B { uint w[]; }; void main() { w[w[0]] = 9; w[1] = w[w[0]]; }", 1)
    data = np.array([2**32 - 1, 5], "<u4")
    Program(read_spirv(spirv), checks=checks).dispatch({(0, 0): data})
    assert data.tolist() == [2**32 - 1, 0]


def test_what_it_cannot_run_is_refused_by_name(glsl):
    text = "layout(binding = 0) buffer B { mat2 m; }; void main() { m = inverse(m); }"
    with pytest.raises(UnsupportedError, match="MatrixInverse"):
        Program(read_spirv(glsl(text)))


def test_every_half_and_signalling_nans_keep_their_bits():
    assert all(to_bits(to_float(bits, 16), 16) == bits for bits in range(1 << 16))
    assert all(to_bits(to_float(bits, 32), 32) == bits for bits in (0xFF800001, 0x7FBFFFFF, 0xFFFFFFFF, 1))


@pytest.mark.parametrize(
    ("kind", "expected", "actual", "differs"),
    [
        ("i", 0x3F800000, 0x3F800001, True),
        ("f", 0x3F800000, 0x3F800001, False),
        ("f", 0x3F800000, 0x3F810000, True),
        ("f", 0x7FC00000, 0xFFC00001, False),
        ("f", 0x7FC00000, 0x7F800000, True),
        ("e", 0x3F800000, 0x3F800001, False),
        ("e", 1, 2, True),
        ("e", 0xFFFFFFFF, 0xFFFFFFFE, True),
        ("h", 0x3C003C00, 0x3C013C00, False),
        ("h", 0x3C003C00, 0x3C003C10, True),
    ],
)
def test_only_floats_get_a_tolerance(kind, expected, actual, differs):
    pair = (struct.pack("<I", word) for word in (expected, actual))
    assert differing(*pair, np.array([kind]), ValidateOptions()).tolist() == [differs]
