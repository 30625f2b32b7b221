"""The `bind` pass.

    albedo: register(t3, space1)    ->    DescriptorSet 1, Binding 3

What Direct3D's registers name gets a place by the whole of `[bindings]`. What has a place already, as in SPIR-V, is
moved only by the keys that the user set.
"""

from __future__ import annotations

from shaderpipe.extensions import BOUND
from shaderpipe.interface.linking import interface_of
from shaderpipe.job import Job
from shaderpipe_bind.conventions import add_bases, flip_y, keep_bases
from shaderpipe_bind.locations import locate
from shaderpipe_bind.names import is_named, register_of
from shaderpipe_bind.options import BindingOptions
from shaderpipe_bind.push_constants import push
from shaderpipe_bind.slots import Slots


def run(job: Job, _: None) -> None:
    module = job.module
    interface = interface_of(module)
    if interface is None:
        return
    options: BindingOptions = job.config.options("bindings")
    for key, remap in options.resource.items():
        for binding in interface.bindings if remap.format else []:
            register, space = register_of(binding)
            if is_named(key, binding.resource.name, register, space):
                binding.format = remap.format
    if BOUND in job.facts:
        return
    given = job.config.values.get("bindings", {})
    if options.push_constants:
        push(module, interface, options.push_constants)
    Slots(options, given.get("shift", {})).assign(interface)
    locate(module, interface, options)
    if options.flip_y:
        flip_y(module, interface)
    if not options.subtract_base:
        keep_bases(module, interface)
    elif "subtract_base" in given:
        add_bases(module, interface)
