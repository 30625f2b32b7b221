"""`model = "sdl3"`: the sets and the order that SDL_gpu.h asks for, and the counts for its create-info structs.

    pixel:  t0, s0, t1 (a buffer), b0    ->    set 2: binding 0 (combined), binding 1;  set 3: binding 0

Registers that follow SDL's convention for Direct3D keep their numbers. Any other shader is packed.
"""

# mypyc: interpreted

from typing import NamedTuple

from shaderpipe.analysis.uses import Uses
from shaderpipe.errors import InputError
from shaderpipe.interface.decoding import group_size
from shaderpipe.interface.model import Binding, Interface, descriptor_kind
from shaderpipe.ir import Module, located
from shaderpipe.ir.spv import Op
from shaderpipe.job import Job
from shaderpipe_bind.names import owner_of, register_of, semantic_of


class _Group(NamedTuple):
    """The slots that one field of the create-info struct counts. Those of one set follow each other."""

    field: str
    role: str
    set: int
    limit: int


def _graphics(first: int) -> list[_Group]:
    return [
        _Group("num_samplers", "sampled", first, 16),
        _Group("num_storage_textures", "texture", first, 8),
        _Group("num_storage_buffers", "buffer", first, 8),
        _Group("num_uniform_buffers", "constant-buffer", first + 1, 4),
    ]


_GROUPS = {
    "vertex": _graphics(0),
    "pixel": _graphics(2),
    "compute": [
        _Group("num_samplers", "sampled", 0, 16),
        _Group("num_readonly_storage_textures", "texture", 0, 8),
        _Group("num_readonly_storage_buffers", "buffer", 0, 8),
        _Group("num_readwrite_storage_textures", "storage-texture", 1, 8),
        _Group("num_readwrite_storage_buffers", "writable-buffer", 1, 8),
        _Group("num_uniform_buffers", "constant-buffer", 2, 4),
    ],
}
# SDL's Vulkan back end binds no more of a uniform buffer.
_UNIFORM_BYTES = 4096
_INSTEAD = {
    "typed-buffer": "Use a StructuredBuffer.",
    "counter": "Count with InterlockedAdd on a buffer of your own.",
    "push-constants": "Use a constant buffer, which SDL pushes.",
}

Numbers = dict[Binding, int]


def assign(job: Job, interface: Interface) -> None:
    if interface.stage not in _GROUPS:
        hint = "It has vertex, pixel and compute shaders."
        raise InputError(f"SDL's GPU API has no {interface.stage} shaders", hint=hint)
    groups = _GROUPS[interface.stage]
    used = [binding for binding in interface.bindings if binding.resource.used]
    for binding in used:
        if problem := _lack(binding, groups):
            error = InputError(f"SDL's GPU API has no {problem[0]}, as {owner_of(binding)} needs", hint=problem[1])
            raise located(binding.variables[0].location if binding.variables else None, error)
    # A source may declare the resources of its other stages too.
    spare = [each for each in interface.bindings if not each.resource.used and not _lack(each, groups)]
    spare = [each for each in spare if register_of(each)[1] == _group(each, groups, set()).set]
    partners = _partners(job.module, used)
    for bindings in (used + spare, used):
        numbers = {binding: int(register_of(binding)[0][1:]) for binding in bindings}
        members = _members(numbers, groups, _sampled_by_number(numbers, partners))
        if _follows_convention(members):
            _warn_of_gaps(job, members)
            break
    else:
        members = _packed(used, groups, partners)
    counts = _counts(members)
    for group, numbers in members.items():
        if counts[group.field] > group.limit:
            message = f"{group.field} would be {counts[group.field]}, and SDL's GPU API allows {group.limit}"
            raise InputError(message, hint="Use fewer resources of that kind.")
        for binding, number in numbers.items():
            binding.resource = binding.resource._replace(combined=group.role == "sampled")
            binding.place(group.set, number)
    interface.bindings = [each for each in interface.bindings if any(each in numbers for numbers in members.values())]
    sizes = () if interface.entry is None else group_size(job.module, interface.entry.function)
    threads = {f"threadcount_{axis}": size for axis, size in zip("xyz", sizes, strict=False)}
    interface.stated = interface.stated._replace(sdl3=counts | threads)


def vertex_locations(interface: Interface) -> dict[str, int]:
    """SDL's location n is TEXCOORDn in Direct3D. Other semantics are numbered in order."""
    inputs = [port.varying for port in interface.inputs if port.varying.semantic and not port.varying.builtin]
    if all(varying.semantic.upper() == "TEXCOORD" for varying in inputs):
        return {semantic_of(varying): varying.semantic_index for varying in inputs}
    return {semantic_of(each): sum(earlier.rows for earlier in inputs[:at]) for at, each in enumerate(inputs)}


def _role(binding: Binding) -> str:
    kind = descriptor_kind(binding.resource)
    return "writable-buffer" if kind == "buffer" and binding.resource.writable else kind.replace("sampler", "sampled")


