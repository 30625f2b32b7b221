"""Which loops are accepted, and what is blamed for the others. The expected verdicts are model-labelled."""

import json

import pytest

from support.kernels import analysed, function, verdict
from support.tools import run_shaderpipe

RULES = """
ok        | for (let i: u32 = 2; i < n; i += 5) { ⏎ b[i] = a[i] ⏎ }
ok        | for (let i: i32 = i32(n) - 1; i >= 0; i--) { ⏎ b[i] = 7. ⏎ }
R1 2      | let j: u32 = 0 ⏎ while (j < n) { ⏎ b[j] = 0. ⏎ j += 1 ⏎ }
R1 1      | for (let i: u32 = 1; i < n; i *= 3) { ⏎ b[i] = 0. ⏎ }
R1 1      | for (let i: u32 = 0; i < n; i += w) { ⏎ b[i] = 0. ⏎ }
ok        | FOR ⏎ if (a[i] < 0.) { continue } ⏎ b[i] = sqrt(a[i]) ⏎ }
ok        | FOR ⏎ for (let j: u32 = 0; j < w; j++) { ⏎ if (ix[j] === i) { b[i] = 1.; break } ⏎ } ⏎ }
R2 3      | FOR ⏎ b[i] = a[i] ⏎ if (ix[i] === 0) { break } ⏎ }
R2 3      | FOR ⏎ for (let j: u32 = 0; j < w; j++) { ⏎ if (ix[j] === i) { return } ⏎ } ⏎ }
ok        | FOR ⏎ b[4 * i] = a[i] ⏎ b[4 * i + 3] = 1. ⏎ }
ok        | FOR ⏎ const top = i * w ⏎ for (let c: u32 = 0; c < w; c++) { b[top + c] = a[c] } ⏎ }
ok        | FOR ⏎ b[i * w + 2] = a[i] ⏎ }
ok        | let lo = 9. ⏎ let hits: u32 = 0 ⏎ FOR ⏎ lo = min(a[i], lo) ⏎ if (a[i] > 0.) { hits++ } ⏎ } ⏎ return lo * f32(hits)
ok        | for (const v of ix) { ⏎ h[v / 32] |= u32(1) << (v % 32) ⏎ }
R3 2      | FOR ⏎ b[2 * i] = 0. ⏎ b[2 * i + 2] = 1. ⏎ }
R3 2      | FOR ⏎ b[ix[i]] += a[i] ⏎ }
R3 3      | let t = 1. ⏎ FOR ⏎ t += a[i] ⏎ t *= 2. ⏎ } ⏎ return t
R3 3      | let t = 0. ⏎ FOR ⏎ t += a[i] ⏎ b[i] = t ⏎ }
R3 3      | FOR ⏎ for (let c: u32 = 0; c <= w; c++) { ⏎ b[i * w + c] = 0. ⏎ } ⏎ }
ok        | FOR ⏎ b[i] = b[i] * a[ix[i]] / f32(b.length) ⏎ }
ok        | FOR ⏎ const t = b[2 * i] ⏎ b[2 * i] = b[2 * i + 1] ⏎ b[2 * i + 1] = t ⏎ }
R4 2      | FOR ⏎ const next = b[i + 1] ⏎ b[i] = next ⏎ }
R4 3      | FOR ⏎ b[i] = a[i] ⏎ a[i] = b[0] ⏎ }
ok        | FOR ⏎ b[i] = half(a[i]) ⏎ }
ok        | FOR ⏎ b[i] = known() ⏎ }
R5 2      | FOR ⏎ b[i] = mark(a[i]) ⏎ }
R5 3      | FOR ⏎ b[0] = 1. ⏎ a[i] = relay(2.) ⏎ }
ok        | FOR ⏎ let tmp: array<f32, 2> = [a[i], 1.] ⏎ tmp[1] += tmp[0] ⏎ b[i] = tmp[1] ⏎ }
ok        | FOR ⏎ b[i] = half(half(a[i])) ⏎ }
R6 3      | FOR ⏎ b[i] = a[i] ⏎ workgroupBarrier() ⏎ }
R6 2      | FOR ⏎ b[i] = show(a[i]) ⏎ }
ok        | let t = 0. ⏎ FOR t += a[i] } ⏎ b[0] = t
ok        | FOR b[i] = a[i] } ⏎ FOR a[i] = b[ix[i]] }
outside 1 | h[0] = n ⏎ FOR b[i] = a[i] }
split 4   | let t = 0. ⏎ FOR t += a[i] } ⏎ FOR ⏎ b[i] = a[i] / t ⏎ }
"""  # noqa: E501

