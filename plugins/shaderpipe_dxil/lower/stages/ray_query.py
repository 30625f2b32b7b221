"""Inline ray queries, which any stage may use.

DXIL's query is an integer that PHIs, selects and memory can carry. Here it is the number of the call that
allocated it, and where that is not constant it indexes one array of all the shader's queries.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation, number_of
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed

_SKIP_FLAGS: Final = 0x300
_MICROMAP_FLAG: Final = 0x400
_ALLOWS_MICROMAPS: Final = 1
_FIRST_MODEL_WITH_SKIPS: Final = 5
_TABLE: Final = "ray queries"

# By the name less "RayQuery_" and "Candidate" or "Committed": the instruction and DXIL's signature. A "c" there
# picks a component, and "ic" a row and a column.
_QUESTIONS: Final[dict[str, tuple[int, str]]] = {
    "Status": (Op.RayQueryGetIntersectionTypeKHR, "i:i"),
    "Type": (Op.RayQueryGetIntersectionTypeKHR, "i:i"),
    "ObjectToWorld3x4": (Op.RayQueryGetIntersectionObjectToWorldKHR, "f:iic"),
    "WorldToObject3x4": (Op.RayQueryGetIntersectionWorldToObjectKHR, "f:iic"),
    "TriangleFrontFace": (Op.RayQueryGetIntersectionFrontFaceKHR, "b:i"),
    "TriangleBarycentrics": (Op.RayQueryGetIntersectionBarycentricsKHR, "f:ic"),
    "TriangleRayT": (Op.RayQueryGetIntersectionTKHR, "f:i"),
    "RayT": (Op.RayQueryGetIntersectionTKHR, "f:i"),
    # Direct3D's ID is the user's number, which Vulkan calls the custom index; its index is Vulkan's ID.
    "InstanceIndex": (Op.RayQueryGetIntersectionInstanceIdKHR, "i:i"),
    "InstanceID": (Op.RayQueryGetIntersectionInstanceCustomIndexKHR, "i:i"),
    "GeometryIndex": (Op.RayQueryGetIntersectionGeometryIndexKHR, "i:i"),
    "PrimitiveIndex": (Op.RayQueryGetIntersectionPrimitiveIndexKHR, "i:i"),
    "ObjectRayOrigin": (Op.RayQueryGetIntersectionObjectRayOriginKHR, "f:ic"),
    "ObjectRayDirection": (Op.RayQueryGetIntersectionObjectRayDirectionKHR, "f:ic"),
    "InstanceContributionToHitGroupIndex": (Op.RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR, "i:i"),
    "RayFlags": (Op.RayQueryGetRayFlagsKHR, "i:i"),
    "RayTMin": (Op.RayQueryGetRayTMinKHR, "f:i"),
    "WorldRayOrigin": (Op.RayQueryGetWorldRayOriginKHR, "f:ic"),
    "WorldRayDirection": (Op.RayQueryGetWorldRayDirectionKHR, "f:ic"),
}


def require_flags(context: Context, flags: Inst) -> None:
    """The ray flags are Vulkan's too, but some need a capability."""
    bits = constant_bits(flags)
    if bits is None:
        bits = _SKIP_FLAGS if context.shader.minor_version >= _FIRST_MODEL_WITH_SKIPS else 0
    if bits & _SKIP_FLAGS:
        context.module.require(Capability.RayTraversalPrimitiveCullingKHR)
    if bits & _MICROMAP_FLAG:
        context.module.require(Capability.RayTracingOpacityMicromapEXT)


def ray(context: Context, call: llvm.Instruction, first: int) -> list[Inst]:
    """The origin, the start, the direction and the end, from eight floats."""
    parts = context.arguments(call, first, 8)
    return [context.gather(parts[:3]), parts[3], context.gather(parts[4:7]), parts[7]]


def _allocations(context: Context) -> list[llvm.Instruction]:
    return context.survey.calls_of("AllocateRayQuery") + context.survey.calls_of("AllocateRayQuery2")


def _allocate(context: Context, call: llvm.Instruction) -> Inst:
    if len(call.operands) > 2 and context.immediate(call, 2, 2 * _ALLOWS_MICROMAPS):
        context.module.require(Capability.RayTracingOpacityMicromapEXT)
    return context.u32(_allocations(context).index(call))


def _all_are_direct(context: Context) -> bool:
    allocations = _allocations(context)
    calls = [call for operation in OPERATIONS[2:] for call in context.survey.calls_of(operation.name)]
    return all([call.operands[1] in allocations for call in calls])


