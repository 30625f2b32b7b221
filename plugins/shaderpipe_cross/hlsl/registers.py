"""The `source-registers` pass.

    hits: u1, space0, at set 0, binding 385    ->    set 0, binding 1

spirv-cross writes a resource's set and binding as its space and register, so the source's are put back first.
"""

from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of


def run(job: Job, _: None) -> None:
    interface = interface_of(job.module)
    if interface is None or job.config.options("hlsl").registers != "source":
        return
    if not any(binding.resource.register for binding in interface.bindings):
        return
    # Counters and descriptor heaps had no register. A space of their own for each set keeps them clear of the rest.
    spare_space = 1 + max(binding.resource.space for binding in interface.bindings)
    for binding in interface.bindings:
        resource = binding.current()
        if resource.kind == "push-constants":
            continue
        if resource.register[1:].isdigit() and resource.kind != "counter":
            binding.place(resource.space, int(resource.register[1:]))
        else:
            binding.place((spare_space + resource.set) & 0xFFFF_FFFF, resource.binding)
