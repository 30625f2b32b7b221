"""The `glsl-coordinates` pass: Direct3D's clip space and pixel rows, in a context that has OpenGL's.

    depth-range = "minus-one-to-one":   position.z = 2 z - w
    y-direction = "texture":            position.y = -y
    y-direction = "window":             SV_Position.y = target_height - gl_FragCoord.y;  ddy(x) = -dFdy(x)

A stage that reads the position of the one before it gets the source's value back.
"""

from collections.abc import Callable
from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type, peel_arrays
from shaderpipe.ir import Inst, Module, Op, constant_bits, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Decoration, StorageClass
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.uniforms import uniform
from shaderpipe_cross.variables import CHAINS, at_end, path_of

Change = Callable[[Emitter, Inst], Inst]
_EMITS: Final = (Op.EmitVertex, Op.EmitStreamVertex)


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    options, module = shader.options, shader.module
    if shader.stage == "pixel" and options.y_direction == "window":
        _count_rows_from_top(shader)
    flips, stretches = options.y_direction == "texture", options.depth_range == "minus-one-to-one"
    if not flips and not stretches:
        return
    if shader.stage == "mesh":
        hint = "Set bindings.flip-y, or leave both keys as they are by default."
        raise InputError("glsl.depth-range and glsl.y-direction do not apply to mesh shaders", hint=hint)

    def converted(code: Emitter, position: Inst, back: bool = False) -> Inst:
        x, y, z, w = (code.component(position, at) for at in range(4))
        if stretches and back:
            z = code.binary(Op.FMul, code.binary(Op.FAdd, z, w), module.float_constant(code.float, 0.5))
        elif stretches:
            z = code.binary(Op.FSub, code.binary(Op.FAdd, z, z), w)
        return code.gather([x, code.emit(Op.FNegate, code.float, [y]) if flips else y, z, w])

    # A hull shader hands the source's value to its domain shader.
    if shader.stage in ("hull", "geometry"):
        _change_reads(shader, BuiltIn.Position, lambda code, position: converted(code, position, True))
    if shader.stage in ("vertex", "domain", "geometry"):
        for variable, member in _holders(shader, StorageClass.Output, BuiltIn.Position):
            _change_position(shader, variable, member, converted)


def _holders(shader: Shader, storage: int, builtin: int) -> list[tuple[Inst, int]]:
    """The variables that are the built-in, with -1, or have it as a member."""
    found = []
    for variable in shader.module.globals:
        if variable.op == Op.Variable and variable.literal(0) == storage:
            type = element_type(variable)
            if variable.decoration(Decoration.BuiltIn) == builtin:
                found.append((variable, -1))
            members = range(len(type.operands)) if type.op == Op.TypeStruct else ()
            found += [(variable, at) for at in members if type.decoration(Decoration.BuiltIn, at) == builtin]
    return found


def _change_position(shader: Shader, variable: Inst, member: int, change: Change) -> None:
    def convert(code: Emitter) -> Inst:
        pointer = code.chain(code.vector(code.float, 4), variable, [code.u32(member)] if member >= 0 else [])
        before = code.load(pointer)
        code.store(pointer, change(code, before))
        return Inst(Op.Store, None, [pointer, before])

    def around_emit(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op not in _EMITS:
            return None
        restore = convert(code)
        code.emit(inst.op, None, inst.operands)
        return code.emit(Op.Store, None, restore.operands)

    if shader.stage == "geometry":
        rewrite(shader.module, around_emit)
    else:
        at_end(shader.module, convert)


def _change_reads(shader: Shader, builtin: int, change: Change) -> None:
    members = dict(_holders(shader, StorageClass.Input, builtin))

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op in CHAINS or not inst.operands or not isinstance(inst.operands[0], Inst):
            return None
        variable, indices = path_of(inst.ref(0))
        if variable not in members:
            return None
        type, dimensions, _ = peel_arrays(variable.result_type.ref(1))
        member = members[variable]
        depth = len(dimensions) + (member >= 0)
        if inst.op != Op.Load or len(indices) < depth:
            message = "the position cannot be converted where it is read together with its neighbours"
            raise located(inst.location, InputError(message, hint="Leave glsl.depth-range and y-direction unset."))
        if member >= 0 and indices[depth - 1].literal(0) != member:
            return None
        whole = change(code, code.load(code.chain(type if member < 0 else type.ref(member), variable, indices[:depth])))
        return code.emit(Op.VectorExtractDynamic, inst.type, [whole, indices[depth]]) if indices[depth:] else whole

    if members:
        rewrite(shader.module, rule)


def _count_rows_from_top(shader: Shader) -> None:
    module = shader.module
    if shader.dialect.vulkan:
        raise InputError('Vulkan GLSL has no y-direction = "window"', hint='Use "texture", or set glsl.vulkan = false.')

    def height(code: Emitter) -> Inst:
        return code.load_fixed(uniform(shader, "target_height", code.float))

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op in (Op.DPdy, Op.DPdyFine, Op.DPdyCoarse):
            return code.emit(Op.FNegate, inst.type, [code.emit(inst.op, inst.type, inst.operands)])
        if _is_interpolation_at_offset(inst):
            inst.operands[3] = _mirrored(code, inst.ref(3), code.splat(code.float, 0))
        return None

    if _reads_y(module, dict(_holders(shader, StorageClass.Input, BuiltIn.FragCoord))):
        _change_reads(shader, BuiltIn.FragCoord, lambda code, place: _mirrored(code, place, height(code)))
    one = module.float_constant(module.float_type(), 1.0)
    _change_reads(shader, BuiltIn.SamplePosition, lambda code, place: _mirrored(code, place, one))
    rewrite(module, rule)


def _is_interpolation_at_offset(inst: Inst) -> bool:
    is_function = inst.op == Op.ExtInst and inst.ref(0).operands[0] == "GLSL.std.450"
    return is_function and inst.literal(1) == GLSL.InterpolateAtOffset


def _reads_y(module: Module, variables: dict[Inst, int]) -> bool:
    """So that a shader that reads only its depth does not need the uniform."""
    uses = Uses(module)
    for user in (user for variable in variables for user in uses.users(variable)):
        if user.op in CHAINS and constant_bits(user.ref(1)) in (0, 2, 3):
            continue
        if user.op != Op.Load or any(
            each.op != Op.CompositeExtract or each.literal(1) == 1 for each in uses.users(user)
        ):
            return True
    return False


def _mirrored(code: Emitter, vector: Inst, end: Inst) -> Inst:
    parts = [code.component(vector, at) for at in range(vector.result_type.literal(1))]
    parts[1] = code.binary(Op.FSub, end, parts[1])
    return code.gather(parts)
