"""`[spirv-cross] library`: the real one against the program of its release, and its failures through a stand-in."""

import glob
import json
import subprocess

import pytest

import shaderpipe
from support.tools import FIXTURES, run_shaderpipe

PIXEL = FIXTURES / "cross" / "pixel.dxil"
VERTEX = FIXTURES / "cross" / "vertex.dxil"
_OTHERS = ("gl.instanced", "gl.two_samplers", "native.bindless", "native.shadowed", "native.summed", "native.wide")
SOURCES = [PIXEL, VERTEX, *(FIXTURES / "cross" / f"{name}.dxil" for name in _OTHERS)]
# With these settings the targets give every argument that the library has a counterpart for.
CASES = [
    ("glsl", {}),
    ("glsl", {"glsl.es": True}),
    ("glsl", {"glsl.vulkan": False, "glsl.version": 330, "glsl.extensions": ["GL_ARB_arrays_of_arrays"]}),
    ("glsl", {"glsl.vulkan": False, "pipeline.targets": {"glsl": ["glsl-slots"]}}),
    ("msl", {}),
    ("msl", {"msl.platform": "ios", "msl.slots": "register"}),
    ("msl", {"msl.argument-buffers": True}),
    ("msl", {"msl.argument-buffers": True, "msl.version": "1.2"}),
]


@pytest.fixture(scope="module")
def library():
    found = glob.glob("/usr/lib/*/libspirv-cross-c-shared.so.0")
    assert found, "install libspirv-cross-c-shared0, as scripts/test does"
    return found[0]


def outcome(source, target, settings):
    try:
        return shaderpipe.compile(source, target=target, settings=settings).data
    except shaderpipe.InputError as error:
        return str(error)


@pytest.mark.parametrize(("target", "settings"), CASES)
def test_the_library_gives_what_the_program_gives_and_needs_no_program(library, target, settings):
    for source in SOURCES:
        wanted = outcome(source, target, settings | {"spirv-cross.path": "/usr/bin/spirv-cross"})
        alone = {"spirv-cross.library": library, "spirv-cross.path": "absent"}
        assert outcome(source, target, settings | alone) == wanted, source.name


@pytest.mark.parametrize(("target", "settings"), [("hlsl", {}), ("glsl", {"glsl.arguments": ["--flip-vert-y"]})])
def test_what_only_the_program_can_do_goes_to_it(library, target, settings):
    assert outcome(VERTEX, target, settings | {"spirv-cross.library": library}) == outcome(VERTEX, target, settings)
    with pytest.raises(shaderpipe.UsageError, match="spirv-cross is not a program at"):
        outcome(VERTEX, target, settings | {"spirv-cross.library": library, "spirv-cross.path": "absent"})


def faulty(folder, library, statement):
    """The real library, except that it runs `statement` for a module that names `albedo`."""
    (folder / "faulty.c").write_text(f"""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <signal.h>
        #include <string.h>
        #include <unistd.h>
        int spvc_context_parse_spirv(void *context, void *words, size_t count, void *parsed) {{
            if (memmem(words, 4 * count, "albedo", 6)) {statement};
            int (*real)(void *, void *, size_t, void *) = dlsym(RTLD_NEXT, "spvc_context_parse_spirv");
            return real(context, words, count, parsed);
        }}""")
    command = ["clang-16", "-shared", "-fPIC", "faulty.c", "-Wl,--no-as-needed", library, "-o", "faulty.so"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "faulty.so"


@pytest.mark.parametrize(
    ("statement", "said"), [("raise(SIGSEGV)", "crashed: it was ended by signal 11"), ("pause()", "did not finish")]
)
def test_a_crash_or_a_hang_costs_one_shader(tmp_path, library, statement, said):
    settings = f"--set=spirv-cross.library={faulty(tmp_path, library, statement)}", "--set=spirv-cross.time-limit=3"
    options = "--target=glsl", "-j", "1", "--no-cache", "-o", tmp_path / "out"
    result = run_shaderpipe("build", PIXEL, VERTEX, *options, *settings)
    assert result.returncode == 1
    assert f"pixel.dxil: error: SPIRV-Cross's library {said}" in result.stderr
    assert [path.name for path in (tmp_path / "out").glob("*.glsl")] == ["vertex.glsl"]


def test_the_cache_knows_the_library(tmp_path, library):
    def build(statement):
        setting = f"--set=spirv-cross.library={faulty(tmp_path, library, statement)}"
        return run_shaderpipe("build", PIXEL, "--target=msl", "-o", tmp_path, "--cache-dir", tmp_path / "c", setting)

    assert build("").returncode == 0
    assert "crashed" in build("raise(SIGSEGV)").stderr


def test_what_is_not_the_library_is_named(tmp_path):
    (tmp_path / "text.so").write_text("no library")
    other = glob.glob("/usr/lib/*/libm.so.6")[0]
    for path, said in [(tmp_path / "none.so", "is not at"), (tmp_path / "text.so", "cannot use"), (other, "spvc_")]:
        with pytest.raises(shaderpipe.UsageError, match=said):
            outcome(VERTEX, "glsl", {"spirv-cross.library": str(path)})


def test_doctor_says_how_to_set_it(library):
    def finding(*options):
        programs = json.loads(run_shaderpipe("doctor", "--json", *options).stdout)["programs"]
        return next(item for item in programs if item["name"] == "spirv-cross-c-shared")

    assert "Set `library` in [spirv-cross]" in finding()["remedy"]
    assert finding(f"--set=spirv-cross.library={library}")["detail"] == library
