"""What the reference is given and what it gives back, in Direct3D's terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from shaderpipe.device import Resource
from shaderpipe.errors import NotCheckedError
from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference.expected import Expected


class UnsupportedError(NotCheckedError):
    """The shader does something that the reference cannot run, whatever the inputs."""


class UnusableInputsError(NotCheckedError):
    """These inputs must not go to a device, or would show nothing there. Others may do."""


class StepLimitError(UnusableInputsError):
    """A loop did not end. `result` tells how far the run got."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class UnboundError(UnusableInputsError):
    """The shader reached, or may reach, a descriptor that it was not given."""


class Register(NamedTuple):
    """One descriptor. Element 2 of an array at t4 is t6. A counter has the number and the space of its UAV."""

    kind: Literal["t", "u", "b", "s", "counter", "heap", "heap_counter", "sampler_heap"]
    number: int
    space: int = 0
    # For a heap that holds one descriptor of each kind at an index: a `Buffer.kind`, "image" or "storage_image".
    # The register with the view is looked up first, and then the one without.
    view: str = ""


# Raw, structured and constant buffers and counters are read as bytes, and typed buffers by `Buffer.format`.
Resources = Mapping[Register, Resource]
# In upper case, with its index: ("TEXCOORD", 1), ("SV_TARGET", 0). Each row of an array or a matrix has its own.
Semantic = tuple[str, int]
# An array of 32-bit words for each, [vertex, component], with one to four components. Component 0 is the element's
# first, wherever it is packed. 16-bit types are widened. What is missing reads as undefined.
Varyings = Mapping[Semantic, Any]


class Dispatch(NamedTuple):
    """For a compute, mesh or amplification shader."""

    groups: tuple[int, int, int] = (1, 1, 1)
    # What a mesh shader gets from the amplification shader.
    payload: bytes = b""


class Vertices(NamedTuple):
    """For a vertex shader. Outputs are [instance * total + vertex, component]."""

    total: int
    inputs: Varyings
    instances: int = 1
    first_vertex: int = 0
    first_instance: int = 0


class Triangle(NamedTuple):
    """For a pixel shader, at one sample a pixel. Outputs are [y * width + x, component].

    A pixel that is discarded or not covered keeps 0 in every output, and `clear_depth` in its depth.
    """

    size: tuple[int, int]
    # Three of (x, y, z, w), in clip space. As in `device.Draw`, y = -w is the first row. The first one provokes.
    corners: Any
    inputs: Varyings
    front_facing: bool = True
    clear_depth: float = 1.0


class Primitives(NamedTuple):
    """For a geometry, hull or domain shader: `total` primitives or patches, whose vertices lie in a row in `inputs`.

    A hull shader's outputs are [patch * points + point, component], and its `constants` [patch, component].
    A domain shader runs at each of `locations` in each patch: [patch * len(locations) + location, component].
    A geometry shader's are [(primitive * instances + instance) * maxvertexcount + vertex, component].
    """

    total: int
    inputs: Varyings
    # Of a domain shader: [patch, component], and (u, v, w) for each point.
    constants: Varyings | None = None
    locations: Any = ()


Launch = Dispatch | Vertices | Triangle | Primitives


class Freedom(NamedTuple):
    """What the device is like, and what it is free to do."""

    # 0 if unknown: the results of wave operations are then undefined.
    wave_size: int = 0
    # `numerics = "exact"`: NaNs, infinities and conversions out of range must be Direct3D's.
    exact: bool = False
    # Whether a read outside a buffer or a texture gives zeros. If not, it is undefined.
    robust: bool = True
    # Whether DXC may have used lifetime markers, as it does from shader model 6.6. They move the work of a waterfall
    # loop behind it, so it is open whether the lanes run what follows together.
    lifetime_markers: bool = True
    # Whether a loop ends once only helpers are left in it, as on llvmpipe.
    drops_helpers: bool = False
    # Instructions, each counted once for all the lanes that run it together.
    steps: int = 2_000_000


# A branch and the number of one of its targets, or a comparison and its answer.
Way = tuple[llvm.Instruction, int]


@dataclass
class Result:
    # Each UAV and counter that the shader wrote to, whole. The others must be as they were.
    resources: dict[Register, Expected] = field(default_factory=dict)
    # With the element's own number of components. Every kind of depth is ("SV_DEPTH", 0).
    # A mesh shader's are [group * most vertices + vertex, component].
    outputs: dict[Semantic, Expected] = field(default_factory=dict)
    # A hull shader's patch constants, or what a mesh shader gives each primitive.
    constants: dict[Semantic, Expected] = field(default_factory=dict)
    # By stage. Pixel: "kept", 1 or 0 for each pixel. Geometry: "counts" of vertices for each invocation, and for each
    # vertex its "streams" and whether it "starts" a strip. Mesh: "counts" [group, 2] and "indices" [primitive, corner].
    # Amplification: "groups" [group, 3] and "payload" [group, word].
    facts: dict[str, Expected] = field(default_factory=dict)
    # The blocks that some lane is sure to have run, as (function, index), out of `Reference.blocks`.
    reached: set[tuple[str, int]] = field(default_factory=set)
    # For each batch of lanes: their invocations, and which of them are sure to have gone each way.
    ways: list[tuple[Any, dict[Way, Any]]] = field(default_factory=list)
    # Those of the run before, which found a race and so was done again.
    earlier_ways: list[tuple[Any, dict[Way, Any]]] = field(default_factory=list)
    # The numbers that each comparison and switch first met in one lane, and whether each is one for all lanes.
    operands: dict[llvm.Instruction, list[tuple[Any, bool]]] = field(default_factory=dict)
    # Why words are undefined: "a race on u0".
    reasons: list[str] = field(default_factory=list)
    # What the shader did that may fault a real device: "an index outside a groupshared array".
    hazards: list[str] = field(default_factory=list)
    # The first race in each memory, by register or name: a byte offset, an invocation, and another (-1 if not known).
    races: dict[Register | str, tuple[int, int, int]] = field(default_factory=dict)
    steps: int = 0
    # The blocks that ran, each time that they did.
    jumps: int = 0
    # The instructions that `Expected.sites` counts in.
    sites: list[llvm.Instruction] = field(default_factory=list)
