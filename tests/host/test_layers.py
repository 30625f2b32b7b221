"""What built-in plugins need is what is public. import-linter holds the layers themselves (see pyproject.toml)."""

import ast
import graphlib
import importlib

import grimp

from support.tools import ROOT

PLUGINS = sorted(path.name for path in (ROOT / "plugins").glob("shaderpipe_*"))


FACADES = [
    importlib.import_module(name) for name in ("shaderpipe", "shaderpipe.hooks", "shaderpipe.ir", "structurizer")
]
# SPIR-V's enumerations and grammar, which are generated, and public as a whole.
GRAMMAR = ("shaderpipe.ir.spv", "shaderpipe.ir.grammar_tables")


def is_public(module, name):
    """Compiled code takes a public name from the module that defines it, where mypyc can bind it."""
    imported = importlib.import_module(module)
    if module in GRAMMAR or f"{module}.{name}" in GRAMMAR:
        return True
    if hasattr(imported, "__path__") and importlib.util.find_spec(f"{module}.{name}"):
        return hasattr(importlib.import_module(f"{module}.{name}"), "__all__")
    exporters = [each for each in (imported, *FACADES) if name in getattr(each, "__all__", ())]
    return any(getattr(each, name) == getattr(imported, name) for each in exporters)


def test_plugins_import_only_public_names():
    private = set()
    for path in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ("shaderpipe", "structurizer"):
                private |= {
                    f"{node.module}.{each.name}" for each in node.names if not is_public(node.module, each.name)
                }
    assert sorted(private) == []


def test_no_module_is_in_an_import_circle():
    """Imports inside functions, and those for types alone, count too."""
    graph = grimp.build_graph("shaderpipe", "structurizer", *PLUGINS, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("shaderpipe.ir.core") < order.index("shaderpipe_dxil.reader")