BEYOND = """
ok        | FOR b[n - 1 - i] = a[i] }
ok        | FOR b[w * i] = 1.; b[w * i + 1] = 2. }
ok        | FOR b[2 * i] = b[2 * i + 1] }
ok        | FOR b[2 * i + 1] = 1.; b[2 * i + 2] = 2. }
ok        | for (let i = 0; i < n; i += 2) { b[i] = 1.; b[i + 1] = 2. }
ok        | FOR b[i] = b[i + n] }
ok        | FOR for (let c = 0; c < w; c++) { b[(i * w + c) * 4 + 1] = 1.; b[(i * w + c) * 4] = 2. } }
ok        | FOR h[i] += 1; b[i] = f32(h[i]) }
ok        | let t = 0.; FOR t -= a[i] }; return t
ok        | let t = 0.; FOR t = t + a[i] + b[i] }; return t
ok        | let t = 0.; FOR if (a[i] < t) { t = a[i] } }; return t
ok        | let t = 0.; FOR const v = a[i]; if (t <= v) t = v }; return t
ok        | let t = 0.; FOR t = a[i] > t ? a[i] : t }; return t
ok        | FOR if (i < h[ix[i]]) h[ix[i]] = i }
ok        | FOR atomicAdd(h[ix[i]], 2); h[0] -= 1 }
ok        | a.forEach((v, i) => { if (v < 0.) return; b[i] = v })
ok        | FOR ix[i] = i; h[ix[i] % 4] += 1 }
ok        | FOR seen += ix[i] }; return seen
"""

UNSOUND = """
R3 1      | let t = 0.; FOR t = a[i] - t }; return t
R3 1      | let t = 0.; FOR t = t + t }; return t
R3 1      | let t = 0.; FOR t -= a[i]; t *= 2. }; return t
R3 1      | let t = 0.; FOR if (a[i] < t) { t = b[i] } }; return t
R3 1      | let t = 0.; FOR if (a[i] < t) { t = a[i]; h[i] = 1 } }; return t
R3 1      | let t = 0.; FOR if (t < 9.) { t += a[i] } }; return t
R3 1      | let t = 0.; let s = 0.; FOR t += a[i]; s += t }; return s
R3 1      | let t = 0.; FOR const u = t + a[i]; t = u; t = u }; return t
R3 1      | let t = 0.; FOR const u = t + a[i]; t = u; b[i] = u }; return t
R3 1      | let t = 0.; FOR const u = t + 1.; for (let c = 0; c < w; c++) { t = u } }; return t
R3 1      | let t = 0.; FOR let u = t; for (let c = 0; c < w; c++) { b[i] = u; u = 0. } t += 1. }; return t
R3 1      | let t = 0.; FOR t += 1.; b[i] = t > 3. ? 1. : 0. }
R3 1      | let t = vec2(0.); FOR t.x += a[i] }; return t
R3 1      | FOR seen += 1; b[i] = known() }
R3 1      | FOR h[h[0]] += 1 }
R3 1      | FOR h[ix[i]] += 1; b[i] = f32(h[0]) }
R3 1      | FOR const old = h[ix[i]]; h[0] += 1; h[ix[i]] = old + 1 }
R3 1      | FOR h[ix[i]] += 1; h[ix[i]] |= 1 }
R3 1      | FOR h[ix[i]] = h[ix[i] + 1] + 1 }
R3 1      | FOR atomicExchange(h[0], i) }
R4 1      | FOR ix[i] = atomicAdd(h[0], 1) }
R3 1      | FOR b[i] = 1.; i += 1 }
R3 1      | FOR b[i / 2] = 1. }
R3 1      | FOR b[i * i] = 1. }
R3 1      | FOR b[i - i] = 1. }
R3 1      | FOR b[i] = 1.; b[n - 1 - i] = 2. }
R3 1      | FOR b[i * w] = 1.; b[i * w + w] = 2. }
R3 1      | FOR let j = i; if (a[i] > 0.) { j = 0 } b[j] = 1. }
R3 1      | FOR let j = i; for (let c = 0; c < w; c++) { b[j] = 1.; j += 1 } }
R3 1      | FOR for (let c = 0; c < w; c++) { c += 1; b[i * w + c] = 1. } }
R3 1      | FOR for (let c = 0; c < n; c++) { b[i * w + c] = 1. } }
R3 1      | FOR for (let c = 0; c < i; c++) { b[i * w + c] = 1. } }
R3 1      | FOR w += 1; b[i * w] = 1. }
R3 1      | const v = w; w += 1; FOR for (let c = 0; c < w; c++) { b[i * v + c] = 1. } }
R3 1      | let t = 0.; const set = (v: f32) => { t = v }; FOR set(a[i]) }; return t
R4 1      | FOR b[i] = b[i + w] }
R4 1      | FOR b[i] = b[i + n - 1] }
R4 1      | FOR for (let c = 0; c < w; c++) { b[i * w + c] = b[i * w + c + 1] } }
R4 1      | FOR b[i] = b.reduce((s, v) => s + v, 0.) }
R1 1      | FOR b[i] = 1.; n -= 1 }
R1 1      | for (let i = 0; i < h[0]; i++) { h[i] = 1 }
R1 1      | for (let i = 0; i !== n; i++) { b[i] = 1. }
split 3   | let t = 0.; FOR t += a[i] } ⏎ const mean = t / f32(n) ⏎ FOR b[i] = mean }
outside 1 | if (n > 0) { FOR b[i] = 1. } }
None 1    | let any = false; FOR any |= a[i] > 0. }; return any
None 1    | FOR h[ix[i]] *= 2 }
ok        | for (let i: u32 = 4294967290; i < 4294967295; i++) { h[0] += i }
"""


