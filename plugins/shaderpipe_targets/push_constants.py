"""The `push-constants-as-uniform` pass.

    %draw = OpVariable %block PushConstant    ->    %draw = OpVariable %block Uniform, set 0, binding 638

The offsets stay as they are.
"""

from __future__ import annotations

from shaderpipe.analysis.uses import Uses
from shaderpipe.interface.linking import interface_of
from shaderpipe.ir.spv import StorageClass
from shaderpipe.job import Job
from shaderpipe_targets.options import PushOptions
from shaderpipe_targets.resources import claim, move_to_end


def run(job: Job, options: PushOptions) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None:
        return
    for binding in interface.bindings:
        if binding.variables and binding.variables[0].literal(0) == StorageClass.PushConstant:
            uses = Uses(module)
            for variable in binding.variables:
                for pointer in uses.pointers_into(variable):
                    pointer.type = module.pointer_type(StorageClass.Uniform, pointer.result_type.ref(1))
                variable.operands[0] = StorageClass.Uniform
                move_to_end(module, variable)
            binding.resource = binding.resource._replace(kind="constant-buffer")
            claim(interface, binding, options.set, options.binding, "push-constants-as-uniform")
