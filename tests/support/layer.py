"""Khronos's validation layer, on pipelines that get nothing but what a shader's reflection asks for.

    reports({"blur": shaderpipe.compile("blur.dxil")})     # {"blur": ["VUID-...: ..."]}, or {} if all is well
    python -m support.layer FILE...                        # the same for each shader of these files

The device has Vulkan 1.3, the reflected features, and the extensions that define them. The pipeline's layout is the
reflected resources. A shader is joined by the smallest stages that make a pipeline whole.
"""

import functools
import os
import pickle
import re
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import shaderpipe
from shaderpipe.config import Config
from shaderpipe.device import RefusedError, Stage
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from shaderpipe.job import Job, Source
from shaderpipe.pipeline import Pipeline
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.executors.vulkan.api import NULL, constant, ffi, vk
from shaderpipe_validate.executors.vulkan.capabilities import stage_bit
from shaderpipe_validate.executors.vulkan.context import EXTENSIONS, Context, Run

LACKS = "the adapter lacks "
_MANIFEST = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"
_STAGES = {
    "pixel": "fragment",
    "hull": "tessellation_control",
    "domain": "tessellation_evaluation",
    "amplification": "task",
    "ray-generation": "raygen",
}
# For a resource that is only read, and for one that may be written.
_DESCRIPTORS = {
    "constant-buffer": ("uniform_buffer",) * 2,
    "typed-buffer": ("uniform_texel_buffer", "storage_texel_buffer"),
    "texture": ("sampled_image", "storage_image"),
    "sampler": ("sampler",) * 2,
    "acceleration-structure": ("acceleration_structure_khr",) * 2,
}
_HIT_GROUP = {"closest_hit": "closestHitShader", "any_hit": "anyHitShader", "intersection": "intersectionShader"}
_TOPOLOGIES = {
    ExecutionMode.InputPoints: "point_list",
    ExecutionMode.InputLines: "line_list",
    ExecutionMode.InputLinesAdjacency: "line_list_with_adjacency",
    ExecutionMode.InputTrianglesAdjacency: "triangle_list_with_adjacency",
}
_FORMATS = {"f": "r32g32b32a32_sfloat", "u": "r32g32b32a32_uint", "i": "r32g32b32a32_sint"}
_HANDED_ON = (BuiltIn.Position, BuiltIn.ClipDistance, BuiltIn.CullDistance)
_NONE = 0xFFFFFFFF


def prefix_with(file):
    """The installation that has this file, among those whose programs are on the PATH."""
    prefixes = [Path(folder).parent for folder in os.get_exec_path() if (Path(folder).parent / file).exists()]
    assert prefixes, f"{file} is not installed; scripts/test installs what the suite needs"
    return prefixes[0]


def layer_environment():
    prefix = prefix_with(_MANIFEST)
    return os.environ | {
        "VK_ADD_LAYER_PATH": str((prefix / _MANIFEST).parent),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(prefix / "lib"), os.getenv("LD_LIBRARY_PATH")])),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_ENABLE_MESSAGE_LIMIT": "false",
        "VK_LAYER_CHECK_SHADERS_CACHING": "false",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


def reports(results):
    """What the layer says of each `shaderpipe.Result`, by its key. Those that it passes are left out."""
    shaders = pickle.dumps([(result.data, result.reflection) for result in results.values()])
    command = [sys.executable, "-P", "-c", "from support.layer import _serve; _serve()"]
    done = subprocess.run(command, input=shaders, capture_output=True, env=layer_environment(), timeout=600)
    said = done.stdout.decode(errors="replace").split("\nnext shader\n")[1:]
    assert done.returncode == 0, f"{list(results)[len(said) - 1]}: {said[-1:]} {done.stderr.decode()}"
    pattern = rf"^Validation Error: \[ (\S+) \].*\n(.*)|^({LACKS}.*|vk\w+ failed.*)"
    found = [[": ".join(filter(None, parts)) for parts in re.findall(pattern, text, re.M)] for text in said]
    return {key: messages for key, messages in zip(results, found, strict=True) if messages}


