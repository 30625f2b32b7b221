"""Thread groups."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from shaderpipe_dxil.program import metadata
from shaderpipe_validate.reference.model import UnsupportedError
from shaderpipe_validate.reference.operations.table import Site, number
from shaderpipe_validate.reference.stages.base import Stage, words
from shaderpipe_validate.reference.values import Value

# Groups run together up to this many lanes.
_BATCH = 1 << 14


class Compute(Stage):
    @property
    def size(self) -> list[int]:
        node = self.size_node()
        return [node.integer(axis) for axis in range(3)]

    def size_node(self) -> Any:
        return self.context.shader.properties.node(metadata.GROUP_SIZE_TAG)

    def run(self) -> None:
        threads, groups = math.prod(self.size), math.prod(self.launch.groups)
        batch = max(1, _BATCH // threads)
        for first in range(0, groups, batch):
            machine = self.start(min(batch, groups - first) * threads, threads, first * threads)
            self.group, self.thread = np.divmod(machine.invocation, threads)
            self._arrange()
            self.call()

    def _arrange(self) -> None:
        """Waves are filled in the order of SV_GroupIndex, unless quads must be squares."""
        machine, shader, (width, height, _) = self.machine, self.context.shader, self.size
        is_square = shader.minor_version >= 6 and width % 2 == 0 and height % 2 == 0
        if is_square:
            first = machine.index - self.thread % 2 - self.thread // width % 2 * width
            machine.quads = first[:, None] + [0, 1, width, width + 1]
        else:
            threads = (self.thread - self.thread % 4)[:, None] + np.arange(4)
            machine.quads = np.where(threads < machine.group_size, (machine.index - self.thread)[:, None] + threads, -1)
        machine.may_scatter = shader.minor_version >= 6 and machine.run.freedom.lifetime_markers
        uses_waves = any(name.startswith("Wave") for name in self.context.operations)
        if machine.wave_size and uses_waves and not (is_square and self.uses_quads):
            self._check_wave_size()
            lanes = machine.index.reshape(-1, machine.group_size)
            lanes = np.pad(lanes, ((0, 0), (0, -machine.group_size % machine.wave_size)), constant_values=-1)
            machine.waves = lanes.reshape(-1, machine.wave_size)

    def _check_wave_size(self) -> None:
        size = self.machine.wave_size
        for tag in (metadata.WAVE_SIZE_TAG, metadata.WAVE_RANGE_TAG):
            node = self.context.shader.properties.node(tag)
            # The least, and the greatest unless that is 0.
            ends = [node.integer(at) for at in range(min(len(node.operands), 2))]
            if ends and not ends[0] <= size <= max(ends):
                raise UnsupportedError(f"the shader's [WaveSize] does not allow the device's waves of {size} lanes")

    def op_group_id(self, _: Site, axis: Value) -> Value:
        return words(np.unravel_index(self.group, self.launch.groups, "F")[number(axis)])

    def op_thread_id_in_group(self, _: Site, axis: Value) -> Value:
        return words(np.unravel_index(self.thread, self.size, "F")[number(axis)])

    def op_thread_id(self, site: Site, axis: Value) -> Value:
        group, thread = self.op_group_id(site, axis), self.op_thread_id_in_group(site, axis)
        return Value(group.data * self.size[number(axis)] + thread.data)

    def op_flattened_thread_id_in_group(self, _: Site) -> Value:
        return words(self.thread)
