"""Holding SPIR-V to its reflection, and making a reflection for SPIR-V that has none."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from shaderpipe.device import Slot
from shaderpipe.errors import NotCheckedError
from shaderpipe.interface.model import Port, descriptor_kind
from shaderpipe.ir import Op
from shaderpipe.ir.spv import Decoration
from shaderpipe.reflection import Member, Reflection, Resource, Varying
from shaderpipe.spirv.reader import read_spirv
from shaderpipe.spirv.writer import write_spirv
from shaderpipe_validate.case import key_of
from shaderpipe_validate.needs import Need, Needs, beside
from shaderpipe_validate.routes.route import IllegalError
from shaderpipe_validate.shape import is_arrayed

_TYPES = {
    "buffer": "storage",
    "counter": "storage",
    "constant-buffer": "uniform",
    "push-constants": "push",
    "texture": "image",
    "storage-texture": "storage_image",
    "typed-buffer": "uniform_texel",
    "storage-typed-buffer": "storage_texel",
    "sampler": "sampler",
    "acceleration-structure": "scene",
}
# Another translator may make a texel buffer of a raw one, or push a constant buffer.
_FAMILIES = {"storage_texel": "storage", "uniform_texel": "storage", "push": "uniform"}
_CLASSES = {"uniform": "b", "sampler": "s", "push": "b"}
_PREFIX = re.compile(r"(in|out)[._](var[._])?", re.IGNORECASE)


def records_at(need: Need, reflection: Reflection) -> list[Resource]:
    if need.kind == "push":
        return [each for each in reflection.resources if each.kind == "push-constants"]
    placed = (each for each in reflection.resources if each.kind != "push-constants")
    slot = max(need.slot, beside(need.slot))
    return [
        each
        for each in placed
        if (each.set, each.binding) == slot and (each.kind == "sampler") == (need.kind == "sampler")
    ]


def require_as_reflected(own: Needs, reflection: Reflection) -> None:
    """A host has only the reflection to go by."""
    for need in own.declared:
        # Reflection does not tell a storage image that is only read from a sampled one.
        kinds = {need.kind, {"storage_image": "image", "storage_texel": "uniform_texel"}.get(need.kind)}
        if not any(_TYPES.get(descriptor_kind(each)) in kinds for each in records_at(need, reflection)):
            raise IllegalError(f"the translation uses the resource {need.label}, which its reflection does not have")
    for ports, stated in ((own.interface.inputs, reflection.inputs), (own.interface.outputs, reflection.outputs)):
        places = {(each.location, each.component) for each in stated}
        # A built-in that later stages cannot read is written to a location too.
        twins = tuple(f"out_{each.semantic}" for each in stated if each.builtin and each.semantic)
        for port in _located(own, ports):
            found = port.varying
            if (found.location, found.component) not in places and not found.name.startswith(twins):
                raise IllegalError(f"the translation uses {key_of(found)}, which its reflection does not have")
    if own.stage != reflection.stage or own.reflection.group_size != reflection.group_size:
        raise IllegalError("the translation's stage or group size is not that of its reflection")


def matched(
    spirv: bytes, wanted: Reflection, slots: Callable[[Resource], Slot | None] | None = None, located: bool = False
) -> tuple[bytes, Reflection]:
    """Another compiler's module, and `wanted` with the places that things have in it. Raises `NotCheckedError`.

    `slots` tells where the compiler was asked to put each resource; otherwise registers and names decide. Inputs and
    outputs go by semantics and names, unless the compiler was asked to put them where `wanted` has them `located`.
    The bytes change only where resources share a binding.
    """
    own = Needs(read_spirv(spirv), wanted.entry)
    if own.stage != wanted.stage:
        raise NotCheckedError(f"the input is a {wanted.stage} shader, and the translation a {own.stage} shader")
    same_places = all(records_at(need, wanted) for need in own.declared)
    owners: dict[Slot, Resource] = {}
    resources, free, moved = [], own.free_slots(), False
    for need in own.declared:
        record, slot = _counterpart(need, wanted, slots, same_places), need.slot
        if owners.setdefault(slot, record) is not record:
            slot, moved = next((at for at, owner in owners.items() if owner is record), None) or next(free), True
            owners[slot] = record
            need.views[0].variable.redecorate(Decoration.DescriptorSet, slot[0])
            need.views[0].variable.redecorate(Decoration.Binding, slot[1])
        kind = "push-constants" if need.kind == "push" else record.kind.replace("push-constants", "constant-buffer")
        resources.append(record._replace(set=slot[0], binding=slot[1], kind=kind))
    placed = wanted._replace(entry=own.entry.name, resources=tuple(resources))
    if not located and any(each.semantic for each in wanted.inputs + wanted.outputs):
        placed = placed._replace(inputs=tuple(_varyings(own, own.interface.inputs, wanted.inputs)))
        # A render target's location is its number.
        if own.stage != "pixel":
            placed = placed._replace(outputs=tuple(_varyings(own, own.interface.outputs, wanted.outputs)))
    return write_spirv(own.module) if moved else spirv, placed


def _counterpart(
    need: Need, wanted: Reflection, slots: Callable[[Resource], Slot | None] | None, same_places: bool
) -> Resource:
    def family(kind: str) -> str:
        return _FAMILIES.get(kind, kind)

    alike = [each for each in wanted.resources if family(_TYPES.get(descriptor_kind(each), "")) == family(need.kind)]
    # Binding n may stand for both tn and un. Where it does, a buffer that can be written is un.
    letter = _CLASSES.get(need.kind, "u" if need.writable or need.kind.startswith("storage_") else "t")
    name = re.sub(r"^counter[._]var[._](.*)", r"\1_counter", need.name)

    def in_register(each: Resource) -> bool:
        return each.kind != "counter" and (each.space, each.register[1:]) == (need.slot[0], str(need.slot[1]))

    def is_named(each: Resource) -> bool:
        return bool(name) and _plain(each.name) == _plain(name)

    tests: list[Callable[[Resource], bool]] = [
        is_named,
        lambda each: each in records_at(need, wanted) and same_places and each.writable >= need.writable,
        lambda each: in_register(each) and each.register[0] == letter,
        lambda each: in_register(each) and each.writable >= need.writable,
        lambda each: (each.kind == "counter" or not each.register) and each.writable == need.writable,
        lambda each: need.kind == "push",
    ]
    if slots is not None:
        alike = [each for each in alike if slots(each) == need.slot]
        tests = [lambda each: True, *tests]
    for test in tests:
        found = list(filter(test, alike))
        # A heap has a record for each type that it is read as.
        if len({(each.set, each.binding) for each in found}) == 1:
            return found[0]
    raise NotCheckedError(
        f"the translation's resource {need.label} matches none of the input's",
        hint="Give it the input's name, its set and binding, or its register space and number.",
    )


def require_same_layouts(own: Needs, placed: Reflection) -> None:
    """Another compiler may lay a buffer out by other rules, and then means something else by the same bytes."""
    for need in own.declared:
        theirs = need.reflected
        for ours in records_at(need, placed):
            is_structured = theirs.kind == ours.kind == "structured-buffer" and bool(theirs.members)
            if (is_structured and theirs.size != ours.size) or _has_moved(theirs.members, ours.members):
                hint = "Compile it with Direct3D's layout (DXC: -fvk-use-dx-layout)."
                raise NotCheckedError(f"the translation lays {ours.name or need.label} out differently", hint=hint)


def _has_moved(theirs: Sequence[Member], ours: Sequence[Member]) -> bool:
    named = {member.name: member for member in ours if member.name}
    pairs = ((member, named[member.name]) for member in theirs if member.name in named)
    return any(
        one.offset != other.offset
        or (one.array == other.array and one.array_stride != other.array_stride)
        or (one.matrix_stride and other.matrix_stride and one.matrix_stride != other.matrix_stride)
        or _has_moved(one.members, other.members)
        for one, other in pairs
    )


def _plain(name: str) -> str:
    return re.sub(r"\W|_", "", name.replace("$", "_"))


def _located(own: Needs, ports: list[Port]) -> list[Port]:
    return [port for port in ports if port.varying.location is not None and port.variable in own.used]


def _varyings(own: Needs, ports: list[Port], wanted: Sequence[Varying]) -> Iterator[Varying]:
    yield from (each for each in wanted if each.location is None)
    candidates = [each for each in wanted if each.location is not None]
    for port in _located(own, ports):
        assert port.variable is not None
        notes = port.variable.annotations or ()
        names = [str(note.operands[1]) for note in notes if note.operands[:1] == [Decoration.UserSemantic]]
        names += [port.varying.name, _PREFIX.sub("", port.varying.name, 1)]
        keys = {name.upper() + zero for name in names for zero in ("", "0")} | {
            re.sub(r"_(\d+)$", r"\1", name.upper()) for name in names
        }
        found = [each for each in candidates if key_of(each) in keys or each.name in names]
        found = found or (candidates if len(candidates) == 1 else [])
        mine, type = port.varying, port.variable.result_type.ref(1)
        if is_arrayed(own.stage, port.variable):
            type = type.ref(0)
            mine = mine._replace(rows=mine.rows if type.op == Op.TypeArray else 1)
        # Compilers disagree on whether a matrix's locations are its rows or its columns.
        is_matrix = type.op == Op.TypeMatrix
        if (
            len(found) != 1
            or is_matrix
            or (found[0].rows, found[0].scalar[0] == "f") != (mine.rows, mine.scalar[0] == "f")
        ):
            raise NotCheckedError(
                f"the translation's {mine.name or 'value'} at {key_of(mine)} matches no semantic of the input",
                hint="Keep the names of inputs and outputs, or their semantics (DXC: -fspv-reflect).",
            )
        yield found[0]._replace(location=mine.location, component=mine.component, components=mine.components)
