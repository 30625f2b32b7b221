"""From Direct3D's registers to Vulkan's sets and bindings."""

from shaderpipe.errors import InputError, UsageError
from shaderpipe_dxil.options import HEAP_KINDS, BindingOptions, Remap, Slot, Space

_FIRST_HEAP_BINDING = 640
_NO_REMAP = Remap()
_NO_SPACE = Space()


def _first(*choices: int | None) -> int:
    for choice in choices:
        if choice is not None:
            return choice
    raise ValueError("the last choice must be a number")


def _names(key: str, name: str, register: str, space: int) -> bool:
    """Whether a key of the configuration means this resource."""
    spelled = key.replace(" ", "").lower()
    return (bool(name) and key == name) or spelled == f"{register},space{space}" or (spelled, space) == (register, 0)


def _with_index(semantic: str) -> str:
    """Semantics ignore case, and one without an index means index 0."""
    return semantic.upper() if semantic[-1:].isdigit() else f"{semantic.upper()}0"


class Bindings:
    """The slots of one shader."""

    def __init__(self, options: BindingOptions) -> None:
        self.options = options
        self.owners: dict[tuple[int, int], str] = {}

    def is_push_constants(self, name: str, register: str, space: int) -> bool:
        return bool(self.options.push_constants) and _names(self.options.push_constants, name, register, space)

    def register_slot(self, name: str, register: str, space: int, counter: bool) -> tuple[int, int]:
        options = self.options
        keys = [key for key in options.resource if _names(key, name, register, space)]
        owner = f"{'the counter of ' if counter else ''}{name or 'a resource'} ({register}, space{space})"
        if len(keys) > 1:
            raise UsageError(f"[bindings.resource] names {owner} twice: {keys[0]!r} and {keys[1]!r}", hint="Keep one.")
        remap = options.resource[keys[0]] if keys else _NO_REMAP
        rules = options.space.get(str(space), _NO_SPACE)
        letter = "counter" if counter else register[0]
        shifted = int(register[1:]) + _first(getattr(rules, letter), getattr(options.shift, letter))
        binding = _first(remap.counter_binding if counter else remap.binding, shifted)
        return self._claim(_first(remap.set, rules.set, space), binding, owner)

    def heap_slot(self, kind: str) -> tuple[int, int]:
        """Kinds may share a slot, which then holds mutable descriptors."""
        slot = self.options.heap.get(kind, Slot())
        binding = _first(slot.binding, _FIRST_HEAP_BINDING + HEAP_KINDS.index(kind))
        owner = f"the {kind} heap" if kind in ("sampler", "counter") else "the resource heap"
        return self._claim(_first(slot.set, 0), binding, owner, shared=True)

    def _claim(self, set: int, binding: int, owner: str, shared: bool = False) -> tuple[int, int]:
        hint = "Change a shift in [bindings.shift], or move a resource in [bindings.resource]."
        if binding >> 32:
            raise InputError(f"the binding of {owner}, {binding}, does not fit in 32 bits", hint=hint)
        other = self.owners.get((set, binding))
        if other is not None and not (shared and other == owner):
            raise InputError(f"{other} and {owner} both map to set {set}, binding {binding}", hint=hint)
        self.owners[set, binding] = owner
        return set, binding

    def vertex_location(self, semantic: str, index: int, default: int) -> int:
        listed = {_with_index(key): location for key, location in self.options.vertex_locations.items()}
        if not listed:
            return default
        wanted = f"{semantic.upper()}{index}"
        if wanted not in listed:
            message = f"the vertex input {semantic}{index} has no location in [bindings.vertex-locations]"
            raise InputError(message, hint=f"Add {wanted} to that table.")
        return listed[wanted]

    def varying_location(self, semantic: str, index: int) -> int | None:
        listed = {_with_index(key): location for key, location in self.options.varying_locations.items()}
        return listed.get(f"{semantic.upper()}{index}")

    def is_per_primitive(self, semantic: str, index: int) -> bool:
        return f"{semantic.upper()}{index}" in map(_with_index, self.options.per_primitive)
