"""`[dxc] library` with DXC's own library, which $DXC_LIBRARY names."""

import json
import os
from pathlib import Path

import pytest

from shaderpipe.config import Config
from shaderpipe.errors import InputError
from shaderpipe.job import Source
from shaderpipe.pipeline import Pipeline
from support.device import U, as_uints, run_compute
from support.systems import only_on_windows
from support.tools import assert_valid
from support.toy_project import Project

pytestmark = [
    pytest.mark.slow,
    pytest.mark.real_dxc,
    pytest.mark.skipif("DXC_LIBRARY" not in os.environ, reason="set DXC_LIBRARY to DXC's library"),
]
BODY = "RWStructuredBuffer<uint> o;\r\n[numthreads(1, 1, 1)] void main() { o[0] = N; }\r\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "my gam\u00e9 \u5f71")
    monkeypatch.chdir(project.root)
    return project


def translated(source, settings=None):
    config = Config.load(settings={"dxc.library": os.environ["DXC_LIBRARY"], **(settings or {})})
    return Pipeline(config).run(source._replace(profile="cs_6_0"))


def stored_by(spirv):
    assert_valid(spirv)
    return as_uints(run_compute(spirv, {U: bytes(4)})[U])[0]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        pytest.param({"dxc.route": "spirv"}, marks=pytest.mark.dxc_spirv),
        {"bindings.keep-unused": True},
        {"pass.emit.debug": "lines"},
    ],
)
def test_files_as_editors_save_them(project, settings):
    project.write("inc/caf\u00e9.h", '#include "../empty.h"\r\n#define N 12345\r\n'.encode("utf-16"))
    project.write("empty.h", "")
    text = '#include "caf\u00e9.h"\n' + BODY
    project.write("a.hlsl", text.encode("utf-8-sig"))
    for source in (Source.from_file("a.hlsl"), Source(text.encode())):
        job = translated(source._replace(include_dirs=("inc",)), settings)
        assert stored_by(job.spirv) == 12345
        assert (job.dependencies, job.warnings) == ([os.path.normpath("inc/caf\u00e9.h"), "empty.h"], [])


@pytest.mark.parametrize("spell", [str, os.path.normpath, os.path.abspath, "./{}".format])
def test_messages_have_their_places_however_the_source_is_named(project, spell):
    name = spell("src/a.hlsl")
    project.write("src/a.hlsl", '#include "sub/b.h"\r\n#warning odd\r\n' + BODY)
    project.write("src/sub/b.h", "#define N 1")
    assert translated(Source.from_file(name)).warnings[0].startswith(f"{name}:2:2: warning: odd")
    include = project.write("src/sub/b.h", "\r\n#error wrong")
    with pytest.raises(InputError, match="wrong") as caught:
        translated(Source.from_file(name))
    assert (include.samefile(caught.value.file), caught.value.line) == (True, 2)


def test_debug_information_names_files_from_the_sources_folder(project):
    project.write("src/sub/b.h", "uint n(uint x) { return x * 3; }\r\n#define N n(o[0])")
    source = project.write("src/a.hlsl", '#include "sub/b.h"\r\n' + BODY)
    names = [str(source), "src/a.hlsl"]
    whole, relative = (translated(Source.from_file(name), {"pass.emit.debug": "lines"}).spirv for name in names)
    assert whole == relative
    assert b"\0sub/b.h\0" in whole and b"src" not in whole


def build(project):
    settings = f"dxc.library={os.environ['DXC_LIBRARY']}"
    rows = json.loads(project.run("build", "-o", "out", "-j2", "--set", settings, "--report", "-").stdout)["shaders"]
    return [row["status"] for row in rows], [stored_by(Path(row["outputs"][0]).read_bytes()) for row in rows]


def test_a_build_of_permutations_follows_its_includes(project):
    project.write("shaderpipe.toml", "[[shader]]\nfiles = 'src/*.hlsl'\nprofile = 'cs_6_0'\nmatrix.M = [1, 2, 3]")
    project.write("src/a.hlsl", '#include "../inc/b.h"\n' + BODY)
    project.write("inc/b.h", "#if M < 3\n#define N 5\n#else\n#define N 6\n#endif")
    assert build(project)[1] == [5, 5, 6]
    assert build(project) == (["cached"] * 3, [5, 5, 6])
    project.write("inc/b.h", "#define N M")
    assert build(project)[1] == [1, 2, 3]


@only_on_windows
def test_an_include_in_another_case_and_with_backslashes_is_followed(project):
    project.write("shaderpipe.toml", "[[shader]]\nfiles = 'src/*.hlsl'\nprofile = 'cs_6_0'")
    project.write("src/a.hlsl", '#include "..\\INC\\B.H"\n' + BODY)
    for number, status in ((1, "translated"), (2, "translated"), (1, "cached")):
        project.write("inc/b.h", f"#define N {number}")
        assert build(project) == ([status], [number])
