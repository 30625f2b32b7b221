"""Permutations share a run of dxc only where it would give the same. clang's preprocessor stands in for DXC's."""

import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import shaderpipe
from shaderpipe import external
from shaderpipe.build import changes, versions
from shaderpipe.cli import main
from support.tools import FIXTURES

DXIL = (FIXTURES / "build/stages.narrow.dxil").read_bytes()
JOIN = "#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n"
# Each gives another value for each of MODE1's two. `mode1.h` holds that macro, and `1.h` and `2.h` their numbers.
CASES = {
    "named": ("#define VALUE MODE1", []),
    "pasted": (JOIN + "#define VALUE JOIN(MO, DE1)", []),
    "pasted to a line's number": ("#define VALUE JOIN(MODE, LINE)\n" + JOIN + "#define LINE __LINE__", []),
    "pasted in an argument": ("#define VALUE J(MO, DE1)", ["-DJ(a,b)=a##b"]),
    "spliced": ("#define VALUE MO\\\nDE1", []),
    "in an argument": ("", ["-DVALUE=MODE1"]),
    "in an include": ('#include "mode1.h"', []),
    "in an include that a macro names": ('#define NAME "mode1.h"\n#include NAME', []),
    "naming the include": ("#define S_(x) #x\n#define S(x) S_(x)\n#include S(MODE1.h)", []),
}
MAIN = "\n#line 1\nRWBuffer<uint> o; [numthreads(1, 1, 1)] void main() { o[0] = VALUE; }\n"
MATRIX = "MODE1 = [1, 2], UNUSED = [false, true]"


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """The output is a container followed by the text, with a pragma's macro expanded as DXC's compiler does."""
    counts = Counter()

    def dxc(program, options, arguments):
        flags = [word for word in arguments if word.startswith("-D")]
        command = ["clang-16", "-E", "-xc", *flags, *["-P"] * ("-Fo" in arguments), arguments[0]]
        text = subprocess.run(command, capture_output=True, check=True).stdout
        if "-Fo" in arguments:
            text = DXIL + text + b"pack_matrix" * (b"pack_matrix" in text and "-DMODE1=2" in flags)
        Path(arguments[-1]).write_bytes(text)
        counts["compiled" if "-Fo" in arguments else "preprocessed"] += 1
        return subprocess.CompletedProcess(arguments, 0, b"", b"")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(external, "run", dxc)
    monkeypatch.setattr(changes, "_LAG_NS", 0)
    monkeypatch.setattr(versions.Versions, "of", lambda *arguments: {})  # slow, and not under test
    for name, value in {"mode1": "MODE1", "1": 1, "2": 2}.items():
        Path(f"{name}.h").write_text(f"#define VALUE {value}\n")
    return counts


def distinct_outputs(text, matrix=MATRIX, settings=None):
    """After checking each against `compile`."""
    settings = settings or {}
    Path("a.hlsl").write_text(text)
    rows = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    rows += ["[[shader]]", 'files = "a.hlsl"', 'profile = "cs_6_0"', f"matrix = {{ {matrix} }}"]
    Path("shaderpipe.toml").write_text("\n".join(rows))
    time.sleep(0.02)
    assert main(["build", "-j1", "-o", "out", "--target", "dxil", "--cache-dir", "cache", "--report", "r.json"]) == 0
    outputs = set()
    for row in json.loads(Path("r.json").read_text())["shaders"]:
        alone = shaderpipe.compile("a.hlsl", target="dxil", profile="cs_6_0", defines=row["defines"], settings=settings)
        assert Path(row["outputs"][0]).read_bytes() == alone.data
        assert {Path(path).name for path in row["includes"]} == {Path(path).name for path in alone.dependencies[1:]}
        outputs.add(alone.data)
    return len(outputs)


@pytest.mark.parametrize("case", CASES)
def test_a_macro_counts_however_it_is_reached(runs, case):
    text, arguments = CASES[case]
    assert distinct_outputs(text + MAIN, settings={"dxc.arguments": arguments}) == 2


def test_a_macro_that_nothing_names_costs_no_run(runs):
    assert distinct_outputs("#define VALUE MODE1" + MAIN) == 2
    assert runs == {"preprocessed": 2, "compiled": 2 + 4}  # `compile` makes the four


def test_a_macro_that_is_skipped_costs_no_compiling(runs):
    assert distinct_outputs("#define VALUE MODE1\n#if 0\nUNUSED\n#endif" + MAIN) == 2
    assert runs == {"preprocessed": 4, "compiled": 2 + 4}


def test_a_macro_that_only_another_permutation_includes(runs):
    text = '#if OUTER\n#include "mode1.h"\n#else\n#define VALUE 0\n#endif' + MAIN
    assert distinct_outputs(text, "OUTER = [0, 1], MODE1 = [1, 2]") == 3
    runs.clear()
    assert main(["build", "-j1", "-o", "out", "--target", "dxil", "--cache-dir", "cache"]) == 0
    assert not runs
    Path("mode1.h").write_text("#define VALUE 7\n")
    assert distinct_outputs(text, "OUTER = [0, 1], MODE1 = [1, 2]") == 2


def test_a_macro_that_another_names(runs):
    assert distinct_outputs(MAIN, 'VALUE = [0, "MODE1"], MODE1 = [1, 2]') == 3


def test_a_macro_that_an_include_begins_to_name(runs):
    assert distinct_outputs('#include "1.h"' + MAIN) == 1
    Path("1.h").write_text("#define VALUE MODE1\n")
    assert distinct_outputs('#include "1.h"' + MAIN) == 2


ORDER = "#if MODE1 == 1\n#define {0} column_major\n#elif MODE1 == 2\n#define {0} row_major\n#endif\n"
PACKINGS = [f"{ORDER.format(name)}#pragma pack_matrix({name})\n" for name in ("ORDER", "row_major")]
MATRICES = "float4x4 m; RWBuffer<float4> o; [numthreads(1, 1, 1)] void main() { o[0] = m[0]; }"


@pytest.mark.parametrize("text", PACKINGS)
def test_a_macro_in_a_pragma_which_the_preprocessor_leaves(runs, text):
    assert distinct_outputs(text + MATRICES) == 2


def test_a_plain_pragma_is_shared(runs):
    assert distinct_outputs("#pragma pack_matrix( row_major )\n" + MATRICES, "UNUSED = [1, 2]") == 1
    assert runs["compiled"] == 1 + 2


@pytest.mark.slow
@pytest.mark.real_dxc
@pytest.mark.skipif("DXC_LIBRARY" not in os.environ, reason="set DXC_LIBRARY to a real libdxcompiler")
def test_with_the_real_library(runs):
    signature = '#if MODE1 == 1\n#define RS "DescriptorTable(UAV(u0))"\n#else\n#define RS "CBV(b0), '
    signature += 'DescriptorTable(UAV(u0))"\n#endif\n#define VALUE 0'
    cases = [(text + MAIN, arguments, 2) for text, arguments in CASES.values()]
    cases += [(text + MATRICES, [], 2) for text in PACKINGS]
    cases += [(signature + MAIN, ["-rootsig-define", "RS"], 2), (MAIN, ["-DVALUE=0", "-Zi", "-Qembed_debug"], 4)]
    for text, arguments, count in cases:
        settings = {"dxc.library": os.environ["DXC_LIBRARY"], "dxc.arguments": arguments}
        assert distinct_outputs(text, settings=settings) == count, text
