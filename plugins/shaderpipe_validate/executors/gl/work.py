"""What the `gl` executor is given. Importing this needs no OpenGL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from shaderpipe.device import Draw, Resource, Sampler, Slot


class Bind(NamedTuple):
    # "uniform-block", "storage-block", "image" or "texture", as in `slots.glsl` of the reflection.
    kind: str
    number: int
    # A key of `Program.resources`.
    resource: Slot
    sampler: Sampler | None = None
    # The block or the uniform to point at `number`, where the text has no `binding`.
    name: str = ""


class Program(NamedTuple):
    """A dispatch or a draw. With neither, the stages are only compiled and linked; a refusal is a `CheckFailedError`.

    A draw clips z to [-w, w], and its first row is at y = -1.
    """

    es: bool
    # The text of each stage, by its name in the reflection.
    stages: Mapping[str, str]
    # Those that the context must have.
    extensions: tuple[str, ...] = ()
    resources: Mapping[Slot, Resource] = {}
    binds: tuple[Bind, ...] = ()
    # Arrays of float32, int32 or uint32, by element and then component.
    uniforms: Mapping[str, Any] = {}
    groups: tuple[int, int, int] | None = None
    draw: Draw | None = None
    # How many times the viewport is as wide and as high as the attachments, around their centre.
    zoom: int = 1
    clockwise_front: bool = False
    clip_distances: int = 0
    # The locations of vertex inputs and of render targets, where the text has none.
    attributes: Mapping[str, int] = {}
    outputs: Mapping[str, int] = {}
    # The outputs to record, with the bytes of each. Nothing is then drawn, and `Outcome.targets` is the one record.
    recorded: Mapping[str, int] = {}
