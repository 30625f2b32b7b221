"""What each version of GLSL has, once the passes have done what they can."""

from collections.abc import Callable
from typing import Final, NamedTuple

from shaderpipe.interface.decoding import element_type, peel_arrays
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration, Dim, ExecutionMode, ImageOperands, StorageClass
from shaderpipe.ir.types import scalar_of, width_of
from shaderpipe_cross.glsl.dialect import NEVER, Dialect
from shaderpipe_cross.images import image_of
from shaderpipe_cross.support import Row


class Since(NamedTuple):
    """The first version of OpenGL's GLSL and of ES that has a feature."""

    desktop: int = NEVER
    es: int = NEVER
    # The extension that gives it to an earlier one, if `glsl.extensions` lists that.
    desktop_extension: str = ""
    es_extension: str = ""
    # Those of Vulkan GLSL, where they differ.
    vulkan: tuple[int, int] | None = None
    # What the source could do without it.
    otherwise: str = ""

    def extension(self, dialect: Dialect) -> str:
        """The one that this dialect needs for it, if any."""
        name = self.es_extension if dialect.es else self.desktop_extension
        return "" if dialect.since(*self._versions(dialect)) or not name else f"GL_{name}"

    def hint(self, dialect: Dialect) -> str:
        """Empty if the dialect has it."""
        versions, extension = self._versions(dialect), self.extension(dialect)
        if dialect.since(*versions) or extension in dialect.extensions:
            return ""
        ways = []
        if versions[dialect.es] != NEVER:
            ways.append(f"set glsl.version to {versions[dialect.es]} or later")
        if extension:
            ways.append(f"list {extension} in glsl.extensions")
        if not ways and versions[0] != NEVER:
            ways.append("set glsl.es = false")
        elif not ways and not dialect.vulkan and self.vulkan and self.vulkan[0] != NEVER:
            ways.append("set glsl.vulkan = true" + " and glsl.es = false" * (dialect.es and self.vulkan[1] == NEVER))
        text = ", or ".join(filter(None, [*ways, self.otherwise])) or "write SPIR-V"
        return f"{text[0].upper()}{text[1:]}."

    def _versions(self, dialect: Dialect) -> tuple[int, int]:
        return self.vulkan if dialect.vulkan and self.vulkan else (self.desktop, self.es)


VULKAN: Final = (0, 0)
DESKTOP_VULKAN: Final = (450, NEVER)
LATEST_VULKAN: Final = (460, NEVER)


def _wide(*widths: int) -> Callable[[Inst], bool]:
    return lambda inst: inst.literal(0) in widths


def _operands(inst: Inst) -> int:
    """The mask of an image instruction."""
    return next((operand for operand in inst.operands if isinstance(operand, int)), 0)


def _shape(inst: Inst) -> tuple[int, bool]:
    return image_of(inst).literal(1), image_of(inst).literal(3) == 1


def _lacks_shadow_form(inst: Inst) -> bool:
    """spirv-cross writes level 0 of an array or a cube as gradients of 0."""
    mask, shape = _operands(inst), _shape(inst)
    if shape == (Dim.Cube, True):
        return bool(mask & (ImageOperands.Bias | ImageOperands.Lod))
    if shape == (Dim.Dim2D, True) and mask & ImageOperands.Bias:
        return True
    return shape in ((Dim.Dim2D, True), (Dim.Cube, False)) and bool(
        mask & ImageOperands.Lod and constant_bits(inst.ref(4)) != 0
    )


def _chooses_descriptor(inst: Inst, *kinds: int) -> bool:
    base = inst.ref(0)
    if base.op != Op.Variable or base.result_type.ref(1).op != Op.TypeArray or len(inst.operands) < 2:
        return False
    kind = base.literal(0)
    if kind == StorageClass.UniformConstant:
        kind = (
            StorageClass.Image if element_type(base).op == Op.TypeImage and element_type(base).literal(5) == 2 else kind
        )
    return kind in kinds and constant_bits(inst.ref(1)) is None


