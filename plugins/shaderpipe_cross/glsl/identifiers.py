"""The `glsl-names` pass.

    Texture2D sample; cbuffer $Globals    ->    sampler2D sample_; uniform _Globals_block_vertex { ... } _Globals

OpenGL takes one name in two stages for one resource, and refuses to link if they declare it differently. So whatever
stages may declare differently, and has a binding to go by, gets the stage in its name, except in a pixel shader.
"""

from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Op
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.handles import label_of
from shaderpipe_cross.glsl.reserved import is_reserved
from shaderpipe_cross.glsl.uniforms import KIND
from shaderpipe_cross.glsl.varyings import with_locations
from shaderpipe_cross.names import rename


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    interface = shader.interface
    interface.follow(shader.module)
    first = [variable for _, variable in with_locations(interface.inputs + interface.outputs)]
    for number, variable in enumerate(first):
        variable.name = variable.name or f"value{number}"
    for binding in sorted(interface.bindings, key=lambda binding: binding.resource.kind != KIND):
        for variable in binding.variables:
            type = element_type(variable)
            variable.name = variable.name or f"{label_of(binding)}_"
            if type.op == Op.TypeStruct:
                type.name = type.name or f"{label_of(binding)}_block"
                first.append(type)
            if not shader.dialect.vulkan and _may_differ(shader, binding):
                named = type if type.op == Op.TypeStruct else variable
                named.name += f"_{shader.stage}"
            first.append(variable)
    rename(shader.module, is_reserved, first)


def _may_differ(shader: Shader, binding: Binding) -> bool:
    resource = binding.resource
    if shader.stage in ("compute", "pixel") or resource.kind == KIND:
        return False
    if resource.kind in ("constant-buffer", "push-constants"):
        return resource.name in ("", "$Globals")
    return shader.dialect.has_bindings
