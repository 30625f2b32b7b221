"""What the passes make must suit the passes that come after them."""

import shaderpipe
from opt.test_shaders import FOLDER, PLAIN
from shaderpipe.config import Config
from shaderpipe.job import Source
from shaderpipe_validate.command import validate_target
from support.tools import disassemble


def assert_passes(name, target, folder, settings=None, **options):
    settings = {"pipeline.verify": True, "validate.failures": str(folder), **(settings or {})}
    source = Source.from_file(str(FOLDER / f"targets.{name}.dxil"))
    report = validate_target(source, Config.load(settings=settings, **options), target)
    assert report.result == "passed", report.text()


def test_a_whole_matrix_is_read_from_rows_of_words(tmp_path):
    assert b"float4x4(" in shaderpipe.compile(FOLDER / "targets.products.dxil", target="msl").data
    assert_passes("products", "msl", tmp_path)


def test_a_whole_matrix_is_read_from_words_of_push_constants(tmp_path):
    options = {
        "passes": [*PLAIN[:-1], "rebuild-matrices", "bind", "emit"],
        "settings": {"bindings.push-constants": "Constants"},
    }
    assert "OpCompositeConstruct %mat4v4float" in disassemble(
        shaderpipe.compile(FOLDER / "targets.products.dxil", **options).data
    )
    assert_passes("products", "spirv", tmp_path, **options)


def test_wgsl_still_knows_that_all_threads_reach_a_barrier():
    text = shaderpipe.compile(FOLDER / "targets.steered.dxil", target="wgsl").data
    assert b"vec3u" in text
    assert b"waiting" not in text


def test_msl_still_knows_that_all_threads_reach_a_fence(tmp_path):
    assert_passes("fenced", "msl", tmp_path)
