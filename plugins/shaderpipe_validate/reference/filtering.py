"""The least and the greatest that filtering may give over a box of coordinates and a range of levels.

A filtered value is linear in each coordinate between texel centres, so its extremes lie at the box's corners or where
the box crosses a centre. A box narrower than a texel therefore needs three points, and three texels, on each axis.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from shaderpipe.device import Image, Sampler
from shaderpipe_validate.reference.descriptors import Descriptor
from shaderpipe_validate.reference.floats import OUTWARD
from shaderpipe_validate.reference.formats import texel_format
from shaderpipe_validate.reference.operations.texels import extent_of

# Direct3D asks for 8 bits of a texel in a coordinate, and 8 of a level in a level of detail.
STEP = 1 / 256
# Direct3D asks for 16 bits of a coordinate's whole part. Beyond, a device may overflow.
FARTHEST = 2**15
_COMPARISONS: dict[Any, Any] = {
    "never": lambda a, b: (a < b) & False,
    "less": np.less,
    "equal": np.equal,
    "less_or_equal": np.less_equal,
    "greater": np.greater,
    "not_equal": np.not_equal,
    "greater_or_equal": np.greater_equal,
    "always": lambda a, b: (a < b) | True,
}
# For each face of a cube: the axis and the sign of its normal, of its u and of its v.
FACES = np.array(
    [
        [(0, 1), (2, -1), (1, -1)],
        [(0, -1), (2, 1), (1, -1)],
        [(1, 1), (0, 1), (2, 1)],
        [(1, -1), (0, 1), (2, -1)],
        [(2, 1), (0, 1), (1, -1)],
        [(2, -1), (0, -1), (1, -1)],
    ]
)


@functools.cache
def _cube_borders(side: int) -> Any:
    """[face, y + 1, x + 1]: the texel of the cube that lies there, on the next face if need be; -1 at a corner."""
    v, u = np.meshgrid(*[(np.arange(-1, side + 1) + 0.5) * 2 / side - 1] * 2, indexing="ij")
    directions = np.zeros((6, 3, *u.shape))
    for face, rows in enumerate(FACES):
        # What hangs over the edge is folded down the next face.
        over = np.maximum(np.maximum(abs(u), abs(v)) - 1, 0)
        for (axis, sign), amount in zip(rows, (1 - over, u.clip(-1, 1), v.clip(-1, 1)), strict=True):
            directions[face, axis] = sign * amount
    directions = np.moveaxis(directions, 1, -1)
    major = abs(directions).argmax(-1)
    faces = 2 * major + (np.take_along_axis(directions, major[..., None], -1)[..., 0] < 0)
    x, y = (np.take_along_axis(directions, FACES[faces, at, :1], -1)[..., 0] * FACES[faces, at, 1] for at in (1, 2))
    x, y = (((each + 1) * side / 2).astype(int).clip(0, side - 1) for each in (x, y))
    return np.where((abs(u) > 1) & (abs(v) > 1), -1, (faces * side + y) * side + x)


class Texture:
    """An image and a sampler. Arrays of results are [end, lane, channel]."""

    def __init__(self, descriptor: Descriptor, sampler: Sampler, reference: Any = None) -> None:
        """`reference` is the span that texels are compared with."""
        self.image: Image = descriptor.resource
        self.sampler, self.reference = sampler, reference
        self.format, self.is_cube = texel_format(self.image.format), "cube" in self.image.dimension
        self.cannot_filter = self.format.is_integer and sampler.filter == "linear"
        self.texels = descriptor.memory.cells.reshape(-1, len(self.format.channels))
        self.starts = np.cumsum([0] + [len(level) // self.format.size for level in self.image.levels])

    def indices(self, level: int, layer: Any, places: list[Any]) -> Any:
        """Of texels at whole coordinates that broadcast together, and may lie outside. -1 at a cube's corner."""
        extent = extent_of(self.image, level)
        if self.is_cube:
            side = extent[0]
            x, y = ((each + 1).clip(0, side + 1) for each in places)
            within = _cube_borders(side)[layer % 6, y, x]
            return np.where(within < 0, -1, self.starts[level] + (layer - layer % 6) * side * side + within)
        index = layer
        for side, place in reversed(list(zip(extent, places, strict=False))):
            if self.sampler.address == "repeat":
                place = place % side
            elif self.sampler.address == "mirrored_repeat":
                place = np.minimum(place % (2 * side), -(place + 1) % (2 * side))
            index = index * side + place.clip(0, side - 1)
        return self.starts[level] + index

    def values(self, indices: Any) -> Any:
        """[end, lane, ..., channel]. There is one end unless they are compared."""
        numbers = self.format.numbers(self.texels[indices])
        if self.reference is not None:
            reference = self.reference.reshape(2, -1, *[1] * (numbers.ndim - 1))
            low, high = _COMPARISONS[self.sampler.compare](reference, numbers)
            is_open = (low != high) | (reference[0] < numbers) & (numbers < reference[1]) | np.isnan(reference[0])
            numbers = np.stack([low & ~is_open, low | is_open]).astype(float)
        else:
            numbers = numbers[None]
        return np.where((indices < 0)[..., None], np.nan, numbers) if self.is_cube else numbers

    @functools.cached_property
    def whole(self) -> Any:
        """The range of every texel."""
        if self.reference is not None:
            return np.array([0.0, 1.0]).reshape(2, 1, 1)
        numbers = self.format.numbers(self.texels)
        return np.stack([numbers.min(0), numbers.max(0)])[:, None]

    def in_texels(self, level: int, spans: list[Any], offsets: list[Any], centred: bool) -> list[Any]:
        """A linear filter and a gather count from the centre of the first texel."""
        found = []
        for side, span, offset in zip(extent_of(self.image, level), spans, offsets, strict=False):
            scaled = span * side
            at = scaled + offset - 0.5 * centred
            # On the grid of a texel's 256ths there is nothing to round, but a device may mirror before it rounds down.
            rounds = (at * 256 % 1 != 0) | (self.sampler.address == "mirrored_repeat") & ((span < 0) | (span >= 1))
            found.append(at + OUTWARD * (STEP + abs(scaled) * 2.0**-22) * rounds)
        return found

    def filter(self, level: int, layer: Any, spans: list[Any], offsets: list[Any]) -> tuple[Any, Any]:
        """Within one level, or NaN where the box is too wide to say; and the range of the texels that count."""
        is_linear = self.sampler.filter == "linear"
        boxes = self.in_texels(level, spans, offsets, is_linear)
        places, weights, is_wide = [], [], np.zeros(1, bool)
        for axis, (low, high) in enumerate(boxes):
            side = extent_of(self.image, level)[axis]
            if (self.is_cube and not is_linear) or (self.sampler.address == "clamp_to_edge" and not self.is_cube):
                low, high = low.clip(0, side - 1), high.clip(0, side - 1)
            wide = ~(high - low < 1) | (abs(low) > FARTHEST)
            low, high, is_wide = np.where(wide, 0, low), np.where(wide, 0, high), is_wide | wide
            first = np.floor(low)
            points = np.stack([low, np.clip(first + 1, low, high), high], 1) - first[:, None]
            points = points if is_linear else np.floor(points)
            weights.append(np.maximum(1 - abs(points[:, :, None] - np.arange(3)), 0))
            shape = [-1] + [3 if each == axis else 1 for each in range(len(boxes))]
            places.append((first.astype(int)[:, None] + np.arange(3)).reshape(shape))
        texels = self.values(self.indices(level, layer.reshape(-1, *[1] * len(boxes)), places))
        ends, count, channels = len(texels), texels.shape[1], texels.shape[-1]
        reach = functools.reduce(_outer, [each.max(1) > 0 for each in weights])[..., None]
        # A texel with no weight counts for nothing, even if it is no number.
        texels = texels.reshape(ends, count, -1, channels)
        near = np.stack([np.where(reach, texels[0], np.inf).min(1), np.where(reach, texels[-1], -np.inf).max(1)])
        taken = near
        if is_linear:
            texels = np.where(reach, texels, 0)
            for axis, each in enumerate(weights):
                texels = each[:, None] @ texels.reshape(ends, count, 3**axis, 3, -1)
            texels = texels.reshape(ends, count, -1, channels)
            # The products of the weights may have only 8 bits too.
            blends = (reach.sum(1) > 2) * (near[1] - near[0]) * STEP * max(len(boxes) - 1, 1)
            span = np.stack([texels[0].min(1) - blends, texels[-1].max(1) + blends]).clip(near[0], near[1])
            near = span + OUTWARD[..., None] * abs(near).max(0) * self.precision * (
                self.reference is None or near[0] < near[1]
            )
        return np.where(is_wide[:, None], np.nan, near), taken

    @property
    def precision(self) -> float:
        """Filtering is as precise as the format."""
        if self.format.numeric != "sfloat":
            return 1 / self.format.scale
        return 2.0**-9 if self.format.unit == 2 else 2.0**-20

    def sample(self, layer: Any, spans: list[Any], offsets: list[Any], detail: Any, mask: Any) -> Any:
        """`detail` is the span of the level of detail. Only the lanes of `mask` are right."""
        last = len(self.image.levels) - 1
        low, high = np.where((detail[0] < FARTHEST) & (detail[1] < FARTHEST), detail, [[0], [last]]).clip(0, last)
        if self.sampler.filter == "nearest":
            # Half way goes down in Vulkan and up in Direct3D.
            low, high = np.ceil(low - 0.5), np.floor(high + 0.5)
        running = np.flatnonzero(mask)
        first, final = (
            int(np.resize(low, len(mask))[running].min()),
            int(np.ceil(np.resize(high, len(mask))[running].max())),
        )
        levels, taken = zip(
            *(self.filter(level, layer, spans, offsets) for level in range(first, final + 1)), strict=True
        )
        result = levels[0]
        if len(levels) > 1:
            blends: list[Any] = []
            for point in (low, high, *(np.clip(level, low, high) for level in range(first + 1, final))):
                weights = [np.maximum(1 - abs(point - level), 0)[:, None] for level in range(first, final + 1)]
                blends.append(sum(np.where(w > 0, w * each, 0) for w, each in zip(weights, levels, strict=True)))
            result = np.stack([np.min([each[0] for each in blends], 0), np.max([each[1] for each in blends], 0)])
            if self.sampler.filter == "linear":
                # A level's weight is one more factor in each product.
                counts = np.array([(low < at + 1) & (high > at - 1) for at in range(first, final + 1)])[..., None]
                least, most = np.array(taken).swapaxes(0, 1)
                spread = np.where(counts, most, -np.inf).max(0) - np.where(counts, least, np.inf).min(0)
                slack = abs(result) * self.precision + np.where(counts.sum(0) > 1, spread * STEP, 0)
                result = result + OUTWARD[..., None] * slack
        return self.or_anywhere(result)

    def or_anywhere(self, result: Any) -> Any:
        """Where it is not known which texels count, the result is still a blend of some."""
        is_open = np.isnan(result).any(0)
        if not is_open.any():
            return result
        return np.where(is_open, self.whole + OUTWARD[..., None] * abs(self.whole).max(0) * self.precision, result)


def _outer(a: Any, b: Any) -> Any:
    product = a[:, :, None] & b[:, None, :]
    return product.reshape(len(product), -1)