def _group(binding: Binding, groups: list[_Group], sampled: set[Binding]) -> _Group:
    role = "sampled" if binding in sampled else _role(binding)
    return next(group for group in groups if group.role == role)


def _lack(binding: Binding, groups: list[_Group]) -> tuple[str, str] | None:
    """What SDL lacks for this resource, and a hint."""
    resource, role = binding.current(), _role(binding)
    if resource.count != 1:
        return "arrays of resources", "Declare each element by itself, or use a Texture2DArray."
    if resource.kind == "constant-buffer" and resource.size > _UNIFORM_BYTES:
        return f"uniform buffers over {_UNIFORM_BYTES:,} bytes", "Use a StructuredBuffer."
    if resource.dimension.startswith("1d"):
        return "1D textures", "Use a Texture2D of one row."
    if any(group.role == role for group in groups):
        return None
    if role in ("storage-texture", "writable-buffer"):
        return "writable resources outside compute shaders", "Write it in a compute pass."
    return resource.kind.replace("-", " ").removesuffix("s") + "s", _INSTEAD.get(
        resource.kind, "Use a texture or a buffer."
    )


def _partners(module: Module, bindings: list[Binding]) -> dict[Binding, list[Binding]]:
    """The textures that are sampled, each with its samplers."""
    uses, pairs = Uses(module), {}
    for binding in bindings:
        loads = [load for variable in binding.variables for load in uses.users(variable)]
        pairs[binding] = {user for load in loads for user in uses.users(load) if user.op == Op.SampledImage}
    samplers = [each for each in bindings if each.resource.kind == "sampler"]
    return {
        texture: [sampler for sampler in samplers if pairs[sampler] & pairs[texture]]
        for texture in bindings
        if texture.resource.kind == "texture" and (pairs[texture] or texture.resource.combined)
    }


def _sampled_by_number(numbers: Numbers, partners: dict[Binding, list[Binding]]) -> set[Binding]:
    """Each texture up to the last that has a sampler is bound with one."""
    last = max((at for each, at in numbers.items() if each in partners or _role(each) == "sampled"), default=-1)
    return {each for each, at in numbers.items() if _role(each) == "texture" and at <= last}


def _members(numbers: Numbers, groups: list[_Group], sampled: set[Binding]) -> dict[_Group, Numbers]:
    return {
        group: {each: at for each, at in numbers.items() if _group(each, groups, sampled) is group} for group in groups
    }


def _starts(members: dict[_Group, Numbers]) -> dict[_Group, int]:
    starts, ends = {}, dict.fromkeys((group.set for group in members), 0)
    for group, numbers in members.items():
        starts[group] = ends[group.set]
        ends[group.set] = max([starts[group], *(at + 1 for at in numbers.values())])
    return starts


def _counts(members: dict[_Group, Numbers]) -> dict[str, int]:
    return {
        group.field: max((at + 1 - start for at in members[group].values()), default=0)
        for group, start in _starts(members).items()
    }


def _follows_convention(members: dict[_Group, Numbers]) -> bool:
    return all(
        register_of(binding)[1] == group.set and start <= at < start + group.limit
        for group, start in _starts(members).items()
        for binding, at in members[group].items()
    ) and all(
        len({(each.resource.kind == "sampler", at) for each, at in numbers.items()}) == len(numbers)
        for numbers in members.values()
    )


def _warn_of_gaps(job: Job, members: dict[_Group, Numbers]) -> None:
    for group, start in _starts(members).items():
        is_first = group is next(other for other in members if other.set == group.set)
        if not is_first and min(members[group].values(), default=start) > start:
            register = f"{register_of(next(iter(members[group])))[0][0]}{start}, space{group.set}"
            hint = "If that is wrong, use the register, or compile the HLSL itself with [bindings] keep-unused."
            job.warn(f"nothing is known of ({register}), which is counted in {group.field}", hint=hint)


def _packed(used: list[Binding], groups: list[_Group], partners: dict[Binding, list[Binding]]) -> dict[_Group, Numbers]:
    ordered = sorted(used, key=lambda each: (register_of(each)[1], int(register_of(each)[0][1:])))
    members = _members(dict.fromkeys(ordered, 0), groups, set(partners))
    textures = [each for each in ordered if each in partners]
    paired = members[groups[0]] = {each: at for at, each in enumerate(textures)}
    # A sampler goes with the first of its textures that has none yet.
    taken = {at for each, at in paired.items() if each.resource.combined}
    for sampler in (each for each in ordered if each.resource.kind == "sampler"):
        choices = [*(paired[each] for each in textures if sampler in partners[each]), *range(len(used))]
        paired[sampler] = next(at for at in choices if at not in taken)
        taken.add(paired[sampler])
    for group in groups[1:]:
        waiting, members[group] = members[group], {}
        earlier = {other: members[other] for other in groups[: groups.index(group) + 1]}
        members[group] = {each: at for at, each in enumerate(waiting, _starts(earlier)[group])}
    return members
