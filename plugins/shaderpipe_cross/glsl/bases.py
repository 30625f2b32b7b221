"""The `glsl-bases` pass, for OpenGL and ES.

    InstanceIndex - BaseInstance    ->    gl_InstanceID
    BaseVertex                      ->    the uniform first_vertex, plus gl_BaseVertex from GLSL 4.40

gl_InstanceID counts from 0, as Direct3D's id does. gl_VertexID does not, and gl_BaseVertex is 0 in glDrawArrays.
"""

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import BuiltIn, Decoration, StorageClass
from shaderpipe_cross.glsl.dialect import NEVER, Shader
from shaderpipe_cross.glsl.uniforms import uniform
from shaderpipe_cross.variables import add_variable, remove_variables

_REPLACED: Final = (BuiltIn.InstanceIndex, BuiltIn.BaseInstance, BuiltIn.BaseVertex)


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    module, has_bases = shader.module, shader.dialect.since(440, NEVER)
    if shader.dialect.vulkan or shader.stage != "vertex":
        return
    signed = module.int_type(32, True)
    instance = add_variable(module, StorageClass.Input, signed, "")
    instance.decorate(Decoration.BuiltIn, BuiltIn.InstanceId)

    def subtracted(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.ISub and (_read(inst.ref(0)), _read(inst.ref(1))) == _REPLACED[:2]:
            return code.bitcast(inst.result_type, code.load(instance))
        return None

    rewrite(module, subtracted)
    uses = Uses(module)

    def rest(code: Emitter, inst: Inst) -> Inst | None:
        builtin = _read(inst)
        if builtin not in _REPLACED:
            return None
        if not uses.users(inst):
            return inst.ref(0)
        if builtin == BuiltIn.BaseVertex:
            first = code.bitcast(inst.result_type, code.load(uniform(shader, "first_vertex", signed)))
            return code.binary(Op.IAdd, first, code.load(inst.ref(0))) if has_bases else first
        if has_bases:
            return None
        first = code.load(uniform(shader, "first_instance", signed))
        whole = first if builtin == BuiltIn.BaseInstance else code.binary(Op.IAdd, first, code.load(instance))
        return code.bitcast(inst.result_type, whole)

    rewrite(module, rest)
    left = Uses(module)
    ours = [each for each in module.globals if each is instance or each.decoration(Decoration.BuiltIn) in _REPLACED]
    remove_variables(module, {variable for variable in ours if not left.users(variable)})


def _read(value: Inst) -> int | None:
    return value.ref(0).decoration(Decoration.BuiltIn) if value.op == Op.Load else None
