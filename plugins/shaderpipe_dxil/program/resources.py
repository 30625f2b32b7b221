"""The classes and shapes of resources, as DXIL numbers them, and their records in `dx.resources`."""

from __future__ import annotations

from typing import Final

from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.metadata import Tags, named_node

# Register classes
SRV: Final = 0
UAV: Final = 1
CBV: Final = 2
SAMPLER_CLASS: Final = 3

# Shapes
TEXTURE_1D: Final = 1
TEXTURE_2D: Final = 2
TEXTURE_2D_MS: Final = 3
TEXTURE_3D: Final = 4
TEXTURE_CUBE: Final = 5
TEXTURE_1D_ARRAY: Final = 6
TEXTURE_2D_ARRAY: Final = 7
TEXTURE_2D_MS_ARRAY: Final = 8
TEXTURE_CUBE_ARRAY: Final = 9
TYPED_BUFFER: Final = 10
RAW_BUFFER: Final = 11
STRUCTURED_BUFFER: Final = 12
CONSTANT_BUFFER: Final = 13
SAMPLER: Final = 14
TEXTURE_BUFFER: Final = 15
ACCELERATION_STRUCTURE: Final = 16


def resource_records(module: llvm.Module, register_class: int) -> list[llvm.Node]:
    """Each starts with its ID, symbol, name, space, first register and count."""
    return named_node(module, "dx.resources").node(0).node(register_class).nodes()


def declared_shape(register_class: int, node: llvm.Node) -> int:
    return CONSTANT_BUFFER if register_class == CBV else SAMPLER if register_class == SAMPLER_CLASS else node.integer(6)


def view_tags(register_class: int, node: llvm.Node) -> Tags:
    """Of an SRV or a UAV: 0 is an image's component type, and 1 a structured buffer's stride."""
    return Tags(node.node(10 if register_class == UAV else 8))


def declared_type(node: llvm.Node) -> llvm.Type:
    """The HLSL type of one resource of a range."""
    symbol = node.at(1)
    type = symbol.type.element if isinstance(symbol, llvm.Value) else llvm.VOID
    while type.kind == llvm.ARRAY:
        type = type.element
    return type
