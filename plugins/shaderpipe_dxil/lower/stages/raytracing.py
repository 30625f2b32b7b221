"""The six stages of a ray-tracing pipeline. DXIL passes payloads and attributes by pointer, SPIR-V in variables."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Function, Inst, Operand
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import memory
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import Operation, number_of
from shaderpipe_dxil.lower.pointer import Pointer
from shaderpipe_dxil.lower.stages.base import Stage
from shaderpipe_dxil.lower.stages.hit_variables import share_variables
from shaderpipe_dxil.lower.stages.mesh import SPIRV_1_4, pointee
from shaderpipe_dxil.lower.stages.ray_query import ray, require_flags, transform_type
from shaderpipe_dxil.program.opcodes import NAMES
from shaderpipe_dxil.program.refusals import malformed, unsupported

MODELS: Final[dict[str, int]] = {
    "ray-generation": ExecutionModel.RayGenerationKHR,
    "intersection": ExecutionModel.IntersectionKHR,
    "any-hit": ExecutionModel.AnyHitKHR,
    "closest-hit": ExecutionModel.ClosestHitKHR,
    "miss": ExecutionModel.MissKHR,
    "callable": ExecutionModel.CallableKHR,
}
_PARAMETERS: Final = {"any-hit": 2, "closest-hit": 2, "miss": 1, "callable": 1}
_ALL: Final = " ".join(MODELS)
_WITH_OBJECT: Final = "intersection any-hit closest-hit"
_WITH_RAY: Final = _WITH_OBJECT + " miss"
TRACERS: Final = "ray-generation closest-hit miss"
# The built-in, DXIL's signature and the stages. In a signature "c" picks a component, and "ic" a row and a column.
_SYSTEM_VALUES: Final[dict[str, tuple[int, str, str]]] = {
    "DispatchRaysIndex": (BuiltIn.LaunchIdKHR, "i:c", _ALL),
    "DispatchRaysDimensions": (BuiltIn.LaunchSizeKHR, "i:c", _ALL),
    "RayFlags": (BuiltIn.IncomingRayFlagsKHR, "i:", _WITH_RAY),
    "RayTMin": (BuiltIn.RayTminKHR, "f:", _WITH_RAY),
    "RayTCurrent": (BuiltIn.RayTmaxKHR, "f:", _WITH_RAY),
    "WorldRayOrigin": (BuiltIn.WorldRayOriginKHR, "f:c", _WITH_RAY),
    "WorldRayDirection": (BuiltIn.WorldRayDirectionKHR, "f:c", _WITH_RAY),
    "ObjectRayOrigin": (BuiltIn.ObjectRayOriginKHR, "f:c", _WITH_OBJECT),
    "ObjectRayDirection": (BuiltIn.ObjectRayDirectionKHR, "f:c", _WITH_OBJECT),
    "ObjectToWorld": (BuiltIn.ObjectToWorldKHR, "f:ic", _WITH_OBJECT),
    "WorldToObject": (BuiltIn.WorldToObjectKHR, "f:ic", _WITH_OBJECT),
    "InstanceID": (BuiltIn.InstanceCustomIndexKHR, "i:", _WITH_OBJECT),
    "InstanceIndex": (BuiltIn.InstanceId, "i:", _WITH_OBJECT),
    "GeometryIndex": (BuiltIn.RayGeometryIndexKHR, "i:", _WITH_OBJECT),
    "PrimitiveIndex": (BuiltIn.PrimitiveId, "i:", _WITH_OBJECT),
    "HitKind": (BuiltIn.HitKindKHR, "i:", "any-hit closest-hit"),
}
# A lane can be in another wave after each ray or call, and a reported hit shortens the ray.
_CHANGING: Final = [
    BuiltIn.SubgroupSize,
    BuiltIn.SubgroupLocalInvocationId,
    BuiltIn.SubgroupEqMask,
    BuiltIn.SubgroupGeMask,
    BuiltIn.SubgroupGtMask,
    BuiltIn.SubgroupLeMask,
    BuiltIn.SubgroupLtMask,
]


class RayStage(Stage):
    def __init__(self, context: Context, model: int) -> None:
        super().__init__(context, model)
        # The variables through which outgoing data is copied, by storage class and type.
        self.outgoing: dict[tuple[int, Inst], Inst] = {}
        # See `hit_variables`.
        self.hit_owners: dict[llvm.Value, llvm.Value] = {}
        self.hit_variables: dict[llvm.Value, Inst] = {}

    def prepare(self) -> None:
        super().prepare()
        if self.context.shader.minor_version >= 9:
            for order in self.context.survey.orders.values():
                self.hit_owners.update(share_variables(order))

    def declare(self) -> None:
        context, shader, module = self.context, self.context.shader, self.context.module
        module.version = SPIRV_1_4
        module.require(Capability.RayTracingKHR)
        arguments = shader.function.arguments
        if len(arguments) != _PARAMETERS.get(shader.stage, 0):
            raise malformed(f"a {shader.stage} shader has {len(arguments)} parameters")
        if arguments:
            called = shader.stage == "callable"
            storage = StorageClass.IncomingCallableDataKHR if called else StorageClass.IncomingRayPayloadKHR
            context.entry.interface.append(self._house(arguments[0], storage, "payload"))
        if len(arguments) > 1:
            # A copy, since HLSL may write to the parameter and SPIR-V may not write to the attributes.
            self._house(arguments[1], StorageClass.Private, "attributes")
        for operation in ("TraceRay", "HitObject_TraceRay", "HitObject_Invoke"):
            self._house_locals(operation, StorageClass.RayPayloadKHR)
        self._house_locals("CallShader", StorageClass.CallableDataKHR)

    def _house(self, pointer: llvm.Value, storage: int, name: str) -> Inst:
        variable = self.context.module.add_variable(storage, self.context.type(pointee(pointer, name)), name)
        self.context.pointers[pointer] = Pointer(variable)
        return variable

    def _house_locals(self, operation: str, storage: int) -> None:
        """A local variable that is sent out lives in the storage that it is sent in, and needs no copy."""
        for call in self.context.survey.calls_of(operation):
            data = call.operands[-1]
            if isinstance(data, llvm.Instruction) and data.opcode == llvm.ALLOCA and data not in self.context.pointers:
                self._house(data, storage, "outgoing")

    def build(self) -> Function:
        context, module, source = self.context, self.context.module, self.context.shader.function
        function = self.lower(source)
        if len(source.arguments) > 1:
            copy = context.pointers[source.arguments[1]].variable
            type = copy.result_type.ref(1)
            load = Inst(Op.Load, type, [module.add_variable(StorageClass.HitAttributeKHR, type, "hit")])
            function.blocks[0].body = [load, Inst(Op.Store, None, [copy, load]), *function.blocks[0].body]
        changing = [*_CHANGING, BuiltIn.RayTmaxKHR] if context.shader.stage == "intersection" else _CHANGING
        for builtin in changing:
            variable = context.builtins.get((builtin, StorageClass.Input))
            if variable is not None:
                variable.decorate(Decoration.Volatile)
        return function

    def carrier(self, storage: int, data: llvm.Value) -> Inst:
        context = self.context
        type = context.type(pointee(data, "a payload or an attribute"))
        if (storage, type) not in self.outgoing:
            if storage == StorageClass.HitAttributeKHR and self.outgoing:
                raise unsupported(
                    "ReportHit with several types of attributes", "Report one struct that holds them all."
                )
            self.outgoing[storage, type] = context.module.add_variable(storage, type, "outgoing")
        return self.outgoing[storage, type]


def _copy_out(context: Context, storage: int, data: llvm.Value) -> Inst:
    stage = context.stage
    assert isinstance(stage, RayStage)
    variable = stage.carrier(storage, data)
    context.store(variable, memory.read(context, data))
    return variable


def send(context: Context, op: int, operands: list[Operand], storage: int, data: llvm.Value) -> None:
    """Run another shader on `data`, and take back what it made of it."""
    own = context.pointers.get(data)
    if own is not None and not own.indices and own.variable.literal(0) == storage:
        context.emit(op, None, [*operands, own.variable])
    else:
        variable = _copy_out(context, storage, data)
        context.emit(op, None, [*operands, variable])
        memory.write(context, data, context.load(variable))
    context.enter(context.block)


def _trace(context: Context, call: llvm.Instruction) -> None:
    require_flags(context, context.argument(call, 2))
    scene = context.descriptors.acceleration_structure(call.operands[1])
    operands: list[Operand] = [scene, *context.arguments(call, 2, 5), *ray(context, call, 7)]
    send(context, Op.TraceRayKHR, operands, StorageClass.RayPayloadKHR, call.operands[15])


def _call_shader(context: Context, call: llvm.Instruction) -> None:
    send(context, Op.ExecuteCallableKHR, [context.argument(call, 1)], StorageClass.CallableDataKHR, call.operands[2])


def _report(context: Context, call: llvm.Instruction) -> Inst:
    _copy_out(context, StorageClass.HitAttributeKHR, call.operands[3])
    accepted = context.emit(Op.ReportIntersectionKHR, context.bool, [*context.arguments(call, 1, 2)])
    # Forget the built-ins that were read before.
    context.enter(context.block)
    return accepted


def _end_any_hit(context: Context, call: llvm.Instruction) -> None:
    name = NAMES[number_of(call)]
    if context.functions.get(context.shader.function) is not context.function:
        # DXC forbids it, and a payload passed to the function would never be copied back.
        raise malformed(f"{name} is outside the entry point's function")
    context.block.terminator = Inst(Op.IgnoreIntersectionKHR if name == "IgnoreHit" else Op.TerminateRayKHR, None, [])


def _system_value(context: Context, call: llvm.Instruction) -> Inst:
    builtin, signature, _ = _SYSTEM_VALUES[NAMES[number_of(call)]]
    scalar = context.type(call.type)
    if signature.endswith(":ic"):
        place = [context.unsigned(call.operands[2]), context.argument(call, 1)]
        return context.load_fixed(context.chain(scalar, context.builtin(builtin, transform_type(context)), place))
    if signature.endswith(":c"):
        return context.component(
            context.read_builtin(builtin, context.vector(scalar, 3)), context.immediate(call, 1, 3)
        )
    return context.read_builtin(builtin, scalar)


OPERATIONS: Final[list[Operation]] = [
    Operation("TraceRay", "v:Hiiiiiffffffff*", _trace, "", TRACERS),
    Operation("CallShader", "v:i*", _call_shader, "", TRACERS + " callable"),
    Operation("ReportHit", "b:fi*", _report, "", "intersection"),
    Operation("IgnoreHit", "v:", _end_any_hit, "", "any-hit", ends_block=True),
    Operation("AcceptHitAndEndSearch", "v:", _end_any_hit, "", "any-hit", ends_block=True),
    *[Operation(name, row[1], _system_value, "", row[2]) for name, row in _SYSTEM_VALUES.items()],
]