def every_shader(paths, **settings):
    """The result for each entry point of each file, less those that are refused."""
    pipeline, results = Pipeline(Config.load()), {}
    for path in paths:
        entries = []
        with suppress(shaderpipe.ShaderpipeError):
            entries = pipeline.entries(Job(Source.from_file(str(path)), pipeline.config)) or [None]
        for entry in entries:
            with suppress(shaderpipe.ShaderpipeError):
                results[f"{Path(path).stem}:{entry or ''}"] = shaderpipe.compile(path, entry=entry, settings=settings)
    return results


class _Device(Context):
    def __init__(self, features):
        self.wanted = set(features)
        for extension, structure in EXTENSIONS.items():
            fields = dict(ffi.typeof(f"VkPhysicalDevice{structure}").fields) if structure else {}
            if fields.keys() & features and "_NV_" not in extension:
                self.wanted.add(extension)
        if "accelerationStructure" in features:
            self.wanted.add("VK_KHR_deferred_host_operations")
        if "shaderMaximalReconvergence" in features:
            self.wanted.add("VK_KHR_shader_maximal_reconvergence")
        super().__init__()

    def wants(self, name):
        return name in self.wanted


def _serve():
    @functools.lru_cache(1)
    def device(features):
        for old in opened:
            old.scope.close()
        opened[:] = [_Device(features)]
        return opened[0]

    opened = []
    for spirv, reflection in pickle.load(sys.stdin.buffer):
        print("\nnext shader", flush=True)
        features = frozenset(reflection["features"])
        context = device(features)
        if features - context.features:
            print(LACKS + ", ".join(sorted(features - context.features)), flush=True)
            continue
        with closing(Run(context)) as run:
            try:
                _create_pipeline(run, spirv, reflection)
            except RefusedError as error:
                print(error.message, flush=True)


def _layout(run, reflection, stages):
    sets = {}
    ends = [each["offset"] + each["size"] for each in reflection["resources"] if each["kind"] == "push-constants"]
    if reflection["root_signature"] and reflection["root_signature"].get("push_constants_size"):
        ends = [reflection["root_signature"]["push_constants_size"]]
    pushed = [(stages, 0, max(ends) + -max(ends) % 4)] if ends else []
    for resource in reflection["resources"]:
        if resource["kind"] in ("push-constants", "shader-record"):
            continue
        kind = _DESCRIPTORS.get(resource["kind"], ("storage_buffer",) * 2)[resource["writable"]]
        kind = "combined_image_sampler" if resource["combined"] else kind
        binding = (resource["binding"], constant("DESCRIPTOR_TYPE", kind), resource["count"] or 1, stages)
        sets.setdefault(resource["set"], set()).add(binding)
    if max(sets, default=0) >= run.context.limits.maxBoundDescriptorSets:
        raise RefusedError(f"{LACKS}descriptor set {max(sets)}")
    layouts = [
        run.create("DescriptorSetLayout", bindingCount=len(bindings), pBindings=bindings)
        for bindings in (list(sets.get(index, ())) for index in range(max(sets, default=-1) + 1))
    ]
    return run.create(
        "PipelineLayout",
        setLayoutCount=len(layouts),
        pSetLayouts=layouts,
        pushConstantRangeCount=len(pushed),
        pPushConstantRanges=pushed,
    )


def _stage(run, kind, stage):
    code = ffi.cast("uint32_t*", run.array("char", stage.spirv))
    module = run.create("ShaderModule", codeSize=len(stage.spirv), pCode=code)
    return run.new("PipelineShaderStageCreateInfo", stage=stage_bit(kind), module=module, pName=stage.entry.encode())


