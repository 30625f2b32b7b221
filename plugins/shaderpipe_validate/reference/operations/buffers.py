"""Handles, barriers, and constant, raw and structured buffers."""

from __future__ import annotations

from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm, metadata, resources
from shaderpipe_validate.reference import integers
from shaderpipe_validate.reference.atomics import atomic
from shaderpipe_validate.reference.descriptors import LETTERS, Descriptor, Handle, View
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.members import linear_form
from shaderpipe_validate.reference.memory import Address, Memory, locate
from shaderpipe_validate.reference.operations import texels
from shaderpipe_validate.reference.operations.table import Site, number, operation, widened
from shaderpipe_validate.reference.values import REAL, UNSIGNED, Value, constant, forget, undefined

_ATOMICS = ("add", "and", "or", "xor", "min", "max", "umin", "umax", "xchg")
_UAV_BIT = 1 << 12
_ROW = 16


@operation("CreateHandle")
def _create(_: Site, machine: Machine, kind: Value, range: Value, register: Value, __: Value) -> Handle:
    return Handle(machine.declared.views[number(kind), number(range)], register)


@operation("CreateHandleFromBinding")
def _from_binding(_: Site, __: Machine, binding: tuple[Value, ...], register: Value, ___: Value) -> Handle:
    first, last, space, kind = map(number, binding)
    return Handle(View(LETTERS[kind], space, first, last), register)


@operation("CreateHandleFromHeap")
def _from_heap(_: Site, __: Machine, index: Value, of_samplers: Value, ___: Value) -> Handle:
    return Handle(View("sampler_heap" if number(of_samplers) else "heap"), index)


@operation("CreateHandleForLib")
def _for_library(_: Site, __: Machine, resource: Handle) -> Handle:
    return resource


@operation("AnnotateHandle")
def _annotate(_: Site, __: Machine, handle: Handle | None, properties: tuple[Value, Value]) -> Handle | None:
    basic, size = map(number, properties)
    if handle is None:
        return None
    shape, writable = basic & 0xFF, basic & _UAV_BIT != 0
    component = size & 0xFF if shape <= resources.TYPED_BUFFER else 0
    return Handle(handle.view._replace(shape=shape, writable=writable, size=size, component=component), handle.number)


@operation("Barrier")
def _barrier(_: Site, machine: Machine, mode: Value) -> None:
    for memory, fences in (("device", 6), ("shared", 8)):
        if number(mode) & 1 and number(mode) & fences:
            machine.synchronize(memory)


@operation("BarrierByMemoryType", "BarrierByMemoryHandle")
def _barrier_by_memory(_: Site, machine: Machine, what: Any, semantics: Value) -> None:
    for memory, flag in (("device", 1), ("shared", 2)):
        if number(semantics) & 1 and (number(what) if isinstance(what, Value) else 1) & flag:
            machine.synchronize(memory)


def _stored_type(site: Site, dtype: Any) -> Any:
    return (REAL if np.dtype(dtype).kind == "f" else UNSIGNED)[site.size_of(dtype)]


def _strays(site: Site, machine: Machine, view: View, index: Value, stride: int, offset: int, dtype: Any = None) -> Any:
    """`index` is the operand that picks a place in a constant buffer, or in an element of a structured one."""
    is_constants = view.shape == resources.CONSTANT_BUFFER
    operand = site.instruction.operands[2 if is_constants else 4 if site.name == "AtomicBinOp" else 3]
    if view.shape == resources.RAW_BUFFER or isinstance(operand, llvm.Constant) or (site.exact and is_constants):
        return np.zeros(1, bool)
    start, terms = linear_form(operand, stride)
    indices = [(machine.value_of(term), step) for term, step in terms]
    at, is_typed = index.data.astype(np.int64) * stride + offset, site.instruction.attachment(metadata.UNTYPED) is None
    strays = machine.declared.members.strays(view, start + offset, indices, at, dtype if is_typed else None)
    machine.explain(strays, "an index outside an array in a buffer")
    return strays


