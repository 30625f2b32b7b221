"""The `glsl-slots` pass: where each resource goes, and the reflection that says so.

    b1, t0, s0, u2 at Vulkan's bindings 257, 0, 128, 386    ->    uniform block 1, texture unit 0, image unit 2

OpenGL numbers uniform blocks, storage blocks, images and texture units apart, for all the stages of a program at once.
So a resource takes its register's number, on which stages agree, unless [bindings] gives it another. Where that is
taken, as by a texture's second sampler, it gets a spare one from its stage's share.
"""

import itertools
import math
from typing import Any, Final, NamedTuple

from shaderpipe.errors import InputError
from shaderpipe.hooks import Job
from shaderpipe.interface.decoding import element_type, peel_arrays, varying_of
from shaderpipe.interface.formats import BY_NUMBER
from shaderpipe.interface.model import Binding
from shaderpipe.ir import Inst, Op, located
from shaderpipe.ir.spv import Decoration, StorageClass
from shaderpipe_cross.glsl.dialect import Shader
from shaderpipe_cross.glsl.handles import label_of
from shaderpipe_cross.glsl.images import is_storage_image
from shaderpipe_cross.glsl.samplers import pairs_of
from shaderpipe_cross.glsl.varyings import with_locations

_STAGES: Final = ("pixel", "vertex", "geometry", "domain", "hull")
_QUALIFIERS: Final = {
    "flat": Decoration.Flat,
    "noperspective": Decoration.NoPerspective,
    "centroid": Decoration.Centroid,
}
_LAST_SET, _LAST_BINDING = 62, 65_534
_BLOCKS: Final = (StorageClass.Uniform, StorageClass.StorageBuffer)


class Table(NamedTuple):
    kind: str
    # The field of [glsl.limits].
    limit: str
    # A higher register is no number that drivers have.
    size: int
    # How many of the numbers that every driver has fall to one stage.
    share: int


_UNIFORM_BLOCKS: Final = Table("uniform-block", "uniform_blocks", 72, 12)
_STORAGE_BLOCKS: Final = Table("storage-block", "storage_blocks", 64, 4)
_IMAGES: Final = Table("image", "images", 8, 4)
_TEXTURES: Final = Table("texture", "textures", 80, 16)


class Claim(NamedTuple):
    binding: Binding
    # Views of one thing, which share their numbers.
    variables: list[Inst]
    wanted: int | None
    is_set: bool = False

    @property
    def length(self) -> int:
        return max(1, math.prod(peel_arrays(self.variables[0].result_type.ref(1))[1]))


def run(job: Job, _: None) -> None:
    shader = Shader(job)
    interface = shader.interface
    interface.follow(shader.module)
    if shader.dialect.vulkan:
        _bring_within_glslang(job, shader)
        for binding in interface.bindings:
            place = binding.current()
            placed = {} if place.kind == "push-constants" else {"set": place.set, "binding": place.binding}
            binding.slots["glsl"] = placed | _declaration(binding.variables)
    else:
        for table in (_UNIFORM_BLOCKS, _STORAGE_BLOCKS, _IMAGES, _TEXTURES):
            _number(shader, table, _claims(job, shader, table))
        _report_slots(job, shader)
    for side, ports in (("inputs", interface.inputs), ("outputs", interface.outputs)):
        has_locations = shader.dialect.has_varying_locations
        if (shader.stage, side) in (("vertex", "inputs"), ("pixel", "outputs")):
            has_locations = shader.dialect.since(330, 300)
        shader.report[side] = [
            {
                "semantic": varying.semantic,
                "semantic_index": varying.semantic_index,
                "name": variable.name,
                "scalar": varying_of(variable).scalar,
                "qualifiers": " ".join(
                    word for word, each in _QUALIFIERS.items() if variable.decoration(each) is not None
                ),
                "location": variable.decoration(Decoration.Location),
                "component": variable.decoration(Decoration.Component) or 0,
                "by_name": not has_locations,
            }
            for varying, variable in with_locations(ports)
        ]


def _bring_within_glslang(job: Job, shader: Shader) -> None:
    places = {binding: binding.current()[2:4] for binding in shader.interface.bindings if binding.variables}
    taken = set(places.values())
    for binding, (group, number) in places.items():
        if group > _LAST_SET or number > _LAST_BINDING:
            new_group = group if group <= _LAST_SET else 0
            new = next(each for each in itertools.count() if (new_group, each) not in taken)
            taken.add((new_group, new))
            binding.place(new_group, new)
            message = f"glslang takes no set {group}, binding {number}, so {label_of(binding)} is at {new_group}, {new}"
            job.warn(message, hint="Place it with [bindings.resource].")


