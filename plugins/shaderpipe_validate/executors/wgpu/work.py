"""What the `wgpu` executor takes besides SPIR-V. Importing this needs no wgpu."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from shaderpipe.device import Work


class Program(NamedTuple):
    """WGSL, with its layout stated. A draw's first row is at y = +1. Text that naga refuses is a `CheckFailedError`."""

    # The text and the entry point of "compute", or of "vertex" and "fragment". SPIR-V may stand for the text, and ""
    # for the only entry point.
    stages: Mapping[str, tuple[str | bytes, str]]
    # By group: its GPUBindGroupLayoutEntry objects.
    layouts: Mapping[int, list[dict[str, Any]]]
    # With no stages, and no attributes.
    work: Work
    # A GPUVertexBufferLayout, and its data.
    vertex_buffer: dict[str, Any] | None = None
    vertices: bytes = b""
    # Take only the bindings' numbers from `layouts`, and their types from the stages.
    infers_layout: bool = False