def _leave_element(machine: Machine, memory: Memory, view: View, index: Value, strays: Any) -> None:
    """A store past a member may land anywhere in its element, or where it points."""
    if strays.any():
        element = locate((index, view.size, len(memory.cells) * memory.unit // view.size))
        element.low, element.high = element.at, element.at + view.size - 1
        memory.scatter(machine, element, machine.writers(True)[0] & strays & element.inside)


@operation("CBufferLoadLegacy", "CBufferLoad")
def _load_constants(site: Site, machine: Machine, handle: Handle, index: Value, *_: Value) -> Any:
    members = site.instruction.type.members
    size = _ROW // len(members) if members else site.size_of(site.dtype)
    dtype, stride = (REAL if np.dtype(site.dtype).kind == "f" else UNSIGNED)[size], _ROW if members else 1

    def load(descriptor: Descriptor) -> Any:
        memory = descriptor.memory
        declared = min(-(-handle.view.size // _ROW) * _ROW or 1 << 16, len(memory.cells) * memory.unit)
        row = locate((index, stride, -(-declared // stride)))
        if not row.inside.all():
            machine.explain(~row.inside, f"a read past the end of {memory.name}")
            row.loose = ~row.inside
        values = []
        for at in range(0, size * max(len(members), 1), size):
            if members and at // size not in site.members:
                values.append(undefined(site.dtype))
                continue
            fits = row.at + at + size <= len(memory.cells) * memory.unit
            address = row.plus(at)
            address.inside = address.inside & fits
            strays = _strays(site, machine, handle.view, index, stride, at, dtype)
            values.append(site.narrowed(forget(strays, memory.load(machine, address, dtype))))
        return tuple(values) if members else values[0]

    return machine.through(handle, load)


def _addresses(
    machine: Machine, memory: Memory, view: View, index: Value, offset: Value, size: int, count: int
) -> list[Address]:
    """Of `count` scalars in a row."""
    length, alignment = len(memory.cells) * memory.unit, constant(-min(size, 4) & 0xFFFFFFFF)
    if view.shape == resources.STRUCTURED_BUFFER:
        offset = constant(0) if len(offset.data) == 1 and offset.doubt is not None else offset
        first = locate((index, view.size, length // view.size), (offset, 1, view.size))
        whole = first.inside & (offset.data.astype(np.int64) + size * count <= view.size)
        stray = offset.data.astype(np.int64) + size * count > view.size
    else:
        aligned = integers.bit_and(index, alignment)
        aligned.ticket = index.ticket
        first = locate((aligned, 1, length))
        whole, stray = first.at + size * count <= length, np.zeros(1, bool)
    addresses = [first.plus(at * size) for at in range(count)]
    if not whole.all():
        machine.explain(stray, f"an offset past the end of an element of {memory.name}")
        # A device sees only bytes: its address may wrap into the buffer, and it may drop all of a vector that is cut.
        for address in addresses:
            address.at = address.at & 0xFFFFFFFF
            address.inside = address.at + size <= length
            address.loose = ~whole & (address.inside | stray | (not machine.run.freedom.robust))
    return addresses


def _is_typed(handle: Handle | None) -> bool:
    return handle is not None and handle.view.shape not in (resources.RAW_BUFFER, resources.STRUCTURED_BUFFER)


@operation("BufferLoad", "RawBufferLoad", "RawBufferVectorLoad")
def _load(site: Site, machine: Machine, handle: Handle, index: Value, offset: Value, *rest: Value) -> Any:
    if _is_typed(handle):
        return texels.load(site, machine, handle, [index], constant(0))
    result, dtype = site.instruction.type.members[0], _stored_type(site, site.dtype)
    wanted = range(result.count) if result.kind == llvm.VECTOR else [at for at in site.members if at < 4]

    def load(descriptor: Descriptor) -> Any:
        memory, size = descriptor.memory, site.size_of(dtype)
        addresses = _addresses(machine, memory, handle.view, index, offset, size, max(wanted, default=0) + 1)
        values = [undefined(site.dtype)] * (result.count or 4)
        for at in wanted:
            strays = _strays(site, machine, handle.view, offset, 1, at * size, dtype)
            values[at] = site.narrowed(forget(strays, memory.load(machine, addresses[at], dtype)))
        return (tuple(values), texels.MAPPED) if result.kind == llvm.VECTOR else (*values, texels.MAPPED)

    return machine.through(handle, load)


@operation("BufferStore", "RawBufferStore", "RawBufferVectorStore")
def _store(site: Site, machine: Machine, handle: Handle, index: Value, offset: Value, *rest: Any) -> None:
    is_vector = type(rest[0]) is tuple
    values = dict(enumerate(rest[0])) if is_vector else {at: rest[at] for at in range(4) if number(rest[4]) >> at & 1}
    if _is_typed(handle):
        texels.store(machine, handle, [index], values)
        return

    def store(descriptor: Descriptor) -> None:
        memory, size = descriptor.memory, site.size_of(values[max(values)].data.dtype)
        addresses = _addresses(machine, memory, handle.view, index, offset, size, max(values) + 1)
        for at, value in values.items():
            if addresses[at].low is not None and handle.view.shape == resources.STRUCTURED_BUFFER:
                addresses[at].record = index.data.astype(np.int64) * handle.view.size
            memory.store(machine, addresses[at], value if site.native else widened(value))
            strays = _strays(site, machine, handle.view, offset, 1, at * size, _stored_type(site, value.data.dtype))
            _leave_element(machine, memory, handle.view, index, strays)

    if values:
        machine.through(handle, store)


@operation("BufferUpdateCounter")
def _count(site: Site, machine: Machine, handle: Handle, step: Value) -> Any:
    """An increment gives the count before it, and a decrement the count after."""
    step = integers.resize(step, np.uint32, is_signed=True)

    def count(counter: Descriptor) -> Value:
        return atomic(machine, counter.memory, locate((constant(0), 4, 1)), "add", step, site.used)

    before = machine.through(handle, count, counter=True)
    return before if number(step) == 1 else integers.add(before, step)


@operation("AtomicBinOp", "AtomicCompareExchange")
def _atomic(site: Site, machine: Machine, handle: Handle, *operands: Value) -> Any:
    if site.name == "AtomicBinOp":
        name, place, expected = _ATOMICS[number(operands[0])], list(operands[1:4]), None
    else:
        name, place, expected = "cmpxchg", list(operands[:3]), operands[3]
    value = operands[-1]

    def run(descriptor: Descriptor) -> Value:
        if _is_typed(handle):
            address = texels.address_of(machine, descriptor, handle.view, place, 0)
        else:
            address = _addresses(machine, descriptor.memory, handle.view, place[0], place[1], value.data.itemsize, 1)[0]
            _leave_element(
                machine, descriptor.memory, handle.view, place[0], _strays(site, machine, handle.view, place[1], 1, 0)
            )
        return atomic(machine, descriptor.memory, address, name, value, site.used, expected)

    return machine.through(handle, run)
