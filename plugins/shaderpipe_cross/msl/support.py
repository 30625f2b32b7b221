"""The `msl-support` pass: what each version of MSL has on each platform, and what Metal lacks."""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import Decoration, Dim, ExecutionModel, GroupOperation, StorageClass
from shaderpipe.ir.types import width_of
from shaderpipe_cross.images import extras_of, image_of, is_level_zero
from shaderpipe_cross.msl.options import MslOptions
from shaderpipe_cross.support import FOUR_OFFSETS, PRINTF, STREAM_OUTPUT, Row, Signs, signs_of

_SAMPLES: Final = "Op.ImageSampleImplicitLod Op.ImageSampleExplicitLod"
_COMPARISONS: Final = "Op.ImageSampleDrefImplicitLod Op.ImageSampleDrefExplicitLod"
_WAVES: Final = "Capability.GroupNonUniform Capability.GroupNonUniformVote Capability.GroupNonUniformBallot"


def _is_1d(inst: Inst) -> bool:
    return image_of(inst).literal(1) == Dim.Dim1D


def _is_array(variable: Inst) -> bool:
    return variable.result_type.ref(1).op in (Op.TypeArray, Op.TypeRuntimeArray)


def _is_output(inst: Inst) -> bool:
    return inst.op == Op.Variable and inst.literal(0) == StorageClass.Output


