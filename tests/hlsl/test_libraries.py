"""A library is compiled and parsed once, and each of its shaders comes out as it does alone."""

import pytest

from shaderpipe.build.task import Task
from shaderpipe.config import Config
from shaderpipe.job import Job, Source
from shaderpipe.pipeline import Pipeline
from shaderpipe_dxil import reader
from support.stand_in import logged_calls, stand_in
from support.tools import FIXTURES

LIBRARIES = sorted(path for path in FIXTURES.rglob("*.dxil") if b"RDAT" in path.read_bytes())
LIBRARY = FIXTURES / "lowering" / "library.all.dxil"


def translated(source, settings=None):
    return Task(source, Config.load(settings=settings or {}), ("spirv", "reflection"), "out").run()


@pytest.mark.parametrize("path", LIBRARIES, ids=lambda path: path.stem)
def test_each_shader_is_as_it_is_alone(path):
    source = Source.from_file(str(path))
    whole = translated(source)
    for entry in reader.entries(Job(source, Config.load())):
        alone = translated(source._replace(entry=entry))
        assert [one.data for one in whole.products if one.entry == entry] == [one.data for one in alone.products]
        assert bool(alone.errors) == any(f"entry point {entry!r}" in error for error in whole.errors)


@pytest.mark.parametrize("path", LIBRARIES, ids=lambda path: path.stem)
def test_one_parse_serves_each_shader_again_and_again(path):
    job = Job(Source.from_file(str(path)), Config.load())
    pipeline = Pipeline(job.config)
    pipeline.entries(job)
    for product in [one for one in translated(job.source).products if one.target == 0] * 2:
        one = Job(job.source._replace(entry=product.entry, data=job.source.data[:4]), job.config)  # nothing to parse
        one.attachments = dict(job.attachments)
        assert pipeline.run_job(one).spirv == product.data


@pytest.mark.parametrize(
    ("settings", "runs"), [({}, 1), ({"bindings.keep-unused": True}, 2), ({"pass.emit.debug": "lines"}, 2)]
)
def test_dxc_runs_for_the_library_and_not_for_each_shader(tmp_path, settings, runs):
    dxc = stand_in(tmp_path, "dxc", f"import shutil\nshutil.copy({str(LIBRARY)!r}, sys.argv[-1])")
    outcome = translated(Source(b"// library", profile="lib_6_3"), {"dxc.path": dxc, **settings})
    assert not outcome.errors
    assert {product.entry for product in outcome.products} == {"first", "second"}
    assert len(logged_calls(dxc)) == runs
