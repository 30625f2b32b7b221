import json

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
