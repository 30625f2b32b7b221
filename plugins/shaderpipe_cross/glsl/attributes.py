"""The `glsl-attributes` pass. ES and GLSL 1.40 have no arrays among a vertex shader's inputs.

in vec4 world[4];    ->    in vec4 world_0, ... world_3;  vec4 world[4] = {world_0, ... world_3};
"""

from shaderpipe.analysis.uses import Uses
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.model import Port
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.variables import add_variable, at_start, remove_variables


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    if shader.stage == "vertex" and (shader.dialect.es or shader.dialect.version < 150):
        shader.interface.inputs = [row for port in shader.interface.inputs for row in _rows_of(shader, port)]


def _rows_of(shader: Shader, port: Port) -> list[Port]:
    module, variable = shader.module, port.variable
    location = None if variable is None else variable.decoration(Decoration.Location)
    if variable is None or location is None:
        return [port]
    array = variable.result_type.ref(1)
    row_type, dimensions, _ = peel_arrays(array)
    if len(dimensions) != 1:
        return [port]
    step = row_type.literal(1) if row_type.op == Op.TypeMatrix else 1
    rows: list[Inst] = []
    for row in range(dimensions[0]):
        rows.append(add_variable(module, StorageClass.Input, row_type, f"{variable.name}_{row}"))
        rows[-1].decorate(Decoration.Location, location + row * step)
    copy = add_variable(module, StorageClass.Private, array, variable.name)
    for pointer in Uses(module).pointers_into(variable)[1:]:
        pointer.type = module.pointer_type(StorageClass.Private, pointer.result_type.ref(1))
    for function in module.functions:
        function.replace_uses({variable: copy})
    remove_variables(module, {variable})

    def fill(code: Emitter) -> None:
        for row, source in enumerate(rows):
            code.store(code.chain(row_type, copy, [code.u32(row)]), code.load(source))

    at_start(module, fill)
    first = port.varying
    return [
        Port(first._replace(rows=step, semantic_index=first.semantic_index + at), row) for at, row in enumerate(rows)
    ]