def cases(table):
    return [tuple(part.strip() for part in line.split("|", 1)) for line in table.strip().split("\n")]


@pytest.mark.parametrize(("expected", "body"), cases(RULES) + cases(BEYOND) + cases(UNSOUND))
def test_verdict(expected, body):
    assert verdict(body) == expected


@pytest.mark.parametrize(
    ("expected", "template", "part", "type"),
    [
        ("ok", "FOR @ b[#] = 1. }", "2 * i + 1", "u32"),
        ("ok", "FOR for (let c = 0; c < w; c++) { @ b[# + c] = 1. } }", "i * w", "u32"),
        ("R3 1", "FOR @ b[#] = 1. }", "i % w", "u32"),
        ("R4 1", "FOR @ b[i] = b[#] }", "i + 1", "u32"),
        ("ok", "FOR @ t = # }", "t + f32(i)", "f32"),
        ("ok", "FOR @ t = # }", "f32(i) < t ? f32(i) : t", "f32"),
        ("R3 1", "FOR @ t = # }", "2. * t + f32(i)", "f32"),
    ],
)
def test_naming_a_subexpression_or_moving_it_to_a_helper_keeps_the_verdict(expected, template, part, type):
    helper = f"function moved(i: u32, w: u32, t: f32): {type} {{ const r = {part}; return r }}"
    forms = [
        ("", f"({part})"),
        (f"const named = {part};", "named"),
        (f"let named = {part};", "named"),
        ("", "moved(i, w, t)"),
        (f"const closure = () => {part};", "closure()"),
    ]
    for before, use in forms:
        body = "let t = 0.; " + template.replace("@", before).replace("#", use)
        assert verdict(body, helpers=helper) == expected, body


