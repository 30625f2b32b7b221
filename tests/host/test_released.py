"""What worked with release 0.1 (commit 58e88c3) still does.

That release built fixtures/released/manifest.toml, and wrote the reflection, IR text and report in its folder `out`.
"""

import json

import pytest

import shaderpipe
from support.device import as_uints, run_compute, words
from support.lowering import FOLDER
from support.tools import FIXTURES, assert_valid

RELEASED = FIXTURES / "released"
DUMPS = sorted((RELEASED / "out").glob("*.ir"))


def assert_holds(new, old):
    """Keys may have been added, and more that a device must support may be known."""
    if isinstance(old, dict):
        for key, value in old.items():
            if key in ("features", "extensions"):
                assert set(value) <= set(new[key])
            else:
                assert_holds(new[key], value)
    elif isinstance(old, list):
        assert len(new) == len(old)
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def stored(path):
    return json.loads(path.with_suffix(".json").read_text())


def test_a_manifest_and_its_configuration(project):
    report = json.loads(project.run("build", RELEASED / "manifest.toml", "-o", "out", "--report", "-").stdout)
    old = stored(RELEASED / "out/report")
    assert report["version"] == old["version"] and set(old) <= set(report)
    for row, old_row in zip(report["shaders"], old["shaders"], strict=True):
        assert set(old_row) <= set(row) and row["status"] == old_row["status"]
    assert len(DUMPS) == 5
    for dump in DUMPS:
        assert_holds(stored(project.root / "out" / dump.name), stored(dump))
    pushed = (project.root / "out/buffers.pushed.spv").read_bytes()
    assert as_uints(run_compute(pushed, {16: words(0)}, push_constants=words(1, 2, 3, 4, 5))[16]) == [25]


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_ir_text(dump):
    """It was bound when it was read, so the configuration must not move it again."""
    result = shaderpipe.compile(dump, config=RELEASED / "config.toml")
    assert_valid(result.data)
    assert_holds(result.reflection, stored(dump))
    passes = ["phi-to-variable", "lower-switch", "structurize", "absorb-interposers", "emit"]
    settings = {"structurize.algorithm": "intervals", "emit.vulkan": "1.2"}
    assert result.data == shaderpipe.compile(dump, passes=passes, settings=settings).data


def test_a_plugin_keeps_the_names_that_it_took(tmp_path):
    shader, config = FOLDER / "buffers.counters.dxil", RELEASED / "plugin.toml"
    plain = shaderpipe.compile(shader).reflection
    result = shaderpipe.compile(shader, tmp_path / "a.wgsl", config=config)
    assert result.data.decode() == plain["resources"][0]["name"]
    assert (result.reflection["wave_sizes"], result.reflection["resources"]) == ([8], plain["resources"])
    moved = shaderpipe.compile(shader, config=config, settings={"bind.step": 2}).reflection
    assert [(item["set"], item["register"]) for item in moved["resources"]] == [
        (2, item["register"]) for item in plain["resources"]
    ]
