"""Pixel shaders, on one triangle."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_dxil.program import Element, metadata
from shaderpipe_validate.reference import floats, integers
from shaderpipe_validate.reference.model import UnusableInputsError
from shaderpipe_validate.reference.operations.table import Site, number
from shaderpipe_validate.reference.operations.texels import sample_position
from shaderpipe_validate.reference.results import expected_of, part_of
from shaderpipe_validate.reference.stages.base import Signature, Stage, as_input, by_row, given_words
from shaderpipe_validate.reference.values import (
    Value,
    constant,
    doubted,
    forget,
    greatest,
    hull,
    least,
    pair,
    select,
    undefined,
    with_doubt,
)

# Corners are snapped to this part of a pixel.
_SUBPIXEL = 1 / 256
# Of the sizes of the three values. A plane equation is set up, stepped and divided in single precision.
_INTERPOLATION_ERROR = 2.0**-19
_REAL = constant(0, np.float32)


class Pixel(Stage):
    def run(self) -> None:
        width, height = self.launch.size
        corners = np.asarray(self.launch.corners, float)
        self.w, self.z = corners[:, 3], corners[:, 2] / corners[:, 3]
        if not ((self.w > 0) & (self.z >= 0) & (self.z <= 1)).all():
            raise UnusableInputsError("the reference does not clip a triangle in depth")
        window = (corners[:, :2] / self.w[:, None] + 1) / 2 * (width, height)
        # From (x, y, 1) to the weights of the corners.
        self.planes = np.linalg.inv(np.column_stack([window, np.ones(3)])).T
        self.snapping = 0.0 if (window * 16 % 1 == 0).all() else _SUBPIXEL
        across, down = -(-width // 2), -(-height // 2)
        machine = self.start(4 * across * down)
        quad, corner = np.divmod(machine.index, 4)
        self.x, self.y = quad % across * 2 + corner % 2, quad // across * 2 + corner // 2
        machine.quads = 4 * quad[:, None] + np.arange(4)
        weights, margin = self._weights(0, 0), abs(self.planes[:, :2]).sum(1)[:, None] * _SUBPIXEL
        self.in_target = (self.x < width) & (self.y < height)
        machine.helper = ~(self.in_target & (weights > -margin).all(0))
        machine.maybe_helper = ~machine.helper & ~(weights > margin).all(0)
        machine.mask = ~machine.helper[machine.quads].all(1)
        # A device that clips the triangle cuts it into several, and a pixel then helps its neighbours across each cut.
        machine.may_help = np.array([self.uses_quads and (abs(corners[:, :2]) > self.w[:, None]).any()])
        self.covered = with_doubt(~machine.helper, machine.maybe_helper)
        machine.invocation = np.where(self.in_target, self.y * width + self.x, width * height + machine.index)
        self.outputs = Signature(self.context.shader.elements(1), machine.count)
        if machine.mask.any():
            self.call()
        self._finish()

    def _weights(self, right: Any, down: Any) -> Any:
        """[corner, lane], on the screen."""
        return self.planes @ np.stack([self.x + 0.5 + right, self.y + 0.5 + down, np.ones(len(self.x))])

    def _interpolate(self, values: Any, perspective: bool, right: Any = 0, down: Any = 0, blur: float = 0) -> Value:
        blur += self.snapping
        found, size = [], 0
        for x, y in [(0, 0)] if not blur else [(blur, blur), (blur, -blur), (-blur, blur), (-blur, -blur)]:
            weights = self._weights(right + x, down + y)
            reach = np.maximum(abs(weights), 1)
            if perspective:
                reciprocal = (weights / self.w[:, None]).sum(0)
                weights, reach = (each / self.w[:, None] / reciprocal for each in (weights, reach))
            found.append(values @ weights)
            size = abs(values) @ abs(reach) + perspective * abs(found[-1]) * abs(reach).sum(0)
        return floats.settle(pair(np.min(found, 0), np.max(found, 0)), size * _INTERPOLATION_ERROR, _REAL)

    def _attribute(self, element: Element, row: int, column: int, *place: Any) -> Value:
        kind = element.system_value
        if kind == "Position" and column < 2:
            return Value(((self.x, self.y)[column] + 0.5).astype(np.float32))
        if kind == "Position":
            return self._interpolate(self.z if column == 2 else self.w, column == 3, *place)
        if kind == "Barycentrics":
            return self._interpolate(np.eye(3)[column], "noperspective" not in element.interpolation, *place)
        if kind == "IsFrontFace":
            # DXC compares it with zero.
            return constant(self.launch.front_facing)
        given = given_words(self.launch.inputs, element, row, column, np.arange(3))
        if given.doubt is not None:
            starts_as_zero = ("PrimitiveID", "SampleIndex", "RenderTargetArrayIndex", "ViewportArrayIndex")
            return constant(0) if kind in starts_as_zero else given
        if element.interpolation in ("", "flat") or not element.scalar.startswith("f"):
            return given.at(np.zeros(1, int))
        values = given.data.view(np.float32).astype(float)
        return self._interpolate(values, "noperspective" not in element.interpolation, *place)

    def _load(self, site: Site, id: Value, row: Value, column: Value, *place: Any) -> Value:
        element = self.inputs[number(id)]
        return as_input(site, by_row(element, row, lambda at: self._attribute(element, at, number(column), *place)))

    def op_load_input(self, site: Site, id: Value, row: Value, column: Value, _: Value) -> Value:
        return self._load(site, id, row, column)

    def op_eval_centroid(self, site: Site, id: Value, row: Value, column: Value) -> Value:
        return self._load(site, id, row, column)

    def op_eval_sample_index(self, site: Site, id: Value, row: Value, column: Value, sample: Value) -> Value:
        return forget(greatest(sample) != 0, self._load(site, id, row, column))

    def op_eval_snapped(self, site: Site, id: Value, row: Value, column: Value, *offsets: Value) -> Value:
        """The low four bits of each offset count sixteenths of a pixel."""
        right, down = (integers.signed(each.data << 28) / 2.0**32 for each in offsets)
        return forget(doubted(offsets[0]) | doubted(offsets[1]), self._load(site, id, row, column, right, down))

    def op_attribute_at_vertex(self, site: Site, id: Value, row: Value, column: Value, vertex: Value) -> Value:
        element, inputs = self.inputs[number(id)], self.launch.inputs
        value = by_row(element, row, lambda at: given_words(inputs, element, at, number(column), vertex.data))
        return as_input(site, forget(doubted(vertex) | (vertex.data > 2), value))

    def op_discard(self, _: Site, condition: Value) -> None:
        machine = self.machine
        machine.helper = machine.helper | machine.mask & ~machine.unsure & least(condition)
        machine.maybe_helper = (machine.maybe_helper | machine.mask & greatest(condition)) & ~machine.helper

    def op_coverage(self, _: Site) -> Value:
        """In a shader that runs for each sample, Vulkan may give even a helper its sample's bit."""
        by_sample = "SampleIndex" in self.context.operations or any(
            "sample" in x.interpolation for x in self.inputs.values()
        )
        return integers.resize(forget(self.machine.may_help | by_sample & ~self.covered.data, self.covered), np.uint32)

    def op_is_helper_lane(self, _: Site) -> Value:
        machine = self.machine
        return with_doubt(machine.helper, machine.maybe_helper | machine.may_help & ~machine.helper)

    def op_inner_coverage(self, _: Site) -> Value:
        return undefined(np.uint32)

    def op_sample_index(self, _: Site) -> Value:
        return constant(0)

    op_primitive_id = op_sample_index

    def op_render_target_get_sample_count(self, _: Site) -> Value:
        return constant(1)

    def op_render_target_get_sample_position(self, _: Site, index: Value) -> Any:
        return sample_position(1, index)

    def _finish(self) -> None:
        machine, outputs, run = self.machine, self.outputs, self.context.run
        kept = with_doubt(~machine.helper, machine.maybe_helper)
        machine.explain(machine.maybe_helper, "it is in doubt whether a pixel is kept")
        for id, element in outputs.elements.items():
            if element.system_value == "Coverage":
                mask = outputs.memories[id].get(machine.index, np.uint32)
                kept = integers.bit_and(kept, integers.resize(mask, np.bool_))
        is_early = self.context.shader.flags & metadata.EARLY_DEPTH_STENCIL
        clear = constant(self.launch.clear_depth, np.float32)
        depth = self._interpolate(self.z, perspective=False)
        for id, element in outputs.elements.items():
            memory, is_depth = outputs.memories[id], element.system_value.startswith("Depth")
            cells, lanes = outputs.cells(id).reshape(-1), machine.index.repeat(element.rows * element.columns)
            value = memory.get(cells, np.float32 if element.scalar.startswith("f") else np.uint32)
            if is_depth:
                depth = depth if is_early else self._depth(element, value, depth)
                continue
            if element.system_value == "StencilRef":
                value = integers.bit_and(value, constant(0xFF))
            memory.put(cells, select(kept.at(lanes), value, constant(0, value.data.dtype)))
        pixels = np.argsort(machine.invocation)[: self.in_target.sum()]
        self.result.outputs = outputs.expected(run, pixels)
        has_depth = ("SV_DEPTH", 0) in self.result.outputs
        depths = expected_of(select(self.covered if is_early else kept, depth, clear).at(pixels), run, has_depth)
        self.result.outputs["SV_DEPTH", 0] = part_of(depths, np.arange(len(pixels))[:, None])
        self.result.facts["kept"] = expected_of(integers.resize(kept, np.uint32).at(pixels), run)

    def _depth(self, element: Element, value: Value, own: Value) -> Value:
        """Direct3D clamps it to the viewport's range, and leaves a broken promise of a direction undefined."""
        clamped = floats.saturate(value)
        if not self.context.run.freedom.exact:
            clamped = forget(~((floats.operand(value) >= 0) & (floats.operand(value) <= 1)).all(0), clamped)
        if element.system_value == "Depth":
            return clamped
        return hull(clamped, floats.extreme(np.fmin if "Less" in element.system_value else np.fmax, clamped, own))
