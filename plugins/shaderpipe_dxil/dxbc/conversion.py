"""A container with shader model 4 or 5 code, to the LLVM module that DXC might have written.

A hull shader's fork and join phases become one patch-constant function, with each instance spelled out.
"""

from __future__ import annotations

from shaderpipe_dxil.dxbc import tokens
from shaderpipe_dxil.dxbc.classes import link
from shaderpipe_dxil.dxbc.declarations import Phase
from shaderpipe_dxil.dxbc.flow import Routine
from shaderpipe_dxil.dxbc.graph import Block, Budget, Builder
from shaderpipe_dxil.dxbc.inference import infer
from shaderpipe_dxil.dxbc.labels import Paths
from shaderpipe_dxil.dxbc.metadata import describe
from shaderpipe_dxil.dxbc.parts import malformed
from shaderpipe_dxil.dxbc.registers import Registers, output_key
from shaderpipe_dxil.dxbc.shader import Shader
from shaderpipe_dxil.dxbc.signatures import Signature
from shaderpipe_dxil.dxbc.writing import Writer
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.llvm.context import Context
from shaderpipe_dxil.program.container import Container


def convert(container: Container, code: bytes, bodies: bool, interfaces: dict[str, tuple[str, ...]]) -> llvm.Module:
    """`interfaces` names the class instances for each interface variable. Without `bodies`, no code is translated."""
    shader, context, budget = Shader(container, code), Context(), Budget()
    writer, phases = Writer(context), shader.declared.phases
    if not bodies:
        phases = [Phase("")]
    elif shader.declared.interfaces:
        shader.slots = link(container.part("IFCE"), shader.interface_names, interfaces)
    if shader.stage != tokens.HULL:
        functions = [writer.function("main", _blocks(shader, budget, phases, shader.outputs))]
    else:
        for_points = [phase for phase in phases if phase.name == "hs_control_point_phase"]
        for_patch = [phase for phase in phases[1:] if phase.name != "hs_control_point_phase"]
        if len(for_points) > 1 or phases[0].statements:
            raise malformed("a hull shader has two control-point phases, or code outside any phase")
        functions = [
            writer.function("main", _blocks(shader, budget, for_points, shader.outputs)),
            writer.function("patch_constants", _blocks(shader, budget, for_patch, shader.patch)),
        ]
    describe(context, shader, functions)
    return context.module


def _blocks(shader: Shader, budget: Budget, phases: list[Phase], outputs: Signature) -> list[Block]:
    builder = Builder(budget)
    builder.keeps_order = shader.keeps_order
    registers = Registers(shader, builder, outputs)
    paths = Paths(registers)
    if not phases:
        if outputs is shader.outputs:
            _pass_control_point(registers)
        phases = [Phase("")]
    for phase in phases:
        for instance in range(phase.instances):
            registers.start(phase, instance)
            Routine(paths, phase is phases[-1] and instance == phase.instances - 1).translate()
    infer(builder)
    return builder.blocks


def _pass_control_point(registers: Registers) -> None:
    """A hull shader with no control-point phase copies its inputs."""
    point = registers.builder.call("OutputControlPointID", "i:", [])
    for cell in registers.shader.inputs.cells:
        registers.values[output_key(cell.slot)] = registers.load("LoadInput", cell, [point])
