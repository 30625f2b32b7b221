"""Entry points and their signatures, out of DXIL's metadata."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.program.refusals import malformed, unsupported

# By DXIL's shader kind.
_STAGES: Final = [
    "pixel", "vertex", "geometry", "hull", "domain", "compute", "library", "ray-generation", "intersection", "any-hit",
    "closest-hit", "miss", "callable", "mesh", "amplification", "node",
]  # fmt: skip
_PROFILES: Final = {"ps": 0, "vs": 1, "gs": 2, "hs": 3, "ds": 4, "cs": 5, "lib": 6, "ms": 13, "as": 14}
# By DXIL's component type. Normalized types are floats to the shader, and packed ones are words.
_SCALARS: Final = [
    "", "bool", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64", "f16", "f16", "f32", "f32", "f64", "f64",
    "u32", "u32",
]  # fmt: skip
# By DXIL's semantic kind.
SYSTEM_VALUES: Final = [
    "", "VertexID", "InstanceID", "Position", "RenderTargetArrayIndex", "ViewportArrayIndex", "ClipDistance",
    "CullDistance", "OutputControlPointID", "DomainLocation", "PrimitiveID", "GSInstanceID", "SampleIndex",
    "IsFrontFace", "Coverage", "InnerCoverage", "Target", "Depth", "DepthLessEqual", "DepthGreaterEqual", "StencilRef",
    "DispatchThreadID", "GroupID", "GroupIndex", "GroupThreadID", "TessFactor", "InsideTessFactor", "ViewID",
    "Barycentrics", "ShadingRate", "CullPrimitive", "StartVertexLocation", "StartInstanceLocation",
]  # fmt: skip
_INTERPOLATIONS: Final = [
    "", "flat", "linear", "centroid", "noperspective", "noperspective-centroid", "sample", "noperspective-sample",
]  # fmt: skip
_MAX_ROWS: Final = 32

# Tags of an entry point's properties.
FLAGS_TAG: Final = 0
GROUP_SIZE_TAG: Final = 4
KIND_TAG: Final = 8
WAVE_SIZE_TAG: Final = 11
WAVE_RANGE_TAG: Final = 23

# Attached to an access from DXBC with a computed address, whose type says nothing of the member that it reaches. In a
# constant buffer it has an operand: a row of the array that is indexed.
UNTYPED: Final = "dx.untyped"

# Shader.flags
EARLY_DEPTH_STENCIL: Final = 1 << 3
NATIVE_16_BIT: Final = 1 << 23


class Tags:
    """A metadata list that alternates tags and values."""

    def __init__(self, node: llvm.Node) -> None:
        self.list = node
        self.places = {node.integer(at): at + 1 for at in range(0, len(node.operands), 2)}

    def has(self, tag: int) -> bool:
        return tag in self.places

    def integer(self, tag: int, default: int = 0) -> int:
        place = self.places.get(tag, 0)
        return self.list.integer(place) if place else default

    def string(self, tag: int) -> str:
        return self.list.string(self.places[tag]) if tag in self.places else ""

    def node(self, tag: int) -> llvm.Node:
        """Empty if the tag is absent."""
        return self.list.node(self.places[tag]) if tag in self.places else llvm.Node()


def _named(names: list[str], number: int, what: str) -> str:
    if number >= len(names):
        raise unsupported(f"{what} {number}")
    return names[number]


def normalization(component_type: int) -> str:
    """As `reflection.Resource.normalized` spells it."""
    return ("snorm" if component_type % 2 else "unorm") if 11 <= component_type <= 16 else ""


def scalar_name(component_type: int) -> str:
    """As `reflection.Member.scalar` spells it."""
    return _named(_SCALARS, component_type, "the component type")


def source_name(symbol: str) -> str:
    """A symbol less its C++ mangling, and less what a SPIR-V string cannot hold."""
    if symbol.startswith("\x01?"):
        name, _, rest = symbol[2:].partition("@")
        # DXC names the pieces of a split variable by suffixes after the mangling.
        symbol = name + "".join(["_" + piece for piece in rest.split(".")[1:] if piece.isdigit()])
    symbol = symbol.replace("\0", "")
    return symbol if symbol.isascii() else symbol.encode("utf-8", "replace").decode()


class Element:
    """One entry of a signature: `rows` registers of `columns` components."""

    def __init__(self, node: llvm.Node) -> None:
        self.id = node.integer(0)
        self.semantic = source_name(node.string(1))
        self.scalar = scalar_name(node.integer(2))
        # The semantic less its "SV_", or "" for the user's own.
        self.system_value = _named(SYSTEM_VALUES, node.integer(3), "the system value")
        self.semantic_index = node.node(4).integer(0)
        self.interpolation = _named(_INTERPOLATIONS, node.integer(5), "the interpolation mode")
        self.rows = node.integer(6)
        self.columns = node.integer(7)
        # -1 if it has no register.
        self.start_row = node.integer(8) if node.integer(8) < 1 << 31 else -1
        self.start_column = node.integer(9) if self.start_row >= 0 else 0
        self.stream = Tags(node.node(10)).integer(0)
        fits = self.start_row + self.rows <= _MAX_ROWS and self.start_column + self.columns <= 4
        if not (self.scalar and self.rows and self.columns and fits and self.stream < 4):
            raise malformed(f"the signature element {self.semantic} has no type, or lies outside the registers")

    @property
    def name(self) -> str:
        return f"{self.semantic}{self.semantic_index or ''}"


class Shader:
    """An entry point."""

    def __init__(self, node: llvm.Node, profile: llvm.Node, library_flags: int) -> None:
        function = node.at(0)
        if not isinstance(function, llvm.Function) or not function.blocks:
            raise malformed("an entry point has no function")
        self.function = function
        self.name = source_name(node.string(1))
        self.properties = Tags(node.node(4))
        self.in_library = profile.string(0) == "lib"
        kind = self.properties.integer(KIND_TAG, _PROFILES[profile.string(0)])
        # As `Reflection.stage` spells it.
        self.stage = _named(_STAGES, kind, "the shader kind")
        self.minor_version = profile.integer(2)
        self.flags = self.properties.integer(FLAGS_TAG) | library_flags
        self.signatures = node.node(2)
        self.attributes = function.attributes

    def elements(self, which: int) -> list[Element]:
        """A signature: 0 the inputs, 1 the outputs, 2 the patch constants or a mesh's primitives."""
        return [Element(node) for node in self.signatures.node(which).nodes()]


def named_node(module: llvm.Module, name: str) -> llvm.Node:
    """Empty if it is absent."""
    return module.metadata.get(name) or llvm.Node()


def read_shaders(module: llvm.Module) -> list[Shader]:
    if "dx.shaderModel" not in module.metadata or "dx.entryPoints" not in module.metadata:
        raise InputError("the module is LLVM but not DXIL: it names no shader", hint="Compile the shader with DXC.")
    profile = named_node(module, "dx.shaderModel").node(0)
    if profile.string(0) not in _PROFILES or profile.integer(1) != 6:
        raise unsupported(f"the profile {profile.string(0)}_{profile.integer(1)}_{profile.integer(2)}")
    nodes = named_node(module, "dx.entryPoints").nodes()
    flags = 0
    if profile.string(0) == "lib":
        # The entry with no function describes the library itself.
        for node in nodes:
            if node.at(0) is None:
                flags |= Tags(node.node(4)).integer(FLAGS_TAG)
        nodes = [node for node in nodes if node.at(0) is not None]
    return [Shader(node, profile, flags) for node in nodes]
