"""The `split-arrays` pass: a short local array of vectors that DXC flattened becomes one array for each component.

    uint a[12]                          uint a0[3], a1[3], a2[3], a3[3]
    a[i*4 + 1] = a[j*4 + 2]      ->     a1[i] = a2[j]
    a[7] = x                            a3[1] = x

A driver keeps a short array in registers, and then compares a computed index with the place of every element. It cannot
tell that most places are out of reach.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import ALL_ONES, Emitter
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_opt.scope import functions_of

# A longer array lives in memory, where a vector's components are best left side by side.
_MAX_LENGTH: Final = 64
_MAX_PART_LENGTH: Final = 8
_MAX_DEPTH: Final = 4


def run(job: Job, options: None) -> None:
    for function in functions_of(job.module):
        arrays = _candidates(function)
        if arrays:
            _find_strides(function, job.module.int_type(), arrays)
            arrays = {variable: array for variable, array in arrays.items() if array.is_worth_splitting()}
        if arrays:
            _split(job.module, function, arrays)


def _candidates(function: Function) -> dict[Inst, _Array]:
    found: dict[Inst, _Array] = {}
    for variable in function.variables:
        type = variable.result_type.ref(1)
        if type.op == Op.TypeArray and len(variable.operands) == 1:
            length = constant_bits(type.ref(1)) or 1
            if length % 2 == 0 and length <= _MAX_LENGTH:
                found[variable] = _Array(variable, length)
    return found


class _Array:
    def __init__(self, variable: Inst, length: int) -> None:
        self.variable = variable
        self.length = length
        # Each computed index is a multiple of this, plus a constant. Only a power of two survives an index that wraps.
        self.stride = length & -length
        self.has_computed_index = False
        self._parts: dict[int, Inst] = {}

    def is_worth_splitting(self) -> bool:
        return self.has_computed_index and self.stride > 1 and 1 < self.length // self.stride <= _MAX_PART_LENGTH

    def part(self, module: Module, function: Function, component: int) -> Inst:
        part = self._parts.get(component)
        if part is None:
            whole = self.variable
            type = module.array_type(whole.result_type.ref(1).ref(0), self.length // self.stride)
            part = self._parts[component] = module.add_local(function, type, whole.name and f"{whole.name}_{component}")
            part.location = whole.location
            for note in whole.annotations or []:
                part.annotate(note.op, note.operands.copy())
        return part


def _alignment(value: Inst, depth: int) -> int:
    """A power of two that is known to divide a 32-bit integer."""
    bits = constant_bits(value)
    if bits is not None:
        return bits & -bits if bits else ALL_ONES + 1
    op = value.op
    if not depth:
        return 1
    if op == Op.ShiftLeftLogical:
        count = constant_bits(value.ref(1)) or 0
        return (_alignment(value.ref(0), depth - 1) << count) if count < 32 else 1
    if op == Op.IMul:
        return _alignment(value.ref(0), depth - 1) * _alignment(value.ref(1), depth - 1)
    if op == Op.BitwiseAnd:
        return max(_alignment(value.ref(0), depth - 1), _alignment(value.ref(1), depth - 1))
    if op == Op.IAdd or op == Op.ISub or op == Op.BitwiseOr:
        return min(_alignment(value.ref(0), depth - 1), _alignment(value.ref(1), depth - 1))
    return 1


def _base_and_offset(index: Inst) -> tuple[Inst, int]:
    """A value and a constant whose sum is `index`."""
    if index.op == Op.IAdd or index.op == Op.BitwiseOr:
        at = 0 if index.ref(0).op == Op.Constant else 1
        offset, base = constant_bits(index.ref(at)), index.ref(1 - at)
        if offset is not None and (index.op == Op.IAdd or offset < _alignment(base, _MAX_DEPTH)):
            return base, offset
    return index, 0


def _find_strides(function: Function, uint: Inst, arrays: dict[Inst, _Array]) -> None:
    for block in function.blocks:
        for inst in block.instructions():
            for operand in inst.operands:
                if not isinstance(operand, Inst) or operand.op != Op.Variable or operand not in arrays:
                    continue
                array = arrays[operand]
                if inst.op != Op.AccessChain or len(inst.operands) < 2 or inst.ref(1).type is not uint:
                    array.stride = 1
                elif constant_bits(inst.ref(1)) is None:
                    array.has_computed_index = True
                    array.stride = min(array.stride, _alignment(_base_and_offset(inst.ref(1))[0], _MAX_DEPTH))


def _split(module: Module, function: Function, arrays: dict[Inst, _Array]) -> None:
    emitter = Emitter(module, function, function.blocks[0])
    for block in function.blocks:
        emitter.enter(block)
        body, block.body = block.body, []
        for inst in body:
            if inst.op == Op.AccessChain and inst.ref(0) in arrays:
                array, start = arrays[inst.ref(0)], len(block.body)
                bits = constant_bits(inst.ref(1))
                base, offset = _base_and_offset(inst.ref(1)) if bits is None else (emitter.u32(0), bits)
                component = offset % array.stride
                inst.operands[0] = array.part(module, function, component)
                # The flat index wraps, so the factor that made it a multiple cannot just be dropped.
                whole = emitter.add(base, offset - component)
                inst.operands[1] = emitter.shift_down(whole, array.stride.bit_length() - 1)
                for made in block.body[start:]:
                    made.location = inst.location
            block.body.append(inst)
    remove_dead(function)
