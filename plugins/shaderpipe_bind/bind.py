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
    slots, vertex_locations = Slots(options, given.get("shift", {})), options.vertex_locations
    if options.model == "registers":
        if options.push_constants:
            push(module, interface, options.push_constants)
        slots.assign(interface)
    elif options.model == "sdl3":
        from shaderpipe_bind import sdl3

        _warn_of_idle_keys(job, options, slots)
        sdl3.assign(job, interface)
        if interface.stage == "vertex" and not module.source_bound:
            vertex_locations = vertex_locations or sdl3.vertex_locations(interface)
    else:
        from shaderpipe_bind import root_signature

        _warn_of_idle_keys(job, options, slots)
        root_signature.assign(module, interface, slots)
    locate(module, interface, options, vertex_locations)
    if options.stream_output is not None and options.stream_output.entries:
        from shaderpipe_bind import stream_output

        stream_output.capture(module, interface, options.stream_output, options.flip_y)
    if options.flip_y:
        flip_y(module, interface)
    if not options.subtract_base:
        keep_bases(module, interface)
    elif "subtract_base" in given:
        add_bases(module, interface)


def _warn_of_idle_keys(job: Job, options: BindingOptions, slots: Slots) -> None:
    idle = [f"shift.{key}" for key in slots.shifts if key != "counter"] + [f"space.{key}" for key in options.space]
    idle += [f"resource.{key}" for key, each in options.resource.items() if (each.set, each.binding) != (None, None)]
    idle += ["push-constants"] if options.push_constants else []
    if idle:
        message = f'bindings.model = "{options.model}" decides every place, so it ignores {", ".join(idle)}'
        job.warn(message, hint='Remove those keys from [bindings], or use the model "registers".')
