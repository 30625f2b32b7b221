"""The `absorb-interposers` pass. It needs structured functions and leaves them so, with PHIs again.

An interposer is a block that exists only to carry a jump. Most hold a copy or a flag, so the added variables go
back to SSA first; that empties the blocks, and they fold into their neighbours.
"""

from __future__ import annotations

from shaderpipe.analysis.dead_code import remove_dead
from shaderpipe.job import Job
from shaderpipe_flow.folding import fold_blocks
from shaderpipe_flow.promote import promote_temporaries


def run(job: Job, options: None) -> None:
    module = job.module
    from_spirv = module.source_bound > 0
    for function in module.functions:
        if not function.blocks:
            continue
        promote_temporaries(module, function)
        remove_dead(function, from_spirv)
        # A function that came in well structured keeps its blocks.
        if len(function.blocks) > 1 and (not from_spirv or any(block.added for block in function.blocks)):
            fold_blocks(function)
