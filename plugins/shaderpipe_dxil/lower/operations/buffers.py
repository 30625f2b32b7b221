"""Handles, constant buffers, raw and structured buffers, counters, and atomics on resources."""

from __future__ import annotations

from typing import Final

from shaderpipe.ir.core import Inst
from shaderpipe.ir.module import constant_bits
from shaderpipe.ir.spv import Capability, Op, Scope
from shaderpipe.ir.types import length_of, scalar_of, width_of
from shaderpipe.reflection import Member
from shaderpipe_dxil.llvm import model as llvm
from shaderpipe_dxil.lower.context import Context
from shaderpipe_dxil.lower.descriptors import Handle
from shaderpipe_dxil.lower.operation import Operation
from shaderpipe_dxil.lower.operations import texels
from shaderpipe_dxil.lower.operations.members import MemberAccess
from shaderpipe_dxil.lower.packing import ROW
from shaderpipe_dxil.lower.resources import STRUCTURED_BUFFER, TYPED_BUFFER
from shaderpipe_dxil.lower.survey import STATUS
from shaderpipe_dxil.lower.usage import memory_width, store_mask
from shaderpipe_dxil.program.refusals import malformed, unsupported

# By DXIL's AtomicBinOpCode.
_ATOMICS: Final[list[int]] = [
    Op.AtomicIAdd,
    Op.AtomicAnd,
    Op.AtomicOr,
    Op.AtomicXor,
    Op.AtomicSMin,
    Op.AtomicSMax,
    Op.AtomicUMin,
    Op.AtomicUMax,
    Op.AtomicExchange,
]


def _handle(context: Context, call: llvm.Instruction) -> None:
    """Nothing to do yet: see `Descriptors.handle`."""


def _constant_word(context: Context, handle: Handle, row: Inst, column: Inst) -> Inst:
    descriptors = context.descriptors
    view = descriptors.view(handle.resource)
    return context.load_fixed(descriptors.pointer(handle, view, scalar_of(view.unit), [context.u32(0), row, column]))