def _is_descriptor_array(variable: Inst) -> bool:
    return variable.result_type.ref(1).op == Op.TypeRuntimeArray


def _is_block(variable: Inst) -> bool:
    type = element_type(variable)
    return type.decoration(Decoration.Block) is not None and type.decoration(Decoration.BuiltIn, 0) is None


def _is_variable(inst: Inst) -> bool:
    """gl_PerVertex has members that go unused."""
    return inst.op == Op.Variable


def _modes(entry: Inst, *modes: int) -> list[int]:
    """The first operand of each."""
    notes = entry.annotations or ()
    return [note.literal(1) for note in notes if note.op == Op.ExecutionMode and note.literal(0) in modes]


def _sets_float_denormals(entry: Inst) -> bool:
    return 32 in _modes(entry, ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero)


def is_wide_atomic(inst: Inst) -> bool:
    return width_of(inst.ref(0).result_type.ref(1)) == 64


def _is_output(variable: Inst) -> bool:
    return variable.op == Op.Variable and variable.literal(0) == StorageClass.Output


ATOMICS: Final = " ".join(f"Op.{name}" for name in vars(Op) if name.startswith("Atomic"))
WAVES: Final = " ".join(f"Op.{name}" for name in vars(Op) if name.startswith("GroupNonUniform"))
_PACKED_HALVES: Final = " ".join(f"GLSL.{name}" for name in vars(GLSL) if name.endswith("2x16"))
_WAVE_BUILT_INS: Final = " ".join(f"BuiltIn.{name}" for name in vars(BuiltIn) if "Subgroup" in name)
LAYER_FROM_VERTICES: Final = (
    "Capability.ShaderViewportIndexLayerEXT Capability.ShaderLayer Capability.ShaderViewportIndex"
)
_GATHERS: Final = "Op.ImageGather Op.ImageDrefGather"
_COMPARISONS: Final = "Op.ImageSampleDrefImplicitLod Op.ImageSampleDrefExplicitLod"
_NATIVE_16: Final = "compile without -enable-16bit-types"

