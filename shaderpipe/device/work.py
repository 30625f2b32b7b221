"""What an executor is given, and what it gives back. Everything here can be pickled."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

from shaderpipe.errors import NotCheckedError


class DeviceError(NotCheckedError):
    """The work was not run to its end."""


class UnavailableError(DeviceError):
    """The executor cannot start: its library, its driver or an adapter is missing."""


class RefusedError(DeviceError):
    """This executor, on this adapter, does not take this work. Another might."""


class CrashedError(DeviceError):
    """The driver aborted, or lost the device."""


class TimeLimitError(DeviceError):
    """The work did not end in time, and its process was killed."""


class Buffer(NamedTuple):
    data: bytes
    kind: Literal["storage", "uniform", "storage_texel", "uniform_texel"] = "storage"
    # Of a texel buffer.
    format: str = "r32_uint"


class Image(NamedTuple):
    # Each mip level, with all its layers. Level n measures max(1, size >> n).
    levels: tuple[bytes, ...]
    size: tuple[int, int, int]
    format: str = "r32g32b32a32_sfloat"
    dimension: Literal["1d", "2d", "3d", "cube", "1d_array", "2d_array", "cube_array"] = "2d"
    # Six for each cube.
    layers: int = 1
    # A storage image has one level. Any other is a sampled image; one that is compared needs a depth format.
    storage: bool = False
    # Samples cannot be uploaded: every sample of a multisampled image holds the first texel of `levels[0]`.
    samples: int = 1
    # Makes the descriptor a combined image and sampler.
    sampler: Sampler | None = None


Comparison = Literal["never", "less", "equal", "less_or_equal", "greater", "not_equal", "greater_or_equal", "always"]


class Sampler(NamedTuple):
    # Within a level and between levels.
    filter: Literal["nearest", "linear"] = "nearest"
    address: Literal["repeat", "mirrored_repeat", "clamp_to_edge"] = "clamp_to_edge"
    compare: Comparison | None = None


class Instance(NamedTuple):
    """Triangles or boxes, placed in a scene."""

    # As 32-bit floats: nine for a triangle; six for a box, its least corner and then its greatest.
    geometry: bytes
    kind: Literal["triangles", "boxes"] = "triangles"
    opaque: bool = True
    # Object to world, three rows of four.
    transform: tuple[float, ...] = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0)
    custom_index: int = 0
    mask: int = 0xFF
    hit_group: int = 0


class Scene(NamedTuple):
    """An acceleration structure."""

    instances: tuple[Instance, ...]


Resource = Buffer | Image | Sampler | Scene
# A set and a binding.
Slot = tuple[int, int]


class Stage(NamedTuple):
    """One shader. The module's entry point says which stage it is."""

    spirv: bytes
    # Needed only where the module has several.
    entry: str | None = None


class Attribute(NamedTuple):
    """A vertex input: one element of `format` for each vertex."""

    location: int
    format: str
    data: bytes


class Draw(NamedTuple):
    """An off-screen draw. The viewport is Vulkan's own (y = -1 is the first row), and nothing is culled.

    With a mesh shader, `Work.groups` takes the place of the vertices.
    """

    vertices: int = 3
    attributes: tuple[Attribute, ...] = ()
    # The format of the render target at each location; None leaves a gap. All start as zeros.
    targets: tuple[str | None, ...] = ("r32g32b32a32_sfloat",)
    size: tuple[int, int] = (8, 8)
    topology: Literal[
        "point_list",
        "line_list",
        "line_strip",
        "triangle_list",
        "triangle_strip",
        "line_list_with_adjacency",
        "triangle_list_with_adjacency",
        "patch_list",
    ] = "triangle_list"
    instances: int = 1
    first_vertex: int = 0
    first_instance: int = 0
    # With a comparison, there is a d32_sfloat attachment that starts as `clear_depth` and is written.
    depth: Comparison | None = None
    clear_depth: float = 1.0
    # Adds a stencil attachment that starts as 0 and takes the reference value, 1 unless the shader exports one.
    stencil: bool = False
    # Target 0 becomes the product of the two sources.
    dual_source: bool = False
    # Of every attachment.
    layers: int = 1
    # Multiview: view n is drawn to layer n. A layer with no view is undefined.
    view_mask: int = 0
    patch_points: int = 3


class Work(NamedTuple):
    """A dispatch, a draw or a launch of rays, according to its stages.

    Ray-tracing stages fill their tables in the order given. Each closest-hit shader starts a hit group, which an
    any-hit or intersection shader after it joins.
    """

    stages: tuple[Stage, ...]
    # A list is a descriptor array.
    resources: Mapping[Slot, Resource | list[Resource]]
    groups: tuple[int, int, int] = (1, 1, 1)
    draw: Draw | None = None
    push_constants: bytes = b""
    # How many timed runs follow the first. Results are the first run's; each timed run starts from the same data.
    repeats: int = 0


class Adapter(NamedTuple):
    executor: str
    name: str
    kind: Literal["discrete", "integrated", "virtual", "cpu", "other"]
    driver: str = ""
    # Lanes in a wave; 0 if unknown.
    wave_size: int = 0


class Outcome(NamedTuple):
    # What a shader can write (storage buffers, storage texel buffers, storage images), as it is after the run.
    resources: dict[Slot, Resource | list[Resource]]
    adapter: Adapter
    targets: tuple[bytes | None, ...] = ()
    # As 32-bit floats, and as bytes.
    depth: bytes | None = None
    stencil: bytes | None = None
    # The device time of each repeat, by timestamps. Empty if the device has none.
    seconds: tuple[float, ...] = ()
    # Why each executor that `auto` tried earlier did not run the work.
    passed_over: tuple[str, ...] = ()


class Device(Protocol):
    @property
    def adapter(self) -> Adapter: ...

    def run(self, work: Work) -> Outcome:
        """Run `work` and wait for it. Raises `DeviceError`."""

    def close(self) -> None: ...


def texel_size(format: str) -> int:
    """The bytes in one texel or vertex element."""
    return sum(int(bits) for bits in re.findall(r"[rgbads](\d+)", format.partition("_")[0])) // 8


def is_writable(resource: Resource) -> bool:
    if isinstance(resource, Buffer):
        return resource.kind.startswith("storage")
    return isinstance(resource, Image) and resource.storage
