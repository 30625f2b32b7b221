"""The `group-arrays` pass: a groupshared array that DXC flattened becomes an array of vectors again.

    float a[256]                                 vec4 a[64]
    a[i*4] = x; ...; a[i*4 + 3] = w      ->      a[i] = vec4(x, y, z, w)
    f(a[j*4], a[j*4 + 1])                        v = a[j]; f(v.x, v.y)

Every store must be part of a whole vector's: WGSL and Metal may write all of a vector to change one component, and a
load of more than was asked for could otherwise race.
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.analysis.effects import writes_memory
from shaderpipe.ir.core import Function, Inst
from shaderpipe.ir.emitter import ALL_ONES, Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Op, StorageClass
from shaderpipe.job import Job
from shaderpipe_opt.scope import functions_of

# Vectors of three would be padded. Drivers join pairs by themselves, and a pair's load stopped one from unrolling.
_WIDTH: Final = 4
_ACCESSES: Final = OpSet([Op.Load, Op.Store])


def run(job: Job, options: None) -> None:
    module, functions = job.module, functions_of(job.module)
    arrays: dict[Inst, list[_Access]] = {variable: [] for variable in module.globals if _is_flat_array(variable)}
    if not arrays or not functions:
        return
    _survey(functions, module.int_type(), arrays)
    regrouping = _Regrouping()
    for variable, accesses in arrays.items():
        if accesses and _find_whole_stores(accesses):
            regrouping.add(module, variable, accesses)
    if regrouping.accesses:
        rewrite(module, regrouping.rule, _ACCESSES)
        for function in functions:
            remove_dead(function)


def _is_flat_array(variable: Inst) -> bool:
    if variable.op != Op.Variable or variable.literal(0) != StorageClass.Workgroup or len(variable.operands) > 1:
        return False
    array = variable.result_type.ref(1)
    if array.op != Op.TypeArray or variable.annotations is not None or _length(variable) % _WIDTH:
        return False
    element = array.ref(0)
    return (element.op == Op.TypeFloat or element.op == Op.TypeInt) and element.literal(0) == 32


def _length(variable: Inst) -> int:
    return constant_bits(variable.result_type.ref(1).ref(1)) or 1


def _factor(index: Inst) -> int:
    if index.op == Op.IMul:
        return constant_bits(index.ref(1)) or 1
    return 1 << ((constant_bits(index.ref(1)) or 0) & 31) if index.op == Op.ShiftLeftLogical else 1


class _Access:
    """A load or store of the element `base * stride + offset`. No barrier or branch lies within one `stretch`."""

    def __init__(self, inst: Inst, stretch: int) -> None:
        self.inst = inst
        self.stretch = stretch
        self.base: Inst | None = None
        self.stride = self.offset = 0
        # For the last store to a vector, the store to each lane.
        self.lanes: list[Inst] = []
        index = inst.ref(0).ref(1)
        if index.op == Op.IAdd or index.op == Op.BitwiseOr:
            at = 0 if index.ref(0).op == Op.Constant else 1
            added, factor = constant_bits(index.ref(at)), _factor(index.ref(1 - at))
            if added is not None and (index.op == Op.IAdd or added < factor & -factor):
                self.offset, index = added, index.ref(1 - at)
        bits = constant_bits(index)
        if bits is not None:
            self.offset = (self.offset + bits) & ALL_ONES
        else:
            self.stride = _factor(index)
            self.base = index if self.stride == 1 else index.ref(0)


def _survey(functions: list[Function], uint: Inst, arrays: dict[Inst, list[_Access]]) -> None:
    """List each array's accesses, and drop the arrays that are used in any other way, or at an unknown lane."""
    stretch = 0
    for function in functions:
        for block in function.blocks:
            if not arrays:
                return
            stretch += 1
            for inst in block.instructions():
                for operand in inst.operands:
                    if not isinstance(operand, Inst):
                        continue
                    if operand.op == Op.Variable:
                        if inst.op != Op.AccessChain or len(inst.operands) != 2 or inst.ref(1).type is not uint:
                            arrays.pop(operand, None)
                    elif operand.op == Op.AccessChain and operand.ref(0) in arrays:
                        plain_length = 1 if inst.op == Op.Load else 2 if inst.op == Op.Store else 0
                        is_plain = len(inst.operands) == plain_length and inst.annotations is None
                        access = _Access(inst, stretch) if is_plain else None
                        if access is not None and access.stride % _WIDTH == 0:
                            arrays[operand.ref(0)].append(access)
                        else:
                            del arrays[operand.ref(0)]
                if inst.op != Op.Store and writes_memory(inst):
                    stretch += 1


def _find_whole_stores(accesses: list[_Access]) -> bool:
    """Whether the stores come in unbroken runs that fill a vector."""
    stores: dict[int, _Access] = {}
    first = accesses[0]
    for access in accesses:
        access.lanes = []
        if not stores:
            first = access
        elif access.inst.op != Op.Store or access.offset % _WIDTH in stores or access.stretch != first.stretch:
            return False
        same_vector = first.base is access.base and first.offset // _WIDTH == access.offset // _WIDTH
        if access.stride != first.stride or not same_vector:
            return False
        if access.inst.op == Op.Store:
            stores[access.offset % _WIDTH] = access
            if len(stores) == _WIDTH:
                access.lanes = [stores[lane].inst for lane in range(_WIDTH)]
                stores = {}
    return not stores


class _Regrouping:
    def __init__(self) -> None:
        self.accesses: dict[Inst, _Access] = {}
        # For each array, the vectors that were loaded since its last store, by pointer and stretch.
        self._loaded: dict[Inst, dict[tuple[Inst, int], Inst]] = {}

    def add(self, module: Module, variable: Inst, accesses: list[_Access]) -> None:
        vector = module.vector_type(variable.result_type.ref(1).ref(0), _WIDTH)
        count = _length(variable) // _WIDTH
        variable.type = module.pointer_type(StorageClass.Workgroup, module.array_type(vector, count))
        module.globals.remove(variable)
        module.globals.append(variable)
        self._loaded[variable] = {}
        for access in accesses:
            self.accesses[access.inst] = access

    def rule(self, emitter: Emitter, inst: Inst) -> Inst | None:
        access = self.accesses.get(inst)
        if access is None:
            return None
        variable = inst.ref(0).ref(0)
        if inst.op == Op.Store and not access.lanes:
            return variable
        vector = variable.result_type.ref(1).ref(0)
        index = emitter.u32(access.offset // _WIDTH)
        if access.base is not None:
            # The flat index wraps, and LLVM counts on that: it drops a mask of the bits that a shift loses.
            index = emitter.sum(emitter.times(access.base, access.stride // _WIDTH), index)
            index = emitter.mask(index, ALL_ONES // _WIDTH)
        pointer, loaded = emitter.chain(vector, variable, [index]), self._loaded[variable]
        if inst.op == Op.Store:
            loaded.clear()
            emitter.store(pointer, emitter.gather([store.ref(1) for store in access.lanes]))
            return variable
        key = (pointer, access.stretch)
        if key not in loaded:
            loaded[key] = emitter.load(pointer)
        return emitter.component(loaded[key], access.offset % _WIDTH)
