"""The declarations of resources, each with its GPUBindGroupLayoutEntry."""

from __future__ import annotations

from typing import Any, Final

from shaderpipe.errors import InputError
from shaderpipe.interface.formats import BY_NUMBER
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.spv import Decoration, Dim, StorageClass
from shaderpipe.ir.types import length_of
from shaderpipe_wgsl.features import lacks
from shaderpipe_wgsl.passes.layout import is_read_only
from shaderpipe_wgsl.printer.expressions import Expr, type_name
from shaderpipe_wgsl.printer.shader import Shader

_VISIBILITY: Final = {"vertex": 1, "pixel": 2, "compute": 4}
_DIMENSIONS: Final[dict[int, str]] = {Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}
_READ_WRITE: Final = ("r32float", "r32uint", "r32sint")
_CORE: Final = ("rg32", "rgba32", "rgba16f", "rgba16ui", "rgba16si", "rgba8", "r32")
_TIER_2: Final = (
    *("r8unorm", "r8uint", "r8sint", "rgba8unorm", "rgba8uint", "rgba8sint", "r16uint", "r16sint", "r16float"),
    *("rgba16uint", "rgba16sint", "rgba16float", "rgba32uint", "rgba32sint", "rgba32float"),
)


class Declared:
    def __init__(self, binding: Binding, variable: Inst, name: str) -> None:
        self.binding = binding
        # The other bindings that its variable holds, as a block of root constants does.
        self.sharers: list[Binding] = []
        self.variable = variable
        self.name = name
        self.group = variable.decoration(Decoration.DescriptorSet) or 0
        self.number = variable.decoration(Decoration.Binding) or 0
        self.text = ""
        self.layout: dict[str, Any] = {}


def name_resources(shader: Shader, bindings: list[Binding]) -> list[Declared]:
    """Those that the code uses, in the order of their places."""
    found: dict[tuple[int, int], Declared] = {}
    for binding in bindings:
        for variable in binding.variables:
            if variable not in shader.survey.used:
                continue
            slot = variable.decoration(Decoration.DescriptorSet) or 0, variable.decoration(Decoration.Binding) or 0
            if slot in found and found[slot].variable is variable:
                found[slot].sharers.append(binding)
                continue
            wanted = variable.name or variable.result_type.ref(1).name
            each = Declared(binding, variable, shader.names.at_module(wanted, "resource"))
            other = found.setdefault((each.group, each.number), each)
            if other.binding is binding and other is not each:
                raise lacks(f"way to use {other.name} as two types", "Bind it twice, once for each.", variable)
            if other is not each:
                message = f"{other.name} and {each.name} both map to group {each.group}, binding {each.number}"
                raise InputError(message, hint="Move one of them in [bindings.resource].")
            shader.types.pad_elements(variable.result_type.ref(1))
    return [found[slot] for slot in sorted(found)]


def declare_resource(shader: Shader, resource: Declared) -> None:
    variable = resource.variable
    type = variable.result_type.ref(1)
    shader.globals[variable] = Expr(resource.name)
    resource.layout = {"binding": resource.number, "visibility": _VISIBILITY[shader.stage]}
    space = ""
    try:
        if shader.stage == "vertex" and variable in shader.survey.written:
            raise lacks(f"writes from a vertex shader, as to {resource.name}", "Do that work in a compute shader.")
        if type.op == Op.TypeStruct:
            space, text = _buffer(shader, resource, type)
        elif type.op == Op.TypeImage:
            text = _texture(shader, resource, type)
        elif type.op == Op.TypeSampler:
            text = _sampler(shader, resource)
        else:
            raise lacks(f"resources such as {resource.name}", "Use buffers, textures and samplers, one to a binding.")
    except InputError as error:
        raise located(variable.location, error) from None
    resource.text = f"@group({resource.group}) @binding({resource.number}) var{space} {resource.name}: {text};"


