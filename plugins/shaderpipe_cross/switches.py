"""The `fill-switches` pass.

    switch (x) { default: ... }    ->    switch (x) { case 0: default: ... }

spirv-cross may write a switch with only a default as `do { } while (false)`, which then captures a `continue` meant
for the loop around it. With a case, it stays a switch.
"""

from shaderpipe.hooks import Job
from shaderpipe.ir import Op


def run(job: Job, _: None) -> None:
    for function in job.module.functions:
        for block in function.blocks:
            end = block.terminator
            if end.op == Op.Switch and not block.cases():
                block.switch(end.ref(0), end.label(1), [(0, end.label(1))])