@pytest.mark.parametrize(
    ("expected", "body"),
    [
        ("ok", "FOR textureStore(image, vec2u(i % w, i / w), vec4(1.)) }"),
        ("ok", "FOR const x = i % w; textureStore(image, vec2i(i32(x), i32(i / w)), vec4(1.)) }"),
        ("R3 1", "FOR textureStore(image, vec2u(i % w, i / n), vec4(1.)) }"),
        ("R4 1", "FOR textureStore(image, vec2u(i % w, i / w), textureLoad(image, vec2u(0))) }"),
        ("ok", "FOR out[i] = 1. }"),
        ("R4 1", "FOR out[i] = peek() }"),
        ("R5 1", "FOR poke(i) }"),
        ("R6 1", "FOR b[i] = tile[0] }"),
        ("ok", "FOR let c = new Count(); c.bump(); h[i] = c.value }"),
        ("R3 2", "let c = new Count() ⏎ FOR c.bump(); c.value = 0 }"),
        ("R5 1", "FOR new Count().report() }"),
    ],
)
def test_bindings_textures_and_methods(expected, body):
    helpers = """
    declare const image: texture_storage_2d<"rgba8unorm", "read_write">
    declare const out: storage<array<f32>, "read_write">
    let tile: workgroup<array<f32, 4>>
    function peek(): f32 { return out[0] }
    function poke(i: u32) { out[i] = 1. }
    class Count { value: u32 = 0; bump() { this.value++ } report() { seen += this.value } }
    """
    assert verdict(body, helpers=helpers) == expected


def test_a_warning_gives_the_line_the_names_and_a_remedy():
    _, warnings = analysed(function("let best = 0. ⏎FOR ⏎ best = a[i] ⏎ }"))
    assert warnings == [
        "test.shade.ts:3:1: warning: `k` runs on the CPU (R3): line 4 assigns `best`, which carries a value from one "
        "iteration to the next.\n  Declare `best` inside the loop, or combine into all of it with one of "
        "`+ * & | ^ min max`."
    ]


def test_the_command_lists_each_loop(tmp_path):
    path = tmp_path / "k.shade.ts"
    other = "export function good(b: array<f32>) { for (let i = 0; i < b.length; i++) { b[i] = 0. } }"
    path.write_text(function("FOR b[i] = 1. } ⏎ FOR ⏎ b[0] = a[i] }", helpers=other), "utf-8-sig", newline="\r\n")
    result = run_shaderpipe("kernels", path, "--json")
    assert result.returncode == 0 and result.stderr.count("warning") == 1
    assert json.loads(result.stdout) == [
        {"function": "k", "line": 2, "runs_on": "cpu", "rule": None, "blame_line": None},
        {"function": "k", "line": 3, "runs_on": "cpu", "rule": "R3", "blame_line": 4},
        {"function": "good", "line": 12, "runs_on": "gpu", "rule": None, "blame_line": None},
    ]
    assert f"{path}:3: k: cpu (R3, line 4)" in run_shaderpipe("kernels", path).stdout


def test_the_proof_can_be_swapped(tmp_path):
    (tmp_path / "k.shade.ts").write_text(function("FOR b[i] = 1. }"))
    (tmp_path / "veto.py").write_text(
        "from shaderpipe.hooks import Pass, hookimpl\n"
        "def run(job, options):\n"
        "    for loop in job.attachments['kernels'].loops:\n"
        "        loop.refuse('house', loop.line, 'the house rules forbid it', 'Ask.')\n"
        "@hookimpl\n"
        "def shaderpipe_passes():\n"
        "    return [Pass('veto', 'refuse every loop', run, changes_ir=False)]\n"
    )
    for passes, rule in ((["prove-loops", "veto"], "house"), ([], "unproved")):
        (tmp_path / "c.toml").write_text(f'plugins = ["veto.py"]\n[kernels]\npasses = {passes}\n')
        result = run_shaderpipe("kernels", "k.shade.ts", "--json", "--config", "c.toml", cwd=tmp_path)
        assert [(row["runs_on"], row["rule"]) for row in json.loads(result.stdout)] == [("cpu", rule)]


@pytest.mark.parametrize(
    ("index", "stray"),
    [("i * 300 + {}", "300"), ("(i * 300 + {}) * w", "300 * w"), ("i + {} * 64", "63"), ("i * 300 + {} * 301", "600")],
)
def test_one_collision_is_found_among_many_stores(index, stray):
    stores = "; ".join(f"b[{index.format(k)}] = 1." for k in range(300))
    loop = f"for (let i: u32 = 0; i < 64; i++) {{ {stores}; "
    assert verdict(loop + "}") == "ok"
    assert verdict(loop + f"b[{index.format(0)} + {stray}] = 2. }}") == "R3 1"
