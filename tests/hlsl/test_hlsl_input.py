"""HLSL as input. A script stands in for dxc, and prints what DXC 1.6 was seen to print."""

import os

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.job import Job, Source
from shaderpipe_dxil import hlsl
from shaderpipe_dxil.program.dxc import compile_hlsl, locate
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES, assert_valid, run_shaderpipe

DXIL = FIXTURES / "llvm" / "loop.dxil"
SHADER = "[numthreads(1, 1, 1)] void main() {}\n"
COMPILES = f"""
import shutil
shutil.copy(sys.argv[1], sys.argv[0] + ".input")
if "-P" in sys.argv:
    open(sys.argv[-1], "w").write('#line 1 %s\\n' % json.dumps(sys.argv[1]) + MARKS)
else:
    shutil.copy({str(DXIL)!r}, sys.argv[-1])
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_dxc(folder, marks="", says=""):
    return stand_in(folder, "dxc", f"MARKS = {marks!r}\nsys.stderr.write({says!r})\n{COMPILES}")


def job_for(dxc, source, **settings):
    settings = {f"dxc.{key}": value for key, value in settings.items()}
    return Job(source._replace(profile=source.profile or "cs_6_0"), Config.load(settings={"dxc.path": dxc, **settings}))


def saved(folder, name, text=SHADER, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return Source.from_file(name)


def test_the_command_line_reaches_dxc_word_for_word(tmp_path):
    dxc = make_dxc(tmp_path)
    source = saved(tmp_path, "-a b.hlsl")._replace(entry="go", defines=("A", "B=$(x); 'y'"), include_dirs=("in c",))
    assert compile_hlsl(job_for(dxc, source, arguments=["-Od"])) == DXIL.read_bytes()
    (call,) = logged_calls(dxc)
    assert call[:-1] == [
        f".{os.sep}-a b.hlsl",
        "-T",
        "cs_6_0",
        "-E",
        "go",
        "-DA",
        "-DB=$(x); 'y'",
        "-Iin c",
        "-Od",
        "-Fo",
    ]
    assert not os.path.exists(os.path.dirname(call[-1]))


def test_a_library_is_compiled_whole(tmp_path):
    dxc = make_dxc(tmp_path)
    compile_hlsl(job_for(dxc, saved(tmp_path, "a.hlsl")._replace(profile="lib_6_3", entry="miss")))
    assert "-E" not in logged_calls(dxc)[0]


def test_includes_become_dependencies(tmp_path):
    for name in ("caf\u00e9 1.h", "b.h"):
        (tmp_path / name).touch()
    dxc = make_dxc(tmp_path, '#line 1 "./caf\\303\\251 1.h"\n#line 1 "./b.h"\n#line 2 "b.h"\n#line 9 "caf\\351"\n')
    job = job_for(dxc, saved(tmp_path, "a.hlsl", '#include "b.h"\n' + SHADER))
    compile_hlsl(job)
    assert job.dependencies == ["caf\u00e9 1.h", "b.h"]


def test_bytes_and_utf16_are_compiled_from_a_copy(tmp_path):
    dxc = make_dxc(tmp_path)
    wide = saved(tmp_path, "a.hlsl", encoding="utf-16")
    for source in (Source(SHADER.encode()), wide._replace(data=SHADER.encode()), wide):
        compile_hlsl(job_for(dxc, source))
        assert dxc.with_name(f"{dxc.name}.input").read_text() == SHADER
    assert ["-I." in call for call in logged_calls(dxc)] == [False, True, True]


def test_warnings_keep_their_place(tmp_path):
    dxc = make_dxc(tmp_path, says="In file included from a.hlsl:1:\n./b.h:3:5: warning: odd [-Wodd]\nint x;\n    ^\n")
    job = job_for(dxc, saved(tmp_path, "a.hlsl"))
    compile_hlsl(job)
    assert job.warnings == ["b.h:3:5: warning: odd [-Wodd]\n  int x;\n      ^"]


@pytest.mark.parametrize(
    ("says", "expected"),
    [
        (
            "FILE:1:2: warning: odd\nFILE:3:61: error: no 'B'\nerror: B;\n       ^\nb.h:4:1: error: more\n",
            "<bytes>:3:61: error: no 'B'\n  error: B;\n         ^\n  b.h:4:1: error: more",
        ),
        ("FILE:1:10: fatal error: 'm.h' file not found\n", "<bytes>:1:10: error: 'm.h' file not found\n"),
        ("C:\\s\\b.h:7:2: error: bad: very\n", "C:\\s\\b.h:7:2: error: bad: very\n"),
        ("error: missing entry point definition\n", "<bytes>: error: missing entry point definition\n"),
        ("dxc failed : Unknown argument: '-x'\n", "<bytes>: error: dxc failed: dxc failed : Unknown argument: '-x'"),
        ("", "<bytes>: error: dxc failed: it ended with status 5"),
    ],
)
def test_errors_are_passed_on(tmp_path, says, expected):
    dxc = stand_in(tmp_path, "dxc", f"sys.stderr.write({says!r}.replace('FILE', sys.argv[1]))\nsys.exit(5)")
    with pytest.raises(shaderpipe.InputError) as caught:
        compile_hlsl(job_for(dxc, Source(SHADER.encode())))
    assert str(caught.value).startswith(expected)


def test_time_limit(tmp_path):
    dxc = stand_in(tmp_path, "dxc", "import time\ntime.sleep(60)")
    with pytest.raises(shaderpipe.ShaderpipeError, match=r"did not finish within 0\.2 seconds"):
        compile_hlsl(job_for(dxc, Source(SHADER.encode()), time_limit=0.2))


def test_a_missing_dxc_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert locate(Config.load()) is None
    with pytest.raises(shaderpipe.UsageError, match=r"dxc is not on the PATH\n.*Install"):
        shaderpipe.compile(SHADER.encode(), profile="cs_6_0")
    assert locate(Config.load()) is None
    dxc = make_dxc(tmp_path)
    assert locate(Config.load()) == str(dxc)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "HLSL needs a profile"), ({"settings": {"dxc.arguments": ["-spirv"]}}, "may not hold -spirv")],
)
def test_wrong_usage(arguments, message):
    with pytest.raises(shaderpipe.UsageError, match=message):
        shaderpipe.compile(SHADER.encode(), **arguments)


def test_only_likely_text_is_taken_for_hlsl():
    assert hlsl.recognise(Source(b"MACRO", "a.HLSL"))
    assert hlsl.recognise(Source(b"MACRO", profile="ps_6_0"))
    assert not hlsl.recognise(Source(b"Dear reader"))
    assert not hlsl.recognise(Source(b"\x89PNG\0", "a.hlsl", profile="ps_6_0"))


def test_from_hlsl_to_spirv(tmp_path):
    (tmp_path / "b.h").touch()
    dxc = make_dxc(tmp_path, '#line 1 "./b.h"\n')
    saved(tmp_path, "a.hlsl", '#include "b.h"\n' + SHADER)
    result = run_shaderpipe(
        "compile", "a.hlsl", "-o", "a.spv", "-T", "cs_6_2", f"--set=dxc.path={dxc}", "--depfile=a.d"
    )
    assert result.returncode == 0, result.stderr
    assert_valid((tmp_path / "a.spv").read_bytes())
    assert (tmp_path / "a.spv").read_bytes() == shaderpipe.compile(DXIL).data
    assert "b.h" in (tmp_path / "a.d").read_text()


@pytest.mark.parametrize(
    ("profile", "arguments", "disabled"),
    [
        ("cs_6_5", [], False),
        ("cs_6_6", [], True),
        ("lib_6_10", [], True),
        ("lib_6_x", [], True),
        ("cs_6_6", ["-enable-lifetime-markers"], False),
    ],
)
def test_lifetime_markers_are_left_out(tmp_path, profile, arguments, disabled):
    dxc = make_dxc(tmp_path)
    compile_hlsl(job_for(dxc, Source(SHADER.encode(), profile=profile), arguments=arguments))
    assert ("-disable-lifetime-markers" in logged_calls(dxc)[0]) == disabled


def test_a_dxc_before_1_7_2212_lists_includes_too(tmp_path):
    (tmp_path / "b.h").touch()
    old = "if '-Fi' in sys.argv: sys.exit('The system cannot find the file specified: ' + sys.argv[-1])\n"
    dxc = stand_in(tmp_path, "dxc", f"MARKS = '#line 1 \"b.h\"'\n{old}{COMPILES}")
    job = job_for(dxc, saved(tmp_path, "a.hlsl", '#include "b.h"\n' + SHADER))
    assert (compile_hlsl(job), job.dependencies) == (DXIL.read_bytes(), ["b.h"])


def test_a_dxc_that_cannot_list_includes_is_refused(tmp_path):
    dxc = stand_in(tmp_path, "dxc", f"if '-P' in sys.argv: sys.exit('no')\n{COMPILES}")
    with pytest.raises(shaderpipe.InputError, match=r"cannot list its includes.*\n.*1\.7\.2212"):
        compile_hlsl(job_for(dxc, saved(tmp_path, "a.hlsl", '#include "b.h"\n' + SHADER)))


def test_what_the_arguments_name_is_known_to_the_cache(tmp_path):
    (tmp_path / "more").write_text("-I two /Ithree -import-binding-table table.csv -Zi")
    (tmp_path / "table.csv").touch()
    job = job_for(make_dxc(tmp_path), Source(SHADER.encode()), arguments=["-Ione", "@more"])
    compile_hlsl(job)
    assert (job.dependencies, job.search) == (["more", "table.csv"], (("one", "two", "three"), (), True))


def test_a_source_saved_while_dxc_runs_is_compiled_as_it_was_read(tmp_path):
    dxc = stand_in(tmp_path, "dxc", f"open('a.hlsl', 'w').write('newer')\n{COMPILES}")
    compile_hlsl(job_for(dxc, saved(tmp_path, "a.hlsl")))
    assert dxc.with_name(f"{dxc.name}.input").read_text() == SHADER


@pytest.mark.parametrize(("stream", "start", "end"), [("stderr", "", "\n"), ("stdout", "; ", "\r\n")])
def test_a_dxc_that_names_its_includes_runs_once(tmp_path, stream, start, end):
    names = ["b].h", "caf\u00e9.h"]
    for name in names:
        (tmp_path / name).touch()
    said = "".join(f"{start}Opening file [./{name}], stack top [{at}]{end}" for at, name in enumerate(names))
    prints = f"if '-Vi' in sys.argv: sys.{stream}.buffer.write({said.encode()!r})\n"
    dxc = stand_in(
        tmp_path, "dxc", f"print('a.hlsl:1:2: warning: odd', file=sys.stderr, flush=True)\n{prints}{COMPILES}"
    )
    job = job_for(dxc, saved(tmp_path, "a.hlsl", '#include "b].h"\n' + SHADER))
    assert (compile_hlsl(job), job.dependencies) == (DXIL.read_bytes(), names)
    assert job.warnings == ["a.hlsl:1:2: warning: odd"]
    assert len(logged_calls(dxc)) == 1


def test_names_that_the_console_spoils_come_from_the_preprocessor(tmp_path):
    (tmp_path / "caf\u00e9.h").touch()
    dxc = make_dxc(tmp_path, '#line 1 "caf\\303\\251.h"\n', "; Opening file [./caf?.h], stack top [0]\n")
    job = job_for(dxc, saved(tmp_path, "a.hlsl", '#include "caf\u00e9.h"\n' + SHADER))
    compile_hlsl(job)
    assert job.dependencies == ["caf\u00e9.h"]


def test_a_shader_that_fails_has_its_includes(tmp_path):
    (tmp_path / "b.h").touch()
    fails = "if '-Fo' in sys.argv: sys.exit('b.h:1:1: error: wrong\\nOpening file [./b.h], stack top [0]')\n"
    dxc = stand_in(tmp_path, "dxc", f"MARKS = '#line 1 \"b.h\"'\n{fails}{COMPILES}")
    job = job_for(dxc, saved(tmp_path, "a.hlsl", '#include "b.h"\n' + SHADER))
    with pytest.raises(shaderpipe.InputError) as caught:
        compile_hlsl(job)
    assert "Opening" not in str(caught.value) and job.dependencies == ["b.h"]


@pytest.mark.parametrize(("removes", "runs"), [(False, 1), (True, 2)])
def test_code_from_an_include_that_went_before_the_listing_is_not_kept(tmp_path, removes, runs):
    for path in (tmp_path / "near/sub/b.h", tmp_path / "far/sub/b.h", tmp_path / "tools/none", tmp_path / "src/none"):
        path.parent.mkdir(parents=True)
        path.touch()
    removal = f"import os\nif '-Vi' in sys.argv and {removes}: os.remove('near/sub/b.h')\n"
    dxc = stand_in(tmp_path / "tools", "dxc", f"MARKS = '#line 1 \"far/sub/b.h\"'\n{removal}{COMPILES}")
    source = saved(tmp_path, "src/a.hlsl", '#include "sub/b.h"\n' + SHADER)
    compile_hlsl(job_for(dxc, source._replace(include_dirs=("near", "far"))))
    assert sum("-Fo" in call for call in logged_calls(dxc)) == runs
