"""What expressions and statements mean, on both devices, and what is refused."""

# ruff: noqa: E501
import ast
import random

import numpy as np
import pytest

import shaderpipe
from support.kernels import OPENING, analysed, function, kernel

HELPERS = """
const WEIGHTS = [1., 2., 4.]
const SCALE: f32 = WEIGHTS[2] * 2.
type Pair = { x: f32; y: u32 }
class Tally {
  total: f32 = 1.
  count: u32
  constructor(count: u32) { this.count = count }
  add(v: f32): f32 { this.total += v; this.count++; return this.total }
}
function grade(k: i32): f32 {
  let r = 0.
  switch (k) { case 0: case 1: r = 1.; break; case -7: return 2.; default: r = 3. }
  return r
}
function firstAbove(limit: f32): i32 {
  for (let row = 0; row < 4; row++) { for (const w of WEIGHTS) { if (w * f32(row) > limit) { return row } } }
  return -1
}
function collatz(n: u32): u32 {
  let steps: u32 = 0
  while (true) { if (n === 1) break; steps++; if (n % 2 === 0) { n /= 2; continue } n = 3 * n + 1 }
  return steps
}
function square(v: f32): f32 { return v * v }
"""
# x is 2.5, k is -7 and u is 6, none of which the compiler knows.
MEANINGS = {
    "7 / 2": 3.5,
    "f32(k < 0 && u > (u - 1)) + f32(u < 9 === k > (k)) + (u < 3 ? 1. : k < 0 ? 20. : 30.) + 2 ** 3 ** 2 / 512": 22,
    "f32(k / 2) + f32(k % 2) * 10.": -13,
    "f32(k / (k + 7)) + f32(u % (u - 6))": -7,
    "f32((k + 7 - 2147483647 - 1) / (k + 6))": -(2.0**31),
    "-x % 2.": -0.5,
    "x ** 2 + Math.pow(2., 3.) + Math.max(x, 1., 3.)": 17.25,
    "f32(k >> 1) + f32(u32(k >>> 28)) + f32(u << (u + 27))": 23,
    "f32(u32(-x)) + f32(i32(-x)) + f32(u32(x * 1e10) >> 24)": 253,
    "f32(bool(k)) + f32(!(x > 1. && u < 3 || k === 0)) + f32(~k)": 8,
    "round(x) + fract(x) + sign(-x) + f32(abs(k)) + saturate(x)": 9.5,
    "clamp(x, 3., 4.) + mix(2., 4., x) + step(1., x) + smoothstep(0., 5., x) + fma(x, 2., 1.)": 17.5,
    "f32(countOneBits(u) + 10 * countLeadingZeros(u) + 1000 * countTrailingZeros(u - 6))": 32292,
    "f32(firstLeadingBit(k)) + f32(reverseBits(u) >> 29) + f32(extractBits(k, 1, 3))": 1,
    "f32(insertBits(u, 1, 4, 2)) + bitcast<f32>(bitcast<u32>(x) + 0x800000)": 27,
    "Math.sin(Math.PI / x) + atan2(x, -1.) + exp(x) + log2(x)": 16.406782,
    "dot(vec3(x, vec2(1., 2.)).zyx, vec3(1., 10., 100.)) + f32(dot(vec2i(k), vec2i(1, 2)))": 241,
    "length(cross(vec3(x, 0., 0.), vec3(0., 2., 0.))) + normalize(vec2(x, 0.)).r + distance(x, 1.)": 7.5,
    "select(vec2(1.), vec2(5.), vec2(x, 0.) > 1.).x + f32(all(vec2u(u) === 6)) + select(1, 2, false)": 7,
    "(mat2x3(1., 2., 3., 4., 5., x) * vec2(1., 2.)).z + (vec3(1.) * mat2x3(vec3(x), vec3(1.))).x": 15.5,
    "determinant(transpose(mat2(x, 1., 0., 2.)) * mat2(1., 0., 0., 2.) * 2. - mat2()) + (-mat2(x, x, x, x))[1][0]": 37.5,
    "unpack2x16float(pack2x16float(vec2(x, 1.))).x + f32(pack4x8unorm(vec4(x, 0., 0., 0.)))": 257.5,
    "SCALE + WEIGHTS[u - 5] + WEIGHTS[u] + f32(WEIGHTS.length)": 17,
    "grade(k) + 10. * grade(k + 8) + 100. * grade(-k)": 312,
    "f32(firstAbove(x * 3.)) + 10. * f32(collatz(u))": 82,
    "WEIGHTS.map((w, j) => w * f32(j) + x).map(square).reduce((s, w) => s + w)": 136.75,
    "f32(WEIGHTS.reduce((s: u32, w, j, all) => s + u32(all[j]), u))": 13,
    "{ let calls = 0.; const any = WEIGHTS.some(w => { calls++; return w > x - 1. }); return calls + f32(any) }": 3,
    "{ let sum = 0.; WEIGHTS.forEach(w => sum += w); return sum + f32(WEIGHTS.every(w => w < x)) }": 7,
    "{ let p: Pair = { y: u, x }; const q = p; p.x = 9.; return q.x + p.x + f32(q.y) }": 17.5,
    "{ let ts = [new Tally(1), new Tally(u)]; ts[1].add(x); return ts[1].add(1.) + f32(ts[1].count) + ts[0].total }": 13.5,
    "{ let v = vec3(x); v.y *= 2.; v[u - 4] = 1.; v += 1.; return v.x * v.y * v.z }": 42,
    "{ let j: u32 = 0; const next = () => { j++; return j }; let s = [0., 0., 0.]; s[next()] += x; return s[1] + f32(j) }": 3.5,
    "{ let j = 0.; const bump = () => { j += 1.; return true }; const t = x < 1. && bump(); return j + f32(t) }": 0,
    "{ let s = 0.; for (let a = 0, b = 4; a < b; a++, b--) { s += x } for (;;) { break } return s }": 5,
}


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_meanings(device):
    bodies = [text if text[0] == "{" else f"{{ return {text} }}" for text in MEANINGS]
    helpers = "".join(f"function e{at}(x: f32, k: i32, u: u32): f32 {body}\n" for at, body in enumerate(bodies))
    stores = "\n".join(f"out[{len(bodies)} * i + {at}] = e{at}(x, k, u)" for at in range(len(bodies)))
    parameters = "out: array<f32>, x: f32, k: i32, u: u32, n: u32"
    out = np.zeros(len(bodies), np.float32)
    kernel(f"FOR {stores} }}", parameters=parameters, helpers=HELPERS + helpers).on(device)(out, 2.5, -7, 6, 1)
    assert dict(zip(MEANINGS, out.tolist(), strict=True)) == pytest.approx(MEANINGS, rel=1e-5)


