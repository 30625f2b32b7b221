"""A plugin file imports its siblings."""

import sys

import pytest

import shaderpipe
from support.tools import FIXTURES

SEARCH = FIXTURES / "build/search.dxil"
PLUGIN = """
from shaderpipe.hooks import Target, hookimpl
{imports}

@hookimpl
def shaderpipe_targets():
    return [Target("word", "", ".word", {write})]
"""


def word_from(folder, imports, write, **files):
    files |= {"plugin": PLUGIN.format(imports=imports, write=write)}
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (folder / "c.toml").write_text("plugins = ['plugin.py']")
    return shaderpipe.compile(SEARCH, target="word", config=folder / "c.toml")


@pytest.mark.parametrize(
    ("imports", "write"),
    [
        ("import helper", "helper.write"),
        ("from helper import write", "write"),
        ("from . import helper", "helper.write"),
        ("from .helper import write", "write"),
        ("", "'helper:write'"),
        ("import importlib", "importlib.import_module('.helper', __package__).write"),
    ],
)
def test_each_way_to_name_a_sibling_works_and_is_a_dependency(tmp_path, imports, write):
    helper = "def write(job):\n    import parts.deep\n    return parts.deep.WORD"
    before = list(sys.path)
    result = word_from(tmp_path, imports, write, helper=helper, parts__deep="WORD = b'deep'", unused="")
    assert result.data == b"deep"
    names = ["c.toml", "plugin.py", "helper.py", "parts/deep.py"]
    assert result.dependencies[1:] == tuple(str(tmp_path / name) for name in names)
    assert sys.path == before


def test_two_folders_may_each_have_a_helper(tmp_path):
    for word in ("one", "two"):
        result = word_from(tmp_path / word, "import helper", "lambda job: helper.WORD", helper=f"WORD = b'{word}'")
        assert result.data == word.encode()


def test_a_sibling_hides_no_library(tmp_path):
    write = "lambda job: (json.dumps(1) + pluggy.__name__).encode()"
    assert word_from(tmp_path, "import json, pluggy", write, json="1 / 0", pluggy="1 / 0").data == b"1pluggy"


def test_a_broken_sibling_is_named(tmp_path):
    with pytest.raises(shaderpipe.UsageError, match=r"could not be loaded: SyntaxError.*helper\.py, line 1"):
        word_from(tmp_path, "import helper", "None", helper="def")