def _partner(model, modes=(), inputs=(), vertices=0):
    """A shader that does nothing, and has an output for each of the next one's `inputs`."""
    module = Module()
    module.version = 0x10400
    function = module.add_function("main")
    block = function.add_block()
    block.terminator = Inst(Op.Return, None, [])
    entry = module.add_entry_point(model, function, "main")
    for mode in modes:
        function.add_mode(*mode)

    def copy(type):
        operands = [copy(operand) if isinstance(operand, Inst) else operand for operand in type.operands]
        return module.intern(type.op, type.type and copy(type.type), operands)

    for source, type in inputs:
        type = copy(type)
        if vertices and source.decoration(Decoration.Patch) is None:
            type = module.array_type(type, vertices)
        if model == ExecutionModel.TaskEXT:
            payload = module.add_variable(StorageClass.TaskPayloadWorkgroupEXT, type)
            block.terminator = Inst(Op.EmitMeshTasksEXT, None, [*[module.u32(1)] * 3, payload])
            continue
        variable = module.add_variable(StorageClass.Output, type)
        entry.interface.append(variable)
        for decoration in (Decoration.Location, Decoration.Component, Decoration.BuiltIn):
            if source.decoration(decoration) is not None:
                variable.decorate(decoration, source.decoration(decoration))
        for decoration in (Decoration.Patch, Decoration.PerPrimitiveEXT):
            if source.decoration(decoration) is not None:
                variable.decorate(decoration)
    if model in (ExecutionModel.MeshEXT, ExecutionModel.TaskEXT):
        module.require(Capability.MeshShadingEXT)
    return Stage(write_spirv(module), "main")


def _partners(kind, entry):
    """The other stages of the pipeline."""
    inputs = []
    for variable in entry.interface:
        located = variable.decoration(Decoration.Location) is not None
        if variable.literal(0) == StorageClass.Input and (
            located or variable.decoration(Decoration.BuiltIn) in _HANDED_ON
        ):
            type = variable.result_type.ref(1)
            by_vertex = kind != "fragment" and variable.decoration(Decoration.Patch) is None
            arrayed = kind != "vertex" and (by_vertex or variable.decoration(Decoration.PerVertexKHR) is not None)
            inputs.append((variable, type.ref(0) if arrayed else type))
    mesh = [(ExecutionMode.LocalSize, 1, 1, 1), (ExecutionMode.OutputTrianglesEXT,)]
    mesh += [(ExecutionMode.OutputVertices, 3), (ExecutionMode.OutputPrimitivesEXT, 3)]
    payloads = [each for each in entry.interface if each.literal(0) == StorageClass.TaskPayloadWorkgroupEXT]
    if kind == "mesh" and payloads:
        return {"task": _partner(ExecutionModel.TaskEXT, mesh[:1], [(payloads[0], payloads[0].result_type.ref(1))])}
    if kind == "task":
        return {"mesh": _partner(ExecutionModel.MeshEXT, mesh)}
    if kind == "fragment" and any(each.decoration(Decoration.PerPrimitiveEXT) is not None for each, _ in inputs):
        return {"mesh": _partner(ExecutionModel.MeshEXT, mesh, inputs, 3)}
    if kind == "tessellation_evaluation":
        modes = [(ExecutionMode.OutputVertices, 32), (ExecutionMode.SpacingEqual,), (ExecutionMode.VertexOrderCw,)]
        hull = _partner(ExecutionModel.TessellationControl, modes, inputs, 32)
        return {"vertex": _partner(ExecutionModel.Vertex), "tessellation_control": hull}
    found = {} if kind in ("vertex", "mesh") else {"vertex": _partner(ExecutionModel.Vertex, (), inputs)}
    if kind == "tessellation_control":
        found["tessellation_evaluation"] = _partner(ExecutionModel.TessellationEvaluation)
    return found


def _create_pipeline(run, spirv, reflection):
    kind = _STAGES.get(reflection["stage"], reflection["stage"].replace("-", "_"))
    layout = _layout(run, reflection, stage_bit(kind))
    stage = _stage(run, kind, Stage(spirv, reflection["entry"]))
    if kind == "compute":
        run.pipeline(run.call.CreateComputePipelines, run.new("ComputePipelineCreateInfo", stage=stage, layout=layout))
    elif kind in ("raygen", "miss", "callable", *_HIT_GROUP):
        _create_ray_pipeline(run, kind, stage, layout)
    else:
        _create_graphics_pipeline(run, kind, stage, layout, read_spirv(spirv).entry_points[0], reflection)


