"""The `hlsl-push-constants` pass.

    push constants { uint data[6]; }  data[i]    ->    cbuffer { uint4 data[2]; }  data[i / 4][i % 4]

Direct3D's root constants are a constant buffer to the shader, and there each element of an array takes a row.
"""

from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import peel_arrays
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.rewriting import rewrite
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe_cross.variables import CHAINS
from shaderpipe_cross.views import follow_type


def run(job: Job, _: None) -> None:
    module = job.module
    pushed = [
        inst for inst in module.globals if inst.op == Op.Variable and inst.literal(0) == StorageClass.PushConstant
    ]
    if not pushed or module.source_bound:
        return
    block = pushed[0].result_type.ref(1)
    word, lengths, stride = peel_arrays(block.ref(0))
    if len(block.operands) != 1 or stride != 4:
        return
    row, count = module.vector_type(word, 4), module.u32((lengths[0] + 3) // 4)
    rows = module.add_global(Op.TypeArray, None, [row, count])
    rows.decorate(Decoration.ArrayStride, 16)
    twin = module.add_global(Op.TypeStruct, None, [rows], block.name)
    twin.annotations, block.name = block.annotations, ""
    pushed[0].type = module.pointer_type(StorageClass.PushConstant, twin)
    follow_type(module, pushed[0])

    def rule(code: Emitter, inst: Inst) -> None:
        if inst.op in CHAINS and inst.ref(0) is pushed[0]:
            inst.operands[2:] = [code.shift_down(inst.ref(2), 2), code.mask(inst.ref(2), 3)]

    rewrite(module, rule)
