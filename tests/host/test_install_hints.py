import importlib.metadata
import re
import shlex
import sys

from shaderpipe.extras import install_hint
from support.tools import ROOT


def installed_with(monkeypatch, tmp_path, *requirements):
    (tmp_path / "METADATA").write_text("Name: shaderpipe\n" + "".join(f"Requires-Dist: {r}\n" for r in requirements))
    monkeypatch.setattr(
        importlib.metadata, "distributions", lambda name: [importlib.metadata.Distribution.at(tmp_path)]
    )


def test_the_hint_installs_the_libraries_for_this_python(monkeypatch, tmp_path):
    extras = {"wgpu<0.34,>=0.33": "validate", "shaderpipe[validate]": "kernels", "tree": "kernels", "other": "dask"}
    installed_with(monkeypatch, tmp_path, "pluggy", *(f'{name}; extra == "{extra}"' for name, extra in extras.items()))
    command = shlex.split(install_hint("kernels").removeprefix("Run: ").replace("\\", "\\\\"))
    assert command == [sys.executable, "-m", "pip", "install", "tree", "wgpu<0.34,>=0.33"]


def test_a_source_tree_is_told_to_install_itself(monkeypatch, tmp_path):
    installed_with(monkeypatch, tmp_path)
    assert install_hint("dask").endswith('pip install ".[dask]"')


def test_nothing_says_to_install_shaderpipe_from_an_index():
    files = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("shaderpipe/**/*.py"),
        *ROOT.glob("plugins/**/*.py"),
    ]
    assert [path for path in files if re.search(r"pip install \W?shaderpipe", path.read_text("utf-8"))] == []
