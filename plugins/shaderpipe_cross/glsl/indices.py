"""The `glsl-indices` pass.

    data[4294967295u]    ->    uint i = 4294967295u; data[i]

A constant index that is out of bounds is an error in GLSL, even in code that never runs. A variable one is not.
"""

from typing import Final

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op, constant_bits
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.grammar import OpSet
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.types import part_type
from shaderpipe_cross.pinning import pinned
from shaderpipe_cross.variables import CHAINS

_SEEN: Final = OpSet(CHAINS)


def run(job: Job, _: None) -> None:
    rewrite(job.module, _rule, _SEEN)


def _rule(code: Emitter, inst: Inst) -> None:
    type = inst.ref(0).result_type.ref(1)
    for at in range(1, len(inst.operands)):
        index = constant_bits(inst.ref(at)) or 0
        if type.op != Op.TypeStruct and index >= _length(type):
            inst.operands[at] = pinned(code, inst.ref(at))
        type = part_type(type, index)


def _length(type: Inst) -> int:
    if type.op in (Op.TypeVector, Op.TypeMatrix):
        return type.literal(1)
    return (type.op == Op.TypeArray and constant_bits(type.ref(1))) or 1 << 31
