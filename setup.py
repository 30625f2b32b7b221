"""Compiles the hot modules with mypyc where a C compiler works, and installs pure Python elsewhere.

SHADERPIPE_BUILD=pure skips the compiler; SHADERPIPE_BUILD=compiled makes its failure an error.
"""

import ast
import os
import re
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from setuptools import Distribution, Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

COMPILED_FOLDERS = [
    *(f"shaderpipe/{name}" for name in ("ir", "analysis", "interface", "spirv")),
    "structurizer",
    *(f"plugins/shaderpipe_{name}" for name in ("dxil", "bind", "spirv", "flow", "opt", "targets", "wgsl")),
]
# Of shaderpipe_cross, only those that visit every instruction or name.
COMPILED_FILES = [
    *(f"plugins/shaderpipe_cross/{name}.py" for name in ("support", "names", "variables", "pinning", "signs")),
    *(f"plugins/shaderpipe_cross/glsl/{name}.py" for name in ("built_ins", "indices", "expansions", "precision")),
    *(f"plugins/shaderpipe_cross/msl/{name}.py" for name in ("slots", "floats")),
]
# pluggy and the options checker inspect Python functions and classes; the rest would gain nothing.
INTERPRETED_FILES = {"__init__.py", "plugin.py", "options.py", "spv.py", "grammar_tables.py"}
# A module opts out with this line.
INTERPRETED_MARK = "# mypyc: interpreted"
# Lets mypyc's runtime and our small methods be inlined across files.
WHOLE_PROGRAM = ["-flto=auto", "-fno-semantic-interposition", "-fno-plt"]


def compiled_sources() -> list[str]:
    return COMPILED_FILES + sorted(
        path.as_posix()
        for folder in COMPILED_FOLDERS
        for path in Path(folder).rglob("*.py")
        if path.name not in INTERPRETED_FILES and INTERPRETED_MARK not in path.read_text(encoding="utf-8")
    )


def compiler_works(flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return NULL; }\n")
        probe = Extension("probe", [str(source)], extra_compile_args=flags, extra_link_args=flags)
        command = build_ext(Distribution({"ext_modules": [probe]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except Exception as error:
            print(f"shaderpipe: no C compiler works with the flags {flags}: {error}", file=sys.stderr)
            return False
    return True


def docstrings(module: str) -> dict[str, str]:
    """Of a module's classes, functions and methods, by the names that mypyc's C gives them. The module's is at ""."""
    source = Path(module.replace(".", "/") + ".py")
    tree = ast.parse((source if source.exists() else "plugins" / source).read_bytes())
    found = {"": ast.get_docstring(tree) or ""}
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found[node.name] = ast.get_docstring(node) or ""
            methods = [child for child in node.body if isinstance(child, ast.FunctionDef)]
            found |= {f"{node.name}.{method.name}": ast.get_docstring(method) or "" for method in methods}
    return found


def add_docstrings(source: Path) -> None:
    """mypyc writes only a signature where a docstring belongs, and has no option for more. C joins adjacent strings."""
    from mypyc.codegen.cstring import c_string_initializer

    text = source.read_text(encoding="utf-8")
    module = re.search(r'"([\w.]+)",\s*(NULL), /\* docstring', text)
    if module is None or not source.name.startswith("__native_"):
        return
    known = docstrings(module[1])

    def literal(name: str) -> str:
        return c_string_initializer(known.get(name, "").encode())

    def add(table: re.Match[str]) -> str:
        """To a module's functions, or to a class and its methods."""
        owner = re.search(r'\.tp_name = "(\w+)"', table[0])
        scope = f"{owner[1]}." if owner and not table[1].endswith("module") else ""
        signature = r'(?<=PyDoc_STR\()"(\w+)\(.*--\\n\\n"'
        return re.sub(signature, lambda found: found[0] + literal(scope + found[1]), table[0])

    text = text[: module.start(2)] + literal("") + text[module.end(2) :]
    known |= {f"{name}.{name}": docstring for name, docstring in known.items()}
    text = re.sub(r"(?s)static PyMethodDef (\w+)_methods\[\].*?(?=static PyMethodDef|\Z)", add, text)
    source.write_text(text, encoding="utf-8")


def extensions() -> list[Any]:
    wanted = os.environ.get("SHADERPIPE_BUILD", "")
    builds_code = {"bdist_wheel", "build", "build_ext", "install"}.intersection(sys.argv)
    if wanted == "pure" or not builds_code or sys.implementation.name != "cpython":
        return []
    whole_program = sys.platform == "linux" and compiler_works(WHOLE_PROGRAM)
    if not whole_program and wanted != "compiled" and not compiler_works([]):
        print("shaderpipe: installing pure Python", file=sys.stderr)
        return []
    from mypyc.build import mypycify

    # Optional libraries are absent while building; the lint step checks types against them.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    os.environ["MYPYPATH"] = "plugins"
    level = os.environ.get("SHADERPIPE_OPTIMIZE", "3")
    found = mypycify(
        [*flags, *compiled_sources()], opt_level=level, debug_level="0", multi_file=True, group_name="shaderpipe"
    )
    for extension in found:
        for source in extension.sources:
            add_docstrings(Path(source))
    if whole_program:
        shared = max(found, key=lambda extension: len(list(extension.sources)))
        shared.extra_compile_args = [*shared.extra_compile_args, *WHOLE_PROGRAM]
        shared.extra_link_args = [*shared.extra_link_args, *WHOLE_PROGRAM, f"-O{level}"]
    return found


class ParallelBuild(build_ext):
    """Compiles the C files of one extension on every core: mypyc puts nearly all the code in one."""

    def build_extensions(self) -> None:
        # An earlier build's extension would hide the source of a module that is no longer compiled.
        for stale in list(Path(self.build_lib).rglob("*" + sysconfig.get_config_var("EXT_SUFFIX"))):
            stale.unlink()
        compile_all = self.compiler.compile

        def compile_each(sources: list[str], *arguments: Any, **keywords: Any) -> list[str]:
            largest_first = sorted(sources, key=os.path.getsize, reverse=True)
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                built = pool.map(lambda source: compile_all([source], *arguments, **keywords), largest_first)
                return [path for paths in built for path in paths]

        if self.compiler.compiler_type != "msvc":  # its compiler object is not safe across threads
            self.compiler.compile = compile_each
        super().build_extensions()


plugins = find_packages("plugins")
setup(
    packages=[*find_packages(include=["shaderpipe", "shaderpipe.*", "structurizer"]), *plugins, "shaderpipe.presets"],
    package_dir={
        "shaderpipe": "shaderpipe",
        "structurizer": "structurizer",
        "shaderpipe.presets": "configs",
        **{name: f"plugins/{name}" for name in plugins if "." not in name},
    },
    ext_modules=extensions(),
    cmdclass={"build_ext": ParallelBuild},
)
