"""Compiles the hot modules with mypyc where a C compiler works, and installs pure Python elsewhere.

SHADERPIPE_BUILD=pure skips the compiler; SHADERPIPE_BUILD=compiled makes its failure an error.
"""

import ast
import functools
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from setuptools import Distribution, Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

COMPILED_FOLDERS = [
    *(f"shaderpipe/{name}" for name in ("ir", "analysis", "interface", "spirv")),
    "structurizer",
    *(f"plugins/shaderpipe_{name}" for name in ("dxil", "bind", "spirv", "flow")),
]
# pluggy and the options checker inspect Python functions and classes; the rest would gain nothing.
INTERPRETED_FILES = {"__init__.py", "plugin.py", "options.py", "spv.py", "grammar_tables.py"}
# A module opts out with this line.
INTERPRETED_MARK = "# mypyc: interpreted"
# Lets mypyc's runtime and our small methods be inlined across files.
WHOLE_PROGRAM = ["-flto=auto", "-fno-semantic-interposition", "-fno-plt"]


def compiled_sources() -> list[str]:
    return sorted(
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


@functools.cache
def docstrings() -> dict[str, str]:
    """Of the compiled modules, and their classes, functions and methods, by full name."""
    found = {}
    for source in compiled_sources():
        module = source.removeprefix("plugins/").removesuffix(".py").replace("/", ".")
        pending: list[tuple[str, Any]] = [(module, ast.parse(Path(source).read_bytes()))]
        for name, node in pending:
            found[name] = ast.get_docstring(node) or ""
            if not isinstance(node, ast.FunctionDef):
                kinds = ast.ClassDef | ast.FunctionDef
                pending += [(f"{name}.{child.name}", child) for child in node.body if isinstance(child, kinds)]
    return found


def c_docstring(name: str) -> str:
    from mypyc.codegen.cstring import c_string_initializer

    return c_string_initializer(docstrings().get(name, "").encode())


def keep_docstrings() -> None:
    """mypyc writes only a signature where the docstring belongs, and has no option for more."""
    from mypyc.codegen import emitclass, emitmodule

    def documented(signature: Any) -> Any:
        # C joins adjacent strings.
        return lambda item: f"{signature(item).removeprefix('NULL')} {c_docstring(item.fullname)}"

    for module, name in ((emitclass, "class"), (emitclass, "function"), (emitmodule, "function")):
        initializer = f"native_{name}_doc_initializer"
        setattr(module, initializer, documented(getattr(module, initializer)))


def add_module_docstring(source: Path) -> None:
    text = source.read_text(encoding="utf-8")
    pattern = r'("([\w.]+)",\s*)NULL(, /\* docstring \*/)'
    documented = re.sub(pattern, lambda found: found[1] + c_docstring(found[2]) + found[3], text)
    if documented != text:
        source.write_text(documented, encoding="utf-8")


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
    level = os.environ.get("SHADERPIPE_OPTIMIZE", "2")
    keep_docstrings()
    found = mypycify(
        [*flags, *compiled_sources()], opt_level=level, debug_level="0", multi_file=True, group_name="shaderpipe"
    )
    for extension in found:
        for source in extension.sources:
            add_module_docstring(Path(source))
    if whole_program:
        shared = max(found, key=lambda extension: len(list(extension.sources)))
        shared.extra_compile_args = [*shared.extra_compile_args, *WHOLE_PROGRAM]
        shared.extra_link_args = [*shared.extra_link_args, *WHOLE_PROGRAM, f"-O{level}"]
    return found


class ParallelBuild(build_ext):
    """Compiles the C files of one extension on every core: mypyc puts nearly all the code in one."""

    def build_extensions(self) -> None:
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
