import json

import pytest

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.options import Origin
from support.tools import FIXTURES

SEARCH = FIXTURES / "build/search.dxil"
HEAD = "import dataclasses\nfrom shaderpipe.hooks import *\n@hookimpl\n"


def with_plugin(project, hook, item):
    project.write("p.py", f"{HEAD}def shaderpipe_{hook}(): return [{item}]")
    project.write("c.toml", "plugins = ['p.py']")
    return lambda *arguments, status=0: project.run(*arguments, "--config", "c.toml", status=status).stderr


def test_a_suffix_of_two_targets_needs_a_choice(project):
    run = with_plugin(project, "targets", "Target('stats', '', '.JSON', lambda job: b'7')")
    assert "'reflection' of plugin 'shaderpipe' and 'stats'" in run("compile", SEARCH, "-o", "a.json", status=2)
    run("compile", SEARCH, "-o", "a.json", "--target", "stats")
    assert (project.root / "a.json").read_text() == "7"
    run = with_plugin(project, "targets", "Target('stats', '', '.json', lambda job: b'7')")
    assert "two targets of" in run("build", SEARCH, "-o", "out", "--target=stats", "--target=reflection", status=2)


def test_the_longest_suffix_wins(project):
    run = with_plugin(project, "targets", "Target('stats', '', '.stats.json', lambda job: b'7')")
    for name in ("a.stats.json", "a.json"):
        run("compile", SEARCH, "-o", name)
    assert (project.root / "a.stats.json").read_text() == "7"
    assert "format_version" in json.loads((project.root / "a.json").read_text())


def test_a_section_cannot_take_the_options_of_a_pass(project):
    run = with_plugin(project, "sections", "Section('emit', '', dataclasses.make_dataclass('Options', []))")
    assert "a section and a pass that are both named 'emit'" in run("compile", SEARCH, "-o", "a.spv", status=2)


OWN_TABLE = "dataclasses.make_dataclass('Options', [('colour', str, 'red')])"


@pytest.mark.parametrize("name", ["dxil", "wgsl", "vectorize", "base-uniform"])
@pytest.mark.parametrize("kind", ["sections", "passes"])
def test_a_plugins_table_keeps_a_name_that_was_free(project, kind, name):
    item = f"Section({name!r}, '', {OWN_TABLE})" if kind == "sections" else f"Pass({name!r}, '', print, {OWN_TABLE})"
    with_plugin(project, kind, item)
    settings = {f"{name}.colour": "blue"}
    assert Config.load(project.root / "c.toml", settings=settings).options(name).colour == "blue"
    for target in ("spirv", "wgsl"):
        with_it = shaderpipe.compile(SEARCH, target=target, config=project.root / "c.toml", settings=settings)
        assert with_it.data == shaderpipe.compile(SEARCH, target=target).data


def test_our_table_keeps_its_values_when_it_gives_way(project):
    with_plugin(project, "sections", f"Section('dxil', '', {OWN_TABLE}), Section('wgsl', '', {OWN_TABLE})")
    project.write("base.toml", "dxil.numerics = 'exact'")
    project.write("c.toml", "extends = 'base.toml'\nplugins = ['p.py']\nshaderpipe-dxil.variable-offsets = true")
    config = Config.load(project.root / "c.toml").with_table({"extends": "webgpu"}, Origin())
    ours = config.built_in_options("dxil")
    assert (ours.numerics, ours.variable_offsets, config.built_in_options("wgsl").varyings) == ("exact", True, "vec4")
    assert config.options("dxil").colour == config.options("wgsl").colour == "red"


def test_any_pass_can_ask_for_lines(project):
    with_plugin(project, "passes", "Pass('place', '', print, wants_lines=lambda options: True)")
    assert not Config.load(project.root / "c.toml").asks_for_lines
    assert Config.load(project.root / "c.toml", passes=["place"]).asks_for_lines