def _query(context: Context, call: llvm.Instruction) -> Inst:
    module, tables, count = context.module, context.tables, len(_allocations(context))
    if not count:
        raise malformed("a ray query is used but never allocated")
    type = module.intern(Op.TypeRayQueryKHR, None, [])
    if _TABLE not in tables and f"{_TABLE} 0" not in tables:
        module.require(Capability.RayQueryKHR)
        if count == 1 or _all_are_direct(context):
            for number in range(count):
                tables[f"{_TABLE} {number}"] = module.add_variable(StorageClass.Private, type, "query")
        else:
            tables[_TABLE] = module.add_variable(StorageClass.Private, module.array_type(type, count), "queries")
    index = context.argument(call, 1)
    if _TABLE in tables:
        return context.chain(type, tables[_TABLE], [index])
    return tables[f"{_TABLE} {0 if count == 1 else constant_bits(index)}"]


def _declared_flags(context: Context, index: Inst) -> Inst:
    """The flags that are part of the query's type."""
    declared = [context.u32(context.immediate(call, 1, 1 << 32)) for call in _allocations(context)]
    known = constant_bits(index)
    if known is not None and known < len(declared):
        declared = [declared[known]]
    flags = declared[0]
    for number, other in enumerate(declared):
        require_flags(context, other)
        if other is not declared[0]:
            flags = context.select(context.test(Op.IEqual, index, context.u32(number)), other, flags)
    return flags


def _trace(context: Context, call: llvm.Instruction) -> None:
    query, scene = _query(context, call), context.descriptors.acceleration_structure(call.operands[2])
    flags, declared = context.argument(call, 3), _declared_flags(context, context.argument(call, 1))
    require_flags(context, flags)
    bits, declared_bits = constant_bits(flags), constant_bits(declared)
    if bits is not None and declared_bits is not None:
        flags = context.u32(bits | declared_bits)
    elif declared_bits != 0:
        flags = context.binary(Op.BitwiseOr, flags, declared)
    mask = context.argument(call, 4)
    context.emit(Op.RayQueryInitializeKHR, None, [query, scene, flags, mask, *ray(context, call, 5)])


def _proceed(context: Context, call: llvm.Instruction) -> Inst:
    return context.emit(Op.RayQueryProceedKHR, context.bool, [_query(context, call)])


def _abort(context: Context, call: llvm.Instruction) -> None:
    context.emit(Op.RayQueryTerminateKHR, None, [_query(context, call)])


def _commit_triangle(context: Context, call: llvm.Instruction) -> None:
    context.emit(Op.RayQueryConfirmIntersectionKHR, None, [_query(context, call)])


def _commit_box(context: Context, call: llvm.Instruction) -> None:
    context.emit(Op.RayQueryGenerateIntersectionKHR, None, [_query(context, call), context.argument(call, 2)])


def _is_non_opaque(context: Context, call: llvm.Instruction) -> Inst:
    query = _query(context, call)
    return context.negate(context.emit(Op.RayQueryGetIntersectionCandidateAABBOpaqueKHR, context.bool, [query]))


def transform_type(context: Context) -> Inst:
    """Four columns of three rows."""
    return context.module.intern(Op.TypeMatrix, None, [context.vector(context.float, 3), 4])


def _subject(name: str) -> str:
    return name.removeprefix("RayQuery_").removeprefix("Candidate").removeprefix("Committed")


def _ask(context: Context, call: llvm.Instruction) -> Inst:
    name = NAMES[number_of(call)]
    op, signature = _QUESTIONS[_subject(name)]
    operands: list[Operand] = [_query(context, call)]
    if "Candidate" in name or "Committed" in name:
        operands.append(context.u32(int("Committed" in name)))
    if signature == "f:iic":
        matrix = context.emit(op, transform_type(context), operands)
        row, column = context.immediate(call, 2, 3), context.immediate(call, 3, 4)
        return context.emit(Op.CompositeExtract, context.float, [matrix, column, row])
    if signature == "f:ic":
        count = 2 if op == Op.RayQueryGetIntersectionBarycentricsKHR else 3
        vector = context.emit(op, context.vector(context.float, count), operands)
        return context.component(vector, context.immediate(call, 2, count))
    return context.emit(op, context.type(call.type), operands)


OPERATIONS: Final[list[Operation]] = [
    Operation("AllocateRayQuery", "i:i", _allocate),
    Operation("AllocateRayQuery2", "i:ii", _allocate),
    Operation("RayQuery_TraceRayInline", "v:iHiiffffffff", _trace),
    Operation("RayQuery_Proceed", "b:i", _proceed),
    Operation("RayQuery_Abort", "v:i", _abort),
    Operation("RayQuery_CommitNonOpaqueTriangleHit", "v:i", _commit_triangle),
    Operation("RayQuery_CommitProceduralPrimitiveHit", "v:if", _commit_box),
    Operation("RayQuery_CandidateProceduralPrimitiveNonOpaque", "b:i", _is_non_opaque),
    *[
        Operation(name, _QUESTIONS[_subject(name)][1], _ask)
        for name in NAMES
        if name.startswith("RayQuery_") and _subject(name) in _QUESTIONS
    ],
]
