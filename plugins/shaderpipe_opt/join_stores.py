"""The `join-stores` pass: stores that fill a local array become one.

a[0] = x; a[1] = y; a[2] = z    ->    a = {x, y, z}
"""

from __future__ import annotations

from typing import Final

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.ir.core import Block, Function, Inst, Operand, new_mark
from shaderpipe.ir.module import Module, constant_bits
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_opt.scope import functions_of

# A longer array would keep too many values waiting in registers.
_MAX_LENGTH: Final = 32


def run(job: Job, options: None) -> None:
    for function in functions_of(job.module):
        lengths = _short_arrays(function)
        if lengths and any([_join(job.module, block, lengths) for block in function.blocks]):
            remove_dead(function)


def _short_arrays(function: Function) -> dict[Inst, int]:
    """Of numbers, with their lengths."""
    found: dict[Inst, int] = {}
    for variable in function.variables:
        array = variable.result_type.ref(1)
        if array.op == Op.TypeArray and variable.annotations is None:
            length, element = constant_bits(array.ref(1)) or 0, array.ref(0)
            if 1 < length <= _MAX_LENGTH and (element.op == Op.TypeFloat or element.op == Op.TypeInt):
                found[variable] = length
    return found


def _join(module: Module, block: Block, lengths: dict[Inst, int]) -> bool:
    # For each array, the stores since anything else touched it, by index.
    runs: dict[Inst, dict[int, Inst]] = {}
    joined, changed = new_mark(), False
    body: list[Inst] = []
    for inst in block.body:
        pointer = inst.ref(0) if inst.op == Op.Store or inst.op == Op.Load else None
        if pointer is not None and pointer.op == Op.AccessChain and pointer.ref(0).op == Op.Variable:
            variable = pointer.ref(0)
            is_store = inst.op == Op.Store and len(inst.operands) == 2 and len(pointer.operands) == 2
            index = constant_bits(pointer.ref(1)) if is_store else None
            if index is None or index >= lengths.get(variable, 0):
                runs.pop(variable, None)
            else:
                stores = runs.setdefault(variable, {})
                stores[index] = inst
                if len(stores) == lengths[variable]:
                    body += _whole_store(module, variable, runs.pop(variable), inst)
                    for store in stores.values():
                        store.mark = joined
                    changed = True
        elif runs and inst.op != Op.AccessChain and _takes_pointer(inst):
            runs.clear()
        body.append(inst)
    if changed:
        block.body = [inst for inst in body if inst.mark != joined]
    return changed


def _takes_pointer(inst: Inst) -> bool:
    for operand in inst.operands:
        if isinstance(operand, Inst) and operand.type is not None and operand.type.op == Op.TypePointer:
            return True
    return False


def _whole_store(module: Module, variable: Inst, stores: dict[int, Inst], last: Inst) -> list[Inst]:
    array = variable.result_type.ref(1)
    values = [stores[index].ref(1) for index in range(len(stores))]
    if all([value.op == Op.Constant for value in values]):
        code = [Inst(Op.Store, None, [variable, module.composite(array, values)])]
    else:
        parts: list[Operand] = [value for value in values]
        whole = Inst(Op.CompositeConstruct, array, parts)
        code = [whole, Inst(Op.Store, None, [variable, whole])]
    for inst in code:
        inst.location = last.location
    return code