def _buffer(shader: Shader, resource: Declared, block: Inst) -> tuple[str, str]:
    variable, types = resource.variable, shader.types
    if variable.literal(0) == StorageClass.Uniform:
        space, kind = "<uniform>", "uniform"
    elif variable.literal(0) != StorageClass.StorageBuffer:
        raise lacks("push constants", "List push-constants-as-uniform among the target's passes.")
    elif variable not in shader.survey.atomic_variables and (is_read_only(variable) or shader.stage == "vertex"):
        space, kind = "<storage, read>", "read-only-storage"
    else:
        space, kind = "<storage, read_write>", "storage"
    is_bare = len(block.operands) == 1 and (
        block.ref(0).op == Op.TypeRuntimeArray or block.member_name(0) in ("data", "value", variable.name)
    )
    type = block.ref(0) if is_bare and variable not in shader.survey.loaded_whole else block
    if type is not block:
        shader.bare.add(variable)
        shader.globals[variable] = Expr(resource.name, types.kind(type), length_of(type))
    resource.layout["buffer"] = {"type": kind, "minBindingSize": types.sizes.size(type)}
    return space, types.text(type, "" if type is block else types.atomics.get((block, 0), ""))


def _texture(shader: Shader, resource: Declared, image: Inst) -> str:
    variable, survey = resource.variable, shader.survey
    dimension, kind = _DIMENSIONS.get(image.literal(1), ""), shader.types.kind(image.ref(0))
    is_multisampled, is_storage = image.literal(4) == 1, image.literal(5) == 2
    if not dimension or kind == "h":
        raise lacks(f"textures of the kind of {resource.name}", "Use a 2D, 3D or cube texture of 32-bit values.")
    if is_multisampled and (is_storage or image.literal(3) == 1):
        raise lacks(f"multisampled textures that are written or have layers, as {resource.name}", "Use a Texture2DMS.")
    view = f"{dimension}-array" if image.literal(3) == 1 else dimension
    if is_storage:
        return _storage_texture(shader, resource, image, view)
    is_depth = variable in survey.compared
    floats = "depth" if is_depth else "float" if variable in survey.filtered else "unfilterable-float"
    sample_type = floats if kind == "f" else "uint" if kind == "u" else "sint"
    resource.layout["texture"] = {"sampleType": sample_type, "viewDimension": view, "multisampled": is_multisampled}
    shape = ("multisampled_" if is_multisampled else "") + view.replace("-", "_")
    return f"texture_depth_{shape}" if is_depth else f"texture_{shape}<{type_name(kind, 1)}>"


def _storage_texture(shader: Shader, resource: Declared, image: Inst, view: str) -> str:
    name, features = resource.name, shader.features
    if image.literal(6) not in BY_NUMBER or view.startswith("cube"):
        raise lacks(f"storage textures that are cubes or have no format, as {name}", "Use a 2D array, with a format.")
    format = BY_NUMBER[image.literal(6)].name
    reads, writes = resource.variable in shader.survey.read, resource.variable in shader.survey.written
    choose = f", or choose its format in [bindings.resource.{name}]"
    if not format.startswith(_CORE):
        features.use("texture-formats-tier1", f"the format {format} of {name}", choose)
    if reads and writes and format not in _READ_WRITE:
        if format not in _TIER_2:
            hint = f"Choose one of {', '.join([*_READ_WRITE, *_TIER_2])} in [bindings.resource.{name}]."
            raise lacks(f"{format} textures that are both read and written, as {name} is", hint)
        features.use("texture-formats-tier2", f"reading and writing {name} as {format}", choose)
    if reads:
        features.language.add("readonly_and_readwrite_storage_textures")
    access = "read-write" if reads and writes else "read-only" if reads or shader.stage == "vertex" else "write-only"
    resource.layout["storageTexture"] = {"access": access, "format": format, "viewDimension": view}
    return f"texture_storage_{view.replace('-', '_')}<{format}, {access.removesuffix('-only').replace('-', '_')}>"


def _sampler(shader: Shader, resource: Declared) -> str:
    variable, survey = resource.variable, shader.survey
    if variable in survey.compared:
        if variable in survey.filtered:
            raise lacks(f"samplers that both compare and do not, as {resource.name}", "Use two samplers.")
        resource.layout["sampler"] = {"type": "comparison"}
        return "sampler_comparison"
    textures = [texture for texture, sampler in survey.pairs if sampler is variable]
    filters = all(
        [each not in survey.compared and each.result_type.ref(1).ref(0).op == Op.TypeFloat for each in textures]
    )
    resource.layout["sampler"] = {"type": "filtering" if filters else "non-filtering"}
    return "sampler"
