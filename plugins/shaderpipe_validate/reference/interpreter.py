"""The reference's front door."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from shaderpipe_dxil.program import Program, Shader, llvm, metadata, read_shaders
from shaderpipe_validate.reference import operations, variables
from shaderpipe_validate.reference.code import Routine, evaluate
from shaderpipe_validate.reference.coverage import count_ways
from shaderpipe_validate.reference.descriptors import Descriptors, declared_views
from shaderpipe_validate.reference.execution import Activation
from shaderpipe_validate.reference.lanes import Run
from shaderpipe_validate.reference.machine import Declarations, Machine
from shaderpipe_validate.reference.members import Members
from shaderpipe_validate.reference.model import (
    Freedom,
    Launch,
    Resources,
    Result,
    UnsupportedError,
    UnusableInputsError,
)
from shaderpipe_validate.reference.operations.table import OPERATIONS, operation_name
from shaderpipe_validate.reference.races import Hindsight
from shaderpipe_validate.reference.results import expected_in
from shaderpipe_validate.reference.stages.base import Context, Stage
from shaderpipe_validate.reference.stages.compute import Compute
from shaderpipe_validate.reference.stages.geometry import Geometry
from shaderpipe_validate.reference.stages.mesh import Amplification, Mesh
from shaderpipe_validate.reference.stages.pixel import Pixel
from shaderpipe_validate.reference.stages.tessellation import Domain, Hull
from shaderpipe_validate.reference.stages.vertex import Vertex

_STAGES: dict[str, type[Stage]] = {
    each.__name__.lower(): each for each in (Compute, Vertex, Pixel, Geometry, Hull, Domain, Mesh, Amplification)
}
# Each run after the first knows of more races.
_MOST_RUNS = 6
_ANY_DEVICE = Freedom()


class Reference:
    """One shader of a program, to be run on any number of inputs. The program is not changed."""

    def __init__(self, program: Program, entry_name: str | None = None) -> None:
        shaders = read_shaders(program.module)
        named = [shader for shader in shaders if shader.name == entry_name] or shaders
        if len(named) != 1:
            raise UnsupportedError(f"the module has {len(named)} entry points", hint="Choose one with -E.")
        self.shader: Shader = named[0]
        self.stage = self.shader.stage
        if self.stage not in _STAGES:
            raise UnsupportedError(f"the reference does not run {self.stage} shaders")
        self._routines: dict[tuple[llvm.Function, bool], Routine] = {}
        self._operations: set[str] = set()
        self._functions = _STAGES[self.stage].functions(self.shader)
        instructions = list(self._survey())
        self.blocks = {(function.name, block.index) for function in self._functions for block in function.blocks}
        self.ways = count_ways(instructions)
        self.uses_waves = any(name.startswith("Wave") for name in self._operations)
        ranges = declared_views(program.module)
        views, native = (
            {key: view for key, (view, _) in ranges.items()},
            bool(self.shader.flags & metadata.NATIVE_16_BIT),
        )
        self._declared = Declarations(
            views,
            {_uncast(symbol): view for view, symbol in ranges.values()},
            native,
            min(_cast_sizes(instructions), default=8),
            Members(program, views, native),
            evaluate,
        )

    def _survey(self) -> Iterator[llvm.Instruction]:
        for function in self._functions:
            for inst in (inst for block in function.blocks for inst in block.instructions):
                yield inst
                if inst.callee is None or inst.callee in self._functions or operations.is_ignored(inst.callee):
                    continue
                if inst.callee.blocks:
                    self._functions.append(inst.callee)
                elif (name := operation_name(inst)) not in self._operations:
                    if name not in OPERATIONS and not hasattr(_STAGES[self.stage], operations.method_name(name)):
                        raise UnsupportedError(f"the reference does not run {name} in a {self.stage} shader")
                    self._operations.add(name)

    def run(self, launch: Launch, resources: Resources, freedom: Freedom = _ANY_DEVICE) -> Result:
        """Raises `UnusableInputsError` or `UnsupportedError`."""
        hindsights: dict[Any, Hindsight] = {}
        earlier = Result()
        for _ in range(_MOST_RUNS):
            run, descriptors = (
                Run(freedom, Result(steps=earlier.steps, earlier_ways=earlier.ways)),
                Descriptors(resources, 2 if self._declared.native else 4, hindsights),
            )
            new_machine = functools.partial(Machine, run, self._declared, descriptors)
            with np.errstate(all="ignore"):
                _STAGES[self.stage](Context(self.shader, run, self._operations, new_machine, self._call), launch).run()
                if not any(each.grew for each in hindsights.values()):
                    return _finish(run, descriptors)
            earlier = run.result
            for each in hindsights.values():
                each.grew = False
        raise UnusableInputsError("with these inputs, one race leads to another")

    def _call(self, machine: Machine, function: llvm.Function) -> None:
        def routine(callee: llvm.Function) -> Routine:
            key = callee, machine.run.freedom.exact
            if key not in self._routines:
                self._routines[key] = Routine(*key, self._declared.native)
            return self._routines[key]

        Activation(machine, routine, function).run()


def _uncast(symbol: Any) -> Any:
    return symbol.operands[0] if isinstance(symbol, llvm.Expression) else symbol


def _cast_sizes(instructions: list[llvm.Instruction]) -> Iterator[int]:
    """Of the scalars that are reached through a pointer to another type."""
    for inst in instructions:
        if inst.opcode in (llvm.LOAD, llvm.STORE, llvm.ATOMICRMW, llvm.CMPXCHG):
            pointer = inst.operands[0]
            while isinstance(pointer, llvm.Instruction | llvm.Expression) and pointer.opcode == llvm.GETELEMENTPTR:
                pointer = pointer.operands[0]
            if not isinstance(pointer, llvm.Global) and getattr(pointer, "opcode", None) != llvm.ALLOCA:
                yield from variables.scalar_sizes(inst.operands[0].type.element)


def _finish(run: Run, descriptors: Descriptors) -> Result:
    result = run.result
    for register, (_, memory) in descriptors.used.items():
        if memory.sites is not None and memory.invocations.any():
            result.resources[register] = expected_in(memory, run)
    result.sites = list(run.sites)
    places = [*result.resources.values(), *result.outputs.values(), *result.constants.values()]
    if not any((each.written & ~each.telling).any() for each in places):
        result.reasons = [each for each in result.reasons if each in result.hazards or each.startswith("a race")]
    elif not result.reasons:
        result.reasons = ["an undef, a NaN, or rounding or filtering with a wide range"]
    return result
