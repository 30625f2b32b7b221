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
    if size % 16 and _is_rows(block):
        block = _as_words(module, variable, pointers, (size + 3) // 4)
        pointers = Uses(module).pointers_into(variable)
    for pointer in pointers:
        pointee = block if pointer is variable else pointer.result_type.ref(1)
        pointer.type = module.pointer_type(StorageClass.PushConstant, pointee)
    variable.operands[0] = StorageClass.PushConstant
    variable.undecorate(Decoration.DescriptorSet)
    variable.undecorate(Decoration.Binding)
    module.globals.remove(variable)  # to follow its new type
    module.globals.append(variable)
    if _has_16_bits(block):
        module.require(Capability.StoragePushConstant16)


def _is_rows(block: Inst) -> bool:
    """Whether it is `vec4 data[N]`, as a constant buffer is whose members are not known."""
    if len(block.operands) != 1 or block.ref(0).op != Op.TypeArray:
        return False
    row = block.ref(0).ref(0)
    return row.op == Op.TypeVector and row.literal(1) == 4 and row.ref(0).literal(0) == 32


def _as_words(module: Module, variable: Inst, pointers: list[Inst], count: int) -> Inst:
    """A range of push constants need not end on a whole row."""
    rows = variable.result_type.ref(1)
    scalar = rows.ref(0).ref(0).ref(0)
    words = module.add_global(Op.TypeArray, None, [scalar, module.u32(count)])
    words.decorate(Decoration.ArrayStride, 4)
    block = module.add_global(Op.TypeStruct, None, [words], rows.name)
    block.annotations = list(rows.annotations or [])
    chains = set(pointers[1:])

    def word(code: Emitter, row: Inst, column: Inst) -> Inst:
        index = code.sum(code.times(row, 4), column)
        known = constant_bits(index)
        if known is None:
            index = code.glsl(GLSL.UMin, code.uint, [index, code.u32(count - 1)])
        elif known >= count:
            return module.constant(scalar, 0)
        return code.load_fixed(code.chain(scalar, variable, [code.u32(0), index]))

    def rule(code: Emitter, inst: Inst) -> Inst | None:
        if inst.op != Op.Load or inst.ref(0) not in chains:
            return None
        chain = inst.ref(0)
        if len(chain.operands) == 4:
            return word(code, chain.ref(2), chain.ref(3))
        return code.gather([word(code, chain.ref(2), code.u32(column)) for column in range(4)])

    rewrite(module, rule)
    rewrite(module, lambda code, inst: variable if inst in chains else None)
    return block


def _has_16_bits(block: Inst) -> bool:
    pending, seen = [block], {block}
    while pending:
        type = pending.pop()
        if (type.op == Op.TypeInt or type.op == Op.TypeFloat) and type.literal(0) == 16:
            return True
        parts = [part for part in type.operands if isinstance(part, Inst) and part not in seen]
        seen.update(parts)
        pending += parts
    return False
