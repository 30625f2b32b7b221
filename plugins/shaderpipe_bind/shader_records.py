"""A local root signature's arguments, which come from the shader record.

RootConstants(b0)          ->    members of the record
SRV(t0)                    ->    a buffer at the device address that the record holds
DescriptorTable(SRV(t1))   ->    an element of a heap, counted from the index that the record holds
"""

# mypyc: interpreted

from collections.abc import Callable

from shaderpipe.analysis.uses import Uses
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.interface.model import Interface, descriptor_kind
from shaderpipe.ir import Inst, Module
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import AddressingModel, Capability, Decoration, Op, StorageClass
from shaderpipe.ir.types import width_of
from shaderpipe_bind.root_constants import merge_constants, replace_variables
from shaderpipe_bind.root_parameters import Match
from shaderpipe_bind.slots import Slots

# Loads the two words of an argument.
Argument = Callable[[Emitter], Inst]

_ALIGNED = 2
_HANDLES = (Op.TypePointer, Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage, Op.TypeAccelerationStructureKHR)
# By kind of descriptor, how the names of the capabilities for indexing start.
_INDEXED = {
    "sampler": "SampledImage",
    "texture": "SampledImage",
    "storage-texture": "StorageImage",
    "typed-buffer": "UniformTexelBuffer",
    "storage-typed-buffer": "StorageTexelBuffer",
    "constant-buffer": "UniformBuffer",
    "buffer": "StorageBuffer",
    "counter": "StorageBuffer",
}


def make_record(module: Module, interface: Interface, matches: list[Match], slots: Slots, heap_set: int) -> None:
    for match in matches:
        if "kind" not in match.parameter:
            raise match.refusal("is not supported as", "Move the static sampler to the global root signature.")
        if module.source_bound and match.parameter["kind"] != "constants":
            raise match.refusal("is not supported on the SPIR-V route as", 'Set [dxc] route = "dxil".')
    constants = [match for match in matches if match.parameter["kind"] == "constants"]
    others = [match for match in matches if match.parameter["kind"] != "constants"]
    handles = [match.parameter["offset"] for match in others]
    record, members = merge_constants(module, interface, StorageClass.ShaderRecordBufferKHR, constants, handles)
    for match in others:
        member = members[match.parameter["offset"]]

        def argument(code: Emitter, member: int = member) -> Inst:
            return code.load_fixed(code.chain(code.vector(code.uint, 2), record, [code.u32(member)]))

        if match.parameter["kind"] == "descriptor":
            for variable in match.binding.variables:
                _at_address(module, match, variable, argument)
            replace_variables(module, match, record)
        else:
            kind = descriptor_kind(match.binding.resource)
            for variable in match.binding.variables:
                _in_heap(module, variable, match.index, argument)
            _require_indexing(module, kind)
            match.binding.resource = match.binding.resource._replace(offset=match.parameter["offset"])
            slots.place_heap(match.binding, kind, heap_set)


def _at_address(module: Module, match: Match, variable: Inst, address: Argument) -> None:
    type, uses = variable.result_type.ref(1), Uses(module)
    chains = uses.pointers_into(variable)[1:]
    if type.op == Op.TypeStruct:
        module.addressing_model = AddressingModel.PhysicalStorageBuffer64
        module.require(Capability.PhysicalStorageBufferAddresses)
    for chain in chains:
        chain.type = module.pointer_type(StorageClass.PhysicalStorageBuffer, chain.result_type.ref(1))
        for user in uses.users(chain):
            if user.op in (Op.Load, Op.Store):
                user.operands += [_ALIGNED, width_of(chain.result_type.ref(1)) // 8]

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if not inst.operands or inst.operands[0] is not variable:
            return None
        if type.op == Op.TypeAccelerationStructureKHR:
            return code.emit(Op.ConvertUToAccelerationStructureKHR, type, [address(code)])
        if inst.op != Op.AccessChain:
            raise match.refusal("is asked for its size, and has none as", "Put it in a descriptor table.")
        pointer = module.pointer_type(StorageClass.PhysicalStorageBuffer, type)
        inst.operands[0] = code.once(Op.Bitcast, pointer, [address(code)])
        return None

    rewrite(module, rule)


def _in_heap(module: Module, variable: Inst, position: int, table: Argument) -> None:
    element, dimensions, _ = peel_arrays(variable.result_type.ref(1))
    variable.type = module.pointer_type(variable.literal(0), module.intern(Op.TypeRuntimeArray, None, [element]))
    module.globals.remove(variable)  # to follow its new type
    module.globals.append(variable)
    if element.op == Op.TypeStruct or (element.op == Op.TypeImage and element.literal(5) == 2):
        variable.redecorate(Decoration.Aliased)

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if not inst.operands or inst.operands[0] is not variable:
            return None
        index = code.add(code.component(table(code), 0), position)
        if dimensions:
            inst.operands[1] = code.sum(index, inst.ref(1))
        elif inst.op == Op.AccessChain:
            inst.operands.insert(1, index)
        else:
            inst.operands[0] = code.chain(element, variable, [index])
        return None

    rewrite(module, rule)
    # The lanes of a wave may have different records.
    uses, derived = Uses(module), [variable]
    for value in derived:  # which grows
        for user in uses.users(value):
            if user.type is not None and user.type.op in _HANDLES:
                user.redecorate(Decoration.NonUniform)
                derived.append(user)


def _require_indexing(module: Module, kind: str) -> None:
    module.require(Capability.RuntimeDescriptorArray)
    module.require(Capability.ShaderNonUniform)
    for how in ("Dynamic", "NonUniform") if kind in _INDEXED else ():
        module.require(getattr(Capability, f"{_INDEXED[kind]}Array{how}Indexing"))
