"""The `glsl-discards` pass. Only Vulkan GLSL has `demote`, and it needs a device feature. See `demotion`."""

from shaderpipe.hooks import Job
from shaderpipe.ir import Op
from shaderpipe.ir.rewriting import rewrite
from shaderpipe_cross.demotion import discard_at_end, discard_where_unseen, helper_variable
from shaderpipe_cross.glsl.dialect import Shader


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    module = shader.module
    if shader.stage != "pixel":
        return
    discard_where_unseen(module)
    if not shader.dialect.vulkan:
        discard_at_end(module)
        asks = Op.IsHelperInvocationEXT
        rewrite(module, lambda code, inst: code.load(helper_variable(module)) if inst.op == asks else None)
