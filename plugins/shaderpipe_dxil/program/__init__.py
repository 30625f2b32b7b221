"""The parsed model of a DXIL program. It is the one package that other plugins may import.

`llvm` is the model of a module. `metadata`, `opcodes` and `resources` read what DXIL adds to it. Each name is imported
on first use, since a cached build needs none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shaderpipe_dxil.llvm import model as llvm
    from shaderpipe_dxil.program import metadata, opcodes, resources
    from shaderpipe_dxil.program.annotations import Annotations, Field, StructLayout, struct_name
    from shaderpipe_dxil.program.container import Container
    from shaderpipe_dxil.program.dxc import compile_hlsl, compile_to_spirv
    from shaderpipe_dxil.program.dxc_inputs import note_arguments
    from shaderpipe_dxil.program.loading import Program, load_program, recognise
    from shaderpipe_dxil.program.metadata import Element, Shader, read_shaders
    from shaderpipe_dxil.program.refusals import malformed, unsupported

__all__ = [
    "Annotations", "Container", "Element", "Field", "Program", "Shader", "StructLayout", "compile_hlsl",
    "compile_to_spirv", "llvm", "load_program", "malformed", "metadata", "note_arguments", "opcodes", "read_shaders",
    "recognise", "resources", "struct_name", "unsupported",
]  # fmt: skip

_HOMES = {
    "annotations": ("Annotations", "Field", "StructLayout", "struct_name"),
    "container": ("Container",),
    "dxc": ("compile_hlsl", "compile_to_spirv"),
    "dxc_inputs": ("note_arguments",),
    "loading": ("Program", "load_program", "recognise"),
    "metadata": ("Element", "Shader", "read_shaders"),
    "refusals": ("malformed", "unsupported"),
}

if not TYPE_CHECKING:  # so that a misspelt name is still a type error

    def __getattr__(name: str) -> object:
        if name == "llvm":
            return import_module("shaderpipe_dxil.llvm.model")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        if name in __all__:
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
