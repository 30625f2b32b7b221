"""LLVM's own instructions. Each becomes a function of the machine and of its operands' values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from shaderpipe_dxil.program import llvm
from shaderpipe_validate.reference import conversions, floats, integers, variables
from shaderpipe_validate.reference.atomics import atomic
from shaderpipe_validate.reference.machine import Machine
from shaderpipe_validate.reference.model import UnsupportedError
from shaderpipe_validate.reference.operations.table import Site, across
from shaderpipe_validate.reference.values import UNSIGNED, Value, constant, doubted, dtype_of, forget, merge, select
from shaderpipe_validate.reference.variables import Pointer

Step = Callable[..., Any]

_INTEGER: dict[int, Callable[[Value, Value], Value]] = {
    llvm.ADD: integers.add,
    llvm.SUB: integers.subtract,
    llvm.MUL: integers.multiply,
    llvm.UDIV: integers.divide,
    llvm.UREM: integers.remainder,
    llvm.SHL: integers.shift_left,
    llvm.LSHR: integers.shift_right,
    llvm.ASHR: integers.shift_right_signed,
    llvm.AND: integers.bit_and,
    llvm.OR: integers.bit_or,
    llvm.XOR: integers.bit_xor,
}
_FLOAT = {
    llvm.FADD: floats.add,
    llvm.FSUB: floats.subtract,
    llvm.FMUL: floats.multiply,
    llvm.FDIV: floats.divide,
    llvm.FREM: floats.remainder,
}


def scalar(type: llvm.Type) -> llvm.Type:
    return type.element if type.kind == llvm.VECTOR else type


def step_of(site: Site) -> Step:
    inst = site.instruction
    opcode = inst.opcode
    if opcode in _STRUCTURAL:
        return _STRUCTURAL[opcode](site)
    if opcode in (llvm.BITCAST, llvm.ADDRSPACECAST):
        return _bitcast(inst.operands[0].type, inst.type)
    function = _scalar_function(site, scalar(inst.operands[-1].type), scalar(inst.type))

    def convert(machine: Machine | None, value: Value) -> Value:
        result: Value = function(value)
        if machine and result.doubt is not None:
            machine.explain(result.doubt == ~np.zeros(1, site.dtype), "a float that may not fit its integer")
        return result

    step: Step = convert if opcode in (llvm.FPTOUI, llvm.FPTOSI) else lambda _, *operands: function(*operands)
    return across(step) if inst.type.kind == llvm.VECTOR else step


def _scalar_function(site: Site, source: llvm.Type, result: llvm.Type) -> Callable[..., Any]:
    inst, dtype, exact = site.instruction, site.dtype, site.exact
    opcode = inst.opcode
    if opcode == llvm.SELECT:
        return select
    if opcode in _FLOAT:
        return functools.partial(_FLOAT[opcode], precise=site.precise)
    if opcode == llvm.FCMP:
        return floats.comparison(llvm.PREDICATES[inst.predicate], site.keeps_nan)
    if opcode in (llvm.FPTRUNC, llvm.FPEXT):
        return lambda a: conversions.resize_float(a, dtype, exact, not site.native and result is llvm.HALF)
    if opcode in (llvm.FPTOUI, llvm.FPTOSI):
        held = np.uint8 if result is llvm.I1 else dtype
        return lambda a: _cut(conversions.to_integer(a, held, opcode == llvm.FPTOSI, exact), result)
    if source.kind != llvm.INTEGER or opcode in (llvm.PTRTOINT, llvm.INTTOPTR):
        raise UnsupportedError(f"the reference cannot run {llvm.OPCODE_NAMES[opcode]} of a pointer")
    if opcode in (llvm.TRUNC, llvm.ZEXT, llvm.SEXT):
        return lambda a: _cut(integers.resize(a, dtype, source.width, opcode == llvm.SEXT), result)
    function: Callable[..., Value]
    is_signed = opcode in (llvm.SITOFP, llvm.SDIV, llvm.SREM, llvm.ASHR)
    if opcode in (llvm.UITOFP, llvm.SITOFP):
        # There and back may become one rounding, which keeps the sign of a zero.
        signed_zero = getattr(inst.operands[0], "opcode", None) in (llvm.FPTOSI, llvm.FPTOUI) and not exact
        function = functools.partial(conversions.to_float, dtype=dtype, is_signed=is_signed, signed_zero=signed_zero)
    elif opcode == llvm.ICMP:
        function = integers.comparison(llvm.PREDICATES[inst.predicate])
        is_signed = llvm.PREDICATES[inst.predicate][0] == "s"
    elif opcode in (llvm.SDIV, llvm.SREM):
        function = functools.partial(integers.divide_signed, exact=exact, rest=opcode == llvm.SREM)
    else:
        function = _INTEGER[opcode]
    if (source.width // 8 in UNSIGNED and source.width % 8 == 0) or opcode in (llvm.AND, llvm.OR, llvm.XOR):
        return function

    def at_odd_width(*operands: Value) -> Value:
        wide = function(*(integers.resize(each, np.uint64, source.width, is_signed) for each in operands))
        return wide if wide.data.dtype == dtype and result.width in (1, 16, 32, 64) else _cut(wide, result)

    return at_odd_width


def _cut(value: Value, type: llvm.Type) -> Value:
    """To the width of an integer type."""
    dtype = dtype_of(type)
    if value.data.dtype != dtype:
        value = integers.resize(value, dtype)
    if type.width in (1, 8 * value.data.itemsize):
        return value
    return integers.bit_and(value, constant((1 << type.width) - 1, dtype))


def _bitcast(source: llvm.Type, result: llvm.Type) -> Step:
    if source.kind == llvm.POINTER:
        return lambda _, pointer: pointer
    dtype, ratio = dtype_of(result), scalar(result).width / scalar(source).width

    def run(_: Machine, value: Any) -> Any:
        parts = list(value) if source.kind == llvm.VECTOR else [value]
        if ratio > 1:
            parts = [conversions.join(parts[at : at + int(ratio)]) for at in range(0, len(parts), int(ratio))]
        elif ratio < 1:
            parts = [each for part in parts for each in conversions.split(part, UNSIGNED[np.dtype(dtype).itemsize])]
        parts = [conversions.reinterpret(part, dtype) for part in parts]
        return tuple(parts) if result.kind == llvm.VECTOR else parts[0]

    return run


def _element_pointer(site: Site) -> Step:
    operands = site.instruction.operands
    type, fixed, strides = operands[0].type, 0, []
    for at, index in enumerate(operands[1:]):
        if type.kind == llvm.STRUCT:
            assert isinstance(index, llvm.Integer)
            offset, type = list(variables.parts_of(type))[index.value]
            fixed += offset
            continue
        type = type.element
        if isinstance(index, llvm.Integer):
            fixed += index.signed * variables.size_of(type)
        else:
            strides.append((at, constant(variables.size_of(type), np.uint64)))

    def run(_: Machine, pointer: Pointer, *indices: Value) -> Pointer:
        pointer = pointer.plus(fixed % (1 << 64))
        for at, stride in strides:
            distance = integers.multiply(integers.resize(indices[at], np.uint64, is_signed=True), stride)
            pointer = Pointer(pointer.variable, integers.add(pointer.offset, distance))
        return pointer

    return run


def _load(site: Site) -> Step:
    type = site.instruction.type
    return lambda machine, pointer: variables.load(machine, machine.variable(pointer.variable), pointer, type)


def _store(site: Site) -> Step:
    type = site.instruction.operands[1].type
    return lambda machine, to, value: variables.store(machine, machine.variable(to.variable), to, type, value)


def _atomic(site: Site) -> Step:
    inst = site.instruction
    name = "cmpxchg" if inst.opcode == llvm.CMPXCHG else llvm.ATOMIC_OPERATIONS[inst.predicate]

    def run(machine: Machine, pointer: Pointer, *values: Value) -> Any:
        variable, value = machine.variable(pointer.variable), values[-1]
        if name == "nand" or not isinstance(variable, variables.Cells):
            raise UnsupportedError(f"the reference cannot run an atomic {name} here")
        address = variable.address(machine, pointer.offset, value.data.itemsize, stores=True)
        if name == "sub":
            value = integers.subtract(constant(0, value.data.dtype), value)
        expected = values[0] if name == "cmpxchg" else None
        old = atomic(machine, variable.memory, address, "add" if name == "sub" else name, value, site.used, expected)
        return old if expected is None else (old, integers.equal(old, expected))

    return run


def _extract_value(site: Site) -> Step:
    indices = site.instruction.indices
    if len(indices) == 1:
        return lambda _, whole: whole[indices[0]]
    return lambda _, whole: functools.reduce(lambda part, at: part[at], indices, whole)


def _replaced(whole: tuple[Any, ...], indices: list[int], value: Any) -> tuple[Any, ...]:
    at = indices[0]
    return (*whole[:at], _replaced(whole[at], indices[1:], value) if indices[1:] else value, *whole[at + 1 :])


def _extract_element(_: Machine, vector: tuple[Value, ...], index: Value) -> Value:
    result = None
    for at, element in enumerate(vector):
        result = merge(index.data == at, element, result) if (index.data == at).any() else result
    return forget(doubted(index) | (index.data >= len(vector)), result or vector[0])


def _insert_element(_: Machine, vector: tuple[Value, ...], value: Value, index: Value) -> tuple[Value, ...]:
    is_open = doubted(index) | (index.data >= len(vector))
    return tuple(forget(is_open, merge(index.data == at, value, old)) for at, old in enumerate(vector))


def _shuffle(_: Machine, first: tuple[Value, ...], second: tuple[Value, ...], mask: tuple[Value, ...]) -> Any:
    return tuple(forget(doubted(index), (first + second)[index.data[0]]) for index in mask)


_STRUCTURAL: dict[int, Callable[[Site], Step]] = {
    llvm.ALLOCA: lambda site: lambda *_: Pointer(site.instruction),
    llvm.LOAD: _load,
    llvm.STORE: _store,
    llvm.GETELEMENTPTR: _element_pointer,
    llvm.EXTRACTVALUE: _extract_value,
    llvm.INSERTVALUE: lambda site: lambda _, whole, value: _replaced(whole, site.instruction.indices, value),
    llvm.EXTRACTELEMENT: lambda _: _extract_element,
    llvm.INSERTELEMENT: lambda _: _insert_element,
    llvm.SHUFFLEVECTOR: lambda _: _shuffle,
    llvm.ATOMICRMW: _atomic,
    llvm.CMPXCHG: _atomic,
    llvm.FENCE: lambda _: lambda _: None,
}
