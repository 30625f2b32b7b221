"""The `hlsl-support` pass: what each shader model has, and what cannot be written in any."""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import group_size
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Interface
from shaderpipe.ir import Function, Inst, Module, Op, constant_bits
from shaderpipe.ir.spv import Decoration, Dim, ExecutionMode, GroupOperation, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_cross.hlsl.options import model_hint
from shaderpipe_cross.hlsl.signature import has_own_entry
from shaderpipe_cross.images import extras_of, is_level_zero
from shaderpipe_cross.support import FOUR_OFFSETS, PRINTF, STREAM_OUTPUT, Row, Signs, signs_of
from shaderpipe_cross.variables import path_of

_KEEP_DXIL: Final = "For Direct3D 12, use the target dxil, which is the compiled shader as it was."


def _is_wide(inst: Inst) -> bool:
    return width_of(inst.result_type) == 64


def _is_compared_oddly(inst: Inst) -> bool:
    return not {"Bias", "Grad"}.isdisjoint(extras_of(inst))


def _is_array_of_resources(inst: Inst) -> bool:
    is_buffer = inst.literal(0) != StorageClass.UniformConstant
    return inst.result_type.ref(1).op in ((Op.TypeRuntimeArray, Op.TypeArray) if is_buffer else (Op.TypeRuntimeArray,))


def _is_indexed(inst: Inst) -> bool:
    variable, indices = path_of(inst)
    is_resource = variable.op == Op.Variable and variable.literal(0) == StorageClass.UniformConstant
    return is_resource and any(constant_bits(index) is None for index in indices)


_ATOMICS: Final = signs_of("Op.Atomic", "IAdd And Or Xor SMin SMax UMin UMax Exchange CompareExchange")
_SCANS: Final = signs_of("Op.GroupNonUniform", "SMin SMax UMin UMax FMin FMax")
_BITWISE: Final = signs_of("Op.GroupNonUniformBitwise", "And Or Xor")
_QUADS: Final = "Op.GroupNonUniformQuadSwap Op.GroupNonUniformQuadBroadcast"
_COMPARISONS: Final = "Op.ImageSampleDrefImplicitLod Op.ImageSampleDrefExplicitLod"
_SAMPLES: Final = f"Op.ImageSampleImplicitLod Op.ImageSampleExplicitLod {_COMPARISONS}"
_RESOURCES: Final = "StorageClass.UniformConstant StorageClass.Uniform StorageClass.StorageBuffer"
_RAY_STAGES: Final = "RayGenerationKHR IntersectionKHR AnyHitKHR ClosestHitKHR MissKHR CallableKHR"

