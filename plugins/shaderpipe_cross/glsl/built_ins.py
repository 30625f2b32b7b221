"""The `glsl-built-ins` pass: built-in variables and functions with the types that GLSL declares.

    uint InvocationId                          ->    int gl_InvocationID
    imageLoad(image, p, 2u)                    ->    imageLoad(image, p, 2)
    Position[3] and ClipDistance[3][2]         ->    gl_in[3], a block of both

spirv-cross casts most of these, and prints the rest as they are.
"""

from typing import Final

from shaderpipe.analysis.uses import Uses
from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Module, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, BuiltIn, Capability, Decoration, ExecutionMode, ImageOperands, StorageClass
from shaderpipe.ir.types import is_signed
from shaderpipe_cross.glsl.dialect import NEVER, Shader
from shaderpipe_cross.variables import CHAINS, add_variable, remove_variables

_SIGNED: Final = (
    BuiltIn.InvocationId,
    BuiltIn.PatchVertices,
    BuiltIn.ViewIndex,
    BuiltIn.DeviceIndex,
    BuiltIn.ShadingRateKHR,
)
_PER_VERTEX: Final = (BuiltIn.Position, BuiltIn.PointSize, BuiltIn.ClipDistance, BuiltIn.CullDistance)
_DEPTHS: Final = (ExecutionMode.DepthLess, ExecutionMode.DepthGreater, ExecutionMode.DepthUnchanged)
_ARRAYED_INPUTS: Final = ("hull", "domain", "geometry")
_ARRAYED_OUTPUTS: Final = ("hull", "mesh")
_SEEN: Final = OpSet([Op.Load, *CHAINS, Op.ExtInst, Op.ImageRead, Op.ImageSparseRead, Op.ImageWrite])


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    module = shader.module
    _make_signed(module)
    if not shader.dialect.since(420, NEVER):
        # Promises about gl_FragDepth, which change no result.
        function = shader.entry.function
        notes = function.annotations or []
        function.annotations = [note for note in notes if note.op != Op.ExecutionMode or note.literal(0) not in _DEPTHS]
    if shader.dialect.es and shader.stage != "vertex":
        _drop_unit_point_size(module)
    for storage, stages in ((StorageClass.Input, _ARRAYED_INPUTS), (StorageClass.Output, _ARRAYED_OUTPUTS)):
        if shader.stage in stages:
            _gather_per_vertex(module, storage)


def _built_ins(module: Module, storage: int, numbers: tuple[int, ...]) -> list[Inst]:
    variables = [each for each in module.globals if each.op == Op.Variable and each.literal(0) == storage]
    return [each for number in numbers for each in variables if each.decoration(Decoration.BuiltIn) == number]


def _make_signed(module: Module) -> None:
    signed = module.int_type(32, True)
    twins: dict[Inst, Inst] = {}
    for variable in _built_ins(module, StorageClass.Input, _SIGNED):
        if not is_signed(variable.result_type.ref(1)):
            twins[variable] = add_variable(module, StorageClass.Input, signed, variable.name)
            twins[variable].annotations = variable.annotations

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op == Op.Load and inst.ref(0) in twins:
            return code.bitcast(inst.result_type, code.load(twins[inst.ref(0)]))
        if inst.op in CHAINS and len(inst.operands) > 1 and inst.ref(1).op == Op.Bitcast:
            # A hull shader's outputs must be indexed by gl_InvocationID itself.
            if inst.ref(1).ref(0).type is signed:
                inst.operands[1] = inst.ref(1).ref(0)
        elif (at := _place_of_sample(inst)) is not None:
            inst.operands[at] = code.bitcast(signed, inst.ref(at))
        return None

    rewrite(module, rule, _SEEN)
    remove_variables(module, set(twins))


def _drop_unit_point_size(module: Module) -> None:
    """After the vertex stage ES needs an extension to write it, and takes it to be 1 otherwise."""
    one = module.float_constant(module.float_type(), 1.0)
    for variable in _built_ins(module, StorageClass.Output, (BuiltIn.PointSize,)):
        users = Uses(module).users(variable)
        if all(user.op == Op.Store and user.ref(1) is one for user in users):
            for block in (block for function in module.functions for block in function.blocks):
                block.body = [inst for inst in block.body if inst not in users]
            remove_variables(module, {variable})
            module.capabilities = [each for each in module.capabilities if each != Capability.GeometryPointSize]


def _place_of_sample(inst: Inst) -> int | None:
    if inst.op == Op.ExtInst:
        return 3 if inst.ref(0).operands[0] == "GLSL.std.450" and inst.literal(1) == GLSL.InterpolateAtSample else None
    mask = 3 if inst.op == Op.ImageWrite else 2
    if inst.op in (Op.ImageRead, Op.ImageSparseRead, Op.ImageWrite) and len(inst.operands) > mask + 1:
        return mask + 1 if inst.literal(mask) & ImageOperands.Sample else None
    return None


def _gather_per_vertex(module: Module, storage: int) -> None:
    members = _built_ins(module, storage, _PER_VERTEX)
    if not members:
        return
    block = module.add_global(Op.TypeStruct, None, [each.result_type.ref(1).ref(0) for each in members], "gl_PerVertex")
    block.decorate(Decoration.Block)
    for at, member in enumerate(members):
        block.decorate_member(at, Decoration.BuiltIn, member.decoration(Decoration.BuiltIn) or 0)
    array = module.intern(Op.TypeArray, None, [block, members[0].result_type.ref(1).ref(1)])
    vertices = add_variable(module, storage, array, "")

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if not inst.operands or inst.operands[0] not in members:
            return None
        member = code.u32(members.index(inst.ref(0)))
        if inst.op in CHAINS:
            inst.operands[:2] = [vertices, inst.ref(1), member]
            return None
        whole = inst.ref(0).result_type.ref(1)
        pointers = [code.chain(whole.ref(0), vertices, [code.u32(at), member]) for at in range(whole.ref(1).literal(0))]
        if inst.op == Op.Load:
            return code.construct(whole, [code.load(pointer) for pointer in pointers])
        for at, pointer in enumerate(pointers):
            code.store(pointer, code.extract(whole.ref(0), inst.ref(1), at))
        return vertices

    rewrite(module, rule)
    remove_variables(module, set(members))
