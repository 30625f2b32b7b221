"""Plain uniforms, for what OpenGL does not tell a shader. The reflection lists each as a resource."""

from typing import Final

from shaderpipe.interface.decoding import scalar_name
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst
from shaderpipe.ir.spv import StorageClass
from shaderpipe.reflection import Resource
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.variables import add_variable

KIND: Final = "uniform"


def uniform(shader: Shader, name: str, type: Inst) -> Inst:
    for binding in shader.interface.bindings:
        if (binding.resource.kind, binding.resource.name) == (KIND, name):
            return binding.variables[0]
    variable = add_variable(shader.module, StorageClass.UniformConstant, type, name)
    resource = Resource(name, KIND, 0, 0, size=4, scalar=scalar_name(type)[0], components=1)
    shader.interface.bindings.append(Binding(resource, [variable]))
    return variable
