"""The `glsl-selectors` pass.

    switch (x)    ->    switch (int(x))          in ES, and for a selector of 8 or 16 bits

Where a case falls through, spirv-cross compares the selector with signed literals, and ES converts nothing by itself.
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Block, Inst, Op
from shaderpipe.ir.emitter import Emitter
from shaderpipe.ir.types import width_of
from shaderpipe_cross.glsl.dialect import Shader


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    for function in shader.module.functions:
        for block in function.blocks:
            width = width_of(block.terminator.ref(0).result_type) if block.terminator.op == Op.Switch else 0
            if 0 < width < 32 or (width == 32 and shader.dialect.es):
                _make_int(Emitter(shader.module, function, block), block, block.terminator.ref(0))


def _make_int(code: Emitter, block: Block, selector: Inst) -> None:
    mask = (1 << width_of(selector.result_type)) - 1
    cases = [(value & mask, target) for value, target in block.cases()]
    block.switch(code.convert(code.module.int_type(32, True), selector), block.terminator.label(1), cases)