def _table_of(variable: Inst) -> Table | None:
    type, storage = element_type(variable), variable.literal(0)
    if storage == StorageClass.StorageBuffer or type.decoration(Decoration.BufferBlock) is not None:
        return _STORAGE_BLOCKS
    if storage == StorageClass.Uniform:
        return _UNIFORM_BLOCKS
    return _IMAGES if is_storage_image(variable) else _TEXTURES if type.op == Op.TypeSampledImage else None


def _claims(job: Job, shader: Shader, table: Table) -> list[Claim]:
    claims = []
    for binding in shader.interface.bindings:
        variables = binding.variables
        if variables and _table_of(variables[0]) is table:
            own = variables[:1] if table is _TEXTURES else variables
            claims.append(Claim(binding, own, *_wanted(job, binding, table)))
            claims += [Claim(binding, [variable], None) for variable in variables[len(own) :]]
    return claims


def _wanted(job: Job, binding: Binding, table: Table) -> tuple[int | None, bool]:
    """Its number, and whether the configuration set that."""
    place, options = binding.current(), job.config.options("bindings")
    number = place.binding
    if place.register:
        letter = "counter" if place.kind == "counter" else place.register[0]
        shift = getattr(options.shift, letter)
        is_listed = not {place.name, place.register}.isdisjoint(options.resource) and not binding.format
        is_shifted = letter in job.config.values.get("bindings", {}).get("shift", {})
        if is_listed or is_shifted or number != int(place.register[1:]) + shift:
            return number, True
        number -= shift
    return (number if number < table.size and place.kind != "counter" else None), False


def _number(shader: Shader, table: Table, claims: list[Claim]) -> None:
    needed = sum(claim.length * len(claim.variables) for claim in claims)
    most = getattr(shader.options.limits, table.limit)
    if needed > most:
        largest, key = max(claims, key=lambda claim: claim.length), table.limit.replace("_", "-")
        message = f"the shader needs {needed} {key.replace('-', ' ')}, and glsl.limits.{key} is {most}"
        error = InputError(message, hint=f"Use fewer, as of {label_of(largest.binding)}, or raise glsl.limits.{key}.")
        raise located(largest.variables[0].location, error)
    taken: set[int] = set()

    def take(claim: Claim, first: int | None) -> bool:
        if first is None or not taken.isdisjoint(range(first, first + claim.length)):
            return False
        taken.update(range(first, first + claim.length))
        for variable in claim.variables:
            variable.redecorate(Decoration.Binding, first)
        return True

    def priority(claim: Claim) -> tuple[bool, int, bool]:
        return not claim.is_set, claim.binding.current().set, not claim.binding.resource.writable

    spares = [claim for claim in sorted(claims, key=priority) if not take(claim, claim.wanted)]
    end = (_STAGES.index(shader.stage) + 1) * table.share if shader.stage in _STAGES else 0
    for claim in spares:
        candidates = itertools.chain(range(end - claim.length, -1, -1), itertools.count())
        next(first for first in candidates if take(claim, first))


def _declaration(variables: list[Inst]) -> dict[str, Any]:
    """OpenGL knows a block by its type's name."""
    if not variables:
        return {}
    variable, type = variables[0], element_type(variables[0])
    found = {"name": type.name if variable.literal(0) in _BLOCKS else variable.name}
    if is_storage_image(variable) and type.literal(6) in BY_NUMBER:
        found["format"] = BY_NUMBER[type.literal(6)].name
    return found


def _report_slots(job: Job, shader: Shader) -> None:
    pairs, bindings = pairs_of(job), shader.interface.bindings
    for binding in bindings:
        if not binding.variables:
            binding.slots["glsl"] = {"kind": "sampler", "units": []} if binding.resource.kind == "sampler" else {}
        elif (table := _table_of(binding.variables[0])) is _TEXTURES:
            binding.slots["glsl"] = {"kind": _TEXTURES.kind, "units": []}
        else:
            place = {} if table is None else {"binding": binding.current().binding}
            binding.slots["glsl"] = {
                "kind": table.kind if table else "uniform",
                **_declaration(binding.variables),
                **place,
            }
    for binding in bindings:
        for variable in binding.variables if "units" in binding.slots["glsl"] else ():
            unit = {
                "unit": variable.decoration(Decoration.Binding),
                "name": variable.name,
                "texture": label_of(binding),
            }
            binding.slots["glsl"]["units"].append(unit)
            if variable in pairs:
                sampler = pairs[variable].sampler
                unit["sampler"] = None if sampler is None else label_of(sampler)
                if sampler is not None:
                    unit |= {"sampler_element": pairs[variable].element, "compares": pairs[variable].compares}
                    sampler.slots["glsl"]["units"].append(unit)
