"""Every stage, and every family of operations."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.spv import ExecutionModel
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.operations import arithmetic, barriers, bits, buffers, registers, sampling, texels, waves
from shaderpipe_dxil.lower.stages import (
    base,
    compute,
    geometry,
    hit_objects,
    mesh,
    pixel,
    ray_query,
    raytracing,
    tessellation,
    vertex,
)
from shaderpipe_dxil.lower.stages.base import Stage
from shaderpipe_dxil.program.refusals import unsupported

# The titles name the rows of docs/operations.md: run scripts/generate_operations.py after adding an operation.
FAMILIES: Final[dict[str, list[Operation]]] = {
    "Arithmetic": arithmetic.OPERATIONS,
    "Bits and packed bytes": bits.OPERATIONS,
    "Handles, buffers and atomics": buffers.OPERATIONS,
    "Texels": texels.OPERATIONS,
    "Sampling and derivatives": sampling.OPERATIONS,
    "Waves and quads": waves.OPERATIONS,
    "Barriers": barriers.OPERATIONS,
    "Temporary registers": registers.OPERATIONS,
    "Signatures": base.OPERATIONS,
    "Thread groups": compute.OPERATIONS,
    "Vertex shaders": vertex.OPERATIONS,
    "Pixel shaders": pixel.OPERATIONS,
    "Geometry shaders": geometry.OPERATIONS,
    "Hull and domain shaders": tessellation.OPERATIONS,
    "Mesh and amplification shaders": mesh.OPERATIONS,
    "Ray-tracing pipelines": raytracing.OPERATIONS,
    "Hit objects": hit_objects.OPERATIONS,
    "Ray queries": ray_query.OPERATIONS,
}
OPERATIONS: Final = {operation.number: operation for family in FAMILIES.values() for operation in family}


def create_stage(context: Context) -> Stage:
    name = context.shader.stage
    if name == "compute":
        return compute.Compute(context, ExecutionModel.GLCompute)
    if name == "vertex":
        return vertex.Vertex(context, ExecutionModel.Vertex)
    if name == "pixel":
        return pixel.Pixel(context, ExecutionModel.Fragment)
    if name == "geometry":
        return geometry.Geometry(context, ExecutionModel.Geometry)
    if name == "hull":
        return tessellation.Hull(context, ExecutionModel.TessellationControl)
    if name == "domain":
        return tessellation.Domain(context, ExecutionModel.TessellationEvaluation)
    if name == "mesh":
        return mesh.Mesh(context, ExecutionModel.MeshEXT)
    if name == "amplification":
        return mesh.Amplification(context, ExecutionModel.TaskEXT)
    if name in raytracing.MODELS:
        return raytracing.RayStage(context, raytracing.MODELS[name])
    raise unsupported(f"a {name} shader")
