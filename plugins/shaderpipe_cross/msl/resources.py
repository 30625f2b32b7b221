"""The `msl-resources` pass.

    glow: t2, at set 0, binding 2    ->    [[texture(2)]]
    Texture2D all[]                  ->    array<texture2d<float>, 1024>, in an argument buffer of its own

spirv-cross makes an argument buffer of each set below 8, and can take a binding for a slot. So each resource is given
the set and binding that lead to the slot it should have.
"""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.ir import Module, Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.reflection import Resource
from shaderpipe_cross.msl.numbering import SdlSlots, as_stated, by_register, packed, table_of
from shaderpipe_cross.msl.options import MslOptions
from shaderpipe_cross.msl.slots import REGISTER_HINT
from shaderpipe_cross.views import follow_type, merge_images, with_stated_format

ARGUMENT_BUFFERS: Final = 8
_TABLES: Final = ("buffer", "texture", "sampler")


def run(job: Job, _: None) -> None:
    module, interface = job.module, interface_of(job.module)
    if interface is None:
        return
    options: MslOptions = job.config.options("msl")
    stated = {binding: as_stated(interface, binding) for binding in interface.bindings}
    for binding, resource in stated.items():
        if len(binding.variables) > 1 and table_of(resource) == "texture":
            merge_images(module, binding, with_stated_format)
    unbounded = [binding for binding, resource in stated.items() if resource.count == 0]
    if unbounded and options.slots == "sdl3":
        message = f"SDL cannot bind the unbounded array {unbounded[0].resource.name!r}"
        raise InputError(message, hint="Give it a length.")
    slots = _fixed_slots(interface, stated, options) if are_slots_fixed(job) else {}
    _refuse_sharing(stated, slots)
    for binding, resource in stated.items():
        if binding in slots:
            table = table_of(resource)
            binding.place(ARGUMENT_BUFFERS + _TABLES.index(table), slots[binding])
            binding.slots["msl"] = {table: slots[binding]}
        elif not options.argument_buffers and unbounded and resource.kind != "push-constants":
            binding.place(ARGUMENT_BUFFERS + binding.current().set & 0xFFFF_FFFF, binding.current().binding)
        elif options.slots == "register" and binding not in unbounded and resource.set < ARGUMENT_BUFFERS:
            # spirv-cross takes id 0 for the lengths of buffers.
            own = binding.current()
            binding.place(own.set, own.binding + 1)
            binding.slots["msl"] = {"argument_buffer": own.set, "id": own.binding + 1}
    _give_argument_buffers(module, stated, unbounded, slots, options)


def are_slots_fixed(job: Job) -> bool:
    """Else spirv-cross packs the resources that the shader uses."""
    options: MslOptions = job.config.options("msl")
    return options.slots != "packed" or (job.config.options("bindings").keep_unused and not options.argument_buffers)


def _refuse_sharing(stated: dict[Binding, Resource], slots: dict[Binding, int]) -> None:
    """spirv-cross would take two buffers on one slot for views of the same."""
    owners: dict[tuple[str, int], Resource] = {}
    for binding in (each for each in slots if each.variables):
        resource, table = stated[binding], table_of(stated[binding])
        other = owners.setdefault((table, slots[binding]), resource)
        if (other.set, other.binding, other.kind == "push-constants") != (
            resource.set,
            resource.binding,
            resource.kind == "push-constants",
        ):
            names = " and ".join(repr(each.name or each.register) for each in (other, resource))
            raise InputError(f"{names} share Metal's {table} slot {slots[binding]}", hint=REGISTER_HINT)


def _fixed_slots(interface: Interface, stated: dict[Binding, Resource], options: MslOptions) -> dict[Binding, int]:
    """Of the resources outside argument buffers."""
    if options.slots == "packed":
        found = zip(stated, packed(list(stated.values())), strict=True)
        return {binding: slot for binding, slot in found if slot is not None}
    if options.slots == "sdl3":
        sdl = SdlSlots(interface, list(stated.values()))
        return {binding: sdl.slot(resource) for binding, resource in stated.items()}
    return {
        binding: by_register(resource, options)
        for binding, resource in stated.items()
        if resource.count != 0
        and (not options.argument_buffers or resource.set >= ARGUMENT_BUFFERS or resource.kind == "push-constants")
    }


def _give_argument_buffers(
    module: Module,
    stated: dict[Binding, Resource],
    unbounded: list[Binding],
    slots: dict[Binding, int],
    options: MslOptions,
) -> None:
    """An argument buffer's slot is its set. An array keeps its own if that is free, and else takes the highest."""
    taken = {binding.current().set for binding in stated if binding not in unbounded and binding.variables}
    for binding, slot in slots.items():
        if table_of(stated[binding]) == "buffer":
            taken.update(range(slot, slot + min(stated[binding].count, ARGUMENT_BUFFERS)))
    is_packed = options.slots == "packed"
    for binding in sorted(
        unbounded, key=lambda each: (stated[each].set in taken, stated[each].set, stated[each].binding)
    ):
        # Packed buffers follow the last argument buffer, so those take the lowest.
        order = range(ARGUMENT_BUFFERS) if is_packed else [stated[binding].set, *reversed(range(ARGUMENT_BUFFERS))]
        chosen = next((each for each in order if each not in taken and each < ARGUMENT_BUFFERS), None)
        if chosen is None:
            message = f"the unbounded array {binding.resource.name!r} needs an argument buffer, and all 8 are taken"
            raise InputError(message, hint="Give it a length, or use fewer unbounded arrays.")
        taken.add(chosen)
        binding.place(chosen, 0)
        binding.slots["msl"] = {"argument_buffer": chosen, "id": 0, "length": options.unbounded_length}
        for variable in binding.variables:
            # With no binding it gets id 0, and anything that spirv-cross adds comes after it.
            variable.undecorate(Decoration.Binding)
            runtime = variable.result_type.ref(1)
            if runtime.op == Op.TypeRuntimeArray:
                whole = module.array_type(runtime.ref(0), options.unbounded_length)
                variable.type = module.pointer_type(variable.literal(0), whole)
                follow_type(module, variable)


def argument_buffers(interface: Interface, options: MslOptions) -> tuple[bool, list[int]]:
    """After the pass: whether there are any, and the sets of those that hold an unbounded array."""
    sets = [
        binding.variables[0].decoration(Decoration.DescriptorSet) or 0
        for binding in interface.bindings
        if binding.variables and binding.resource.count == 0
    ]
    return options.argument_buffers or bool(sets), sets
