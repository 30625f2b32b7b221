"""The `hlsl-structured-buffers` pass.

    buffer { Light data[]; } lights;  lights.data[i].range    ->    StructuredBuffer<Light> lights;  lights[i].range
    AtomicIAdd(hits_counter, 1)                               ->    hits.IncrementCounter()

spirv-cross prints raw buffers only, and those need other views from the host than the source did.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, constant_bits, located
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, ExecutionMode
from shaderpipe.ir.types import part_type
from shaderpipe_cross.addresses import is_nonuniform
from shaderpipe_cross.hlsl.atomics import ATOMICS, interlocked
from shaderpipe_cross.hlsl.elements import RAW_HINT, Elements
from shaderpipe_cross.hlsl.own_text import RESULT, Arguments, own_text
from shaderpipe_cross.hlsl.slots import keeps_structure, owner_of_counter
from shaderpipe_cross.unused import drop_unused
from shaderpipe_cross.variables import path_of, remove_variables, with_element

_ORDERED: Final = (ExecutionMode.PixelInterlockOrderedEXT, ExecutionMode.SampleInterlockOrderedEXT)


def run(job: Job, _: None) -> None:
    interface = interface_of(job.module)
    if interface is None:
        return
    buffers = _Buffers(job)
    for binding in interface.bindings:
        owner = owner_of_counter(job, interface, binding)
        if owner is not None and binding.variables:
            buffers.counted[binding.variables[0]] = owner.variables[0]
        elif binding.variables and keeps_structure(job, binding):
            buffers.declare(binding)
    if buffers.twins:
        rewrite(job.module, buffers.rule)
        drop_unused(job.module)
        replaced = {*buffers.twins, *buffers.counted}
        remove_variables(job.module, replaced)
        for binding in interface.bindings:
            # A binding with no variables stays in the reflection.
            binding.variables = [variable for variable in binding.variables if variable not in replaced]


class _Buffers:
    def __init__(self, job: Job) -> None:
        self.module, self.own = job.module, own_text(job)
        self.has_spaces = job.config.options("hlsl").shader_model != "5.0"
        self.elements = Elements(job.module, self.own.before)
        self.twins: dict[Inst, Inst] = {}
        # The buffers whose element is an array or a matrix, and so was put in a struct.
        self.wrapped: set[Inst] = set()
        # The buffer of each counter.
        self.counted: dict[Inst, Inst] = {}

    def declare(self, binding: Binding) -> None:
        module, variable, resource = self.module, binding.variables[0], binding.resource
        if len(binding.variables) > 1:
            message = f"{variable.name!r} is accessed at several widths, and its struct is not known"
            raise located(variable.location, InputError(message, hint=f"Keep the reflection data. Or: {RAW_HINT}"))
        block, lengths, _ = peel_arrays(variable.result_type.ref(1))
        type = block.ref(0).ref(0)
        if type.op in (Op.TypeArray, Op.TypeMatrix):
            self.wrapped.add(variable)
            type = module.add_global(Op.TypeStruct, None, [type])
            type.annotations = [note for note in block.annotations or () if note.op != Op.Decorate]
        element = self.elements.of(type, variable.name)
        if element.size != block.ref(0).decoration(Decoration.ArrayStride):
            raise InputError(f"no HLSL struct has the stride of {variable.name}", hint=RAW_HINT)
        contents = module.intern(Op.TypeRuntimeArray, None, [element.type])
        whole = with_element(module, variable.result_type.ref(1), contents)
        self.twins[variable] = self.own.variable(whole, variable.name)
        prefix = "RW" * resource.writable
        if resource.writable and any(module.entry_points[0].function.mode(mode) is not None for mode in _ORDERED):
            prefix = "RasterizerOrdered"
        elif block.decoration(Decoration.Coherent, 0) is not None:
            prefix = "globallycoherent RW"
        slot, arrays = binding.slots["hlsl"], "".join(f"[{length or ''}]" for length in lengths)
        register = slot["register"] + f", space{slot['space']}" * self.has_spaces
        self.own.before.append(
            f"{prefix}StructuredBuffer<{element.name}> {variable.name}{arrays} : register({register});"
        )

    def rule(self, code: Emitter, inst: Inst) -> Inst | None:
        if inst.op not in ATOMICS and inst.op not in (Op.Load, Op.Store, Op.ArrayLength):
            return None
        pointer = inst.ref(0)
        variable, indices = path_of(pointer)
        owner = self.counted.get(variable, variable)
        if owner not in self.twins:
            return None
        depth, arguments = len(peel_arrays(variable.result_type.ref(1))[1]), Arguments()
        buffer = arguments.element(owner.name, indices[:depth], is_nonuniform(pointer))
        if owner is not variable:
            return self._count(code, inst, buffer, arguments)
        if inst.op == Op.ArrayLength:
            statements = [f"uint {RESULT} = 0, spStride", f"{buffer}.GetDimensions({RESULT}, spStride)"]
            return self.own.effect(code, "Length", code.uint, statements, arguments.values)
        inside = [indices[depth + 1], *[code.u32(0)] * (variable in self.wrapped), *indices[depth + 2 :]]
        if not is_nonuniform(pointer) and not self.own.is_mesh:
            inst.operands[0] = code.access(pointer.result_type.ref(1), self.twins[variable], indices[:depth] + inside)
            return None
        # spirv-cross marks an index as not uniform only in the resources that it declares.
        place = buffer + _spelled(self.twins[variable].result_type.ref(1), depth, inside, arguments)
        if inst.op == Op.Load:
            return self.own.in_place(code, "Load", inst.result_type, place, arguments.values)
        if inst.op == Op.Store:
            return self.own.effect(code, "Store", None, [f"{place} = {arguments.add(inst.ref(1))}"], arguments.values)
        return interlocked(self.own, code, inst, arguments, place)

    def _count(self, code: Emitter, inst: Inst, buffer: str, arguments: Arguments) -> Inst:
        """The atomic gives the value from before it, and DecrementCounter the value after."""
        name = "IncrementCounter" if constant_bits(inst.ref(3)) == 1 else "DecrementCounter"
        value = self.own.in_place(code, name, code.uint, f"{buffer}.{name}()", arguments.values)
        return value if name == "IncrementCounter" else code.add(value, 1)


def _spelled(type: Inst, depth: int, indices: list[Inst], arguments: Arguments) -> str:
    text = ""
    for _ in range(depth):
        type = type.ref(0)
    for index in indices:
        member = constant_bits(index) or 0
        text += f".{type.member_name(member)}" if type.op == Op.TypeStruct else f"[{arguments.constant(index)}]"
        type = part_type(type, member)
    return text
