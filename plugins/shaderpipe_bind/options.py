"""The `[bindings]` table."""

from typing import Literal

from shaderpipe.deferred import Deferred, field
from shaderpipe.hooks import FilePath

_LIMIT = 1 << 32
LOCATIONS = 1024
# Direct3D's limits for one vertex in a stream-output buffer, in bytes.
_STREAM_WINDOW, _STREAM_STRIDE = 512, 2048
HEAP_KINDS = (
    "sampler",
    "texture",
    "storage-texture",
    "typed-buffer",
    "storage-typed-buffer",
    "constant-buffer",
    "buffer",
    "counter",
    "acceleration-structure",
)


class _Numbers:
    def __post_init__(self) -> None:
        for name, number in vars(self).items():
            if isinstance(number, int) and not 0 <= number < _LIMIT:
                raise ValueError(f"{name.replace('_', '-')} must be from 0 to {_LIMIT - 1}, not {number}")


class Shifts(_Numbers, Deferred):
    """What each class of register adds to make a binding."""

    t: int = 0
    s: int = 128
    b: int = 256
    u: int = 384
    counter: int = 512


class Space(_Numbers, Deferred):
    """The set and the shifts of one register space."""

    set: int | None = None
    t: int | None = None
    s: int | None = None
    b: int | None = None
    u: int | None = None
    counter: int | None = None


class Slot(_Numbers, Deferred):
    """The place of a descriptor array."""

    set: int | None = None
    binding: int | None = None


class Remap(_Numbers, Deferred):
    """The place of one resource and of its counter, and the format of its texels."""

    set: int | None = None
    binding: int | None = None
    counter_binding: int | None = None
    format: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format:
            from shaderpipe.interface.formats import FORMATS

            if self.format not in FORMATS:
                raise ValueError(f"{self.format!r} is no format; choose from {', '.join(FORMATS)}")


class StreamEntry(Deferred):
    """A D3D12_SO_DECLARATION_ENTRY. With no semantic it is a gap."""

    component_count: int
    semantic: str = ""
    stream: int = 0
    start_component: int = 0
    buffer: int = 0

    def __post_init__(self) -> None:
        for name in ("stream", "start_component", "buffer"):
            if not 0 <= vars(self)[name] < 4:
                raise ValueError(f"{name.replace('_', '-')} must be from 0 to 3, not {vars(self)[name]}")
        most = 4 if self.semantic else _STREAM_WINDOW // 4
        if not 1 <= self.component_count <= most:
            raise ValueError(f"component-count must be from 1 to {most}, not {self.component_count}")


class StreamOutput(Deferred):
    """A D3D12_STREAM_OUTPUT_DESC."""

    entries: tuple[StreamEntry, ...] = ()
    # In bytes, by buffer. With none, vertices are packed tightly.
    strides: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if len(self.strides) > 4:
            raise ValueError(f"there are 4 buffers, but {len(self.strides)} strides")
        for buffer in sorted({entry.buffer for entry in self.entries}):
            own, size = [entry for entry in self.entries if entry.buffer == buffer], self.size(buffer)
            if len({entry.stream for entry in own}) > 1:
                raise ValueError(f"the entries of buffer {buffer} must all have one stream")
            if not any([entry.semantic for entry in own]):
                raise ValueError(f"buffer {buffer} has only gaps, which Vulkan cannot express")
            if size > _STREAM_WINDOW:
                raise ValueError(f"the entries of buffer {buffer} take {size} bytes, and the limit is {_STREAM_WINDOW}")
            if self.strides and buffer >= len(self.strides):
                raise ValueError(f"strides has none for buffer {buffer}")
            if self.stride(buffer) % 4 or not size <= self.stride(buffer) <= _STREAM_STRIDE:
                wanted = f"a multiple of 4 from {size} to {_STREAM_STRIDE}"
                raise ValueError(f"the stride of buffer {buffer} must be {wanted}, not {self.stride(buffer)}")

    def size(self, buffer: int, before: int | None = None) -> int:
        """The bytes of a buffer's entries, or of those before an index."""
        return 4 * sum([entry.component_count for entry in self.entries[:before] if entry.buffer == buffer])

    def stride(self, buffer: int) -> int:
        return self.strides[buffer] if self.strides else self.size(buffer)


class BindingOptions(Deferred):
    """The whole table."""

    model: Literal["registers", "root-signature", "sdl3"] = "registers"
    # Serialized, to take the place of the shader's own.
    root_signature: FilePath | None = None
    local_root_signature: FilePath | None = None
    keep_unused: bool = False
    shift: Shifts = field(default_factory=Shifts)
    # By the number of the register space.
    space: dict[str, Space] = field(default_factory=dict)
    # By a resource's name, or its register as in "t3" or "t3,space1".
    resource: dict[str, Remap] = field(default_factory=dict)
    # By one of HEAP_KINDS.
    heap: dict[str, Slot] = field(default_factory=dict)
    # A constant buffer's name or register.
    push_constants: str = ""
    # By semantic, as in "TEXCOORD1".
    vertex_locations: dict[str, int] = field(default_factory=dict)
    varying_locations: dict[str, int] = field(default_factory=dict)
    # The semantics of a pixel shader's inputs that a mesh shader writes for each primitive.
    per_primitive: tuple[str, ...] = ()
    flip_y: bool = False
    dual_source: bool = False
    subtract_base: bool = True
    sample_count: int = 0
    stream_output: StreamOutput | None = None

    def __post_init__(self) -> None:
        for key in self.space:
            if not (key.isascii() and key.isdigit() and key == str(int(key))):
                raise ValueError(f"the key space.{key} must be a register space's number, as in [bindings.space.1]")
        for key in self.heap:
            if key not in HEAP_KINDS:
                raise ValueError(f"heap.{key} is no kind of descriptor; choose from {', '.join(HEAP_KINDS)}")
        for semantic, location in [*self.vertex_locations.items(), *self.varying_locations.items()]:
            if not 0 <= location < LOCATIONS:
                raise ValueError(f"the location of {semantic} must be from 0 to {LOCATIONS - 1}, not {location}")
        if self.sample_count not in (0, 1, 2, 4, 8, 16):
            raise ValueError(f"sample-count must be 1, 2, 4, 8 or 16, not {self.sample_count}")