# Each needs the first version that has it on macOS, and on iOS.
BY_VERSION: Final[list[Row[tuple[str, str]]]] = [
    Row("rasterizer-ordered views", "Op.BeginInvocationInterlockEXT", ("2.0", "2.0")),
    Row("arrays of textures or samplers", "StorageClass.UniformConstant", ("2.0", "2.0"), _is_array),
    Row("viewport index", "BuiltIn.ViewportIndex", ("2.0", "2.1")),
    Row("stencil output", "BuiltIn.FragStencilRefEXT", ("2.1", "2.1")),
    Row("arrays of multisampled textures", "Op.TypeImage", ("2.1", "2.3"), lambda image: image.operands[3:5] == [1, 1]),
    Row("invariant position", "Decoration.Invariant", ("2.1", "2.1")),
    Row("test for a helper lane", "BuiltIn.HelperInvocation Op.IsHelperInvocationEXT", ("2.1", "2.3")),
    Row("wave reductions", "Capability.GroupNonUniformArithmetic", ("2.2", "2.3")),
    Row(
        "wave operations", f"{_WAVES} Capability.GroupNonUniformShuffle Capability.GroupNonUniformQuad", ("2.2", "2.2")
    ),
    Row("64-bit integers", "Capability.Int64", ("2.3", "2.3")),
    Row("query of the level of detail", "Op.ImageQueryLod", ("2.2", "2.2")),
    Row("clamp of the level of detail", "Capability.MinLod", ("2.2", "2.2")),
    Row("barycentrics", "BuiltIn.BaryCoordKHR BuiltIn.BaryCoordNoPerspKHR", ("2.2", "2.3")),
    Row("interpolation on request", "Capability.InterpolationFunction", ("2.3", "2.3")),
    Row(
        "comparison at a level above zero",
        "Op.ImageSampleDrefExplicitLod",
        ("2.3", "1.2"),
        lambda inst: not is_level_zero(inst),
    ),
    Row("ray queries", "Op.TypeRayQueryKHR", ("2.4", "2.4")),
    Row("mesh or amplification shaders", "ExecutionModel.MeshEXT ExecutionModel.TaskEXT", ("3.0", "3.0")),
]
# Each needs its hint.
NEVER: Final[list[Row[str]]] = [
    STREAM_OUTPUT,
    Row("geometry shaders", "ExecutionModel.Geometry", "Do the work in a vertex or a compute shader."),
    Row(
        "ray-tracing stages",
        signs_of("ExecutionModel.", "RayGenerationKHR IntersectionKHR AnyHitKHR ClosestHitKHR MissKHR CallableKHR"),
        "Use a RayQuery in a compute shader.",
    ),
    Row("tessellation of isolines", "ExecutionMode.Isolines", "Use the tri or the quad domain."),
    Row("tessellation into points", "ExecutionMode.PointMode", "Use a triangle topology."),
    Row("doubles", "Capability.Float64", "Use float."),
    Row("64-bit atomics", "Capability.Int64Atomics Capability.Int64ImageEXT", "Use 32 bits."),
    Row(
        "wave products of 64 bits",
        "Op.GroupNonUniformIMul",
        "Give the operand a 32-bit type: DXC makes a bare literal 64 bits wide.",
        lambda inst: width_of(inst.result_type) == 64,
    ),
    Row(
        "prefix of a minimum, a maximum or a bitwise operation",
        signs_of("Op.GroupNonUniform", "SMin SMax UMin UMax FMin FMax BitwiseAnd BitwiseOr BitwiseXor"),
        "Combine the lanes in a loop of WaveReadLaneAt.",
        lambda inst: inst.literal(1) in (GroupOperation.InclusiveScan, GroupOperation.ExclusiveScan),
    ),
    Row(
        "hit group index in a ray query",
        "Op.RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR",
        "Look it up in a buffer, by the instance's index.",
    ),
    Row("cull distances", "BuiltIn.CullDistance", "Use SV_ClipDistance.", _is_output),
    Row("SV_ShadingRate", "BuiltIn.ShadingRateKHR BuiltIn.PrimitiveShadingRateKHR", "Use a rasterization rate map."),
    Row("SV_InnerCoverage", "BuiltIn.FullyCoveredEXT", "Leave it out: Metal has no conservative rasterization."),
    Row("GetAttributeAtVertex", "Decoration.PerVertexKHR", "Read the vertices from a buffer, by SV_PrimitiveID."),
    PRINTF,
    Row("draw index", "BuiltIn.DrawIndex", "Pass it in a constant buffer."),
    Row("residency status", "Capability.SparseResidency", "Keep a map of the resident tiles in a texture."),
    Row(
        "derivatives in compute shaders",
        "Capability.ComputeDerivativeGroupQuadsKHR Capability.ComputeDerivativeGroupLinearKHR",
        "Use SampleLevel or SampleGrad, and QuadReadAcrossX and Y.",
    ),
    Row(
        "writable multisampled textures",
        "Op.TypeImage",
        "Use a texture array.",
        lambda image: image.operands[4:6] == [1, 2] and image.literal(1) != Dim.SubpassData,
    ),
    FOUR_OFFSETS,
    Row(
        "exchange of floats in a texture",
        "Op.AtomicExchange",
        "Declare it with uint, and use asuint.",
        lambda inst: inst.result_type.op == Op.TypeFloat,
    ),
    Row(
        "inputs with 64 bits",
        "StorageClass.Input",
        "Pass the two halves.",
        lambda inst: inst.decoration(Decoration.Location) is not None and width_of(inst.result_type.ref(1)) == 64,
    ),
]
# Each needs an argument of spirv-cross, which asks something of the host.
BY_ARGUMENT: Final[list[Row[str]]] = [
    Row("SV_ViewID", "BuiltIn.ViewIndex", "--msl-multiview"),
    Row("comparison in a 1D texture", _COMPARISONS, "--msl-texture-1d-as-2d", _is_1d),
    Row(
        "levels in a 1D texture",
        "Op.ImageQuerySizeLod",
        "--msl-texture-1d-as-2d",
        lambda inst: _is_1d(inst) and constant_bits(inst.ref(1)) != 0,
    ),
    Row("level of detail in a 1D texture", "Op.ImageQueryLod", "--msl-texture-1d-as-2d", _is_1d),
    Row(
        "offset in a 1D texture",
        _SAMPLES,
        "--msl-texture-1d-as-2d",
        lambda inst: _is_1d(inst) and "ConstOffset" in extras_of(inst),
    ),
]
_IN_MESHES: Final[list[Row[str]]] = [
    Row(
        "clip distances in a mesh shader", "BuiltIn.ClipDistance", "Pass the distance on, and clip in the pixel shader."
    ),
]
_IN_PIXELS: Final[list[Row[tuple[str, str]]]] = [Row("SV_PrimitiveID", "BuiltIn.PrimitiveId", ("2.2", "2.3"))]


def run(job: Job, _: None) -> None:
    module = job.module
    options: MslOptions = job.config.options("msl")
    is_ios = options.platform == "ios"

    def by_version(firsts: tuple[str, str]) -> str:
        return f'Set msl.version = "{firsts[is_ios]}".' if options.version < firsts[is_ios] else ""

    def by_argument(argument: str) -> str:
        return "" if argument in options.arguments else f'Add "{argument}" to msl.arguments, and bind as it asks.'

    signs = Signs(module)
    signs.refuse_missing("Metal", NEVER)
    if any(entry.model == ExecutionModel.MeshEXT for entry in module.entry_points):
        signs.refuse_missing("MSL output", _IN_MESHES)
    signs.refuse_missing("Metal", BY_ARGUMENT, by_argument)
    dialect = f"MSL {options.version} for {'iOS' if is_ios else 'macOS'}"
    signs.refuse_missing(dialect, BY_VERSION, by_version)
    if any(entry.model == ExecutionModel.Fragment for entry in module.entry_points):
        signs.refuse_missing(dialect, _IN_PIXELS, by_version)