def _create_ray_pipeline(run, kind, stage, layout):
    unused = dict.fromkeys(["generalShader", *_HIT_GROUP.values()], _NONE)
    type = (
        "procedural_hit_group" if kind == "intersection" else "triangles_hit_group" if kind in _HIT_GROUP else "general"
    )
    own = {_HIT_GROUP.get(kind, "generalShader"): 0, "type": constant("RAY_TRACING_SHADER_GROUP_TYPE", type + "_khr")}
    groups = [run.new("RayTracingShaderGroupCreateInfoKHR", **unused | each) for each in (own, {"generalShader": 1})]
    info = run.new(
        "RayTracingPipelineCreateInfoKHR",
        stageCount=2,
        pStages=[stage, _stage(run, "raygen", _partner(ExecutionModel.RayGenerationKHR))],
        groupCount=2,
        pGroups=groups,
        maxPipelineRayRecursionDepth=1,
        layout=layout,
    )
    run.pipeline(run.call.CreateRayTracingPipelinesKHR, info, NULL)


def _formats(varyings):
    """By location."""
    located = [each for each in varyings if each["location"] is not None]
    return {
        each["location"] + row: constant("FORMAT", _FORMATS.get(each["scalar"][0], _FORMATS["u"]))
        for each in located
        for row in range(each["rows"])
    }


def _create_graphics_pipeline(run, kind, stage, layout, entry, reflection):
    def state(name, **fields):
        return run.new(f"Pipeline{name}StateCreateInfo", **fields)

    stages = [stage, *(_stage(run, *pair) for pair in _partners(kind, entry).items())]
    attributes = _formats(reflection["inputs"]) if kind == "vertex" else {}
    targets = _formats(reflection["outputs"]) if kind == "fragment" else {}
    general, count = vk.VK_IMAGE_LAYOUT_GENERAL, max(targets, default=-1) + 1
    images = [(0, targets.get(at, vk.VK_FORMAT_R32_UINT), 1, 1, 0, 1, 0, 0, general) for at in range(count)]
    views = "multiview" in reflection["features"]
    render_pass = run.create(
        "RenderPass",
        pNext=run.new("RenderPassMultiviewCreateInfo", subpassCount=views, pViewMasks=[3]),
        attachmentCount=count,
        pAttachments=images,
        subpassCount=1,
        pSubpasses=run.new(
            "SubpassDescription", colorAttachmentCount=count, pColorAttachments=[(at, general) for at in range(count)]
        ),
    )
    shapes = [name for mode, name in _TOPOLOGIES.items() if entry.function.mode(mode) is not None]
    topology = "patch_list" if kind.startswith("tessellation") else (*shapes, "triangle_list")[0]
    info = run.new(
        "GraphicsPipelineCreateInfo",
        stageCount=len(stages),
        pStages=stages,
        pVertexInputState=state(
            "VertexInput",
            vertexBindingDescriptionCount=1,
            pVertexBindingDescriptions=[(0, 16)],
            vertexAttributeDescriptionCount=len(attributes),
            pVertexAttributeDescriptions=[(location, 0, format) for location, format in attributes.items()],
        ),
        pInputAssemblyState=state("InputAssembly", topology=constant("PRIMITIVE_TOPOLOGY", topology)),
        pTessellationState=state("Tessellation", patchControlPoints=32),
        pViewportState=state(
            "Viewport", viewportCount=1, pViewports=[(0, 0, 1, 1, 0, 1)], scissorCount=1, pScissors=run.new("Rect2D")
        ),
        pRasterizationState=state("Rasterization", lineWidth=1),
        pMultisampleState=state("Multisample", rasterizationSamples=1),
        pColorBlendState=state("ColorBlend", attachmentCount=count, pAttachments=[{"colorWriteMask": 15}] * count),
        layout=layout,
        renderPass=render_pass,
    )
    run.pipeline(run.call.CreateGraphicsPipelines, info)


if __name__ == "__main__":
    shaders = every_shader(sys.argv[1:], **{"bindings.sample-count": 4})
    reported = reports(shaders)
    for name, lines in reported.items():
        print(name, *lines, sep="\n  ")
    print(f"{len(shaders) - len(reported)} of {len(shaders)} shaders drew no report")
    sys.exit(bool(reported))