def _load_row(context: Context, call: llvm.Instruction) -> None:
    descriptors = context.descriptors
    handle, row = descriptors.handle(call.operands[1]), context.argument(call, 2)
    view, type = descriptors.view(handle.resource), context.type(call.type.members[0])
    width, wanted, count = width_of(type), context.wanted(call), len(call.type.members)
    if count * width > 128:
        raise malformed("a row of a constant buffer has more than 16 bytes")
    if handle.resource.typed is not None:
        members = MemberAccess(context, handle, handle.resource.typed, call, None, call.operands[2], ROW)
        context.set_parts(call, members.load(type, count))
        return
    indices = [index for index in range(count) if wanted >> index & 1]
    whole: Inst | None = None
    if len(indices) > 1 or width == 64:
        whole = context.load_fixed(descriptors.pointer(handle, view, view.unit, [context.u32(0), row]))
        if width == 32:
            whole = context.bitcast(context.vector(type, 4), whole)
    parts: list[Inst | None] = [None] * count
    for index in indices:
        words: list[Inst] = []
        for column in range(index * width // 32, (index * width + width + 31) // 32):
            if whole is None:
                words.append(_constant_word(context, handle, row, context.u32(column)))
            else:
                words.append(context.component(whole, column))
        if width == 16:
            parts[index] = context.component(context.bitcast(context.vector(type, 2), words[0]), index & 1)
        else:
            parts[index] = context.bitcast(type, context.gather(words))
    context.set_parts(call, parts)


def _load_constant(context: Context, call: llvm.Instruction) -> Inst | None:
    handle, offset = context.descriptors.handle(call.operands[1]), context.argument(call, 2)
    type = context.type(call.type)
    if handle.resource.typed is not None:
        return MemberAccess(context, handle, handle.resource.typed, call, None, call.operands[2], 1).load(type, 1)[0]
    words: list[Inst] = []
    for index in range(2 if width_of(type) == 64 else 1):
        place = context.add(offset, 4 * index)
        column = context.mask(context.shift_down(place, 2), 3)
        words.append(_constant_word(context, handle, context.shift_down(place, 4), column))
    if width_of(type) == 16:
        shift = context.times(context.mask(offset, 2), 8)
        return context.convert(type, context.binary(Op.ShiftRightLogical, words[0], shift))
    return context.bitcast(type, context.gather(words))


class _Place:
    """Where an access to a raw or structured buffer starts. Components count from there."""

    def __init__(self, context: Context, handle: Handle, call: llvm.Instruction, address: int, width: int) -> None:
        self.context = context
        self.handle = handle
        self.view = context.descriptors.view(handle.resource, width)
        self.length = length_of(self.view.unit)
        self.scalar = scalar_of(self.view.unit)
        self.structured = handle.resource.shape == STRUCTURED_BUFFER
        self.outer = [context.u32(0), context.argument(call, address)] if self.structured else [context.u32(0)]
        offset = context.argument(call, address + 1 if self.structured else address)
        size = self.length * width // 8
        self.first_unit = context.shift_down(offset, size.bit_length() - 1)
        known = constant_bits(offset)
        # The components of the first unit that come before the start.
        self.skipped = 0 if known is None else known % size * 8 // width
        # Direct3D leaves an offset past the element undefined; a constant index past an array is invalid SPIR-V.
        self.units = handle.resource.size // size if self.structured and known is not None else 0

    def pointer(self, unit: int, component: int = -1) -> Inst:
        context, indices = self.context, list(self.outer)
        if self.view.nested or not self.structured:
            index = context.add(self.first_unit, unit)
            indices.append(context.u32(min(constant_bits(index) or 0, self.units - 1)) if self.units else index)
        if component < 0 or self.length == 1:
            return context.descriptors.pointer(self.handle, self.view, self.view.unit, indices)
        return context.descriptors.pointer(self.handle, self.view, self.scalar, [*indices, context.u32(component)])

    def by_unit(self, components: list[int]) -> dict[int, list[int]]:
        units: dict[int, list[int]] = {}
        for component in components:
            units.setdefault((self.skipped + component) // self.length, []).append(component)
        return units

    def load(self, components: list[int], scalar: Inst) -> dict[int, Inst]:
        context = self.context
        loaded: dict[int, Inst] = {}
        for unit, members in self.by_unit(components).items():
            if len(members) == 1:
                value = context.load(self.pointer(unit, (self.skipped + members[0]) % self.length))
                loaded[members[0]] = context.bitcast(scalar, value)
                continue
            value = context.bitcast(context.vector(scalar, self.length), context.load(self.pointer(unit)))
            for member in members:
                loaded[member] = context.component(value, (self.skipped + member) % self.length)
        return loaded

    def store(self, values: dict[int, Inst]) -> None:
        context = self.context
        for unit, members in self.by_unit(list(values)).items():
            if len(members) == self.length:
                context.store(
                    self.pointer(unit), context.gather_as(self.scalar, [values[member] for member in members])
                )
                continue
            for member in members:
                pointer = self.pointer(unit, (self.skipped + member) % self.length)
                context.store(pointer, context.bitcast(self.scalar, values[member]))


def _members(context: Context, handle: Handle, call: llvm.Instruction, address: int) -> MemberAccess | None:
    typed = handle.resource.typed
    if typed is None:
        return None
    return MemberAccess(context, handle, typed, call, context.argument(call, address), call.operands[address + 1], 1)


def _buffer(context: Context, call: llvm.Instruction) -> Handle:
    handle = context.descriptors.handle(call.operands[1])
    if not handle.resource.is_storage_buffer and handle.resource.shape != TYPED_BUFFER:
        raise malformed(f"{handle.resource.label} is used as a buffer, but is none")
    return handle


def _load(context: Context, call: llvm.Instruction) -> None:
    handle, source = _buffer(context, call), call.type.members[0]
    if handle.resource.is_image:
        texels.load_texel(context, call, handle, [context.argument(call, 2)], None)
        return
    wanted, type = context.wanted(call), context.type(source)
    if wanted & STATUS:
        what = f"the residency status of the raw or structured buffer {handle.resource.label}"
        raise unsupported(what, "Use a typed Buffer: Vulkan reports it only for those and for textures.")
    indices = [index for index in range(4) if wanted >> index & 1]
    parts: list[Inst | None] = [None] * 4
    members = _members(context, handle, call, 2) if indices else None
    if members is not None:
        parts = members.load(type, 4)
    elif indices:
        place = _Place(context, handle, call, 2, memory_width(source, context.native_16_bit))
        if source.width == 64:
            words = place.load([2 * index + half for index in indices for half in (0, 1)], context.uint)
            for index in indices:
                parts[index] = context.bitcast(type, context.gather([words[2 * index], words[2 * index + 1]]))
        else:
            for index, value in place.load(indices, type).items():
                parts[index] = value
    context.set_parts(call, parts)


def _scalars_at(members: tuple[Member, ...], offset: int | None) -> set[str]:
    """The scalar types that may lie at an offset into a struct, which is None if it is not constant."""
    found: set[str] = set()
    pending = [(member, offset) for member in members]
    while pending:
        member, at = pending.pop()
        if at is not None:
            at -= member.offset
            if not 0 <= at < member.size:
                continue
            at %= member.array_stride or member.size
        found.add(member.scalar)
        pending += [(inner, at) for inner in member.members]
    return found


def _widens_with_sign(context: Context, handle: Handle, call: llvm.Instruction) -> bool:
    """A min-precision integer fills a word of a structured buffer, and only the member's type says how."""
    resource = handle.resource
    if call.operands[4].type is not llvm.I16 or context.native_16_bit or resource.shape != STRUCTURED_BUFFER:
        return False
    integers = _scalars_at(resource.members, constant_bits(context.argument(call, 3))) & {"i32", "u32"}
    if len(integers) != 1:
        # A Direct3D driver cannot tell either. Shaders read back only the low half.
        what = f"the sign of a min-precision integer in {resource.label} is not recorded, so it is stored as signed"
        context.warnings[what] = "Keep the reflection data, or have the host read only the low 16 bits."
        return True
    return "i32" in integers


def _store(context: Context, call: llvm.Instruction) -> None:
    handle, source, mask = _buffer(context, call), call.operands[4].type, store_mask(call)
    if handle.resource.is_image:
        texels.store_texel(context, handle, [context.argument(call, 2)], call.operands[4:8], None)
        return
    values: dict[int, Inst] = {}
    signed = _widens_with_sign(context, handle, call)
    members = _members(context, handle, call, 2) if mask else None
    for index in range(4):
        if mask >> index & 1:
            value = context.extended(call.operands[4 + index], signed)
            if source.width == 64 and members is None:
                values[2 * index], values[2 * index + 1] = context.halves(value)
            else:
                values[index] = value
    if members is not None:
        members.store(values)
    elif values:
        _Place(context, handle, call, 2, memory_width(source, context.native_16_bit)).store(values)


def _emit_atomic(context: Context, call: llvm.Instruction, address: int, op: int, values: list[Inst]) -> Inst:
    handle, width, result = context.descriptors.handle(call.operands[1]), call.type.width, context.type(call.type)
    relaxed = [context.u32(0)] * (2 if op == Op.AtomicCompareExchange else 1)
    settings = [context.u32(Scope.Device), *relaxed]
    if width == 64:
        context.module.require(Capability.Int64Atomics)
    if handle.resource.is_image:
        pointer = texels.texel_pointer(context, handle, context.arguments(call, address, 3), width)
    elif not handle.resource.is_storage_buffer:
        raise malformed(f"{handle.resource.label} cannot take an atomic")
    elif (members := _members(context, handle, call, address)) is not None:
        return members.atomic(op, result, settings, values)
    else:
        pointer = _Place(context, handle, call, address, width).pointer(0)
    type = pointer.result_type.ref(1)
    if type.op == Op.TypeFloat:
        if op == Op.AtomicCompareExchange:
            what = "a compare-exchange on a texture or a typed buffer of floats"
            raise unsupported(what, "Declare it with uint, and use asuint.")
        if op != Op.AtomicExchange:
            raise unsupported("atomic arithmetic on a texture or a typed buffer of floats")
        context.features.append("shaderImageFloat32Atomics")
    old = context.emit(op, type, [pointer, *settings, *[context.bitcast(type, value) for value in values]])
    return context.bitcast(result, old)


def _atomic(context: Context, call: llvm.Instruction) -> Inst:
    return _emit_atomic(
        context, call, 3, _ATOMICS[context.immediate(call, 2, len(_ATOMICS))], [context.argument(call, 6)]
    )


def _compare_exchange(context: Context, call: llvm.Instruction) -> Inst:
    return _emit_atomic(
        context, call, 2, Op.AtomicCompareExchange, [context.argument(call, 6), context.argument(call, 5)]
    )


def _update_counter(context: Context, call: llvm.Instruction) -> Inst:
    """An increment gives the value from before it, and a decrement the value after."""
    descriptors = context.descriptors
    handle, step = descriptors.handle(call.operands[1]), 1 if context.immediate(call, 2, 256) < 128 else -1
    pointer = descriptors.pointer(handle, descriptors.view(handle.resource, 0), context.uint, [context.u32(0)])
    operands = [pointer, context.u32(Scope.Device), context.u32(0), context.u32(step)]
    old = context.emit(Op.AtomicIAdd, context.uint, [operand for operand in operands])
    return old if step == 1 else context.add(old, -1)


def _dimensions(context: Context, call: llvm.Instruction) -> None:
    descriptors = context.descriptors
    handle = descriptors.handle(call.operands[1])
    resource = handle.resource
    if resource.is_image:
        texels.measure(context, call, handle)
        return
    if not resource.is_storage_buffer:
        raise malformed(f"{resource.label} has no dimensions")
    width = min(resource.accesses) if resource.typed is None else 32
    view = descriptors.view(resource, width)
    length = context.emit(Op.ArrayLength, context.uint, [descriptors.pointer(handle, view, view.type, []), 0])
    context.set_parts(call, [length if resource.shape == STRUCTURED_BUFFER else context.times(length, width // 8)])


OPERATIONS: Final[list[Operation]] = [
    Operation("CreateHandle", "H:ciib", _handle),
    Operation("CreateHandleForLib", "H:*", _handle),
    Operation("CreateHandleFromBinding", "H:*ib", _handle),
    Operation("CreateHandleFromHeap", "H:ibb", _handle),
    Operation("AnnotateHandle", "H:H*", _handle),
    Operation("CBufferLoadLegacy", "o+:Hi", _load_row, "hfdwil"),
    Operation("CBufferLoad", "o:Hii", _load_constant, "hfdwil"),
    Operation("BufferLoad", "ooooi:Hii", _load, "hfwi"),
    Operation("RawBufferLoad", "ooooi:Hiici", _load, "hfdwil"),
    Operation("BufferStore", "v:Hiiooooc", _store, "hfwi"),
    Operation("RawBufferStore", "v:Hiiooooci", _store, "hfdwil"),
    Operation("AtomicBinOp", "o:Hiiiio", _atomic, "il"),
    Operation("AtomicCompareExchange", "o:Hiiioo", _compare_exchange, "il"),
    Operation("BufferUpdateCounter", "i:Hc", _update_counter),
    Operation("GetDimensions", "iiii:Hi", _dimensions),
]