# Each needs the first shader model that has it.
BY_MODEL: Final[list[Row[str]]] = [
    Row("arrays of buffers, or unbounded arrays", _RESOURCES, "5.1", _is_array_of_resources),
    Row("arrays of textures or samplers with a variable index", "Op.AccessChain", "5.1", _is_indexed),
    Row("rasterizer-ordered views", "Op.BeginInvocationInterlockEXT", "5.1"),
    Row("wave operations", "Capability.GroupNonUniform Capability.GroupNonUniformBallot", "6.0"),
    Row("wave operations", "Capability.GroupNonUniformVote Capability.GroupNonUniformArithmetic", "6.0"),
    Row("wave operations", "Capability.GroupNonUniformShuffle Capability.GroupNonUniformQuad", "6.0"),
    Row("64-bit integers", "Capability.Int64 Op.UMulExtended Op.SMulExtended", "6.0"),
    Row("test for a helper lane", "BuiltIn.HelperInvocation Op.IsHelperInvocationEXT", "6.0"),
    Row("SV_ViewID", "BuiltIn.ViewIndex", "6.1"),
    Row("barycentrics", "BuiltIn.BaryCoordKHR BuiltIn.BaryCoordNoPerspKHR Decoration.PerVertexKHR", "6.1"),
    Row("16-bit types", "Capability.Float16 Capability.Int16 Capability.StorageBuffer16BitAccess", "6.2"),
    Row("SV_ShadingRate", "BuiltIn.ShadingRateKHR BuiltIn.PrimitiveShadingRateKHR", "6.4"),
    Row("ray queries", "Op.TypeRayQueryKHR", "6.5"),
    Row("mesh or amplification shaders", "ExecutionModel.MeshEXT ExecutionModel.TaskEXT", "6.5"),
    Row("bitwise prefixes", _BITWISE, "6.5", lambda inst: inst.literal(1) == GroupOperation.ExclusiveScan),
    Row("64-bit atomics", _ATOMICS, "6.6", _is_wide),
    Row("derivatives in compute shaders", "Capability.ComputeDerivativeGroupQuadsKHR", "6.6"),
    Row("derivatives in compute shaders", "Capability.ComputeDerivativeGroupLinearKHR", "6.6"),
    Row(
        "multisampled UAVs",
        "Op.TypeImage",
        "6.7",
        lambda image: image.operands[4:6] == [1, 2] and image.literal(1) != Dim.SubpassData,
    ),
    Row(
        "sampling of integers",
        "Op.ImageSampleImplicitLod Op.ImageSampleExplicitLod",
        "6.7",
        lambda inst: scalar_of(inst.result_type).op == Op.TypeInt,
    ),
    Row("sampling at a variable offset", _SAMPLES, "6.7", lambda inst: "Offset" in extras_of(inst)),
    Row("comparison with a bias or gradients", _COMPARISONS, "6.8", _is_compared_oddly),
    Row(
        "comparison at a level above zero", "Op.ImageSampleDrefExplicitLod", "6.7", lambda inst: not is_level_zero(inst)
    ),
]
# Each needs its hint.
NEVER: Final[list[Row[str]]] = [
    Row(
        "geometry shaders with several streams",
        "Op.EmitStreamVertex Op.EndStreamPrimitive Decoration.Stream",
        _KEEP_DXIL,
    ),
    Row(
        "hull or domain shaders", "ExecutionModel.TessellationControl ExecutionModel.TessellationEvaluation", _KEEP_DXIL
    ),
    Row("ray-tracing stages", signs_of("ExecutionModel.", _RAY_STAGES), _KEEP_DXIL),
    Row(
        "derivatives in a group that is neither one row nor made of squares",
        "ExecutionMode.DerivativeGroupLinearKHR",
        "Give the group an even width and height.",
        lambda entry: isinstance(entry, Function) and (entry.mode(ExecutionMode.LocalSize) or [1, 1, 1])[1:] != [1, 1],
    ),
    Row("residency status", "Capability.SparseResidency", _KEEP_DXIL),
    Row("textures of 64-bit integers", "Capability.Int64ImageEXT", _KEEP_DXIL),
    Row("8-bit types", "Capability.Int8 Capability.StorageBuffer8BitAccess", "Use 16 or 32 bits."),
    Row("pointers to memory", "Capability.PhysicalStorageBufferAddresses", "Bind the memory as a buffer."),
    PRINTF,
    Row("count of groups", "BuiltIn.NumWorkgroups", "Pass it in a constant buffer."),
    FOUR_OFFSETS,
    Row(
        "prefix of a minimum or a maximum",
        _SCANS,
        _KEEP_DXIL,
        lambda inst: inst.literal(1) != GroupOperation.Reduce,
    ),
]
# Without the source's signature, spirv-cross writes the entry point.
WITHOUT_SIGNATURE: Final[list[Row[str]]] = [
    Row("SV_ShadingRate", "BuiltIn.ShadingRateKHR BuiltIn.PrimitiveShadingRateKHR", 'Set dxc.route = "dxil".'),
    Row("geometry shaders", "ExecutionModel.Geometry", 'Give DXIL, or HLSL with dxc.route = "dxil".'),
    Row("base vertex or instance", "BuiltIn.BaseVertex BuiltIn.BaseInstance", "Pass it in a constant buffer."),
    Row(
        "inputs or outputs that share a location",
        "Decoration.Component",
        "Give each a location of its own.",
        lambda inst: bool(inst.decoration(Decoration.Component)),
    ),
]
IN_MESHES: Final[list[Row[str]]] = [
    Row(
        "clip or cull distances",
        "BuiltIn.ClipDistance BuiltIn.CullDistance",
        _KEEP_DXIL,
        lambda inst: inst.op == Op.Variable,
    ),
    Row("SV_ViewID or SV_ShadingRate", "BuiltIn.ViewIndex BuiltIn.PrimitiveShadingRateKHR", _KEEP_DXIL),
]


def _would_have_square_quads(module: Module, interface: Interface) -> bool:
    """Where the source's were four threads in a row."""
    entry = interface.entry
    if entry is None or entry.function.mode(ExecutionMode.DerivativeGroupQuadsKHR) is not None:
        return False
    size = group_size(module, entry.function)
    return bool(size) and size[0] % 2 == size[1] % 2 == 0


def run(job: Job, _: None) -> None:
    module, interface, model = job.module, interface_of(job.module), job.config.options("hlsl").shader_model
    if interface is None:
        return
    signs = Signs(module)
    if not module.source_bound:
        signs.refuse_missing("HLSL output", [STREAM_OUTPUT])
    signs.refuse_missing("HLSL output", NEVER)
    if interface.stage == "mesh":
        signs.refuse_missing("HLSL output of a mesh shader", IN_MESHES)
        if not any(port.varying.builtin == "Position" for port in interface.outputs) and not module.source_bound:
            raise InputError("HLSL output has no mesh shaders without a position", hint=_KEEP_DXIL)
    if not has_own_entry(module, interface) and (interface.stage != "mesh" or module.source_bound):
        signs.refuse_missing("HLSL output from SPIR-V", WITHOUT_SIGNATURE)
    if model >= "6.6" and _would_have_square_quads(module, interface):
        row = Row("quads in a row, in a group of even width and height", _QUADS, 'Set hlsl.shader-model = "6.5".')
        signs.refuse_missing(f"shader model {model}", [row])
    signs.refuse_missing(f"shader model {model}", BY_MODEL, lambda first: model_hint(model, first))
