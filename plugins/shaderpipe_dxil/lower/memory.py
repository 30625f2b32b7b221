"""Variables, addresses, loads, stores and the atomics on groupshared memory.

An address is a variable and a list of indices. It becomes an access chain only where it is used, so no pointer
is ever the value of a PHI or crosses a block. Outside an array, a load gives 0 and a store does nothing: always if
the index is constant, as in the dead iterations of an unrolled loop, and otherwise under exact numerics.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst, Operand
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Op, Scope, StorageClass
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.operation import GROUP_STAGES
from shaderpipe_dxil.lower.pointer import Pointer
from shaderpipe_dxil.lower.resources import derived_from, root_of
from shaderpipe_dxil.lower.values import is_zero
from shaderpipe_dxil.program.metadata import source_name
from shaderpipe_dxil.program.refusals import LINK_FIRST, unsupported

GROUPSHARED: Final = 3
_IMMEDIATE_CONSTANTS: Final = 5  # where dxilconv puts dx.icb
BREAK_CONDITION: Final = "dx.break.cond"
_ONE_ARRAY: Final = "Join the variables in one array, and choose the index."

# By `llvm.ATOMIC_OPERATIONS`; SPIR-V has no nand.
_ATOMICS: Final[list[int]] = [
    Op.AtomicExchange,
    Op.AtomicIAdd,
    Op.AtomicISub,
    Op.AtomicAnd,
    Op.Nop,
    Op.AtomicOr,
    Op.AtomicXor,
    Op.AtomicSMax,
    Op.AtomicSMin,
    Op.AtomicUMax,
    Op.AtomicUMin,
]


def pointer_of(context: Context, value: llvm.Value) -> Pointer:
    pointer = context.pointers.get(value)
    if pointer is not None:
        return pointer
    # An address is worked out at its use, from the nearest base that is known. Most are one step from it.
    operands = derived_from(value)
    pointer = context.pointers.get(operands[0]) if len(operands) > 1 else None
    if pointer is not None:
        return _advance(context, pointer, operands)
    path: list[llvm.Value] = []
    while value not in context.pointers and (operands := derived_from(value)):
        path.append(value)
        value = operands[0]
    pointer = context.pointers.get(value)
    if pointer is None:
        if not isinstance(value, llvm.Global):
            raise unsupported("a pointer that leads to no variable")
        pointer = context.pointers[value] = Pointer(_global_variable(context, value))
    for derived in reversed(path):
        operands = derived_from(derived)
        if len(operands) > 1:
            pointer = _advance(context, pointer, operands)
    return pointer


def address(context: Context, value: llvm.Value) -> Inst:
    pointer = pointer_of(context, value)
    return context.chain(pointer.type, pointer.variable, pointer.indices)


def _global_variable(context: Context, source: llvm.Global) -> Inst:
    content, name = source.type.element, source_name(source.name)
    if source.type.address_space == GROUPSHARED:
        if context.shader.stage not in GROUP_STAGES.split():
            raise unsupported(f"the groupshared variable {name} in a {context.shader.stage} shader", "Make it static.")
        atomic = any([root_of(pointer) is source for pointer in context.survey.atomic_pointers])
        type = _as_integers(context, content) if atomic else context.type(content)
        return context.module.add_variable(StorageClass.Workgroup, type, name)
    initial = source.initializer
    if initial is None or source.type.address_space not in (0, _IMMEDIATE_CONSTANTS):
        raise unsupported(f"the external variable {name}", LINK_FIRST)
    value = None if isinstance(initial, llvm.Undef) else context.value(initial)
    return context.module.add_variable(StorageClass.Private, context.type(content), name, value)


def _as_integers(context: Context, type: llvm.Type) -> Inst:
    """Atomics on floats arrive as integer atomics through a cast pointer."""
    element = type.element if type.kind == llvm.ARRAY else type
    if element.kind != llvm.FLOATING:
        return context.type(type)
    integer = context.module.int_type(width_of(context.type(element)))
    return (
        integer if element is type else context.module.intern(Op.TypeArray, None, [integer, context.type(type).ref(1)])
    )


def _index(context: Context, index: llvm.Value) -> Inst:
    if index.type is llvm.I32:
        return context.value(index)
    if index.type.kind != llvm.INTEGER or index.type is llvm.I1:
        raise unsupported(f"an index of the type {index.type}")
    return context.convert(context.uint, context.signed(index), True)


def _alike(first: Inst, second: Inst) -> bool:
    """Whether two types differ at most in reading bits as floats or as integers."""
    while first.op == Op.TypeArray and second.op == Op.TypeArray and first.operands[1] is second.operands[1]:
        first, second = first.ref(0), second.ref(0)
    if first is second:
        return True
    numbers = scalar_of(first).op in (Op.TypeInt, Op.TypeFloat) and scalar_of(second).op in (Op.TypeInt, Op.TypeFloat)
    return numbers and width_of(first) == width_of(second) and length_of(first) == length_of(second)


def _seen_as(context: Context, pointer: Pointer, wanted: llvm.Type) -> Pointer:
    """Follow a cast from an aggregate to what it starts with."""
    type = context.type(wanted)
    while pointer.type is not type and not _alike(pointer.type, type):
        outer = pointer.type
        if outer.op not in (Op.TypeArray, Op.TypeStruct, Op.TypeVector) or not outer.operands:
            raise unsupported(f"a cast of {pointer.variable.name or 'a variable'} to {wanted}*")
        pointer = pointer.step(context.u32(0), outer.ref(0), outer.op != Op.TypeStruct)
    return pointer


def _advance(context: Context, pointer: Pointer, operands: list[llvm.Value]) -> Pointer:
    type = operands[0].type.element
    pointer = _seen_as(context, pointer, type)
    offset = _index(context, operands[1])
    indices = [_index(context, operands[at]) for at in range(2, len(operands))]
    if not is_zero(offset):
        if pointer.in_array:
            pointer = pointer.with_last(context.sum(pointer.indices[-1], offset))
        elif type.kind == llvm.ARRAY and indices:
            # LLVM writes element 20 of 16 as element 4 of the next array.
            indices[0] = context.sum(indices[0], context.times(offset, type.count))
        else:
            raise unsupported("pointer arithmetic outside an array")
    for index in indices:
        if type.kind == llvm.STRUCT:
            member = constant_bits(index) or 0
            pointer, type = pointer.step(index, pointer.type.ref(member), False), type.members[member]
        else:
            if type.kind != llvm.VECTOR or type.count > 1:
                pointer = pointer.step(index, pointer.type.ref(0), True)
            type = type.element
    return pointer


def array_element(context: Context, merge: llvm.Instruction, index: Inst) -> Pointer:
    """The value of a PHI or a select of pointers, which must all lead into one array."""
    pending: list[llvm.Value] = [merge]
    seen: set[llvm.Value] = set()
    roots: list[llvm.Value] = []
    while pending:
        value = root_of(pending.pop())
        if value not in seen:
            seen.add(value)
            if isinstance(value, llvm.Instruction) and value.opcode in (llvm.PHI, llvm.SELECT):
                pending += value.operands[1:] if value.opcode == llvm.SELECT else value.operands
            elif not isinstance(value, llvm.Undef):
                roots.append(value)
    if len(roots) == 1:
        array = pointer_of(context, roots[0])
        if array.type.op == Op.TypeArray and _alike(array.type.ref(0), context.type(merge.type.element)):
            return array.step(index, array.type.ref(0), True)
    raise unsupported("a PHI or a select of pointers into different variables", _ONE_ARRAY)


def element_index(context: Context, value: llvm.Value) -> Inst:
    """The index of an operand of such a PHI or select."""
    if isinstance(value, llvm.Undef):
        return context.u32(0)
    pointer = _seen_as(context, pointer_of(context, value), value.type.element)
    if len(pointer.indices) != 1:
        raise unsupported("a PHI or a select of pointers into different variables", _ONE_ARRAY)
    return pointer.indices[0]


def allocate(context: Context, instruction: llvm.Instruction) -> None:
    if instruction not in context.pointers:
        if constant_bits(context.value(instruction.operands[0])) != 1:
            raise unsupported("an alloca of several elements")
        type = context.type(instruction.type.element)
        variable = context.module.add_local(context.function, type, source_name(instruction.name))
        context.pointers[instruction] = Pointer(variable)


def _place(context: Context, value: llvm.Value) -> tuple[Inst, Inst | None]:
    """A pointer, and whether it is the one that was asked for, if that may lie outside its array."""
    pointer = _seen_as(context, pointer_of(context, value), value.type.element)
    if pointer.type.op == Op.TypeArray and pointer.type is not context.type(value.type.element):
        raise unsupported(f"a cast of {pointer.variable.name or 'a variable'} to {value.type}")
    indices, type = pointer.indices, pointer.variable.result_type.ref(1)
    inside: Inst | None = None
    for at, index in enumerate(pointer.indices):
        if type.op == Op.TypeStruct:
            type = type.ref(constant_bits(index) or 0)
            continue
        length = constant_bits(type.ref(1)) if type.op == Op.TypeArray else type.literal(1)
        test, type = _is_below(context, index, length or 0), type.ref(0)
        if test is not None:
            safe = context.u32(0) if test.op == Op.ConstantFalse else context.select(test, index, context.u32(0))
            indices = [*indices[:at], safe, *indices[at + 1 :]]
            inside = test if inside is None else context.binary(Op.LogicalAnd, inside, test)
    return context.chain(pointer.type, pointer.variable, indices), inside


def _is_below(context: Context, index: Inst, length: int) -> Inst | None:
    """None if it is, or if that is left to the device."""
    bits = constant_bits(index)
    if bits is not None:
        return None if bits < length else context.module.boolean(False)
    if not context.exact_numerics or (index.op == Op.BitwiseAnd and (constant_bits(index.ref(1)) or length) < length):
        return None
    return context.once(Op.ULessThan, context.bool, [index, context.u32(length)])


def emit_if(context: Context, inside: Inst | None, op: int, type: Inst | None, operands: list[Operand]) -> Inst:
    """An instruction that runs only if `inside` holds, and otherwise gives zero."""
    if inside is None:
        return context.emit(op, type, operands)
    scalar = type is None or type.op in (Op.TypeInt, Op.TypeFloat, Op.TypeBool)
    zero = context.u32(0) if type is None else context.splat(type, 0) if scalar else context.module.null(type)
    if inside.op == Op.ConstantFalse:
        return zero
    if op == Op.Load and scalar:
        return context.select(inside, context.emit(op, type, operands), zero)
    before, guarded, after = context.block, context.function.add_block(), context.function.add_block()
    before.branch_if(inside, guarded, after)
    context.enter(guarded)
    result = context.emit(op, type, operands)
    guarded.branch(after)
    context.enter(after)
    if type is not None:
        result = Inst(Op.Phi, type, [result, guarded, zero, before])
        after.phis.append(result)
    return result


def load(context: Context, instruction: llvm.Instruction) -> Inst | None:
    root = root_of(instruction.operands[0])
    if isinstance(root, llvm.Global):
        if root in context.descriptors.resources.by_symbol:
            return None
        if root.name == BREAK_CONDITION and instruction.type is llvm.I32:
            return context.u32(0)
    return read(context, instruction.operands[0])


def read(context: Context, pointer: llvm.Value) -> Inst:
    place, inside = _place(context, pointer)
    value = emit_if(context, inside, Op.Load, place.result_type.ref(1), [place])
    return context.bitcast(context.type(pointer.type.element), value)


def write(context: Context, pointer: llvm.Value, value: Inst) -> None:
    place, inside = _place(context, pointer)
    emit_if(context, inside, Op.Store, None, [place, context.bitcast(place.result_type.ref(1), value)])


def atomic(context: Context, instruction: llvm.Instruction) -> Inst | None:
    place, inside = _place(context, instruction.operands[0])
    value = context.value(instruction.operands[-1])
    type = value.result_type
    shared = place.result_type.literal(0) in (StorageClass.Workgroup, StorageClass.TaskPayloadWorkgroupEXT)
    if not shared or place.result_type.ref(1) is not type or instruction.operands[1].type not in (llvm.I32, llvm.I64):
        raise unsupported("an atomic on anything but a groupshared 32- or 64-bit integer")
    if width_of(type) == 64:
        context.module.require(Capability.Int64Atomics)
        context.features.append("shaderSharedInt64Atomics")
    scope, relaxed = context.u32(Scope.Workgroup), context.u32(0)
    if instruction.opcode == llvm.ATOMICRMW:
        if _ATOMICS[instruction.predicate] == Op.Nop:
            raise unsupported("atomicrmw nand")
        return emit_if(context, inside, _ATOMICS[instruction.predicate], type, [place, scope, relaxed, value])
    expected = context.value(instruction.operands[1])
    old = emit_if(context, inside, Op.AtomicCompareExchange, type, [place, scope, relaxed, relaxed, value, expected])
    swapped = context.test(Op.IEqual, old, expected) if context.wanted(instruction) & 2 else None
    context.set_parts(instruction, [old, swapped])
    return None