TABLE: Final[list[Row[Since]]] = [
    # Stages.
    Row("compute shaders", "ExecutionModel.GLCompute", Since(430, 310)),
    Row("geometry shaders", "ExecutionModel.Geometry", Since(150, 320, "", "EXT_geometry_shader")),
    Row(
        "tessellation",
        "ExecutionModel.TessellationControl ExecutionModel.TessellationEvaluation",
        Since(400, 320, "", "EXT_tessellation_shader"),
    ),
    Row("mesh shaders", "ExecutionModel.MeshEXT ExecutionModel.TaskEXT", Since(vulkan=DESKTOP_VULKAN)),
    Row("ray tracing", "Capability.RayTracingKHR Capability.RayQueryKHR", Since(vulkan=LATEST_VULKAN)),
    Row(
        "geometry shader instances",
        "ExecutionMode.Invocations",
        Since(400, 310),
        lambda entry: _modes(entry, ExecutionMode.Invocations) != [1],
    ),
    Row("geometry streams", "Capability.GeometryStreams", Since(400)),
    # Types and arithmetic.
    Row("doubles", "Op.TypeFloat", Since(400), _wide(64)),
    Row("64-bit integers", "Op.TypeInt", Since(NEVER, NEVER, "ARB_gpu_shader_int64", vulkan=(400, NEVER)), _wide(64)),
    Row("16-bit types", "Op.TypeInt Op.TypeFloat", Since(vulkan=DESKTOP_VULKAN, otherwise=_NATIVE_16), _wide(8, 16)),
    Row(
        "arrays of arrays",
        "Op.TypeArray Op.TypeRuntimeArray",
        Since(430, 310, "ARB_arrays_of_arrays"),
        lambda type: type.ref(0).op == Op.TypeArray,
    ),
    Row(
        "casts between floats and their bits",
        "Op.Bitcast",
        Since(330, 300, "ARB_shader_bit_encoding"),
        lambda inst: scalar_of(inst.result_type).op != scalar_of(inst.ref(0).result_type).op,
    ),
    Row("`precise`", "Decoration.NoContraction", Since(400, 320, otherwise="compile without it, and without -Gis")),
    Row(
        "control of denormals",
        "ExecutionMode.DenormPreserve ExecutionMode.DenormFlushToZero",
        Since(otherwise="compile without -denorm"),
        _sets_float_denormals,
    ),
    Row("carries or wide products", "Op.IAddCarry Op.ISubBorrow Op.UMulExtended Op.SMulExtended", Since(400, 310)),
    Row("frexp or ldexp", "GLSL.Frexp GLSL.FrexpStruct GLSL.Ldexp", Since(400, 310)),
    Row("packed bytes", "GLSL.PackUnorm4x8 GLSL.PackSnorm4x8 GLSL.UnpackUnorm4x8 GLSL.UnpackSnorm4x8", Since(400, 310)),
    Row(
        "packed halves",
        _PACKED_HALVES,
        Since(420, 300, "ARB_shading_language_packing"),
    ),
    Row("matrix determinants", "GLSL.Determinant", Since(150, 300)),
    Row(
        "wave operations",
        WAVES,
        Since(vulkan=VULKAN),
    ),
    Row(
        "derivatives outside pixel shaders",
        "Capability.ComputeDerivativeGroupLinearKHR Capability.ComputeDerivativeGroupQuadsKHR",
        Since(),
    ),
    Row(
        "fine derivatives",
        "Op.DPdxFine Op.DPdyFine Op.FwidthFine",
        Since(450, NEVER, "ARB_derivative_control", otherwise="use ddx and ddy"),
    ),
    # Buffers and arrays of resources.
    Row("named uniform blocks", "StorageClass.Uniform", Since(150, 300)),
    Row("storage buffers", "StorageClass.StorageBuffer Decoration.BufferBlock", Since(430, 310)),
    Row(
        "64-bit atomics",
        ATOMICS,
        Since(vulkan=DESKTOP_VULKAN),
        is_wide_atomic,
    ),
    Row("buffer addresses", "Capability.PhysicalStorageBufferAddresses", Since(vulkan=(450, 320))),
    Row(
        "unbounded arrays of resources",
        "Op.Variable",
        Since(vulkan=DESKTOP_VULKAN, otherwise="give it a size"),
        _is_descriptor_array,
    ),
    Row("indices into resources that differ between lanes", "Decoration.NonUniform", Since(vulkan=VULKAN)),
    Row(
        "variable indices into textures or constant buffers",
        "Op.AccessChain",
        Since(400, 320),
        lambda inst: _chooses_descriptor(inst, StorageClass.UniformConstant, StorageClass.Uniform),
    ),
    Row(
        "variable indices into images or storage buffers",
        "Op.AccessChain",
        Since(400),
        lambda inst: _chooses_descriptor(inst, StorageClass.Image, StorageClass.StorageBuffer),
    ),
    # Textures and images.
    Row("storage images", "Op.TypeImage", Since(420, 310), lambda image: image.literal(5) == 2),
    Row("typed buffers", "Dim.Buffer", Since(140, 320, "", "EXT_texture_buffer")),
    Row(
        "arrays of cubes",
        "Dim.Cube",
        Since(400, 320, "ARB_texture_cube_map_array", "EXT_texture_cube_map_array"),
        lambda image: image.literal(3) == 1,
    ),
    Row("multisampled textures", "Op.TypeImage", Since(150, 310), lambda image: image.literal(4) == 1),
    Row("multisampled arrays", "Op.TypeImage", Since(150, 320), lambda image: image.operands[3:5] == [1, 1]),
    Row("multisampled storage images", "Op.TypeImage", Since(420), lambda image: image.operands[4:6] == [1, 2]),
    Row("input attachments", "Dim.SubpassData", Since(vulkan=VULKAN)),
    Row("atomics on images", "Op.ImageTexelPointer", Since(420, 320, "", "OES_shader_image_atomic")),
    Row(
        "atomics on images of floats",
        "Op.ImageTexelPointer",
        Since(vulkan=DESKTOP_VULKAN, otherwise="declare it with uint"),
        lambda inst: inst.result_type.ref(1).op == Op.TypeFloat,
    ),
    Row("64-bit images", "Capability.Int64ImageEXT", Since()),
    Row("sizes of storage images", "Op.ImageQuerySize", Since(430, 310), lambda inst: image_of(inst).literal(5) == 2),
    Row(
        "sampling at a variable offset",
        "Op.ImageSampleImplicitLod Op.ImageSampleExplicitLod "
        "Op.ImageSampleDrefImplicitLod Op.ImageSampleDrefExplicitLod",
        Since(otherwise="add the offset to the coordinates"),
        lambda inst: bool(_operands(inst) & ImageOperands.Offset),
    ),
    Row("gathering", _GATHERS, Since(400, 310)),
    Row(
        "gathering at a variable offset",
        _GATHERS,
        Since(400, 320),
        lambda inst: bool(_operands(inst) & (ImageOperands.Offset | ImageOperands.ConstOffsets)),
    ),
    Row(
        "counts of mip levels",
        "Op.ImageQueryLevels",
        Since(430, NEVER, "ARB_texture_query_levels", otherwise="measure level 0 alone"),
    ),
    Row("counts of samples", "Op.ImageQuerySamples", Since(450, NEVER, "ARB_shader_texture_image_samples")),
    Row("CalculateLevelOfDetail", "Op.ImageQueryLod", Since(400, NEVER, "", "EXT_texture_query_lod")),
    Row(
        "comparisons at a level or a bias in an array or a cube",
        _COMPARISONS,
        Since(otherwise="use SampleCmp"),
        _lacks_shadow_form,
    ),
    Row(
        "comparisons with gradients in an array of cubes",
        _COMPARISONS,
        Since(),
        lambda inst: _shape(inst) == (Dim.Cube, True) and bool(_operands(inst) & ImageOperands.Grad),
    ),
    Row(
        "comparisons at an offset in an array",
        "Op.ImageSampleDrefImplicitLod",
        Since(430),
        lambda inst: _shape(inst) == (Dim.Dim2D, True) and bool(_operands(inst) & ImageOperands.ConstOffset),
    ),
    Row(
        "clamps on the level of detail",
        "Capability.MinLod",
        Since(NEVER, NEVER, "ARB_sparse_texture_clamp", vulkan=DESKTOP_VULKAN),
    ),
    Row(
        "residency of tiles",
        "Capability.SparseResidency",
        Since(NEVER, NEVER, "ARB_sparse_texture2", vulkan=DESKTOP_VULKAN),
    ),
    Row(
        "rasterizer-ordered views",
        "Op.BeginInvocationInterlockEXT",
        Since(NEVER, NEVER, "ARB_fragment_shader_interlock", "NV_fragment_shader_interlock", vulkan=DESKTOP_VULKAN),
    ),
    Row(
        "residency of a buffer's tiles",
        "Op.ImageSparseFetch Op.ImageSparseRead",
        Since(),
        lambda inst: _shape(inst)[0] == Dim.Buffer,
    ),
    # Inputs and outputs.
    Row(
        "first vertex or instance",
        "BuiltIn.BaseVertex BuiltIn.BaseInstance",
        Since(140, vulkan=(440, NEVER), otherwise="set bindings.subtract-base = false"),
    ),
    Row(
        "index of the draw", "BuiltIn.DrawIndex", Since(460, NEVER, "ARB_shader_draw_parameters", vulkan=DESKTOP_VULKAN)
    ),
    Row("built-ins of waves", _WAVE_BUILT_INS, Since(vulkan=VULKAN)),
    Row(
        "arrays among the values of each vertex of a patch or a primitive",
        "StorageClass.Input StorageClass.Output",
        Since(150),
        lambda variable: len(peel_arrays(variable.result_type.ref(1))[1]) > 1,
    ),
    Row(
        "point size in geometry shaders",
        "Capability.GeometryPointSize",
        Since(150, NEVER, "", "EXT_geometry_point_size"),
    ),
    Row(
        "point size in tessellation",
        "Capability.TessellationPointSize",
        Since(400, NEVER, "", "EXT_tessellation_point_size"),
    ),
    Row("SV_ViewID", "BuiltIn.ViewIndex", Since(vulkan=VULKAN)),
    Row("clip distances", "BuiltIn.ClipDistance", Since(140, NEVER, "", "EXT_clip_cull_distance"), _is_variable),
    Row(
        "cull distances",
        "BuiltIn.CullDistance",
        Since(450, NEVER, "ARB_cull_distance", "EXT_clip_cull_distance"),
        _is_variable,
    ),
    Row("SV_PrimitiveID", "BuiltIn.PrimitiveId", Since(150, 320, "", "EXT_geometry_shader")),
    Row(
        "layer or viewport outside geometry shaders",
        LAYER_FROM_VERTICES,
        Since(NEVER, NEVER, "ARB_shader_viewport_layer_array", vulkan=DESKTOP_VULKAN),
    ),
    Row("SV_ViewportArrayIndex", "BuiltIn.ViewportIndex", Since(410)),
    Row(
        "layer or viewport in pixel shaders",
        "BuiltIn.Layer BuiltIn.ViewportIndex",
        Since(430, 320),
        lambda variable: not _is_output(variable),
    ),
    Row("noperspective", "Decoration.NoPerspective", Since(140, NEVER, "", "NV_shader_noperspective_interpolation")),
    Row(
        "shading by sample",
        "BuiltIn.SampleId BuiltIn.SamplePosition BuiltIn.SampleMask Decoration.Sample",
        Since(400, 320),
    ),
    Row(
        "interpolation on request",
        "GLSL.InterpolateAtCentroid GLSL.InterpolateAtSample GLSL.InterpolateAtOffset",
        Since(400, 320),
    ),
    Row("IsHelperLane", "BuiltIn.HelperInvocation", Since(450, 310)),
    Row("[earlydepthstencil]", "ExecutionMode.EarlyFragmentTests", Since(420, 310)),
    Row("dual-source blending", "Decoration.Index", Since(330, NEVER, "", "EXT_blend_func_extended")),
    Row(
        "SV_StencilRef",
        "BuiltIn.FragStencilRefEXT",
        Since(NEVER, NEVER, "ARB_shader_stencil_export", vulkan=DESKTOP_VULKAN),
    ),
    Row(
        "SV_InnerCoverage",
        "BuiltIn.FullyCoveredEXT",
        Since(NEVER, NEVER, "NV_conservative_raster_underestimation", vulkan=DESKTOP_VULKAN),
    ),
    Row(
        "barycentrics",
        "BuiltIn.BaryCoordKHR BuiltIn.BaryCoordNoPerspKHR Decoration.PerVertexKHR",
        Since(vulkan=(450, 320)),
    ),
    Row("shading rates", "BuiltIn.ShadingRateKHR BuiltIn.PrimitiveShadingRateKHR", Since(vulkan=(450, 310))),
    Row("inputs for each primitive", "Decoration.PerPrimitiveEXT", Since(vulkan=DESKTOP_VULKAN)),
    Row(
        "blocks of inputs or outputs",
        "StorageClass.Input StorageClass.Output",
        Since(150, 320, "", "EXT_shader_io_blocks"),
        _is_block,
    ),
]
