"""Mesh and amplification shaders."""

from __future__ import annotations

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface import model as interface
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import finish, start_function
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import BuiltIn, Capability, Decoration, ExecutionMode, MemorySemantics, Op, Scope, StorageClass
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower import memory
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.memory import GROUPSHARED
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.pointer import Pointer
from shaderpipe_dxil.lower.signature import Signature
from shaderpipe_dxil.lower.stages.base import Stage, declared
from shaderpipe_dxil.lower.stages.compute import declare_group
from shaderpipe_dxil.lower.stages.geometry import rows_used
from shaderpipe_dxil.program.refusals import malformed, unsupported

SPIRV_1_4: Final = 0x10400
_MESH_TAG: Final = 9
_AMPLIFICATION_TAG: Final = 10
_MAX_OUTPUTS: Final = 256
# By DXIL's topology: the mode, the built-in of the indices, and how many a primitive has.
_TOPOLOGIES: Final[dict[int, tuple[int, int, int]]] = {
    1: (ExecutionMode.OutputLinesEXT, BuiltIn.PrimitiveLineIndicesEXT, 2),
    2: (ExecutionMode.OutputTrianglesEXT, BuiltIn.PrimitiveTriangleIndicesEXT, 3),
}


def pointee(value: llvm.Value, what: str) -> llvm.Type:
    if value.type.kind != llvm.POINTER:
        raise malformed(f"{what} is not a pointer")
    return value.type.element


def _start(context: Context, tag: int) -> llvm.Node:
    state = context.shader.properties.node(tag)
    context.module.version = SPIRV_1_4
    context.module.require(Capability.MeshShadingEXT)
    declare_group(context, state.node(0))
    return state


def _payload(context: Context, pointer: llvm.Value) -> Inst:
    type = context.type(pointee(pointer, "a payload"))
    if "payload" not in context.tables:
        context.tables["payload"] = context.module.add_variable(StorageClass.TaskPayloadWorkgroupEXT, type, "payload")
    if context.tables["payload"].result_type.ref(1) is not type:
        raise malformed("the shader has payloads of several types")
    return context.tables["payload"]


class Mesh(Stage):
    def __init__(self, context: Context, model: int) -> None:
        super().__init__(context, model)
        self.primitives: Signature | None = None

    def declare(self) -> None:
        context, shader = self.context, self.context.shader
        state = _start(context, _MESH_TAG)
        vertices, primitives, topology = max(1, state.integer(1)), max(1, state.integer(2)), state.integer(3)
        if not topology:
            raise unsupported("a mesh shader with no topology", 'Give it [outputtopology("triangle")].')
        if topology not in _TOPOLOGIES or max(vertices, primitives) > _MAX_OUTPUTS:
            raise malformed(f"a mesh of {vertices} vertices and {primitives} primitives of topology {topology}")
        mode, builtin, corners = _TOPOLOGIES[topology]
        context.modes[mode] = []
        context.modes[ExecutionMode.OutputVertices] = [vertices]
        context.modes[ExecutionMode.OutputPrimitivesEXT] = [primitives]
        context.outputs = Signature(context, shader.elements(1), StorageClass.Output, vertices)
        marks, first = [Decoration.PerPrimitiveEXT], rows_used(shader.elements(1))
        self.primitives = Signature(context, shader.elements(2), StorageClass.Output, primitives, marks, first)
        indices = context.module.array_type(context.vector(context.uint, corners), primitives)
        context.tables["indices"] = context.builtin(builtin, indices, StorageClass.Output)

    def reflect_outputs(self) -> list[interface.Port]:
        return super().reflect_outputs() + declared(self.primitives).reflect()


class Amplification(Stage):
    def declare(self) -> None:
        context = self.context
        _start(context, _AMPLIFICATION_TAG)
        calls = context.survey.calls_of("DispatchMesh")
        source = calls[0].operands[4] if calls else None
        # A groupshared variable that is the whole payload needs no copy.
        if isinstance(source, llvm.Global) and source.type.address_space == GROUPSHARED:
            context.pointers[source] = Pointer(_payload(context, source))


def _set_counts(context: Context, call: llvm.Instruction) -> None:
    vertices, primitives = context.argument(call, 1), context.argument(call, 2)
    for count, mode in ((vertices, ExecutionMode.OutputVertices), (primitives, ExecutionMode.OutputPrimitivesEXT)):
        if (constant_bits(count) or 0) > context.modes[mode][0]:
            what = "SetMeshOutputCounts asks for more than the shader declares"
            raise InputError(what, hint="Lengthen the output arrays.")
    context.emit(Op.SetMeshOutputsEXT, None, [vertices, primitives])


def _emit_indices(context: Context, call: llvm.Instruction) -> None:
    indices = context.tables["indices"]
    type = indices.result_type.ref(1).ref(0)
    corners = context.gather(context.arguments(call, 2, type.literal(1)))
    context.store(context.chain(type, indices, [context.argument(call, 1)]), corners)


def _get_payload(context: Context, call: llvm.Instruction) -> None:
    context.features.append("taskShader")
    context.pointers[call] = Pointer(_payload(context, call))


def _store_vertex(context: Context, call: llvm.Instruction) -> None:
    declared(context.outputs).store(call, context.argument(call, 5))


def _store_primitive(context: Context, call: llvm.Instruction) -> None:
    stage = context.stage
    declared(stage.primitives if isinstance(stage, Mesh) else None).store(call, context.argument(call, 5))


def _setter(context: Context, payload: Inst) -> Function:
    """The payload is the first thread's. Were all to write it, they would race."""
    emitter = start_function(context.module, "set_payload", None, [payload.result_type.ref(1)])
    function = emitter.function
    first, done = function.add_block(), function.add_block()
    thread = emitter.load(context.builtin(BuiltIn.LocalInvocationIndex, context.uint))
    emitter.block.branch_if(emitter.test(Op.IEqual, thread, emitter.u32(0)), first, done)
    emitter.enter(first)
    emitter.store(payload, function.parameters[0])
    first.branch(done)
    finish(done)
    return function


def _dispatch(context: Context, call: llvm.Instruction) -> None:
    """In both APIs this is a barrier for the group, and the end of the shader."""
    source = call.operands[4]
    payload, own = _payload(context, source), context.pointers.get(source)
    if own is None or own.variable is not payload:
        if source.type.address_space == GROUPSHARED:
            group = context.u32(Scope.Workgroup)
            semantics = context.u32(MemorySemantics.WorkgroupMemory | MemorySemantics.AcquireRelease)
            context.emit(Op.ControlBarrier, None, [group, group, semantics])
        context.call(_setter(context, payload), [memory.read(context, source)])
    context.block.terminator = Inst(Op.EmitMeshTasksEXT, None, [*context.arguments(call, 1, 3), payload])


OPERATIONS: Final[list[Operation]] = [
    Operation("SetMeshOutputCounts", "v:ii", _set_counts, "", "mesh"),
    Operation("EmitIndices", "v:iiii", _emit_indices, "", "mesh"),
    Operation("GetMeshPayload", "*:", _get_payload, "", "mesh"),
    Operation("StoreVertexOutput", "v:iicoi", _store_vertex, "hfwi", "mesh"),
    Operation("StorePrimitiveOutput", "v:iicoi", _store_primitive, "hfwi", "mesh"),
    Operation("DispatchMesh", "v:iii*", _dispatch, "", "amplification", ends_block=True),
]