def error_of(text):
    with pytest.raises(shaderpipe.InputError) as raised:
        analysed(text)
    return raised.value


@pytest.mark.parametrize(
    ("body", "column", "message"),
    [
        ("b[0] = n", 8, "expected f32, found u32\n  Convert it with `f32(...)`."),
        ("/* é */ b[0] = halve(1.)", 16, "`halve` is not declared\n  Did you mean `half`?"),
        ("const j = 1; b[j] = 0.", 16, "an index must be i32 or u32"),
        ("b[0] = a[0] * n", 8, "`*` does not apply to f32 and u32"),
        ("if (n) { }", 5, "expected bool"),
        ("h[0] = -1", 9, "-1 is outside the range of u32"),
        ("h[0] = 1.5", 8, "expected u32"),
        ("const t = 1.; t = 2.", 15, "`t` is read-only"),
        ("a = b", 1, "cannot be assigned as a whole"),
        ("const c = a", 11, "cannot be copied"),
        ("let v = vec3(); v.xy = vec2(1.)", 17, "names one component"),
        ("let v = vec2(); v++", 17, "`++` applies to numbers"),
        ("let v = vec2(); b[0] = v.z", 26, "no member `z`"),
        ("let v = vec3(1., 2.)", 9, "cannot be made from f32, f32"),
        ("let s = [1., 2.]; b[0] = s[2]", 28, "the index 2 is outside"),
        ("let t = 1.; let t = 2.", 17, "declared twice"),
        ("const f = () => seen; let seen: u32 = 2; h[0] = f()", 17, "`seen` is used before its declaration"),
        ("{ const n = n + 1 }", 13, "`n` is used before its declaration"),
        ("const s = [1., , 2.]", 11, "an element is missing"),
        ("var t = 1.", 1, "`var` is not part of the shader language\n  Write `let` or `const`."),
        ("for (const j in a) { }", 1, "`for...in`"),
        ("do { } while (n > 0)", 1, "`do...while`"),
        ("try { } catch { }", 1, "`try`"),
        ("throw 1", 1, "`throw`"),
        ("const t = `x`", 11, "a template string"),
        ("const t = [...a]", 12, "spread"),
        ("half(...a)", 6, "spread"),
        ("const f = async () => 1.", 11, "`async`"),
        ("a.filter(v => v > 0.)", 3, "`filter` has no GPU meaning\n  Loop over the elements"),
        ("a.map(v => v)", 3, "needs a sized array"),
        ("b[0] = a.reduce((s, v) => s + v)", 10, "Give it a start value."),
        ("const o = { size: 1. }", 11, "Declare an `interface`"),
        ("const m = new Map()", 11, "no meaning on a GPU"),
        ("b[0] = Math.random()", 8, "Hash the index"),
        ("const f = (v: f32): f32 => f(v); f(1.)", 28, "no recursion"),
        ("while (true) { b[0] = 1. }", 1, "never ends"),
        ("while (true) { switch (n) { default: break } }", 1, "never ends"),
        ("for (let i = 0; i < 9; i--) { }", 1, "never gets to its bound"),
        ("for (let i = 0; i !== 9; i += 2) { }", 1, "never gets to its bound"),
        ("for (let i = n; i >= 0; i--) { }", 1, "never gets to its bound"),
        ("switch (n) { case 0: b[0] = 1.; case 1: break }", 14, "runs on into the next"),
        ("switch (n) { case 0: break; case 1: }", 29, "no body"),
        ("switch (n) { case 0: default: break }", 14, "no body"),
        ("switch (n) { default: case 0: break }", 14, "no body"),
        ("switch (n) { case 0: break; case 0: break }", 29, "already a case 0"),
        ("break", 1, "no loop"),
        ("b[0] = dpdx(1.)", 8, "needs a @fragment entry"),
        ("b[0] = (1. + ", 1, "syntax error"),
    ],
)
def test_errors_in_a_body(body, column, message):
    error = error_of(function(body))
    assert message in str(error) and error.file == "test.shade.ts"
    assert message == "syntax error" or (error.line, error.column) == (2, column)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("declare let d: storage<f32>", "`declare const`"),
        ('declare const d: storage<f32, "write">', 'cannot have the mode "write"'),
        ("@group(0) @binding(1) declare const d: storage<f32>", "@group"),
        ("declare const d: uniform<array<f32>>", "cannot be used here"),
        ("declare const d: storage<array<f32>>\nfunction f() { d[0] = 1. }", "read_write"),
        ("function f(a: array<f32>) { }", "only a kernel function can take"),
        ("export function f(a: array<bool>) { }", "Use u32"),
        ("export function f(a: array<f32>) { }\nexport function g(a: array<f32>) { f(a) }", "cannot be copied"),
        ("function f(): f32 { return g() }\nfunction g(): f32 { return f() }", "no recursion"),
        ("interface S { s: S }", "no recursion"),
        ("function f(x: f32): f32 { if (x > 0.) { return x } }", "without returning"),
        ("function f(x: number) { }", "Write f32"),
        ("async function f() { }", "`async`"),
        ("function* f() { }", "a generator"),
        ("let a = 1.\nconst b = a", "not a constant"),
        ("@compute([0]) export function f() { }", "above 0"),
        ("@compute export function f(id: vec3u) { }", "needs either @builtin or @location"),
        ('@compute export function f(@builtin("global_invocation_id") id: u32) { }', "must be a vec3u"),
        ("@vertex export function f() { }", "must give a position"),
        ("@fragment export function f(): vec4 { workgroupBarrier(); return vec4() }", "needs a @compute entry"),
        ("function f(): f32 { return " + "1. + " * 5000 + "1. }", "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_errors_in_a_file(text, message):
    assert message in str(error_of(OPENING + text))


def test_the_opening_string_is_needed():
    assert 'must open with "use typeshade"' in str(error_of("const x = 1."))


def test_operators_bind_as_in_javascript():
    """Among these operators, Python's precedence is JavaScript's."""
    choices = random.Random(0)
    texts = []
    while len(texts) < 200:
        words = [choices.choice(["x", "y", "3", "-x", "~y", "bitcast<i32>(y)"]) for _ in range(9)]
        words[1::2] = choices.choices(["+", "-", "*", "&", "|", "^", "<<", ">>"], k=4)
        text = " ".join(words)
        counts = [node.right for node in ast.walk(ast.parse(text.replace("bitcast<i32>", ""))) if is_shift(node)]
        if all(ast.unparse(count) in ("x", "y", "3") for count in counts):
            texts.append(text)
    out = np.zeros(len(texts), np.int32)
    body = "\n".join(f"out[{at}] = {text}" for at, text in enumerate(texts))
    kernel(body, parameters="out: array<i32>, x: i32, y: i32")(out, 5, 2)
    assert out.tolist() == [eval(text.replace("bitcast<i32>", ""), {"x": 5, "y": 2}) for text in texts]


def is_shift(node):
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift | ast.RShift)


@pytest.mark.parametrize(
    "opening", ['"use typeshade" // why', "'use typeshade' /* why */ ;", '/* a */ "use typeshade"; // b']
)
def test_comments_may_stand_around_the_opening_string(opening):
    (ruling,) = analysed(opening + "\nexport function k(a: array<f32>) { for (const x of a) {} }")[0].rulings
    assert ruling.runs_on == "gpu"
