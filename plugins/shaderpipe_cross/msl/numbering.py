"""The slot that `[msl] slots` gives a resource, whichever other resources the shader uses."""

from typing import Final

from shaderpipe.errors import InputError
from shaderpipe.interface.model import Binding, Interface
from shaderpipe.reflection import Resource
from shaderpipe_cross.msl.options import MslOptions

_SDL_VERTEX_BUFFERS: Final = 14
# Where spirv-cross takes the lengths of buffers.
_SIZE_TABLE: Final = 25


def table_of(resource: Resource) -> str:
    if resource.kind in ("texture", "typed-buffer", "input-attachment"):
        return "texture"
    return "sampler" if resource.kind == "sampler" else "buffer"


def as_stated(interface: Interface, binding: Binding) -> Resource:
    """At its place before the target's passes. The sampler of a combined one has its texture's."""
    own = binding.current()
    if binding.origin is None and own.kind == "sampler":
        for other in interface.bindings:
            if other.origin and other.variables and f"{other.variables[0].name}Smplr" == binding.variables[0].name:
                return own._replace(set=other.origin.current().set, binding=other.origin.current().binding)
    return own if binding.origin is None else binding.origin.current()


def _number(resource: Resource) -> int:
    return int(resource.register[1:]) if resource.register[1:].isdigit() else resource.binding


def by_register(resource: Resource, options: MslOptions) -> int:
    if resource.name in options.resource:
        return options.resource[resource.name]
    if resource.kind == "push-constants":
        # They have no binding, and may be several registers.
        return _SIZE_TABLE - 1
    if not resource.register:
        return resource.binding
    shift, letter, table = options.shift, resource.register[0], table_of(resource)
    name = "counter" if resource.kind == "counter" else f"{letter}_{table}" if letter in "tu" else letter
    added: int = getattr(shift, name)
    return _number(resource) + added


def packed(resources: list[Resource]) -> list[int | None]:
    """In the order of their registers, with no gaps. The first buffer slots go to unbounded arrays, which get None."""
    free = {"buffer": sum(each.count == 0 for each in resources), "texture": 0, "sampler": 0}
    slots: list[int | None] = [None] * len(resources)

    def may_have_atomics(each: Resource) -> bool:
        return table_of(each) == "texture" and each.writable and each.count == 1 and each.scalar in ("i32", "u32")

    def order(at: int) -> tuple[object, ...]:
        each = resources[at]
        place = (each.space, _number(each)) if each.register else (each.set, each.binding)
        return not may_have_atomics(each), each.kind == "counter", each.register[:1], place

    for at in sorted((at for at, each in enumerate(resources) if each.count), key=order):
        # The buffer behind a texture with atomics gets the texture's number.
        tables = ("buffer", "texture") if may_have_atomics(resources[at]) else (table_of(resources[at]),)
        first = max(free[table] for table in tables)
        if "buffer" in tables and first <= _SIZE_TABLE < first + resources[at].count:
            first = _SIZE_TABLE + 1
        slots[at] = first
        free |= dict.fromkeys(tables, first + resources[at].count)
    return slots


class SdlSlots:
    """In each table, SDL_gpu.h puts one group of resources after another."""

    def __init__(self, interface: Interface, resources: list[Resource]) -> None:
        self.stage, counts = interface.stage, interface.stated.sdl3
        # Under SDL's binding model a resource's binding is its number; else the registers must follow SDL's order.
        self.number = (lambda resource: resource.binding) if counts else _number
        if counts:
            kind = "readonly_storage" if self.stage == "compute" else "storage"
            self.uniforms = counts["num_uniform_buffers"]
            self.textures = (
                counts["num_samplers"] + counts[f"num_{kind}_textures"],
                counts.get("num_readwrite_storage_textures", 0),
            )
            self.read_buffers = counts[f"num_{kind}_buffers"]
            return
        self.uniforms = self._end([each for each in resources if each.kind == "constant-buffer"])
        read, written = (
            [each for each in resources if _is_stored(each) and each.writable == flag] for flag in (False, True)
        )
        self.textures = self._textures(read), self._textures(written)
        self.read_buffers = self._end(read) - self.textures[0]

    def _end(self, resources: list[Resource]) -> int:
        return max([self.number(each) + each.count for each in resources], default=0)

    def _textures(self, resources: list[Resource]) -> int:
        return min(
            [self.number(each) for each in resources if table_of(each) == "buffer"], default=self._end(resources)
        )

    def slot(self, resource: Resource) -> int:
        number, table = self.number(resource), table_of(resource)
        if not _is_stored(resource) and resource.kind not in ("sampler", "constant-buffer"):
            message = f"SDL cannot bind {resource.name or resource.register!r}, whose kind is {resource.kind}"
            raise InputError(message, hint="Use a constant, raw or structured buffer with no counter in its place.")
        if table == "texture":
            return number + self.textures[0] * resource.writable
        if resource.kind in ("sampler", "constant-buffer"):
            return number
        slot = self.uniforms + self.read_buffers * resource.writable + number - self.textures[resource.writable]
        if self.stage == "vertex" and slot >= _SDL_VERTEX_BUFFERS:
            message = (
                f"{resource.name or resource.register!r} needs buffer slot {slot}, where SDL binds a vertex buffer"
            )
            raise InputError(message, hint="Use fewer uniform and storage buffers.")
        return slot


def _is_stored(resource: Resource) -> bool:
    return resource.kind in ("texture", "raw-buffer", "structured-buffer")
