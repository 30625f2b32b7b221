"""The `hlsl-slots` pass.

    hits: u1, space0, at set 0, binding 385    ->    set 0, binding 1;  slots["hlsl"] = u1, space 0

spirv-cross prints a set and a binding as a space and a register. What had no register gets a space of its own.
"""

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.linking import interface_of
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.reflection import Resource
from shaderpipe_cross.hlsl.options import HlslOptions


def run(job: Job, _: None) -> None:
    interface = interface_of(job.module)
    if interface is None:
        return
    options: HlslOptions = job.config.options("hlsl")
    has_spaces = options.shader_model != "5.0"
    places = _places(job, interface, options)
    for binding, (space, number) in places.items():
        binding.place(space, number)
        binding.slots["hlsl"] = {"register": f"{_letter(binding.resource)}{number}", "space": space * has_spaces}
    for binding in interface.bindings:
        owner = owner_of_counter(job, interface, binding)
        if owner is not None:
            binding.slots["hlsl"] = dict(owner.slots["hlsl"])
    _refuse_overlaps([binding for binding in places if binding.variables], has_spaces)


def keeps_structure(job: Job, binding: Binding) -> bool:
    """Whether it is written as a StructuredBuffer. In SPIR-V input nothing says that it was one."""
    is_structured = binding.resource.kind == "structured-buffer" and not job.module.source_bound
    is_from_dxil = bool(binding.resource.register) or binding.resource.count == 0
    return is_structured and is_from_dxil and job.config.options("hlsl").buffers == "source"


def owner_of_counter(job: Job, interface: Interface, counter: Binding) -> Binding | None:
    """The structured buffer that has this as its hidden counter. The reader lists the two together."""
    if counter.resource.kind != "counter" or job.module.source_bound:
        return None
    owner = interface.bindings[interface.bindings.index(counter) - 1]
    return owner if keeps_structure(job, owner) else None


def _places(job: Job, interface: Interface, options: HlslOptions) -> dict[Binding, tuple[int, int]]:
    bindings = [binding for binding in interface.bindings if owner_of_counter(job, interface, binding) is None]
    by_source = options.registers == "source" and not job.module.source_bound
    by_source = by_source and any(each.resource.register or each.resource.count == 0 for each in bindings)
    places: dict[Binding, tuple[int, int]] = {}
    for binding in bindings:
        resource = binding.current()
        if options.registers == "source" and resource.register[1:].isdigit() and resource.kind != "counter":
            places[binding] = resource.space, int(resource.register[1:])
        elif not by_source and resource.kind != "push-constants" and resource.count != 0:
            places[binding] = resource.set, resource.binding
    spare = 1 + max([space for space, _ in places.values()], default=-1)
    rest = [binding for binding in bindings if binding not in places]
    # Above every counter's space, since an unbounded array takes all the registers after its first.
    free = spare + max([each.current().set + 1 for each in rest if each.resource.count != 0], default=0)
    for binding in rest:
        resource = binding.current()
        if resource.count != 0:
            places[binding] = (spare + resource.set) & 0xFFFF_FFFF, resource.binding
        elif not by_source and (resource.register or job.module.source_bound):
            places[binding] = resource.set, resource.binding
        else:
            places[binding], free = (free & 0xFFFF_FFFF, 0), free + 1
    return {binding: places[binding] for binding in bindings}


def _letter(resource: Resource) -> str:
    if resource.kind in ("sampler", "constant-buffer", "push-constants"):
        return "s" if resource.kind == "sampler" else "b"
    return "u" if resource.writable else "t"


def _refuse_overlaps(bindings: list[Binding], has_spaces: bool) -> None:
    def start(binding: Binding) -> tuple[int, str, int]:
        slot = binding.slots["hlsl"]
        return slot["space"], slot["register"][0], int(slot["register"][1:])

    ordered = sorted(bindings, key=start)
    for first, second in zip(ordered, ordered[1:], strict=False):  # noqa: RUF007
        count = first.resource.count
        if start(first)[:2] == start(second)[:2] and (count == 0 or start(first)[2] + count > start(second)[2]):
            names = " and ".join(repr(each.resource.name or each.resource.register) for each in (first, second))
            hint = 'Give each a binding of its own in [bindings.resource], and set hlsl.registers = "binding".'
            raise InputError(
                f"{names} would share the register {second.slots['hlsl']['register']} in HLSL",
                hint=hint if has_spaces else 'Shader model 5.0 has no spaces: set hlsl.shader-model = "5.1".',
            )
