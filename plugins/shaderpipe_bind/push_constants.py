"""Turning a constant buffer into the push constants."""

from __future__ import annotations

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.model import Interface
from shaderpipe.ir.core import Inst
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import GLSL, Capability, Decoration, Op, StorageClass
from shaderpipe.ir.types import length_of, part_type, scalar_of, width_of
from shaderpipe_bind.names import is_named, register_of


def push(module: Module, interface: Interface, key: str) -> None:
    for binding in interface.bindings:
        resource, (register, space) = binding.current(), register_of(binding)
        if resource.kind == "push-constants" or not register or not is_named(key, resource.name, register, space):
            continue
        label = resource.name or register
        if resource.kind != "constant-buffer" or resource.count != 1 or len(binding.variables) != 1:
            hint = "Name a single constant buffer in bindings.push-constants."
            raise InputError(f"{label} as push constants is not supported", hint=hint)
        if any([other.current().kind == "push-constants" for other in interface.bindings]):
            raise InputError(f"{label} would be a second block of push constants", hint="A shader may have one.")
        to_push_constants(module, binding.variables[0], resource.size)


def to_push_constants(module: Module, variable: Inst, size: int) -> None:
    uses = Uses(module)
    pointers = uses.pointers_into(variable)
    for pointer in pointers:
        if any([user.op != Op.Load and user not in pointers for user in uses.users(pointer)]):
            message = f"{variable.name} is not only loaded from, so it cannot become push constants"
            raise InputError(message, hint="Inline the functions that take pointers into it.")
    block = variable.result_type.ref(1)
    if not module.source_bound and extent(block) > size:
        block = as_words(module, variable, pointers, (size + 3) // 4)
        pointers = Uses(module).pointers_into(variable)
    for pointer in pointers:
        pointee = block if pointer is variable else pointer.result_type.ref(1)
        pointer.type = module.pointer_type(StorageClass.PushConstant, pointee)
    variable.operands[0] = StorageClass.PushConstant
    variable.undecorate(Decoration.DescriptorSet)
    variable.undecorate(Decoration.Binding)
    module.globals.remove(variable)  # to follow its new type
    module.globals.append(variable)
    if has_16_bits(block):
        module.require(Capability.StoragePushConstant16)


def extent(type: Inst, matrix_stride: int = 0) -> int:
    """The bytes that Vulkan wants a range to have, which take in the padding behind a last array."""
    if type.op == Op.TypeStruct:
        last = len(type.operands) - 1
        inner = extent(type.ref(last), type.decoration(Decoration.MatrixStride, last) or 0)
        return (type.decoration(Decoration.Offset, last) or 0) + inner
    if type.op == Op.TypeArray:
        return (constant_bits(type.ref(1)) or 0) * (type.decoration(Decoration.ArrayStride) or 0)
    return type.literal(1) * matrix_stride if type.op == Op.TypeMatrix else length_of(type) * width_of(type) // 8


def _first_word(code: Emitter, chain: Inst) -> tuple[Inst, int]:
    """Where an access chain from the block leads, and the stride of a matrix there."""
    type, word, matrix_stride = chain.ref(0).result_type.ref(1), code.u32(0), 0
    for position in range(1, len(chain.operands)):
        index = chain.ref(position)
        member = constant_bits(index) or 0
        if type.op == Op.TypeStruct:
            word = code.add(word, (type.decoration(Decoration.Offset, member) or 0) // 4)
            matrix_stride = type.decoration(Decoration.MatrixStride, member) or 0
        else:
            stride = matrix_stride if type.op == Op.TypeMatrix else type.decoration(Decoration.ArrayStride)
            word = code.sum(word, code.times(index, (stride or width_of(type) // 8) // 4))
        type = part_type(type, member)
    return word, matrix_stride


def as_words(module: Module, variable: Inst, pointers: list[Inst], count: int) -> Inst:
    """A range of push constants need not end on a whole row. No array or struct is loaded whole from the block."""
    uint = module.int_type()
    words = module.add_global(Op.TypeArray, None, [uint, module.u32(count)])
    words.decorate(Decoration.ArrayStride, 4)
    block = module.add_global(Op.TypeStruct, None, [words], variable.result_type.ref(1).name)
    block.decorate(Decoration.Block)
    block.decorate_member(0, Decoration.Offset, 0)
    block.name_member(0, "data")
    chains = set(pointers[1:])

    def word(code: Emitter, index: Inst) -> Inst:
        known = constant_bits(index)
        if known is None:
            index = code.glsl(GLSL.UMin, uint, [index, code.u32(count - 1)])
        elif known >= count:
            return code.u32(0)
        return code.load_fixed(code.chain(uint, variable, [code.u32(0), index]))

    def read(code: Emitter, type: Inst, first: Inst) -> Inst:
        scalar = scalar_of(type)
        each = width_of(scalar) // 32
        parts = [word(code, code.add(first, at)) for at in range(length_of(type) * each)]
        return code.gather(
            [code.bitcast(scalar, code.gather(parts[at : at + each])) for at in range(0, len(parts), each)]
        )

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op != Op.Load or inst.ref(0) not in chains:
            return None
        type, (first, stride) = inst.result_type, _first_word(code, inst.ref(0))
        if type.op != Op.TypeMatrix:
            return read(code, type, first)
        starts = [code.add(first, at * stride // 4) for at in range(type.literal(1))]
        return code.emit(Op.CompositeConstruct, type, [read(code, type.ref(0), start) for start in starts])

    rewrite(module, rule)
    rewrite(module, lambda code, inst: variable if inst in chains else None)
    return block


def has_16_bits(block: Inst) -> bool:
    pending, seen = [block], {block}
    while pending:
        type = pending.pop()
        if (type.op == Op.TypeInt or type.op == Op.TypeFloat) and type.literal(0) == 16:
            return True
        parts = [part for part in type.operands if isinstance(part, Inst) and part not in seen]
        seen.update(parts)
        pending += parts
    return False
