"""Running compiled code: binding resources, and taking the invocations of a workgroup from barrier to barrier."""

from __future__ import annotations

import random
from collections.abc import Hashable, Mapping
from typing import Any

from shaderpipe.engine import runtime
from shaderpipe.engine.compiler import Compiler
from shaderpipe.engine.layout import ARRAYS, Layout
from shaderpipe.engine.memory import Image, Memory, Texels, Trace, unflatten
from shaderpipe.engine.values import Mode
from shaderpipe.errors import UsageError
from shaderpipe.interface.decoding import group_size
from shaderpipe.ir import Function, Inst, Module, Op
from shaderpipe.ir.spv import Decoration, StorageClass

PUSH_CONSTANTS = (-1, -1)
Resources = Mapping[tuple[int, int], Any]
# An invocation's number, its generator and its fuel.
Waiting = tuple[int, Any, int]
_PLENTY = 1 << 62


def slot_of(variable: Inst) -> tuple[int, int]:
    if variable.literal(0) == StorageClass.PushConstant:
        return PUSH_CONSTANTS
    return variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0


class Program:
    def __init__(
        self,
        module: Module,
        function: Function | None = None,
        *,
        checks: bool = False,
        round_floats: bool = True,
        undefined: int = 0,
        rough_sampling: bool = False,
    ) -> None:
        """Compile `function`, by default the first entry point. Raises `UnsupportedError`.

        Without `round_floats`, arithmetic is in double precision, which is faster, and only stores round.
        `undefined` is the byte that fills undefined values and fresh variables. With `rough_sampling`, any
        sample is the nearest texel: not the right value, but enough to see which invocation writes where.
        """
        function = function or module.entry_points[0].function
        self._compiler = Compiler(function, Mode(checks, round_floats, undefined, rough_sampling))
        self.source = self._compiler.source
        self._code = compile(self.source, "<shader>", "exec")
        # The blocks that can be reached, in the order of `Trace.covered`. Empty without checks.
        self.blocks = self._compiler.blocks
        self.group_size = tuple(size or 1 for size in group_size(module, function)) or (1, 1, 1)

    def call(self, resources: Resources, *arguments: Any, fuel: int = _PLENTY) -> Any:
        """Run the function once, as invocation 0 of group 0, and give its result."""
        if self._compiler.waits:
            raise runtime.UnsupportedError("a function with a barrier can only be dispatched")
        origin = (0, 0, 0)
        return self._bind(resources, Trace(), fuel)["enter"]((origin, origin, origin, 0, (1, 1, 1)), *arguments)

    def dispatch(
        self,
        resources: Resources,
        groups: tuple[int, ...] = (1, 1, 1),
        *,
        fuel: int = _PLENTY,
        patience: int = _PLENTY,
        schedule: int = 0,
    ) -> Trace:
        """Run workgroups.

        With checks, an invocation that jumps back more than `fuel` times raises `OutOfFuelError`, and more than
        `patience` instructions run by all of them together raise `UnsupportedError`.
        Groups and invocations take turns in rising order under `schedule` 0, in falling order under 1, and
        shuffled under any other.
        """
        size, checks = self.group_size, self._compiler.values.mode.checks
        trace = Trace(groups, size)
        scope = self._bind(resources, trace, fuel)
        enter, count = scope["enter"], size[0] * size[1] * size[2]
        threads = [(index, unflatten(index, size)) for index in _scheduled(count, schedule)]
        for number in _scheduled(groups[0] * groups[1] * groups[2], schedule):
            trace.group, group = number, unflatten(number, groups)
            self._clear_groupshared(scope)
            x, y, z = (g * n for g, n in zip(group, size, strict=True))
            running = []
            for index, local in threads:
                ids = (x + local[0], y + local[1], z + local[2]), local, group, index, groups
                if self._compiler.waits:
                    running.append((number * count + index, enter(ids), fuel))
                elif checks:
                    _take_turn(scope, number * count + index, fuel, patience, enter, ids)
                else:
                    enter(ids)
            while running:
                running = _to_next_barrier(scope, running, patience)
        return trace

    def _bind(self, resources: Resources, trace: Trace, fuel: int) -> dict[str, Any]:
        trace.covered = bytearray(len(self.blocks))
        scope = vars(runtime) | {"trace": trace, "note": trace.undefined.add, "covered": trace.covered, "fuel": fuel}
        scope |= {"steps": 0, "Memory": Memory, "single": memoryview(bytearray(64)).cast("f")}
        for variable, name in self._compiler.variables.shared.items():
            type, slot = variable.result_type.ref(1), slot_of(variable)
            if variable.literal(0) == StorageClass.Workgroup:
                scope[name] = self._memory(bytearray(Layout(type).size()), trace, variable.name or name)
            elif type.op == Op.TypeSampler or (type.op in ARRAYS and type.ref(0).op == Op.TypeSampler):
                scope[name] = None if type.op == Op.TypeSampler else [None]
            elif slot not in resources:
                raise UsageError(f"nothing is bound at set {slot[0]}, binding {slot[1]}")
            else:
                bound = resources[slot] if isinstance(resources[slot], list) else [resources[slot]]
                views = [self._resource(each, trace, (*slot, at)) for at, each in enumerate(bound)]
                scope[name] = views if type.op in ARRAYS else views[0]
        exec(self._code, scope)
        return scope

    def _resource(self, resource: Any, trace: Trace, place: Hashable) -> Memory | Texels:
        if isinstance(resource, Image):
            return Texels(resource, self._memory(resource.data, trace, place))
        return self._memory(resource, trace, place)

    def _memory(self, data: Any, trace: Trace, place: Hashable) -> Memory:
        if not self._compiler.values.mode.checks:
            return Memory(data, trace)
        if isinstance(place, str):
            while place in trace.memories:
                place += "'"
        elif memoryview(data).readonly:
            return Memory(data, trace)
        return trace.memories.setdefault(place, Memory(data, trace, place))

    def _clear_groupshared(self, scope: dict[str, Any]) -> None:
        for variable, name in self._compiler.variables.shared.items():
            if variable.literal(0) == StorageClass.Workgroup:
                memory, zeroed = scope[name], len(variable.operands) > 1
                memory.bytes[:] = bytes([0 if zeroed else self._compiler.values.mode.undefined]) * len(memory.bytes)
                memory.reads.clear()
                memory.writes.clear()


def _scheduled(count: int, schedule: int) -> list[int]:
    order = list(range(count))
    if schedule > 1:
        random.Random(schedule).shuffle(order)
    return order[::-1] if schedule == 1 else order


def _take_turn(scope: dict[str, Any], invocation: int, fuel: int, patience: int, step: Any, *arguments: Any) -> Any:
    scope["trace"].invocation, scope["fuel"] = invocation, fuel
    result = step(*arguments)
    if scope["steps"] > patience:
        raise runtime.UnsupportedError("the run is too long for the CPU engine")
    return result


def _to_next_barrier(scope: dict[str, Any], running: list[Waiting], patience: int) -> list[Waiting]:
    waiting, barriers = [], set()
    for invocation, generator, fuel in running:
        barrier = _take_turn(scope, invocation, fuel, patience, next, generator, None)
        barriers.add(barrier)
        if barrier is not None:
            waiting.append((invocation, generator, scope["fuel"]))
    if len(barriers) > 1:
        scope["note"]("a barrier that not every invocation reaches")
    scope["trace"].epoch += 1
    return waiting
