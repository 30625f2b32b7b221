"""Shader execution reordering, by SPV_EXT_shader_invocation_reorder.

Direct3D says what each question gives for a miss or an empty object, and Vulkan does not, so those are chosen here.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.spv import Capability, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import memory
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation, number_of
from shaderpipe_dxil.lower.stages.ray_query import ray, require_flags, transform_type
from shaderpipe_dxil.lower.stages.raytracing import TRACERS, RayStage, send
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed

# By the name less "HitObject_".
_TESTS: Final[dict[str, int]] = {
    "IsHit": Op.HitObjectIsHitEXT,
    "IsMiss": Op.HitObjectIsMissEXT,
    "IsNop": Op.HitObjectIsEmptyEXT,
}
# The instruction, and DXIL's signature: an "i" after the object picks a component, and "ii" a row and a column.
_OF_RAYS: Final[dict[str, tuple[int, str]]] = {
    "RayFlags": (Op.HitObjectGetRayFlagsEXT, "i:*"),
    "RayTMin": (Op.HitObjectGetRayTMinEXT, "f:*"),
    "RayTCurrent": (Op.HitObjectGetRayTMaxEXT, "f:*"),
    "WorldRayOrigin": (Op.HitObjectGetWorldRayOriginEXT, "f:*i"),
    "WorldRayDirection": (Op.HitObjectGetWorldRayDirectionEXT, "f:*i"),
    "ShaderTableIndex": (Op.HitObjectGetShaderBindingTableRecordIndexEXT, "i:*"),
}
_OF_HITS: Final[dict[str, tuple[int, str]]] = {
    "ObjectRayOrigin": (Op.HitObjectGetObjectRayOriginEXT, "f:*i"),
    "ObjectRayDirection": (Op.HitObjectGetObjectRayDirectionEXT, "f:*i"),
    "ObjectToWorld3x4": (Op.HitObjectGetObjectToWorldEXT, "f:*ii"),
    "WorldToObject3x4": (Op.HitObjectGetWorldToObjectEXT, "f:*ii"),
    "GeometryIndex": (Op.HitObjectGetGeometryIndexEXT, "i:*"),
    "InstanceIndex": (Op.HitObjectGetInstanceIdEXT, "i:*"),
    "InstanceID": (Op.HitObjectGetInstanceCustomIndexEXT, "i:*"),
    "PrimitiveIndex": (Op.HitObjectGetPrimitiveIndexEXT, "i:*"),
    "HitKind": (Op.HitObjectGetHitKindEXT, "i:*"),
}
_QUESTIONS: Final[dict[str, tuple[int, str]]] = _OF_RAYS | _OF_HITS


def _stage(context: Context) -> RayStage:
    stage = context.stage
    assert isinstance(stage, RayStage)
    return stage


def _variable(context: Context, hit: llvm.Value) -> Inst:
    stage, module = _stage(context), context.module
    owner = stage.hit_owners.get(hit)
    if owner is None:
        raise malformed(f"a value of the type {hit.type} is used as a hit object")
    if owner not in stage.hit_variables:
        module.require(Capability.ShaderInvocationReorderEXT)
        type = module.intern(Op.TypeHitObjectEXT, None, [])
        stage.hit_variables[owner] = module.add_variable(StorageClass.Private, type, "hit")
    return stage.hit_variables[owner]


def _subject(call: llvm.Instruction) -> str:
    return NAMES[number_of(call)].removeprefix("HitObject_")


def _trace(context: Context, call: llvm.Instruction) -> None:
    require_flags(context, context.argument(call, 2))
    scene = context.descriptors.acceleration_structure(call.operands[1])
    operands: list[Operand] = [_variable(context, call), scene, *context.arguments(call, 2, 5), *ray(context, call, 7)]
    send(context, Op.HitObjectTraceRayEXT, operands, StorageClass.RayPayloadKHR, call.operands[15])


def _make_miss(context: Context, call: llvm.Instruction) -> None:
    require_flags(context, context.argument(call, 1))
    operands: list[Operand] = [_variable(context, call), *context.arguments(call, 1, 2), *ray(context, call, 3)]
    context.emit(Op.HitObjectRecordMissEXT, None, operands)


def _make_nop(context: Context, call: llvm.Instruction) -> None:
    context.emit(Op.HitObjectRecordEmptyEXT, None, [_variable(context, call)])


def _invoke(context: Context, call: llvm.Instruction) -> None:
    hit = _variable(context, call.operands[1])
    send(context, Op.HitObjectExecuteShaderEXT, [hit], StorageClass.RayPayloadKHR, call.operands[2])


def _reorder(context: Context, call: llvm.Instruction) -> None:
    operands: list[Operand] = [_variable(context, call.operands[1])]
    bits = call.operands[3]
    if not isinstance(bits, llvm.Integer) or bits.value:
        operands += context.arguments(call, 2, 2)
    context.emit(Op.ReorderThreadWithHitObjectEXT, None, operands)
    # The lane may now be in another wave: forget the built-ins that were read before.
    context.enter(context.block)


def _set_index(context: Context, call: llvm.Instruction) -> None:
    operands: list[Operand] = [_variable(context, call.operands[1]), context.argument(call, 2)]
    context.emit(Op.HitObjectSetShaderBindingTableRecordIndexEXT, None, operands)


def _is(context: Context, call: llvm.Instruction, test: str) -> Inst:
    return context.emit(_TESTS[test], context.bool, [_variable(context, call.operands[1])])


def _test(context: Context, call: llvm.Instruction) -> Inst:
    return _is(context, call, _subject(call))


def _answer(context: Context, call: llvm.Instruction, subject: str) -> Inst:
    op, signature = _QUESTIONS[subject]
    hit, type = _variable(context, call.operands[1]), context.type(call.type)
    otherwise = context.splat(type, 0)
    if signature == "f:*ii":
        row, column = context.immediate(call, 2, 3), context.immediate(call, 3, 4)
        value = context.emit(Op.CompositeExtract, type, [context.emit(op, transform_type(context), [hit]), column, row])
        otherwise = context.module.float_constant(type, 1.0 if row == column else 0.0)
    elif signature == "f:*i":
        value = context.component(context.emit(op, context.vector(type, 3), [hit]), context.immediate(call, 2, 3))
    else:
        value = context.emit(op, type, [hit])
    if subject in _OF_RAYS:
        return context.select(_is(context, call, "IsNop"), otherwise, value)
    if subject.startswith("ObjectRay"):
        otherwise = _answer(context, call, subject.replace("Object", "World"))
    return context.select(_is(context, call, "IsHit"), value, otherwise)


def _ask(context: Context, call: llvm.Instruction) -> Inst:
    return _answer(context, call, _subject(call))


def _attributes(context: Context, call: llvm.Instruction) -> None:
    target = call.operands[2]
    carrier = _stage(context).carrier(StorageClass.HitObjectAttributeEXT, target)
    is_hit, operands = _is(context, call, "IsHit"), [_variable(context, call.operands[1]), carrier]
    memory.emit_if(context, is_hit, Op.HitObjectGetAttributesEXT, None, [operand for operand in operands])
    memory.write(context, target, memory.emit_if(context, is_hit, Op.Load, carrier.result_type.ref(1), [carrier]))


OPERATIONS: Final[list[Operation]] = [
    Operation("HitObject_TraceRay", "*:Hiiiiiffffffff*", _trace, "", TRACERS),
    Operation("HitObject_MakeMiss", "*:iiffffffff", _make_miss, "", TRACERS),
    Operation("HitObject_MakeNop", "*:", _make_nop, "", TRACERS),
    Operation("HitObject_Invoke", "v:**", _invoke, "", TRACERS),
    Operation("MaybeReorderThread", "v:*ii", _reorder, "", "ray-generation"),
    Operation("HitObject_SetShaderTableIndex", "*:*i", _set_index, "", TRACERS),
    Operation("HitObject_Attributes", "v:**", _attributes, "", TRACERS),
    *[Operation(f"HitObject_{name}", "b:*", _test, "", TRACERS) for name in _TESTS],
    *[Operation(f"HitObject_{name}", row[1], _ask, "", TRACERS) for name, row in _QUESTIONS.items()],
]
