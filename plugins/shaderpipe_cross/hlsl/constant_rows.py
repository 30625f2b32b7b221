"""The `hlsl-constant-rows` pass.

    push constants { uint data[6]; }  data[i]    ->    cbuffer { uint4 data[2]; }  data[i / 4][i % 4]

It takes the blocks whose members spirv-cross cannot lay out in a cbuffer: words of push constants, where each would
take a row, and 64-bit numbers in an array or a struct. With `buffers = "raw"` it takes all.
Root constants, which share one block, go back to a buffer each.
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Inst, Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.ir.types import width_of
from shaderpipe_cross.rows import as_rows, nested_types


def run(job: Job, _: None) -> None:
    takes_all = job.config.options("hlsl").buffers == "raw"
    as_rows(job.module, lambda block: takes_all or any(map(_cannot_be_printed, nested_types(block))), splits=True)


def _cannot_be_printed(type: Inst) -> bool:
    return width_of(type) == 64 or (type.op == Op.TypeArray and (type.decoration(Decoration.ArrayStride) or 0) % 16 > 0)
